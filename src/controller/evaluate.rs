//! The exact value of a controller.

use super::chain::{Accuracy, ChainSolver, CompiledModel, PolicyGraph, evaluate_on_parts};
use super::evaluation::Evaluation;
use super::policy::Controller;
use crate::Result;
use crate::model::Model;

/// Computes a controller's value, costs and probabilities, to within rounding. On a team's model the
/// controller stands for one agent that sees every observation and takes every action.
pub fn evaluate(model: &Model, controller: &Controller) -> Result<Evaluation> {
    model.check_solvable()?;
    controller.check(model)?;
    if CompiledModel::is_lowered(model) {
        let parts = CompiledModel::parts_of(model)?;
        return evaluate_on_parts(
            model,
            &parts,
            |part| PolicyGraph::from_controller(part, controller),
            &mut 0,
            &|| false,
        );
    }
    ChainSolver::new(&CompiledModel::tracked(model)?, Accuracy::Tight).exact(controller)
}

/// The expected discounted number of visits to each node, on a [plain](Model::is_plain) model.
pub fn node_visits(model: &Model, controller: &Controller) -> Result<Vec<f64>> {
    model.check_plain("node_visits")?;
    let compiled = CompiledModel::whole(model)?;
    controller.check(model)?;
    let point = ChainSolver::new(&compiled, Accuracy::Tight)
        .evaluate_exactly(PolicyGraph::from_controller(&compiled, controller))?;
    let mut visits = vec![0.0; controller.node_count()];
    for cell in &point.cells.cells {
        visits[cell.node as usize] += point.occupancy(cell).iter().sum::<f64>().max(0.0);
    }
    Ok(visits)
}
