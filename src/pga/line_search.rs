//! From a linearisation to an accepted point.

use std::cell::RefCell;

use argmin::core::{CostFunction, Error, Executor, State};
use argmin::solver::goldensectionsearch::GoldenSectionSearch;

use super::step::{Merit, Stepper, excess};
use super::{Problem, Projection};

/// The share of its promise that a step must earn.
const ACCEPTED: f64 = 0.02;
/// A step that earns less than this share of its promise is corrected, if it is over a budget.
const UNCORRECTED: f64 = 0.1;
/// Points evaluated in one step before it is given up.
const TRIALS: usize = 6;
/// Projections solved in one step before it is given up.
const PROJECTIONS: usize = 40;
/// Golden section never ends by itself when the best step is 0.
const SECTIONS: u64 = 12;

impl Stepper {
    /// Shortens α until a step earns a fair part of its promise. With `exact`, the step is
    /// corrected until it keeps the true constraints, and from an infeasible point it must
    /// come closer to them at a loss in keeping with the excess.
    pub fn backtrack<P: Problem>(
        &mut self,
        problem: &mut P,
        from: &P::Point,
        exact: bool,
    ) -> Option<P::Point> {
        let restoring = exact && !problem.is_feasible(from);
        let (mut refused, mut trials) = (f64::INFINITY, 0);
        for _ in 0..PROJECTIONS {
            if trials == TRIALS || problem.interrupted() {
                break;
            }
            if self.project(problem, &self.excess.clone()) {
                let merit = self.merit();
                let promise = self.promise(&merit);
                if promise
                    <= if restoring {
                        0.0
                    } else {
                        self.settings.least_gain
                    }
                {
                    break;
                }
                // A long step ends at a vertex, and a shorter one may well end at the same.
                if promise < 0.6 * refused || (restoring && self.is_unrelaxed()) {
                    let base = merit.at(problem, from);
                    let earned =
                        |problem: &P, point: &P::Point| (merit.at(problem, point) - base) / promise;
                    let good = |problem: &P, point: &P::Point| match exact {
                        true => problem.is_feasible(point),
                        false => earned(problem, point) > UNCORRECTED,
                    };
                    let point =
                        self.corrected(problem, from, &merit, if exact { 8 } else { 1 }, good);
                    let share = earned(problem, &point);
                    let violation = merit.violation(&self.excess);
                    let left = merit.violation(&excess(problem, &point)) / violation;
                    let affordable = share * promise > -10.0 * violation;
                    let accepted = match restoring {
                        true => (left < 0.5 && affordable) || (left < 1.0 && share > ACCEPTED),
                        false => share > ACCEPTED,
                    };
                    if accepted {
                        self.length *= if share > 0.5 { 4.0 } else { 1.0 };
                        return Some(point);
                    }
                    (refused, trials) = (promise, trials + 1);
                }
            }
            self.length /= 4.0;
        }
        None
    }

    pub fn is_unrelaxed(&self) -> bool {
        self.answer
            .prices
            .iter()
            .zip(&self.caps)
            .all(|(price, cap)| price < cap)
    }

    /// The trial point, projected again with the observed error in h until it is `good`.
    fn corrected<P: Problem>(
        &mut self,
        problem: &mut P,
        from: &P::Point,
        merit: &Merit,
        corrections: usize,
        good: impl Fn(&P, &P::Point) -> bool,
    ) -> P::Point {
        let mut point = self.trial(problem, from);
        if self.settings.projection == Projection::Nonlinear || self.excess.is_empty() {
            return point;
        }
        let mut last_miss = f64::INFINITY;
        for _ in 0..corrections {
            let mut observed = excess(problem, &point);
            let miss = merit.violation(&observed);
            let hopeless = miss == 0.0 || miss > 0.5 * last_miss || !self.is_unrelaxed();
            if good(problem, &point) || hopeless || problem.interrupted() {
                break;
            }
            last_miss = miss;
            let predicted = self.set.predict(&self.answer.theta).constraints;
            observed
                .iter_mut()
                .zip(predicted)
                .for_each(|(excess, change)| *excess -= change);
            let prices = self.answer.prices.clone();
            let solved = self.project(problem, &observed) && self.is_unrelaxed();
            self.answer.prices = prices;
            if !solved {
                break;
            }
            point = problem.moved(from, &self.answer.theta);
        }
        point
    }

    /// Projects once, then finds the best point between `from` and the projection.
    pub fn golden_section<P: Problem>(
        &mut self,
        problem: &mut P,
        from: &P::Point,
    ) -> Option<P::Point> {
        for _ in 0..TRIALS {
            if problem.interrupted() {
                break;
            }
            if self.project(problem, &self.excess.clone()) {
                let end = self.trial(problem, from);
                let merit = self.merit();
                let (base, at_end) = (merit.at(problem, from), merit.at(problem, &end));
                let segment = Segment {
                    problem: RefCell::new(problem),
                    from,
                    stepper: self,
                    merit: &merit,
                };
                let (share, inside) = segment.maximise()?;
                if at_end.max(inside) > base + self.settings.least_gain {
                    let point = if at_end >= inside {
                        end
                    } else {
                        segment.point(share)
                    };
                    self.length *= if at_end >= inside {
                        4.0
                    } else {
                        (2.0 * share).max(0.1)
                    };
                    return Some(point);
                }
            }
            self.length /= 16.0;
        }
        None
    }
}

/// The merit between a point and its projected step, as a function for argmin.
struct Segment<'a, P: Problem> {
    problem: RefCell<&'a mut P>,
    from: &'a P::Point,
    stepper: &'a Stepper,
    merit: &'a Merit,
}

impl<P: Problem> Segment<'_, P> {
    fn point(&self, share: f64) -> P::Point {
        let ends = self
            .stepper
            .set
            .theta
            .iter()
            .zip(&self.stepper.answer.theta);
        let theta: Vec<f64> = ends.map(|(a, b)| (1.0 - share) * a + share * b).collect();
        self.problem.borrow_mut().moved(self.from, &theta)
    }

    /// The best share of the way, and the merit there.
    fn maximise(&self) -> Option<(f64, f64)> {
        let result = Executor::new(self, GoldenSectionSearch::new(0.0, 1.0).ok()?)
            .configure(|state| state.param(0.382).max_iters(SECTIONS))
            .ctrlc(false)
            .run()
            .ok()?;
        Some((
            *result.state.get_best_param()?,
            -result.state.get_best_cost(),
        ))
    }
}

impl<P: Problem> CostFunction for &Segment<'_, P> {
    type Param = f64;
    type Output = f64;

    fn cost(&self, share: &f64) -> Result<f64, Error> {
        if self.problem.borrow().interrupted() {
            return Ok(f64::MAX);
        }
        let point = self.point(*share);
        Ok(-self.merit.at(*self.problem.borrow(), &point))
    }
}
