//! The point-based backup on a [`ValuedGraph`].
//!
//! ```text
//! Q(b, a) = b·r(·,a) + γ Σₒ maxₓ′ Σₛ′ P(s′, o | b, a) V(x′,s′)
//! ```

use super::graph::{NextNode, ValuedGraph};
use super::scores::Ranking;
use crate::controller::chain::{BeliefUpdate, ClassAtStep};
use crate::numeric::simd::{Strip, flat};
use crate::numeric::sparse::mass;
use crate::search::tuning::UNSCORED_STATE;

/// The best next nodes after one observation. Scores are weighted by its probability.
#[derive(Clone, Copy, Debug)]
pub(super) struct ObservationOutlook {
    pub observation: u32,
    pub chance: f64,
    pub ranking: Ranking,
}

/// The backup of one action.
#[derive(Clone, Debug)]
pub(super) struct ActionBackup {
    pub action: u32,
    /// Q(b, a)
    pub value: f64,
    /// For the observations that can follow the belief, in order.
    pub outlooks: Vec<ObservationOutlook>,
}

/// The buffers of backups.
#[derive(Debug, Default)]
pub(super) struct Backups {
    pub update: BeliefUpdate,
    narrowed: Vec<(u32, f32)>,
    bounds: Vec<Strip>,
}

impl Backups {
    /// The best nodes of `place` under a belief, which need not be normalised.
    pub fn rank(
        &mut self,
        graph: &mut ValuedGraph,
        place: ClassAtStep,
        belief: &[(u32, f64)],
        incumbent: Option<u32>,
    ) -> Ranking {
        graph.stock(place);
        let total = mass(belief);
        let (first, least) = (
            graph.compiled.first_state(place.class) as u32,
            UNSCORED_STATE * total,
        );
        // Normalised, since the weight of a belief that is far from the start may be below the range of a score.
        let scored = belief
            .iter()
            .filter(|entry| entry.1 > least.min(0.1 * total / belief.len() as f64));
        self.narrowed.clear();
        self.narrowed
            .extend(scored.map(|&(state, share)| (state - first, (share / total) as f32)));
        let (column, mut work) = (
            incumbent.map(|node| graph.node(node).column),
            50 + 3 * belief.len(),
        );
        let ranking = graph
            .matrix(place)
            .rank(&self.narrowed, column, &mut self.bounds, &mut work);
        graph.work += work;
        ranking
    }

    /// Backs up one action. `edges` are the present ones of a node that takes it, if there is one.
    pub fn of_action(
        &mut self,
        graph: &mut ValuedGraph,
        place: ClassAtStep,
        belief: &[(u32, f64)],
        action: u32,
        edges: &[NextNode],
    ) -> ActionBackup {
        let (compiled, rewards) = (graph.compiled, flat(graph.reward(action)));
        let reward = belief
            .iter()
            .map(|&(state, share)| share * rewards[state as usize])
            .sum();
        let mut backup = ActionBackup {
            action,
            value: reward,
            outlooks: Vec::new(),
        };
        let Some(step) = compiled.next_step(place.step) else {
            return backup;
        };
        let mut update = std::mem::take(&mut self.update);
        graph.work += 100 + 3 * update.compute(compiled, belief, action);
        update.observations.sort_unstable();
        for &observation in &update.observations {
            let (next, place) = (
                update.after(observation),
                compiled.place_after(step, action, observation),
            );
            let edge = edges.binary_search_by_key(&observation, |edge| edge.observation);
            let incumbent = edge.ok().map(|edge| edges[edge].node);
            let ranking = self.rank(graph, place, next, incumbent);
            // The scores have left states out and digits off, so the values come from the vectors themselves.
            let best = graph.value_under(ranking.best.node, next);
            let present = incumbent
                .filter(|&node| node != ranking.best.node)
                .map_or(best, |node| graph.value_under(node, next));
            backup.value += compiled.discount * best.max(present);
            graph.work += 2 * next.len();
            backup.outlooks.push(ObservationOutlook {
                observation,
                chance: mass(next),
                ranking,
            });
        }
        self.update = update;
        backup
    }

    /// The best backup of the `actions`.
    pub fn best_of(
        &mut self,
        graph: &mut ValuedGraph,
        place: ClassAtStep,
        belief: &[(u32, f64)],
        actions: impl Iterator<Item = u32>,
    ) -> Option<ActionBackup> {
        let backups = actions.map(|action| self.of_action(graph, place, belief, action, &[]));
        backups.reduce(|best, other| {
            if other.value > best.value {
                other
            } else {
                best
            }
        })
    }

    /// The edges of a node that follows `backup`. An observation that the belief rules out is ignored if it
    /// can be, and otherwise taken at face value.
    pub fn edges(
        &mut self,
        graph: &mut ValuedGraph,
        from: ClassAtStep,
        backup: &ActionBackup,
    ) -> Vec<NextNode> {
        let likeliest = backup
            .outlooks
            .iter()
            .max_by(|a, b| a.chance.total_cmp(&b.chance));
        let (usual, total) = (
            likeliest.map(|outlook| outlook.ranking.best.node),
            backup
                .outlooks
                .iter()
                .map(|outlook| outlook.chance)
                .sum::<f64>(),
        );
        let columns = &graph.compiled.actions[backup.action as usize].columns;
        let exits = graph.exits(from, backup.action);
        let edge = |(observation, place): (u32, ClassAtStep)| {
            let (node, chance) = match backup
                .outlooks
                .binary_search_by_key(&observation, |outlook| outlook.observation)
            {
                Ok(index) => (
                    backup.outlooks[index].ranking.best.node,
                    backup.outlooks[index].chance / total,
                ),
                Err(_) => {
                    let usual = usual.filter(|&node| graph.node(node).place == place);
                    (
                        usual.unwrap_or_else(|| {
                            self.rank(graph, place, columns.row(observation as usize), None)
                                .best
                                .node
                        }),
                        0.0,
                    )
                }
            };
            NextNode {
                observation,
                node,
                chance: chance as f32,
            }
        };
        exits.map(edge).collect()
    }
}
