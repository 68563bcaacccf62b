//! The most used rules of a policy as cards: each lists its actions, and under each where observations lead.

use std::collections::{BTreeMap, BTreeSet};

use crate::render::outline::{AgentOutline, Joins, Outline, OutlineEdge, Rule, Rulebook};
use crate::render::words::{percent, probability_text, shortened};

/// Significant digits of a probability.
const DIGITS: usize = 3;

/// How much a picture shows.
#[derive(Clone, Copy)]
pub struct Detail {
    /// The most cards of one agent, besides the start.
    pub cards: usize,
    /// The most edges under one action, and the most actions of one node.
    pub rows: usize,
    /// The most letters of a name or a list of names.
    pub letters: usize,
}

/// What both SVG and DOT show: a panel for each agent.
pub struct Picture {
    pub panels: Vec<CardPanel>,
    /// Whether the cards have steps, and not shares.
    pub timed: bool,
}

pub struct CardPanel {
    /// Empty for a lone agent.
    pub title: String,
    /// The start comes first.
    pub cards: Vec<Card>,
    /// What is left out, if anything is.
    pub omission: Option<String>,
}

pub struct Card {
    pub title: String,
    /// Its share of all discounted steps, or its step.
    pub note: String,
    /// The share of the discounted steps at which it begins.
    pub visits: f64,
    pub rows: Vec<CardRow>,
}

/// A line on a card.
pub enum CardRow {
    /// What is done next, or one of the actions that are drawn.
    Action(String),
    /// Where some observations lead.
    Edge(CardEdge),
    /// What is left out.
    Remark(String),
}

pub struct CardEdge {
    /// Empty for a start that depends on none.
    pub observations: String,
    /// Empty if it is 1, and otherwise in brackets.
    pub probability: String,
    /// The name of the node that it leads to.
    pub name: String,
    /// The card of that node, if it is shown.
    pub target: Option<usize>,
    /// Its share of all discounted steps.
    pub flow: f64,
}

impl Card {
    pub fn edges(&self) -> impl Iterator<Item = &CardEdge> {
        self.rows.iter().filter_map(|row| match row {
            CardRow::Edge(edge) => Some(edge),
            _ => None,
        })
    }
}

impl Picture {
    /// Steps are numbered from `first_step`.
    pub fn new(outline: &Outline, first_step: usize, detail: Detail) -> Self {
        let panel = |agent| {
            // Without a horizon each card states its share, so no node may be on two.
            let joins = if outline.horizon.is_some() {
                Joins::Repeat
            } else {
                Joins::Stop
            };
            let book = Rulebook::new(agent, joins);
            let shown = most_used(agent, &book, detail.cards);
            let first_step = outline.horizon.map(|_| first_step);
            CardMaker {
                agent,
                book,
                shown,
                first_step,
                detail,
            }
            .panel(outline.sampled)
        };
        Self {
            panels: outline.agents.iter().map(panel).collect(),
            timed: outline.horizon.is_some(),
        }
    }

    /// What the picture leaves out.
    pub fn omissions(&self) -> impl Iterator<Item = String> {
        self.panels
            .iter()
            .filter_map(|panel| panel.omission.clone())
    }
}

/// So many rules, in order, found by best-first search from the start so that each can be reached.
fn most_used(agent: &AgentOutline, book: &Rulebook, most: usize) -> Vec<usize> {
    let rules = |edges: &mut dyn Iterator<Item = &OutlineEdge>| -> Vec<usize> {
        edges
            .flat_map(|edge| &edge.targets)
            .map(|target| book.rule_at(target.0))
            .collect()
    };
    let (mut shown, mut frontier) = (Vec::new(), rules(&mut agent.starts.iter()));
    let by_visits = |a: &usize, b: &usize| {
        book.rules[*a]
            .first
            .visits
            .total_cmp(&book.rules[*b].first.visits)
            .then(b.cmp(a))
    };
    while let Some(best) = frontier
        .iter()
        .copied()
        .max_by(by_visits)
        .filter(|_| shown.len() < most)
    {
        shown.push(best);
        frontier.extend(rules(&mut book.rules[best].last.edges()));
        frontier.retain(|rule| !shown.contains(rule));
    }
    shown.sort_unstable();
    shown
}

struct CardMaker<'a> {
    agent: &'a AgentOutline,
    book: Rulebook<'a>,
    /// The rules that get a card, in order.
    shown: Vec<usize>,
    /// `None` without a horizon.
    first_step: Option<usize>,
    detail: Detail,
}

impl CardMaker<'_> {
    fn panel(&self, sampled: bool) -> CardPanel {
        let starts = &self.agent.starts;
        let drawn = starts.iter().any(|start| start.targets.len() > 1);
        let start = Card {
            title: if drawn { "start: a lottery" } else { "start" }.to_owned(),
            note: String::new(),
            visits: 0.0,
            rows: self.edge_rows(starts),
        };
        let rules = || self.shown.iter().map(|&rule| &self.book.rules[rule]);
        let omission = (self.shown.len() < self.book.rules.len()).then(|| {
            format!(
                "Only the {} most used of {} cards are drawn. They take {}{} of the steps.",
                self.shown.len(),
                self.book.rules.len(),
                if sampled { "about " } else { "" },
                percent(self.share(rules()))
            )
        });
        CardPanel {
            title: self
                .agent
                .name
                .as_ref()
                .map_or(String::new(), |name| format!("agent {}", self.short(name))),
            cards: std::iter::once(start)
                .chain(rules().map(|rule| self.card(rule)))
                .collect(),
            omission,
        }
    }

    /// The share of the nodes of some `rules` in all discounted steps.
    fn share<'r>(&self, rules: impl IntoIterator<Item = &'r Rule<'r>>) -> f64 {
        let nodes: BTreeSet<usize> = rules
            .into_iter()
            .flat_map(|rule| &rule.nodes)
            .copied()
            .collect();
        nodes
            .into_iter()
            .map(|node| self.agent.nodes[node].visits)
            .sum()
    }

    fn card(&self, rule: &Rule) -> Card {
        let mut phrases = rule.phrases(|action| self.short(action));
        let mut choices: Vec<_> = rule.last.choices.iter().collect();
        choices.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        phrases.extend((choices.len() > 1).then(|| "one of".to_owned()));
        let mut rows: Vec<CardRow> = phrases[1..]
            .iter()
            .map(|phrase| CardRow::Action(format!("then {phrase}")))
            .collect();
        for choice in choices.iter().take(self.detail.rows) {
            if choices.len() > 1 {
                rows.push(CardRow::Action(format!(
                    "{} ({})",
                    self.short(&choice.action),
                    probability_text(choice.probability, DIGITS)
                )));
            }
            rows.extend(self.edge_rows(&choice.edges));
        }
        if choices.len() > self.detail.rows {
            rows.push(CardRow::Remark(format!(
                "and {} rarer actions",
                choices.len() - self.detail.rows
            )));
        }
        Card {
            title: format!("{}: {}", rule.first.name, phrases[0]),
            note: self.first_step.map_or_else(
                || percent(self.share([rule])),
                |first| format!("step {}", rule.step_text(first)),
            ),
            visits: rule.first.visits,
            rows,
        }
    }

    /// A row for each target of each edge, the most used first.
    fn edge_rows(&self, edges: &[OutlineEdge]) -> Vec<CardRow> {
        let mut arrows: Vec<(&OutlineEdge, usize, f64)> = Vec::new();
        for edge in edges {
            // Several starts of a team can be the same to one agent.
            let mut targets: BTreeMap<usize, f64> = BTreeMap::new();
            edge.targets
                .iter()
                .for_each(|&(node, p)| *targets.entry(node).or_default() += p);
            arrows.extend(targets.into_iter().map(|(node, p)| (edge, node, p)));
        }
        arrows.sort_by(|a, b| (b.0.flow * b.2).total_cmp(&(a.0.flow * a.2)));
        let kept = if arrows.len() > self.detail.rows {
            self.detail.rows - 1
        } else {
            arrows.len()
        };
        let row = |&(edge, node, probability): &(&OutlineEdge, usize, f64)| {
            CardRow::Edge(CardEdge {
                observations: match edge.observations.len() {
                    count if count > 1 && edges.len() == 1 => "(any)".to_owned(),
                    _ => self.list(&edge.observations),
                },
                probability: match probability_text(probability, DIGITS) {
                    certain if certain == "1" => String::new(),
                    text => format!("({text})"),
                },
                name: self.agent.nodes[node].name.clone(),
                target: self
                    .shown
                    .binary_search(&self.book.rule_at(node))
                    .ok()
                    .map(|position| 1 + position),
                flow: edge.flow * probability,
            })
        };
        let remark = match arrows.len() - kept {
            _ if arrows.is_empty() => Some("the end".to_owned()),
            0 => None,
            rest => Some(format!("and {rest} rarer")),
        };
        arrows[..kept]
            .iter()
            .map(row)
            .chain(remark.map(CardRow::Remark))
            .collect()
    }

    /// As many of `names` as fit, and the number of the others.
    fn list(&self, names: &[String]) -> String {
        let mut letters = 0;
        let fits = |name: &&String| {
            letters += name.chars().count() + 2;
            letters <= self.detail.letters + 2
        };
        let listed = names
            .iter()
            .take_while(fits)
            .count()
            .max(1)
            .min(names.len());
        let text = self.short(&names[..listed].join(", "));
        match names.len() - listed {
            0 => text,
            rest => format!("{text} +{rest}"),
        }
    }

    fn short(&self, text: &str) -> String {
        shortened(text, self.detail.letters)
    }
}
