//! What a policy file records of the problem that was solved.

use serde::{Deserialize, Serialize};

use crate::controller::{CostValue, Evaluation};
use crate::model::{AVOID, Goals, Model};
use crate::run::{CostReport, Report};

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
    /// What was optimised, where that was not the discounted reward.
    #[serde(flatten)]
    pub goals: Goals,
    /// The policy's value, if it is finite.
    pub value: Option<f64>,
    /// The policy's costs and their budgets.
    pub costs: Vec<CostValue>,
}

impl SolvedFor {
    /// Records `model`, a policy's `value` on it, and the total of each of its `costs` in order.
    pub fn new(model: &Model, value: f64, costs: impl IntoIterator<Item = f64>) -> Self {
        let costs = costs.into_iter().map(|total| (total, total.abs()));
        Self {
            discount: Some(model.discount()),
            horizon: model.horizon(),
            delay: None,
            goals: model.goals(),
            value: Some(value).filter(|value| value.is_finite()),
            costs: Evaluation::new(model, value, costs).costs,
        }
    }

    /// Records `model` and the figures of a solve on it. `delay` is the one that `model` was made with.
    pub(super) fn of_report(model: &Model, report: &Report, delay: Option<usize>) -> Self {
        // A point of a sweep has other limits than the model.
        let with_limit = |model: Model, cost: &CostReport| {
            model.with_budget(&cost.name, cost.budget).unwrap_or(model)
        };
        let model = &report.costs.iter().fold(model.clone(), with_limit);
        Self {
            delay,
            costs: report
                .costs
                .iter()
                .map(|priced| priced.cost.clone())
                .collect(),
            ..Self::new(model, report.value, [])
        }
    }

    /// The goals on `model`. A file may name its limits on probabilities only among its costs.
    pub(super) fn goals_on(&self, model: &Model) -> Goals {
        let mut goals = self.goals.clone();
        if goals.avoid.is_empty() {
            let others = self
                .costs
                .iter()
                .filter(|cost| model.cost_index(&cost.name).is_err());
            goals.avoid.extend(
                others.filter_map(|cost| {
                    Some((cost.name.strip_prefix(AVOID)?.to_owned(), cost.budget))
                }),
            );
        }
        // Like a budget, a discount only concerns a cost that the model has.
        goals
            .cost_discounts
            .retain(|(name, _)| model.cost_index(name).is_ok());
        goals
    }
}
