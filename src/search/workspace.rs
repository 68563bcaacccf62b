//! What one thread of a search evaluates and backs up with.

use std::sync::OnceLock;
use std::time::Instant;

use rand::rngs::ChaCha8Rng;

use super::backup::Backup;
use super::edge_scores::NodeUsage;
use super::table::ValueTable;
use crate::controller::chain::{
    Accuracy, Belief, Cell, ChainSolver, EvaluatedGraph, PolicyGraph, Seed,
};
use crate::run::{Context, Method, Observer};

/// A solver whose long solves give up when the search must stop. Those to full precision may use the time to finish.
/// The textbook method has no other policy to fall back on, so its solves always run to their end.
pub(super) fn solver_with_deadline<'a>(
    context: &'a Context<'a>,
    accuracy: Accuracy,
) -> ChainSolver<'a> {
    let (mut solver, interrupted_at) = (
        ChainSolver::new(context.compiled, accuracy),
        OnceLock::new(),
    );
    if context.options.method == Method::Search {
        solver.set_deadline(move |is_exact| match is_exact {
            true if context.interrupted() => {
                interrupted_at.get_or_init(Instant::now).elapsed() > context.time_to_finish()
            }
            true => context.time_to_finish().is_zero(),
            false => context.must_stop(false),
        });
    }
    solver
}

/// A linear solver, the buffers of point-based backups, and a random stream.
pub(super) struct Workspace<'a> {
    pub context: &'a Context<'a>,
    pub solver: ChainSolver<'a>,
    /// Holds the scores of the latest backup.
    pub backup: Backup,
    /// For a backup whose scores must not overwrite those.
    pub spare: Backup,
    pub rng: ChaCha8Rng,
}

impl<'a> Workspace<'a> {
    pub fn new(context: &'a Context<'a>, accuracy: Accuracy, rng: ChaCha8Rng) -> Self {
        Self {
            context,
            solver: solver_with_deadline(context, accuracy),
            backup: Backup::default(),
            spare: Backup::default(),
            rng,
        }
    }

    /// Whether to stop now. Exact work turns the best controller into a policy that keeps the
    /// budgets, so it may go on into the time that is kept back for that.
    pub fn interrupted(&self) -> bool {
        self.context
            .must_stop(self.solver.accuracy == Accuracy::Tight)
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

    /// The occupancy of each node, without what may be noise.
    pub fn beliefs(&mut self, point: &EvaluatedGraph) -> Vec<Belief> {
        self.solver.work += 12 * point.cells.packs as u64;
        point.beliefs(self.context.compiled, self.floor(), self.noise())
    }

    pub fn usage(&mut self, point: &EvaluatedGraph) -> Vec<NodeUsage> {
        self.beliefs(point)
            .into_iter()
            .map(NodeUsage::new)
            .collect()
    }

    /// The values Σₖ weightsₖ Vₖ of the point's cells that are `wanted`.
    pub fn table(
        &mut self,
        point: &mut EvaluatedGraph,
        weights: Vec<f64>,
        wanted: impl Fn(&Cell) -> bool,
    ) -> ValueTable {
        self.solver.solve_values(point);
        let mut table = ValueTable::empty(self.context.compiled, weights, &self.context.sizes)
            .with_cells(point, wanted);
        self.solver.work += std::mem::take(&mut table.work) as u64;
        table
    }
}
