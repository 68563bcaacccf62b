//! Means of samples, and how far to trust them.

use super::episode::PlayedEpisode;
use super::report::Estimate;
use super::task::LearningTask;

/// The fewest episodes for which the normal approximation is used.
const AMPLE: f64 = 30.0;

/// A running mean and variance, by Welford's method.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moments {
    pub count: f64,
    pub mean: f64,
    squares: f64,
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        let change = value - self.mean;
        self.count += 1.0;
        self.mean += change / self.count;
        self.squares += change * (value - self.mean);
    }

    pub fn deviation(&self) -> f64 {
        (self.squares / (self.count - 1.0).max(1.0)).sqrt()
    }

    /// The deviation, or 1 while all values have been the same.
    pub fn scale(&self) -> f64 {
        Some(self.deviation()).filter(|&d| d > 0.0).unwrap_or(1.0)
    }

    /// The standard error of the mean.
    pub fn error(&self) -> f64 {
        self.deviation() / self.count.max(1.0).sqrt()
    }

    pub fn estimate(&self) -> Estimate {
        Estimate {
            mean: self.mean,
            standard_error: self.error(),
        }
    }
}

/// The discounted totals of one policy's episodes.
#[derive(Clone, Debug)]
pub(super) struct Totals {
    /// `[payoff]`
    pub payoffs: Vec<Moments>,
    /// The largest payoff of one step, or 0: `[payoff]`.
    largest: Vec<f64>,
}

impl Totals {
    pub fn new(task: &LearningTask) -> Self {
        Self {
            payoffs: vec![Moments::default(); task.payoffs()],
            largest: vec![0.0; task.payoffs()],
        }
    }

    pub fn add(&mut self, task: &LearningTask, episode: &PlayedEpisode) {
        for (payoff, moments) in self.payoffs.iter_mut().enumerate() {
            moments.add(episode.total(task, payoff));
        }
        for paid in episode.payoffs.chunks(task.payoffs()) {
            for (largest, &paid) in self.largest.iter_mut().zip(paid) {
                *largest = largest.max(paid);
            }
        }
    }

    /// The value in the simulator's own sense.
    pub fn value(&self, task: &LearningTask) -> Estimate {
        let mut estimate = self.payoffs[0].estimate();
        estimate.mean *= task.setting.sense.sign();
        estimate
    }

    /// Whether there are episodes enough for their standard errors to mean something.
    pub fn is_ample(&self) -> bool {
        self.payoffs[0].count >= AMPLE
    }

    pub fn costs(&self) -> &[Moments] {
        &self.payoffs[1..]
    }

    /// A cost's mean plus so many standard `errors`, plus what may come after an episode is cut off.
    pub fn upper_limit(&self, task: &LearningTask, cost: usize, errors: f64) -> f64 {
        let moments = &self.costs()[cost];
        moments.mean + errors * moments.error() + task.tail() * self.largest[cost + 1]
    }

    /// How sure it is that a cost's expectation is within its budget, by the normal approximation.
    pub fn confidence(&self, task: &LearningTask, cost: usize) -> f64 {
        let limit = task.setting.budgets[cost].limit;
        let room = limit + 1e-8 * limit.abs() - self.upper_limit(task, cost, 0.0);
        match self.costs()[cost].error() {
            _ if !self.is_ample() => f64::from(limit == f64::INFINITY),
            0.0 => f64::from(room >= 0.0),
            error => libm::erfc(-room / error / std::f64::consts::SQRT_2) / 2.0,
        }
    }
}
