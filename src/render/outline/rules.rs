//! Runs of nodes that follow one another whatever is seen, joined into rules: "wait 4 steps, then test".

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::{AgentOutline, OutlineEdge, OutlineNode};
use crate::numeric::sparse::flood;

/// The most changes of action in a run that ends in no decision. More make a line hard to follow.
const MOST_CHANGES: usize = 1;
/// The most nodes in a run. It keeps the work linear where many runs share one long tail.
const LONGEST_RUN: usize = 1_000;

/// What a run does at a node that can also be entered in another way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Joins {
    /// It stops, so each node is in one rule.
    Stop,
    /// It goes on, which repeats that node and makes for fewer rules.
    Repeat,
}

/// A run of nodes, of which only the last draws anything or heeds what it sees.
pub struct Rule<'a> {
    pub first: &'a OutlineNode,
    pub last: &'a OutlineNode,
    /// Each action and how often it is taken in a row. A last node that draws its action is not among them.
    actions: Vec<(&'a str, usize)>,
    pub nodes: Vec<usize>,
    /// The first step, from 0, at which it can begin.
    pub earliest: usize,
    /// Whether it can also begin later.
    pub recurs: bool,
}

impl Rule<'_> {
    /// What it does for certain, in order: "wait 4 steps", "test". `spell` writes the name of an action.
    pub fn phrases(&self, spell: impl Fn(&str) -> String) -> Vec<String> {
        let phrase = |&(action, steps): &(&str, usize)| match steps {
            1 => spell(action),
            _ => format!("{} {steps} steps", spell(action)),
        };
        self.actions.iter().map(phrase).collect()
    }

    /// The step at which it begins, if the first is called `first_step`.
    pub fn step_text(&self, first_step: usize) -> String {
        let later = if self.recurs { "+" } else { "" };
        format!("{}{later}", first_step.saturating_add(self.earliest))
    }
}

/// One agent's rules, in the order of their earliest steps.
pub struct Rulebook<'a> {
    pub rules: Vec<Rule<'a>>,
    /// `[node]`: the rule that begins there, if one does.
    rule_at: Vec<Option<usize>>,
}

impl<'a> Rulebook<'a> {
    pub fn new(outline: &'a AgentOutline, joins: Joins) -> Self {
        let nodes = &outline.nodes;
        let mut entrances = vec![0usize; nodes.len()];
        targets(
            nodes
                .iter()
                .flat_map(OutlineNode::edges)
                .chain(&outline.starts),
        )
        .for_each(|node| entrances[node] += 1);
        let may_pass = |node: usize| joins == Joins::Repeat || entrances[node] == 1;
        let mut book = Self {
            rules: Vec::new(),
            rule_at: vec![None; nodes.len()],
        };
        // Dijkstra's algorithm. Ties go to what was found first, which is what is used more.
        let mut waiting: BinaryHeap<_> = (0..)
            .zip(targets(&outline.starts))
            .map(|(order, node)| Reverse((0, order, node)))
            .collect();
        let (mut found, mut recurring) = (waiting.len(), Vec::new());
        while let Some(Reverse((step, _, node))) = waiting.pop() {
            if let Some(rule) = book.rule_at[node] {
                recurring[rule] |= book.rules[rule].earliest != step;
                continue;
            }
            let rule = rule(nodes, &run(nodes, node, may_pass), step);
            for target in targets(rule.last.edges()) {
                found += 1;
                waiting.push(Reverse((step + rule.nodes.len(), found, target)));
            }
            book.rule_at[node] = Some(book.rules.len());
            book.rules.push(rule);
            recurring.push(false);
        }
        let recurring = flood(recurring, |rule| {
            targets(book.rules[rule].last.edges()).map(|node| book.rule_at(node))
        });
        book.rules
            .iter_mut()
            .zip(recurring)
            .for_each(|(rule, recurs)| rule.recurs = recurs);
        book
    }

    /// The position of the rule that begins at `node`, which is a target of a start or of some rule.
    pub fn rule_at(&self, node: usize) -> usize {
        self.rule_at[node].expect("each target has been given a rule")
    }
}

fn targets<'a>(edges: impl IntoIterator<Item = &'a OutlineEdge>) -> impl Iterator<Item = usize> {
    edges
        .into_iter()
        .flat_map(|edge| &edge.targets)
        .map(|target| target.0)
}

/// The nodes of the run that begins at `first`.
fn run(nodes: &[OutlineNode], first: usize, may_pass: impl Fn(usize) -> bool) -> Vec<usize> {
    let (mut run, mut changes, mut last) = (vec![first], 0, first);
    while let Some(next) = nodes[last]
        .certain_successor()
        .filter(|&next| may_pass(next))
    {
        // A cycle is a rule of its own.
        if let Some(position) = run.iter().position(|&node| node == next) {
            run.truncate(if position == 0 { run.len() } else { position });
            break;
        }
        changes += usize::from(nodes[next].only_action() != nodes[last].only_action());
        let goes_on = nodes[next].certain_successor().is_some();
        if changes > MOST_CHANGES && goes_on || run.len() == LONGEST_RUN {
            break;
        }
        run.push(next);
        last = next;
    }
    run
}

fn rule<'a>(nodes: &'a [OutlineNode], run: &[usize], earliest: usize) -> Rule<'a> {
    let certain: Vec<&str> = run
        .iter()
        .filter_map(|&node| nodes[node].only_action())
        .collect();
    Rule {
        first: &nodes[run[0]],
        last: &nodes[run[run.len() - 1]],
        actions: certain
            .chunk_by(|a, b| a == b)
            .map(|same| (same[0], same.len()))
            .collect(),
        nodes: run.to_vec(),
        earliest,
        recurs: false,
    }
}
