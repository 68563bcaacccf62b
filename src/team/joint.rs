//! A team's policy seen as one controller over joint actions and observations.

use super::policy::TeamPolicy;

use crate::Result;
use crate::controller::{Choice, Controller, Distribution, Node};
use crate::model::Model;
use crate::model::limits::Limit;
use crate::numeric::numbering::{Numbering, Shape};

pub(super) const TABLE: Limit = Limit {
    what: "combinations of a state and the agents' private states",
    most: 100_000_000,
};

const EDGES: Limit = Limit {
    what: "edges in the joint controller",
    most: 20_000_000,
};

/// One choice for each agent, made together.
#[derive(Clone, Debug)]
pub(super) struct JointChoice<'a> {
    pub action: usize,
    pub probability: f64,
    /// `[agent]`
    pub choices: Vec<&'a Choice>,
}

impl JointChoice<'_> {
    /// Visits each joint private state in `shape` that can follow when the agents see `own`, with its
    /// probability. The agent that is `left_out` counts as going to private state 0.
    pub fn for_each_next(
        &self,
        own: &[usize],
        shape: &Shape,
        left_out: Option<usize>,
        mut visit: impl FnMut(usize, f64),
    ) {
        let next = |agent: usize| match left_out == Some(agent) {
            true => &[(0, 1.0)][..],
            false => &self.choices[agent].next[own[agent]],
        };
        product(&shape.strides, &next, 0, (0, 1.0), &mut visit);
    }
}

/// Visits the product of the agents' distributions from `first` on, after a joint index and its probability so far.
fn product<'a>(
    strides: &[usize],
    of_agent: &impl Fn(usize) -> &'a [(usize, f64)],
    first: usize,
    (mut joint, probability): (usize, f64),
    visit: &mut impl FnMut(usize, f64),
) {
    for (agent, stride) in strides.iter().enumerate().skip(first) {
        match of_agent(agent) {
            [(only, _)] => joint += only * stride,
            several => {
                let onward = several
                    .iter()
                    .map(|(own, p)| (joint + own * stride, probability * p));
                return onward
                    .for_each(|so_far| product(strides, of_agent, agent + 1, so_far, visit));
            }
        }
    }
    visit(joint, probability);
}

impl TeamPolicy {
    /// The agents' private states in each common state.
    pub(super) fn shapes(&self) -> Vec<Shape> {
        let shape = |common: usize| Shape::new(self.agents.iter().map(|a| a.nodes[common].len()));
        (0..self.common.len()).map(shape).collect()
    }

    /// Everything that the agents may do in these private states. The agent that is `left_out`
    /// counts as making each of its choices with probability 1.
    pub(super) fn joint_choices(
        &self,
        common: usize,
        private: impl Iterator<Item = usize>,
        actions: &Shape,
        left_out: Option<usize>,
    ) -> Vec<JointChoice<'_>> {
        let mut joint = vec![JointChoice {
            action: 0,
            probability: 1.0,
            choices: Vec::new(),
        }];
        for (agent, private) in private.enumerate() {
            let mut longer = Vec::with_capacity(joint.len());
            for choice in &self.agents[agent].nodes[common][private].choices {
                let counted = left_out != Some(agent);
                let probability = if counted { choice.probability } else { 1.0 };
                let extended = joint.iter().map(|earlier| JointChoice {
                    action: earlier.action + choice.action * actions.strides[agent],
                    probability: earlier.probability * probability,
                    choices: [&earlier.choices[..], &[choice]].concat(),
                });
                longer.extend(extended.filter(|choice| choice.probability > 0.0));
            }
            joint = longer;
        }
        joint
    }

    /// The common states that may follow `common` when the first agent sees `own[0]`.
    pub(super) fn next_common(&self, common: usize, own: &[usize]) -> &Distribution {
        &self.common[common].next[self.agents[0].signal[own[0]]]
    }

    /// The controller that behaves on `model`, read as one centralised agent, exactly as this team
    /// does. It has a node for each common state and tuple of private states that an edge leads to.
    pub fn to_controller(&self, model: &Model) -> Result<Controller> {
        Ok(self.to_labelled_controller(model)?.0)
    }

    /// The same, with each node's common state followed by its private states.
    pub(crate) fn to_labelled_controller(
        &self,
        model: &Model,
    ) -> Result<(Controller, Vec<Vec<usize>>)> {
        self.check(model)?;
        let shapes = self.shapes();
        for shape in &shapes {
            TABLE.check(shape.total)?;
        }
        let actions = &model.spaces().joint_actions;
        let possible = model.possible_observations();
        let seen: Vec<_> = (possible.iter().map(|&o| (o, model.split_observation(o)))).collect();
        let mut found = Numbering::default();
        let start = self.start.iter().map(|start| {
            let private = shapes[start.common].join(start.private.iter().copied());
            (found.number((start.common, private)), start.probability)
        });
        let start = start.collect();
        let (mut nodes, mut edges) = (Vec::new(), 0);
        while let Some(&(common, private)) = found.keys.get(nodes.len()) {
            let mut choices = Vec::new();
            for choice in self.joint_choices(common, shapes[common].parts(private), actions, None) {
                edges = EDGES.check(edges + model.observations())?;
                let mut next = vec![vec![(0, 1.0)]; model.observations()];
                for (joint, own) in &seen {
                    next[*joint].clear();
                    for &(target, p) in self.next_common(common, own) {
                        choice.for_each_next(own, &shapes[target], None, |z, q| {
                            next[*joint].push((found.number((target, z)), p * q))
                        });
                    }
                }
                choices.push(Choice {
                    action: choice.action,
                    probability: choice.probability,
                    next,
                });
            }
            nodes.push(Node { choices });
        }
        let controller = Controller::new(vec![start], nodes)?.with_horizon(self.horizon);
        let label = |&(common, private): &(usize, usize)| {
            (std::iter::once(common).chain(shapes[common].parts(private))).collect()
        };
        Ok((controller, found.keys.iter().map(label).collect()))
    }
}
