//! One line of the search: rounds of growing, stepping and pruning, with restarts.

use std::ops::Range;
use std::time::Instant;

use rand::RngExt;

use super::climber::{Climber, Position};
use super::context::Context;
use super::grow::Allowance;
use super::guide::Guide;
use super::standing::{Certified, Standing};
use super::table::lagrangian;
use crate::Result;
use crate::controller::chain::{Graph, Point};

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

pub(super) struct Walker<'a> {
    context: &'a Context<'a>,
    climber: Climber<'a>,
    guide: Guide,
    /// Where the next round starts.
    current: Point,
    /// The best since the last restart.
    peak: Point,
    /// The best of all, until it has been certified.
    pending: Option<Position>,
    record: Standing,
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

impl<'a> Walker<'a> {
    /// Starts from `graph`, or else from the best blind controller. One that is within the limits
    /// counts as it is, so that the result is never worse.
    pub fn new(context: &'a Context<'a>, graph: Option<Graph>) -> Result<Self> {
        let (mut climber, limit) = (Climber::new(context, 0), context.node_limit());
        // Made here, before any other thread could wait for it.
        let blind = context.blind();
        let point = climber
            .objective
            .evaluate(graph.unwrap_or_else(|| blind.best_graph(context)), None);
        let mut first = climber.position(point, limit);
        if first.standing == Standing::WORST {
            first = climber.settle(first.point, limit);
        }
        if first.standing == Standing::WORST {
            let point = climber.objective.evaluate(blind.best_graph(context), None);
            first = climber.position(point, limit);
        }
        let mut walker = Self::at(climber, &first.point);
        walker.judge(first);
        walker.certify()?;
        Ok(walker)
    }

    /// Goes on from another walker's best, with random numbers of its own.
    pub fn following(context: &'a Context<'a>, stream: u64, best: &Certified) -> Self {
        let mut walker = Self::at(Climber::new(context, stream), &best.point);
        walker.climber.prices.clone_from(&best.exact.prices);
        (walker.climber.peak, walker.record) = (best.exact.standing, best.exact.standing);
        walker
    }

    fn at(climber: Climber<'a>, point: &Point) -> Self {
        let context = climber.objective.context;
        Self {
            context,
            climber,
            guide: Guide::new(context.space, &context.sizes),
            current: point.clone(),
            peak: point.clone(),
            pending: None,
            record: Standing::WORST,
            certified: None,
            next_certificate: 0,
            life: Life::default(),
            rounds: 0,
            unrest: 0.0,
        }
    }

    pub fn work(&self) -> u64 {
        self.climber.objective.work()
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
            let value = |best: &Position| self.context.space.model_value(best.standing.objective);
            let on_target = |best: &Position| {
                best.standing.is_feasible() && self.context.is_on_target(value(best))
            };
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
        self.climber.ascent.set_prices(&self.climber.prices);
        let point = self
            .climber
            .climb(grown.unwrap_or_else(|| self.current.clone()), 2);
        let position = self.climber.settle(point, self.context.node_limit());
        self.life.upkeep = self.work() - before;
        self.judge(position);
    }

    /// Grows by a random amount at prices near the steady ones, and looks longer after idle rounds.
    fn grow(&mut self) -> Option<Point> {
        let (limit, width) = (self.context.node_limit(), self.current.graph.width());
        let Climber {
            objective, prices, ..
        } = &mut self.climber;
        let jitter =
            |price: &f64| price * (objective.rng.random_range(-1.0..1.0) * PRICE_JITTER).exp();
        let weights = lagrangian(prices.iter().map(jitter));
        let share = objective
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
        objective.grow(&mut self.current, weights, &mut self.guide, allowance)
    }

    /// Keeps the records, and moves to the new position unless it is clearly worse.
    fn judge(&mut self, position: Position) {
        let (new, peak) = (position.standing, self.climber.peak);
        let trifle = self.climber.trifle(self.current.totals.objective);
        let change =
            self.climber.worth(&position.point.totals) - self.climber.worth(&self.current.totals);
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
            (self.climber.peak, self.peak) = (new, position.point.clone());
        }
        let luck = -self.climber.objective.rng.random_range(1e-9..1.0_f64).ln();
        let acceptable = !peak.is_feasible()
            || new.beats(peak, 0.0)
            || change > -trifle - TEMPERATURE * luck * self.unrest;
        if acceptable && new != Standing::WORST {
            self.current = position.point.clone();
        }
        if new.beats(self.record, trifle) {
            (self.record, self.pending) = (new, Some(position));
        }
    }

    /// Starts again, from nothing or from a part of the peak.
    fn restart(&mut self) {
        let objective = &mut self.climber.objective;
        let kept = (self.peak.graph.width() as f64 * objective.rng.random_range(0.2..0.8)) as usize;
        let position = if objective.rng.random_bool(FRESH_STARTS) {
            let blind = objective.evaluate(self.context.blind().best_graph(self.context), None);
            self.climber.position(blind, 1)
        } else {
            self.climber.settle(self.peak.clone(), kept.max(1))
        };
        self.climber.peak = Standing::WORST;
        self.judge(position);
        self.life = Life::default();
        self.guide.restart();
    }

    /// Makes the best controller exact, if that has not been done.
    pub fn certify(&mut self) -> Result<()> {
        let Some(best) = self.pending.take() else {
            return Ok(());
        };
        let (
            before,
            Climber {
                objective, ascent, ..
            },
        ) = (self.work(), &mut self.climber);
        let found = objective.certify(ascent, &best.point, &best.prices)?;
        self.next_certificate = before + CERTIFYING_PAUSE * (self.work() - before);
        self.context.announce(found.exact.summary(), None);
        let kept = self
            .certified
            .take()
            .filter(|old| !found.exact.beats(&old.exact, 0.0))
            .unwrap_or(found);
        self.record = kept.exact.standing;
        self.certified = Some(kept);
        Ok(())
    }
}
