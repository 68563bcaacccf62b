//! Refusing a program that is too large, as soon as that can be seen.
//!
//! A common state is counted when it is found, not when it is expanded, and each step's count is
//! carried forward to the steps that remain.

use super::state::Domain;
use crate::Result;
use crate::error::ensure;
use crate::model::limits::Limit;
use crate::numeric::numbering::Shape;
use crate::team::compression::Merging;
use crate::team::dynamics::TeamDynamics;

/// Prescriptions that are tried one by one: before the last step, and at it, where they lead nowhere.
const LISTED: f64 = 2e6;
const LISTED_LAST: f64 = 2e7;
/// Those, each times the probabilities that it moves.
const MOVED: f64 = 3e8;
/// Prescriptions of the last step that branch and bound may have to try: in one state, and in all.
const SEARCHED_AT_ONCE: f64 = 1e8;
const SEARCHED: f64 = 2e10;
/// Probabilities in the stored beliefs.
const STORED: f64 = 1e7;

pub(super) const VARIABLES: Limit = Limit {
    what: "prescriptions in the linear program (`pga solve` has no such limit)",
    most: 300_000,
};

pub(super) struct ProgramSize {
    horizon: usize,
    /// The share of each limit that applies.
    share: f64,
    /// The least factor by which the prescriptions of a step exceed those of the step before.
    growth: f64,
    /// `[step]`
    listed: Vec<f64>,
    earlier: f64,
    listed_last: f64,
    moved: f64,
    searched: f64,
    stored: f64,
    recounted: f64,
}

fn check(size: f64, most: f64, what: &str) -> Result<()> {
    ensure!(
        size <= most,
        "the program is too large to enumerate: it has at least {:.1e} {what}, where the limit is \
         {most:.0e}. Use `pga solve`, a shorter horizon, or compressions that merge more, such as \
         --private lossless or window:1 with --common belief or window:1, and --no-errors",
        size.min(f64::MAX)
    );
    Ok(())
}

impl ProgramSize {
    pub fn new(dynamics: &TeamDynamics, merging: Merging, horizon: usize, share: f64) -> Self {
        Self {
            horizon,
            share,
            growth: if merging == Merging::None {
                dynamics.actions.total as f64
            } else {
                1.0
            },
            listed: Vec::new(),
            earlier: 0.0,
            listed_last: 0.0,
            moved: 0.0,
            searched: 0.0,
            stored: 0.0,
            recounted: 0.0,
        }
    }

    /// Counts a belief of `entries` probabilities at `step`, whose `prescriptions` will be listed.
    pub fn list(&mut self, step: usize, prescriptions: f64, entries: usize) -> Result<()> {
        check(
            prescriptions,
            self.share * LISTED,
            "prescriptions in one common state",
        )?;
        if step + 1 == self.horizon {
            self.listed_last += prescriptions;
            return check(
                self.listed_last,
                self.share * LISTED_LAST,
                "prescriptions to try at the last step",
            );
        }
        if step >= self.listed.len() {
            self.earlier += self.listed.last().unwrap_or(&0.0);
            self.listed.resize(step + 1, 0.0);
        }
        self.listed[step] += prescriptions;
        // Later steps are taken to be no smaller.
        let later = self.horizon.saturating_sub(step + 2) as f64;
        let ahead = self.listed[step] * (1.0 + later).max(self.growth.powf(later));
        self.moved += prescriptions * entries as f64;
        check(
            self.earlier + ahead,
            self.share * LISTED,
            "prescriptions to try",
        )?;
        check(self.moved, self.share * MOVED, "probabilities to update")
    }

    /// Counts a state of the last step in which at most so many `prescriptions` will be searched.
    pub fn search(&mut self, prescriptions: f64) -> Result<()> {
        self.searched += prescriptions;
        check(
            prescriptions,
            self.share * SEARCHED_AT_ONCE,
            "prescriptions to search in one common state",
        )?;
        check(
            self.searched,
            self.share * SEARCHED,
            "prescriptions to search at the last step",
        )
    }

    /// Counts a common state of several members again, now that all its private states are known.
    pub fn recount(
        &mut self,
        members: usize,
        domain: &Domain,
        listed: bool,
        dynamics: &TeamDynamics,
    ) -> Result<()> {
        if listed || (members > 1 && dynamics.signal.count() > 1) {
            self.recounted += members as f64 * domain.prescriptions.count() as f64;
            return check(self.recounted, self.share * LISTED, "prescriptions to try");
        }
        self.search(
            members as f64 * searched_prescriptions(&dynamics.actions, &domain.prescriptions.sizes),
        )
    }

    pub fn store(&mut self, entries: usize) -> Result<()> {
        self.stored += entries as f64;
        check(self.stored, self.share * STORED, "probabilities to store")
    }
}

/// The prescriptions of all agents but the last, who answers them in closed form.
pub(super) fn searched_prescriptions(actions: &Shape, sizes: &[usize]) -> f64 {
    let own = actions.sizes.iter().zip(sizes).rev().skip(1);
    own.map(|(&count, &size)| (count as f64).powi(size as i32))
        .product()
}
