//! Solving under limits on probabilities: search on a [`Surrogate`], evaluate the policy exactly,
//! and tighten the surrogate until the limits hold.

use std::time::Instant;

use super::effort::Effort;
use super::surrogate::Surrogate;
use super::{Policy, Task};
use crate::Result;
use crate::model::Model;
use crate::run::{CostReport, Observer, Options, Progress, Report, Solution, Status, Stop};

const REPAIRS: i32 = 10;
/// The share of the time left that each search may take.
const TIME_SHARE: f64 = 0.8;

/// What all the searches for one task share.
struct Run<'a> {
    task: &'a Task,
    options: &'a Options,
    observer: &'a dyn Observer,
    started: Instant,
}

/// A policy with its figures on a surrogate, and its exact ones on the task.
struct Candidate {
    seen: Solution<Policy>,
    exact: Report,
}

/// Solves a task that has probabilities to limit or to track.
pub(super) fn solve(
    task: &Task,
    options: &Options,
    init: Option<&Policy>,
    observer: &dyn Observer,
) -> Result<Solution<Policy>> {
    task.model.check_solvable()?;
    let run = Run {
        task,
        options,
        observer,
        started: Instant::now(),
    };
    let mut surrogate = Surrogate::new(task);
    let mut model = surrogate.model()?;
    let mut best = run.search(&model, init, options, None)?;
    let (relaxed, history) = (best.seen.report.clone(), best.seen.history.clone());
    for repair in 0..REPAIRS {
        if best.exact.status != Status::NotFound || best.seen.report.status != Status::Feasible {
            break;
        }
        let effort = surrogate.tighten(&model, &best.seen.report, &best.exact, repair)?;
        model = surrogate.model()?;
        match run.repair(&model, &best.seen.policy, effort, &relaxed)? {
            Some(repaired) => best = repaired,
            None => break,
        }
    }
    Ok(run.finish(best, history))
}

impl Run<'_> {
    /// Searches on a surrogate. `relaxed` is the report of the first search, unless this is it.
    fn search(
        &self,
        model: &Model,
        init: Option<&Policy>,
        options: &Options,
        relaxed: Option<&Report>,
    ) -> Result<Candidate> {
        let options = options.with_time_share(self.started, TIME_SHARE);
        let watcher = Unconfirmed {
            observer: self.observer,
            bounds: relaxed.is_none(),
        };
        let seen = Policy::search(model, &options, init, &watcher)?;
        let exact = exact_report(self.task, &seen, relaxed.unwrap_or(&seen.report))?;
        Ok(Candidate { seen, exact })
    }

    /// Meets tightened budgets: briefly if that works, else with a longer search, else from afresh.
    fn repair(
        &self,
        model: &Model,
        from: &Policy,
        effort: Effort,
        relaxed: &Report,
    ) -> Result<Option<Candidate>> {
        let warm = Some(from);
        let [brief, longer] = [effort, Effort::Cold].map(|effort| effort.limit(self.options));
        for (init, options) in [(warm, &brief), (warm, &longer), (None, self.options)] {
            let found = self.search(model, init, options, Some(relaxed))?;
            if [found.seen.report.status, found.exact.status].contains(&Status::Feasible) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Of the first search's `history` only the bounds hold for the task.
    fn finish(&self, best: Candidate, mut history: Vec<Progress>) -> Solution<Policy> {
        let (policy, mut report) = (best.seen.policy, best.exact);
        let closed = report.gap().is_none_or(|gap| gap <= self.options.gap);
        if self.observer.interrupted() {
            report.stop = Stop::Interrupted;
        } else if report.stop == Stop::Gap && (!closed || report.status == Status::NotFound) {
            report.stop = Stop::Converged;
        }
        report.seconds = self.started.elapsed().as_secs_f64();
        let last = Progress {
            seconds: report.seconds,
            value: (report.status == Status::Feasible).then_some(report.value),
            bound: report.bound,
            nodes: report.nodes,
        };
        history.iter_mut().for_each(|moment| moment.value = None);
        history.dedup_by_key(|moment| moment.bound);
        history.push(last);
        self.observer.progress(&last);
        Solution {
            policy,
            report,
            history,
        }
    }
}

/// The figures of a policy that was `found` on a surrogate, on the task itself.
fn exact_report(task: &Task, found: &Solution<Policy>, relaxed: &Report) -> Result<Report> {
    let exact = task.evaluate(&found.policy)?;
    let status = match task.keeps_all(exact.costs.iter().map(|cost| cost.value)) {
        true => Status::Feasible,
        false if relaxed.status == Status::Infeasible => Status::Infeasible,
        false => Status::NotFound,
    };
    let costs = exact.costs.into_iter().map(|cost| CostReport {
        price: cost_named(relaxed, &cost.name).map_or(0.0, |same| same.price),
        name: cost.name,
        value: cost.value,
        budget: cost.budget,
    });
    Ok(Report {
        status,
        value: exact.value,
        nodes: found.report.nodes,
        costs: costs.collect(),
        ..relaxed.clone()
    })
}

fn cost_named<'a>(report: &'a Report, name: &str) -> Option<&'a CostReport> {
    report.costs.iter().find(|cost| cost.name == name)
}

/// Keeps a surrogate's values from the observer, since their policies may break a limit.
struct Unconfirmed<'a> {
    observer: &'a dyn Observer,
    /// Whether the surrogate is still a relaxation.
    bounds: bool,
}

impl Observer for Unconfirmed<'_> {
    fn progress(&self, progress: &Progress) {
        if self.bounds {
            let value = None;
            self.observer.progress(&Progress { value, ..*progress });
        }
    }

    fn interrupted(&self) -> bool {
        self.observer.interrupted()
    }
}
