//! The graph of a controller's chain, pair by pair: what can be reached, and the classes that are never left.
//!
//! A pair is a cell with one of its states, and is numbered by its place in a vector over all cells.
//! Only whether a probability is 0 counts here, so the answers hold however rare a path is.

use super::cells::{Cell, Cells};
use super::compiled::CompiledModel;
use crate::numeric::linear::{HaltCheck, MOST_ENTRIES, check_converged};
use crate::numeric::simd::{LANES, flat, flat_mut};
use crate::numeric::sparse::Rows;
use crate::{Error, Result};

/// Pairs that are visited between two questions whether to halt.
const PAIRS_PER_LOOK: u32 = 1 << 15;

/// The chain of some cells, seen as a graph of pairs.
#[derive(Clone, Copy)]
pub(super) struct PairGraph<'a> {
    compiled: &'a CompiledModel,
    cells: &'a Cells,
    /// `[pack]`
    cell_of_pack: &'a [u32],
}

/// What the start of a chain leads to.
pub(super) struct Structure {
    /// `[pair]`
    pub reached: Vec<bool>,
    /// The closed communicating classes, each sorted.
    pub closed: Vec<Vec<u32>>,
}

/// `[pack]`: the cell that it belongs to.
pub(super) fn cell_of_pack(cells: &Cells) -> Vec<u32> {
    let mut owners = vec![0; cells.packs];
    (0..)
        .zip(&cells.cells)
        .for_each(|(index, cell)| owners[cell.packs.clone()].fill(index));
    owners
}

impl<'a> PairGraph<'a> {
    pub fn new(compiled: &'a CompiledModel, cells: &'a Cells, cell_of_pack: &'a [u32]) -> Self {
        Self {
            compiled,
            cells,
            cell_of_pack,
        }
    }

    /// The cell and the state of a pair.
    fn locate(self, pair: usize) -> (&'a Cell, usize) {
        let cell = &self.cells.cells[self.cell_of_pack[pair / LANES] as usize];
        (
            cell,
            self.compiled.first_state(cell.place.class) + pair - cell.packs.start * LANES,
        )
    }

    /// The state of a pair with each action that it takes and its probability.
    pub fn choices(self, pair: usize) -> impl Iterator<Item = (usize, u32, f64)> + 'a {
        let (cell, state) = self.locate(pair);
        self.cells.moves[cell.moves.clone()]
            .iter()
            .map(move |taken| (state, taken.action, taken.probability))
    }

    /// The expected payoff of a pair.
    pub fn payoff(self, payoff: usize, pair: usize) -> f64 {
        self.choices(pair)
            .map(|(state, action, p)| p * flat(self.compiled.payoff(payoff, action))[state])
            .sum()
    }

    /// The probability that a pair's next step leaves the live states.
    pub fn exit(self, pair: usize) -> f64 {
        self.choices(pair)
            .map(|(state, action, p)| p * self.compiled.loss(action, state))
            .sum()
    }

    /// Calls `found` with each next pair and its weight, the discount included. A pair may be repeated.
    #[inline]
    pub fn successors(self, pair: usize, mut found: impl FnMut(usize, f64)) {
        let (cells, (cell, state)) = (self.cells, self.locate(pair));
        for taken in &cells.moves[cell.moves.clone()] {
            let arrivals = self.compiled.actions[taken.action as usize]
                .transitions
                .row(state);
            for link in &cells.links[taken.links.clone()] {
                let weights = flat(&cells.weights[link.weights..][..link.states.len()]);
                for &(next, probability) in arrivals {
                    let offset = (next as usize).wrapping_sub(link.states.start * LANES);
                    if let Some(weight) = weights.get(offset).filter(|&&weight| weight > 0.0) {
                        found(link.target * LANES + offset, probability * weight);
                    }
                }
            }
        }
    }

    /// The moves among some sorted `members`, by position. `outside` is given each other move: from a position, to a pair.
    pub fn written_out(
        self,
        members: &[u32],
        mut outside: impl FnMut(usize, usize, f64),
    ) -> Result<Rows> {
        let (mut moves, mut entries) = (Rows::default(), Vec::new());
        for (from, &pair) in members.iter().enumerate() {
            self.successors(pair as usize, |next, weight| {
                match members.binary_search(&(next as u32)) {
                    Ok(position) => entries.push((position as u32, weight)),
                    Err(_) => outside(from, next, weight),
                }
            });
            moves.push(entries.drain(..));
            check_converged(moves.entries().len() <= MOST_ENTRIES)?;
        }
        Ok(moves)
    }

    /// Tarjan's algorithm from the pairs that have mass in `start`. A component is closed if none of
    /// its pairs has an exit or a successor in an earlier component.
    pub fn structure(self, start: &[f64], halt: HaltCheck) -> Result<Structure> {
        const DONE: u32 = u32::MAX;
        struct Visit {
            pair: u32,
            number: u32,
            /// Where its successors begin in `waiting`, and where it is in `unassigned`.
            marks: [usize; 2],
            is_open: bool,
        }
        let mut lowest = vec![0_u32; start.len()];
        let (mut path, mut waiting, mut unassigned) = (Vec::<Visit>::new(), Vec::new(), Vec::new());
        let (mut closed, mut entered) = (Vec::new(), 0);
        waiting.extend((0..start.len() as u32).filter(|&pair| start[pair as usize] > 0.0));
        loop {
            let next = (waiting.len() > path.last().map_or(0, |visit| visit.marks[0]))
                .then(|| waiting.pop())
                .flatten();
            let (known, is_open) = match next {
                Some(pair) if lowest[pair as usize] == 0 => {
                    entered += 1;
                    if entered % PAIRS_PER_LOOK == 0 && halt() {
                        return Err(Error::Interrupted);
                    }
                    lowest[pair as usize] = entered;
                    let marks = [waiting.len(), unassigned.len()];
                    let mut is_open = self.exit(pair as usize) > 0.0;
                    self.successors(pair as usize, |next, _| match lowest[next] {
                        0 => waiting.push(next as u32),
                        DONE => is_open = true,
                        other => lowest[pair as usize] = lowest[pair as usize].min(other),
                    });
                    unassigned.push(pair);
                    path.push(Visit {
                        pair,
                        number: entered,
                        marks,
                        is_open,
                    });
                    continue;
                }
                Some(pair) => (lowest[pair as usize], false),
                None => {
                    let Some(visit) = path.pop() else { break };
                    if lowest[visit.pair as usize] == visit.number {
                        let members = &mut unassigned[visit.marks[1]..];
                        members
                            .iter()
                            .for_each(|&member| lowest[member as usize] = DONE);
                        if !visit.is_open {
                            members.sort_unstable();
                            closed.push(members.to_vec());
                        }
                        unassigned.truncate(visit.marks[1]);
                    }
                    (lowest[visit.pair as usize], visit.is_open)
                }
            };
            if let Some(parent) = path.last_mut() {
                parent.is_open |= is_open || known == DONE;
                lowest[parent.pair as usize] = lowest[parent.pair as usize].min(known);
            }
        }
        let reached = lowest.into_iter().map(|lowest| lowest == DONE).collect();
        Ok(Structure { reached, closed })
    }
}

impl Cells {
    /// Drops all flow into the pairs that are `stopped`.
    pub(super) fn stop_at(&mut self, stopped: &[bool]) {
        for link in &self.links {
            let weights = flat_mut(&mut self.weights[link.weights..][..link.states.len()]);
            for (weight, &stopped) in weights.iter_mut().zip(&stopped[link.target * LANES..]) {
                *weight = if stopped { 0.0 } else { *weight };
            }
        }
    }
}
