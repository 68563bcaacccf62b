//! `T:`, `O:`, `R:` and `C:` statements.
//!
//! Each has some leading fields, and then one value for every combination of the fields that were left
//! out. The dialects differ only in how the last field is told from the first value.

use super::fields::Field;
use super::lexer::{Lexer, Word};
use super::values::{EntryValues, is_shorthand};
use crate::Result;
use crate::error::ensure;
use crate::format::set::Set;
use crate::format::text;
use crate::model::{ALL, RowEntries, Rules, Select, Spaces, Steps, Table, limits};

/// Positions in [`Entries::fields`].
const ACTION: usize = 0;
const STATE: usize = 1;
const OBSERVATION: usize = 2;

const TRANSITION_FIELDS: &[usize] = &[ACTION, STATE, STATE];
const OBSERVATION_FIELDS: &[usize] = &[ACTION, STATE, OBSERVATION];
const PAYOFF_FIELDS: &[usize] = &[ACTION, STATE, STATE, OBSERVATION];

/// What messages call the fields of `T:`, `R:` and `C:`, and those of `O:`.
const FIELD_NAMES: [&[&str]; 2] = [
    &["action", "state", "next state", "observation"],
    &["action", "next state", "observation"],
];

/// Reads entries. It keeps its buffers from one to the next.
pub(super) struct Entries {
    pub spaces: Spaces,
    fields: [Field; 3],
    /// Whether the dialect is that of `.dpomdp`.
    team: bool,
    /// What each field of the current entry selects.
    selected: [Vec<Select>; 4],
    row: Vec<f64>,
    /// The entries so far that a `*` for some agents has added.
    spread: usize,
}

impl Entries {
    pub fn new(spaces: &Spaces, team: bool) -> Self {
        let fields = [
            Field::new("action", spaces.agents.iter().map(|agent| &agent.actions)),
            Field::new("state", [&spaces.states]),
            Field::new(
                "observation",
                spaces.agents.iter().map(|agent| &agent.observations),
            ),
        ];
        Self {
            spaces: spaces.clone(),
            fields,
            team,
            selected: Default::default(),
            row: Vec::new(),
            spread: 0,
        }
    }

    pub fn states(&self) -> &Set {
        &self.fields[STATE].parts[0]
    }

    pub fn any_read(&self) -> bool {
        !self.selected[0].is_empty()
    }

    pub fn transitions(&mut self, lexer: &mut Lexer, table: &mut Table) -> Result<()> {
        self.probabilities(lexer, TRANSITION_FIELDS, table)
    }

    pub fn observations(&mut self, lexer: &mut Lexer, table: &mut Table) -> Result<()> {
        self.probabilities(lexer, OBSERVATION_FIELDS, table)
    }

    fn probabilities(
        &mut self,
        lexer: &mut Lexer,
        layout: &[usize],
        table: &mut Table,
    ) -> Result<()> {
        let line = lexer.line();
        let given = self.read_fields(lexer, layout)?;
        let mut values = EntryValues::new(lexer, self.count_values(&layout[given..]));
        let columns = self.fields[layout[2]].len;
        let is_matrix = given == 1 && !values.lexer.words().next().is_some_and(is_shorthand);
        self.count_spread(if is_matrix {
            values.expected / columns
        } else {
            1
        })?;
        let [actions, rows, selected, _] = &self.selected;
        let set =
            |table: &mut Table, row: Select, cells: RowEntries, line: usize, rounding: f32| {
                (actions.iter()).try_for_each(|&action| {
                    table.set_rounded(action, row, cells, line as u32, rounding)
                })
            };
        if given == 3 {
            let (probability, rounding) = values.probability()?;
            for &column in selected {
                let rounding = rounding * column.range(columns).len() as f32;
                set(
                    table,
                    rows[0],
                    RowEntries::Column(column, probability),
                    line,
                    rounding,
                )?;
            }
        } else if let Some(cells) = values.shorthand(columns, layout == TRANSITION_FIELDS)? {
            set(table, rows[0], cells, line, 0.0)?;
        } else {
            for index in 0..values.expected / columns {
                let rounding = values.probabilities(columns, &mut self.row)?;
                let line = values.lexer.line();
                let cells = table
                    .store(&self.row)
                    .map_err(|error| error.on_line(line))?;
                set(
                    table,
                    if given == 1 { index.into() } else { rows[0] },
                    cells,
                    line,
                    rounding,
                )?;
            }
        }
        values.finish()
    }

    /// Reads what follows `R:`, or the name in a `C:`.
    pub fn payoff(&mut self, lexer: &mut Lexer, rules: &mut Rules) -> Result<()> {
        let given = self.read_fields(lexer, PAYOFF_FIELDS)?;
        ensure!(
            given > 1,
            "a reward or cost needs an action and a state; for all states write `: * : * : *` and the value"
        );
        let single = given == 4
            || self.team
                && given == 2
                && lexer.words().take(2).count() == 1
                && !lexer.at_line_end();
        let mut values = EntryValues::new(
            lexer,
            if single {
                1
            } else {
                self.count_values(&PAYOFF_FIELDS[given..])
            },
        );
        self.count_spread(values.expected)?;
        let [actions, states, nexts, observations] = &self.selected;
        let mut set = |next: Select, observation: Select, value: f64| {
            let steps = |action| Steps {
                action,
                state: states[0],
                next,
                observation,
            };
            actions
                .iter()
                .try_for_each(|&action| rules.set(&self.spaces, steps(action), value))
        };
        if single {
            let value = values.word()?.payoff()?;
            observations
                .iter()
                .try_for_each(|&observation| set(nexts[0], observation, value))?;
            return values.finish();
        }
        let columns = self.fields[OBSERVATION].len;
        for index in 0..values.expected / columns {
            let next = if given == 2 { index.into() } else { nexts[0] };
            values.payoffs(columns, &mut self.row)?;
            if self.row.iter().all(|&value| value == self.row[0]) {
                set(next, ALL, self.row[0])?;
            } else {
                self.row
                    .iter()
                    .enumerate()
                    .try_for_each(|(o, &value)| set(next, o.into(), value))?;
            }
        }
        values.finish()
    }

    /// Counts the copies that the current fields make of so many `entries`, before they are made.
    fn count_spread(&mut self, entries: usize) -> Result<()> {
        let copies = self.selected.iter().map(Vec::len).product::<usize>() - 1;
        let added = limits::SPREAD_ENTRIES.check_product([copies, entries])?;
        self.spread = limits::SPREAD_ENTRIES.check(self.spread + added)?;
        Ok(())
    }

    fn count_values(&self, omitted: &[usize]) -> usize {
        omitted
            .iter()
            .map(|&field| self.fields[field].len)
            .product()
    }

    /// Reads the leading fields into `selected`, which is [`ALL`] for the others. Returns their number.
    fn read_fields(&mut self, lexer: &mut Lexer, layout: &[usize]) -> Result<usize> {
        let mut words = Vec::new();
        let mut given = 0;
        while given < layout.len() {
            ensure!(
                !lexer.at_colon(),
                "the field for the {} is empty: there is a colon too many, or a `*` is missing",
                FIELD_NAMES[usize::from(layout == OBSERVATION_FIELDS)][given]
            );
            let width = match self.team {
                true => self.team_width(*lexer, layout, given)?,
                false => self.single_width(*lexer, layout[given], given),
            };
            if width == 0 && given > 0 {
                break;
            }
            words.clear();
            words.extend(std::iter::from_fn(|| lexer.any_word()).take(width));
            let field = &self.fields[layout[given]];
            ensure!(!words.is_empty(), "the entry lacks its {}", field.kind());
            field.select(&words, &mut self.selected[given])?;
            given += 1;
            if !lexer.colon() {
                break;
            }
        }
        for selected in &mut self.selected[given..] {
            selected.clear();
            selected.push(ALL);
        }
        Ok(given)
    }

    /// The words in the next field of a `.pomdp`, where line ends mean nothing: one, unless a stray
    /// colon stands before `uniform` or the like.
    fn single_width(&self, mut ahead: Lexer, field: usize, given: usize) -> usize {
        let is_value = |word: Word| {
            is_shorthand(word) && self.fields[field].parts[0].find(word.text).is_none()
        };
        usize::from(given == 0 || !ahead.any_word().is_some_and(is_value))
    }

    /// The words in the next field of a `.dpomdp`, or 0 if the values come next.
    ///
    /// A field ends with a colon on its line. Where that colon is left out as in a `.pomdp`, the
    /// number of words that remain shows whether the line goes on with a field or with values.
    fn team_width(&self, lexer: Lexer, layout: &[usize], given: usize) -> Result<usize> {
        let (mut ahead, mut on_line) = (lexer, 0);
        while !ahead.at_line_end() && ahead.any_word().is_some() {
            on_line += 1;
        }
        if ahead.at_colon() || on_line == 0 {
            return Ok(on_line);
        }
        let field = &self.fields[layout[given]];
        if given == 0 {
            return Ok(lexer
                .words()
                .take(on_line.min(field.parts.len()))
                .take_while(|&word| !is_shorthand(word))
                .count());
        }
        let remaining = lexer.words().count();
        if remaining == 1 {
            return Ok(0);
        }
        let width = if given + 1 == layout.len() {
            remaining - 1
        } else {
            1
        };
        if remaining != self.count_values(&layout[given..]) {
            let starts_row = lexer
                .words()
                .next()
                .is_some_and(|word| text::digits(word.text).is_none() && word.payoff().is_ok());
            return Ok(if starts_row { 0 } else { width });
        }
        let words: Vec<Word> = lexer.words().take(width).collect();
        let fits_field = remaining == width + self.count_values(&layout[given + 1..])
            && field.select(&words, &mut Vec::new()).is_ok();
        ensure!(
            !fits_field || words.iter().any(|word| word.number().is_err()),
            "this could be one entry or a whole row: put a colon before a single value, or start a row on a new line"
        );
        Ok(if fits_field { width } else { 0 })
    }
}
