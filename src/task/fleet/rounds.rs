//! One round of column generation: which members are searched and how, and what is kept of the results.

use super::columns::{Kind, Pricing};
use super::generation::{Generation, RunJobs};
use super::plan::joined;
use super::tuning::*;
use crate::error::ensure;
use crate::run::{Options, Solution, Stop, side_by_side};
use crate::task::job::Job;
use crate::task::policy::Policy;
use crate::{Error, Result};

impl Generation<'_> {
    /// Adapts each member's best policy to the master's prices, unless its bound shows that it has nothing
    /// to gain. With `stand_in`, a discounted problem takes the place of an average where one can.
    pub fn brief_round<E: From<Error>>(
        &mut self,
        stand_in: bool,
        run: &mut RunJobs<E>,
    ) -> std::result::Result<(), E> {
        let (pricing, gap) = (self.pricing.clone(), self.member_gap());
        let due = self.widest_first(&pricing, |kind| kind.relative_gap(&pricing) > gap);
        let patience = BRIEF_PATIENCE.min(self.patience.top);
        let options = Options {
            gap,
            ..self.job_options(patience, BRIEF_TIME_SHARE, due.len())
        };
        let stands_in = |kind: &Kind| stand_in && kind.has_stand_in(&pricing);
        let job = |&index: &usize| {
            let kind = &self.kinds[index];
            let init = kind.best(&pricing).map(|best| best.policy.clone());
            let task = kind.priced(&pricing, stands_in(kind).then_some(FIRST_STAND_IN))?;
            Ok(Job::new(task, options.clone(), init))
        };
        let solutions = run(due.iter().map(job).collect::<Result<_>>()?)?;
        for (&index, solution) in due.iter().zip(&solutions) {
            if !stands_in(&self.kinds[index]) {
                self.kinds[index].add_proof(&pricing, &solution.report);
            }
        }
        self.add_columns(&due, solutions)?;
        Ok(self.conclude(pricing)?)
    }

    /// Searches the members whose gaps at these prices are still worth it, and tells whether there were any.
    /// A search starts afresh, since one from the best policy stays in that policy's local optimum, unless
    /// the last was cut short. For an average a stand-in is searched too, which often finds the better policy.
    pub fn thorough_round<E: From<Error>>(
        &mut self,
        pricing: &Pricing,
        run: &mut RunJobs<E>,
    ) -> std::result::Result<bool, E> {
        let gap = self.member_gap();
        let accepted = ACCEPTED_GAP * self.value_per_worth();
        let due = self.widest_first(pricing, |kind| {
            let own = kind.relative_gap(pricing);
            own > gap && kind.effort.goes_on(self.patience, own > accepted)
        });
        if due.is_empty() {
            return Ok(false);
        }
        // The stand-ins come last, since they are short.
        let with_stand_in = |&&index: &&usize| self.kinds[index].has_stand_in(pricing);
        let solved: Vec<usize> = (due.iter().chain(due.iter().filter(with_stand_in)))
            .copied()
            .collect();
        let job = |(position, &index): (usize, &usize)| {
            let kind = &self.kinds[index];
            let patience = kind.effort.patience(self.patience);
            let stand_in = (position >= due.len())
                .then(|| (STAND_IN_STEPS_A_ROUND * patience as f64).min(LONGEST_STAND_IN));
            let patience = if stand_in.is_some() {
                patience.saturating_mul(STAND_IN_PATIENCE)
            } else {
                patience
            };
            let options = Options {
                gap,
                ..self.job_options(patience, THOROUGH_TIME_SHARE, solved.len())
            };
            let init = kind.best(pricing).filter(|_| kind.effort.was_cut_short);
            let init = init.map(|best| best.policy.clone());
            Ok(Job::new(kind.priced(pricing, stand_in)?, options, init))
        };
        let solutions = run(solved.iter().enumerate().map(job).collect::<Result<_>>()?)?;
        let mut searches = Vec::new();
        for (&index, solution) in due.iter().zip(&solutions) {
            let kind = &mut self.kinds[index];
            searches.push((kind.gap(pricing), solution.report.stop));
            kind.add_proof(pricing, &solution.report);
        }
        self.add_columns(&solved, solutions)?;
        for (&index, (before, stop)) in due.iter().zip(searches) {
            let kind = &mut self.kinds[index];
            let was_futile = kind.is_served() && kind.gap(pricing) >= (1.0 - FUTILE_SHARE) * before;
            kind.effort
                .record(self.patience, was_futile, stop == Stop::TimeLimit);
        }
        self.conclude(pricing.clone())?;
        Ok(true)
    }

    /// Where the options rule out a lottery, solves that member alone within the lottery's costs.
    pub fn replace_lotteries<E: From<Error>>(
        &mut self,
        run: &mut RunJobs<E>,
    ) -> std::result::Result<(), E> {
        let Some(relaxed) = &self.relaxed else {
            return Ok(());
        };
        let due = relaxed.forbidden_lotteries(self.options);
        let job = |&index: &usize| {
            let (kind, lottery) = (&self.kinds[index], &relaxed.lotteries[index]);
            let mean = |budget: usize| {
                let parts = lottery.iter();
                parts
                    .map(|(column, share)| share * column.costs[budget])
                    .sum()
            };
            let allowance: Vec<f64> = (0..self.shared.limits.len()).map(mean).collect();
            let patience = kind.effort.patience(self.patience);
            Ok(Job::new(
                kind.within(&allowance)?,
                self.job_options(patience, BRIEF_TIME_SHARE, due.len()),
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

    /// The kinds that are due. Those with wide gaps take longest, and so go first to keep all threads busy.
    fn widest_first(&self, pricing: &Pricing, is_due: impl Fn(&Kind) -> bool) -> Vec<usize> {
        let due = self
            .kinds
            .iter()
            .enumerate()
            .filter(|entry| is_due(entry.1));
        let mut due: Vec<(usize, f64)> = due
            .map(|(index, kind)| (index, kind.relative_gap(pricing)))
            .collect();
        due.sort_by(|a, b| b.1.total_cmp(&a.1));
        due.into_iter().map(|(index, _)| index).collect()
    }

    /// The sum of the magnitudes of the members' priced values.
    fn total_worth(&self) -> f64 {
        let worth = |kind: &Kind| Some(kind.copies * kind.worth(&self.pricing)?.abs());
        let total: f64 = self.kinds.iter().filter_map(worth).sum();
        total.max(f64::MIN_POSITIVE)
    }

    /// What turns a relative gap of the fleet into one of its members' priced problems. It is 0 until the
    /// budgets are kept, since no gap is acceptable then.
    fn value_per_worth(&self) -> f64 {
        self.value_and_gap()
            .map_or(0.0, |(value, _)| value.abs() / self.total_worth())
    }

    /// The relative gap to which each member's priced problem is worth solving.
    fn member_gap(&self) -> f64 {
        let Some((value, gap)) = self.value_and_gap() else {
            return GAP_SHARE * self.options.gap;
        };
        let wanted = (GAP_SHARE * gap).max(0.5 * self.options.gap * value.abs());
        (wanted / self.total_worth()).min(WIDEST_GAP)
    }

    /// The options of each of so many `jobs`, which together may take this `share` of the time left.
    fn job_options(&self, patience: usize, share: f64, jobs: usize) -> Options {
        let threads = self.options.threads;
        let turns = jobs.div_ceil(threads.unwrap_or_else(rayon::current_num_threads));
        let used_seeds = self.rounds * self.options.restarts;
        Options {
            patience: Some(patience),
            target: None,
            seed: self.options.seed.wrapping_add(used_seeds as u64),
            ..(self.options).with_time_share(self.started, share / turns.max(1) as f64)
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
            if let Some(column) = column {
                self.kinds[kind].add(column);
            }
        }
        Ok(())
    }
}
