//! The gradients of the objective and of each cost in θ.
//!
//! With b(s′) = Σₛ d(x,s) T(s′|s,a) O(o|a,s′), the weight that arrives on the edge (x,a,o):
//!
//! ```text
//! ∂f/∂start(x′)      = Σₛ β(s) V(x′,s)
//! ∂f/∂η(x′|x,a,o)    = γ Ψ(a|x) Σₛ′ b(s′) V(x′,s′)
//! ∂f/∂Ψ(a|x)         = Σₛ d(x,s) r(s,a) + γ Σₒ Σₓ′ η(x′|x,a,o) Σₛ′ b(s′) V(x′,s′)
//! ```
//!
//! With a horizon these are summed over the steps, with d at one step and V at the next.

use nalgebra_sparse::{CooMatrix, CsrMatrix};

use super::layout::{Parameter, Support, ThetaLayout};
use super::pair_chain::{Measure, PairChain};
use crate::Result;
use crate::controller::policy::Controller;
use crate::model::{Model, row};
use crate::numeric::sparse::Accumulator;

/// The problem "optimise f(θ) subject to Jθ = 1, θ ≥ 0 and hᵢ(θ) ≤ εᵢ", to first order at one controller.
#[derive(Clone, Debug)]
pub struct Linearization {
    /// The controller's probabilities.
    pub theta: Vec<f64>,
    /// f, and then each hᵢ.
    pub totals: Vec<f64>,
    /// `[payoff][entry of θ]`. An entry that would lead to an infinite value has an infinite gradient.
    pub gradients: Vec<Vec<f64>>,
    /// The payoff, the sign that makes it an upper limit, and the budget, for each limit that is finite.
    limits: Vec<(usize, f64, f64)>,
    layout: ThetaLayout,
}

impl Linearization {
    /// Evaluates `controller` and differentiates it by the entries of θ that `support` chooses.
    pub fn new(model: &Model, controller: &Controller, support: Support) -> Result<Self> {
        let measures = Measure::all(model, controller)?;
        let (layout, theta) = ThetaLayout::new(model, controller, support)?;
        let (mut totals, mut gradients) = (Vec::new(), Vec::new());
        for measure in &measures {
            let mut sums = GradientSums {
                model,
                measure,
                layout: &layout,
                theta: &theta,
                gradient: vec![0.0; theta.len()],
                predicted: Accumulator::new(model.states()),
            };
            let chain = PairChain::new(model, controller, measure)?;
            let solved = chain.solve(|occupancy, values| match occupancy {
                Some(occupancy) => sums.add_step(occupancy, values),
                None => sums.add_start(values),
            });
            totals.push(solved?.total);
            gradients.push(sums.gradient);
        }
        let costs = model.costs().iter().map(|cost| (1.0, cost.budget));
        let chances = model.chance_constraints().iter();
        let chances = chances.map(|c| (if c.at_least() { -1.0 } else { 1.0 }, c.limit()));
        let limits = costs
            .chain(chances)
            .zip(1..)
            .filter(|((_, budget), _)| budget.is_finite());
        let limits = limits
            .map(|((sign, budget), payoff)| (payoff, sign, budget))
            .collect();
        Ok(Self {
            theta,
            totals,
            gradients,
            limits,
            layout,
        })
    }

    /// What each entry of θ is the probability of.
    pub fn parameters(&self) -> &[Parameter] {
        &self.layout.parameters
    }

    /// J, which has a row of ones for each distribution in θ.
    pub fn simplex_rows(&self) -> CsrMatrix<f64> {
        let mut rows = CooMatrix::new(self.layout.blocks.len(), self.theta.len());
        for (row, block) in self.layout.blocks.iter().enumerate() {
            block.clone().for_each(|entry| rows.push(row, entry, 1.0));
        }
        CsrMatrix::from(&rows)
    }

    /// A and b such that Aθ′ ≤ b keeps each finite budget to first order: a row is ∇hᵢ, and its
    /// limit is εᵢ − hᵢ + ∇hᵢᵀθ. Both are negated for a probability that must be reached.
    pub fn cost_rows(&self) -> (CsrMatrix<f64>, Vec<f64>) {
        let (mut rows, mut limits) = (
            CooMatrix::new(self.limits.len(), self.theta.len()),
            Vec::new(),
        );
        for (row, &(payoff, sign, budget)) in self.limits.iter().enumerate() {
            let mut limit = budget - self.totals[payoff];
            for (entry, &slope) in self.gradients[payoff]
                .iter()
                .enumerate()
                .filter(|e| *e.1 != 0.0)
            {
                rows.push(row, entry, sign * slope);
                limit += times(self.theta[entry], slope);
            }
            limits.push(sign * limit);
        }
        (CsrMatrix::from(&rows), limits)
    }

    /// The controller with another `theta` in the same layout, which must satisfy Jθ = 1 and θ ≥ 0.
    pub fn controller(&self, theta: &[f64]) -> Result<Controller> {
        self.layout.controller(theta)
    }
}

/// A product in which a weight of 0 wins over an infinite value.
fn times(weight: f64, value: f64) -> f64 {
    if weight == 0.0 { 0.0 } else { weight * value }
}

struct GradientSums<'a> {
    model: &'a Model,
    measure: &'a Measure<'a>,
    layout: &'a ThetaLayout,
    theta: &'a [f64],
    gradient: Vec<f64>,
    predicted: Accumulator,
}

impl GradientSums<'_> {
    fn add_start(&mut self, values: &[f64]) {
        let model = self.model;
        for (group, states) in model.start_groups().iter().enumerate() {
            for entry in self.layout.blocks[group.min(self.layout.starts - 1)].clone() {
                let values = &values[self.layout.parameters[entry].outcome() * model.states()..];
                self.gradient[entry] += states
                    .iter()
                    .map(|&s| model.start()[s] * values[s])
                    .sum::<f64>();
            }
        }
    }

    fn add_step(&mut self, occupancy: &[(usize, f64)], values: &[f64]) {
        let states = self.model.states();
        for of_node in occupancy.chunk_by(|a, b| a.0 / states == b.0 / states) {
            for entry in self.layout.actions(of_node[0].0 / states) {
                self.add_action(entry, of_node, values);
            }
        }
    }

    /// Adds to an `entry` of Ψ and to the edges that follow it.
    fn add_action(&mut self, entry: usize, occupancy: &[(usize, f64)], values: &[f64]) {
        let (model, states) = (self.model, self.model.states());
        let action = self.layout.parameters[entry].outcome();
        for &(pair, weight) in occupancy {
            self.gradient[entry] += times(weight, self.measure.amount(action, pair % states));
            for (next, p) in row(model.transition(action), pair % states) {
                self.predicted.add(next, weight * p);
            }
        }
        for (state, weight) in self.predicted.drain() {
            for (observation, p) in row(model.observation(action), state) {
                for edge in self.layout.edges(entry, observation) {
                    let value = values[self.layout.parameters[edge].outcome() * states + state];
                    let worth = times(self.measure.discount * weight * p, value);
                    self.gradient[edge] += times(self.theta[entry], worth);
                    self.gradient[entry] += times(self.theta[edge], worth);
                }
            }
        }
    }
}
