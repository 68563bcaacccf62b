//! A learning curve as a chart.

use super::chart::{Chart, ChartAxis, ChartLine, Stroke};
use crate::Result;
use crate::learn::{CostEstimate, CurvePoint, Stage};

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
            ChartLine::new("networks", Stroke::Solid, points(true)),
            ChartLine::new("automata and planner", Stroke::Marked, points(false)),
        ]
    };
    let mut chart = Chart::new("Learning curve", ChartAxis::log("episodes")).panel(
        ChartAxis::linear("mean value"),
        lines(&|point| Some(point.value)),
    );
    for (index, cost) in costs.iter().enumerate() {
        let mut lines = lines(&|point| point.costs.get(index).copied());
        if cost.budget.is_finite() {
            let level = curve.iter().map(|p| (p.episodes as f64, cost.budget));
            lines.push(ChartLine::new("budget", Stroke::Dashed, level));
        }
        chart = chart.panel(ChartAxis::linear(&cost.name), lines);
    }
    chart.to_svg()
}
