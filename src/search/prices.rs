//! The prices at which policy iteration works, from round to round.
//!
//! They move towards the lottery's multipliers. Those jump from one extreme to the other while the controller still
//! improves, so a step is limited, as in stabilised column generation. Until some lottery keeps the budgets there are no
//! multipliers: as in the augmented Lagrangian method, a price then rises while its budget is exceeded and the excess
//! does not fall fast enough, and it falls where there is slack.

use super::lottery::LotteryPool;
use super::tuning::*;
use crate::pga::Values;
use crate::run::Context;

pub(super) struct MovingPrices {
    /// `[budget]`
    pub now: Vec<f64>,
    /// `[budget]`: by how much the latest round's controller exceeded it.
    excesses: Vec<f64>,
    /// The highest prices since the controller collapsed, and the lottery's objective then.
    ceiling: Option<(Vec<f64>, f64)>,
}

impl MovingPrices {
    pub fn new(now: Vec<f64>) -> Self {
        Self {
            excesses: vec![0.0; now.len()],
            now,
            ceiling: None,
        }
    }

    /// Lowers the prices, and keeps them there until the lottery has gained on this `objective`.
    pub fn back_off(&mut self, objective: f64) {
        (self.now.iter_mut()).for_each(|price| *price *= BELOW_COLLAPSE);
        let most = |&price: &f64| if price > 0.0 { price } else { f64::INFINITY };
        self.ceiling = Some((self.now.iter().map(most).collect(), objective));
    }

    /// One step, after a round whose controller has these `totals`, and which may have been idle.
    pub fn follow(
        &mut self,
        context: &Context,
        pool: &LotteryPool,
        totals: &Values,
        is_idle: bool,
    ) {
        let (wanted, is_feasible) = pool.prices();
        let (scale, objective) = (context.scale(totals.objective), pool.rank().objective);
        (self.ceiling).take_if(|(_, then)| objective - *then > (1.0 - BELOW_COLLAPSE) * then.abs());
        let pace = if is_feasible && !is_idle {
            PRICE_PACE
        } else {
            1.0
        };
        for (budget, (price, wanted)) in self.now.iter_mut().zip(wanted).enumerate() {
            let (natural, limit) = (context.natural_price(budget), pool.limits[budget]);
            let excess = totals.constraints[budget] - limit;
            let falling = FALLING_EXCESS[usize::from(*price * limit.abs() > scale)];
            let wanted = match excess > 0.0 {
                _ if is_feasible => wanted,
                true if excess < falling * self.excesses[budget] && *price > 0.0 => *price,
                true => f64::INFINITY,
                false => 0.0,
            };
            self.excesses[budget] = excess;
            *price = match *price {
                _ if wanted == 0.0 && *price < LEAST_PRICE * natural => 0.0,
                0.0 if is_feasible => wanted.min(natural),
                0.0 => FIRST_PRICE * natural,
                known => {
                    let factor = (wanted / known).clamp(1.0 / PRICE_STEP, PRICE_STEP);
                    (known * factor.powf(pace)).min(natural / LEAST_PRICE)
                }
            };
            if let Some((ceiling, _)) = &self.ceiling {
                *price = price.min(ceiling[budget]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;
    use crate::controller::chain::{CompiledModel, PolicyGraph};
    use crate::model::generate::RandomModel;
    use crate::run::Options;

    /// The prices of two budgets after each round. A round has an objective, and its costs as shares of the budgets.
    fn trace(mut prices: MovingPrices, rounds: &[(f64, [f64; 2])]) -> Vec<Vec<f64>> {
        let shape = RandomModel {
            costs: 2,
            ..RandomModel::default()
        };
        let compiled = CompiledModel::checked(&shape.build().unwrap()).unwrap();
        let options = Options::default();
        let context = Context::new(&compiled, &options, &(), Instant::now());
        let mut pool = LotteryPool::new(&context);
        let round = |&(objective, shares): &(f64, [f64; 2])| {
            let totals = Values {
                objective,
                constraints: (0..2).map(|i| shares[i] * compiled.budgets[i]).collect(),
            };
            pool.offer(totals.clone(), PolicyGraph::default);
            prices.follow(&context, &pool, &totals, true);
            prices.now.clone()
        };
        rounds.iter().map(round).collect()
    }

    #[test]
    fn while_nothing_is_feasible_only_a_stubborn_excess_raises_its_price() {
        let rounds = [3.0, 2.99, 1.5].map(|over| (100.0, [over, 0.5]));
        let prices = trace(MovingPrices::new(vec![1.0, 1.0]), &rounds);
        assert_eq!(prices, [[2.0, 0.5], [4.0, 0.25], [4.0, 0.125]]);
    }

    #[test]
    fn after_a_collapse_the_prices_stay_down_until_the_lottery_gains() {
        let mut prices = MovingPrices::new(vec![1.0, 0.0]);
        prices.back_off(500.0);
        let rounds = [0.0, 1000.0, 2000.0].map(|gain| (gain, [f64::from(gain > 0.0) * 2.0, 0.5]));
        let prices = trace(prices, &rounds);
        assert!(
            prices[1][0] <= BELOW_COLLAPSE && prices[2][0] > 1.0,
            "{prices:?}"
        );
    }
}
