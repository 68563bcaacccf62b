//! Tables of whole numbers as C functions, each in the smallest of a few layouts with constant-time lookup.

use std::fmt::Write;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Numbers on one line of source.
const PER_LINE: usize = 16;
/// How far before the end of a packed table, in cells beyond a row's width, a row looks for room.
/// Looking everywhere would take quadratic time, and gain a few percent.
const LOOK_BACK: usize = 4096;

/// An expression, and the arrays that it reads.
#[derive(Default)]
struct Lookup {
    arrays: Vec<(&'static str, Vec<u32>)>,
    /// Statements, of which the last returns.
    code: String,
}

impl Lookup {
    fn bytes(&self) -> usize {
        self.arrays
            .iter()
            .map(|(_, values)| values.len() * bits(values) / 8)
            .sum()
    }

    /// An expression for `values[index]`, with no array if that is a constant or the index itself.
    fn read(&mut self, name: &'static str, values: Vec<u32>, index: &str) -> String {
        if values.iter().all(|&value| value == values[0]) {
            return format!("{}u", values[0]);
        } else if values.iter().copied().eq(0..values.len() as u32) {
            return format!("({index})");
        }
        self.arrays.push((name, values));
        format!("{name}[{index}]")
    }

    /// The function `name`, with these `parameters`.
    fn function(&self, name: &str, parameters: &[&str]) -> String {
        let declared: Vec<String> = parameters
            .iter()
            .map(|name| format!("uint32_t {name}"))
            .collect();
        let mut out = format!("static uint32_t {name}({}) {{\n", declared.join(", "));
        self.arrays
            .iter()
            .for_each(|(name, values)| out += &array(name, values));
        for unused in parameters.iter().filter(|name| !self.code.contains(*name)) {
            _ = writeln!(out, "    (void){unused};");
        }
        format!("{out}    {}\n}}\n", self.code)
    }
}

/// The width of the narrowest type that holds `values`.
fn bits(values: &[u32]) -> usize {
    match values.iter().max().copied().unwrap_or(0) {
        0..=0xff => 8,
        0x100..=0xffff => 16,
        _ => 32,
    }
}

/// The declaration of a constant array inside a function.
pub(super) fn array(name: &str, values: &[u32]) -> String {
    let suffix = if bits(values) == 32 { "u" } else { "" };
    let line = |values: &[u32]| {
        values
            .iter()
            .map(|value| format!("{value}{suffix}"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let lines: Vec<String> = values.chunks(PER_LINE).map(line).collect();
    let gap = if lines.len() > 1 { "\n        " } else { "" };
    format!(
        "    static const uint{}_t {name}[{}] = {{{gap}{}}};\n",
        bits(values),
        values.len(),
        lines.join(",\n        ")
    )
}

/// The function `name(index)`, which gives `values[index]`.
pub(super) fn list_function(name: &str, values: Vec<u32>) -> String {
    let mut lookup = Lookup::default();
    lookup.code = format!("return {};", lookup.read("values", values, "index"));
    lookup.function(name, &["index"])
}

/// The function `name(from, seen)`, which gives `rows[from][seen]`. Equal rows and equal columns are
/// stored once, if the lists that say which is which cost less than that saves.
pub(super) fn table_function(name: &str, rows: &[Vec<u32>]) -> String {
    let width = rows[0].len();
    let distinct_rows = distinct(rows.iter());
    let distinct_columns = distinct((0..width).map(|column| {
        distinct_rows
            .1
            .iter()
            .map(|&row| rows[row][column])
            .collect::<Vec<_>>()
    }));
    let (all_rows, all_columns) = (distinct(0..rows.len()), distinct(0..width));
    let mut layouts = Vec::new();
    for (row_of, kept_rows) in [&all_rows, &distinct_rows] {
        for (column_of, kept_columns) in [&all_columns, &distinct_columns] {
            let cells = |&row: &usize| {
                kept_columns
                    .iter()
                    .map(|&column| rows[row][column])
                    .collect()
            };
            let cells: Vec<Vec<u32>> = kept_rows.iter().map(cells).collect();
            for layout in [dense, displaced] {
                let mut lookup = Lookup::default();
                let row = lookup.read("rows", row_of.clone(), "from");
                let column = lookup.read("columns", column_of.clone(), "seen");
                layout(&mut lookup, &cells, &row, &column);
                layouts.push(lookup);
                layouts.sort_by_key(Lookup::bytes);
                layouts.truncate(1);
            }
        }
    }
    layouts[0].function(name, &["from", "seen"])
}

/// The class of each item, and the position of the first item of each class.
fn distinct<T: Hash + Eq>(items: impl Iterator<Item = T>) -> (Vec<u32>, Vec<usize>) {
    let (mut classes, mut firsts) = (FxHashMap::default(), Vec::new());
    let class = |(position, item)| {
        *classes.entry(item).or_insert_with(|| {
            firsts.push(position);
            firsts.len() as u32 - 1
        })
    };
    (items.enumerate().map(class).collect(), firsts)
}

/// Every cell, row by row.
fn dense(lookup: &mut Lookup, cells: &[Vec<u32>], row: &str, column: &str) {
    let index = format!("(uint32_t){row} * {}u + {column}", cells[0].len());
    let value = lookup.read("cells", cells.concat(), &index);
    if !value.contains(&index) {
        lookup.arrays.clear();
    }
    lookup.code = format!("return {value};");
}

/// Each row's usual value, and the exceptions of all rows slid into one another: row displacement, as
/// in the tables of parser generators (Tarjan and Yao, 1979).
fn displaced(lookup: &mut Lookup, cells: &[Vec<u32>], row: &str, column: &str) {
    let usual: Vec<u32> = cells.iter().map(|row| commonest(row)).collect();
    let exceptions = |row: usize| -> Vec<usize> {
        (0..cells[row].len())
            .filter(|&column| cells[row][column] != usual[row])
            .collect()
    };
    let mut fullest_first: Vec<(usize, Vec<usize>)> =
        (0..cells.len()).map(|row| (row, exceptions(row))).collect();
    fullest_first.sort_by_key(|(_, columns)| std::cmp::Reverse(columns.len()));
    let (free, mut shifts) = (cells.len() as u32, vec![0; cells.len()]);
    let (mut owners, mut values) = (vec![free], vec![0]);
    for (row, columns) in fullest_first
        .iter()
        .filter(|(_, columns)| !columns.is_empty())
    {
        let fits = |shift: &usize| {
            columns.iter().all(|column| {
                owners
                    .get(shift + column)
                    .is_none_or(|&owner| owner == free)
            })
        };
        let from = owners.len().saturating_sub(cells[0].len() + LOOK_BACK);
        let shift = (from..owners.len()).find(fits).unwrap_or(owners.len());
        let length = owners.len().max(shift + columns[columns.len() - 1] + 1);
        owners.resize(length, free);
        values.resize(length, 0);
        for &column in columns {
            (owners[shift + column], values[shift + column]) = (*row as u32, cells[*row][column]);
        }
        shifts[*row] = shift as u32;
    }
    let length = owners.len();
    let (shift, usual) = (
        lookup.read("shifts", shifts, "row"),
        lookup.read("usual", usual, "row"),
    );
    lookup
        .arrays
        .extend([("owners", owners), ("cells", values)]);
    lookup.code = format!(
        "const uint32_t row = {row}, at = (uint32_t){shift} + {column};\n    \
         if (at < {length}u && owners[at] == row) return cells[at];\n    return {usual};"
    );
}

fn commonest(values: &[u32]) -> u32 {
    let mut sorted = values.to_vec();
    sorted.sort_unstable();
    sorted
        .chunk_by(|a, b| a == b)
        .max_by_key(|same| same.len())
        .map_or(0, |same| same[0])
}
