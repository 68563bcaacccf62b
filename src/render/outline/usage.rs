//! Which nodes and edges of a controller can be used before the episode is over, and how much.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;

use crate::controller::Controller;
use crate::model::{Model, row};
use crate::numeric::random::{draw, generator};
use crate::task::pairs::{self, Pair, Pairs};

/// The most pairs of a node and a state that are followed exactly, which takes about a second.
const MOST_PAIRS: usize = 2_000_000;
/// The steps that are sampled for a larger chain. A share of 0.1% is then known to within 5 to 10%.
const SAMPLED_STEPS: usize = 2_000_000;
/// Stands in for a discount of 1 with no horizon, under which visits need not be finite. It changes no
/// digit of a share that is shown unless episodes last for thousands of steps.
const NEARLY_ONE: f64 = 1.0 - 1e-5;

/// The use of one node, in discounted steps.
#[derive(Clone, Debug, Default)]
pub(super) struct NodeUse {
    pub visits: f64,
    /// By action and observation: those that can occur and have a next step.
    pub exits: BTreeMap<(usize, usize), f64>,
}

/// The use of a whole controller.
#[derive(Default)]
pub(super) struct ControllerUsage {
    /// The nodes that can be reached.
    pub nodes: BTreeMap<usize, NodeUse>,
    /// The observations that can be made as an episode ends.
    pub endings: BTreeSet<usize>,
    /// Whether the amounts are estimates, and some of the exits may be impossible.
    pub sampled: bool,
}

impl ControllerUsage {
    /// `settled[state]` says where an episode is over.
    pub fn new(model: &Model, controller: &Controller, settled: &[bool]) -> Self {
        let discount = match model.horizon() {
            Some(_) => model.discount(),
            None => model.discount().min(NEARLY_ONE),
        };
        Self::exact(model, controller, settled, discount).unwrap_or_else(|| {
            let mut usage = Self::conceivable(model, controller);
            usage.sample(model, controller, settled, discount);
            usage
        })
    }

    /// `None` if the chain is too large, or mixes too slowly.
    fn exact(
        model: &Model,
        controller: &Controller,
        settled: &[bool],
        discount: f64,
    ) -> Option<Self> {
        let (first, weights) = pairs::start(model, controller);
        let explored = Cell::new(0);
        let stops =
            |state: usize| explored.replace(explored.get() + 1) >= MOST_PAIRS || settled[state];
        let chain = Pairs::explore(model, controller, first, discount, stops).ok()?;
        let visits =
            (chain.list.len() <= MOST_PAIRS).then(|| chain.visits(weights, false).ok())??;
        let mut usage = Self::default();
        for (index, (pair, visits)) in chain.list.iter().zip(visits).enumerate() {
            let (node, state) = (pair.node as usize, pair.state as usize);
            let used = usage.nodes.entry(node).or_default();
            let Some(position) = pair.choice else {
                used.visits += if settled[state] { 0.0 } else { visits.max(0.0) };
                continue;
            };
            let action = controller.sparse_nodes()[node][position as usize].action;
            for (seen, p) in row(model.observation(action), state) {
                if settled[state] {
                    usage.endings.insert(seen);
                } else if !chain.moves.row(index).is_empty() {
                    *used.exits.entry((action, seen)).or_default() += visits.max(0.0) * p;
                }
            }
        }
        Some(usage)
    }

    /// What can be reached if any observation that an action ever gives may follow it. Nothing has visits yet.
    fn conceivable(model: &Model, controller: &Controller) -> Self {
        let mut usage = Self {
            sampled: true,
            ..Self::default()
        };
        let starts = controller.starts().iter().flatten();
        let mut queue: VecDeque<(usize, usize)> = starts.map(|start| (start.0, 1)).collect();
        let mut follow: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
        let mut queued = vec![false; controller.node_count()];
        queue.iter().for_each(|&(node, _)| queued[node] = true);
        while let Some((node, steps)) = queue.pop_front() {
            let used = usage.nodes.entry(node).or_default();
            for choice in controller.sparse_nodes()[node]
                .iter()
                .filter(|_| Some(steps) != model.horizon())
            {
                let possible = || {
                    model
                        .observation(choice.action)
                        .col_indices()
                        .iter()
                        .copied()
                        .collect()
                };
                for &seen in &*follow.entry(choice.action).or_insert_with(possible) {
                    used.exits.insert((choice.action, seen), 0.0);
                    let new = choice
                        .next(seen)
                        .iter()
                        .filter(|next| !std::mem::replace(&mut queued[next.0], true));
                    queue.extend(new.map(|next| (next.0, steps + 1)));
                }
            }
        }
        usage
    }

    /// Counts the visits of simulated episodes, which the discount cuts short at random.
    fn sample(&mut self, model: &Model, controller: &Controller, settled: &[bool], discount: f64) {
        let (first, weights) = pairs::start(model, controller);
        let (Ok(starts), rng) = (WeightedIndex::new(weights), &mut generator(0, 0)) else {
            return;
        };
        let (mut current, mut steps): (Option<Pair>, usize) = (None, 0);
        for _ in 0..SAMPLED_STEPS {
            let pair = current.take().unwrap_or_else(|| {
                steps = 0;
                first[rng.sample(&starts)]
            });
            let (node, used) = (
                &controller.sparse_nodes()[pair.node as usize],
                self.nodes.entry(pair.node as usize).or_default(),
            );
            let choice = &node[draw(
                node.iter().map(|choice| choice.probability).enumerate(),
                rng,
            )];
            let state = draw(
                row(model.transition(choice.action), pair.state as usize),
                rng,
            );
            let seen = draw(row(model.observation(choice.action), state), rng);
            (used.visits, steps) = (used.visits + 1.0, steps + 1);
            if !settled[state] && Some(steps) != model.horizon() {
                *used.exits.entry((choice.action, seen)).or_default() += 1.0;
                let next = draw(choice.next(seen).iter().copied(), rng);
                current = rng.random_bool(discount).then(|| Pair::first(next, state));
            }
        }
    }
}
