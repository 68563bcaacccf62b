//! The values of many nodes side by side, so that one pass over a belief scores them all.

use crate::controller::chain::{Cell, ClassAtStep, CompiledModel, EvaluatedGraph};
use crate::numeric::simd::{LANES, Pack, STRIP, Strip, add_scaled, flat, raise};

/// Fills the columns past the last, so that they never win.
const PADDING: f32 = -1e30;

/// The candidates at one place, each a column with a value for every state of the class.
#[derive(Clone, Debug, Default)]
pub(super) struct Sheet {
    pub first_state: usize,
    packs: usize,
    /// What each column stands for. The graph's own nodes come first, in order.
    pub candidates: Vec<u32>,
    /// How many columns are nodes of the graph.
    pub own: usize,
    /// `[column][pack]`
    vectors: Vec<Pack>,
    /// `[state]`: the best value, which the scores leave out to keep their precision.
    pub base: Vec<f64>,
    /// Strips in a row of `scores`.
    pub stride: usize,
    /// `[state][column]`: (value − base) / unit
    pub scores: Vec<Strip>,
}

impl Sheet {
    pub fn vector(&self, column: usize) -> &[Pack] {
        &self.vectors[column * self.packs..][..self.packs]
    }

    /// The column of one of the graph's nodes.
    pub fn column_of(&self, node: u32) -> Option<usize> {
        self.candidates[..self.own].binary_search(&node).ok()
    }

    /// The strips of a row that hold columns.
    pub fn strips(&self) -> usize {
        self.candidates.len().div_ceil(STRIP)
    }

    /// Adds a column of zeros, to be filled and then [scored](Self::score).
    pub fn add(&mut self, candidate: u32) -> &mut [Pack] {
        self.candidates.push(candidate);
        let first = self.vectors.len();
        self.vectors.resize(first + self.packs, Pack::ZERO);
        &mut self.vectors[first..]
    }

    /// Writes the scores of the columns from `first` on, and returns the work done.
    pub fn score(&mut self, mut first: usize, unit: f64) -> usize {
        if self.strips() > self.stride {
            self.stride = if self.stride == 0 {
                self.strips()
            } else {
                self.strips().max(2 * self.stride)
            };
            self.scores = vec![Strip([PADDING; STRIP]); self.stride * self.packs * LANES];
            let mut best = self.vector(0).to_vec();
            self.vectors
                .chunks_exact(self.packs)
                .for_each(|vector| raise(&mut best, vector));
            self.base = flat(&best).to_vec();
            first = 0;
        }
        let (scores, scale) = (
            bytemuck::cast_slice_mut::<Strip, f32>(&mut self.scores),
            1.0 / unit,
        );
        let width = self.stride * STRIP;
        for pack in 0..if width == 0 { 0 } else { self.packs } {
            let rows = &mut scores[pack * LANES * width..][..LANES * width];
            let base = &self.base[pack * LANES..][..LANES];
            for column in first..self.candidates.len() {
                let values = &self.vectors[column * self.packs + pack].0;
                for lane in 0..LANES {
                    rows[lane * width + column] = ((values[lane] - base[lane]) * scale) as f32;
                }
            }
        }
        (self.candidates.len() - first) * self.packs * 2 * LANES
    }
}

/// A sheet for every place.
#[derive(Clone, Debug)]
pub(super) struct ValueTable {
    sheets: Vec<Sheet>,
    classes: usize,
    /// The value of one unit of score.
    pub unit: f64,
    /// The weight of each payoff in the values.
    pub weights: Vec<f64>,
    /// The most strips that any sheet has.
    pub strips: usize,
    pub work: usize,
}

impl ValueTable {
    /// With no columns. `sizes` holds the largest total of each payoff.
    pub fn empty(compiled: &CompiledModel, weights: Vec<f64>, sizes: &[f64]) -> Self {
        let sheet = |class: usize| Sheet {
            first_state: compiled.first_state(class as u32),
            packs: compiled.classes[class].len(),
            ..Sheet::default()
        };
        let classes = compiled.classes.len();
        Self {
            sheets: (0..compiled.steps() * classes)
                .map(|index| sheet(index % classes))
                .collect(),
            classes,
            unit: score_unit(&weights, sizes),
            weights,
            strips: 1,
            work: 0,
        }
    }

    /// Adds a column for each of the point's cells that is `wanted`.
    pub fn with_cells(mut self, point: &EvaluatedGraph, wanted: impl Fn(&Cell) -> bool) -> Self {
        let mut cells: Vec<&Cell> = point
            .cells
            .cells
            .iter()
            .filter(|cell| wanted(cell))
            .collect();
        cells.sort_unstable_by_key(|cell| (self.index(cell.place), cell.node));
        for group in cells.chunk_by(|a, b| a.place == b.place) {
            let index = self.index(group[0].place);
            let sheet = &mut self.sheets[index];
            sheet.vectors.reserve(group.len() * sheet.packs);
            for cell in group {
                blend(point, cell, &self.weights, sheet.add(cell.node));
            }
            sheet.own = group.len();
            self.score(group[0].place, 0);
        }
        self
    }

    /// Adds a column.
    pub fn push(&mut self, place: ClassAtStep, candidate: u32, values: &[Pack]) {
        let index = self.index(place);
        self.sheets[index].add(candidate).copy_from_slice(values);
        self.score(place, self.sheets[index].candidates.len() - 1);
    }

    fn score(&mut self, place: ClassAtStep, first: usize) {
        let index = self.index(place);
        self.work += self.sheets[index].score(first, self.unit);
        self.strips = self.strips.max(self.sheets[index].strips());
    }

    pub fn len(&self) -> usize {
        self.sheets.len()
    }

    #[inline(always)]
    pub fn index(&self, place: ClassAtStep) -> usize {
        place.step as usize * self.classes + place.class as usize
    }

    #[inline(always)]
    pub fn sheet(&self, place: ClassAtStep) -> &Sheet {
        &self.sheets[self.index(place)]
    }
}

/// sum += Σₖ weightsₖ Vₖ(cell)
pub(super) fn blend(point: &EvaluatedGraph, cell: &Cell, weights: &[f64], sum: &mut [Pack]) {
    for (payoff, &weight) in weights
        .iter()
        .enumerate()
        .filter(|(_, weight)| **weight != 0.0)
    {
        add_scaled(sum, weight, point.values(payoff, cell));
    }
}

/// The order of magnitude of a weighted sum of payoffs that have these `sizes`.
pub(super) fn score_unit(weights: &[f64], sizes: &[f64]) -> f64 {
    let unit: f64 = weights
        .iter()
        .zip(sizes)
        .map(|(weight, size)| weight.abs() * size)
        .sum();
    if unit > 0.0 { unit } else { 1.0 }
}

/// The weights of the Lagrangian r − λᵀc.
pub(super) fn lagrangian(prices: impl IntoIterator<Item = f64>) -> Vec<f64> {
    std::iter::once(1.0)
        .chain(prices.into_iter().map(|price| -price))
        .collect()
}

/// The first column with the largest score, if there are any columns.
pub(super) fn best_column(scores: &[f32]) -> Option<usize> {
    let (mut best, mut top) = (0, *scores.first()?);
    for (column, &score) in scores.iter().enumerate() {
        if score > top {
            (best, top) = (column, score);
        }
    }
    Some(best)
}
