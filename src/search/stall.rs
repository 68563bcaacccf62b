//! When a search with no time limit has stopped improving.

use super::tuning::*;
use crate::run::{Context, Rank};

/// How far a search has come.
#[derive(Clone, Copy, Debug)]
pub(super) struct SearchState {
    pub best: Rank,
    pub bound: f64,
    pub work: u64,
    pub rounds: usize,
    /// What ending the search would take.
    pub finishing_work: u64,
}

/// Remembers when the policy last gained notably, and when the gap last narrowed.
pub(super) struct StallDetector<'a> {
    context: &'a Context<'a>,
    /// At the latest notable gain.
    improved: SearchState,
    /// At the latest narrowing.
    narrowed: SearchState,
    /// The rank of the user's start, as long as the search has not gone far beyond it.
    warm_start: Option<Rank>,
}

impl SearchState {
    fn gap(self) -> f64 {
        self.bound - self.best.objective
    }
}

impl<'a> StallDetector<'a> {
    pub fn new(context: &'a Context<'a>, warm_start: Option<Rank>) -> Self {
        let nothing = SearchState {
            best: Rank::WORST,
            bound: f64::INFINITY,
            work: 0,
            rounds: 0,
            finishing_work: 0,
        };
        Self {
            context,
            improved: nothing,
            narrowed: nothing,
            warm_start,
        }
    }

    /// Takes note of `now`, and tells whether the search should end.
    pub fn is_spent(&mut self, now: SearchState) -> bool {
        let (options, scale) = (self.context.options, self.context.scale(now.best.objective));
        self.warm_start = self
            .warm_start
            .filter(|start| (now.best.objective - start.objective).abs() < WARM_REACH * scale);
        // The objective leaves out a typical state's reward. A policy that keeps clear of typical states has a far smaller
        // value, and late gains are judged beside that.
        let value = self.context.compiled.model_value(now.best.objective);
        let size = match now.work > AMPLE_WORK {
            true => scale.min(self.context.scale(value)),
            false => scale,
        };
        if (now.best).beats(self.improved.best, size * self.notable_share(now.work)) {
            self.improved = now;
        }
        if now.best.is_feasible() && now.gap() < NARROWING * self.narrowed.gap() {
            self.narrowed = now;
        }
        let quiet = now.rounds - self.improved.rounds;
        options.is_impatient_after(quiet)
            || (options.time_limit.is_none() && self.has_converged(now, quiet, scale))
    }

    pub fn is_near_warm_start(&self) -> bool {
        self.warm_start.is_some()
    }

    /// The share of the value that a gain must reach to count. It rises with the work, since waiting for
    /// the next gain does too.
    fn notable_share(&self, work: u64) -> f64 {
        let (options, ample) = (self.context.options, work as f64 / AMPLE_WORK as f64);
        options.notable_share(match options.nodes {
            _ if self.warm_start.is_some() && work > WARM_WORK => LATE_NOTABLE_GAIN,
            _ if self.warm_start.is_some() => WARM_NOTABLE_GAIN,
            _ if work < AMPLE_WORK => NOTABLE_GAIN,
            Some(_) => LIMITED_NOTABLE_GAIN * ample.floor(),
            None => LATE_NOTABLE_GAIN * ample.sqrt(),
        })
    }

    fn has_converged(&self, now: SearchState, quiet: usize, scale: f64) -> bool {
        let is_proving = now.work < 4 * self.narrowed.work && now.gap() < PROVABLE_GAP * scale;
        if now.work + now.finishing_work > MOST_WORK {
            true
        } else if self.warm_start.is_some() && now.best.is_feasible() {
            quiet
                >= if now.work > WARM_WORK {
                    2
                } else {
                    WARM_QUIET_ROUNDS
                }
        } else if now.work > AMPLE_WORK {
            let is_closing =
                is_proving && now.work < 2 * AMPLE_WORK && self.context.options.nodes.is_none();
            2 * now.work > 3 * self.improved.work
                && quiet as u64 > (LATE_QUIET_ROUNDS * AMPLE_WORK / now.work).max(2)
                && !is_closing
        } else {
            let least_work = match now.gap() < PROVABLE_GAP * scale {
                true => LEAST_WORK,
                false => LEAST_WORK_AT_WIDE_GAP,
            };
            let has_tried =
                now.work > least_work || (quiet > FUTILE_ROUNDS && !now.best.is_feasible());
            now.work >= 2 * self.improved.work && quiet > QUIET_ROUNDS && has_tried && !is_proving
        }
    }
}
