//! Gaussian elimination for chains that mix slowly, within a fixed amount of memory.
//!
//! The unknowns are taken in turn. Putting the earlier ones into row i of x = c + Gx leaves
//!
//! ```text
//! xᵢ = yᵢ + Σ_{j > i} Uᵢⱼ xⱼ,     yᵢ = (cᵢ + Σ_{k < i} Lᵢₖ yₖ) / pivotᵢ,
//! ```
//!
//! where 1 − pivotᵢ is the weight with which row i comes back to itself. No entry is negative, so no
//! pivoting is needed. Exact factors can fill any amount of memory, and a library's sparse LU cannot
//! be stopped short of that. So small entries are dropped, and GMRES makes
//! up for them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::gmres::{Gmres, LinearSolve};
use super::tolerances::{EXACT, HaltCheck, MOST_ENTRIES, PATIENCE};
use crate::numeric::simd::{Pack, dot, flat, flat_mut, packed};
use crate::numeric::sparse::Rows;

/// The shares of a row below which its entries are dropped. Each is tried until one fits and converges.
const THRESHOLDS: [f64; 4] = [1e-3, 1e-14, 1e-2, 0.1];
/// The factors may have this many entries for each of the matrix, and take this many operations for each of those.
const FILL: usize = 30;
const OPERATIONS: usize = 10;
/// Rows that are eliminated between two questions whether to halt.
const ROWS_PER_LOOK: u32 = 1024;
/// What each round of refinement asks of GMRES.
const ROUND: f64 = 1e-4;

/// Solves x = c + Gx until rounding stops the progress. The run's work is in entries read.
pub(crate) fn eliminate(moves: &Rows, constant: &[f64], x: &mut [f64]) -> LinearSolve {
    eliminate_until(moves, constant, x, &|| false)
}

/// The same, unless it is told to `halt`.
pub(crate) fn eliminate_until(
    moves: &Rows,
    constant: &[f64],
    x: &mut [f64],
    halt: HaltCheck,
) -> LinearSolve {
    let (order, mut work) = (order(moves), 0);
    let converged = THRESHOLDS.iter().any(|&threshold| {
        let factors = Factors::new(moves, &order, threshold, &mut work, halt);
        factors.is_some_and(|factors| refine(moves, &factors, constant, x, &mut work, halt))
    });
    LinearSolve { work, converged }
}

/// Corrects x by its residual again and again, and tells whether that converged.
fn refine(
    moves: &Rows,
    factors: &Factors,
    constant: &[f64],
    x: &mut [f64],
    work: &mut usize,
    halt: HaltCheck,
) -> bool {
    let each = 20 * x.len() + moves.entries().len() + factors.size();
    let (mut gmres, mut scratch, mut last) = (Gmres::default(), vec![0.0; x.len()], f64::INFINITY);
    x.fill(0.0);
    loop {
        let residual = (0..x.len()).map(|row| constant[row] + moves.product(row, x) - x[row]);
        let residual = packed(&residual.collect::<Vec<_>>());
        let (norm, scale) = (
            dot(&residual, &residual).sqrt(),
            x.iter().map(|x| x * x).sum::<f64>().sqrt(),
        );
        if norm <= 0.1 * EXACT * scale || norm > 0.5 * last || !norm.is_finite() || halt() {
            return norm <= 100.0 * EXACT * scale;
        }
        last = norm;
        // With M the factors' solve, the correction is Mv, where v = residual + v − (I − G)Mv.
        let mut v = residual.clone();
        let run = gmres.solve_until(
            &mut v,
            ROUND,
            10 * PATIENCE,
            halt,
            |v: &mut [Pack], affine| {
                let v = flat_mut(v);
                factors.solve(v, &mut scratch);
                for (row, solved) in scratch.iter().enumerate() {
                    v[row] += moves.product(row, &scratch) - solved
                        + if affine { flat(&residual)[row] } else { 0.0 };
                }
            },
        );
        factors.solve(flat(&v), &mut scratch);
        x.iter_mut()
            .zip(&scratch)
            .for_each(|(x, correction)| *x += correction);
        *work += (run.work + 2) * each;
    }
}

/// The rows by strongly connected components, each after those that it leads to (Kosaraju's algorithm), so that
/// what has no cycle needs no fill. Within a component the order is reverse breadth-first, which puts a row
/// after most of those that it leads to, and near them.
pub(super) fn order(moves: &Rows) -> Vec<u32> {
    let (mut order, mut seen) = (Vec::with_capacity(moves.len()), vec![false; moves.len()]);
    let roots = moves.transpose(moves.len()).successors_first();
    for root in roots.into_iter().rev().map(|root| root as usize) {
        let first = order.len();
        order.extend((!std::mem::replace(&mut seen[root], true)).then_some(root as u32));
        let mut next = first;
        while let Some(&row) = order.get(next) {
            let columns = moves.row(row as usize).iter().map(|entry| entry.0);
            order.extend(
                columns.filter(|&column| !std::mem::replace(&mut seen[column as usize], true)),
            );
            next += 1;
        }
        order[first..].reverse();
    }
    order
}

/// L and U. Their rows are in the order of elimination, and their columns are those of the matrix.
pub(crate) struct Factors {
    order: Vec<u32>,
    lower: Rows,
    upper: Rows,
    pivots: Vec<f64>,
}

/// One row while the earlier unknowns are put into it. Columns go by their place in the order.
struct Front {
    sums: Vec<f64>,
    earlier: BinaryHeap<Reverse<u32>>,
    later: Vec<u32>,
}

impl Front {
    fn add(&mut self, own: u32, place: u32, weight: f64) {
        let sum = &mut self.sums[place as usize];
        if *sum == 0.0 && place < own {
            self.earlier.push(Reverse(place));
        } else if *sum == 0.0 && place > own {
            self.later.push(place);
        }
        *sum += weight.max(f64::MIN_POSITIVE);
    }

    fn take(&mut self, place: u32) -> f64 {
        std::mem::take(&mut self.sums[place as usize])
    }
}

impl Factors {
    /// Factors to precondition with, which leave out entries below the share `threshold` of a row; `None` if they do not fit.
    pub fn incomplete(
        moves: &Rows,
        threshold: f64,
        work: &mut usize,
        halt: HaltCheck,
    ) -> Option<Self> {
        Self::new(moves, &order(moves), threshold, work, halt)
    }

    /// `None` if they do not fit without dropping more than `threshold` does.
    fn new(
        moves: &Rows,
        order: &[u32],
        threshold: f64,
        work: &mut usize,
        halt: HaltCheck,
    ) -> Option<Self> {
        let room = (FILL * (moves.entries().len() + 10_000)).min(2 * MOST_ENTRIES);
        let most_work = *work + OPERATIONS * room;
        let mut places = vec![0; order.len()];
        (0..)
            .zip(order)
            .for_each(|(place, &row)| places[row as usize] = place);
        let mut front = Front {
            sums: vec![0.0; order.len()],
            earlier: BinaryHeap::new(),
            later: Vec::new(),
        };
        let mut factors = Self {
            order: order.to_vec(),
            lower: Rows::default(),
            upper: Rows::default(),
            pivots: Vec::new(),
        };
        let mut row = Vec::new();
        for (own, &index) in (0..).zip(order) {
            for &(column, weight) in moves.row(index as usize) {
                front.add(own, places[column as usize], weight);
            }
            let moving = moves
                .row(index as usize)
                .iter()
                .filter(|entry| entry.0 != index);
            let least = threshold * moving.map(|entry| entry.1).sum::<f64>().min(1.0);
            while let Some(Reverse(place)) = front.earlier.pop() {
                let weight = front.take(place);
                if weight >= least {
                    row.push((order[place as usize], weight));
                    let onward = factors.upper.row(place as usize);
                    onward.iter().for_each(|&(column, more)| {
                        front.add(own, places[column as usize], weight * more)
                    });
                    *work += onward.len();
                }
                *work += 10;
            }
            factors.lower.push(row.drain(..));
            let pivot = (1.0 - front.take(own)).max(f64::EPSILON);
            while let Some(place) = front.later.pop() {
                row.push((order[place as usize], front.take(place) / pivot));
            }
            factors
                .upper
                .push(row.drain(..).filter(|entry| entry.1 >= threshold));
            factors.pivots.push(pivot);
            if factors.size() > room || *work > most_work || (own % ROWS_PER_LOOK == 0 && halt()) {
                return None;
            }
        }
        Some(factors)
    }

    pub fn size(&self) -> usize {
        self.lower.entries().len() + self.upper.entries().len()
    }

    /// The x for this `constant`, as far as the entries that were kept tell.
    pub fn solve(&self, constant: &[f64], x: &mut [f64]) {
        let rows = || self.order.iter().map(|&row| row as usize).enumerate();
        for (place, row) in rows() {
            x[row] = (constant[row] + self.lower.product(place, x)) / self.pivots[place];
        }
        for (place, row) in rows().rev() {
            x[row] += self.upper.product(place, x);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_comes_after_the_components_that_it_leads_to() {
        let columns = [vec![1, 3], vec![2], vec![1, 3], vec![4], vec![], vec![0]];
        let halves = |row: Vec<u32>| row.into_iter().map(|column| (column, 0.5));
        let order = order(&columns.into_iter().map(halves).collect());
        assert!(
            order == [4, 3, 1, 2, 0, 5] || order == [4, 3, 2, 1, 0, 5],
            "{order:?}"
        );
    }

    /// Many entries of its factors are dropped. The walk is
    /// symmetric, so the values of one paying state add up to the discounted number of steps.
    #[test]
    fn solves_a_walk_on_a_torus() {
        let (side, discount) = (150_u32, 0.99999);
        let neighbours = |state: u32| {
            let moved = |(x, y)| (state / side + x) % side * side + (state + y) % side;
            [(1, 0), (side - 1, 0), (0, 1), (0, side - 1)].map(|step| (moved(step), discount / 4.0))
        };
        let moves: Rows = (0..side * side).map(neighbours).collect();

        let (mut constant, mut x) = (vec![0.0; moves.len()], vec![0.0; moves.len()]);
        constant[77] = 1.0;
        assert!(eliminate(&moves, &constant, &mut x).converged);
        approx::assert_relative_eq!(
            x.iter().sum::<f64>(),
            1.0 / (1.0 - discount),
            max_relative = 1e-9
        );
    }
}
