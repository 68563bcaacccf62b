//! Compressions by the names that the command and Python take.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::interface::{CommonCompression, PrivateCompression};
use super::standard::{Belief, History, Merge, RoundedBelief, Window};
use super::tables::Automata;
use crate::{Error, Result};

/// A private compression, parsed from `full`, `lossless`, `window:K`, `merge:TOLERANCE` or `automaton:FILE`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum NamedPrivate {
    /// The whole [`History`].
    Full,
    /// A [`Window`] of so many steps.
    Window(usize),
    /// A [`Merge`] within this tolerance; `lossless` is 0.
    Merge(f64),
    /// The [`Automata`] in this file.
    Automaton(PathBuf),
}

/// A common compression, parsed from `history`, `belief`, `window:K` or `rounded:N`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NamedCommon {
    /// The whole [`History`].
    History,
    /// The coordinator's [`Belief`].
    Belief,
    /// A [`Window`] of so many steps.
    Window(usize),
    /// A [`RoundedBelief`] with so many levels.
    Rounded(usize),
}

impl NamedPrivate {
    /// The compression. `read` is called if its automata are in a file.
    pub fn compression(
        &self,
        read: impl FnOnce(&Path) -> Result<Automata>,
    ) -> Result<Box<dyn PrivateCompression>> {
        Ok(match self {
            Self::Full => Box::new(History),
            Self::Window(steps) => Box::new(Window(*steps)),
            Self::Merge(tolerance) => Box::new(Merge(*tolerance)),
            Self::Automaton(path) => Box::new(read(path)?),
        })
    }
}

impl NamedCommon {
    /// The compression.
    pub fn compression(&self) -> Box<dyn CommonCompression> {
        match *self {
            Self::History => Box::new(History),
            Self::Belief => Box::new(Belief),
            Self::Window(steps) => Box::new(Window(steps)),
            Self::Rounded(levels) => Box::new(RoundedBelief(levels)),
        }
    }
}

/// A name in lower case, and what follows its colon.
fn split(text: &str) -> (String, Option<&str>) {
    let (name, value) = text
        .split_once(':')
        .map_or((text, None), |(name, value)| (name, Some(value.trim())));
    (name.trim().to_lowercase(), value)
}

impl FromStr for NamedPrivate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, value) = split(text);
        let named = match (&*name, value) {
            ("full" | "history", None) => Some(Self::Full),
            ("lossless", None) => Some(Self::Merge(0.0)),
            ("window", Some(steps)) => steps.parse().ok().map(Self::Window),
            ("merge", Some(most)) => most
                .parse()
                .ok()
                .filter(|most| (0.0..=1.0).contains(most))
                .map(Self::Merge),
            ("automaton", Some(path)) => Some(Self::Automaton(path.into())),
            _ => None,
        };
        named.ok_or_else(|| Error::invalid(format!("expected full, lossless, window:K, merge:TOLERANCE (from 0 to 1) or automaton:FILE, not `{text}`")))
    }
}

impl FromStr for NamedCommon {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, value) = split(text);
        let named = match (&*name, value) {
            ("history" | "full", None) => Some(Self::History),
            ("belief", None) => Some(Self::Belief),
            ("window", Some(steps)) => steps.parse().ok().map(Self::Window),
            ("rounded", Some(levels)) => levels
                .parse()
                .ok()
                .filter(|&levels| levels > 0)
                .map(Self::Rounded),
            _ => None,
        };
        named.ok_or_else(|| {
            Error::invalid(format!(
                "expected history, belief, window:K or rounded:N (at least 1), not `{text}`"
            ))
        })
    }
}
