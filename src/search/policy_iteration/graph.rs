//! A deterministic controller with a value vector for each node, which may be edited in place.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::OnceLock;

use super::kernels::{PackedObservations, UNLINKED, gather};
use super::scores::ScoreMatrix;
use crate::controller::chain::{Belief, ClassAtStep, CompiledModel};
use crate::numeric::simd::{LANES, Pack, add_scaled, flat};
use crate::pga::Values;
use crate::run::Context;
use crate::search::blind::Blind;
use crate::search::table::score_unit;
use crate::search::tuning::*;

/// Where a node goes after one observation.
#[derive(Clone, Copy, Debug)]
pub(super) struct NextNode {
    pub observation: u32,
    pub node: u32,
    /// The probability of the observation, when it was last looked at.
    pub chance: f32,
}

/// What a node is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NodeRole {
    /// It acts and moves on by its successors.
    Active,
    /// It repeats its action for ever. Its values are known, and it is never changed or removed.
    Blind,
    /// It has been removed, and its memory waits for a new node of the same class.
    Vacant,
}

/// One node, on one class of states at one step.
#[derive(Clone, Debug)]
pub(super) struct ValuedNode {
    pub role: NodeRole,
    pub place: ClassAtStep,
    pub action: u32,
    pub next: Vec<NextNode>,
    /// Its part of a vector over all nodes.
    pub packs: Range<usize>,
    /// Its column in the score matrix of its place.
    pub column: usize,
    /// d(x,·), sorted and without its tiny entries.
    pub occupancy: Belief,
    /// The belief that it was last backed up under.
    pub belief: Belief,
    /// Σₛ d(x,s); 0 for a node that is not in use.
    pub visits: f64,
}

/// The nodes, their values under a weighted sum of the payoffs, and those values again as scores.
pub(super) struct ValuedGraph<'a> {
    pub compiled: &'a CompiledModel,
    pub blind: &'a Blind,
    pub nodes: Vec<ValuedNode>,
    /// `[start]`: the first node.
    pub starts: Vec<u32>,
    /// The active nodes, each before as many of its likely successors as possible.
    pub order: Vec<u32>,
    /// Nodes that are kept although nothing may lead to them, the oldest first.
    pub reserve: VecDeque<u32>,
    /// Of the weighted sum of the payoffs, over all nodes.
    pub values: Vec<Pack>,
    /// `[budget]`: the same for each cost. They give the totals, and let the prices move at no loss.
    pub costs: Vec<Vec<Pack>>,
    /// The weight of each payoff.
    pub weights: Vec<f64>,
    /// `[action][pack]`: the weighted sum of the payoffs.
    pub rewards: Vec<Pack>,
    /// The value of one unit of score.
    pub unit: f64,
    /// The value of a score of 0.
    pub origin: f64,
    /// `[step][class]`
    matrices: Vec<ScoreMatrix>,
    /// `[action]`
    sensors: Vec<OnceLock<PackedObservations>>,
    /// `[class]`
    vacant: Vec<Vec<u32>>,
    /// `[observation]`, for the kernels.
    shifts: Vec<isize>,
    arrival: Vec<Pack>,
    pub work: usize,
}

impl<'a> ValuedGraph<'a> {
    /// A graph with no nodes yet.
    pub fn empty(context: &Context<'a>, blind: &'a Blind, weights: Vec<f64>) -> Self {
        let (compiled, unit) = (context.compiled, score_unit(&weights, &context.sizes));
        Self {
            compiled,
            blind,
            nodes: Vec::new(),
            starts: Vec::new(),
            order: Vec::new(),
            reserve: VecDeque::new(),
            values: Vec::new(),
            costs: vec![Vec::new(); compiled.budgets.len()],
            rewards: compiled.blend(&weights),
            weights,
            unit,
            origin: 0.0,
            matrices: vec![ScoreMatrix::default(); compiled.steps() * compiled.classes.len()],
            sensors: compiled.actions.iter().map(|_| OnceLock::new()).collect(),
            vacant: vec![Vec::new(); compiled.classes.len()],
            shifts: vec![UNLINKED; compiled.observations()],
            arrival: vec![Pack::ZERO; compiled.packs()],
            work: 0,
        }
    }

    /// The expected number of steps, with the discount.
    pub fn steps(&self) -> f64 {
        self.order.iter().map(|&node| self.node(node).visits).sum()
    }

    /// Each observation that can follow `action`, with the place that it leads to.
    pub fn exits(
        &self,
        from: ClassAtStep,
        action: u32,
    ) -> impl Iterator<Item = (u32, ClassAtStep)> + use<'a> {
        let compiled = self.compiled;
        compiled
            .next_step(from.step)
            .into_iter()
            .flat_map(move |step| {
                let observations = &compiled.exit(from.class, action).observations;
                observations
                    .iter()
                    .map(move |&o| (o, compiled.place_after(step, action, o)))
            })
    }

    pub fn node(&self, node: u32) -> &ValuedNode {
        &self.nodes[node as usize]
    }

    fn place_index(&self, place: ClassAtStep) -> usize {
        place.step as usize * self.compiled.classes.len() + place.class as usize
    }

    pub fn matrix(&self, place: ClassAtStep) -> &ScoreMatrix {
        &self.matrices[self.place_index(place)]
    }

    pub fn sensor(&self, action: u32) -> &PackedObservations {
        self.sensors[action as usize]
            .get_or_init(|| PackedObservations::new(self.compiled, action as usize))
    }

    /// The weighted payoff of `action`, over all states.
    pub fn reward(&self, action: u32) -> &[Pack] {
        &self.rewards[action as usize * self.compiled.packs()..][..self.compiled.packs()]
    }

    /// The gain over this `value` of a belief with this `mass` that may be no more than the rounding of scores.
    pub fn noise(&self, value: f64, mass: f64) -> f64 {
        f64::from(SCORE_NOISE) * (value - mass * self.origin).abs()
    }

    /// Σₛ b(s) V(node, s)
    pub fn value_under(&self, node: u32, belief: &[(u32, f64)]) -> f64 {
        self.expectation(&self.values, node, belief)
    }

    fn expectation(&self, vector: &[Pack], node: u32, belief: &[(u32, f64)]) -> f64 {
        let node = self.node(node);
        let (values, first) = (
            flat(&vector[node.packs.clone()]),
            self.compiled.first_state(node.place.class),
        );
        belief
            .iter()
            .map(|&(state, share)| share * values[state as usize - first])
            .sum()
    }

    fn total(&self, vector: &[Pack]) -> f64 {
        let starts = self.starts.iter().zip(&self.compiled.starts);
        starts
            .map(|(&node, start)| self.expectation(vector, node, &start.belief))
            .sum()
    }

    /// The weighted value from the start, as far as the value vectors have converged.
    pub fn start_value(&self) -> f64 {
        self.total(&self.values)
    }

    /// The same for the objective and for each cost.
    pub fn totals(&self) -> Values {
        let constraints: Vec<f64> = self.costs.iter().map(|costs| self.total(costs)).collect();
        let priced: f64 = self.weights[1..]
            .iter()
            .zip(&constraints)
            .map(|(weight, cost)| weight * cost)
            .sum();
        Values {
            objective: self.start_value() - priced,
            constraints,
        }
    }

    /// Adds a node whose values are still to be written.
    pub fn allocate(
        &mut self,
        role: NodeRole,
        place: ClassAtStep,
        action: u32,
        next: Vec<NextNode>,
        belief: Belief,
    ) -> u32 {
        let mut node = ValuedNode {
            role,
            place,
            action,
            next,
            packs: 0..0,
            column: 0,
            occupancy: Belief::new(),
            belief,
            visits: 0.0,
        };
        if let Some(index) = self.vacant[place.class as usize].pop() {
            node.packs = self.node(index).packs.clone();
            self.nodes[index as usize] = node;
            return index;
        }
        node.packs = self.values.len()..self.values.len() + self.compiled.span(place.class).len();
        for vector in std::iter::once(&mut self.values).chain(&mut self.costs) {
            vector.resize(node.packs.end, Pack::ZERO);
        }
        self.nodes.push(node);
        self.nodes.len() as u32 - 1
    }

    /// Adds a node that was made for `belief`, with its values.
    pub fn add(
        &mut self,
        place: ClassAtStep,
        action: u32,
        next: Vec<NextNode>,
        belief: Belief,
    ) -> u32 {
        let node = self.allocate(NodeRole::Active, place, action, next, belief);
        self.update_values(node);
        self.score(&[node]);
        self.order.push(node);
        node
    }

    /// Gives a place that has no nodes the blind ones, so that any edge has somewhere to lead.
    pub fn stock(&mut self, place: ClassAtStep) {
        if self.matrix(place).is_empty() {
            for action in self.blind.best_actions(place, &self.weights) {
                let node = self.allocate(NodeRole::Blind, place, action, Vec::new(), Belief::new());
                self.update_values(node);
                self.score(&[node]);
            }
        }
    }

    /// Keeps backups from choosing a node, until the scores are [written anew](Self::rescore).
    pub fn withdraw(&mut self, node: u32) {
        let matrix = self.place_index(self.node(node).place);
        self.matrices[matrix].remove(self.nodes[node as usize].column);
    }

    /// Removes a node that no edge leads to.
    pub fn remove(&mut self, index: u32) {
        let node = &mut self.nodes[index as usize];
        node.role = NodeRole::Vacant;
        self.vacant[node.place.class as usize].push(index);
    }

    /// Calls `kernel` with the shifts that lead from each observation of `node` to the packs of its
    /// successor.
    pub fn with_shifts<T>(&mut self, node: u32, kernel: impl FnOnce(&Self, &[isize]) -> T) -> T {
        let mut shifts = std::mem::take(&mut self.shifts);
        for edge in &self.node(node).next {
            let next = self.node(edge.node);
            shifts[edge.observation as usize] =
                next.packs.start as isize - self.compiled.span(next.place.class).start as isize;
        }
        let result = kernel(self, &shifts);
        self.node(node)
            .next
            .iter()
            .for_each(|edge| shifts[edge.observation as usize] = UNLINKED);
        self.work += 50 + 5 * self.node(node).next.len();
        self.shifts = shifts;
        result
    }

    /// One Bellman update of a node's values and costs from those of its successors.
    pub fn update_values(&mut self, index: u32) {
        let ValuedNode {
            role,
            place,
            action,
            ref packs,
            ..
        } = *self.node(index);
        let (compiled, packs, span) = (
            self.compiled,
            packs.clone(),
            self.compiled.span(place.class),
        );
        if role == NodeRole::Blind {
            self.values[packs.clone()].fill(Pack::ZERO);
            self.blind.add_values(
                action,
                place,
                &self.weights,
                &mut self.values[packs.clone()],
            );
            for (payoff, costs) in (1..).zip(&mut self.costs) {
                costs[packs.clone()].copy_from_slice(self.blind.values(payoff, action, place));
            }
            return;
        }
        let (exit, mut arrival) = (
            compiled.exit(place.class, action),
            std::mem::take(&mut self.arrival),
        );
        for payoff in 0..self.weights.len() {
            let gathered = self.with_shifts(index, |graph, shifts| {
                let vector = payoff
                    .checked_sub(1)
                    .map_or(&graph.values, |cost| &graph.costs[cost]);
                let spans = exit.classes.iter().map(|&class| compiled.span(class));
                spans
                    .map(|span| gather(graph.sensor(action), span, shifts, vector, &mut arrival))
                    .sum::<usize>()
            });
            let (vector, paid) = match payoff.checked_sub(1) {
                Some(cost) => (&mut self.costs[cost], compiled.payoff(payoff, action)),
                None => (
                    &mut self.values,
                    &self.rewards[action as usize * compiled.packs()..],
                ),
            };
            vector[packs.clone()].copy_from_slice(&paid[span.clone()]);
            self.work += gathered + exit.add_expectation(&arrival, &mut vector[packs.clone()]);
        }
        self.arrival = arrival;
    }

    /// Changes the weights of the costs, whose totals have these `sizes`.
    pub fn reweigh(&mut self, weights: Vec<f64>, sizes: &[f64]) {
        if weights == self.weights {
            return;
        }
        for ((new, old), costs) in weights.iter().zip(&self.weights).skip(1).zip(&self.costs) {
            add_scaled(&mut self.values, new - old, costs);
            self.work += 4 * costs.len();
        }
        (self.rewards, self.unit) = (self.compiled.blend(&weights), score_unit(&weights, sizes));
        self.weights = weights;
        self.rescore();
    }

    pub fn blind_nodes(&self) -> Vec<u32> {
        (0..self.nodes.len() as u32)
            .filter(|&node| self.node(node).role == NodeRole::Blind)
            .collect()
    }

    /// Writes all scores anew. Nodes that follow each other share a strip, since they tend to be good
    /// in the same states.
    pub fn rescore(&mut self) {
        self.matrices.iter_mut().for_each(ScoreMatrix::clear);
        // In a long run all values are nearly the same, and single precision would lose their differences.
        let (steps, nodes) = (self.steps(), self.order.iter());
        let sum = nodes.map(|&node| self.value_under(node, &self.node(node).occupancy));
        self.origin = if steps > SLOW_STEPS {
            sum.sum::<f64>() / steps
        } else {
            0.0
        };
        let mut nodes = [self.blind_nodes(), self.order.clone()].concat();
        nodes.sort_by_key(|&node| self.place_index(self.node(node).place));
        let places: Vec<usize> = nodes
            .chunk_by(|&a, &b| self.node(a).place == self.node(b).place)
            .map(<[u32]>::len)
            .collect();
        let mut rest = nodes.as_slice();
        for count in places {
            self.score(rest.split_off(..count).unwrap_or_default());
        }
    }

    /// Adds the columns of `nodes`, which share a place.
    pub fn score(&mut self, nodes: &[u32]) {
        let matrix = self.place_index(self.node(nodes[0]).place);
        let vector = |&node: &u32| (node, &self.values[self.nodes[node as usize].packs.clone()]);
        let columns: Vec<_> = nodes.iter().map(vector).collect();
        self.work += (2 + columns.len()) * (30 + columns[0].1.len() * LANES);
        let first = self.matrices[matrix].extend(&columns, self.origin, 1.0 / self.unit);
        (first..)
            .zip(nodes)
            .for_each(|(column, &node)| self.nodes[node as usize].column = column);
    }
}
