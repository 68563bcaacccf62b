//! The search for a large controller: policy iteration at moving prices, and the lottery between its results.

use std::time::{Duration, Instant};

use rand::RngExt;

use super::blind::Blind;
use super::certify::{Certified, Exact};
use super::lottery::{LotteryPool, Verification};
use super::optimizer::LocalOptimizer;
use super::policy_iteration::PointBasedIteration;
use super::prices::MovingPrices;
use super::sampler::Waypoint;
use super::tuning::*;
use super::workspace::solver_with_deadline;
use crate::controller::chain::{Accuracy, ChainSolver, PolicyGraph};
use crate::run::{Context, Rank};
use crate::{Error, Result};

pub(super) struct IterationWorker<'a> {
    context: &'a Context<'a>,
    blind: &'a Blind,
    iteration: PointBasedIteration<'a>,
    pool: LotteryPool<'a>,
    prices: MovingPrices,
    /// Takes the gradient steps on the lottery.
    optimizer: LocalOptimizer<'a>,
    /// Evaluates the lottery and its controllers.
    solver: ChainSolver<'a>,
    pub certified: Certified,
    /// Whether the lottery has improved since it was last certified.
    is_pending: bool,
    /// Whether the latest certificate fell well short of the estimate: the sweeps are too slow for this chain.
    pub is_misled: bool,
    next_certificate: u64,
    /// What the latest certificate took for each pack of the controller: in seconds, and in work.
    certificate_cost: (f64, f64),
    /// The packs that it had then.
    certified_packs: usize,
    /// The share by which it aims inside the budgets, while its controller is large and none is known to keep them.
    margin: f64,
    /// Paths for the next round to back up along.
    pub guides: Vec<Vec<Waypoint>>,
    pub rounds: usize,
    /// The work before the latest adoption or restart.
    earlier_work: u64,
}

impl<'a> IterationWorker<'a> {
    /// Goes on from `best`.
    pub fn new(context: &'a Context<'a>, blind: &'a Blind, best: &Certified) -> Self {
        let mut optimizer = LocalOptimizer::new(context, LOTTERY_STREAM);
        let mut point = best.point.clone();
        optimizer.problem.workspace.solver.solve_values(&mut point);
        // Far from the budgets a multiplier pays for the way back, and says nothing of the prices there.
        let is_near = best.exact.rank.is_feasible()
            || (best.exact.rank.violation < WARM_REACH && point.graph.width() > MANY_NODES);
        let steady = |(budget, price): (usize, &f64)| match is_near {
            true => *price,
            false => price.min(context.natural_price(budget)),
        };
        let prices: Vec<f64> = best.exact.prices.iter().enumerate().map(steady).collect();
        let (mut pool, payoffs) = (LotteryPool::new(context), 1.0 + prices.len() as f64);
        pool.offer(point.totals.clone(), || point.graph.clone());
        Self {
            context,
            blind,
            iteration: PointBasedIteration::new(
                context,
                blind,
                &point,
                &prices,
                context.options.seed,
            ),
            pool,
            prices: MovingPrices::new(prices),
            optimizer,
            solver: solver_with_deadline(context, Accuracy::Tight),
            certified: best.clone(),
            is_pending: false,
            is_misled: false,
            next_certificate: 0,
            certificate_cost: (payoffs * FIRST_CERTIFICATE.0, payoffs * FIRST_CERTIFICATE.1),
            certified_packs: usize::MAX,
            margin: FIRST_MARGIN,
            guides: Vec::new(),
            rounds: 0,
            earlier_work: 0,
        }
    }

    /// Goes on from `best` instead, which another search has found.
    pub fn adopt(&mut self, best: &Certified) {
        let (rounds, earlier_work) = (self.rounds, self.work());
        *self = Self {
            rounds,
            earlier_work,
            next_certificate: self.next_certificate,
            ..Self::new(self.context, self.blind, best)
        };
    }

    /// Leaves a local optimum by starting from the best blind controller, with other random numbers.
    fn restart(&mut self) {
        self.go_on_from(self.blind.best_graph(self.context));
    }

    /// Where a budget has increasing returns, the best lottery is between a large controller and doing nothing, and at its
    /// prices the two tie. A round then drops the whole controller. It is taken up again, at prices that stay below those.
    fn recover(&mut self) {
        let Some(largest) = self.pool.largest().filter(|graph| {
            !self.prices.now.is_empty()
                && graph.nodes.len() > COLLAPSE * self.iteration.nodes().max(1)
        }) else {
            return;
        };
        let largest = largest.clone();
        self.prices.back_off(self.pool.rank().objective);
        self.go_on_from(largest);
    }

    fn go_on_from(&mut self, graph: PolicyGraph) {
        let (context, workspace) = (self.context, &mut self.optimizer.problem.workspace);
        let mut point = workspace.evaluate(graph, None);
        workspace.solver.solve_values(&mut point);
        self.earlier_work += self.iteration.work();
        self.iteration = PointBasedIteration::new(
            context,
            self.blind,
            &point,
            &self.prices.now,
            workspace.rng.random(),
        );
    }

    /// The work of the rounds alone.
    fn iteration_work(&self) -> u64 {
        self.earlier_work + self.iteration.work()
    }

    pub fn work(&self) -> u64 {
        self.iteration_work() + self.optimizer.problem.workspace.work() + self.solver.work
    }

    /// The best rank so far, which may be an estimate.
    pub fn rank(&self) -> Rank {
        let (estimate, exact) = (self.pool.rank(), self.certified.exact.rank);
        let is_allowed =
            !self.is_misled && (self.context.options.nodes.is_none() || !self.is_small());
        if self.is_pending && is_allowed && estimate.beats(exact, 0.0) {
            estimate
        } else {
            exact
        }
    }

    /// About how long a certificate would take now.
    fn finishing_time(&self) -> Duration {
        Duration::from_secs_f64(self.certificate_cost.0 * self.iteration.packs() as f64)
    }

    /// The same in work. Under budgets the next lottery may have more controllers than the last, and a large
    /// controller's work for each pack rises with about the square root of its size, since it has more links and traps.
    pub fn finishing_work(&self) -> u64 {
        let lotteries = match self.prices.now.is_empty() {
            true => 1.0,
            false => LONGER_LOTTERY,
        };
        let packs = self.iteration.packs() as f64;
        let growth = packs / self.certified_packs.max(STEPPED_PACKS) as f64;
        (lotteries * growth.max(1.0).sqrt() * self.certificate_cost.1 * packs) as u64
    }

    pub fn is_stalled(&self) -> bool {
        self.iteration.idle_rounds >= STALLED_ROUNDS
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
        while self.iteration_work() < until && !context.must_stop(false) {
            if self.is_spent() && self.iteration.idle_rounds > RESTART_ROUNDS {
                self.restart();
            }
            self.rounds += 1;
            let size = self.iteration.nodes();
            self.iteration
                .round(&self.prices.now, std::mem::take(&mut self.guides), bound);
            if context.must_stop(false) {
                break;
            }
            if !self.is_small() && !self.certified.exact.rank.is_feasible() {
                self.pool.aim_inside(self.margin);
            }
            let totals = self.iteration.totals();
            let graph = || self.iteration.to_policy_graph();
            self.is_pending |= self.pool.offer(totals.clone(), graph);
            if size > COLLAPSE * self.iteration.nodes().max(1) && self.pool.is_feasible() {
                self.recover();
            }
            let is_idle = self.iteration.idle_rounds > 0;
            self.prices.follow(context, &self.pool, &totals, is_idle);
            // The reserve is three times what it is told.
            context.reserve(self.finishing_time() / 2);
            let is_enough = |reached: f64| {
                context.is_on_target(context.compiled.model_value(reached))
                    || bound - reached <= context.options.gap * context.scale(reached)
            };
            // Until the budgets are kept, an exact evaluation would only say that they are not.
            let is_due = (self.work() >= self.next_certificate || self.has_stalled_far_ahead())
                && self.pool.is_feasible()
                && self.is_worth_certifying();
            if is_due || (self.pool.is_feasible() && is_enough(self.pool.rank().objective)) {
                self.certify()?;
            }
        }
        Ok(())
    }

    /// Whether the rounds have stopped gaining at a lottery that is much better than the certified one. Waiting brings nothing then.
    fn has_stalled_far_ahead(&self) -> bool {
        let known = self.certified.exact.rank;
        let lead = MISLEADING_ERROR * self.context.scale(known.objective);
        self.is_stalled() && !self.is_misled && self.pool.rank().beats(known, lead)
    }

    /// Not if it would replace a large controller, by a lottery that may be twice as large, for next to no gain.
    fn is_worth_certifying(&self) -> bool {
        let (context, known) = (self.context, &self.certified.exact);
        let least = context.options.gap.min(NOTABLE_GAIN) * context.scale(known.rank.objective);
        known.controller.node_count() <= MANY_NODES || self.pool.rank().beats(known.rank, least)
    }

    /// Makes the lottery exact, if it has improved and there is time. After an interruption only a brief evaluation is waited for.
    pub fn finish(&mut self) -> Result<()> {
        if self.finishing_time() / UNINTERRUPTED_PART > self.context.time_to_finish()
            || !self.is_worth_certifying()
        {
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
        let (options, lottery) = (self.context.options, self.pool.lottery());
        let fits = lottery.width() <= options.nodes.unwrap_or(usize::MAX);
        if fits {
            let estimate = self.pool.rank();
            match self.certify_lottery() {
                // A controller that cannot be evaluated exactly is passed over. Those before it could be.
                Err(Error::NoConvergence(_) | Error::Interrupted) => {}
                found => self.keep(found?),
            }
            if !self.is_small() {
                self.margin = (2.0 * self.margin).min(MOST_MARGIN);
            }
            self.is_misled = estimate.beats(
                self.certified.exact.rank,
                MISLEADING_ERROR * self.context.scale(estimate.objective),
            );
        }
        self.certified_packs = self.iteration.packs().max(1);
        let packs = self.certified_packs as f64;
        self.certificate_cost = (
            began.elapsed().as_secs_f64() / packs,
            (self.work() - before) as f64 / packs,
        );
        // Steps take far longer than rounds, so they wait until those have stopped gaining.
        let wants_steps = !fits || (self.is_stalled() && !self.prices.now.is_empty());
        if wants_steps && self.is_small() && !self.context.must_stop(false) {
            let found = self.step_and_certify(lottery)?;
            self.keep(found);
        }
        self.next_certificate = before + ITERATION_CERTIFYING_PAUSE * (self.work() - before);
        Ok(())
    }

    fn keep(&mut self, found: Option<Certified>) {
        if let Some(found) = found.filter(|found| found.exact.beats(&self.certified.exact, 0.0)) {
            self.context.announce(found.exact.summary(), None);
            self.certified = found;
        }
    }

    /// The lottery as it is. Its shares come from solved totals, so it keeps the budgets without a step.
    fn certify_lottery(&mut self) -> Result<Option<Certified>> {
        let (context, compiled, is_small) = (self.context, self.context.compiled, self.is_small());
        let scale = context.scale(self.pool.rank().objective);
        self.pool.aim_inside(0.0);
        self.pool.verify(|graph| {
            let (controller, before) = (graph.to_controller(compiled)?, self.solver.work);
            let exact = Exact::new(context, &mut self.solver, controller, Vec::new())?;
            if compiled.must_end && compiled.model.horizon().is_none() {
                *graph = PolicyGraph::from_controller(compiled, &exact.controller);
            }
            let took = (self.solver.work - before) as f64;
            Ok((exact.rank != Rank::WORST).then(|| Verification {
                evaluation: exact.evaluation,
                least_gain: (!is_small).then_some(VERIFIED_GAIN * took * scale),
            }))
        })?;
        let lottery = self.pool.lottery();
        let is_better = lottery.width() <= context.options.nodes.unwrap_or(usize::MAX)
            && self.pool.rank().beats(self.certified.exact.rank, 0.0);
        let Some(evaluation) = self.pool.evaluation().filter(|_| is_better) else {
            return Ok(None);
        };
        let (controller, prices) = (lottery.to_controller(compiled)?, self.prices.now.clone());
        let exact = Exact::evaluated(context, controller, evaluation, prices);
        // A large controller's chain would take as much memory as the search itself, so the last small one stands in for it.
        let point = match is_small {
            true => self.optimizer.problem.workspace.evaluate(lottery, None),
            false => self.certified.point.clone(),
        };
        Ok(Some(Certified { exact, point }))
    }

    /// Projected gradient ascent from the lottery, which can also mix within nodes, after pruning it to the node limit.
    fn step_and_certify(&mut self, lottery: PolicyGraph) -> Result<Option<Certified>> {
        let optimizer = &mut self.optimizer;
        optimizer.peak = Rank {
            violation: 0.0,
            objective: f64::NEG_INFINITY,
        };
        optimizer.set_prices(&self.prices.now);
        let point = optimizer.problem.workspace.evaluate(lottery, None);
        let position = optimizer.settle(point, self.context.options.nodes.unwrap_or(usize::MAX));
        let is_better = position.rank.beats(self.certified.exact.rank, 0.0);
        is_better.then(|| optimizer.certify(&position)).transpose()
    }
}
