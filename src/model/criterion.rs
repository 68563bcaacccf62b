//! How a model's payoffs add up, where its episodes end, and whether all that makes sense.

use super::definition::Model;
use super::dynamics::row;
use super::payoff::Payoff;
use super::targets::Objective;
use crate::error::ensure;
use crate::{Error, Result};

/// The least 1 − γ without a horizon. A total is only known to about 1e-16/(1 − γ) of its size, since
/// γ and each probability are rounded, so this keeps seven digits.
const LEAST_DISCOUNT_GAP: f64 = 0.999e-9;
/// The most names that an error lists.
const MOST_LISTED: usize = 20;

/// How the steps of a payoff add up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accrual {
    /// The expected total under this discount, which may be 1.
    Total(f64),
    /// The long-run average per step.
    Average,
}

impl Accrual {
    /// The discount: 1 for an average.
    pub fn discount(self) -> f64 {
        match self {
            Self::Total(discount) => discount,
            Self::Average => 1.0,
        }
    }
}

impl Model {
    /// How the objective adds up.
    pub fn objective_accrual(&self) -> Accrual {
        match self.objective() {
            Objective::Cost(index) => self.cost_accrual(*index),
            Objective::Reach(_) => Accrual::Total(1.0),
            Objective::Reward | Objective::Unstated => self.accrual(),
        }
    }

    /// How one cost adds up.
    pub fn cost_accrual(&self, cost: usize) -> Accrual {
        self.costs[cost]
            .discount
            .map_or(self.accrual(), Accrual::Total)
    }

    fn accrual(&self) -> Accrual {
        match self.is_average() {
            true => Accrual::Average,
            false => Accrual::Total(self.discount()),
        }
    }

    /// Whether the reward or a cost is infinite, so that `action` may not be taken in `state`.
    pub fn is_forbidden(&self, action: usize, state: usize) -> bool {
        self.payoffs()
            .any(|payoff| payoff.is_infinite(action, state))
    }

    /// Whether any action [is forbidden](Self::is_forbidden) anywhere.
    pub fn has_forbidden(&self) -> bool {
        self.payoffs().any(Payoff::has_infinite)
    }

    /// `[state]`: whether an episode ends on entering it. Those are the states of [`until`](Self::until).
    /// With none, a discount of 1 and no horizon, they are the absorbing states that pay nothing.
    pub fn ended_states(&self) -> Vec<bool> {
        if let Some(until) = self.until() {
            return until.members().to_vec();
        }
        let is_idle = |state: usize| {
            let mut allowed = (0..self.actions())
                .filter(|&a| !self.is_forbidden(a, state))
                .peekable();
            allowed.peek().is_some()
                && allowed.all(|action| {
                    row(self.transition(action), state).all(|(next, _)| next == state)
                        && self
                            .payoffs()
                            .all(|payoff| payoff.expected(action)[state] == 0.0)
                })
        };
        let implied = self.is_undiscounted();
        (0..self.states())
            .map(|state| implied && is_idle(state))
            .collect()
    }

    /// Whether a feasible policy has to end with probability 1, because the objective is a total to the end.
    pub fn must_end(&self) -> bool {
        self.horizon.is_none()
            && !matches!(self.objective(), Objective::Reach(_))
            && self.objective_accrual() == Accrual::Total(1.0)
            && (self.until().is_some() || self.is_undiscounted())
    }

    /// Whether it is an ordinary constrained problem: totals under one discount below 1 or over a
    /// horizon, with no end states, chance constraints or forbidden actions.
    pub fn is_plain(&self) -> bool {
        self.departure().is_none()
    }

    /// Requires a [plain](Self::is_plain) model for `method`, which is named in the error.
    pub fn check_plain(&self, method: &str) -> Result<()> {
        self.check_solvable()?;
        match self.departure() {
            Some(what) => Err(Error::Invalid(format!("{method} cannot handle {what}"))),
            None => Ok(()),
        }
    }

    /// Requires that a policy has a value: there is an objective, the goals agree with each other,
    /// totals have an end or a discount that double precision can carry, and there is always an action to take.
    pub fn check_solvable(&self) -> Result<()> {
        ensure!(
            *self.objective() != Objective::Unstated,
            "{}",
            self.missing_objective()
        );
        if self.is_average() {
            let conflict = [
                (self.horizon.is_some(), "a horizon"),
                (self.until().is_some(), "--until"),
                (
                    matches!(self.objective(), Objective::Reach(_)),
                    "a probability as the objective",
                ),
            ];
            if let Some((_, other)) = conflict.iter().find(|conflict| conflict.0) {
                return Err(Error::Invalid(format!(
                    "--average is for a reward or cost over an endless run, and contradicts {other}"
                )));
            }
        }
        let own = self.costs.iter().filter_map(|cost| cost.discount);
        for discount in own
            .chain([self.discount()])
            .filter(|_| self.horizon.is_none())
        {
            if discount < 1.0 && 1.0 - discount < LEAST_DISCOUNT_GAP {
                return Err(Error::no_convergence(format!(
                    "a discount of {discount} is too near 1 for double precision, which cannot carry its totals: \
                     use at most 0.999999999, or --average, or a discount of 1 with --until or --horizon"
                )));
            }
        }
        ensure!(
            self.until().is_some() || !self.must_end() || self.ended_states().contains(&true),
            "the model has {} and no horizon, and no absorbing state that pays nothing: give --until STATES if episodes end, \
             --average if it runs for ever, --horizon H, or --discount G with G < 1",
            if self.discount.is_some() {
                "a discount of 1"
            } else {
                "no discount"
            }
        );
        self.check_actions_remain()
    }

    /// The model's own reward and each cost.
    fn payoffs(&self) -> impl Iterator<Item = &Payoff> {
        std::iter::once(&self.reward).chain(self.costs.iter().map(|cost| &cost.payoff))
    }

    fn is_undiscounted(&self) -> bool {
        self.horizon.is_none() && self.accrual() == Accrual::Total(1.0)
    }

    /// The first thing that keeps the model from being plain.
    fn departure(&self) -> Option<&'static str> {
        let chances = |at_least| {
            self.chance_constraints()
                .iter()
                .any(|c| c.at_least() == at_least)
        };
        let departures = [
            (self.is_average(), "--average"),
            (self.until().is_some(), "--until"),
            (
                matches!(self.objective(), Objective::Reach(_)),
                "a probability as the objective",
            ),
            (chances(true), "--reach"),
            (chances(false), "--avoid"),
            (
                self.costs.iter().any(|cost| cost.discount.is_some()),
                "--cost-discount",
            ),
            (self.has_forbidden(), "forbidden actions"),
            (self.is_undiscounted(), "a discount of 1 with no horizon"),
        ];
        departures
            .into_iter()
            .find(|departure| departure.0)
            .map(|departure| departure.1)
    }

    fn missing_objective(&self) -> String {
        fn list<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
            let more = if names.len() > MOST_LISTED {
                ", …"
            } else {
                ""
            };
            let quoted: Vec<String> = names
                .take(MOST_LISTED)
                .map(|name| format!("`{name}`"))
                .collect();
            if quoted.is_empty() {
                "none".to_owned()
            } else {
                quoted.join(", ") + more
            }
        }
        format!(
            "the model has no objective: give --maximize or --minimize, with a reward model or reach:LABEL. \
             Its reward models are: {}. Its labels are: {}",
            list(self.costs.iter().map(|cost| &cost.name)),
            list(self.labels().iter().map(|label| &label.name))
        )
    }

    /// Requires an action that is not forbidden in each state in which a policy may have to act.
    fn check_actions_remain(&self) -> Result<()> {
        if !self.has_forbidden() {
            return Ok(());
        }
        let mut seen = self.ended_states();
        let mut is_new = |state: &usize| !std::mem::replace(&mut seen[*state], true);
        let mut layer: Vec<usize> = self
            .start_groups()
            .concat()
            .into_iter()
            .filter(&mut is_new)
            .collect();
        for _ in 0..self.horizon.unwrap_or(self.states()) {
            for state in std::mem::take(&mut layer) {
                let mut allowed = (0..self.actions())
                    .filter(|&a| !self.is_forbidden(a, state))
                    .peekable();
                ensure!(
                    allowed.peek().is_some(),
                    "every action is forbidden in the state `{}`: allow one, or end the episode there with --until",
                    self.state_names().name(state)
                );
                let next = allowed.flat_map(|action| row(self.transition(action), state));
                layer.extend(next.map(|entry| entry.0).filter(&mut is_new));
            }
        }
        Ok(())
    }
}
