//! One step of the chain from one node: backwards for its values, and forwards for its occupancy.
//!
//! ```text
//! V(x,s)    = r(s,a) + γ Σₛ′ T(s′|s,a) Σₒ O(o|a,s′) V(next(x,o), s′)
//! d(x′,s′) += γ O(o|a,s′) Σₛ d(x,s) T(s′|s,a)        where x′ = next(x,o)
//! ```
//!
//! Both read O itself, so unlike a [`ChainSolver`](crate::controller::chain::ChainSolver) they need no
//! preparation when an edge changes.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::controller::chain::CompiledModel;
use crate::numeric::simd::{LANES, Pack, flat_mut, vectorised};

/// An observation that leads nowhere.
pub(super) const UNLINKED: isize = isize::MIN;

/// γO for one action, by packs of next states. Sensors repeat a few patterns, so each is stored once.
#[derive(Debug, Default)]
pub(super) struct PackedObservations {
    /// `[pack]`: where its entries begin.
    offsets: Vec<u32>,
    /// An observation, and its pattern.
    entries: Vec<(u32, u32)>,
    patterns: Vec<Pack>,
}

impl PackedObservations {
    pub fn new(compiled: &CompiledModel, action: usize) -> Self {
        let rows = &compiled.actions[action].observations;
        let mut packed = Self {
            offsets: vec![0],
            ..Self::default()
        };
        let (mut known, mut entries) = (FxHashMap::default(), Vec::new());
        for pack in 0..compiled.packs() {
            entries.clear();
            for lane in 0..LANES {
                entries.extend(
                    rows.row(pack * LANES + lane)
                        .iter()
                        .map(|&(o, p)| (o, lane, p)),
                );
            }
            entries.sort_unstable_by_key(|entry| entry.0);
            for same in entries.chunk_by(|a, b| a.0 == b.0) {
                let mut pattern = Pack::ZERO;
                same.iter()
                    .for_each(|&(_, lane, p)| pattern.0[lane] += compiled.discount * p);
                let index = *known.entry(pattern.0.map(f64::to_bits)).or_insert_with(|| {
                    packed.patterns.push(pattern);
                    packed.patterns.len() as u32 - 1
                });
                packed.entries.push((same[0].0, index));
            }
            packed.offsets.push(packed.entries.len() as u32);
        }
        packed
    }

    #[inline(always)]
    fn of(&self, pack: usize) -> &[(u32, u32)] {
        &self.entries[self.offsets[pack] as usize..self.offsets[pack + 1] as usize]
    }
}

vectorised! {
    /// arrival(s′) = γ Σₒ O(o|a,s′) V(next(o), s′) on these `packs`. `shifts[o]` takes a pack of states to
    /// its position in the `values` of next(o). Returns the work done.
    pub(super) fn gather(simd, sensor: &PackedObservations, packs: Range<usize>, shifts: &[isize], values: &[Pack], arrival: &mut [Pack]) -> usize {
        let work = sensor.offsets[packs.end] - sensor.offsets[packs.start];
        for pack in packs {
            let (mut sum, mut other) = (Pack::ZERO, Pack::ZERO);
            for &(observation, pattern) in sensor.of(pack) {
                if let Some(next) = values.get(pack.wrapping_add_signed(shifts[observation as usize])) {
                    (sum, other) = (other, sum.plus_product(simd, &sensor.patterns[pattern as usize], next));
                }
            }
            arrival[pack] = sum.plus(simd, &other);
        }
        work as usize
    }
}

/// A long vector that is mostly zero, and remembers which packs are not.
#[derive(Debug, Default)]
pub(super) struct SparsePacks {
    packs: Vec<Pack>,
    /// One bit for each pack.
    touched: Vec<u64>,
}

impl SparsePacks {
    pub fn resize(&mut self, packs: usize) {
        self.packs.resize(packs, Pack::ZERO);
        self.touched.resize(packs.div_ceil(64), 0);
    }

    #[inline(always)]
    pub fn add(&mut self, index: usize, amount: f64) {
        self.touched[index / LANES / 64] |= 1 << (index / LANES % 64);
        flat_mut(&mut self.packs)[index] += amount;
    }

    /// The touched packs of `range`, as a word of bits for each 64.
    #[inline(always)]
    fn words(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
        (range.start / 64..range.end.div_ceil(64)).map(move |word| {
            let (from, to) = (
                range.start.saturating_sub(64 * word),
                (range.end - 64 * word).min(64),
            );
            (word, (u64::MAX << from) & (u64::MAX >> (64 - to)))
        })
    }

    /// Hands over each touched pack in `range` with its position, and leaves zeros.
    #[inline(always)]
    pub fn drain(&mut self, range: Range<usize>, mut take: impl FnMut(usize, Pack)) {
        for (word, mask) in Self::words(range) {
            let mut bits = self.touched[word] & mask;
            self.touched[word] &= !bits;
            while bits != 0 {
                let pack = 64 * word + bits.trailing_zeros() as usize;
                take(pack, std::mem::take(&mut self.packs[pack]));
                bits &= bits - 1;
            }
        }
    }

    /// The sum of the magnitudes in `range`, and the work done.
    pub fn norm(&self, range: Range<usize>) -> (f64, usize) {
        let (mut sums, mut work) = ([0.0; LANES], 0);
        for (word, mask) in Self::words(range) {
            let mut bits = self.touched[word] & mask;
            work += 1 + 2 * bits.count_ones() as usize;
            while bits != 0 {
                let pack = &self.packs[64 * word + bits.trailing_zeros() as usize];
                (0..LANES).for_each(|lane| sums[lane] += pack.0[lane].abs());
                bits &= bits - 1;
            }
        }
        (sums.iter().sum(), work)
    }
}

vectorised! {
    /// The transpose of [`gather`]: empties `arrival` into `inflow`. Returns the work done.
    pub(super) fn scatter(simd, sensor: &PackedObservations, arrival: &mut SparsePacks, shifts: &[isize], inflow: &mut SparsePacks) -> usize {
        let mut work = arrival.touched.len();
        arrival.drain(0..arrival.packs.len(), #[inline(always)] |pack, arriving| {
            work += 2 * sensor.of(pack).len();
            for &(observation, pattern) in sensor.of(pack) {
                let target = pack.wrapping_add_signed(shifts[observation as usize]);
                if let Some(sum) = inflow.packs.get_mut(target) {
                    *sum = sum.plus_product(simd, &sensor.patterns[pattern as usize], &arriving);
                    inflow.touched[target / 64] |= 1 << (target % 64);
                }
            }
        });
        work
    }
}
