//! Solving where some actions must not be taken in some states.
//!
//! No price keeps a policy off such pairs altogether, so the search runs on the [shielded](Shield) model, all of
//! whose policies are safe. Where there is no shield, or its controller would need more nodes than the user
//! allows, the pairs carry a penalty, and only the exact evaluation tells what is feasible.

use std::time::Instant;

use crate::Result;
use crate::controller::{Controller, evaluate};
use crate::model::Model;
use crate::model::lowering::{Shield, Shielding};
use crate::run::{Options, Solution, Status, Stop};

/// The rounds without a gain that go into finding the closest policy, once it is proven that none is feasible.
const HOPELESS_PATIENCE: usize = 10;
/// Copying the nodes and evaluating them takes about this many times as long as making the shield did.
const FINISHING_TIME: u32 = 1;
/// The shielded model's figures are the policy's own, up to rounding. Up to so many pairs of a state and an action,
/// where that takes a moment, it is evaluated on the original too, so that `evaluate` repeats every digit.
const RESTATED_PAIRS: usize = 400_000;
/// The share of a time limit for the shielded search, if its result may have to be cut down to a limit on nodes.
const FIRST_SHARE: f64 = 0.6;

/// Solves `model` with a `search` whose time limit runs from `started`.
pub(super) fn solve(
    model: &Model,
    options: &Options,
    init: Option<&Controller>,
    started: Instant,
    search: impl Fn(&Model, &Options, Option<&Controller>) -> Result<Solution>,
) -> Result<Solution> {
    model.check_solvable()?;
    if !model.is_plain() {
        model.check_attainable()?;
    }
    let shield = match Shield::of(model)? {
        Shielding::Absent => return search(model, options, init),
        Shielding::Found(shield) => shield,
        Shielding::Impossible => {
            let brief = Options {
                patience: Some(HOPELESS_PATIENCE),
                ..options.clone()
            };
            let mut closest = search(model, &brief, init)?;
            let report = &mut closest.report;
            if report.status != Status::Feasible {
                (report.status, report.stop, report.bound) = (Status::Infeasible, Stop::Gap, None);
            }
            return Ok(closest);
        }
    };
    init.map_or(Ok(()), |controller| controller.check(model))?;
    let share = if options.nodes.is_some() && shield.may_copy_nodes() {
        FIRST_SHARE
    } else {
        1.0
    };
    let shorten = |limit: std::time::Duration| {
        (limit - (FINISHING_TIME * started.elapsed()).min(limit / 3)).mul_f64(share)
    };
    let first = Options {
        time_limit: options.time_limit.map(shorten),
        ..options.clone()
    };
    let shielded_init = init
        .map(|controller| controller.shielded(&shield))
        .transpose()?;
    let mut found = search(&shield.model, &first, shielded_init.as_ref())?;
    found.policy = found.policy.unshielded(&shield)?;

    let most_nodes = options
        .nodes
        .map(|nodes| nodes * model.horizon().unwrap_or(1));
    if most_nodes.is_some_and(|most| found.policy.node_count() > most) {
        let mut smaller = search(model, options, Some(&found.policy))?;
        smaller.report.bound = model
            .sense()
            .tighter(smaller.report.bound, found.report.bound);
        return Ok(smaller);
    }
    if model.states() * model.actions() <= RESTATED_PAIRS {
        found.report.restate(model, evaluate(model, &found.policy)?);
    }
    (found.report.nodes, found.report.seconds) =
        (found.policy.node_count(), started.elapsed().as_secs_f64());
    Ok(found)
}
