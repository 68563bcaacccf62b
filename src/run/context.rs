//! What all the threads of one solve share: the model, the clock and the record of progress.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Observer, Options, Progress, Stop};

use crate::controller::chain::CompiledModel;
use crate::model::limits;

/// How long a solve may go on after its time limit or an interruption, to save what it has found.
const GRACE: Duration = Duration::from_millis(500);

pub(crate) struct Context<'a> {
    pub compiled: &'a CompiledModel,
    pub options: &'a Options,
    observer: &'a dyn Observer,
    /// `[payoff]`: the order of magnitude that its total can have.
    pub sizes: Vec<f64>,
    pub started: Instant,
    /// Nanoseconds kept back from the time limit for the last exact evaluation.
    reserve: AtomicU64,
    target_reached: AtomicBool,
    history: Mutex<Vec<Progress>>,
}

impl<'a> Context<'a> {
    pub fn new(
        compiled: &'a CompiledModel,
        options: &'a Options,
        observer: &'a dyn Observer,
        started: Instant,
    ) -> Self {
        let size = |payoff| compiled.size(payoff);
        Self {
            compiled,
            options,
            observer,
            sizes: (0..=compiled.budgets.len()).map(size).collect(),
            started,
            reserve: AtomicU64::new(0),
            target_reached: AtomicBool::new(false),
            history: Mutex::default(),
        }
    }

    /// The options of a search of another problem, which may take this `share` of the time left.
    pub fn inner_options(&self, patience: Option<usize>, share: f64) -> Options {
        Options {
            patience: patience.into_iter().chain(self.options.patience).min(),
            target: None,
            threads: None,
            ..self.options.with_time_share(self.started, share)
        }
    }

    pub fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Why the search must stop, if it must. `finishing` work may use the reserve, and is not
    /// interrupted: it turns the search's best into a policy that keeps the budgets.
    pub fn stop(&self, finishing: bool) -> Option<Stop> {
        let reserve =
            Duration::from_nanos(self.reserve.load(Relaxed)) / if finishing { 8 } else { 1 };
        if !finishing && self.observer.interrupted() {
            Some(Stop::Interrupted)
        } else if !finishing && self.target_reached.load(Relaxed) {
            Some(Stop::Target)
        } else {
            let late =
                |limit: &Duration| self.started.elapsed() + reserve.min(*limit / 3) >= *limit;
            self.options
                .time_limit
                .filter(late)
                .map(|_| Stop::TimeLimit)
        }
    }

    pub fn must_stop(&self, finishing: bool) -> bool {
        self.stop(finishing).is_some()
    }

    /// Whether work that is merely nice to have must be left undone.
    pub fn is_hurried(&self) -> bool {
        let reserve = Duration::from_nanos(self.reserve.load(Relaxed));
        let late = |limit: Duration| self.started.elapsed() + reserve / 2 >= limit;
        self.observer.interrupted()
            || self.target_reached.load(Relaxed)
            || self.options.time_limit.is_some_and(late)
    }

    /// How long the last evaluation of a search may take.
    pub fn time_to_finish(&self) -> Duration {
        match self.options.time_limit {
            _ if self.observer.interrupted() => GRACE,
            Some(limit) => (limit + GRACE).saturating_sub(self.started.elapsed()),
            None => Duration::MAX,
        }
    }

    /// Notes how long it took to make a policy exact, which will have to be done once more.
    pub fn reserve(&self, took: Duration) {
        let least = self.options.time_limit.unwrap_or_default() / 200;
        self.reserve
            .fetch_max((3 * took).max(least).as_nanos() as u64, Relaxed);
    }

    /// Whether a value in the model's own sense reaches the user's target.
    pub fn is_on_target(&self, value: f64) -> bool {
        self.options
            .target
            .is_some_and(|target| self.compiled.model.sense().sign() * (value - target) >= 0.0)
    }

    /// Records a feasible policy's exact value and its nodes, or a bound, if it is an improvement.
    pub fn announce(&self, policy: Option<(f64, usize)>, bound: Option<f64>) {
        let mut history = self.history.lock().unwrap_or_else(PoisonError::into_inner);
        let last = history.last().copied().unwrap_or(Progress {
            seconds: 0.0,
            value: None,
            bound: None,
            nodes: 0,
        });
        let (mut now, sign) = (last, self.compiled.model.sense().sign());
        if let Some((value, nodes)) =
            policy.filter(|(value, _)| last.value.is_none_or(|best| sign * (value - best) > 0.0))
        {
            (now.value, now.nodes) = (Some(value), nodes);
            self.target_reached
                .fetch_or(self.is_on_target(value), Relaxed);
        }
        now.bound = bound.or(last.bound);
        if now != last {
            now.seconds = self.seconds();
            history.push(now);
            self.observer.progress(&now);
        }
    }

    pub fn history(&self) -> Vec<Progress> {
        self.history
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// A price of the right order for a budget that has none yet.
    pub fn natural_price(&self, budget: usize) -> f64 {
        let positive = |size: f64| if size > 0.0 { size } else { 1.0 };
        positive(self.sizes[0]) / positive(self.sizes[1 + budget])
    }

    /// The most nodes for each step: the user's limit, or fewer if a long horizon would need too much memory.
    pub fn node_limit(&self) -> usize {
        let (compiled, limit) = (self.compiled, self.options.node_limit());
        match compiled.model.horizon() {
            Some(steps) => {
                limit.min((limits::UNROLLED_BYTES.most / steps / compiled.node_bytes()).max(2))
            }
            None => limit,
        }
    }

    /// The size against which a change of this objective is large or small.
    pub fn scale(&self, objective: f64) -> f64 {
        objective.abs().max(1e-3 * self.sizes[0])
    }
}

/// Passes an interruption on to a search of another problem.
impl Observer for Context<'_> {
    fn interrupted(&self) -> bool {
        self.observer.interrupted()
    }
}
