//! How long computations learn that they must end.

/// Tells whether to stop now.
pub(super) type Stopped<'a> = &'a (dyn Fn() -> bool + Sync);
