//! The `nonlinear` projection: the nearest point that keeps the true constraints.
//!
//! This is sequential quadratic programming. Each round linearises at the last answer and solves a
//! warm-started `reduced` projection whose Hessian is (1 + σ)W, where σ stands for the curvature of
//! the constraints, measured along the last move. A round that changes nothing has met the KKT
//! conditions of the true problem.

use super::qp::{Projected, Qp};
use super::step::excess;
use super::{Problem, WorkingSet};

const ROUNDS: usize = 150;
/// The KKT residual that ends the rounds, in the W norm and relative to the distance to the target.
const TOLERANCE: f64 = 1e-6;
/// That distance counts for at most this many widths of the simplices. Beside a very distant target,
/// any move within them would look like none.
const FAR: f64 = 100.0;
/// A move must beat the worst of this many recent points. Demanding more would refuse good moves
/// along a curved constraint.
const MEMORY: usize = 4;

/// Projects `qp.target` from the point `from`, at which `qp` was linearised.
pub(crate) fn project<P: Problem>(
    problem: &mut P,
    from: &P::Point,
    qp: &Qp,
    answer: &mut Projected,
) -> P::Point {
    let (mut point, mut set) = (from.clone(), qp.set.clone());
    let mut recent = vec![Score::new(problem, &point, qp, &set.theta)];
    let (mut stiffness, mut target) = (0.0, Vec::new());
    let farthest = FAR * set.weights.iter().sum::<f64>().sqrt();
    for _ in 0..ROUNDS {
        // The gradient of ½‖θ − target‖² at the point, divided by 1 + σ, aims here.
        let share = 1.0 / (1.0 + stiffness);
        target.clear();
        target.extend(
            set.theta
                .iter()
                .zip(qp.target)
                .map(|(here, aim)| here + share * (aim - here)),
        );
        let here = &recent[recent.len() - 1];
        Qp {
            set: &set,
            target: &target,
            length: share * qp.length,
            excess: &here.excess,
            caps: qp.caps,
        }
        .solve_reduced(answer);

        let size = distance(qp.set, &answer.theta, &set.theta);
        let relaxed = answer
            .prices
            .iter()
            .zip(qp.caps)
            .any(|(price, cap)| price >= cap);
        let still =
            size <= TOLERANCE * share * distance(qp.set, &answer.theta, qp.target).min(farthest);
        if (still && (relaxed || problem.is_feasible(&point)))
            || size == 0.0
            || problem.interrupted()
        {
            break;
        }
        let mut next = problem.moved(&point, &answer.theta);
        let score = Score::new(problem, &next, qp, &answer.theta);
        if stiffness == 0.0
            && problem.is_feasible(&next)
            && answer.prices.iter().all(|&price| price == 0.0)
        {
            return next;
        }
        // What the linearisation missed is half the curvature along the move.
        let predicted = set.predict(&answer.theta).constraints;
        let missed = (0..predicted.len())
            .map(|i| answer.prices[i] * (score.excess[i] - here.excess[i] - predicted[i]));
        let curvature = 2.0 * qp.length * missed.sum::<f64>() / (size * size);
        let merit = |score: &Score| score.merit(&answer.prices, qp.caps);
        if recent
            .iter()
            .rev()
            .take(MEMORY)
            .all(|old| merit(&score) > merit(old))
            && !still
        {
            stiffness = curvature.max(1.0 + 3.0 * stiffness);
            continue;
        }
        stiffness = curvature.max(0.3 * stiffness);
        recent.push(score);
        set.clear();
        problem.same_working_set(&mut next, &answer.prices, &mut set);
        set.centre();
        adopt_metric(&mut set, qp.set);
        point = next;
    }
    answer.theta.copy_from_slice(&set.theta);
    point
}

/// A point's objective in the projection, and its hᵢ − εᵢ.
struct Score {
    distance: f64,
    excess: Vec<f64>,
}

impl Score {
    fn new<P: Problem>(problem: &P, point: &P::Point, qp: &Qp, theta: &[f64]) -> Self {
        Self {
            distance: distance(qp.set, theta, qp.target).powi(2) / (2.0 * qp.length),
            excess: excess(problem, point),
        }
    }

    fn merit(&self, prices: &[f64], caps: &[f64]) -> f64 {
        let penalty =
            |i: usize| (2.0 * prices[i]).clamp(0.01 * caps[i], caps[i]) * self.excess[i].max(0.0);
        self.distance + (0..prices.len()).map(penalty).sum::<f64>()
    }
}

/// Rewrites the constraints' gradients w·q with the weights of `original`.
fn adopt_metric(set: &mut WorkingSet, original: &WorkingSet) {
    let width = set.constraints();
    for (own, (weight, entries)) in set.weights.iter_mut().zip(original.blocks()) {
        if weight > 0.0 {
            let slopes = &mut set.slopes[entries.start * width..entries.end * width];
            slopes.iter_mut().for_each(|slope| *slope *= *own / weight);
        }
        *own = weight;
    }
}

/// ‖a − b‖_W
fn distance(set: &WorkingSet, a: &[f64], b: &[f64]) -> f64 {
    let squares = set
        .blocks()
        .map(|(weight, entries)| weight * entries.map(|j| (a[j] - b[j]).powi(2)).sum::<f64>());
    squares.sum::<f64>().sqrt()
}
