//! The best lottery between known controllers, and the prices that it puts on the budgets.
//!
//! This is the restricted master problem of column generation. Whatever solves the Lagrangian r − λᵀc
//! supplies the columns, and under m budgets a lottery needs at most m + 1 of them.

use super::tuning::{SPARE_COLUMNS, VERIFIED_COLUMNS};
use crate::Result;
use crate::controller::Evaluation;
use crate::controller::chain::{Edge, PolicyGraph};
use crate::pga::Values;
use crate::run::{Context, MasterColumn, MasterSolution, Rank, RestrictedMaster};

/// A controller among the columns.
#[derive(Clone, Debug)]
struct Entrant {
    graph: PolicyGraph,
    /// Its exact figures. Without them its totals may be an estimate.
    evaluation: Option<Evaluation>,
}

/// The exact figures of one of the lottery's controllers.
pub(super) struct Verification {
    pub evaluation: Evaluation,
    /// What another evaluation must promise to be worth its time, if that time counts.
    pub least_gain: Option<f64>,
}

pub(super) struct LotteryPool<'a> {
    context: &'a Context<'a>,
    /// The budgets, less a margin for rounding.
    pub limits: Vec<f64>,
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
    pub fn offer(&mut self, totals: Values, graph: impl FnOnce() -> PolicyGraph) -> bool {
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
                evaluation: None,
            });
            self.solve();
        }
        improves
    }

    /// Adds a controller whose exact figures are known.
    pub fn add_evaluated(&mut self, graph: PolicyGraph, totals: Values, evaluation: Evaluation) {
        self.columns.push(MasterColumn {
            member: 0,
            reward: totals.objective,
            costs: totals.constraints,
        });
        let evaluation = Some(evaluation);
        self.entrants.push(Entrant { graph, evaluation });
        self.solve();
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
        self.solution = self.master(&self.columns);
    }

    fn master(&self, columns: &[MasterColumn]) -> Option<MasterSolution> {
        let master = RestrictedMaster {
            columns,
            copies: &[1.0],
            limits: &self.limits,
            scales: &self.scales,
        };
        master.solve()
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

    /// Whether the lottery keeps the budgets that it aims for.
    pub fn is_feasible(&self) -> bool {
        self.rank().is_feasible()
            && self
                .solution
                .as_ref()
                .is_some_and(|solution| solution.is_feasible)
    }

    /// The multipliers of the budgets, and whether the lottery keeps those. If it does not, they price the excess alone.
    pub fn prices(&self) -> (Vec<f64>, bool) {
        match &self.solution {
            Some(solution) => (solution.prices.clone(), solution.is_feasible),
            None => (vec![0.0; self.limits.len()], false),
        }
    }

    /// Evaluates the controllers of the lottery, the likeliest first, until those that are evaluated come near what the
    /// estimates promise. Only they are kept. `evaluate` may mend a controller, and gives `None` once the time is up.
    pub fn verify(
        &mut self,
        mut evaluate: impl FnMut(&mut PolicyGraph) -> Result<Option<Verification>>,
    ) -> Result<()> {
        for _ in 0..VERIFIED_COLUMNS * (1 + self.limits.len()) {
            let estimates =
                (self.drawn()).filter(|&(index, _)| self.entrants[index].evaluation.is_none());
            let Some((index, _)) = estimates.max_by(|a, b| a.1.total_cmp(&b.1)) else {
                return Ok(());
            };
            let Some(Verification {
                evaluation,
                least_gain,
            }) = evaluate(&mut self.entrants[index].graph)?
            else {
                break;
            };
            match self.context.compiled.totals(&evaluation) {
                Some(totals) => {
                    if least_gain.is_some() {
                        self.correct_estimates(totals.objective - self.columns[index].reward);
                    }
                    (self.columns[index].reward, self.columns[index].costs) =
                        (totals.objective, totals.constraints);
                    self.entrants[index].evaluation = Some(evaluation);
                }
                None => drop((self.columns.remove(index), self.entrants.remove(index))),
            }
            self.solve();
            let promised = self.rank().objective;
            if least_gain.is_some_and(|gain| self.verified_objective() >= Some(promised - gain)) {
                break;
            }
        }
        // The estimates that are left are as optimistic as those were, and would each take a solve to show it.
        self.columns = self.verified_columns();
        self.entrants.retain(|entrant| entrant.evaluation.is_some());
        self.solve();
        Ok(())
    }

    /// The estimates come from the same sweeps, so they share much of one's `error` in the objective.
    fn correct_estimates(&mut self, error: f64) {
        for (column, entrant) in self.columns.iter_mut().zip(&self.entrants) {
            if entrant.evaluation.is_none() {
                column.reward += error;
            }
        }
    }

    fn verified_columns(&self) -> Vec<MasterColumn> {
        let all = self.columns.iter().zip(&self.entrants);
        all.filter(|(_, entrant)| entrant.evaluation.is_some())
            .map(|(column, _)| column.clone())
            .collect()
    }

    /// The objective of the best lottery between the evaluated controllers, if that keeps the budgets.
    fn verified_objective(&self) -> Option<f64> {
        let columns = self.verified_columns();
        let solution = self
            .master(&columns)
            .filter(|solution| solution.is_feasible)?;
        Some(
            (columns.iter().zip(solution.shares))
                .map(|(column, share)| share * column.reward)
                .sum(),
        )
    }

    /// The lottery's exact figures, if each of its controllers has been evaluated.
    pub fn evaluation(&self) -> Option<Evaluation> {
        let evaluated =
            |(index, share): (usize, f64)| Some((self.entrants[index].evaluation.as_ref()?, share));
        Evaluation::of_lottery(&self.drawn().map(evaluated).collect::<Option<Vec<_>>>()?)
    }

    /// The controller of the lottery that has most nodes.
    pub fn largest(&self) -> Option<&PolicyGraph> {
        let graphs = self.drawn().map(|(index, _)| &self.entrants[index].graph);
        graphs.max_by_key(|graph| graph.nodes.len())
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
