//! Lowering the bound of a node: recursive best-first search on stored trees.
//!
//! A node is refined until its bound is at most a threshold, or exact. A child's threshold is a
//! little below its best sibling, so the search is best-first without returning to the root at every
//! step. Before a node is expanded, the subproblems that its heuristic sums are refined in turn, by
//! as much as would prune it, and within an allowance that shrinks with their probability.

use super::store::{
    Heuristic, PartialNode, ProofHalt, RevealedPart, Subproblem, Subproblems, Transition,
};
use super::successors::signal_outcomes;
use crate::numeric::sparse::mass;
use crate::team::occupancy::{OccupancyRow, expectation};
use crate::team::tuning::{
    DEEPEST_PROOF, HEURISTIC_EXPANSIONS, HEURISTIC_OVERSHOOT, IMPORTANCE_DECAY, SIBLING_SLACK,
};

/// A place in a subproblem's tree.
pub(super) struct TreePath {
    pub problem: usize,
    /// The actions of the first slots.
    pub assigned: Vec<usize>,
    /// For each part of the heuristic, its node under those actions, and its slots that they cover.
    parts: Vec<(usize, usize)>,
}

/// What a call may spend.
pub(super) struct SearchAllowance {
    pub expansions: usize,
    /// The expansions that a subproblem of probability 1 in its heuristics deserves.
    pub importance: f64,
}

impl TreePath {
    pub fn new(store: &mut Subproblems, problem: usize, assigned: &[usize]) -> Self {
        let parts = parts_of(store, problem)
            .iter()
            .map(|part| (store.problems[part.problem].root, 0));
        let mut path = Self {
            problem,
            assigned: Vec::with_capacity(store.problems[problem].slots()),
            parts: parts.collect(),
        };
        assigned.iter().for_each(|&action| path.push(store, action));
        path
    }

    /// The actions of the slots of one part that are assigned so far.
    fn assigned_in(&self, store: &Subproblems, part: usize) -> Vec<usize> {
        let slots = &parts_of(store, self.problem)[part].slots[..self.parts[part].1];
        slots.iter().map(|&slot| self.assigned[slot]).collect()
    }

    /// Whether the next slot is one of this part's.
    fn concerns(&self, store: &Subproblems, part: usize) -> bool {
        parts_of(store, self.problem)[part]
            .slots
            .get(self.parts[part].1)
            == Some(&self.assigned.len())
    }

    /// Expands the nodes of the parts that the next slot concerns.
    fn open_parts(&self, store: &mut Subproblems) {
        for (part, &(node, _)) in self.parts.iter().enumerate() {
            if self.concerns(store, part) && store.nodes[node].below == 0 {
                let (problem, assigned) = (
                    parts_of(store, self.problem)[part].problem,
                    self.assigned_in(store, part),
                );
                let mut inner = Self::new(store, problem, &assigned);
                add_children(store, &mut inner, node);
            }
        }
        store.charge(20 + 16 * self.parts.len());
    }

    fn push(&mut self, store: &mut Subproblems, action: usize) {
        self.open_parts(store);
        for part in 0..self.parts.len() {
            if self.concerns(store, part) {
                let (node, covered) = self.parts[part];
                self.parts[part] = (store.nodes[node].below as usize + action, covered + 1);
            }
        }
        self.assigned.push(action);
    }
}

fn parts_of<'s>(store: &'s Subproblems, problem: usize) -> &'s [RevealedPart] {
    match &store.problems[problem].heuristic {
        Heuristic::Parts(parts) => parts,
        _ => &[],
    }
}

/// Whether only the last agent's actions of the last step are open, so that the game's bound is its value.
pub(super) fn is_settled(problem: &Subproblem, assigned: usize) -> bool {
    problem.steps == 1 && assigned >= problem.firsts[problem.firsts.len() - 2]
}

fn game_work(store: &Subproblems, problem: usize) -> usize {
    150 + store.problems[problem].occupancy.masses().len() * (30 + store.dynamics.actions.total)
}

/// Gives a node a child for each action of the next slot, with the bounds that are at hand.
fn add_children(store: &mut Subproblems, path: &mut TreePath, node: usize) {
    path.open_parts(store);
    let (problem, slot) = (&store.problems[path.problem], path.assigned.len());
    let count = store.dynamics.actions.sizes[problem.agent_of(slot)];
    let (first, held) = (store.nodes.len(), store.nodes[node].bound);
    let settled = is_settled(problem, slot + 1) && path.parts.is_empty();
    for action in 0..count {
        let bound = if path.parts.is_empty() {
            path.assigned.push(action);
            let bound = store.game_bound(path.problem, &path.assigned, None);
            path.assigned.pop();
            store.charge(game_work(store, path.problem));
            bound
        } else {
            let term = |(index, part): (usize, &RevealedPart)| {
                let node = &store.nodes[path.parts[index].0];
                let child = if path.concerns(store, index) {
                    &store.nodes[node.below as usize + action]
                } else {
                    node
                };
                part.weight * child.bound.min(node.bound)
            };
            let bound = parts_of(store, path.problem)
                .iter()
                .enumerate()
                .map(term)
                .sum();
            store.charge(20 + 12 * path.parts.len());
            bound
        };
        store.add_node(bound.min(held), settled);
    }
    store.nodes[node].below = first as u32;
}

/// A threshold that asks `bound` to fall by `drop`, and by more than rounding.
fn lowered(store: &Subproblems, bound: f64, drop: f64) -> f64 {
    bound
        - drop
            .max(store.tie)
            .max(1e-13 * bound.abs() + f64::MIN_POSITIVE)
}

/// Searches below `node`, the end of `path`, until its bound is at most `threshold` or exact, the
/// allowance is used up, or the search halts.
pub(super) fn refine(
    store: &mut Subproblems,
    path: &mut TreePath,
    node: usize,
    threshold: f64,
    allowance: &mut SearchAllowance,
) {
    let is_done = |store: &Subproblems| {
        store.nodes[node].is_exact || store.nodes[node].bound <= threshold || store.halt.is_some()
    };
    store.depth += 1;
    if store.depth > DEEPEST_PROOF {
        store.halt = Some(ProofHalt::TooLarge);
    }
    let is_whole = path.assigned.len() == store.problems[path.problem].slots();
    if store.nodes[node].below == 0 && !is_done(store) && allowance.expansions > 0 {
        refine_heuristic(store, path, node, threshold, allowance.importance);
        if !is_done(store) {
            allowance.expansions -= 1;
            expand(store, path, node);
        }
    }
    if store.nodes[node].below != 0 && !is_done(store) {
        match is_whole {
            true => refine_successors(store, node, threshold, allowance),
            false => refine_children(store, path, node, threshold, allowance),
        }
    }
    store.depth -= 1;
}

fn expand(store: &mut Subproblems, path: &mut TreePath, node: usize) {
    let (problem, dynamics) = (&store.problems[path.problem], store.dynamics);
    if is_settled(problem, path.assigned.len()) {
        let value = store.game_bound(path.problem, &path.assigned, None);
        (store.nodes[node].bound, store.nodes[node].is_exact) = (value, true);
        store.charge(game_work(store, path.problem));
    } else if path.assigned.len() < problem.slots() {
        add_children(store, path, node);
    } else {
        let earned = |row: OccupancyRow| {
            let action = problem.joint_action(&dynamics.actions, &path.assigned, row.labels);
            expectation(row.belief, dynamics.of_action(&store.reward, action))
        };
        let reward = problem.occupancy.rows().map(earned).sum();
        let Some(outcomes) = signal_outcomes(store, path.problem, &path.assigned) else {
            store.halt = Some(ProofHalt::TooLarge);
            return;
        };
        let to = outcomes
            .iter()
            .map(|next| (next.problem, dynamics.discount * next.probability));
        store.nodes[node].below = store.transitions.len() as u32;
        store.transitions.push(Transition {
            reward,
            to: to.collect(),
        });
        store.bytes += 48 + 16 * outcomes.len();
    }
}

fn refine_children(
    store: &mut Subproblems,
    path: &mut TreePath,
    node: usize,
    threshold: f64,
    allowance: &mut SearchAllowance,
) {
    let count =
        store.dynamics.actions.sizes[store.problems[path.problem].agent_of(path.assigned.len())];
    let (first, parts) = (store.nodes[node].below as usize, path.parts.clone());
    loop {
        let children = &store.nodes[first..][..count];
        let (mut best, mut second) = (0, f64::NEG_INFINITY);
        for (action, child) in children.iter().enumerate().skip(1) {
            second = second.max(child.bound.min(children[best].bound));
            best = if child.bound > children[best].bound {
                action
            } else {
                best
            };
        }
        let (highest, tied) = (
            children[best].bound,
            lowered(store, children[best].bound, 0.0),
        );
        let is_exact = children
            .iter()
            .any(|child| child.is_exact && child.bound >= tied);
        let held = &mut store.nodes[node];
        (held.bound, held.is_exact) = (held.bound.min(highest), is_exact);
        if is_exact || held.bound <= threshold || allowance.expansions == 0 || store.halt.is_some()
        {
            return;
        }
        let slack = Some(SIBLING_SLACK * (second - threshold)).filter(|slack| slack.is_finite());
        let own = threshold.max(lowered(store, second, slack.unwrap_or(0.0)));
        path.push(store, best);
        store.charge(80);
        refine(store, path, first + best, own, allowance);
        path.assigned.pop();
        path.parts.copy_from_slice(&parts);
    }
}

fn refine_successors(
    store: &mut Subproblems,
    node: usize,
    threshold: f64,
    allowance: &mut SearchAllowance,
) {
    let transition = store.nodes[node].below as usize;
    loop {
        let Transition { reward, to } = &store.transitions[transition];
        let root = |problem: usize| store.nodes[store.problems[problem].root];
        let bound = reward
            + to.iter()
                .map(|&(next, weight)| weight * root(next).bound)
                .sum::<f64>();
        let open: Vec<_> = to
            .iter()
            .copied()
            .filter(|next| !root(next.0).is_exact)
            .collect();
        let held = &mut store.nodes[node];
        (held.bound, held.is_exact) = (held.bound.min(bound), open.is_empty());
        if held.is_exact
            || held.bound <= threshold
            || allowance.expansions == 0
            || store.halt.is_some()
        {
            return;
        }
        let (drop, importance) = ((bound - threshold) / mass(&open), allowance.importance);
        for (next, weight) in open {
            let (root, mut path) = (store.problems[next].root, TreePath::new(store, next, &[]));
            allowance.importance = importance * weight;
            store.charge(250);
            refine(
                store,
                &mut path,
                root,
                lowered(store, store.nodes[root].bound, drop),
                allowance,
            );
        }
        allowance.importance = importance;
    }
}

/// One node of a subproblem that a heuristic sums.
struct HeuristicTerm {
    /// Its row or its part.
    index: usize,
    weight: f64,
    problem: usize,
    node: usize,
}

/// The heuristic's value at the end of `path`, and the terms of its sum.
fn heuristic_terms(store: &mut Subproblems, path: &TreePath) -> (f64, Vec<HeuristicTerm>) {
    match &store.problems[path.problem].heuristic {
        Heuristic::Parts(parts) => {
            let term = |(index, part): (usize, &RevealedPart)| HeuristicTerm {
                index,
                weight: part.weight,
                problem: part.problem,
                node: path.parts[index].0,
            };
            let terms: Vec<_> = parts.iter().enumerate().map(term).collect();
            store.charge(100 + 30 * terms.len());
            (
                terms
                    .iter()
                    .map(|term| term.weight * store.nodes[term.node].bound)
                    .sum(),
                terms,
            )
        }
        Heuristic::Beliefs(beliefs) => {
            let (beliefs, mut picks) = (beliefs.clone(), Vec::new());
            beliefs
                .iter()
                .for_each(|&belief| store.update_belief(belief));
            let bound = store.game_bound(path.problem, &path.assigned, Some(&mut picks));
            store.charge(3 * game_work(store, path.problem));
            let masses = store.problems[path.problem].occupancy.masses();
            let term = |(index, &problem): (usize, &usize)| HeuristicTerm {
                index,
                weight: masses[index],
                problem,
                node: store.problems[problem].root + picks[index],
            };
            (bound, beliefs.iter().enumerate().map(term).collect())
        }
        _ => (f64::INFINITY, Vec::new()),
    }
}

/// Refines the terms of a node's heuristic until it reaches `threshold`, or none deserves more.
fn refine_heuristic(
    store: &mut Subproblems,
    path: &TreePath,
    node: usize,
    threshold: f64,
    importance: f64,
) {
    let importance_of = |term: &HeuristicTerm| importance * IMPORTANCE_DECAY * term.weight;
    let left = |store: &Subproblems, term: &HeuristicTerm| {
        let PartialNode {
            spent, is_exact, ..
        } = store.nodes[term.node];
        let most = HEURISTIC_EXPANSIONS;
        match is_exact || usize::from(spent) >= most {
            true => 0,
            false => most
                .min(importance_of(term) as usize)
                .saturating_sub(spent.into()),
        }
    };
    loop {
        let (bound, mut terms) = heuristic_terms(store, path);
        store.nodes[node].bound = store.nodes[node].bound.min(bound);
        if store.nodes[node].bound <= threshold || store.halt.is_some() {
            return;
        }
        terms.retain(|term| left(store, term) > 0);
        if terms.is_empty() {
            return;
        }
        terms.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let mut excess = bound - threshold;
        let drop = HEURISTIC_OVERSHOOT * excess / terms.iter().map(|term| term.weight).sum::<f64>();
        for term in &terms {
            let assigned = match path.parts.is_empty() {
                true => store
                    .dynamics
                    .actions
                    .parts(term.node - store.problems[term.problem].root)
                    .collect(),
                false => path.assigned_in(store, term.index),
            };
            let (before, expansions) = (store.nodes[term.node].bound, left(store, term));
            let mut allowance = SearchAllowance {
                expansions,
                importance: importance_of(term),
            };
            let mut inner = TreePath::new(store, term.problem, &assigned);
            store.charge(400);
            refine(
                store,
                &mut inner,
                term.node,
                lowered(store, before, drop),
                &mut allowance,
            );
            store.nodes[term.node].spent += (expansions - allowance.expansions) as u16;
            excess -= term.weight * (before - store.nodes[term.node].bound);
            if excess <= 0.0 || store.halt.is_some() {
                break;
            }
        }
    }
}
