//! Where and how a plan is disturbed.

use std::ops::Range;

use super::plan::{Plan, Stage};
use super::planner::Planner;
use super::sweep::{Shake, Trial};
use crate::numeric::random::draw_position;

/// The power of the discount by which later steps are tried less often.
const LEANING: f64 = 0.7;

impl Planner<'_> {
    /// A step of the plan's prefix, drawn with a leaning to those that are discounted least.
    pub fn some_step(&mut self, plan: &Plan) -> usize {
        let lean = self.dynamics.discount.powf(LEANING);
        let weights = std::iter::successors(Some(1.0), |weight| Some(weight * lean));
        draw_position(weights.take(plan.prefix()), &mut self.rng)
    }

    /// The layers of `steps`, and some on either side.
    fn window(&mut self, plan: &Plan, steps: Range<usize>, least_before: usize) -> Trial {
        let first = steps.start.saturating_sub(least_before + self.up_to(4) - 1);
        let end = (steps.end + 1 + self.up_to(10)).min(plan.prefix());
        let layers = plan.layers[first..end].to_vec();
        Trial { first, layers }
    }

    pub fn some_guidance(&mut self) -> Shake {
        Shake::Guided {
            noise: 0.1 * self.up_to(16) as f64,
            afresh: self.chance(0.5),
        }
    }

    pub fn some_habit(&mut self) -> Shake {
        let [first, second] = [(); 2].map(|()| self.below(self.dynamics.actions.total));
        Shake::Habit([first, if self.chance(0.7) { first } else { second }])
    }

    /// A trial that only sweeps the whole prefix.
    pub fn whole(&mut self, plan: &Plan) -> Option<Trial> {
        let mut trial = Trial {
            first: 0,
            layers: plan.layers[..plan.prefix()].to_vec(),
        };
        self.forward(&mut trial, Shake::Still, 0..0)?;
        Some(trial)
    }

    /// A trial in which some steps from `start` on act differently.
    pub fn shaken(&mut self, plan: &Plan, start: usize) -> Option<Trial> {
        let (guided, habit) = (self.some_guidance(), self.some_habit());
        // Each kind, the most steps that it covers, and how often it is tried.
        let kinds = [
            (Shake::Still, 12, 1.0),
            (guided, 8, 1.0),
            (Shake::Tuple, 3, 1.0),
            (Shake::Blind, 3, 1.0),
            (habit, 32, 0.3),
        ];
        let (shake, longest, _) =
            kinds[draw_position(kinds.iter().map(|kind| kind.2), &mut self.rng)];
        let steps = start..start + self.up_to(longest);
        let mut trial = self.window(plan, steps.clone(), 0);
        self.forward(&mut trial, shake, steps)?;
        Some(trial)
    }

    /// A trial in which a stretch of `donor`, perhaps from another time and repeated, replaces a
    /// stretch of the plan. The copies keep the occupancies that they had, so the first backward
    /// pass only has to join the pieces.
    pub fn spliced(&mut self, plan: &Plan, donor: &Plan, start: usize) -> Option<Trial> {
        let (steps, available) = (plan.prefix(), donor.prefix());
        let start = if self.chance(0.15) { 1 } else { start.max(1) };
        if start >= steps {
            return self.shaken(plan, 0);
        }
        let length = if self.chance(0.3 * (100.0 / steps as f64).min(1.0)) {
            steps - start
        } else {
            self.up_to(steps - start)
        };
        let shift = self.up_to(8);
        let source = match self.below(4) {
            0 => self.some_step(donor),
            1 => start + shift,
            2 => start.saturating_sub(shift),
            _ if std::ptr::eq(plan, donor) => self.up_to(available) - 1,
            _ => start,
        };
        let source = source.min(available - 1);
        let period = if self.chance(0.4) {
            self.up_to(12)
        } else {
            length
        };
        let period = period.min(available - source);
        let mut trial = self.window(plan, start..start + length, 1);
        let copies = &mut trial.layers[start - 1 - trial.first..][..=length];
        copies[0].iter_mut().for_each(Stage::unlink);
        for (index, copy) in copies[1..].iter_mut().enumerate() {
            copy.clone_from(&donor.layers[source + index % period]);
            if (index + 1) % period == 0 || index + 1 == length {
                copy.iter_mut().for_each(Stage::unlink);
            }
        }
        Some(trial)
    }
}
