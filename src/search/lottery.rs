//! The best lottery between known controllers, and the prices that it puts on the budgets.
//!
//! This is the restricted master problem of column generation. Whatever solves the Lagrangian r − λᵀc
//! supplies the columns, and under m budgets a lottery needs at most m + 1 of them.

use super::tuning::{SPARE_COLUMNS, VERIFIED_COLUMNS};
use crate::controller::chain::{Edge, PolicyGraph};
use crate::pga::Values;
use crate::run::{Context, MasterColumn, MasterSolution, Rank, RestrictedMaster};

/// A controller among the columns.
#[derive(Clone, Debug)]
struct Entrant {
    graph: PolicyGraph,
    /// Whether its totals come from a full linear solve, and are not an estimate.
    is_verified: bool,
}

pub(super) struct LotteryPool<'a> {
    context: &'a Context<'a>,
    /// The budgets, less a margin for rounding.
    limits: Vec<f64>,
    /// `[budget]`: the unit in which excesses are compared.
    scales: Vec<f64>,
    columns: Vec<MasterColumn>,
    entrants: Vec<Entrant>,
    solution: Option<MasterSolution>,
}

impl<'a> LotteryPool<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let positive = |&size: &f64| if size > 0.0 { size } else { 1.0 };
        Self {
            context,
            limits: context.compiled.budgets.clone(),
            scales: context.sizes[1..].iter().map(positive).collect(),
            columns: Vec::new(),
            entrants: Vec::new(),
            solution: None,
        }
    }

    /// Mixes for budgets that are tighter by this `share`.
    pub fn aim_inside(&mut self, share: f64) {
        self.limits = self
            .context
            .compiled
            .budgets
            .iter()
            .map(|budget| budget - share * budget.abs())
            .collect();
        self.solve();
    }

    /// Adds a controller with these totals if it improves the lottery, and tells whether it does.
    pub fn offer(
        &mut self,
        totals: Values,
        is_verified: bool,
        graph: impl FnOnce() -> PolicyGraph,
    ) -> bool {
        let column = MasterColumn {
            member: 0,
            reward: totals.objective,
            costs: totals.constraints,
        };
        let improves = match &self.solution {
            _ if self.context.options.deterministic => {
                self.rank_of(&column).beats(self.rank(), 0.0)
            }
            Some(solution) => solution.is_improved_by(&column),
            None => true,
        };
        if improves {
            self.forget_one();
            self.columns.push(column);
            self.entrants.push(Entrant {
                graph: graph(),
                is_verified,
            });
            self.solve();
        }
        improves
    }

    /// Drops the oldest controller that is not in the lottery, if there are many.
    fn forget_one(&mut self) {
        let is_unused = |index: &usize| self.drawn().all(|(drawn, _)| drawn != *index);
        let crowded = self.columns.len() > SPARE_COLUMNS * (1 + self.limits.len());
        if let Some(index) = (0..self.columns.len()).find(is_unused).filter(|_| crowded) {
            self.columns.remove(index);
            self.entrants.remove(index);
        }
    }

    fn solve(&mut self) {
        let master = RestrictedMaster {
            columns: &self.columns,
            copies: &[1.0],
            limits: &self.limits,
            scales: &self.scales,
        };
        self.solution = master.solve();
    }

    /// The controllers of the lottery with their probabilities; if there may be none, the best alone.
    fn drawn(&self) -> impl Iterator<Item = (usize, f64)> + use<> {
        let drawn: Vec<(usize, f64)> = match &self.solution {
            Some(solution) if !self.context.options.deterministic => solution
                .shares
                .iter()
                .copied()
                .enumerate()
                .filter(|entry| entry.1 > 0.0)
                .collect(),
            _ => {
                let beats = |a: usize, b: usize| {
                    self.rank_of(&self.columns[a])
                        .beats(self.rank_of(&self.columns[b]), 0.0)
                };
                let best = (0..self.columns.len())
                    .reduce(|best, next| if beats(next, best) { next } else { best });
                best.map(|best| (best, 1.0)).into_iter().collect()
            }
        };
        drawn.into_iter()
    }

    fn rank_of(&self, column: &MasterColumn) -> Rank {
        let budgets = &self.context.compiled.budgets;
        let excess = |(i, &cost): (usize, &f64)| {
            Rank::violation_of(cost, cost.abs(), budgets[i], self.scales[i])
        };
        Rank {
            violation: column.costs.iter().enumerate().map(excess).sum(),
            objective: column.reward,
        }
    }

    /// The rank of the lottery.
    pub fn rank(&self) -> Rank {
        let mut mean = MasterColumn {
            member: 0,
            reward: 0.0,
            costs: vec![0.0; self.limits.len()],
        };
        for (index, share) in self.drawn() {
            mean.reward += share * self.columns[index].reward;
            mean.costs
                .iter_mut()
                .zip(&self.columns[index].costs)
                .for_each(|(sum, cost)| *sum += share * cost);
        }
        if self.columns.is_empty() {
            Rank::WORST
        } else {
            self.rank_of(&mean)
        }
    }

    /// The multipliers of the budgets, and whether the lottery keeps those. If it does not, they price the excess alone.
    pub fn prices(&self) -> (Vec<f64>, bool) {
        match &self.solution {
            Some(solution) => (solution.prices.clone(), solution.is_feasible),
            None => (vec![0.0; self.limits.len()], false),
        }
    }

    /// Replaces the estimated totals of the controllers in the lottery by those that `evaluate` gives.
    pub fn verify(&mut self, mut evaluate: impl FnMut(&PolicyGraph) -> Values) {
        for _ in 0..VERIFIED_COLUMNS * (1 + self.limits.len()) {
            let Some((index, _)) = self
                .drawn()
                .find(|&(index, _)| !self.entrants[index].is_verified)
            else {
                return;
            };
            let totals = evaluate(&self.entrants[index].graph);
            (self.columns[index].reward, self.columns[index].costs) =
                (totals.objective, totals.constraints);
            self.entrants[index].is_verified = true;
            self.solve();
        }
        // The estimates that are left are as optimistic as those were, and would each take a solve to show it.
        let mut entrants = self.entrants.iter();
        self.columns
            .retain(|_| entrants.next().is_some_and(|entrant| entrant.is_verified));
        self.entrants.retain(|entrant| entrant.is_verified);
        self.solve();
    }

    /// The controller that draws one of the lottery's at the start, and follows it.
    pub fn lottery(&self) -> PolicyGraph {
        let mut lottery = PolicyGraph::default();
        for (index, share) in self.drawn() {
            let (mut graph, first) = (
                self.entrants[index].graph.clone(),
                lottery.nodes.len() as u32,
            );
            graph
                .edge_lists()
                .flatten()
                .for_each(|edge| edge.node += first);
            lottery.starts.extend(graph.starts.iter().map(|edge| Edge {
                probability: share * edge.probability,
                ..*edge
            }));
            for node in graph.nodes {
                lottery.push(node.step, node.branches);
            }
        }
        Edge::sort(&mut lottery.starts);
        lottery
    }
}
