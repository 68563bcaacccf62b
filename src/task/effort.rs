//! How long the many searches of a sweep or a repair go on without a gain.

use crate::run::Options;

/// Its value is the [patience](Options::patience).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effort {
    /// A point of a sweep that has no neighbour to start from.
    Cold = 40,
    /// A point that starts from its neighbours.
    Warm = 8,
    /// Only enough to meet a budget that has moved a little.
    Repair = 3,
}

impl Effort {
    /// `options` with no more than this effort. A time limit overrides all but a repair.
    pub fn limit(self, options: &Options) -> Options {
        let own = (self == Self::Repair || options.time_limit.is_none()).then_some(self as usize);
        Options {
            patience: own.into_iter().chain(options.patience).min(),
            ..options.clone()
        }
    }
}
