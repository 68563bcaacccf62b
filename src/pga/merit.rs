//! The merit function, by which a step trades the objective against the budgets.

use super::problem::{Problem, excess};
use super::tuning::{CREDIT, LOWEST_PRICE, PENALTY};

/// f − Σ μᵢ(hᵢ − εᵢ), where μᵢ is above the price for an excess and below it for slack. Slack
/// counts because the next step will spend it.
pub(crate) struct Merit {
    /// Each μᵢ for an excess, and for slack.
    rates: Vec<(f64, f64)>,
}

impl Merit {
    /// The merit function that goes with a projection's multipliers.
    pub fn new(prices: &[f64], caps: &[f64], natural_prices: &[f64]) -> Self {
        let rates = |((&price, &cap), natural): ((&f64, &f64), &f64)| {
            let penalty = (PENALTY * price).max(LOWEST_PRICE * natural).min(cap);
            (penalty, if price < cap { CREDIT * price } else { 0.0 })
        };
        Self {
            rates: prices
                .iter()
                .zip(caps)
                .zip(natural_prices)
                .map(rates)
                .collect(),
        }
    }

    pub fn at<P: Problem>(&self, problem: &P, point: &P::Point) -> f64 {
        problem.values(point).objective - self.penalty(&excess(problem, point))
    }

    pub fn penalty(&self, excess: &[f64]) -> f64 {
        let pairs = self.rates.iter().zip(excess);
        pairs
            .map(|((over, under), excess)| excess * if *excess > 0.0 { over } else { under })
            .sum()
    }

    /// The part of the penalty that is for excesses.
    pub fn violation(&self, excess: &[f64]) -> f64 {
        let pairs = self.rates.iter().zip(excess);
        pairs
            .map(|((over, _), excess)| over * excess.max(0.0))
            .sum()
    }
}
