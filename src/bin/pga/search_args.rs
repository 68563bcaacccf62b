//! The options of every command that searches for a policy.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use pga_pomdp::format::PolicyFile;
use pga_pomdp::pga::Projection;
use pga_pomdp::search::Method;
use pga_pomdp::{Options, Result};

use crate::model_args::check_spared;

/// How to search.
#[derive(clap::Args)]
pub struct SearchArgs {
    /// At most N nodes; with a horizon, N a step; for a team, N private states an agent
    /// [default: as many as pay; 10 for the textbook method]
    #[arg(long, value_name = "N", help_heading = HEADING)]
    nodes: Option<NonZeroUsize>,

    /// Search this long, or until the gap closes. Without it the search ends when it stops improving,
    /// or after about a minute's work
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_negative_numbers = true, help_heading = HEADING)]
    time_limit: Option<Duration>,

    /// The relative distance to the bound that counts as closed
    #[arg(long, value_name = "G", default_value_t = Options::default().gap, allow_negative_numbers = true, help_heading = HEADING)]
    gap: f64,

    /// Stop once a policy within the budgets is at least this good
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true, help_heading = HEADING)]
    target: Option<f64>,

    /// Stop after N rounds in a row that gain less than 0.01%, which unlike a time limit is repeatable
    #[arg(long, value_name = "N", help_heading = HEADING)]
    patience: Option<usize>,

    /// Keep the best of N searches with consecutive seeds. A time limit is for each
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::MIN, help_heading = HEADING)]
    restarts: NonZeroUsize,

    /// With no time limit, a seed gives the same result on any number of threads
    #[arg(long, value_name = "N", default_value_t = Options::default().seed, help_heading = HEADING)]
    seed: u64,

    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N", help_heading = HEADING)]
    threads: Option<NonZeroUsize>,

    /// The algorithm
    #[arg(long, value_enum, default_value_t, help_heading = HEADING)]
    method: Method,

    /// How a step is projected [default: reduced; full for the textbook method]
    #[arg(long, value_enum, help_heading = HEADING)]
    projection: Option<Projection>,

    /// Return a policy that draws no random numbers
    #[arg(long, help_heading = HEADING)]
    deterministic: bool,

    /// Start from a saved policy. Without a time limit, the search ends as soon as it stops gaining
    #[arg(long, value_name = "POLICY", help_heading = HEADING)]
    pub init: Option<PathBuf>,
}

const HEADING: &str = "Search options";

impl SearchArgs {
    /// The library's options, checked.
    pub fn options(&self) -> Result<Options> {
        let options = Options {
            nodes: self.nodes.map(usize::from),
            time_limit: self.time_limit,
            gap: self.gap,
            target: self.target,
            seed: self.seed,
            threads: self.threads.map(usize::from),
            method: self.method,
            projection: self.projection,
            deterministic: self.deterministic,
            patience: self.patience,
            restarts: self.restarts.into(),
        };
        options.check()?;
        Ok(options)
    }

    /// The policy to start from, if one was given. A new policy may replace it, but none of the `others`.
    pub fn init<'a>(
        &self,
        others: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Option<PolicyFile>> {
        let read =
            |path: &PathBuf| check_spared(path, others).and_then(|()| PolicyFile::read(path));
        self.init.as_ref().map(read).transpose()
    }
}

/// Parses a time limit.
pub fn parse_seconds(text: &str) -> std::result::Result<Duration, String> {
    let duration = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or_else(|| "expected a finite number of seconds, 0 or more".to_owned())
}
