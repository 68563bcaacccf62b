//! Kelley's cutting-plane method, in a trust region, for the prices that give the lowest bound.
//!
//! The bound D(λ) = max over policies of r − λᵀc + λᵀε is convex, and the optimistic policy at λ gives it the
//! tangent with slope ε − c.

use nalgebra_sparse::CooMatrix;

use super::constants::{ADOPTED_PRICE_CHANGE, RADIUS_RANGE};
use crate::numeric::conic::QuadraticProgram;

/// Clarabel's tolerance, on a program that is scaled to the trust region.
const TOLERANCE: f64 = 1e-9;
/// A price below this share of its trust region is Clarabel's way of saying 0.
const ZERO_PRICE: f64 = 1e-7;

/// A tangent of the bound.
#[derive(Clone, Debug)]
pub(super) struct PriceCut {
    pub prices: Vec<f64>,
    pub bound: f64,
    /// ε − c
    pub slopes: Vec<f64>,
}

#[derive(Clone, Debug)]
pub(super) struct PriceSearch {
    /// `[budget]`: a price of the right order of magnitude.
    natural: Vec<f64>,
    /// The most that a price may move, as a share of itself.
    radius: f64,
    /// The last move of the best prices.
    last_move: Vec<f64>,
    /// The policy's prices when the graph last went over to them.
    adopted: Vec<f64>,
}

impl PriceSearch {
    pub fn new(natural: Vec<f64>) -> Self {
        Self {
            natural,
            radius: 1.0,
            last_move: Vec::new(),
            adopted: Vec::new(),
        }
    }

    /// Whether the policy's prices differ enough from those that were last adopted. If so, they now are.
    pub fn adopts(&mut self, prices: &[f64]) -> bool {
        let differs = |(new, old): (&f64, &f64)| (new - old).abs() > ADOPTED_PRICE_CHANGE * old;
        let is_new = self.adopted.is_empty() || prices.iter().zip(&self.adopted).any(differs);
        if is_new {
            self.adopted = prices.to_vec();
        }
        is_new
    }

    /// Prices beyond a move `from` some `to` others, if the move before went the same way (over-relaxation).
    pub fn extrapolate(&mut self, from: &[f64], to: &[f64]) -> Option<Vec<f64>> {
        let moves = (0..to.len()).map(|k| (to[k] - from[k]) / self.natural[k]);
        let last = std::mem::replace(&mut self.last_move, moves.collect());
        let agreement: f64 = last.iter().zip(&self.last_move).map(|(a, b)| a * b).sum();
        let beyond = |k: usize| (to[k] + (to[k] - from[k])).max(0.5 * to[k]);
        (agreement > 0.0).then(|| (0..to.len()).map(beyond).collect())
    }

    /// Widens the trust region after prices that lowered the bound, and narrows it after others.
    pub fn adapt(&mut self, gained: bool) {
        let factor = if gained { 2.0 } else { 0.5 };
        self.radius = (factor * self.radius).clamp(RADIUS_RANGE[0], RADIUS_RANGE[1]);
    }

    /// The prices near those of `centre` at which the highest cut is lowest, and how far that is below the centre's
    /// bound. With `on_simplex` the sum of the prices, each over its natural one, stays as it is.
    pub fn propose(
        &self,
        centre: &PriceCut,
        cuts: &[PriceCut],
        on_simplex: bool,
    ) -> Option<(Vec<f64>, f64)> {
        // The variables are the moves as shares of their reach, and then the change of the bound over `scale`.
        let budgets = self.natural.len();
        let reach = |k: usize| self.radius * centre.prices[k].max(0.05 * self.natural[k]);
        let scale: f64 = (0..budgets)
            .map(|k| reach(k) * centre.slopes[k].abs())
            .sum();
        if !(scale > 0.0 && scale.is_finite()) {
            return None;
        }
        let equalities = usize::from(on_simplex);
        let mut rows = CooMatrix::new(equalities + 2 * budgets + cuts.len(), budgets + 1);
        let mut limits = vec![0.0; equalities];
        for k in 0..budgets {
            if on_simplex {
                rows.push(0, k, reach(k) / self.natural[k]);
            }
            for (sign, limit) in [(1.0, 1.0), (-1.0, (centre.prices[k] / reach(k)).min(1.0))] {
                rows.push(limits.len(), k, sign);
                limits.push(limit);
            }
        }
        for cut in cuts {
            let rise = (0..budgets).map(|k| cut.slopes[k] * (centre.prices[k] - cut.prices[k]));
            let entries = (0..budgets).map(|k| cut.slopes[k] * reach(k) / scale);
            // A policy that pays a huge cost has a huge slope, so each row has its own scale.
            let size = entries.clone().fold(1.0, |top, entry| entry.abs().max(top));
            (entries.chain([-1.0]).enumerate())
                .for_each(|(k, e)| rows.push(limits.len(), k, e / size));
            let slack = (centre.bound - cut.bound - rise.sum::<f64>()) / scale / size;
            limits.push(slack.clamp(0.0, 4.0 * (budgets + 1) as f64));
        }
        let mut linear = vec![0.0; budgets + 1];
        linear[budgets] = 1.0;
        let program = QuadraticProgram {
            quadratic: CooMatrix::new(budgets + 1, budgets + 1),
            linear,
            rows,
            limits,
            equalities,
        };
        let moves = program.solve(TOLERANCE).into_iter().next()?.point;
        let price = |k: usize| match centre.prices[k] + moves[k] * reach(k) {
            price if price > ZERO_PRICE * reach(k) => price,
            _ => 0.0,
        };
        Some(((0..budgets).map(price).collect(), -moves[budgets] * scale))
    }
}
