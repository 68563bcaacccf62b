//! What a policy file records of the problem that was solved.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::controller::CostValue;
use crate::model::Model;
use crate::run::{CostReport, Report};
use crate::task::{AVOID, Task};

/// The problem that a policy was solved for, and what it achieved. A file may leave out any part.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SolvedFor {
    /// The discount.
    pub discount: Option<f64>,
    /// The horizon, if it was finite.
    pub horizon: Option<usize>,
    /// The delay with which a team shared its history, if it did.
    pub delay: Option<usize>,
    /// The policy's value.
    pub value: Option<f64>,
    /// The policy's costs and their budgets.
    pub costs: Vec<CostValue>,
}

impl SolvedFor {
    /// Records `model`, a policy's `value` on it, and the total of each of its `costs` in order.
    pub fn new(model: &Model, value: f64, costs: impl IntoIterator<Item = f64>) -> Self {
        let costs = model.costs().iter().zip(costs);
        Self {
            discount: Some(model.discount()),
            horizon: model.horizon(),
            delay: None,
            value: Some(value),
            costs: costs
                .map(|(cost, value)| CostValue {
                    name: cost.name.clone(),
                    value,
                    budget: cost.budget,
                })
                .collect(),
        }
    }

    /// Records `model` and the figures of a solve on it. `delay` is the one that `model` was made with.
    pub(super) fn of_report(model: &Model, report: &Report, delay: Option<usize>) -> Self {
        let cost = |cost: &CostReport| CostValue {
            name: cost.name.clone(),
            value: cost.value,
            budget: cost.budget,
        };
        Self {
            delay,
            costs: report.costs.iter().map(cost).collect(),
            ..Self::new(model, report.value, [])
        }
    }

    /// Adds the limits on probabilities that a policy was solved for, unless `task` has its own.
    pub fn add_avoided(&self, mut task: Task) -> Result<Task> {
        if task.avoided().is_empty() {
            for cost in &self.costs {
                let states = cost.name.strip_prefix(AVOID);
                if let Some(states) = states.filter(|_| task.index(&cost.name).is_err()) {
                    task = task.avoiding_listed(states, cost.budget)?;
                }
            }
        }
        Ok(task)
    }
}
