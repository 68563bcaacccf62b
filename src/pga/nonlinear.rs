//! The `nonlinear` projection: the nearest point that keeps the true constraints.
//!
//! This is sequential quadratic programming. Each round linearises at the last answer and solves a
//! warm-started `reduced` projection whose Hessian is (1 + σ)W, where σ stands for the curvature of
//! the constraints, measured along the last move. A round that changes nothing has met the KKT
//! conditions of the true problem.

use super::problem::{Problem, excess};
use super::qp::{Projected, Qp};
use super::tuning::{
    DAMPING_DECAY, DAMPING_GROWTH, FARTHEST_TARGET, KKT_TOLERANCE, LEAST_NONLINEAR_PENALTY,
    NONLINEAR_PENALTY, NONLINEAR_ROUNDS, REMEMBERED_POINTS,
};
use super::working_set::WorkingSet;

/// Projects `qp.target` from the point `from`, at which `qp` was linearised.
pub(crate) fn project<P: Problem>(
    problem: &mut P,
    from: &P::Point,
    qp: &Qp,
    answer: &mut Projected,
) -> P::Point {
    let (mut point, mut set) = (from.clone(), qp.set.clone());
    let mut recent = vec![Iterate::new(problem, &point, qp, &set.theta)];
    let (mut damping, mut target) = (0.0, Vec::new());
    let farthest = FARTHEST_TARGET * set.weights.iter().sum::<f64>().sqrt();
    for _ in 0..NONLINEAR_ROUNDS {
        // The gradient of ½‖θ − target‖² at the point, divided by 1 + σ, aims here.
        let share = 1.0 / (1.0 + damping);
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
        .solve_reduced_unless(answer, &|| problem.interrupted());

        let size = distance(qp.set, &answer.theta, &set.theta);
        let relaxed = answer
            .prices
            .iter()
            .zip(qp.caps)
            .any(|(price, cap)| price >= cap);
        let still = size
            <= KKT_TOLERANCE * share * distance(qp.set, &answer.theta, qp.target).min(farthest);
        if (still && (relaxed || problem.is_feasible(&point)))
            || size == 0.0
            || problem.interrupted()
        {
            break;
        }
        let mut next = problem.moved(&point, &answer.theta);
        let score = Iterate::new(problem, &next, qp, &answer.theta);
        if damping == 0.0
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
        let merit = |score: &Iterate| score.merit(&answer.prices, qp.caps);
        if recent
            .iter()
            .rev()
            .take(REMEMBERED_POINTS)
            .all(|old| merit(&score) > merit(old))
            && !still
        {
            damping = curvature.max(1.0 + DAMPING_GROWTH * damping);
            continue;
        }
        damping = curvature.max(DAMPING_DECAY * damping);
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
struct Iterate {
    /// ‖θ − target‖²_W / 2α, less a constant that a very distant unused entry would make huge.
    distance: f64,
    excess: Vec<f64>,
}

impl Iterate {
    fn new<P: Problem>(problem: &P, point: &P::Point, qp: &Qp, theta: &[f64]) -> Self {
        let mut distance = 0.0;
        for (weight, entries) in qp.set.blocks() {
            let used = entries.filter(|&entry| theta[entry] > 0.0);
            distance += weight
                * used
                    .map(|j| theta[j] * (0.5 * theta[j] - qp.target[j]))
                    .sum::<f64>();
        }
        Self {
            distance: distance / qp.length,
            excess: excess(problem, point),
        }
    }

    fn merit(&self, prices: &[f64], caps: &[f64]) -> f64 {
        let penalty = |i: usize| {
            (NONLINEAR_PENALTY * prices[i]).clamp(LEAST_NONLINEAR_PENALTY * caps[i], caps[i])
                * self.excess[i].max(0.0)
        };
        self.distance + (0..prices.len()).map(penalty).sum::<f64>()
    }
}

/// Rewrites the constraints' gradients w·q with the weights of `original`.
fn adopt_metric(set: &mut WorkingSet, original: &WorkingSet) {
    let width = set.constraints();
    set.cost_sizes.clone_from(&original.cost_sizes);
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
        .filter(|(weight, _)| *weight > 0.0)
        .map(|(weight, entries)| weight * entries.map(|j| (a[j] - b[j]).powi(2)).sum::<f64>());
    squares.sum::<f64>().sqrt()
}
