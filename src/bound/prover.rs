//! Keeps the best bound of a solve, while the policy and the prices change.

use rand::rngs::ChaCha8Rng;

use super::constants::{LEAST_VIOLATION, TRIED_PRICE_CHANGE};
use super::lagrangian::Lagrangian;
use super::paths::BeliefPath;
use super::problem::BoundedProblem;
use super::steering::LowerBound;
use super::upper::UpperBound;
use crate::controller::chain::CompiledModel;

/// What a [`Prover`] is asked to work on.
pub(crate) struct Request<'a> {
    /// The policy's prices, one for each budget.
    pub prices: &'a [f64],
    /// The objective of the best feasible policy. With none, the aim is to prove that there is none.
    pub reached: Option<f64>,
    /// About a nanosecond a unit.
    pub work: u64,
}

pub(crate) struct Prover<'a> {
    compiled: &'a CompiledModel,
    upper: Option<UpperBound<'a>>,
    /// Whether it optimises the prices, or keeps those of the first request.
    moves_prices: bool,
    /// The policy's prices when they were last tried.
    tried_prices: Vec<f64>,
    /// On payoff 0.
    pub bound: f64,
    /// Whether it is proven that no policy keeps the budgets.
    pub infeasible: bool,
    /// The relative distance from a value that counts as closed.
    gap: f64,
    pub work: u64,
}

impl<'a> Prover<'a> {
    pub fn new(compiled: &'a CompiledModel, gap: f64) -> Self {
        Self {
            compiled,
            upper: None,
            moves_prices: true,
            tried_prices: Vec::new(),
            bound: f64::INFINITY,
            infeasible: false,
            gap,
            work: 0,
        }
    }

    /// One that keeps the prices of its first request, so that its bound is linear in the budgets.
    pub fn at_fixed_prices(compiled: &'a CompiledModel) -> Self {
        Self {
            moves_prices: false,
            ..Self::new(compiled, 0.0)
        }
    }

    /// The bound in the model's own sense, if there is one and a policy for it to apply to.
    pub fn model_bound(&self) -> Option<f64> {
        (self.bound.is_finite() && !self.infeasible).then(|| self.compiled.model_value(self.bound))
    }

    /// Whether there is nothing more to search for: no policy keeps the budgets, or the bound is within the
    /// gap of the objective that one has `reached`. `size` is the order of magnitude that this can have.
    pub fn is_closed(&self, reached: Option<f64>, size: f64) -> bool {
        let near = |reached: f64| {
            let [bound, value] =
                [self.bound, reached].map(|total| self.compiled.model_value(total).abs());
            self.bound - reached <= self.gap * bound.max(value) + 1e-10 * size
        };
        self.infeasible || (self.bound.is_finite() && reached.is_some_and(near))
    }

    /// The weight of each payoff in what is being bounded, once there is a bound: 1 for the reward, or 0 while no
    /// policy is feasible, and then the negated prices.
    pub fn weights(&self) -> Option<Vec<f64>> {
        Some(self.upper.as_ref()?.lagrangian.weights())
    }

    /// Makes sure that there is a bound, and that it is of the kind that the request needs.
    pub fn prepare(&mut self, request: &Request, stop: &dyn Fn() -> bool) {
        let has_reward = request.reached.is_some();
        let mut wanted = Lagrangian {
            has_reward,
            prices: request.prices.to_vec(),
        };
        if !has_reward {
            wanted.prices = unit_prices(self.compiled, request.prices);
        }
        let upper = match &mut self.upper {
            None => {
                self.tried_prices.clone_from(&wanted.prices);
                (self.upper).insert(UpperBound::new(
                    self.compiled,
                    wanted,
                    self.moves_prices,
                    stop,
                ))
            }
            Some(upper) if upper.lagrangian.has_reward != has_reward => {
                self.tried_prices.clone_from(&wanted.prices);
                let gap = upper.steering(f64::NEG_INFINITY, None).gap;
                upper.switch_to(wanted, gap, stop);
                upper
            }
            Some(upper) => {
                let differs =
                    |(new, old): (&f64, &f64)| (new - old).abs() > TRIED_PRICE_CHANGE * old;
                if wanted.prices.iter().zip(&self.tried_prices).any(differs) {
                    self.tried_prices.clone_from(&wanted.prices);
                    upper.suggestion = Some(wanted.prices);
                }
                upper
            }
        };
        if has_reward && self.bound == f64::INFINITY {
            self.bound = upper.graph.problem.trivial_bound();
        }
        self.record();
    }

    /// Tightens the bound. `lower_bound` is for the [weights](Self::weights), and is dropped when those move.
    pub fn improve(
        &mut self,
        request: &Request,
        mut lower_bound: Option<&mut LowerBound>,
        stop: &dyn Fn() -> bool,
    ) {
        let until = self.work.saturating_add(request.work);
        self.prepare(request, stop);
        let weights = self.weights();
        let reached = request.reached.filter(|reached| reached.is_finite());
        while self.work < until && !self.is_closed(reached, 0.0) && !stop() {
            if self.weights() != weights {
                lower_bound = None;
            }
            let Some(upper) = &mut self.upper else { break };
            let mut steering =
                upper.steering(request.reached.unwrap_or(0.0), lower_bound.as_deref_mut());
            upper.advance(&mut steering, stop);
            self.record();
        }
    }

    /// Paths of beliefs along the optimistic policy for the [weights](Self::weights), until there are so `many` or
    /// the request's work is done. The last may be cut short by that. There are none before the first bound.
    pub fn paths(
        &mut self,
        request: &Request,
        many: usize,
        mut lower_bound: Option<&mut LowerBound>,
        rng: &mut ChaCha8Rng,
        stop: &dyn Fn() -> bool,
    ) -> Vec<BeliefPath> {
        let (until, mut paths) = (self.work.saturating_add(request.work), Vec::new());
        let Some(upper) = &mut self.upper else {
            return paths;
        };
        let is_over = |work: u64| work > until || stop();
        for _ in 0..many {
            let steering =
                upper.steering(request.reached.unwrap_or(0.0), lower_bound.as_deref_mut());
            paths.push(upper.sample_path(steering, rng, &is_over));
            if is_over(upper.graph.work) {
                break;
            }
        }
        self.work = upper.graph.work;
        paths.retain(|path| !path.is_empty());
        paths
    }

    fn record(&mut self) {
        if let Some(upper) = &self.upper {
            match upper.lagrangian.has_reward {
                true => self.bound = self.bound.min(upper.value()),
                false => self.infeasible |= upper.value() < -LEAST_VIOLATION * upper.graph.sizes[0],
            }
            self.work = upper.graph.work;
        }
    }
}

/// Without the reward only the ratios of the prices matter. They are scaled so that the priced costs are of the
/// reward's order of magnitude, and are all taken alike if there are none.
fn unit_prices(compiled: &CompiledModel, prices: &[f64]) -> Vec<f64> {
    let problem = BoundedProblem::new(compiled);
    let natural = |budget: usize| problem.size(0) / problem.size(1 + budget);
    let total: f64 = (0..prices.len()).map(|k| prices[k] / natural(k)).sum();
    let price = |k: usize| match total > 0.0 {
        true => prices[k] / total,
        false => natural(k) / prices.len() as f64,
    };
    (0..prices.len()).map(price).collect()
}
