//! One agent's best response at one stage, and merging its nodes.
//!
//! With the other agents' rules, the occupancy d and the next values V′ held, node z earns
//!
//! ```text
//! Q(z,a) = Σ d(s,z,z⁻)·r(s,a,a⁻) + γ Σₒ max_z′ G(z,a,o,z′)
//! G(z,a,o,z′) = Σ d(s,z,z⁻)·P(s′,o,o⁻ | s,a,a⁻)·V′(s′,z′,z′⁻)
//! ```
//!
//! by action a. These are the conditional values of the gradient, and since the value is linear in
//! one agent's rules at one step, the best response is the projected step of unbounded length.

use super::plan::{AgentRules, Stage};
use super::workspace::PlanWorkspace;
use crate::numeric::sparse::mass;
use crate::team::occupancy::{expectation, first_best};

/// The terms of Q for each node of one agent.
#[derive(Clone, Debug, Default)]
pub(super) struct Response {
    actions: usize,
    observations: usize,
    discount: f64,
    tie: f64,
    /// `[node]`
    masses: Vec<f64>,
    /// `[node][action]`
    rewards: Vec<f64>,
    /// `[node][action][observation]`
    edges: Vec<EdgeFuture>,
    /// G over z′, for the edges that can occur.
    futures: Vec<f64>,
}

/// An edge's probability, and where its part of G lies.
#[derive(Clone, Copy, Debug, Default)]
struct EdgeFuture {
    mass: f64,
    first: u32,
    count: u32,
}

pub(super) fn best_response(
    workspace: &mut PlanWorkspace,
    stage: &Stage,
    next: &[Stage],
    agent: usize,
) -> Response {
    let (dynamics, rules) = (workspace.dynamics, &stage.rules[agent]);
    let (actions, observations) = (dynamics.actions.sizes[agent], rules.observations);
    let mut response = Response {
        actions,
        observations,
        discount: dynamics.discount,
        tie: workspace.objective.tie,
        masses: vec![0.0; rules.nodes()],
        rewards: vec![0.0; rules.nodes() * actions],
        edges: vec![EdgeFuture::default(); rules.nodes() * actions * observations],
        futures: Vec::new(),
    };
    let (step, mut work) = (dynamics.actions.strides[agent], response.edges.len());
    for row in stage.occupancy.rows() {
        let node = row.labels[agent];
        response.masses[node] += row.mass;
        let others = stage.action(row.labels, &dynamics.actions) - rules.actions[node] * step;
        for own in 0..actions {
            let (action, choice) = (others + own * step, node * actions + own);
            let reward = dynamics.of_action(&workspace.objective.reward, action);
            response.rewards[choice] += expectation(row.belief, reward);
            work += 10 + 2 * row.belief.len();
            if next.is_empty() {
                continue;
            }
            for (seen, belief) in workspace.outcomes.of(&dynamics.effects[action], row.belief) {
                let observed = &dynamics.joint_observations[seen];
                let values = &next[stage.routes[observed.signal]].values;
                let (count, stride) = (values.shape.sizes[agent], values.shape.strides[agent]);
                let base = stage.successor(row.labels, &observed.own, &values.shape)
                    - rules.links_of(node)[observed.own[agent]] * stride;
                let edge = choice * observations + observed.own[agent];
                let sums = response.open(edge, count, mass(belief));
                for &(state, probability) in belief {
                    let values = &values.of_state(state)[base..];
                    for (target, sum) in sums.iter_mut().enumerate() {
                        *sum += probability * values[target * stride];
                    }
                }
                work += 25 + belief.len() * (count + 12);
            }
        }
    }
    workspace.charge(work);
    response
}

impl Response {
    /// Adds `mass` to an edge that has `count` targets, and returns its part of G.
    #[inline]
    fn open(&mut self, edge: usize, count: usize, mass: f64) -> &mut [f64] {
        let edge = &mut self.edges[edge];
        if edge.count == 0 {
            (edge.first, edge.count) = (self.futures.len() as u32, count as u32);
            self.futures.resize(self.futures.len() + count, 0.0);
        }
        edge.mass += mass;
        &mut self.futures[edge.first as usize..][..count]
    }

    fn edges_of(&self, node: usize, action: usize) -> &[EdgeFuture] {
        &self.edges[(node * self.actions + action) * self.observations..][..self.observations]
    }

    fn future(&self, edge: &EdgeFuture) -> &[f64] {
        &self.futures[edge.first as usize..][..edge.count as usize]
    }

    /// Each observation that can follow, its best target, and that target's G.
    fn best_links(
        &self,
        node: usize,
        action: usize,
    ) -> impl Iterator<Item = (usize, (usize, f64))> {
        let edges = self.edges_of(node, action).iter().enumerate();
        let possible = edges.filter(|(_, edge)| edge.count > 0);
        possible.map(|(seen, edge)| (seen, first_best(self.future(edge), self.tie * edge.mass)))
    }

    fn quality(&self, node: usize, action: usize) -> f64 {
        let ahead: f64 = self.best_links(node, action).map(|link| link.1.1).sum();
        self.rewards[node * self.actions + action] + self.discount * ahead
    }

    /// Gives one node its best rule and returns what it earns. A tie keeps the action it has.
    fn improve_node(&self, rules: &mut AgentRules, node: usize) -> f64 {
        let held = rules.actions[node];
        let mut best = (held, self.quality(node, held));
        for action in (0..self.actions).filter(|&action| action != held) {
            let quality = self.quality(node, action);
            if quality > best.1 + self.tie * self.masses[node] {
                best = (action, quality);
            }
        }
        rules.actions[node] = best.0;
        for (seen, (target, _)) in self.best_links(node, best.0) {
            rules.links_mut(node)[seen] = target;
        }
        best.1
    }

    /// Gives each node in use its best rule, and returns what the stage then earns.
    pub fn improve(&self, rules: &mut AgentRules) -> f64 {
        let used = (0..rules.nodes()).filter(|&node| self.masses[node] > 0.0);
        used.map(|node| self.improve_node(rules, node)).sum()
    }

    /// Merges the nodes that behave alike wherever both can occur, and then those whose merger
    /// loses least, until `most` remain, the likeliest first. Returns each old node's new number.
    pub fn merge(&mut self, rules: &mut AgentRules, most: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..rules.nodes()).collect();
        order.sort_by(|&a, &b| self.masses[b].total_cmp(&self.masses[a]));
        let (mut kept, mut owners) = (Vec::<usize>::new(), vec![order[0]; rules.nodes()]);
        for node in order {
            if self.masses[node] == 0.0 && !kept.is_empty() {
                continue;
            }
            let twin = kept
                .iter()
                .copied()
                .find(|&other| self.alike(rules, other, node));
            owners[node] = twin.unwrap_or(node);
            match twin {
                Some(twin) => self.absorb(rules, twin, node, rules.actions[twin]),
                None => kept.push(node),
            }
        }
        if kept.len() > most {
            self.squeeze(rules, &mut kept, &mut owners, most);
        }
        *rules = rules.select(kept.iter().copied());
        let number = |owner: &usize| kept.iter().position(|node| node == owner).unwrap_or(0);
        owners.iter().map(number).collect()
    }

    fn squeeze(
        &mut self,
        rules: &mut AgentRules,
        kept: &mut Vec<usize>,
        owners: &mut [usize],
        most: usize,
    ) {
        let mut pairs: Vec<Merger> = Vec::new();
        for (index, &node) in kept.iter().enumerate() {
            pairs.extend(
                kept[..index]
                    .iter()
                    .map(|&into| self.merger(rules, into, node)),
            );
        }
        while kept.len() > most {
            let Some(&cheapest) = pairs.iter().min_by(|a, b| a.loss.total_cmp(&b.loss)) else {
                return;
            };
            let Merger {
                into, node, action, ..
            } = cheapest;
            self.absorb(rules, into, node, action);
            kept.retain(|&other| other != node);
            owners
                .iter_mut()
                .filter(|o| **o == node)
                .for_each(|owner| *owner = into);
            pairs.retain(|pair| pair.into != node && pair.node != node);
            for pair in pairs
                .iter_mut()
                .filter(|pair| pair.into == into || pair.node == into)
            {
                *pair = self.merger(rules, pair.into, pair.node);
            }
        }
    }

    fn alike(&self, rules: &AgentRules, one: usize, other: usize) -> bool {
        let action = rules.actions[one];
        let edges = self
            .edges_of(one, action)
            .iter()
            .zip(self.edges_of(other, action));
        let links = rules.links_of(one).iter().zip(rules.links_of(other));
        action == rules.actions[other]
            && (edges.zip(links)).all(|((a, b), (x, y))| x == y || a.count == 0 || b.count == 0)
    }

    /// What two nodes lose by sharing the better of their two actions, and their links.
    fn merger(&self, rules: &AgentRules, into: usize, node: usize) -> Merger {
        let together = |action: usize| {
            let edges = self
                .edges_of(into, action)
                .iter()
                .zip(self.edges_of(node, action));
            let best = edges.map(|(a, b)| match (self.future(a), self.future(b)) {
                ([], []) => 0.0,
                ([], only) | (only, []) => first_best(only, 0.0).1,
                (a, b) => (a.iter().zip(b).map(|(a, b)| a + b)).fold(f64::NEG_INFINITY, f64::max),
            });
            let reward = |node: usize| self.rewards[node * self.actions + action];
            reward(into) + reward(node) + self.discount * best.sum::<f64>()
        };
        let (first, second) = (rules.actions[into], rules.actions[node]);
        let apart = self.quality(into, first) + self.quality(node, second);
        let mut best = (first, together(first));
        if second != first {
            best = std::cmp::max_by(best, (second, together(second)), |a, b| a.1.total_cmp(&b.1));
        }
        Merger {
            into,
            node,
            action: best.0,
            loss: apart - best.1,
        }
    }

    /// Adds the terms of `node` to those of `into`, which then takes `action` with its best links.
    fn absorb(&mut self, rules: &mut AgentRules, into: usize, node: usize, action: usize) {
        self.masses[into] += self.masses[node];
        for action in 0..self.actions {
            self.rewards[into * self.actions + action] +=
                self.rewards[node * self.actions + action];
        }
        let span = self.actions * self.observations;
        for offset in 0..span {
            let from = self.edges[node * span + offset];
            let to = &mut self.edges[into * span + offset];
            if to.count == 0 {
                *to = from;
                continue;
            }
            to.mass += from.mass;
            for target in 0..from.count as usize {
                self.futures[to.first as usize + target] +=
                    self.futures[from.first as usize + target];
            }
        }
        rules.actions[into] = action;
        for (seen, (target, _)) in self.best_links(into, action) {
            rules.links_mut(into)[seen] = target;
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Merger {
    into: usize,
    node: usize,
    action: usize,
    loss: f64,
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::numeric::random::generator;
    use crate::team::dynamics::TeamDynamics;
    use crate::team::evaluate::Chain;
    use crate::team::random::{Sizes, random_team};
    use crate::team::search::guide::GuidedReward;
    use crate::team::search::perturbation::Perturbation;
    use crate::team::search::plan::TeamPlan;
    use crate::team::search::room::Extent;
    use crate::team::search::trial::plan_from;

    /// Tries every action and every choice of links at the first step, and evaluates each policy whole.
    #[test]
    fn the_best_response_is_the_best_of_all_rules() {
        for seed in 0..6 {
            let dynamics =
                TeamDynamics::new(&random_team(seed, &Sizes::PAIR, 0).with_horizon(3).unwrap());
            let reward = Arc::new(GuidedReward::new(&dynamics, &[]));
            let mut workspace =
                PlanWorkspace::new(&dynamics, reward, generator(seed, 0), &|| false);
            workspace.room = Extent::new(&dynamics, None).room(2, 1, 2, 0);
            let (layers, guided) = (
                vec![vec![Stage::blank(&dynamics)]; 3],
                Perturbation::Guided {
                    noise: 1.0,
                    afresh: true,
                },
            );
            let mut plan = plan_from(&mut workspace, layers, guided).unwrap();
            let agent = seed as usize % 2;
            let other = &mut plan.layers[0][0].rules[1 - agent].actions[0];
            *other = (*other + 1) % 2;
            let value = |plan: &TeamPlan| {
                Chain::new(&dynamics, &plan.to_policy(&dynamics))
                    .unwrap()
                    .totals()
                    .unwrap()[0]
            };

            let targets = dynamics.signal.of_agent(agent).iter().map(|&signal| {
                plan.layers[1][plan.layers[0][0].routes[signal]].rules[agent].nodes()
            });
            let all = crate::numeric::numbering::Shape::new(
                targets.chain([dynamics.actions.sizes[agent]]),
            );
            let tried = (0..all.total).map(|index| {
                let (mut plan, mut choices) = (plan.clone(), all.parts(index).collect::<Vec<_>>());
                let rules = &mut plan.layers[0][0].rules[agent];
                (rules.actions[0], rules.links) = (choices.pop().unwrap(), choices);
                value(&plan)
            });
            let best = tried.fold(f64::NEG_INFINITY, f64::max);

            let response =
                best_response(&mut workspace, &plan.layers[0][0], &plan.layers[1], agent);
            let promised = response.improve(&mut plan.layers[0][0].rules[agent]);
            approx::assert_abs_diff_eq!(promised, best, epsilon = 1e-10);
            approx::assert_abs_diff_eq!(value(&plan), best, epsilon = 1e-10);
        }
    }
}
