//! The distributions that a team's policy consists of.

use crate::numeric::sparse::nonzeros;
use crate::team::policy::TeamPolicy;

/// One of an agent's nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct NodePlace {
    pub agent: usize,
    pub common: usize,
    pub private: usize,
}

/// One distribution. Shared ones range over the entries that the policy lists, since the private
/// states that go with another common state are not known; the others range over everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PolicyBlock {
    Start,
    Common {
        common: usize,
        signal: usize,
    },
    Action(NodePlace),
    Link {
        place: NodePlace,
        action: usize,
        seen: usize,
    },
}

impl NodePlace {
    /// How many private states can follow the observation `seen`.
    pub fn successors(self, policy: &TeamPolicy, seen: usize) -> usize {
        let agent = &policy.agents[self.agent];
        let targets = policy.common[self.common].next[agent.signal[seen]].iter();
        targets
            .map(|target| agent.nodes[target.0].len())
            .min()
            .unwrap_or(0)
    }
}

impl PolicyBlock {
    pub fn probabilities(self, policy: &TeamPolicy) -> Vec<f64> {
        let node = |at: NodePlace| &policy.agents[at.agent].nodes[at.common][at.private];
        match self {
            Self::Start => policy.start.iter().map(|start| start.probability).collect(),
            Self::Common { common, signal } => policy.common[common].next[signal]
                .iter()
                .map(|next| next.1)
                .collect(),
            Self::Action(place) => node(place).choices.iter().map(|c| c.probability).collect(),
            Self::Link {
                place,
                action,
                seen,
            } => {
                let mut dense = vec![0.0; place.successors(policy, seen)];
                let next = &node(place).choices[action].next[seen];
                next.iter().for_each(|&(target, p)| dense[target] += p);
                dense
            }
        }
    }

    /// Takes the block's probabilities from the front of `theta`, and returns the rest.
    pub fn assign<'t>(self, policy: &mut TeamPolicy, theta: &'t [f64]) -> &'t [f64] {
        let (own, rest) = theta.split_at(self.probabilities(policy).len());
        let sum: f64 = own.iter().map(|p| p.max(0.0)).sum();
        let own = own.iter().map(|p| p.max(0.0) / sum);
        match self {
            Self::Start => (policy.start.iter_mut().zip(own)).for_each(|(s, p)| s.probability = p),
            Self::Common { common, signal } => {
                let next = policy.common[common].next[signal].iter_mut();
                next.zip(own).for_each(|(entry, p)| entry.1 = p);
            }
            Self::Action(at) => {
                let node = &mut policy.agents[at.agent].nodes[at.common][at.private];
                node.choices
                    .iter_mut()
                    .zip(own)
                    .for_each(|(choice, p)| choice.probability = p);
            }
            Self::Link {
                place: at,
                action,
                seen,
            } => {
                let node = &mut policy.agents[at.agent].nodes[at.common][at.private];
                node.choices[action].next[seen] = nonzeros(&own.collect::<Vec<_>>());
            }
        }
        rest
    }
}
