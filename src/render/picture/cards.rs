//! A policy as a graph of cards: each node lists its actions, and under each where observations lead.

use std::collections::BTreeMap;

use crate::Result;
use crate::controller::{Choice, Node};
use crate::model::Model;
use crate::render::words::{printable, rounded};
use crate::task::Policy;
use crate::task::usage::{Memory, Use, usage};

/// What both SVG and DOT show: a panel for each agent, with the nodes and edges that can be used.
pub struct Picture {
    pub panels: Vec<Panel>,
}

pub struct Panel {
    /// Empty for a lone agent.
    pub title: String,
    pub cards: Vec<Card>,
}

pub struct Card {
    pub name: String,
    /// The probability of starting here.
    pub start: f64,
    /// Its share of all discounted steps.
    pub visits: f64,
    pub actions: Vec<Action>,
}

pub struct Action {
    /// Its name, with its probability unless that is 1.
    pub label: String,
    /// The most used first.
    pub edges: Vec<Edge>,
}

pub struct Edge {
    /// The observations that lead to `target` with `probability`, the most frequent first.
    pub observations: String,
    pub probability: f64,
    /// A card of the same panel.
    pub target: usize,
    /// Its share of all discounted steps.
    pub flow: f64,
}

/// One agent's view of a policy.
struct Part<'a> {
    model: &'a Model,
    policy: &'a Policy,
    agent: usize,
    /// The nodes that can be reached, in order.
    memories: Vec<Memory>,
}

impl Picture {
    pub fn new(model: &Model, policy: &Policy) -> Result<Self> {
        let panel = |(agent, uses): (usize, BTreeMap<Memory, Use>)| {
            let part = Part {
                model,
                policy,
                agent,
                memories: uses.keys().copied().collect(),
            };
            Panel {
                title: match policy {
                    Policy::Single(_) => String::new(),
                    Policy::Team(_) => printable(&format!("agent {}", model.agents()[agent].name)),
                },
                cards: uses.iter().map(|(&m, used)| part.card(m, used)).collect(),
            }
        };
        let panels = usage(model, policy)?.into_iter().enumerate().map(panel);
        Ok(Self {
            panels: panels.collect(),
        })
    }
}

impl Part<'_> {
    fn card(&self, memory: Memory, used: &Use) -> Card {
        let (node, name): (&Node, _) = match self.policy {
            Policy::Single(controller) => (
                &controller.nodes()[memory.private],
                memory.private.to_string(),
            ),
            Policy::Team(team) => (
                &team.agents()[self.agent].nodes[memory.common][memory.private],
                format!("{}.{}", memory.common, memory.private),
            ),
        };
        let action = |choice: &Choice| Action {
            label: with_probability(&self.action_name(choice.action), choice.probability),
            edges: self.edges(memory, choice, used),
        };
        Card {
            name,
            start: snapped(used.start),
            visits: used.visits,
            actions: node.choices.iter().map(action).collect(),
        }
    }

    fn edges(&self, memory: Memory, choice: &Choice, used: &Use) -> Vec<Edge> {
        let exits = (used.exits).range((choice.action, 0)..=(choice.action, usize::MAX));
        let mut exits: Vec<(usize, f64)> = exits.map(|(key, &flow)| (key.1, flow)).collect();
        exits.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut groups: BTreeMap<(usize, u64), (Vec<String>, f64)> = BTreeMap::new();
        for &(observation, flow) in &exits {
            for (next, probability) in self.successors(memory, choice, observation) {
                if let Ok(target) = self.memories.binary_search(&next) {
                    let group = groups
                        .entry((target, snapped(probability).to_bits()))
                        .or_default();
                    group.0.push(self.observation_name(observation));
                    group.1 += flow * probability;
                }
            }
        }
        let edge = |((target, bits), (names, flow)): ((usize, u64), (Vec<String>, f64))| Edge {
            observations: match names.len() {
                count if count > 1 && count == exits.len() => "(any)".to_owned(),
                _ => printable(&names.join(", ")),
            },
            probability: f64::from_bits(bits),
            target,
            flow,
        };
        let mut edges: Vec<Edge> = groups.into_iter().map(edge).collect();
        edges.sort_by(|a, b| b.flow.total_cmp(&a.flow));
        edges
    }

    fn successors(&self, from: Memory, choice: &Choice, observation: usize) -> Vec<(Memory, f64)> {
        let commons = match self.policy {
            Policy::Single(_) => &[(0, 1.0)][..],
            Policy::Team(team) => {
                &team.common()[from.common].next[team.agents()[self.agent].signal[observation]]
            }
        };
        let with_privates = |&(common, p): &(usize, f64)| {
            let privates = choice.next[observation].iter();
            privates.map(move |&(private, q)| (Memory { common, private }, p * q))
        };
        commons.iter().flat_map(with_privates).collect()
    }

    fn action_name(&self, action: usize) -> String {
        printable(&match self.policy {
            Policy::Single(_) => self.model.action_name(action),
            Policy::Team(_) => self.model.agents()[self.agent].actions.name(action).into(),
        })
    }

    fn observation_name(&self, observation: usize) -> String {
        let own = &self.model.agents()[self.agent].observations;
        match self.policy {
            Policy::Single(_) => self.model.observation_name(observation),
            Policy::Team(_) => own.name(observation).into(),
        }
    }
}

impl Card {
    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.actions.iter().flat_map(|action| &action.edges)
    }
}

/// A probability to three digits, of which only 1 itself reads as 1.
pub fn probability_text(probability: f64) -> String {
    match rounded(probability, 3) {
        text if text == "1" && probability < 1.0 => ">0.999".to_owned(),
        text => text,
    }
}

pub fn with_probability(label: &str, probability: f64) -> String {
    match snapped(probability) < 1.0 {
        true => format!("{label} ({})", probability_text(probability)),
        false => label.to_owned(),
    }
}

/// A probability that differs from 1 by rounding alone becomes 1.
fn snapped(probability: f64) -> f64 {
    if probability > 1.0 - 1e-12 {
        1.0
    } else {
        probability
    }
}

pub fn percent(share: f64) -> String {
    match 100.0 * share {
        small if small < 0.1 => "<0.1%".to_owned(),
        large if large > 99.5 => "100%".to_owned(),
        other => format!("{}%", rounded(other, 2)),
    }
}
