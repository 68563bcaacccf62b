//! The renumbering of a model's states that makes each class a run of whole packs.

use std::ops::Range;

use super::tracking::Tracking;
use crate::model::{Model, row};
use crate::numeric::simd::{LANES, STRIP, Strip};
use crate::numeric::sparse::Rows;

/// No state, or no class.
pub(super) const NONE: u32 = u32::MAX;

/// A class of states at one step. With an infinite horizon the step is always 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClassAtStep {
    pub step: u32,
    pub class: u32,
}

/// The states in which one start distribution of the controller is used.
#[derive(Debug)]
pub(crate) struct StartBelief {
    pub place: ClassAtStep,
    /// Not normalised: its mass is the probability of this start.
    pub belief: Vec<(u32, f64)>,
}

/// What one action does, whatever the class.
#[derive(Debug)]
pub(crate) struct ActionDynamics {
    /// T: row s, column s′.
    pub transitions: Rows,
    /// O: row s′, column o.
    pub observations: Rows,
    /// O: row o, column s′.
    pub columns: Rows,
    /// `[o]`: the class in which it is seen.
    pub(super) classes: Vec<u32>,
    /// O again, `[s′][o]`, if there is one class and it is dense enough to gain from that.
    pub dense_observations: Option<Vec<Strip>>,
}

pub(super) struct Order {
    /// The model's index of each state.
    pub origin: Vec<u32>,
    /// The inverse of `origin`.
    position: Vec<u32>,
    pub classes: Vec<Range<usize>>,
    pub class_of_pack: Vec<u32>,
}

impl Order {
    pub fn new(states: usize, members: Vec<Vec<u32>>) -> Self {
        let mut order = Self {
            origin: Vec::new(),
            position: vec![NONE; states],
            classes: Vec::new(),
            class_of_pack: Vec::new(),
        };
        for (class, members) in members.into_iter().enumerate() {
            for state in members {
                order.position[state as usize] = order.origin.len() as u32;
                order.origin.push(state);
            }
            let end = order.origin.len().div_ceil(LANES);
            order.origin.resize(end * LANES, NONE);
            order.classes.push(order.class_of_pack.len()..end);
            order.class_of_pack.resize(end, class as u32);
        }
        order
    }

    pub fn action(
        &self,
        model: &Model,
        action: usize,
        arrives: &[bool],
        tracking: Option<&Tracking>,
    ) -> ActionDynamics {
        let states = || {
            self.origin
                .iter()
                .map(|&state| (state != NONE).then_some(state as usize))
        };
        let moves = Rows::from_iter(states().map(|state| {
            let entries = state
                .into_iter()
                .flat_map(|state| row(model.transition(action), state));
            entries
                .map(|(next, p)| (self.position[next], p))
                .filter(|entry| entry.0 != NONE)
        }));
        let observations = Rows::from_iter(states().map(|state| {
            let arrival = state.into_iter().filter(|&state| arrives[state]);
            arrival.flat_map(|state| {
                let number = move |o| tracking.map_or(o as u32, |known| known.pair(o, state));
                row(model.observation(action), state).map(move |(o, p)| (number(o), p))
            })
        }));
        let count = tracking.map_or(model.observations(), Tracking::pairs);
        let columns = observations.transpose(count);
        let class = |o: u32| {
            columns
                .row(o as usize)
                .first()
                .map_or(NONE, |entry| self.class_of_pack[entry.0 as usize / LANES])
        };
        ActionDynamics {
            classes: (0..count as u32).map(class).collect(),
            columns,
            dense_observations: (self.classes.len() == 1)
                .then(|| dense(&observations, count))
                .flatten(),
            transitions: moves,
            observations,
        }
    }

    pub fn starts(&mut self, model: &Model) -> Vec<StartBelief> {
        let start = |states: Vec<usize>| {
            let mut belief: Vec<(u32, f64)> = states
                .into_iter()
                .map(|state| (self.position[state], model.start()[state]))
                .collect();
            belief.sort_unstable_by_key(|entry| entry.0);
            let class_at = |entry: Option<&(u32, f64)>| {
                entry.map_or(0, |entry| self.class_of_pack[entry.0 as usize / LANES])
            };
            let (mut class, last) = (class_at(belief.first()), class_at(belief.last()));
            if class != last {
                self.classes
                    .push(self.classes[class as usize].start..self.classes[last as usize].end);
                class = self.classes.len() as u32 - 1;
            }
            StartBelief {
                place: ClassAtStep { step: 0, class },
                belief,
            }
        };
        model.start_groups().into_iter().map(start).collect()
    }
}

/// The matrix in whole strips, unless most of it is zeros.
fn dense(matrix: &Rows, columns: usize) -> Option<Vec<Strip>> {
    let width = columns.div_ceil(STRIP);
    (4 * matrix.entries().len() >= matrix.len() * columns).then(|| {
        let mut strips = vec![Strip::default(); matrix.len() * width];
        for (row, strips) in strips.chunks_exact_mut(width).enumerate() {
            for &(column, value) in matrix.row(row) {
                strips[column as usize / STRIP].0[column as usize % STRIP] = value as f32;
            }
        }
        strips
    })
}
