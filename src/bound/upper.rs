//! The upper bound of one Lagrangian at a time: a belief graph, refined in rounds and settled now and then.

use rand::rngs::ChaCha8Rng;

use super::constants::{
    DISCOUNTED_INTERVALS, FIRST_PRECISION, FIRST_PRICE_TRIALS, FIRST_SETTLEMENT_WORK,
    LONG_SETTLEMENT_WORK, MOST_FROZEN_ENTRIES, PRECISION, PRICED_INTERVALS, SETTLEMENT_SWEEPS,
    SWEEPS, UNDISCOUNTED_INTERVALS, UNINTERRUPTED_WORK, UNKNOWN_GAP,
};
use super::frozen::FrozenGraph;
use super::graph::BeliefGraph;
use super::lagrangian::{Lagrangian, total};
use super::paths::{BeliefPath, PathSampler};
use super::prices::PriceSearch;
use super::problem::BoundedProblem;
use super::refinement::Refinement;
use super::search_order::search_backwards;
use super::settlement::Settlement;
use super::steering::{LowerBound, Steering};
use super::sweep::sweep;
use crate::controller::chain::{BeliefUpdate, CompiledModel};

/// The margin for rounding, as a share of the values that the bound sums, for each step that matters. It covers the
/// differences that policy iteration ignores and those between beliefs that are taken as equal.
const MARGIN: f64 = 4e-14;
/// The same without a discount, where policy iteration ignores more.
const UNDISCOUNTED_MARGIN: f64 = 1e-11;

/// The last settlement: the work done at its end, its own work, and the bound after it.
#[derive(Clone, Copy)]
struct Settled {
    at: u64,
    took: u64,
    bound: f64,
    /// Whether the bound has hardly fallen since the one before.
    has_stalled: bool,
}

pub(super) struct UpperBound<'a> {
    pub graph: BeliefGraph<'a>,
    /// What the graph's values are for.
    pub lagrangian: Lagrangian,
    refinement: Refinement,
    /// The corners, successors first.
    order: Vec<u32>,
    /// If not, they stay as given.
    moves_prices: bool,
    price_search: PriceSearch,
    /// Prices for the next settlement to try.
    pub suggestion: Option<Vec<f64>>,
    settled: Settled,
    /// The lowest bound that the last settlement found, at any prices, with no margin.
    settled_bound: f64,
    /// The work between two settlements, as a multiple of that of the first.
    settlement_interval: f64,
}

impl<'a> UpperBound<'a> {
    /// Starts at the fully observable bound, at its best prices if it `moves_prices`.
    pub fn new(
        compiled: &'a CompiledModel,
        lagrangian: Lagrangian,
        moves_prices: bool,
        stop: &dyn Fn() -> bool,
    ) -> Self {
        let problem = BoundedProblem::new(compiled);
        let mut graph = BeliefGraph::new(problem, problem.rewards(&lagrangian.weights()));
        let order = order_corners(&mut graph);
        let natural = |k| problem.size(0) / problem.size(1 + k);
        let mut upper = Self {
            refinement: Refinement::new(&mut graph, problem.size(0)),
            graph,
            lagrangian,
            order,
            moves_prices,
            price_search: PriceSearch::new((0..compiled.budgets.len()).map(natural).collect()),
            suggestion: None,
            settled: Settled {
                at: 0,
                took: 0,
                bound: f64::INFINITY,
                has_stalled: false,
            },
            settled_bound: f64::INFINITY,
            settlement_interval: DISCOUNTED_INTERVALS[0],
        };
        if compiled.model.horizon().is_some() {
            // One sweep from the last step back is exact.
            sweep(&mut upper.graph, &upper.order, 1, &|| false);
            upper.graph.excess = 0.0;
            upper.settled.took = SETTLEMENT_SWEEPS * upper.graph.work;
        }
        let is_cheap = upper.settled.took < FIRST_SETTLEMENT_WORK;
        if upper.graph.excess > 0.0 || (moves_prices && !compiled.budgets.is_empty() && is_cheap) {
            upper.settle(FIRST_PRECISION * upper.graph.sizes[0], stop);
        }
        upper
    }

    /// The bound on the Lagrangian with its allowance for the budgets, and with a margin for rounding.
    pub fn value(&self) -> f64 {
        let (graph, problem) = (&self.graph, self.graph.problem);
        let (allowance, allowance_size) = self.lagrangian.allowance(graph);
        let total = total(graph, &graph.values);
        let size = allowance_size + total.abs().max(self.refinement.occupancy.magnitude);
        let margin = match problem.is_undiscounted() {
            true => UNDISCOUNTED_MARGIN * problem.compiled.episode_length(),
            false => MARGIN * (10.0 + problem.most_steps()),
        };
        // Sweeps do not keep up the bound of an average, which depends on all the corners.
        let swept = match problem.is_average {
            true => f64::INFINITY,
            false => total + graph.excess + allowance,
        };
        swept.min(self.settled_bound) + margin * size
    }

    /// Goes over to another Lagrangian. The points and weights stay, and the values are solved for anew.
    pub fn switch_to(&mut self, lagrangian: Lagrangian, gap: f64, stop: &dyn Fn() -> bool) {
        self.lagrangian = lagrangian;
        (self.graph.excess, self.settled_bound) = (f64::INFINITY, f64::INFINITY);
        self.settle(PRECISION * gap, stop);
    }

    /// Does one short piece of work.
    pub fn advance(&mut self, steering: &mut Steering, stop: &dyn Fn() -> bool) {
        let (graph, since) = (&self.graph, (self.graph.work - self.settled.at) as f64);
        let is_due = since >= self.settlement_interval * self.settled.took as f64;
        let fits = graph.beliefs.entries() * graph.problem.actions <= MOST_FROZEN_ENTRIES;
        if !self.refinement.is_between_rounds() {
            self.refinement.advance(&mut self.graph, steering);
        } else if is_due && (fits || graph.excess == f64::INFINITY) {
            self.settle(PRECISION * steering.gap, stop);
        } else {
            // Without a discount a sweep can make a loop look best and hide the rest of the graph from the occupancy.
            // After a stall, the solve's own policy therefore gets a round.
            let is_fresh = self.settled.has_stalled && graph.work == self.settled.at;
            let keeps_policy = is_fresh && graph.problem.is_undiscounted();
            let sweeps = if keeps_policy { 0 } else { SWEEPS };
            self.refinement
                .begin_round(&mut self.graph, &self.order, sweeps, stop);
        }
    }

    /// Settlements come more often while they lower the bound faster than the rounds between them do.
    fn settle(&mut self, precision: f64, stop: &dyn Fn() -> bool) {
        let (began, before) = (self.graph.work, self.value());
        let is_first = self.settled.at == 0;
        let settlement = Settlement {
            order: &self.order,
            lagrangian: self.lagrangian.clone(),
            suggestion: self.suggestion.take(),
            most_trials: match (self.moves_prices, is_first) {
                (false, _) => 0,
                (true, true) => FIRST_PRICE_TRIALS,
                (true, false) => 1 + self.lagrangian.prices.len(),
            },
            most_work: FIRST_SETTLEMENT_WORK.max(began),
            // Without valid values there is nothing to fall back on.
            abandoned_at: match self.graph.excess.is_finite() {
                true => LONG_SETTLEMENT_WORK.max(began),
                false => u64::MAX,
            },
            precision,
            stop: &|work| (!is_first || work > UNINTERRUPTED_WORK) && stop(),
        };
        (self.lagrangian, self.settled_bound) =
            settlement.run(&mut self.graph, &mut self.price_search);
        self.refinement.end_round();

        let (took, after) = (self.graph.work - began, self.value());
        let rate = (before - after) / took as f64;
        let rate_between = (self.settled.bound - before) / (began - self.settled.at) as f64;
        let problem = self.graph.problem;
        let [least, most] = if problem.is_undiscounted() || problem.is_average {
            UNDISCOUNTED_INTERVALS
        } else if self.moves_prices && !self.lagrangian.prices.is_empty() {
            PRICED_INTERVALS
        } else {
            DISCOUNTED_INTERVALS
        };
        let factor = if rate < rate_between || rate == 0.0 {
            2.0
        } else {
            0.5
        };
        self.settlement_interval = (factor * self.settlement_interval).clamp(least, most);
        self.settled = Settled {
            at: self.graph.work,
            took,
            bound: after,
            has_stalled: self.settled.bound - after < precision,
        };
    }

    /// Samples a path until `stop` says so of the graph's work.
    pub fn sample_path(
        &mut self,
        steering: Steering,
        rng: &mut ChaCha8Rng,
        stop: &dyn Fn(u64) -> bool,
    ) -> BeliefPath {
        let mut sampler = PathSampler {
            graph: &mut self.graph,
            index: &self.refinement.index,
            interpolator: &mut self.refinement.interpolators[0],
            steering,
            update: BeliefUpdate::default(),
        };
        sampler.sample(rng, stop)
    }

    /// The steering for a policy that has `reached` so much of the bounded quantity.
    pub fn steering<'b, 'c>(
        &self,
        reached: f64,
        lower_bound: Option<&'b mut LowerBound<'c>>,
    ) -> Steering<'b, 'c> {
        let (bound, size) = (self.value(), self.graph.sizes[0]);
        let scale = match bound.is_finite() {
            true => bound
                .abs()
                .max(self.refinement.occupancy.magnitude)
                .max(1e-6 * size),
            false => size,
        };
        let gap = match reached.is_finite() && bound.is_finite() {
            true => (bound - reached).max(1e-12 * scale),
            false => UNKNOWN_GAP * scale,
        };
        Steering { lower_bound, gap }
    }
}

/// The corners with successors first. Without a horizon, it also gives them a policy that heads for the rewards.
fn order_corners(graph: &mut BeliefGraph) -> Vec<u32> {
    let backwards = || (0..graph.corners as u32).rev().collect();
    if graph.problem.compiled.model.horizon().is_some() {
        return backwards();
    }
    let Some(frozen) = FrozenGraph::new(graph, 0.0, &|| false) else {
        return backwards();
    };
    let (order, policy) = search_backwards(&frozen.priced(&graph.rewards), graph.corners);
    graph.best[..policy.len()].copy_from_slice(&policy);
    graph.work += 8 * graph.problem.sweep_work();
    order
}
