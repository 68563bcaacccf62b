//! Independent solves side by side, and the best of their results.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use super::options::Options;
use super::report::{Solution, Status};
use crate::model::Sense;
use crate::{Error, Result};

/// The best result of `solve` over the [`Options::restarts`] seeds. Each call gets one restart.
pub(crate) fn best_of_restarts<P: Send>(
    sense: Sense,
    options: &Options,
    solve: &(dyn Fn(&Options) -> Result<Solution<P>> + Sync),
) -> Result<Solution<P>> {
    let started = Instant::now();
    let solutions = side_by_side(options.restarts, options.threads, |index, threads| {
        solve(&Options {
            restarts: 1,
            seed: options.seed.wrapping_add(index as u64),
            threads: Some(threads),
            ..options.clone()
        })
    });
    let mut best = best_of(sense, solutions?)?;
    best.report.seconds = started.elapsed().as_secs_f64();
    Ok(best)
}

/// Calls `run(index, its share of the threads)` for each index below `count`, and keeps the order.
pub(crate) fn side_by_side<T: Send>(
    count: usize,
    threads: Option<usize>,
    run: impl Fn(usize, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let threads = threads.unwrap_or_else(rayon::current_num_threads).max(1);
    let (taken, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let work = || {
        let indices = std::iter::repeat_with(|| taken.fetch_add(1, Relaxed));
        for index in indices.take_while(|&index| index < count) {
            let result = run(index, (threads / count).max(1));
            (results.lock().unwrap_or_else(PoisonError::into_inner)).push((index, result));
        }
    };
    // Not rayon's workers: one that waits for a solve's own pool would start further solves meanwhile.
    std::thread::scope(|scope| {
        (1..threads.min(count)).for_each(|_| _ = scope.spawn(work));
        work();
    });
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The best of several solutions of one problem, the first among equals, with the tightest bound of any.
pub(crate) fn best_of<P>(sense: Sense, solutions: Vec<Solution<P>>) -> Result<Solution<P>> {
    let prefers = |value: f64, other: f64| sense.sign() * (value - other) > 0.0;
    let best = solutions.into_iter().reduce(|best, other| {
        let bounds = best.report.bound.into_iter().chain(other.report.bound);
        let bound = bounds.reduce(|a, b| if prefers(a, b) { b } else { a });
        let better = match (best.report.status, other.report.status) {
            (Status::Feasible, Status::Feasible) => prefers(other.report.value, best.report.value),
            (status, other) => status == Status::NotFound && other != status,
        };
        let mut best = if better { other } else { best };
        best.report.bound = bound.filter(|_| best.report.status != Status::Infeasible);
        best
    });
    best.ok_or_else(|| Error::invalid("restarts must be at least 1"))
}
