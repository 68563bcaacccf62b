//! The sets that a model ranges over, and joint indices.

use super::limits;
use super::names::Names;
use crate::Result;
use crate::error::ensure;
use crate::numeric::numbering::Shape;

/// One decision maker.
#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    /// Its name.
    pub name: String,
    /// What it can do.
    pub actions: Names,
    /// What it can see.
    pub observations: Names,
}

impl Agent {
    /// An agent whose actions and observations are each a count or a list of names.
    pub fn new(
        name: impl Into<String>,
        actions: impl Into<Names>,
        observations: impl Into<Names>,
    ) -> Self {
        Self {
            name: name.into(),
            actions: actions.into(),
            observations: observations.into(),
        }
    }
}

/// One index, or all of them: a `usize` converts into the first, and [`ALL`] is the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Select(u32);

/// Selects every state, action or observation, like `*` in a file.
pub const ALL: Select = Select(u32::MAX);

impl From<usize> for Select {
    fn from(index: usize) -> Self {
        // Every limit is far below this, so an index that saturates is still out of range.
        Self(index.min(u32::MAX as usize - 1) as u32)
    }
}

impl Select {
    /// The index, or `None` for [`ALL`].
    pub fn index(self) -> Option<usize> {
        (self != ALL).then_some(self.0 as usize)
    }

    /// The selected indices among `count`.
    pub(crate) fn range(self, count: usize) -> std::ops::Range<usize> {
        self.index().map_or(0..count, |index| index..index + 1)
    }

    pub(super) fn check(self, kind: &str, count: usize) -> Result<()> {
        let index = self.index().unwrap_or(0);
        ensure!(
            index < count,
            "{kind} {index} is out of range: there are {count}, counted from 0"
        );
        Ok(())
    }
}

/// States, agents and the joint counts.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Spaces {
    pub states: Names,
    pub agents: Vec<Agent>,
    pub actions: usize,
    pub observations: usize,
    pub joint_actions: Shape,
    pub joint_observations: Shape,
}

impl Spaces {
    pub fn new(states: Names, agents: Vec<Agent>) -> Result<Self> {
        limits::STATES.check(states.len())?;
        limits::AGENTS.check(agents.len())?;
        let actions = limits::ACTIONS.check_product(agents.iter().map(|a| a.actions.len()))?;
        let observations =
            limits::OBSERVATIONS.check_product(agents.iter().map(|a| a.observations.len()))?;
        limits::PAIRS.check_product([states.len(), actions])?;
        states.validate("state")?;
        Names::from_iter(agents.iter().map(|agent| &agent.name)).validate("agent")?;
        for agent in &agents {
            agent.actions.validate("action")?;
            agent.observations.validate("observation")?;
        }
        Ok(Self {
            joint_actions: Shape::new(agents.iter().map(|agent| agent.actions.len())),
            joint_observations: Shape::new(agents.iter().map(|agent| agent.observations.len())),
            states,
            agents,
            actions,
            observations,
        })
    }

    /// The size of a model over these sets.
    pub fn size(&self, nonzeros: usize, costs: usize) -> limits::Size {
        limits::Size {
            states: self.states.len(),
            actions: self.actions,
            nonzeros,
            costs,
        }
    }

    /// The agents' names for their parts of a joint action, separated by spaces.
    pub fn action_name(&self, action: usize) -> String {
        self.joint_name(self.joint_actions.parts(action), |agent| &agent.actions)
    }

    /// The same for a joint observation.
    pub fn observation_name(&self, observation: usize) -> String {
        self.joint_name(self.joint_observations.parts(observation), |agent| {
            &agent.observations
        })
    }

    fn joint_name(&self, parts: impl Iterator<Item = usize>, set: fn(&Agent) -> &Names) -> String {
        let names = parts
            .zip(&self.agents)
            .map(|(part, agent)| set(agent).name(part));
        names.collect::<Vec<_>>().join(" ")
    }
}
