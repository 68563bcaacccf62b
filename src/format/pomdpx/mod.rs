//! POMDPX: a factored model in XML, flattened as it is read.
//!
//! A state is a value of each state variable. Fully observed variables join the observation, ahead of
//! the observation variables, and their values at the start are the first observation.

mod network;
mod rewards;
mod table;
mod variables;
mod xml;

use std::collections::BTreeMap;

use nalgebra_sparse::CsrMatrix;

use super::text;
use crate::model::{FirstObservation, Model, ModelBuilder, Table, limits};
use crate::{Error, Result};
use network::Network;
use rewards::{REWARDS, RewardFunctions};
use table::Spent;
use variables::{Group, Role, Variables};
use xml::Element;

const START: &str = "InitialStateBelief";
const TRANSITIONS: &str = "StateTransitionFunction";
const OBSERVATIONS: &str = "ObsFunction";

pub(super) fn parse_model(bytes: &[u8]) -> Result<Model> {
    let file = xml::parse(bytes)?;
    file.allow_only(&["pomdpx"])?;
    let root = file.required("pomdpx")?;
    root.allow_only(&[
        "Description",
        "Discount",
        "Variable",
        START,
        TRANSITIONS,
        OBSERVATIONS,
        REWARDS,
    ])?;
    let section = root.required("Variable")?;
    let variables = Variables::read(section).map_err(|error| error.on_line(section.line))?;
    let factored =
        Factored::read(root, &variables).map_err(|error| Variables::blame_count(section, error))?;
    factored.check_size()?;

    let names = |group| variables.names(group);
    let mut builder = ModelBuilder::new(
        names(&factored.state),
        names(&factored.action),
        names(&factored.observation),
    )?;
    if let Some(discount) = root.optional("Discount")? {
        let set =
            text::number(discount.text.trim()).and_then(|value| builder.discount(value).check());
        set.map_err(|error| error.on_line(discount.line))?;
    }
    factored.flatten(&mut builder)?;
    builder.build()
}

/// A model as its file gives it.
struct Factored<'a> {
    variables: &'a Variables,
    action: Group,
    state: Group,
    next: Group,
    observation: Group,
    /// `None` is uniform.
    start: Option<Network<'a>>,
    transitions: Network<'a>,
    observations: Network<'a>,
    rewards: RewardFunctions,
}

impl<'a> Factored<'a> {
    fn read(root: &Element, variables: &'a Variables) -> Result<Self> {
        use Role::{Action, Next, Observation, State};
        let with_role = |role| variables.group(|variable| variable.role == role);
        let seen = variables.group(|variable| variable.role == Next && variable.fully_observed);
        let observation =
            variables.group_of([seen.members, with_role(Observation).members].concat());
        observation.check(limits::OBSERVATIONS)?;
        let (action, state) = (with_role(Action), with_role(State));
        let pairs = limits::PAIRS.check_product([action.len(), state.len()])?;

        let spent = &mut Spent::default();
        let mut network = |section, drawn, parents: &[Role]| {
            Network::read(root.all(section), drawn, parents, variables, spent)
        };
        let start = root
            .all(START)
            .next()
            .map(|_| network(START, State, &[State]))
            .transpose()?;
        let transitions = network(TRANSITIONS, Next, &[Action, State, Next])?;
        let observations = network(OBSERVATIONS, Observation, &[Action, Next, Observation])?;
        for network in [&transitions, &observations] {
            limits::NONZEROS.check_product(network.fewest_outcomes().chain([pairs]))?;
        }
        let rewards = RewardFunctions::read(root, variables, &observation, spent)?;
        Ok(Self {
            variables,
            action,
            state,
            next: with_role(Next),
            observation,
            start,
            transitions,
            observations,
            rewards,
        })
    }

    /// Refuses a model that is too large when flat, before it is flattened.
    fn check_size(&self) -> Result<()> {
        let (states, actions) = (self.state.len(), self.action.len());
        let size = |nonzeros| limits::Size {
            states,
            actions,
            nonzeros,
            costs: 0,
        };
        size(2 * states * actions).check_with_copy()?;
        let networks = [
            (&self.transitions, &self.state),
            (&self.observations, &self.next),
        ];
        let most = networks.map(|(network, _)| network.most_outcomes() * states * actions);
        let check = |[moves, sights]: [usize; 2]| {
            size(limits::NONZEROS.check(moves)? + limits::NONZEROS.check(sights)?).check_with_copy()
        };
        if check(most).is_ok() {
            return Ok(());
        }
        let (mut counts, assignment) = ([0; 2], &mut vec![0; self.variables.all.len()]);
        for action in 0..actions {
            self.action.assign(action, assignment);
            for state in 0..states {
                for (count, (network, given)) in counts.iter_mut().zip(networks) {
                    given.assign(state, assignment);
                    *count += network.count_outcomes(0, assignment);
                }
                check(counts)?;
            }
        }
        Ok(())
    }

    fn flatten(&self, builder: &mut ModelBuilder) -> Result<()> {
        let assignment = &mut vec![0; self.variables.all.len()];
        let start = self.start(assignment)?;
        let transitions = self.matrices(&self.transitions, &self.state, &self.next, assignment)?;
        let observations = self.matrices(
            &self.observations,
            &self.next,
            &self.observation,
            assignment,
        )?;
        if let Some(gap) =
            Table::gaps(&transitions, &observations).first_used(&transitions, &start, |_, _| false)
        {
            // The tables give a better message than the flat model would: the line and the variables.
            let (network, given) = match gap.observed {
                true => (&self.observations, &self.next),
                false => (&self.transitions, &self.state),
            };
            self.action.assign(gap.action, assignment);
            given.assign(gap.state, assignment);
            network.for_each_outcome(assignment, &mut |_, _| {})?;
        }
        self.rewards.flatten(&transitions, &observations, builder)?;
        builder
            .first_observations(self.first_observations(&start, assignment))
            .start(start);
        for (action, (transition, observation)) in
            transitions.into_iter().zip(observations).enumerate()
        {
            (builder.transition_matrix(action, transition))
                .observation_matrix(action, observation)
                .check()?;
        }
        Ok(())
    }

    /// The [`matrix`] of each action. It is worked out once if `network` does not depend on the action.
    fn matrices(
        &self,
        network: &Network,
        rows: &Group,
        columns: &Group,
        assignment: &mut [usize],
    ) -> Result<Vec<CsrMatrix<f64>>> {
        let mut of_action = |action| {
            self.action.assign(action, assignment);
            matrix(network, rows, columns, assignment)
        };
        match network
            .parents()
            .any(|parent| self.action.members.contains(&parent))
        {
            true => (0..self.action.len()).map(of_action).collect(),
            false => Ok(vec![of_action(0)?; self.action.len()]),
        }
    }

    fn start(&self, assignment: &mut [usize]) -> Result<Vec<f64>> {
        let states = self.state.len();
        let Some(network) = &self.start else {
            return Ok(vec![1.0 / states as f64; states]);
        };
        let mut start = vec![0.0; states];
        network.for_each_outcome(assignment, &mut |drawn, probability| {
            start[self.state.index(drawn)] = probability
        })?;
        Ok(start)
    }

    fn first_observations(&self, start: &[f64], assignment: &mut [usize]) -> Vec<FirstObservation> {
        let seen = self
            .variables
            .group(|variable| variable.role == Role::State && variable.fully_observed);
        let mut states_by_value: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for state in
            (0..start.len()).filter(|&state| start[state] > 0.0 && !seen.members.is_empty())
        {
            self.state.assign(state, assignment);
            states_by_value
                .entry(seen.index(assignment))
                .or_default()
                .push(state);
        }
        let names = self.variables.names(&seen);
        let named = |(value, states)| FirstObservation {
            name: names.name(value).into_owned(),
            states,
        };
        states_by_value.into_iter().map(named).collect()
    }
}

/// The distribution of `columns` for each joint value of `rows`, under the action in `assignment`.
/// A row that needs a missing row of a table stays empty.
fn matrix(
    network: &Network,
    rows: &Group,
    columns: &Group,
    assignment: &mut [usize],
) -> Result<CsrMatrix<f64>> {
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    rows.assign(0, assignment);
    for row in 0..rows.len() {
        let listed = network.for_each_outcome(assignment, &mut |drawn, probability| {
            indices.push(columns.index(drawn));
            values.push(probability);
        });
        match listed {
            Err(_) if network.failed_at_gap(assignment) => {
                indices.truncate(offsets[row]);
                values.truncate(offsets[row]);
            }
            other => other?,
        }
        offsets.push(indices.len());
        rows.advance(assignment);
    }
    CsrMatrix::try_from_unsorted_csr_data(rows.len(), columns.len(), offsets, indices, values)
        .map_err(|error| Error::invalid(error.to_string()))
}
