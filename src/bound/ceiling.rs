//! An upper bound on the unconstrained value of a weighted sum of the payoffs, tightened bit by bit.
//!
//! It starts at the fully observable values, lowers them to the fast informed bound
//! Q(s,a) = r(s,a) + γ Σₒ maxₐ′ Σₛ′ T(s′|s,a) O(o|a,s′) Q(s′,a′), and then backs up along sampled paths
//! into a sawtooth. A backup of an upper bound is an upper bound, so it may be read at any moment.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;

use super::Relaxation;
use super::sawtooth::Sawtooth;
use crate::controller::chain::{Belief, BeliefUpdate, ClassAtStep, CompiledModel};
use crate::numeric::simd::{Pack, flat};
use crate::numeric::sparse::mass;

/// The work of a run of informed values, and of a backup that counts as long.
const RUN: u64 = 10_000;
const LONG_BACKUP: u64 = 10_000_000;
/// The longest path.
const DEPTH: usize = 500;

/// A value that some policy reaches from a belief at a place. It only steers the paths.
pub(crate) type Floor<'a> = dyn FnMut(ClassAtStep, &[(u32, f64)]) -> f64 + 'a;

/// How far to lower a ceiling.
#[derive(Clone, Copy)]
pub(super) struct Aim {
    /// The value to come down to.
    pub reached: f64,
    /// The distance from it that will do.
    pub enough: f64,
    /// The share of the distance below which a path ignores differences.
    pub share: f64,
}

/// The bounds of one step.
#[derive(Clone, Debug)]
struct Layer {
    /// `[state][action]`
    informed: Vec<f64>,
    /// `[state]`
    corners: Vec<f64>,
    /// `[class]`
    teeth: Vec<Sawtooth>,
}

#[derive(Debug)]
pub(super) struct Ceiling<'a> {
    compiled: &'a CompiledModel,
    pub weights: Vec<f64>,
    /// `[action][pack]`
    rewards: Vec<Pack>,
    layers: Vec<Layer>,
    /// The next (step, state, action) of the informed sweeps, counted from the last, while they still gain.
    cursor: Option<usize>,
    /// The most that the current sweep has lowered a value.
    fall: f64,
    /// The largest magnitude of a total.
    pub size: f64,
    split: BeliefUpdate,
    sums: Vec<f64>,
    dense: Vec<f64>,
    rng: ChaCha8Rng,
    pub work: u64,
}

impl<'a> Ceiling<'a> {
    pub fn new(
        compiled: &'a CompiledModel,
        weights: Vec<f64>,
        relaxation: &mut Relaxation,
        sweeps: usize,
        stop: &dyn Fn() -> bool,
    ) -> Self {
        let mut work = relaxation.solve(compiled, &weights, 1e-7, sweeps, stop);
        let (states, actions, rewards) = (
            compiled.is_state.len(),
            compiled.actions.len(),
            compiled.blend(&weights),
        );
        let layer = |step: u32| {
            let vectors: Vec<_> = (0..actions as u32)
                .map(|action| flat(relaxation.action_values(step, action)))
                .collect();
            let informed: Vec<f64> = (0..states)
                .flat_map(|state| vectors.iter().map(move |vector| vector[state]))
                .map(|value| value + relaxation.shift)
                .collect();
            let corners = informed.chunks_exact(actions).map(greatest).collect();
            Layer {
                informed,
                corners,
                teeth: vec![Sawtooth::default(); compiled.classes.len()],
            }
        };
        work += (3 * compiled.steps() * states * actions) as u64;
        Self {
            compiled,
            layers: (0..compiled.steps() as u32).map(layer).collect(),
            size: flat(&rewards)
                .iter()
                .fold(0.0, |size, reward| reward.abs().max(size))
                * compiled.model.effective_horizon(),
            rewards,
            weights,
            cursor: Some(0),
            fall: 0.0,
            split: BeliefUpdate::default(),
            sums: vec![0.0; actions],
            dense: vec![0.0; states],
            rng: ChaCha8Rng::seed_from_u64(0),
            work,
        }
    }

    /// The bound at the start, with a margin for rounding.
    pub fn value(&mut self) -> f64 {
        let compiled = self.compiled;
        let bound: f64 = compiled
            .starts
            .iter()
            .map(|start| self.upper(start.place, &start.belief))
            .sum();
        bound + 1e-14 * self.size * (10.0 + compiled.model.effective_horizon())
    }

    /// Works until `work` reaches `until`, the aim is met, or `stop` says so.
    pub fn tighten(&mut self, until: u64, aim: Aim, floor: &mut Floor, stop: &dyn Fn() -> bool) {
        let mut value = self.value();
        while self.work < until && value > aim.reached + aim.enough && !stop() {
            let precision = aim.share * (value - aim.reached).min(self.size);
            match self.cursor {
                Some(cursor) => self.cursor = self.inform(cursor, precision),
                None => self.trial(until, precision, floor, stop),
            }
            if self.cursor.is_none_or(|cursor| cursor == 0) {
                value = self.value();
            }
        }
    }

    fn reward(&self, belief: &[(u32, f64)], action: usize) -> f64 {
        let rewards = flat(&self.rewards[action * self.compiled.packs()..]);
        belief
            .iter()
            .map(|&(state, share)| share * rewards[state as usize])
            .sum()
    }

    /// Lowers a run of informed values, and returns where to go on.
    fn inform(&mut self, mut cursor: usize, precision: f64) -> Option<usize> {
        let (compiled, states, actions) = (self.compiled, self.dense.len(), self.sums.len());
        let (total, enough) = (self.layers.len() * states * actions, self.work + RUN);
        let mut split = std::mem::take(&mut self.split);
        while cursor < total && self.work < enough {
            let index = total - 1 - cursor;
            let (step, state, action) = (
                index / actions / states,
                index / actions % states,
                index % actions,
            );
            let Some(next) = compiled
                .next_step(step as u32)
                .filter(|_| compiled.is_state[state])
            else {
                cursor += actions;
                continue;
            };
            let corner = [(state as u32, 1.0)];
            self.work += 30 + 3 * split.compute(compiled, &corner, action as u32) as u64;
            let future: f64 = split
                .observations
                .iter()
                .map(|&o| self.informed(next, split.after(o)))
                .sum();
            let value = self.reward(&corner, action) + compiled.discount * future;
            let layer = &mut self.layers[step];
            let known = &mut layer.informed[state * actions..][..actions];
            self.fall = self.fall.max(known[action] - value);
            known[action] = known[action].min(value);
            if action == 0 {
                layer.corners[state] = greatest(known);
            }
            cursor += 1;
        }
        self.split = split;
        if cursor < total {
            return Some(cursor);
        }
        let left = std::mem::take(&mut self.fall) * compiled.model.effective_horizon();
        (compiled.model.horizon().is_none() && left > precision.max(1e-12 * self.size)).then_some(0)
    }

    /// maxₐ b·Q(·,a), with each b·Q(·,a) left in the sums.
    fn informed(&mut self, step: u32, belief: &[(u32, f64)]) -> f64 {
        let (informed, actions) = (&self.layers[step as usize].informed, self.sums.len());
        self.sums.fill(0.0);
        for &(state, share) in belief {
            let row = &informed[state as usize * actions..][..actions];
            self.sums
                .iter_mut()
                .zip(row)
                .for_each(|(sum, value)| *sum += share * value);
        }
        self.work += (10 + (belief.len() + 2) * (2 + actions / 2)) as u64;
        greatest(&self.sums)
    }

    /// The bound at a belief, which need not be normalised.
    fn upper(&mut self, place: ClassAtStep, belief: &[(u32, f64)]) -> f64 {
        let informed = self.informed(place.step, belief);
        let layer = &self.layers[place.step as usize];
        let flat: f64 = belief
            .iter()
            .map(|&(state, share)| share * layer.corners[state as usize])
            .sum();
        flat - layer.teeth[place.class as usize].deepest(
            belief,
            (flat - informed).max(0.0),
            &mut self.dense,
            &mut self.work,
        )
    }

    /// Backs up at a normalised belief. Returns the best action and the bound after each observation.
    /// A long backup ends without a result once `stop` says so of the work done.
    fn back_up(
        &mut self,
        place: ClassAtStep,
        belief: &[(u32, f64)],
        stop: impl Fn(u64) -> bool,
    ) -> (u32, Vec<(u32, f64)>) {
        let (compiled, known) = (self.compiled, self.upper(place, belief));
        let mut ranked: Vec<(usize, f64)> = self.sums.iter().copied().enumerate().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (mut split, mut best, mut top) = (
            std::mem::take(&mut self.split),
            (0, Vec::new()),
            f64::NEG_INFINITY,
        );
        let long = self.work + LONG_BACKUP;
        for (action, informed) in ranked {
            if informed <= top {
                break;
            } else if self.work > long && stop(self.work) {
                top = known;
                break;
            }
            let mut bounds = Vec::new();
            if let Some(step) = compiled.next_step(place.step) {
                self.work += 100 + 3 * split.compute(compiled, belief, action as u32) as u64;
                for &observation in &split.observations {
                    let next = split.after(observation);
                    bounds.push((
                        observation,
                        self.upper(
                            ClassAtStep {
                                step,
                                class: compiled.class_of(next[0].0),
                            },
                            next,
                        ),
                    ));
                }
            }
            let value =
                informed.min(self.reward(belief, action) + compiled.discount * mass(&bounds));
            if value > top {
                (top, best) = (value, (action as u32, bounds));
            }
        }
        self.split = split;
        if top < known - 1e-13 * self.size {
            self.record(place, belief, top);
        }
        best
    }

    fn record(&mut self, place: ClassAtStep, belief: &[(u32, f64)], value: f64) {
        let layer = &mut self.layers[place.step as usize];
        if let [(state, _)] = belief {
            layer.corners[*state as usize] = layer.corners[*state as usize].min(value);
            layer
                .teeth
                .iter_mut()
                .for_each(|teeth| teeth.measure(&layer.corners, &mut self.work));
        } else {
            let teeth = &mut layer.teeth[place.class as usize];
            teeth.insert(belief, value, &layer.corners);
            teeth.weed(&mut self.dense, &mut self.work);
            self.work += 200 + 20 * belief.len() as u64;
        }
    }

    /// Follows the actions that the bound favours and the observations where it is least sure, until
    /// the discounted doubt is small; then backs up on the way back.
    fn trial(&mut self, until: u64, precision: f64, floor: &mut Floor, stop: &dyn Fn() -> bool) {
        let compiled = self.compiled;
        self.work += 1000;
        let Ok(start) = compiled
            .starts
            .choose_weighted(&mut self.rng, |start| mass(&start.belief))
        else {
            return;
        };
        let late = until.max(self.work) + (until - until.min(self.work)).max(1 << 20);
        let mut path = vec![(start.place, normalised(&start.belief))];
        let mut enough = precision;
        while let Some((place, belief)) = path
            .last()
            .filter(|_| path.len() < DEPTH && self.work < late && !stop())
        {
            let (action, mut doubts) = self.back_up(*place, belief, |work| work > late || stop());
            let Some(step) = compiled.next_step(place.step) else {
                break;
            };
            enough /= compiled.discount;
            self.work += 3 * self.split.compute(compiled, belief, action) as u64;
            let place_of = |next: &[(u32, f64)]| ClassAtStep {
                step,
                class: compiled.class_of(next[0].0),
            };
            for (observation, bound) in &mut doubts {
                let next = self.split.after(*observation);
                *bound = (*bound - floor(place_of(next), next) - enough * mass(next)).max(0.0);
                self.work += 50 + 8 * next.len() as u64;
            }
            let Ok(&(observation, _)) = doubts.choose_weighted(&mut self.rng, |doubt| doubt.1)
            else {
                break;
            };
            let next = self.split.after(observation);
            path.push((place_of(next), normalised(next)));
        }
        for (place, belief) in path.iter().rev().take_while(|_| !stop()) {
            self.back_up(*place, belief, |work| work > late || stop());
        }
    }
}

fn greatest(values: &[f64]) -> f64 {
    values
        .iter()
        .fold(f64::NEG_INFINITY, |top, &value| top.max(value))
}

fn normalised(belief: &[(u32, f64)]) -> Belief {
    let total = mass(belief);
    belief
        .iter()
        .map(|&(state, share)| (state, share / total))
        .collect()
}
