//! Figures, the layers that they share, and the dynamics of layers side by side.

use std::sync::Arc;

use nalgebra_sparse::CsrMatrix;

use crate::Result;
use crate::model::criterion::Accrual;
use crate::model::definition::{Cost, Model};
use crate::model::dynamics::{Dynamics, FirstObservation, from_rows, row};
use crate::model::payoff::Payoff;
use crate::model::spaces::Spaces;
use crate::model::state_set::StateSet;
use crate::model::targets::{Objective, Targets};

/// The objective, a cost or a probability. They are numbered as in a result, with the objective first.
#[derive(Clone, Copy)]
pub(super) enum Figure<'a> {
    Paid(&'a Payoff, Accrual),
    Entering(&'a StateSet),
}

impl<'a> Figure<'a> {
    pub fn all(model: &'a Model) -> Vec<Self> {
        let objective = match model.objective() {
            Objective::Reach(states) => Self::Entering(states),
            _ => Self::Paid(model.reward(), model.objective_accrual()),
        };
        let costs = model.costs().iter().enumerate();
        let costs = costs.map(|(index, cost)| Self::Paid(&cost.payoff, model.cost_accrual(index)));
        let chances = model
            .chance_constraints()
            .iter()
            .map(|chance| Self::Entering(chance.states()));
        std::iter::once(objective)
            .chain(costs)
            .chain(chances)
            .collect()
    }

    pub fn accrual(self) -> Accrual {
        match self {
            Self::Paid(_, accrual) => accrual,
            Self::Entering(_) => Accrual::Total(1.0),
        }
    }
}

/// A copy of the states.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Layer<'a> {
    pub discount: f64,
    /// Where it stops, besides the ends of episodes.
    pub stop: Option<&'a StateSet>,
}

/// The layers of one model. In the model that they make, state s of layer k is k·|S| + s, and one last state
/// stands for having stopped. A state in which a layer stops is only ever occupied at the start.
pub(super) struct Layers<'a> {
    pub model: &'a Model,
    /// `[state]`
    pub ended: &'a [bool],
    pub list: Vec<Layer<'a>>,
    /// The leak that layers with a discount below 1 are spared, so that they keep exactly their own.
    pub spared_leak: f64,
}

impl<'a> Layers<'a> {
    pub fn new(model: &'a Model, ended: &'a [bool]) -> Self {
        let list = Vec::new();
        Self {
            model,
            ended,
            list,
            spared_leak: 0.0,
        }
    }

    /// The index of the layer of `figure`, which is added if it is new.
    pub fn place(&mut self, figure: Figure<'a>) -> usize {
        let stop = match figure {
            Figure::Entering(states) if !self.is_entered_once(states) => Some(states),
            _ => None,
        };
        self.intern(Layer {
            discount: figure.accrual().discount(),
            stop,
        })
    }

    /// The index of a layer that follows episodes to their end: the one that looks furthest ahead.
    pub fn whole(&mut self) -> usize {
        let whole = self.list.iter().filter(|layer| layer.stop.is_none());
        let discount = whole
            .map(|layer| layer.discount)
            .reduce(f64::max)
            .filter(|&discount| discount > 0.0);
        self.intern(Layer {
            discount: discount.unwrap_or(1.0),
            stop: None,
        })
    }

    fn intern(&mut self, layer: Layer<'a>) -> usize {
        self.list
            .iter()
            .position(|other| *other == layer)
            .unwrap_or_else(|| {
                self.list.push(layer);
                self.list.len() - 1
            })
    }

    /// Whether each episode that is ever in the set crosses into it exactly once, or ends where it began.
    fn is_entered_once(&self, set: &StateSet) -> bool {
        let mut lasting =
            (0..self.model.states()).filter(|&state| set.contains(state) && !self.ended[state]);
        lasting.all(|state| {
            self.model.start()[state] == 0.0
                && self.model.successors(state).all(|next| set.contains(next))
        })
    }

    pub fn stops(&self, layer: usize, state: usize) -> bool {
        self.ended[state] || self.list[layer].stop.is_some_and(|set| set.contains(state))
    }

    /// What `figure` gains from `action` in `state` of its `layer`.
    pub fn amount(&self, figure: Figure, layer: usize, action: usize, state: usize) -> f64 {
        match (figure, self.stops(layer, state)) {
            (Figure::Paid(..), true) => 0.0,
            (Figure::Paid(payoff, _), false) => payoff.expected(action)[state],
            (Figure::Entering(set), true) => f64::from(set.contains(state)),
            (Figure::Entering(set), false) if set.contains(state) => 0.0,
            (Figure::Entering(set), false) => {
                let next = row(self.model.transition(action), state);
                next.filter(|entry| set.contains(entry.0))
                    .fold(0.0, |sum, entry| sum + entry.1)
            }
        }
    }

    /// The payoff with this `amount` for each layer, action and state.
    pub fn payoff(&self, amount: impl Fn(usize, usize, usize) -> f64) -> Payoff {
        let of_action = |action| {
            let places = (0..self.list.len())
                .flat_map(|layer| (0..self.model.states()).map(move |state| (layer, state)));
            places
                .map(|(layer, state)| amount(layer, action, state))
                .chain([0.0])
                .collect()
        };
        Payoff::from_table((0..self.model.actions()).map(of_action))
    }

    /// The largest discount. Each other layer stops at random, so that this discount acts as its own.
    pub fn top_discount(&self) -> f64 {
        self.list
            .iter()
            .map(|layer| layer.discount)
            .fold(0.0, f64::max)
    }

    /// The model of the layers side by side. It starts in each alike, and no observation tells them apart.
    pub fn model(&self, discount: f64, reward: Payoff, costs: Vec<Cost>) -> Result<Model> {
        let (model, layers) = (self.model, self.list.len());
        let states = layers * model.states() + 1;
        let in_each_layer = |first: &FirstObservation| FirstObservation {
            name: first.name.clone(),
            states: (0..layers)
                .flat_map(|k| first.states.iter().map(move |s| k * model.states() + s))
                .collect(),
        };
        let start = model
            .start()
            .iter()
            .map(|p| p / layers as f64)
            .collect::<Vec<f64>>()
            .repeat(layers);
        // A team's common signal depends on which observations can occur, so having stopped shows them all.
        let shown = if model.agents().len() > 1 {
            model.possible_observations()
        } else {
            vec![0]
        };
        let dynamics = Dynamics {
            spaces: Spaces::new(states.into(), model.agents().to_vec())?,
            start: start.into_iter().chain([0.0]).collect(),
            first_observations: model
                .first_observations()
                .iter()
                .map(in_each_layer)
                .collect(),
            labels: Vec::new(),
            transitions: (0..model.actions())
                .map(|action| self.transitions(action))
                .collect::<Result<_>>()?,
            observations: (0..model.actions())
                .map(|action| self.observations(action, &shown))
                .collect::<Result<_>>()?,
        };
        Ok(Model {
            dynamics: Arc::new(dynamics),
            reward,
            sense: model.sense(),
            costs,
            discount: Some(discount),
            horizon: model.horizon(),
            targets: Targets::default(),
            gaps: None,
        })
    }

    fn transitions(&self, action: usize) -> Result<CsrMatrix<f64>> {
        let (model, top) = (self.model, self.top_discount() - self.spared_leak);
        let stopped = self.list.len() * model.states();
        from_rows(stopped + 1, stopped + 1, |index, entries| {
            let (layer, state) = (index / model.states(), index % model.states());
            // Nothing after a step with an infinite penalty matters.
            if index == stopped
                || self.stops(layer, state)
                || model.own_reward().is_infinite(action, state)
            {
                return entries.push((stopped, 1.0));
            }
            let survival = if top > 0.0 {
                (self.list[layer].discount / top).min(1.0)
            } else {
                1.0
            };
            let mut lost = 0.0;
            for (next, p) in row(model.transition(action), state) {
                let kept = if self.stops(layer, next) {
                    0.0
                } else {
                    survival
                };
                entries.push((layer * model.states() + next, kept * p));
                lost += (1.0 - kept) * p;
            }
            entries.push((stopped, lost));
        })
    }

    fn observations(&self, action: usize, shown: &[usize]) -> Result<CsrMatrix<f64>> {
        let model = self.model;
        let stopped = self.list.len() * model.states();
        from_rows(stopped + 1, model.observations(), |index, entries| {
            match index == stopped {
                true => entries.extend(
                    shown
                        .iter()
                        .map(|&observation| (observation, 1.0 / shown.len() as f64)),
                ),
                false => entries.extend(row(model.observation(action), index % model.states())),
            }
        })
    }
}
