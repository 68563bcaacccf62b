//! Results on standard output, as text or as JSON.

use std::io::{self, ErrorKind, Write};

use pga_pomdp::Result;
pub use pga_pomdp::render::rounded;
use pga_pomdp::task::Task;
use serde::Serialize;

/// The choice between text and JSON.
#[derive(clap::Args)]
pub struct Output {
    /// Print one JSON object, and nothing else, on standard output
    #[arg(long)]
    pub json: bool,
}

impl Output {
    /// Prints `result` as JSON if that was asked for, and otherwise `text`.
    pub fn print(&self, result: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let text = if self.json {
            serde_json::to_string(result).map_err(io::Error::from)?
        } else {
            text()
        };
        print(&text)
    }
}

/// Prints lines of text. A reader that has stopped listening, as `head` does, is no failure.
pub fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Lines of a label and a value, with the values aligned.
#[derive(Default)]
pub struct Facts(Table);

impl Facts {
    /// Adds a line.
    pub fn add(&mut self, label: impl ToString, value: impl ToString) -> &mut Self {
        self.0.add([label.to_string(), value.to_string()]);
        self
    }

    /// All the lines.
    pub fn text(&self) -> String {
        self.0.text()
    }
}

/// Rows of cells in aligned columns, under a header.
#[derive(Default)]
pub struct Table(Vec<Vec<String>>);

impl Table {
    /// A table with only its header.
    pub fn new<'a>(header: impl IntoIterator<Item = &'a str>) -> Self {
        Self(vec![header.into_iter().map(str::to_owned).collect()])
    }

    /// Adds a row, which may be short.
    pub fn add(&mut self, cells: impl IntoIterator<Item = String>) {
        self.0.push(cells.into_iter().collect());
    }

    /// All the lines.
    pub fn text(&self) -> String {
        let width = |column: usize| {
            let cells = self.0.iter().filter_map(|row| row.get(column));
            cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..self.0[0].len()).map(width).collect();
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths);
            let line: String = cells.map(|(cell, &w)| format!("{cell:w$}  ")).collect();
            format!("{}\n", line.trim_end())
        };
        self.0.iter().map(line).collect()
    }
}

/// Indices, separated by commas. Of a long list only the first few are given.
pub fn list(indices: &[usize]) -> String {
    /// As many as leave room for the other columns of a table.
    const MOST: usize = 8;
    let shown = if indices.len() > MOST { MOST / 2 } else { MOST };
    let words: Vec<String> = indices.iter().take(shown).map(usize::to_string).collect();
    match indices.len() - words.len() {
        0 => words.join(","),
        rest => format!("{} and {rest} more", words.join(",")),
    }
}

/// A number to seven significant digits, without trailing zeros.
pub fn number(value: f64) -> String {
    rounded(value, 7)
}

/// What to call the cost or the probability at `index`.
pub fn cost_label(task: &Task, index: usize) -> String {
    let name = task.names().nth(index).unwrap_or_default();
    match index < task.model().costs().len() {
        true => format!("cost {name}"),
        false => name.to_owned(),
    }
}

/// Whether the limit at `index` is a probability that must be reached.
fn is_at_least(task: &Task, index: usize) -> bool {
    let chance = index.checked_sub(task.model().costs().len());
    chance.is_some_and(|chance| task.model().chance_constraints()[chance].at_least())
}

/// A `total` that misses its `budget`, and that budget, with as many digits as tell them apart.
pub fn told_apart(total: f64, budget: f64) -> [String; 2] {
    let with = |digits| [total, budget].map(|value| rounded(value, digits));
    (7..17)
        .map(with)
        .find(|[a, b]| a != b)
        .unwrap_or_else(|| with(17))
}

/// The `total` at `index` for a cell of a table, marked if it misses its budget.
pub fn marked_total(task: &Task, index: usize, total: f64) -> String {
    let [shown, _] = told_apart(total, task.budget(index));
    match (task.keeps(index, total), is_at_least(task, index)) {
        (true, _) => number(total),
        (false, false) => format!("{shown} (over)"),
        (false, true) => format!("{shown} (short)"),
    }
}

/// The `total` of the cost or the probability at `index`, beside its budget.
pub fn against_budget(task: &Task, index: usize, total: f64) -> String {
    let (budget, kept) = (task.budget(index), task.keeps(index, total));
    if !is_at_least(task, index) {
        return against_limit(total, budget, kept);
    }
    let [shown, limit] = told_apart(total, budget);
    match kept {
        true => format!(
            "{}, at least the {} required",
            number(total),
            number(budget)
        ),
        false => format!(
            "{shown}, SHORT of the {limit} required by {}",
            rounded(budget - total, 4)
        ),
    }
}

/// A `total` beside its `budget`, which it has `kept` or not.
pub fn against_limit(total: f64, budget: f64, kept: bool) -> String {
    let [shown, limit] = told_apart(total, budget);
    match kept {
        _ if budget == f64::INFINITY => format!("{} (no budget)", number(total)),
        true => format!("{}, within its budget of {}", number(total), number(budget)),
        false => format!(
            "{shown}, OVER its budget of {limit} by {}",
            rounded(total - budget, 4)
        ),
    }
}
