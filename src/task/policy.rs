//! A policy of either kind.

use super::team_goals::{evaluate_team, solve_team};
use crate::controller::{self, Controller, Distribution, Evaluation};
use crate::model::Model;
use crate::run::{Observer, Options, Solution};
use crate::search;
use crate::team::{Start, TeamPolicy};
use crate::{Error, Result};

/// One agent's controller, or a team's policy.
#[derive(Clone, Debug, PartialEq)]
pub enum Policy {
    /// For one agent. On a team's model it sees every observation and takes every action.
    Single(Controller),
    /// For a team.
    Team(TeamPolicy),
}

/// One outcome of the opening lottery, as in [`Branch`](super::Branch).
pub(super) struct Draw {
    pub probability: f64,
    pub start: Vec<usize>,
}

impl From<Controller> for Policy {
    fn from(controller: Controller) -> Self {
        Self::Single(controller)
    }
}

impl From<TeamPolicy> for Policy {
    fn from(policy: TeamPolicy) -> Self {
        Self::Team(policy)
    }
}

impl Policy {
    /// The controller, unless this is a team's policy.
    pub fn controller(&self) -> Result<&Controller> {
        match self {
            Self::Single(controller) => Ok(controller),
            Self::Team(_) => Err(Error::invalid(
                "this is for one agent's controller, and the policy is a team's",
            )),
        }
    }

    /// The team's policy, unless this is a controller.
    pub fn team(&self) -> Result<&TeamPolicy> {
        match self {
            Self::Team(policy) => Ok(policy),
            Self::Single(_) => Err(Error::invalid(
                "this is for a team's policy, and the policy is one agent's",
            )),
        }
    }

    /// The number of steps that it was made for, if that is finite.
    pub fn horizon(&self) -> Option<usize> {
        match self {
            Self::Single(controller) => controller.horizon(),
            Self::Team(policy) => policy.horizon(),
        }
    }

    /// Marks the policy as made for this many steps; `None` lets it run for ever.
    #[must_use]
    pub fn with_horizon(self, horizon: Option<usize>) -> Self {
        match self {
            Self::Single(controller) => Self::Single(controller.with_horizon(horizon)),
            Self::Team(policy) => Self::Team(policy.with_horizon(horizon)),
        }
    }

    /// Whether it draws no random numbers.
    pub fn is_deterministic(&self) -> bool {
        match self {
            Self::Single(controller) => controller.is_deterministic(),
            Self::Team(policy) => policy.is_deterministic(),
        }
    }

    /// Requires that it can run on `model` for the whole of its horizon.
    pub fn check(&self, model: &Model) -> Result<()> {
        match self {
            Self::Single(controller) => controller.check(model),
            Self::Team(policy) => policy.check(model),
        }
    }

    pub(super) fn evaluate(&self, model: &Model) -> Result<Evaluation> {
        match self {
            Self::Single(controller) => controller::evaluate(model, controller),
            Self::Team(policy) => evaluate_team(model, policy),
        }
    }

    /// Solves for one agent or for a team, as the model asks.
    pub(super) fn search(
        model: &Model,
        options: &Options,
        init: Option<&Self>,
        observer: &dyn Observer,
    ) -> Result<Solution<Self>> {
        // A policy that was made for another horizon is still a start.
        let init = init.map(|policy| policy.clone().with_horizon(None));
        let single = |init| search::solve_with(model, options, init, observer);
        let team = |init| solve_team(model, options, init, observer);
        match (&init, model.agents().len()) {
            (None, 1) => Ok(wrap(single(None)?)),
            (Some(Self::Single(init)), 1) => Ok(wrap(single(Some(init))?)),
            (None, _) => Ok(wrap(team(None)?)),
            (Some(Self::Team(init)), _) => Ok(wrap(team(Some(init))?)),
            (Some(Self::Single(_)), _) => Err(Error::invalid(
                "a team cannot start from one agent's controller",
            )),
        }
    }

    /// The outcomes of the opening lottery. Several start distributions are all read from one
    /// uniform number, so an outcome is a stretch of [0, 1] on which none of them changes. Only the first `most` are listed.
    pub(super) fn draws(&self, most: usize) -> Vec<Draw> {
        let starts = match self {
            Self::Single(controller) => controller.starts(),
            Self::Team(policy) => {
                let draw = |start: &Start| Draw {
                    probability: start.probability,
                    start: [&[start.common], &start.private[..]].concat(),
                };
                return policy.start().iter().take(most).map(draw).collect();
            }
        };
        let running = |start: &Distribution| -> Vec<f64> {
            let sums = start.iter().scan(0.0, |sum, entry| {
                *sum += entry.1;
                Some(*sum)
            });
            sums.take(start.len() - 1).collect()
        };
        let inner: Vec<Vec<f64>> = starts.iter().map(running).collect();
        let mut cuts = [inner.concat(), vec![0.0, 1.0]].concat();
        cuts.sort_by(f64::total_cmp);
        cuts.dedup();
        let draw = |stretch: &[f64]| Draw {
            probability: stretch[1] - stretch[0],
            start: (starts.iter().zip(&inner))
                .map(|(start, sums)| start[sums.partition_point(|&sum| sum <= stretch[0])].0)
                .collect(),
        };
        cuts.windows(2).take(most).map(draw).collect()
    }

    /// This policy with one of its [`draws`](Self::draws) made certain.
    pub(super) fn started_at(&self, start: &[usize]) -> Result<Self> {
        Ok(match self {
            Self::Single(controller) => {
                let starts = start.iter().map(|&node| vec![(node, 1.0)]).collect();
                Self::Single(controller.clone().with_starts(starts))
            }
            Self::Team(policy) => {
                let start = vec![Start {
                    common: start[0],
                    private: start[1..].to_vec(),
                    probability: 1.0,
                }];
                let (common, agents) = (policy.common().to_vec(), policy.agents().to_vec());
                Self::Team(TeamPolicy::new(start, common, agents)?.with_horizon(policy.horizon()))
            }
        })
    }

    /// The policy that follows `other` with probability `share`, and otherwise this one, if they
    /// fit together.
    pub(super) fn lottery(&self, other: &Self, share: f64) -> Option<Self> {
        match (self, other) {
            (Self::Single(a), Self::Single(b)) => {
                Controller::lottery(&[(a, 1.0 - share), (b, share)])
                    .ok()
                    .map(Self::Single)
            }
            (Self::Team(a), Self::Team(b)) => {
                TeamPolicy::lottery([(a.clone(), 1.0 - share), (b.clone(), share)]).map(Self::Team)
            }
            _ => None,
        }
    }
}

fn wrap(solution: Solution<impl Into<Policy>>) -> Solution<Policy> {
    Solution {
        policy: solution.policy.into(),
        report: solution.report,
        history: solution.history,
    }
}
