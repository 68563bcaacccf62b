//! What follows a prescription: the next private states, the next common state and the next beliefs.

use std::cell::{Cell, OnceCell};

use super::state::{HistoryGroup, ProgramState};
use crate::Result;
use crate::error::ensure;
use crate::numeric::numbering::{Numbering, Shape};
use crate::numeric::sparse::Accumulator;
use crate::team::compression::{
    CommonCompression, CommonStep, Extension, Memory, Move, PrivateCompression, PrivateStep,
};
use crate::team::dynamics::{JointOutcomes, TeamDynamics};
use crate::team::joint::TABLE;
use crate::team::occupancy::TeamOccupancy;
use crate::team::prescription::{Prescription, prescribed};

/// What a program remembers, and whether it measures the errors of that.
#[derive(Clone, Copy)]
pub(super) struct Compressions<'a> {
    pub private: &'a dyn PrivateCompression,
    pub common: &'a dyn CommonCompression,
    pub measures: bool,
}

/// Where one signal leads.
#[derive(Debug)]
pub(super) struct SignalSuccessor {
    pub signal: usize,
    pub probability: f64,
    pub memory: Memory,
    /// `[agent]`: each edge that can occur, in order, and the number of the private state after it.
    /// An edge is a private state's position times the agent's observations, plus an observation.
    pub links: Vec<Vec<(usize, usize)>>,
    /// Normalised and sorted.
    pub belief: TeamOccupancy,
}

impl SignalSuccessor {
    pub fn link(&self, agent: usize, edge: usize) -> Option<usize> {
        let links = &self.links[agent];
        links
            .binary_search_by_key(&edge, |link| link.0)
            .ok()
            .map(|at| links[at].1)
    }

    /// Replaces the edges of what arrived by the private states after them.
    fn follow(&self, arrived: &mut TeamOccupancy) {
        for agent in 0..self.links.len() {
            arrived.relabel(agent, |edge| {
                self.link(agent, edge).unwrap_or(self.links[agent][0].1)
            });
        }
    }
}

/// Applies the compressions.
pub(super) struct Mover<'a> {
    compressions: Compressions<'a>,
    dynamics: &'a TeamDynamics,
    /// `[agent]`: the private states met so far.
    memories: Vec<Numbering<Memory>>,
    outcomes: JointOutcomes,
    pub sums: Accumulator,
}

impl<'a> Mover<'a> {
    /// Each agent's first private state gets the number 0.
    pub fn new(compressions: Compressions<'a>, dynamics: &'a TeamDynamics) -> Self {
        let mut memories = vec![Numbering::default(); dynamics.agents()];
        for (agent, memories) in memories.iter_mut().enumerate() {
            memories.number(compressions.private.start(agent));
        }
        Self {
            compressions,
            dynamics,
            memories,
            outcomes: JointOutcomes::new(dynamics),
            sums: Accumulator::new(dynamics.states),
        }
    }

    fn arrivals(
        &mut self,
        belief: &TeamOccupancy,
        prescription: &Prescription,
    ) -> Vec<TeamOccupancy> {
        let dynamics = self.dynamics;
        self.outcomes.arrivals(dynamics, belief, |private| {
            prescribed(&dynamics.actions, prescription, private)
        })
    }

    /// Where each possible signal leads after prescription `index` of `state`.
    pub fn successors(
        &mut self,
        state: &ProgramState,
        index: usize,
    ) -> Result<Vec<SignalSuccessor>> {
        let prescription = state.domain.prescriptions.get(index);
        let mut successors = Vec::new();
        for (signal, arrived) in self.arrivals(&state.mean, &prescription).iter().enumerate() {
            let probability = arrived.mass();
            if probability < f64::MIN_POSITIVE {
                continue;
            }
            let after = Move {
                step: state.step,
                common: &state.memory,
                prescription: state.domain.first + index,
                signal,
            };
            let mut arrived = TeamOccupancy::sum([(arrived, 1.0 / probability)], &mut self.sums);
            let links = self.compress(state, &prescription, after, &mut arrived)?;
            let belief = TeamOccupancy::sum([(&arrived, 1.0)], &mut self.sums);
            let states = &self.dynamics.originals;
            successors.push(SignalSuccessor {
                signal,
                probability,
                memory: self.compressions.common.update(&CommonStep {
                    after,
                    belief: &belief,
                    states,
                    asked: &Cell::new(false),
                }),
                links,
                belief,
            });
        }
        Ok(successors)
    }

    /// Replaces the edges of `arrived` by the next private states, and returns those links.
    fn compress(
        &mut self,
        state: &ProgramState,
        prescription: &Prescription,
        after: Move,
        arrived: &mut TeamOccupancy,
    ) -> Result<Vec<Vec<(usize, usize)>>> {
        let edges = arrived.renumber();
        let shape = Shape::new(edges.iter().map(Vec::len));
        TABLE.check(shape.total)?;
        let mut links = Vec::new();
        for (agent, edges) in edges.iter().enumerate() {
            let (count, memories) = (self.dynamics.observations[agent], &mut self.memories[agent]);
            let extensions = edges.iter().map(|edge| Extension {
                memory: &memories.keys[state.domain.private[agent][edge / count]],
                action: prescription[agent][edge / count],
                observation: edge % count,
            });
            let next = self.compressions.private.update(&PrivateStep {
                agent,
                after,
                extensions: &extensions.collect::<Vec<_>>(),
                arrived,
                shape: &shape,
                outlooks: OnceCell::new(),
            });
            ensure!(
                next.len() == edges.len(),
                "the private compression gave {} states for {} extensions",
                next.len(),
                edges.len()
            );
            let numbers = next.into_iter().map(|memory| memories.number(memory));
            links.push(edges.iter().copied().zip(numbers).collect::<Vec<_>>());
        }
        for (agent, links) in links.iter().enumerate() {
            arrived.relabel(agent, |position| links[position].1);
        }
        Ok(links)
    }

    /// What becomes of a member with each of the `successors`, if that can occur for it. Its weight
    /// is not yet shared among the prescriptions.
    pub fn advance(
        &mut self,
        member: &HistoryGroup,
        prescription: &Prescription,
        successors: &[SignalSuccessor],
        alone: bool,
    ) -> Vec<Option<HistoryGroup>> {
        let mut histories = self.arrivals(&member.histories, prescription);
        let mut beliefs = if alone {
            Vec::new()
        } else {
            self.arrivals(&member.belief, prescription)
        };
        let advance = |successor: &SignalSuccessor| {
            let (belief, probability) = match beliefs.get_mut(successor.signal) {
                None => (successor.belief.clone(), successor.probability),
                Some(arrived) => {
                    let probability = Some(arrived.mass()).filter(|&p| p >= f64::MIN_POSITIVE)?;
                    successor.follow(arrived);
                    (
                        TeamOccupancy::sum([(&*arrived, 1.0 / probability)], &mut self.sums),
                        probability,
                    )
                }
            };
            let mut histories = std::mem::take(&mut histories[successor.signal]);
            successor.follow(&mut histories);
            let weight = member.weight * probability;
            Some(HistoryGroup {
                belief,
                weight,
                histories,
            })
        };
        successors.iter().map(advance).collect()
    }
}
