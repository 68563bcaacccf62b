//! Nodes as a file spells them. In version 1, `next` lists a distribution for every observation. In
//! version 2 it may give the usual one and the exceptions.

use std::borrow::Cow;
use std::fmt;

use rustc_hash::FxHashMap;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::controller::{Choice, Distribution, Node};
use crate::error::ensure;
use crate::model::limits::Limit;
use crate::{Error, Result};

/// The most distributions in the `next` lists of a file that is written in version 1.
const MOST_IN_VERSION_1: usize = 1_000_000;
/// Each takes about 56 bytes once it has been read.
const EDGES: Limit = Limit {
    what: "edges in the policy, with each `else` written out",
    most: 60_000_000,
};

#[derive(Serialize, Deserialize)]
pub(super) struct NodeBody<'a> {
    choices: Vec<ChoiceBody<'a>>,
}

#[derive(Serialize, Deserialize)]
struct ChoiceBody<'a> {
    action: usize,
    probability: f64,
    next: Next<'a>,
}

/// A distribution for each observation.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Next<'a> {
    Listed(Cow<'a, [Distribution]>),
    Sparse(SparseNext<'a>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SparseNext<'a> {
    #[serde(rename = "else")]
    usual: Cow<'a, [(usize, f64)]>,
    #[serde(default)]
    on: Vec<(usize, Cow<'a, Distribution>)>,
}

/// Not derived, since an untagged enum is copied before it is read, and its errors have no place.
impl<'de> Deserialize<'de> for Next<'_> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        struct NextVisitor;
        impl<'de> Visitor<'de> for NextVisitor {
            type Value = Next<'static>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a list of distributions, or an object with `else` and `on`")
            }

            fn visit_seq<A: SeqAccess<'de>>(
                self,
                list: A,
            ) -> std::result::Result<Self::Value, A::Error> {
                Cow::deserialize(SeqAccessDeserializer::new(list)).map(Next::Listed)
            }

            fn visit_map<A: MapAccess<'de>>(
                self,
                object: A,
            ) -> std::result::Result<Self::Value, A::Error> {
                SparseNext::deserialize(MapAccessDeserializer::new(object)).map(Next::Sparse)
            }
        }
        input.deserialize_any(NextVisitor)
    }
}

impl NodeBody<'_> {
    /// The number of observations, if some `next` is a list.
    pub fn listed(&self) -> Option<usize> {
        self.choices.iter().find_map(|choice| match &choice.next {
            Next::Listed(list) => Some(list.len()),
            Next::Sparse(_) => None,
        })
    }
}

/// Spells the nodes of one file.
pub(super) struct NextWriter {
    sparse: bool,
}

impl NextWriter {
    /// For a file with these `nodes`, and with `other` lists of these lengths.
    pub fn new<'a>(
        nodes: impl IntoIterator<Item = &'a Node>,
        other: impl IntoIterator<Item = usize>,
    ) -> Result<Self> {
        let (mut distributions, mut edges) = (other.into_iter().sum::<usize>(), 0);
        edges += distributions;
        for choice in nodes.into_iter().flat_map(|node| &node.choices) {
            distributions += choice.next.len();
            edges += choice.next.iter().map(Vec::len).sum::<usize>();
        }
        EDGES.check(edges)?;
        Ok(Self {
            sparse: distributions > MOST_IN_VERSION_1,
        })
    }

    pub fn version(&self) -> u32 {
        1 + u32::from(self.sparse)
    }

    pub fn nodes<'a>(&self, nodes: &'a [Node]) -> Vec<NodeBody<'a>> {
        let choice = |choice: &'a Choice| ChoiceBody {
            action: choice.action,
            probability: choice.probability,
            next: self.next(&choice.next),
        };
        nodes
            .iter()
            .map(|node| NodeBody {
                choices: node.choices.iter().map(choice).collect(),
            })
            .collect()
    }

    /// The shorter spelling that the version allows.
    pub fn next<'a>(&self, list: &'a [Distribution]) -> Next<'a> {
        if let Some(usual) = self.sparse.then(|| commonest(list)).flatten() {
            let exceptions = list.iter().map(Cow::Borrowed).enumerate();
            let on: Vec<_> = exceptions.filter(|(_, next)| **next != *usual).collect();
            // An exception takes about half as much text again as an entry of a list.
            if 3 * (on.len() + 2) < 2 * list.len() {
                return Next::Sparse(SparseNext {
                    usual: Cow::Borrowed(usual),
                    on,
                });
            }
        }
        Next::Listed(Cow::Borrowed(list))
    }
}

/// The commonest distribution, judged by its first entry. Ties go to the earliest.
fn commonest(list: &[Distribution]) -> Option<&Distribution> {
    let mut counts: FxHashMap<(usize, u64), (usize, usize)> = FxHashMap::default();
    for (position, next) in list.iter().enumerate() {
        counts
            .entry((next[0].0, next[0].1.to_bits()))
            .or_insert((0, position))
            .0 += 1;
    }
    let (_, position) = counts
        .into_values()
        .max_by(|a, b| a.0.cmp(&b.0).then(b.1.cmp(&a.1)))?;
    list.get(position)
}

/// Turns the nodes of one file into those of a policy.
pub(super) struct NextReader {
    may_be_sparse: bool,
    /// Those that an `else` has stood for so far.
    edges: usize,
}

impl NextReader {
    pub fn new(may_be_sparse: bool) -> Self {
        Self {
            may_be_sparse,
            edges: 0,
        }
    }

    /// `observations` is their number, if that is known.
    pub fn nodes(
        &mut self,
        nodes: Vec<NodeBody>,
        observations: Option<usize>,
    ) -> Result<Vec<Node>> {
        let lists = nodes
            .iter()
            .flat_map(|node| &node.choices)
            .filter(|choice| matches!(choice.next, Next::Sparse(_)));
        // Most of what is too large is refused here, before any of it is written out.
        EDGES.check_product([lists.count(), observations.unwrap_or(0)])?;
        let node = |(index, node): (usize, NodeBody)| {
            let choice = |ChoiceBody {
                              action,
                              probability,
                              next,
                          }| {
                Ok(Choice {
                    action,
                    probability,
                    next: self.next(next, observations)?,
                })
            };
            let choices = node.choices.into_iter().map(choice).collect::<Result<_>>();
            choices
                .map(|choices| Node { choices })
                .map_err(|error| about("node", index, error))
        };
        nodes.into_iter().enumerate().map(node).collect()
    }

    pub fn next(&mut self, next: Next, observations: Option<usize>) -> Result<Vec<Distribution>> {
        let SparseNext { usual, on } = match next {
            Next::Listed(list) => return Ok(list.into_owned()),
            Next::Sparse(sparse) => sparse,
        };
        ensure!(
            self.may_be_sparse,
            "`next` is an object, which needs `\"version\": 2`"
        );
        let count = observations.ok_or_else(|| {
            Error::invalid("nothing says how many observations `else` stands for: add `observations`, or read the policy with its model")
        })?;
        let added = EDGES.check_product([count.saturating_sub(on.len()), usual.len().max(1)])?;
        self.edges = EDGES.check(self.edges + added)?;
        let mut list: Vec<Option<Distribution>> = vec![None; count];
        for (observation, next) in on {
            ensure!(
                observation < count,
                "`on` lists observation {observation}, but there are only {count}, counted from 0"
            );
            ensure!(
                list[observation].replace(next.into_owned()).is_none(),
                "`on` lists observation {observation} twice"
            );
        }
        Ok(list
            .into_iter()
            .map(|next| next.unwrap_or_else(|| usual.to_vec()))
            .collect())
    }
}

/// Says which part of a policy a mistake is in.
pub(super) fn about(part: &str, index: usize, error: Error) -> Error {
    match error {
        Error::Invalid(message) => Error::Invalid(format!("{part} {index}: {message}")),
        other => other,
    }
}

/// The highest action of `nodes`, if the file names its actions and that one is not among them.
pub(super) fn unnamed_action<'a>(
    nodes: impl IntoIterator<Item = &'a Node>,
    names: Option<&[String]>,
) -> Option<usize> {
    let choices = nodes.into_iter().flat_map(|node| &node.choices);
    let highest = choices.map(|choice| choice.action).max().unwrap_or(0);
    names
        .is_some_and(|names| highest >= names.len())
        .then_some(highest)
}
