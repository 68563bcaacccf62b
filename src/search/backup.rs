//! The point-based backup: what each next node is worth after each observation.
//!
//! ```text
//! score(o, x′) = Σₛ′ [Σₛ b(s) T(s′|s,a)] O(o|a,s′) V(x′,s′)
//! Q(b, a)      = b·r(·,a) + γ Σₒ maxₓ′ score(o, x′)
//! ```

use super::scatter::{gather, spread};
use super::table::{Sheet, Table};
use crate::controller::chain::{ClassAtStep, CompiledModel, Prediction};
use crate::numeric::simd::{STRIP, Strip, top_score};

/// The workspace of backups, which holds the scores of the latest.
#[derive(Clone, Debug, Default)]
pub(super) struct Backup {
    pub arrival: Prediction,
    /// `[observation][strip]`, zero outside `seen`.
    pub sums: Vec<Strip>,
    pub stride: usize,
    /// `[arrival][observation]`, for the dense product.
    pub weights: Vec<Strip>,
    /// `[observation]`
    pub chances: Vec<f32>,
    /// The observations that can follow.
    pub seen: Vec<u32>,
    pub work: usize,
}

impl Backup {
    fn reset(&mut self, compiled: &CompiledModel, table: &Table) {
        for observation in self.seen.drain(..) {
            self.sums[observation as usize * self.stride..][..self.stride].fill(Strip::default());
            self.chances[observation as usize] = 0.0;
        }
        self.stride = table.strips;
        self.chances
            .resize(compiled.model.observations().next_multiple_of(STRIP), 0.0);
        self.sums.resize(
            self.sums.len().max(self.chances.len() * self.stride),
            Strip::default(),
        );
    }

    /// Scores what may follow `action` at `step`, and returns Q(b, a) for a normalised belief;
    /// `None` if the action can lead to a place that has no columns.
    pub fn action_value(
        &mut self,
        compiled: &CompiledModel,
        table: &Table,
        step: u32,
        belief: &[(u32, f64)],
        action: u32,
    ) -> Option<f64> {
        self.reset(compiled, table);
        let weights = table
            .weights
            .iter()
            .enumerate()
            .filter(|(_, weight)| **weight != 0.0);
        let reward: f64 = weights
            .map(|(payoff, weight)| weight * compiled.expected(payoff, action, belief))
            .sum();
        self.work += 30 + belief.len();
        let Some(next) = compiled.next_step(step) else {
            return Some(reward);
        };
        Some(reward + compiled.discount * spread(self, compiled, table, next, belief, action)?)
    }

    /// The best action and its value; the scores are left at that action's.
    pub fn best_action(
        &mut self,
        compiled: &CompiledModel,
        table: &Table,
        step: u32,
        belief: &[(u32, f64)],
        spare: &mut Self,
    ) -> Option<(u32, f64)> {
        let mut best: Option<(u32, f64)> = None;
        for action in 0..compiled.actions.len() as u32 {
            let value = spare.action_value(compiled, table, step, belief, action);
            if let Some(value) = value.filter(|value| best.is_none_or(|(_, top)| *value > top)) {
                best = Some((action, value));
                std::mem::swap(self, spare);
            }
        }
        self.work += std::mem::take(&mut spare.work);
        best
    }

    /// Scores the columns of `place` under the belief itself, as observation 0. Returns the best value.
    pub fn stay(
        &mut self,
        compiled: &CompiledModel,
        table: &Table,
        place: ClassAtStep,
        belief: &[(u32, f64)],
    ) -> f64 {
        self.reset(compiled, table);
        self.seen.push(0);
        let sheet = table.sheet(place);
        if sheet.candidates.is_empty() {
            return f64::NEG_INFINITY;
        }
        self.work += 30 + belief.len() * (2 + sheet.strips());
        let sums = &mut self.sums[..sheet.strips()];
        gather(sheet, belief, sums) + table.unit * f64::from(top_score(sums))
    }

    /// The scores after an observation, already weighted by its probability, one for each column.
    pub fn scores(&self, observation: u32, sheet: &Sheet) -> &[f32] {
        &bytemuck::cast_slice(self.strips(observation, sheet))[..sheet.candidates.len()]
    }

    pub fn strips(&self, observation: u32, sheet: &Sheet) -> &[Strip] {
        &self.sums[observation as usize * self.stride..][..sheet.strips()]
    }

    pub fn chance(&self, observation: u32) -> f64 {
        f64::from(self.chances[observation as usize])
    }

    /// The best `allowed` column for an observation that was not expected, when every state that
    /// gives it is taken to be as likely as any other.
    pub fn fallback(
        &mut self,
        compiled: &CompiledModel,
        table: &Table,
        place: ClassAtStep,
        action: u32,
        observation: u32,
        allowed: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        self.stay(
            compiled,
            table,
            place,
            compiled.actions[action as usize]
                .columns
                .row(observation as usize),
        );
        let scores = self.scores(0, table.sheet(place));
        let allowed_columns = (0..scores.len()).rev().filter(|&column| allowed(column));
        allowed_columns.max_by(|&a, &b| scores[a].total_cmp(&scores[b]))
    }
}
