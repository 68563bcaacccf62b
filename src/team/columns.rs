//! The deterministic policies found so far, and the best lottery between them.
//!
//! Agents with shared random numbers can draw one deterministic policy before they begin, and no
//! other randomness does better. So the optimum under budgets mixes policies that each maximise
//! r − λᵀc, and column generation finds them: the lottery's duals are the next prices λ.

use super::budgets::Budgets;
use super::policy::TeamPolicy;
use super::search::TeamPlan;
use super::tuning::SPARE_COLUMNS;

/// A plan with its policy and that policy's exact totals.
struct PlanColumn {
    plan: TeamPlan,
    policy: TeamPolicy,
    totals: Vec<f64>,
    /// Its probability in the lottery.
    share: f64,
}

pub(super) struct PlanColumns<'a> {
    budgets: &'a Budgets,
    /// The best at the current prices first.
    columns: Vec<PlanColumn>,
    /// `[budget]`
    pub prices: Vec<f64>,
}

impl<'a> PlanColumns<'a> {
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
    pub fn add(&mut self, plan: TeamPlan, policy: TeamPolicy, totals: Vec<f64>) {
        let close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-12 * a.abs();
        if !self
            .columns
            .iter()
            .any(|other| other.totals.iter().zip(&totals).all(close))
        {
            self.columns.push(PlanColumn {
                plan,
                policy,
                totals,
                share: 0.0,
            });
        }
    }

    /// Draws up the best lottery and takes its prices. Returns its totals, if there are budgets.
    pub fn solve_master(&mut self) -> Option<Vec<f64>> {
        let totals = (!self.budgets.is_empty()).then(|| self.lottery()).flatten();
        let worth = |column: &PlanColumn| self.budgets.lagrangian(&column.totals, &self.prices);
        self.columns.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        let mut spare = 0..SPARE_COLUMNS * (1 + self.budgets.list.len());
        self.columns
            .retain(|column| column.share > 0.0 || spare.next().is_some());
        totals
    }

    fn lottery(&mut self) -> Option<Vec<f64>> {
        let columns = self
            .columns
            .iter()
            .map(|column| self.budgets.column(&column.totals));
        let solution = self.budgets.best_lottery(&columns.collect::<Vec<_>>())?;
        self.prices = self.budgets.search_prices(&solution);
        let mut totals = vec![0.0; self.columns[0].totals.len()];
        for (column, share) in self.columns.iter_mut().zip(solution.shares) {
            column.share = share;
            totals
                .iter_mut()
                .zip(&column.totals)
                .for_each(|(sum, total)| *sum += share * total);
        }
        Some(totals)
    }

    /// The policy that draws one column from the shared random numbers and follows it.
    pub fn mixture(&self) -> Option<TeamPolicy> {
        let drawn = self.columns.iter().filter(|column| column.share > 0.0);
        TeamPolicy::lottery(drawn.map(|column| (column.policy.clone(), column.share)))
    }
}
