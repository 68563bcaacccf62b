//! The linear program of a coordinator who may randomise, under budgets.
//!
//! One unit of probability enters node 0 of an acyclic graph, and each node shares what reaches it
//! among its branches. With y the amount on each branch,
//!
//! ```text
//! maximise Σ y·r   subject to   Σ_leaving y − Σ_entering p·y = [node 0],   Σ y·cᵢ ≤ εᵢ,   y ≥ 0.
//! ```
//!
//! A lottery between whole policies is the case of a single node.

use nalgebra_sparse::CooMatrix;
use rustc_hash::FxHashMap;

use super::budgets::Budgets;
use super::compression::significant;
use crate::numeric::conic::Program;

const TOLERANCE: f64 = 1e-11;
/// An interior-point solution is nowhere zero. Branches with less than these amounts are dropped:
/// the first that leaves the result as good is taken.
const NEGLIGIBLE: [f64; 3] = [1e-6, 1e-9, 1e-12];
/// While the budgets cannot be kept, the costs count this many times more than the reward.
const PRESSURE: f64 = 1e4;

/// One way to leave a node.
#[derive(Clone, Debug)]
pub(super) struct Branch {
    pub from: usize,
    /// What it adds to each payoff, discounted.
    pub totals: Vec<f64>,
    /// The nodes that follow, all later than `from`, with their probabilities.
    pub to: Vec<(usize, f64)>,
}

/// Leaves out branches of one node that another, with the same successors, beats on the reward and
/// on every cost that has a budget. With several budgets some of them may remain.
pub(super) fn undominated<T>(
    mut branches: Vec<(Branch, T)>,
    budgets: &Budgets,
) -> Vec<(Branch, T)> {
    const RIVALS: usize = 32;
    branches.sort_by(|a, b| b.0.totals[0].total_cmp(&a.0.totals[0]));
    let mut kept: FxHashMap<Vec<_>, Vec<Vec<f64>>> = FxHashMap::default();
    branches.retain(|(branch, _)| {
        let successors = branch.to.iter().map(|&(next, p)| (next, significant(p)));
        let rivals = kept.entry(successors.collect()).or_default();
        let beats = |rival: &Vec<f64>| {
            let cheaper = |payoff: usize| {
                rival[payoff] - branch.totals[payoff] <= 1e-14 * rival[payoff].abs()
            };
            budgets.list.iter().all(|budget| cheaper(budget.payoff))
        };
        let needed = !rivals.iter().rev().take(RIVALS).any(beats);
        if needed {
            rivals.push(branch.totals.clone());
        }
        needed
    });
    branches
}

/// A solution.
#[derive(Clone, Debug)]
pub(super) struct Flow {
    /// `[branch]`: its probability at its node.
    pub shares: Vec<f64>,
    /// `[payoff]`, computed from the shares.
    pub totals: Vec<f64>,
    /// `[budget]`
    pub prices: Vec<f64>,
}

/// A graph whose branches are in the order of their nodes, each of which has at least one.
pub(super) struct Network<'a> {
    pub branches: &'a [Branch],
    pub budgets: &'a Budgets,
}

/// What the solver returned for some of the branches.
struct Amounts {
    /// `[branch]`
    amounts: Vec<f64>,
    prices: Vec<f64>,
}

impl Network<'_> {
    /// The best flow within the budgets, or else the one that exceeds them least. `None` if
    /// Clarabel gives up.
    pub fn solve(&self) -> Option<Flow> {
        let all: Vec<usize> = (0..self.branches.len()).collect();
        let limits: Vec<f64> = self
            .budgets
            .list
            .iter()
            .map(|b| b.limit + b.tolerance / 100.0)
            .collect();
        let Some(Amounts { amounts, prices }) = self.program(&all, &limits, false) else {
            let Amounts { amounts, prices } = self.program(&all, &limits, true)?;
            return Some(self.flow(&amounts, &self.support(&amounts, NEGLIGIBLE[0]), prices));
        };
        let rough = self.flow(&amounts, &all, prices);
        let clean = |&negligible: &f64| {
            let flow = self.cleaned(&self.support(&amounts, negligible), &limits, &rough.prices)?;
            (flow.totals[0] >= rough.totals[0] - 1e-8 * self.scale(0)).then_some(flow)
        };
        NEGLIGIBLE.iter().find_map(clean).or(Some(rough))
    }

    /// The best flow on some branches whose exact totals keep the budgets.
    fn cleaned(&self, support: &[usize], limits: &[f64], prices: &[f64]) -> Option<Flow> {
        let mut limits = limits.to_vec();
        for _ in 0..3 {
            let amounts = self.program(support, &limits, false)?.amounts;
            let flow = self.flow(&amounts, support, prices.to_vec());
            if self.budgets.rank(&flow.totals).is_feasible() {
                return Some(flow);
            }
            for (limit, budget) in limits.iter_mut().zip(&self.budgets.list) {
                *limit -= 2.0 * (flow.totals[budget.payoff] - budget.limit).max(0.0);
            }
        }
        None
    }

    /// The branches with more than a `negligible` amount, and the largest of each node.
    fn support(&self, amounts: &[f64], negligible: f64) -> Vec<usize> {
        let indices: Vec<usize> = (0..amounts.len()).collect();
        let nodes = indices.chunk_by(|&a, &b| self.branches[a].from == self.branches[b].from);
        let kept = |node: &[usize]| {
            let largest = node
                .iter()
                .copied()
                .max_by(|&a, &b| amounts[a].total_cmp(&amounts[b]));
            let matters = |&branch: &usize| amounts[branch] > negligible || Some(branch) == largest;
            node.iter().copied().filter(matters).collect::<Vec<_>>()
        };
        nodes.flat_map(kept).collect()
    }

    fn nodes(&self) -> usize {
        self.branches.last().map_or(0, |branch| branch.from + 1)
    }

    fn scale(&self, payoff: usize) -> f64 {
        let sizes = self
            .branches
            .iter()
            .map(|branch| branch.totals[payoff].abs());
        Some(sizes.fold(0.0, f64::max))
            .filter(|&size| size > 0.0)
            .unwrap_or(1.0)
    }

    /// Solves the program on `support`. The `elastic` one minimises the excess over the budgets.
    fn program(&self, support: &[usize], limits: &[f64], elastic: bool) -> Option<Amounts> {
        let (nodes, budgets) = (self.nodes(), &self.budgets.list);
        let variables = support.len() + if elastic { budgets.len() } else { 0 };
        let scales: Vec<f64> = budgets
            .iter()
            .map(|budget| self.scale(budget.payoff))
            .collect();
        let reward_scale = self.scale(0);
        let mut rows = CooMatrix::new(nodes + budgets.len() + variables, variables);
        let mut linear = vec![1.0; variables];
        for (column, branch) in support
            .iter()
            .map(|&index| &self.branches[index])
            .enumerate()
        {
            linear[column] = if elastic {
                0.0
            } else {
                -branch.totals[0] / reward_scale
            };
            rows.push(branch.from, column, 1.0);
            branch
                .to
                .iter()
                .for_each(|&(node, p)| rows.push(node, column, -p));
            for (row, (budget, scale)) in budgets.iter().zip(&scales).enumerate() {
                rows.push(nodes + row, column, branch.totals[budget.payoff] / scale);
            }
        }
        for column in 0..variables {
            rows.push(nodes + budgets.len() + column, column, -1.0);
            if let Some(excess) = column.checked_sub(support.len()) {
                rows.push(nodes + excess, column, -1.0);
            }
        }
        let mut sides = vec![0.0; rows.nrows()];
        sides[0] = 1.0;
        for (row, (limit, scale)) in limits.iter().zip(&scales).enumerate() {
            // No total reaches the number of nodes, and a far larger side would spoil the scaling.
            sides[nodes + row] = (limit / scale).clamp(-1.0 - nodes as f64, 1.0 + nodes as f64);
        }
        let program = Program {
            quadratic: CooMatrix::new(variables, variables),
            linear,
            rows,
            limits: sides,
            equalities: nodes,
        };
        let optimum = program.solve(TOLERANCE)?;
        let mut amounts = vec![0.0; self.branches.len()];
        support
            .iter()
            .zip(optimum.point)
            .for_each(|(&branch, y)| amounts[branch] = y);
        let unit = if elastic {
            PRESSURE * self.budgets.reward_size
        } else {
            reward_scale
        };
        let price = |(&dual, scale): (&f64, &f64)| match dual > 1e-8 {
            true => dual.min(PRESSURE * PRESSURE) * unit / scale,
            false => 0.0,
        };
        let prices = optimum.multipliers[nodes..]
            .iter()
            .zip(&scales)
            .map(price)
            .collect();
        Some(Amounts { amounts, prices })
    }

    /// The flow that shares each node among the branches of `support` by their amounts.
    pub fn flow(&self, amounts: &[f64], support: &[usize], prices: Vec<f64>) -> Flow {
        let mut flow = Flow {
            shares: vec![0.0; amounts.len()],
            totals: vec![0.0; self.branches[0].totals.len()],
            prices,
        };
        let mut reached = vec![0.0; self.nodes()];
        reached[0] = 1.0;
        let amount = |&index: &usize| amounts[index].max(1e-300);
        for node in support.chunk_by(|&a, &b| self.branches[a].from == self.branches[b].from) {
            let sum: f64 = node.iter().map(amount).sum();
            for index in node {
                let branch = &self.branches[*index];
                flow.shares[*index] = amount(index) / sum;
                let taken = reached[branch.from] * flow.shares[*index];
                flow.totals
                    .iter_mut()
                    .zip(&branch.totals)
                    .for_each(|(sum, t)| *sum += taken * t);
                branch
                    .to
                    .iter()
                    .for_each(|&(next, p)| reached[next] += taken * p);
            }
        }
        flow
    }
}
