//! The `reduced` projection: a semismooth Newton method on the [`Dual`], with a line search.

use nalgebra::{DMatrix, DVector};

use super::box_newton::BoxNewton;
use super::dual::Dual;
use super::qp::{Projected, Qp};
use super::tuning::{
    ENTERING_MULTIPLIERS, FIRST_REACH, LEAST_FIRST_REACH, LINE_GROWTH, LINE_STEPS, NEWTON_STEPS,
    REMAINING_SLOPE, REMAINING_SLOPE_ALONE, RIDGE,
};

/// Multipliers that differ by less than this share differ in g only by rounding, which after a long
/// step is far above its usual noise.
const RESOLUTION: f64 = 1e-14;
/// The rounding of a longer computation, as a share of its result.
const ROUNDING: f64 = 1e-12;

impl Qp<'_> {
    /// Solves through the multipliers. This always succeeds.
    pub fn solve_reduced(&self, answer: &mut Projected) {
        self.solve_reduced_unless(answer, &|| false);
    }

    /// The same, and tells whether it ended before `stop` said so. Each block of the answer is a
    /// distribution either way.
    pub fn solve_reduced_unless(&self, answer: &mut Projected, stop: &dyn Fn() -> bool) -> bool {
        // With a few budgets a whole solve is too short to be worth a look at the clock.
        let stop = || self.excess.len() > ENTERING_MULTIPLIERS && stop();
        answer.theta.resize(self.target.len(), 0.0);
        let mut dual = Dual::new(self, answer);
        for _ in 0..NEWTON_STEPS + self.excess.len() {
            if dual.is_optimal() {
                break;
            }
            let moved = newton_direction(&dual, &stop)
                .is_some_and(|direction| search_line(&mut dual, &direction, &stop));
            if stop() {
                return false;
            }
            if !moved {
                break;
            }
        }
        true
    }
}

/// The multipliers inside the box, and the most violated of those that want to enter it.
fn free_multipliers(dual: &Dual) -> Vec<usize> {
    let inside =
        |&i: &usize| 0.0 < dual.answer.prices[i] && dual.answer.prices[i] < dual.qp.caps[i];
    let (mut free, mut entering): (Vec<usize>, Vec<usize>) = (0..dual.gradient.len())
        .filter(|&i| !dual.is_held(i))
        .partition(inside);
    let violation = |i: usize| dual.gradient[i].powi(2) / dual.full_curvature[i];
    entering.sort_by(|&a, &b| violation(b).total_cmp(&violation(a)));
    free.extend(entering.iter().take(ENTERING_MULTIPLIERS));
    free
}

/// Maximises gᵀp − ½pᵀHp over the free multipliers, within the box. The variables are scaled to
/// give H a unit diagonal.
fn newton_direction(dual: &Dual, stop: &dyn Fn() -> bool) -> Option<DVector<f64>> {
    let free = free_multipliers(dual);
    let curvature = dual.curvature(&free);
    let scale =
        |(k, &i): (usize, &usize)| (curvature[(k, k)] + RIDGE * dual.full_curvature[i]).sqrt();
    let scales: Vec<f64> = free.iter().enumerate().map(scale).collect();
    let sides = |(&i, scale): (&usize, &f64)| {
        let price = dual.answer.prices[i];
        [-price * scale, (dual.qp.caps[i] - price) * scale]
    };
    let program = BoxNewton {
        curvature: DMatrix::from_fn(free.len(), free.len(), |row, column| match row == column {
            true => 1.0 + ROUNDING,
            false => curvature[(row, column)] / (scales[row] * scales[column]),
        }),
        gradient: DVector::from_fn(free.len(), |k, _| dual.gradient[free[k]] / scales[k]),
        sides: free.iter().zip(&scales).map(sides).collect(),
    };
    let step = program.solve(stop);
    let mut direction = DVector::zeros(dual.gradient.len());
    for (k, (&i, [low, high])) in free.iter().zip(program.sides).enumerate() {
        direction[i] = step[k].max(low).min(high) / scales[k];
    }
    let slope = direction.dot(&dual.gradient);
    (slope > 0.0 && slope.is_finite()).then_some(direction)
}

/// Moves along `direction` until the slope of the dual function has nearly vanished, by Newton
/// steps on that piecewise linear slope inside a bracket. Tells whether the multipliers changed.
fn search_line(dual: &mut Dual, direction: &DVector<f64>, stop: &dyn Fn() -> bool) -> bool {
    let origin = dual.answer.prices.clone();
    // Distances are multiples of `direction`: to the side of the box, to the next different
    // multipliers, and to the first point tried.
    let (mut furthest, mut finest, mut distance) = (f64::INFINITY, f64::INFINITY, 1.0_f64);
    for (i, &pace) in direction
        .iter()
        .enumerate()
        .filter(|(_, pace)| **pace != 0.0)
    {
        let side = if pace > 0.0 { dual.qp.caps[i] } else { 0.0 };
        furthest = furthest.min((side - origin[i]) / pace);
        finest = finest.min(RESOLUTION * origin[i] / pace.abs());
        let reach = FIRST_REACH * dual.gradient[i].abs() / dual.full_curvature[i];
        distance = distance.min((origin[i].max(reach) / pace.abs()).max(LEAST_FIRST_REACH));
    }
    let (mut low, mut high) = (LinePoint::new(dual, direction, 0.0), None);
    let flat = low.slope
        * if direction.len() == 1 {
            REMAINING_SLOPE_ALONE
        } else {
            REMAINING_SLOPE
        };
    for _ in 0..LINE_STEPS {
        distance = distance.min(furthest);
        move_to(dual, &origin, direction, distance);
        let here = LinePoint::new(dual, direction, distance);
        let blocked = here.slope > 0.0 && distance == furthest;
        if here.slope.abs() <= flat || blocked || dual.is_optimal() || stop() {
            break;
        }
        if here.slope > 0.0 {
            low = here;
        } else {
            high = Some(here);
        }
        let newton = distance + here.slope / dual.curvature_along(direction.as_slice());
        distance = match high {
            None if newton.is_finite() && newton > distance => newton,
            None => LINE_GROWTH * distance,
            Some(high)
                if high.distance - low.distance
                    <= finest.max(4.0 * f64::EPSILON * low.distance) =>
            {
                return false;
            }
            Some(high) => low.towards(high, newton),
        };
    }
    let moved = |(new, old): (&f64, &f64)| (new - old).abs() > RESOLUTION * old;
    dual.answer.prices.iter().zip(&origin).any(moved)
}

/// A multiplier that ends within rounding of a side of the box is put on it.
fn move_to(dual: &mut Dual, origin: &[f64], direction: &DVector<f64>, distance: f64) {
    for (i, price) in dual.answer.prices.iter_mut().enumerate() {
        let (moved, cap) = (origin[i] + distance * direction[i], dual.qp.caps[i]);
        *price = match moved {
            _ if moved <= ROUNDING * origin[i] => 0.0,
            _ if moved >= cap * (1.0 - ROUNDING) => cap,
            _ => moved,
        };
    }
    dual.evaluate();
}

/// The dual function at one point of a line.
#[derive(Clone, Copy)]
struct LinePoint {
    distance: f64,
    value: f64,
    slope: f64,
}

impl LinePoint {
    fn new(dual: &Dual, direction: &DVector<f64>, distance: f64) -> Self {
        Self {
            distance,
            value: dual.value,
            slope: direction.dot(&dual.gradient),
        }
    }

    /// A point between this and `high`: Newton's if that is inside, or else where the two tangents
    /// meet. After a long step the function is nearly piecewise linear, and that finds its kink.
    fn towards(self, high: Self, newton: f64) -> f64 {
        let width = high.distance - self.distance;
        let meeting = (high.value - self.value - high.slope * width) / (self.slope - high.slope);
        let inside = |point: &f64| self.distance < *point && *point < high.distance;
        let reliable = (self.slope - high.slope) * width > 10.0 * RESOLUTION * self.value.abs();
        [Some(newton), reliable.then_some(self.distance + meeting)]
            .into_iter()
            .flatten()
            .find(inside)
            .unwrap_or(self.distance + 0.5 * width)
    }
}
