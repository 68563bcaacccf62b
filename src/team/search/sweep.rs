//! Sweeps: a trial goes forward and backward until it settles, and enters the plan if it is better.

use std::ops::Range;
use std::sync::Arc;

use super::plan::{Layer, Plan, Stage, is_linked, worth};
use super::planner::Planner;
use crate::numeric::random::draw_position;
use crate::team::occupancy::Occupancy;

/// The most sweeps in one trial.
const SWEEPS: usize = 12;
/// A splice of more layers than this is first only joined, and mostly judged on that.
const LONG_SPLICE: usize = 16;
/// A trial is swept again if so many times its last gain would win.
const HOPE: f64 = 3.0;

/// A change made to some layers during a forward pass.
#[derive(Clone, Copy, Debug)]
pub(super) enum Shake {
    /// None: the sweeps alone split and refill nodes.
    Still,
    /// New prescriptions from the guide, with this much noise.
    Guided { noise: f64, afresh: bool },
    /// Another joint action for one tuple of nodes.
    Tuple,
    /// One joint action, whatever the agents know.
    Blind,
    /// The same joint action at every step, or the same two in turn.
    Habit([usize; 2]),
}

/// Layers that are tried in place of some of a plan's.
pub(super) struct Trial {
    /// The step of the first layer.
    pub first: usize,
    pub layers: Vec<Layer>,
}

impl Planner<'_> {
    /// The steps left at `step`.
    pub fn to_go(&self, step: usize) -> usize {
        self.dynamics.horizon.unwrap_or(usize::MAX) - step
    }

    /// The occupancy of the first stage.
    pub fn start(&self) -> Arc<Occupancy> {
        Arc::new(Occupancy::single(
            self.dynamics.agents(),
            &self.dynamics.start,
        ))
    }

    /// Brings the occupancies of the prefix up to date as far as `step`.
    pub fn refresh_occupancies(&mut self, plan: &mut Plan, step: usize) {
        while plan.occupied_to < step.min(plan.prefix() - 1) {
            let (earlier, later) = plan.layers.split_at_mut(plan.occupied_to + 1);
            self.occupy(&earlier[plan.occupied_to], &mut later[0]);
            plan.occupied_to += 1;
        }
    }

    /// Brings the values of the layers from `step` on up to date.
    pub fn refresh_values(&mut self, plan: &mut Plan, step: usize) -> Option<()> {
        while plan.valued_from > step {
            if (self.stopped)() {
                return None;
            }
            plan.valued_from -= 1;
            let (earlier, later) = plan.layers.split_at_mut(plan.valued_from + 1);
            self.evaluate(
                &mut earlier[plan.valued_from],
                later.first().map_or(&[], |l| l),
            );
        }
        Some(())
    }

    /// Recomputes all that a plan holds besides its rules.
    pub fn refresh(&mut self, plan: &mut Plan) -> Option<()> {
        let prefix = plan.prefix();
        self.evaluate_cycle(&mut plan.layers[prefix..])?;
        plan.valued_from = prefix;
        self.refresh_occupancies(plan, prefix);
        self.refresh_values(plan, 0)?;
        plan.value = worth(&plan.layers[0]);
        Some(())
    }

    /// A forward pass, which shakes the layers of the steps `shaken`.
    pub fn forward(&mut self, trial: &mut Trial, shake: Shake, shaken: Range<usize>) -> Option<()> {
        for index in 0..trial.layers.len() {
            let step = trial.first + index;
            let shake = if shaken.contains(&step) {
                shake
            } else {
                Shake::Still
            };
            let (earlier, later) = trial.layers.split_at_mut(index);
            if let Some(before) = earlier.last_mut() {
                let afresh = matches!(shake, Shake::Guided { afresh: true, .. });
                self.descend(before, &mut later[0], afresh, self.to_go(step - 1));
            }
            self.shake(&mut later[0], shake, self.to_go(step));
            if (self.stopped)() {
                return None;
            }
        }
        Some(())
    }

    fn shake(&mut self, layer: &mut [Stage], shake: Shake, to_go: usize) {
        let actions = &self.dynamics.actions;
        if let Shake::Guided { noise, .. } = shake {
            layer
                .iter_mut()
                .for_each(|stage| self.prescribe(stage, to_go, noise));
        } else if let Shake::Habit(habit) = shake {
            for (agent, rules) in layer
                .iter_mut()
                .flat_map(|stage| stage.rules.iter_mut().enumerate())
            {
                rules.actions.fill(actions.part(habit[to_go % 2], agent));
            }
        } else if let Shake::Tuple | Shake::Blind = shake {
            let masses = layer.iter().map(|stage| stage.occupancy.mass());
            let stage = &mut layer[draw_position(masses, &mut self.rng)];
            let occupancy = stage.occupancy.clone();
            let row = occupancy.row(draw_position(
                occupancy.masses().iter().copied(),
                &mut self.rng,
            ));
            let action = match self.chance(0.5) {
                true => self.below(actions.total),
                false => self.advised_action(row.belief, to_go, 1.0),
            };
            stage.set_action(row.labels, action, actions);
            if let Shake::Blind = shake {
                occupancy
                    .rows()
                    .for_each(|row| stage.set_action(row.labels, action, actions));
            }
        }
    }

    /// Sweeps a trial, beginning with a backward pass, while it promises to beat the plan, and
    /// puts it in the plan if it does. Returns whether it did.
    pub fn contest(&mut self, plan: &mut Plan, mut trial: Trial) -> Option<bool> {
        let (first, end) = (trial.first, trial.first + trial.layers.len());
        self.refresh_values(plan, first)?;
        let after = plan.layers.get(end).map_or(&[][..], |layer| layer);
        let (held, tie) = (worth(&plan.layers[first]), 10.0 * self.objective.tie);
        let long_splice =
            trial.layers.len() > LONG_SPLICE && !is_linked(trial.layers.iter().flatten());
        self.pass_back(&mut trial.layers, after, self.to_go(first), long_splice)?;
        let mut value = worth(&trial.layers[0]);
        if long_splice && !self.is_near(held - value, held) {
            return Some(false);
        }

        for _ in 1..SWEEPS {
            let before = trial.layers.clone();
            self.forward(&mut trial, Shake::Still, 0..0)?;
            self.backward(&mut trial.layers, after, self.to_go(first))?;
            let gain = worth(&trial.layers[0]) - value;
            if gain < 0.0 {
                trial.layers = before;
            }
            value += gain.max(0.0);
            let promising = gain > tie && value + HOPE * gain > held;
            let negligible = value > held && gain < 0.02 * (value - held);
            if !promising || negligible {
                break;
            }
        }
        if value <= held + tie {
            return Some(false);
        }
        plan.value += self.dynamics.discount.powi(first as i32) * (value - held);
        plan.layers.splice(first..end, trial.layers);
        (plan.valued_from, plan.occupied_to) = (first, first);
        Some(true)
    }

    /// Whether a joined splice that falls short of `held` by `shortfall` is worth sweeping. The bar
    /// moves so that about a fifth of them are.
    fn is_near(&mut self, shortfall: f64, held: f64) -> bool {
        let bar = self.shortfall.unwrap_or(shortfall).max(1e-6 * held.abs());
        self.shortfall = Some(bar * if shortfall <= bar { 0.65 } else { 1.12 });
        shortfall <= bar
    }

    /// A plan made of `layers` by one forward pass with `shake` and one backward pass.
    pub fn plan_from(&mut self, layers: Vec<Layer>, shake: Shake) -> Option<Plan> {
        let (dynamics, steps) = (self.dynamics, layers.len());
        let mut trial = Trial { first: 0, layers };
        trial.layers[0][0].occupancy = self.start();
        self.forward(&mut trial, shake, 0..steps)?;
        let mut layers = trial.layers;
        if dynamics.horizon.is_none() {
            layers[steps - 1].iter_mut().for_each(Stage::unlink);
            layers.push(vec![Stage::blank(dynamics)]);
        }
        let (prefix, cycle) = layers.split_at_mut(steps);
        self.evaluate_cycle(cycle)?;
        self.backward(
            prefix,
            cycle.first().map_or(&[], |layer| layer),
            self.to_go(0),
        )?;
        Some(Plan {
            value: worth(&layers[0]),
            cycle: dynamics.horizon.is_none().then_some(steps),
            valued_from: 0,
            occupied_to: 0,
            layers,
        })
    }
}
