//! The master problem's columns and limits, and its solution.

use nalgebra::DVector;

use crate::model::within_budget;

/// A reduced reward counts from this share of its terms on: a few times their rounding error.
pub(super) const LEAST_GAIN: f64 = 1e-13;

/// One policy of one member.
#[derive(Clone, Debug)]
pub(crate) struct MasterColumn {
    pub member: usize,
    /// Signed so that more is better.
    pub reward: f64,
    /// `[budget]`
    pub costs: Vec<f64>,
}

/// See the [module](super).
pub(crate) struct RestrictedMaster<'a> {
    pub columns: &'a [MasterColumn],
    /// `[member]`
    pub copies: &'a [f64],
    /// `[budget]`
    pub limits: &'a [f64],
    /// `[budget]`: a positive unit, in which excesses over different budgets are compared.
    pub scales: &'a [f64],
}

/// The best lotteries within the budgets, or else the best of those that exceed them least.
#[derive(Clone, Debug)]
pub(crate) struct MasterSolution {
    /// `[column]`: its probability in its member's lottery.
    pub shares: Vec<f64>,
    pub is_feasible: bool,
    /// `[budget]`: the duals λ. Unless the budgets are kept, they price the excess alone, and are
    /// at most one for each unit of a budget's scale.
    pub prices: Vec<f64>,
    /// `[member]`: the duals of the lotteries, which are the most that any of the member's columns
    /// is [worth](Self::worth).
    pub member_values: Vec<f64>,
}

impl MasterSolution {
    /// r − λᵀc, or −λᵀc while the budgets are not kept.
    pub fn worth(&self, column: &MasterColumn) -> f64 {
        let reward = if self.is_feasible { column.reward } else { 0.0 };
        let priced = self.prices.iter().zip(&column.costs);
        reward - priced.map(|(price, cost)| price * cost).sum::<f64>()
    }

    /// Whether adding `column` can improve the solution by more than rounding.
    pub fn is_improved_by(&self, column: &MasterColumn) -> bool {
        let (worth, held) = (self.worth(column), self.member_values[column.member]);
        worth - held > 10.0 * LEAST_GAIN * worth.abs().max(held.abs())
    }
}

impl RestrictedMaster<'_> {
    /// Whether lotteries with these `shares` keep the limits.
    pub(super) fn is_within_budgets(&self, shares: &[f64]) -> bool {
        self.limits.iter().enumerate().all(|(row, &limit)| {
            let drawn = self.columns.iter().zip(shares);
            let terms = drawn.map(|(c, share)| share * self.copies[c.member] * c.costs[row]);
            within_budget(terms.clone().sum(), limit, terms.map(f64::abs).sum())
        })
    }

    /// A column's costs, in units of each budget's scale.
    pub(super) fn scaled(&self, column: usize) -> DVector<f64> {
        let costs = &self.columns[column].costs;
        DVector::from_fn(costs.len(), |row, _| costs[row] / self.scales[row])
    }
}
