//! Merging two nodes that take the same action.

use super::network::{Fate, PruningNetwork};
use crate::numeric::simd::{Strip, vectorised};

pub(super) struct NodeMerge {
    pub host: usize,
    pub guest: usize,
    pub loss: f32,
    /// Their flows of the same observation.
    shared: Vec<(usize, usize)>,
}

impl PruningNetwork<'_> {
    /// The merges among the `eligible` nodes that lose less than `limit`, the best last.
    pub fn merges(&mut self, eligible: impl Fn(usize) -> bool, limit: f32) -> Vec<NodeMerge> {
        let nodes = &self.graph.nodes;
        let kind = |&node: &usize| (nodes[node].step, nodes[node].branches[0].action);
        let mut plain: Vec<usize> = self
            .kept()
            .filter(|&node| nodes[node].branches.len() == 1 && eligible(node))
            .collect();
        plain.sort_by_key(kind);
        let (mut merges, mut shared, mut both, mut work) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for group in plain.chunk_by(|a, b| kind(a) == kind(b)) {
            let flows: Vec<_> = group
                .iter()
                .map(|&node| self.flows_by_observation(node))
                .collect();
            for (host, guest) in
                (0..group.len()).flat_map(|host| (0..host).map(move |guest| (host, guest)))
            {
                let twin = |&(observation, flow): &(u32, usize)| {
                    let found = flows[guest].binary_search_by_key(&observation, |entry| entry.0);
                    found.ok().map(|at| (flow, flows[guest][at].1))
                };
                shared.clear();
                let loss = flows[host]
                    .iter()
                    .filter_map(twin)
                    .try_fold(0.0, |loss, (a, b)| {
                        shared.push((a, b));
                        let strips = |flow: usize| &self.scores[self.flows[flow].strips.clone()];
                        Some(loss + disagreement(strips(a), strips(b), &mut both))
                            .filter(|loss| *loss <= limit)
                    });
                work += 30 + 30 * shared.len();
                if let Some(loss) = loss {
                    let loss = loss + self.penalty(self.merged_cost_change(&shared));
                    merges.push(NodeMerge {
                        host: group[host],
                        guest: group[guest],
                        loss,
                        shared: shared.clone(),
                    });
                    work += 50 + 60 * shared.len();
                }
            }
        }
        self.work += work;
        merges.sort_by(|a, b| b.loss.total_cmp(&a.loss));
        merges
    }

    fn flows_by_observation(&self, node: usize) -> Vec<(u32, usize)> {
        let mut flows: Vec<_> = self.outflows[node]
            .clone()
            .map(|flow| (self.flows[flow].site.observation, flow))
            .collect();
        flows.sort_unstable();
        flows
    }

    /// The column that is best for two flows together, and their strands.
    fn compromise(
        &self,
        (a, b): (usize, usize),
    ) -> Option<(usize, impl Iterator<Item = usize> + use<>)> {
        let (mut best, mut top) = (None, f32::MIN);
        for (column, (first, second)) in self
            .row(&self.scores, a)
            .iter()
            .zip(self.row(&self.scores, b))
            .enumerate()
        {
            if first + second > top && !self.is_dropped(self.candidates(a)[column]) {
                (best, top) = (Some(column), first + second);
            }
        }
        Some((
            best?,
            self.flows[a]
                .strands
                .clone()
                .chain(self.flows[b].strands.clone()),
        ))
    }

    fn merged_cost_change(&self, shared: &[(usize, usize)]) -> f32 {
        let compromises = shared
            .iter()
            .filter(|_| self.has_costs())
            .filter_map(|&pair| self.compromise(pair));
        compromises
            .map(|(column, strands)| {
                strands
                    .map(|strand| self.cost_change(self.strands[strand], column))
                    .sum::<f32>()
            })
            .sum()
    }

    /// Makes a merge, and returns the nodes whose loss that may change.
    pub fn merge(
        &mut self,
        NodeMerge {
            host,
            guest,
            shared,
            ..
        }: NodeMerge,
    ) -> Vec<usize> {
        let mut touched = Vec::new();
        for pair in shared {
            let Some((column, strands)) = self.compromise(pair) else {
                continue;
            };
            for strand in strands {
                touched.push(self.target(strand));
                self.redirect(strand, column);
                touched.push(self.target(strand));
            }
        }
        (self.fates[host], self.fates[guest]) = (Fate::Host, Fate::MergedInto(host as u32));
        touched.sort_unstable();
        touched.dedup();
        touched
    }
}

vectorised! {
    /// What two blocks lose by sharing their next node.
    fn disagreement(simd, a: &[Strip], b: &[Strip], both: &mut Vec<Strip>) -> f32 {
        both.resize(a.len(), Strip::default());
        for ((both, a), b) in both.iter_mut().zip(a).zip(b) {
            *both = a.plus_scaled(simd, 1.0, b);
        }
        Strip::top(simd, a) + Strip::top(simd, b) - Strip::top(simd, both)
    }
}
