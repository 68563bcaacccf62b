//! Value against one budget.
//!
//! The two ends and the middle are solved first, and then each point halfway between solved ones.
//! It starts from the lottery between its two neighbours that just meets its budget, which is
//! already on their chord, and so it needs only a brief search.

use std::time::Instant;

use super::definition::Task;
use super::effort::Effort;
use super::frontier;
use super::job::{JOBS, Job};
use super::policy::Policy;
use crate::Result;
use crate::error::ensure;
use crate::run::{Method, Options, Report, Solution, Status};

/// The solutions for several budgets of one cost. A looser budget never has a worse value.
#[derive(Clone, Debug)]
pub struct Sweep {
    /// The position of the cost among [`Task::names`].
    pub over: usize,
    /// A solution for each budget, in the order given.
    pub points: Vec<Solution<Policy>>,
    /// How long it all took.
    pub seconds: f64,
}

impl Sweep {
    /// The figures of each point.
    pub fn reports(&self) -> Vec<Report> {
        self.points.iter().map(|p| p.report.clone()).collect()
    }
}

/// So many `points` at equal distances, with both ends included.
pub fn evenly_spaced(from: f64, to: f64, points: usize) -> Result<Vec<f64>> {
    ensure!(
        (to - from).is_finite(),
        "a sweep needs finite ends, not {from} and {to}"
    );
    let gaps = JOBS.check(points)?.saturating_sub(1);
    let at = |index: usize| match index {
        0 => from,
        _ if index == gaps => to,
        _ => from + (to - from) * index as f64 / gaps as f64,
    };
    Ok((0..points).map(at).collect())
}

/// A sweep under way, from the tightest budget to the loosest.
struct SweepProgress {
    over: usize,
    tasks: Vec<Task>,
    points: Vec<Option<Solution<Policy>>>,
}

impl Task {
    /// Solves for each of `budgets` of the cost `over`. A time limit is for each point.
    ///
    /// `run` is given batches of independent jobs, and returns their solutions in order, as
    /// [`Job::run_all`] does. How it spreads them has no effect on the result.
    pub fn sweep<E: From<crate::Error>>(
        &self,
        over: &str,
        budgets: &[f64],
        options: &Options,
        init: Option<&Policy>,
        mut run: impl FnMut(Vec<Job>) -> std::result::Result<Vec<Solution<Policy>>, E>,
    ) -> std::result::Result<Sweep, E> {
        let started = Instant::now();
        let mut order: Vec<usize> = (0..budgets.len()).collect();
        let loosening = self.loosening(self.index(over)?);
        order.sort_by(|&a, &b| (loosening * budgets[a]).total_cmp(&(loosening * budgets[b])));
        let mut curve = SweepProgress::new(self, over, order.iter().map(|&index| budgets[index]))?;
        let last = budgets.len() - 1;
        let mut batch = vec![0, last / 2, last];
        batch.dedup();
        while !batch.is_empty() {
            let jobs = batch.iter().map(|&index| curve.job(index, options, init));
            let solutions = run(jobs.collect())?;
            curve.record(&batch, solutions)?;
            batch = curve.midpoints();
        }
        let over = curve.over;
        let mut points: Vec<_> = curve.points.into_iter().flatten().collect();
        frontier::settle(&curve.tasks, over, options, &mut points)?;
        let mut points: Vec<_> = order.into_iter().zip(points).collect();
        points.sort_by_key(|(index, _)| *index);
        Ok(Sweep {
            over,
            points: points.into_iter().map(|(_, point)| point).collect(),
            seconds: started.elapsed().as_secs_f64(),
        })
    }
}

impl SweepProgress {
    fn new(task: &Task, over: &str, budgets: impl ExactSizeIterator<Item = f64>) -> Result<Self> {
        ensure!(
            JOBS.check(budgets.len())? > 0,
            "a sweep needs at least one point"
        );
        Ok(Self {
            over: task.index(over)?,
            points: vec![None; budgets.len()],
            tasks: (budgets.map(|budget| task.with_budget(over, budget))).collect::<Result<_>>()?,
        })
    }

    fn record(&mut self, batch: &[usize], solutions: Vec<Solution<Policy>>) -> Result<()> {
        let (jobs, results) = (batch.len(), solutions.len());
        ensure!(jobs == results, "{jobs} jobs gave {results} results");
        for (&index, solution) in batch.iter().zip(solutions) {
            self.points[index] = Some(solution);
        }
        Ok(())
    }

    /// The middle of each stretch of unsolved points.
    fn midpoints(&self) -> Vec<usize> {
        let indices = 0..self.points.len();
        let solved: Vec<usize> = indices.filter(|&i| self.points[i].is_some()).collect();
        let apart = solved.windows(2).filter(|pair| pair[1] > pair[0] + 1);
        apart.map(|pair| pair[0].midpoint(pair[1])).collect()
    }

    fn job(&self, index: usize, options: &Options, init: Option<&Policy>) -> Job {
        let feasible = |point: &&Solution<Policy>| point.report.status == Status::Feasible;
        let below = self.points[..index].iter().flatten().next_back();
        let above = self.points[index..].iter().flatten().next();
        let (init, effort) = match (below.filter(feasible), above.filter(feasible)) {
            (Some(below), Some(above)) => {
                let mixes = !options.deterministic && options.method == Method::Search;
                (Some(self.between(index, below, above, mixes)), Effort::Warm)
            }
            (Some(only), None) | (None, Some(only)) => (Some(only.policy.clone()), Effort::Cold),
            (None, None) => (init.cloned(), Effort::Cold),
        };
        Job::new(self.tasks[index].clone(), effort.limit(options), init)
    }

    /// The best start within the budget at `index` that its neighbours offer.
    fn between(
        &self,
        index: usize,
        below: &Solution<Policy>,
        above: &Solution<Policy>,
        mixes: bool,
    ) -> Policy {
        let task = &self.tasks[index];
        let [low, high] = [below, above].map(|point| point.report.costs[self.over].value);
        if !task
            .model
            .sense()
            .prefers(above.report.value, below.report.value)
        {
            return below.policy.clone();
        } else if task.keeps(self.over, high) {
            return above.policy.clone();
        }
        let share = ((task.budget(self.over) - low) / (high - low)).clamp(0.0, 1.0);
        let lottery = mixes.then(|| below.policy.lottery(&above.policy, share));
        lottery.flatten().unwrap_or_else(|| below.policy.clone())
    }
}
