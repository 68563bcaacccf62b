//! Compressions that are held fixed, as tables, and the policies that obey them.

use std::cell::Cell;

use rand::rngs::ChaCha8Rng;
use rustc_hash::FxHashMap;

use super::compression::{
    Automata, CommonCompression, CommonStep, Memory, Merging, Move, PrivateCompression, tabulate,
};
use super::dynamics::TeamDynamics;
use super::occupancy::{TeamOccupancy, likeliest};
use super::policy::{CommonState, Start, TeamPolicy};
use super::signal::CommonSignal;
use super::tuning::{LONGEST_LAYERED_HORIZON, LONGEST_PREFIX};
use crate::Result;
use crate::controller::{Choice, Node};
use crate::error::ensure;
use crate::model::Model;
use crate::model::limits::Limit;
use crate::numeric::random::simplex_point;

const COMMON_ENTRIES: Limit = Limit {
    what: "pairs of a common state and a signal",
    most: 100_000,
};
const PRESCRIBED: Limit = Limit {
    what: "edges of the private states over all steps and common states",
    most: 50_000_000,
};

/// What the agents and their coordinator may remember.
#[derive(Clone, Debug)]
pub(crate) struct FixedMemory {
    /// Each begins in its state 0.
    pub automata: Automata,
    /// `[common state][signal]`: the next one, from state 0. `None` leaves them to the search.
    pub common: Option<Vec<Vec<usize>>>,
    /// The most common states at one step, where the search chooses them.
    pub most_common: Option<usize>,
}

impl FixedMemory {
    pub fn new(
        model: &Model,
        private: &dyn PrivateCompression,
        common: Option<&dyn CommonCompression>,
        most_common: Option<usize>,
    ) -> Result<Self> {
        let (automata, signals) = (
            Automata::of(model, private)?,
            CommonSignal::of(model).count(),
        );
        // The search's own common states are a function of the history, so they obey that compression.
        let whole = common.is_some_and(|common| common.merging() == Merging::None);
        ensure!(
            !whole || model.horizon().is_some(),
            "a coordinator that remembers its whole history needs a horizon: give --horizon H, or --common window:K"
        );
        let common = common
            .filter(|_| !whole)
            .map(|common| common_table(common, signals, model.horizon()))
            .transpose()?;
        let edges = automata
            .agents()
            .iter()
            .map(|own| own.next.len() * own.next[0][0].len())
            .sum();
        let steps = model
            .horizon()
            .unwrap_or(LONGEST_PREFIX)
            .min(LONGEST_LAYERED_HORIZON);
        PRESCRIBED.check_product([edges, steps, common.as_ref().map_or(1, Vec::len)])?;
        Ok(Self {
            automata,
            common,
            most_common,
        })
    }

    /// Whether any function of the signals so far may be the common state.
    pub fn allows_any_common(&self, dynamics: &TeamDynamics) -> bool {
        dynamics.signal.count() == 1 || (self.common.is_none() && self.most_common.is_none())
    }

    /// The policy with the common part of `shape`, whose nodes are the automata's states and list every
    /// action. `prescribe(agent, common state, private state)` gives their probabilities.
    pub fn policy_like(
        &self,
        shape: &TeamPolicy,
        mut prescribe: impl FnMut(usize, usize, usize) -> Vec<f64>,
    ) -> TeamPolicy {
        let mut policy = shape.clone();
        policy
            .start
            .iter_mut()
            .for_each(|start| start.private.fill(0));
        for (agent, (part, automaton)) in policy
            .agents
            .iter_mut()
            .zip(self.automata.agents())
            .enumerate()
        {
            for (common, nodes) in part.nodes.iter_mut().enumerate() {
                let node = |(private, next): (usize, &Vec<Vec<usize>>)| {
                    let choices = prescribe(agent, common, private)
                        .into_iter()
                        .zip(next)
                        .enumerate();
                    let choice =
                        |(action, (probability, next)): (usize, (f64, &Vec<usize>))| Choice {
                            action,
                            probability,
                            next: next.iter().map(|&state| vec![(state, 1.0)]).collect(),
                        };
                    Node {
                        choices: choices.map(choice).collect(),
                    }
                };
                *nodes = automaton.next.iter().enumerate().map(node).collect();
            }
        }
        policy
    }

    /// The same for the prescriptions of `policy`. If that obeys the automata, both behave alike.
    pub fn spelled_out(&self, policy: &TeamPolicy, dynamics: &TeamDynamics) -> TeamPolicy {
        let nodes: Vec<_> = (0..dynamics.agents())
            .map(|agent| self.first_nodes(policy, agent))
            .collect();
        self.policy_like(policy, |agent, common, private| {
            let node = nodes[agent].get(&(common, private)).copied().unwrap_or(0);
            let mut probabilities = vec![0.0; dynamics.actions.sizes[agent]];
            for choice in &policy.agents[agent].nodes[common][node].choices {
                probabilities[choice.action] += choice.probability;
            }
            probabilities
        })
    }

    /// For each common state and state of one agent's automaton, the first node of `policy` that goes with them.
    fn first_nodes(&self, policy: &TeamPolicy, agent: usize) -> FxHashMap<(usize, usize), usize> {
        let (part, automaton) = (&policy.agents[agent], &self.automata.agents()[agent]);
        let mut open: Vec<_> = policy
            .start
            .iter()
            .map(|start| (start.common, 0, start.private[agent]))
            .collect();
        let mut nodes = FxHashMap::default();
        while let Some((common, private, node)) = open.pop() {
            if nodes.contains_key(&(common, private)) {
                continue;
            }
            nodes.insert((common, private), node);
            for choice in &part.nodes[common][node].choices {
                for (seen, next) in choice.next.iter().enumerate() {
                    let (state, node) = (
                        automaton.next[private][choice.action][seen],
                        likeliest(next.iter().copied()),
                    );
                    open.extend(
                        policy.common[common].next[part.signal[seen]]
                            .iter()
                            .map(|to| (to.0, state, node)),
                    );
                }
            }
        }
        nodes
    }

    /// `shape`, with every prescription drawn uniformly, and with the fixed common states if there are any.
    pub fn random_policy(
        &self,
        mut shape: TeamPolicy,
        dynamics: &TeamDynamics,
        rng: &mut ChaCha8Rng,
    ) -> TeamPolicy {
        if let Some(table) = &self.common {
            let state = |next: &Vec<usize>| CommonState {
                next: next.iter().map(|&to| vec![(to, 1.0)]).collect(),
            };
            shape.common = table.iter().map(state).collect();
            shape.start = vec![Start {
                common: 0,
                private: vec![0; dynamics.agents()],
                probability: 1.0,
            }];
            shape
                .agents
                .iter_mut()
                .for_each(|part| part.nodes = vec![Vec::new(); table.len()]);
        }
        self.policy_like(&shape, |agent, _, _| {
            simplex_point(dynamics.actions.sizes[agent], rng).collect()
        })
    }
}

/// A common compression as a table. It is always told of the same prescription.
fn common_table(
    compression: &dyn CommonCompression,
    signals: usize,
    horizon: Option<usize>,
) -> Result<Vec<Vec<usize>>> {
    let (belief, asked) = (TeamOccupancy::default(), Cell::new(false));
    let update = |common: &[usize], step: usize| {
        let after = |signal| Move {
            step,
            common,
            prescription: 0,
            signal,
        };
        Ok((0..signals)
            .map(|signal| {
                compression.update(&CommonStep {
                    after: after(signal),
                    belief: &belief,
                    states: &[],
                    asked: &asked,
                })
            })
            .collect())
    };
    let table = tabulate(Memory::new(), horizon, signals, &COMMON_ENTRIES, &update)?;
    ensure!(
        !asked.get(),
        "the coordinator's belief depends on the policy, so it cannot be held fixed: use --common window:K or history, or `pga dp`"
    );
    Ok(table)
}
