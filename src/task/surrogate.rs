//! An ordinary model that stands for limits on undiscounted probabilities.
//!
//! The *surrogate* holds a copy of the states for the payoffs and one for each limit. It starts in
//! any of its n copies alike, all payoffs are n times as large, and the observations do not tell the
//! copies apart. Its discount γ′ is near 1, or is 1 with a horizon. The payoffs' copy ends with
//! probability 1 − γ/γ′ in each step, so its totals are exactly the model's. A limit's copy ends on
//! entering an avoided state, which costs 1, so its total is the probability discounted by γ′.
//!
//! That is at most the true probability. So the surrogate is a relaxation, and its bound and its
//! proof of infeasibility hold for the task. Its budgets are then tightened until the policy's exact
//! probabilities are within their limits.

use nalgebra_sparse::{CooMatrix, CsrMatrix};

use super::effort::Effort;
use super::{Avoid, Task};
use crate::Result;
use crate::model::{FirstObservation, Model, ModelBuilder, Payoff, row};
use crate::run::Report;

/// (1 − γ′)/(1 − γ) at first, the factor on it while risks come too late for γ′, and its floor.
const FIRST_LEAK: f64 = 1e-3;
const LEAK_FACTOR: f64 = 1e-2;
const LEAST_LEAK: f64 = 1e-8;
/// A true probability this many times the discounted one comes too late.
const LATE: f64 = 1.02;

pub(super) struct Surrogate<'a> {
    task: &'a Task,
    /// The limits that can bind.
    avoided: Vec<&'a Avoid>,
    /// 1 − γ′
    leak: f64,
    /// Budgets that differ from the task's, by name.
    tightened: Vec<(&'a str, f64)>,
}

impl<'a> Surrogate<'a> {
    pub fn new(task: &'a Task) -> Self {
        let leak = match task.model.horizon() {
            Some(_) => 0.0,
            None => FIRST_LEAK * (1.0 - task.model.discount()),
        };
        Self {
            task,
            avoided: task.avoided.iter().filter(|a| a.limit() < 1.0).collect(),
            leak,
            tightened: Vec::new(),
        }
    }

    /// Answers a policy whose `seen` totals on `model` keep the budgets and whose `exact` ones do
    /// not. Returns the effort that the next solve deserves.
    pub fn tighten(
        &mut self,
        model: &Model,
        seen: &Report,
        exact: &Report,
        repair: i32,
    ) -> Result<Effort> {
        let mut effort = Effort::Repair;
        for (index, (name, exact)) in self.task.names().zip(&exact.costs).enumerate() {
            if self.task.keeps(index, exact.value) {
                continue;
            }
            let place = model.cost_index(name)?;
            let (seen, tolerance) = (seen.costs[place].value, model.budget_tolerance(place));
            let margin = tolerance + 1e-8 * 5f64.powi(repair) * exact.budget.abs();
            let budget = if self.task.avoid_at(index).is_none() {
                exact.budget - margin
            } else if exact.value > LATE * seen && self.leak * LEAK_FACTOR >= LEAST_LEAK {
                effort = Effort::Cold;
                continue;
            } else {
                // At minus the tolerance, not even a probability of 0 would count as feasible.
                (seen * exact.budget / exact.value - margin).max(-0.99 * tolerance)
            };
            self.tightened.push((name, budget));
        }
        if effort == Effort::Cold {
            self.leak *= LEAK_FACTOR;
        }
        Ok(effort)
    }

    fn copies(&self) -> usize {
        1 + self.avoided.len()
    }

    /// The state after the last copy, in which nothing more happens.
    fn ended(&self) -> usize {
        self.copies() * self.task.model.states()
    }

    pub fn model(&self) -> Result<Model> {
        let (base, copies) = (&self.task.model, self.copies());
        if self.avoided.is_empty() {
            return Ok(base.clone());
        }
        let mut builder = ModelBuilder::team(self.ended() + 1, base.agents().to_vec())?;
        builder.discount(1.0 - self.leak);
        builder.horizon(base.horizon()).sense(base.sense());
        let start: Vec<f64> = base.start().iter().map(|p| p / copies as f64).collect();
        builder.start([start.repeat(copies), vec![0.0]].concat());
        let in_each_copy = |first: &FirstObservation| FirstObservation {
            name: first.name.clone(),
            states: (0..copies)
                .flat_map(|copy| first.states.iter().map(move |s| copy * base.states() + s))
                .collect(),
        };
        builder.first_observations(base.first_observations().iter().map(in_each_copy).collect());
        for cost in base.costs() {
            builder.budget(&cost.name, cost.budget);
        }
        for avoid in &self.avoided {
            builder.budget(avoid.name(), avoid.limit());
        }
        for action in 0..base.actions() {
            self.add_action(&mut builder, action);
        }
        let tighten = |model: Model, &(name, budget): &(&str, f64)| model.with_budget(name, budget);
        self.tightened.iter().try_fold(builder.build()?, tighten)
    }

    fn add_action(&self, builder: &mut ModelBuilder, action: usize) {
        let base = &self.task.model;
        builder.transition_matrix(action, self.transitions(action));
        builder.observation_matrix(action, self.observations(action));
        let paid = |payoff: &Payoff| self.in_copy(0, |state| payoff.expected(action)[state]);
        builder.reward_table(action, paid(base.reward()));
        for cost in base.costs() {
            builder.cost_table(&cost.name, action, paid(&cost.payoff));
        }
        for (copy, avoid) in (1..).zip(&self.avoided) {
            let entering = |state| match avoid.contains(state) {
                true => 1.0,
                false => (row(base.transition(action), state))
                    .filter_map(|(next, p)| avoid.contains(next).then_some(p))
                    .sum(),
            };
            builder.cost_table(avoid.name(), action, self.in_copy(copy, entering));
        }
    }

    /// A payoff that only one copy pays.
    fn in_copy(&self, copy: usize, payoff: impl Fn(usize) -> f64) -> Vec<f64> {
        let (states, mut table) = (self.task.model.states(), vec![0.0; self.ended() + 1]);
        for state in 0..states {
            table[copy * states + state] = self.copies() as f64 * payoff(state);
        }
        table
    }

    fn transitions(&self, action: usize) -> CsrMatrix<f64> {
        let (base, ended) = (&self.task.model, self.ended());
        let survival = base.discount() / (1.0 - self.leak);
        let mut matrix = CooMatrix::new(ended + 1, ended + 1);
        matrix.push(ended, ended, 1.0);
        for (state, next, &p) in base.transition(action).triplet_iter() {
            matrix.push(state, next, p * survival);
            matrix.push(state, ended, p * (1.0 - survival));
            for (copy, avoid) in (1..).zip(&self.avoided) {
                let first = copy * base.states();
                let ends = avoid.contains(state) || avoid.contains(next);
                matrix.push(first + state, if ends { ended } else { first + next }, p);
            }
        }
        CsrMatrix::from(&matrix)
    }

    fn observations(&self, action: usize) -> CsrMatrix<f64> {
        let base = &self.task.model;
        let mut matrix = CooMatrix::new(self.ended() + 1, base.observations());
        for (state, observation, &p) in base.observation(action).triplet_iter() {
            for copy in 0..self.copies() {
                matrix.push(copy * base.states() + state, observation, p);
            }
        }
        // The end shows what this action can show anyway, which leaves a team's common signal as it is.
        let start = base.start().iter().position(|&p| p > 0.0).unwrap_or(0);
        let (next, _) = (row(base.transition(action), start).next()).unwrap_or_default();
        let (seen, _) = (row(base.observation(action), next).next()).unwrap_or_default();
        matrix.push(self.ended(), seen, 1.0);
        CsrMatrix::from(&matrix)
    }
}
