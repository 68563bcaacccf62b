//! One `<Parameter>` table: a sparse row for each joint value of its row variables.
//!
//! A `*` can spread one entry over millions of rows, so rows share their cells. While entries are read,
//! a row is the head of a linked list of the cells written to it, latest first. Rows with the same head
//! then become one sorted row.

use super::variables::{Group, Variables};
use super::xml::Element;
use crate::Result;
use crate::error::ensure;
use crate::format::text;
use crate::model::probability::check_probability;
use crate::model::{keep_last_nonzeros, limits};

/// A finished table.
pub(super) struct FactorTable {
    pub rows: Group,
    pub columns: Group,
    /// For each row, its position in `distinct`.
    pub positions: Vec<u32>,
    /// (column, value), sorted by column and without zeros.
    pub distinct: Vec<Vec<(usize, f64)>>,
    /// For each of `distinct`, the most that rounding to the digits written can have changed its sum.
    pub rounding: Vec<f64>,
}

/// What the tables of a file have taken so far, so that their total is limited.
#[derive(Default)]
pub(super) struct Spent {
    rows: usize,
    writes: usize,
    cells: usize,
}

impl FactorTable {
    /// Reads a `<Parameter>` whose instances list the `rows` variables and then the `columns` variables.
    pub fn read(
        parameter: &Element,
        rows: Group,
        columns: Group,
        variables: &Variables,
        spent: &mut Spent,
    ) -> Result<Self> {
        let kind = parameter.attribute("type").unwrap_or("TBL");
        if !kind.eq_ignore_ascii_case("TBL") {
            let kind = text::excerpt(kind);
            return Err(parameter.error(format!(
                "parameters of type `{kind}` are not supported, only tables (`TBL`)"
            )));
        }
        parameter.allow_only(&["Entry"])?;
        columns.check(limits::OBSERVATIONS)?;
        spent.rows = limits::TABLE_ROWS.check(spent.rows + rows.check(limits::TABLE_ROWS)?)?;
        let mut draft = Draft {
            heads: vec![0; rows.len()],
            links: vec![WrittenCell::default()],
            spent,
        };
        for entry in &parameter.children {
            let read = TableEntry::read(entry, &rows, &columns, variables);
            read.and_then(|entry| draft.write(&entry))
                .map_err(|error| error.on_line(entry.line))?;
        }
        draft.finish(rows, columns)
    }

    /// The position in `distinct` of the row for `assignment`.
    pub fn position(&self, assignment: &[usize]) -> usize {
        self.positions[self.rows.index(assignment)] as usize
    }

    pub fn value(&self, assignment: &[usize]) -> f64 {
        let row = &self.distinct[self.position(assignment)];
        row.binary_search_by_key(&self.columns.index(assignment), |cell| cell.0)
            .map_or(0.0, |at| row[at].1)
    }
}

/// The joint values of a group that an `<Instance>` covers: `fixed`, plus a step along each axis.
#[derive(Default)]
struct Pattern {
    fixed: usize,
    /// The variables marked `-`, each of whose values has its own number; the last one first.
    listed: Vec<Axis>,
    /// The variables marked `*`, whose values share a number.
    shared: Vec<Axis>,
}

struct Axis {
    size: usize,
    stride: usize,
}

fn count(axes: &[Axis]) -> usize {
    axes.iter().map(|axis| axis.size).product()
}

/// The offset of the combination at `index` among those of `axes`.
fn offset(axes: &[Axis], mut index: usize) -> usize {
    let step = |axis: &Axis| {
        let value = index % axis.size;
        index /= axis.size;
        value * axis.stride
    };
    axes.iter().map(step).sum()
}

impl Pattern {
    fn read(words: &[&str], group: &Group, variables: &Variables) -> Result<Self> {
        let (mut pattern, mut stride) = (Self::default(), 1);
        for (&word, &member) in words.iter().zip(&group.members).rev() {
            let values = &variables.all[member].values;
            match word {
                "-" => pattern.listed.push(Axis {
                    size: values.len(),
                    stride,
                }),
                "*" => pattern.shared.push(Axis {
                    size: values.len(),
                    stride,
                }),
                _ => pattern.fixed += values.index(word)? * stride,
            }
            stride *= values.len();
        }
        Ok(pattern)
    }

    /// The joint values that share the `listed`th number.
    fn indices(&self, listed: usize) -> impl Iterator<Item = usize> {
        let base = self.fixed + offset(&self.listed, listed);
        (0..count(&self.shared)).map(move |shared| base + offset(&self.shared, shared))
    }
}

/// A number, and the most that rounding can have changed it if it is a probability.
#[derive(Clone, Copy, Default)]
struct TableNumber {
    value: f64,
    rounding: f32,
}

enum Numbers {
    Listed(Vec<TableNumber>),
    Constant(f64),
    /// 1 where the two variables marked `-` agree; they have this many values.
    Identity(usize),
}

struct TableEntry {
    rows: Pattern,
    columns: Pattern,
    whole_rows: bool,
    numbers: Numbers,
}

impl TableEntry {
    fn read(entry: &Element, rows: &Group, columns: &Group, variables: &Variables) -> Result<Self> {
        entry.allow_only(&["Instance", "ProbTable", "ValueTable"])?;
        let (split, needed) = (
            rows.members.len(),
            rows.members.len() + columns.members.len(),
        );
        let words: Vec<&str> = entry.required("Instance")?.words()?.collect();
        ensure!(
            needed == 0 || words.len() == needed,
            "the instance needs {needed} values, one for each variable, but has {}",
            words.len()
        );
        let row_pattern = Pattern::read(&words[..split], rows, variables)?;
        let pattern = Pattern::read(&words[split..], columns, variables)?;
        let sizes: Vec<usize> = row_pattern
            .listed
            .iter()
            .chain(&pattern.listed)
            .map(|axis| axis.size)
            .collect();
        Ok(Self {
            numbers: Numbers::read(entry, &sizes, columns.len())?,
            whole_rows: count(&pattern.listed) * count(&pattern.shared) == columns.len(),
            rows: row_pattern,
            columns: pattern,
        })
    }

    /// The cells for the rows that share the `listed`th row of numbers. A whole row omits its zeros.
    fn cells(&self, listed: usize) -> Vec<(usize, TableNumber)> {
        let width = count(&self.columns.listed);
        let candidates = match self.numbers {
            Numbers::Identity(size) if self.whole_rows && size == width => listed..listed + 1,
            _ => 0..width,
        };
        let numbered = candidates.map(|column| (column, self.numbers.at(listed * width + column)));
        let written = numbered.filter(|(_, number)| number.value != 0.0 || !self.whole_rows);
        written
            .flat_map(|(column, value)| {
                self.columns
                    .indices(column)
                    .map(move |index| (index, value))
            })
            .collect()
    }
}

impl Numbers {
    /// `sizes` are those of the variables marked `-`.
    fn read(entry: &Element, sizes: &[usize], columns: usize) -> Result<Self> {
        let (table, probabilities) =
            match (entry.optional("ProbTable")?, entry.optional("ValueTable")?) {
                (Some(table), None) => (table, true),
                (None, Some(table)) => (table, false),
                _ => {
                    return Err(
                        entry.error("an entry needs either <ProbTable> or <ValueTable>".to_owned())
                    );
                }
            };
        if probabilities && table.text.trim().eq_ignore_ascii_case("uniform") {
            return Ok(Self::Constant(1.0 / columns as f64));
        }
        if probabilities && table.text.trim().eq_ignore_ascii_case("identity") {
            ensure!(
                sizes.len() == 2 && sizes[0] == sizes[1],
                "`identity` needs `-` for two variables of the same size"
            );
            return Ok(Self::Identity(sizes[0]));
        }
        let (needed, found) = (sizes.iter().product::<usize>(), table.words()?.count());
        ensure!(
            found == needed,
            "the table needs {needed} numbers, one for each value of the variables marked `-`, but has {found}"
        );
        let number = |word: &str| {
            let value = if probabilities {
                text::number(word)?
            } else {
                text::payoff(word)?
            };
            if probabilities {
                check_probability(value)?;
            }
            let rounding = text::rounding(word, value);
            Ok(TableNumber { value, rounding })
        };
        table
            .words()?
            .map(number)
            .collect::<Result<_>>()
            .map(Self::Listed)
    }

    fn at(&self, index: usize) -> TableNumber {
        let exact = |value| TableNumber {
            value,
            rounding: 0.0,
        };
        match self {
            Self::Listed(numbers) => numbers[index],
            Self::Constant(value) => exact(*value),
            Self::Identity(size) => exact(f64::from(index / size == index % size)),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct WrittenCell {
    /// The cell written before this one; 0 ends the list.
    earlier: u32,
    column: u32,
    number: TableNumber,
}

struct Draft<'a> {
    heads: Vec<u32>,
    links: Vec<WrittenCell>,
    spent: &'a mut Spent,
}

impl Draft<'_> {
    fn write(&mut self, entry: &TableEntry) -> Result<()> {
        let (listed, shared) = (count(&entry.rows.listed), count(&entry.rows.shared));
        self.spent.writes = limits::TABLE_WRITES.check(self.spent.writes + listed * shared)?;
        for listed in 0..listed {
            let cells = entry.cells(listed);
            let copies = if entry.whole_rows { 1 } else { shared };
            self.spent.cells =
                limits::TABLE_CELLS.check(self.spent.cells + copies * cells.len())?;
            let whole = entry.whole_rows.then(|| self.link(0, &cells));
            for row in entry.rows.indices(listed) {
                self.heads[row] = whole.unwrap_or_else(|| self.link(self.heads[row], &cells));
            }
        }
        Ok(())
    }

    /// Writes `cells` over the list at `head`, and returns the new head.
    fn link(&mut self, head: u32, cells: &[(usize, TableNumber)]) -> u32 {
        cells.iter().fold(head, |earlier, &(column, number)| {
            self.links.push(WrittenCell {
                earlier,
                column: column as u32,
                number,
            });
            self.links.len() as u32 - 1
        })
    }

    fn finish(mut self, rows: Group, columns: Group) -> Result<FactorTable> {
        let mut positions: Vec<Option<u32>> = vec![None; self.links.len()];
        let (mut distinct, mut rounding, mut total) = (Vec::new(), Vec::new(), 0);
        for head in &mut self.heads {
            *head = *positions[*head as usize].get_or_insert_with(|| {
                let chain =
                    std::iter::successors(Some(*head), |&at| Some(self.links[at as usize].earlier));
                let links = chain
                    .take_while(|&at| at != 0)
                    .map(|at| self.links[at as usize]);
                rounding.push(
                    links
                        .clone()
                        .map(|link| f64::from(link.number.rounding))
                        .sum(),
                );
                let mut cells: Vec<_> = links
                    .map(|link| (link.column as usize, link.number.value))
                    .collect();
                total += cells.len();
                cells.reverse();
                keep_last_nonzeros(&mut cells);
                cells.shrink_to_fit();
                distinct.push(cells);
                distinct.len() as u32 - 1
            });
            limits::TABLE_CELLS.check(total)?;
        }
        Ok(FactorTable {
            rows,
            columns,
            positions: self.heads,
            distinct,
            rounding,
        })
    }
}
