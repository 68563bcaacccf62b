//! One line of the search: rounds of growing, stepping and pruning, with restarts.

use std::ops::Range;
use std::time::Instant;

use rand::RngExt;

use super::blind::Blind;
use super::certify::{Certified, certify};
use super::grow::{Allowance, grow};
use super::optimizer::{LocalOptimizer, Position};
use super::sampler::BeliefSampler;
use super::table::lagrangian;
use crate::Result;
use crate::controller::chain::{EvaluatedGraph, PolicyGraph};
use crate::run::Context;
use crate::run::Rank;

/// The search works this many times as long as it took to certify, before it certifies again.
const CERTIFYING_PAUSE: u64 = 15;

/// A walker restarts after this many rounds in a row that change nothing.
const IDLE_ROUNDS: u32 = 12;
/// It also restarts after this many rounds without a notable rise, beyond as many as the rises took.
const PATIENCE: usize = 25;
/// The share of restarts that begin from nothing.
const FRESH_STARTS: f64 = 0.35;
/// The least and the most growth in a round, as a share of the controller.
const GROWTH: Range<f64> = 0.05..0.4;
/// The longest path of the first round. It doubles for a few rounds.
const FIRST_DEPTH: usize = 6;
/// How far the logarithm of each price may be off during growth.
const PRICE_JITTER: f64 = 0.2;
/// The mean loss that a round may have and still be taken, as a share of the typical change.
const TEMPERATURE: f64 = 0.7;

pub(super) struct SearchWorker<'a> {
    context: &'a Context<'a>,
    blind: &'a Blind,
    optimizer: LocalOptimizer<'a>,
    sampler: BeliefSampler,
    /// Where the next round starts.
    current: EvaluatedGraph,
    /// The best since the last restart.
    peak: EvaluatedGraph,
    /// The best of all, until it has been certified.
    pending: Option<Position>,
    record: Rank,
    pub certified: Option<Certified>,
    next_certificate: u64,
    life: Life,
    pub rounds: usize,
    /// The typical change of the objective in a round.
    unrest: f64,
}

/// What has happened since the last restart.
#[derive(Clone, Copy, Default)]
struct Life {
    rounds: usize,
    /// The round that last raised the peak notably.
    raised_at: usize,
    /// The rounds in a row that changed nothing.
    idle: u32,
    /// The work of the last round outside growth.
    upkeep: u64,
}

impl Life {
    fn is_over(self) -> bool {
        self.idle > IDLE_ROUNDS || self.rounds > PATIENCE + 2 * self.raised_at
    }
}

impl<'a> SearchWorker<'a> {
    /// Starts from `graph`, or else from the best blind controller. One that is within the limits
    /// counts as it is, so that the result is never worse.
    pub fn new(
        context: &'a Context<'a>,
        blind: &'a Blind,
        graph: Option<PolicyGraph>,
    ) -> Result<Self> {
        let (mut optimizer, limit) = (LocalOptimizer::new(context, 0), context.node_limit());
        let point = optimizer
            .problem
            .workspace
            .evaluate(graph.unwrap_or_else(|| blind.best_graph(context)), None);
        let mut first = optimizer.position(point, limit);
        if first.rank == Rank::WORST {
            first = optimizer.settle(first.point, limit);
        }
        if first.rank == Rank::WORST {
            let point = optimizer
                .problem
                .workspace
                .evaluate(blind.best_graph(context), None);
            first = optimizer.position(point, limit);
        }
        let mut worker = Self::at(blind, optimizer, &first.point);
        worker.judge(first);
        worker.certify()?;
        Ok(worker)
    }

    /// Goes on from another walker's best, with random numbers of its own.
    pub fn following(
        context: &'a Context<'a>,
        blind: &'a Blind,
        stream: u64,
        best: &Certified,
    ) -> Self {
        let mut worker = Self::at(blind, LocalOptimizer::new(context, stream), &best.point);
        worker.optimizer.prices.clone_from(&best.exact.prices);
        (worker.optimizer.peak, worker.record) = (best.exact.rank, best.exact.rank);
        worker
    }

    fn at(blind: &'a Blind, optimizer: LocalOptimizer<'a>, point: &EvaluatedGraph) -> Self {
        let context = optimizer.problem.workspace.context;
        Self {
            context,
            blind,
            optimizer,
            sampler: BeliefSampler::new(context.compiled, &context.sizes),
            current: point.clone(),
            peak: point.clone(),
            pending: None,
            record: Rank::WORST,
            certified: None,
            next_certificate: 0,
            life: Life::default(),
            rounds: 0,
            unrest: 0.0,
        }
    }

    pub fn work(&self) -> u64 {
        self.optimizer.problem.workspace.work()
    }

    /// The work of the latest round, outside growth.
    pub fn upkeep(&self) -> u64 {
        self.life.upkeep
    }

    /// Runs rounds until the work reaches `until`.
    pub fn advance(&mut self, until: u64) -> Result<()> {
        while self.work() < until && !self.context.must_stop(false) {
            if self.life.is_over() {
                self.restart();
            }
            let began = Instant::now();
            self.round();
            // A round cannot stop at once, and a twelfth of it, tripled, covers its longest part.
            self.context.reserve(began.elapsed() / 12);
            let value = |best: &Position| self.context.compiled.model_value(best.rank.objective);
            let on_target =
                |best: &Position| best.rank.is_feasible() && self.context.is_on_target(value(best));
            if self.work() >= self.next_certificate || self.pending.as_ref().is_some_and(on_target)
            {
                self.certify()?;
            }
        }
        Ok(())
    }

    fn round(&mut self) {
        self.life.rounds += 1;
        self.rounds += 1;
        let grown = self.grow();
        if grown.is_none() && self.life.idle > 0 {
            self.life.idle += 1;
            return;
        }
        let before = self.work();
        self.optimizer.ascent.set_prices(&self.optimizer.prices);
        let point = self
            .optimizer
            .climb(grown.unwrap_or_else(|| self.current.clone()), 2);
        let position = self.optimizer.settle(point, self.context.node_limit());
        self.life.upkeep = self.work() - before;
        self.judge(position);
    }

    /// Grows by a random amount at prices near the steady ones, and looks longer after idle rounds.
    fn grow(&mut self) -> Option<EvaluatedGraph> {
        let (limit, width) = (self.context.node_limit(), self.current.graph.width());
        let LocalOptimizer {
            problem, prices, ..
        } = &mut self.optimizer;
        let jitter = |price: &f64| {
            price * (problem.workspace.rng.random_range(-1.0..1.0) * PRICE_JITTER).exp()
        };
        let weights = lagrangian(prices.iter().map(jitter));
        let share = problem
            .workspace
            .rng
            .random_range(GROWTH.start.ln()..GROWTH.end.ln())
            .exp();
        let room = limit.saturating_sub(width).min(4 + width);
        let allowance = Allowance {
            depth: FIRST_DEPTH << (self.life.rounds - 1 + self.life.idle as usize).min(5),
            work: (self.life.upkeep / 3 + 10_000) << self.life.idle.min(6),
            nodes: ((share * limit.min(4 * width) as f64) as usize)
                .max(room)
                .max(2),
        };
        grow(
            &mut problem.workspace,
            &mut self.current,
            weights,
            self.blind,
            &mut self.sampler,
            allowance,
        )
    }

    /// Keeps the records, and moves to the new position unless it is clearly worse.
    fn judge(&mut self, position: Position) {
        let (new, peak) = (position.rank, self.optimizer.peak);
        let trifle = self.optimizer.trifle(self.current.totals.objective);
        let change = self.optimizer.worth(&position.point.totals)
            - self.optimizer.worth(&self.current.totals);
        self.life.idle = if change.abs() <= trifle && peak.is_feasible() {
            self.life.idle + 1
        } else {
            0
        };
        if peak.is_feasible() {
            self.unrest += 0.1 * (change.abs().min(10.0 * self.unrest + trifle) - self.unrest);
        }
        if new.beats(peak, 100.0 * trifle) {
            self.life.raised_at = self.life.rounds;
        }
        if new.beats(peak, 0.0) {
            (self.optimizer.peak, self.peak) = (new, position.point.clone());
        }
        let luck = -self
            .optimizer
            .problem
            .workspace
            .rng
            .random_range(1e-9..1.0_f64)
            .ln();
        let acceptable = !peak.is_feasible()
            || new.beats(peak, 0.0)
            || change > -trifle - TEMPERATURE * luck * self.unrest;
        if acceptable && new != Rank::WORST {
            self.current = position.point.clone();
        }
        if new.beats(self.record, trifle) {
            (self.record, self.pending) = (new, Some(position));
        }
    }

    /// Starts again, from nothing or from a part of the peak.
    fn restart(&mut self) {
        let problem = &mut self.optimizer.problem;
        let kept = (self.peak.graph.width() as f64 * problem.workspace.rng.random_range(0.2..0.8))
            as usize;
        let position = if problem.workspace.rng.random_bool(FRESH_STARTS) {
            let blind = problem
                .workspace
                .evaluate(self.blind.best_graph(self.context), None);
            self.optimizer.position(blind, 1)
        } else {
            self.optimizer.settle(self.peak.clone(), kept.max(1))
        };
        self.optimizer.peak = Rank::WORST;
        self.judge(position);
        self.life = Life::default();
        self.sampler.restart();
    }

    /// Makes the best controller exact, if that has not been done.
    pub fn certify(&mut self) -> Result<()> {
        let Some(best) = self.pending.take() else {
            return Ok(());
        };
        let (
            before,
            LocalOptimizer {
                problem, ascent, ..
            },
        ) = (self.work(), &mut self.optimizer);
        let found = certify(problem, ascent, &best.point, &best.prices)?;
        self.next_certificate = before + CERTIFYING_PAUSE * (self.work() - before);
        self.context.announce(found.exact.summary(), None);
        let kept = self
            .certified
            .take()
            .filter(|old| !found.exact.beats(&old.exact, 0.0))
            .unwrap_or(found);
        self.record = kept.exact.rank;
        self.certified = Some(kept);
        Ok(())
    }
}
