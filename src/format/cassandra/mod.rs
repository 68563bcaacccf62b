//! Cassandra's `.pomdp` format with our cost statements, and its `.dpomdp` form for teams.

mod costs;
mod entries;
mod fields;
mod goals;
mod header;
mod lexer;
mod payoff_entries;
mod spelling;
mod values;
mod writer;

pub(super) use costs::Costs;
pub use writer::{model_to_string, write_model};

use crate::error::ensure;
use crate::model::{FirstObservation, Model, ModelBuilder, Sense, limits};
use crate::{Error, Result};
use entries::Entries;
use header::Header;
use lexer::{Keyword, Lexer};

use super::text;

/// Reads a model. Its cost statements go to `costs`, since another file or an option may add to them.
pub(super) fn parse_model(text: &str, costs: &mut Costs) -> Result<Model> {
    check_line_counts(text)?;
    let header = Header::scan(text)?;
    let builder = header.builder()?;
    let mut reader = Reader {
        entries: Entries::new(&builder.spaces, header.is_team()),
        builder,
        first_observations: Vec::new(),
        seen: Vec::new(),
    };
    for_each_statement(text, |keyword, lexer| {
        reader.statement(keyword, lexer, costs)
    })?;
    reader.builder.first_observations(reader.first_observations);
    reader.builder.check_room_for(costs.len())?;
    reader.builder.build()
}

/// Refuses a file with too many entries by the first letters of its lines, which is far quicker than
/// reading up to the one that crosses the limit.
fn check_line_counts(text: &str) -> Result<()> {
    const SHORTEST_LINE: usize = 8;
    let kinds = [
        ("T:", limits::ENTRIES),
        ("O:", limits::ENTRIES),
        ("R:", limits::PAYOFF_ENTRIES),
    ];
    if text.len() / SHORTEST_LINE <= limits::PAYOFF_ENTRIES.most {
        return Ok(());
    }
    let mut counts = [0; 3];
    for line in text.split('\n') {
        for (count, (keyword, _)) in counts.iter_mut().zip(kinds) {
            *count += usize::from(line.starts_with(keyword));
        }
    }
    (counts.into_iter().zip(kinds)).try_for_each(|(count, (_, limit))| limit.check(count).map(drop))
}

/// Reads a file that holds only costs and goals.
pub(super) fn parse_costs(text: &str, model: &Model, costs: &mut Costs) -> Result<()> {
    let mut entries = Entries::new(model.spaces(), model.agents().len() > 1);
    let mut statements = 0;
    for_each_statement(text, |keyword, lexer| {
        statements += 1;
        match keyword {
            Keyword::Budget => costs.read_budget(lexer, model.spaces()),
            Keyword::Cost => costs.read_entry(lexer, &mut entries),
            _ if keyword.is_goal() => costs.read_goal(keyword, lexer),
            _ => Err(Error::Invalid(format!(
                "a costs file holds only `budget:`, `C:` and what to optimise, not `{keyword}`"
            ))),
        }
    })?;
    ensure!(
        statements > 0,
        "the costs file has no `budget:` or `C:` statement"
    );
    Ok(())
}

/// Calls `read` after each keyword. An error that has no line yet gets that of the keyword.
fn for_each_statement<'a>(
    text: &'a str,
    mut read: impl FnMut(Keyword, &mut Lexer<'a>) -> Result<()>,
) -> Result<()> {
    let mut lexer = Lexer::new(text);
    while let Some(keyword) = lexer.keyword(text)? {
        let line = lexer.line();
        read(keyword, &mut lexer).map_err(|error| error.on_line(line))?;
    }
    Ok(())
}

struct Reader {
    builder: ModelBuilder,
    entries: Entries,
    first_observations: Vec<FirstObservation>,
    /// The statements so far that may stand only once, with their lines.
    seen: Vec<(Keyword, usize)>,
}

impl Reader {
    fn statement(&mut self, keyword: Keyword, lexer: &mut Lexer, costs: &mut Costs) -> Result<()> {
        self.check_once(keyword, lexer.line())?;
        let Self {
            builder, entries, ..
        } = self;
        match keyword {
            Keyword::Transition => entries.transitions(lexer, &mut builder.transitions)?,
            Keyword::Observation => entries.observations(lexer, &mut builder.observations)?,
            Keyword::Reward => entries.payoff(lexer, &mut builder.reward)?,
            Keyword::Cost => costs.read_entry(lexer, entries)?,
            Keyword::Budget => costs.read_budget(lexer, &builder.spaces)?,
            Keyword::Discount => _ = builder.discount(text::number(lexer.only_word(keyword)?)?),
            Keyword::Horizon => _ = builder.horizon(horizon(lexer.only_word(keyword)?)?),
            Keyword::Values => match sense(lexer.only_word(keyword)?)? {
                Some(sense) => _ = builder.sense(sense),
                None => _ = builder.without_objective(),
            },
            Keyword::Start => _ = builder.start(header::start(lexer, entries.states())?),
            Keyword::StartInclude => {
                _ = builder.start(header::start_among(lexer, entries.states(), true)?)
            }
            Keyword::StartExclude => {
                _ = builder.start(header::start_among(lexer, entries.states(), false)?)
            }
            Keyword::FirstObservation => {
                let (name, states) = header::named_states(keyword, lexer, entries.states())?;
                self.first_observations
                    .push(FirstObservation { name, states });
            }
            Keyword::StateSet => {
                let (name, states) = header::named_states(keyword, lexer, entries.states())?;
                builder.label(&name, states);
            }
            Keyword::Agents | Keyword::States | Keyword::Actions | Keyword::Observations => {
                ensure!(
                    !entries.any_read(),
                    "`{keyword}` must come before the first `T:`, `O:`, `R:` or `C:`"
                );
                while lexer.word().is_some() {}
            }
            _ => costs.read_goal(keyword, lexer)?,
        }
        builder.check()
    }

    fn check_once(&mut self, keyword: Keyword, line: usize) -> Result<()> {
        let other_objective = |(seen, _): &&(Keyword, usize)| {
            matches!(
                [*seen, keyword],
                [Keyword::Maximize, Keyword::Minimize] | [Keyword::Minimize, Keyword::Maximize]
            )
        };
        if let Some((_, first)) = self.seen.iter().find(other_objective) {
            return Err(Error::Invalid(format!(
                "there is one objective, and line {first} gives it"
            )));
        }
        let keyword = match keyword {
            Keyword::StartInclude | Keyword::StartExclude => Keyword::Start,
            Keyword::Budget
            | Keyword::FirstObservation
            | Keyword::StateSet
            | Keyword::Reach
            | Keyword::Avoid
            | Keyword::CostDiscount => return Ok(()),
            _ if keyword.is_entry() => return Ok(()),
            _ => keyword,
        };
        if let Some((_, first)) = self.seen.iter().find(|(seen, _)| *seen == keyword) {
            return Err(Error::Invalid(format!(
                "`{keyword}` was already given on line {first}"
            )));
        }
        self.seen.push((keyword, line));
        Ok(())
    }
}

fn horizon(word: &str) -> Result<Option<usize>> {
    if text::float(word) == Some(f64::INFINITY) {
        Ok(None)
    } else {
        text::whole_number(word).map(Some)
    }
}

/// `None` for a model that has no objective of its own.
fn sense(word: &str) -> Result<Option<Sense>> {
    match word.to_lowercase().as_str() {
        "reward" | "rewards" => Ok(Some(Sense::Reward)),
        "cost" | "costs" => Ok(Some(Sense::Cost)),
        "none" => Ok(None),
        _ => Err(Error::Invalid(format!(
            "`values:` is `reward` or `cost`, not `{}`",
            text::excerpt(word)
        ))),
    }
}
