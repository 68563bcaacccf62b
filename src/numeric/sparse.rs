//! Sparse vectors and matrices as lists of (index, value) pairs, and searches of the graphs that they make.

use nalgebra_sparse::{CooMatrix, CsrMatrix};

/// Probability that no total could show. Dropping it keeps the slow subnormal numbers away.
pub(crate) const NOTHING: f64 = 1e-100;

/// The sum of the values.
#[inline]
pub(crate) fn mass<Index>(entries: &[(Index, f64)]) -> f64 {
    entries.iter().map(|entry| entry.1).sum()
}

/// The nonzero entries of a dense vector.
pub(crate) fn nonzeros(dense: &[f64]) -> Vec<(usize, f64)> {
    let entries = dense.iter().copied().enumerate();
    entries.filter(|entry| entry.1 != 0.0).collect()
}

/// The matrix of (row, column, value) entries. Those in the same place add up.
pub(crate) fn matrix(
    rows: usize,
    columns: usize,
    entries: impl IntoIterator<Item = (usize, usize, f64)>,
) -> CsrMatrix<f64> {
    let mut matrix = CooMatrix::new(rows, columns);
    for (row, column, value) in entries {
        matrix.push(row, column, value);
    }
    CsrMatrix::from(&matrix)
}

/// Marks everything that the `marked` lead to.
pub(crate) fn flood<Next: Iterator<Item = usize>>(
    mut marked: Vec<bool>,
    successors: impl Fn(usize) -> Next,
) -> Vec<bool> {
    let mut waiting: Vec<usize> = (0..marked.len()).filter(|&index| marked[index]).collect();
    while let Some(index) = waiting.pop() {
        successors(index).for_each(|next| {
            if !std::mem::replace(&mut marked[next], true) {
                waiting.push(next);
            }
        });
    }
    marked
}

/// Adds up a sparse vector in time proportional to its entries.
#[derive(Clone, Debug, Default)]
pub(crate) struct Accumulator {
    sums: Vec<f64>,
    touched: Vec<usize>,
}

impl Accumulator {
    pub fn new(size: usize) -> Self {
        Self {
            sums: vec![0.0; size],
            touched: Vec::new(),
        }
    }

    #[inline]
    pub fn add(&mut self, index: usize, amount: f64) {
        let sum = &mut self.sums[index];
        if *sum == 0.0 {
            self.touched.push(index);
        }
        *sum += amount;
    }

    /// Makes the next [`drain`](Self::drain) go in the order of the indices.
    pub fn sort(&mut self) {
        self.touched.sort_unstable();
    }

    /// Yields the nonzero sums and leaves the accumulator empty. It must be run to its end.
    #[inline]
    pub fn drain(&mut self) -> impl Iterator<Item = (usize, f64)> + '_ {
        let sums = &mut self.sums;
        let taken = self.touched.drain(..);
        taken
            .map(|index| (index, std::mem::take(&mut sums[index])))
            .filter(|entry| entry.1 != 0.0)
    }
}

/// Compressed sparse rows for inner loops. Unlike in a [`CsrMatrix`], each column lies beside its
/// value, and a row need not be sorted and may repeat a column.
#[derive(Clone, Debug)]
pub(crate) struct Rows<Index = u32> {
    offsets: Vec<u32>,
    entries: Vec<(Index, f64)>,
}

impl<Index> Default for Rows<Index> {
    fn default() -> Self {
        Self {
            offsets: vec![0],
            entries: Vec::new(),
        }
    }
}

impl<Index, Row: IntoIterator<Item = (Index, f64)>> FromIterator<Row> for Rows<Index> {
    fn from_iter<All: IntoIterator<Item = Row>>(all: All) -> Self {
        let mut rows = Self::default();
        all.into_iter().for_each(|row| rows.push(row));
        rows
    }
}

impl<Index> Rows<Index> {
    pub fn push(&mut self, row: impl IntoIterator<Item = (Index, f64)>) {
        self.entries.extend(row);
        self.offsets.push(self.entries.len() as u32);
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[(Index, f64)] {
        self.rows(row, row + 1)
    }

    /// The entries of the rows from `first` to before `end`.
    #[inline(always)]
    pub fn rows(&self, first: usize, end: usize) -> &[(Index, f64)] {
        &self.entries[self.offsets[first] as usize..self.offsets[end] as usize]
    }

    pub fn entries(&self) -> &[(Index, f64)] {
        &self.entries
    }
}

impl Rows {
    /// One row times a vector.
    #[inline]
    pub fn product(&self, row: usize, vector: &[f64]) -> f64 {
        let entries = self.row(row).iter();
        entries
            .map(|&(column, value)| value * vector[column as usize])
            .sum()
    }

    /// The rows of a square matrix in depth-first postorder, in which one sweep solves a chain without cycles.
    pub fn successors_first(&self) -> Vec<u32> {
        let (mut order, mut seen) = (Vec::with_capacity(self.len()), vec![false; self.len()]);
        let mut path = Vec::new();
        for root in 0..self.len() {
            if !std::mem::replace(&mut seen[root], true) {
                path.push((root, self.row(root).iter()));
            }
            while let Some((node, rest)) = path.last_mut() {
                match rest.map(|entry| entry.0 as usize).find(|&next| !seen[next]) {
                    Some(next) => {
                        seen[next] = true;
                        path.push((next, self.row(next).iter()));
                    }
                    None => {
                        order.push(*node as u32);
                        path.pop();
                    }
                }
            }
        }
        order
    }

    /// The transpose, whose rows are sorted.
    pub fn transpose(&self, columns: usize) -> Self {
        let mut offsets = vec![0_u32; columns + 1];
        for (column, _) in &self.entries {
            offsets[*column as usize + 1] += 1;
        }
        for column in 0..columns {
            offsets[column + 1] += offsets[column];
        }
        let (mut free, mut entries) = (offsets.clone(), self.entries.clone());
        for row in 0..self.len() {
            for &(column, value) in self.row(row) {
                entries[free[column as usize] as usize] = (row as u32, value);
                free[column as usize] += 1;
            }
        }
        Self { offsets, entries }
    }
}
