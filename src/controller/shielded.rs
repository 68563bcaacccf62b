//! Controllers of a [shielded](Shield) model as controllers of the original, and back.

use rustc_hash::{FxHashMap, FxHashSet};

use super::node::Distribution;
use super::policy::Controller;
use super::sparse_choice::SparseChoice;
use crate::Result;
use crate::model::lowering::Shield;

impl Controller {
    /// This controller on the shielded model: the same, but where it would have been unsafe.
    pub(crate) fn shielded(&self, shield: &Shield) -> Result<Self> {
        let mut nodes = self.sparse_nodes().to_vec();
        for choice in nodes.iter_mut().flatten() {
            choice.action = shield.slot(choice.action);
        }
        Ok(
            Self::from_sparse(self.starts().to_vec(), nodes, self.observations())?
                .with_horizon(self.horizon()),
        )
    }

    /// The controller of the original model that acts as this one does on the shielded model. A node gets
    /// a copy for each support that it is used in, or, if supports need no memory, for each meaning of its actions.
    pub(crate) fn unshielded(&self, shield: &Shield) -> Result<Self> {
        let mut copies = NodeCopies {
            controller: self,
            shield,
            nodes: Vec::new(),
            numbers: FxHashMap::default(),
            seen: FxHashSet::default(),
            waiting: Vec::new(),
        };
        let mut starts = Vec::new();
        for (index, places) in shield.start_places().iter().enumerate() {
            let own = &self.starts()[index.min(self.starts().len() - 1)];
            let entered = places.iter().map(|&place| copies.enter(own, place)).last();
            starts.push(entered.unwrap_or_else(|| vec![(0, 1.0)]));
        }
        while let Some((node, place, copy)) = copies.waiting.pop() {
            for (position, choice) in self.sparse_nodes()[node].iter().enumerate() {
                for (observation, next) in shield.next_places(place, choice.action) {
                    let entered = copies.enter(choice.next(observation), next);
                    let on = &mut copies.nodes[copy][position].on;
                    if let Err(place) = on.binary_search_by_key(&observation, |entry| entry.0) {
                        on.insert(place, (observation, entered));
                    }
                }
            }
        }
        if copies.nodes.is_empty() {
            copies.nodes.push(vec![staying(0, 0, 1.0)]);
        }
        Ok(
            Self::from_sparse(starts, copies.nodes, self.observations())?
                .with_horizon(self.horizon()),
        )
    }
}

/// A choice of `node` that has no edges yet.
fn staying(node: usize, action: usize, probability: f64) -> SparseChoice {
    SparseChoice {
        action,
        probability,
        otherwise: vec![(node, 1.0)],
        on: Vec::new(),
    }
}

/// The nodes of the unshielded controller so far.
struct NodeCopies<'a> {
    controller: &'a Controller,
    shield: &'a Shield,
    nodes: Vec<Vec<SparseChoice>>,
    /// By the original node and what tells its copies apart.
    numbers: FxHashMap<(usize, Vec<usize>), usize>,
    /// The original nodes and the places in which they have been entered.
    seen: FxHashSet<(usize, u32)>,
    /// The same with their copies, until their edges are followed.
    waiting: Vec<(usize, u32, usize)>,
}

impl NodeCopies<'_> {
    /// The copies of some `nodes` that serve in `place`.
    fn enter(&mut self, nodes: &[(usize, f64)], place: u32) -> Distribution {
        let shield = self.shield;
        let copy = |&(node, probability): &(usize, f64)| {
            let choices = &self.controller.sparse_nodes()[node];
            let actions = || {
                choices
                    .iter()
                    .map(|choice| shield.action(place, choice.action))
            };
            let key = shield
                .memory(place)
                .map_or_else(|| actions().collect(), |support| vec![support]);
            let copy = *self.numbers.entry((node, key)).or_insert_with(|| {
                let copy = self.nodes.len();
                self.nodes.push(
                    choices
                        .iter()
                        .zip(actions())
                        .map(|(choice, action)| staying(copy, action, choice.probability))
                        .collect(),
                );
                copy
            });
            if self.seen.insert((node, place)) {
                self.waiting.push((node, place, copy));
            }
            (copy, probability)
        };
        nodes.iter().map(copy).collect()
    }
}
