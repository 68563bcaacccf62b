//! Delayed sharing, as a transformation into an ordinary Dec-POMDP.

use nalgebra_sparse::CsrMatrix;

use super::dynamics::{check_nothing_seen_first, payoffs};
use crate::Result;
use crate::error::ensure;
use crate::model::limits::{self, Limit};
use crate::model::{Agent, Model, ModelBuilder, Names, Steps, row};
use crate::numeric::numbering::Numbering;
use crate::numeric::sparse::{matrix, nonzeros};

const DELAY: Limit = Limit {
    what: "steps of delay",
    most: 1_000,
};
const TRANSITIONS: Limit = Limit {
    what: "transitions under delayed sharing",
    most: 10_000_000,
};

/// What the whole team did and then saw in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SharedStep {
    /// The joint action.
    pub action: usize,
    /// The joint observation that followed it.
    pub observation: usize,
}

/// Makes all of every agent's history common knowledge, except for its latest `delay` steps.
///
/// [`model`](Self::model) is the ordinary Dec-POMDP in which that is so, and
/// [`observation`](Self::observation) tells a running agent what it sees there.
#[derive(Clone, Debug)]
pub struct Sharing {
    base: Model,
    delay: usize,
}

/// A state of the base model, with the steps not yet shared and the one that is being shared.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Extended {
    state: usize,
    /// The latest `delay` + 1 steps, or all if there have been fewer; the oldest first.
    steps: Vec<SharedStep>,
}

/// The extended states that can be reached, and the moves between them.
struct Unfolding {
    states: Vec<Extended>,
    /// `[action]`: from, to, probability
    moves: Vec<Vec<(usize, usize, f64)>>,
}

impl Sharing {
    /// Sharing with this delay in `base`. A delay of 0 shares everything at once.
    pub fn new(base: &Model, delay: usize) -> Self {
        let base = base.clone();
        Self { base, delay }
    }

    /// What `agent` observes in [`model`](Self::model) when it sees `own` itself and is told of the
    /// step `delay` steps before this one: `None` in the first `delay` steps.
    ///
    /// With A joint actions and O joint observations, a shared step has the number
    /// k = action·O + observation. The result is k for a delay of 0. Otherwise it is
    /// (k + 1)·Oⁱ + `own`, or `own` while nothing is shared, where the agent has Oⁱ observations.
    pub fn observation(
        &self,
        agent: usize,
        own: usize,
        shared: Option<SharedStep>,
    ) -> Result<usize> {
        let base = &self.base;
        let count = base.agents().get(agent).map_or(0, |a| a.observations.len());
        ensure!(own < count, "agent {agent} has no observation {own}");
        let Some(SharedStep {
            action,
            observation,
        }) = shared
        else {
            ensure!(self.delay > 0, "with a delay of 0 every step is shared");
            return Ok(own);
        };
        ensure!(
            action < base.actions() && observation < base.observations(),
            "the joint action {action} or the joint observation {observation} is out of range"
        );
        let number = action * base.observations() + observation;
        Ok(match self.delay {
            0 => number,
            _ => (number + 1) * count + own,
        })
    }

    /// Whether `model` bears the observation names that [`model`](Self::model) gives.
    pub(crate) fn is_applied(model: &Model) -> bool {
        let first = step_name(SharedStep {
            action: 0,
            observation: 0,
        });
        let extended = |agent: &Agent| {
            agent
                .observations
                .iter()
                .any(|name| name.starts_with(&first))
        };
        model.agents().iter().all(extended)
    }

    /// The model whose observations include the shared steps.
    pub fn model(&self) -> Result<Model> {
        let base = &self.base;
        ensure!(
            base.agents().len() > 1,
            "a delay is for teams, and this model has one agent"
        );
        check_nothing_seen_first(base, "delayed sharing")?;
        DELAY.check(self.delay)?;
        let agents = self.agents()?;
        let Unfolding { states, moves } = self.unfold()?;
        let names: Names = states.iter().map(|state| self.state_name(state)).collect();
        let observations = self.observations(&states, &agents)?;
        let mut builder = ModelBuilder::team(names, agents)?;
        let first = |e: &Extended| {
            if e.steps.is_empty() {
                base.start()[e.state]
            } else {
                0.0
            }
        };
        builder.start(states.iter().map(first).collect());
        builder.horizon(base.horizon()).sense(base.sense());
        if let Some(discount) = base.stated_discount() {
            builder.discount(discount);
        }
        for cost in base.costs() {
            builder.budget(&cost.name, cost.budget);
        }
        for (action, moves) in moves.iter().enumerate() {
            builder.transition_matrix(
                action,
                matrix(states.len(), states.len(), moves.iter().copied()),
            );
            builder.observation_matrix(action, observations.clone());
            self.copy_payoffs(&mut builder, action, &states, moves);
        }
        builder.build()
    }

    fn agents(&self) -> Result<Vec<Agent>> {
        let base = &self.base;
        let steps = limits::OBSERVATIONS.check_product([base.actions(), base.observations()])?;
        let count = |agent: &Agent| match self.delay {
            0 => steps,
            _ => (steps + 1) * agent.observations.len(),
        };
        let joint = Limit {
            what: "joint observations under delayed sharing",
            ..limits::OBSERVATIONS
        };
        joint.check_product(base.agents().iter().map(count))?;
        let extended = |agent: &Agent| {
            let shared = (0..steps).map(|number| SharedStep {
                action: number / base.observations(),
                observation: number % base.observations(),
            });
            let mut names: Vec<String> = shared.map(step_name).collect();
            if self.delay > 0 {
                names.insert(0, "nothing".to_owned());
                let with_own = |shared: &String| {
                    let own = agent.observations.iter();
                    own.map(|own| format!("{shared}_{own}")).collect::<Vec<_>>()
                };
                names = names.iter().flat_map(with_own).collect();
            }
            Agent::new(&agent.name, agent.actions.clone(), Names::from_iter(names))
        };
        Ok(base.agents().iter().map(extended).collect())
    }

    fn unfold(&self) -> Result<Unfolding> {
        let base = &self.base;
        let first = |(state, _)| Extended {
            state,
            steps: Vec::new(),
        };
        let mut states = Numbering::default();
        nonzeros(base.start())
            .into_iter()
            .for_each(|start| _ = states.number(first(start)));
        let mut moves = vec![Vec::new(); base.actions()];
        let mut from = 0;
        while let Some(Extended { state, steps }) = states.keys.get(from).cloned() {
            let waiting = &steps[steps.len().saturating_sub(self.delay)..];
            let before: usize = moves.iter().map(Vec::len).sum();
            // The states found but not yet expanded are taken to branch like those that were.
            TRANSITIONS.check_product([before / from.max(1), states.keys.len()])?;
            for (action, moves) in moves.iter_mut().enumerate() {
                for (state, moved) in row(base.transition(action), state) {
                    for (observation, seen) in row(base.observation(action), state) {
                        let steps = [
                            waiting,
                            &[SharedStep {
                                action,
                                observation,
                            }],
                        ]
                        .concat();
                        moves.push((from, states.number(Extended { state, steps }), moved * seen));
                    }
                }
            }
            from += 1;
        }
        Ok(Unfolding {
            states: states.keys,
            moves,
        })
    }

    /// The one joint observation that each extended state gives, whatever the action.
    fn observations(&self, states: &[Extended], agents: &[Agent]) -> Result<CsrMatrix<f64>> {
        let count = agents
            .iter()
            .map(|agent| agent.observations.len())
            .product();
        let mut entries = Vec::new();
        for (index, Extended { steps, .. }) in states.iter().enumerate() {
            let mut joint = 0;
            if let Some(last) = steps.last() {
                let shared = (steps.len() > self.delay).then_some(steps[0]);
                let own = self.base.split_observation(last.observation);
                for (agent, own) in own.into_iter().enumerate() {
                    joint *= agents[agent].observations.len();
                    joint += self.observation(agent, own, shared)?;
                }
            }
            entries.push((index, joint, 1.0));
        }
        Ok(matrix(states.len(), count, entries))
    }

    /// Copies one action's payoffs: a table, and a rule for each move that pays something else.
    fn copy_payoffs(
        &self,
        builder: &mut ModelBuilder,
        action: usize,
        states: &[Extended],
        moves: &[(usize, usize, f64)],
    ) {
        let costs = self.base.costs().iter().map(|cost| Some(&*cost.name));
        for (cost, payoff) in std::iter::once(None).chain(costs).zip(payoffs(&self.base)) {
            let expected = payoff.expected(action);
            let table = states.iter().map(|e| expected[e.state]).collect();
            match cost {
                None => builder.reward_table(action, table),
                Some(name) => builder.cost_table(name, action, table),
            };
            for &(from, to, _) in moves {
                let (state, next) = (states[from].state, &states[to]);
                let seen = next.steps.last().map_or(0, |step| step.observation);
                let value = payoff.realised(action, state, next.state, seen);
                if (value - expected[state]).abs() > 1e-14 * value.abs() {
                    let steps = Steps::new(action, from).reaching(to);
                    match cost {
                        None => builder.reward(steps, value),
                        Some(name) => builder.cost(name, steps, value),
                    };
                }
            }
        }
    }

    fn state_name(&self, Extended { state, steps }: &Extended) -> String {
        let history: String = steps.iter().map(|&step| step_name(step)).collect();
        format!("h{history}_{}", self.base.state_names().name(*state))
    }
}

fn step_name(step: SharedStep) -> String {
    format!("a{}o{}", step.action, step.observation)
}
