//! A set of normalised beliefs, in which equal beliefs are one, and the sums over one belief.

use rustc_hash::FxHashMap;

use crate::controller::chain::Belief;
use crate::numeric::simd::{LANES, vectorised};
use crate::numeric::sparse::{NOTHING, Rows, mass};

/// The relative difference in each state up to which two beliefs are equal: the rounding of a few dozen updates.
pub(super) const SAME_BELIEF: f64 = 2e-14;
/// The bits of a probability's mantissa that its hash ignores, so that rounding rarely changes the hash.
const IGNORED_BITS: u32 = 20;

#[derive(Debug)]
pub(super) struct BeliefSet {
    beliefs: Rows,
    /// `[belief]`
    steps: Vec<u32>,
    by_hash: FxHashMap<u64, u32>,
    /// `[state]`: all zero between calls.
    dense: Vec<f64>,
}

impl BeliefSet {
    pub fn new(states: usize) -> Self {
        Self {
            beliefs: Rows::default(),
            steps: Vec::new(),
            by_hash: FxHashMap::default(),
            dense: vec![0.0; states],
        }
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// The number of probabilities in all the beliefs.
    pub fn entries(&self) -> usize {
        self.beliefs.entries().len()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &[(u32, f64)] {
        self.beliefs.row(index)
    }

    #[inline(always)]
    pub fn step(&self, index: usize) -> u32 {
        self.steps[index]
    }

    pub fn find(&mut self, step: u32, belief: &[(u32, f64)]) -> Option<usize> {
        let index = *self.by_hash.get(&hash(step, belief))? as usize;
        let known = self.beliefs.row(index);
        for &(state, share) in known {
            self.dense[state as usize] = share;
        }
        let is_same = |&(state, share): &(u32, f64)| {
            (self.dense[state as usize] - share).abs() <= SAME_BELIEF * share
        };
        let same =
            self.steps[index] == step && known.len() == belief.len() && belief.iter().all(is_same);
        for &(state, _) in known {
            self.dense[state as usize] = 0.0;
        }
        same.then_some(index)
    }

    /// Adds a belief, and returns its index.
    pub fn push(&mut self, step: u32, belief: &[(u32, f64)]) -> usize {
        let index = self.len();
        self.by_hash.insert(hash(step, belief), index as u32);
        self.beliefs.push(belief.iter().copied());
        self.steps.push(step);
        index
    }
}

/// It does not depend on the order of the states.
pub(super) fn hash(step: u32, belief: &[(u32, f64)]) -> u64 {
    /// 2⁶⁴ over the golden ratio, as in Fibonacci hashing.
    const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;
    belief.iter().fold(u64::from(step), |sum, &(state, share)| {
        let rounded = (share.to_bits() + (1 << (IGNORED_BITS - 1))) >> IGNORED_BITS;
        let mixed = (rounded ^ u64::from(state).rotate_right(20)).wrapping_mul(SPREAD);
        sum.wrapping_add((mixed ^ (mixed >> 32)).wrapping_mul(SPREAD))
    })
}

/// Writes the belief of some weights, and returns their sum. The belief is empty if they are negligible.
pub(super) fn normalise(weights: &[(u32, f64)], belief: &mut Belief) -> f64 {
    let total = mass(weights);
    let kept = weights.iter().filter(|entry| entry.1 > NOTHING);
    belief.clear();
    belief.extend(kept.map(|&(state, weight)| (state, weight / total)));
    total
}

/// The mean distance in total variation from a belief to a corner drawn from it.
pub(super) fn corner_scatter(belief: &[(u32, f64)]) -> f32 {
    let distances = belief.iter().map(|&(_, share)| share * (1.0 - share));
    distances.sum::<f64>() as f32
}

vectorised! {
    /// b·c for each action, from the `[state][action]` corner values of the belief's step.
    pub(super) fn planes_at(_simd, belief: &[(u32, f64)], corners: &[f64], planes: &mut [f64]) {
        let actions = planes.len();
        for (pack, planes) in planes.chunks_mut(LANES).enumerate() {
            // Lanes past the last action read the next state's values, and are not used.
            let add = |sums: &mut [f64; LANES], &(state, share): &(u32, f64)| {
                let values = &corners[state as usize * actions + pack * LANES..][..LANES];
                for lane in 0..LANES {
                    sums[lane] += share * values[lane];
                }
            };
            let ((pairs, rest), mut even, mut odd) = (belief.as_chunks::<2>(), [0.0; LANES], [0.0; LANES]);
            for [first, second] in pairs {
                add(&mut even, first);
                add(&mut odd, second);
            }
            rest.iter().for_each(|entry| add(&mut even, entry));
            for (lane, plane) in planes.iter_mut().enumerate() {
                *plane = even[lane] + odd[lane];
            }
        }
    }
}
