//! The reward that a search maximises, with its QMDP heuristic.

use std::sync::Arc;

use crate::team::dynamics::TeamDynamics;
use crate::team::occupancy::first_best;
use crate::team::tuning::{GUIDE_LOOKAHEAD, GUIDE_VALUES};

/// A reward to maximise, and its QMDP heuristic: the action values when all see the state.
pub(super) struct GuidedReward {
    /// `[joint action][state]`
    pub reward: Vec<f64>,
    /// `[steps to go − 1][state][joint action]`
    pub guide: Arc<Vec<Vec<f64>>>,
    /// Values closer than this count as equal.
    pub tie: f64,
}

impl GuidedReward {
    pub fn new(dynamics: &TeamDynamics, reward: Vec<f64>) -> Self {
        let (states, actions) = (dynamics.states, dynamics.actions.total);
        let depth = (GUIDE_VALUES / reward.len()).clamp(1, GUIDE_LOOKAHEAD);
        let (mut guide, mut values, mut scratch) = (Vec::new(), vec![0.0; states], Vec::new());
        for _ in 0..depth.min(dynamics.horizon.unwrap_or(depth)) {
            let mut table = vec![0.0; reward.len()];
            for action in 0..actions {
                let reward = dynamics.of_action(&reward, action);
                let store = |s: usize, ahead| table[s * actions + action] = reward[s] + ahead;
                dynamics.back_up(action, &mut scratch, |_, next| values[next], store);
            }
            values = table
                .chunks(actions)
                .map(|row| first_best(row, 0.0).1)
                .collect();
            guide.push(table);
        }
        let unpaid = Self {
            reward: Vec::new(),
            guide: Arc::new(guide),
            tie: 0.0,
        };
        unpaid.with_reward(dynamics, reward)
    }

    /// Another reward under the same guide.
    pub fn with_reward(&self, dynamics: &TeamDynamics, reward: Vec<f64>) -> Self {
        let largest = reward.iter().fold(0.0, |most: f64, r| most.max(r.abs()));
        let tie = 1e-13 * largest * dynamics.reach();
        Self {
            reward,
            guide: self.guide.clone(),
            tie,
        }
    }
}
