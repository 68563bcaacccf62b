//! Paths of beliefs to back up along, and the choice among the ways of walking them.

use std::cmp::Ordering;

use rand::RngExt;

use super::table::{Table, best_column};
use super::workspace::Workspace;
use crate::bound::Relaxation;
use crate::controller::chain::{Belief, BeliefUpdate, ClassAtStep, CompiledModel};
use crate::numeric::random::draw_weighted;
use crate::numeric::simd::flat;
use crate::numeric::sparse::mass;
use crate::run::Context;

/// The toll of a search that has just begun.
const FIRST_TOLL: f64 = 5e-4;
/// Below this the toll is lost in the rounding of the scores.
pub(super) const LEAST_TOLL: f64 = 1e-9;
/// The share of an arm's record that is kept from round to round.
const MEMORY: f64 = 0.9;
/// The most random actions that a guided path takes, on average.
const DETOURS: f64 = 3.0;

/// A normalised belief at a place.
#[derive(Clone, Debug)]
pub(super) struct Waypoint {
    pub place: ClassAtStep,
    pub belief: Belief,
}

/// How a path chooses its actions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    /// As if a sampled true state were known.
    Fsvi,
    /// By the upper bound of the belief itself.
    Qmdp,
    /// By the upper bound after one more observation, which values what an action reveals.
    Curious,
    /// Clairvoyant or curious, by a coin at each step: it looks before it leaps, but does leap.
    Prudent,
    /// Uniformly.
    Random,
}

/// A style with a depth, and what it has lately gained for its work.
#[derive(Clone, Copy, Debug)]
struct Arm {
    style: Style,
    depth: usize,
    gain: f64,
    work: f64,
}

/// Walks paths, and shifts its effort towards the styles and depths that gain.
#[derive(Clone, Debug)]
pub(super) struct BeliefSampler {
    /// The fully observable problem.
    relaxation: Relaxation,
    /// Its action values, by place as they are needed.
    table: Table,
    arms: Vec<Arm>,
    split: BeliefUpdate,
    /// What each use of a new node is charged, as a share of the table's unit. It is raised while
    /// growth proposes too many nodes and lowered while it proposes too few.
    node_penalty: f64,
}

impl BeliefSampler {
    pub fn new(compiled: &CompiledModel, sizes: &[f64]) -> Self {
        let longest = (3.0 * compiled.model.effective_horizon()).clamp(2.0, 300.0) as usize;
        let mut arms = vec![Arm {
            style: Style::Random,
            depth: 0,
            gain: 0.0,
            work: 0.0,
        }];
        for depth in [3, 12, 48, 192]
            .into_iter()
            .filter(|&depth| depth / 2 <= longest)
        {
            for style in [
                Style::Fsvi,
                Style::Qmdp,
                Style::Curious,
                Style::Prudent,
                Style::Random,
            ] {
                if style != Style::Random || depth <= 12 {
                    arms.push(Arm {
                        style,
                        depth,
                        gain: 0.0,
                        work: 0.0,
                    });
                }
            }
        }
        arms.reverse();
        Self {
            relaxation: Relaxation::new(compiled),
            table: Table::empty(compiled, Vec::new(), sizes),
            arms,
            split: BeliefUpdate::default(),
            node_penalty: FIRST_TOLL,
        }
    }

    /// Solves the fully observable problem again if the weights have moved far. Returns the work done.
    pub fn aim(&mut self, context: &Context, weights: &[f64]) -> u64 {
        for arm in &mut self.arms {
            arm.gain *= MEMORY;
            arm.work *= MEMORY;
        }
        let far = |(new, old): (&f64, &f64)| (new - old).abs() > 0.3 * old.abs();
        if !self.table.weights.is_empty() && !weights.iter().zip(&self.table.weights).any(far) {
            return 0;
        }
        self.table = Table::empty(context.compiled, weights.to_vec(), &context.sizes);
        self.relaxation
            .solve(context.compiled, weights, 1e-3, 300, &|| {
                context.must_stop(false)
            })
    }

    /// The arm that is furthest behind its share of the work. A third is shared equally, and the rest
    /// by gain for work.
    pub fn choose(&self) -> usize {
        let rate = |arm: &Arm| {
            if arm.work > 0.0 {
                arm.gain / arm.work
            } else {
                0.0
            }
        };
        let mean = self.arms.iter().map(rate).sum::<f64>() / self.arms.len() as f64;
        let lead = |arm: &Arm| {
            arm.work
                / (1.0
                    + if mean > 0.0 {
                        2.0 * rate(arm) / mean
                    } else {
                        0.0
                    })
        };
        (0..self.arms.len())
            .min_by(|&a, &b| lead(&self.arms[a]).total_cmp(&lead(&self.arms[b])))
            .unwrap_or(0)
    }

    pub fn node_penalty(&self) -> f64 {
        self.node_penalty
    }

    /// Adapts the toll to how the nodes that growth proposed compare with the room for them.
    pub fn adapt_toll(&mut self, proposed: Ordering) {
        let factor = match proposed {
            Ordering::Less => 0.3,
            Ordering::Equal => 1.2,
            Ordering::Greater => 2.0,
        };
        self.node_penalty = (self.node_penalty * factor).clamp(LEAST_TOLL, 1e-2);
    }

    pub fn restart(&mut self) {
        self.node_penalty = self.node_penalty.max(FIRST_TOLL);
    }

    pub fn credit(&mut self, arm: usize, gain: f64, work: u64) {
        self.arms[arm].gain += gain;
        self.arms[arm].work += work as f64;
    }

    /// The beliefs of one path from `root`, the root included.
    pub fn walk(
        &mut self,
        workspace: &mut Workspace,
        arm: usize,
        longest: usize,
        root: Waypoint,
    ) -> Vec<Waypoint> {
        let (compiled, Arm { style, depth, .. }) = (workspace.context.compiled, self.arms[arm]);
        let (rng, depth) = (&mut workspace.rng, depth.min(longest));
        let (depth, wander) = (
            rng.random_range(depth / 2..=depth),
            rng.random_range(0.0..DETOURS) / (3 + depth) as f64,
        );
        let mut state = draw_weighted(root.belief.iter().copied(), rng);
        let mut path = vec![root];
        while let Some((here, hidden)) = path.last().zip(state).filter(|_| path.len() <= depth) {
            let Some(step) = compiled
                .next_step(here.place.step)
                .filter(|_| !workspace.interrupted())
            else {
                break;
            };
            let style = if workspace.rng.random_bool(wander.min(1.0)) {
                Style::Random
            } else {
                style
            };
            let action = self.act(workspace, style, here, hidden);
            let rows = &compiled.actions[action as usize];
            state = draw_weighted(
                rows.transitions.row(hidden as usize).iter().copied(),
                &mut workspace.rng,
            );
            let Some(observation) = state.and_then(|state| {
                draw_weighted(
                    rows.observations.row(state as usize).iter().copied(),
                    &mut workspace.rng,
                )
            }) else {
                break;
            };
            workspace.backup.work += 100 + 2 * self.split.compute(compiled, &here.belief, action);
            match Waypoint::new(compiled, step, self.split.after(observation)) {
                Some(next) => path.push(next),
                None => break,
            }
        }
        workspace.backup.work += std::mem::take(&mut self.table.work);
        path
    }

    fn act(
        &mut self,
        workspace: &mut Workspace,
        style: Style,
        here: &Waypoint,
        hidden: u32,
    ) -> u32 {
        let (compiled, actions) = (
            workspace.context.compiled,
            workspace.context.compiled.actions.len() as u32,
        );
        let chosen = match style {
            Style::Random => None,
            Style::Prudent => {
                let style = if workspace.rng.random_bool(0.4) {
                    Style::Curious
                } else {
                    Style::Fsvi
                };
                Some(self.act(workspace, style, here, hidden))
            }
            Style::Fsvi => {
                let value = |action: u32| {
                    flat(self.relaxation.action_values(here.place.step, action))[hidden as usize]
                };
                let first = workspace.rng.random_range(0..actions);
                (first..actions)
                    .chain(0..first)
                    .max_by(|&a, &b| value(a).total_cmp(&value(b)))
            }
            Style::Qmdp => {
                self.prepare(compiled, here.place);
                workspace
                    .backup
                    .stay(compiled, &self.table, here.place, &here.belief);
                best_column(workspace.backup.scores(0, self.table.sheet(here.place)))
                    .map(|column| column as u32)
            }
            Style::Curious => {
                successors(compiled, here.place).for_each(|place| self.prepare(compiled, place));
                let Workspace { backup, spare, .. } = workspace;
                backup
                    .best_action(compiled, &self.table, here.place.step, &here.belief, spare)
                    .map(|best| best.0)
            }
        };
        chosen.unwrap_or_else(|| workspace.rng.random_range(0..actions))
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

impl Waypoint {
    /// Normalises a belief within one class, and drops its negligible states.
    pub fn new(compiled: &CompiledModel, step: u32, weights: &[(u32, f64)]) -> Option<Self> {
        let total = mass(weights);
        let belief: Belief = weights
            .iter()
            .filter(|entry| entry.1 > 1e-5 * total / weights.len() as f64)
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
