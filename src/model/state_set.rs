//! Sets of states, as users name them.

use std::borrow::Cow;
use std::sync::Arc;

use super::dynamics::Dynamics;
use super::names::unknown_name;
use crate::Result;
use crate::error::ensure;

/// The most commas inside one name that is recognised in a list, as in the tuple `(1, 2, 3)`.
const MOST_COMMAS: usize = 64;

/// A set of states with the text that named it: names, labels or indices, separated by commas, in
/// which `*` stands for any text. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateSet {
    text: String,
    /// `[state]`
    members: Arc<[bool]>,
}

impl StateSet {
    pub(super) fn new(text: &str, members: Arc<[bool]>) -> Self {
        let text = text.to_owned();
        Self { text, members }
    }

    pub(super) fn parse(dynamics: &Dynamics, text: &str) -> Result<Self> {
        let names = &dynamics.spaces.states;
        let labels = || dynamics.labels.iter();
        let is_known =
            |name: &str| names.index(name).is_some() || labels().any(|label| label.name == name);
        ensure!(!text.trim().is_empty(), "no state is named");
        let (patterns, mut members) = (split(text, is_known), vec![false; names.len()]);
        for &pattern in &patterns {
            let exact = is_known(pattern);
            let fits = |name: &str| {
                if exact {
                    name == pattern
                } else {
                    matches(pattern, name)
                }
            };
            let mut states: Vec<usize> = match exact || !pattern.contains('*') {
                true => names.index(pattern).into_iter().collect(),
                false => (0..names.len()).filter(|&s| fits(&names.name(s))).collect(),
            };
            let labelled = labels().filter(|label| fits(&label.name));
            states.extend(labelled.flat_map(|label| &label.states));
            if states.is_empty() && !exact {
                states.extend(pattern.parse().ok().filter(|&s: &usize| s < names.len()));
            }
            let known = labels()
                .map(|label| Cow::from(&label.name))
                .chain(names.iter());
            let kind = if dynamics.labels.is_empty() {
                "state"
            } else {
                "state or label"
            };
            ensure!(
                !states.is_empty(),
                "{}",
                match exact || pattern.contains('*') {
                    true => format!("`{pattern}` matches no state"),
                    false => unknown_name(kind, pattern, known),
                }
            );
            states.into_iter().for_each(|state| members[state] = true);
        }
        Ok(Self {
            text: patterns.join(","),
            members: members.into(),
        })
    }

    /// The states as they were given.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether `state` is in the set.
    pub fn contains(&self, state: usize) -> bool {
        self.members[state]
    }

    /// `[state]`
    pub(crate) fn members(&self) -> &[bool] {
        &self.members
    }
}

/// Cuts `text` at its commas, but for those inside a name that `is_known`. The longest name wins.
fn split(text: &str, is_known: impl Fn(&str) -> bool) -> Vec<&str> {
    let (mut patterns, mut rest) = (Vec::new(), Some(text));
    while let Some(text) = rest {
        let commas = text.match_indices(',').map(|(at, _)| at);
        let ends: Vec<usize> = commas.chain([text.len()]).take(MOST_COMMAS).collect();
        let mut longest_first = ends
            .iter()
            .rev()
            .flat_map(|&end| [(&text[..end], end), (text[..end].trim(), end)]);
        let (pattern, end) = longest_first
            .find(|(name, _)| is_known(name))
            .unwrap_or((text[..ends[0]].trim(), ends[0]));
        patterns.push(pattern);
        rest = text.get(end + 1..);
    }
    patterns
}

/// Whether `name` fits `pattern`, which has a `*` for any text.
fn matches(pattern: &str, name: &str) -> bool {
    let fit = || {
        let (prefix, pattern) = pattern.split_once('*')?;
        let (middle, suffix) = pattern.rsplit_once('*').unwrap_or(("", pattern));
        let inside = name.strip_prefix(prefix)?.strip_suffix(suffix)?;
        (middle.split('*')).try_fold(inside, |rest, part| Some(rest.split_once(part)?.1))
    };
    fit().is_some()
}
