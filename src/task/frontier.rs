//! What the points of a sweep tell each other once all are solved: policies, prices and bounds.

use rayon::prelude::*;

use super::{Policy, Task};
use crate::Result;
use crate::bound::upper_bound;
use crate::run::{Options, Report, Solution, Status, Stop, on_threads};

/// The work on the bound at each point's price.
const BOUND_EFFORT: u64 = 100_000_000;

/// Improves the `points` of `tasks`, whose budgets for the cost at `over` rise.
pub(super) fn settle(
    tasks: &[Task],
    over: usize,
    options: &Options,
    points: &mut [Solution<Policy>],
) -> Result<()> {
    share_policies(tasks, points);
    let mut reports: Vec<&mut Report> = points.iter_mut().map(|p| &mut p.report).collect();
    let interrupted = reports.iter().any(|r| r.stop == Stop::Interrupted);
    if !options.deterministic {
        smooth_prices(&tasks[0], over, &mut reports);
    }
    if options.time_limit.is_none() && !interrupted && tasks[0].avoided.is_empty() {
        on_threads(options.threads, || add_tangents(tasks, over, &mut reports))?;
    }
    // A bound holds for every smaller budget too.
    let mut bound = None;
    for report in reports.into_iter().rev() {
        bound = tasks[0].tighter(bound, report.bound);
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
            let better =
                report.status != Status::Feasible || task.prefers(theirs.value, report.value);
            if better && task.keeps_all(theirs.costs.iter().map(|cost| cost.value)) {
                report.status = Status::Feasible;
                (report.value, report.nodes) = (theirs.value, theirs.nodes);
                for (cost, theirs) in report.costs.iter_mut().zip(&theirs.costs) {
                    cost.value = theirs.value;
                }
                point.policy = other.policy.clone();
            }
        }
    }
}

/// A brief search leaves rough multipliers. The optimum is concave in the budget, so the price at a
/// point lies between the slopes of the chords on either side, and this moves it there.
fn smooth_prices(task: &Task, over: usize, reports: &mut [&mut Report]) {
    let slope = |pair: &[&mut Report]| {
        let gain = task.model.sense().sign() * (pair[1].value - pair[0].value);
        let slope = gain / (pair[1].costs[over].budget - pair[0].costs[over].budget);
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
    };
    let tangents = tasks.par_iter().zip(&*reports).filter(open).map(tangent);
    for [budget, bound, slope] in tangents.collect::<Result<Vec<_>>>()? {
        for (task, report) in tasks.iter().zip(reports.iter_mut()) {
            let here = Some(bound + slope * (task.budget(over) - budget));
            report.bound = task.tighter(report.bound, here.filter(|bound| bound.is_finite()));
        }
    }
    Ok(())
}
