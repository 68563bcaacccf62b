//! What a fleet's solve returns.

use serde::{Deserialize, Serialize};

use crate::controller::CostValue;
use crate::controller::evaluation::null_as_infinity;
use crate::run::{Progress, Report};
use crate::task::policy::Policy;

/// The figures of a fleet's solve. It serialises as the JSON output of `pga fleet`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FleetReport {
    /// The sums over all copies, which can be read directly too, as in `report.value`. The budgets are
    /// the shared ones, and `nodes` counts each member's policy once.
    #[serde(flatten)]
    pub total: Report,
    /// The figures of one copy of each member, in the order given.
    pub members: Vec<MemberReport>,
}

impl std::ops::Deref for FleetReport {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.total
    }
}

/// The exact figures of one copy of a member.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MemberReport {
    /// The member's name.
    pub model: String,
    /// How many copies of it there are.
    pub copies: usize,
    /// The value of its policy.
    #[serde(deserialize_with = "null_as_infinity")]
    pub value: f64,
    /// Its costs and chance constraints, with its own budgets.
    pub costs: Vec<CostValue>,
    /// The number of nodes of its policy.
    pub nodes: usize,
}

/// The result of a fleet's solve.
#[derive(Clone, Debug)]
pub struct FleetSolution {
    /// A policy for each member, which each of its copies runs with its own random numbers.
    pub policies: Vec<Policy>,
    /// Their figures.
    pub report: FleetReport,
    /// Each improvement of the value or the bound.
    pub history: Vec<Progress>,
}
