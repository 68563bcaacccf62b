//! The whole job, for one agent and for teams alike: solve, evaluate, simulate and sweep.
//!
//! A [`Task`] is a model with any limits on the probability of entering states, and a [`Policy`] is
//! a controller or a team's policy. The command and the Python package are written on these two.
//!
//! ```
//! use pga_pomdp::format::{ModelOptions, read_model};
//! use pga_pomdp::search::Options;
//! use pga_pomdp::task::Task;
//!
//! let model = read_model("problems/two-roads.cpomdp", &ModelOptions::default())?;
//! let task = Task::new(model).avoiding(&["accident"], 0.05)?;
//! let solution = task.solve(&Options::default(), None, &())?;
//! assert!((solution.report.value - 4.75).abs() < 1e-4);
//! # Ok::<(), pga_pomdp::Error>(())
//! ```

mod avoid;
mod effort;
mod frontier;
mod guard;
mod job;
pub(crate) mod pairs;
mod policy;
mod simulate;
mod surrogate;
mod sweep;
pub(crate) mod usage;

use rayon::prelude::*;
use serde::Serialize;

pub use avoid::{AVOID, Avoid};
pub use job::Job;
pub use policy::Policy;
pub use simulate::{CostSample, Sample, Simulation, SimulationOptions, Step};
pub use sweep::{Sweep, evenly_spaced};

use crate::Result;
use crate::controller::{CostValue, Evaluation};
use crate::error::ensure;
use crate::model::{Model, unknown_name};
use crate::run::{Observer, Options, Solution};

/// A model, and limits on the probability of ever entering some of its states.
///
/// Wherever costs are listed, each such probability follows them as one more, under its [`Avoid::name`].
#[derive(Clone, Debug)]
pub struct Task {
    model: Model,
    avoided: Vec<Avoid>,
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
        let avoided = Vec::new();
        Self { model, avoided }
    }

    /// Also limits the undiscounted probability of ever being in one of `states` to `limit`.
    /// In a name, `*` stands for any text. A limit of infinity only tracks the probability.
    pub fn avoiding(mut self, states: &[impl AsRef<str>], limit: f64) -> Result<Self> {
        let avoid = Avoid::new(&self.model, states, limit)?;
        ensure!(
            self.names().all(|name| name != avoid.name()),
            "`{}` is given twice",
            avoid.name()
        );
        self.avoided.push(avoid);
        Ok(self)
    }

    /// Like [`avoiding`](Self::avoiding), with the states in one text and separated by commas.
    pub fn avoiding_listed(self, states: &str, limit: f64) -> Result<Self> {
        let names = self.model.state_names();
        let states: Vec<&str> = match names.index(states) {
            Some(_) => vec![states],
            None => states.split(',').map(str::trim).collect(),
        };
        self.avoiding(&states, limit)
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The limits on probabilities.
    pub fn avoided(&self) -> &[Avoid] {
        &self.avoided
    }

    /// The names of the costs, and then of the probabilities.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        let costs = self.model.costs().iter().map(|cost| cost.name.as_str());
        costs.chain(self.avoided.iter().map(Avoid::name))
    }

    /// The position of `name` among [`names`](Self::names). `avoid` alone names the only probability.
    pub fn index(&self, name: &str) -> Result<usize> {
        let short = AVOID.strip_suffix(':') == Some(name) && self.avoided.len() == 1;
        let index = self.names().position(|other| other == name);
        (index.or(short.then_some(self.model.costs().len())))
            .ok_or_else(|| crate::Error::Invalid(unknown_name("cost", name, self.names())))
    }

    /// The budget or the limit at `index` of [`names`](Self::names).
    pub fn budget(&self, index: usize) -> f64 {
        match self.avoid_at(index) {
            Some(avoid) => avoid.limit(),
            None => self.model.costs()[index].budget,
        }
    }

    /// This task with another budget for a cost, or another limit for a probability.
    pub fn with_budget(&self, name: &str, budget: f64) -> Result<Self> {
        let mut task = self.clone();
        match self.index(name)?.checked_sub(self.model.costs().len()) {
            Some(avoid) => task.avoided[avoid].set_limit(budget)?,
            None => task.model = self.model.with_budget(name, budget)?,
        }
        Ok(task)
    }

    /// Whether `total` is within the budget at `index` of [`names`](Self::names), up to rounding.
    pub fn keeps(&self, index: usize, total: f64) -> bool {
        let tolerance = match self.avoid_at(index) {
            Some(avoid) => 1e-8 * avoid.limit() + 1e-12,
            None => self.model.budget_tolerance(index),
        };
        total <= self.budget(index) + tolerance
    }

    /// Finds a policy that keeps the budgets and limits and has a high value, from `init` if there is one.
    pub fn solve(
        &self,
        options: &Options,
        init: Option<&Policy>,
        observer: &dyn Observer,
    ) -> Result<Solution<Policy>> {
        Job::new(self.clone(), options.clone(), init.cloned()).run(observer)
    }

    /// Computes a policy's exact value, costs and probabilities.
    pub fn evaluate(&self, policy: &Policy) -> Result<Evaluation> {
        let mut evaluation = policy.evaluate(&self.model)?;
        for avoid in &self.avoided {
            evaluation.costs.push(CostValue {
                name: avoid.name().to_owned(),
                value: avoid.probability(&self.model, &*policy.as_controller(&self.model)?)?,
                budget: avoid.limit(),
            });
        }
        Ok(evaluation)
    }

    /// Evaluates each branch of the policy's opening lottery, if it has one with at most 16 branches.
    pub fn branches(&self, policy: &Policy) -> Result<Vec<Branch>> {
        const MOST: usize = 16;
        let draws = policy.draws(MOST + 1);
        if !(2..=MOST).contains(&draws.len()) {
            return Ok(Vec::new());
        }
        let branch = |draw: policy::Draw| {
            Ok(Branch {
                evaluation: self.evaluate(&policy.started_at(&draw.start)?)?,
                probability: draw.probability,
                start: draw.start,
            })
        };
        draws.into_par_iter().map(branch).collect()
    }

    fn avoid_at(&self, index: usize) -> Option<&Avoid> {
        (self.avoided).get(index.checked_sub(self.model.costs().len())?)
    }

    fn keeps_all(&self, totals: impl Iterator<Item = f64>) -> bool {
        (totals.enumerate()).all(|(index, total)| self.keeps(index, total))
    }

    /// Whether `value` is better than `other` in the model's sense.
    fn prefers(&self, value: f64, other: f64) -> bool {
        self.model.sense().sign() * (value - other) > 0.0
    }

    /// The tighter of two bounds.
    fn tighter(&self, bound: Option<f64>, other: Option<f64>) -> Option<f64> {
        let bounds = bound.into_iter().chain(other);
        bounds.reduce(|a, b| if self.prefers(a, b) { b } else { a })
    }
}
