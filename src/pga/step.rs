//! What every step shares: the linearisation and the projection.

use super::merit::Merit;
use super::nonlinear;
use super::problem::{Problem, excess};
use super::qp::{Projected, Qp, aim};
use super::settings::{Projection, Settings};
use super::tuning::{CAP_GROWTH, FIRST_CAP, HIGHEST_PRICE, LONGEST_MOVE, LOWEST_PRICE};
use super::working_set::{Values, WorkingSet};

/// The state that an ascent carries from step to step.
#[derive(Clone, Debug)]
pub(crate) struct Stepper {
    pub settings: Settings,
    /// α; infinite until a step has been tried.
    pub length: f64,
    /// The α of the latest projection.
    pub projected_length: f64,
    pub set: WorkingSet,
    pub answer: Projected,
    pub target: Vec<f64>,
    /// hᵢ − εᵢ at the point.
    pub excess: Vec<f64>,
    /// The highest multipliers that this step may use. They grow from step to step while they
    /// are reached, and so act as a trust region on the way to feasibility.
    pub caps: Vec<f64>,
    /// For each constraint, the spread of f over the working set divided by that of hᵢ.
    natural_prices: Vec<f64>,
}

impl Stepper {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            length: f64::INFINITY,
            projected_length: 1.0,
            set: WorkingSet::default(),
            answer: Projected::default(),
            target: Vec::new(),
            excess: Vec::new(),
            caps: Vec::new(),
            natural_prices: Vec::new(),
        }
    }

    /// Takes the working set at `point`, and fits the caps and the length to its scale.
    pub fn linearise<P: Problem>(&mut self, problem: &mut P, point: &mut P::Point) {
        let count = problem.budgets().len();
        if self.set.constraints() != count {
            self.set = WorkingSet::new(count);
        }
        self.answer.prices.resize(count, 0.0);
        self.natural_prices.resize(count, 1.0);
        self.set.clear();
        problem.working_set(point, &self.answer.prices, &mut self.set);
        self.set.centre();
        self.excess = excess(problem, point);

        let spreads = self.set.spreads(problem.values(point), problem.budgets());
        let gain = spreads.objective.max(self.settings.least_gain);
        self.caps.resize(count, f64::INFINITY);
        for (i, spread) in spreads.constraints.iter().enumerate() {
            if (gain / spread).is_normal() {
                self.natural_prices[i] = gain / spread;
            }
            let natural = self.natural_prices[i];
            let cap = match self.answer.prices[i] {
                0.0 => FIRST_CAP * natural,
                price => CAP_GROWTH * price,
            };
            self.caps[i] = cap.clamp(LOWEST_PRICE * natural, HIGHEST_PRICE * natural);
        }
        let longest = LONGEST_MOVE * self.set.weights.iter().sum::<f64>() / gain;
        self.length = self
            .length
            .min(if longest.is_normal() { longest } else { 1.0 });
    }

    /// Whether the latest projection kept the linearised constraints, with every multiplier below its cap.
    pub fn is_unrelaxed(&self) -> bool {
        self.answer
            .prices
            .iter()
            .zip(&self.caps)
            .all(|(price, cap)| price < cap)
    }

    /// Whether some multiplier is at a cap that the next step would raise.
    pub fn can_raise_caps(&self) -> bool {
        (0..self.caps.len()).any(|i| {
            self.answer.prices[i] >= self.caps[i]
                && self.caps[i] < HIGHEST_PRICE * self.natural_prices[i]
        })
    }

    /// Solves the step's program with these right-hand sides, and tells whether that succeeded.
    pub fn project(&mut self, problem: &impl Problem, excess: &[f64]) -> bool {
        self.projected_length = self.length;
        aim(&self.set, self.length, &mut self.target);
        let qp = Qp {
            set: &self.set,
            target: &self.target,
            length: self.length,
            excess,
            caps: &self.caps,
        };
        let stop = || problem.interrupted();
        match self.settings.projection {
            Projection::Full => qp.solve_full(&mut self.answer, &stop),
            _ => qp.solve_reduced_unless(&mut self.answer, &stop),
        }
    }

    /// The point at the latest projection, carried on to the true constraints if those are asked for.
    pub fn trial<P: Problem>(&mut self, problem: &mut P, from: &P::Point) -> P::Point {
        if self.settings.projection != Projection::Nonlinear {
            return problem.moved(from, &self.answer.theta);
        }
        let qp = Qp {
            set: &self.set,
            target: &self.target,
            length: self.length,
            excess: &self.excess,
            caps: &self.caps,
        };
        nonlinear::project(problem, from, &qp, &mut self.answer)
    }

    /// The merit function that goes with the latest projection.
    pub fn merit(&self) -> Merit {
        Merit::new(&self.answer.prices, &self.caps, &self.natural_prices)
    }

    /// The rise in `merit` that the linearisation predicts for the latest projection.
    pub fn predicted_gain(&self, merit: &Merit) -> f64 {
        let Values {
            objective,
            mut constraints,
        } = self.set.predict(&self.answer.theta);
        constraints
            .iter_mut()
            .zip(&self.excess)
            .for_each(|(change, excess)| *change += excess);
        objective + merit.penalty(&self.excess) - merit.penalty(&constraints)
    }
}
