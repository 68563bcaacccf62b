//! What counts as a probability distribution.

use crate::Result;
use crate::error::ensure;

/// How far from 1 any distribution may sum. It admits `0.3333` three times.
const TOLERANCE: f64 = 1e-4 + 1e-12;

/// Requires a number from 0 to 1.
pub(crate) fn check_probability(value: f64) -> Result<()> {
    ensure!(
        (0.0..=1.0 + TOLERANCE).contains(&value),
        "{value} is not a probability"
    );
    Ok(())
}

/// Checks that the `probability` of `items` sums to about 1, and scales it to sum to 1.
///
/// A sum that is off by rounding alone is left as it is, so that normalising twice changes nothing.
/// `subject` names the probabilities, in the plural, for an error.
pub(crate) fn normalise<T>(
    items: &mut [T],
    probability: impl Fn(&mut T) -> &mut f64,
    subject: impl Fn() -> String,
) -> Result<()> {
    normalise_rounded(items, probability, 0.0, subject)
}

/// [`normalise`] for numbers that were rounded, by at most `rounding` in all, when they were written.
pub(crate) fn normalise_rounded<T>(
    items: &mut [T],
    probability: impl Fn(&mut T) -> &mut f64,
    rounding: f64,
    subject: impl Fn() -> String,
) -> Result<()> {
    let mut sum = 0.0;
    for item in items.iter_mut() {
        let value = *probability(item);
        ensure!(
            value >= 0.0,
            "{} include {value}, which is not a probability",
            subject()
        );
        sum += value;
    }
    let error = (sum - 1.0).abs();
    ensure!(
        // The last factor allows for a `rounding` that was kept in single precision.
        sum > 0.0 && error <= TOLERANCE.max(rounding * (1.0 + 1e-6)),
        "{} sum to {}, not 1",
        subject(),
        sum as f32
    );
    if error > f64::EPSILON * items.len() as f64 {
        items.iter_mut().for_each(|item| *probability(item) /= sum);
    }
    Ok(())
}
