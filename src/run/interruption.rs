//! The observer of a solve within a solve.

use super::report::Observer;

/// Passes on an interruption, and no progress.
pub(crate) struct InterruptionOnly<'a>(pub &'a dyn Observer);

impl Observer for InterruptionOnly<'_> {
    fn interrupted(&self) -> bool {
        self.0.interrupted()
    }
}
