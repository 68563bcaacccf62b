//! A controller on a model as an explicit Markov chain, for what the solver's own chain leaves out:
//! values in every state, and the use of each edge.
//!
//! A step has two halves, so that the size is that of T plus that of O and not their product. From
//! (node, state) the action and the next state are drawn, and then the observation and the next node.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::controller::Controller;
use crate::model::limits::Limit;
use crate::model::{Model, Payoff, row};
use crate::numeric::linear::fixed_point;
use crate::numeric::sparse::{Accumulator, NOTHING, Rows, mass, nonzeros};

const MOVES: Limit = Limit {
    what: "moves between pairs of a node and a state",
    most: 30_000_000,
};

/// A node and a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pair {
    pub node: u32,
    pub state: u32,
    /// In the second half of a step, the position of the choice that led to `state`.
    pub choice: Option<u32>,
}

impl Pair {
    /// The pair before the first action.
    pub fn first(node: usize, state: usize) -> Self {
        Self {
            node: node as u32,
            state: state as u32,
            choice: None,
        }
    }
}

/// The pairs that can be reached from some first ones, in the order in which they are found.
pub(crate) struct Pairs<'a> {
    model: &'a Model,
    controller: &'a Controller,
    pub list: Vec<Pair>,
    /// G: row from, column to. The second half of a step carries the discount.
    pub moves: Rows,
}

/// The pairs in which a controller starts, with their probabilities.
pub(crate) fn start(model: &Model, controller: &Controller) -> (Vec<Pair>, Vec<f64>) {
    let starts = controller.starts();
    let seen = first_observation_of_state(model);
    let possible = model.start().iter().enumerate().filter(|(_, p)| **p > 0.0);
    let mut weights: FxHashMap<Pair, f64> = FxHashMap::default();
    for (state, p) in possible {
        for &(node, q) in &starts[seen[state].min(starts.len() - 1)] {
            *weights.entry(Pair::first(node, state)).or_default() += p * q;
        }
    }
    weights.into_iter().unzip()
}

/// `[state]`: what is seen on starting there, or 0.
pub(super) fn first_observation_of_state(model: &Model) -> Vec<usize> {
    let mut seen = vec![0; model.states()];
    for (index, first) in model.first_observations().iter().enumerate() {
        first.states.iter().for_each(|&state| seen[state] = index);
    }
    seen
}

impl<'a> Pairs<'a> {
    /// Explores from the distinct pairs `list`, which keep their places, and not beyond a state that `ends`
    /// or the horizon.
    pub fn explore(
        model: &'a Model,
        controller: &'a Controller,
        mut list: Vec<Pair>,
        discount: f64,
        ends: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let mut numbers: FxHashMap<Pair, u32> = list.iter().copied().zip(0..).collect();
        let (mut moves, mut entries) = (Rows::default(), Vec::new());
        // The half steps to the first pair that has not been explored, and where their run of pairs ends.
        let (mut depth, mut level_end) = (0, list.len());
        while let Some(&pair) = list.get(moves.len()) {
            if moves.len() == level_end {
                (depth, level_end) = (depth + 1, list.len());
            }
            if !ends(pair.state as usize)
                && model.horizon().is_none_or(|steps| depth + 1 < 2 * steps)
            {
                successors(model, controller, pair, discount, |next, probability| {
                    let number = numbers.entry(next).or_insert_with(|| {
                        list.push(next);
                        list.len() as u32 - 1
                    });
                    entries.push((*number, probability));
                });
            }
            entries.sort_by_key(|entry| entry.0);
            moves.push(
                entries
                    .chunk_by(|a, b| a.0 == b.0)
                    .map(|same| (same[0].0, mass(same))),
            );
            entries.clear();
            MOVES.check(moves.entries().len() + list.len())?;
        }
        Ok(Self {
            model,
            controller,
            list,
            moves,
        })
    }

    /// The discounted chain from each node in each of `states`; those pairs come first, node by node.
    pub fn from_every_node(
        model: &'a Model,
        controller: &'a Controller,
        states: &[usize],
    ) -> Result<Self> {
        model.check_solvable()?;
        let nodes = controller.node_count();
        MOVES.check_product([nodes, states.len()])?;
        let of_node = |node| states.iter().map(move |&state| Pair::first(node, state));
        let first = (0..nodes).flat_map(of_node).collect();
        Self::explore(model, controller, first, model.discount(), |_| false)
    }

    /// The expected total of `payoff` from each pair.
    pub fn values(&self, payoff: &Payoff) -> Result<Vec<f64>> {
        let expected = |pair: &Pair| -> f64 {
            let choices = &self.controller.sparse_nodes()[pair.node as usize];
            let choices = choices.iter().filter(|_| pair.choice.is_none());
            (choices.map(|c| c.probability * payoff.expected(c.action)[pair.state as usize])).sum()
        };
        let constant: Vec<f64> = self.list.iter().map(expected).collect();
        let Some(steps) = self.model.horizon() else {
            return fixed_point(&self.moves, &constant);
        };
        let earlier = |later: Vec<f64>, _| {
            (0..later.len())
                .map(|pair| constant[pair] + self.moves.product(pair, &later))
                .collect()
        };
        Ok((1..2 * steps - 1).fold(constant.clone(), earlier))
    }

    /// The discounted number of visits to each pair, given the probabilities of the first ones.
    /// Under a horizon, the second half of the last step counts only `with_end`.
    pub fn visits(&self, mut start: Vec<f64>, with_end: bool) -> Result<Vec<f64>> {
        let mut now: Vec<(usize, f64)> = nonzeros(&start);
        start.resize(self.list.len(), 0.0);
        let Some(steps) = self.model.horizon() else {
            return fixed_point(&self.moves.transpose(start.len()), &start);
        };
        let (mut visits, mut next) = (start, Accumulator::new(self.list.len()));
        for _ in 1..2 * steps - usize::from(!with_end) {
            for (pair, weight) in now.drain(..) {
                self.moves
                    .row(pair)
                    .iter()
                    .for_each(|&(to, p)| next.add(to as usize, weight * p));
            }
            now.extend(next.drain().filter(|entry| entry.1 > NOTHING));
            now.iter()
                .for_each(|&(pair, weight)| visits[pair] += weight);
        }
        Ok(visits)
    }
}

fn successors(
    model: &Model,
    controller: &Controller,
    pair: Pair,
    discount: f64,
    mut found: impl FnMut(Pair, f64),
) {
    let (choices, state) = (
        &controller.sparse_nodes()[pair.node as usize],
        pair.state as usize,
    );
    match pair.choice {
        None => {
            for (position, choice) in choices.iter().enumerate() {
                for (next, p) in row(model.transition(choice.action), state) {
                    let mut arrived = pair;
                    (arrived.state, arrived.choice) = (next as u32, Some(position as u32));
                    found(arrived, choice.probability * p);
                }
            }
        }
        Some(position) => {
            let choice = &choices[position as usize];
            for (observation, p) in row(model.observation(choice.action), state) {
                for &(node, q) in choice.next(observation) {
                    found(Pair::first(node, state), discount * p * q);
                }
            }
        }
    }
}
