//! A learned policy as a file.

use super::saved::SavedPolicy;
use crate::Result;
use crate::format::solved_for::SolvedFor;
use crate::learn::{ExactReport, Setting};
use crate::model::{ALL, Model};
use crate::team::TeamPolicy;

impl SavedPolicy {
    /// A policy that was learned from `model`, with the exact figures of its `report`. `delay` is the
    /// one that the model was made with.
    pub fn learned_on(
        model: &Model,
        policy: TeamPolicy,
        report: &ExactReport,
        delay: Option<usize>,
    ) -> Result<Self> {
        let costs = report.learning.costs.iter().filter_map(|cost| cost.value);
        Ok(Self::new(model, policy)?.with_solved_for(SolvedFor {
            delay,
            ..SolvedFor::new(model, report.value, costs)
        }))
    }

    /// Gives a policy that was learned without a model the names of its simulator's `setting`.
    pub fn learned(setting: &Setting, policy: TeamPolicy) -> Result<Self> {
        // A model in which nothing happens has those names, and checks the policy's sizes.
        let mut blank = setting.builder(1)?;
        blank.transition(ALL, 0, 0, 1.0).observation(ALL, 0, 0, 1.0);
        Ok(
            Self::new(&blank.build()?, policy)?.with_solved_for(SolvedFor {
                discount: Some(setting.discount),
                horizon: setting.horizon,
                ..SolvedFor::default()
            }),
        )
    }
}
