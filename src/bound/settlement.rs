//! Solves the frozen graph exactly, and moves the prices to where its bound is lowest.
//!
//! Sweeps alone are slow at discounts near 1, never leave a loop that pays nothing, and cannot follow a change of the
//! prices, which makes every stored value invalid. Policy iteration does all three, and its residual proves the result.

use super::average::bound_average;
use super::frozen::{FrozenGraph, point_rewards};
use super::graph::BeliefGraph;
use super::lagrangian::{Lagrangian, limits, total};
use super::mdp::GIVE_UP;
use super::policy_chain::PolicyChain;
use super::policy_iteration::MdpSolver;
use super::prices::{PriceCut, PriceSearch};
use super::problem::WeightedRewards;
use super::sweep::sweep;

/// A step of the model takes two moves of the frozen graph, each of which may leave the residual.
const MOVES_PER_STEP: f64 = 2.0;
/// The work of one of Clarabel's small linear programs.
const PROPOSAL_WORK: u64 = 100_000;

/// What one settlement is to do.
pub(super) struct Settlement<'a> {
    /// The corners, successors first.
    pub order: &'a [u32],
    /// Where to start. If the graph's values are for something else, its excess must be infinite.
    pub lagrangian: Lagrangian,
    /// Other prices that are worth a try.
    pub suggestion: Option<Vec<f64>>,
    /// The most prices to try, and the work after which no more are.
    pub most_trials: usize,
    pub most_work: u64,
    /// The work at which it is given up, and the graph is left as it was.
    pub abandoned_at: u64,
    /// The error in the bound that does not matter.
    pub precision: f64,
    /// Told the work done so far.
    pub stop: &'a dyn Fn(u64) -> bool,
}

/// The frozen graph, solved for some prices.
struct SolvedGraph {
    lagrangian: Lagrangian,
    rewards: WeightedRewards,
    iteration: MdpSolver,
    excess: f64,
    bound: f64,
}

struct FrozenSolver<'a> {
    graph: &'a BeliefGraph<'a>,
    frozen: FrozenGraph<'a>,
    order: Vec<u32>,
    settlement: &'a Settlement<'a>,
    work: u64,
}

impl Settlement<'_> {
    /// Returns what the graph's values are then for, and the lowest bound that was found, with no margin for rounding.
    pub fn run(self, graph: &mut BeliefGraph, search: &mut PriceSearch) -> (Lagrangian, f64) {
        // An average is the leak times a total, so what one step loses counts once for every step that the leak allows.
        let steps = match graph.problem.is_average {
            true => graph.problem.most_steps(),
            false => graph.problem.compiled.episode_length(),
        };
        let slack = self.precision / steps;
        let Some(frozen) = FrozenGraph::new(graph, slack, &|| (self.stop)(u64::MAX)) else {
            return (self.lagrangian, f64::INFINITY);
        };
        let mut solver = FrozenSolver {
            graph,
            order: frozen.order(self.order),
            work: frozen.work,
            frozen,
            settlement: &self,
        };
        let first = solver.solve(self.lagrangian.clone(), solver.frozen.warm_start());
        let mut solved = solver.move_prices(first, search);
        let bound = solved.bound;
        if let Some(prices) = self
            .prices_to_refine_at(&solved, search)
            .filter(|_| !self.is_over(solver.work))
        {
            let lagrangian = Lagrangian {
                has_reward: true,
                prices,
            };
            let other = solver.solve(lagrangian, solved.iteration.clone());
            if other.bound.is_finite() {
                solved = other;
            }
        }
        let work = solver.work;
        graph.work += work;
        // Even values that are no lower bring a policy that has left its loops.
        let is_whole =
            solved.bound.is_finite() && work <= self.abandoned_at && !(self.stop)(u64::MAX);
        match is_whole || graph.excess == f64::INFINITY {
            true => (solved.write_to(graph, self.order), bound),
            false => (self.lagrangian, bound),
        }
    }

    fn is_over(&self, work: u64) -> bool {
        work > self.abandoned_at || (self.stop)(work)
    }

    /// The graph is tight only near the prices that it was refined at, so its own best prices lag behind the true
    /// ones. It is refined next at the policy's prices if those are new, or else ahead of a steady drift.
    fn prices_to_refine_at(
        &self,
        best: &SolvedGraph,
        search: &mut PriceSearch,
    ) -> Option<Vec<f64>> {
        let prices = &best.lagrangian.prices;
        if !best.lagrangian.has_reward || self.most_trials == 0 {
            return None;
        }
        let ahead = search.extrapolate(&self.lagrangian.prices, prices);
        let adopted = self.suggestion.clone().filter(|new| search.adopts(new));
        adopted.or(ahead).filter(|other| other != prices)
    }
}

impl FrozenSolver<'_> {
    fn solve(&mut self, lagrangian: Lagrangian, mut iteration: MdpSolver) -> SolvedGraph {
        let (problem, before) = (self.graph.problem, self.work);
        let rewards = problem.rewards(&lagrangian.weights());
        let moves = MOVES_PER_STEP * problem.most_steps();
        let tolerance = self.settlement.precision / moves;
        let stop = |work| self.settlement.is_over(before + work);
        iteration.work = 0;
        let mdp = self.frozen.priced(&rewards);
        let residual = iteration.solve(&mdp, &self.order, tolerance, &stop);
        self.work += iteration.work + problem.sweep_work();
        let excess = if residual > 0.0 {
            moves * residual
        } else {
            0.0
        };
        let value = match problem.is_average {
            true => {
                self.work += 10 * problem.sweep_work();
                bound_average(problem, &iteration.values, excess)
            }
            false => total(self.graph, &iteration.values) + excess,
        };
        SolvedGraph {
            bound: value + lagrangian.allowance(self.graph).0,
            lagrangian,
            rewards,
            iteration,
            excess,
        }
    }

    fn move_prices(&mut self, mut best: SolvedGraph, search: &mut PriceSearch) -> SolvedGraph {
        let (settlement, has_reward) = (self.settlement, best.lagrangian.has_reward);
        let is_fixed = best.lagrangian.prices.len() < if has_reward { 1 } else { 2 };
        if is_fixed || settlement.most_trials == 0 || settlement.is_over(self.work) {
            return best;
        }
        let (mut cuts, mut centre) = (vec![self.cut(&best)], 0);
        let mut suggestion = settlement.suggestion.clone();
        for trial in 1..=settlement.most_trials {
            self.work += PROPOSAL_WORK;
            let proposed = || {
                let (prices, hope) = search.propose(&cuts[centre], &cuts, !has_reward)?;
                (hope > settlement.precision).then_some(prices)
            };
            let is_suggested = suggestion.is_some();
            let Some(prices) = suggestion.take().or_else(proposed) else {
                break;
            };
            let solved = self.solve(Lagrangian { has_reward, prices }, best.iteration.clone());
            let gained = solved.bound < best.bound;
            if !is_suggested {
                search.adapt(gained);
            }
            let is_last = trial == settlement.most_trials
                || self.work > settlement.most_work
                || settlement.is_over(self.work);
            if !is_last && solved.bound.is_finite() {
                cuts.push(self.cut(&solved));
            }
            if gained {
                (best, centre) = (solved, cuts.len() - 1);
            }
            if is_last {
                break;
            }
        }
        best
    }

    /// The tangent that the costs of the optimistic policy give.
    fn cut(&mut self, solved: &SolvedGraph) -> PriceCut {
        let (graph, prices) = (self.graph, solved.lagrangian.prices.clone());
        let mut slopes = Vec::new();
        for (budget, limit) in limits(graph).enumerate() {
            let cost = graph.problem.cost(budget);
            let chain = PolicyChain::new(&self.frozen.priced(&cost), &solved.iteration.policy);
            let (mut totals, before) = (vec![0.0; self.order.len()], self.work);
            let stop = |work| self.settlement.is_over(before + work);
            self.work += chain.evaluate(&mut totals, true, &stop);
            slopes.push(limit - total(graph, &totals));
        }
        PriceCut {
            prices,
            bound: solved.bound,
            slopes,
        }
    }
}

impl SolvedGraph {
    fn write_to(self, graph: &mut BeliefGraph, order: &[u32]) -> Lagrangian {
        let rewards = point_rewards(graph, &self.rewards);
        for (point, reward) in graph.points.iter_mut().zip(rewards) {
            point.reward = reward;
        }
        let nodes = graph.nodes();
        graph
            .values
            .copy_from_slice(&self.iteration.values[..nodes]);
        for (best, &choice) in graph.best.iter_mut().zip(&self.iteration.policy) {
            *best = if choice == GIVE_UP { *best } else { choice };
        }
        (graph.rewards, graph.excess) = (self.rewards, self.excess);
        // The corners, planes and gains all follow from the values of the nodes.
        sweep(graph, order, 0, &|| false);
        self.lagrangian
    }
}
