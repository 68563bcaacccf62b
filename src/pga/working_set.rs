//! The blocks of θ that one step may move, with their derivatives.

use std::ops::Range;

use super::tuning::{OUTLYING_COST, OUTLYING_LOSS, PROHIBITIVE_COST};

/// The objective and the constraints at one point.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    /// f(θ), to be maximised.
    pub objective: f64,
    /// Each hᵢ(θ).
    pub constraints: Vec<f64>,
}

/// Blocks of entries, each entry with its probability and its *conditional values* q.
///
/// A block has a weight w ≥ 0, its part of the metric W, and the gradient of f or hᵢ on it is w·q.
/// For the Euclidean metric give w = 1 and q = ∇. A block of weight 0 takes no part in the
/// quadratic program, and afterwards follows its conditional values at the step's prices.
#[derive(Clone, Debug, Default)]
pub struct WorkingSet {
    constraints: usize,
    /// The first entry of each block.
    firsts: Vec<usize>,
    /// `[block]`
    pub(crate) weights: Vec<f64>,
    /// `[entry]`
    pub(crate) theta: Vec<f64>,
    /// q of the objective, `[entry]`.
    pub(crate) gains: Vec<f64>,
    /// q of the constraints, `[entry][constraint]`.
    pub(crate) slopes: Vec<f64>,
    /// The size of each cost if some entry is an outlier for one, and otherwise empty.
    pub(super) cost_sizes: Vec<f64>,
}

impl WorkingSet {
    /// An empty set for a problem with this many constraints.
    pub fn new(constraints: usize) -> Self {
        Self {
            constraints,
            ..Self::default()
        }
    }

    /// Starts a block; the entries pushed next belong to it, and their probabilities sum to 1.
    pub fn begin_block(&mut self, weight: f64) {
        self.firsts.push(self.theta.len());
        self.weights.push(weight);
    }

    /// Adds an entry with its conditional values for the objective and for each constraint. An
    /// entry with probability 0 and an objective of −∞ stays at 0.
    ///
    /// # Panics
    /// If no block has begun, or `constraints` has the wrong length.
    pub fn push(&mut self, probability: f64, objective: f64, constraints: &[f64]) {
        assert!(!self.firsts.is_empty(), "push before begin_block");
        assert_eq!(
            constraints.len(),
            self.constraints,
            "one value a constraint"
        );
        self.theta.push(probability);
        self.gains.push(objective);
        self.slopes.extend_from_slice(constraints);
    }

    /// The probabilities, in the order pushed.
    pub fn theta(&self) -> &[f64] {
        &self.theta
    }

    /// The first-order change of f and each hᵢ when the probabilities become `theta`.
    pub fn predict(&self, theta: &[f64]) -> Values {
        let mut change = Values {
            objective: 0.0,
            constraints: vec![0.0; self.constraints],
        };
        for (weight, entries) in self.blocks() {
            for entry in entries.filter(|&entry| theta[entry] != self.theta[entry]) {
                let shift = weight * (theta[entry] - self.theta[entry]);
                change.objective += shift * self.gains[entry];
                for (sum, slope) in change.constraints.iter_mut().zip(self.slopes_of(entry)) {
                    *sum += shift * slope;
                }
            }
        }
        change
    }

    pub(crate) fn constraints(&self) -> usize {
        self.constraints
    }

    pub(crate) fn slopes_of(&self, entry: usize) -> &[f64] {
        &self.slopes[entry * self.constraints..][..self.constraints]
    }

    /// The weight and the entries of each block.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = (f64, Range<usize>)> {
        (0..self.firsts.len()).map(|block| (self.weights[block], self.entries(block)))
    }

    fn entries(&self, block: usize) -> Range<usize> {
        let end = self.firsts.get(block + 1).copied();
        self.firsts[block]..end.unwrap_or(self.theta.len())
    }

    pub(crate) fn clear(&mut self) {
        self.firsts.clear();
        self.weights.clear();
        self.theta.clear();
        self.gains.clear();
        self.slopes.clear();
        self.cost_sizes.clear();
    }

    /// Subtracts each block's mean under θ from its conditional values. No step changes, since a
    /// block's sum is fixed, but long steps keep their precision and ∇hᵢᵀθ becomes 0.
    pub(crate) fn centre(&mut self) {
        let width = self.constraints;
        let mut means = vec![0.0; width];
        for block in 0..self.firsts.len() {
            let entries = self.entries(block);
            let mut mean_gain = 0.0;
            means.fill(0.0);
            for entry in entries.clone().filter(|&entry| self.theta[entry] != 0.0) {
                mean_gain += self.theta[entry] * self.gains[entry];
                for (mean, slope) in means.iter_mut().zip(self.slopes_of(entry)) {
                    *mean += self.theta[entry] * slope;
                }
            }
            for entry in entries {
                self.gains[entry] -= mean_gain;
                for (slope, mean) in self.slopes[entry * width..].iter_mut().zip(&means) {
                    *slope -= mean;
                }
            }
        }
    }

    /// How far one step could move f and each hᵢ of a centred set: Σ_blocks w · max |q|.
    ///
    /// Models forbid an action with a reward of −1e12 or a cost of 1e15, and steps scaled to such an
    /// entry would be useless for the others. So an unused entry that is an outlier on the harmful side
    /// counts only as much as the total's own size, and one with a prohibitive cost is kept at 0.
    pub(super) fn spreads(&mut self, totals: &Values, budgets: &[f64]) -> Values {
        let width = self.constraints;
        let mut constraints = Vec::with_capacity(width);
        for (i, (total, budget)) in totals.constraints.iter().zip(budgets).enumerate() {
            let harm = |entry: usize| self.slopes[entry * width + i];
            let (spread, size) = self.spread(harm, total.abs().max(budget.abs()), OUTLYING_COST);
            constraints.push(spread);
            if size.is_finite() {
                self.cost_sizes.resize(width, f64::INFINITY);
                self.cost_sizes[i] = size;
                self.forbid_above(i, PROHIBITIVE_COST * size);
            }
        }
        let (objective, _) = self.spread(
            |entry| -self.gains[entry],
            totals.objective.abs(),
            OUTLYING_LOSS,
        );
        Values {
            objective,
            constraints,
        }
    }

    /// One total's spread, and the size that outliers were measured against, or ∞ if there are none.
    fn spread(&self, harm: impl Fn(usize) -> f64, total: f64, outlying: f64) -> (f64, f64) {
        let sum_of_largest = |size: f64| -> (f64, bool) {
            let (mut sum, mut outliers) = (0.0, false);
            for (weight, entries) in self.blocks() {
                let mut largest = 0.0;
                for entry in entries {
                    let mut change = weight * harm(entry);
                    if change > outlying * size && self.theta[entry] == 0.0 {
                        (change, outliers) = (size, true);
                    }
                    if change.abs() > largest && change.is_finite() {
                        largest = change.abs();
                    }
                }
                sum += largest;
            }
            (sum, outliers)
        };
        if let (spread, false) = sum_of_largest(total) {
            return (spread, f64::INFINITY);
        }
        // A total may be near 0 by chance, so its size is at least the median change.
        let mut changes: Vec<f64> = self
            .blocks()
            .flat_map(|(weight, entries)| entries.map(move |entry| (weight, entry)))
            .map(|(weight, entry)| weight * harm(entry).abs())
            .filter(|change| change.is_normal())
            .collect();
        let size = match changes.len().checked_sub(1) {
            Some(last) => total.max(*changes.select_nth_unstable_by(last / 2, f64::total_cmp).1),
            None => total,
        };
        (sum_of_largest(size).0, size)
    }

    fn forbid_above(&mut self, constraint: usize, limit: f64) {
        for block in 0..self.firsts.len() {
            for entry in self.entries(block) {
                let change = self.weights[block] * self.slopes_of(entry)[constraint];
                if change > limit && self.theta[entry] == 0.0 {
                    self.gains[entry] = f64::NEG_INFINITY;
                }
            }
        }
    }

    /// Visits each constraint's slope on each entry, with the block's weight. Outliers are cut down
    /// to the size of their cost, as in [`Self::spreads`].
    pub(super) fn for_each_scaled_slope(&self, mut visit: impl FnMut(usize, f64, f64)) {
        for (weight, entries) in self.blocks().filter(|_| self.constraints > 0) {
            for entry in entries {
                let slopes = self.slopes_of(entry).iter().enumerate();
                if self.cost_sizes.is_empty() || self.theta[entry] != 0.0 {
                    slopes.for_each(|(i, &slope)| visit(i, weight, slope));
                    continue;
                }
                for ((i, &slope), size) in slopes.zip(&self.cost_sizes) {
                    let outlier = weight * slope > OUTLYING_COST * size;
                    visit(i, weight, if outlier { size / weight } else { slope });
                }
            }
        }
    }
}
