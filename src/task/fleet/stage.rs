//! How hard the members are searched, from one stage of a fleet's solve to the next.

use super::tuning::{
    FIRST_PATIENCE, FLEET_PATIENCE, MILD_HORIZONS, MILD_PATIENCE, PATIENCE_GROWTH,
    PROVING_PATIENCE, TOP_PATIENCE,
};
use crate::run::Options;

/// The effort of the members' solves until the prices have settled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct FleetStage {
    pub patience: usize,
    /// For a long-run average: the effective horizon of a discounted problem that stands in for it. That
    /// is far easier to search, and proves nothing. Its policies are still judged by their exact averages.
    pub mild_horizon: Option<f64>,
}

impl FleetStage {
    /// Whether the members start from their best policies. In the last stage with a stand-in they do not,
    /// which frees those that are stuck in a local optimum from earlier prices.
    pub fn is_warm(self) -> bool {
        self.mild_horizon != MILD_HORIZONS.last().copied()
    }
}

/// The stages of a solve of so many different members. With a time limit and no patience they never end.
pub(super) fn stages(
    options: &Options,
    kinds: usize,
    is_average: bool,
) -> impl Iterator<Item = FleetStage> + use<> {
    let affordable = (FLEET_PATIENCE / kinds).clamp(TOP_PATIENCE[0], TOP_PATIENCE[1]);
    let top = options.patience.unwrap_or(if options.time_limit.is_some() {
        usize::MAX
    } else {
        affordable
    });
    let mild = move |horizon| FleetStage {
        patience: MILD_PATIENCE.min(top),
        mild_horizon: Some(horizon),
    };
    let first = if is_average {
        PROVING_PATIENCE
    } else {
        FIRST_PATIENCE
    };
    let more = move |&patience: &usize| {
        (patience < top).then(|| patience.saturating_mul(PATIENCE_GROWTH).min(top))
    };
    let exact = std::iter::successors(Some(first.min(top)), more).map(|patience| FleetStage {
        patience,
        mild_horizon: None,
    });
    MILD_HORIZONS
        .into_iter()
        .filter(move |_| is_average)
        .map(mild)
        .chain(exact)
}
