//! What every step shares: the linearisation, the projection and the merit function.

use super::qp::{Projected, Qp, aim};
use super::{Problem, Projection, Settings, Values, WorkingSet, nonlinear};

/// A violation costs this many times its price; above 1 the penalty is exact.
const PENALTY: f64 = 1.3;
/// Slack earns this many times its price.
const CREDIT: f64 = 0.7;
/// The lowest cap on a price, as a multiple of a constraint's natural one.
const LOWEST_CAP: f64 = 0.01;
/// The highest price, as a multiple of a constraint's natural one.
const HIGHEST_PRICE: f64 = 1e9;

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

        let gain = self
            .spread(|entry| self.set.gains[entry])
            .max(self.settings.least_gain);
        self.caps.resize(count, f64::INFINITY);
        for i in 0..count {
            let natural = gain / self.spread(|entry| self.set.slopes[entry * count + i]);
            if natural.is_normal() {
                self.natural_prices[i] = natural;
            }
            let natural = self.natural_prices[i];
            let price = self.answer.prices[i];
            let cap = match price {
                0.0 => 3.0 * natural,

                _ => 4.0 * price,
            };
            self.caps[i] = cap.clamp(LOWEST_CAP * natural, HIGHEST_PRICE * natural);
        }
        // Past this, rounding in θ + αq would swamp the probabilities of a mixed block.
        let longest = 1e5 * self.set.weights.iter().sum::<f64>() / gain;
        self.length = self
            .length
            .min(if longest.is_normal() { longest } else { 1.0 });
    }

    /// Σ_blocks w · max |q|
    fn spread(&self, value: impl Fn(usize) -> f64) -> f64 {
        let largest =
            |entries: std::ops::Range<usize>| entries.map(|j| value(j).abs()).fold(0.0, f64::max);
        self.set
            .blocks()
            .map(|(weight, entries)| weight * largest(entries))
            .sum()
    }

    /// Whether some multiplier is at a cap that the next step would raise.
    pub fn can_press_harder(&self) -> bool {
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
        if self.settings.projection == Projection::Full {
            return qp.solve_full(&mut self.answer, &|| problem.interrupted());
        }
        qp.solve_reduced(&mut self.answer);
        true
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
        let penalty = |i: usize| {
            let floor = 0.01 * self.natural_prices[i];
            (PENALTY * self.answer.prices[i])
                .max(floor)
                .min(self.caps[i])
        };
        let credit = |i: usize| {
            if self.answer.prices[i] < self.caps[i] {
                self.answer.prices[i] * CREDIT
            } else {
                0.0
            }
        };
        Merit {
            rates: (0..self.caps.len())
                .map(|i| (penalty(i), credit(i)))
                .collect(),
        }
    }

    /// The rise in `merit` that the linearisation promises for the latest projection.
    pub fn promise(&self, merit: &Merit) -> f64 {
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

/// f − Σ μᵢ(hᵢ − εᵢ), where μᵢ is above the price for an excess and below it for slack. Slack
/// counts because the next step will spend it.
pub(crate) struct Merit {
    /// The two values of each μᵢ.
    rates: Vec<(f64, f64)>,
}

impl Merit {
    pub fn at<P: Problem>(&self, problem: &P, point: &P::Point) -> f64 {
        problem.values(point).objective - self.penalty(&excess(problem, point))
    }

    pub fn penalty(&self, excess: &[f64]) -> f64 {
        let pairs = self.rates.iter().zip(excess);
        pairs
            .map(|((over, under), excess)| excess * if *excess > 0.0 { over } else { under })
            .sum()
    }

    /// The part of the penalty that is for excesses.
    pub fn violation(&self, excess: &[f64]) -> f64 {
        let pairs = self.rates.iter().zip(excess);
        pairs
            .map(|((over, _), excess)| over * excess.max(0.0))
            .sum()
    }
}

/// Each hᵢ − εᵢ. An excess well within the tolerance is 0, so that a budget equal to the least
/// possible cost does not look out of reach.
pub(super) fn excess<P: Problem>(problem: &P, point: &P::Point) -> Vec<f64> {
    let pairs = problem
        .values(point)
        .constraints
        .iter()
        .zip(problem.budgets());
    let forgive = |(i, (value, budget)): (usize, (&f64, &f64))| {
        let excess = value - budget;
        if excess <= 0.5 * problem.tolerance(i) {
            excess.min(0.0)
        } else {
            excess
        }
    };
    pairs.enumerate().map(forgive).collect()
}
