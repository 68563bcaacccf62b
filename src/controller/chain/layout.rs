//! The blocks of θ that a step can move, in the order of a working set.

use std::ops::Range;

use super::graph::{Edge, PolicyGraph};

/// A block of θ that has more than one entry.
#[derive(Clone, Debug)]
pub(crate) enum ThetaBlock {
    Start {
        edges: Range<usize>,
    },
    Action {
        node: usize,
    },
    Next {
        node: usize,
        branch: usize,
        edges: Range<usize>,
    },
}

/// The blocks that can move, of the start and the nodes that are `wanted`. Those of one node are
/// adjacent, and its Ψ block comes first.
pub(crate) fn layout(graph: &PolicyGraph, wanted: impl Fn(usize) -> bool) -> Vec<ThetaBlock> {
    let mut blocks: Vec<ThetaBlock> = mixed(&graph.starts)
        .map(|edges| ThetaBlock::Start { edges })
        .collect();
    for (node, vertex) in graph
        .nodes
        .iter()
        .enumerate()
        .filter(|(node, _)| wanted(*node))
    {
        if vertex.branches.len() > 1 {
            blocks.push(ThetaBlock::Action { node });
        }
        for (branch, taken) in vertex.branches.iter().enumerate() {
            blocks.extend(mixed(&taken.edges).map(|edges| ThetaBlock::Next {
                node,
                branch,
                edges,
            }));
        }
    }
    blocks
}

fn mixed(edges: &[Edge]) -> impl Iterator<Item = Range<usize>> {
    let ranges = Edge::blocks(edges).scan(0, |end, block| {
        *end += block.len();
        Some(*end - block.len()..*end)
    });
    ranges.filter(|range| range.len() > 1)
}

/// Writes `theta`, in the order of `layout`, into the graph.
pub(crate) fn assign(graph: &mut PolicyGraph, layout: &[ThetaBlock], theta: &[f64]) {
    let mut theta = theta.iter();
    let mut set = |probability: &mut f64| *probability = theta.next().copied().unwrap_or_default();
    for block in layout {
        let edges = match block {
            ThetaBlock::Start { edges } => &mut graph.starts[edges.clone()],
            ThetaBlock::Next {
                node,
                branch,
                edges,
            } => &mut graph.nodes[*node].branches[*branch].edges[edges.clone()],
            ThetaBlock::Action { node } => {
                graph.nodes[*node]
                    .branches
                    .iter_mut()
                    .for_each(|branch| set(&mut branch.probability));
                continue;
            }
        };
        edges.iter_mut().for_each(|edge| set(&mut edge.probability));
    }
}
