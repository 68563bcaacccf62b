//! A model's goals, with their names resolved.

use super::sense::Sense;
use super::state_set::StateSet;
use crate::Result;
use crate::error::ensure;

/// How the name of a probability that must stay low begins.
pub const AVOID: &str = "avoid:";
/// How the name of a probability that must be reached, or that is the objective, begins.
pub const REACH: &str = "reach:";

/// What a solve optimises.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Objective {
    /// The model's own reward.
    #[default]
    Reward,
    /// The cost at this index.
    Cost(usize),
    /// The probability of ever entering these states.
    Reach(StateSet),
    /// Nothing yet: the model has no reward of its own, as one from a DRN file.
    Unstated,
}

/// A limit on the undiscounted probability of ever being in a set of states.
///
/// The start counts, and so does the state in which an episode or its horizon ends.
#[derive(Clone, Debug, PartialEq)]
pub struct ChanceConstraint {
    name: String,
    states: StateSet,
    limit: f64,
    at_least: bool,
}

impl ChanceConstraint {
    pub(super) fn new(states: StateSet, limit: f64, at_least: bool) -> Result<Self> {
        let mut constraint = Self {
            name: format!("{}{}", if at_least { REACH } else { AVOID }, states.text()),
            states,
            limit,
            at_least,
        };
        constraint.set_limit(limit)?;
        Ok(constraint)
    }

    /// `avoid:` or `reach:`, and the states as they were given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The states.
    pub fn states(&self) -> &StateSet {
        &self.states
    }

    /// The highest probability that is allowed, or the lowest if [`at_least`](Self::at_least).
    pub fn limit(&self) -> f64 {
        self.limit
    }

    /// Whether the states are to be reached, and not avoided.
    pub fn at_least(&self) -> bool {
        self.at_least
    }

    /// Whether some policy could break the limit. If not, the probability is only reported.
    pub fn can_bind(&self) -> bool {
        if self.at_least {
            self.limit > 0.0
        } else {
            self.limit < 1.0
        }
    }

    pub(super) fn set_limit(&mut self, limit: f64) -> Result<()> {
        ensure!(
            (0.0..=1.0).contains(&limit) || (limit == f64::INFINITY && !self.at_least),
            "the limit of `{}` must be a probability from 0 to 1, not {limit}",
            self.name
        );
        self.limit = limit;
        Ok(())
    }
}

/// All that departs from the discounted total of the model's own reward, but for the costs' discounts.
#[derive(Clone, Debug, Default)]
pub(super) struct Targets {
    pub objective: Objective,
    /// Of an objective other than the model's own reward.
    pub sense: Option<Sense>,
    pub until: Option<StateSet>,
    pub average: bool,
    pub chances: Vec<ChanceConstraint>,
}

impl Targets {
    /// The same goals for a model with other states, into whose terms `translate` puts each set.
    pub fn on_other_states(&self, translate: impl Fn(&StateSet) -> StateSet) -> Self {
        let mut targets = self.clone();
        let objective = match &mut targets.objective {
            Objective::Reach(states) => Some(states),
            _ => None,
        };
        let chances = targets.chances.iter_mut().map(|chance| &mut chance.states);
        for states in chances.chain(objective).chain(&mut targets.until) {
            *states = translate(states);
        }
        targets
    }
}
