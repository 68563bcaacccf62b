//! Paths of beliefs to back up along.

use rand::RngExt;
use rustc_hash::FxHashSet;

use super::path_kinds::{Depth, Exploration, PathKind};
use super::table::{ValueTable, best_column};
use super::tuning::*;
use super::workspace::Workspace;
use crate::bound::Relaxation;
use crate::controller::chain::{Belief, BeliefUpdate, ClassAtStep, CompiledModel, StartBelief};
use crate::numeric::random::draw_weighted;
use crate::numeric::simd::flat;
use crate::numeric::sparse::mass;
use crate::run::Context;

/// A normalised belief on one class at one step.
#[derive(Clone, Debug)]
pub(super) struct Waypoint {
    pub place: ClassAtStep,
    pub belief: Belief,
}

/// The action that the present controller would take under a belief.
pub(super) type OwnPolicy<'a> = dyn FnMut(&Waypoint) -> Option<u32> + 'a;

/// Simulates a hidden state, and follows the beliefs that its observations give.
#[derive(Clone, Debug)]
pub(super) struct BeliefSampler {
    /// The fully observable problem.
    relaxation: Relaxation,
    /// The work of its latest exact solve.
    solve_work: u64,
    /// Its action values, by place as they are needed.
    table: ValueTable,
    update: BeliefUpdate,
    /// The steps of the latest path that ran to the end of its episode; 0 before the first.
    episode_length: usize,
}

impl BeliefSampler {
    pub fn new(context: &Context) -> Self {
        Self {
            relaxation: Relaxation::new(context.compiled),
            solve_work: 0,
            table: ValueTable::empty(context.compiled, Vec::new(), &context.sizes),
            update: BeliefUpdate::default(),
            episode_length: 0,
        }
    }

    /// Solves the fully observable problem again if the weights have moved far. Returns the work done.
    pub fn aim(&mut self, context: &Context, weights: &[f64]) -> u64 {
        let far = |(new, old): (&f64, &f64)| (new - old).abs() > STALE_PRICE * old.abs();
        if !self.table.weights.is_empty() && !weights.iter().zip(&self.table.weights).any(far) {
            return 0;
        }
        self.table = ValueTable::empty(context.compiled, weights.to_vec(), &context.sizes);
        let (compiled, stop) = (context.compiled, &|| context.must_stop(false));
        if self.solve_work > LONG_RELAXATION {
            let work = self.solve_work / RELAXATION_UPDATE;
            return self.relaxation.adapt(compiled, weights, work, stop);
        }
        self.solve_work = self.relaxation.converge(compiled, weights, stop);
        self.solve_work
    }

    /// The beliefs of one path from `root`, the root included.
    pub fn walk(
        &mut self,
        workspace: &mut Workspace,
        kind: PathKind,
        root: Waypoint,
        own: &mut OwnPolicy,
    ) -> Vec<Waypoint> {
        let (compiled, rng) = (workspace.context.compiled, &mut workspace.rng);
        let (most, expected) = match kind.depth {
            Depth::Steps(most) => [rng.random_range(most / 2..=most); 2].into(),
            Depth::Episode if self.episode_length == 0 => (usize::MAX, usize::MAX / 2),
            Depth::Episode => (usize::MAX, self.episode_length),
        };
        let detour = rng.random_range(0.0..DETOURS) / (3 + expected) as f64;
        let is_repeated = kind.depth == Depth::Episode && self.episode_length > 0;
        let opening = if is_repeated {
            EXPLORING_STARTS
        } else {
            detour.min(1.0)
        };
        let mut state = draw_weighted(root.belief.iter().copied(), rng);
        let (mut path, mut episode) = (vec![root], EpisodeEnd::default());
        while let Some((here, hidden)) = path.last().zip(state).filter(|_| path.len() <= most) {
            let Some(step) = compiled
                .next_step(here.place.step)
                .filter(|_| !workspace.interrupted())
            else {
                break;
            };
            if kind.depth == Depth::Episode
                && episode.is_over(
                    compiled.discount,
                    hidden,
                    self.best_action(compiled, here.place, hidden, 0).1,
                )
            {
                break;
            }
            let chosen = match workspace.rng.random_bool(if path.len() == 1 {
                opening
            } else {
                detour.min(1.0)
            }) {
                true => None,
                false => self.act(workspace, kind.exploration, here, hidden, own),
            };
            let rng = &mut workspace.rng;
            let action =
                chosen.unwrap_or_else(|| rng.random_range(0..compiled.actions.len() as u32));
            let rows = &compiled.actions[action as usize];
            state = draw_weighted(rows.transitions.row(hidden as usize).iter().copied(), rng);
            let observe = |state: u32| {
                draw_weighted(rows.observations.row(state as usize).iter().copied(), rng)
            };
            let Some(observation) = state.and_then(observe) else {
                break;
            };
            workspace.backup.work += 100 + 2 * self.update.compute(compiled, &here.belief, action);
            match Waypoint::new(compiled, step, self.update.after(observation)) {
                Some(next) => path.push(next),
                None => break,
            }
        }
        if kind.depth == Depth::Episode {
            self.episode_length = path.len().max(self.episode_length / 2);
        }
        workspace.backup.work += std::mem::take(&mut self.table.work);
        path
    }

    /// The best action in a known state, with its value. Of equals it takes the last before `first`.
    fn best_action(
        &self,
        compiled: &CompiledModel,
        place: ClassAtStep,
        state: u32,
        first: u32,
    ) -> (u32, f64) {
        let valued = |action| {
            (
                action,
                flat(self.relaxation.action_values(place.step, action))[state as usize],
            )
        };
        let actions = (first..compiled.actions.len() as u32).chain(0..first);
        actions
            .map(valued)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap_or_default()
    }

    /// `None` stands for a random action.
    fn act(
        &mut self,
        workspace: &mut Workspace,
        exploration: Exploration,
        here: &Waypoint,
        hidden: u32,
        own: &mut OwnPolicy,
    ) -> Option<u32> {
        let compiled = workspace.context.compiled;
        match exploration {
            Exploration::Random => None,
            Exploration::Own => own(here),
            Exploration::Mixed => {
                let looks = workspace.rng.random_bool(LOOKAHEAD_SHARE);
                let exploration = if looks {
                    Exploration::Lookahead
                } else {
                    Exploration::Fsvi
                };
                self.act(workspace, exploration, here, hidden, own)
            }
            Exploration::Fsvi => {
                let first = workspace.rng.random_range(0..compiled.actions.len() as u32);
                Some(self.best_action(compiled, here.place, hidden, first).0)
            }
            Exploration::Qmdp => {
                self.prepare(compiled, here.place);
                workspace
                    .backup
                    .stay(compiled, &self.table, here.place, &here.belief);
                best_column(workspace.backup.scores(0, self.table.sheet(here.place)))
                    .map(|column| column as u32)
            }
            Exploration::Lookahead => {
                successors(compiled, here.place).for_each(|place| self.prepare(compiled, place));
                let Workspace { backup, spare, .. } = workspace;
                backup
                    .best_action(compiled, &self.table, here.place.step, &here.belief, spare)
                    .map(|best| best.0)
            }
        }
    }

    fn prepare(&mut self, compiled: &CompiledModel, place: ClassAtStep) {
        for action in self.table.sheet(place).candidates.len() as u32..compiled.actions.len() as u32
        {
            let values = self.relaxation.action_values(place.step, action);
            self.table
                .push(place, action, &values[compiled.span(place.class)]);
        }
    }
}

/// Tells when a process that never ends has nothing more to show.
#[derive(Default)]
struct EpisodeEnd {
    visited: FxHashSet<u32>,
    steps: i32,
    /// The step at which the latest new state was visited.
    discovered_at: i32,
    /// The magnitude of the first state's fully observable value.
    stake: f64,
}

impl EpisodeEnd {
    /// Whether the path has long been going in circles, or what is left is discounted away. `value`
    /// is the fully observable value of `state`.
    fn is_over(&mut self, discount: f64, state: u32, value: f64) -> bool {
        if self.steps == 0 {
            self.stake = value.abs();
        }
        self.steps += 1;
        if self.visited.insert(state) {
            self.discovered_at = self.steps;
        }
        let left = discount.powi(self.steps) * value.abs().max(self.stake);
        self.steps > self.discovered_at + CIRCLING_STEPS
            || (self.steps > CIRCLING_STEPS && left <= EPISODE_TAIL * self.stake)
    }
}

impl Waypoint {
    pub fn at_start(start: &StartBelief) -> Self {
        let total = mass(&start.belief);
        let belief = start
            .belief
            .iter()
            .map(|&(state, share)| (state, share / total));
        Self {
            place: start.place,
            belief: belief.collect(),
        }
    }

    /// Normalises a belief within one class, and drops its negligible states.
    pub fn new(compiled: &CompiledModel, step: u32, weights: &[(u32, f64)]) -> Option<Self> {
        let total = mass(weights);
        let belief: Belief = weights
            .iter()
            .filter(|entry| entry.1 > RARE_ON_PATH * total / weights.len() as f64)
            .map(|&(state, weight)| (state, weight / total))
            .collect();
        let class = compiled.class_of(belief.first()?.0);
        Some(Self {
            place: ClassAtStep { step, class },
            belief,
        })
    }
}

/// The places that some action leads to, with repeats.
pub(super) fn successors(
    compiled: &CompiledModel,
    from: ClassAtStep,
) -> impl Iterator<Item = ClassAtStep> {
    compiled
        .next_step(from.step)
        .into_iter()
        .flat_map(move |step| {
            let exits = (0..compiled.actions.len() as u32)
                .map(move |action| compiled.exit(from.class, action));
            exits
                .flat_map(|exit| &exit.classes)
                .map(move |&class| ClassAtStep { step, class })
        })
}
