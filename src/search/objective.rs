//! A controller's value and costs as a problem for projected gradient ascent.

use std::sync::Arc;

use rand::rngs::ChaCha8Rng;

use super::backup::Backup;
use super::edge_scores::Usage;
use super::table::Table;
use crate::controller::chain::gradient::{self, Gradient, Metric};
use crate::controller::chain::{
    Accuracy, Belief, Cell, ChainSolver, EvaluatedGraph, PolicyGraph, Seed,
};
use crate::pga::{Problem, Values, WorkingSet};
use crate::run::Context;

/// One thread's workspace for everything that evaluates, differentiates or backs up.
pub(super) struct Objective<'a> {
    pub context: &'a Context<'a>,
    pub solver: ChainSolver<'a>,
    pub backup: Backup,
    pub spare: Backup,
    /// For the backups that other threads may share in.
    pub pair: [Backup; 2],
    pub rng: ChaCha8Rng,
    /// The prices that the search has settled on, near which candidates are chosen; empty if none.
    pub anchor: Vec<f64>,
    /// Whether steps in the occupancy metric may bring in new entries.
    pub widening: bool,
    /// The occupancy metric chooses candidates anew for each step; the Euclidean one takes the graph as it is.
    metric: Metric,
    gradient: Gradient,
}

impl<'a> Objective<'a> {
    pub fn new(
        context: &'a Context<'a>,
        metric: Metric,
        accuracy: Accuracy,
        rng: ChaCha8Rng,
    ) -> Self {
        Self {
            context,
            solver: ChainSolver::new(context.compiled, accuracy),
            backup: Backup::default(),
            spare: Backup::default(),
            pair: Default::default(),
            rng,
            anchor: Vec::new(),
            widening: true,
            metric,
            gradient: Gradient::default(),
        }
    }

    /// All the work so far, in units of about a nanosecond that do not depend on the machine.
    pub fn work(&self) -> u64 {
        self.solver.work + (self.backup.work + self.spare.work) as u64
    }

    /// Evaluates a graph on the cells that its start leads to.
    pub fn evaluate(
        &mut self,
        graph: PolicyGraph,
        near: Option<&EvaluatedGraph>,
    ) -> EvaluatedGraph {
        self.solver.evaluate(graph, [], near)
    }

    /// Evaluates `graph`, which extends the point's, on the point's cells and at `seeds` too.
    pub fn extend(
        &mut self,
        point: &EvaluatedGraph,
        graph: PolicyGraph,
        seeds: Vec<Seed>,
    ) -> EvaluatedGraph {
        self.solver
            .evaluate(graph, point.cells.seeds().chain(seeds), Some(point))
    }

    /// The occupancy below which the solver's error may be all there is.
    pub fn noise(&self) -> f64 {
        match self.solver.accuracy {
            Accuracy::Rough(error) => 0.01 * error,
            Accuracy::Tight => 0.0,
        }
    }

    /// The occupancy below which a state counts as not visited.
    pub fn floor(&self) -> f64 {
        0.01 * self.noise()
    }

    fn beliefs(&mut self, point: &EvaluatedGraph) -> Vec<Belief> {
        self.solver.work += 12 * point.cells.packs as u64;
        point.beliefs(self.context.compiled, self.floor(), self.noise())
    }

    pub fn usage(&mut self, point: &EvaluatedGraph) -> Vec<Usage> {
        self.beliefs(point).into_iter().map(Usage::new).collect()
    }

    /// The values Σₖ weightsₖ Vₖ of the point's cells that are `wanted`.
    pub fn table(
        &mut self,
        point: &mut EvaluatedGraph,
        weights: Vec<f64>,
        wanted: impl Fn(&Cell) -> bool,
    ) -> Table {
        self.solver.solve_values(point);
        let mut table = Table::empty(self.context.compiled, weights, &self.context.sizes)
            .with_cells(point, wanted);
        self.solver.work += std::mem::take(&mut table.work) as u64;
        table
    }

    fn differentiate(
        &mut self,
        point: &mut EvaluatedGraph,
        beliefs: &[Belief],
        set: &mut WorkingSet,
    ) {
        self.solver.solve_values(point);
        let work = self
            .gradient
            .fill(self.context.compiled, point, beliefs, self.metric, set);
        self.solver.work +=
            (work + 100 * set.theta().len() * (1 + 3 * self.budgets().len())) as u64;
    }
}

impl Problem for Objective<'_> {
    type Point = EvaluatedGraph;

    fn budgets(&self) -> &[f64] {
        &self.context.compiled.budgets
    }

    fn values<'a>(&self, point: &'a EvaluatedGraph) -> &'a Values {
        &point.totals
    }

    fn working_set(&mut self, point: &mut EvaluatedGraph, prices: &[f64], set: &mut WorkingSet) {
        let beliefs = self.beliefs(point);
        let dense = self.metric == Metric::Euclidean;
        if !dense && self.widening {
            let usage: Vec<Usage> = beliefs.iter().cloned().map(Usage::new).collect();
            self.widen(point, &usage, prices);
        }
        point.layout = Arc::new(gradient::layout(&point.graph, |node| {
            dense || !beliefs[node].is_empty()
        }));
        self.differentiate(point, &beliefs, set);
    }

    fn same_working_set(&mut self, point: &mut EvaluatedGraph, _: &[f64], set: &mut WorkingSet) {
        let beliefs = self.beliefs(point);
        self.differentiate(point, &beliefs, set);
    }

    fn moved(&mut self, from: &EvaluatedGraph, theta: &[f64]) -> EvaluatedGraph {
        let mut graph = from.graph.clone();
        gradient::assign(&mut graph, &from.layout, theta);
        let mut point = self.extend(from, graph, Vec::new());
        point.layout = Arc::clone(&from.layout);
        point
    }

    fn tolerance(&self, constraint: usize) -> f64 {
        let compiled = self.context.compiled;
        match self.solver.accuracy {
            Accuracy::Rough(error) => {
                error
                    * (10.0 * compiled.budgets[constraint].abs()
                        + 0.01 * self.context.sizes[1 + constraint])
            }
            // Half, to leave room for the rounding of the final evaluation.
            Accuracy::Tight => 0.5 * compiled.model.budget_tolerance(compiled.costs[constraint]),
        }
    }

    fn interrupted(&self) -> bool {
        self.context
            .must_stop(self.solver.accuracy == Accuracy::Tight)
    }
}
