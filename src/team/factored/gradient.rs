//! The gradient of a team's totals, block by block.
//!
//! With d the occupancy, V a payoff's values, and ⁻ marking the other agents, whose choices and
//! moves are summed over with their probabilities,
//!
//! ```text
//! G(z′ | x,z,a,o) = Σ d(x,z,z⁻,s)·P(s′,o,o⁻ | s,a,a⁻)·V(x′,z′,z′⁻,s′)
//! ∂/∂φ(z′|x,z,a,o) = γ·Ψ(a|x,z)·G(z′ | x,z,a,o)
//! ∂/∂Ψ(a|x,z)      = Σ d(x,z,z⁻,s)·r(s,a,a⁻) + γ Σₒ Σ_z′ φ(z′|x,z,a,o)·G(z′ | x,z,a,o)
//! ```
//!
//! Dividing a sum by the probability that it ranges over gives the block's conditional values,
//! which exist even where Ψ(a|x,z) = 0.

use std::collections::BTreeMap;

use super::blocks::{NodePlace, PolicyBlock};
use crate::numeric::linear::{Gmres, PATIENCE};
use crate::numeric::simd::{LANES, Pack, flat, flat_mut};
use crate::numeric::sparse::mass;
use crate::team::dynamics::{JointObservation, JointOutcomes, TeamDynamics};
use crate::team::evaluate::{Chain, RESIDUAL};
use crate::team::joint::JointChoice;
use crate::team::occupancy::{WeightedStates, expectation};
use crate::team::stopping::Stopped;

/// One block's gradient, which is `weight · sums / mass`.
#[derive(Clone, Debug, Default)]
pub(super) struct Terms {
    pub weight: f64,
    pub mass: f64,
    /// `[entry][payoff]`
    pub sums: Vec<f64>,
}

/// The gradient while it is being summed.
struct Summing<'a> {
    chain: &'a Chain<'a>,
    /// Where each common state's values begin.
    offsets: Vec<usize>,
    /// `[payoff][common state][joint private state][state]`
    values: Vec<Vec<Pack>>,
    terms: BTreeMap<PolicyBlock, Terms>,
}

/// What a gradient depends on besides the policy.
pub(super) struct Differentiator<'a> {
    pub dynamics: &'a TeamDynamics,
    /// The indices of the reward and of each cost that has a budget.
    pub payoffs: Vec<usize>,
    /// `[common state]`: whether it belongs to the last step of a horizon.
    pub last: Vec<bool>,
    pub stopped: Stopped<'a>,
}

impl Differentiator<'_> {
    /// The terms of every block that can be reached; only some of them once the solve is stopped.
    pub fn gradient(&self, chain: &Chain, occupancy: &[Vec<f64>]) -> BTreeMap<PolicyBlock, Terms> {
        let offsets = chain.offsets();
        let values = self
            .payoffs
            .iter()
            .map(|&payoff| self.solve_values(chain, &offsets, payoff));
        let mut summing = Summing {
            chain,
            values: values.collect(),
            offsets,
            terms: BTreeMap::new(),
        };
        summing.add_start();
        let mut outcomes = JointOutcomes::new(self.dynamics);
        for (common, table) in occupancy.iter().enumerate() {
            for (joint, mut belief) in chain.beliefs(table).take_while(|_| !(self.stopped)()) {
                // An iterative solve leaves traces, of either sign, where nothing arrives.
                belief.retain(|entry| entry.1 > 1e-100);
                let parts = chain.shapes[common].parts(joint).enumerate();
                for (agent, private) in parts.filter(|_| !belief.is_empty()) {
                    let place = NodePlace {
                        agent,
                        common,
                        private,
                    };
                    self.add_node(&mut summing, place, joint, &belief, &mut outcomes);
                }
            }
        }
        summing.terms
    }

    /// Adds what one joint private state gives to the blocks of the node at `place`.
    fn add_node(
        &self,
        summing: &mut Summing,
        place: NodePlace,
        joint: usize,
        belief: &WeightedStates,
        outcomes: &mut JointOutcomes,
    ) {
        let (chain, dynamics, width) = (summing.chain, self.dynamics, summing.values.len());
        let private = chain.shapes[place.common].parts(joint);
        let mut sums = vec![0.0; dynamics.actions.sizes[place.agent] * width];
        let left_out = Some(place.agent);
        for choice in
            (chain.policy).joint_choices(place.common, private, &dynamics.actions, left_out)
        {
            let sums = &mut sums[choice.choices[place.agent].action * width..][..width];
            for (sum, &payoff) in sums.iter_mut().zip(&self.payoffs) {
                let payoff = dynamics.of_action(&dynamics.payoffs[payoff], choice.action);
                *sum += choice.probability * expectation(belief, payoff);
            }
            if !self.last[place.common] {
                for (seen, reached) in outcomes.of(&dynamics.effects[choice.action], belief) {
                    summing.add_outcome(
                        place,
                        &choice,
                        &dynamics.joint_observations[seen],
                        reached,
                        sums,
                    );
                }
            }
        }
        summing.add(PolicyBlock::Action(place), mass(belief), 1.0, &sums);
    }

    /// V = r + γPV, by backward passes: one with a horizon, and otherwise inside GMRES.
    fn solve_values(&self, chain: &Chain, offsets: &[usize], payoff: usize) -> Vec<Pack> {
        let mut values = vec![Pack::ZERO; offsets[offsets.len() - 1].div_ceil(LANES)];
        let payoff = &self.dynamics.payoffs[payoff];
        let pass = |values: &mut [Pack], paid: bool| {
            for common in (0..chain.shapes.len()).rev() {
                self.back_up(
                    chain,
                    offsets,
                    common,
                    paid.then_some(payoff),
                    flat_mut(values),
                );
            }
        };
        match self.dynamics.horizon {
            Some(_) => pass(&mut values, true),
            None => _ = Gmres::default().solve(&mut values, 100.0 * RESIDUAL, 4 * PATIENCE, pass),
        }
        values
    }

    fn back_up(
        &self,
        chain: &Chain,
        offsets: &[usize],
        common: usize,
        payoff: Option<&Vec<f64>>,
        values: &mut [f64],
    ) {
        let (dynamics, policy, states) = (self.dynamics, chain.policy, self.dynamics.states);
        let mut targets = vec![Vec::new(); dynamics.joint_observations.len()];
        let (mut row, mut scratch) = (vec![0.0; states], Vec::new());
        for joint in 0..chain.shapes[common].total {
            row.fill(0.0);
            let private = chain.shapes[common].parts(joint);
            for choice in policy.joint_choices(common, private, &dynamics.actions, None) {
                let paid = payoff.map_or(&[][..], |table| dynamics.of_action(table, choice.action));
                row.iter_mut()
                    .zip(paid)
                    .for_each(|(sum, r)| *sum += choice.probability * r);
                if self.last[common] {
                    continue;
                }
                for &seen in &dynamics.effects[choice.action].possible {
                    let own = &dynamics.joint_observations[seen].own;
                    targets[seen].clear();
                    for &(target, shared) in policy.next_common(common, own) {
                        choice.for_each_next(own, &chain.shapes[target], None, |z, p| {
                            targets[seen].push((offsets[target] + z * states, shared * p))
                        });
                    }
                }
                let future =
                    |seen: usize, state: usize| expectation(&targets[seen], &values[state..]);
                let store = |state: usize, ahead: f64| row[state] += choice.probability * ahead;
                dynamics.back_up(choice.action, &mut scratch, future, store);
            }
            values[offsets[common] + joint * states..][..states].copy_from_slice(&row);
        }
    }
}

impl Summing<'_> {
    /// Adds `sums`, which range over this `mass`, to a block whose gradient is `factor` times them.
    fn add(&mut self, block: PolicyBlock, mass: f64, factor: f64, sums: &[f64]) {
        if mass > 0.0 {
            let terms = self.terms.entry(block).or_default();
            terms.sums.resize(sums.len(), 0.0);
            terms
                .sums
                .iter_mut()
                .zip(sums)
                .for_each(|(sum, more)| *sum += more);
            terms.mass += mass;
            terms.weight += factor * mass;
        }
    }

    /// Each payoff's value from a belief in one common and joint private state.
    fn worth(
        &self,
        belief: &WeightedStates,
        common: usize,
        joint: usize,
    ) -> impl Iterator<Item = f64> {
        let first = self.offsets[common] + joint * self.chain.dynamics.states;
        self.values
            .iter()
            .map(move |values| expectation(belief, &flat(values)[first..]))
    }

    fn add_start(&mut self) {
        let chain = self.chain;
        let sums = chain.policy.start.iter().flat_map(|start| {
            let joint = chain.shapes[start.common].join(start.private.iter().copied());
            self.worth(&chain.dynamics.start, start.common, joint)
        });
        self.add(PolicyBlock::Start, 1.0, 1.0, &sums.collect::<Vec<_>>());
    }

    /// Adds one outcome of one choice to G, to the `quality` of the agent's action, and, for the
    /// first agent, to the common move.
    fn add_outcome(
        &mut self,
        place: NodePlace,
        choice: &JointChoice,
        JointObservation { own, .. }: &JointObservation,
        reached: &WeightedStates,
        quality: &mut [f64],
    ) {
        let (policy, discount, width) = (
            self.chain.policy,
            self.chain.dynamics.discount,
            quality.len(),
        );
        let (NodePlace { agent, common, .. }, mine) = (place, choice.choices[place.agent]);
        let (seen, routes) = (own[agent], policy.next_common(common, own));
        let mut links = vec![0.0; place.successors(policy, seen) * width];
        let mut moves = vec![0.0; routes.len() * width];
        for (&(target, shared), moves) in routes.iter().zip(moves.chunks_mut(width)) {
            let shape = &self.chain.shapes[target];
            let mut here = vec![0.0; links.len()];
            choice.for_each_next(own, shape, Some(agent), |others, chance| {
                for (next, sums) in here.chunks_mut(width).enumerate() {
                    let worth = self.worth(reached, target, others + next * shape.strides[agent]);
                    sums.iter_mut()
                        .zip(worth)
                        .for_each(|(sum, v)| *sum += choice.probability * chance * v);
                }
            });
            links
                .iter_mut()
                .zip(&here)
                .for_each(|(sum, g)| *sum += shared * g);
            for (payoff, (quality, moved)) in quality.iter_mut().zip(moves).enumerate() {
                let ahead: f64 = mine.next[seen]
                    .iter()
                    .map(|&(z, p)| p * here[z * width + payoff])
                    .sum();
                *quality += discount * shared * ahead;
                *moved = mine.probability * ahead;
            }
        }
        let (mass, action) = (choice.probability * mass(reached), mine.action);
        self.add(
            PolicyBlock::Link {
                place,
                action,
                seen,
            },
            mass,
            discount * mine.probability,
            &links,
        );
        if agent == 0 {
            let signal = policy.agents[0].signal[seen];
            self.add(
                PolicyBlock::Common { common, signal },
                mass * mine.probability,
                discount,
                &moves,
            );
        }
    }
}
