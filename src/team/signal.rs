//! The common signal: what every agent can deduce from its own observation.

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use crate::model::Model;
use crate::numeric::numbering::intern;

/// The finest function of the joint observation that each agent can compute alone.
///
/// Two observations, of one agent or of two, give the same signal when a chain of possible joint
/// observations connects them. An observation that never occurs gives signal 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommonSignal {
    count: usize,
    /// `[agent][observation]`
    signals: Vec<Vec<usize>>,
}

impl CommonSignal {
    /// Finds the common signal of a model.
    pub fn of(model: &Model) -> Self {
        let possible = model.possible_observations();
        Self::connecting(model, &possible)
    }

    /// The components that the `possible` joint observations connect.
    pub(crate) fn connecting(model: &Model, possible: &[usize]) -> Self {
        let counts = model.agents().iter().map(|agent| agent.observations.len());
        let mut signals: Vec<Vec<usize>> = counts.map(|count| vec![0; count]).collect();
        let widest = signals.iter().map(Vec::len).max().unwrap_or(0);
        let parts = || possible.iter().map(|&joint| model.split_observation(joint));
        let mut components = UnionFind::new(widest * signals.len());
        for own in parts() {
            for (agent, observation) in own.iter().enumerate() {
                components.union(own[0], agent * widest + observation);
            }
        }
        let mut numbers = FxHashMap::default();
        for own in parts() {
            let signal = intern(&mut numbers, components.find_mut(own[0]));
            for (signals, observation) in signals.iter_mut().zip(own) {
                signals[observation] = signal;
            }
        }
        Self {
            count: numbers.len(),
            signals,
        }
    }

    /// How many values the signal takes. With 1, the agents know nothing in common but the time.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The signal that `agent` deduces from each of its observations.
    pub fn of_agent(&self, agent: usize) -> &[usize] {
        &self.signals[agent]
    }
}
