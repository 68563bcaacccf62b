//! The deterministic policies found so far, and the best lottery between them.
//!
//! Agents with shared random numbers can draw one deterministic policy before they begin, and no
//! other randomness does better. So the optimum under budgets mixes policies that each maximise
//! r − λᵀc, and the lottery's multipliers are the prices at which to look for more.

use super::budgets::Budgets;
use super::flow::{Branch, Flow, Network};
use super::policy::TeamPolicy;
use super::search::TeamPlan;

/// Policies that are kept beside those in the lottery: so many, and so many for each budget.
const SPARE_COLUMNS: usize = 8;

/// A plan with its policy and that policy's exact totals.
pub(super) struct Column {
    pub plan: TeamPlan,
    pub policy: TeamPolicy,
    pub totals: Vec<f64>,
    /// Its probability in the lottery.
    pub share: f64,
}

pub(super) struct Pool<'a> {
    budgets: &'a Budgets,
    /// The best at the current prices first.
    columns: Vec<Column>,
    /// `[budget]`
    pub prices: Vec<f64>,
}

impl<'a> Pool<'a> {
    pub fn new(budgets: &'a Budgets) -> Self {
        Self {
            budgets,
            columns: Vec::new(),
            prices: vec![0.0; budgets.list.len()],
        }
    }

    /// The plans, the best at the current prices first.
    pub fn plans(&self) -> Vec<&TeamPlan> {
        self.columns.iter().map(|column| &column.plan).collect()
    }

    /// The policies in the lottery, and the best at the current prices.
    pub fn into_leaders(self) -> Vec<TeamPolicy> {
        let columns = self.columns.into_iter().enumerate();
        columns
            .filter(|(rank, column)| *rank == 0 || column.share > 0.0)
            .map(|(_, column)| column.policy)
            .collect()
    }

    /// Adds a column, unless another has the same totals.
    pub fn add(&mut self, column: Column) {
        let close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-12 * a.abs();
        let twin = |other: &Column| other.totals.iter().zip(&column.totals).all(close);
        if !self.columns.iter().any(twin) {
            self.columns.push(column);
        }
    }

    /// Draws up the best lottery and takes its prices. Returns its totals, if there are budgets.
    pub fn settle(&mut self) -> Option<Vec<f64>> {
        let totals = (!self.budgets.is_empty()).then(|| self.lottery()).flatten();
        let worth = |column: &Column| self.budgets.lagrangian(&column.totals, &self.prices);
        self.columns.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        let mut spare = 0..SPARE_COLUMNS * (1 + self.budgets.list.len());
        self.columns
            .retain(|column| column.share > 0.0 || spare.next().is_some());
        totals
    }

    fn lottery(&mut self) -> Option<Vec<f64>> {
        let mut used: Vec<usize> = (0..self.columns.len()).collect();
        let mut flow = self.solve(&used)?;
        self.prices.clone_from(&flow.prices);
        // Among equally good lotteries the solver picks the widest, and a narrow one is wanted.
        loop {
            let mut ranked: Vec<_> = used
                .iter()
                .copied()
                .zip(flow.shares.iter().copied())
                .collect();
            ranked.retain(|entry| entry.1 > 0.0);
            ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
            if ranked.len() <= self.budgets.list.len() + 1 {
                break;
            }
            let fewer: Vec<usize> = ranked[..ranked.len() - 1]
                .iter()
                .map(|entry| entry.0)
                .collect();
            let (held, margin) = (
                self.budgets.rank(&flow.totals),
                1e-10 * self.budgets.reward_size,
            );
            match self.solve(&fewer) {
                Some(other) if !held.beats(self.budgets.rank(&other.totals), margin) => {
                    (used, flow) = (fewer, other);
                }
                _ => break,
            }
        }
        self.columns
            .iter_mut()
            .for_each(|column| column.share = 0.0);
        for (&column, &share) in used.iter().zip(&flow.shares) {
            self.columns[column].share = share;
        }
        Some(flow.totals)
    }

    fn solve(&self, columns: &[usize]) -> Option<Flow> {
        let branch = |&column: &usize| Branch {
            from: 0,
            totals: self.columns[column].totals.clone(),
            to: Vec::new(),
        };
        let branches: Vec<Branch> = columns.iter().map(branch).collect();
        let budgets = self.budgets;
        Network {
            branches: &branches,
            budgets,
        }
        .solve()
    }

    /// The policy that draws one column from the shared random numbers and follows it.
    pub fn mixture(&self) -> Option<TeamPolicy> {
        let drawn = self.columns.iter().filter(|column| column.share > 0.0);
        TeamPolicy::lottery(drawn.map(|column| (column.policy.clone(), column.share)))
    }
}
