//! The networks' policy, written over the finite automata.

use rustc_hash::FxHashMap;

use super::actor::Actor;
use super::automaton::LearnedCompression;
use super::training::Trained;
use crate::Result;
use crate::controller::{Choice, Node};
use crate::numeric::numbering::Numbering;
use crate::team::{AgentPolicy, CommonState, Start, TeamPolicy};

/// What an exploring episode counts for, beside one of the policy itself.
const EXPLORER_WEIGHT: f64 = 0.05;
/// An action is dropped if it is less likely than this share of the likeliest.
const RARE: f64 = 0.05;

/// The time and the common automaton's node: a common state of the policy.
type Moment = (usize, usize);

/// The policy that does, in each situation and at each time, what the networks do there on average.
pub(super) fn distil(compression: &LearnedCompression, trained: &Trained) -> Result<TeamPolicy> {
    let task = compression.task;
    let (mut moments, mut common) = (Numbering::<Moment>::default(), Vec::new());
    moments.number((0, 0));
    while let Some(&(time, node)) = moments.keys.get(common.len()) {
        let follow = |signal| {
            let next = compression.automata[0].next(node, signal);
            vec![(moments.number((task.time(time + 1), next)), 1.0)]
        };
        let next = (0..task.signals()).map(follow).collect();
        common.push(CommonState { next });
    }
    let agent = |agent| {
        let habits = Habits::new(compression, trained, agent);
        let nodes = 0..compression.automata[agent + 1].nodes();
        let layer = |&moment| nodes.clone().map(|own| habits.node(moment, own)).collect();
        AgentPolicy {
            signal: task.signal_of(agent),
            nodes: moments.keys.iter().map(layer).collect(),
        }
    };
    let start = Start {
        common: 0,
        private: vec![0; task.agents()],
        probability: 1.0,
    };
    let policy = TeamPolicy::new(vec![start], common, (0..task.agents()).map(agent).collect())?;
    Ok(policy.with_horizon(task.setting.horizon))
}

/// The summed probabilities of one agent's actions.
struct Habits<'a> {
    compression: &'a LearnedCompression<'a>,
    agent: usize,
    /// By the agent's own node, at one moment and at any.
    sums: FxHashMap<(Option<Moment>, usize), Vec<f64>>,
}

impl<'a> Habits<'a> {
    fn new(compression: &'a LearnedCompression, trained: &Trained, agent: usize) -> Self {
        let task = compression.task;
        let mut actor = Actor::new(task, &trained.networks);
        let mut sums = FxHashMap::default();
        for rollout in &trained.rollouts {
            let explored = rollout.episode.exploration > 0.0;
            let weight = if explored { EXPLORER_WEIGHT } else { 1.0 };
            for (step, (situation, _)) in compression.follow(&rollout.episode).enumerate() {
                let node = |slot| compression.situations.part(situation, slot);
                let policy = actor.policy(agent, rollout.view(step));
                for moment in [Some((task.time(step), node(0))), None] {
                    let sums = sums.entry((moment, node(agent + 1)));
                    let sums = sums.or_insert_with(|| vec![0.0; policy.len()]);
                    for (sum, &probability) in sums.iter_mut().zip(policy) {
                        *sum += weight * f64::from(probability);
                    }
                }
            }
        }
        Self {
            compression,
            agent,
            sums,
        }
    }

    fn node(&self, moment: Moment, own: usize) -> Node {
        let sums = (self.sums.get(&(Some(moment), own))).or_else(|| self.sums.get(&(None, own)));
        let sums = sums.map_or(&[1.0][..], Vec::as_slice);
        let least = RARE * sums.iter().copied().fold(0.0, f64::max);
        let kept = || sums.iter().enumerate().filter(|(_, sum)| **sum >= least);
        let total: f64 = kept().map(|(_, sum)| sum).sum();
        let automaton = &self.compression.automata[self.agent + 1];
        let observations = self.compression.task.observations(self.agent);
        let choice = |(action, sum): (usize, &f64)| Choice {
            action,
            probability: sum / total,
            next: (action * observations..(action + 1) * observations)
                .map(|input| vec![(automaton.next(own, input), 1.0)])
                .collect(),
        };
        Node {
            choices: kept().map(choice).collect(),
        }
    }
}
