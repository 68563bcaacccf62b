//! What the members' bounds prove about the fleet.
//!
//! For any prices λ ≥ 0, a plan within the limits ε has Σ nₖrₖ ≤ Σ nₖ(rₖ − λᵀcₖ) + λᵀε ≤ Σ nₖUₖ(λ) + λᵀε, where
//! Uₖ bounds the worth of member k. With r left out, a negative right side shows that there is no such plan.

use super::columns::{Kind, Pricing};
use crate::model::within_budget;

/// The terms nₖUₖ(λ), as their sum and the sum of their magnitudes, and λᵀε.
fn terms(kinds: &[Kind], limits: &[f64], pricing: &Pricing) -> [f64; 3] {
    let members = kinds.iter().map(|kind| kind.copies * kind.bound(pricing));
    let (sum, size) = members.fold((0.0, 0.0), |(sum, size), term| {
        (sum + term, size + term.abs())
    });
    [sum, size, pricing.of(limits)]
}

/// The least bound at any of the `pricings`, with room for the rounding of its sum.
pub(super) fn bound<'a>(
    kinds: &[Kind],
    limits: &[f64],
    pricings: impl Iterator<Item = &'a Pricing>,
) -> Option<f64> {
    let bound = |pricing| {
        let [worth, size, allowed] = terms(kinds, limits, pricing);
        worth + allowed + (4 + kinds.len()) as f64 * f64::EPSILON * (size + allowed.abs())
    };
    pricings
        .filter(|pricing| pricing.rewarded)
        .map(bound)
        .filter(|bound| bound.is_finite())
        .reduce(f64::min)
}

/// Whether some member cannot keep its own limits, or even the cheapest policies cost too much.
pub(super) fn is_infeasible(kinds: &[Kind], limits: &[f64], pricings: &[Pricing]) -> bool {
    let is_certificate = |pricing| {
        let [worth, size, allowed] = terms(kinds, limits, pricing);
        worth.is_finite() && !within_budget(-worth, allowed, size)
    };
    kinds.iter().any(|kind| kind.is_infeasible)
        || pricings
            .iter()
            .filter(|pricing| !pricing.rewarded)
            .any(is_certificate)
}
