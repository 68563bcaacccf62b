//! Transition or observation probabilities, from overlapping entries to one sparse matrix an action.
//!
//! Entries are only recorded as they arrive. Their expanded size is therefore known, and can be
//! refused, before any wildcard is expanded.

use nalgebra_sparse::CsrMatrix;
use rustc_hash::FxHashMap;

use crate::error::ensure;
use crate::model::dynamics::row as row_of;
use crate::model::limits;
use crate::model::probability::{check_probability, normalise_rounded};
use crate::model::spaces::{ALL, Select};
use crate::numeric::sparse::nonzeros;
use crate::{Error, Result};

/// What an entry writes into each of its rows.
#[derive(Clone, Copy, Debug)]
pub(crate) enum RowEntries {
    /// One column, or every column.
    Column(Select, f64),
    /// The whole row: 1 on the diagonal.
    Identity,
    /// The whole row: the start distribution.
    Start,
    /// The whole row: one that the table has stored.
    Stored { from: u32, to: u32 },
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    /// Position among all entries of the table, from 1.
    order: u32,
    /// Line in the file, or 0.
    line: u32,
    /// The most by which rounding to the digits written has changed the sum of a row.
    rounding: f32,
    row: Select,
    cells: RowEntries,
}

impl Entry {
    fn replaces_row(&self) -> bool {
        !matches!(self.cells, RowEntries::Column(column, _) if column != ALL)
    }
}

/// The entries of one kind of probability.
#[derive(Debug)]
pub(crate) struct Table {
    actions: usize,
    rows: usize,
    columns: usize,
    /// What a column stands for.
    kind: &'static str,
    /// Whole matrices, which entries overwrite.
    matrices: FxHashMap<usize, CsrMatrix<f64>>,
    by_action: FxHashMap<Select, Vec<Entry>>,
    entries: u32,
    /// The nonzeros of the rows that were given whole, end to end.
    stored: Vec<(usize, f64)>,
    /// RowEntries that the entries write, but for those that copy the start distribution.
    cells: usize,
    /// Rows that copy the start distribution.
    start_rows: usize,
}

impl Table {
    pub fn new(actions: usize, rows: usize, columns: usize, kind: &'static str) -> Self {
        let (matrices, by_action) = Default::default();
        Self {
            actions,
            rows,
            columns,
            kind,
            matrices,
            by_action,
            entries: 0,
            stored: Vec::new(),
            cells: 0,
            start_rows: 0,
        }
    }

    /// Stores a whole row for entries to refer to.
    pub fn store(&mut self, row: &[f64]) -> Result<RowEntries> {
        let from = self.stored.len() as u32;
        row.iter()
            .try_for_each(|&probability| check_probability(probability))?;
        self.stored
            .extend((0..).zip(row.iter().copied()).filter(|cell| cell.1 > 0.0));
        let to = limits::NONZEROS.check(self.stored.len())? as u32;
        // Each is held here, and again in its matrix.
        limits::MODEL_BYTES.check_product([2, size_of_val(&self.stored[..])])?;
        Ok(RowEntries::Stored { from, to })
    }

    /// Records an entry that is exact, from this `line` of a file, or 0.
    pub fn set(&mut self, action: Select, row: Select, cells: RowEntries, line: u32) -> Result<()> {
        self.set_rounded(action, row, cells, line, 0.0)
    }

    /// Records an entry whose digits may have changed the sum of each of its rows by `rounding`.
    pub fn set_rounded(
        &mut self,
        action: Select,
        row: Select,
        cells: RowEntries,
        line: u32,
        rounding: f32,
    ) -> Result<()> {
        action.check("action", self.actions)?;
        row.check("state", self.rows)?;
        let rows = action.range(self.actions).len() * row.range(self.rows).len();
        match cells {
            RowEntries::Column(column, probability) => {
                column.check(self.kind, self.columns)?;
                check_probability(probability)?;
            }
            RowEntries::Identity => {
                ensure!(
                    self.rows == self.columns,
                    "`identity` needs as many {}s as states",
                    self.kind
                );
            }
            RowEntries::Start => self.start_rows += rows,
            RowEntries::Stored { .. } => {}
        }
        let width = self.width(cells, 0).max(1);
        self.cells = limits::NONZEROS.check(self.cells + rows * width)?;
        self.entries = limits::ENTRIES.check(self.entries as usize + 1)? as u32;
        let entry = Entry {
            order: self.entries,
            line,
            rounding,
            row,
            cells,
        };
        self.by_action.entry(action).or_default().push(entry);
        Ok(())
    }

    /// The nonzeros that `cells` write into one row, if the start distribution has so many `starts`.
    fn width(&self, cells: RowEntries, starts: usize) -> usize {
        match cells {
            RowEntries::Column(_, 0.0) => 0,
            RowEntries::Column(column, _) => column.range(self.columns).len(),
            RowEntries::Identity => 1,
            RowEntries::Start => starts,
            RowEntries::Stored { from, to } => (to - from) as usize,
        }
    }

    /// The cells that the entries write, if the start distribution has so many `starts`.
    pub fn cells(&self, starts: usize) -> Result<usize> {
        limits::NONZEROS.check(self.cells + self.start_rows * starts)
    }

    pub fn set_matrix(&mut self, action: usize, matrix: CsrMatrix<f64>) -> Result<()> {
        Select::from(action).check("action", self.actions)?;
        ensure!(
            (matrix.nrows(), matrix.ncols()) == (self.rows, self.columns),
            "the matrix of action {action} is {} by {}, not {} by {}",
            matrix.nrows(),
            matrix.ncols(),
            self.rows,
            self.columns
        );
        self.cells = limits::NONZEROS.check(self.cells + matrix.nnz())?;
        self.matrices.insert(action, matrix);
        Ok(())
    }

    /// One matrix for each action, whose rows sum to 1 or are empty. `subject(action, row)` names a
    /// row for an error.
    pub(super) fn matrices(
        mut self,
        start: &[f64],
        subject: impl Fn(usize, usize) -> String,
    ) -> Result<Vec<CsrMatrix<f64>>> {
        let start = nonzeros(start);
        let shared = self.by_action.remove(&ALL).unwrap_or_default();
        (0..self.actions)
            .map(|action| {
                let mut entries = self.by_action.remove(&action.into()).unwrap_or_default();
                entries.extend(&shared);
                let base = self.matrices.remove(&action);
                self.assemble(entries, base.as_ref(), &start, |row| subject(action, row))
            })
            .collect()
    }

    /// Plays each row's entries over `base`, from the last one that replaces the whole row.
    fn assemble(
        &self,
        mut entries: Vec<Entry>,
        base: Option<&CsrMatrix<f64>>,
        start: &[(usize, f64)],
        subject: impl Fn(usize) -> String,
    ) -> Result<CsrMatrix<f64>> {
        entries.sort_by_key(|entry| (entry.row.index(), entry.order));
        let (every_row, mut rest) = entries.split_at(entries.partition_point(|e| e.row == ALL));
        let written = |e: &Entry| e.row.range(self.rows).len() * self.width(e.cells, start.len());
        let most = base.map_or(0, CsrMatrix::nnz) + entries.iter().map(written).sum::<usize>();
        let (mut columns, mut values) = (Vec::with_capacity(most), Vec::with_capacity(most));
        let mut offsets = Vec::with_capacity(self.rows + 1);
        offsets.push(0);
        let (mut script, mut cells) = (Vec::<Entry>::new(), Vec::new());
        for row in 0..self.rows {
            let own;
            (own, rest) = rest.split_at(rest.iter().take_while(|e| e.row == row.into()).count());
            script.clear();
            script.extend(every_row.iter().chain(own));
            script.sort_by_key(|entry| entry.order);

            cells.clear();
            let replaced = script.iter().rposition(Entry::replaces_row);
            if let (None, Some(base)) = (replaced, base) {
                cells.extend(row_of(base, row));
            }
            let mut rounding = 0.0;
            for entry in &script[replaced.unwrap_or(0)..] {
                rounding += f64::from(entry.rounding);
                self.write(entry.cells, row, start, &mut cells);
            }
            keep_last_nonzeros(&mut cells);

            if !cells.is_empty() {
                let line = script.last().map_or(0, |entry| entry.line as usize);
                normalise_rounded(&mut cells, |cell| &mut cell.1, rounding, || subject(row))
                    .map_err(|error| error.on_line(line))?;
            }
            columns.extend(cells.iter().map(|cell| cell.0));
            values.extend(cells.iter().map(|cell| cell.1));
            offsets.push(columns.len());
        }
        columns.shrink_to_fit();
        values.shrink_to_fit();
        CsrMatrix::try_from_csr_data(self.rows, self.columns, offsets, columns, values)
            .map_err(|error| Error::invalid(error.to_string()))
    }

    fn write(
        &self,
        cells: RowEntries,
        row: usize,
        start: &[(usize, f64)],
        out: &mut Vec<(usize, f64)>,
    ) {
        match cells {
            RowEntries::Column(ALL, 0.0) => {}
            RowEntries::Column(column, p) => out.extend(column.range(self.columns).map(|c| (c, p))),
            RowEntries::Identity => out.push((row, 1.0)),
            RowEntries::Start => out.extend(start),
            RowEntries::Stored { from, to } => out.extend(&self.stored[from as usize..to as usize]),
        }
    }
}

/// Sorts cells by column, keeps the last value written to each, and drops zeros.
pub(crate) fn keep_last_nonzeros(cells: &mut Vec<(usize, f64)>) {
    cells.sort_by_key(|cell| cell.0);
    cells.dedup_by(|later, kept| {
        let same = later.0 == kept.0;
        if same {
            kept.1 = later.1;
        }
        same
    });
    cells.retain(|cell| cell.1 != 0.0);
}
