//! The `reduced` projection: Newton's method on the multipliers of the linearised rows.
//!
//! At multipliers λ each block is a projection onto its simplex, θ(λ) = Proj(target − α Σ λᵢqᵢ).
//! The dual function is concave and piecewise quadratic on the box 0 ≤ λ ≤ caps. Its gradient is the
//! linearised excess g(λ) = excess + Σ_blocks w qᵀθ(λ). While the supports stay the same, a block
//! moves by −α times qᵢ less its mean over the support, so its curvature is
//!
//! ```text
//! H = α Σ_blocks w Σ_support (q − q̄)(q − q̄)ᵀ
//! ```

use nalgebra::{DMatrix, DVector};
use nalgebra_sparse::CooMatrix;

use super::qp::{Projected, Qp};
use crate::numeric::conic::Program;

const NEWTON_STEPS: usize = 100;
const LINE_STEPS: usize = 80;
/// The share of the largest possible curvature that keeps H invertible at a vertex.
const RIDGE: f64 = 1e-11;

/// Multipliers that differ by less than this share differ in g only by rounding, which after a long
/// step is far above its usual noise.
const RESOLUTION: f64 = 1e-14;

pub(super) fn solve(qp: &Qp, answer: &mut Projected) {
    let mut dual = Dual::new(qp, answer);
    dual.evaluate();
    for _ in 0..NEWTON_STEPS {
        if dual.is_optimal() {
            break;
        }
        let Some(direction) = dual.newton_direction() else {
            break;
        };
        if !dual.climb(&direction) {
            break;
        }
    }
}

struct Dual<'a> {
    qp: &'a Qp<'a>,
    answer: &'a mut Projected,
    /// The dual function, less a constant.
    value: f64,
    /// g
    gradient: DVector<f64>,
    /// H
    curvature: DMatrix<f64>,
    /// The diagonal of H if every entry were in the support.
    full_curvature: Vec<f64>,
    /// The rounding to expect in each gᵢ.
    noise: Vec<f64>,
    mean: Vec<f64>,
}

impl<'a> Dual<'a> {
    fn new(qp: &'a Qp<'a>, answer: &'a mut Projected) -> Self {
        let count = qp.excess.len();
        let mut full_curvature = vec![0.0; count];
        let mut noise = vec![0.0; count];
        for i in 0..count {
            for (weight, entries) in qp.set.blocks() {
                let slopes = entries.map(|entry| qp.set.slopes[entry * count + i]);
                let squares: f64 = slopes.map(|slope| slope * slope).sum();
                full_curvature[i] += qp.length * weight * squares;
                noise[i] += 1e-14 * weight * squares.sqrt();
            }
            let guess = answer.prices[i].clamp(0.0, qp.caps[i]);
            answer.prices[i] = match (full_curvature[i] > 0.0, qp.excess[i] > 0.0) {
                (true, _) => guess,
                (false, true) => qp.caps[i],
                (false, false) => 0.0,
            };
        }
        Self {
            qp,
            answer,
            value: 0.0,
            gradient: DVector::zeros(count),
            curvature: DMatrix::zeros(count, count),
            full_curvature,
            noise,
            mean: vec![0.0; count],
        }
    }

    /// Computes θ, g and H at the current multipliers.
    fn evaluate(&mut self) {
        let (qp, Projected { theta, prices }) = (self.qp, &mut *self.answer);
        let count = prices.len();
        let (gradient, curvature) = (self.gradient.as_mut_slice(), self.curvature.as_mut_slice());
        gradient.copy_from_slice(qp.excess);
        curvature.fill(0.0);
        let mut distance = 0.0;
        for (weight, entries) in qp.set.blocks() {
            qp.project_block(entries.clone(), prices, theta);
            if weight == 0.0 || count == 0 {
                continue;
            }
            let support = entries.filter(|&entry| theta[entry] > 0.0);
            let mut size = 0.0;
            self.mean.fill(0.0);
            for entry in support.clone() {
                size += 1.0;
                distance += weight * theta[entry] * (0.5 * theta[entry] - qp.target[entry]);
                for (i, slope) in qp.set.slopes_of(entry).iter().enumerate() {
                    gradient[i] += weight * theta[entry] * slope;
                    self.mean[i] += slope;
                }
            }
            if size == 1.0 {
                continue;
            }
            self.mean.iter_mut().for_each(|mean| *mean /= size);
            for slopes in support.map(|entry| qp.set.slopes_of(entry)) {
                for (i, column) in curvature.chunks_exact_mut(count).enumerate() {
                    let factor = qp.length * weight * (slopes[i] - self.mean[i]);
                    for ((sum, slope), mean) in column.iter_mut().zip(slopes).zip(&self.mean) {
                        *sum += factor * (slope - mean);
                    }
                }
            }
        }
        self.value = distance / qp.length
            + prices
                .iter()
                .zip(&*gradient)
                .map(|(price, excess)| price * excess)
                .sum::<f64>();
    }

    /// Whether multiplier `i` rests on a side of the box that its gradient pushes against.
    fn is_held(&self, i: usize) -> bool {
        let (price, push) = (self.answer.prices[i], self.gradient[i]);
        (price <= 0.0 && push <= 0.0) || (price >= self.qp.caps[i] && push >= 0.0)
    }

    fn is_optimal(&self) -> bool {
        (0..self.noise.len()).all(|i| self.is_held(i) || self.gradient[i].abs() <= self.noise[i])
    }

    /// Maximises gᵀp − ½pᵀHp over the multipliers that are not held, within the box.
    ///
    /// A Cholesky solve answers that when no side of the box is in the way; otherwise Clarabel
    /// does. The variables are scaled to give H a unit diagonal.
    fn newton_direction(&self) -> Option<DVector<f64>> {
        let free: Vec<usize> = (0..self.noise.len())
            .filter(|&i| !self.is_held(i))
            .collect();
        let ridged = |i: usize| self.curvature[(i, i)] + RIDGE * self.full_curvature[i];
        let scales: Vec<f64> = free.iter().map(|&i| ridged(i).sqrt()).collect();
        let curvature = DMatrix::from_fn(free.len(), free.len(), |row, column| {
            let entry = self.curvature[(free[row], free[column])];
            if row == column {
                1.0 + 1e-12
            } else {
                entry / (scales[row] * scales[column])
            }
        });
        let gradient = DVector::from_fn(free.len(), |k, _| self.gradient[free[k]] / scales[k]);
        let room = |k: usize| {
            let price = self.answer.prices[free[k]];
            [
                -price * scales[k],
                (self.qp.caps[free[k]] - price) * scales[k],
            ]
        };
        let room: Vec<[f64; 2]> = (0..free.len()).map(room).collect();
        let step = box_newton_step(curvature, &gradient, &room);
        let mut direction = DVector::zeros(self.noise.len());
        for (k, &i) in free.iter().enumerate() {
            direction[i] = step[k].clamp(room[k][0], room[k][1]) / scales[k];
        }
        let slope = direction.dot(&self.gradient);
        (slope > 0.0 && slope.is_finite()).then_some(direction)
    }

    /// Moves along `direction` until the slope of the dual function has nearly vanished, by Newton
    /// steps on that piecewise linear slope inside a bracket. Tells whether anything changed.
    fn climb(&mut self, direction: &DVector<f64>) -> bool {
        let origin = self.answer.prices.clone();
        let first_slope = direction.dot(&self.gradient);
        let (mut furthest, mut finest, mut distance) = (f64::INFINITY, f64::INFINITY, 1.0_f64);
        for (i, &pace) in direction
            .iter()
            .enumerate()
            .filter(|(_, pace)| **pace != 0.0)
        {
            let side = if pace > 0.0 { self.qp.caps[i] } else { 0.0 };
            furthest = furthest.min((side - origin[i]) / pace);
            finest = finest.min(RESOLUTION * origin[i] / pace.abs());
            let cautious = 1e3 * self.gradient[i].abs() / self.full_curvature[i];
            distance = distance.min(origin[i].max(cautious).max(1e-6 * pace.abs()) / pace.abs());
        }
        let (mut low, mut high) = (self.probe(direction, 0.0), None);
        let enough = first_slope * if direction.len() == 1 { 1e-9 } else { 0.05 };
        for _ in 0..LINE_STEPS {
            distance = distance.min(furthest);
            self.move_to(&origin, direction, distance);
            let here = self.probe(direction, distance);
            if here.slope.abs() <= enough
                || (here.slope > 0.0 && distance == furthest)
                || self.is_optimal()
            {
                break;
            }
            if here.slope > 0.0 {
                low = here
            } else {
                high = Some(here)
            }
            let newton = distance
                + here.slope
                    / self
                        .curvature
                        .iter()
                        .enumerate()
                        .map(|(k, h)| {
                            h * direction[k / direction.len()] * direction[k % direction.len()]
                        })
                        .sum::<f64>();
            distance = match high {
                None if newton.is_finite() && newton > distance => newton,
                None => 8.0 * distance,
                Some(high) if high.distance - low.distance <= finest.max(1e-15 * low.distance) => {
                    return false;
                }
                Some(high) => low.towards(high, newton),
            };
        }
        let moved = |(new, old): (&f64, &f64)| (new - old).abs() > RESOLUTION * old;
        self.answer.prices.iter().zip(&origin).any(moved)
    }

    fn probe(&self, direction: &DVector<f64>, distance: f64) -> Probe {
        Probe {
            distance,
            value: self.value,
            slope: direction.dot(&self.gradient),
        }
    }

    fn move_to(&mut self, origin: &[f64], direction: &DVector<f64>, distance: f64) {
        for (i, price) in self.answer.prices.iter_mut().enumerate() {
            let (moved, cap) = (origin[i] + distance * direction[i], self.qp.caps[i]);
            *price = match moved {
                _ if moved <= 1e-12 * origin[i] => 0.0,
                _ if moved >= cap * (1.0 - 1e-12) => cap,
                _ => moved,
            };
        }
        self.evaluate();
    }
}

/// The dual function at one point of a line.
#[derive(Clone, Copy)]
struct Probe {
    distance: f64,
    value: f64,
    slope: f64,
}

impl Probe {
    /// A point between this and `high`: Newton's if that is inside, or else where the two tangents
    /// meet. After a long step the function is nearly piecewise linear, and that finds its kink.
    fn towards(self, high: Self, newton: f64) -> f64 {
        let width = high.distance - self.distance;
        let meeting = (high.value - self.value - high.slope * width) / (self.slope - high.slope);
        let inside = |point: &f64| self.distance < *point && *point < high.distance;
        let reliable = (self.slope - high.slope) * width > 1e-13 * self.value.abs();
        [Some(newton), reliable.then_some(self.distance + meeting)]
            .into_iter()
            .flatten()
            .find(inside)
            .unwrap_or(self.distance + 0.5 * width)
    }
}

/// A direction that maximises gᵀp − ½pᵀHp with each pₖ within `room[k]`, or failing that g.
fn box_newton_step(
    curvature: DMatrix<f64>,
    gradient: &DVector<f64>,
    room: &[[f64; 2]],
) -> DVector<f64> {
    let fits = |step: &DVector<f64>| {
        step.iter()
            .zip(room)
            .all(|(p, [low, high])| low <= p && p <= high)
    };
    let newton = curvature
        .clone()
        .cholesky()
        .map(|factor| factor.solve(gradient));
    if let Some(step) = newton.filter(|step| room.len() == 1 || fits(step)) {
        return step;
    }
    let (count, size) = (room.len(), gradient.amax());
    let mut rows = CooMatrix::new(2 * count, count);
    let mut limits = Vec::with_capacity(2 * count);
    for (k, [low, high]) in room.iter().enumerate() {
        rows.push(2 * k, k, -1.0);
        rows.push(2 * k + 1, k, 1.0);
        limits.extend([(-low / size).min(1e4), (high / size).min(1e4)]);
    }
    let program = Program {
        quadratic: CooMatrix::from(&curvature.upper_triangle()),
        linear: gradient.iter().map(|g| -g / size).collect(),
        rows,
        limits,
        equalities: 0,
    };
    let Some(optimum) = program.solve(1e-10) else {
        return gradient.clone();
    };
    // An interior point stops just short of the sides that hold it.
    let step = DVector::from_fn(count, |k, _| {
        let holds = |row: usize, sign: f64| {
            optimum.multipliers[row] > program.limits[row] - sign * optimum.point[k]
        };
        match (holds(2 * k, -1.0), holds(2 * k + 1, 1.0)) {
            (true, false) => room[k][0].max(-1e4 * size),
            (false, true) => room[k][1].min(1e4 * size),
            _ => (size * optimum.point[k]).clamp(room[k][0], room[k][1]),
        }
    });
    if step.dot(gradient) > 0.0 {
        step
    } else {
        gradient.clone()
    }
}
