//! A fleet: its members and its shared budgets, checked against each other.

use std::path::Path;

use super::priceable::under_one_discount;
use super::signature::kinds;
use crate::error::ensure;
use crate::model::limits::Limit;
use crate::model::{Accrual, Model, Objective, Sense, unknown_name};
use crate::task::policy::Policy;
use crate::{Error, Result};

const MEMBERS: Limit = Limit {
    what: "models in a fleet",
    most: 100_000,
};
/// So that the count of a whole fleet is exact in double precision.
const COPIES: Limit = Limit {
    what: "copies of a model",
    most: 4_000_000_000,
};

/// One model of a fleet.
#[derive(Clone, Debug)]
pub struct Member {
    /// What reports and errors call it, such as the path of its file.
    pub name: String,
    /// The model. Its own budgets limit each copy alone.
    pub model: Model,
    /// How many independent copies of it there are. All run the same policy, each with its own random numbers.
    pub copies: usize,
}

/// Independent members whose values add up, and budgets on the sums of their costs.
#[derive(Clone, Debug)]
pub struct Fleet {
    pub(super) members: Vec<Member>,
    /// Each name of a cost that some member has, in order of first use, with its shared budget or infinity.
    pub(super) budgets: Vec<(String, f64)>,
    /// `[member]`: members of the same kind are equal, and are solved once.
    pub(super) kinds: Vec<usize>,
    /// `[member]`, or empty.
    pub(super) starts: Vec<Policy>,
}

impl Member {
    /// Names the member in `error`.
    pub(super) fn blame(&self, error: Error) -> Error {
        error.in_file(Path::new(&self.name))
    }

    /// How its steps add up, for a message.
    fn terms(&self) -> [String; 4] {
        let model = &self.model;
        [
            match model.is_average() {
                true => "a long-run average".to_owned(),
                false => format!("a discount of {}", model.discount()),
            },
            match (model.objective(), model.objective_accrual()) {
                (Objective::Reach(_), _) => "a probability as its objective".to_owned(),
                (_, Accrual::Average) => "an average as its objective".to_owned(),
                (_, Accrual::Total(discount)) => {
                    format!("a total under a discount of {discount} as its objective")
                }
            },
            model.horizon().map_or("no horizon".to_owned(), |steps| {
                format!("a horizon of {steps}")
            }),
            if model.sense() == Sense::Reward {
                "a value to maximise"
            } else {
                "a cost to minimise"
            }
            .to_owned(),
        ]
    }
}

impl Fleet {
    /// The fleet of these `members`. Each of the `budgets` limits the sum of the costs of that name.
    pub fn new(members: Vec<Member>, budgets: &[(String, f64)]) -> Result<Self> {
        ensure!(
            MEMBERS.check(members.len())? > 0,
            "a fleet needs at least one model"
        );
        let mut names: Vec<(String, f64)> = Vec::new();
        for member in &members {
            let check = || {
                ensure!(
                    COPIES.check(member.copies)? > 0,
                    "copies must be at least 1"
                );
                member.model.check_solvable()?;
                under_one_discount(&member.model, &[]).map(drop)
            };
            check().map_err(|error| member.blame(error))?;
            for (first, own) in members[0].terms().into_iter().zip(member.terms()) {
                ensure!(
                    first == own,
                    "the members of a fleet must agree, but {} has {first} and {} has {own}",
                    members[0].name,
                    member.name
                );
            }
            for cost in member.model.costs() {
                if names.iter().all(|(name, _)| *name != cost.name) {
                    names.push((cost.name.clone(), f64::INFINITY));
                }
            }
        }
        let kinds = kinds(
            &members
                .iter()
                .map(|member| &member.model)
                .collect::<Vec<_>>(),
        );
        let fleet = Self {
            members,
            budgets: names,
            kinds,
            starts: Vec::new(),
        };
        budgets.iter().try_fold(fleet, |fleet, (name, budget)| {
            fleet.with_budget(name, *budget)
        })
    }

    /// This fleet with another shared budget. Infinity only tracks the sum.
    pub fn with_budget(mut self, name: &str, budget: f64) -> Result<Self> {
        let index = self.cost_index(name)?;
        ensure!(
            budget > f64::NEG_INFINITY,
            "the budget of `{name}` must be a number or `inf`, not {budget}"
        );
        for member in self.members.iter().filter(|_| budget.is_finite()) {
            if let Ok(cost) = member.model.cost_index(name) {
                under_one_discount(&member.model, &[cost]).map_err(|error| member.blame(error))?;
            }
        }
        self.budgets[index].1 = budget;
        Ok(self)
    }

    /// This fleet with a policy for each member, from which its solves start.
    pub fn starting_from(self, starts: Vec<Policy>) -> Result<Self> {
        self.check_policies(&starts)?;
        Ok(Self { starts, ..self })
    }

    /// The members, in the order given.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The position of the cost `name` among those of a report.
    pub fn cost_index(&self, name: &str) -> Result<usize> {
        let names = || self.budgets.iter().map(|(name, _)| name);
        names().position(|other| other == name).ok_or_else(|| {
            let files = match &self.members[..] {
                [only] => only.name.clone(),
                [first, second] => format!("{} and {}", first.name, second.name),
                [first, .., last] => format!("{} to {}", first.name, last.name),
                [] => String::new(),
            };
            Error::Invalid(format!(
                "no member of the fleet ({files}) declares this budget: {}",
                unknown_name("cost", name, names())
            ))
        })
    }

    pub(super) fn sense(&self) -> Sense {
        self.members[0].model.sense()
    }

    /// Requires one policy for each member, which can run on it.
    pub(super) fn check_policies(&self, policies: &[Policy]) -> Result<()> {
        let (given, wanted) = (policies.len(), self.members.len());
        ensure!(
            given == wanted,
            "there are {given} policies for {wanted} members"
        );
        let check = |(member, policy): (&Member, &Policy)| {
            policy
                .check(&member.model)
                .map_err(|error| member.blame(error))
        };
        self.members.iter().zip(policies).try_for_each(check)
    }
}
