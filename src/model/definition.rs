//! The model itself: its parts, and copies of it with other budgets, costs, discounts or horizons.

use std::sync::Arc;

use nalgebra_sparse::CsrMatrix;

use super::dynamics::{Dynamics, FirstObservation, Label};
use super::limits;
use super::names::{Names, unknown_name};
use super::payoff::{Payoff, Rules, Steps};
use super::sense::Sense;
use super::spaces::{Agent, Spaces};
use super::table::Gaps;
use super::targets::{ChanceConstraint, Objective, Targets};
use crate::error::ensure;
use crate::{Error, Result};

/// The name of the cost that [`Model::with_cost_below`] adds.
pub const LOW_REWARD: &str = "low-reward";

/// A named cost and its budget.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cost {
    /// Its name.
    pub name: String,
    /// The limit on its expected total. Infinity only tracks it.
    pub budget: f64,
    /// Its own discount, if it does not follow the model's.
    pub discount: Option<f64>,
    /// What each step costs.
    pub payoff: Payoff,
}

/// A constrained POMDP or Dec-POMDP: validated, immutable and cheap to clone.
///
/// A team's actions and observations are joint indices, in which the last agent varies fastest.
#[derive(Clone, Debug)]
pub struct Model {
    pub(super) dynamics: Arc<Dynamics>,
    pub(super) reward: Payoff,
    pub(super) sense: Sense,
    pub(super) costs: Vec<Cost>,
    pub(super) discount: Option<f64>,
    pub(super) horizon: Option<usize>,
    pub(super) targets: Targets,
    /// The rows that were left out because the start never leads to them, and that hold made-up entries.
    pub(super) gaps: Option<Arc<Gaps>>,
}

/// A cost before its expectations are known.
#[derive(Debug)]
pub(crate) struct CostRules {
    pub name: String,
    pub budget: f64,
    pub rules: Rules,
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

    /// The discount: 1 if none was given, and for long-run averages.
    pub fn discount(&self) -> f64 {
        self.discount
            .filter(|_| !self.targets.average)
            .unwrap_or(1.0)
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

    /// Whether the objective is maximised or minimised.
    pub fn sense(&self) -> Sense {
        self.targets.sense.unwrap_or(self.sense)
    }

    /// The sense of the model's [own reward](Self::own_reward).
    pub fn own_sense(&self) -> Sense {
        self.sense
    }

    /// The named sets of states.
    pub fn labels(&self) -> &[Label] {
        &self.dynamics.labels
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

    /// What each step adds to the objective, in its [`sense`](Self::sense): the cost that is the
    /// [objective](Self::objective), if one is, and else the model's own reward.
    pub fn reward(&self) -> &Payoff {
        match self.targets.objective {
            Objective::Cost(index) => &self.costs[index].payoff,
            _ => &self.reward,
        }
    }

    /// The reward that the model was built with, whatever the objective.
    pub fn own_reward(&self) -> &Payoff {
        &self.reward
    }

    /// The costs, in the order of their declaration.
    pub fn costs(&self) -> &[Cost] {
        &self.costs
    }

    /// The names of the costs, and then of the chance constraints: the order of every result.
    pub fn limit_names(&self) -> impl Iterator<Item = &str> + Clone {
        let costs = self.costs.iter().map(|cost| cost.name.as_str());
        costs.chain(self.targets.chances.iter().map(ChanceConstraint::name))
    }

    /// The budget or limit at `index` of [`limit_names`](Self::limit_names), and whether it is a lower one.
    pub fn limit(&self, index: usize) -> (f64, bool) {
        match index
            .checked_sub(self.costs.len())
            .map(|chance| &self.targets.chances[chance])
        {
            Some(chance) => (chance.limit(), chance.at_least()),
            None => (self.costs[index].budget, false),
        }
    }

    /// The index of the cost with this name.
    pub fn cost_index(&self, name: &str) -> Result<usize> {
        find_cost(name, self.costs.iter().map(|cost| &*cost.name))
    }

    /// This model with another discount, and so with totals if it had long-run averages.
    pub fn with_discount(&self, discount: f64) -> Result<Self> {
        check_discount(discount)?;
        let mut model = self.clone();
        (model.discount, model.targets.average) = (Some(discount), false);
        Ok(model)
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

    /// This model with another budget for one of its costs, or another limit for one of its
    /// [chance constraints](Self::chance_constraints).
    pub fn with_budget(&self, name: &str, budget: f64) -> Result<Self> {
        let mut model = self.clone();
        let index = find_cost(name, self.limit_names())?;
        match index.checked_sub(self.costs.len()) {
            Some(chance) => model.targets.chances[chance].set_limit(budget)?,
            None => {
                check_budget(name, budget)?;
                model.costs[index].budget = budget;
            }
        }
        Ok(model)
    }

    /// This model with a name for a set of states, for [goals](super::Goals) to refer to.
    pub fn with_label(&self, name: &str, states: Vec<usize>) -> Result<Self> {
        let is_new = self.labels().iter().all(|label| label.name != name);
        ensure!(
            is_new && !name.is_empty(),
            "the label `{name}` is empty or listed twice"
        );
        let mut model = self.clone();
        let label = Label::new(name, states, self.spaces())?;
        Arc::make_mut(&mut model.dynamics).labels.push(label);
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
        let payoff = Payoff::new(rules, &self.dynamics, Sense::Cost)
            .map_err(|error| Error::Invalid(format!("the cost `{name}`: {error}")))?;
        self.costs.push(Cost {
            name,
            budget,
            discount: None,
            payoff,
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
        let nonzeros = transitions
            .iter()
            .chain(observations.iter())
            .map(CsrMatrix::nnz);
        (self.spaces().size(nonzeros.sum(), self.costs.len() + costs)).check()
    }

    pub(crate) fn spaces(&self) -> &Spaces {
        &self.dynamics.spaces
    }
}

pub(super) fn check_discount(discount: f64) -> Result<()> {
    ensure!(
        (0.0..=1.0).contains(&discount),
        "the discount must be from 0 to 1, not {discount}"
    );
    Ok(())
}

pub(super) fn check_horizon(horizon: Option<usize>) -> Result<()> {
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

pub(super) fn find_cost<'a>(
    name: &str,
    declared: impl Iterator<Item = &'a str> + Clone,
) -> Result<usize> {
    let index = declared.clone().position(|other| other == name);
    index.ok_or_else(|| Error::Invalid(unknown_name("cost", name, declared)))
}
