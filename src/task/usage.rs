//! How much each node and edge of a policy is used.

use std::collections::BTreeMap;

use super::pairs::{self, Pair, Pairs};
use super::policy::Policy;
use crate::Result;
use crate::controller::Controller;
use crate::model::{Model, row};

/// What weights the steps where nothing is discounted. The shares only size a picture, and with it they are
/// defined for a policy that never ends, and are the long-run ones to several digits.
const LONG_RUN_DISCOUNT: f64 = 1.0 - 1e-7;

/// A node of one agent. A lone agent's common state is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Memory {
    pub common: usize,
    pub private: usize,
}

/// The use of one node, in shares of all discounted steps.
#[derive(Debug, Default)]
pub(crate) struct Use {
    /// The probability of starting here.
    pub start: f64,
    pub visits: f64,
    /// By the agent's own action and observation: those that can occur and have a next step.
    pub exits: BTreeMap<(usize, usize), f64>,
}

/// For each agent that `policy` has, the nodes that can be reached.
pub(crate) fn usage(model: &Model, policy: &Policy) -> Result<Vec<BTreeMap<Memory, Use>>> {
    model.check_solvable()?;
    policy.check(model)?;
    let memory = |common, private| Memory { common, private };
    let team = match policy {
        Policy::Team(team) => team,
        Policy::Single(controller) => {
            let uses = joint_usage(model, controller)?.into_iter();
            return Ok(vec![uses.map(|(n, used)| (memory(0, n), used)).collect()]);
        }
    };
    let (controller, members) = team.to_labelled_controller(model)?;
    let mut agents: Vec<BTreeMap<Memory, Use>> = Vec::new();
    agents.resize_with(team.agents().len(), BTreeMap::new);
    for (node, joint) in joint_usage(model, &controller)? {
        for (agent, uses) in agents.iter_mut().enumerate() {
            let own = memory(members[node][0], members[node][1 + agent]);
            let own = uses.entry(own).or_default();
            own.start += joint.start;
            own.visits += joint.visits;
            for (&(action, seen), share) in &joint.exits {
                let action = model.split_action(action)[agent];
                let seen = model.split_observation(seen)[agent];
                *own.exits.entry((action, seen)).or_default() += share;
            }
        }
    }
    Ok(agents)
}

fn joint_usage(model: &Model, controller: &Controller) -> Result<BTreeMap<usize, Use>> {
    let (first, weights) = pairs::start(model, controller);
    let mut uses: BTreeMap<usize, Use> = BTreeMap::new();
    for (pair, weight) in first.iter().zip(&weights) {
        uses.entry(pair.node as usize).or_default().start += weight;
    }
    let discount = match (model.objective_accrual().discount(), model.horizon()) {
        (1.0, None) => LONG_RUN_DISCOUNT,
        (discount, _) => discount,
    };
    let ended = model.ended_states();
    let chain = Pairs::explore(model, controller, first, discount, |state| ended[state])?;
    let visits = chain.visits(weights, false)?;
    let pairs = || {
        chain
            .list
            .iter()
            .copied()
            .zip(&visits)
            .filter(|(pair, _)| !ended[pair.state as usize])
    };
    let acting = |(pair, visits): (Pair, &f64)| pair.choice.is_none().then_some(*visits);
    let total: f64 = pairs().filter_map(acting).sum();
    // Under a horizon the list also has the pairs after the last action, which have no visits.
    for (pair, visits) in pairs().filter(|(_, visits)| **visits > 0.0 || model.horizon().is_none())
    {
        let (node, share) = (pair.node as usize, visits.max(0.0) / total);
        let used = uses.entry(node).or_default();
        match pair.choice {
            None => used.visits += share,

            Some(position) => {
                let action = controller.nodes()[node].choices[position as usize].action;
                for (seen, p) in row(model.observation(action), pair.state as usize) {
                    *used.exits.entry((action, seen)).or_default() += share * p;
                }
            }
        }
    }
    Ok(uses)
}
