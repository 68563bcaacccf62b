//! The main loop of column generation, and the state that it keeps.
//!
//! A fleet's gap has two parts: the error of the prices, and the members' own gaps at those prices. Brief
//! searches at the master's prices reduce the first. The prices are then held, since a bound is only tight
//! where it was proven, and thorough searches reduce the second.

use std::time::Instant;

use super::columns::{Kind, Pricing};
use super::definition::Fleet;
use super::effort::{MemberEffort, PatienceLimits};
use super::plan::{FleetPlan, SharedLimits, nodes};
use super::proof;
use super::tuning::*;
use crate::run::{Observer, Options, Progress, Rank, Solution, Stop};
use crate::task::job::Job;
use crate::task::policy::Policy;
use crate::{Error, Result};

/// Runs a batch of independent jobs, and returns their solutions in order.
pub(super) type RunJobs<'r, E> =
    dyn FnMut(Vec<Job>) -> std::result::Result<Vec<Solution<Policy>>, E> + 'r;

/// A fleet's solve under way. It can go on under other limits, with all that it has learnt.
pub(super) struct Generation<'a> {
    fleet: &'a Fleet,
    pub options: &'a Options,
    observer: &'a dyn Observer,
    pub patience: PatienceLimits,
    pub kinds: Vec<Kind<'a>>,
    pub shared: SharedLimits,
    /// `[shared budget]`: whether it rules out any cost at all.
    zero: Vec<bool>,
    /// The master's prices.
    pub pricing: Pricing,
    /// Those of the rounds so far, each once, with the latest last.
    tried: Vec<Pricing>,
    pub rounds: usize,
    /// The master's lotteries, and the best plan that the options allow.
    pub relaxed: Option<FleetPlan>,
    pub best: Option<FleetPlan>,
    pub started: Instant,
    pub history: Vec<Progress>,
    pub was_interrupted: bool,
}

impl<'a> Generation<'a> {
    /// `shared` has the names of the budgets that will be finite.
    pub fn new(
        fleet: &'a Fleet,
        shared: &[&str],
        options: &'a Options,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        options.check()?;
        let kinds = Kind::all(fleet, shared, options)?;
        let scale = |budget| {
            kinds
                .iter()
                .map(|kind| kind.copies * kind.typical_cost(budget))
                .sum::<f64>()
        };
        let scales: Vec<f64> = (0..shared.len())
            .map(scale)
            .map(|scale| if scale > 0.0 { scale } else { 1.0 })
            .collect();
        Ok(Self {
            fleet,
            options,
            observer,
            patience: PatienceLimits::new(options, kinds.len()),
            kinds,
            zero: vec![false; shared.len()],
            // The cheapest policies come first, so that there is a plan within the budgets early.
            pricing: Pricing {
                rewarded: shared.is_empty(),
                prices: scales.iter().map(|scale| 1.0 / scale).collect(),
            },
            shared: SharedLimits {
                limits: Vec::new(),
                scales,
            },
            tried: Vec::new(),
            rounds: 0,
            relaxed: None,
            best: None,
            started: Instant::now(),
            history: Vec::new(),
            was_interrupted: false,
        })
    }

    /// Searches under these `limits`, and says why it stopped. There is a [`best`](Self::best) plan afterwards.
    pub fn search<E: From<Error>>(
        &mut self,
        limits: Vec<f64>,
        run: &mut RunJobs<E>,
    ) -> std::result::Result<Stop, E> {
        self.begin(limits)?;
        let first_round = self.rounds;
        let mut held = self.settle_prices(first_round, true, run)?;
        let mut changes = 0..MOST_ROUNDS;
        while self.stop().is_none() && self.thorough_round(&held, run)? {
            let latest = self.settle_prices(first_round, false, run)?;
            if self.is_stale(&held) && changes.next().is_some() {
                held = latest;
                self.kinds.iter_mut().for_each(|kind| kind.effort.reprice());
            }
        }
        Ok(self.stop().unwrap_or(Stop::Converged))
    }

    /// Runs brief rounds until other prices promise little, and returns those of the last round.
    fn settle_prices<E: From<Error>>(
        &mut self,
        first_round: usize,
        stand_in: bool,
        run: &mut RunJobs<E>,
    ) -> std::result::Result<Pricing, E> {
        for _ in 0..MOST_ROUNDS {
            if self.stop().is_some() || (self.rounds > first_round && self.has_settled()) {
                break;
            }
            self.brief_round(stand_in, run)?;
        }
        let latest = self.tried.last().unwrap_or(&self.pricing).clone();
        if self.stop().is_none() {
            self.replace_lotteries(run)?;
        }
        Ok(latest)
    }

    fn begin(&mut self, limits: Vec<f64>) -> Result<()> {
        let is_zero = |budget: usize| {
            limits[budget] == 0.0 && self.kinds.iter().all(|kind| kind.never_gains(budget))
        };
        let zero: Vec<bool> = (0..limits.len()).map(is_zero).collect();
        if zero != self.zero {
            self.kinds
                .iter_mut()
                .try_for_each(|kind| kind.restrict(&zero))?;
        }
        (self.shared.limits, self.zero, self.started) = (limits, zero, Instant::now());
        self.history.clear();
        for kind in &mut self.kinds {
            kind.effort = MemberEffort::default();
        }
        match self.kinds.iter().all(|kind| !kind.columns.is_empty()) {
            true => self.replan(),
            false => Ok(()),
        }
    }

    fn stop(&self) -> Option<Stop> {
        let value = self.rank(&self.best)?.reached();
        let is_closed = |value: f64| {
            self.bound().is_some_and(|bound| {
                bound - value <= self.options.gap * value.abs().max(bound.abs())
            })
        };
        let sign = self.fleet.sense().sign();
        if value.map_or_else(|| self.is_infeasible(), is_closed) {
            Some(Stop::Gap)
        } else if value
            .zip(self.options.target)
            .is_some_and(|(value, target)| value >= sign * target)
        {
            Some(Stop::Target)
        } else if self.was_interrupted || self.observer.interrupted() {
            Some(Stop::Interrupted)
        } else {
            let is_over = |limit: &_| self.started.elapsed() >= *limit;
            let limit = self.options.time_limit.filter(is_over);
            limit.map(|_| Stop::TimeLimit)
        }
    }

    fn rank(&self, plan: &Option<FleetPlan>) -> Option<Rank> {
        plan.as_ref()
            .map(|plan| self.shared.rank(plan, &self.kinds))
    }

    /// A proven limit on the signed value of any plan within the budgets.
    pub fn bound(&self) -> Option<f64> {
        proof::bound(
            &self.kinds,
            &self.shared.limits,
            self.tried.iter().chain([&self.pricing]),
        )
    }

    /// Whether it is proven that no plan keeps the budgets.
    pub fn is_infeasible(&self) -> bool {
        proof::is_infeasible(&self.kinds, &self.shared.limits, &self.tried)
    }

    /// The master's value and its distance to the bound, once it keeps the budgets.
    pub fn value_and_gap(&self) -> Option<(f64, f64)> {
        let value = self.rank(&self.relaxed)?.reached()?;
        Some((
            value,
            self.bound().map_or(f64::INFINITY, |bound| bound - value),
        ))
    }

    /// The bound that `pricing` would give if the known policies were the best. The master's prices make it least.
    fn estimated_bound(&self, pricing: &Pricing) -> f64 {
        let worth = |kind: &Kind| Some(kind.copies * kind.best(pricing)?.worth(pricing));
        self.kinds.iter().filter_map(worth).sum::<f64>() + pricing.of(&self.shared.limits)
    }

    /// Whether the error of `pricing` is more than `tolerated(the magnitude of the master's value)`, and
    /// more than the user's gap allows for.
    fn errs(&self, pricing: &Pricing, tolerated: impl Fn(f64) -> f64) -> bool {
        let least = self.estimated_bound(&self.pricing);
        let tolerance = tolerated(least.abs()).max(GAP_SHARE * self.options.gap * least.abs());
        pricing.rewarded != self.pricing.rewarded
            || self.estimated_bound(pricing) - least > tolerance
    }

    /// Whether the latest round's prices are nearly as good as the master's.
    fn has_settled(&self) -> bool {
        let gap = self.value_and_gap().map_or(f64::INFINITY, |(_, gap)| gap);
        let tolerated = |value: f64| (SETTLED_ERROR * value).min(GAP_SHARE * gap);
        (self.tried.last()).is_some_and(|latest| !self.errs(latest, tolerated))
    }

    /// Whether the error of the `held` prices has become a large part of the gap at them.
    fn is_stale(&self, held: &Pricing) -> bool {
        let gaps = self.kinds.iter().map(|kind| kind.copies * kind.gap(held));
        let gaps: f64 = gaps.sum();
        self.errs(held, |value| STALE_SHARE * gaps.min(COUNTED_GAP * value))
    }

    /// Ends a round at these prices.
    pub fn conclude(&mut self, pricing: Pricing) -> Result<()> {
        self.tried.retain(|earlier| *earlier != pricing);
        self.tried.push(pricing);
        self.rounds += 1;
        self.replan()
    }

    /// Solves the master, takes its prices, and keeps the best plan that the options allow.
    pub fn replan(&mut self) -> Result<()> {
        let (relaxed, pricing) = self.shared.master(&self.kinds)?;
        let plan = match relaxed.forbidden_lotteries(self.options)[..] {
            [] => relaxed.clone(),
            _ => self.shared.rounded(&relaxed, &self.kinds),
        };
        if self
            .rank(&self.best)
            .is_none_or(|best| !best.beats(self.shared.rank(&plan, &self.kinds), 0.0))
        {
            self.best = Some(plan);
        }
        self.kinds.iter_mut().for_each(|kind| kind.prune(&pricing));
        (self.relaxed, self.pricing) = (Some(relaxed), pricing);
        self.announce();
        Ok(())
    }

    fn announce(&mut self) {
        let (sign, plan) = (
            self.fleet.sense().sign(),
            self.best.iter().flat_map(|plan| &plan.lotteries),
        );
        let progress = Progress {
            seconds: self.started.elapsed().as_secs_f64(),
            value: self
                .rank(&self.best)
                .and_then(Rank::reached)
                .map(|value| sign * value),
            bound: self.bound().map(|bound| sign * bound),
            nodes: plan
                .flatten()
                .map(|(column, _)| nodes(&column.policy))
                .sum(),
        };
        let last = self
            .history
            .last()
            .map_or((None, None), |last| (last.value, last.bound));
        if last != (progress.value, progress.bound) {
            self.history.push(progress);
            self.observer.progress(&progress);
        }
    }
}
