//! How large plans may be.

use std::borrow::Cow;

use crate::Result;
use crate::model::limits::Limit;
use crate::team::dynamics::TeamDynamics;
use crate::team::tuning::{
    FIRST_LINK_ROWS, FIRST_PREFIX, LONGEST_LAYERED_HORIZON, LONGEST_PREFIX, MOST_LINK_ROWS,
    PLAN_VALUES, STAGE_VALUES, TAIL_SHARE, TWO_NODE_LINK_ROWS, WORK_FOR_A_LINK_ROW,
};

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
    /// The most common states at one step.
    pub stages: usize,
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
fn narrow_table(dynamics: &TeamDynamics) -> Result<usize> {
    LAYER.check_product(std::iter::repeat_n(2, dynamics.agents()).chain([dynamics.states]))
}

/// The problem to make plans for. Its rewards are shifted towards 0, since gains are judged against
/// the value. A horizon that is too long for a layer a step is replaced as by [`endless`].
pub(in crate::team) fn planning_dynamics(dynamics: &TeamDynamics) -> Result<Cow<'_, TeamDynamics>> {
    let longest = (4.0 * PLAN_VALUES) as usize / narrow_table(dynamics)?;
    let mut planning = match dynamics.horizon {
        Some(horizon) if horizon > longest.min(LONGEST_LAYERED_HORIZON) => {
            Cow::Owned(endless(dynamics))
        }
        _ => Cow::Borrowed(dynamics),
    };
    let rewards = dynamics.payoffs[0].iter().copied();
    let (least, most) = (
        rewards.clone().fold(f64::MAX, f64::min),
        rewards.fold(f64::MIN, f64::max),
    );
    let shift = 0f64.clamp(least, most);
    if shift.abs() > most - least {
        planning.to_mut().scales[0] = (most - least).max(1e-12 * shift.abs());
        planning.to_mut().payoffs[0]
            .iter_mut()
            .for_each(|reward| *reward -= shift);
    }
    Ok(planning)
}

/// The problem with a discount of the same reach in place of its horizon. Its plans have cycles.
pub(in crate::team) fn endless(dynamics: &TeamDynamics) -> TeamDynamics {
    TeamDynamics {
        horizon: None,
        discount: 1.0 - 1.0 / dynamics.reach(),
        ..dynamics.clone()
    }
}

impl Extent {
    pub fn new(dynamics: &TeamDynamics, nodes: Option<usize>) -> Self {
        let affordable = PLAN_VALUES as usize / narrow_table(dynamics).unwrap_or(LAYER.most);
        let prefix = (TAIL_SHARE.ln() / dynamics.discount.ln()).ceil() as usize;
        let prefix = prefix.min(affordable).clamp(2, LONGEST_PREFIX);
        Self {
            nodes: nodes.unwrap_or(usize::MAX),
            stages: usize::MAX,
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
            .min(self.stages)
            .min((layer / 2f64.powi(self.agents as i32)) as usize)
            .max(1);
        let joint = (STAGE_VALUES / self.states as f64).min(layer / stages as f64);
        let affordable = (joint.powf(1.0 / self.agents as f64) as usize).max(2);
        let rows =
            FIRST_LINK_ROWS + work as f64 / (WORK_FOR_A_LINK_ROW * self.agents.pow(2) as f64);
        let linkable =
            |rows: f64| (rows / self.observations).powf(1.0 / self.agents as f64) as usize;
        let linkable =
            linkable(rows.min(MOST_LINK_ROWS)).max(linkable(TWO_NODE_LINK_ROWS).clamp(1, 2));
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
