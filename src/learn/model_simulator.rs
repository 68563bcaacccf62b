//! A model, played as a simulator.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use super::options::Options;
use super::report::{Learned, LearningObserver};
use super::run::learn_with;
use super::simulator::{Budget, Outcome, Setting, Simulator};
use crate::Result;
use crate::controller::Node;
use crate::error::ensure;
use crate::model::{Agent, Model, row};
use crate::numeric::random::draw;
use crate::numeric::sparse::nonzeros;
use crate::team::{AgentPolicy, CommonSignal, TeamPolicy};

/// Learns from a model's episodes, without reading its probabilities.
///
/// The policies that are returned use the model's own numbers for observations, so they can be
/// [evaluated](crate::team::evaluate) on it and saved for it.
pub fn learn_model(
    model: &Model,
    options: &Options,
    observer: &dyn LearningObserver,
) -> Result<Learned> {
    model.check_plain("learning")?;
    let mut simulator = ModelSimulator::new(model)?;
    let learned = learn_with(&mut simulator, options, observer)?;
    Ok(Learned {
        policy: simulator.for_model(&learned.policy)?,
        before: simulator.for_model(&learned.before)?,
        ..learned
    })
}

/// Draws episodes from a [`Model`].
///
/// The common observation is the model's [`CommonSignal`]. An agent's private observation is the
/// place of what it saw among its observations with that signal.
#[derive(Debug)]
pub struct ModelSimulator {
    model: Model,
    signal: CommonSignal,
    /// `[agent][observation]`
    private: Vec<Vec<usize>>,
    /// The states that an episode can begin in, with their probabilities.
    start: Vec<(usize, f64)>,
    state: usize,
    rng: ChaCha8Rng,
}

impl ModelSimulator {
    /// A simulator of `model`, which needs a horizon or a discount below 1.
    pub fn new(model: &Model) -> Result<Self> {
        model.check_solvable()?;
        let signal = CommonSignal::of(model);
        let places = |agent| {
            let mut counts = vec![0; signal.count()];
            let place = |&signal: &usize| {
                counts[signal] += 1;
                counts[signal] - 1
            };
            signal.of_agent(agent).iter().map(place).collect()
        };

        Ok(Self {
            model: model.clone(),
            private: (0..model.agents().len()).map(places).collect(),
            signal,
            start: nonzeros(model.start()),
            state: 0,
            rng: ChaCha8Rng::seed_from_u64(0),
        })
    }

    /// A learned policy, with the model's own numbers for observations.
    fn for_model(&self, policy: &TeamPolicy) -> Result<TeamPolicy> {
        let setting = self.setting();
        let translate = |(agent, part): (usize, &AgentPolicy)| {
            let pairs = self.signal.of_agent(agent).iter().zip(&self.private[agent]);
            let known = pairs.map(|(&common, &own)| setting.observation(agent, common, own));
            let node = |node: &Node| {
                let mut node = node.clone();
                for choice in &mut node.choices {
                    choice.next = known.clone().map(|o| choice.next[o].clone()).collect();
                }
                node
            };
            AgentPolicy {
                signal: known.clone().map(|seen| part.signal[seen]).collect(),
                nodes: (part
                    .nodes
                    .iter()
                    .map(|nodes| nodes.iter().map(node).collect()))
                .collect(),
            }
        };
        let agents = policy.agents().iter().enumerate().map(translate).collect();
        let translated = TeamPolicy::new(policy.start().to_vec(), policy.common().to_vec(), agents);
        Ok(translated?.with_horizon(policy.horizon()))
    }
}

impl Simulator for ModelSimulator {
    fn setting(&self) -> Setting {
        let model = &self.model;
        let agent = |(agent, private): (&Agent, &Vec<usize>)| Agent {
            observations: private.iter().max().map_or(1, |last| last + 1).into(),
            ..agent.clone()
        };
        let budgets = model.costs().iter().map(|cost| Budget {
            name: cost.name.clone(),
            limit: cost.budget,
        });
        Setting {
            agents: model
                .agents()
                .iter()
                .zip(&self.private)
                .map(agent)
                .collect(),
            common_observations: self.signal.count(),
            budgets: budgets.collect(),
            discount: model.discount(),
            horizon: model.horizon(),
            sense: model.sense(),
        }
    }

    fn reset(&mut self, seed: u64) -> Result<()> {
        self.rng = ChaCha8Rng::seed_from_u64(seed);
        self.state = draw(self.start.iter().copied(), &mut self.rng);
        Ok(())
    }

    fn step(&mut self, actions: &[usize], outcome: &mut Outcome) -> Result<()> {
        let (model, state) = (&self.model, self.state);
        let fits = |(&action, agent): (&usize, &Agent)| action < agent.actions.len();
        ensure!(
            actions.len() == model.agents().len() && actions.iter().zip(model.agents()).all(fits),
            "{actions:?} is not one action for each agent of the model"
        );
        let action = model.joint_action(actions);
        let next = draw(row(model.transition(action), state), &mut self.rng);
        let seen = draw(row(model.observation(action), next), &mut self.rng);
        outcome.private = model.split_observation(seen);
        outcome.common = self.signal.of_agent(0)[outcome.private[0]];
        for (own, places) in outcome.private.iter_mut().zip(&self.private) {
            *own = places[*own];
        }
        outcome.reward = model.reward().realised(action, state, next, seen);
        let costs = model.costs().iter();
        outcome.costs.clear();
        (outcome.costs).extend(costs.map(|cost| cost.payoff.realised(action, state, next, seen)));
        self.state = next;
        Ok(())
    }
}
