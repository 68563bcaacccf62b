//! From a linearisation to an accepted point.

use std::cell::RefCell;

use argmin::core::{CostFunction, Error, Executor, State};
use argmin::solver::goldensectionsearch::GoldenSectionSearch;

use super::merit::Merit;
use super::problem::{Problem, excess};
use super::settings::Projection;
use super::step::Stepper;
use super::tuning::{
    ACCEPTED_SHARE, AFFORDABLE_LOSS, AIMED_SECTION, DISTINCT_SHARE, EXACT_CORRECTIONS,
    FIRST_SECTION, GOOD_SHARE, LEAST_SECTION_FACTOR, LENGTH_FACTOR, MOST_PROJECTIONS, MOST_TRIALS,
    SECTIONS, SHRINKING_VIOLATION, UNCORRECTED_SHARE,
};

impl Stepper {
    /// Shortens α until a step earns a fair part of its predicted gain. With `exact`, the step is
    /// corrected until it keeps the true constraints, and from an infeasible point it must
    /// come closer to them at a loss in keeping with the excess.
    pub fn backtrack<P: Problem>(
        &mut self,
        problem: &mut P,
        from: &P::Point,
        exact: bool,
    ) -> Option<P::Point> {
        let restoring = exact && !problem.is_feasible(from);
        let least_gain = if restoring {
            0.0
        } else {
            self.settings.least_gain
        };
        let (mut refused_gain, mut trials) = (f64::INFINITY, 0);
        for _ in 0..MOST_PROJECTIONS {
            if trials == MOST_TRIALS || problem.interrupted() {
                break;
            }
            if self.project(problem, &self.excess.clone()) {
                let merit = self.merit();
                let predicted = self.predicted_gain(&merit);
                if predicted <= least_gain {
                    break;
                }
                if predicted < DISTINCT_SHARE * refused_gain || (restoring && self.is_unrelaxed()) {
                    let accepted = self.try_step(problem, from, &merit, predicted, exact);
                    if accepted.is_some() {
                        return accepted;
                    }
                    (refused_gain, trials) = (predicted, trials + 1);
                }
            }
            self.length /= LENGTH_FACTOR;
        }
        None
    }

    /// Evaluates the latest projection, and returns the point if [`Self::backtrack`] accepts it.
    fn try_step<P: Problem>(
        &mut self,
        problem: &mut P,
        from: &P::Point,
        merit: &Merit,
        predicted: f64,
        exact: bool,
    ) -> Option<P::Point> {
        let base = merit.at(problem, from);
        let earned = |problem: &P, point: &P::Point| (merit.at(problem, point) - base) / predicted;
        let point = match exact {
            true => self.corrected(problem, from, merit, EXACT_CORRECTIONS, P::is_feasible),
            false => self.corrected(problem, from, merit, 1, |problem, point| {
                earned(problem, point) > UNCORRECTED_SHARE
            }),
        };
        let share = earned(problem, &point);
        let mut accepted = share > ACCEPTED_SHARE;
        if exact && !problem.is_feasible(from) {
            let violation = merit.violation(&self.excess);
            let left = merit.violation(&excess(problem, &point)) / violation;
            let affordable = share * predicted > -AFFORDABLE_LOSS * violation;
            accepted = (left < SHRINKING_VIOLATION && affordable) || (left < 1.0 && accepted);
        }
        if accepted && share > GOOD_SHARE {
            self.length *= LENGTH_FACTOR;
        }
        accepted.then_some(point)
    }

    /// Second-order correction: the trial point, projected again with the observed error in h until
    /// it is `good`.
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
            let hopeless =
                miss == 0.0 || miss > SHRINKING_VIOLATION * last_miss || !self.is_unrelaxed();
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
        for _ in 0..MOST_TRIALS {
            if problem.interrupted() {
                break;
            }
            if self.project(problem, &self.excess.clone()) {
                let end = self.trial(problem, from);
                let merit = self.merit();
                let (base, at_end) = (merit.at(problem, from), merit.at(problem, &end));
                let segment = MeritSegment {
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
                        LENGTH_FACTOR
                    } else {
                        (share / AIMED_SECTION).max(LEAST_SECTION_FACTOR)
                    };
                    return Some(point);
                }
            }
            self.length /= LENGTH_FACTOR * LENGTH_FACTOR;
        }
        None
    }
}

/// The merit between a point and its projected step, as a function for argmin.
struct MeritSegment<'a, P: Problem> {
    problem: RefCell<&'a mut P>,
    from: &'a P::Point,
    stepper: &'a Stepper,
    merit: &'a Merit,
}

impl<P: Problem> MeritSegment<'_, P> {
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
            .configure(|state| state.param(FIRST_SECTION).max_iters(SECTIONS))
            .ctrlc(false)
            .run()
            .ok()?;
        Some((
            *result.state.get_best_param()?,
            -result.state.get_best_cost(),
        ))
    }
}

impl<P: Problem> CostFunction for &MeritSegment<'_, P> {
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
