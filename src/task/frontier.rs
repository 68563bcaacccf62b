//! What the points of a sweep tell each other once all are solved: policies, prices and bounds.

use rayon::prelude::*;

use super::definition::Task;
use super::policy::Policy;
use crate::Result;
use crate::bound::upper_bound;
use crate::controller::CostValue;
use crate::run::{Method, Options, Report, Solution, Status, Stop, on_threads};

/// The work on the bound at each point's price.
const BOUND_EFFORT: u64 = 100_000_000;
/// The share of a point's value that a lottery must gain to be worth twice the nodes.
const NOTABLE_GAIN: f64 = 1e-7;

/// Improves the `points` of `tasks`, whose budgets for the cost at `over` get looser.
pub(super) fn settle(
    tasks: &[Task],
    over: usize,
    options: &Options,
    points: &mut [Solution<Policy>],
) -> Result<()> {
    let sense = tasks[0].model.sense();
    share_policies(tasks, points);
    if !options.deterministic && options.method == Method::Search {
        share_lotteries(tasks, over, options, points)?;
        share_policies(tasks, points);
    }
    let mut reports: Vec<&mut Report> = points.iter_mut().map(|p| &mut p.report).collect();
    let interrupted = reports.iter().any(|r| r.stop == Stop::Interrupted);
    if !options.deterministic {
        smooth_prices(&tasks[0], over, &mut reports);
    }
    if options.time_limit.is_none() && !interrupted && tasks[0].model.is_plain() {
        on_threads(options.threads, || add_tangents(tasks, over, &mut reports))?;
    }
    // A bound holds for every tighter budget too.
    let mut bound = None;
    for report in reports.into_iter().rev() {
        bound = sense.tighter(bound, report.bound);
        report.bound = bound.filter(|_| report.status != Status::Infeasible);
    }
    Ok(())
}

/// Gives each point the best of all policies that keep its budgets.
fn share_policies(tasks: &[Task], points: &mut [Solution<Policy>]) {
    let found = points.to_vec();
    for (point, task) in points.iter_mut().zip(tasks) {
        for other in &found {
            let (report, theirs) = (&mut point.report, &other.report);
            let better = report.status != Status::Feasible
                || task.model.sense().prefers(theirs.value, report.value);
            let costs = theirs.costs.iter().enumerate();
            let costs: Vec<CostValue> = costs
                .map(|(index, cost)| cost.with_budget(task.budget(index)))
                .collect();
            // A policy that is not feasible though it keeps its own budgets has a fault.
            let has_fault =
                theirs.status != Status::Feasible && theirs.costs.iter().all(|cost| cost.is_kept());
            if better && !has_fault && is_finite(theirs) && costs.iter().all(CostValue::is_kept) {
                report.status = Status::Feasible;
                (report.value, report.nodes) = (theirs.value, theirs.nodes);
                report
                    .costs
                    .iter_mut()
                    .zip(costs)
                    .for_each(|(own, cost)| own.cost = cost);
                point.policy = other.policy.clone();
            }
        }
    }
}

/// Whether the policy is feasible, or else shows no sign of a fault: those make the value or a cost infinite.
fn is_finite(report: &Report) -> bool {
    report.status == Status::Feasible
        || (report.value.is_finite() && report.costs.iter().all(|cost| cost.value.is_finite()))
}

/// Lifts each point to the best lottery between two others that just meets its budget. A search that
/// starts from that lottery can end below it, if its time runs out while it prunes.
fn share_lotteries(
    tasks: &[Task],
    over: usize,
    options: &Options,
    points: &mut [Solution<Policy>],
) -> Result<()> {
    let (sign, loosening) = (tasks[0].model.sense().sign(), tasks[0].loosening(over));
    let place = |point: &Solution<Policy>| {
        [
            loosening * point.report.costs[over].value,
            sign * point.report.value,
        ]
    };
    let mut found: Vec<_> = points
        .iter()
        .filter(|point| point.report.status == Status::Feasible)
        .cloned()
        .collect();
    found.sort_by(|a, b| place(a)[0].total_cmp(&place(b)[0]));
    // The upper concave hull, by Andrew's monotone chain.
    let mut hull: Vec<Solution<Policy>> = Vec::new();
    for point in found {
        let [x, y] = place(&point);
        while let [.., a, b] = &hull[..] {
            let ([ax, ay], [bx, by]) = (place(a), place(b));
            if (by - ay) * (x - ax) > (y - ay) * (bx - ax) {
                break;
            }
            hull.pop();
        }
        hull.push(point);
    }
    for (point, task) in points.iter_mut().zip(tasks) {
        let budget = loosening * task.budget(over);
        let Some([below, above]) = hull
            .windows(2)
            .find(|pair| place(&pair[0])[0] < budget && budget < place(&pair[1])[0])
        else {
            continue;
        };
        let ([low, least], [high, most]) = (place(below), place(above));
        let (share, nodes) = (
            (budget - low) / (high - low),
            below.report.nodes + above.report.nodes,
        );
        let (chord, own) = (least + share * (most - least), place(point)[1]);
        let gains =
            point.report.status != Status::Feasible || chord > own + NOTABLE_GAIN * own.abs();
        let fits = options
            .nodes
            .is_none_or(|limit| nodes <= limit * task.model.horizon().unwrap_or(1));
        if let Some(lottery) = (gains && fits)
            .then(|| below.policy.lottery(&above.policy, share))
            .flatten()
        {
            let lottery = lottery.with_horizon(task.model.horizon());
            let exact = task.evaluate(&lottery)?;
            if exact.is_feasible(&task.model) {
                point.report.restate(&task.model, exact);
                (point.policy, point.report.nodes) = (lottery, nodes);
            }
        }
    }
    Ok(())
}

/// A brief search leaves rough multipliers. The optimum is concave in the budget, so the price at a
/// point lies between the slopes of the chords on either side, and this moves it there.
fn smooth_prices(task: &Task, over: usize, reports: &mut [&mut Report]) {
    let slope = |pair: &[&mut Report]| {
        let gain = task.model.sense().sign() * (pair[1].value - pair[0].value);
        let slope = gain / (pair[1].costs[over].budget - pair[0].costs[over].budget).abs();
        let feasible = pair.iter().all(|report| report.status == Status::Feasible);
        (feasible && slope.is_finite()).then_some(slope.max(0.0))
    };
    let slopes: Vec<Option<f64>> = reports.windows(2).map(slope).collect();
    for (index, report) in reports.iter_mut().enumerate() {
        let before = index.checked_sub(1).and_then(|index| slopes[index]);
        let after = slopes.get(index).copied().flatten().unwrap_or(0.0);
        let (before, price) = (before.unwrap_or(f64::INFINITY), report.costs[over].price);
        report.costs[over].price = price.max(after.min(before)).min(after.max(before));
    }
}

/// A bound B that is proven at the prices λ for the budget ε gives B + λ(ε′ − ε) for any budget ε′,
/// since only its term λᵀε depends on the budgets.
fn add_tangents(tasks: &[Task], over: usize, reports: &mut [&mut Report]) -> Result<()> {
    let tangent = |(task, report): (&Task, &&mut Report)| {
        let prices: Vec<f64> = report.costs.iter().map(|cost| cost.price).collect();
        let bound = upper_bound(&task.model, &prices, BOUND_EFFORT)?;
        let slope = task.model.sense().sign() * prices[over];
        Ok([task.budget(over), bound, slope])
    };
    let open = |(task, report): &(&Task, &&mut Report)| {
        report.status == Status::Feasible
            && report.stop != Stop::Gap
            && task.budget(over).is_finite()
            // At a budget of 0 the bound rests on excluded pairs, which other budgets allow.
            && task.budget(over) != 0.0
    };
    let tangents = tasks.par_iter().zip(&*reports).filter(open).map(tangent);
    for [budget, bound, slope] in tangents.collect::<Result<Vec<_>>>()? {
        for (task, report) in tasks.iter().zip(reports.iter_mut()) {
            let here = Some(bound + slope * (task.budget(over) - budget));
            report.bound = task
                .model
                .sense()
                .tighter(report.bound, here.filter(|bound| bound.is_finite()));
        }
    }
    Ok(())
}
