//! Finding the best of thousands of value vectors under a belief.
//!
//! The vectors are stored sixteen side by side, so that one pass over a belief scores a whole strip of
//! them. Above them lies one more level of the same shape, which holds each strip's largest value in
//! each state. Scoring that level bounds sixteen strips at once, and in a large model, where most nodes
//! are made for other states, it rules out nearly all of them.

use crate::numeric::simd::{LANES, Pack, STRIP, Strip, vectorised};

/// The score of a column that holds no node. It never wins, and sums of it stay finite.
const ABSENT: f32 = -1e30;
/// Strips that are scored in one pass over a belief: enough independent sums to keep the adders busy.
const BATCH: usize = 4;

/// A node, and its value under some belief in units of score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Scored {
    pub node: u32,
    pub score: f32,
}

impl Scored {
    const NONE: Self = Self {
        node: u32::MAX,
        score: 0.1 * ABSENT,
    };

    pub fn exists(self) -> bool {
        self.node != u32::MAX
    }
}

/// The outcome of a search among the columns.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ranking {
    pub best: Scored,
    pub second: Scored,
    /// The score of the column that the search was asked about, or else the best.
    pub incumbent: f32,
}

/// The value vectors of the nodes of one class at one step, in single precision.
#[derive(Clone, Debug, Default)]
pub(super) struct ScoreMatrix {
    states: usize,
    /// `[column]`
    nodes: Vec<u32>,
    /// `[strip][state]`
    scores: Vec<Strip>,
    /// `[strip / 16][state]`: the largest score of each strip.
    maxima: Vec<Strip>,
    /// `[strip]`: 0 for a column that holds a node, and otherwise [`ABSENT`].
    masks: Vec<Strip>,
}

impl ScoreMatrix {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Removes every column, and keeps the memory.
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.masks.clear();
    }

    /// Adds a column for each (node, values) pair, less `origin` and scaled by `factor`. Returns the first new column.
    pub fn extend(&mut self, columns: &[(u32, &[Pack])], origin: f64, factor: f64) -> usize {
        let (first, mut rest) = (self.nodes.len(), columns);
        while let Some((_, values)) = rest.first() {
            self.states = values.len() * LANES;
            let (strip, lane) = (self.nodes.len() / STRIP, self.nodes.len() % STRIP);
            if lane == 0 {
                self.masks.push(Strip([ABSENT; STRIP]));
                let grow = |rows: &mut Vec<Strip>, count: usize| {
                    rows.resize(rows.len().max(count * self.states), Strip::default());
                };
                grow(&mut self.scores, strip + 1);
                grow(&mut self.maxima, strip / STRIP + 1);
            }
            let batch;
            (batch, rest) = rest.split_at(rest.len().min(STRIP - lane));
            transpose(self, batch, origin, factor);
            self.masks[strip].0[lane..][..batch.len()].fill(0.0);
            self.nodes.extend(batch.iter().map(|column| column.0));
        }
        first
    }

    /// Takes a column out of the running.
    pub fn remove(&mut self, column: usize) {
        self.masks[column / STRIP].0[column % STRIP] = ABSENT;
    }

    /// The two best columns under `belief`, whose states are counted from the first of the class, and the
    /// score of the column `incumbent`.
    pub fn rank(
        &self,
        belief: &[(u32, f32)],
        incumbent: Option<usize>,
        bounds: &mut Vec<Strip>,
        work: &mut usize,
    ) -> Ranking {
        rank(self, belief, incumbent, bounds, work)
    }
}

vectorised! {
    /// Writes the next columns, which all lie in one strip.
    fn transpose(simd, matrix: &mut ScoreMatrix, columns: &[(u32, &[Pack])], origin: f64, factor: f64) {
        let (strip, first) = (matrix.nodes.len() / STRIP, matrix.nodes.len() % STRIP);
        let narrow = |value: f64| (((value - origin) * factor) as f32).max(1e-3 * ABSENT);
        let scores = matrix.scores[strip * matrix.states..][..matrix.states].as_chunks_mut::<LANES>().0;
        let maxima = matrix.maxima[strip / STRIP * matrix.states..][..matrix.states].as_chunks_mut::<LANES>().0;
        for (pack, (scores, maxima)) in scores.iter_mut().zip(maxima).enumerate() {
            let mut top = columns[0].1[pack];
            for (lane, (_, values)) in (first..STRIP).zip(columns) {
                top = top.max(simd, &values[pack]);
                for (row, value) in scores.iter_mut().zip(values[pack].0.map(narrow)) {
                    row.0[lane] = value;
                }
            }
            for (row, top) in maxima.iter_mut().zip(top.0.map(narrow)) {
                let known = &mut row.0[strip % STRIP];
                *known = if first == 0 { top } else { known.max(top) };
            }
        }
    }
}

/// Σₛ b(s) · row(s), for [`BATCH`] of the blocks of `states` rows.
#[inline(always)]
fn weigh(
    simd: impl pulp::Simd,
    rows: &[Strip],
    states: usize,
    blocks: [usize; BATCH],
    belief: &[(u32, f32)],
) -> [Strip; BATCH] {
    let blocks = blocks.map(|block| &rows[block * states..][..states]);
    let mut sums = [Strip::default(); BATCH];
    for &(state, share) in belief {
        for k in 0..BATCH {
            sums[k] = sums[k].plus_scaled(simd, share, &blocks[k][state as usize]);
        }
    }
    sums
}

vectorised! {
    fn rank(simd, matrix: &ScoreMatrix, belief: &[(u32, f32)], incumbent: Option<usize>, bounds: &mut Vec<Strip>, work: &mut usize) -> Ranking {
        let (strips, states) = (matrix.masks.len(), matrix.states);
        let groups = strips.div_ceil(STRIP);
        bounds.clear();
        if strips <= BATCH {
            bounds.push(Strip([f32::MAX; STRIP]));
        }
        while bounds.len() < groups {
            let blocks = std::array::from_fn(|k| (bounds.len() + k).min(groups - 1));
            bounds.extend(weigh(simd, &matrix.maxima, states, blocks, belief));
            *work += 20 + 2 * belief.len();
        }
        let bounds = &mut bytemuck::cast_slice_mut::<Strip, f32>(bounds)[..strips];
        let mut ranking = Ranking { best: Scored::NONE, second: Scored::NONE, incumbent: 0.0 };
        // The likeliest winner goes first, so that the others have a high score to beat.
        let highest = || (0..strips).max_by(|&a, &b| bounds[a].total_cmp(&bounds[b]));
        let mut lead = incumbent.map(|column| column / STRIP).or_else(highest);
        let mut next = 0;
        loop {
            let (mut batch, mut count) = ([0; BATCH], 0);
            if let Some(strip) = lead.take() {
                (batch, count, bounds[strip]) = ([strip; BATCH], 1, ABSENT);
            }
            while next < strips && count < BATCH && (strips <= BATCH || ranking.best.exists() || count == 0) {
                if bounds[next] > ranking.second.score {
                    batch[count..].fill(next);
                    count += 1;
                }
                next += 1;
            }
            if count == 0 {
                break;
            }
            *work += 40 + 3 * belief.len();
            for (&strip, sums) in batch[..count].iter().zip(weigh(simd, &matrix.scores, states, batch, belief)) {
                if let Some(column) = incumbent.filter(|column| column / STRIP == strip) {
                    ranking.incumbent = sums.0[column % STRIP];
                }
                let sums = sums.plus_scaled(simd, 1.0, &matrix.masks[strip]);
                if Strip::top(simd, &[sums]) > ranking.second.score {
                    for (&node, score) in matrix.nodes[strip * STRIP..].iter().zip(sums.0) {
                        ranking.offer(Scored { node, score });
                    }
                }
            }
        }
        if incumbent.is_none() {
            ranking.incumbent = ranking.best.score;
        }
        ranking
    }
}

impl Ranking {
    #[inline(always)]
    fn offer(&mut self, other: Scored) {
        if other.score > self.best.score {
            (self.best, self.second) = (other, self.best);
        } else if other.score > self.second.score {
            self.second = other;
        }
    }
}
