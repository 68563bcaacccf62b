//! Results on standard output, as text or as JSON.

use std::io::{self, ErrorKind, Write};

use pga_pomdp::Result;
pub use pga_pomdp::format::rounded;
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

/// Indices, separated by commas.
pub fn list(indices: &[usize]) -> String {
    let indices: Vec<String> = indices.iter().map(usize::to_string).collect();
    indices.join(",")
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

/// The `total` of the cost or the probability at `index`, beside its budget.
pub fn against_budget(task: &Task, index: usize, total: f64) -> String {
    let budget = task.budget(index);
    let (shown, limit) = (number(total), number(budget));
    if budget == f64::INFINITY {
        format!("{shown} (no budget)")
    } else if task.keeps(index, total) {
        format!("{shown}, within its budget of {limit}")
    } else {
        format!(
            "{shown}, OVER its budget of {limit} by {}",
            rounded(total - budget, 4)
        )
    }
}
