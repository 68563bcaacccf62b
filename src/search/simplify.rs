//! Makes the best controller as plain as it can be at next to no loss.

use super::climber::Climber;
use super::context::Context;
use super::standing::Certified;
use crate::Result;
use crate::controller::chain::Accuracy;
use crate::pga::Problem;

/// The loss that is accepted for a plainer controller, as a share of its value.
const LOSS: f64 = 1e-6;

/// The work within which removals that failed are tried again and again.
const PATIENCE: u64 = 10_000_000;

/// Removes nodes, and then needless lotteries.
pub(super) fn simplify(context: &Context, best: Certified) -> Result<Certified> {
    let mut climber = Climber::new(context, u64::MAX);
    (climber.peak, climber.prices) = (best.exact.standing, best.exact.prices.clone());
    climber.objective.solver.accuracy = Accuracy::Rough(0.01 * LOSS);
    let allowed = -LOSS * context.scale(best.exact.standing.objective);
    let smaller = shrink(&mut climber, best, allowed)?;
    purify(&mut climber, smaller, allowed)
}

fn shrink(climber: &mut Climber, best: Certified, allowed: f64) -> Result<Certified> {
    let (mut point, mut failures) = (best.point.clone(), 0);
    let mut bite = point.graph.width().div_ceil(4);
    while (failures < 3 || (failures < 12 && climber.objective.work() < PATIENCE))
        && point.graph.width() > 1
        && !climber.objective.interrupted()
    {
        climber.ascent.set_prices(&best.exact.prices);
        let limit = point.graph.width().saturating_sub(bite).max(1);
        let mut smaller = climber.settle(point.clone(), limit);
        let close =
            climber.worth(&smaller.point.totals) > best.exact.standing.objective + 1e3 * allowed;
        if close
            && !smaller.standing.beats(best.exact.standing, allowed)
            && !best.exact.prices.is_empty()
        {
            let stepped = climber.climb(smaller.point, 3);
            smaller = climber.settle(stepped, limit);
        }
        if smaller.standing.beats(best.exact.standing, allowed) {
            point = smaller.point;
        } else if bite > 1 {
            bite /= 2;
        } else {
            failures += 1;
        }
    }
    if point.graph == best.point.graph {
        return Ok(best);
    }
    let smaller = climber
        .objective
        .certify(&climber.ascent, &point, &best.exact.prices)?;
    Ok(if smaller.exact.beats(&best.exact, allowed) {
        smaller
    } else {
        best
    })
}

/// Drops the rarer entries of mixed blocks, and lets the blocks that stay mixed keep the budgets.
fn purify(climber: &mut Climber, best: Certified, allowed: f64) -> Result<Certified> {
    let Climber {
        objective, ascent, ..
    } = climber;
    objective.widening = false;
    let mut rare: Vec<f64> = best
        .point
        .graph
        .probabilities()
        .filter(|&p| 0.0 < p && p < 0.5)
        .collect();
    rare.sort_by(|a, b| b.total_cmp(a));
    // Each budget that binds needs one lottery.
    let needed = best
        .exact
        .prices
        .iter()
        .filter(|&&price| price > 0.0)
        .count();
    let mut thresholds: Vec<f64> = [0.5, 0.02, 1e-4]
        .iter()
        .filter_map(|&limit| rare.iter().skip(needed).copied().find(|&p| p < limit))
        .collect();
    thresholds.dedup();
    for threshold in thresholds {
        if objective.context.is_hurried() {
            break;
        }
        let mut graph = best.point.graph.clone();
        graph.drop_rare(threshold);
        let point = objective.evaluate(graph, Some(&best.point));
        ascent.set_prices(&best.exact.prices);
        let point = ascent
            .restore(objective, point)
            .unwrap_or_else(|closest| closest);
        let mut plain = objective.certify(ascent, &point, &best.exact.prices)?;
        if plain.exact.beats(&best.exact, allowed) {
            plain.exact.prices = best.exact.prices;
            return Ok(plain);
        }
    }
    Ok(best)
}
