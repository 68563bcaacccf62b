//! How the state moves, and what is seen of it.

use std::sync::Arc;

use nalgebra_sparse::CsrMatrix;

use super::spaces::{Select, Spaces};
use crate::Result;

/// Something that can be seen before the first action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirstObservation {
    /// Its name.
    pub name: String,
    /// The start states in which it is seen.
    pub states: Vec<usize>,
}

/// A name for a set of states, which goals may use in place of listing them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// Its name.
    pub name: String,
    /// Its states, in order.
    pub states: Vec<usize>,
}

impl Label {
    pub(super) fn new(name: &str, mut states: Vec<usize>, spaces: &Spaces) -> Result<Self> {
        states.sort_unstable();
        states.dedup();
        Select::from(states.last().copied().unwrap_or(0)).check("state", spaces.states.len())?;
        let name = name.to_owned();
        Ok(Self { name, states })
    }
}

/// The part of a model that options never change.
#[derive(Clone, Debug)]
pub(super) struct Dynamics {
    pub spaces: Spaces,
    /// `[s]`
    pub start: Vec<f64>,
    pub first_observations: Vec<FirstObservation>,
    pub labels: Vec<Label>,
    /// `[a]`: row s, column s′
    pub transitions: Arc<[CsrMatrix<f64>]>,
    /// `[a]`: row s′, column o
    pub observations: Arc<[CsrMatrix<f64>]>,
}

/// The (column, value) pairs of one row of a matrix.
pub fn row(
    matrix: &CsrMatrix<f64>,
    row: usize,
) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + '_ {
    let span = matrix.row_offsets()[row]..matrix.row_offsets()[row + 1];
    matrix.col_indices()[span.clone()]
        .iter()
        .copied()
        .zip(matrix.values()[span].iter().copied())
}

/// The matrix whose rows `fill` lists, each in the order of its columns. Zeros are left out.
pub(super) fn from_rows(
    rows: usize,
    columns: usize,
    mut fill: impl FnMut(usize, &mut Vec<(usize, f64)>),
) -> Result<CsrMatrix<f64>> {
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    let mut entries = Vec::new();
    for row in 0..rows {
        fill(row, &mut entries);
        for (column, value) in entries.drain(..).filter(|entry| entry.1 > 0.0) {
            indices.push(column);
            values.push(value);
        }
        offsets.push(indices.len());
    }
    CsrMatrix::try_from_csr_data(rows, columns, offsets, indices, values)
        .map_err(|error| crate::Error::invalid(error.to_string()))
}
