//! The `<Func>` tables, whose sum is the reward.

use nalgebra_sparse::CsrMatrix;

use super::network::read_table;
use super::table::{FactorTable, Spent};
use super::variables::{Group, Role, Variables};
use super::xml::Element;
use crate::Result;
use crate::error::ensure;
use crate::model::{ALL, ModelBuilder, Select, Steps, limits, row, unknown_name};

pub(super) const REWARDS: &str = "RewardFunction";

/// The reward functions of a file.
pub(super) struct RewardFunctions {
    tables: Vec<FactorTable>,
    /// For each field of a step (action, state, next state, observation), its variables, and
    /// whether some table depends on them.
    fields: [(Group, bool); 4],
    variables: usize,
}

impl RewardFunctions {
    /// Reads the functions. `observation` is the group of variables that make a flat observation.
    pub fn read(
        root: &Element,
        variables: &Variables,
        observation: &Group,
        spent: &mut Spent,
    ) -> Result<Self> {
        let tables = read_rewards(root, variables, spent)?;
        let field = |role| {
            let mut parents = (tables.iter())
                .flat_map(|table| table.rows.members.iter().chain(&table.columns.members));
            let group = match role {
                Role::Observation => observation.clone(),
                _ => variables.group(|variable| variable.role == role),
            };
            (
                group,
                parents.any(|&parent| variables.all[parent].role == role),
            )
        };
        Ok(Self {
            fields: [Role::Action, Role::State, Role::Next, Role::Observation].map(field),
            tables,
            variables: variables.all.len(),
        })
    }

    /// Gives `builder` the reward, with an entry only for what it depends on. If that is still more
    /// than a model may have, each action in each state pays its expectation, which changes no value.
    pub fn flatten(
        &self,
        transitions: &[CsrMatrix<f64>],
        observations: &[CsrMatrix<f64>],
        builder: &mut ModelBuilder,
    ) -> Result<()> {
        let [by_action, by_state, by_next, by_observation] =
            [0, 1, 2, 3].map(|field| self.fields[field].1);
        let assignment = &mut vec![0; self.variables];
        let states = self.fields[1].0.len();
        // What can be seen differs from action to action.
        let actions = if by_action || by_state || by_observation {
            transitions.len()
        } else {
            1
        };
        let arrivals = |action: usize| -> Box<dyn Iterator<Item = (Select, usize)>> {
            match by_state {
                true => Box::new(
                    transitions[action]
                        .triplet_iter()
                        .map(|(state, next, _)| (state.into(), next)),
                ),
                false => Box::new((0..states).map(|next| (ALL, next))),
            }
        };
        let outcomes = |action: usize, next| {
            let possible = row(&observations[action], next).filter(|_| by_observation);
            possible
                .map(|(seen, _)| Select::from(seen))
                .chain((!by_observation).then_some(ALL))
        };
        let steps = || {
            (0..actions).flat_map(|action| {
                arrivals(action).flat_map(move |(state, next)| {
                    let selected = if actions == 1 { ALL } else { action.into() };
                    outcomes(action, next)
                        .map(move |seen| Steps::new(selected, state).reaching(next).observing(seen))
                })
            })
        };
        let few_enough = |assignment: &mut [usize]| {
            let most = limits::PAYOFF_ENTRIES.most;
            steps().nth(most).is_none()
                || steps()
                    .filter(|&steps| self.of(steps, assignment) != 0.0)
                    .nth(most)
                    .is_none()
        };
        if (by_next || by_observation) && few_enough(assignment) {
            for steps in steps() {
                let reward = self.of(steps, assignment);
                if reward != 0.0 {
                    builder.reward(steps, reward).check()?;
                }
            }
            return Ok(());
        }
        for (action, transition) in transitions.iter().enumerate() {
            let expected = |state| {
                self.expected(
                    Steps::new(action, state),
                    row(transition, state),
                    &observations[action],
                    assignment,
                )
            };
            builder
                .reward_table(action, (0..states).map(expected).collect())
                .check()?;
        }
        Ok(())
    }

    /// The mean reward of `steps` over their `successors` and observations.
    fn expected(
        &self,
        steps: Steps,
        successors: impl Iterator<Item = (usize, f64)>,
        observation: &CsrMatrix<f64>,
        assignment: &mut [usize],
    ) -> f64 {
        let (by_next, by_observation) = (self.fields[2].1, self.fields[3].1);
        if !by_next && !by_observation {
            return self.of(steps, assignment);
        }
        let mut arriving = |next: usize| match by_observation {
            true => (row(observation, next)
                .map(|(seen, p)| p * self.of(steps.reaching(next).observing(seen), assignment)))
            .sum(),
            false => self.of(steps.reaching(next), assignment),
        };
        successors.map(|(next, p)| p * arriving(next)).sum()
    }

    /// The reward of `steps`, which has a wildcard only where it makes no difference.
    fn of(&self, steps: Steps, assignment: &mut [usize]) -> f64 {
        let selected = [steps.action, steps.state, steps.next, steps.observation];
        for ((group, used), select) in self.fields.iter().zip(selected) {
            if let (true, Some(index)) = (used, select.index()) {
                group.assign(index, assignment);
            }
        }
        (self.tables.iter()).fold(0.0, |sum, table| sum + table.value(assignment))
    }
}

fn read_rewards(
    root: &Element,
    variables: &Variables,
    spent: &mut Spent,
) -> Result<Vec<FactorTable>> {
    let mut rewards = Vec::new();
    for section in root.all(REWARDS) {
        section.allow_only(&["Func"])?;
        for function in &section.children {
            limits::VARIABLES.check(rewards.len() + 1)?;
            rewards.push(
                read_reward(function, variables, spent)
                    .map_err(|error| error.on_line(function.line))?,
            );
        }
    }
    ensure!(
        variables.rewards.is_empty() || !rewards.is_empty(),
        "the model has a <RewardVar> but no <Func> in a <{REWARDS}>"
    );
    Ok(rewards)
}

/// A `<Func>`, as a table whose columns are its last parent.
fn read_reward(
    function: &Element,
    variables: &Variables,
    spent: &mut Spent,
) -> Result<FactorTable> {
    function.allow_only(&["Var", "Parent", "Parameter"])?;
    let name = function.required("Var")?.text.trim();
    ensure!(
        variables.rewards.iter().any(|known| known == name),
        "{}",
        unknown_name("reward variable", name, &variables.rewards)
    );
    let roles = [Role::Action, Role::State, Role::Next, Role::Observation];
    let mut rows = variables.find(function.required("Parent")?, &roles)?;
    let columns = rows.pop().into_iter().collect();
    read_table(function, rows, columns, variables, spent)
}
