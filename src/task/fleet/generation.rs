//! The rounds of column generation.
//!
//! Members are searched briefly until the prices settle, and then again with more patience. A member
//! whose bound already shows that it has nothing to gain at the current prices sits a round out.

use std::time::{Duration, Instant};

use super::columns::{Kind, Pricing};
use super::definition::Fleet;
use super::plan::{FleetPlan, SharedLimits, joined, nodes};
use super::proof;
use super::stage::{FleetStage, stages};
use super::tuning::{GAP_SHARE, MILD_GAP, MOST_ROUNDS, ROUND_TIME_SHARE, SETTLED_GAIN, WIDEST_GAP};
use crate::error::ensure;
use crate::run::{Observer, Options, Progress, Rank, Solution, Status, Stop, side_by_side};
use crate::task::job::Job;
use crate::task::policy::Policy;
use crate::{Error, Result};

/// Runs a batch of independent jobs, and returns their solutions in order.
pub(super) type RunJobs<'r, E> =
    dyn FnMut(Vec<Job>) -> std::result::Result<Vec<Solution<Policy>>, E> + 'r;

/// A fleet's solve under way. It can go on under other limits, with all that it has learnt.
pub(super) struct Generation<'a> {
    fleet: &'a Fleet,
    options: &'a Options,
    observer: &'a dyn Observer,
    pub kinds: Vec<Kind<'a>>,
    pub shared: SharedLimits,
    /// `[shared budget]`: whether it rules out any cost at all.
    zero: Vec<bool>,
    /// The prices of the next round, and those of all earlier ones.
    pub pricing: Pricing,
    tried: Vec<Pricing>,
    /// The master's lotteries, and the best plan that the options allow.
    relaxed: Option<FleetPlan>,
    pub best: Option<FleetPlan>,
    pub started: Instant,
    pub history: Vec<Progress>,
    was_interrupted: bool,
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
        for stage in stages(
            self.options,
            self.kinds.len(),
            self.fleet.members[0].model.is_average(),
        ) {
            for _ in 0..MOST_ROUNDS {
                if let Some(stop) = self.stop() {
                    return Ok(stop);
                }
                let gain = self.price(stage, run)?;
                if self.has_settled(gain) {
                    break;
                }
            }
            self.replace_lotteries(stage.patience, run)?;
        }
        Ok(self.stop().unwrap_or(Stop::Converged))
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
            self.time_left()
                .filter(Duration::is_zero)
                .map(|_| Stop::TimeLimit)
        }
    }

    fn time_left(&self) -> Option<Duration> {
        self.options
            .time_limit
            .map(|limit| limit.saturating_sub(self.started.elapsed()))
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
    fn value_and_gap(&self) -> Option<(f64, f64)> {
        let value = self.rank(&self.relaxed)?.reached()?;
        Some((
            value,
            self.bound().map_or(f64::INFINITY, |bound| bound - value),
        ))
    }

    /// Whether a round whose new columns promised this `gain` shows that the prices will hardly move any more.
    fn has_settled(&self, gain: f64) -> bool {
        let least = self.value_and_gap().map_or(0.0, |(value, gap)| {
            (SETTLED_GAIN * value.abs())
                .min(GAP_SHARE * gap)
                .max(GAP_SHARE * self.options.gap * value.abs())
        });
        gain <= least
    }

    /// The relative gap to which each member's priced problem is worth solving.
    fn member_gap(&self) -> f64 {
        let Some((value, gap)) = self.value_and_gap() else {
            return GAP_SHARE * self.options.gap;
        };
        let worths = self.kinds.iter().filter_map(|kind| {
            Some(kind.copies * kind.best(&self.pricing)?.worth(&self.pricing).abs())
        });
        let wanted = (GAP_SHARE * gap).max(0.5 * self.options.gap * value.abs());
        (wanted / worths.sum::<f64>().max(f64::MIN_POSITIVE)).min(WIDEST_GAP)
    }

    /// One round: solves the members at the current prices, and then the master. Returns how much more the
    /// new columns are worth at those prices than the old, which is infinite if the pricing has changed its kind.
    fn price<E: From<Error>>(
        &mut self,
        stage: FleetStage,
        run: &mut RunJobs<E>,
    ) -> std::result::Result<f64, E> {
        let pricing = self.pricing.clone();
        let gap = if stage.mild_horizon.is_some() {
            MILD_GAP
        } else {
            self.member_gap()
        };
        let worth = |kind: &Kind| {
            kind.best(&pricing)
                .filter(|best| best.is_usable)
                .map(|best| best.worth(&pricing))
        };
        let is_due = |kind: &Kind| {
            let is_repeat = kind
                .latest
                .as_ref()
                .is_some_and(|latest| (&latest.0, latest.1) == (&pricing, stage));
            !is_repeat
                && worth(kind).is_none_or(|worth| kind.bound(&pricing) - worth > gap * worth.abs())
        };
        let due: Vec<usize> = (0..self.kinds.len())
            .filter(|&kind| is_due(&self.kinds[kind]))
            .collect();
        let options = Options {
            gap,
            ..self.job_options(stage.patience, due.len())
        };
        let job = |&index: &usize| {
            let kind = &self.kinds[index];
            let init = kind
                .best(&pricing)
                .filter(|_| stage.is_warm())
                .map(|best| best.policy.clone());
            Ok(Job::new(
                kind.priced(&pricing, stage)
                    .map_err(|error| kind.member.blame(error))?,
                options.clone(),
                init,
            ))
        };
        let solutions = run(due.iter().map(job).collect::<Result<_>>()?)?;
        let before: Vec<Option<f64>> = self.kinds.iter().map(worth).collect();
        for (&index, solution) in due.iter().zip(&solutions) {
            let kind = &mut self.kinds[index];
            if let Some(bound) = solution
                .report
                .bound
                .filter(|_| kind.mild_horizon(&pricing, stage).is_none())
            {
                kind.add_bound(&pricing, kind.sign() * bound);
            }
            kind.is_infeasible |= solution.report.status == Status::Infeasible;
            kind.latest = Some((pricing.clone(), stage));
        }
        self.add_columns(&due, solutions)?;
        let gained = |(kind, before): (&Kind, Option<f64>)| {
            worth(kind).map_or(0.0, |now| {
                kind.copies * (now - before.unwrap_or(f64::NEG_INFINITY))
            })
        };
        let gain = self.kinds.iter().zip(before).map(gained).sum();
        if !due.is_empty() {
            self.tried.push(pricing.clone());
        }
        self.replan()?;
        Ok(if pricing.rewarded == self.pricing.rewarded {
            gain
        } else {
            f64::INFINITY
        })
    }

    /// The options of each of so many `jobs` of one batch.
    fn job_options(&self, patience: usize, jobs: usize) -> Options {
        let threads = self
            .options
            .threads
            .unwrap_or_else(rayon::current_num_threads);
        let share = ROUND_TIME_SHARE / jobs.div_ceil(threads).max(1) as f64;
        Options {
            time_limit: self.time_left().map(|left| left.mul_f64(share)),
            patience: Some(patience),
            target: None,
            seed: self
                .options
                .seed
                .wrapping_add((self.tried.len() * self.options.restarts) as u64),
            ..self.options.clone()
        }
    }

    /// Evaluates the policy of each of the `solutions` on the kind that was `solved`.
    fn add_columns(&mut self, solved: &[usize], solutions: Vec<Solution<Policy>>) -> Result<()> {
        let (jobs, results) = (solved.len(), solutions.len());
        ensure!(jobs == results, "{jobs} jobs gave {results} results");
        self.was_interrupted |= solutions
            .iter()
            .any(|solution| solution.report.stop == Stop::Interrupted);
        let columns = side_by_side(jobs, self.options.threads, |job, _| {
            let (kind, policy) = (&self.kinds[solved[job]], &solutions[job].policy);
            let is_new = kind.columns.iter().all(|column| column.policy != *policy);
            is_new.then(|| kind.column(policy.clone())).transpose()
        })?;
        for (&kind, column) in solved.iter().zip(columns) {
            column
                .into_iter()
                .for_each(|column| self.kinds[kind].add(column));
        }
        Ok(())
    }

    /// Solves the master, takes its prices, and keeps the best plan that the options allow.
    fn replan(&mut self) -> Result<()> {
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

    /// Where the options rule out a lottery, solves that member alone within the lottery's costs.
    fn replace_lotteries<E: From<Error>>(
        &mut self,
        patience: usize,
        run: &mut RunJobs<E>,
    ) -> std::result::Result<(), E> {
        let Some(relaxed) = self.relaxed.clone().filter(|_| self.stop().is_none()) else {
            return Ok(());
        };
        let due = relaxed.forbidden_lotteries(self.options);
        let job = |&kind: &usize| {
            let lottery = &relaxed.lotteries[kind];
            let mean = |budget: usize| {
                lottery
                    .iter()
                    .map(|(column, share)| share * column.costs[budget])
                    .sum()
            };
            let allowance: Vec<f64> = (0..self.zero.len()).map(mean).collect();
            Ok(Job::new(
                self.kinds[kind].within(&allowance)?,
                self.job_options(patience, due.len()),
                joined(lottery),
            ))
        };
        if !due.is_empty() {
            let solutions = run(due.iter().map(job).collect::<Result<_>>()?)?;
            self.add_columns(&due, solutions)?;
            self.replan()?;
        }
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
