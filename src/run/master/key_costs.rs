//! The sum of the costs of each member's key column, as keys change one at a time.

use nalgebra::{DMatrix, DVector};

/// A segment tree, so a change takes logarithmic time. Unlike a running sum, it keeps no rounding error
/// from a huge column that was once a key.
pub(super) struct KeyCosts {
    /// Column i is the sum of columns 2i and 2i + 1, and the second half has the members' own costs.
    sums: DMatrix<f64>,
}

impl KeyCosts {
    /// All 0.
    pub fn new(budgets: usize, members: usize) -> Self {
        let sums = DMatrix::zeros(budgets, 2 * members.max(1));
        Self { sums }
    }

    pub fn set(&mut self, member: usize, costs: &DVector<f64>) {
        let mut node = self.sums.ncols() / 2 + member;
        self.sums.set_column(node, costs);
        while node > 1 {
            node /= 2;
            for row in 0..costs.len() {
                self.sums[(row, node)] =
                    self.sums[(row, 2 * node)] + self.sums[(row, 2 * node + 1)];
            }
        }
    }

    pub fn total(&self) -> DVector<f64> {
        self.sums.column(1).into()
    }
}
