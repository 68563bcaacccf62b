//! What the passes over a plan share.

use std::sync::Arc;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::Stopped;
use super::game::{Game, Listed};
use super::plan::{Stage, Values};
use super::room::Room;
use crate::numeric::sparse::{Accumulator, mass};
use crate::team::dynamics::{Dynamics, Outcomes};
use crate::team::occupancy::{Belief, Occupancy, first_best};

/// The longest lookahead of the guide.
const LOOKAHEAD: usize = 24;
/// The most numbers that the guide's tables hold together.
const GUIDE_SIZE: usize = 4_000_000;

/// A reward to maximise, and a guide: its action values when the state is seen by all.
pub(super) struct Objective {
    /// `[joint action][state]`
    pub reward: Vec<f64>,
    /// `[steps to go − 1][state][joint action]`
    guide: Arc<Vec<Vec<f64>>>,
    /// Values closer than this count as equal.
    pub tie: f64,
}

impl Objective {
    pub fn new(dynamics: &Dynamics, reward: Vec<f64>) -> Self {
        let (states, actions) = (dynamics.states, dynamics.actions.total);
        let depth = (GUIDE_SIZE / reward.len()).clamp(1, LOOKAHEAD);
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
    pub fn with_reward(&self, dynamics: &Dynamics, reward: Vec<f64>) -> Self {
        let largest = reward.iter().fold(0.0, |most: f64, r| most.max(r.abs()));
        let tie = 1e-13 * largest * dynamics.reach();
        Self {
            reward,
            guide: self.guide.clone(),
            tie,
        }
    }
}

/// One thread's means of improving plans.
pub(super) struct Planner<'a> {
    pub dynamics: &'a Dynamics,
    pub objective: Arc<Objective>,
    pub room: Room,
    /// If set, the only agent whose rules the backward pass changes.
    pub soloist: Option<usize>,
    /// By how much a long splice may fall short and still be swept.
    pub shortfall: Option<f64>,
    pub rng: ChaCha8Rng,
    /// Arithmetic done so far, roughly. It stands in for time wherever results must repeat.
    pub work: u64,
    pub stopped: Stopped<'a>,
    pub outcomes: Outcomes,
    pub sums: Accumulator,
}

impl<'a> Planner<'a> {
    pub fn new(
        dynamics: &'a Dynamics,
        objective: Arc<Objective>,
        rng: ChaCha8Rng,
        stopped: Stopped<'a>,
    ) -> Self {
        Self {
            dynamics,
            objective,
            room: Room::default(),
            soloist: None,
            shortfall: None,
            rng,
            work: 0,
            stopped,
            outcomes: Outcomes::new(dynamics),
            sums: Accumulator::new(dynamics.states),
        }
    }

    /// Counts some arithmetic, and the overhead of a call.
    pub fn charge(&mut self, operations: usize) {
        self.work += operations as u64 + 200;
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.random::<f64>() < probability
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.rng.random_range(0..count)
    }

    /// A number from 1 to `most` whose logarithm is about uniform.
    pub fn up_to(&mut self, most: usize) -> usize {
        let drawn = (most as f64 + 1.0).powf(self.rng.random());
        (drawn as usize).clamp(1, most.max(1))
    }

    /// Appends the guide's value of each joint action in `belief`, each raised by a random share
    /// of `noise` times their spread.
    fn advise(&mut self, belief: &Belief, to_go: usize, noise: &[f64], values: &mut Vec<f64>) {
        let (guide, count) = (&self.objective.guide, self.dynamics.actions.total);
        let table = &guide[to_go.clamp(1, guide.len()) - 1];
        let first = values.len();
        values.resize(first + count, 0.0);
        let values = &mut values[first..];
        for &(state, probability) in belief {
            let pairs = values.iter_mut().zip(&table[state * count..]);
            pairs.for_each(|(sum, value)| *sum += probability * value);
        }
        let spread = first_best(values, 0.0).1 - values.iter().sum::<f64>() / count as f64;
        values
            .iter_mut()
            .zip(noise)
            .for_each(|(value, noise)| *value += spread * noise);
        self.charge(belief.len() * count / 2);
    }

    fn noise(&mut self, level: f64) -> Vec<f64> {
        let actions = 0..self.dynamics.actions.total;
        actions.map(|_| level * self.rng.random::<f64>()).collect()
    }

    /// A joint action that the guide likes in `belief`.
    pub fn advised_action(&mut self, belief: &Belief, to_go: usize, noise: f64) -> usize {
        let (mut values, noise) = (Vec::new(), self.noise(noise));
        self.advise(belief, to_go, &noise, &mut values);
        first_best(&values, self.objective.tie * mass(belief)).0
    }

    /// Gives a stage the prescription that the guide likes.
    pub fn prescribe(&mut self, stage: &mut Stage, to_go: usize, noise: f64) {
        if stage.occupancy.is_empty() {
            return;
        }
        let (mut payoffs, noise) = (Vec::new(), self.noise(noise));
        for row in stage.occupancy.rows() {
            self.advise(row.belief, to_go, &noise, &mut payoffs);
        }
        let game = Game {
            rows: &stage.occupancy,
            choices: &self.dynamics.actions,
            payoffs: Listed {
                table: &payoffs,
                width: self.dynamics.actions.total,
            },
            tie: self.objective.tie,
        };
        let mut strategy = stage.rules.iter().map(|r| r.actions.clone()).collect();
        game.solve(&mut strategy, 2, &mut self.rng);
        for (rules, actions) in stage.rules.iter_mut().zip(strategy) {
            rules.actions = actions;
        }
    }

    /// For each signal, what arrives with it. The private states of the result are edges.
    pub fn arrivals(&mut self, stage: &Stage) -> Vec<Occupancy> {
        let dynamics = self.dynamics;
        let action = |nodes: &[usize]| stage.action(nodes, &dynamics.actions);
        let arrivals = self.outcomes.arrivals(dynamics, &stage.occupancy, action);
        let size = |arrived: &Occupancy| 6 * arrived.entries() + 40 * arrived.masses().len();
        self.charge(arrivals.iter().map(size).sum());
        arrivals
    }

    /// V(s,z) = r(s,a) + γ Σₛ′,ₒ P(s′,o | s,a)·V′(s′, z′), where the nodes z fix a, and with o
    /// they fix z′ and the stage of V′. Without `reward` only the second term is taken.
    pub fn values(&mut self, stage: &Stage, next: &[Stage], reward: bool) -> Values {
        let (dynamics, shape) = (self.dynamics, stage.shape());
        let mut table = vec![0.0; shape.total * dynamics.states];
        let mut targets: Vec<(&[f64], usize)> = vec![(&[], 0); dynamics.sightings.len()];
        let (mut nodes, mut scratch, mut work) = (Vec::new(), Vec::new(), 0);
        let share = if reward { 1.0 } else { 0.0 };
        for joint in 0..shape.total {
            nodes.clear();
            nodes.extend(shape.parts(joint));
            let action = stage.action(&nodes, &dynamics.actions);
            let reward = dynamics.of_action(&self.objective.reward, action);
            let mut store =
                |s: usize, ahead: f64| table[s * shape.total + joint] = share * reward[s] + ahead;
            work += 2 * dynamics.states;
            if next.is_empty() {
                (0..dynamics.states).for_each(|state| store(state, 0.0));
                continue;
            }
            let effect = &dynamics.effects[action];
            for &seen in &effect.possible {
                let sighting = &dynamics.sightings[seen];
                let values = &next[stage.routes[sighting.signal]].values;
                let successor = stage.successor(&nodes, &sighting.own, &values.shape);
                targets[seen] = (&values.table[successor..], values.shape.total);
            }
            let future = |seen: usize, state: usize| targets[seen].0[state * targets[seen].1];
            dynamics.back_up(action, &mut scratch, future, store);
            work += 2 * effect.size() + 8 * effect.possible.len();
        }
        self.charge(work);
        Values { shape, table }
    }

    /// Brings the values of a layer up to date with those of the `next`.
    pub fn evaluate(&mut self, layer: &mut [Stage], next: &[Stage]) {
        for stage in layer {
            stage.values = Arc::new(self.values(stage, next, true));
        }
    }
}
