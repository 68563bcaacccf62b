//! Nodes as a file spells them. In version 1, `next` lists a distribution for every observation. In
//! version 2 it may give the usual one and the exceptions.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::controller::{
    Choice, Controller, Distribution, Node, SparseChoice, validate_distribution,
};
use crate::error::ensure;
use crate::model::limits::{Limit, POLICY_LISTS};
use crate::model::probability::normalise;
use crate::{Error, Result};

/// The most distributions in the `next` lists of a file that is written in version 1.
const MOST_IN_VERSION_1: usize = 1_000_000;
/// Unlike a controller, a team's policy holds every edge, so it takes the memory of a file of version 1.
pub(super) const TEAM_LISTS: Limit = Limit {
    what: "lists in a team's policy, with each `else` written out",
    most: POLICY_LISTS.most,
};

#[derive(Serialize, Deserialize)]
pub(super) struct NodeBody {
    choices: Vec<ChoiceBody>,
}

#[derive(Serialize, Deserialize)]
struct ChoiceBody {
    action: usize,
    probability: f64,
    next: Next,
}

/// A distribution for each observation.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Next {
    Listed(Vec<Distribution>),
    Sparse(SparseNext),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SparseNext {
    #[serde(rename = "else")]
    otherwise: Distribution,
    #[serde(default)]
    on: Vec<(usize, Distribution)>,
}

/// Not derived, since an untagged enum is copied before it is read, and its errors have no place.
impl<'de> Deserialize<'de> for Next {
    fn deserialize<D: Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        struct NextVisitor;
        impl<'de> Visitor<'de> for NextVisitor {
            type Value = Next;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a list of distributions, or an object with `else` and `on`")
            }

            fn visit_seq<A: SeqAccess<'de>>(
                self,
                list: A,
            ) -> std::result::Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list)).map(Next::Listed)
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

/// The version in which a policy with so many `distributions` in its `next` lists is written.
pub(super) fn version_for(distributions: usize) -> u32 {
    1 + u32::from(distributions > MOST_IN_VERSION_1)
}

/// A distribution is one list, and each of its entries another.
pub(super) fn lists(distribution: &Distribution) -> usize {
    1 + distribution.len()
}

impl Next {
    /// The number of distributions and their entries that it stands for, among so many `observations`.
    pub fn lists(&self, observations: usize) -> usize {
        match self {
            Self::Listed(list) => list.iter().map(lists).sum(),
            Self::Sparse(SparseNext { otherwise, on }) => {
                let usual = observations
                    .saturating_sub(on.len())
                    .saturating_mul(lists(otherwise));
                usual.saturating_add(on.iter().map(|exception| lists(&exception.1)).sum())
            }
        }
    }

    /// The list for so many `observations`, in a file of this `version`.
    pub fn into_list(self, observations: usize, version: u32) -> Result<Vec<Distribution>> {
        let SparseNext { otherwise, on } = match self {
            Self::Listed(list) => return Ok(list),
            Self::Sparse(sparse) => sparse.checked(observations, version)?,
        };
        let mut list = vec![otherwise; observations];
        on.into_iter()
            .for_each(|(observation, next)| list[observation] = next);
        Ok(list)
    }
}

impl SparseNext {
    /// This with its exceptions in order, each for another of so many `observations`.
    fn checked(mut self, observations: usize, version: u32) -> Result<Self> {
        ensure!(
            version > 1,
            "`next` is an object, which needs `\"version\": 2`"
        );
        self.on.sort_by_key(|exception| exception.0);
        for pair in self.on.windows(2) {
            ensure!(
                pair[0].0 != pair[1].0,
                "`on` lists observation {} twice",
                pair[0].0
            );
        }
        if let Some((last, _)) = self.on.last() {
            ensure!(
                *last < observations,
                "`on` lists observation {last}, but there are only {observations}, counted from 0"
            );
        }
        Ok(self)
    }
}

impl NodeBody {
    /// The shortest spelling of a node's `choices` that `version` allows.
    pub fn new(
        choices: impl IntoIterator<Item = SparseChoice>,
        observations: usize,
        version: u32,
    ) -> Self {
        let spell = |choice: SparseChoice| ChoiceBody {
            action: choice.action,
            probability: choice.probability,
            // An exception takes about half as much text again as an entry of a list.
            next: match version > 1 && 3 * (choice.on.len() + 2) < 2 * observations {
                true => Next::Sparse(SparseNext {
                    otherwise: choice.otherwise,
                    on: choice.on,
                }),
                false => Next::Listed(choice.to_dense(observations).next),
            },
        };
        Self {
            choices: choices.into_iter().map(spell).collect(),
        }
    }

    /// The `next` of each choice.
    pub fn nexts(&self) -> impl Iterator<Item = &Next> {
        self.choices.iter().map(|choice| &choice.next)
    }

    /// The node with every edge listed, which is still to be validated.
    fn into_node(self, observations: usize, version: u32) -> Result<Node> {
        let choice = |ChoiceBody {
                          action,
                          probability,
                          next,
                      }| {
            Ok(Choice {
                action,
                probability,
                next: next.into_list(observations, version)?,
            })
        };
        self.choices
            .into_iter()
            .map(choice)
            .collect::<Result<_>>()
            .map(|choices| Node { choices })
    }

    /// Its valid choices, in a controller of so many `nodes`.
    fn into_sparse(
        mut self,
        nodes: usize,
        observations: usize,
        version: u32,
    ) -> Result<Vec<SparseChoice>> {
        normalise(
            &mut self.choices,
            |choice| &mut choice.probability,
            || "the action probabilities".to_owned(),
        )?;
        let mut choices = Vec::new();
        for ChoiceBody {
            action,
            probability,
            next,
        } in self.choices
        {
            let mut choice = match next {
                Next::Sparse(sparse) => {
                    let SparseNext { otherwise, on } = sparse.checked(observations, version)?;
                    SparseChoice {
                        action,
                        probability,
                        otherwise,
                        on,
                    }
                }
                Next::Listed(next) => {
                    ensure!(
                        next.len() == observations,
                        "action {action} has next nodes for {} observations, not {observations}",
                        next.len()
                    );
                    Choice {
                        action,
                        probability,
                        next,
                    }
                    .into()
                }
            };
            for next in choice.distributions_mut() {
                validate_distribution(next, nodes, || {
                    format!("the next nodes after action {action}")
                })?;
            }
            choices.extend((probability > 0.0).then_some(choice));
        }
        Ok(choices)
    }
}

/// The `nodes` of a file of this `version`, with every edge listed.
pub(super) fn listed_nodes(
    nodes: Vec<NodeBody>,
    observations: usize,
    version: u32,
) -> Result<Vec<Node>> {
    let node = |(index, node): (usize, NodeBody)| {
        node.into_node(observations, version)
            .map_err(|error| about("node", index, error))
    };
    nodes.into_iter().enumerate().map(node).collect()
}

/// The controller of a file of this `version`. Its number of observations is `named`, or that of a
/// list, or else that `of_model`.
pub(super) fn controller(
    starts: Vec<Distribution>,
    nodes: Vec<NodeBody>,
    named: Option<usize>,
    of_model: Option<usize>,
    version: u32,
) -> Result<Controller> {
    let lengths = || {
        nodes
            .iter()
            .flat_map(NodeBody::nexts)
            .map(|next| match next {
                Next::Listed(list) => Some(list.len()),
                Next::Sparse(_) => None,
            })
    };
    ensure!(
        !starts.is_empty(),
        "a controller needs a start distribution"
    );
    if lengths().all(|length| length.is_some()) {
        return Controller::new(starts, listed_nodes(nodes, 0, version)?);
    }
    let observations = named.or_else(|| lengths().flatten().next()).or(of_model).ok_or_else(|| {
        Error::invalid("nothing says how many observations `else` stands for: add `observations`, or read the policy with its model")
    })?;
    let (count, mut starts) = (nodes.len(), starts);
    for start in &mut starts {
        validate_distribution(start, count, || "the start nodes".to_owned())?;
    }
    let node = |(index, node): (usize, NodeBody)| {
        node.into_sparse(count, observations, version)
            .map_err(|error| about("node", index, error))
    };
    Controller::from_sparse(
        starts,
        nodes
            .into_iter()
            .enumerate()
            .map(node)
            .collect::<Result<_>>()?,
        observations,
    )
}

/// Says which part of a policy a mistake is in.
pub(super) fn about(part: &str, index: usize, error: Error) -> Error {
    match error {
        Error::Invalid(message) => Error::Invalid(format!("{part} {index}: {message}")),
        other => other,
    }
}

/// The highest of the `actions` that are taken, if the file names its actions and that one is not among them.
pub(super) fn unnamed_action(
    actions: impl Iterator<Item = usize>,
    names: Option<&[String]>,
) -> Option<usize> {
    actions
        .max()
        .filter(|&highest| names.is_some_and(|names| highest >= names.len()))
}
