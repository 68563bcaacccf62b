//! The statements that declare states, actions, observations and the start.

use super::lexer::{Keyword, Lexer, Word};
use crate::error::ensure;
use crate::format::set::Set;
use crate::format::text;
use crate::model::probability::normalise_rounded;
use crate::model::{Agent, ModelBuilder, Names, limits};
use crate::{Error, Result};

/// Where the declarations are. They may come in any order, so they are found first and read afterwards.
pub(super) struct Header<'a> {
    declarations: Vec<(Keyword, Lexer<'a>)>,
    /// The line of the first entry, or 0 if there is none.
    end: usize,
}

impl<'a> Header<'a> {
    /// Finds the statements before the first entry.
    pub fn scan(text: &'a str) -> Result<Self> {
        let mut lexer = Lexer::new(text);
        let mut declarations: Vec<(Keyword, Lexer)> = Vec::new();
        while let Some(keyword) = lexer.keyword(text)? {
            if keyword.is_entry() {
                return Ok(Self {
                    declarations,
                    end: lexer.line(),
                });
            }
            if declarations.iter().all(|(other, _)| *other != keyword) {
                declarations.push((keyword, lexer));
            }
            if keyword == Keyword::Budget {
                lexer.any_word();
                lexer.colon();
            }
            while lexer.word().is_some() {}
        }
        ensure!(
            !declarations.is_empty(),
            "there is no model here: the file has no statements"
        );
        Ok(Self {
            declarations,
            end: 0,
        })
    }

    /// Whether the file is a `.dpomdp`.
    pub fn is_team(&self) -> bool {
        self.find(Keyword::Agents).is_ok()
    }

    pub fn builder(&self) -> Result<ModelBuilder> {
        let agents = if self.is_team() {
            self.names(Keyword::Agents, "agent")?
        } else {
            Names::from(1)
        };
        let states = self.names(Keyword::States, "state")?;
        let actions = self.names_by_agent(Keyword::Actions, "action", agents.len())?;
        let observations =
            self.names_by_agent(Keyword::Observations, "observation", agents.len())?;
        let sets = actions.into_iter().zip(observations);
        let agents = agents
            .iter()
            .zip(sets)
            .map(|(name, (actions, observations))| Agent::new(name, actions, observations));
        ModelBuilder::team(states, agents.collect())
    }

    fn find(&self, keyword: Keyword) -> Result<Lexer<'a>> {
        let found = self
            .declarations
            .iter()
            .find(|(other, _)| *other == keyword);
        found.map(|(_, lexer)| *lexer).ok_or_else(|| {
            let message = format!(
                "`{keyword}` is missing: it must come before the first `T:`, `O:`, `R:` or `C:`"
            );
            Error::Invalid(message).on_line(self.end)
        })
    }

    fn names(&self, keyword: Keyword, kind: &str) -> Result<Names> {
        let lexer = self.find(keyword)?;
        names(lexer.words(), keyword, kind).map_err(|error| error.on_line(lexer.line()))
    }

    /// One set for each agent, each on its own line.
    fn names_by_agent(&self, keyword: Keyword, kind: &str, agents: usize) -> Result<Vec<Names>> {
        if agents == 1 {
            return Ok(vec![self.names(keyword, kind)?]);
        }
        let lexer = self.find(keyword)?;
        let words: Vec<Word> = lexer.words().take(2 * limits::OBSERVATIONS.most).collect();
        let lines = words.chunk_by(|a, b| a.line == b.line);
        let count = lines.clone().count();
        if count != agents {
            let message = format!(
                "`{keyword}` needs one line for each of the {agents} agents, but has {count}"
            );
            return Err(Error::Invalid(message).on_line(lexer.line()));
        }
        lines
            .map(|line| {
                names(line.iter().copied(), keyword, kind).map_err(|e| e.on_line(line[0].line))
            })
            .collect()
    }
}

/// A count, or a list of names.
fn names<'a>(
    words: impl Iterator<Item = Word<'a>> + Clone,
    keyword: Keyword,
    kind: &str,
) -> Result<Names> {
    let limit = match keyword {
        Keyword::Agents => limits::AGENTS,
        Keyword::States => limits::STATES,
        Keyword::Actions => limits::ACTIONS,
        _ => limits::OBSERVATIONS,
    };
    let listed = limit.check(words.clone().count())?;
    let names = match words.clone().next() {
        Some(word)
            if listed == 1
                && !word.quoted
                && text::float(word.text).is_some_and(f64::is_finite) =>
        {
            Names::from(limit.check(text::whole_number(word.text)?)?)
        }
        _ => words.map(name).collect::<Result<_>>()?,
    };
    names.validate(kind)?;
    Ok(names)
}

/// A word that declares a name.
pub(super) fn name(word: Word<'_>) -> Result<&str> {
    if word.text == "*" {
        return Err(word.error("`*` stands for all, and cannot be a name".to_owned()));
    }
    text::check_name(word.text).map_err(|error| error.on_line(word.line))
}

/// What follows `start:`: `uniform`, one or more states, or a probability for each state.
pub(super) fn start(lexer: &mut Lexer, states: &Set) -> Result<Vec<f64>> {
    let mut words = lexer.words();
    let Some(first) = words.next() else {
        return Err(Error::invalid("`start:` needs a value"));
    };
    let alone = words.next().is_none();
    let is_number =
        text::float(first.text).is_some() || first.text.starts_with(|c: char| c.is_ascii_digit());
    let is_state = states.find(first.text).is_some();
    if alone && first.is("uniform") {
        ensure!(
            !is_state,
            "`{}` is both a keyword and a state here: write `start include:` and the states",
            first.text
        );
        lexer.word();
        Ok(vec![1.0 / states.len() as f64; states.len()])
    } else if !is_number || is_state && (alone || text::float(first.text).is_none()) {
        start_among(lexer, states, true)
    } else {
        start_probabilities(lexer, states.len())
    }
}

/// A probability for each of so many `states`.
fn start_probabilities(lexer: &mut Lexer, states: usize) -> Result<Vec<f64>> {
    let (mut start, mut rounding) = (Vec::new(), 0.0);
    for word in std::iter::from_fn(|| lexer.word()).take(limits::STATES.most + 1) {
        let probability = word.number()?;
        start.push(probability);
        rounding += f64::from(text::rounding(word.text, probability));
    }
    // The builder reports a wrong count.
    if start.len() == states {
        normalise_rounded(
            &mut start,
            |p| p,
            rounding,
            || "the start probabilities".to_owned(),
        )?;
    }
    Ok(start)
}

/// A uniform start over the states that follow, or over all the others.
pub(super) fn start_among(lexer: &mut Lexer, states: &Set, include: bool) -> Result<Vec<f64>> {
    let mut possible = vec![!include; states.len()];
    while let Some(word) = lexer.word() {
        possible[word.select_in(states)?.range(states.len())].fill(include);
    }
    let count = possible.iter().filter(|&&possible| possible).count();
    ensure!(count > 0, "the start leaves no state to start in");
    Ok(possible
        .into_iter()
        .map(|possible| f64::from(possible) / count as f64)
        .collect())
}

/// What follows `first-observation:` or `state-set:`: a name, and its states.
pub(super) fn named_states(
    keyword: Keyword,
    lexer: &mut Lexer,
    states: &Set,
) -> Result<(String, Vec<usize>)> {
    let word = lexer
        .word()
        .ok_or_else(|| Error::Invalid(format!("`{keyword}` needs a name and its states")))?;
    let indices = std::iter::from_fn(|| lexer.word()).map(|word| word.index_in(states));
    Ok((name(word)?.to_owned(), indices.collect::<Result<_>>()?))
}
