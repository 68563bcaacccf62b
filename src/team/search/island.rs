//! One line of local search: a plan that is disturbed again and again, and restarted when it stalls.

use std::sync::Arc;

use super::plan::{Plan, Stage};
use super::planner::{Objective, Planner};
use super::room::{Extent, Room};

/// A plan with more steps than this is worked on from back to front, a few steps at a time, since
/// each jump has to bring the tables in between up to date.
const SHORT_PLAN: usize = 30;
/// The widths that new plans begin with, and grow to over many starts.
const FIRST_WIDTH: usize = 4;
const LAST_WIDTH: usize = 20;
/// The share of trials that splice rather than shake.
const SPLICING: f64 = 0.35;
/// The share of starts that follow the guide, and of the others, that have a soloist.
const GUIDED_STARTS: f64 = 0.4;
const SOLO_STARTS: f64 = 0.6;

/// How an island spends its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    /// It refines the best plan known.
    Refiner,
    /// It follows a plan of its own for as long as that gains.
    Settler,
    /// It tries many starts, and soon leaves those that are not catching up.
    Scout,
}

pub(super) struct Island<'a> {
    pub planner: Planner<'a>,
    extent: Extent,
    role: Role,
    plan: Option<Plan>,
    /// Whether the plan's values are for the planner's objective.
    priced: bool,
    /// The best plan since the last report.
    pub found: Option<Plan>,
    /// Trials in all, at the latest start, and at the latest gain that mattered.
    pub trials: usize,
    started: usize,
    gained: usize,
    /// The plan's value after that gain.
    mark: f64,
    starts: usize,
    /// The step of the latest trial.
    cursor: usize,
}

impl<'a> Island<'a> {
    pub fn new(planner: Planner<'a>, extent: Extent, index: usize) -> Self {
        Self {
            planner,
            extent,
            role: [Role::Refiner, Role::Scout, Role::Settler, Role::Scout][index % 4],
            plan: None,
            priced: false,
            found: None,
            trials: 0,
            started: 0,
            gained: 0,
            mark: f64::NEG_INFINITY,
            starts: index % 4,
            cursor: 0,
        }
    }

    pub fn reprice(&mut self, objective: Arc<Objective>) {
        (self.planner.objective, self.priced) = (objective, false);
    }

    /// Makes trials until the planner has done `work` in all. The first of the `donors` is the best
    /// plan known, and `record` the highest value at the current prices.
    pub fn advance(&mut self, work: u64, donors: &[&Plan], record: f64) -> Option<()> {
        while self.planner.work < work {
            let mut plan = self.next_plan(donors.first().copied(), record)?;
            if !std::mem::replace(&mut self.priced, true) {
                self.planner.refresh(&mut plan)?;
                self.note(&plan);
                self.mark = plan.value;
            }
            if self.try_something(&mut plan, donors)? {
                self.note(&plan);
            }
            self.trials += 1;
            if plan.value > self.mark + self.least_gain(record) {
                (self.gained, self.mark) = (self.trials, plan.value);
            }
            self.plan = Some(plan);
        }
        Some(())
    }

    /// The plan that the island has, or another if that one leads nowhere.
    fn next_plan(&mut self, best: Option<&Plan>, record: f64) -> Option<Plan> {
        let best = best.filter(|_| self.role == Role::Refiner);
        let held = self.plan.take();
        let overtaken = |plan: &Plan| {
            let behind = record > plan.value + self.least_gain(record);
            self.priced && behind && best.is_some_and(|best| best.value == record)
        };
        match held.filter(|plan| !overtaken(plan)) {
            Some(plan) if !self.stalled(&plan) => Some(plan),
            Some(mut plan) if plan.prefix() < self.extent.steps && self.role != Role::Scout => {
                plan.unroll(self.extent.steps.min(3 * plan.prefix()));
                self.gained = self.trials;
                Some(plan)
            }
            _ => self.restart(best),
        }
    }

    fn least_gain(&self, record: f64) -> f64 {
        let (size, behind) = (self.mark.abs(), record - self.mark);
        match self.role {
            Role::Refiner => 1e-6 * size,
            Role::Settler => (2e-5 * size).max(0.03 * behind),
            Role::Scout => (3e-4 * size).max(0.3 * behind),
        }
    }

    fn stalled(&self, plan: &Plan) -> bool {
        let steps = plan.prefix().min(100);
        let patience = match self.role {
            Role::Scout => 4 + steps / 3,
            _ => (8 + 3 * steps).max((self.gained - self.started) / 2),
        };
        self.trials - self.gained > patience
    }

    /// Makes one trial, and tells whether it left a better plan that is still to be noted.
    fn try_something(&mut self, plan: &mut Plan, donors: &[&Plan]) -> Option<bool> {
        if self.trials == self.started {
            let trial = self.planner.whole(plan)?;
            return self.planner.contest(plan, trial);
        }
        // The longer the cycle's share of the value, the more a better one is worth.
        let tail = self.planner.dynamics.discount.powi(plan.prefix() as i32);
        if plan.cycle.is_some() && self.planner.chance(0.08 + 0.3 * tail) {
            return self.fold(plan);
        }
        let start = self.next_step(plan);
        let planner = &mut self.planner;
        planner.refresh_occupancies(plan, start.max(1));
        let borrowing = if self.role == Role::Refiner {
            0.5
        } else {
            0.05
        };
        let trial = if !planner.chance(SPLICING) {
            planner.shaken(plan, start)?
        } else if donors.is_empty() || !planner.chance(borrowing) {
            planner.spliced(plan, plan, start)?
        } else {
            let donor = donors[planner.below(donors.len())];
            planner.spliced(plan, donor, start)?
        };
        planner.contest(plan, trial)
    }

    fn next_step(&mut self, plan: &Plan) -> usize {
        let nearby = self.cursor.checked_sub(self.planner.below(6));
        let nearby = nearby.filter(|&step| plan.prefix() > SHORT_PLAN.max(step));
        self.cursor = match nearby.filter(|_| !self.planner.chance(10.0 / plan.prefix() as f64)) {
            Some(step) => step,
            None => self.planner.some_step(plan),
        };
        self.cursor
    }

    /// Tries repeating a stretch of the prefix for ever. A gain is noted before the cycle is
    /// unrolled again, while the plan is small.
    fn fold(&mut self, plan: &mut Plan) -> Option<bool> {
        let (planner, steps) = (&mut self.planner, plan.prefix());
        let period = planner.up_to((steps - 1).min(32));
        let start = planner.up_to(steps - period);
        let folded = planner.folded(plan, start, period)?;
        if folded.value > plan.value + 10.0 * planner.objective.tie {
            self.note(&folded);
            *plan = folded;
            plan.unroll(steps);
        }
        Some(false)
    }

    fn note(&mut self, plan: &Plan) {
        if self
            .found
            .as_ref()
            .is_none_or(|found| plan.value > found.value)
        {
            self.found = Some(plan.outline());
        }
    }

    /// Begins again from `best`, or else from the guide, from a habit, or from one agent's answer
    /// to the others' habit. The last leads to conventions in which the agents have different roles.
    fn restart(&mut self, best: Option<&Plan>) -> Option<Plan> {
        self.planner.room = self.some_room(best);
        (self.started, self.gained, self.priced) = (self.trials, self.trials, false);
        self.starts += 1;
        if let Some(best) = best {
            let mut plan = best.clone();
            plan.unroll(self.extent.first_steps);
            return Some(plan);
        }
        let planner = &mut self.planner;
        let layers = vec![vec![Stage::blank(planner.dynamics)]; self.extent.first_steps];
        if self.role == Role::Refiner || planner.chance(GUIDED_STARTS) {
            let guidance = planner.some_guidance();
            return planner.plan_from(layers, guidance);
        }
        let (habit, agent) = (
            planner.some_habit(),
            planner.below(planner.dynamics.agents()),
        );
        planner.soloist = planner.chance(SOLO_STARTS).then_some(agent);
        let mut plan = planner.plan_from(layers, habit)?;
        if planner.soloist.is_some() {
            let trial = planner.whole(&plan)?;
            planner.contest(&mut plan, trial)?;
        }
        planner.soloist = None;
        Some(plan)
    }

    /// Room for a new plan, or to go on from `best`. Narrow plans are quick to try, so wide ones
    /// only come up after several starts.
    fn some_room(&mut self, best: Option<&Plan>) -> Room {
        let planner = &mut self.planner;
        let growth = if self.role == Role::Scout {
            self.starts.isqrt() / 2
        } else {
            self.starts
        };
        let widest = (FIRST_WIDTH + growth).min(LAST_WIDTH);
        let nodes = widest - planner.below(widest / 2 + 1);
        let spares = planner.up_to(4);
        let stages = match planner.dynamics.signal.count() {
            1 => 1,
            _ => 1 + planner.up_to(2 * widest) + best.map_or(0, Plan::stages).min(2 * widest),
        };
        self.extent.room(
            nodes.max(best.map_or(0, Plan::width)),
            spares,
            stages,
            planner.work,
        )
    }
}
