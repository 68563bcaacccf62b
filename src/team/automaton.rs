//! Private compressions that are given as tables.

use serde::{Deserialize, Serialize};

use super::compression::{Memory, PrivateCompression, PrivateStep};
use crate::Result;
use crate::error::ensure;
use crate::model::limits::Limit;
use crate::model::{Agent, Model};
use crate::numeric::numbering::Numbering;

const ENTRIES: Limit = Limit {
    what: "entries in an agent's automaton",
    most: 10_000_000,
};

/// One agent's memory: z′ = φ(z, a, o).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Automaton {
    /// The private state to begin in.
    #[serde(default)]
    pub start: usize,
    /// `[private state][action][observation]`: the next private state.
    pub next: Vec<Vec<Vec<usize>>>,
}

/// An [`Automaton`] for each agent of a model, validated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Automata(Vec<Automaton>);

impl Automata {
    /// Checks that each automaton has its agent's actions and observations.
    pub fn new(model: &Model, automata: Vec<Automaton>) -> Result<Self> {
        let automata = Self(automata);
        automata.check(model)?;
        Ok(automata)
    }

    /// The automata in which each agent remembers its last `steps` observations.
    pub fn last_observations(model: &Model, steps: usize) -> Result<Self> {
        let automaton = |agent: &Agent| {
            let (actions, observations) = (agent.actions.len(), agent.observations.len());
            let (mut windows, mut next) = (Numbering::default(), Vec::new());
            windows.number(Vec::new());
            while let Some(window) = windows.keys.get(next.len()).cloned() {
                ENTRIES.check_product([
                    windows.keys.len(),
                    actions + window.len(),
                    observations,
                ])?;
                let after = |seen| {
                    let all = [&window[..], &[seen]].concat();
                    windows.number(all[all.len().saturating_sub(steps)..].to_vec())
                };
                next.push(vec![(0..observations).map(after).collect(); actions]);
            }
            Ok(Automaton { start: 0, next })
        };
        model
            .agents()
            .iter()
            .map(automaton)
            .collect::<Result<_>>()
            .map(Self)
    }

    /// Each agent's automaton.
    pub fn agents(&self) -> &[Automaton] {
        &self.0
    }
}

impl PrivateCompression for Automata {
    fn check(&self, model: &Model) -> Result<()> {
        let (count, agents) = (self.0.len(), model.agents().len());
        ensure!(
            count == agents,
            "there are {count} automata for {agents} agents"
        );
        for (index, (Automaton { start, next }, agent)) in
            self.0.iter().zip(model.agents()).enumerate()
        {
            let (actions, observations) = (agent.actions.len(), agent.observations.len());
            for (state, rows) in next.iter().enumerate() {
                ensure!(
                    rows.len() == actions && rows.iter().all(|row| row.len() == observations),
                    "state {state} of automaton {index} needs a next state for each of {actions} \
                     actions and {observations} observations"
                );
            }
            for state in next.iter().flatten().flatten().chain([start]) {
                ensure!(
                    *state < next.len(),
                    "automaton {index} names state {state}, but has only {}, counted from 0",
                    next.len()
                );
            }
        }
        Ok(())
    }

    fn start(&self, agent: usize) -> Memory {
        vec![self.0[agent].start]
    }

    fn ignores_coordinator(&self) -> bool {
        true
    }

    fn update(&self, step: &PrivateStep) -> Vec<Memory> {
        let (next, extensions) = (&self.0[step.agent].next, step.extensions.iter());
        extensions
            .map(|e| vec![next[e.memory[0]][e.action][e.observation]])
            .collect()
    }
}
