//! A controller's value and costs as a problem for projected gradient ascent.

use std::sync::Arc;

use super::candidates::Candidates;
use super::edge_scores::NodeUsage;
use super::workspace::Workspace;
use crate::controller::chain::gradient::{self, Gradient, Metric};
use crate::controller::chain::{Accuracy, Belief, EvaluatedGraph};
use crate::pga::{Problem, Values, WorkingSet};
use crate::run::Rank;

/// Maximise f(θ) subject to hᵢ(θ) ≤ εᵢ, over the entries of a policy graph.
pub(super) struct ControllerProblem<'a> {
    pub workspace: Workspace<'a>,
    /// The prices that the search has settled on, near which candidates are chosen; empty if none.
    pub steady_prices: Vec<f64>,
    /// Whether steps in the occupancy metric may bring in new entries.
    pub adds_candidates: bool,
    /// The occupancy metric chooses candidates anew for each step; the Euclidean one takes the graph as it is.
    metric: Metric,
    gradient: Gradient,
}

impl<'a> ControllerProblem<'a> {
    pub fn new(workspace: Workspace<'a>, metric: Metric) -> Self {
        Self {
            workspace,
            steady_prices: Vec::new(),
            adds_candidates: true,
            metric,
            gradient: Gradient::default(),
        }
    }

    /// Within the tolerance, a cost's distance from its budget is settled at its price, so that
    /// nothing is gained by using the tolerance up.
    pub(super) fn rank(&self, totals: &Values, prices: &[f64]) -> Rank {
        let mut rank = Rank {
            violation: 0.0,
            objective: totals.objective,
        };
        for (i, (total, budget)) in totals.constraints.iter().zip(self.budgets()).enumerate() {
            let (excess, tolerance) = (total - budget, self.tolerance(i));
            if excess > tolerance {
                rank.violation += excess / self.workspace.context.sizes[1 + i].max(excess);
            } else if excess > -tolerance && !self.workspace.context.options.deterministic {
                rank.objective -=
                    excess * prices[i].min(10.0 * self.workspace.context.natural_price(i));
            }
        }
        rank
    }

    fn differentiate(
        &mut self,
        point: &mut EvaluatedGraph,
        beliefs: &[Belief],
        set: &mut WorkingSet,
    ) {
        self.workspace.solver.solve_values(point);
        let work = self.gradient.fill(
            self.workspace.context.compiled,
            point,
            beliefs,
            self.metric,
            set,
        );
        self.workspace.solver.work +=
            (work + 100 * set.theta().len() * (1 + 3 * self.budgets().len())) as u64;
    }
}

impl Problem for ControllerProblem<'_> {
    type Point = EvaluatedGraph;

    fn budgets(&self) -> &[f64] {
        &self.workspace.context.compiled.budgets
    }

    fn values<'a>(&self, point: &'a EvaluatedGraph) -> &'a Values {
        &point.totals
    }

    fn working_set(&mut self, point: &mut EvaluatedGraph, prices: &[f64], set: &mut WorkingSet) {
        let beliefs = self.workspace.beliefs(point);
        let dense = self.metric == Metric::Euclidean;
        if !dense && self.adds_candidates {
            let usage: Vec<NodeUsage> = beliefs.iter().cloned().map(NodeUsage::new).collect();
            let candidates = Candidates {
                near: &self.steady_prices,
                tolerances: (0..prices.len()).map(|i| self.tolerance(i)).collect(),
            };
            candidates.add(&mut self.workspace, point, &usage, prices);
        }
        point.layout = Arc::new(gradient::layout(&point.graph, |node| {
            dense || !beliefs[node].is_empty()
        }));
        self.differentiate(point, &beliefs, set);
    }

    fn same_working_set(&mut self, point: &mut EvaluatedGraph, _: &[f64], set: &mut WorkingSet) {
        let beliefs = self.workspace.beliefs(point);
        self.differentiate(point, &beliefs, set);
    }

    fn moved(&mut self, from: &EvaluatedGraph, theta: &[f64]) -> EvaluatedGraph {
        let mut graph = from.graph.clone();
        gradient::assign(&mut graph, &from.layout, theta);
        let mut point = self.workspace.extend(from, graph, Vec::new());
        point.layout = Arc::clone(&from.layout);
        point
    }

    fn tolerance(&self, constraint: usize) -> f64 {
        let compiled = self.workspace.context.compiled;
        match self.workspace.solver.accuracy {
            Accuracy::Rough(error) => {
                error
                    * (10.0 * compiled.budgets[constraint].abs()
                        + 0.01 * self.workspace.context.sizes[1 + constraint])
            }
            // Half, to leave room for the rounding of the final evaluation.
            Accuracy::Tight => 0.5 * compiled.model.budget_tolerance(compiled.costs[constraint]),
        }
    }

    fn interrupted(&self) -> bool {
        self.workspace.interrupted()
    }
}
