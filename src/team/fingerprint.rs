//! Short names for beliefs, equal where the beliefs are equal but for rounding.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::occupancy::OccupancyRow;

/// A digest that stands for a long key. Among the few million keys of the largest program, two
/// share one with a probability below 10⁻²⁴.
pub(super) type Fingerprint = [u64; 2];

pub(super) fn fingerprint(key: &impl Hash) -> Fingerprint {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let first = hasher.finish();
    hasher.write_u8(1);
    [first, hasher.finish()]
}

/// A number's bits, rounded to about twelve digits, so that rounding errors seldom tell.
pub(super) fn significant(value: f64) -> u64 {
    ((value + 0.0).to_bits() + (1 << 11)) >> 12
}

/// Appends a row to a key.
pub(super) fn row_key(row: OccupancyRow, key: &mut Vec<u64>) {
    key.extend(row.labels.iter().map(|&label| label as u64));
    key.push(row.belief.len() as u64);
    key.extend(
        row.belief
            .iter()
            .flat_map(|&(state, p)| [state as u64, significant(p)]),
    );
}
