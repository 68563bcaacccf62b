//! What can be said exactly of a learned policy, when there is a model behind the simulator.

use serde::Serialize;

use super::report::{Learned, LearningReport};
use crate::model::Model;
use crate::run::Status;
use crate::{Result, team};

/// A [`LearningReport`] with exact values beside its estimates. It serialises as the output of `pga learn`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ExactReport {
    /// The exact value of the policy.
    pub value: f64,
    /// The exact value before the planner's stage.
    pub value_before: f64,
    /// The learner's figures. Each cost has its exact value, and those decide the status.
    #[serde(flatten)]
    pub learning: LearningReport,
}

impl ExactReport {
    /// Evaluates what [`learn_model`](super::learn_model) returned for `model`.
    pub fn new(model: &Model, learned: &Learned) -> Result<Self> {
        let exact = team::evaluate(model, &learned.policy)?;
        let mut learning = learned.report.clone();
        learning.status = Status::of(exact.is_feasible(model), false);
        for (cost, exact) in learning.costs.iter_mut().zip(&exact.costs) {
            cost.value = Some(exact.value);
        }
        Ok(Self {
            value: exact.value,
            value_before: team::evaluate(model, &learned.before)?.value,
            learning,
        })
    }
}
