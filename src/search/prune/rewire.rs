//! The graph that the drops and merges leave.

use rustc_hash::FxHashSet;

use super::network::{Fate, PruningNetwork};
use crate::controller::chain::{Cell, ClassAtStep, Edge, PolicyGraph};
use crate::search::blind::Planter;
use crate::search::edge_scores::Site;
use crate::search::workspace::Workspace;

impl PruningNetwork<'_> {
    /// Edges in use go where their strands lead. The others that a `live` cell could take keep
    /// their next node if it is still used at their place, and otherwise get the best that is.
    pub fn rewire(&self, workspace: &mut Workspace, live: &[Cell]) -> PolicyGraph {
        let compiled = workspace.context.compiled;
        let mut graph = self.graph.clone();
        graph.edge_lists().for_each(Vec::clear);
        let mut wired = FxHashSet::default();
        let (mut planter, layered) = (Planter::default(), compiled.model.horizon().is_some());
        // The site in the new graph, unless its node is gone or it has its edges already.
        let mut open = |site: Site| {
            let site = Site {
                branch: site.branch.map(|(node, branch)| (self.heir(node), branch)),
                ..site
            };
            (site.branch.is_none_or(|(node, _)| !self.is_dropped(node)) && wired.insert(site))
                .then_some(site)
        };
        for flow in self.flows.iter().filter(|flow| !flow.strands.is_empty()) {
            let edge = |strand: usize| {
                Edge::new(
                    flow.site.observation,
                    self.heir(self.target(strand) as u32),
                    self.strands[strand].probability,
                )
            };
            if let Some(site) = open(flow.site) {
                site.list(&mut graph).extend(flow.strands.clone().map(edge));
            }
        }
        for cell in live {
            let vertex = &self.graph.nodes[cell.node as usize];
            let Some(step) = compiled.next_step(vertex.step) else {
                continue;
            };
            for (index, branch) in (0..).zip(&vertex.branches) {
                for &observation in &compiled.exit(cell.place.class, branch.action).observations {
                    let Some(site) = open(Site {
                        branch: Some((cell.node, index)),
                        observation,
                    }) else {
                        continue;
                    };
                    let place = compiled.place_after(step, branch.action, observation);
                    let old = Edge::block(&branch.edges, observation)
                        .first()
                        .map(|edge| edge.node);
                    let target =
                        self.spare_target(workspace, place, branch.action, observation, old);
                    // With no edge a node stays, which one that belongs to a single step must not.
                    let target = target.or_else(|| {
                        layered.then(|| {
                            self.any_at(step)
                                .unwrap_or_else(|| planter.plant(compiled, &mut graph, step, 0))
                        })
                    });
                    site.list(&mut graph)
                        .extend(target.map(|node| Edge::new(observation, node, 1.0)));
                }
            }
        }
        workspace.backup.work += 60 * wired.len();
        graph.edge_lists().for_each(Edge::sort);
        graph.keep_reachable();
        graph
    }

    fn heir(&self, node: u32) -> u32 {
        match self.fates[node as usize] {
            Fate::MergedInto(host) => host,
            _ => node,
        }
    }

    fn spare_target(
        &self,
        workspace: &mut Workspace,
        place: ClassAtStep,
        action: u32,
        observation: u32,
        old: Option<u32>,
    ) -> Option<u32> {
        let sheet = self.table.sheet(place);
        let kept = old.filter(|&node| !self.is_dropped(node) && sheet.column_of(node).is_some());
        let best = kept.or_else(|| {
            let alive = |column: usize| !self.is_dropped(sheet.candidates[column]);
            workspace
                .spare
                .fallback(
                    workspace.context.compiled,
                    self.table,
                    place,
                    action,
                    observation,
                    alive,
                )
                .map(|column| sheet.candidates[column])
        });
        best.map(|node| self.heir(node))
    }

    fn any_at(&self, step: u32) -> Option<u32> {
        let at_step =
            |&node: &u32| self.graph.nodes[node as usize].step == step && !self.is_dropped(node);
        (0..self.fates.len() as u32)
            .find(at_step)
            .map(|node| self.heir(node))
    }
}
