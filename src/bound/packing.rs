//! The revised simplex method for a small packing program: maximise g·w subject to Aw ≤ 1 and w ≥ 0, with A ≥ 0.
//!
//! Columns may be added between solves. A column of the inverse basis differs from the identity's only once its
//! row has been a pivot row, so only those are stored: about as many as there are columns in the solution.

use pulp::Simd;

use crate::numeric::simd::{LANES, Pack, flat, flat_mut, vectorised};

/// The least entry that is pivoted on. The largest entry of a column is 1.
const LEAST_PIVOT: f64 = 1e-9;
/// The right sides are lowered by different amounts up to this, which breaks ties and so prevents cycling.
const PERTURBATION: f64 = 1e-11;
/// No column: a slack variable.
const SLACK: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub(super) struct PackingProgram {
    /// The packs in a column.
    packs: usize,
    /// `[column][pack]`
    columns: Vec<Pack>,
    /// `[column]`
    gains: Vec<f64>,
    /// The value of the basic variable of each row.
    basic_values: Vec<Pack>,
    /// The rows that have been pivot rows.
    rows: Vec<PivotRow>,
    /// `[pivot row][pack]`: its column of the inverse basis.
    inverse: Vec<Pack>,
    /// The entering column, times the inverse basis.
    direction: Vec<Pack>,
    /// `[column]`
    reduced: Vec<f64>,
    /// Counted work, about a nanosecond a unit.
    pub work: u64,
}

#[derive(Clone, Copy, Debug)]
struct PivotRow {
    row: usize,
    /// The dual price of its constraint.
    price: f64,
    /// Its basic variable: a column, or [`SLACK`].
    basic: u32,
}

/// The variable that enters the basis.
#[derive(Clone, Copy)]
enum Entering {
    Column(usize),
    /// The slack of the pivot row with this index.
    Slack(usize),
}

impl PackingProgram {
    /// Starts again, with so many constraints and no column.
    pub fn reset(&mut self, constraints: usize) {
        self.packs = constraints.div_ceil(LANES);
        self.columns.clear();
        self.gains.clear();
        self.rows.clear();
        self.inverse.clear();
        self.direction.resize(self.packs, Pack::ZERO);
        self.basic_values.resize(self.packs, Pack::ZERO);
        for (row, value) in flat_mut(&mut self.basic_values).iter_mut().enumerate() {
            *value = 1.0 - PERTURBATION / 1024.0 * (row * 397 % 1024) as f64;
        }
    }

    /// Adds the column that `fill` writes over zeros. It returns the gain, or `None` to add nothing after all.
    pub fn add_column(&mut self, fill: impl FnOnce(&mut [f64]) -> Option<f64>) {
        let first = self.columns.len();
        self.columns.resize(first + self.packs, Pack::ZERO);
        match fill(flat_mut(&mut self.columns[first..])) {
            Some(gain) => self.gains.push(gain),
            None => self.columns.truncate(first),
        }
    }

    pub fn column(&self, column: usize) -> &[Pack] {
        &self.columns[column * self.packs..][..self.packs]
    }

    /// Pivots until no variable gains more than `tolerance` for each unit, or `most_pivots` times.
    pub fn solve(&mut self, tolerance: f64, most_pivots: usize) {
        pivot_to_optimum(self, tolerance, most_pivots);
    }

    /// The columns with a positive weight. Rounding may leave them slightly outside the constraints.
    pub fn solution(&self) -> impl Iterator<Item = (usize, f64)> {
        let basic = self.rows.iter().filter(|row| row.basic != SLACK);
        basic
            .map(|row| (row.basic as usize, flat(&self.basic_values)[row.row]))
            .filter(|entry| entry.1 > 0.0)
    }

    /// g·w
    pub fn objective(&self) -> f64 {
        self.solution().map(|(j, w)| w * self.gains[j]).sum()
    }

    /// The dual prices of the constraints that have any.
    pub fn prices(&self) -> impl Iterator<Item = (usize, f64)> {
        self.rows.iter().map(|row| (row.row, row.price.max(0.0)))
    }

    /// Dantzig's rule: the variable with the largest reduced gain, and that gain.
    #[inline(always)]
    fn choose_entering(&mut self, tolerance: f64) -> Option<(Entering, f64)> {
        let (mut entering, mut top) = (None, tolerance);
        self.reduced.clone_from(&self.gains);
        let (columns, height) = (flat(&self.columns), self.packs * LANES);
        for (index, row) in self.rows.iter().enumerate() {
            if row.price != 0.0 {
                for (reduced, column) in self.reduced.iter_mut().zip(columns.chunks_exact(height)) {
                    *reduced -= row.price * column[row.row];
                }
            }
            if -row.price > top {
                (entering, top) = (Some(Entering::Slack(index)), -row.price);
            }
        }
        for (column, &reduced) in self.reduced.iter().enumerate() {
            if reduced > top {
                (entering, top) = (Some(Entering::Column(column)), reduced);
            }
        }
        Some((entering?, top))
    }

    #[inline(always)]
    fn find_direction(&mut self, simd: impl Simd, entering: Entering) {
        let packs = self.packs;
        match entering {
            Entering::Slack(index) => {
                (self.direction).copy_from_slice(&self.inverse[index * packs..][..packs]);
            }
            Entering::Column(column) => {
                let column = &self.columns[column * packs..][..packs];
                self.direction.copy_from_slice(column);
                for row in &self.rows {
                    flat_mut(&mut self.direction)[row.row] = 0.0;
                }
                for (row, inverse) in self.rows.iter().zip(self.inverse.chunks_exact(packs)) {
                    add_multiple(simd, &mut self.direction, flat(column)[row.row], inverse);
                }
            }
        }
    }

    /// The row whose basic variable reaches 0 first.
    #[inline(always)]
    fn choose_leaving(&self) -> Option<usize> {
        let (mut rates, mut packs) = ([0.0; LANES], [0; LANES]);
        for (pack, (fall, value)) in self.direction.iter().zip(&self.basic_values).enumerate() {
            for lane in 0..LANES {
                let rate = fall.0[lane] / value.0[lane].max(1e-30);
                let is_first = (fall.0[lane] > LEAST_PIVOT) & (rate > rates[lane]);
                rates[lane] = if is_first { rate } else { rates[lane] };
                packs[lane] = if is_first { pack } else { packs[lane] };
            }
        }
        let lane = (1..LANES).fold(0, |top, k| if rates[k] > rates[top] { k } else { top });
        (rates[lane] > 0.0).then_some(packs[lane] * LANES + lane)
    }

    #[inline(always)]
    fn pivot(&mut self, simd: impl Simd, entering: Entering, reduced: f64, leaving: usize) {
        let known = self.rows.iter().position(|row| row.row == leaving);
        let index = known.unwrap_or(self.rows.len());
        if known.is_none() {
            self.rows.push(PivotRow {
                row: leaving,
                price: 0.0,
                basic: SLACK,
            });
            self.inverse.resize((index + 1) * self.packs, Pack::ZERO);
            flat_mut(&mut self.inverse[index * self.packs..])[leaving] = 1.0;
        }
        self.rows[index].basic = match entering {
            Entering::Column(column) => column as u32,
            Entering::Slack(_) => SLACK,
        };
        let scale = 1.0 / flat(&self.direction)[leaving];
        // With this entry, one multiple of the direction also divides the pivot row by the pivot.
        flat_mut(&mut self.direction)[leaving] -= 1.0;
        for (row, inverse) in (self.rows.iter_mut()).zip(self.inverse.chunks_exact_mut(self.packs))
        {
            let amount = scale * flat(inverse)[leaving];
            add_multiple(simd, inverse, -amount, &self.direction);
            row.price += reduced * amount;
        }
        let amount = scale * flat(&self.basic_values)[leaving].max(0.0);
        add_multiple(simd, &mut self.basic_values, -amount, &self.direction);
        let sizes = self.packs + self.gains.len() / 2;
        self.work += (40 + 4 * self.packs + self.rows.len() * (6 + sizes)) as u64;
    }
}

/// y ← y + factor · x
#[inline(always)]
fn add_multiple(simd: impl Simd, y: &mut [Pack], factor: f64, x: &[Pack]) {
    if factor != 0.0 {
        for (y, x) in y.iter_mut().zip(x) {
            *y = y.plus_scaled(simd, factor, x);
        }
    }
}

vectorised! {
    fn pivot_to_optimum(simd, program: &mut PackingProgram, tolerance: f64, most_pivots: usize) {
        for _ in 0..most_pivots {
            let Some((entering, reduced)) = program.choose_entering(tolerance) else {
                return;
            };
            program.find_direction(simd, entering);
            let Some(leaving) = program.choose_leaving() else {
                return;
            };
            program.pivot(simd, entering, reduced, leaving);
        }
    }
}
