//! Rows that were not given. Such a gap is an error only if some policy could use the row.

use std::collections::VecDeque;

use nalgebra_sparse::CsrMatrix;

use super::entries::Table;
use crate::model::dynamics::row;
use crate::model::spaces::Spaces;
use crate::{Error, Result};

/// One matrix for each action.
type Matrices = Vec<CsrMatrix<f64>>;

/// An empty row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    /// Whether it is a row of observations, and not of transitions.
    pub observed: bool,
    pub action: usize,
    /// The state before the action, or for observations the one after it.
    pub state: usize,
}

impl Gap {
    fn new(observed: bool, action: usize, state: usize) -> Self {
        Self {
            observed,
            action,
            state,
        }
    }

    /// What a message calls the row.
    fn subject(self, spaces: &Spaces) -> String {
        let (kind, relation) = if self.observed {
            ("observation", "into")
        } else {
            ("transition", "from")
        };
        let (action, state) = (
            spaces.action_name(self.action),
            spaces.states.name(self.state),
        );
        format!("the {kind} probabilities of action `{action}` {relation} state `{state}`")
    }
}

/// The empty rows of a model's matrices.
#[derive(Debug)]
pub(crate) struct Gaps {
    /// `[action][state]`; empty for an action that has none.
    transitions: Vec<Vec<bool>>,
    /// `[action][next state]`, likewise.
    observations: Vec<Vec<bool>>,
}

impl Table {
    /// The stochastic matrices of these transitions and of the `observations`, and the rows that had to
    /// be made up. The caller must [check](Gaps::check) those.
    pub fn finish(
        self,
        observations: Self,
        spaces: &Spaces,
        start: &[f64],
    ) -> Result<(Matrices, Matrices, Gaps)> {
        let subject =
            |observed| move |action, state| Gap::new(observed, action, state).subject(spaces);
        let mut transitions = self.matrices(start, subject(false))?;
        let mut observations = observations.matrices(start, subject(true))?;
        let gaps = Self::gaps(&transitions, &observations);
        for matrix in transitions.iter_mut().filter(|matrix| has_gap(matrix)) {
            *matrix = filled(matrix, |state| state)?;
        }
        fill_observations(&mut observations)?;
        Ok((transitions, observations, gaps))
    }

    /// Finds the empty rows.
    pub fn gaps(transitions: &[CsrMatrix<f64>], observations: &[CsrMatrix<f64>]) -> Gaps {
        let empty_rows = |matrix: &CsrMatrix<f64>| match has_gap(matrix) {
            true => matrix.row_iter().map(|row| row.nnz() == 0).collect(),
            false => Vec::new(),
        };
        Gaps {
            transitions: transitions.iter().map(empty_rows).collect(),
            observations: observations.iter().map(empty_rows).collect(),
        }
    }
}

impl Gaps {
    /// Requires that there is no [`first_used`](Self::first_used) gap.
    pub fn check(
        &self,
        spaces: &Spaces,
        transitions: &[CsrMatrix<f64>],
        start: &[f64],
        forbidden: impl Fn(usize, usize) -> bool,
    ) -> Result<()> {
        let missing =
            |gap: Gap| format!("{} are missing: they sum to 0, not 1", gap.subject(spaces));
        (self.first_used(transitions, start, forbidden))
            .map_or(Ok(()), |gap| Err(Error::Invalid(missing(gap))))
    }

    /// A gap that a policy can meet without an action that is `forbidden(action, state)`, as near to
    /// the start as any.
    pub fn first_used(
        &self,
        transitions: &[CsrMatrix<f64>],
        start: &[f64],
        forbidden: impl Fn(usize, usize) -> bool,
    ) -> Option<Gap> {
        if self
            .transitions
            .iter()
            .chain(&self.observations)
            .all(Vec::is_empty)
        {
            return None;
        }
        let mut reached: Vec<bool> = start.iter().map(|&p| p > 0.0).collect();
        let mut queue: VecDeque<usize> = (0..start.len()).filter(|&state| reached[state]).collect();
        while let Some(state) = queue.pop_front() {
            for action in (0..transitions.len()).filter(|&action| !forbidden(action, state)) {
                if self.transitions[action].get(state) == Some(&true) {
                    return Some(Gap::new(false, action, state));
                }
                for (next, _) in row(&transitions[action], state) {
                    if self.observations[action].get(next) == Some(&true) {
                        return Some(Gap::new(true, action, next));
                    } else if !std::mem::replace(&mut reached[next], true) {
                        queue.push_back(next);
                    }
                }
            }
        }
        None
    }
}

fn has_gap(matrix: &CsrMatrix<f64>) -> bool {
    matrix
        .row_offsets()
        .windows(2)
        .any(|ends| ends[0] == ends[1])
}

/// Fills each gap with an observation that another action gives in the same state, or else the first.
/// So a model whose observations name the state stays one.
fn fill_observations(matrices: &mut [CsrMatrix<f64>]) -> Result<()> {
    if !matrices.iter().any(has_gap) {
        return Ok(());
    }
    let first_given = |next| matrices.iter().find_map(|matrix| row(matrix, next).next());
    let usual: Vec<usize> = (0..matrices[0].nrows())
        .map(|next| first_given(next).map_or(0, |(observation, _)| observation))
        .collect();
    for matrix in matrices.iter_mut().filter(|matrix| has_gap(matrix)) {
        *matrix = filled(matrix, |next| usual[next])?;
    }
    Ok(())
}

/// `matrix` with a 1 in the column `filler(row)` of each empty row.
fn filled(matrix: &CsrMatrix<f64>, filler: impl Fn(usize) -> usize) -> Result<CsrMatrix<f64>> {
    let (mut offsets, mut cells) = (vec![0], (Vec::new(), Vec::new()));
    for index in 0..matrix.nrows() {
        match row(matrix, index) {
            given if given.len() > 0 => cells.extend(given),
            _ => cells.extend([(filler(index), 1.0)]),
        }
        offsets.push(cells.0.len());
    }
    CsrMatrix::try_from_csr_data(matrix.nrows(), matrix.ncols(), offsets, cells.0, cells.1)
        .map_err(|error| Error::invalid(error.to_string()))
}
