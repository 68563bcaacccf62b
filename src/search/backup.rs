//! The point-based backup: what each next node is worth after each observation.
//!
//! ```text
//! score(o, x′) = Σₛ′ [Σₛ b(s) T(s′|s,a)] O(o|a,s′) V(x′,s′)
//! Q(b, a)      = b·r(·,a) + γ Σₒ maxₓ′ score(o, x′)
//! ```

use super::table::{Sheet, ValueTable};
use crate::controller::chain::{ClassAtStep, CompiledModel, Prediction};
use crate::numeric::simd::{STRIP, Strip, top_score, vectorised};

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
    fn reset(&mut self, compiled: &CompiledModel, table: &ValueTable) {
        for observation in self.seen.drain(..) {
            self.sums[observation as usize * self.stride..][..self.stride].fill(Strip::default());
            self.chances[observation as usize] = 0.0;
        }
        self.stride = table.strips;
        self.chances
            .resize(compiled.observations().next_multiple_of(STRIP), 0.0);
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
        table: &ValueTable,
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
        table: &ValueTable,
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
        table: &ValueTable,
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
        table: &ValueTable,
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

/// sums += Σ share · row, over `W` strips that stay in registers.
#[inline(always)]
fn scatter<const W: usize>(
    simd: impl pulp::Simd,
    row: &[Strip],
    share: f32,
    observations: &[(u32, f64)],
    sums: &mut [Strip],
    stride: usize,
) {
    let row: [Strip; W] = std::array::from_fn(|k| row[k]);
    for &(observation, probability) in observations {
        let weight = share * probability as f32;
        for (sum, strip) in sums[observation as usize * stride..][..W]
            .iter_mut()
            .zip(&row)
        {
            *sum = sum.plus_scaled(simd, weight, strip);
        }
    }
}

/// Adds up the scores of the arrival, skipping places with no columns. Returns the base value, and
/// whether nothing was skipped.
#[inline(always)]
fn accumulate(
    simd: impl pulp::Simd,
    backup: &mut Backup,
    compiled: &CompiledModel,
    table: &ValueTable,
    step: u32,
    action: u32,
) -> (f64, bool) {
    let (observations, stride) = (
        &compiled.actions[action as usize].observations,
        backup.stride,
    );
    let (mut base, mut complete) = (0.0, true);
    for &(state, share) in &backup.arrival.belief {
        let sheet = table.sheet(ClassAtStep {
            step,
            class: compiled.class_of(state),
        });
        let (local, strips, observations) = (
            state as usize - sheet.first_state,
            sheet.strips(),
            observations.row(state as usize),
        );
        if strips == 0 {
            complete = false;
            continue;
        }
        base += share * sheet.base[local];
        let share = share as f32;
        for &(observation, probability) in observations {
            let chance = &mut backup.chances[observation as usize];
            if *chance == 0.0 {
                backup.seen.push(observation);
            }
            *chance += share * probability as f32 + f32::MIN_POSITIVE;
        }
        let row = &sheet.scores[local * sheet.stride..][..strips];
        for first in (0..strips).step_by(4) {
            let (row, sums) = (&row[first..], &mut backup.sums[first..]);
            match row.len() {
                1 => scatter::<1>(simd, row, share, observations, sums, stride),
                2 => scatter::<2>(simd, row, share, observations, sums, stride),
                3 => scatter::<3>(simd, row, share, observations, sums, stride),
                _ => scatter::<4>(simd, row, share, observations, sums, stride),
            }
        }
        backup.work += 4 + observations.len() * (2 + strips) / 3;
    }
    (base, complete)
}

/// Observations in one tile of the dense product.
const TILE: usize = 4;

/// The scores of `TILE` observations on `W` strips, summed in registers over the whole arrival.
#[inline(always)]
fn tile<const W: usize>(
    simd: impl pulp::Simd,
    backup: &mut Backup,
    sheet: &Sheet,
    first_observation: usize,
    first_strip: usize,
) {
    let mut sums = [[Strip::default(); W]; TILE];
    let weights =
        bytemuck::cast_slice::<Strip, f32>(&backup.weights).chunks_exact(backup.chances.len());
    for (&(state, _), weights) in backup.arrival.belief.iter().zip(weights) {
        let row = &sheet.scores[state as usize * sheet.stride + first_strip..][..W];
        let weights = &weights[first_observation..][..TILE];
        for o in 0..TILE {
            for k in 0..W {
                sums[o][k] = sums[o][k].plus_scaled(simd, weights[o], &row[k]);
            }
        }
    }
    for (o, sums) in sums.iter().enumerate() {
        backup.sums[(first_observation + o) * backup.stride + first_strip..][..W]
            .copy_from_slice(sums);
    }
}

/// [`accumulate`] as a dense matrix product, for one class whose states give most observations.
#[inline(always)]
fn accumulate_dense(
    simd: impl pulp::Simd,
    backup: &mut Backup,
    sheet: &Sheet,
    observations: &[Strip],
) -> (f64, bool) {
    let (width, strips) = (backup.chances.len() / STRIP, sheet.strips());
    if strips == 0 {
        return (0.0, backup.arrival.belief.is_empty());
    }
    let mut base = 0.0;
    backup.weights.resize(
        backup
            .weights
            .len()
            .max(width * backup.arrival.belief.len()),
        Strip::default(),
    );
    for (&(state, share), weights) in backup
        .arrival
        .belief
        .iter()
        .zip(backup.weights.chunks_exact_mut(width))
    {
        base += share * sheet.base[state as usize];
        let chances = backup.chances.as_chunks_mut::<STRIP>().0;
        for ((weight, sight), chance) in weights
            .iter_mut()
            .zip(&observations[state as usize * width..])
            .zip(chances)
        {
            *weight = Strip::default().plus_scaled(simd, share as f32, sight);
            *chance = Strip(*chance).plus_scaled(simd, 1.0, weight).0;
        }
    }
    for first in (0..backup.chances.len()).step_by(TILE) {
        let seen = backup.seen.len();
        backup.seen.extend(
            (first..first + TILE)
                .filter(|&o| backup.chances[o] > 0.0)
                .map(|o| o as u32),
        );
        for strip in (0..if backup.seen.len() > seen { strips } else { 0 }).step_by(4) {
            match strips - strip {
                1 => tile::<1>(simd, backup, sheet, first, strip),
                2 => tile::<2>(simd, backup, sheet, first, strip),
                3 => tile::<3>(simd, backup, sheet, first, strip),
                _ => tile::<4>(simd, backup, sheet, first, strip),
            }
        }
    }
    backup.work += backup.arrival.belief.len()
        * (3 + backup.seen.len().next_multiple_of(TILE) * (1 + strips) / 7);
    (base, true)
}

vectorised! {
    /// Σₒ maxₓ′ score(o, x′)
    fn spread(simd, backup: &mut Backup, compiled: &CompiledModel, table: &ValueTable, step: u32, belief: &[(u32, f64)], action: u32) -> Option<f64> {
        backup.work += backup.arrival.advance(compiled, belief, action);
        let (base, complete) = match &compiled.actions[action as usize].dense_observations {
            Some(observations) => accumulate_dense(simd, backup, table.sheet(ClassAtStep { step, class: 0 }), observations),
            None => accumulate(simd, backup, compiled, table, step, action),
        };
        let mut regret = 0.0;
        for &observation in &backup.seen {
            let class = compiled.class_after(action, observation).unwrap_or_default();
            regret += f64::from(Strip::top(simd, backup.strips(observation, table.sheet(ClassAtStep { step, class }))));
        }
        backup.work += 10 * backup.seen.len();
        complete.then_some(base + table.unit * regret)
    }
}

vectorised! {
    /// sums += Σₛ b(s) · scores(s), and returns the base value.
    fn gather(simd, sheet: &Sheet, belief: &[(u32, f64)], sums: &mut [Strip]) -> f64 {
        let mut base = 0.0;
        for &(state, share) in belief {
            let local = state as usize - sheet.first_state;
            base += share * sheet.base[local];
            for (sum, strip) in sums.iter_mut().zip(&sheet.scores[local * sheet.stride..]) {
                *sum = sum.plus_scaled(simd, share as f32, strip);
            }
        }
        base
    }
}
