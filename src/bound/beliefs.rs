//! A set of normalised beliefs, in which equal beliefs are one.

use rustc_hash::FxHashMap;

use crate::numeric::sparse::Rows;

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
fn hash(step: u32, belief: &[(u32, f64)]) -> u64 {
    /// 2⁶⁴ over the golden ratio, as in Fibonacci hashing.
    const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;
    belief.iter().fold(u64::from(step), |sum, &(state, share)| {
        let rounded = (share.to_bits() + (1 << (IGNORED_BITS - 1))) >> IGNORED_BITS;
        let mixed = (rounded ^ u64::from(state).rotate_right(20)).wrapping_mul(SPREAD);
        sum.wrapping_add((mixed ^ (mixed >> 32)).wrapping_mul(SPREAD))
    })
}
