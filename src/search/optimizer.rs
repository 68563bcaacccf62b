//! Steps and prunings at steady prices: what brings a grown controller back within its limits.

use rand::RngExt;

use super::certify::{Certified, certify};
use super::problem::ControllerProblem;
use super::prune::{PruningGoal, prune};
use super::rounding::make_deterministic;
use super::tuning::*;
use super::workspace::Workspace;
use crate::Result;
use crate::controller::chain::gradient::Metric;
use crate::controller::chain::{Accuracy, EvaluatedGraph};
use crate::numeric::random::generator;
use crate::pga::{Ascent, Problem, Settings, Values};
use crate::run::Context;
use crate::run::Rank;

/// A controller within the node limit.
#[derive(Clone, Debug)]
pub(super) struct Position {
    pub point: EvaluatedGraph,
    pub rank: Rank,
    pub prices: Vec<f64>,
}

pub(super) struct LocalOptimizer<'a> {
    pub problem: ControllerProblem<'a>,
    pub ascent: Ascent,
    /// The steps' multipliers, smoothed: a single step's may be 0, or pay for a correction.
    pub prices: Vec<f64>,
    /// The best rank since the last restart.
    pub peak: Rank,
}

impl<'a> LocalOptimizer<'a> {
    pub fn new(context: &'a Context<'a>, stream: u64) -> Self {
        let rng = generator(context.options.seed, stream);
        let prices = vec![0.0; context.compiled.budgets.len()];
        let mut ascent = Ascent::new(Settings {
            projection: context.options.chosen_projection(),
            least_gain: 1e-10 * context.sizes[0].max(1e-200),
            ..Settings::default()
        });
        ascent.set_prices(&prices);
        let problem = ControllerProblem::new(
            Workspace::new(context, Accuracy::Rough(SEARCH_ACCURACY), rng),
            Metric::Occupancy,
        );
        Self {
            problem,
            ascent,
            prices,
            peak: Rank::WORST,
        }
    }

    pub fn is_deterministic(&self) -> bool {
        self.problem.workspace.context.options.deterministic
    }

    /// A change of this objective that is too small to care about.
    pub fn trifle(&self, objective: f64) -> f64 {
        TRIFLE * self.problem.workspace.context.scale(objective)
    }

    /// The objective that a controller would have at its budgets, by a cautious use of the prices.
    pub fn worth(&self, totals: &Values) -> f64 {
        let excesses = totals
            .constraints
            .iter()
            .zip(self.problem.budgets())
            .map(|(total, budget)| total - budget);
        let charge = |(excess, price): (f64, &f64)| {
            price * excess * if excess > 0.0 { CHARGE } else { CREDIT }
        };
        totals.objective - excesses.zip(&self.prices).map(charge).sum::<f64>()
    }

    /// Takes steps for as long as each matters beside the distance from the peak.
    pub fn climb(&mut self, mut point: EvaluatedGraph, least_steps: usize) -> EvaluatedGraph {
        let settled = self.peak.is_feasible();
        self.problem.steady_prices = if settled {
            self.prices.clone()
        } else {
            Vec::new()
        };
        self.ascent.lengthen_step(STEP_GROWTH);
        // A deterministic search needs the steps' prices, but where they lead only now and then.
        let unmoved =
            (self.is_deterministic() && self.problem.workspace.rng.random()).then(|| point.clone());
        let first = self.worth(&point.totals);
        for step in 1..=CLIMBING_STEPS {
            let before = self.worth(&point.totals);
            let outcome = self.ascent.run(&mut self.problem, point, 1);
            point = outcome.last;
            let after = self.worth(&point.totals);
            let distance = if settled {
                (after - self.peak.objective).abs()
            } else {
                (after - first).abs()
            };
            let matters =
                (after - before).abs() > WORTHWHILE_STEP * distance + 10.0 * self.trifle(after);
            if outcome.converged || (step >= least_steps && !matters) {
                break;
            }
        }
        self.follow_prices(settled);
        match self.is_deterministic() {
            true => make_deterministic(&mut self.problem, unmoved.unwrap_or(point), &self.prices),
            false => point,
        }
    }

    fn follow_prices(&mut self, settled: bool) {
        for (i, (price, latest)) in self.prices.iter_mut().zip(self.ascent.prices()).enumerate() {
            let natural = self.problem.workspace.context.natural_price(i);
            *price = match *price {
                _ if !settled => *latest,
                known if known < LEAST_PRICE * natural => latest.min(natural),
                known => {
                    known
                        * (latest / known)
                            .clamp(PRICE_RATIOS.start, PRICE_RATIOS.end)
                            .sqrt()
                }
            };
        }
    }

    /// Prunes to `limit`, takes a few steps, and returns to the budgets if that could set a record.
    pub fn settle(&mut self, mut point: EvaluatedGraph, limit: usize) -> Position {
        let mut pace = FIRST_CUT;
        while let Some(pruned) = self.cut(&mut point, limit, pace) {
            let stuck = pruned.graph.nodes.len() >= point.graph.nodes.len();
            point = pruned;
            if point.graph.width() <= limit || stuck || self.problem.interrupted() {
                break;
            }
            pace = 1.0;
        }
        point = self.climb(point, 1);
        let promising = self.worth(&point.totals)
            > self.peak.objective - 10.0 * self.trifle(point.totals.objective);
        if (promising || !self.peak.is_feasible()) && !self.is_deterministic() {
            point = self
                .ascent
                .restore(&mut self.problem, point)
                .unwrap_or_else(|closest| closest);
        }
        self.position(point, limit)
    }

    pub fn set_prices(&mut self, prices: &[f64]) {
        self.ascent.set_prices(prices);
        self.prices = prices.to_vec();
    }

    /// Brings a controller within the node limit and the budgets, if it is not yet, with as little change as will do.
    pub fn admit(&mut self, point: EvaluatedGraph) -> Option<Position> {
        let limit = self
            .problem
            .workspace
            .context
            .options
            .nodes
            .unwrap_or(usize::MAX);
        let mut position = self.position(point, limit);
        if position.rank == Rank::WORST {
            position = self.settle(position.point, limit);
        } else if !position.rank.is_feasible() && !self.is_deterministic() {
            let restored = self.ascent.restore(&mut self.problem, position.point);
            position = self.position(restored.unwrap_or_else(|closest| closest), limit);
        }
        (position.rank != Rank::WORST).then_some(position)
    }

    /// Makes a position exact.
    pub fn certify(&mut self, position: &Position) -> Result<Certified> {
        certify(
            &mut self.problem,
            &self.ascent,
            &position.point,
            &position.prices,
        )
    }

    pub fn position(&self, point: EvaluatedGraph, limit: usize) -> Position {
        let fits = point.graph.width() <= limit
            && (!self.is_deterministic() || point.graph.is_deterministic());
        let rank = if fits {
            self.problem.rank(&point.totals, &self.prices)
        } else {
            Rank::WORST
        };
        Position {
            point,
            rank,
            prices: self.prices.clone(),
        }
    }

    /// One pruning. A first-order loss misses the loops that a substitute closes, so a pruning that
    /// turns out much worse is tried again without some of its removals.
    fn cut(
        &mut self,
        point: &mut EvaluatedGraph,
        limit: usize,
        pace: f64,
    ) -> Option<EvaluatedGraph> {
        let trifle = self.trifle(point.totals.objective);
        let mut cut = PruningGoal {
            prices: &self.prices,
            limit,
            pace,
            negligible: Some(0.1 * trifle),
            spared: Vec::new(),
        };
        let mut best: Option<(EvaluatedGraph, f64)> = None;
        for _ in 0..PRUNING_TRIES {
            let pruned = prune(&mut self.problem.workspace, point, &cut)?;
            let costs = pruned
                .point
                .totals
                .constraints
                .iter()
                .zip(&point.totals.constraints);
            let changes = costs
                .zip(&self.prices)
                .map(|((new, old), price)| price * (new - old));
            let loss =
                point.totals.objective - pruned.point.totals.objective + changes.sum::<f64>();
            if best.as_ref().is_none_or(|(_, least)| loss < *least) {
                best = Some((pruned.point, loss));
            }
            let bearable = SURPRISE * pruned.predicted + 100.0 * trifle;
            if loss <= bearable || pruned.removed.is_empty() || self.problem.interrupted() {
                break;
            }
            let lone = pruned.removed.len() == 1;
            cut.negligible = None;
            cut.spared.extend(
                pruned
                    .removed
                    .into_iter()
                    .filter(|_| lone || self.problem.workspace.rng.random()),
            );
        }
        best.map(|(point, _)| point)
    }
}
