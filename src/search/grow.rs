//! Growth: back up along sampled paths, and add the new nodes that edges would gain most from.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;

use super::blind::{Blind, Planter};
use super::edge_scores::NodeUsage;
use super::path_kinds::{Depth, Exploration, PathBandit};
use super::roots::Roots;
use super::sampler::{BeliefSampler, Waypoint, successors};
use super::table::{ValueTable, best_column};
use super::tuning::*;
use super::workspace::Workspace;
use crate::controller::chain::{ActionEntry, ClassAtStep, Edge, EvaluatedGraph, PolicyGraph, Seed};
use crate::numeric::simd::{Pack, STRIP, add_scaled, flat, flat_mut, top_score};
use crate::run::Context;

/// A node that may be added. Its edges may lead to the graph or to earlier plans.
#[derive(Clone, Debug)]
struct Plan {
    place: ClassAtStep,
    action: u32,
    /// `None` for a blind plan, which repeats its action for ever.
    edges: Option<Vec<Edge>>,
}

/// The plans of one round of growth. As candidates they are numbered after the graph's nodes.
struct CandidateNodes<'a, 'b> {
    workspace: &'b mut Workspace<'a>,
    blind: &'b Blind,
    table: ValueTable,
    plans: Vec<Plan>,
    first_plan: u32,
    node_penalty: f64,
    /// `[place]`: whether it has its blind plans, and whether all its successors have.
    stocked: Vec<[bool; 2]>,
    /// The column for an unexpected (step, action, observation).
    fallbacks: FxHashMap<(u32, u32, u32), usize>,
    arrival: Vec<Pack>,
    values: Vec<Pack>,
}

/// How much one round of growth may do.
#[derive(Clone, Copy, Debug)]
pub(super) struct GrowthAllowance {
    pub work: u64,
    /// New nodes for each step, beyond those of the single best plan.
    pub nodes: usize,
    /// The longest path.
    pub depth: Depth,
}

/// What growth carries from round to round.
pub(super) struct Growth {
    sampler: BeliefSampler,
    bandit: PathBandit,
    /// What each use of a new node is charged, as a share of the table's unit.
    node_penalty: f64,
}

impl Growth {
    pub fn new(context: &Context) -> Self {
        let guided = [
            Exploration::Fsvi,
            Exploration::Qmdp,
            Exploration::Lookahead,
            Exploration::Mixed,
        ];
        Self {
            sampler: BeliefSampler::new(context),
            bandit: PathBandit::new(context.compiled.episode_length(), &guided),
            node_penalty: FIRST_NODE_PENALTY,
        }
    }

    pub fn restart(&mut self) {
        self.node_penalty = self.node_penalty.max(FIRST_NODE_PENALTY);
    }

    /// Raises the penalty while growth proposes more nodes than there is room for, and lowers it while it proposes fewer.
    fn adapt_penalty(&mut self, proposed: Ordering) {
        let factor = NODE_PENALTY_FACTORS[(proposed as i8 + 1) as usize];
        self.node_penalty =
            (self.node_penalty * factor).clamp(LEAST_NODE_PENALTY, MOST_NODE_PENALTY);
    }
}

/// The point with new nodes that nothing leads to yet; `None` if no backup gains.
pub(super) fn grow(
    workspace: &mut Workspace,
    point: &mut EvaluatedGraph,
    weights: Vec<f64>,
    blind: &Blind,
    growth: &mut Growth,
    allowance: GrowthAllowance,
) -> Option<EvaluatedGraph> {
    let compiled = workspace.context.compiled;
    workspace.solver.work += growth.sampler.aim(workspace.context, &weights);
    growth.bandit.age();
    let (table, usage) = (
        workspace.table(point, weights, |_| true),
        workspace.usage(point),
    );
    let end = workspace.work() + allowance.work;
    let mut candidates = CandidateNodes {
        stocked: vec![[false; 2]; table.len()],
        node_penalty: growth.node_penalty * table.unit,
        table,
        plans: Vec::new(),
        first_plan: point.graph.nodes.len() as u32,
        fallbacks: FxHashMap::default(),
        arrival: vec![Pack::ZERO; compiled.packs()],
        values: Vec::new(),
        blind,
        workspace,
    };
    let widest = candidates.table.strips + 1 + 6 * allowance.nodes / STRIP;
    let mut roots = Roots::new(candidates.workspace, &usage);
    while candidates.workspace.work() < end
        && candidates.table.strips <= widest
        && !candidates.workspace.interrupted()
    {
        let ((arm, mut kind), before) = (growth.bandit.choose(), candidates.workspace.work());
        let root = roots.draw(candidates.workspace, point, &usage);
        kind.depth = kind.depth.min(allowance.depth);
        let path = growth
            .sampler
            .walk(candidates.workspace, kind, root, &mut |_| None);
        let context = candidates.workspace.context;
        let waypoints = path.iter().rev().take_while(|_| !context.must_stop(false));
        let gain = waypoints.fold(0.0, |_, waypoint| candidates.back_up(waypoint));
        growth
            .bandit
            .credit(arm, gain, candidates.workspace.work() - before);
    }
    let room = allowance.nodes * compiled.steps();
    let chosen = candidates.select(point, &usage, room);
    growth.adapt_penalty(if candidates.table.strips > widest {
        Ordering::Greater
    } else {
        chosen.len().cmp(&room)
    });
    let (graph, seeds) = candidates.plant(&point.graph, &chosen);
    (!seeds.is_empty()).then(|| workspace.extend(point, graph, seeds))
}

impl CandidateNodes<'_, '_> {
    fn add(&mut self, plan: Plan) {
        self.table.push(
            plan.place,
            self.first_plan + self.plans.len() as u32,
            &self.values,
        );
        self.workspace.backup.work += 200 + std::mem::take(&mut self.table.work);
        self.plans.push(plan);
    }

    /// Offers the blind plans that are best on average, so that no place is without a plan.
    fn stock(&mut self, place: ClassAtStep) {
        if std::mem::replace(&mut self.stocked[self.table.index(place)][0], true) {
            return;
        }
        let (compiled, weights) = (self.workspace.context.compiled, self.table.weights.clone());
        let packs = compiled.span(place.class).len();
        self.workspace.backup.work += 8 * compiled.actions.len() * weights.len() * packs;
        for action in self.blind.best_actions(place, &weights) {
            self.values.clear();
            self.values.resize(packs, Pack::ZERO);
            self.blind
                .add_values(action, place, &weights, &mut self.values);
            self.add(Plan {
                place,
                action,
                edges: None,
            });
        }
    }

    /// Adds the best plan for a belief if it beats all known ones, and returns by how much.
    fn back_up(&mut self, Waypoint { place, belief }: &Waypoint) -> f64 {
        let compiled = self.workspace.context.compiled;
        if !std::mem::replace(&mut self.stocked[self.table.index(*place)][1], true) {
            successors(compiled, *place)
                .chain([*place])
                .for_each(|place| self.stock(place));
        }
        let Workspace { backup, spare, .. } = self.workspace;
        let known = backup.stay(compiled, &self.table, *place, belief);
        let Some((action, value)) =
            backup.best_action(compiled, &self.table, place.step, belief, spare)
        else {
            return 0.0;
        };
        let gain = value - known;
        if gain <= self.node_penalty {
            return 0.0;
        }
        let edges = self.connect(*place, action);
        flat_mut(&mut self.values)
            .iter_mut()
            .for_each(|value| *value -= self.node_penalty);
        self.add(Plan {
            place: *place,
            action,
            edges: Some(edges),
        });
        gain
    }

    /// The edges of the latest backup. Also computes the new plan's values.
    fn connect(&mut self, from: ClassAtStep, action: u32) -> Vec<Edge> {
        let compiled = self.workspace.context.compiled;
        let exit = compiled.exit(from.class, action);
        self.values.clear();
        self.values
            .resize(compiled.span(from.class).len(), Pack::ZERO);
        for (payoff, weight) in self.table.weights.iter().enumerate() {
            add_scaled(
                &mut self.values,
                *weight,
                &compiled.payoff(payoff, action)[compiled.span(from.class)],
            );
        }
        let Some(step) = compiled.next_step(from.step) else {
            return Vec::new();
        };
        exit.classes
            .iter()
            .for_each(|&class| self.arrival[compiled.span(class)].fill(Pack::ZERO));
        let mut edges = Vec::with_capacity(exit.observations.len());
        for &observation in &exit.observations {
            let place = compiled.place_after(step, action, observation);
            let column = self.choose_column(place, action, observation);
            let sheet = self.table.sheet(place);
            edges.push(Edge::new(observation, sheet.candidates[column], 1.0));
            let (next, arrival) = (flat(sheet.vector(column)), flat_mut(&mut self.arrival));
            let seen_in = compiled.actions[action as usize]
                .columns
                .row(observation as usize);
            for &(state, probability) in seen_in {
                arrival[state as usize] +=
                    compiled.discount * probability * next[state as usize - sheet.first_state];
            }
            self.workspace.backup.work += 60 + seen_in.len();
        }
        self.workspace.backup.work += exit.add_expectation(&self.arrival, &mut self.values);
        edges
    }

    fn choose_column(&mut self, place: ClassAtStep, action: u32, observation: u32) -> usize {
        let (sheet, workspace) = (self.table.sheet(place), &mut *self.workspace);
        if workspace.backup.chance(observation) == 0.0 {
            return *self
                .fallbacks
                .entry((place.step, action, observation))
                .or_insert_with(|| {
                    let allowed = |column| column < if sheet.own > 0 { sheet.own } else { 1 };
                    workspace
                        .spare
                        .fallback(
                            workspace.context.compiled,
                            &self.table,
                            place,
                            action,
                            observation,
                            allowed,
                        )
                        .unwrap_or(0)
                });
        }
        best_column(workspace.backup.scores(observation, sheet)).unwrap_or(0)
    }

    /// The plans to add, in order: those that gain most for each node that they bring.
    fn select(&mut self, point: &EvaluatedGraph, usage: &[NodeUsage], room: usize) -> Vec<usize> {
        let mut gains = vec![0.0; self.plans.len()];
        let compiled = self.workspace.context.compiled;
        self.workspace
            .backup
            .survey(compiled, &self.table, point, usage, |block| {
                let (scores, own) = (block.scores(), block.sheet.own);
                let known = best_column(&scores[..own]).map_or(f32::MAX, |column| scores[column]);
                if top_score(block.strips) > known
                    && let Some(best) = best_column(scores)
                {
                    let plan = block.sheet.candidates[best] - self.first_plan;
                    gains[plan as usize] += block.worth * f64::from(scores[best] - known);
                }
            });
        let mut taken = vec![false; self.plans.len()];
        let useful =
            (0..gains.len()).filter(|&plan| gains[plan] > LEAST_NODE_PENALTY * self.table.unit);
        let merit = |plan: usize| {
            (
                plan,
                gains[plan] / self.needs(plan, &mut taken).len() as f64,
            )
        };
        let mut ranked: Vec<_> = useful.map(merit).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut chosen = Vec::new();
        for (plan, _) in ranked {
            let needed = self.needs(plan, &mut taken);
            if chosen.is_empty() || chosen.len() + needed.len() <= room {
                needed.iter().for_each(|&plan| taken[plan] = true);
                chosen.extend(needed);
            }
        }
        chosen.sort_unstable();
        chosen
    }

    /// A plan and those that it leads to, less the ones already `taken`.
    fn needs(&self, plan: usize, taken: &mut [bool]) -> Vec<usize> {
        let (mut needed, mut pending) = (Vec::new(), vec![plan]);
        while let Some(plan) = pending.pop() {
            if !std::mem::replace(&mut taken[plan], true) {
                needed.push(plan);
                let edges = self.plans[plan].edges.iter().flatten();
                pending.extend(
                    edges
                        .filter_map(|edge| edge.node.checked_sub(self.first_plan))
                        .map(|next| next as usize),
                );
            }
        }
        needed.iter().for_each(|&plan| taken[plan] = false);
        needed
    }

    /// The graph with the chosen plans as nodes, and where each is meant to be used.
    fn plant(&self, graph: &PolicyGraph, chosen: &[usize]) -> (PolicyGraph, Vec<Seed>) {
        let (mut graph, mut seeds) = (graph.clone(), Vec::new());
        let (mut nodes, mut blind) = (vec![0; self.plans.len()], Planter::default());
        for &index in chosen {
            let Plan {
                place,
                action,
                ref edges,
            } = self.plans[index];
            nodes[index] = match edges.clone() {
                None => blind.plant(
                    self.workspace.context.compiled,
                    &mut graph,
                    place.step,
                    action,
                ),
                Some(mut edges) => {
                    for edge in edges.iter_mut().filter(|edge| edge.node >= self.first_plan) {
                        edge.node = nodes[(edge.node - self.first_plan) as usize];
                    }
                    graph.push(
                        place.step,
                        vec![ActionEntry {
                            action,
                            probability: 1.0,
                            edges,
                        }],
                    )
                }
            };
            seeds.push(Seed {
                node: nodes[index],
                place,
            });
        }
        (graph, seeds)
    }
}
