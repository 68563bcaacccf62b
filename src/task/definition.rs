//! A model as something to solve and to evaluate policies on.

use rayon::prelude::*;
use serde::Serialize;

use super::policy::{Draw, Policy};
use crate::Result;
use crate::controller::Evaluation;
use crate::model::{Model, unknown_name, within_budget};
use crate::run::{Observer, Options, Solution};

/// A model with its goals, for one agent or a team.
///
/// Wherever costs are listed, each [chance constraint](Model::chance_constraints) follows them as one more.
#[derive(Clone, Debug)]
pub struct Task {
    pub(super) model: Model,
}

/// One outcome of the lottery with which a policy starts. Alone, it may exceed a budget.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Branch {
    /// How often it is drawn.
    pub probability: f64,
    /// The start node, or one for each first observation. For a team, the common state and then
    /// each agent's private state.
    pub start: Vec<usize>,
    /// Its value and costs.
    #[serde(flatten)]
    pub evaluation: Evaluation,
}

impl Task {
    /// The task of keeping the model's budgets.
    pub fn new(model: Model) -> Self {
        Self { model }
    }

    /// Also limits the undiscounted probability of ever being in one of `states` to `limit`.
    /// In a name, `*` stands for any text. A limit of infinity only tracks the probability.
    pub fn avoiding(self, states: &[impl AsRef<str>], limit: f64) -> Result<Self> {
        let states: Vec<&str> = states.iter().map(AsRef::as_ref).collect();
        self.avoiding_listed(&states.join(","), limit)
    }

    /// Like [`avoiding`](Self::avoiding), with the states in one text and separated by commas.
    pub fn avoiding_listed(self, states: &str, limit: f64) -> Result<Self> {
        self.model.avoiding(states, limit).map(Self::new)
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The names of the costs, and then of the probabilities.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.model.limit_names()
    }

    /// The position of `name` among [`names`](Self::names). `avoid` or `reach` alone names the only limit of its kind.
    pub fn index(&self, name: &str) -> Result<usize> {
        let chances = self.names().enumerate().skip(self.model.costs().len());
        let mut of_kind = chances.filter(|(_, other)| other.split(':').next() == Some(name));
        let only = of_kind.next().filter(|_| of_kind.next().is_none());
        let index = self.names().position(|other| other == name);
        (index.or(only.map(|(index, _)| index)))
            .ok_or_else(|| crate::Error::Invalid(unknown_name("cost", name, self.names())))
    }

    /// The budget or the limit at `index` of [`names`](Self::names).
    pub fn budget(&self, index: usize) -> f64 {
        self.model.limit(index).0
    }

    /// This task with another budget for a cost, or another limit for a probability.
    pub fn with_budget(&self, name: &str, budget: f64) -> Result<Self> {
        let name = self.names().nth(self.index(name)?).unwrap_or(name);
        self.model.with_budget(name, budget).map(Self::new)
    }

    /// Whether `total` keeps the budget or the limit at `index` of [`names`](Self::names), up to rounding.
    pub fn keeps(&self, index: usize, total: f64) -> bool {
        let direction = self.loosening(index);
        within_budget(
            direction * total,
            direction * self.budget(index),
            total.abs(),
        )
    }

    /// The way in which the limit at `index` is relaxed: +1, or −1 for a probability that must be reached.
    pub(super) fn loosening(&self, index: usize) -> f64 {
        if self.model.limit(index).1 { -1.0 } else { 1.0 }
    }

    /// Finds a policy that keeps the budgets and limits and has a high value, from `init` if there is one.
    pub fn solve(
        &self,
        options: &Options,
        init: Option<&Policy>,
        observer: &dyn Observer,
    ) -> Result<Solution<Policy>> {
        Policy::search(&self.model, options, init, observer)
    }

    /// Computes a policy's exact value, costs and probabilities.
    pub fn evaluate(&self, policy: &Policy) -> Result<Evaluation> {
        policy.evaluate(&self.model)
    }

    /// Evaluates each branch of the policy's opening lottery, if it has one with at most 16 branches.
    pub fn branches(&self, policy: &Policy) -> Result<Vec<Branch>> {
        const MOST: usize = 16;
        let draws = policy.draws(MOST + 1);
        if !(2..=MOST).contains(&draws.len()) {
            return Ok(Vec::new());
        }
        let branch = |draw: Draw| {
            Ok(Branch {
                evaluation: self.evaluate(&policy.started_at(&draw.start)?)?,
                probability: draw.probability,
                start: draw.start,
            })
        };
        draws.into_par_iter().map(branch).collect()
    }
}
