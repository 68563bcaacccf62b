//! The one call into Clarabel.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use clarabel::algebra::CscMatrix;
use clarabel::solver::{
    DefaultInfo, DefaultSettings, DefaultSolver, IPSolver, SolverStatus,
    SupportedConeT::NonnegativeConeT, SupportedConeT::ZeroConeT,
};
use nalgebra_sparse::CooMatrix;

/// Clarabel calls a run that stalls `AlmostSolved` if it is within a second set of tolerances, which by
/// default are about 1e-4 whatever was asked for. Here they are this many times what was.
const ALMOST: f64 = 1e6;
/// From this size on a solve may take a noticeable time.
const MANY_VARIABLES: usize = 10_000;

/// minimise ½xᵀPx + qᵀx, where the first `equalities` rows of Ax ≤ b hold with equality.
pub(crate) struct QuadraticProgram {
    /// The upper triangle of P; empty for a linear program.
    pub quadratic: CooMatrix<f64>,
    /// q
    pub linear: Vec<f64>,
    /// A
    pub rows: CooMatrix<f64>,
    /// b
    pub limits: Vec<f64>,
    pub equalities: usize,
}

/// An optimal point with the multiplier of each row.
pub(crate) struct Optimum {
    pub point: Vec<f64>,
    pub multipliers: Vec<f64>,
}

impl QuadraticProgram {
    /// Solves to about `tolerance`; `None` if the program is infeasible or Clarabel gives up.
    ///
    /// Each call builds a fresh solver: Clarabel has no warm start, and after an update of its data
    /// it keeps the scaling of the old data.
    pub fn solve(&self, tolerance: f64) -> Option<Optimum> {
        self.run(tolerance, Arc::default())
    }

    /// The same, and also `None` once `stop` says so. Clarabel's callback cannot borrow, so a large
    /// program is solved on another thread while this one asks.
    pub fn solve_unless(&self, tolerance: f64, stop: &dyn Fn() -> bool) -> Option<Optimum> {
        if self.linear.len() < MANY_VARIABLES {
            return self.solve(tolerance);
        }
        let (stopped, (sender, receiver)) = (Arc::new(AtomicBool::new(stop())), channel());
        std::thread::scope(|scope| {
            let flag = stopped.clone();
            scope.spawn(move || sender.send(self.run(tolerance, flag)));
            loop {
                match receiver.recv_timeout(Duration::from_millis(10)) {
                    Err(RecvTimeoutError::Timeout) => stopped.store(stop(), Relaxed),
                    ended => break ended.ok()?,
                }
            }
        })
    }

    fn run(&self, tolerance: f64, stopped: Arc<AtomicBool>) -> Option<Optimum> {
        let settings = DefaultSettings {
            verbose: false,
            tol_gap_abs: tolerance,
            tol_gap_rel: tolerance,
            tol_feas: tolerance.max(1e-12),
            reduced_tol_gap_abs: ALMOST * tolerance,
            reduced_tol_gap_rel: ALMOST * tolerance,
            reduced_tol_feas: ALMOST * tolerance,
            ..DefaultSettings::default()
        };
        let cones = [
            ZeroConeT(self.equalities),
            NonnegativeConeT(self.limits.len() - self.equalities),
        ];
        let (quadratic, rows) = (compress(&self.quadratic), compress(&self.rows));
        let mut solver = DefaultSolver::new(
            &quadratic,
            &self.linear,
            &rows,
            &self.limits,
            &cones,
            settings,
        )
        .ok()?;
        solver.set_termination_callback(move |_: &DefaultInfo<f64>| stopped.load(Relaxed));
        solver.solve();
        let solution = solver.solution;
        matches!(
            solution.status,
            SolverStatus::Solved | SolverStatus::AlmostSolved
        )
        .then_some(Optimum {
            point: solution.x,
            multipliers: solution.z,
        })
    }
}

fn compress(matrix: &CooMatrix<f64>) -> CscMatrix<f64> {
    let (offsets, rows, values) = nalgebra_sparse::CscMatrix::from(matrix).disassemble();
    CscMatrix::new(matrix.nrows(), matrix.ncols(), offsets, rows, values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_program_can_be_stopped() {
        let mut rows = CooMatrix::new(MANY_VARIABLES, MANY_VARIABLES);
        (0..MANY_VARIABLES).for_each(|index| rows.push(index, index, 1.0));
        let program = QuadraticProgram {
            quadratic: CooMatrix::new(MANY_VARIABLES, MANY_VARIABLES),
            linear: vec![-1.0; MANY_VARIABLES],
            rows,
            limits: vec![2.0; MANY_VARIABLES],
            equalities: 0,
        };
        let optimum = program.solve_unless(1e-10, &|| false).unwrap();
        approx::assert_relative_eq!(optimum.point[7], 2.0, max_relative = 1e-8);
        assert!(program.solve_unless(1e-10, &|| true).is_none());
    }
}
