//! The Euclidean projection onto one simplex.

/// Entries below this become exact zeros: they are rounding left by a multiplier on a kink.
const DUST: f64 = 1e-14;

/// Replaces `y` by the nearest distribution.
pub(super) fn project(y: &mut [f64]) {
    let mut support = vec![(0, 0.0); y.len()];
    let size = project_sparse(y, 0, &mut support);
    y.fill(0.0);
    for &(entry, probability) in &support[..size] {
        y[entry] = probability;
    }
}

/// Lists the positive entries of max(y − τ, 0), the distribution nearest to `y`, numbered from
/// `first`, and returns how many there are. `support` needs room for all of `y`.
///
/// With the largest entry shifted to 0, τ ≥ −1. Michelot's iteration then sets τ so that the entries
/// above it would sum to 1. That raises τ but never past its true value, and ends within a few passes.
/// Each pass keeps or overwrites an entry without branching, since the outcome is unpredictable.
#[inline(always)]
pub(super) fn project_sparse(y: &[f64], first: usize, support: &mut [(usize, f64)]) -> usize {
    let support = &mut support[..y.len()];
    let top = y
        .iter()
        .fold(f64::NEG_INFINITY, |top, &v| if v > top { v } else { top });
    let mut size = 0;
    for (entry, value) in (first..).zip(y) {
        support[size] = (entry, value - top);
        size += usize::from(value - top > DUST - 1.0);
    }
    let mut threshold = -1.0;
    while size > 1 {
        let sum: f64 = support[..size].iter().map(|(_, value)| value).sum();
        threshold = (sum - 1.0) / size as f64;
        let mut kept = 0;
        for slot in 0..size {
            let candidate = support[slot];
            support[kept] = candidate;
            kept += usize::from(candidate.1 > threshold + DUST);
        }
        if kept == size {
            break;
        }
        (size, threshold) = (kept, -1.0);
    }
    for (_, value) in &mut support[..size] {
        *value -= threshold;
    }
    size
}
