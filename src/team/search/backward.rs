//! The backward pass: each stage is optimised for its occupancy, against the values after it.

use std::sync::Arc;

use super::plan::{Layer, Rules, Stage};
use super::planner::Planner;
use super::response::Response;
use crate::numeric::random::draw_position;
use crate::team::occupancy::{Belief, Occupancy};

/// Rounds of best responses at one stage.
const ROUNDS: usize = 4;
/// With more tuples of nodes than this, a single response takes long enough to ask whether to stop.
const MANY_ROWS: usize = 100;
/// How often a stage chooses all its links together before the agents respond.
const LINKING: f64 = 0.3;
/// How often it tries changing a tuple of nodes together.
const KICKING: f64 = 0.5;
/// How often an action worth trying is a random one, and the noise on the guide otherwise.
const EXPLORING: f64 = 0.3;
const NOISE: f64 = 0.5;

impl Planner<'_> {
    /// Improves a run of layers that `after` follows, last first, with `to_go` steps left at the
    /// first. That one keeps its nodes, since earlier layers point to them. Returns `None` if
    /// told to stop, and the layers are then of no use.
    pub fn backward(&mut self, layers: &mut [Layer], after: &[Stage], to_go: usize) -> Option<()> {
        self.pass_back(layers, after, to_go, false)
    }

    /// A [`backward`](Self::backward) pass. With `joins_only`, the layers that are linked already
    /// are only evaluated.
    pub fn pass_back(
        &mut self,
        layers: &mut [Layer],
        after: &[Stage],
        to_go: usize,
        joins_only: bool,
    ) -> Option<()> {
        for step in (0..layers.len()).rev() {
            let (earlier, rest) = layers.split_at_mut(step);
            let (layer, later) = rest.split_first_mut()?;
            let next = later.first().map_or(after, |next| next);
            for (index, stage) in layer.iter_mut().enumerate() {
                if (self.stopped)() {
                    return None;
                }
                if joins_only && stage.linked {
                    continue;
                }
                let responses = self.optimise(stage, next, to_go - step)?;
                if let Some(before) = earlier.last_mut() {
                    self.merge(stage, index, responses, before);
                    self.add_spares(stage, next, to_go - step);
                }
            }
            self.evaluate(layer, next);
        }
        Some(())
    }

    /// Finds good rules for a stage, and returns each agent's last response, unless told to stop.
    fn optimise(
        &mut self,
        stage: &mut Stage,
        next: &[Stage],
        to_go: usize,
    ) -> Option<Vec<Response>> {
        if stage.occupancy.is_empty() {
            stage.linked = true;
            return Some(Vec::new());
        }
        if let Some(soloist) = self.soloist {
            stage.linked = true;
            self.response(stage, next, soloist)
                .improve(&mut stage.rules[soloist]);
            return Some(
                (0..stage.rules.len())
                    .map(|agent| self.response(stage, next, agent))
                    .collect(),
            );
        }
        if !stage.linked || next.len() > 1 || self.chance(LINKING) {
            self.link(stage, next, true);
        }
        let (mut value, mut responses) = self.settle(stage, next)?;
        let rows = stage.occupancy.masses().len();
        let kicks = if rows == 1 {
            3
        } else {
            usize::from(self.chance(KICKING))
        };
        for _ in 0..kicks {
            let mut trial = self.kicked(stage, next, to_go);
            if trial.rules == stage.rules && trial.routes == stage.routes {
                continue;
            }
            let (reached, last) = self.settle(&mut trial, next)?;
            if reached > value + self.objective.tie * stage.occupancy.mass() {
                (*stage, value, responses) = (trial, reached, last);
            }
        }
        Some(responses)
    }

    /// Lets the agents respond in turn until none gains. Returns the value and their responses.
    fn settle(&mut self, stage: &mut Stage, next: &[Stage]) -> Option<(f64, Vec<Response>)> {
        let agents = stage.rules.len();
        let tie = self.objective.tie * stage.occupancy.mass();
        let mut responses = vec![Response::default(); agents];
        let (mut value, mut content) = (f64::NEG_INFINITY, 0);
        let first = self.below(agents);
        for agent in (0..agents).cycle().skip(first).take(ROUNDS * agents) {
            if stage.occupancy.masses().len() > MANY_ROWS && (self.stopped)() {
                return None;
            }
            responses[agent] = self.response(stage, next, agent);
            let reached = responses[agent].improve(&mut stage.rules[agent]);
            content = if reached > value + tie {
                1
            } else {
                content + 1
            };
            value = reached;
            if content == agents {
                break;
            }
        }
        Some((value, responses))
    }

    /// The stage with one tuple of nodes changed together, which no single agent could do.
    fn kicked(&mut self, stage: &Stage, next: &[Stage], to_go: usize) -> Stage {
        let masses = stage.occupancy.masses().iter().copied();
        let row = stage.occupancy.row(draw_position(masses, &mut self.rng));
        let mut trial = stage.clone();
        if next.len() > 1 {
            let action = self.some_action(row.belief, to_go);
            trial.set_action(row.labels, action, &self.dynamics.actions);
            self.link(&mut trial, next, true);
            return trial;
        }
        let tuple = self.tuple_for(row.belief, stage, row.labels, next, to_go);
        for ((rules, new), &node) in trial.rules.iter_mut().zip(&tuple.rules).zip(row.labels) {
            rules.actions[node] = new.actions[0];
            rules.links_mut(node).copy_from_slice(&new.links);
        }
        trial
    }

    /// A joint action worth trying in `belief`.
    pub fn some_action(&mut self, belief: &Belief, to_go: usize) -> usize {
        if self.chance(EXPLORING) {
            return self.below(self.dynamics.actions.total);
        }
        self.advised_action(belief, to_go, NOISE)
    }

    /// One node for each agent, good together if all knew `belief`. They take the routes of
    /// `stage`, and the links of its nodes `like` where the belief gives no reason for others.
    fn tuple_for(
        &mut self,
        belief: &Belief,
        stage: &Stage,
        like: &[usize],
        next: &[Stage],
        to_go: usize,
    ) -> Stage {
        let copies = stage
            .rules
            .iter()
            .zip(like)
            .map(|(rules, &node)| rules.select([node]));
        let mut tuple = Stage::new(copies.collect(), stage.routes.clone());
        tuple.occupancy = Arc::new(Occupancy::single(like.len(), belief));
        let action = self.some_action(belief, to_go);
        tuple.set_action(&vec![0; like.len()], action, &self.dynamics.actions);
        self.link(&mut tuple, next, false);
        if self.chance(0.5) {
            self.settle(&mut tuple, next);
        }
        tuple
    }

    /// Merges the nodes of stage `index`, and redirects the links of the layer `before` it.
    fn merge(
        &mut self,
        stage: &mut Stage,
        index: usize,
        responses: Vec<Response>,
        before: &mut [Stage],
    ) {
        for (agent, mut response) in responses.into_iter().enumerate() {
            let numbers = response.merge(&mut stage.rules[agent], self.room.nodes);
            self.renumber(stage, index, agent, &numbers, before);
        }
    }

    /// Merges only the nodes that are exact copies, which leaves the behaviour as it is.
    pub fn merge_copies(&mut self, layers: &mut [Layer]) {
        for step in (1..layers.len()).rev() {
            let (earlier, later) = layers.split_at_mut(step);
            for (index, stage) in later[0].iter_mut().enumerate() {
                for agent in 0..stage.rules.len() {
                    let old = std::mem::replace(
                        &mut stage.rules[agent],
                        Rules::empty(self.dynamics.observations[agent]),
                    );
                    let numbers: Vec<usize> = (0..old.nodes())
                        .map(|node| stage.rules[agent].include(&old, node))
                        .collect();
                    self.renumber(stage, index, agent, &numbers, &mut earlier[step - 1]);
                }
            }
        }
    }

    /// Follows a new numbering of one agent's nodes in the occupancy and in the links from `before`.
    fn renumber(
        &self,
        stage: &mut Stage,
        index: usize,
        agent: usize,
        numbers: &[usize],
        before: &mut [Stage],
    ) {
        Arc::make_mut(&mut stage.occupancy).relabel(agent, |node| numbers[node]);
        for Stage { rules, routes, .. } in before {
            let signals = self.dynamics.signal.of_agent(agent).iter().cycle();
            for (link, &signal) in rules[agent].links.iter_mut().zip(signals) {
                if routes[signal] == index {
                    *link = numbers[*link];
                }
            }
        }
    }

    /// Fills the room that is left with tuples of nodes for the stage's probes.
    fn add_spares(&mut self, stage: &mut Stage, next: &[Stage], to_go: usize) {
        let (occupancy, most) = (stage.occupancy.clone(), self.room.with_spares);
        for probe in std::mem::take(&mut stage.probes) {
            if occupancy.is_empty() || stage.rules.iter().all(|rules| rules.nodes() >= most) {
                break;
            }
            let like = occupancy.row(draw_position(
                occupancy.masses().iter().copied(),
                &mut self.rng,
            ));
            let tuple = self.tuple_for(&probe, stage, like.labels, next, to_go);
            for (agent, (rules, new)) in stage.rules.iter_mut().zip(&tuple.rules).enumerate() {
                if rules.nodes() < most && self.soloist.is_none_or(|soloist| soloist == agent) {
                    rules.include(new, 0);
                }
            }
        }
    }
}
