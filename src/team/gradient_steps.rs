//! Projected gradient ascent on all of a policy's probabilities, reporting to the incumbent.

use super::factored::{FactoredProblem, PolicyPoint};
use super::incumbent::Incumbent;
use super::policy::TeamPolicy;
use super::stopping::Stopped;
use super::tuning::{STEPS_BETWEEN_EVALUATIONS, TEXTBOOK_LEAST_CHANGE};
use crate::Result;
use crate::pga::{Ascent, LineSearch, Problem, Settings};
use crate::run::{Method, Stop};

/// An ascent on the policies of one shape.
pub(super) struct GradientSteps<'a> {
    ascent: Ascent,
    problem: FactoredProblem<'a>,
    point: PolicyPoint,
}

impl<'a> GradientSteps<'a> {
    /// The ascent from `policy`. With `holds_links` it moves no private automaton.
    pub fn new(
        incumbent: &Incumbent<'a>,
        policy: &TeamPolicy,
        holds_links: bool,
        stopped: Stopped<'a>,
    ) -> Result<Self> {
        let (mut problem, point) =
            FactoredProblem::new(incumbent.dynamics, incumbent.budgets, policy, stopped)?;
        let options = incumbent.context.options;
        let is_textbook = options.method == Method::Textbook;
        let mut ascent = Ascent::new(Settings {
            projection: options.chosen_projection(),
            line_search: if is_textbook {
                LineSearch::GoldenSection
            } else {
                LineSearch::Backtracking
            },
            least_gain: 1e-10 * incumbent.budgets.reward_size,
        });
        ascent.set_prices(&incumbent.prices);
        (problem.euclidean, problem.holds_links) = (is_textbook, holds_links);
        Ok(Self {
            ascent,
            problem,
            point,
        })
    }

    /// Takes some steps and offers what they reach. Tells whether more may gain.
    pub fn advance(&mut self, incumbent: &mut Incumbent) -> Result<bool> {
        let outcome = self.ascent.run(
            &mut self.problem,
            self.point.clone(),
            STEPS_BETWEEN_EVALUATIONS,
        );
        let restored = self.ascent.restore(&mut self.problem, outcome.last.clone());
        for point in outcome
            .best_feasible
            .into_iter()
            .chain([restored.unwrap_or_else(|closest| closest)])
        {
            incumbent.consider(&point.policy()?)?;
        }
        self.point = outcome.last;
        Ok(!outcome.converged)
    }

    /// Steps until the solve must end or, unless it is `timed`, the value stands still.
    pub fn converge(&mut self, incumbent: &mut Incumbent, timed: bool) -> Result<Stop> {
        loop {
            let before = self.problem.values(&self.point).objective;
            let is_moving = self.advance(incumbent)?;
            incumbent.prices = self.ascent.prices().to_vec();
            let change = (self.problem.values(&self.point).objective - before).abs();
            if let Some(stop) = incumbent.stop() {
                return Ok(stop);
            } else if !is_moving || (!timed && change <= TEXTBOOK_LEAST_CHANGE * before.abs()) {
                return Ok(Stop::Converged);
            }
        }
    }
}
