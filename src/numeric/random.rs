//! Seeded random streams, and draws from them that allocate nothing.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// One of the independent random streams of a seed.
pub(crate) fn generator(seed: u64, stream: u64) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(stream);
    rng
}

/// The item at `point` when the weights are laid end to end. Past the end it is the last that has weight.
#[inline]
fn item_at<T>(entries: impl Iterator<Item = (T, f64)>, mut point: f64) -> Option<T> {
    let mut found = None;
    for (item, weight) in entries.filter(|entry| entry.1 > 0.0) {
        (found, point) = (Some(item), point - weight);
        if point < 0.0 {
            break;
        }
    }
    found
}

/// An index from a distribution of (index, probability) pairs. A single pair takes no random number.
#[inline]
pub(crate) fn draw(
    mut entries: impl ExactSizeIterator<Item = (usize, f64)>,
    rng: &mut ChaCha8Rng,
) -> usize {
    match entries.len() {
        1 => entries.next().map(|entry| entry.0),
        _ => item_at(entries, rng.random()),
    }
    .unwrap_or(0)
}

/// An item drawn in proportion to its weight; `None` if none has any.
pub(crate) fn draw_weighted<T>(
    entries: impl Iterator<Item = (T, f64)> + Clone,
    rng: &mut ChaCha8Rng,
) -> Option<T> {
    let total: f64 = entries.clone().map(|entry| entry.1).sum();
    (total > 0.0).then(|| item_at(entries, total * rng.random::<f64>()))?
}

/// A position drawn in proportion to its weight; 0 if none has any.
pub(crate) fn draw_position(
    weights: impl Iterator<Item = f64> + Clone,
    rng: &mut ChaCha8Rng,
) -> usize {
    draw_weighted(weights.enumerate(), rng).unwrap_or(0)
}

/// A distribution over `size` things, drawn uniformly from their simplex.
pub(crate) fn simplex_point(
    size: usize,
    rng: &mut ChaCha8Rng,
) -> impl Iterator<Item = f64> + use<> {
    let exponential = |_| -rng.random_range(f64::EPSILON..1.0).ln();
    let draws: Vec<f64> = (0..size).map(exponential).collect();
    let total: f64 = draws.iter().sum();
    draws.into_iter().map(move |draw| draw / total)
}
