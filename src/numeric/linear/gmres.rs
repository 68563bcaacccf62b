//! GMRES for the fixed point of an affine map.

use super::tolerances::HaltCheck;
use crate::numeric::simd::{Pack, add_scaled, dot, set_scaled};

/// The first restart length. It doubles after each cycle that gains less than a digit.
const FIRST_CYCLE: usize = 12;
/// Packs that the basis may hold: 512 MB.
const BASIS_LIMIT: usize = 1 << 23;
const MOST_PASSES: usize = 20_000;

/// Restarted GMRES, with a workspace that is reused from solve to solve.
#[derive(Clone, Debug, Default)]
pub(crate) struct Gmres {
    basis: Vec<Pack>,
    /// The triangular factor of the Hessenberg matrix, column by column.
    triangle: Vec<f64>,
    /// The cosine and sine of each Givens rotation.
    rotations: Vec<(f64, f64)>,
    /// The rotated residual, and then the coefficients of the basis.
    residual: Vec<f64>,
}

/// How a solve ended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LinearSolve {
    pub work: usize,
    /// If not, the result is no more than a guess.
    pub converged: bool,
}

impl Gmres {
    /// Improves `x` towards the solution of x = Gx + c, until ‖Gx + c − x‖ ≤ `tolerance`·‖x‖ or rounding
    /// stops the progress. It gives up once `patience` passes have not gained a digit. The run's work is in passes.
    ///
    /// `pass(v, true)` replaces v by Gv + c, and `pass(v, false)` by Gv. A Gauss–Seidel pass in
    /// that role is its own preconditioner.
    pub fn solve(
        &mut self,
        x: &mut [Pack],
        tolerance: f64,
        patience: usize,
        pass: impl FnMut(&mut [Pack], bool),
    ) -> LinearSolve {
        self.solve_until(x, tolerance, patience, &|| false, pass)
    }

    /// The same, unless it is told to `halt`.
    pub fn solve_until(
        &mut self,
        x: &mut [Pack],
        tolerance: f64,
        patience: usize,
        halt: HaltCheck,
        mut pass: impl FnMut(&mut [Pack], bool),
    ) -> LinearSolve {
        let size = x.len();
        let longest = (BASIS_LIMIT / size.max(1)).clamp(FIRST_CYCLE, 400);
        let (mut cycle, mut passes, mut last) = (FIRST_CYCLE, 0, f64::INFINITY);
        // The residual when a digit was last gained, and the passes until then.
        let (mut mark, mut marked_at) = (f64::INFINITY, 0);
        let converged = loop {
            self.reserve(size);
            let first = &mut self.basis[..size];
            first.copy_from_slice(x);
            pass(first, true);
            passes += 1;
            let scale = dot(first, first).sqrt();
            add_scaled(first, -1.0, x);
            let norm = dot(first, first).sqrt();
            let stuck = norm > 0.5 * last && norm < 1e-14 * scale;
            if norm <= tolerance * scale || stuck || !norm.is_finite() {
                add_scaled(x, 1.0, first);
                break norm.is_finite();
            }
            if halt() {
                break false;
            } else if norm <= 0.1 * mark {
                (mark, marked_at) = (norm, passes);
            } else if passes - marked_at > patience || passes > MOST_PASSES {
                break false;
            }
            if norm > 0.1 * last {
                cycle = (2 * cycle).min(longest);
            }
            last = norm;
            let goal = (tolerance * scale).max(1e-14 * norm);
            let (steps, reached) = self.cycle(x, norm, goal, cycle, halt, &mut pass);
            passes += steps;
            // The running estimate of the residual is only to be trusted well above rounding.
            if reached && tolerance > 1e-11 {
                break true;
            }
        };
        LinearSolve {
            work: passes,
            converged,
        }
    }

    fn reserve(&mut self, packs: usize) {
        if self.basis.len() < packs {
            self.basis.resize(packs, Pack::ZERO);
        }
    }

    /// One cycle on (I − G)δ = r, from the residual r in the first basis vector. Returns the number
    /// of passes and whether the residual fell to `goal`.
    fn cycle(
        &mut self,
        x: &mut [Pack],
        norm: f64,
        goal: f64,
        length: usize,
        halt: HaltCheck,
        pass: &mut impl FnMut(&mut [Pack], bool),
    ) -> (usize, bool) {
        let size = x.len();
        self.triangle.clear();
        self.rotations.clear();
        self.residual.clear();
        self.residual.push(norm);
        let (mut steps, mut pending) = (0, norm);
        while steps < length && self.residual[steps].abs() > goal && !halt() {
            self.reserve((steps + 2) * size);
            let (old, new) = self.basis[..(steps + 2) * size].split_at_mut((steps + 1) * size);
            set_scaled(new, 1.0 / pending, &old[steps * size..]);
            old[steps * size..].copy_from_slice(new);
            pass(new, false);
            // Arnoldi runs on G, whose Hessenberg matrix H gives I − H for I − G.
            let top = self.triangle.len();
            for earlier in old.chunks_exact(size) {
                let overlap = dot(new, earlier);
                add_scaled(new, -overlap, earlier);
                self.triangle.push(-overlap);
            }
            self.triangle[top + steps] += 1.0;
            pending = dot(new, new).sqrt();
            self.rotate(top, -pending);
            steps += 1;
        }
        let reached = self.residual[steps].abs() <= goal;
        for column in (0..steps).rev() {
            let entries = &self.triangle[column * (column + 1) / 2..][..=column];
            let coefficient = self.residual[column] / entries[column];
            for (residual, entry) in self.residual.iter_mut().zip(entries) {
                *residual -= coefficient * entry;
            }
            add_scaled(x, coefficient, &self.basis[column * size..][..size]);
        }
        (steps, reached)
    }

    /// Makes the column that starts at `top`, with `below` under its diagonal, triangular.
    fn rotate(&mut self, top: usize, below: f64) {
        let column = &mut self.triangle[top..];
        for (k, &(cos, sin)) in self.rotations.iter().enumerate() {
            (column[k], column[k + 1]) = (
                cos * column[k] + sin * column[k + 1],
                cos * column[k + 1] - sin * column[k],
            );
        }
        let last = self.rotations.len();
        let radius = (column[last] * column[last] + below * below).sqrt();
        let (cos, sin) = (column[last] / radius, below / radius);
        column[last] = radius;
        self.rotations.push((cos, sin));
        self.residual.push(-sin * self.residual[last]);
        self.residual[last] *= cos;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::simd::{LANES, flat, flat_mut};

    /// A long cycle with a discount near 1 is the worst case for short restarts.
    #[test]
    fn solves_a_slow_cycle() {
        let (size, discount) = (10 * LANES, 0.99999_f64);
        let mut x = vec![Pack::ZERO; size / LANES];
        Gmres::default().solve(&mut x, 1e-15, usize::MAX, |v, affine| {
            let v = flat_mut(v);
            v.rotate_left(1);
            v.iter_mut().for_each(|entry| *entry *= discount);
            v[0] += f64::from(u8::from(affine));
        });
        let exact = 1.0 / (1.0 - discount.powi(size as i32));
        approx::assert_relative_eq!(flat(&x)[0], exact, max_relative = 1e-9);
    }
}
