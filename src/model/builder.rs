//! Building a model in code.

use std::sync::Arc;

use nalgebra_sparse::CsrMatrix;

use super::definition::{
    CostRules, Model, check_discount, check_horizon, check_new_cost, find_cost,
};
use super::dynamics::{Dynamics, FirstObservation, Label};
use super::limits;
use super::names::Names;
use super::payoff::{Payoff, Rules, Steps};
use super::probability::normalise;
use super::sense::Sense;
use super::spaces::{Agent, Select, Spaces};
use super::table::{RowEntries, Table};
use super::targets::{Objective, Targets};
use crate::error::ensure;
use crate::{Error, Result};

/// Collects the parts of a [`Model`] and validates them once.
///
/// A later entry overwrites an earlier one wherever they overlap, and entries overwrite whole
/// matrices and tables. What is never set is 0, and the start is uniform. The setters do not fail:
/// [`build`](Self::build) returns the first mistake.
///
/// ```
/// use pga_pomdp::model::{ALL, ModelBuilder, Steps};
///
/// let mut machine = ModelBuilder::new(["good", "broken"], ["run", "repair"], 1)?;
/// machine.discount(0.9).start(vec![1.0, 0.0]).observation(ALL, ALL, 0, 1.0);
/// machine.transition(0, 0, 0, 0.8).transition(0, 0, 1, 0.2).transition(0, 1, 1, 1.0);
/// machine.transition(1, ALL, 0, 1.0);
/// machine.reward(Steps::new(0, 0).reaching(0), 5.0);
/// machine.budget("repairs", 2.0).cost("repairs", Steps::new(1, ALL), 1.0);
/// assert_eq!(machine.build()?.reward().expected(0), [4.0, 0.0]);
/// # Ok::<(), pga_pomdp::Error>(())
/// ```
#[derive(Debug)]
pub struct ModelBuilder {
    pub(crate) spaces: Spaces,
    discount: Option<f64>,
    horizon: Option<usize>,
    sense: Sense,
    start: Option<Vec<f64>>,
    first_observations: Vec<FirstObservation>,
    pub(crate) transitions: Table,
    pub(crate) observations: Table,
    pub(crate) reward: Rules,
    costs: Vec<CostRules>,
    labels: Vec<Label>,
    forbidden: Vec<Steps>,
    objective: Objective,
    mistake: Option<Error>,
}

impl ModelBuilder {
    /// Starts a model of one agent. Each set is a count or a list of names.
    pub fn new(
        states: impl Into<Names>,
        actions: impl Into<Names>,
        observations: impl Into<Names>,
    ) -> Result<Self> {
        Self::team(states, vec![Agent::new("0", actions, observations)])
    }

    /// Starts a model of any number of agents. Its actions and observations are joint indices, in
    /// which the last agent varies fastest.
    pub fn team(states: impl Into<Names>, agents: Vec<Agent>) -> Result<Self> {
        let spaces = Spaces::new(states.into(), agents)?;
        let states = spaces.states.len();
        Ok(Self {
            discount: None,
            horizon: None,
            sense: Sense::Reward,
            start: None,
            first_observations: Vec::new(),
            transitions: Table::new(spaces.actions, states, states, "state"),
            observations: Table::new(spaces.actions, states, spaces.observations, "observation"),
            reward: Rules::default(),
            costs: Vec::new(),
            labels: Vec::new(),
            forbidden: Vec::new(),
            objective: Objective::Reward,
            mistake: None,
            spaces,
        })
    }

    /// Sets the discount, from 0 to 1.
    pub fn discount(&mut self, discount: f64) -> &mut Self {
        self.discount = Some(discount);
        self.note(check_discount(discount))
    }

    /// Sets the number of steps. `None`, the default, is an infinite horizon.
    pub fn horizon(&mut self, horizon: impl Into<Option<usize>>) -> &mut Self {
        self.horizon = horizon.into();
        self.note(check_horizon(self.horizon))
    }

    /// Sets whether the objective is maximised, as by default, or minimised.
    pub fn sense(&mut self, sense: Sense) -> &mut Self {
        self.sense = sense;
        self
    }

    /// Sets the probability of starting in each state.
    pub fn start(&mut self, mut start: Vec<f64>) -> &mut Self {
        let outcome = normalise_start(&mut start, self.spaces.states.len());
        self.start = Some(start);
        self.note(outcome)
    }

    /// Sets what can be seen before the first action. Each possible start state must be in exactly one.
    pub fn first_observations(&mut self, observations: Vec<FirstObservation>) -> &mut Self {
        self.first_observations = observations;
        self
    }

    /// Sets T(`next` | `state`, `action`). Any of the three may be [`ALL`](super::ALL).
    pub fn transition(
        &mut self,
        action: impl Into<Select>,
        state: impl Into<Select>,
        next: impl Into<Select>,
        probability: f64,
    ) -> &mut Self {
        let cells = RowEntries::Column(next.into(), probability);
        let outcome = self.transitions.set(action.into(), state.into(), cells, 0);
        self.note(outcome)
    }

    /// Sets all transitions of `action`: row s, column s′.
    pub fn transition_matrix(&mut self, action: usize, matrix: CsrMatrix<f64>) -> &mut Self {
        let outcome = self.transitions.set_matrix(action, matrix);
        self.note(outcome)
    }

    /// Sets O(`observation` | `action`, `next`). Any of the three may be [`ALL`](super::ALL).
    pub fn observation(
        &mut self,
        action: impl Into<Select>,
        next: impl Into<Select>,
        observation: impl Into<Select>,
        probability: f64,
    ) -> &mut Self {
        let cells = RowEntries::Column(observation.into(), probability);
        let outcome = self.observations.set(action.into(), next.into(), cells, 0);
        self.note(outcome)
    }

    /// Sets all observation probabilities of `action`: row s′, column o.
    pub fn observation_matrix(&mut self, action: usize, matrix: CsrMatrix<f64>) -> &mut Self {
        let outcome = self.observations.set_matrix(action, matrix);
        self.note(outcome)
    }

    /// Sets the reward of `steps`.
    pub fn reward(&mut self, steps: Steps, value: f64) -> &mut Self {
        let outcome = self.reward.set(&self.spaces, steps, value);
        self.note(outcome)
    }

    /// Sets the reward of `action` in each state.
    pub fn reward_table(&mut self, action: usize, values: Vec<f64>) -> &mut Self {
        let outcome = self.reward.set_table(&self.spaces, action, values);
        self.note(outcome)
    }

    /// Forbids `action` in `state`, as a reward of −∞ does. Either may be [`ALL`](super::ALL).
    pub fn forbid(&mut self, action: impl Into<Select>, state: impl Into<Select>) -> &mut Self {
        self.forbidden.push(Steps::new(action, state));
        self
    }

    /// Names a set of states, for [goals](super::Goals) to refer to.
    pub fn label(&mut self, name: &str, states: Vec<usize>) -> &mut Self {
        let outcome = Label::new(name, states, &self.spaces).map(|label| self.labels.push(label));
        self.note(outcome)
    }

    /// Says that the reward is no objective: one must be [chosen](Model::maximizing) before a solve.
    pub fn without_objective(&mut self) -> &mut Self {
        self.objective = Objective::Unstated;
        self
    }

    /// Declares a cost and the limit on its expected discounted total. Infinity only tracks it.
    pub fn budget(&mut self, name: &str, budget: f64) -> &mut Self {
        let outcome = check_new_cost(
            name,
            budget,
            self.costs.iter().map(|cost| &*cost.name),
            &self.spaces,
        );
        if outcome.is_ok() {
            self.costs.push(CostRules {
                name: name.to_owned(),
                budget,
                rules: Rules::default(),
            });
        }
        self.note(outcome)
    }

    /// Sets a declared cost for `steps`.
    pub fn cost(&mut self, name: &str, steps: Steps, value: f64) -> &mut Self {
        self.edit_cost(name, |rules, spaces| rules.set(spaces, steps, value))
    }

    /// Sets a declared cost of `action` in each state.
    pub fn cost_table(&mut self, name: &str, action: usize, values: Vec<f64>) -> &mut Self {
        self.edit_cost(name, |rules, spaces| {
            rules.set_table(spaces, action, values)
        })
    }

    /// Validates everything. Distributions that sum to within 1e-4 of 1 are normalised.
    pub fn build(mut self) -> Result<Model> {
        self.check()?;
        self.check_room_for(0)?;
        let spaces = self.spaces;
        if !self.labels.is_empty() {
            Names::from_iter(self.labels.iter().map(|label| &label.name)).validate("label")?;
        }
        for steps in self.forbidden {
            self.reward
                .set(&spaces, steps, -self.sense.sign() * f64::INFINITY)?;
        }
        let states = spaces.states.len();
        let start = self
            .start
            .unwrap_or_else(|| vec![1.0 / states as f64; states]);
        let first_observations = partition_start(self.first_observations, &start, &spaces.states)?;
        let (transitions, observations, gaps) =
            self.transitions
                .finish(self.observations, &spaces, &start)?;
        let dynamics = Arc::new(Dynamics {
            spaces,
            start,
            first_observations,
            labels: self.labels,
            transitions: transitions.into(),
            observations: observations.into(),
        });
        let model = Model {
            reward: Payoff::new(self.reward, &dynamics, self.sense)?,
            targets: Targets {
                objective: self.objective,
                ..Targets::default()
            },
            costs: Vec::new(),
            discount: self.discount,
            horizon: self.horizon,
            sense: self.sense,
            gaps: None,
            dynamics,
        };
        let model = self
            .costs
            .into_iter()
            .try_fold(model, Model::with_cost_rules)?;
        let forbidden = |action, state| model.is_forbidden(action, state);
        gaps.check(
            model.spaces(),
            &model.dynamics.transitions,
            model.start(),
            forbidden,
        )?;
        let gaps = Some(Arc::new(gaps));
        Ok(Model { gaps, ..model })
    }

    /// Requires that the model will be within the limits with so many more `costs`.
    pub(crate) fn check_room_for(&self, costs: usize) -> Result<()> {
        let possible = |start: &Vec<f64>| start.iter().filter(|&&p| p > 0.0).count();
        let starts = (self.start.as_ref()).map_or(self.spaces.states.len(), possible);
        let nonzeros = self.transitions.cells(starts)? + self.observations.cells(starts)?;
        self.spaces.size(nonzeros, self.costs.len() + costs).check()
    }

    /// Takes the first mistake so far.
    pub(crate) fn check(&mut self) -> Result<()> {
        self.mistake.take().map_or(Ok(()), Err)
    }

    fn edit_cost(
        &mut self,
        name: &str,
        edit: impl FnOnce(&mut Rules, &Spaces) -> Result<()>,
    ) -> &mut Self {
        let outcome = find_cost(name, self.costs.iter().map(|cost| &*cost.name))
            .and_then(|index| edit(&mut self.costs[index].rules, &self.spaces));
        self.note(outcome)
    }

    fn note(&mut self, outcome: Result<()>) -> &mut Self {
        if let (Err(mistake), None) = (outcome, &self.mistake) {
            self.mistake = Some(mistake);
        }
        self
    }
}

pub(super) fn normalise_start(start: &mut [f64], states: usize) -> Result<()> {
    ensure!(
        start.len() == states,
        "the start has {} probabilities for {states} states",
        start.len()
    );
    normalise(
        start,
        |probability| probability,
        || "the start probabilities".to_owned(),
    )
}

/// Cuts `observations` down to the support of `start`, which they must then partition.
pub(super) fn partition_start(
    mut observations: Vec<FirstObservation>,
    start: &[f64],
    states: &Names,
) -> Result<Vec<FirstObservation>> {
    if observations.is_empty() {
        return Ok(observations);
    }
    limits::OBSERVATIONS.check(observations.len())?;
    Names::from_iter(observations.iter().map(|first| &first.name)).validate("first observation")?;
    let mut covers = vec![0usize; start.len()];
    for first in &mut observations {
        for &state in &first.states {
            Select::from(state).check("state", start.len())?;
            covers[state] += 1;
        }
        first.states.retain(|&state| start[state] > 0.0);
        first.states.sort_unstable();
    }
    for (state, &count) in covers.iter().enumerate() {
        ensure!(
            count == 1 || start[state] == 0.0,
            "the start state `{}` is in {count} first observations, not in 1",
            states.name(state)
        );
    }
    observations.retain(|first| !first.states.is_empty());
    Ok(observations)
}
