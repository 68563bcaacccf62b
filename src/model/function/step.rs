//! What the user writes: the function, its outcomes and its options.

use std::fmt::Debug;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::Result;
use crate::model::Sense;

/// One agent's problem, given by what can follow each state and action.
pub trait StepFunction {
    /// The hidden state.
    type State: Clone + Eq + Hash + Debug;
    /// What the agent does.
    type Action: Debug;
    /// What the agent sees after each action.
    type Observation: Clone + Eq + Hash + Debug;

    /// The states in which an episode can start, with their probabilities.
    fn start(&self) -> Vec<(Self::State, f64)>;

    /// The actions, in the order of their indices.
    fn actions(&self) -> Vec<Self::Action>;

    /// Adds everything that can follow `action` in `state`. Adding nothing forbids the action there.
    ///
    /// `time` counts the steps from 0 if the function [is timed](Self::is_timed), and is otherwise 0.
    fn step(
        &self,
        state: &Self::State,
        action: &Self::Action,
        time: usize,
        outcomes: &mut StepOutcomes<Self::State, Self::Observation>,
    ) -> Result<()>;

    /// Whether the model keeps the time, and so has a copy of each state for each step.
    fn is_timed(&self) -> bool {
        false
    }

    /// The reward of the state in which the horizon ends, discounted as if one step later than the
    /// last action. It needs a function that [is timed](Self::is_timed).
    fn terminal(&self, _state: &Self::State) -> Result<f64> {
        Ok(0.0)
    }

    /// The name of a state. Equal names are told apart by adding `'`.
    fn state_name(&self, state: &Self::State) -> String {
        unquoted(state)
    }

    /// The name of an action.
    fn action_name(&self, action: &Self::Action) -> String {
        unquoted(action)
    }

    /// The name of an observation. One that is a small whole number is also its index.
    fn observation_name(&self, observation: &Self::Observation) -> String {
        unquoted(observation)
    }

    /// Called now and then with the number of states that are `done` and that were `found` so far.
    /// An error stops the listing.
    fn progress(&self, _done: usize, _found: usize) -> Result<()> {
        Ok(())
    }
}

fn unquoted(value: &impl Debug) -> String {
    format!("{value:?}").replace('"', "")
}

/// What a model needs besides its function.
#[derive(Clone, Debug, PartialEq)]
pub struct FunctionOptions {
    /// Default: none, which is 1.
    pub discount: Option<f64>,
    /// The number of steps. Default: none, which is infinite.
    pub horizon: Option<usize>,
    /// Whether the rewards are maximised, as by default, or minimised.
    pub sense: Sense,
    /// Budgets by the name of their cost. Any other cost is only tracked.
    pub budgets: Vec<(String, f64)>,
    /// The listing fails beyond this many states, which stops an endless state space. Default: a million.
    pub max_states: usize,
}

impl Default for FunctionOptions {
    fn default() -> Self {
        Self {
            discount: None,
            horizon: None,
            sense: Sense::Reward,
            budgets: Vec::new(),
            max_states: 1_000_000,
        }
    }
}

/// The outcomes of one state and action.
#[derive(Debug)]
pub struct StepOutcomes<S, O> {
    pub(super) list: Vec<GivenOutcome<S, O>>,
    /// The position in `list`, the payoff and its amount. Payoff 0 is the reward.
    pub(super) payments: Vec<(usize, usize, f64)>,
    /// The payoff of each cost, from 1, for all states and actions so far.
    pub(super) costs: FxHashMap<String, usize>,
}

#[derive(Debug)]
pub(super) struct GivenOutcome<S, O> {
    pub probability: f64,
    pub state: S,
    pub observation: O,
    pub done: bool,
}

/// The outcome that was added last. It pays nothing and does not end the episode, unless told to.
#[derive(Debug)]
pub struct AddedOutcome<'a, S, O>(&'a mut StepOutcomes<S, O>);

impl<S, O> StepOutcomes<S, O> {
    pub(super) fn new() -> Self {
        Self {
            list: Vec::new(),
            payments: Vec::new(),
            costs: FxHashMap::default(),
        }
    }

    /// Adds that `state` follows with this `probability`, and that `observation` is then seen.
    ///
    /// Outcomes with the same state and observation become one, with their mean reward and costs.
    pub fn add(&mut self, probability: f64, state: S, observation: O) -> AddedOutcome<'_, S, O> {
        self.list.push(GivenOutcome {
            probability,
            state,
            observation,
            done: false,
        });
        AddedOutcome(self)
    }

    /// The payoff of the cost `name`.
    pub(super) fn payoff_of(&mut self, name: &str) -> usize {
        self.costs.get(name).copied().unwrap_or_else(|| {
            self.costs.insert(name.to_owned(), self.costs.len() + 1);
            self.costs.len()
        })
    }
}

impl<S, O> AddedOutcome<'_, S, O> {
    /// Adds to its reward.
    pub fn reward(self, amount: f64) -> Self {
        self.pay(0, amount)
    }

    /// Adds to its cost `name`.
    pub fn cost(self, name: &str, amount: f64) -> Self {
        let payoff = self.0.payoff_of(name);
        self.pay(payoff, amount)
    }

    /// Sets whether the episode ends with it.
    pub fn done(self, done: bool) -> Self {
        let last = self.0.list.len() - 1;
        self.0.list[last].done = done;
        self
    }

    fn pay(self, payoff: usize, amount: f64) -> Self {
        (self.0.payments).push((self.0.list.len() - 1, payoff, amount));
        self
    }
}
