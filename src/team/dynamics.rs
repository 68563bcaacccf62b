//! A team's model in the form that planning reads.
//!
//! Unreachable states and impossible joint observations are left out, and states with the same
//! payoffs and the same outcomes are one. Under delayed sharing that removes most of the states.
//! No policy's value changes.

use rustc_hash::FxHashMap;

use super::occupancy::{TeamOccupancy, WeightedStates, expectation};
use super::signal::CommonSignal;
use crate::Result;
use crate::error::ensure;
use crate::model::{Model, Payoff, Sense, row};
use crate::numeric::numbering::{Shape, intern};
use crate::numeric::sparse::{Accumulator, Rows, nonzeros};

/// Merging states can make others alike, so it is repeated, at most this often.
const MERGING_ROUNDS: usize = 4;

/// What one joint action does. An *arrival* is a next state with a distribution over joint observations.
#[derive(Clone, Debug)]
pub(crate) struct Effect {
    /// Row state, column arrival.
    pub moves: Rows<usize>,
    /// The state of each arrival.
    pub arrivals: Vec<usize>,
    /// Row arrival, column joint observation.
    pub observations: Rows<usize>,
    /// The joint observations that can follow.
    pub possible: Vec<usize>,
}

impl Effect {
    /// The number of stored probabilities.
    pub fn size(&self) -> usize {
        self.moves.entries().len() + self.observations.entries().len()
    }
}

/// A joint observation that can occur.
#[derive(Clone, Debug)]
pub(crate) struct JointObservation {
    /// `[agent]`
    pub own: Vec<usize>,
    pub signal: usize,
}

/// See the [module](self).
#[derive(Clone, Debug)]
pub(crate) struct TeamDynamics {
    pub states: usize,
    /// `[state]`: one of the model's states that it stands for.
    pub originals: Vec<usize>,
    pub actions: Shape,
    /// How many observations each agent has.
    pub observations: Vec<usize>,
    pub signal: CommonSignal,
    pub joint_observations: Vec<JointObservation>,
    pub start: Vec<(usize, f64)>,
    /// `[joint action]`
    pub effects: Vec<Effect>,
    /// The reward, signed so that more is better, and then each cost: `[payoff][joint action][state]`.
    pub payoffs: Vec<Vec<f64>>,
    /// `[payoff]`: the order of magnitude of its entries, leaving out prohibitive ones; never 0.
    pub scales: Vec<f64>,
    pub discount: f64,
    pub horizon: Option<usize>,
}

impl TeamDynamics {
    pub fn new(model: &Model) -> Self {
        let possible = model.possible_observations();
        let signal = CommonSignal::connecting(model, &possible);
        let classes = Classes::new(model, model.reachable_states());
        let observed = |&joint: &usize| {
            let own = model.split_observation(joint);
            let signal = signal.of_agent(0)[own[0]];
            JointObservation { own, signal }
        };
        let mut start = Accumulator::new(classes.members.len());
        for (state, probability) in nonzeros(model.start()) {
            start.add(classes.of[state], probability);
        }
        let table = |(index, payoff): (usize, &Payoff)| {
            let sign = if index == 0 {
                model.sense().sign()
            } else {
                1.0
            };
            let rows = (0..model.actions()).map(|action| payoff.expected(action));
            rows.flat_map(|row| classes.members.iter().map(move |&state| sign * row[state]))
                .collect()
        };

        Self {
            states: classes.members.len(),
            actions: model.spaces().joint_actions.clone(),
            observations: model.spaces().joint_observations.sizes.clone(),
            joint_observations: possible.iter().map(observed).collect(),
            start: start.drain().collect(),
            effects: (0..model.actions())
                .map(|action| classes.effect(model, action, &possible))
                .collect(),
            payoffs: payoffs(model).enumerate().map(table).collect(),
            scales: typical_payoffs(model).collect(),
            originals: classes.members,
            signal,
            discount: model.discount(),
            horizon: model.horizon(),
        }
    }

    pub fn agents(&self) -> usize {
        self.observations.len()
    }

    /// One joint action's part of a table over joint actions and states.
    #[inline]
    pub fn of_action<'a>(&self, table: &'a [f64], action: usize) -> &'a [f64] {
        &table[action * self.states..][..self.states]
    }

    /// Adds `weight` times what `action` pays in `belief` to `totals`: each payoff, and then the
    /// magnitude of each.
    pub fn add_totals(
        &self,
        belief: &WeightedStates,
        action: usize,
        weight: f64,
        totals: &mut [f64],
    ) {
        for (index, payoff) in self.payoffs.iter().enumerate() {
            let payoff = self.of_action(payoff, action);
            let sizes = belief.iter().map(|&(state, p)| p * payoff[state].abs());
            totals[index] += weight * expectation(belief, payoff);
            totals[self.payoffs.len() + index] += weight * sizes.sum::<f64>();
        }
    }

    /// The horizon, or 1/(1 − discount) if that is less.
    pub fn reach(&self) -> f64 {
        let steps = self.horizon.map_or(f64::INFINITY, |steps| steps as f64);
        steps.min(1.0 / (1.0 - self.discount))
    }

    /// The order of magnitude of the entries of [`lagrangian`](Self::lagrangian).
    pub fn lagrangian_scale(&self, weight: f64, prices: &[f64]) -> f64 {
        weight * self.scales[0]
            + self.scales[1..]
                .iter()
                .zip(prices)
                .map(|(scale, price)| scale * price)
                .sum::<f64>()
    }

    /// `weight`·r − λᵀc, with one price for each cost.
    pub fn lagrangian(&self, weight: f64, prices: &[f64]) -> Vec<f64> {
        let mut reward: Vec<f64> = self.payoffs[0]
            .iter()
            .map(|reward| weight * reward)
            .collect();
        for (costs, price) in self.payoffs[1..].iter().zip(prices) {
            for (reward, cost) in reward.iter_mut().zip(costs) {
                *reward -= price * cost;
            }
        }
        reward
    }

    /// Gives `store` each state s and γ Σₛ′,ₒ P(s′,o | s,a)·future(o, s′), where o is a joint observation.
    /// The inner sum is shared by all states that lead to the same arrival.
    #[inline]
    pub fn back_up(
        &self,
        action: usize,
        scratch: &mut Vec<f64>,
        future: impl Fn(usize, usize) -> f64,
        mut store: impl FnMut(usize, f64),
    ) {
        let effect = &self.effects[action];
        scratch.clear();
        scratch.extend(effect.arrivals.iter().enumerate().map(|(arrival, &next)| {
            let observations = effect.observations.row(arrival).iter();
            observations
                .map(|&(seen, p)| p * future(seen, next))
                .sum::<f64>()
        }));
        for state in 0..self.states {
            let ahead = expectation(effect.moves.row(state), scratch);
            store(state, self.discount * ahead);
        }
    }
}

/// The typical magnitude of the reward and then of each cost, or 1 where that is 0.
pub(crate) fn typical_payoffs(model: &Model) -> impl Iterator<Item = f64> {
    let senses = std::iter::once(model.sense()).chain(std::iter::repeat(Sense::Cost));
    let typical = payoffs(model)
        .zip(senses)
        .map(|(payoff, sense)| payoff.typical(sense));
    typical.map(|size| if size > 0.0 { size } else { 1.0 })
}

/// Requires a model on which `method` can find and bound a team's best policy.
pub(crate) fn check_plannable(model: &Model, method: &str) -> Result<()> {
    model.check_plain(method)?;
    check_nothing_seen_first(model, method)
}

/// A team's policy has no place for an observation before the first action.
pub(crate) fn check_nothing_seen_first(model: &Model, method: &str) -> Result<()> {
    ensure!(
        model.first_observations().len() <= 1,
        "{method} cannot use `first-observation:`, since agents of a team see nothing before their \
         first action. Add a first step in which they only observe"
    );
    Ok(())
}

/// The reward and then each cost.
pub(crate) fn payoffs(model: &Model) -> impl Iterator<Item = &Payoff> {
    std::iter::once(model.reward()).chain(model.costs().iter().map(|cost| &cost.payoff))
}

/// The outcomes of one joint action in one belief, grouped by joint observation. It is reused.
#[derive(Clone, Debug)]
pub(crate) struct JointOutcomes {
    arrivals: Accumulator,
    /// `[joint observation]`
    beliefs: Vec<Vec<(usize, f64)>>,
    seen: Vec<usize>,
}

impl JointOutcomes {
    pub fn new(dynamics: &TeamDynamics) -> Self {
        let most = dynamics.effects.iter().map(|effect| effect.arrivals.len());
        Self {
            arrivals: Accumulator::new(most.max().unwrap_or(0)),
            beliefs: vec![Vec::new(); dynamics.joint_observations.len()],
            seen: Vec::new(),
        }
    }

    /// For each signal, what arrives with it when the private states take their joint `action`. The
    /// private states of the result are *edges*: a private state times the agent's number of
    /// observations, plus an observation.
    pub fn arrivals(
        &mut self,
        dynamics: &TeamDynamics,
        occupancy: &TeamOccupancy,
        action: impl Fn(&[usize]) -> usize,
    ) -> Vec<TeamOccupancy> {
        let mut arrivals = vec![TeamOccupancy::new(dynamics.agents()); dynamics.signal.count()];
        for row in occupancy.rows() {
            for (seen, belief) in self.of(&dynamics.effects[action(row.labels)], row.belief) {
                let observed = &dynamics.joint_observations[seen];
                let parts = row
                    .labels
                    .iter()
                    .zip(&dynamics.observations)
                    .zip(&observed.own);
                let edges = parts.map(|((node, count), own)| node * count + own);
                arrivals[observed.signal].push(edges, belief.iter().copied());
            }
        }
        arrivals
    }

    /// Each joint observation o that can follow, with Σₛ b(s)·P(s′,o | s,a) over s′.
    #[inline]
    pub fn of(
        &mut self,
        effect: &Effect,
        belief: &WeightedStates,
    ) -> impl Iterator<Item = (usize, &WeightedStates)> + Clone {
        for seen in self.seen.drain(..) {
            self.beliefs[seen].clear();
        }
        for &(state, probability) in belief {
            for &(arrival, chance) in effect.moves.row(state) {
                self.arrivals.add(arrival, probability * chance);
            }
        }
        for (arrival, probability) in self.arrivals.drain() {
            for &(seen, chance) in effect.observations.row(arrival) {
                let belief = &mut self.beliefs[seen];
                if belief.is_empty() {
                    self.seen.push(seen);
                }
                belief.push((effect.arrivals[arrival], probability * chance));
            }
        }
        let beliefs = &self.beliefs;
        self.seen.iter().map(move |&seen| (seen, &*beliefs[seen]))
    }
}

/// The reachable states, sorted into classes that no policy can tell apart.
struct Classes {
    /// The class of each reachable state.
    of: Vec<usize>,
    /// One member of each class.
    members: Vec<usize>,
    /// `[action][state]`: equal where the rows of observation probabilities are.
    observations: Vec<Vec<u32>>,
}

impl Classes {
    fn new(model: &Model, reachable: Vec<usize>) -> Self {
        let rows_after = |action| {
            let (mut numbers, mut observations) = (FxHashMap::default(), vec![0; model.states()]);
            for &state in &reachable {
                let entries = row(model.observation(action), state);
                let key: Vec<_> = entries.map(|(seen, p)| (seen, p.to_bits())).collect();
                observations[state] = intern(&mut numbers, key) as u32;
            }
            observations
        };
        let mut classes = Self {
            of: vec![0; model.states()],
            observations: (0..model.actions()).map(rows_after).collect(),
            members: reachable,
        };
        for (class, &state) in classes.members.iter().enumerate() {
            classes.of[state] = class;
        }
        for _ in 0..MERGING_ROUNDS {
            if !classes.merge_alike(model) {
                break;
            }
        }
        classes
    }

    /// Merges the classes that agree on every action, and tells whether there were any.
    fn merge_alike(&mut self, model: &Model) -> bool {
        let mut merged = vec![0; self.members.len()];
        for action in 0..model.actions() {
            let mut numbers = FxHashMap::default();
            for (class, &state) in merged.iter_mut().zip(&self.members) {
                let mut key = vec![*class as u64];
                key.extend(payoffs(model).map(|payoff| payoff.expected(action)[state].to_bits()));
                for (next, probability) in row(model.transition(action), state) {
                    key.extend([self.arrival(action, next), probability.to_bits()]);
                }
                *class = intern(&mut numbers, key);
            }
            if numbers.len() == self.members.len() {
                return false;
            }
        }
        let mut members = Vec::new();
        for (&class, &state) in merged.iter().zip(&self.members) {
            if class == members.len() {
                members.push(state);
            }
        }
        self.of.iter_mut().for_each(|class| *class = merged[*class]);
        self.members = members;
        true
    }

    /// A key that is equal for next states of the same class and the same observation probabilities.
    fn arrival(&self, action: usize, next: usize) -> u64 {
        (self.of[next] as u64) << 32 | u64::from(self.observations[action][next])
    }

    fn effect(&self, model: &Model, action: usize, possible: &[usize]) -> Effect {
        let (mut moves, mut observations, mut arrivals) =
            (Rows::default(), Rows::default(), Vec::new());
        let mut numbers = FxHashMap::default();
        let observed = |joint| possible.partition_point(|&other| other < joint);
        for &state in &self.members {
            moves.push(row(model.transition(action), state).map(|(next, chance)| {
                let arrival = intern(&mut numbers, self.arrival(action, next));
                if arrival == arrivals.len() {
                    arrivals.push(self.of[next]);
                    let seen = row(model.observation(action), next);
                    observations.push(seen.map(|(joint, p)| (observed(joint), p)));
                }
                (arrival, chance)
            }));
        }
        let mut possible: Vec<usize> = observations.entries().iter().map(|entry| entry.0).collect();
        possible.sort_unstable();
        possible.dedup();
        Effect {
            moves,
            arrivals,
            observations,
            possible,
        }
    }
}
