//! The belief graph: its nodes, points and weights, and how a point is added.
//!
//! A *node* is a belief with an upper bound V on its value. The corners are the first nodes. A *point* is a
//! node with one action, whose successors are nodes too, so that it can be backed up:
//!
//! ```text
//! q(j) = r(bⱼ, a) + γ Σₒ P(o | bⱼ, a) V(successor)
//! ```
//!
//! Q(·, a) is convex. So if Σ wⱼbⱼ ≤ b with w ≥ 0 over points of action a, and the rest of b is put on the
//! corners, whose bounds are c(s, a), then
//!
//! ```text
//! Q(b, a) ≤ Σ wⱼ q(j) + (b − Σ wⱼbⱼ)·c = b·c − Σ wⱼ gⱼ,     gⱼ = bⱼ·c − q(j).
//! ```
//!
//! b·c is the *plane* of the corners at b, and gⱼ is the *gain* of a point. The planes and the gains must all be
//! taken from the same corners, so only [`sweep`](super::sweep::sweep) changes any of those.

use std::ops::Range;

use super::beliefs::{BeliefSet, corner_scatter, normalise, planes_at};
use super::best::BestAction;
use super::problem::{BoundedProblem, WeightedRewards};
use crate::controller::chain::{Belief, BeliefUpdate};
use crate::numeric::simd::LANES;
use crate::numeric::sparse::{Rows, mass};

/// No point.
pub(super) const NO_POINT: u32 = u32::MAX;

/// A weight that just fits is scaled by this, which covers the rounding of the check that it does.
pub(super) const SAFETY: f64 = 1.0 - 1e-13;

/// A point and its weight in a belief. The weight is rounded down, so that the weights still fit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub point: u32,
    pub weight: f32,
}

impl Term {
    pub fn new(point: u32, weight: f64) -> Self {
        let near = weight as f32;
        Self {
            point,
            weight: if f64::from(near) > weight {
                near.next_down()
            } else {
                near
            },
        }
    }
}

/// The two ways in which a node's belief is written for one action. The lower bound of the two counts.
#[derive(Clone, Debug)]
pub(super) struct Decomposition {
    /// The point that was made for this belief, if any. Its weight is below 1 if small entries were cut off.
    pub own: Option<Term>,
    /// The solution of the latest linear program, in [`BeliefGraph::terms`].
    pub terms: Range<u32>,
    /// How far the parts lie from the belief, from 0 to 1: what the decomposition gives away.
    pub scatter: f32,
}

#[derive(Clone, Debug)]
pub(super) struct BeliefPoint {
    pub node: u32,
    pub action: u32,
    pub reward: f64,
    /// q
    pub value: f64,
    /// The number of nodes before this point's successors were added.
    pub first_node: u32,
}

/// What the graph knows of each node, corners included.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct NodeFlow {
    /// The occupancy of the optimistic policy, averaged over the latest rounds.
    pub flow: f32,
    /// The occupancy since the node's weights were last solved for.
    pub unserved: f32,
    /// V less the lower bound at that time, in the graph's unit of value; 1 before that.
    pub gap: f32,
    /// Occupancy that has arrived and is yet to be passed on.
    pub pending: f32,
}

/// All values, plus [`Self::excess`], are upper bounds.
#[derive(Debug)]
pub(super) struct BeliefGraph<'a> {
    pub problem: BoundedProblem<'a>,
    pub rewards: WeightedRewards,
    /// `[payoff]`: the order of magnitude of its total.
    pub sizes: Vec<f64>,
    /// The number of corners.
    pub corners: usize,
    /// The beliefs of the nodes after the corners.
    pub beliefs: BeliefSet,
    /// The nodes in which an episode starts, with their probabilities.
    pub starts: Vec<(u32, f64)>,
    /// `[node]`: V
    pub values: Vec<f64>,
    /// `[node]`: the action of the optimistic policy.
    pub best: Vec<u32>,
    /// `[node]`
    pub usage: Vec<NodeFlow>,
    /// `[corner][action]`: c, with one pack of padding at the end.
    pub corner_values: Vec<f64>,
    /// `[corner][action]`: its point. One without a point is backed up as if the next state were revealed.
    pub corner_points: Vec<u32>,
    /// `[belief][action]`: b·c
    pub planes: Vec<f64>,
    /// `[belief][action]`
    pub decompositions: Vec<Decomposition>,
    pub terms: Vec<Term>,
    pub points: Vec<BeliefPoint>,
    /// `[point]`: g, or 0 if that is more.
    pub gains: Vec<f64>,
    /// Row: a point. Column: a node. The entries are discounted probabilities.
    pub successors: Rows,
    /// What must be added to the values to make them bounds, since they were last solved for.
    pub excess: f64,
    /// Counted work, about a nanosecond a unit.
    pub work: u64,
    update: BeliefUpdate,
}

impl<'a> BeliefGraph<'a> {
    /// The corners alone, with no start and no valid values.
    pub fn of_corners(problem: BoundedProblem<'a>, rewards: WeightedRewards) -> Self {
        let corners = problem.corners();
        Self {
            problem,
            rewards,
            sizes: (0..=problem.compiled.budgets.len())
                .map(|k| problem.size(k))
                .collect(),
            corners,
            beliefs: BeliefSet::new(problem.states),
            starts: Vec::new(),
            values: vec![0.0; corners],
            best: vec![0; corners],
            usage: vec![NodeFlow::NEW; corners],
            corner_values: vec![0.0; corners * problem.actions + LANES],
            corner_points: vec![NO_POINT; corners * problem.actions],
            planes: Vec::new(),
            decompositions: Vec::new(),
            terms: Vec::new(),
            points: Vec::new(),
            gains: Vec::new(),
            successors: Rows::default(),
            excess: f64::INFINITY,
            work: 0,
            update: BeliefUpdate::default(),
        }
    }

    /// The corners and the start beliefs, with no valid values yet.
    pub fn new(problem: BoundedProblem<'a>, rewards: WeightedRewards) -> Self {
        let mut graph = Self::of_corners(problem, rewards);
        let mut belief = Belief::new();
        for start in &problem.compiled.starts {
            let probability = normalise(&start.belief, &mut belief);
            if !belief.is_empty() {
                let node = graph.node_of(0, &belief);
                graph.starts.push((node, probability));
            }
        }
        graph
    }

    pub fn nodes(&self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    pub fn is_corner(&self, node: u32) -> bool {
        (node as usize) < self.corners
    }

    /// The belief of a node that is not a corner.
    #[inline(always)]
    pub fn belief(&self, node: u32) -> &[(u32, f64)] {
        self.beliefs.get(node as usize - self.corners)
    }

    pub fn step(&self, node: u32) -> u32 {
        match self.is_corner(node) {
            true => self.problem.locate(node).0,
            false => self.beliefs.step(node as usize - self.corners),
        }
    }

    /// The index of a corner and an action.
    #[inline(always)]
    pub fn pair(&self, corner: u32, action: u32) -> usize {
        corner as usize * self.problem.actions + action as usize
    }

    /// The index of the plane and the decomposition of a node that is not a corner.
    #[inline(always)]
    pub fn slot(&self, node: u32, action: u32) -> usize {
        self.pair(node - self.corners as u32, action)
    }

    #[inline(always)]
    pub fn terms_of(&self, slot: usize) -> &[Term] {
        let terms = &self.decompositions[slot].terms;
        &self.terms[terms.start as usize..terms.end as usize]
    }

    /// Σ wⱼgⱼ
    #[inline(always)]
    pub fn gain(&self, terms: &[Term]) -> f64 {
        let gain = |term: &Term| f64::from(term.weight) * self.gains[term.point as usize];
        terms.iter().map(gain).sum()
    }

    /// The bound on Q(b, a).
    #[inline(always)]
    pub fn action_value(&self, slot: usize) -> f64 {
        let own = self.gain(self.decompositions[slot].own.as_slice());
        self.planes[slot] - own.max(self.gain(self.terms_of(slot)))
    }

    /// The nodes after the corners in the order in which they were added, each run with the point that added it.
    pub fn families(&self) -> impl DoubleEndedIterator<Item = (Option<u32>, Range<u32>)> {
        let first_node = |point: usize| {
            let point = self.points.get(point);
            point.map_or(self.nodes() as u32, |point| point.first_node)
        };
        let of_point = move |j: usize| (Some(j as u32), first_node(j)..first_node(j + 1));
        std::iter::once((None, self.corners as u32..first_node(0)))
            .chain((0..self.points.len()).map(of_point))
    }

    /// The memory in use beyond the corners.
    pub fn bytes(&self) -> usize {
        let entries = self.beliefs.entries() + self.successors.entries().len();
        // Each point's belief is also in the index.
        let point_share = self.points.len() as f64 / (1 + self.beliefs.len()) as f64;
        entries * size_of::<(u32, f64)>()
            + (8.0 * point_share * self.beliefs.entries() as f64) as usize
            + self.planes.len() * (size_of::<f64>() + size_of::<Decomposition>())
            + self.terms.len() * size_of::<Term>()
            + 64 * (self.beliefs.len() + self.points.len())
    }

    /// The node of a normalised belief, if it has one.
    pub fn find(&mut self, step: u32, belief: &[(u32, f64)]) -> Option<u32> {
        self.work += 40 + 2 * belief.len() as u64;
        match belief {
            [(state, _)] => Some(self.problem.corner(step, *state)),
            _ => (self.beliefs.find(step, belief)).map(|index| (self.corners + index) as u32),
        }
    }

    /// The node of a normalised belief, which is added if it is new.
    pub fn node_of(&mut self, step: u32, belief: &[(u32, f64)]) -> u32 {
        self.find(step, belief)
            .unwrap_or_else(|| self.add_node(step, belief))
    }

    /// Adds a node that is written by the corners alone.
    pub fn add_node(&mut self, step: u32, belief: &[(u32, f64)]) -> u32 {
        let (node, first) = (self.nodes() as u32, self.planes.len());
        self.beliefs.push(step, belief);
        self.planes.resize(first + self.problem.actions, 0.0);
        let corners = &self.corner_values[self.pair(self.problem.corner(step, 0), 0)..];
        planes_at(belief, corners, &mut self.planes[first..]);
        let by_corners = Decomposition {
            own: None,
            terms: 0..0,
            scatter: corner_scatter(belief),
        };
        self.decompositions.resize(self.planes.len(), by_corners);
        self.values.push(0.0);
        self.best.push(0);
        self.usage.push(NodeFlow::NEW);
        self.back_up_node(node);
        self.work += 150 + (belief.len() * (12 + self.problem.actions / 4)) as u64;
        self.work += 10 * self.problem.actions as u64;
        node
    }

    /// Adds the point of a node and an action, with its successors, and returns it.
    pub fn add_point(&mut self, node: u32, action: u32) -> u32 {
        let (compiled, point) = (self.problem.compiled, self.points.len() as u32);
        let mut belief = match self.is_corner(node) {
            true => vec![(self.problem.locate(node).1, 1.0)],
            false => self.belief(node).to_vec(),
        };
        let (reward, first_node) = (self.rewards.expected(&belief, action), self.nodes() as u32);
        let mut successors: Vec<(u32, f64)> = Vec::new();
        if let Some(step) = compiled.next_step(self.step(node)) {
            let mut update = std::mem::take(&mut self.update);
            self.work += 200 + 3 * update.compute(compiled, &belief, action) as u64;
            for &observation in &update.observations {
                let probability = normalise(update.after(observation), &mut belief);
                if !belief.is_empty() {
                    let next = self.node_of(step, &belief);
                    successors.push((next, self.problem.discount * probability));
                }
            }
            self.update = update;
        }
        successors.sort_by_key(|entry| entry.0);
        let equals = successors.chunk_by(|a, b| a.0 == b.0);
        self.successors
            .push(equals.map(|equals| (equals[0].0, mass(equals))));
        self.points.push(BeliefPoint {
            node,
            action,
            reward,
            value: 0.0,
            first_node,
        });
        self.gains.push(0.0);
        self.back_up_point(point);
        if self.is_corner(node) {
            let pair = self.pair(node, action);
            self.corner_points[pair] = point;
        } else {
            let slot = self.slot(node, action);
            self.decompositions[slot].own = Some(Term::new(point, 1.0));
        }
        point
    }

    /// Backs up q and g from the successors.
    #[inline]
    pub fn back_up_point(&mut self, index: u32) {
        let (index, point) = (index as usize, &self.points[index as usize]);
        let value = point.reward + self.successors.product(index, &self.values);
        if !self.is_corner(point.node) {
            self.gains[index] = (self.planes[self.slot(point.node, point.action)] - value).max(0.0);
        }
        self.points[index].value = value;
    }

    /// V = maxₐ Q(b, a) at a node that is not a corner. A plane is above Q, and so rules most actions out.
    #[inline]
    pub fn back_up_node(&mut self, node: u32) {
        let (first, current) = (self.slot(node, 0), self.best[node as usize]);
        let mut best = BestAction::new(current, self.action_value(first + current as usize));
        for action in 0..self.problem.actions {
            if self.planes[first + action] > best.value && action as u32 != current {
                best.offer(action as u32, self.action_value(first + action));
            }
        }
        (self.best[node as usize], self.values[node as usize]) = (best.action, best.value);
    }
}

impl NodeFlow {
    const NEW: Self = Self {
        flow: 0.0,
        unserved: 0.0,
        gap: 1.0,
        pending: 0.0,
    };
}
