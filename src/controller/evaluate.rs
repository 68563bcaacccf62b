//! The exact value of a controller.

use serde::{Deserialize, Serialize};

use super::Controller;
use super::chain::{Accuracy, ChainSolver, CompiledModel, PolicyGraph};
use crate::Result;
use crate::model::{Cost, Model, within_budget};

/// A policy's expected discounted totals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    /// The objective, in the model's own sense.
    pub value: f64,
    /// Each cost, in the model's order.
    pub costs: Vec<CostValue>,
}

/// The expected discounted total of one cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CostValue {
    /// The cost's name.
    pub name: String,
    /// Its total.
    pub value: f64,
    /// Its budget: infinite, and `null` in JSON, if the cost is only tracked.
    #[serde(deserialize_with = "null_as_infinity")]
    pub budget: f64,
}

pub(crate) fn null_as_infinity<'de, D: serde::Deserializer<'de>>(
    input: D,
) -> std::result::Result<f64, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or(f64::INFINITY))
}

impl CostValue {
    /// How far it is on the wrong side of its budget; negative if there is slack.
    pub fn excess(&self) -> f64 {
        self.value - self.budget
    }

    /// Whether it is [within its budget](within_budget).
    pub fn is_kept(&self) -> bool {
        within_budget(self.value, self.budget, self.value.abs())
    }
}

impl Evaluation {
    /// A policy's `value` on `model`, with the total of each cost and the same total of its magnitude.
    pub fn new(model: &Model, value: f64, costs: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let cost = |(cost, (value, _)): (&Cost, (f64, f64))| CostValue {
            name: cost.name.clone(),
            value,
            budget: cost.budget,
        };
        let costs = model.costs().iter().zip(costs).map(cost).collect();
        Self { value, costs }
    }

    /// Whether each cost is [within its budget](within_budget).
    pub fn is_feasible(&self, model: &Model) -> bool {
        let keeps = |(index, cost): (usize, &CostValue)| {
            cost.is_kept() || cost.excess() <= model.budget_tolerance(index)
        };
        self.costs.iter().enumerate().all(keeps)
    }
}

/// Computes a controller's value and costs, to within rounding. On a team's model the controller
/// stands for one agent that sees every observation and takes every action.
pub fn evaluate(model: &Model, controller: &Controller) -> Result<Evaluation> {
    let compiled = CompiledModel::checked(model)?;
    controller.check(model)?;
    ChainSolver::new(&compiled, Accuracy::Tight).exact(controller)
}

/// The expected discounted number of visits to each node.
pub fn node_visits(model: &Model, controller: &Controller) -> Result<Vec<f64>> {
    let compiled = CompiledModel::whole(model)?;
    controller.check(model)?;
    let point = ChainSolver::new(&compiled, Accuracy::Tight)
        .evaluate_exactly(PolicyGraph::from_controller(&compiled, controller))?;
    let mut visits = vec![0.0; controller.nodes().len()];
    for cell in &point.cells.cells {
        visits[cell.node as usize] += point.occupancy(cell).iter().sum::<f64>().max(0.0);
    }
    Ok(visits)
}

impl ChainSolver<'_> {
    pub(crate) fn exact(&mut self, controller: &Controller) -> Result<Evaluation> {
        let compiled = self.compiled;
        let point = self.evaluate_exactly(PolicyGraph::from_controller(compiled, controller))?;
        let cost = |(index, cost): (usize, &Cost)| CostValue {
            name: cost.name.clone(),
            value: compiled
                .costs
                .iter()
                .position(|&other| other == index)
                .map_or(0.0, |k| point.total(compiled, 1 + k)),
            budget: cost.budget,
        };
        Ok(Evaluation {
            value: compiled.model_value(point.totals.objective),
            costs: compiled
                .model
                .costs()
                .iter()
                .enumerate()
                .map(cost)
                .collect(),
        })
    }
}
