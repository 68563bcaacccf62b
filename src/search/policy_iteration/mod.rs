//! Point-based policy iteration (Ji and others, 2007) on the Lagrangian r − λᵀc, for deterministic controllers
//! of up to thousands of nodes.
//!
//! It maximises the value less a penalty for each node, and lowers the penalty whenever that has converged, so
//! the controller is about as small as its value allows at every moment. The occupancy and the values are
//! corrected by a few sweeps from those of the round before. Only a chain that runs for hundreds of steps takes linear solves.

mod backup;
mod changes;
mod conversion;
mod evaluation;
mod expansion;
mod graph;
mod improvement;
mod kernels;
mod scores;
mod solves;
#[cfg(test)]
mod tests;

use rand::rngs::ChaCha8Rng;

use super::blind::Blind;
use super::sampler::Waypoint;
use super::table::lagrangian;
use super::tuning::*;
use crate::controller::chain::{EvaluatedGraph, PolicyGraph};
use crate::numeric::random::generator;
use crate::pga::Values;
use crate::run::Context;
use backup::Backups;
use changes::RoundChanges;
use evaluation::{ResidualPush, remove_unreached, sort_nodes, sweep_values};
use expansion::Expansion;
use graph::ValuedGraph;
use improvement::{improve, prune};
use solves::FullEvaluation;

pub(super) struct PointBasedIteration<'a> {
    context: &'a Context<'a>,
    graph: ValuedGraph<'a>,
    expansion: Expansion<'a>,
    backups: Backups,
    occupancy: ResidualPush,
    full: FullEvaluation<'a>,
    rng: ChaCha8Rng,
    /// What a node must be worth, as a share of the value.
    penalty: f64,
    /// The expected steps by the latest linear solve. Sweeps lose sight of a long chain's later steps.
    solved_steps: f64,
    /// The work of the latest round, outside expansion.
    upkeep: usize,
    /// The rounds in a row that have changed next to nothing.
    pub idle_rounds: usize,
}

impl<'a> PointBasedIteration<'a> {
    /// Goes on from the likeliest choices of `from`, whose values must be solved.
    pub fn new(
        context: &'a Context<'a>,
        blind: &'a Blind,
        from: &EvaluatedGraph,
        prices: &[f64],
        seed: u64,
    ) -> Self {
        let graph = ValuedGraph::new(context, blind, from, lagrangian(prices.iter().copied()));
        let width = from.graph.width() as f64;
        Self {
            context,
            // About the penalty at which a controller of this size would have been found.
            penalty: FIRST_PENALTY.min(1.0 / (width * width)),
            solved_steps: graph.steps(),
            graph,
            expansion: Expansion::new(context, seed),
            backups: Backups::default(),
            occupancy: ResidualPush::default(),
            full: FullEvaluation::new(context),
            rng: generator(seed, IMPROVEMENT_STREAM),
            upkeep: 0,
            idle_rounds: 0,
        }
    }

    pub fn work(&self) -> u64 {
        self.expansion.work() + self.graph.work as u64
    }

    pub fn nodes(&self) -> usize {
        self.graph.order.len()
    }

    /// The length of a vector over all nodes, in packs.
    pub fn packs(&self) -> usize {
        self.graph
            .order
            .iter()
            .map(|&node| self.graph.node(node).packs.len())
            .sum()
    }

    /// Whether it has stalled at the lowest penalty that the limits on its size allow.
    pub fn is_spent(&self) -> bool {
        self.idle_rounds >= STALLED_ROUNDS && (self.penalty <= LEAST_PENALTY || self.is_too_large())
    }

    /// The totals from the start, as far as the values have converged.
    pub fn totals(&self) -> Values {
        self.graph.totals()
    }

    pub fn to_policy_graph(&self) -> PolicyGraph {
        self.graph.to_policy_graph()
    }

    /// One round at these `prices`. The `guides` are paths to back up along besides its own, and `bound` is on the objective.
    pub fn round(&mut self, prices: &[f64], guides: Vec<Vec<Waypoint>>, bound: f64) {
        let context = self.context;
        let stop = || context.must_stop(false);
        self.graph
            .reweigh(lagrangian(prices.iter().copied()), &context.sizes);
        let (size, before) = (self.graph.order.len(), self.graph.start_value());
        let scale = self.scale(prices, bound);
        let penalty = self.penalty * scale;

        let (graph, backups) = (&mut self.graph, &mut self.backups);
        let expanding = graph.work;
        self.expansion.follow(graph, backups, guides);
        let longest = (FIRST_PATH_STEPS + size)
            .saturating_mul(PATH_GROWTH.saturating_pow(self.idle_rounds as u32));
        self.expansion
            .explore(graph, backups, penalty, self.upkeep, longest);

        let (began, mut changes) = (graph.work, RoundChanges::default());
        let edges = improve(
            graph,
            backups,
            &mut changes,
            LEAST_SWITCH * penalty,
            &mut self.rng,
            stop,
        );
        let lost = prune(
            graph,
            backups,
            &mut changes,
            edges,
            penalty,
            1 + (PRUNED_SHARE * size as f64) as usize,
        );
        let allowed = ((graph.work - expanding) as f64 * SWEEP_WORK) as usize + LEAST_SWEEP_WORK;
        match self.needs_solves() {
            true => self.evaluate_by_solves(changes, before, lost),
            false => self.evaluate_by_sweeps(changes, lost, allowed),
        }
        self.graph.rescore();
        self.upkeep = self.graph.work - began;
        self.anneal((self.graph.start_value() - before) / scale);
    }

    /// What the penalty and the gains are shares of: the objective, or the Lagrangian with its budgets if that is larger.
    fn scale(&self, prices: &[f64], bound: f64) -> f64 {
        let context = self.context;
        let budgets = prices.iter().zip(&context.compiled.budgets);
        let dual =
            self.graph.start_value() + budgets.map(|(price, budget)| price * budget).sum::<f64>();
        let scale = context.scale(dual.abs().max(self.totals().objective.abs()));
        match context.compiled.must_end {
            true => scale.min(TRAPPED_SCALE * context.scale(bound)),
            false => scale,
        }
    }

    /// Finds the new occupancy, undoes the `changes` that lose under it, and repeats until few do. Then it sweeps the
    /// values. Each part may take the work that is `allowed`. Pruning was to have `lost` so much.
    fn evaluate_by_sweeps(&mut self, mut changes: RoundChanges, lost: f64, allowed: usize) {
        let (context, graph, mut gained) = (self.context, &mut self.graph, 0.0);
        let stop = || context.must_stop(false);
        for attempt in 1.. {
            sort_nodes(graph);
            let end = graph.work + allowed;
            self.occupancy.run(graph, |work| work > end || stop());
            let undone;
            (gained, undone) = changes.undo_losers(graph, &mut self.backups.update);
            if undone <= UNDONE_SHARE * f64::from(attempt) * (gained.abs() + lost) {
                break;
            } else if attempt >= CONFIRMATIONS || stop() {
                changes.undo_all(graph);
            }
        }
        remove_unreached(graph);
        let (tolerance, end) = (
            VALUE_TOLERANCE * (gained.abs() + lost),
            graph.work + allowed,
        );
        sweep_values(graph, tolerance, |work| work > end, stop);
    }

    /// The same by linear solves, from a weighted value that was so much `before` the changes. Undoing some changes and
    /// not others can close a trap too, so only a controller that has been solved is kept.
    fn evaluate_by_solves(&mut self, mut changes: RoundChanges, before: f64, lost: f64) {
        let graph = &mut self.graph;
        for attempt in 1.. {
            sort_nodes(graph);
            let gained = self.full.solve_occupancy(graph) - before;
            if gained >= -BEARABLE_LOSS * lost - TRIFLE * before.abs() || changes.is_empty() {
                break;
            }
            let (_, undone) = changes.undo_losers(graph, &mut self.backups.update);
            if undone == 0.0 || attempt >= CONFIRMATIONS || self.context.must_stop(false) {
                changes.undo_all(graph);
            }
        }
        remove_unreached(graph);
        self.full.solve_values(graph);
        self.solved_steps = graph.steps();
    }

    /// Whether the chain runs for too long for sweeps, and is small enough for linear solves.
    fn needs_solves(&self) -> bool {
        self.context.compiled.model.horizon().is_none()
            && self.graph.steps().max(self.solved_steps) > SLOW_STEPS
            && self.packs() <= SOLVED_PACKS
    }

    fn is_too_large(&self) -> bool {
        let (limit, payoffs) = (
            self.context.options.nodes.unwrap_or(usize::MAX),
            self.graph.weights.len(),
        );
        self.graph.order.len() > limit.saturating_mul(self.context.compiled.steps())
            || self.packs() * (1 + payoffs) + NODE_PACKS * self.graph.order.len() > MOST_PACKS
    }

    /// Lowers the penalty once a round's `gain`, as a share of the value, is small beside what all nodes are charged.
    fn anneal(&mut self, gain: f64) {
        let charged = self.penalty * self.graph.order.len() as f64;
        let is_idle = gain.abs() < STALLED_GAIN * charged.max(LEAST_PENALTY);
        self.idle_rounds = if is_idle { self.idle_rounds + 1 } else { 0 };
        self.penalty *= match gain < CONVERGED_GAIN * charged {
            _ if self.is_too_large() => HEATING,
            true if is_idle => COOLING * COOLING,
            true => COOLING,
            false => 1.0,
        };
        self.penalty = self.penalty.clamp(LEAST_PENALTY, FIRST_PENALTY);
    }
}
