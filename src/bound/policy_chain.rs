//! The Markov chain x = c + Gx of one policy of a decision process, and its evaluation.

use super::mdp::{GIVE_UP, LEAST_LEAK, Mdp, ROUNDING};
use crate::numeric::linear::{Gmres, eliminate};
use crate::numeric::simd::{flat, flat_mut, packed};
use crate::numeric::sparse::{Rows, flood};

/// The factor by which one round of iterative refinement should lower the residual: roughly, and exactly.
const ROUGH_ROUND: f64 = 1e-3;
const EXACT_ROUND: f64 = 1e-7;
/// Rounds of refinement for an exact evaluation: enough for values that differ by 25 orders of magnitude.
const EXACT_ROUNDS: usize = 6;
/// The sweeps that GMRES may take to gain a digit before Gaussian elimination takes over.
const SWEEPS_PER_DIGIT: usize = 60;

/// A node's moves to itself are solved for, so G has no diagonal.
pub(super) struct PolicyChain {
    moves: Rows,
    constant: Vec<f64>,
    /// `[node]`: whether some weight leaves the chain here.
    leaks: Vec<bool>,
}

impl PolicyChain {
    pub fn new(mdp: &impl Mdp, policy: &[u32]) -> Self {
        let mut chain = Self {
            moves: Rows::default(),
            constant: Vec::with_capacity(policy.len()),
            leaks: Vec::with_capacity(policy.len()),
        };
        let mut row = Vec::new();
        for (node, &choice) in (0..).zip(policy) {
            let (mut reward, mut stay, mut total) = (f64::NEG_INFINITY, 0.0, 0.0);
            if choice != GIVE_UP {
                reward = mdp.reward(node, choice);
            }
            if reward == f64::NEG_INFINITY {
                reward = mdp.floor(node);
            } else {
                mdp.for_each_move(node, choice, |next, weight| {
                    total += weight;
                    if next == node {
                        stay += weight;
                    } else {
                        row.push((next, weight));
                    }
                });
            }
            let visits = 1.0 / (1.0 - stay).max(f64::EPSILON);
            let scaled = row.drain(..).map(|(next, weight)| (next, weight * visits));
            chain.moves.push(scaled);
            chain.constant.push(reward * visits);
            chain.leaks.push(total < 1.0 - LEAST_LEAK);
        }
        chain
    }

    /// The work of one sweep.
    pub fn sweep_work(&self) -> u64 {
        (5 * self.moves.len() + self.moves.entries().len()) as u64
    }

    /// The nodes from which the chain cannot end.
    pub fn endless_nodes(&self) -> impl Iterator<Item = usize> {
        let inbound = self.moves.transpose(self.moves.len());
        let ends = flood(self.leaks.clone(), |node| {
            inbound.row(node).iter().map(|entry| entry.0 as usize)
        });
        (0..ends.len()).filter(move |&node| !ends[node])
    }

    /// Moves `values` to the solution by iterative refinement. A residual within the rounding of its own row
    /// is left alone, so small values come out as exactly as large ones. Returns the work done.
    pub fn evaluate(&self, values: &mut [f64], exactly: bool, stop: &dyn Fn(u64) -> bool) -> u64 {
        let (order, mut gmres) = (self.moves.successors_first(), Gmres::default());
        let (rounds, tolerance) = match exactly {
            true => (EXACT_ROUNDS, EXACT_ROUND),
            false => (1, ROUGH_ROUND),
        };
        let (mut work, mut mixes_slowly) = (8 * self.sweep_work(), false);
        for _ in 0..rounds {
            self.sweep(&order, Some(&self.constant), values);
            let residual = self.residual(values);
            work += 3 * self.sweep_work();
            if residual.iter().all(|&entry| entry == 0.0) || stop(work) {
                break;
            }
            let mut correction = packed(&vec![0.0; values.len()]);
            mixes_slowly = mixes_slowly || {
                let run = gmres.solve(&mut correction, tolerance, SWEEPS_PER_DIGIT, |x, affine| {
                    work += self.sweep_work() + 4 * values.len() as u64;
                    match stop(work) {
                        true => flat_mut(x).fill(0.0),
                        false => self.sweep(&order, affine.then_some(&residual), flat_mut(x)),
                    }
                });
                !run.converged
            };
            if stop(work) {
                break;
            }
            if mixes_slowly {
                let correction = &mut flat_mut(&mut correction)[..values.len()];
                work += eliminate(&self.moves, &residual, correction).work as u64;
            }
            if !flat(&correction).iter().all(|change| change.is_finite()) {
                break;
            }
            for (value, change) in values.iter_mut().zip(flat(&correction)) {
                *value += change;
            }
        }
        work
    }

    fn sweep(&self, order: &[u32], constant: Option<&[f64]>, x: &mut [f64]) {
        for node in order.iter().map(|&node| node as usize) {
            x[node] = self.moves.product(node, x) + constant.map_or(0.0, |c| c[node]);
        }
    }

    /// c + Gx − x, with 0 where that is only rounding.
    fn residual(&self, x: &[f64]) -> Vec<f64> {
        let of_node = |node: usize| {
            let (mut sum, mut magnitude) = (self.constant[node], self.constant[node].abs());
            for &(next, weight) in self.moves.row(node) {
                let term = weight * x[next as usize];
                sum += term;
                magnitude += term.abs();
            }
            let residual = sum - x[node];
            match residual.abs() > 0.25 * ROUNDING * magnitude {
                true => residual,
                false => 0.0,
            }
        };
        (0..x.len()).map(of_node).collect()
    }
}
