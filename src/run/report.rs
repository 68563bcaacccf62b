//! What a solve tells its caller, while it runs and when it ends.

use serde::{Deserialize, Serialize};

use super::options::{Method, Options};
use crate::controller::evaluation::null_as_infinity;
use crate::controller::{Controller, CostValue, Evaluation};
use crate::model::Model;

/// Whether the policy keeps the budgets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// It keeps every budget.
    Feasible,
    /// It is the closest that was found; one within the budgets may exist.
    NotFound,
    /// It is the closest that was found, and it is proven that none keeps the budgets.
    Infeasible,
}

impl Status {
    /// The status of a policy that is `feasible` or not, when it is `proven` or not that none is.
    pub(crate) fn of(feasible: bool, proven: bool) -> Self {
        match (feasible, proven) {
            (true, _) => Self::Feasible,
            (false, true) => Self::Infeasible,
            (false, false) => Self::NotFound,
        }
    }
}

/// Why a solve ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stop {
    /// The value is within the chosen gap of the bound, or infeasibility is proven.
    Gap,
    /// The search stopped improving, or gained too slowly for the work that it had done.
    Converged,
    /// The time ran out.
    TimeLimit,
    /// The observer asked for it.
    Interrupted,
    /// The value reached the chosen target.
    Target,
}

/// The figures of a solve. It serialises as the JSON output of `pga solve`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Whether the policy keeps the budgets.
    pub status: Status,
    /// Why the solve ended.
    pub stop: Stop,
    /// The exact value of the policy, in the model's own sense. One that is infinite is `null` in JSON.
    #[serde(deserialize_with = "null_as_infinity")]
    pub value: f64,
    /// A proven limit on the value of any policy within the budgets.
    pub bound: Option<f64>,
    /// The number of nodes of the policy.
    pub nodes: usize,
    /// How long the solve took, its final evaluation included.
    pub seconds: f64,
    /// Each cost in the model's order, and then each chance constraint.
    pub costs: Vec<CostReport>,
}

/// A relative gap above this earns [advice](Report::advice): it is more than most users would shrug off.
const WIDE_GAP: f64 = 0.05;

impl Report {
    /// Why the solve ended, in words.
    pub fn reason(&self) -> &'static str {
        match self.stop {
            Stop::Gap if self.status == Status::Infeasible => "infeasibility is proven",
            Stop::Gap => "the gap to the bound closed",
            Stop::Converged => "more search was not worth its time",
            Stop::TimeLimit => "the time limit was reached",
            Stop::Interrupted => "it was interrupted",
            Stop::Target => "the target was reached",
        }
    }

    /// What to make of a solve with these `options` that found nothing feasible or left a gap of
    /// over 5%, and what to try next. `spell` turns the name of an option into the caller's syntax.
    pub fn advice(&self, options: &Options, spell: impl Fn(&str) -> String) -> Option<String> {
        let mut remedies = vec![match options.time_limit {
            Some(_) => format!("a longer {}", spell("time_limit")),
            None => format!("a {}, which keeps the search going", spell("time_limit")),
        }];
        if options.nodes.is_some() {
            remedies.push(format!("more {}", spell("nodes")));
        }
        if options.patience.is_some() {
            remedies.push(format!("more {}", spell("patience")));
        }
        if options.deterministic {
            remedies.push(format!("leaving out {}", spell("deterministic")));
        }
        if options.method == Method::Textbook {
            remedies.push(format!("the default {}", spell("method")));
        }
        if self.stop == Stop::Converged && options.restarts == 1 {
            remedies.push(spell("restarts"));
        }
        let remedies = remedies.join(", or ");
        let is_wide = self.gap().is_some_and(|gap| gap > WIDE_GAP);
        match self.status {
            Status::Infeasible => {
                Some("Relax a budget or a limit. A sweep shows which ones can be kept.".to_owned())
            }
            Status::NotFound => Some(format!(
                "A policy within the budgets may still exist. Try {remedies}. A sweep shows which budgets can be kept."
            )),
            Status::Feasible if is_wide && !matches!(self.stop, Stop::Gap | Stop::Target) => {
                Some(format!(
                    "The gap is wide: a much better policy may exist, or the bound may be loose. Try {remedies}."
                ))
            }
            Status::Feasible => None,
        }
    }

    /// Takes the figures and the status from a policy's `exact` evaluation on `model`, and keeps the prices.
    pub(crate) fn restate(&mut self, model: &Model, exact: Evaluation) {
        let prices: Vec<f64> = self.costs.iter().map(|cost| cost.price).collect();
        self.status = Status::of(exact.is_feasible(model), self.status == Status::Infeasible);
        (self.value, self.costs) = (exact.value, exact.priced(&prices));
    }

    /// The distance from the value to the bound, relative to the larger of them.
    pub fn gap(&self) -> Option<f64> {
        self.bound.filter(|_| self.value.is_finite()).map(|bound| {
            (bound - self.value).abs() / bound.abs().max(self.value.abs()).max(f64::MIN_POSITIVE)
        })
    }
}

/// One cost of the policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CostReport {
    /// Its name, value and budget, which can be read directly too, as in `report.costs[0].value`.
    #[serde(flatten)]
    pub cost: CostValue,
    /// What relaxing the budget by one unit would gain, to first order.
    pub price: f64,
}

impl std::ops::Deref for CostReport {
    type Target = CostValue;

    fn deref(&self) -> &CostValue {
        &self.cost
    }
}

impl Evaluation {
    /// Each cost with its price.
    pub(crate) fn priced(&self, prices: &[f64]) -> Vec<CostReport> {
        let report = |(cost, &price): (&CostValue, &f64)| CostReport {
            cost: cost.clone(),
            price,
        };
        self.costs.iter().zip(prices).map(report).collect()
    }
}

/// The state of a solve at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// Since the solve began.
    pub seconds: f64,
    /// The exact value of the best feasible policy so far.
    pub value: Option<f64>,
    /// The best proven bound so far.
    pub bound: Option<f64>,
    /// The number of nodes of the best policy so far.
    pub nodes: usize,
}

/// The result of a solve.
#[derive(Clone, Debug)]
pub struct Solution<P = Controller> {
    /// The best policy within the budgets, or else the one that came closest.
    pub policy: P,
    /// Its figures.
    pub report: Report,
    /// Each improvement of the value or the bound.
    pub history: Vec<Progress>,
}

/// Watches a solve, and may stop it. Both methods may be called from any of the solve's threads.
pub trait Observer: Sync {
    /// Called when the value or the bound has improved.
    fn progress(&self, _progress: &Progress) {}

    /// Asked very often. Once it is true, the solve returns its best policy so far.
    fn interrupted(&self) -> bool {
        false
    }
}

/// Watches nothing.
impl Observer for () {}
