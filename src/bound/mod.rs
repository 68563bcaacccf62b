//! Proven limits on what any policy within the budgets can reach.
//!
//! The bound is the value of a finite belief graph, on which any other belief is a convex combination of stored ones.
//! `docs/bound.md` describes the method.

mod average;
mod beliefs;
mod best;
mod collection;
mod constants;
mod frozen;
mod graph;
mod interpolation;
mod lagrangian;
mod mdp;
mod occupancy;
mod own_point;
mod packing;
mod paths;
mod point_index;
mod policy_chain;
mod policy_iteration;
mod prices;
mod problem;
mod prover;
mod refinement;
mod relaxation;
mod search_order;
mod settlement;
mod steering;
mod sweep;
#[cfg(test)]
mod tests;
mod upper;

pub(crate) use paths::BeliefPath;
pub(crate) use prover::{Prover, Request};
pub(crate) use relaxation::Relaxation;
pub(crate) use steering::LowerBound;

use crate::Result;
use crate::controller::chain::CompiledModel;
use crate::error::ensure;
use crate::model::Model;

/// A limit on the value of every policy within the model's budgets: an upper one for a reward, and
/// a lower one for a cost. For a team it is that of one agent who sees and does everything.
///
/// `prices` holds a multiplier for each of the model's costs; any that are not negative give a valid
/// bound, and those of a good solution give a tight one. `effort` is roughly in nanoseconds.
pub fn upper_bound(model: &Model, prices: &[f64], effort: u64) -> Result<f64> {
    let compiled = CompiledModel::checked(model)?;
    ensure!(
        prices.len() == model.costs().len()
            && prices
                .iter()
                .all(|price| (0.0..f64::INFINITY).contains(price)),
        "the prices must be {} finite numbers, none negative",
        model.costs().len()
    );
    let prices = compiled.budget_prices(prices);
    let mut prover = Prover::at_fixed_prices(&compiled);
    prover.improve(
        &Request {
            prices: &prices,
            reached: Some(f64::NEG_INFINITY),
            work: effort,
        },
        None,
        &|| false,
    );
    Ok(compiled.model_value(prover.bound))
}
