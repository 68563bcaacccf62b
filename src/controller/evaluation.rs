//! What a policy is worth.

use serde::{Deserialize, Serialize};

use crate::model::{Model, within_budget};

/// A policy's exact figures. One that is infinite is `null` in JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The objective, in the model's own sense.
    #[serde(deserialize_with = "null_as_infinity")]
    pub value: f64,
    /// Each cost in the model's order, and then each chance constraint.
    pub costs: Vec<CostValue>,
    /// What rules the policy out, whatever the budgets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
}

/// What makes a policy infeasible even if it keeps every budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fault {
    /// It may take an action where that is forbidden.
    ForbiddenAction,
    /// It may never end, and the objective is a total to the end.
    NeverEnds,
}

/// The expected total or the average of one cost, or one probability.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CostValue {
    /// Its name.
    pub name: String,
    /// Its exact value.
    #[serde(deserialize_with = "null_as_infinity")]
    pub value: f64,
    /// Its budget: infinite, and `null` in JSON, if the cost is only tracked.
    #[serde(deserialize_with = "null_as_infinity")]
    pub budget: f64,
    /// Whether the budget is a lower limit, as for a probability that must be reached.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub at_least: bool,
    /// How much of the total of |cost| cancels in `value`. It is no part of a result, and is not saved.
    #[serde(skip)]
    cancelled: Cancelled,
}

/// Takes no part in comparisons, so that a result equals what is read back from its file.
#[derive(Clone, Copy, Debug, Default)]
struct Cancelled(f64);

impl PartialEq for Cancelled {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

pub(crate) fn null_as_infinity<'de, D: serde::Deserializer<'de>>(
    input: D,
) -> Result<f64, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or(f64::INFINITY))
}

impl Fault {
    /// What the policy does wrong, in words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::ForbiddenAction => "it may take a forbidden action",
            Self::NeverEnds => "it may never end",
        }
    }
}

impl CostValue {
    /// How far it is on the wrong side of its budget; negative if there is slack.
    pub fn excess(&self) -> f64 {
        if self.at_least {
            self.budget - self.value
        } else {
            self.value - self.budget
        }
    }

    /// Whether it is [within its budget](within_budget). A probability may fall short by 1e-8 of its limit.
    pub fn is_kept(&self) -> bool {
        match self.at_least {
            true => within_budget(-self.value, -self.budget, 0.0),
            false => within_budget(self.value, self.budget, self.value.abs() + self.cancelled.0),
        }
    }

    /// The same value against another budget.
    #[must_use]
    pub fn with_budget(&self, budget: f64) -> Self {
        Self {
            budget,
            ..self.clone()
        }
    }
}

impl Evaluation {
    /// A policy's `value` on `model`. `costs` has the total of each cost with the same total of its
    /// magnitude, and then the same for each chance constraint.
    pub fn new(model: &Model, value: f64, costs: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let cost = |(index, (name, (value, magnitude))): (usize, (&str, (f64, f64)))| {
            let (budget, at_least) = model.limit(index);
            CostValue {
                name: name.to_owned(),
                value,
                budget,
                at_least,
                cancelled: Cancelled((magnitude - value.abs()).max(0.0)),
            }
        };
        Self {
            value,
            costs: model
                .limit_names()
                .zip(costs)
                .enumerate()
                .map(cost)
                .collect(),
            fault: None,
        }
    }

    /// The figures of a policy that draws one of some others at the start, each with its probability; `None` of no others.
    pub(crate) fn of_lottery(drawn: &[(&Self, f64)]) -> Option<Self> {
        let mean = |figure: &dyn Fn(&Self) -> f64| {
            drawn
                .iter()
                .map(|(one, share)| share * figure(one))
                .sum::<f64>()
        };
        let cost = |(index, cost): (usize, &CostValue)| {
            let value = mean(&|one| one.costs[index].value);
            let magnitude =
                mean(&|one| one.costs[index].value.abs() + one.costs[index].cancelled.0);
            CostValue {
                value,
                cancelled: Cancelled((magnitude - value.abs()).max(0.0)),
                ..cost.clone()
            }
        };
        Some(Self {
            value: mean(&|one| one.value),
            costs: drawn
                .first()?
                .0
                .costs
                .iter()
                .enumerate()
                .map(cost)
                .collect(),
            fault: drawn.iter().find_map(|(one, _)| one.fault),
        })
    }

    /// The worst figures, for a policy that goes on too long to be evaluated.
    pub(crate) fn never_ending(model: &Model) -> Self {
        let worst = |index| {
            if model.limit(index).1 {
                (0.0, 0.0)
            } else {
                (f64::INFINITY, f64::INFINITY)
            }
        };
        let costs = (0..model.limit_names().count()).map(worst);
        Self {
            fault: Some(Fault::NeverEnds),
            ..Self::new(model, -model.sense().sign() * f64::INFINITY, costs)
        }
    }

    /// Whether the policy has no [fault](Self::fault) and keeps each budget of `model`.
    pub fn is_feasible(&self, model: &Model) -> bool {
        let mut costs = self.costs.iter().zip(0..model.limit_names().count());
        self.fault.is_none()
            && costs.all(|(cost, index)| cost.with_budget(model.limit(index).0).is_kept())
    }
}
