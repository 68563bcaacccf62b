//! A model as arrays, and the same model with other payoffs or another start.

use std::sync::Arc;

use nalgebra_sparse::CsrMatrix;

use super::builder::{normalise_start, partition_start};
use super::definition::{CostRules, Model};
use super::dynamics::{Dynamics, row};
use super::payoff::{Payoff, Rules, Steps};
use super::targets::Objective;
use crate::Result;
use crate::error::ensure;

/// A reward or a cost, given for each action. The worst infinity forbids the action in that state.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum PayoffArray {
    /// `[a][s]`
    ByState(Vec<Vec<f64>>),
    /// `[a]`: row s, column s′. What is not stored is 0.
    ByTransition(Vec<CsrMatrix<f64>>),
}

impl From<Vec<Vec<f64>>> for PayoffArray {
    fn from(table: Vec<Vec<f64>>) -> Self {
        Self::ByState(table)
    }
}

impl From<Vec<CsrMatrix<f64>>> for PayoffArray {
    fn from(matrices: Vec<CsrMatrix<f64>>) -> Self {
        Self::ByTransition(matrices)
    }
}

impl Model {
    /// The model's own expected rewards, `[a][s]`, with the worst infinity where they forbid an action.
    ///
    /// With [`transition`](Self::transition), [`observation`](Self::observation), [`start`](Self::start)
    /// and [`cost_array`](Self::cost_array) this is all that another solver needs.
    pub fn reward_array(&self) -> Vec<Vec<f64>> {
        self.array(&self.reward, self.worst_reward())
    }

    /// The same for the cost at `index`.
    pub fn cost_array(&self, index: usize) -> Vec<Vec<f64>> {
        self.array(&self.costs[index].payoff, f64::INFINITY)
    }

    /// This model with other `rewards`, which become its objective. Actions that were forbidden stay so.
    ///
    /// ```
    /// use pga_pomdp::{ModelOptions, read_model};
    ///
    /// let model = read_model("problems/tiger.cpomdp", &ModelOptions::default())?;
    /// let mut rewards = model.reward_array();
    /// rewards[0] = vec![-2.0, -2.0];
    /// assert_eq!(model.with_rewards(rewards)?.reward().expected(0), [-2.0, -2.0]);
    /// # Ok::<(), pga_pomdp::Error>(())
    /// ```
    pub fn with_rewards(&self, rewards: impl Into<PayoffArray>) -> Result<Self> {
        let mut rules = self.rules(rewards.into())?;
        for action in (0..self.actions()).filter(|_| self.reward.has_infinite()) {
            for state in (0..self.states()).filter(|&s| self.reward.is_infinite(action, s)) {
                rules.set(
                    self.spaces(),
                    Steps::new(action, state),
                    self.worst_reward(),
                )?;
            }
        }
        let mut model = self.clone();
        model.reward = Payoff::new(rules, &self.dynamics, self.sense)?;
        (model.targets.objective, model.targets.sense) = (Objective::Reward, None);
        Ok(model)
    }

    /// This model with one more cost. A `budget` of infinity only tracks it.
    pub fn with_cost_array(
        &self,
        name: &str,
        budget: f64,
        costs: impl Into<PayoffArray>,
    ) -> Result<Self> {
        self.clone().with_cost_rules(CostRules {
            name: name.to_owned(),
            budget,
            rules: self.rules(costs.into())?,
        })
    }

    /// This model with another probability of starting in each state.
    pub fn with_start(&self, mut start: Vec<f64>) -> Result<Self> {
        normalise_start(&mut start, self.states())?;
        let names = self.state_names();
        if let Some(gaps) = &self.gaps {
            let forbidden = |action, state| self.is_forbidden(action, state);
            gaps.check(self.spaces(), &self.dynamics.transitions, &start, forbidden)?;
        }
        let firsts = self.first_observations().to_vec();
        let mut model = self.clone();
        model.dynamics = Arc::new(Dynamics {
            first_observations: partition_start(firsts, &start, names)?,
            start,
            ..(*self.dynamics).clone()
        });
        Ok(model)
    }

    fn worst_reward(&self) -> f64 {
        -self.sense.sign() * f64::INFINITY
    }

    fn array(&self, payoff: &Payoff, worst: f64) -> Vec<Vec<f64>> {
        let of_action = |action| {
            let amounts = payoff.expected(action).iter().enumerate();
            let marked = |(state, &amount)| {
                if payoff.is_infinite(action, state) {
                    worst
                } else {
                    amount
                }
            };
            amounts.map(marked).collect()
        };
        (0..self.actions()).map(of_action).collect()
    }

    fn rules(&self, array: PayoffArray) -> Result<Rules> {
        let given = match &array {
            PayoffArray::ByState(table) => table.len(),
            PayoffArray::ByTransition(matrices) => matrices.len(),
        };
        let actions = self.actions();
        ensure!(
            given == actions,
            "there are payoffs for {given} actions, and the model has {actions}"
        );
        let mut rules = Rules::default();
        match array {
            PayoffArray::ByState(table) => {
                for (action, amounts) in table.into_iter().enumerate() {
                    rules.set_table(self.spaces(), action, amounts)?;
                }
            }
            PayoffArray::ByTransition(matrices) => {
                for (action, matrix) in matrices.iter().enumerate() {
                    self.add_by_transition(&mut rules, action, matrix)?;
                }
            }
        }
        Ok(rules)
    }

    /// Keeps only the amounts of moves that can happen, and makes the first of each row its default.
    fn add_by_transition(
        &self,
        rules: &mut Rules,
        action: usize,
        amounts: &CsrMatrix<f64>,
    ) -> Result<()> {
        let (states, shape) = (self.states(), (amounts.nrows(), amounts.ncols()));
        ensure!(
            shape == (states, states),
            "the payoffs of action {action} have the shape {shape:?}, and the model has {states} states"
        );
        let mut defaults = Vec::with_capacity(states);
        for state in 0..states {
            let nexts = row(self.transition(action), state).map(|(next, _)| next);
            let mut paid = nexts.map(|next| (next, amounts.index_entry(state, next).into_value()));
            let default = paid.next().map_or(0.0, |first| first.1);
            for (next, amount) in paid.filter(|other| other.1 != default) {
                rules.set(
                    self.spaces(),
                    Steps::new(action, state).reaching(next),
                    amount,
                )?;
            }
            defaults.push(default);
        }
        rules.set_table(self.spaces(), action, defaults)
    }
}
