//! One validated sparse model: dynamics, a reward, named costs with budgets, a discount and a horizon.
//!
//! In each step the agents take an action a in a state s, the state moves to s′ with probability
//! T(s′|s,a), and they observe o with probability O(o|a,s′). Make a [`Model`] with a [`ModelBuilder`],
//! or read one from a file.

mod builder;
pub mod generate;
pub(crate) mod limits;
mod names;
mod payoff;
pub(crate) mod probability;
mod reach;
mod spaces;
mod table;

use std::sync::Arc;

use nalgebra_sparse::CsrMatrix;

pub(crate) use builder::CostRules;
pub use builder::ModelBuilder;
pub use names::Names;
pub(crate) use names::unknown_name;
pub(crate) use payoff::Rules;
pub use payoff::{Payoff, Steps};
pub(crate) use spaces::Spaces;
pub use spaces::{ALL, Agent, Select};
pub(crate) use table::{Cells, Table, keep_last_nonzeros};

use crate::error::ensure;

use crate::{Error, Result};

/// The name of the cost that [`Model::with_cost_below`] adds.
pub const LOW_REWARD: &str = "low-reward";

/// Whether the objective is maximised or minimised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sense {
    /// More is better.
    Reward,
    /// Less is better.
    Cost,
}

impl Sense {
    /// The factor that turns the objective into one to maximise: +1 or −1.
    pub fn sign(self) -> f64 {
        match self {
            Self::Reward => 1.0,
            Self::Cost => -1.0,
        }
    }
}

/// A named cost and its budget.
#[derive(Clone, Debug)]
pub struct Cost {
    /// Its name.
    pub name: String,
    /// The limit on its expected discounted total. Infinity only tracks it.
    pub budget: f64,
    /// What each step costs.
    pub payoff: Payoff,
}

/// Something that can be seen before the first action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirstObservation {
    /// Its name.
    pub name: String,
    /// The start states in which it is seen.
    pub states: Vec<usize>,
}

/// The part of a model that options never change.
#[derive(Debug)]
struct Dynamics {
    spaces: Spaces,
    /// `[s]`
    start: Vec<f64>,
    first_observations: Vec<FirstObservation>,
    /// `[a]`: row s, column s′
    transitions: Vec<CsrMatrix<f64>>,
    /// `[a]`: row s′, column o
    observations: Vec<CsrMatrix<f64>>,
}

/// A constrained POMDP or Dec-POMDP: validated, immutable and cheap to clone.
///
/// A team's actions and observations are joint indices, in which the last agent varies fastest.
#[derive(Clone, Debug)]
pub struct Model {
    dynamics: Arc<Dynamics>,
    reward: Payoff,
    costs: Vec<Cost>,
    discount: Option<f64>,
    horizon: Option<usize>,
    sense: Sense,
}

impl Model {
    /// The number of states.
    pub fn states(&self) -> usize {
        self.dynamics.start.len()
    }

    /// The number of (joint) actions.
    pub fn actions(&self) -> usize {
        self.spaces().actions
    }

    /// The number of (joint) observations.
    pub fn observations(&self) -> usize {
        self.spaces().observations
    }

    /// The agents: one for a POMDP.
    pub fn agents(&self) -> &[Agent] {
        &self.spaces().agents
    }

    /// The names of the states.
    pub fn state_names(&self) -> &Names {
        &self.spaces().states
    }

    /// The name of an action. For a team, the agents' names for it, separated by spaces.
    pub fn action_name(&self, action: usize) -> String {
        self.spaces().action_name(action)
    }

    /// The name of an observation. For a team, the agents' names for it, separated by spaces.
    pub fn observation_name(&self, observation: usize) -> String {
        self.spaces().observation_name(observation)
    }

    /// Each agent's part of a joint action.
    pub fn split_action(&self, action: usize) -> Vec<usize> {
        self.spaces().joint_actions.parts(action).collect()
    }

    /// Each agent's part of a joint observation.
    pub fn split_observation(&self, observation: usize) -> Vec<usize> {
        self.spaces()
            .joint_observations
            .parts(observation)
            .collect()
    }

    /// The joint action made of one action for each agent.
    pub fn joint_action(&self, actions: &[usize]) -> usize {
        self.spaces().joint_actions.join(actions.iter().copied())
    }

    /// The joint observation made of one observation for each agent.
    pub fn joint_observation(&self, observations: &[usize]) -> usize {
        self.spaces()
            .joint_observations
            .join(observations.iter().copied())
    }

    /// The discount: 1 if none was given.
    pub fn discount(&self) -> f64 {
        self.discount.unwrap_or(1.0)
    }

    /// The discount, if one was given.
    pub fn stated_discount(&self) -> Option<f64> {
        self.discount
    }

    /// The number of steps, or `None` for an infinite horizon.
    pub fn horizon(&self) -> Option<usize> {
        self.horizon
    }

    /// The horizon, or 1/(1 − discount) if it is infinite.
    pub fn effective_horizon(&self) -> f64 {
        self.horizon
            .map_or(1.0 / (1.0 - self.discount()), |horizon| horizon as f64)
    }

    /// Requires totals to be finite: there is a horizon, or the discount is below 1.
    pub fn check_solvable(&self) -> Result<()> {
        ensure!(
            self.horizon.is_some() || self.discount() < 1.0,
            "the model has {} and no horizon: give --horizon H, or --discount G with G < 1",
            if self.discount.is_some() {
                "a discount of 1"
            } else {
                "no discount"
            }
        );
        Ok(())
    }

    /// Whether the objective is maximised or minimised.
    pub fn sense(&self) -> Sense {
        self.sense
    }

    /// The probability of starting in each state.
    pub fn start(&self) -> &[f64] {
        &self.dynamics.start
    }

    /// A partition of the possible start states; empty unless something is seen before the first action.
    pub fn first_observations(&self) -> &[FirstObservation] {
        &self.dynamics.first_observations
    }

    /// T(s′|s,a) for one action: row s, column s′. It stores no zeros.
    pub fn transition(&self, action: usize) -> &CsrMatrix<f64> {
        &self.dynamics.transitions[action]
    }

    /// O(o|a,s′) for one action: row s′, column o. It stores no zeros.
    pub fn observation(&self, action: usize) -> &CsrMatrix<f64> {
        &self.dynamics.observations[action]
    }

    /// The objective, in the model's own [`sense`](Self::sense).
    pub fn reward(&self) -> &Payoff {
        &self.reward
    }

    /// The costs, in the order of their declaration.
    pub fn costs(&self) -> &[Cost] {
        &self.costs
    }

    /// The index of the cost with this name.
    pub fn cost_index(&self, name: &str) -> Result<usize> {
        find_cost(name, self.costs.iter().map(|cost| &*cost.name))
    }

    /// How far a cost may be over its budget and still count as within it:
    /// 1e-8·|budget| + 1e-12·max|c|·L, where L is the [effective horizon](Self::effective_horizon).
    pub fn budget_tolerance(&self, cost: usize) -> f64 {
        let Cost { budget, payoff, .. } = &self.costs[cost];
        1e-8 * budget.abs() + 1e-12 * payoff.largest() * self.effective_horizon()
    }

    /// This model with another discount.
    pub fn with_discount(&self, discount: f64) -> Result<Self> {
        check_discount(discount)?;
        Ok(Self {
            discount: Some(discount),
            ..self.clone()
        })
    }

    /// This model with another horizon: a number of steps, or `None` for an infinite one.
    pub fn with_horizon(&self, horizon: impl Into<Option<usize>>) -> Result<Self> {
        let horizon = horizon.into();
        check_horizon(horizon)?;
        Ok(Self {
            horizon,
            ..self.clone()
        })
    }

    /// This model with another budget for one of its costs.
    pub fn with_budget(&self, name: &str, budget: f64) -> Result<Self> {
        check_budget(name, budget)?;
        let mut model = self.clone();
        model.costs[self.cost_index(name)?].budget = budget;
        Ok(model)
    }

    /// This model with one more cost, whose entries are written in order over zeros.
    pub fn with_cost(
        &self,
        name: &str,
        budget: f64,
        entries: impl IntoIterator<Item = (Steps, f64)>,
    ) -> Result<Self> {
        let mut rules = Rules::default();
        for (steps, value) in entries {
            rules.set(self.spaces(), steps, value)?;
        }
        self.clone().with_cost_rules(CostRules {
            name: name.to_owned(),
            budget,
            rules,
        })
    }

    /// This model with the cost [`LOW_REWARD`]: 1 wherever the expected reward is strictly below
    /// `threshold`. It is only tracked until [`with_budget`](Self::with_budget) limits it.
    pub fn with_cost_below(&self, threshold: f64) -> Result<Self> {
        ensure!(
            self.sense == Sense::Reward,
            "--cost-below needs rewards, but the model has `values: cost`"
        );
        ensure!(
            threshold.is_finite(),
            "the threshold of --cost-below must be finite, not {threshold}"
        );
        let mut rules = Rules::default();
        for action in 0..self.actions() {
            let low = self
                .reward
                .expected(action)
                .iter()
                .map(|&reward| f64::from(reward < threshold));
            rules.set_table(self.spaces(), action, low.collect())?;
        }
        self.clone().with_cost_rules(CostRules {
            name: LOW_REWARD.to_owned(),
            budget: f64::INFINITY,
            rules,
        })
    }

    pub(crate) fn with_cost_rules(mut self, cost: CostRules) -> Result<Self> {
        let CostRules {
            name,
            budget,
            rules,
        } = cost;
        check_new_cost(
            &name,
            budget,
            self.costs.iter().map(|cost| &*cost.name),
            self.spaces(),
        )?;
        self.check_room_for(1)?;
        self.costs.push(Cost {
            name,
            budget,
            payoff: Payoff::new(rules, &self.dynamics),
        });
        Ok(self)
    }

    /// Requires that the model is still within the limits with so many more `costs`.
    pub(crate) fn check_room_for(&self, costs: usize) -> Result<()> {
        let Dynamics {
            transitions,
            observations,
            ..
        } = &*self.dynamics;
        let nonzeros = transitions.iter().chain(observations).map(CsrMatrix::nnz);
        (self.spaces().size(nonzeros.sum(), self.costs.len() + costs)).check()
    }

    pub(crate) fn spaces(&self) -> &Spaces {
        &self.dynamics.spaces
    }
}

/// The (column, value) pairs of one row of a matrix.
pub fn row(
    matrix: &CsrMatrix<f64>,
    row: usize,
) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + '_ {
    let span = matrix.row_offsets()[row]..matrix.row_offsets()[row + 1];
    matrix.col_indices()[span.clone()]
        .iter()
        .copied()
        .zip(matrix.values()[span].iter().copied())
}

fn check_discount(discount: f64) -> Result<()> {
    ensure!(
        (0.0..=1.0).contains(&discount),
        "the discount must be from 0 to 1, not {discount}"
    );
    Ok(())
}

fn check_horizon(horizon: Option<usize>) -> Result<()> {
    ensure!(horizon != Some(0), "the horizon must be at least 1");
    limits::HORIZON.check(horizon.unwrap_or(1)).map(drop)
}

fn check_budget(name: &str, budget: f64) -> Result<()> {
    ensure!(
        budget > f64::NEG_INFINITY,
        "the budget of `{name}` must be a number or `inf`, not {budget}"
    );
    Ok(())
}

pub(crate) fn check_new_cost<'a>(
    name: &str,
    budget: f64,
    mut declared: impl ExactSizeIterator<Item = &'a str>,
    spaces: &Spaces,
) -> Result<()> {
    let costs = limits::COSTS.check(declared.len() + 1)?;
    spaces.size(0, costs).check()?;
    ensure!(!name.is_empty(), "the name of a cost is empty");
    ensure!(
        declared.all(|other| other != name),
        "the cost `{name}` is declared twice"
    );
    check_budget(name, budget)
}

fn find_cost<'a>(name: &str, declared: impl Iterator<Item = &'a str> + Clone) -> Result<usize> {
    let index = declared.clone().position(|other| other == name);
    index.ok_or_else(|| Error::Invalid(unknown_name("cost", name, declared)))
}
