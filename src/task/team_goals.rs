//! Teams under goals that are not [plain](Model::is_plain).
//!
//! The team's search runs on the [working model](Working), and its policy is then evaluated exactly. With a
//! horizon, or where every figure has a discount, the two agree. Otherwise the leak leaves them a few parts
//! in a million apart, and a brief search makes up for that difference in each limit that it breaks.

use std::time::Instant;

use super::effort::Effort;
use crate::Result;
use crate::controller::{Evaluation, evaluate};
use crate::model::lowering::{Criterion, Working};
use crate::model::{Accrual, Model};
use crate::run::{Observer, Options, Progress, Solution, Status, Stop};
use crate::team::{self, TeamPolicy};

/// The most brief searches. Each leaves five times the margin of the one before.
const CORRECTIONS: i32 = 8;
/// The share of the time left that each search may take.
const TIME_SHARE: f64 = 0.8;
/// The effective horizon, in steps, of the solve that an average starts from, and its share of the time.
const MILD_HORIZON: f64 = 200.0;
const MILD_TIME_SHARE: f64 = 0.3;

/// A team's exact figures under any goals.
pub(super) fn evaluate_team(model: &Model, policy: &TeamPolicy) -> Result<Evaluation> {
    if model.is_plain() {
        return team::evaluate(model, policy);
    }
    policy.check(model)?;
    evaluate(model, &policy.to_controller(model)?)
}

/// Solves for a team under any goals.
pub(super) fn solve_team(
    model: &Model,
    options: &Options,
    init: Option<&TeamPolicy>,
    observer: &dyn Observer,
) -> Result<Solution<TeamPolicy>> {
    if model.is_plain() {
        return team::solve_with(model, options, init, observer);
    }
    let started = Instant::now();
    model.check_solvable()?;
    model.check_attainable()?;
    let working = Working::keeping_discounts(model)?;
    let search = |plain: &Model, options: &Options, init: Option<&TeamPolicy>, has_bounds: bool| {
        let options = options.with_time_share(started, TIME_SHARE);
        let found = team::solve_with(
            plain,
            &options,
            init,
            &Unconfirmed {
                observer,
                has_bounds,
            },
        )?;
        Ok::<_, crate::Error>((evaluate_team(model, &found.policy)?, found))
    };
    let mild = match (init, working.criterion) {
        (None, Criterion::Average) => {
            let brief = Effort::Warm
                .limit(options)
                .with_time_share(started, MILD_TIME_SHARE);
            let watcher = Unconfirmed {
                observer,
                has_bounds: false,
            };
            Some(
                team::solve_with(
                    &mildly_discounted(model, &working.model)?,
                    &brief,
                    None,
                    &watcher,
                )?
                .policy,
            )
        }
        _ => None,
    };
    let (mut exact, mut solution) = search(
        &working.model,
        options,
        init.or(mild.as_ref()),
        working.is_relaxation,
    )?;
    let (mut plain, mut seen) = (working.model.clone(), solution.report.clone());
    for correction in 0..CORRECTIONS {
        let broken = || {
            exact
                .costs
                .iter()
                .zip(&seen.costs)
                .filter(|(exact, seen)| !exact.is_kept() && seen.budget.is_finite())
        };
        if seen.status != Status::Feasible
            || broken().next().is_none()
            || broken().any(|(exact, _)| exact.value.is_infinite())
        {
            break;
        }
        for (exact, seen) in broken() {
            let margin = 2e-8 * 5_f64.powi(correction) * exact.budget.abs();
            // A risk that mostly comes too late to be seen is cut back in proportion.
            let moved = match seen.value > 0.0 && exact.budget > 0.0 {
                true => (seen.value - margin) * exact.budget / exact.value,
                false => seen.value - exact.excess() - margin,
            };
            plain = plain.with_budget(&seen.name, moved)?;
        }
        let mut found = search(
            &plain,
            &Effort::Repair.limit(options),
            Some(&solution.policy),
            false,
        )?;
        if found.1.report.status != Status::Feasible {
            found = search(&plain, options, None, false)?;
        }
        (exact, solution.policy, seen) = (found.0, found.1.policy, found.1.report);
    }

    let report = &mut solution.report;
    if !working.is_relaxation {
        (report.bound, report.status) = (None, Status::NotFound);
        solution.history.clear();
    }
    report.restate(model, exact);
    let is_closed = report
        .gap()
        .is_some_and(|gap| gap <= options.gap && report.status == Status::Feasible);
    if report.stop == Stop::Gap && !is_closed && report.status != Status::Infeasible {
        report.stop = Stop::Converged;
    }
    (report.nodes, report.seconds) = (seen.nodes, started.elapsed().as_secs_f64());
    let last = Progress {
        seconds: report.seconds,
        value: (report.status == Status::Feasible).then_some(report.value),
        bound: report.bound,
        nodes: report.nodes,
    };
    solution
        .history
        .iter_mut()
        .for_each(|moment| moment.value = None);
    solution.history.dedup_by_key(|moment| moment.bound);
    solution.history.push(last);
    observer.progress(&last);
    Ok(solution)
}

/// The `working` model of an average with a short effective horizon, under which the way to the rewards shows.
fn mildly_discounted(model: &Model, working: &Model) -> Result<Model> {
    let mut averaged = (0..model.costs().len())
        .filter(|&cost| model.cost_accrual(cost) == Accrual::Average)
        .map(|cost| &working.costs()[cost]);
    averaged.try_fold(
        working.with_discount(1.0 - 1.0 / MILD_HORIZON)?,
        |mild, cost| {
            mild.with_budget(
                &cost.name,
                cost.budget * MILD_HORIZON / working.effective_horizon(),
            )
        },
    )
}

/// Keeps the working model's values from the observer, since they are not exact.
struct Unconfirmed<'a> {
    observer: &'a dyn Observer,
    /// Whether its bounds hold for the true problem.
    has_bounds: bool,
}

impl Observer for Unconfirmed<'_> {
    fn progress(&self, progress: &Progress) {
        if self.has_bounds {
            self.observer.progress(&Progress {
                value: None,
                ..*progress
            });
        }
    }

    fn interrupted(&self) -> bool {
        self.observer.interrupted()
    }
}
