//! How large plans may be.

use std::borrow::Cow;

use crate::Result;
use crate::model::limits::Limit;
use crate::team::dynamics::Dynamics;

/// The most values in one stage's table, and in a whole plan, that widths are chosen for.
const STAGE_VALUES: f64 = 4e5;
const PLAN_VALUES: f64 = 1e7;
/// The rows of the game that chooses a stage's links are its tuples of nodes times their joint
/// observations, and with many agents they decide what a sweep costs. A plan may have so many, and
/// one more for so much work done for each pair of agents.
const FIRST_ROWS: f64 = 2.5e4;
const WORK_FOR_A_ROW: f64 = 500.0;
/// Two nodes are the fewest that can heed an observation, and may have so many rows from the start.
const TWO_NODE_ROWS: f64 = 3e5;
const MOST_ROWS: f64 = 5e6;
/// The longest horizon that gets a layer for each step.
const LONGEST_HORIZON: usize = 2_000;
/// Without a horizon, the prefix goes on until this share of the value is left, or for so many steps.
const TAIL_SHARE: f64 = 1e-4;
const LONGEST_PREFIX: usize = 200;
/// The prefix with which a plan without an end begins.
const FIRST_PREFIX: usize = 12;

const LAYER: Limit = Limit {
    what: "combinations of a state and two private states for each agent",
    most: 10_000_000,
};

/// How much memory a search gives a plan.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Room {
    /// Nodes in use, for each agent and stage.
    pub nodes: usize,
    /// Those and the spare ones.
    pub with_spares: usize,
    /// Nodes between a forward pass, which splits them, and the backward pass that merges them.
    pub split: usize,
    /// Stages in a layer.
    pub stages: usize,
}

/// What all plans of one search keep to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    /// The most private states of an agent in a common state.
    pub nodes: usize,
    /// The horizon, or the longest prefix.
    pub steps: usize,
    /// The horizon, or the prefix to begin with.
    pub first_steps: usize,
    states: usize,
    agents: usize,
    /// The joint observations that give one signal, on average.
    observations: f64,
}

/// The size of the values of one stage that has two nodes for each agent.
fn narrow_table(dynamics: &Dynamics) -> Result<usize> {
    LAYER.check_product(std::iter::repeat_n(2, dynamics.agents()).chain([dynamics.states]))
}

/// The problem to make plans for. Its rewards are shifted towards 0, since gains are judged against
/// the value. A horizon that is too long for a layer a step is replaced as by [`endless`].
pub(in crate::team) fn planning_dynamics(dynamics: &Dynamics) -> Result<Cow<'_, Dynamics>> {
    let longest = (4.0 * PLAN_VALUES) as usize / narrow_table(dynamics)?;
    let mut planning = match dynamics.horizon {
        Some(horizon) if horizon > longest.min(LONGEST_HORIZON) => Cow::Owned(endless(dynamics)),
        _ => Cow::Borrowed(dynamics),
    };
    let rewards = dynamics.payoffs[0].iter().copied();
    let (least, most) = (
        rewards.clone().fold(f64::MAX, f64::min),
        rewards.fold(f64::MIN, f64::max),
    );
    let shift = 0f64.clamp(least, most);
    if shift.abs() > most - least {
        planning.to_mut().payoffs[0]
            .iter_mut()
            .for_each(|reward| *reward -= shift);
    }
    Ok(planning)
}

/// The problem with a discount of the same reach in place of its horizon. Its plans have cycles.
pub(in crate::team) fn endless(dynamics: &Dynamics) -> Dynamics {
    Dynamics {
        horizon: None,
        discount: 1.0 - 1.0 / dynamics.reach(),
        ..dynamics.clone()
    }
}

impl Extent {
    pub fn new(dynamics: &Dynamics, nodes: Option<usize>) -> Self {
        let affordable = PLAN_VALUES as usize / narrow_table(dynamics).unwrap_or(LAYER.most);
        let prefix = (TAIL_SHARE.ln() / dynamics.discount.ln()).ceil() as usize;
        let prefix = prefix.min(affordable).clamp(2, LONGEST_PREFIX);
        Self {
            nodes: nodes.unwrap_or(usize::MAX),
            steps: dynamics.horizon.unwrap_or(prefix),
            first_steps: dynamics.horizon.unwrap_or(prefix.min(FIRST_PREFIX)),
            states: dynamics.states,
            agents: dynamics.agents(),
            observations: (dynamics.observations.iter())
                .map(|&own| own as f64 / dynamics.signal.count() as f64)
                .product::<f64>()
                .max(1.0),
        }
    }

    /// As much of the room that is asked for as the limit, the memory and the `work` done so far allow.
    pub fn room(&self, nodes: usize, spares: usize, stages: usize, work: u64) -> Room {
        let layer = PLAN_VALUES / (self.steps * self.states) as f64;
        let stages = stages
            .min((layer / 2f64.powi(self.agents as i32)) as usize)
            .max(1);
        let joint = (STAGE_VALUES / self.states as f64).min(layer / stages as f64);
        let affordable = (joint.powf(1.0 / self.agents as f64) as usize).max(2);
        let rows = FIRST_ROWS + work as f64 / (WORK_FOR_A_ROW * self.agents.pow(2) as f64);
        let linkable =
            |rows: f64| (rows / self.observations).powf(1.0 / self.agents as f64) as usize;
        let linkable = linkable(rows.min(MOST_ROWS)).max(linkable(TWO_NODE_ROWS).clamp(1, 2));
        let with_spares = (nodes + spares)
            .min(affordable)
            .min(linkable)
            .min(self.nodes);
        let nodes = nodes.min(with_spares);
        let most_split = ((4.0 * joint).powf(1.0 / self.agents as f64) as usize).min(linkable);
        Room {
            nodes,
            with_spares,
            split: (2 * nodes).min(most_split).max(with_spares),
            stages,
        }
    }
}
