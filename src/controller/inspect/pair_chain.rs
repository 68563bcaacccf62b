//! The chain over every pair of a node and a state, written out.
//!
//! The search's own chain keeps only the pairs that matter to it, in its own order. This one keeps
//! all. A step has two halves, so that its size is that of T plus that of O and not their product:
//! from (node, state) the action and the next state are drawn, and then the observation and the next node.

use crate::Result;
use crate::controller::policy::Controller;
use crate::error::ensure;
use crate::model::limits::Limit;
use crate::model::{Accrual, Model, Objective, Payoff, StateSet, row};
use crate::numeric::linear::fixed_point;
use crate::numeric::sparse::{Accumulator, Rows, flood, mass, nonzeros};

const MOVES: Limit = Limit {
    what: "moves between all pairs of a node and a state",
    most: 60_000_000,
};
/// About half a minute.
const MOVES_OVER_TIME: Limit = Limit {
    what: "millions of moves between pairs of a node and a state over all steps",
    most: 20_000,
};
const VISITED: Limit = Limit {
    what: "pairs of a node and a state visited over all steps",
    most: 50_000_000,
};

/// One payoff of a controller, by node and state. Both arrays are indexed `[node * states + state]`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NodeValues {
    /// The total from the start.
    pub total: f64,
    /// V: the total from each pair on; with a horizon, from the first step at which the node is used.
    /// It is infinite where a forbidden action may follow, or payments that never stop and have no
    /// discount; if those have both signs, it is NaN.
    pub values: Vec<f64>,
    /// d: the expected number of actions taken in each pair, under the payoff's own discount. Nothing
    /// counts once an episode has ended or a probability's states have been entered; nor, with no
    /// discount and no horizon, once the episode can neither end nor pay any more.
    pub occupancy: Vec<f64>,
}

/// The values and occupancies of the objective, and then of each cost and probability.
pub fn node_values(model: &Model, controller: &Controller) -> Result<Vec<NodeValues>> {
    let solve = |measure| PairChain::new(model, controller, measure)?.solve(|_, _| ());
    Measure::all(model, controller)?.iter().map(solve).collect()
}

/// What one payoff pays, and when it stops.
pub(super) struct Measure<'a> {
    /// None for a probability, which is worth 1 in the states of `goal`.
    payoff: Option<&'a Payoff>,
    goal: Option<&'a StateSet>,
    /// The amount of a forbidden action.
    worst: f64,
    pub discount: f64,
    /// `[state]`: whether no action is taken there.
    stops: Vec<bool>,
}

impl<'a> Measure<'a> {
    /// Those of the objective and of each limit, for a controller that fits the model.
    pub fn all(model: &'a Model, controller: &Controller) -> Result<Vec<Self>> {
        model.check_solvable()?;
        controller.check(model)?;
        ensure!(
            !model.is_average(),
            "values by node and state are totals, which a long-run average does not have: give a discount"
        );
        let ended = model.ended_states();
        let total = |payoff, accrual: Accrual, worst| Self {
            payoff: Some(payoff),
            goal: None,
            worst,
            discount: accrual.discount(),
            stops: ended.clone(),
        };
        let probability = |goal: &'a StateSet| Self {
            payoff: None,
            goal: Some(goal),
            worst: f64::NAN,
            discount: 1.0,
            stops: (0..ended.len())
                .map(|s| ended[s] || goal.contains(s))
                .collect(),
        };
        let worst = -model.sense().sign() * f64::INFINITY;
        let objective = match model.objective() {
            Objective::Reach(goal) => probability(goal),
            _ => total(model.reward(), model.objective_accrual(), worst),
        };
        let costs = model.costs().iter().enumerate();
        let costs =
            costs.map(|(i, cost)| total(&cost.payoff, model.cost_accrual(i), f64::INFINITY));
        let chances = model
            .chance_constraints()
            .iter()
            .map(|chance| probability(chance.states()));
        Ok([objective]
            .into_iter()
            .chain(costs)
            .chain(chances)
            .collect())
    }

    /// What `action` pays in a `state` that does not stop.
    pub fn amount(&self, action: usize, state: usize) -> f64 {
        match self.payoff {
            Some(payoff) if payoff.is_infinite(action, state) => self.worst,
            Some(payoff) => payoff.expected(action)[state],
            None => 0.0,
        }
    }

    /// The value of being in `state` when no action follows.
    fn at_rest(&self, state: usize) -> f64 {
        f64::from(self.goal.is_some_and(|goal| goal.contains(state)))
    }

    /// The total of payments that go on for ever with no discount.
    fn endless(&self) -> f64 {
        match self.payoff.map_or([0.0; 2], Payoff::range) {
            [least, _] if least >= 0.0 => f64::INFINITY,
            [_, most] if most <= 0.0 => f64::NEG_INFINITY,
            _ => f64::NAN,
        }
    }
}

/// The pairs come first, node by node. Then come the halfway points: a choice with its next state.
pub(super) struct PairChain<'a> {
    model: &'a Model,
    controller: &'a Controller,
    measure: &'a Measure<'a>,
    pairs: usize,
    /// Row from, column to. The second half of a step carries the discount.
    moves: Rows,
    /// What each row pays at once.
    amounts: Vec<f64>,
}

impl<'a> PairChain<'a> {
    pub fn new(
        model: &'a Model,
        controller: &'a Controller,
        measure: &'a Measure<'a>,
    ) -> Result<Self> {
        let (states, nodes) = (model.states(), controller.nodes());
        let choices = || nodes.iter().flat_map(|node| &node.choices);
        let size = MOVES.check_product([nodes.len() + choices().count(), states])?;
        let pairs = nodes.len() * states;
        let (mut moves, mut amounts) = (Rows::default(), Vec::with_capacity(size));
        let mut halfway = pairs;
        for node in nodes {
            for state in 0..states {
                let taken = if measure.stops[state] {
                    &[][..]
                } else {
                    &node.choices
                };
                moves.push(taken.iter().enumerate().flat_map(|(position, choice)| {
                    let first = halfway + position * states;
                    let nexts = row(model.transition(choice.action), state);
                    nexts.map(move |(next, p)| ((first + next) as u32, choice.probability * p))
                }));
                let paid = taken
                    .iter()
                    .map(|c| c.probability * measure.amount(c.action, state));
                amounts.push(measure.at_rest(state) + paid.sum::<f64>());
            }
            halfway += node.choices.len() * states;
            MOVES.check(size + moves.entries().len())?;
        }
        let mut edges = Vec::new();
        for choice in choices() {
            for state in 0..states {
                edges.clear();
                for (observation, p) in row(model.observation(choice.action), state) {
                    let edge = |&(node, q): &(usize, f64)| {
                        ((node * states + state) as u32, measure.discount * p * q)
                    };
                    edges.extend(
                        choice.next[observation]
                            .iter()
                            .map(edge)
                            .filter(|edge| edge.1 > 0.0),
                    );
                }
                edges.sort_by_key(|edge| edge.0);
                moves.push(
                    edges
                        .chunk_by(|a, b| a.0 == b.0)
                        .map(|same| (same[0].0, mass(same))),
                );
            }
            MOVES.check(size + moves.entries().len())?;
        }
        amounts.resize(size, 0.0);
        Ok(Self {
            model,
            controller,
            measure,
            pairs,
            moves,
            amounts,
        })
    }

    /// Solves the chain. For each step, or once if there is no horizon, `visit` gets the nonzero
    /// occupancies of that step in order and the values of the next; lastly none, and the values at the start.
    pub fn solve(
        &self,
        mut visit: impl FnMut(Option<&[(usize, f64)]>, &[f64]),
    ) -> Result<NodeValues> {
        let start = self.start();
        let (values, first_values, occupancy) = match self.model.horizon() {
            Some(steps) => self.over_steps(steps, &start, &mut visit)?,
            None => {
                let (values, occupancy) = self.stationary(&start)?;
                visit(Some(&nonzeros(&occupancy)), &values);
                (values.clone(), values, occupancy)
            }
        };
        visit(None, &first_values);
        let total = start.iter().map(|&(pair, p)| p * first_values[pair]).sum();
        Ok(NodeValues {
            total,
            values,
            occupancy,
        })
    }

    fn start(&self) -> Vec<(usize, f64)> {
        let (model, starts) = (self.model, self.controller.starts());
        let mut weights = vec![0.0; self.pairs];
        for (group, states) in model.start_groups().iter().enumerate() {
            for &(node, p) in &starts[group.min(starts.len() - 1)] {
                (states.iter())
                    .for_each(|&s| weights[node * model.states() + s] += p * model.start()[s]);
            }
        }
        nonzeros(&weights)
    }

    fn is_stop(&self, row: usize) -> bool {
        row < self.pairs && self.measure.stops[row % self.model.states()]
    }

    /// V and d without a horizon. With no discount, the graph first settles the rows that never stop.
    fn stationary(&self, start: &[(usize, f64)]) -> Result<(Vec<f64>, Vec<f64>)> {
        let size = self.amounts.len();
        let sources = self.moves.transpose(size);
        let leading_to = |marked: &dyn Fn(usize) -> bool| {
            let from = |row| sources.row(row).iter().map(|entry| entry.0 as usize);
            flood((0..size).map(marked).collect(), from)
        };
        let (mut idle, mut stuck) = (vec![false; size], vec![false; size]);
        if self.measure.discount == 1.0 {
            let busy = leading_to(&|row| self.is_stop(row) || self.amounts[row] != 0.0);
            let drains = leading_to(&|row| self.is_stop(row) || !busy[row]);
            idle = busy.iter().map(|busy| !busy).collect();
            stuck = drains.iter().map(|drains| !drains).collect();
        }
        let is_open = |row: usize| !idle[row] && !stuck[row];
        let open_row = |row| {
            self.moves
                .row(row)
                .iter()
                .copied()
                .filter(move |_| is_open(row))
        };
        let open: Rows = (0..size).map(open_row).collect();

        let finite = |&amount: &f64| if amount.is_finite() { amount } else { 0.0 };
        let mut values = fixed_point(&open, &self.amounts.iter().map(finite).collect::<Vec<_>>())?;
        let mut inflow = vec![0.0; size];
        start.iter().for_each(|&(pair, p)| inflow[pair] = p);
        let mut occupancy = fixed_point(&open.transpose(size), &inflow)?;

        let endless = leading_to(&|row| stuck[row]);
        let forbidden = leading_to(&|row| self.amounts[row].is_infinite());
        let onward = |row| self.moves.row(row).iter().map(|entry| entry.0 as usize);
        let reached = flood(inflow.iter().map(|&p| p > 0.0).collect(), onward);
        for pair in 0..self.pairs {
            if forbidden[pair] {
                values[pair] = self.measure.worst;
            } else if endless[pair] {
                values[pair] = self.measure.endless();
            }
            if !reached[pair] || idle[pair] || self.is_stop(pair) {
                occupancy[pair] = 0.0;
            } else if stuck[pair] {
                occupancy[pair] = f64::INFINITY;
            }
        }
        values.truncate(self.pairs);
        occupancy.truncate(self.pairs);
        Ok((values, occupancy))
    }

    /// V at each node's first step, V at the start, and d: one pass forwards and one backwards.
    fn over_steps(
        &self,
        steps: usize,
        start: &[(usize, f64)],
        visit: &mut impl FnMut(Option<&[(usize, f64)]>, &[f64]),
    ) -> Result<(Vec<f64>, Vec<f64>, Vec<f64>)> {
        let (size, states) = (self.amounts.len(), self.model.states());
        MOVES_OVER_TIME.check((size + self.moves.entries().len()) * steps / 1_000_000)?;
        let mut sums = Accumulator::new(size);
        let mut half_step = |from: &[(usize, f64)]| -> Vec<(usize, f64)> {
            for &(row, weight) in from {
                (self.moves.row(row).iter()).for_each(|&(to, p)| sums.add(to as usize, weight * p));
            }
            sums.sort();
            sums.drain()
                .filter(|entry| !self.is_stop(entry.0))
                .collect()
        };
        let acting = start.iter().copied().filter(|entry| !self.is_stop(entry.0));
        let (mut by_step, mut visited) = (vec![acting.collect::<Vec<_>>()], 0);
        for step in 1..steps {
            let halfway = half_step(&by_step[step - 1]);
            by_step.push(half_step(&halfway));
            visited = VISITED.check(visited + by_step[step].len())?;
        }

        let first_steps = first_steps(self.controller, steps);
        let mut later: Vec<f64> = (0..size)
            .map(|row| self.measure.at_rest(row % states))
            .collect();
        let (mut values, mut occupancy) = (vec![0.0; self.pairs], vec![0.0; self.pairs]);
        for (step, weights) in by_step.iter().enumerate().rev() {
            visit(Some(weights), &later[..self.pairs]);
            weights
                .iter()
                .for_each(|&(pair, weight)| occupancy[pair] += weight);
            for row in (self.pairs..size).chain(0..self.pairs) {
                later[row] = self.amounts[row] + self.moves.product(row, &later);
            }
            for node in (0..first_steps.len()).filter(|&node| first_steps[node] == step) {
                let span = node * states..(node + 1) * states;
                values[span.clone()].copy_from_slice(&later[span]);
            }
        }
        later.truncate(self.pairs);
        Ok((values, later, occupancy))
    }
}

/// `[node]`: the fewest steps in which the controller's edges lead to it, or 0 if they do not in time.
fn first_steps(controller: &Controller, steps: usize) -> Vec<usize> {
    let mut first = vec![None; controller.nodes().len()];
    let mut layer: Vec<usize> = controller
        .starts()
        .iter()
        .flatten()
        .map(|edge| edge.0)
        .collect();
    for step in 0..steps {
        for node in std::mem::take(&mut layer) {
            if first[node].is_none() {
                first[node] = Some(step);
                let choices = controller.nodes()[node].choices.iter();
                layer.extend(
                    choices
                        .flat_map(|choice| &choice.next)
                        .flatten()
                        .map(|edge| edge.0),
                );
            }
        }
    }
    first.into_iter().map(Option::unwrap_or_default).collect()
}
