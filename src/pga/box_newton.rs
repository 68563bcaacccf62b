//! A Newton step inside a box: maximise gᵀp − ½pᵀHp subject to lowₖ ≤ pₖ ≤ highₖ.

use nalgebra::{DMatrix, DVector};
use nalgebra_sparse::CooMatrix;

use super::tuning::MOST_PIVOTS;
use crate::numeric::conic::QuadraticProgram;

/// Clarabel gets no side further than this many gradients away, which would spoil its scaling.
const FURTHEST_SIDE: f64 = 1e4;
/// A direction needs no more digits than this, since a line search follows.
const CLARABEL_TOLERANCE: f64 = 1e-10;

/// H is positive definite with a unit diagonal, and the box holds 0.
pub(super) struct BoxNewton {
    /// H
    pub curvature: DMatrix<f64>,
    /// g
    pub gradient: DVector<f64>,
    /// The two sides of each pₖ.
    pub sides: Vec<[f64; 2]>,
}

impl BoxNewton {
    /// The best step, or g if rounding defeats both methods.
    pub fn solve(&self, stop: &dyn Fn() -> bool) -> DVector<f64> {
        self.by_active_set(stop)
            .or_else(|| (!stop()).then(|| self.by_clarabel(stop))?)
            .filter(|step| step.dot(&self.gradient) > 0.0)
            .unwrap_or_else(|| self.gradient.clone())
    }

    /// The primal active-set method: go towards the best point with the pinned variables fixed, and
    /// pin the one that blocks the way; or, on arriving, release the one that is pulled inwards most.
    fn by_active_set(&self, stop: &dyn Fn() -> bool) -> Option<DVector<f64>> {
        let count = self.sides.len();
        let mut step = DVector::<f64>::zeros(count);
        let mut pull = self.gradient.clone();
        let mut free: Vec<usize> = (0..count).collect();
        for _ in 0..MOST_PIVOTS {
            let factor = self
                .curvature
                .select_rows(&free)
                .select_columns(&free)
                .cholesky()?;
            let change: DVector<f64> = factor.solve(&pull.select_rows(&free));
            let side = |slot: usize| self.sides[free[slot]][usize::from(change[slot] > 0.0)];
            let blocking = (0..free.len())
                .filter(|&slot| change[slot] != 0.0)
                .map(|slot| ((side(slot) - step[free[slot]]) / change[slot], slot))
                .filter(|&(share, _)| share < 1.0)
                .min_by(|a, b| a.0.total_cmp(&b.0));
            let share = blocking.map_or(1.0, |(share, _)| share.max(0.0));
            for (&k, change) in free.iter().zip(&change) {
                step[k] += share * change;
            }
            if let Some((_, slot)) = blocking {
                step[free[slot]] = side(slot);
                free.swap_remove(slot);
            } else if free.len() == count {
                return Some(step);
            }
            pull = &self.gradient - &self.curvature * &step;
            if blocking.is_none() {
                let inwards = |k: usize| {
                    if step[k] == self.sides[k][0] {
                        pull[k]
                    } else {
                        -pull[k]
                    }
                };
                let pinned = (0..count).filter(|k| !free.contains(k));
                match pinned.max_by(|&a, &b| inwards(a).total_cmp(&inwards(b))) {
                    Some(k) if inwards(k) > CLARABEL_TOLERANCE * self.gradient.amax() => {
                        free.push(k)
                    }
                    _ => return Some(step),
                }
            }
            if stop() {
                break;
            }
        }
        None
    }

    fn by_clarabel(&self, stop: &dyn Fn() -> bool) -> Option<DVector<f64>> {
        let (count, size) = (self.sides.len(), self.gradient.amax());
        let mut rows = CooMatrix::new(2 * count, count);
        let mut limits = Vec::with_capacity(2 * count);
        for (k, [low, high]) in self.sides.iter().enumerate() {
            rows.push(2 * k, k, -1.0);
            rows.push(2 * k + 1, k, 1.0);
            limits.extend([-low, *high].map(|side| (side / size).min(FURTHEST_SIDE)));
        }
        let program = QuadraticProgram {
            quadratic: CooMatrix::from(&self.curvature.upper_triangle()),
            linear: self.gradient.iter().map(|g| -g / size).collect(),
            rows,
            limits,
            equalities: 0,
        };
        let optimum = program.solve_unless(CLARABEL_TOLERANCE, stop)?;
        // An interior point stops just short of the sides that hold it.
        Some(DVector::from_fn(count, |k, _| {
            let holds = |row: usize, sign: f64| {
                optimum.multipliers[row] > program.limits[row] - sign * optimum.point[k]
            };
            let [low, high] = self.sides[k];
            match (holds(2 * k, -1.0), holds(2 * k + 1, 1.0)) {
                (true, false) => low.max(-FURTHEST_SIDE * size),
                (false, true) => high.min(FURTHEST_SIDE * size),
                _ => (size * optimum.point[k]).clamp(low, high),
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_active_set_method_agrees_with_clarabel() {
        for seed in 0..200 {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            let count = rng.random_range(1..9);
            let root = DMatrix::from_fn(count, count + 2, |_, _| rng.random_range(-1.0..1.0));
            let program = BoxNewton {
                curvature: &root * root.transpose(),
                gradient: DVector::from_fn(count, |_, _| rng.random_range(-1.0..1.0)),
                sides: (0..count)
                    .map(|k| [-0.3 * (k % 3) as f64, rng.random_range(0.1..1.0)])
                    .collect(),
            };
            let pivoted = program.by_active_set(&|| false).expect("few pivots");
            let interior = program.by_clarabel(&|| false).expect("a solution");
            assert!((pivoted - interior).amax() < 1e-4, "seed {seed}");
        }
    }
}
