//! The scores of every block of edges that a controller uses.

use super::backup::Backup;
use super::table::{Sheet, ValueTable};
use crate::controller::chain::{
    Belief, ClassAtStep, CompiledModel, Edge, EvaluatedGraph, PolicyGraph,
};
use crate::numeric::simd::Strip;
use crate::numeric::sparse::mass;

/// How often a node is visited, and in which states.
#[derive(Clone, Debug, Default)]
pub(super) struct NodeUsage {
    pub visits: f64,
    /// Normalised.
    pub belief: Belief,
}

impl NodeUsage {
    pub fn new(mut belief: Belief) -> Self {
        let visits = mass(&belief);
        belief.iter_mut().for_each(|entry| entry.1 /= visits);
        Self { visits, belief }
    }
}

/// Where a block of edges is in a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Site {
    /// The node and its branch; `None` for a start.
    pub branch: Option<(u32, u32)>,
    pub observation: u32,
}

impl Site {
    /// The list that holds the block.
    pub fn list(self, graph: &mut PolicyGraph) -> &mut Vec<Edge> {
        match self.branch {
            Some((node, branch)) => &mut graph.nodes[node as usize].branches[branch as usize].edges,
            None => &mut graph.starts,
        }
    }
}

/// One block of edges, with the score of every node that it could lead to.
pub(super) struct EdgeScores<'a> {
    pub site: Site,
    /// Empty if the node stays.
    pub edges: &'a [Edge],
    pub place: ClassAtStep,
    pub sheet: &'a Sheet,
    pub strips: &'a [Strip],
    /// What one unit of score is worth in the whole objective.
    pub worth: f64,
    /// The probability of the observation.
    pub chance: f64,
}

impl EdgeScores<'_> {
    pub fn scores(&self) -> &[f32] {
        &bytemuck::cast_slice(self.strips)[..self.sheet.candidates.len()]
    }

    /// The next nodes with their probabilities.
    pub fn targets(&self) -> impl Iterator<Item = (u32, f64)> {
        let stay = self
            .site
            .branch
            .filter(|_| self.edges.is_empty())
            .map(|(node, _)| (node, 1.0));
        self.edges
            .iter()
            .map(|edge| (edge.node, edge.probability))
            .chain(stay)
    }

    /// The score of the block as it is.
    pub fn current(&self) -> f32 {
        let score = |node| {
            self.sheet
                .column_of(node)
                .map_or(0.0, |column| self.scores()[column])
        };
        self.targets()
            .map(|(node, probability)| probability as f32 * score(node))
            .sum()
    }
}

impl Backup {
    /// Scores every block of edges that is in use, given each node's usage.
    pub fn survey(
        &mut self,
        compiled: &CompiledModel,
        table: &ValueTable,
        point: &EvaluatedGraph,
        usage: &[NodeUsage],
        mut visit: impl FnMut(EdgeScores),
    ) {
        for (index, start) in compiled.starts.iter().enumerate() {
            let start_usage = NodeUsage::new(start.belief.clone());
            self.stay(compiled, table, start.place, &start_usage.belief);
            let sheet = table.sheet(start.place);
            visit(EdgeScores {
                site: Site {
                    branch: None,
                    observation: index as u32,
                },
                edges: Edge::block(&point.graph.starts, index as u32),
                place: start.place,
                sheet,
                strips: self.strips(0, sheet),
                worth: start_usage.visits * table.unit,
                chance: 1.0,
            });
        }
        for (node, (vertex, usage)) in point.graph.nodes.iter().zip(usage).enumerate() {
            let Some(step) = compiled
                .next_step(vertex.step)
                .filter(|_| usage.visits > 0.0)
            else {
                continue;
            };
            for (index, branch) in vertex.branches.iter().enumerate() {
                self.action_value(compiled, table, vertex.step, &usage.belief, branch.action);
                for &observation in &self.seen {
                    let place = compiled.place_after(step, branch.action, observation);
                    let sheet = table.sheet(place);
                    visit(EdgeScores {
                        site: Site {
                            branch: Some((node as u32, index as u32)),
                            observation,
                        },
                        edges: Edge::block(&branch.edges, observation),
                        place,
                        sheet,
                        strips: self.strips(observation, sheet),
                        worth: usage.visits * branch.probability * compiled.discount * table.unit,
                        chance: self.chance(observation),
                    });
                }
                self.work += 60 * self.seen.len();
            }
        }
    }
}
