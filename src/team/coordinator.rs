//! The coordinator's POMDP, with its prescriptions listed.

use super::compression::{Automata, PrivateCompression};
use super::dynamics::{JointOutcomes, TeamDynamics, check_plannable};
use super::policy::{AgentPolicy, CommonState, Start, TeamPolicy};
use super::prescription::{Prescriptions, prescribed};
use crate::Result;
use crate::controller::{Controller, Distribution, Node};
use crate::model::limits::Limit;
use crate::model::{Model, ModelBuilder, Names};
use crate::numeric::numbering::Numbering;
use crate::numeric::sparse::matrix;

const PAIRS: Limit = Limit {
    what: "pairs of a state and a prescription in the coordinator's model",
    most: 2_000_000,
};

/// A team's problem as that of one agent, the coordinator.
///
/// Its states are a state, each agent's private state and the last common signal. Its actions are
/// the prescriptions, over the private states that can be reached, and it observes the signal.
#[derive(Clone, Debug)]
pub struct Coordinator {
    model: Model,
    team: TeamDynamics,
    automata: Automata,
    reach: Reach,
}

/// The situations that can be reached, whatever is prescribed.
#[derive(Clone, Debug)]
struct Reach {
    situations: Numbering<Situation>,
    /// `[agent]`: the automaton's states, of which the start is the first.
    private: Vec<Numbering<usize>>,
    /// `[situation][joint action]`: the next situations.
    moves: Vec<Vec<Distribution>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Situation {
    state: usize,
    /// `[agent]`, numbered as in [`Reach::private`].
    private: Vec<usize>,
    signal: usize,
}

impl Reach {
    fn new(team: &TeamDynamics, automata: &Automata) -> Result<Self> {
        let (mut situations, mut moves) = (Numbering::default(), Vec::new());
        let mut private = vec![Numbering::default(); team.agents()];
        for (numbers, automaton) in private.iter_mut().zip(automata.agents()) {
            numbers.number(automaton.start);
        }
        for &(state, _) in &team.start {
            situations.number(Situation {
                state,
                private: vec![0; team.agents()],
                signal: 0,
            });
        }
        let mut outcomes = JointOutcomes::new(team);
        while let Some(from) = situations.keys.get(moves.len()).cloned() {
            PAIRS.check_product([situations.keys.len(), prescriptions(team, &private).count()])?;
            let after = |(action, effect)| {
                let mut next = Distribution::new();
                for (seen, reached) in outcomes.of(effect, &[(from.state, 1.0)]) {
                    let observed = &team.joint_observations[seen];
                    let moved = private.iter_mut().enumerate().map(|(agent, numbers)| {
                        let row = &automata.agents()[agent].next[numbers.keys[from.private[agent]]];
                        numbers.number(row[team.actions.part(action, agent)][observed.own[agent]])
                    });
                    let (private, signal) = (moved.collect::<Vec<_>>(), observed.signal);
                    let situation = |state| Situation {
                        state,
                        private: private.clone(),
                        signal,
                    };
                    next.extend(
                        reached
                            .iter()
                            .map(|&(state, p)| (situations.number(situation(state)), p)),
                    );
                }
                next
            };
            moves.push(team.effects.iter().enumerate().map(after).collect());
        }
        Ok(Self {
            situations,
            private,
            moves,
        })
    }
}

fn prescriptions(team: &TeamDynamics, private: &[Numbering<usize>]) -> Prescriptions {
    Prescriptions::new(
        &team.actions,
        private.iter().map(|states| states.keys.len()),
    )
}

impl Coordinator {
    /// The coordinator of a team whose agents remember by `automata`. It is refused if its
    /// prescriptions are too many to list.
    pub fn new(team: &Model, automata: &Automata) -> Result<Self> {
        check_plannable(team, "the coordinator's model")?;
        automata.check(team)?;
        let dynamics = TeamDynamics::new(team);
        let reach = Reach::new(&dynamics, automata)?;
        Ok(Self {
            model: build(team, &dynamics, &reach)?,
            team: dynamics,
            automata: automata.clone(),
            reach,
        })
    }

    /// The coordinator's problem: an ordinary model, with the team's costs and budgets.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// What one of the model's actions prescribes: for each agent, pairs of a state of its
    /// automaton and the action to take in it.
    pub fn prescription(&self, action: usize) -> Vec<Vec<(usize, usize)>> {
        let agents = self
            .reach
            .private
            .iter()
            .zip(prescriptions(&self.team, &self.reach.private).get(action));
        agents
            .map(|(states, actions)| states.keys.iter().copied().zip(actions).collect())
            .collect()
    }

    /// The team's policy that carries out a controller for [`model`](Self::model). Its common
    /// states are the choices of the controller's nodes.
    pub fn policy(&self, controller: &Controller) -> Result<TeamPolicy> {
        controller.check(&self.model)?;
        let (nodes, mut firsts) = (controller.nodes(), vec![0]);
        nodes
            .iter()
            .for_each(|node| firsts.push(firsts[firsts.len() - 1] + node.choices.len()));
        let commons = |targets: &Distribution| -> Distribution {
            let of_node = |&(node, p): &(usize, f64)| {
                let choices = nodes[node].choices.iter().zip(firsts[node]..);
                choices.map(move |(choice, common)| (common, p * choice.probability))
            };
            targets.iter().flat_map(of_node).collect()
        };
        let start = commons(&controller.starts()[0])
            .into_iter()
            .map(|(common, probability)| Start {
                common,
                private: vec![0; self.team.agents()],
                probability,
            });
        let choices = || nodes.iter().flat_map(|node| &node.choices);
        let common = choices().map(|choice| CommonState {
            next: choice.next.iter().map(commons).collect(),
        });
        let agents = (0..self.team.agents()).map(|agent| AgentPolicy {
            signal: self.team.signal.of_agent(agent).to_vec(),
            nodes: choices()
                .map(|choice| self.nodes(agent, choice.action))
                .collect(),
        });
        let policy = TeamPolicy::new(start.collect(), common.collect(), agents.collect())?;
        Ok(policy.with_horizon(controller.horizon()))
    }

    /// One agent's nodes under one prescription.
    fn nodes(&self, agent: usize, prescription: usize) -> Vec<Node> {
        let (states, automaton) = (&self.reach.private[agent], &self.automata.agents()[agent]);
        let node = |(state, action): (usize, usize)| {
            let next = automaton.next[state][action].iter();
            Node::deterministic(action, next.map(|state| states.find(state).unwrap_or(0)))
        };
        self.prescription(prescription)
            .swap_remove(agent)
            .into_iter()
            .map(node)
            .collect()
    }
}

fn build(model: &Model, team: &TeamDynamics, reach: &Reach) -> Result<Model> {
    let situations = &reach.situations.keys;
    let name = |Situation {
                    state,
                    private,
                    signal,
                }: &Situation| {
        let own = private.iter().zip(&reach.private);
        let own: String = own
            .map(|(&z, states)| format!("z{}-", states.keys[z]))
            .collect();
        format!(
            "{own}c{signal}-{}",
            model.state_names().name(team.originals[*state])
        )
    };
    let prescriptions = prescriptions(team, &reach.private);
    let mut builder = ModelBuilder::new(
        Names::from_iter(situations.iter().map(name)),
        prescriptions.count(),
        team.signal.count(),
    )?;
    let mut start: Vec<f64> = team.start.iter().map(|entry| entry.1).collect();
    start.resize(situations.len(), 0.0);
    builder
        .start(start)
        .discount(model.discount())
        .horizon(model.horizon())
        .sense(model.sense());
    model
        .costs()
        .iter()
        .for_each(|cost| _ = builder.budget(&cost.name, cost.budget));
    let rows = || situations.iter().enumerate();
    let signals = matrix(
        situations.len(),
        team.signal.count(),
        rows().map(|(row, at)| (row, at.signal, 1.0)),
    );
    for (index, prescription) in prescriptions.iter().enumerate() {
        let action = |at: &Situation| prescribed(&team.actions, &prescription, &at.private);
        let moves = rows().flat_map(|(row, at)| {
            reach.moves[row][action(at)]
                .iter()
                .map(move |&(next, p)| (row, next, p))
        });
        let table = |payoff: usize, sign: f64| {
            let paid = |at| sign * team.of_action(&team.payoffs[payoff], action(at))[at.state];
            situations.iter().map(paid).collect()
        };
        builder.transition_matrix(index, matrix(situations.len(), situations.len(), moves));
        builder.observation_matrix(index, signals.clone());
        builder.reward_table(index, table(0, model.sense().sign()));
        for (payoff, cost) in (1..).zip(model.costs()) {
            builder.cost_table(&cost.name, index, table(payoff, 1.0));
        }
    }
    builder.build()
}
