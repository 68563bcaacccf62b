//! The loop, as an argmin solver.

use argmin::core::{Error, Executor, IterState, KV, Solver, State, TerminationReason};

use super::problem::{Problem, excess};
use super::settings::{LineSearch, Settings};
use super::step::Stepper;
use super::tuning::{
    FINAL_CAP_FACTOR, LENGTH_FACTOR, RESTORING_STEPS, STALLED_EXCESS, STALLED_STEPS,
};

/// Projected gradient ascent. It keeps its step length and prices from one run to the next.
#[derive(Clone, Debug)]
pub struct Ascent {
    pub(crate) stepper: Stepper,
}

/// How a run ended.
#[derive(Clone, Debug)]
pub struct Outcome<Point> {
    /// The last iterate. It follows the linearised constraints, so it may exceed a budget a
    /// little: see [`Ascent::restore`].
    pub last: Point,
    /// The best iterate that keeps the true constraints, the first included.
    pub best_feasible: Option<Point>,
    /// The steps that moved.
    pub steps: usize,
    /// Whether the run ended because no step gains any more.
    pub converged: bool,
}

impl Ascent {
    /// An ascent that has taken no step yet.
    pub fn new(settings: Settings) -> Self {
        Self {
            stepper: Stepper::new(settings),
        }
    }

    /// The latest multipliers: what one more unit of each budget would gain. Empty before a step.
    pub fn prices(&self) -> &[f64] {
        &self.stepper.answer.prices
    }

    /// Gives the next step a first guess at the multipliers.
    pub fn set_prices(&mut self, prices: &[f64]) {
        prices.clone_into(&mut self.stepper.answer.prices);
    }

    /// Tries the next step at `factor` times the length that the last one suggests. That suits
    /// a point that has been rebuilt; the factor may be infinite.
    pub fn lengthen_step(&mut self, factor: f64) {
        self.stepper.length *= factor;
    }

    /// Takes at most `steps` steps from `start`, which need not be feasible.
    pub fn run<P: Problem>(
        &mut self,
        problem: &mut P,
        start: P::Point,
        steps: usize,
    ) -> Outcome<P::Point> {
        let mut outcome = Outcome {
            best_feasible: problem.is_feasible(&start).then(|| start.clone()),
            last: start,
            steps: 0,
            converged: false,
        };
        let solver = AscentSolver {
            stepper: &mut self.stepper,
            outcome: &mut outcome,
        };
        let executor = Executor::new(problem, solver).ctrlc(false);
        let run = executor
            .configure(|state| state.max_iters(steps as u64))
            .run();
        debug_assert!(run.is_ok(), "no step returns an error");
        drop(run);
        outcome
    }

    /// Moves `point` until it keeps the true constraints, at little loss. The error holds the
    /// closest point reached.
    pub fn restore<P: Problem>(
        &mut self,
        problem: &mut P,
        mut point: P::Point,
    ) -> Result<P::Point, P::Point> {
        let (length, prices) = (self.stepper.length, self.prices().to_vec());
        let mut excesses: Vec<Vec<f64>> = Vec::new();
        while excesses.len() < RESTORING_STEPS
            && !problem.is_feasible(&point)
            && !problem.interrupted()
        {
            excesses.push(excess(problem, &point));
            if has_stalled(&excesses) {
                break;
            }
            self.stepper.linearise(problem, &mut point);
            let tried = self.stepper.length;
            match self.stepper.backtrack(problem, &point, true) {
                Some(next) => {
                    point = next;
                    // The linearised budgets were kept, so any excess left is second order in α.
                    if self.stepper.is_unrelaxed() {
                        self.stepper.length = self.stepper.length.min(tried) / LENGTH_FACTOR;
                    }
                }
                None if self.stepper.can_raise_caps() => self.stepper.length = tried,
                // Every length that was tried overshot, so go on from the shortest.
                None if self.stepper.length < tried => {}
                None => break,
            }
        }
        self.stepper.length = length;
        if !problem.is_feasible(&point) {
            return Err(point);
        }
        // A short step's multipliers grow as excess/α, and say nothing of what a budget is worth.
        if !prices.is_empty() {
            self.set_prices(&prices);
        }
        Ok(point)
    }

    /// From a feasible point, one more step that spends what is left of the budgets and stays
    /// feasible. It also sets the prices to those of a very long step, which are the rates at
    /// which the working set can trade the objective against each cost.
    pub fn polish<P: Problem>(&mut self, problem: &mut P, mut point: P::Point) -> P::Point {
        self.price(problem, &mut point);
        let (prices, stepper) = (self.prices().to_vec(), &mut self.stepper);
        let objective = |problem: &P, point: &P::Point| problem.values(point).objective;
        let next = stepper.backtrack(problem, &point, true);
        stepper.answer.prices = prices;
        next.filter(|next| {
            problem.is_feasible(next) && objective(problem, next) > objective(problem, &point)
        })
        .unwrap_or(point)
    }

    /// Sets the [prices](Self::prices) to the multipliers of a very long step from `point`, and does not take it.
    pub(crate) fn price<P: Problem>(&mut self, problem: &mut P, point: &mut P::Point) {
        let stepper = &mut self.stepper;
        let length = std::mem::replace(&mut stepper.length, f64::INFINITY);
        stepper.linearise(problem, point);
        stepper
            .caps
            .iter_mut()
            .for_each(|cap| *cap *= FINAL_CAP_FACTOR);
        stepper.project(problem, &stepper.excess.clone());
        stepper.length = stepper.length.min(length);
    }
}

/// Whether the latest restoring steps brought no exceeded budget much closer.
fn has_stalled(excesses: &[Vec<f64>]) -> bool {
    let mut backwards = excesses.iter().rev();
    let (Some(now), Some(earlier)) = (backwards.next(), backwards.nth(STALLED_STEPS - 1)) else {
        return false;
    };
    now.iter()
        .zip(earlier)
        .all(|(now, earlier)| *now <= 0.0 || *now > STALLED_EXCESS * earlier)
}

/// The iterates live in the [`Outcome`], because argmin's own best goes by cost alone.
struct AscentSolver<'a, Point> {
    stepper: &'a mut Stepper,
    outcome: &'a mut Outcome<Point>,
}

type SolverState = IterState<(), (), (), (), (), f64>;

impl<P: Problem> Solver<&mut P, SolverState> for AscentSolver<'_, P::Point> {
    fn name(&self) -> &str {
        "Projected gradient ascent"
    }

    fn next_iter(
        &mut self,
        wrapped: &mut argmin::core::Problem<&mut P>,
        state: SolverState,
    ) -> Result<(SolverState, Option<KV>), Error> {
        let running = wrapped
            .problem
            .as_deref_mut()
            .filter(|problem| !problem.interrupted());
        let Some(problem) = running else {
            return Ok((state.terminate_with(TerminationReason::Interrupt), None));
        };
        let (stepper, outcome) = (&mut *self.stepper, &mut *self.outcome);
        stepper.linearise(problem, &mut outcome.last);
        let length = stepper.length;
        let next = match stepper.settings.line_search {
            LineSearch::Backtracking => stepper.backtrack(problem, &outcome.last, false),
            LineSearch::GoldenSection => stepper.golden_section(problem, &outcome.last),
        };
        let Some(point) = next else {
            stepper.length = length;
            if stepper.can_raise_caps() {
                return Ok((state, None));
            }
            outcome.converged = !problem.interrupted();
            return Ok((
                state.terminate_with(TerminationReason::SolverConverged),
                None,
            ));
        };
        let objective = problem.values(&point).objective;
        let beaten = |best: &P::Point| objective > problem.values(best).objective;
        if problem.is_feasible(&point) && outcome.best_feasible.as_ref().is_none_or(beaten) {
            outcome.best_feasible = Some(point.clone());
        }
        outcome.last = point;
        outcome.steps += 1;
        Ok((state.cost(-objective), None))
    }
}
