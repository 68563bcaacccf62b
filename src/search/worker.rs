//! Iterated local search on a controller of limited size: rounds of growing, stepping and pruning, with restarts.

use std::time::Instant;

use rand::RngExt;

use super::blind::Blind;
use super::certify::Certified;
use super::grow::{Growth, GrowthAllowance, grow};
use super::optimizer::{LocalOptimizer, Position};
use super::path_kinds::Depth;
use super::rounding::mutated;
use super::table::lagrangian;
use super::tuning::*;
use crate::Result;
use crate::controller::chain::EvaluatedGraph;
use crate::run::Context;
use crate::run::Rank;

pub(super) struct SearchWorker<'a> {
    context: &'a Context<'a>,
    blind: &'a Blind,
    optimizer: LocalOptimizer<'a>,
    growth: Growth,
    /// Where the next round starts.
    current: EvaluatedGraph,
    /// The best since the last restart.
    peak: EvaluatedGraph,
    /// The best of all, until it has been certified.
    pending: Option<Position>,
    record: Rank,
    pub certified: Option<Certified>,
    next_certificate: u64,
    granted: u64,
    life: Life,
    pub rounds: usize,
    /// The typical change of the objective in a round.
    typical_change: f64,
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
        self.idle > IDLE_ROUNDS || self.rounds > RESTART_ROUNDS + 2 * self.raised_at
    }
}

/// Whether a controller is within the local search's node limit.
pub(super) fn fits(context: &Context, best: &Certified) -> bool {
    let limit = context.node_limit();
    best.exact.controller.node_count() <= limit * context.compiled.steps()
        && best.point.graph.width() <= limit
}

impl<'a> SearchWorker<'a> {
    /// Goes on from `best` with random numbers of its own, and prunes it first if it has too many nodes.
    pub fn new(context: &'a Context<'a>, blind: &'a Blind, stream: u64, best: &Certified) -> Self {
        let mut worker = Self::at(blind, LocalOptimizer::new(context, stream), &best.point);
        if fits(context, best) {
            worker.adopt(best);
            return worker;
        }
        let optimizer = &mut worker.optimizer;
        optimizer.set_prices(&best.exact.prices);
        let point = match best.point.cells.packs <= STEPPED_PACKS {
            true => best.point.clone(),
            false => optimizer
                .problem
                .workspace
                .evaluate(blind.best_graph(context), None),
        };
        let position = optimizer.settle(point, context.node_limit());
        (worker.current, worker.peak) = (position.point.clone(), position.point.clone());
        worker.judge(position);
        worker
    }

    /// Goes on from another search's controller, which must be within the node limit.
    pub fn adopt(&mut self, best: &Certified) {
        (self.current, self.peak) = (best.point.clone(), best.point.clone());
        self.optimizer.prices.clone_from(&best.exact.prices);
        (self.optimizer.peak, self.record) = (best.exact.rank, best.exact.rank);
        (self.life.raised_at, self.pending) = (self.life.rounds, None);
    }

    /// The best rank so far, which may not have been certified yet.
    pub fn rank(&self) -> Rank {
        self.record
    }

    fn at(blind: &'a Blind, optimizer: LocalOptimizer<'a>, point: &EvaluatedGraph) -> Self {
        let context = optimizer.problem.workspace.context;
        Self {
            context,
            blind,
            optimizer,
            growth: Growth::new(context),
            current: point.clone(),
            peak: point.clone(),
            pending: None,
            record: Rank::WORST,
            certified: None,
            next_certificate: 0,
            granted: 0,
            life: Life::default(),
            rounds: 0,
            typical_change: 0.0,
        }
    }

    pub fn work(&self) -> u64 {
        self.optimizer.problem.workspace.work()
    }

    /// The work of the latest round, outside growth.
    pub fn upkeep(&self) -> u64 {
        self.life.upkeep
    }

    /// Runs rounds for so much more `work`. A round that runs over it is paid for by the next call.
    pub fn advance(&mut self, work: u64) -> Result<()> {
        self.granted += work;
        while self.work() < self.granted && !self.context.must_stop(false) {
            if self.life.is_over() {
                self.restart();
            }
            let began = Instant::now();
            self.round();
            // Stop early enough to finish the longest uninterruptible step, about a quarter of a round.
            // The reserve is three times what it is told.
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
        let allowance = GrowthAllowance {
            depth: match self.life.rounds - 1 + self.life.idle as usize {
                doublings @ ..DEPTH_DOUBLINGS => Depth::Steps(FIRST_DEPTH << doublings),
                _ => Depth::Episode,
            },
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
            &mut self.growth,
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
            self.typical_change += TEMPERATURE_UPDATE
                * (change.abs().min(10.0 * self.typical_change + trifle) - self.typical_change);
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
            || change > -trifle - TEMPERATURE * luck * self.typical_change;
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
        let kept = (self.peak.graph.width() as f64
            * problem.workspace.rng.random_range(KEPT_ON_RESTART)) as usize;
        let is_knapsack =
            self.context.options.deterministic && !self.context.compiled.budgets.is_empty();
        let position = if is_knapsack && problem.workspace.rng.random_bool(MUTATED_STARTS) {
            let graph = mutated(
                self.context.compiled,
                &self.peak.graph,
                &mut problem.workspace.rng,
            );
            let point = problem.workspace.evaluate(graph, None);
            self.optimizer.position(point, self.context.node_limit())
        } else if problem.workspace.rng.random_bool(FRESH_STARTS) {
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
        self.growth.restart();
    }

    /// Makes the best controller exact, if that has not been done.
    pub fn certify(&mut self) -> Result<()> {
        let Some(best) = self.pending.take() else {
            return Ok(());
        };
        let before = self.work();
        let found = self.optimizer.certify(&best)?;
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
