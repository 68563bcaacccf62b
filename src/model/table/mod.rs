//! Transition and observation probabilities: from the entries that were given to complete matrices.

mod entries;
mod gaps;

pub(crate) use entries::{RowEntries, Table, keep_last_nonzeros};
pub(crate) use gaps::Gaps;
