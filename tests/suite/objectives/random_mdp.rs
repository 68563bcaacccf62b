//! Small random problems in which the state is seen.

use pga_pomdp::model::{ALL, ModelBuilder};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

pub const ACTIONS: usize = 3;

/// It starts in state 0.
pub struct Mdp {
    pub states: usize,
    /// `[action][state][next]`
    pub transitions: Vec<Vec<Vec<f64>>>,
    /// `[action][state]`, from 0.1 to 1.
    pub reward: Vec<Vec<f64>>,
    /// `[action][state]`, from 0 to 1, and often 0.
    pub cost: Vec<Vec<f64>>,
}

impl Mdp {
    /// Each action leads to one or two states, so many policies have several closed classes.
    pub fn random(seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let states = rng.random_range(4..=6);
        let mut mdp = Self {
            states,
            transitions: vec![vec![vec![0.0; states]; states]; ACTIONS],
            reward: vec![vec![0.0; states]; ACTIONS],
            cost: vec![vec![0.0; states]; ACTIONS],
        };
        for (action, state) in mdp.pairs() {
            let share = if rng.random_bool(0.3) {
                1.0
            } else {
                rng.random_range(0.05..0.95)
            };
            for probability in [share, 1.0 - share] {
                mdp.transitions[action][state][rng.random_range(0..states)] += probability;
            }
            mdp.reward[action][state] = rng.random_range(0.1..1.0);
            mdp.cost[action][state] = rng.random_range(-0.5..1.0_f64).max(0.0);
        }
        mdp
    }

    pub fn pairs(&self) -> Vec<(usize, usize)> {
        (0..ACTIONS)
            .flat_map(|action| (0..self.states).map(move |state| (action, state)))
            .collect()
    }

    /// The probability that one step leads into `target`.
    pub fn entering(&self, action: usize, state: usize, target: usize) -> f64 {
        self.transitions[action][state][target]
    }

    /// The model, with the cost `c` only tracked.
    pub fn builder(&self, discount: f64) -> ModelBuilder {
        let mut builder = ModelBuilder::new(self.states, ACTIONS, self.states).unwrap();
        builder.discount(discount).budget("c", f64::INFINITY);
        builder.start(
            (0..self.states)
                .map(|state| f64::from(state == 0))
                .collect(),
        );
        for (action, state) in self.pairs() {
            builder.observation(ALL, state, state, 1.0);
            for (next, &probability) in self.transitions[action][state].iter().enumerate() {
                builder.transition(action, state, next, probability);
            }
        }
        for action in 0..ACTIONS {
            builder.reward_table(action, self.reward[action].clone());
            builder.cost_table("c", action, self.cost[action].clone());
        }
        builder
    }

    /// `[state]`: the least undiscounted total of `amount` until `stop` is entered, by value iteration.
    pub fn least_total(
        &self,
        amount: impl Fn(usize, usize) -> f64,
        stop: Option<usize>,
    ) -> Vec<f64> {
        let mut values = vec![0.0; self.states];
        for _ in 0..5000 {
            for state in (0..self.states).filter(|&state| Some(state) != stop) {
                let later = |action: usize| {
                    self.transitions[action][state]
                        .iter()
                        .zip(&values)
                        .map(|(p, value)| p * value)
                        .sum::<f64>()
                };
                values[state] = (0..ACTIONS)
                    .map(|action| amount(action, state) + later(action))
                    .fold(f64::MAX, f64::min);
            }
        }
        values
    }
}
