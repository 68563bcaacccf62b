//! How long each member is searched at the prices that are being held.
//!
//! Each member's own gap decides, and not the fleet's, so a fleet's time is a sum of like terms.

use super::tuning::*;
use crate::run::Options;

/// How far the thorough searches of a solve may go, in rounds without a gain.
#[derive(Clone, Copy, Debug)]
pub(super) struct PatienceLimits {
    /// Up to this patience, any gap that is still open is worth a search.
    assured: usize,
    pub top: usize,
    /// Whether a member is left alone once its searches gain little. Not if the user has set the effort.
    gives_up: bool,
}

impl PatienceLimits {
    /// Those for so many different members. With a time limit and no patience there are none.
    pub fn new(options: &Options, kinds: usize) -> Self {
        let chosen = options.patience.or(options.time_limit.map(|_| usize::MAX));
        let affordable = FLEET_PATIENCE / kinds;
        Self {
            assured: chosen.unwrap_or(affordable),
            top: chosen.unwrap_or(affordable.clamp(TOP_PATIENCE[0], TOP_PATIENCE[1])),
            gives_up: chosen.is_none(),
        }
    }
}

/// The thorough searches of one kind of member so far.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct MemberEffort {
    /// That of the latest, or 0.
    patience: usize,
    /// Whether it was at the prices that are being held.
    is_current: bool,
    /// Whether the time limit ended it.
    pub was_cut_short: bool,
    /// How many in a row have left the gap nearly as it was.
    futile: usize,
}

impl MemberEffort {
    /// The patience of the next search, which only grows once the last has run its course at these prices.
    pub fn patience(self, limits: PatienceLimits) -> usize {
        let growth = match self.is_current && !self.was_cut_short {
            true => PATIENCE_GROWTH,
            false => 1,
        };
        let grown = self.patience.saturating_mul(growth);
        grown.max(FIRST_PATIENCE).min(limits.top)
    }

    /// Whether a member with an open gap, which may be a wide one, gets another search.
    pub fn goes_on(self, limits: PatienceLimits, is_wide: bool) -> bool {
        let is_exhausted = self.is_current && !self.was_cut_short && self.patience >= limits.top;
        let has_given_up = limits.gives_up && self.futile >= FUTILE_SEARCHES;
        !is_exhausted && !has_given_up && (is_wide || self.patience(limits) <= limits.assured)
    }

    /// Takes note of a search with the next [`patience`](Self::patience).
    pub fn record(&mut self, limits: PatienceLimits, was_futile: bool, was_cut_short: bool) {
        *self = Self {
            patience: self.patience(limits),
            is_current: true,
            was_cut_short,
            futile: if was_futile { self.futile + 1 } else { 0 },
        };
    }

    /// Other prices are held from now on.
    pub fn reprice(&mut self) {
        (self.is_current, self.futile) = (false, 0);
    }
}
