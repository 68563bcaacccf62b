//! A deterministic team policy in layers, with the tables that improving it needs.

use std::sync::Arc;

use crate::controller::Node;
use crate::numeric::numbering::{Numbering, Shape};
use crate::team::dynamics::TeamDynamics;
use crate::team::occupancy::{TeamOccupancy, WeightedStates, likeliest};
use crate::team::policy::{AgentPolicy, CommonState, Start, TeamPolicy};

/// One agent's prescription and automaton in one common state. Its private states are *nodes*,
/// and a node with an observation is an *edge*.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct AgentRules {
    pub observations: usize,
    /// `[node]`
    pub actions: Vec<usize>,
    /// `[node][observation]`: a node of the stage that the observation's signal leads to.
    pub links: Vec<usize>,
}

impl AgentRules {
    pub fn empty(observations: usize) -> Self {
        Self {
            observations,
            actions: Vec::new(),
            links: Vec::new(),
        }
    }

    pub fn nodes(&self) -> usize {
        self.actions.len()
    }

    #[inline]
    pub fn links_of(&self, node: usize) -> &[usize] {
        &self.links[node * self.observations..][..self.observations]
    }

    pub fn links_mut(&mut self, node: usize) -> &mut [usize] {
        &mut self.links[node * self.observations..][..self.observations]
    }

    /// Adds a copy of one of `other`'s nodes.
    pub fn adopt(&mut self, other: &Self, node: usize) {
        self.actions.push(other.actions[node]);
        self.links.extend_from_slice(other.links_of(node));
    }

    /// The number of a node that equals one of `other`'s, which is added if there is none.
    pub fn include(&mut self, other: &Self, node: usize) -> usize {
        let same = |&own: &usize| {
            self.actions[own] == other.actions[node] && self.links_of(own) == other.links_of(node)
        };
        (0..self.nodes()).find(same).unwrap_or_else(|| {
            self.adopt(other, node);
            self.nodes() - 1
        })
    }

    /// Copies of these nodes, in this order.
    pub fn select(&self, nodes: impl IntoIterator<Item = usize>) -> Self {
        let mut selected = Self::empty(self.observations);
        nodes
            .into_iter()
            .for_each(|node| selected.adopt(self, node));
        selected
    }
}

/// The value of going on from each state and tuple of nodes.
#[derive(Clone, Debug, Default)]
pub(super) struct StageValues {
    pub shape: Shape,
    /// `[state][joint node]`
    pub table: Vec<f64>,
    /// Under fixed compressions nodes that behave alike share their values: `[agent][node]` is its
    /// position in `shape`. Empty otherwise.
    pub classes: NodeClasses,
}

/// `[agent][node]`
pub(super) type NodeClasses = Vec<Vec<usize>>;

impl StageValues {
    /// The joint node of one node for each agent.
    #[inline]
    pub fn joint(&self, nodes: impl Iterator<Item = usize>) -> usize {
        match self.classes.is_empty() {
            true => self.shape.join(nodes),
            false => self.shape.join(
                nodes
                    .zip(&self.classes)
                    .map(|(node, classes)| classes[node]),
            ),
        }
    }

    #[inline]
    pub fn of_state(&self, state: usize) -> &[f64] {
        &self.table[state * self.shape.total..][..self.shape.total]
    }

    /// Σₛ b(s)·V(s, joint node)
    pub fn expectation(&self, belief: &WeightedStates, joint: usize) -> f64 {
        let terms = belief.iter();
        terms
            .map(|&(state, p)| p * self.of_state(state)[joint])
            .sum()
    }
}

/// One common state at one step.
#[derive(Clone, Debug)]
pub(super) struct Stage {
    /// `[agent]`
    pub rules: Vec<AgentRules>,
    /// `[signal]`: a stage of the next layer.
    pub routes: Vec<usize>,
    /// Whether the routes and links were chosen for the layer that now follows.
    pub linked: bool,
    /// What the rules are optimised for; undiscounted.
    pub occupancy: Arc<TeamOccupancy>,
    pub values: Arc<StageValues>,
    /// Beliefs that a change in earlier steps could lead to. Spare nodes are made for them.
    pub probes: Vec<Vec<(usize, f64)>>,
    /// Under fixed compressions, `[agent][node]`: the node that occurs in its place.
    pub stand_ins: Vec<Vec<Option<usize>>>,
}

/// The common states of one step.
pub(super) type PlanLayer = Vec<Stage>;

impl Stage {
    /// One node for each agent, which takes the agent's first action.
    pub fn blank(dynamics: &TeamDynamics) -> Self {
        let rules = |&observations: &usize| AgentRules {
            observations,
            actions: vec![0],
            links: vec![0; observations],
        };
        let rules = dynamics.observations.iter().map(rules).collect();
        Self::new(rules, vec![0; dynamics.signal.count()])
    }

    pub fn new(rules: Vec<AgentRules>, routes: Vec<usize>) -> Self {
        Self {
            rules,
            routes,
            linked: true,
            occupancy: Arc::default(),
            values: Arc::default(),
            probes: Vec::new(),
            stand_ins: Vec::new(),
        }
    }

    pub fn shape(&self) -> Shape {
        Shape::new(self.rules.iter().map(AgentRules::nodes))
    }

    /// The most nodes of one agent that can occur.
    pub fn nodes_in_use(&self) -> usize {
        let names = TeamOccupancy::clone(&self.occupancy).renumber();
        names.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// The joint action of one node for each agent.
    #[inline]
    pub fn action(&self, nodes: &[usize], actions: &Shape) -> usize {
        let own = self.rules.iter().zip(nodes);
        actions.join(own.map(|(rules, &node)| rules.actions[node]))
    }

    /// Makes one node for each agent take its part of a joint action.
    pub fn set_action(&mut self, nodes: &[usize], action: usize, actions: &Shape) {
        for (agent, (rules, &node)) in self.rules.iter_mut().zip(nodes).enumerate() {
            rules.actions[node] = actions.part(action, agent);
        }
    }

    /// The joint node in `target` that `nodes` go to when the agents see `own`.
    #[inline]
    pub fn successor(&self, nodes: &[usize], own: &[usize], target: &Shape) -> usize {
        let edges = self.rules.iter().zip(nodes).zip(own);
        target.join(edges.map(|((rules, &node), &seen)| rules.links_of(node)[seen]))
    }

    /// Forgets the routes and links, because another layer will follow.
    pub fn unlink(&mut self) {
        self.linked = false;
        self.routes.fill(0);
        self.rules.iter_mut().for_each(|rules| rules.links.fill(0));
    }
}

pub(super) fn is_linked<'a>(stages: impl IntoIterator<Item = &'a Stage>) -> bool {
    stages.into_iter().all(|stage| stage.linked)
}

/// What a layer's occupancy is worth under its values.
pub(super) fn worth(layer: &[Stage]) -> f64 {
    let of_stage = |Stage {
                        occupancy, values, ..
                    }: &Stage|
     -> f64 {
        let joint = |labels: &[usize]| values.joint(labels.iter().copied());
        let rows = occupancy.rows();
        rows.map(|row| values.expectation(row.belief, joint(row.labels)))
            .sum()
    };
    layer.iter().map(of_stage).sum()
}

/// A policy that begins in the only stage of the first layer, with every agent in node 0.
#[derive(Clone, Debug)]
pub(crate) struct TeamPlan {
    pub(super) layers: Vec<PlanLayer>,
    /// Without a horizon, the layer that follows the last one. It is never the first.
    pub cycle: Option<usize>,
    /// The value of the objective that the plan was last evaluated for.
    pub value: f64,
    /// The values of the layers before this one are out of date.
    pub valued_from: usize,
    /// The occupancies of the layers after this one are out of date, though they still fit.
    pub occupied_to: usize,
}

impl TeamPlan {
    /// The number of layers that are passed once.
    pub fn prefix(&self) -> usize {
        self.cycle.unwrap_or(self.layers.len())
    }

    pub fn after(&self, layer: usize) -> Option<usize> {
        Some(layer + 1)
            .filter(|&next| next < self.layers.len())
            .or(self.cycle)
    }

    /// Lengthens the prefix to `steps` layers with copies of the cycle, which changes no behaviour.
    pub(super) fn unroll(&mut self, steps: usize) {
        let Some(start) = self.cycle else { return };
        for step in start..steps {
            self.layers.push(self.layers[step].clone());
        }
        self.cycle = Some(start.max(steps));
    }

    /// The most nodes of one agent that can occur in one stage.
    pub fn width(&self) -> usize {
        self.layers
            .iter()
            .flatten()
            .map(Stage::nodes_in_use)
            .max()
            .unwrap_or(1)
    }

    /// The most stages in one layer.
    pub fn stages(&self) -> usize {
        self.layers.iter().map(Vec::len).max().unwrap_or(1)
    }

    /// The plan without its value tables, which take most of its memory.
    pub fn outline(&self) -> Self {
        let mut plan = self.clone();
        let none = Arc::<StageValues>::default();
        for stage in plan.layers.iter_mut().flatten() {
            stage.values = none.clone();
        }
        plan.valued_from = plan.layers.len();
        plan
    }

    /// The policy of the stages and nodes that a route or a link leads to.
    pub fn to_policy(&self, dynamics: &TeamDynamics) -> TeamPolicy {
        let kept = self.reached(dynamics);
        let places = kept.iter().enumerate().flat_map(|(layer, stages)| {
            let stages = stages.iter().enumerate();
            stages
                .filter(|stage| !stage.1[0].is_empty())
                .map(move |stage| (layer, stage.0))
        });
        let places: Vec<(usize, usize)> = places.collect();
        let number = |place| places.partition_point(|&other| other < place);
        let common = places.iter().map(|&(layer, stage)| {
            let target = |&route: &usize| self.after(layer).map_or(0, |next| number((next, route)));
            let routes = self.layers[layer][stage].routes.iter();
            let next = routes.map(|route| vec![(target(route), 1.0)]).collect();
            CommonState { next }
        });
        let agents = (0..dynamics.agents()).map(|agent| {
            let signal = dynamics.signal.of_agent(agent);
            let nodes = places.iter().map(|&(layer, index)| {
                let stage = &self.layers[layer][index];
                let target = |(link, &signal): (&usize, &usize)| {
                    let known = |next: usize| &kept[next][stage.routes[signal]][agent];
                    let position = |next| known(next).iter().position(|node| node == link);
                    self.after(layer).and_then(position).unwrap_or(0)
                };
                let rules = &stage.rules[agent];
                let node = |&node: &usize| {
                    let next = rules.links_of(node).iter().zip(signal).map(target);
                    Node::deterministic(rules.actions[node], next)
                };
                kept[layer][index][agent].iter().map(node).collect()
            });
            AgentPolicy {
                signal: signal.to_vec(),
                nodes: nodes.collect(),
            }
        });
        TeamPolicy {
            start: vec![Start {
                common: 0,
                private: vec![0; dynamics.agents()],
                probability: 1.0,
            }],
            common: common.collect(),
            agents: agents.collect(),
            horizon: dynamics.horizon,
        }
    }

    /// `[layer][stage][agent]`: the nodes that can be reached by following links.
    fn reached(&self, dynamics: &TeamDynamics) -> Vec<Vec<Vec<Vec<usize>>>> {
        let none = |layer: &PlanLayer| vec![vec![Vec::new(); dynamics.agents()]; layer.len()];
        let mut reached: Vec<_> = self.layers.iter().map(none).collect();
        let mut open: Vec<_> = (0..dynamics.agents())
            .map(|agent| (agent, 0, 0, 0))
            .collect();
        while let Some((agent, layer, index, node)) = open.pop() {
            let known: &mut Vec<usize> = &mut reached[layer][index][agent];
            if known.contains(&node) {
                continue;
            }
            known.push(node);
            let (stage, signals) = (&self.layers[layer][index], dynamics.signal.of_agent(agent));
            if let Some(next) = self.after(layer) {
                let edges = stage.rules[agent].links_of(node).iter().zip(signals);
                open.extend(
                    edges.map(|(&link, &signal)| (agent, next, stage.routes[signal], link)),
                );
            }
        }
        reached
    }
}

/// The first `steps` layers of the policy that always makes the likeliest choice of `policy`.
/// The last of them is not linked.
pub(super) fn rounded(
    policy: &TeamPolicy,
    dynamics: &TeamDynamics,
    steps: usize,
) -> Vec<PlanLayer> {
    let start = likeliest(policy.start.iter().map(|start| (start, start.probability)));
    let mut examples = vec![&dynamics.joint_observations[0].own; dynamics.signal.count()];
    for observed in &dynamics.joint_observations {
        examples[observed.signal] = &observed.own;
    }
    let rules = |agent: usize, common: usize| {
        let mut rules = AgentRules::empty(dynamics.observations[agent]);
        for node in &policy.agents[agent].nodes[common] {
            let choice = likeliest(node.choices.iter().map(|c| (c, c.probability)));
            rules.actions.push(choice.action);
            let edges = choice.next.iter().zip(dynamics.signal.of_agent(agent));
            // An impossible observation may have another signal in the policy than in the model.
            let link = |(seen, (next, &signal)): (usize, (&Vec<_>, &usize))| {
                let own = &policy.agents[agent].signal;
                let agreed = own[seen] == own[examples[signal][agent]];
                if agreed {
                    likeliest(next.iter().copied())
                } else {
                    0
                }
            };
            rules.links.extend(edges.enumerate().map(link));
        }
        rules
    };
    let (mut layers, mut commons) = (Vec::<PlanLayer>::new(), vec![start.common]);
    for _ in 0..steps {
        let mut following = Numbering::default();
        let stage = |&common: &usize| {
            let routes = examples.iter().map(|own| {
                following.number(likeliest(policy.next_common(common, own).iter().copied()))
            });
            let agents = 0..dynamics.agents();
            Stage::new(
                agents.map(|agent| rules(agent, common)).collect(),
                routes.collect(),
            )
        };
        layers.push(commons.iter().map(stage).collect());
        commons = following.keys;
    }
    for (rules, &node) in layers[0][0].rules.iter_mut().zip(&start.private) {
        *rules = rules.select([node]);
    }
    layers[steps - 1].iter_mut().for_each(Stage::unlink);
    layers
}
