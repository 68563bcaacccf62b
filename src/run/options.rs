//! What a user may choose about a solve.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::model::limits::{self, Limit};
use crate::pga::Projection;
use crate::{Error, Result};

/// The most solves that one call runs side by side.
pub(crate) const JOBS: Limit = Limit {
    what: "points or restarts",
    most: 10_000,
};

/// The algorithm of a solve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Steps in the occupancy metric, with growth, pruning and restarts.
    #[default]
    Search,
    /// As published: a fixed number of nodes, a random start, Euclidean steps and golden section.
    Textbook,
}

/// The options of a solve. The defaults need no tuning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The most nodes, or with a horizon the most for each step. Default: as many as pay and fit in
    /// memory, and 10 for [`Method::Textbook`].
    pub nodes: Option<usize>,
    /// Search this long, or until the gap closes. Default: until the search stops improving, or has
    /// done about a minute's work.
    pub time_limit: Option<Duration>,
    /// The relative distance to the bound that counts as closed. Default: 1e-5.
    pub gap: f64,
    /// Stop as soon as a feasible policy is at least this good. Default: none.
    pub target: Option<f64>,
    /// Also stop after this many rounds in a row that gain less than 0.01%, which unlike a time limit is
    /// repeatable. A search that ends by itself waits for 200 or more. Default: none.
    pub patience: Option<usize>,
    /// Keep the best of this many searches, with consecutive seeds, which run side by side. A time
    /// limit is for each of them. Default: 1.
    pub restarts: usize,
    /// With no time limit, a seed gives the same result on any number of threads. Default: 0.
    pub seed: u64,
    /// Default: those of the current rayon pool, which is one for each core.
    pub threads: Option<usize>,
    /// Default: [`Method::Search`].
    pub method: Method,
    /// Default: [`Projection::Reduced`], and [`Projection::Full`] for [`Method::Textbook`].
    pub projection: Option<Projection>,
    /// Return a policy that draws no random numbers. Default: false.
    pub deterministic: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            nodes: None,
            time_limit: None,
            gap: 1e-5,
            target: None,
            patience: None,
            restarts: 1,
            seed: 0,
            threads: None,
            method: Method::default(),
            projection: None,
            deterministic: false,
        }
    }
}

impl Options {
    /// Requires each option to be in its range.
    pub fn check(&self) -> Result<()> {
        ensure!(self.nodes != Some(0), "nodes must be at least 1");
        ensure!(self.restarts != 0, "restarts must be at least 1");
        ensure!(self.threads != Some(0), "threads must be at least 1");
        ensure!(
            self.gap >= 0.0 && self.gap.is_finite(),
            "the gap must be 0 or more, not {}",
            self.gap
        );
        ensure!(
            !self.target.is_some_and(f64::is_nan),
            "the target must be a number"
        );
        ensure!(
            !(self.deterministic && self.method == Method::Textbook),
            "the textbook method cannot give a deterministic policy"
        );
        limits::NODES.check(self.nodes.unwrap_or(1))?;
        JOBS.check(self.restarts)?;
        limits::THREADS.check(self.threads.unwrap_or(1)).map(drop)
    }

    /// The share of the value that a gain must reach to be notable, if without patience that is `usual`.
    pub(crate) fn notable_share(&self, usual: f64) -> f64 {
        self.patience.map_or(usual, |_| usual.max(1e-4))
    }

    /// Whether so many `rounds` without a notable gain end the search.
    pub(crate) fn is_impatient_after(&self, rounds: usize) -> bool {
        self.patience.is_some_and(|patience| rounds > patience)
    }

    /// These options with `share` of the time that is left of a solve that was `started` then.
    pub(crate) fn with_time_share(&self, started: Instant, share: f64) -> Self {
        let left = |limit: Duration| limit.saturating_sub(started.elapsed()).mul_f64(share);
        Self {
            time_limit: self.time_limit.map(left),
            ..self.clone()
        }
    }

    /// The size of a search that needs a fixed one.
    pub(crate) fn node_limit(&self) -> usize {
        self.nodes.unwrap_or(if self.method == Method::Textbook {
            10
        } else {
            50
        })
    }

    pub(crate) fn chosen_projection(&self) -> Projection {
        self.projection
            .unwrap_or(if self.method == Method::Textbook {
                Projection::Full
            } else {
                Projection::Reduced
            })
    }
}

/// Runs `job` on so many `threads` of its own, or else on the current pool.
pub(crate) fn on_threads<T: Send>(
    threads: Option<usize>,
    job: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let Some(threads) = threads else {
        return job();
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|error| Error::invalid(format!("cannot start {threads} threads: {error}")))?
        .install(job)
}
