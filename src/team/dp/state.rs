//! The states of the coordinator's dynamic program.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::numeric::sparse::Accumulator;
use crate::team::compression::Memory;
use crate::team::dynamics::TeamDynamics;
use crate::team::fingerprint::{Fingerprint, fingerprint, row_key};
use crate::team::occupancy::{OccupancyRow, TeamOccupancy, expectation};
use crate::team::prescription::Prescriptions;

/// The private states that can occur in a common state.
#[derive(Debug)]
pub(super) struct Domain {
    /// `[agent]`: their numbers, in order. A common state's own tables use positions in these lists.
    pub private: Vec<Vec<usize>>,
    pub prescriptions: Prescriptions,
    /// The number of the first prescription, among those of all domains.
    pub first: usize,
}

impl Domain {
    pub fn position(&self, agent: usize, number: usize) -> usize {
        self.private[agent].partition_point(|&other| other < number)
    }

    /// Replaces the numbers of private states by their positions.
    pub fn localise(&self, occupancy: &mut TeamOccupancy) {
        for agent in 0..self.private.len() {
            occupancy.relabel(agent, |number| self.position(agent, number));
        }
    }
}

/// `[row][joint action]`: what each row adds to one payoff.
pub(super) fn payoff_table(
    dynamics: &TeamDynamics,
    rows: &TeamOccupancy,
    payoff: usize,
) -> Vec<f64> {
    let actions = || dynamics.payoffs[payoff].chunks(dynamics.states);
    let of_row = |row: OccupancyRow<'_>| {
        actions()
            .map(|paid| expectation(row.belief, paid))
            .collect::<Vec<_>>()
    };
    rows.rows().flat_map(of_row).collect()
}

/// The common histories of one common state that share a belief.
#[derive(Clone, Debug)]
pub(super) struct HistoryGroup {
    /// Normalised and sorted.
    pub belief: TeamOccupancy,
    /// Their probability when prescriptions are uniformly random.
    pub weight: f64,
    /// The belief of each joint private history, as one row with that history's private states.
    /// Empty unless errors are measured.
    pub histories: TeamOccupancy,
}

/// A common state while the histories that lead to it are being collected.
#[derive(Debug, Default)]
pub(super) struct Gathering {
    pub memory: Memory,
    pub members: Vec<HistoryGroup>,
    positions: FxHashMap<Fingerprint, usize>,
    /// The rows of the members' histories, each with its member.
    known: FxHashSet<Fingerprint>,
}

impl Gathering {
    pub fn new(memory: Memory) -> Self {
        Self {
            memory,
            ..Self::default()
        }
    }

    /// Adds histories. Unless they are to be kept `apart` by belief, all become one member.
    /// Returns the number of probabilities that are stored anew.
    pub fn add(&mut self, new: HistoryGroup, apart: bool, sums: &mut Accumulator) -> usize {
        let mut key = Vec::new();
        new.belief.rows().for_each(|row| row_key(row, &mut key));
        let (belief, mut stored) = (fingerprint(&key), 0);
        let position = match self.positions.get(&belief) {
            Some(&position) => position,
            None if !apart && !self.members.is_empty() => {
                let held = &mut self.members[0];
                let share = new.weight / (held.weight + new.weight);
                held.belief =
                    TeamOccupancy::sum([(&held.belief, 1.0 - share), (&new.belief, share)], sums);
                self.positions.clear();
                0
            }
            None => {
                stored += new.belief.entries();
                let histories = new.histories.emptied();
                self.members.push(HistoryGroup {
                    belief: new.belief,
                    weight: 0.0,
                    histories,
                });
                self.positions.insert(belief, self.members.len() - 1);
                self.members.len() - 1
            }
        };
        let member = &mut self.members[position];
        member.weight += new.weight;
        for row in new.histories.rows() {
            let mut belief: Vec<_> = row
                .belief
                .iter()
                .map(|&(state, p)| (state, p / row.mass))
                .collect();
            belief.sort_by_key(|entry| entry.0);
            key = vec![position as u64];
            row_key(
                OccupancyRow {
                    belief: &belief,
                    ..row
                },
                &mut key,
            );
            if self.known.insert(fingerprint(&key)) {
                stored += belief.len();
                member.histories.push(row.labels.iter().copied(), belief);
            }
        }
        stored
    }

    /// The belief given the common state alone. Without any member's weight falling to nothing, it
    /// covers all of their private states.
    pub fn mean(&self, sums: &mut Accumulator) -> TeamOccupancy {
        let total: f64 = self.members.iter().map(|member| member.weight).sum();
        let shares = self
            .members
            .iter()
            .map(|member| (&member.belief, (member.weight / total).max(1e-100)));
        TeamOccupancy::sum(shares, sums)
    }
}

/// A common state whose branches are known.
#[derive(Debug)]
pub(super) struct ProgramState {
    pub step: usize,
    pub domain: Rc<Domain>,
    /// Its name and its belief, from which its moves can be worked out again. Empty at the last step.
    pub memory: Memory,
    pub mean: TeamOccupancy,
}
