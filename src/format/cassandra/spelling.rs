//! How the writer spells numbers and names.

use std::fmt;

use super::lexer::is_space;
use crate::Result;
use crate::error::ensure;
use crate::format::set::takes_indices;
use crate::format::text;
use crate::model::{Agent, Names, Select};

/// Entries refer to the members of a larger set by index, which keeps large files small.
const MOST_SPELLED_OUT: usize = 2_000;

/// The shortest text that reads back as the same number, here and in other programs.
pub(super) struct Number(pub f64);

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = self.0 == 0.0 || (1e-20..1e16).contains(&self.0.abs());
        // SARSOP and pomdp-solve read digits without a point into a 32-bit integer.
        if plain && self.0.fract() == 0.0 && self.0.abs() > f64::from(i32::MAX) {
            write!(f, "{:.1}", self.0)
        } else if plain {
            write!(f, "{}", self.0)
        } else {
            write!(f, "{:e}", self.0)
        }
    }
}

/// A name as one word, in quotes if it needs them.
pub(super) fn word(name: &str) -> Result<String> {
    let needs_quotes = name.contains(|c| is_space(c) || c == ':' || c == '#');
    let spellable = !name.contains(['\n', '\r', char::REPLACEMENT_CHARACTER]) && name != "*";
    ensure!(
        spellable && !(name.starts_with('"') || needs_quotes && name.contains('"')),
        "the name `{}` cannot be written in a model file",
        text::excerpt(name)
    );
    Ok(if needs_quotes {
        format!("\"{name}\"")
    } else {
        name.to_owned()
    })
}

/// What follows `states:` or the like.
pub(super) fn declaration(names: &Names) -> Result<String> {
    if !names.is_listed() {
        return Ok(names.len().to_string());
    }
    if names.len() == 1 && text::float(&names.name(0)).is_some() {
        return Ok(format!("\"{}\"", names.name(0)));
    }
    Ok(names
        .iter()
        .map(|name| word(&name))
        .collect::<Result<Vec<_>>>()?
        .join(" "))
}

/// How entries refer to each member of a set.
pub(super) fn references(names: &Names) -> Result<Vec<String>> {
    if names.len() > MOST_SPELLED_OUT && takes_indices(names) {
        return Ok(Names::from(names.len()).to_vec());
    }
    names.iter().map(|name| word(&name)).collect()
}

/// How entries refer to each joint action or joint observation.
pub(super) fn joint_references(agents: &[Agent], set: fn(&Agent) -> &Names) -> Result<Vec<String>> {
    agents[1..]
        .iter()
        .try_fold(references(set(&agents[0]))?, |prefixes, agent| {
            let own = references(set(agent))?;
            Ok(prefixes
                .iter()
                .flat_map(|prefix| own.iter().map(move |word| format!("{prefix} {word}")))
                .collect())
        })
}

pub(super) fn pick(words: &[String], select: Select) -> &str {
    select.index().map_or("*", |index| &words[index])
}

/// The states or the objective of a goal, as one word.
pub(super) fn goal_word(text: &str) -> Result<String> {
    match word(&text.replace('*', "_"))? {
        plain if !plain.starts_with('"') && text.trim_matches(',') == text => Ok(text.to_owned()),
        _ => Ok(format!("\"{text}\"")),
    }
}
