//! From state networks to finite automata.
//!
//! This is k-means in which whole edges are assigned, so that the result is an automaton. Running
//! the episodes through it gives each edge the mean of the network states that it led to, and each
//! node the mean over its edges. An edge then moves to the nearest node. The automata grow one node
//! at a time, for the edge that is served worst, until the model over them would be too large.

use rand::rngs::ChaCha8Rng;
use rustc_hash::FxHashSet;

use super::actor::state_of;
use super::automaton::{LearnedAutomaton, LearnedCompression};
use super::metric::{self, Feature};
use super::networks::STATE;
use super::task::LearningTask;
use super::training::Trained;
use crate::Result;

/// The most nodes of one automaton, and the most combinations of nodes of all.
const NODES: usize = 64;
const COMBINATIONS: usize = 1 << 30;
/// A node must remove at least this share of the distortion that there was at first.
const LEAST_GAIN: f32 = 2e-4;
/// The rounds of reassignment after a node is added.
const SETTLING: usize = 2;

/// Automata for the `trained` networks that reach about `most` situations, or fewer.
pub(super) fn quantise<'a>(
    task: &'a LearningTask,
    trained: &Trained,
    most: usize,
    rng: &mut ChaCha8Rng,
) -> Result<LearnedCompression<'a>> {
    let growers = (0..task.slots()).map(|slot| Grower::new(task, trained, slot, rng));
    let mut growers = growers.collect::<Result<Vec<_>>>()?;
    let least = LEAST_GAIN * growers.iter().map(Grower::distortion).sum::<f32>();
    for _ in 0..NODES * task.slots() {
        let offers = growers.iter().enumerate().filter_map(|(slot, grower)| {
            let (edge, gain) = grower.worst_edge().filter(|worst| worst.1 > least)?;
            // One more node among k multiplies the situations by about 1 + 1/k.
            let nodes = grower.automaton.nodes();
            (nodes < NODES).then_some((slot, edge, gain * (nodes - 1) as f32))
        });
        let Some((slot, edge, _)) = offers.max_by(|a, b| a.2.total_cmp(&b.2)) else {
            break;
        };
        let before = growers[slot].automaton.clone();
        growers[slot].split(edge);
        if situations(&growers).is_none_or(|count| count > most) {
            growers[slot].automaton = before;
            break;
        }
    }
    let automata = growers.into_iter().map(Grower::finish).collect();
    Ok(LearnedCompression::new(task, automata))
}

/// How many situations the episodes reach, unless there are too many to number.
fn situations(growers: &[Grower]) -> Option<usize> {
    let mut reached = vec![0; growers[0].arrivals.len()];
    let mut combinations = 1;
    for grower in growers {
        let nodes = grower.automaton.nodes();
        combinations = Some(combinations * nodes).filter(|&count| count <= COMBINATIONS)?;
        for (situation, edge) in reached.iter_mut().zip(grower.edges_taken()) {
            *situation = *situation * nodes + grower.automaton.targets[edge];
        }
    }
    Some(FxHashSet::from_iter(reached).len())
}

/// A network state, and the input that led to it.
struct Arrival {
    first: bool,
    input: usize,
    feature: Feature,
}

#[derive(Clone, Copy, Default)]
struct Cluster {
    count: f32,
    sum: Feature,
}

impl Cluster {
    fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.sum += other.sum;
    }

    fn mean(&self) -> Option<Feature> {
        (self.count > 0.0).then(|| self.sum / self.count)
    }
}

/// One slot's automaton while it grows. No edge leads back to node 0.
struct Grower {
    automaton: LearnedAutomaton,
    /// Episode after episode.
    arrivals: Vec<Arrival>,
    edges: Vec<Cluster>,
    /// The mean of each node that is reached.
    centres: Vec<Option<Feature>>,
}

impl Grower {
    fn new(
        task: &LearningTask,
        trained: &Trained,
        slot: usize,
        rng: &mut ChaCha8Rng,
    ) -> Result<Self> {
        let width = (task.slots() + 1) * STATE;
        let views = trained.rollouts.iter().flat_map(|r| r.views.chunks(width));
        let views: Vec<&[f32]> = views.collect();
        let metric = metric::fit(task, &trained.networks, &views, slot, rng)?;
        let mut arrivals = Vec::new();
        for rollout in &trained.rollouts {
            for (index, pair) in rollout.episode.steps.windows(2).enumerate() {
                let state = state_of(rollout.view(index + 1), slot);
                arrivals.push(Arrival {
                    first: index == 0,
                    input: task.input(
                        slot,
                        pair[0].action,
                        pair[0].joint_observation.unwrap_or_default(),
                    ),
                    feature: metric * Feature::from_column_slice(state),
                });
            }
        }
        let inputs = task.inputs(slot);
        let targets = vec![1; 2 * inputs];
        let mut grower = Self {
            automaton: LearnedAutomaton { inputs, targets },
            arrivals,
            edges: Vec::new(),
            centres: Vec::new(),
        };
        grower.measure();
        Ok(grower)
    }

    /// The edge that each arrival comes by.
    fn edges_taken(&self) -> impl Iterator<Item = usize> {
        self.arrivals.iter().scan(0, |node, arrival| {
            let from = if arrival.first { 0 } else { *node };
            let edge = from * self.automaton.inputs + arrival.input;
            *node = self.automaton.targets[edge];
            Some(edge)
        })
    }

    fn measure(&mut self) {
        let mut edges = vec![Cluster::default(); self.automaton.targets.len()];
        for (edge, arrival) in self.edges_taken().zip(&self.arrivals) {
            edges[edge].count += 1.0;
            edges[edge].sum += arrival.feature;
        }
        let mut nodes = vec![Cluster::default(); self.automaton.nodes()];
        for (edge, &target) in edges.iter().zip(&self.automaton.targets) {
            nodes[target].add(edge);
        }
        (self.edges, self.centres) = (edges, nodes.iter().map(Cluster::mean).collect());
    }

    /// The sum of the squared distances from the states to their nodes.
    fn distortion(&self) -> f32 {
        let distance = |(edge, arrival): (usize, &Arrival)| {
            Some((self.centres[self.automaton.targets[edge]]? - arrival.feature).norm_squared())
        };
        let arrivals = self.edges_taken().zip(&self.arrivals);
        arrivals.filter_map(distance).sum()
    }

    /// The edge that would gain most from a node of its own, and that gain.
    fn worst_edge(&self) -> Option<(usize, f32)> {
        let gain = |(edge, cluster): (usize, &Cluster)| {
            let offset = cluster.mean()? - self.centres[self.automaton.targets[edge]]?;
            Some((edge, cluster.count * offset.norm_squared()))
        };
        let gains = self.edges.iter().enumerate().filter_map(gain);
        gains.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Gives `edge` a copy of its node, and lets all edges settle.
    fn split(&mut self, edge: usize) {
        let (fresh, inputs) = (self.automaton.nodes(), self.automaton.inputs);
        let targets = &mut self.automaton.targets;
        let old = std::mem::replace(&mut targets[edge], fresh);
        targets.extend_from_within(old * inputs..(old + 1) * inputs);
        self.measure();
        for _ in 0..SETTLING {
            let (before, distortion) = (self.automaton.clone(), self.distortion());
            for edge in 0..self.edges.len() {
                if let Some(node) = self.nearest(&self.edges[edge]) {
                    self.automaton.targets[edge] = node;
                }
            }
            self.measure();
            // Moving an edge also changes the paths after it, so unlike in k-means it can do harm.
            if self.distortion() > distortion {
                self.automaton = before;
                return self.measure();
            }
        }
    }

    fn nearest(&self, cluster: &Cluster) -> Option<usize> {
        let mean = cluster.mean()?;
        let distances = (self.centres.iter().enumerate())
            .filter_map(|(node, centre)| Some((node, (centre.as_ref()? - mean).norm_squared())));
        Some(distances.min_by(|a, b| a.1.total_cmp(&b.1))?.0)
    }

    /// The automaton, in which an edge that was never taken leads where its input usually does.
    fn finish(mut self) -> LearnedAutomaton {
        self.measure();
        let inputs = self.automaton.inputs;
        let mut usual = vec![Cluster::default(); inputs];
        for (edge, cluster) in self.edges.iter().enumerate() {
            usual[edge % inputs].add(cluster);
        }
        for edge in (0..self.edges.len()).filter(|&edge| self.edges[edge].count == 0.0) {
            if let Some(node) = self.nearest(&usual[edge % inputs]) {
                self.automaton.targets[edge] = node;
            }
        }
        self.automaton.trimmed()
    }
}
