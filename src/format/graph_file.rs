//! pomdp-solve's policy graph, `.pg`: for each node, a line with its number, its action and the next
//! node for each observation. `X` or `-` marks an observation that cannot follow the action.

use std::fmt::Write;

use super::text;
use crate::controller::{Controller, Node};
use crate::error::ensure;
use crate::model::limits::Limit;
use crate::model::{Model, row};
use crate::{Error, Result};

/// What stands for the `format` of a JSON file.
pub(super) const FORMAT: &str = "pomdp-solve-graph";

/// Each takes 56 bytes while the file is read.
const EDGES: Limit = Limit {
    what: "nodes times observations in a .pg file",
    most: 15_000_000,
};

/// Writes the first choice and edge of each node, which in a deterministic controller are all.
pub(crate) fn graph_text(controller: &Controller) -> Result<String> {
    EDGES.check_product([controller.node_count(), controller.observations()])?;
    let mut out = String::new();
    for (index, choices) in controller.sparse_nodes().iter().enumerate() {
        _ = write!(out, "{index} {} ", choices[0].action);
        for observation in 0..controller.observations() {
            _ = write!(out, " {}", choices[0].next(observation)[0].0);
        }
        out.push('\n');
    }
    Ok(out)
}

pub(super) fn parse(content: &str, model: &Model) -> Result<Controller> {
    let lines = || {
        let lines = content.lines().flat_map(|line| line.split('\r'));
        (1..).zip(lines).filter(|(_, line)| !line.trim().is_empty())
    };
    let mut nodes = vec![None; lines().count()];
    for (number, line) in lines() {
        EDGES.check_product([nodes.len(), line.split_whitespace().skip(2).count()])?;
        read_node(line, model, &mut nodes).map_err(|error| error.on_line(number))?;
    }
    let nodes = nodes.into_iter().flatten().collect();
    // The file names no start.
    Controller::new(vec![vec![(0, 1.0)]], nodes)?.with_best_starts(model)
}

fn read_node(line: &str, model: &Model, nodes: &mut [Option<Node>]) -> Result<()> {
    let words: Vec<&str> = line.split_whitespace().collect();
    ensure!(
        words.len() == 2 + model.observations(),
        "a policy graph for this model has a node, an action and {} next nodes on each line, \
         but this line has {} entries",
        model.observations(),
        words.len()
    );
    let index = |word: &str, kind: &str, count: usize| {
        text::digits(word).filter(|&i| i < count).ok_or_else(|| {
            let word = text::excerpt(word);
            Error::Invalid(format!(
                "`{word}` is none of the {count} {kind}, counted from 0"
            ))
        })
    };
    let node = index(words[0], "nodes", nodes.len())?;
    let action = index(words[1], "actions", model.actions())?;
    ensure!(nodes[node].is_none(), "node {node} is listed twice");
    let successor = |(observation, word): (usize, &&str)| match *word {
        "X" | "x" | "-" => {
            ensure!(
                !can_follow(model, action, observation),
                "node {node} has no next node for observation `{}`, which can follow its action",
                model.observation_name(observation)
            );
            Ok(node)
        }
        word => index(word, "nodes", nodes.len()).map_err(|error| {
            Error::Invalid(format!(
                "{error}; only a run of pomdp-solve that converged gives a graph that is closed"
            ))
        }),
    };
    let next = words[2..].iter().enumerate().map(successor);
    nodes[node] = Some(Node::deterministic(
        action,
        next.collect::<Result<Vec<_>>>()?,
    ));
    Ok(())
}

fn can_follow(model: &Model, action: usize, observation: usize) -> bool {
    let shows = |&next: &usize| row(model.observation(action), next).any(|e| e.0 == observation);
    model.transition(action).col_indices().iter().any(shows)
}
