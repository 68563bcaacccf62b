//! What learning leaves behind: its curve as a picture, and its policy as a file.

use super::chart::{Axis, Chart, Line, Stroke};
use super::{SavedPolicy, SolvedFor};
use crate::Result;
use crate::learn::{CostEstimate, CurvePoint, ExactReport, Setting, Stage};
use crate::model::{ALL, Model};
use crate::team::TeamPolicy;

/// The value against the episodes played, and below it each of the `costs` beside its budget.
pub fn learning_svg(curve: &[CurvePoint], costs: &[CostEstimate]) -> Result<String> {
    let lines = |height: &dyn Fn(&CurvePoint) -> Option<f64>| {
        let points = |training: bool| {
            let part = curve
                .iter()
                .filter(move |p| (p.stage == Stage::Networks) == training);
            part.filter_map(|point| Some((point.episodes as f64, height(point)?)))
        };
        vec![
            Line::new("networks", Stroke::Solid, points(true)),
            Line::new("automata and planner", Stroke::Marked, points(false)),
        ]
    };
    let mut chart = Chart::new("Learning curve", Axis::log("episodes")).panel(
        Axis::linear("mean value"),
        lines(&|point| Some(point.value)),
    );
    for (index, cost) in costs.iter().enumerate() {
        let mut lines = lines(&|point| point.costs.get(index).copied());
        if cost.budget.is_finite() {
            let level = curve.iter().map(|p| (p.episodes as f64, cost.budget));
            lines.push(Line::new("budget", Stroke::Dashed, level));
        }
        chart = chart.panel(Axis::linear(&cost.name), lines);
    }
    chart.to_svg()
}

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
