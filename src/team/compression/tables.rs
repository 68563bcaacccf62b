//! Private compressions that are given as tables.

use serde::{Deserialize, Serialize};

use super::interface::{Extension, Memory, Move, PrivateCompression, PrivateStep};
use crate::error::ensure;
use crate::model::limits::Limit;
use crate::model::{Agent, Model};
use crate::numeric::numbering::{Numbering, Shape};
use crate::team::occupancy::TeamOccupancy;
use crate::team::signal::CommonSignal;
use crate::{Error, Result};
use std::cell::OnceCell;

const ENTRIES: Limit = Limit {
    what: "entries in an agent's automaton",
    most: 10_000_000,
};

const TABULATED: Limit = Limit {
    what: "combinations of an agent's private state, action and observation",
    most: 1_000_000,
};

/// The further steps at which an update is tried, to see whether it depends on the step.
const STEPS_COMPARED: usize = 1_000;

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

    /// A compression as tables, over the states that can be reached within the model's horizon. It is
    /// refused if it depends on the policy: if it asks for a distance, or heeds the coordinator's state
    /// or prescription.
    pub fn of(model: &Model, compression: &dyn PrivateCompression) -> Result<Self> {
        compression.check(model)?;
        let signal = CommonSignal::of(model);
        let automaton = |agent: usize| {
            let (actions, signals) = (model.agents()[agent].actions.len(), signal.of_agent(agent));
            let update = |memory: &[usize], step: usize| {
                let mut next = Vec::new();
                for (action, observation) in (0..actions)
                    .flat_map(|action| (0..signals.len()).map(move |seen| (action, seen)))
                {
                    let after = Move {
                        step,
                        common: &[],
                        prescription: 0,
                        signal: signals[observation],
                    };
                    next.push(next_memory(
                        model,
                        compression,
                        agent,
                        after,
                        Extension {
                            memory,
                            action,
                            observation,
                        },
                    )?);
                }
                Ok(next)
            };
            let table = tabulate(
                compression.start(agent),
                model.horizon(),
                actions * signals.len(),
                &TABULATED,
                &update,
            )?;
            let by_action =
                |row: &Vec<usize>| row.chunks(signals.len()).map(<[usize]>::to_vec).collect();
            Ok(Automaton {
                start: 0,
                next: table.iter().map(by_action).collect(),
            })
        };
        (0..model.agents().len())
            .map(automaton)
            .collect::<Result<_>>()
            .map(Self)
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

/// What a compression makes of one extension, which must not depend on the policy.
fn next_memory(
    model: &Model,
    compression: &dyn PrivateCompression,
    agent: usize,
    after: Move,
    extension: Extension,
) -> Result<Memory> {
    let (shape, arrived) = (
        Shape::new(model.agents().iter().map(|_| 1)),
        TeamOccupancy::default(),
    );
    let update = |after: Move| {
        let step = PrivateStep {
            agent,
            after,
            extensions: &[extension; 2],
            arrived: &arrived,
            shape: &shape,
            outlooks: OnceCell::new(),
        };
        let next = compression.update(&step);
        ensure!(
            next.len() == 2,
            "the private compression gave {} states for 2 extensions",
            next.len()
        );
        Ok(step.outlooks.get().is_none().then_some(next))
    };
    let (next, other) = (
        update(after)?,
        update(Move {
            common: &[1, 1],
            prescription: 1,
            ..after
        })?,
    );
    let fixed = next
        .filter(|next| Some(next) == other.as_ref())
        .and_then(|mut next| next.pop());
    fixed.ok_or_else(|| Error::invalid("this private compression depends on the policy, so it cannot be held fixed: use full, window:K or automaton:FILE, or `pga dp`"))
}

/// `[state][input]`: the next state of a recursion from `start`, whose `update` gives the memory after
/// each of so many `inputs` at a step. If that depends on the step, the step is part of the state.
pub(in crate::team) fn tabulate(
    start: Memory,
    horizon: Option<usize>,
    inputs: usize,
    limit: &Limit,
    update: &impl Fn(&[usize], usize) -> Result<Vec<Memory>>,
) -> Result<Vec<Vec<usize>>> {
    let (last_step, mut is_timed) = (horizon.map_or(usize::MAX, |horizon| horizon - 1), false);
    'attempts: loop {
        let (mut states, mut steps, mut table) = (Numbering::default(), vec![0], Vec::new());
        states.number((0, start.clone()));
        while let Some((_, memory)) = states.keys.get(table.len()).cloned() {
            limit.check_product([states.keys.len(), inputs])?;
            let step = steps[table.len()];
            if step == last_step {
                table.push(vec![0; inputs]);
                continue;
            }
            let next = update(&memory, step)?;
            // The first states are compared at many steps, and all at the next one.
            for later in (step + 1..last_step).take(1 + STEPS_COMPARED / (1 + table.len())) {
                if !is_timed && update(&memory, later)? != next {
                    ensure!(
                        horizon.is_some(),
                        "a compression that depends on the step needs a horizon"
                    );
                    is_timed = true;
                    continue 'attempts;
                }
            }
            table.push(
                next.into_iter()
                    .map(|next| states.number((usize::from(is_timed) * (step + 1), next)))
                    .collect(),
            );
            steps.resize(states.keys.len(), step + 1);
        }
        return Ok(table);
    }
}
