//! What learning tells its caller, while it runs and when it ends.

use serde::Serialize;

use crate::run::{Status, Stop};
use crate::team::TeamPolicy;

/// The result of learning.
#[derive(Clone, Debug)]
pub struct Learned {
    /// The best policy that seems to keep the budgets, or else the one that came closest.
    pub policy: TeamPolicy,
    /// The networks' policy as finite automata, before the planner improved it.
    pub before: TeamPolicy,
    /// The figures of both.
    pub report: LearningReport,
    /// The learning curve.
    pub curve: Vec<CurvePoint>,
}

/// The figures of a run. All values are estimates, in the simulator's own sense.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LearningReport {
    /// Feasible if each budget is kept with a confidence of 95% or more, and otherwise not found.
    pub status: Status,
    /// Converged if the run went to its planned end.
    pub stop: Stop,
    /// The policy's value, on episodes that had no part in making or choosing it.
    pub estimate: Estimate,
    /// The value before the planner's stage.
    pub estimate_before: Estimate,
    /// The policy's costs, on the same episodes as its value.
    pub costs: Vec<CostEstimate>,
    /// The errors of the learned compression, on held-out episodes.
    pub estimated_errors: CompressionErrors,
    /// The states of the learned common automaton.
    pub common_states: usize,
    /// The states of each agent's learned automaton.
    pub private_states: Vec<usize>,
    /// All episodes that were played, for whatever purpose.
    pub episodes: usize,
    /// The steps of those episodes.
    pub steps: usize,
    /// How long the run took.
    pub seconds: f64,
}

/// The mean of a sample.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Its standard error.
    pub standard_error: f64,
}

/// One cost of a learned policy.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CostEstimate {
    /// The cost's name.
    pub name: String,
    /// Its exact expected total, which only an [`ExactReport`](super::ExactReport) has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    /// Its expected total, as episodes show it.
    pub estimate: Estimate,
    /// Its budget: infinite, and `null` in JSON, if the cost is only tracked.
    pub budget: f64,
    /// How sure it is that the budget is kept, from 0 to 1, by the normal approximation. It is 0 if
    /// there was no time for 30 episodes.
    pub confidence: f64,
}

/// Estimates of the four errors of Kao and Subramanian's Definitions 3 and 5, with their factors.
///
/// The definitions take a maximum over all histories. These take it over the histories that were
/// seen often, and count only what sampling noise does not explain, so they tend to be too low.
/// Each is `None` if no history was seen often enough.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct CompressionErrors {
    /// Four times the error in the expected reward, given the private states.
    pub epsilon_p: Option<f64>,
    /// Eight times the total variation error in the next observations, given the private states.
    pub delta_p: Option<f64>,
    /// The error in the expected reward, given the common state.
    pub epsilon_c: Option<f64>,
    /// Twice the total variation error in the next common observation, given the common state.
    pub delta_c: Option<f64>,
}

/// Which policy a [`CurvePoint`] measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LearningStage {
    /// The networks, during training.
    Networks,
    /// The networks' policy as automata.
    Automata,
    /// What the planner made of one estimated model.
    Planner,
    /// The policy that was chosen.
    Chosen,
}

/// The mean totals of some episodes without exploration.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CurvePoint {
    /// Whose episodes they were.
    pub stage: LearningStage,
    /// The episodes played since the run began.
    pub episodes: usize,
    /// The time since the run began.
    pub seconds: f64,
    /// The mean value.
    pub value: f64,
    /// The mean of each cost.
    pub costs: Vec<f64>,
}

/// Watches a run, and may stop it.
pub trait LearningObserver: Sync {
    /// Called with each new point of the learning curve.
    fn progress(&self, _point: &CurvePoint) {}

    /// Asked very often, from any thread. Once it is true, the run soon returns its best policy.
    fn interrupted(&self) -> bool {
        false
    }
}

/// Watches nothing.
impl LearningObserver for () {}
