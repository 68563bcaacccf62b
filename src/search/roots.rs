//! Where the paths of a round of growth begin.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;

use super::edge_scores::NodeUsage;
use super::sampler::Waypoint;
use super::tuning::{FROM_START, ROOT_POWERS};
use super::workspace::Workspace;
use crate::controller::chain::{BeliefUpdate, EvaluatedGraph};
use crate::numeric::random::{draw_position, draw_weighted};
use crate::numeric::sparse::mass;

/// Samples the start and the beliefs that arrive on the edges in use.
pub(super) struct Roots {
    /// By a power of the visits, drawn for each round, that gives rarer nodes a chance too.
    nodes: Option<WeightedIndex<f64>>,
    split: BeliefUpdate,
}

impl Roots {
    pub fn new(workspace: &mut Workspace, usage: &[NodeUsage]) -> Self {
        let power = workspace.rng.random_range(ROOT_POWERS);
        let nodes = WeightedIndex::new(usage.iter().map(|usage| usage.visits.powf(power))).ok();
        Self {
            nodes,
            split: BeliefUpdate::default(),
        }
    }

    pub fn draw(
        &mut self,
        workspace: &mut Workspace,
        point: &EvaluatedGraph,
        usage: &[NodeUsage],
    ) -> Waypoint {
        let compiled = workspace.context.compiled;
        if !workspace.rng.random_bool(FROM_START)
            && let Some(root) = self.on_edge(workspace, point, usage)
        {
            return root;
        }
        let chances = compiled.starts.iter().map(|start| mass(&start.belief));
        let start = &compiled.starts[draw_position(chances, &mut workspace.rng)];
        workspace.backup.work += 100 + start.belief.len();
        Waypoint::at_start(start)
    }

    fn on_edge(
        &mut self,
        workspace: &mut Workspace,
        point: &EvaluatedGraph,
        usage: &[NodeUsage],
    ) -> Option<Waypoint> {
        let (compiled, rng) = (workspace.context.compiled, &mut workspace.rng);
        let node = rng.sample(self.nodes.as_ref()?);
        let vertex = &point.graph.nodes[node];
        let actions = vertex
            .branches
            .iter()
            .map(|branch| (branch.action, branch.probability));
        workspace.backup.work += 300
            + 2 * self
                .split
                .compute(compiled, &usage[node].belief, draw_weighted(actions, rng)?);
        let chances = self
            .split
            .observations
            .iter()
            .map(|&o| (o, mass(self.split.after(o))));
        Waypoint::new(
            compiled,
            compiled.next_step(vertex.step)?,
            self.split.after(draw_weighted(chances, rng)?),
        )
    }
}
