//! The model, laid out for speed.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

pub(super) use super::class_transition::ClassTransition;
use super::classes::{self, typical_reward};
use super::order::{ActionDynamics, ClassAtStep, NONE, Order, StartBelief};
use super::tracking::Tracking;
use crate::Result;
use crate::model::lowering::{Criterion, ExactPart, PartTally, Working};
use crate::model::{Accrual, Model, limits, row};
use crate::numeric::simd::{LANES, Pack, flat, flat_mut};

/// A model on its live states, renumbered so that each class is a run of whole packs.
///
/// Payoff 0 is the objective, turned to be maximised and less a constant. The costs that have a
/// budget come next, then those that are only tracked.
#[derive(Debug)]
pub(crate) struct CompiledModel {
    /// The model that was given.
    pub source: Model,
    /// The plain model that is compiled: the source, or the [working model](Working) that stands for it.
    pub model: Model,
    pub(super) working: Option<Working>,
    /// That of `model`. Unless the criterion is [`Criterion::Discounted`], the true one is 1.
    pub discount: f64,
    pub criterion: Criterion,
    /// Whether a feasible policy loses all the probability of the objective's layer.
    pub must_end: bool,
    /// The packs of each class. A start that spans several classes adds one that covers them.
    pub classes: Vec<Range<usize>>,
    /// `[pack]`
    class_of_pack: Vec<u32>,
    pub actions: Vec<ActionDynamics>,
    /// With it, the observations of `actions` and of policy graphs are its pairs.
    pub(super) tracking: Option<Tracking>,
    /// `[class][action]`
    exits: Vec<OnceLock<ClassTransition>>,
    /// `[payoff][action][pack]`
    payoffs: Vec<Pack>,
    /// The model's index of each cost, in the order of the payoffs.
    pub costs: Vec<usize>,
    pub budgets: Vec<f64>,
    pub starts: Vec<StartBelief>,
    /// `[state]`: false for the padding between classes.
    pub is_state: Vec<bool>,
    /// What payoff 0 leaves out of the objective's total.
    pub(super) baseline: f64,
    /// `[state]`: its index in `model`.
    pub(super) origins: Vec<u32>,
    /// `[state of the model]`
    is_live: Vec<bool>,
    /// `[payoff][action]`
    pub(super) true_payoffs: OnceLock<Vec<Vec<Pack>>>,
    parts: OnceLock<Vec<CompiledPart>>,
}

/// An [`ExactPart`], compiled. PartTally k is payoff 1 + k.
#[derive(Debug)]
pub(crate) struct CompiledPart {
    pub compiled: CompiledModel,
    pub tallies: Vec<PartTally>,
}

/// What a compilation may do.
#[derive(Clone, Copy, Default)]
struct Compilation {
    /// Keep the states that can change no total.
    is_whole: bool,
    /// Take a constant off the objective.
    may_shift: bool,
    may_track: bool,
}

impl CompiledModel {
    /// Compiles a model for a search. It keeps only the states that can change a total.
    pub fn checked(model: &Model) -> Result<Self> {
        Self::for_search(model, false)
    }

    /// The same, with [`Tracking`] where that pays. A graph's controller may then have more nodes than the graph.
    pub fn tracked(model: &Model) -> Result<Self> {
        Self::for_search(model, true)
    }

    fn for_search(model: &Model, may_track: bool) -> Result<Self> {
        model.check_solvable()?;
        if !Self::is_lowered(model) {
            let plain = Compilation {
                is_whole: false,
                may_shift: true,
                may_track,
            };
            return Self::build(model, plain);
        }
        let working = Working::new(model)?;
        // A constant can be taken off the objective only if every step of every layer pays it.
        let may_shift = working.model.states() == model.states() + 1
            && (working.criterion == Criterion::Discounted
                || model.objective_accrual() == Accrual::Average);
        Ok(Self {
            source: model.clone(),
            criterion: working.criterion,
            must_end: model.must_end(),
            working: Some(working.clone()),
            ..Self::build(
                &working.model,
                Compilation {
                    may_shift,
                    ..Compilation::default()
                },
            )?
        })
    }

    /// Compiles a plain model with every state that can be reached, so that no probability is lost.
    pub fn whole(model: &Model) -> Result<Self> {
        model.check_plain("this method")?;
        let whole = Compilation {
            is_whole: true,
            may_shift: true,
            may_track: true,
        };
        Self::build(model, whole)
    }

    /// Whether a [working model](Working) stands for this one in a search. A team's budgets of 0 stay budgets.
    pub fn is_lowered(model: &Model) -> bool {
        !model.is_plain() || (model.agents().len() == 1 && model.zero_limits().any(|zero| zero))
    }

    /// The parts on which a policy of `model` is evaluated exactly.
    pub fn parts_of(model: &Model) -> Result<Vec<CompiledPart>> {
        let compile = |ExactPart { model, tallies }| {
            Ok(CompiledPart {
                compiled: Self::build(&model, Compilation::default())?,
                tallies,
            })
        };
        ExactPart::all(model)?.into_iter().map(compile).collect()
    }

    /// The same for the source, made once.
    pub(super) fn parts(&self) -> Result<&[CompiledPart]> {
        if let Some(parts) = self.parts.get() {
            return Ok(parts);
        }
        let parts = Self::parts_of(&self.source)?;
        Ok(self.parts.get_or_init(|| parts))
    }

    fn build(model: &Model, how: Compilation) -> Result<Self> {
        limits::STATE_STEPS.check_product([model.states(), model.horizon().unwrap_or(1)])?;
        let reached = model.reachable();
        let offset = if how.may_shift {
            typical_reward(model, &reached)
        } else {
            0.0
        };
        let mut costs: Vec<usize> = (0..model.costs().len()).collect();
        costs.sort_by_key(|&cost| model.costs()[cost].budget.is_infinite());
        let payoff = |payoff: usize, action: usize, state: usize| match payoff {
            0 => model.sense().sign() * (model.reward().expected(action)[state] - offset),
            _ => model.costs()[costs[payoff - 1]].payoff.expected(action)[state],
        };
        let pays = |state| {
            (0..=costs.len()).any(|k| (0..model.actions()).any(|a| payoff(k, a, state) != 0.0))
        };
        let live = classes::live_states(model, &reached, |state| how.is_whole || pays(state));
        let arrivals: Vec<_> = (0..model.actions())
            .map(|a| classes::arrivals(model, &live, a))
            .collect();
        let observed = classes::partition(model, &live, &arrivals);
        let tracked = (how.may_track).then(|| Tracking::new(model, &live, &observed));
        let (tracking, tracked) = tracked.flatten().unzip();
        let mut order = Order::new(model.states(), tracked.unwrap_or(observed));

        let packs = order.class_of_pack.len();
        let mut payoffs = vec![Pack::ZERO; (1 + costs.len()) * model.actions() * packs];
        for (index, vector) in payoffs.chunks_exact_mut(packs).enumerate() {
            for (value, &state) in flat_mut(vector)
                .iter_mut()
                .zip(&order.origin)
                .filter(|(_, s)| **s != NONE)
            {
                *value = payoff(
                    index / model.actions(),
                    index % model.actions(),
                    state as usize,
                );
            }
        }
        let threads_pay = 1 + (1 << 16) / order.origin.len();
        let actions: Vec<ActionDynamics> =
            (arrivals.par_iter().enumerate().with_min_len(threads_pay))
                .map(|(action, arrives)| order.action(model, action, arrives, tracking.as_ref()))
                .collect();
        let starts = order.starts(model);
        let steps = model
            .horizon()
            .map(|steps| discounted_steps(model.discount(), steps));
        Ok(Self {
            source: model.clone(),
            model: model.clone(),
            working: None,
            criterion: Criterion::Discounted,
            must_end: false,
            discount: model.discount(),
            exits: (0..order.classes.len() * actions.len())
                .map(|_| OnceLock::new())
                .collect(),
            is_state: order.origin.iter().map(|&state| state != NONE).collect(),
            classes: order.classes,
            class_of_pack: order.class_of_pack,
            actions,
            tracking,
            payoffs,
            budgets: costs
                .iter()
                .map(|&cost| model.costs()[cost].budget)
                .filter(|b| b.is_finite())
                .collect(),
            costs,
            starts,
            baseline: if offset == 0.0 {
                0.0
            } else {
                offset * steps.unwrap_or(model.effective_horizon())
            },
            origins: order.origin,
            is_live: live,
            true_payoffs: OnceLock::new(),
            parts: OnceLock::new(),
        })
    }

    /// The number of packs in a vector over all states.
    pub fn packs(&self) -> usize {
        self.class_of_pack.len()
    }

    /// The number of observations that [`Self::actions`] has.
    pub fn observations(&self) -> usize {
        self.actions[0].columns.len()
    }

    pub fn is_tracked(&self) -> bool {
        self.tracking.is_some()
    }

    /// The number of different steps: 1 for an infinite horizon.
    pub fn steps(&self) -> usize {
        self.model.horizon().unwrap_or(1)
    }

    /// The step after `step`, if there is one.
    pub fn next_step(&self, step: u32) -> Option<u32> {
        match self.model.horizon() {
            None => Some(0),
            Some(horizon) => (step as usize + 1 < horizon).then_some(step + 1),
        }
    }

    /// About the memory that a search needs for so many `nodes`, whose cells have so many `packs` in all.
    pub fn search_bytes(&self, nodes: usize, packs: usize) -> usize {
        let vectors = 16 + 8 * self.budgets.len();
        nodes * (2000 + 200 * self.model.observations()) + packs * vectors * size_of::<Pack>()
    }

    /// The same for one node on one class.
    pub fn node_bytes(&self) -> usize {
        self.search_bytes(1, self.span(0).len())
    }

    pub fn span(&self, class: u32) -> Range<usize> {
        self.classes[class as usize].clone()
    }

    pub fn first_state(&self, class: u32) -> usize {
        self.classes[class as usize].start * LANES
    }

    #[inline(always)]
    pub fn class_of(&self, state: u32) -> u32 {
        self.class_of_pack[state as usize / LANES]
    }

    /// The class in which `observation` is seen after `action`, if it ever is.
    #[inline(always)]
    pub fn class_after(&self, action: u32, observation: u32) -> Option<u32> {
        Some(self.actions[action as usize].classes[observation as usize])
            .filter(|&class| class != NONE)
    }

    /// Where a controller is at `step` after a possible `observation`.
    pub fn place_after(&self, step: u32, action: u32, observation: u32) -> ClassAtStep {
        ClassAtStep {
            step,
            class: self.class_after(action, observation).unwrap_or_default(),
        }
    }

    /// One payoff of one action, over all states.
    #[inline(always)]
    pub fn payoff(&self, payoff: usize, action: u32) -> &[Pack] {
        let index = payoff * self.actions.len() + action as usize;
        &self.payoffs[index * self.packs()..][..self.packs()]
    }

    /// The expected payoff of an action under a belief.
    pub fn expected(&self, payoff: usize, action: u32, belief: &[(u32, f64)]) -> f64 {
        let values = flat(self.payoff(payoff, action));
        belief
            .iter()
            .map(|&(state, share)| share * values[state as usize])
            .sum()
    }

    /// Σₖ weightsₖ · payoffₖ, `[action][pack]`.
    pub fn blend(&self, weights: &[f64]) -> Vec<Pack> {
        let mut sum = vec![Pack::ZERO; self.actions.len() * self.packs()];
        for (weight, payoff) in weights.iter().zip(self.payoffs.chunks_exact(sum.len())) {
            crate::numeric::simd::add_scaled(&mut sum, *weight, payoff);
        }
        sum
    }

    /// The probability that `action` leads from `state` out of the live states.
    pub fn loss(&self, action: u32, state: usize) -> f64 {
        let entries = row(
            self.model.transition(action as usize),
            self.origins[state] as usize,
        );
        if entries.len() == self.actions[action as usize].transitions.row(state).len() {
            return 0.0;
        }
        entries
            .filter(|entry| !self.is_live[entry.0])
            .map(|entry| entry.1)
            .sum()
    }

    /// One price for each budget, from one for each of the model's costs.
    pub fn budget_prices(&self, prices: &[f64]) -> Vec<f64> {
        self.costs[..self.budgets.len()]
            .iter()
            .map(|&cost| prices[cost])
            .collect()
    }

    /// The reverse, with 0 for the costs that are only tracked.
    pub fn cost_prices(&self, prices: &[f64]) -> Vec<f64> {
        let mut spread = vec![0.0; self.costs.len()];
        self.costs
            .iter()
            .zip(prices)
            .for_each(|(&cost, &price)| spread[cost] = price);
        spread
    }

    /// A value of the model as a total of payoff 0.
    pub fn objective(&self, value: f64) -> f64 {
        self.model.sense().sign() * (value - self.baseline)
    }

    /// A total of payoff 0 as a value of the model, in its own sense.
    pub fn model_value(&self, objective: f64) -> f64 {
        self.baseline + self.model.sense().sign() * objective
    }

    pub fn exit(&self, class: u32, action: u32) -> &ClassTransition {
        self.exits[class as usize * self.actions.len() + action as usize].get_or_init(|| {
            let states = self.first_state(class) as u32..(self.span(class).end * LANES) as u32;
            ClassTransition::new(&self.actions[action as usize], states, |state| {
                self.class_of(state)
            })
        })
    }
}

/// Σₜ γᵗ over so many `steps`.
pub(crate) fn discounted_steps(discount: f64, steps: usize) -> f64 {
    (0..steps).fold(0.0, |sum, _| 1.0 + discount * sum)
}
