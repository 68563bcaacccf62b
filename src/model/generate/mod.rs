//! Families of problems whose size is a parameter.
//!
//! ```
//! use pga_pomdp::model::generate::RockSample;
//!
//! let model = RockSample { size: 5, rocks: 3, ..RockSample::default() }.build()?;
//! assert_eq!(model.states(), 5 * 5 * 8 + 1);
//! # Ok::<(), pga_pomdp::Error>(())
//! ```

mod corridor;
mod random;
mod robot;
mod rocks;

pub use corridor::Corridor;
pub use random::RandomModel;
pub use robot::Robot;
pub use rocks::RockSample;

use crate::numeric::sparse;
use nalgebra_sparse::CsrMatrix;

/// The matrix whose rows are the (column, probability) pairs that `row` gives. Repeated columns add up.
fn matrix<R: IntoIterator<Item = (usize, f64)>>(
    rows: usize,
    columns: usize,
    mut row: impl FnMut(usize) -> R,
) -> CsrMatrix<f64> {
    let entries = |index| {
        row(index)
            .into_iter()
            .map(move |(column, p)| (index, column, p))
    };
    sparse::matrix(rows, columns, (0..rows).flat_map(entries))
}
