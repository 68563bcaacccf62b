//! The reward that a search maximises, with its QMDP heuristic.

use std::sync::Arc;

use crate::team::dynamics::TeamDynamics;
use crate::team::occupancy::first_best;
use crate::team::tuning::{GUIDE_LOOKAHEAD, GUIDE_VALUES, LARGEST_PLANNED_PENALTY};

/// A reward to maximise, and its QMDP heuristic: the action values when all see the state.
pub(super) struct GuidedReward {
    /// `[joint action][state]`
    pub reward: Vec<f64>,
    /// `[steps to go − 1][state][joint action]`
    pub guide: Arc<Vec<Vec<f64>>>,
    /// Values closer than this count as equal.
    pub tie: f64,
    /// The order of magnitude of a total, leaving out prohibitive entries.
    pub size: f64,
}

impl GuidedReward {
    /// The reward r − λᵀc, with one price for each cost.
    pub fn new(dynamics: &TeamDynamics, prices: &[f64]) -> Self {
        let mut priced = Self::priced(dynamics, prices, Arc::default());
        let reward = &priced.reward;
        let (states, actions) = (dynamics.states, dynamics.actions.total);
        let depth = (GUIDE_VALUES / reward.len()).clamp(1, GUIDE_LOOKAHEAD);
        let (mut guide, mut values, mut scratch) = (Vec::new(), vec![0.0; states], Vec::new());
        for _ in 0..depth.min(dynamics.horizon.unwrap_or(depth)) {
            let mut table = vec![0.0; reward.len()];
            for action in 0..actions {
                let reward = dynamics.of_action(reward, action);
                let store = |s: usize, ahead| table[s * actions + action] = reward[s] + ahead;
                dynamics.back_up(action, &mut scratch, |_, next| values[next], store);
            }
            values = table
                .chunks(actions)
                .map(|row| first_best(row, 0.0).1)
                .collect();
            guide.push(table);
        }
        priced.guide = Arc::new(guide);
        priced
    }

    /// The reward at other prices, under the same heuristic.
    pub fn with_prices(&self, dynamics: &TeamDynamics, prices: &[f64]) -> Self {
        Self::priced(dynamics, prices, self.guide.clone())
    }

    fn priced(dynamics: &TeamDynamics, prices: &[f64], guide: Arc<Vec<Vec<f64>>>) -> Self {
        let (mut reward, scale) = (
            dynamics.lagrangian(1.0, prices),
            dynamics.lagrangian_scale(1.0, prices),
        );
        if dynamics.horizon.is_none() {
            reward
                .iter_mut()
                .for_each(|reward| *reward = reward.max(-LARGEST_PLANNED_PENALTY * scale));
        }
        let size = scale * dynamics.reach();
        Self {
            reward,
            guide,
            tie: 1e-13 * size,
            size,
        }
    }
}
