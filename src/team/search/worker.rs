//! One iterated local search: a plan that is perturbed again and again, and restarted when it stalls.

use std::sync::Arc;

use super::cycle::{folded_plan, refresh_plan};
use super::fixed::blank_layer;
use super::forward::refresh_occupancies;
use super::guide::GuidedReward;
use super::perturbation::{
    perturbed_trial, some_constant_action, some_guidance, some_step, spliced_trial, whole_trial,
};
use super::plan::TeamPlan;
use super::room::{Extent, Room};
use super::trial::{improve_trial, plan_from};
use super::workspace::PlanWorkspace;
use crate::team::tuning::{
    BORROW_SHARE, EXPLORER_GAIN, FIRST_WIDTH, FOLD_SHARE, GUIDED_START_SHARE, LAST_WIDTH,
    LONGEST_PERIOD, MOST_COUNTED_STEPS, REFINER_GAIN, RESTARTER_GAIN, SHORT_PLAN_STEPS,
    SOLO_START_SHARE, SPLICE_SHARE,
};

/// How a worker spends its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum WorkerRole {
    /// It refines the best plan known.
    Refiner,
    /// It follows a plan of its own for as long as that gains.
    Explorer,
    /// It tries many starts, and soon leaves those that are not catching up.
    Restarter,
}

pub(super) struct PlanWorker<'a> {
    pub workspace: PlanWorkspace<'a>,
    pub extent: Extent,
    role: WorkerRole,
    plan: Option<TeamPlan>,
    /// Whether the plan's values are for the workspace's objective.
    priced: bool,
    /// The best plan since the last report.
    pub found: Option<TeamPlan>,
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

impl<'a> PlanWorker<'a> {
    pub fn new(workspace: PlanWorkspace<'a>, extent: Extent, index: usize) -> Self {
        Self {
            workspace,
            extent,
            role: [
                WorkerRole::Refiner,
                WorkerRole::Restarter,
                WorkerRole::Explorer,
                WorkerRole::Restarter,
            ][index % 4],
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

    pub fn reprice(&mut self, objective: Arc<GuidedReward>) {
        (self.workspace.objective, self.priced) = (objective, false);
    }

    /// Makes trials until the workspace has done `work` in all. The first of the `donors` is the best
    /// plan known, and `record` the highest value at the current prices.
    pub fn advance(&mut self, work: u64, donors: &[&TeamPlan], record: f64) -> Option<()> {
        while self.workspace.work < work {
            let mut plan = self.next_plan(donors.first().copied(), record)?;
            if !std::mem::replace(&mut self.priced, true) {
                refresh_plan(&mut self.workspace, &mut plan)?;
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

    /// The plan that the worker has, or another if that one leads nowhere.
    fn next_plan(&mut self, best: Option<&TeamPlan>, record: f64) -> Option<TeamPlan> {
        let best = best.filter(|_| self.role == WorkerRole::Refiner);
        let held = self.plan.take();
        let overtaken = |plan: &TeamPlan| {
            let behind = record > plan.value + self.least_gain(record);
            self.priced && behind && best.is_some_and(|best| best.value == record)
        };
        match held.filter(|plan| !overtaken(plan)) {
            Some(plan) if !self.stalled(&plan) => Some(plan),
            Some(mut plan)
                if plan.prefix() < self.extent.steps && self.role != WorkerRole::Restarter =>
            {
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
            WorkerRole::Refiner => REFINER_GAIN * size,
            WorkerRole::Explorer => (EXPLORER_GAIN.0 * size).max(EXPLORER_GAIN.1 * behind),
            WorkerRole::Restarter => (RESTARTER_GAIN.0 * size).max(RESTARTER_GAIN.1 * behind),
        }
    }

    fn stalled(&self, plan: &TeamPlan) -> bool {
        let steps = plan.prefix().min(MOST_COUNTED_STEPS);
        let patience = match self.role {
            WorkerRole::Restarter => 4 + steps / 3,
            _ => (8 + 3 * steps).max((self.gained - self.started) / 2),
        };
        self.trials - self.gained > patience
    }

    /// Makes one trial, and tells whether it left a better plan that is still to be noted.
    fn try_something(&mut self, plan: &mut TeamPlan, donors: &[&TeamPlan]) -> Option<bool> {
        if self.trials == self.started {
            let trial = whole_trial(&mut self.workspace, plan)?;
            return improve_trial(&mut self.workspace, plan, trial);
        }
        // The longer the cycle's share of the value, the more a better one is worth.
        let tail = self.workspace.dynamics.discount.powi(plan.prefix() as i32);
        if plan.cycle.is_some() && self.workspace.chance(FOLD_SHARE.0 + FOLD_SHARE.1 * tail) {
            return self.fold(plan);
        }
        let start = self.next_step(plan);
        let workspace = &mut self.workspace;
        refresh_occupancies(workspace, plan, start.max(1));
        let borrowing = if self.role == WorkerRole::Refiner {
            BORROW_SHARE.0
        } else {
            BORROW_SHARE.1
        };
        let trial = if !workspace.chance(SPLICE_SHARE) {
            perturbed_trial(workspace, plan, start)?
        } else if donors.is_empty() || !workspace.chance(borrowing) {
            spliced_trial(workspace, plan, plan, start)?
        } else {
            let donor = donors[workspace.below(donors.len())];
            spliced_trial(workspace, plan, donor, start)?
        };
        improve_trial(workspace, plan, trial)
    }

    fn next_step(&mut self, plan: &TeamPlan) -> usize {
        let nearby = self.cursor.checked_sub(self.workspace.below(6));
        let nearby = nearby.filter(|&step| plan.prefix() > SHORT_PLAN_STEPS.max(step));
        self.cursor = match nearby.filter(|_| !self.workspace.chance(10.0 / plan.prefix() as f64)) {
            Some(step) => step,
            None => some_step(&mut self.workspace, plan),
        };
        self.cursor
    }

    /// Tries repeating a stretch of the prefix for ever. A gain is noted before the cycle is
    /// unrolled again, while the plan is small.
    fn fold(&mut self, plan: &mut TeamPlan) -> Option<bool> {
        let (workspace, steps) = (&mut self.workspace, plan.prefix());
        let period = workspace.up_to((steps - 1).min(LONGEST_PERIOD));
        let start = workspace.up_to(steps - period);
        let folded = folded_plan(workspace, plan, start, period)?;
        if folded.value > plan.value + 10.0 * workspace.objective.tie {
            self.note(&folded);
            *plan = folded;
            plan.unroll(steps);
        }
        Some(false)
    }

    fn note(&mut self, plan: &TeamPlan) {
        if self
            .found
            .as_ref()
            .is_none_or(|found| plan.value > found.value)
        {
            self.found = Some(plan.outline());
        }
    }

    /// Begins again from `best`, or else from the QMDP heuristic, from a constant action, or from one agent's answer
    /// to the others' constant action. The last leads to conventions in which the agents have different roles.
    fn restart(&mut self, best: Option<&TeamPlan>) -> Option<TeamPlan> {
        self.workspace.room = self.some_room(best);
        (self.started, self.gained, self.priced) = (self.trials, self.trials, false);
        self.starts += 1;
        if let Some(best) = best {
            let mut plan = best.clone();
            plan.unroll(self.extent.first_steps);
            return Some(plan);
        }
        let workspace = &mut self.workspace;
        let layers = vec![blank_layer(workspace); self.extent.first_steps];
        if self.role == WorkerRole::Refiner || workspace.chance(GUIDED_START_SHARE) {
            let guidance = some_guidance(workspace);
            return plan_from(workspace, layers, guidance);
        }
        let (constant, agent) = (
            some_constant_action(workspace),
            workspace.below(workspace.dynamics.agents()),
        );
        workspace.sole_responder = workspace.chance(SOLO_START_SHARE).then_some(agent);
        let mut plan = plan_from(workspace, layers, constant)?;
        if workspace.sole_responder.is_some() {
            let trial = whole_trial(workspace, &plan)?;
            improve_trial(workspace, &mut plan, trial)?;
        }
        workspace.sole_responder = None;
        Some(plan)
    }

    /// Room for a new plan, or to go on from `best`. Narrow plans are quick to try, so wide ones
    /// only come up after several starts.
    fn some_room(&mut self, best: Option<&TeamPlan>) -> Room {
        let workspace = &mut self.workspace;
        let growth = if self.role == WorkerRole::Restarter {
            self.starts.isqrt() / 2
        } else {
            self.starts
        };
        let widest = (FIRST_WIDTH + growth).min(LAST_WIDTH);
        let nodes = widest - workspace.below(widest / 2 + 1);
        let spares = workspace.up_to(4);
        let stages = match workspace.dynamics.signal.count() {
            1 => 1,
            _ => 1 + workspace.up_to(2 * widest) + best.map_or(0, TeamPlan::stages).min(2 * widest),
        };
        self.extent.room(
            nodes.max(best.map_or(0, TeamPlan::width)),
            spares,
            stages,
            workspace.work,
        )
    }
}
