//! The search for a large controller: policy iteration at moving prices, and the lottery between its results.

use std::time::{Duration, Instant};

use super::blind::Blind;
use super::certify::{Certified, Exact};
use super::lottery::LotteryPool;
use super::optimizer::LocalOptimizer;
use super::policy_iteration::PolicyIteration;
use super::sampler::Waypoint;
use super::tuning::*;
use crate::Result;
use crate::controller::chain::{Accuracy, ChainSolver};
use crate::model::lowering::Criterion;
use crate::pga::Values;
use crate::run::{Context, Rank};

pub(super) struct IterationWorker<'a> {
    context: &'a Context<'a>,
    iteration: PolicyIteration<'a>,
    pool: LotteryPool<'a>,
    prices: Vec<f64>,
    /// Takes the gradient steps on the lottery.
    optimizer: LocalOptimizer<'a>,
    /// Evaluates what is too large for those.
    solver: ChainSolver<'a>,
    pub certified: Certified,
    /// Whether the lottery has improved since it was last certified.
    is_pending: bool,
    next_certificate: u64,
    /// How long the latest certificate took, and for how many packs.
    certificate_time: (Duration, usize),
    /// Paths for the next round to back up along.
    pub guides: Vec<Vec<Waypoint>>,
    pub rounds: usize,
}

impl<'a> IterationWorker<'a> {
    /// Goes on from `best`.
    pub fn new(context: &'a Context<'a>, blind: &'a Blind, best: &Certified) -> Self {
        let mut optimizer = LocalOptimizer::new(context, LOTTERY_STREAM);
        let mut point = best.point.clone();
        optimizer.problem.workspace.solver.solve_values(&mut point);
        let steady = |(budget, price): (usize, &f64)| match best.exact.rank.is_feasible() {
            true => *price,
            false => price.min(context.natural_price(budget)),
        };
        let prices: Vec<f64> = best.exact.prices.iter().enumerate().map(steady).collect();
        let mut pool = LotteryPool::new(context);
        pool.offer(point.totals.clone(), prices.is_empty(), || {
            point.graph.clone()
        });
        Self {
            context,
            iteration: PolicyIteration::new(context, blind, &point, &prices),
            pool,
            prices,
            optimizer,
            solver: ChainSolver::new(
                context.compiled,
                match context.compiled.criterion {
                    Criterion::Discounted => Accuracy::Rough(COLUMN_ACCURACY),
                    // Only then are the totals the true ones, and not those under the working discount.
                    _ => Accuracy::Tight,
                },
            ),
            certified: best.clone(),
            is_pending: false,
            next_certificate: 0,
            certificate_time: (Duration::ZERO, 1),
            guides: Vec::new(),
            rounds: 0,
        }
    }

    pub fn work(&self) -> u64 {
        self.iteration.work() + self.optimizer.problem.workspace.work() + self.solver.work
    }

    /// The best rank so far, which may be an estimate.
    pub fn rank(&self) -> Rank {
        let (estimate, exact) = (self.pool.rank(), self.certified.exact.rank);
        let is_allowed = self.context.options.nodes.is_none() || !self.is_small();
        if self.is_pending && is_allowed && estimate.beats(exact, 0.0) {
            estimate
        } else {
            exact
        }
    }

    pub fn is_stalled(&self) -> bool {
        self.iteration.is_stalled
    }

    pub fn is_spent(&self) -> bool {
        self.iteration.is_spent()
    }

    /// Whether gradient steps on its controller take moments.
    pub fn is_small(&self) -> bool {
        self.iteration.packs() <= STEPPED_PACKS
    }

    /// Runs rounds until the work reaches `until`. A policy that comes within the gap of `bound` is certified at once.
    pub fn advance(&mut self, until: u64, bound: f64) -> Result<()> {
        let context = self.context;
        // Certificates are paced by their own rule, and do not hold up the rounds.
        while self.iteration.work() < until && !context.must_stop(false) {
            self.rounds += 1;
            self.iteration
                .round(&self.prices, std::mem::take(&mut self.guides));
            if context.must_stop(false) {
                break;
            }
            self.is_pending |= self.pool.offer(self.iteration.totals(), false, || {
                self.iteration.to_policy_graph()
            });
            self.move_prices();
            let (took, packs) = self.certificate_time;
            context.reserve(took.mul_f64(self.iteration.packs() as f64 / packs as f64) / 2);
            let is_enough = |reached: f64| {
                context.is_on_target(context.compiled.model_value(reached))
                    || bound - reached <= context.options.gap * context.scale(reached)
            };
            if self.work() >= self.next_certificate
                || self.pool.rank().reached().is_some_and(is_enough)
            {
                self.certify()?;
            }
        }
        Ok(())
    }

    /// Moves the prices towards the lottery's multipliers. Those jump from one extreme to the other while the
    /// controller still improves, so a step is limited, as in stabilised column generation.
    fn move_prices(&mut self) {
        let (wanted, is_feasible) = self.pool.prices();
        let pace = if self.iteration.is_stalled {
            1.0
        } else {
            PRICE_PACE
        };
        for (budget, (price, wanted)) in self.prices.iter_mut().zip(wanted).enumerate() {
            let natural = self.context.natural_price(budget);
            *price = match *price {
                _ if wanted == 0.0 && *price < LEAST_PRICE * natural => 0.0,
                0.0 if is_feasible => wanted.min(natural),
                0.0 => FIRST_PRICE * natural,
                known if is_feasible || wanted == 0.0 => {
                    known
                        * (wanted / known)
                            .clamp(1.0 / PRICE_STEP, PRICE_STEP)
                            .powf(pace)
                }
                known => (known * PRICE_STEP).min(natural / LEAST_PRICE),
            };
        }
    }

    /// Makes the lottery exact, if it has improved and there is time. After an interruption only a brief evaluation is waited for.
    pub fn finish(&mut self) -> Result<()> {
        let (took, packs) = self.certificate_time;
        let expected = took.mul_f64(self.iteration.packs() as f64 / packs as f64);
        if expected > self.context.time_to_finish() {
            Ok(())
        } else {
            self.certify()
        }
    }

    fn certify(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.is_pending) {
            return Ok(());
        }
        let (before, began) = (self.work(), Instant::now());
        let found = if self.is_small() {
            self.step_and_certify()?
        } else {
            self.certify_lottery()?
        };
        self.next_certificate = before + ITERATION_CERTIFYING_PAUSE * (self.work() - before);
        self.certificate_time = (began.elapsed(), self.iteration.packs().max(1));
        if let Some(found) = found.filter(|found| found.exact.beats(&self.certified.exact, 0.0)) {
            self.context.announce(found.exact.summary(), None);
            self.certified = found;
        }
        Ok(())
    }

    /// Projected gradient ascent from the lottery, which may also mix within nodes, and keeps the budgets.
    fn step_and_certify(&mut self) -> Result<Option<Certified>> {
        self.optimizer.peak = Rank {
            violation: 0.0,
            objective: f64::NEG_INFINITY,
        };
        let position = self.optimizer.admit(self.pool.lottery(), &self.prices);
        let better =
            position.filter(|position| position.rank.beats(self.certified.exact.rank, 0.0));
        better
            .map(|position| self.optimizer.certify(&position))
            .transpose()
    }

    /// The lottery as it is. Its shares come from solved totals, so it keeps the budgets without a step.
    fn certify_lottery(&mut self) -> Result<Option<Certified>> {
        let (context, solver) = (self.context, &mut self.solver);
        if !self.prices.is_empty() {
            self.pool.aim_inside(10.0 * COLUMN_ACCURACY);
            self.pool
                .verify(|graph| solver.evaluate(graph.clone(), [], None).totals);
        }
        let lottery = self.pool.lottery();
        if lottery.width() > context.options.nodes.unwrap_or(usize::MAX)
            || !self.pool.rank().beats(self.certified.exact.rank, 0.0)
        {
            return Ok(None);
        }
        let exact = Exact::new(
            context,
            solver,
            lottery.to_controller(context.compiled)?,
            self.prices.clone(),
        )?;
        if self.prices.is_empty() {
            self.pool.verify(|_| Values {
                objective: exact.rank.objective,
                constraints: Vec::new(),
            });
        }
        // Keeping this controller's chain would take as much memory as the search itself, so the last small one stands in for it.
        let point = self.certified.point.clone();
        Ok(Some(Certified { exact, point }))
    }
}
