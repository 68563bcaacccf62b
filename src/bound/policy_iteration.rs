//! Policy iteration for a finite Markov decision process, with Gauss–Seidel improvement sweeps.
//!
//! Both the fully observable problem and the belief graph are such processes. Every test of accuracy
//! is relative to the terms of its own node, so one huge reward does not blur the other values.

use super::mdp::{GIVE_UP, Mdp};
use super::policy_chain::PolicyChain;

/// Iterations after which a solve ends unconverged. A few dozen is usual.
const MOST_ITERATIONS: usize = 2_000;
/// Iterations in a row that may change no choice and yet leave a residual.
const MOST_IDLE_ITERATIONS: usize = 3;

/// A policy and its values, which are the warm start of the next solve.
#[derive(Clone, Debug, Default)]
pub(super) struct MdpSolver {
    /// `[node]`: a choice, or [`GIVE_UP`].
    pub policy: Vec<u32>,
    /// `[node]`
    pub values: Vec<f64>,
    /// Counted work, about a nanosecond a unit.
    pub work: u64,
}

/// The value of one choice, and the sum of the magnitudes of its terms.
#[derive(Clone, Copy)]
struct ChoiceValue {
    value: f64,
    magnitude: f64,
}

impl MdpSolver {
    /// Improves the policy until no backup raises a value by more than `tolerance`, or `stop` says so of the
    /// work done. Returns the Bellman residual: the most that a backup would raise a value, beyond rounding.
    ///
    /// `order` should put a node after those that it leads to. It is swept in both directions.
    pub fn solve(
        &mut self,
        mdp: &impl Mdp,
        order: &[u32],
        tolerance: f64,
        stop: &dyn Fn(u64) -> bool,
    ) -> f64 {
        let (mut earlier, mut idle) = (vec![GIVE_UP; mdp.nodes()], 0);
        let mut switches = usize::MAX;
        for _ in 0..MOST_ITERATIONS {
            if mdp.is_undiscounted() {
                self.keep_proper(mdp, &earlier);
            }
            idle = if self.policy == earlier { idle + 1 } else { 0 };
            earlier.clone_from(&self.policy);
            // Rough values are enough to improve on, but without a discount they can make a loop look good.
            let exactly = mdp.is_undiscounted() || switches == 0;
            let (chain, work) = (PolicyChain::new(mdp, &self.policy), self.work);
            self.work += chain.evaluate(&mut self.values, exactly, &|more| stop(work + more));
            let residual = self.residual(mdp, order);
            if residual <= tolerance || idle >= MOST_IDLE_ITERATIONS || stop(self.work) {
                return residual;
            }
            switches = self.improve(mdp, order.iter());
            if stop(self.work) {
                break;
            }
            switches += self.improve(mdp, order.iter().rev());
            if stop(self.work) {
                break;
            }
        }
        self.residual(mdp, order)
    }

    #[inline]
    fn back_up(&mut self, mdp: &impl Mdp, node: u32, choice: u32) -> ChoiceValue {
        if choice == GIVE_UP {
            let value = mdp.floor(node);
            return ChoiceValue {
                value,
                magnitude: value.abs(),
            };
        }
        let mut value = mdp.reward(node, choice);
        let (mut magnitude, mut moves) = (value.abs(), 0);
        mdp.for_each_move(node, choice, |next, weight| {
            let term = weight * self.values[next as usize];
            value += term;
            magnitude += term.abs();
            moves += 1;
        });
        self.work += 4 + moves;
        ChoiceValue { value, magnitude }
    }

    /// A Gauss–Seidel sweep of the Bellman backup. Returns how many choices it changed.
    fn improve<'a>(&mut self, mdp: &impl Mdp, order: impl Iterator<Item = &'a u32>) -> usize {
        let (rounding, mut switches) = (mdp.rounding(), 0);
        for &node in order {
            let current = self.policy[node as usize];
            let (mut choice, mut best) = (current, self.back_up(mdp, node, current).value);
            for other in (0..mdp.choices(node)).chain([GIVE_UP]) {
                if other != current {
                    let backup = self.back_up(mdp, node, other);
                    if backup.value - 0.5 * rounding * backup.magnitude > best {
                        (choice, best) = (other, backup.value);
                    }
                }
            }
            switches += usize::from(choice != current);
            (self.policy[node as usize], self.values[node as usize]) = (choice, best);
        }
        switches
    }

    fn residual(&mut self, mdp: &impl Mdp, order: &[u32]) -> f64 {
        let (rounding, mut residual) = (mdp.rounding(), 0.0_f64);
        for &node in order {
            let value = self.values[node as usize];
            if !value.is_finite() {
                return f64::INFINITY;
            }
            for choice in (0..mdp.choices(node)).chain([GIVE_UP]) {
                let backup = self.back_up(mdp, node, choice);
                residual = residual.max(backup.value - rounding * backup.magnitude - value);
            }
        }
        residual
    }

    /// Gives the nodes from which the policy would never end their `earlier` choice, under which it did.
    fn keep_proper(&mut self, mdp: &impl Mdp, earlier: &[u32]) {
        let chain = PolicyChain::new(mdp, &self.policy);
        for node in chain.endless_nodes() {
            self.policy[node] = earlier[node];
        }
        self.work += 3 * chain.sweep_work();
    }
}
