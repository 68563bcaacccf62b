//! From what a DRN file lists to a model, in which every state has every action.

use std::collections::BTreeMap;

use nalgebra_sparse::CsrMatrix;

use super::body::DrnBody;
use super::header::DrnHeader;
use crate::model::{FirstObservation, Model, ModelBuilder, Names, limits};
use crate::{Error, Result};

/// The label of the initial states.
const INITIAL: &str = "init";

pub(super) fn model(header: &DrnHeader, mut body: DrnBody) -> Result<Model> {
    let states = header.states;
    let observation_names = name_observations(&mut body.observations);
    let costs = header.reward_names(body.rewards.len().max(header.named_rewards()));
    let mut builder = ModelBuilder::new(
        states,
        Names::from_iter(&body.actions),
        observation_names.clone(),
    )?;
    let pairs = states * body.actions.len();
    let nonzeros = body.transitions.len() + 2 * pairs - body.choices.len();
    let size = limits::Size {
        states,
        actions: body.actions.len(),
        nonzeros,
        costs: costs.len(),
    };
    size.check_with_copy()?;
    builder.discount(1.0).without_objective();
    set_start(&mut builder, &body, &observation_names)?;
    for (name, states) in std::mem::take(&mut body.labels) {
        builder.label(name, states);
    }
    for name in &costs {
        builder.budget(name, f64::INFINITY);
    }
    let seen = body
        .observations
        .iter()
        .map(|&observation| [(observation, 1.0)]);
    let seen = matrix(observation_names.len(), seen)?;
    // `[action][state]`: the position of that choice.
    let mut listed = vec![None; pairs];
    for (position, choice) in (0u32..).zip(&body.choices) {
        listed[choice.action * states + choice.state] = Some(position);
    }
    for (action, listed) in listed.chunks(states).enumerate() {
        let choices = || {
            listed
                .iter()
                .map(|position| position.map(|position| position as usize))
        };
        // An action that a state does not list is forbidden there, and stays put.
        let moves = choices().enumerate().map(|(state, choice)| {
            let given = choice.map_or(&[][..], |at| {
                &body.transitions[body.choices[at].transitions.clone()]
            });
            given
                .iter()
                .copied()
                .chain(choice.is_none().then_some((state, 1.0)))
        });
        builder
            .transition_matrix(action, matrix(states, moves)?)
            .observation_matrix(action, seen.clone());
        builder.reward_table(
            action,
            choices()
                .map(|choice| choice.map_or(f64::NEG_INFINITY, |_| 0.0))
                .collect(),
        );
        for (name, rewards) in costs.iter().zip(&body.rewards) {
            let reward = |choice: Option<usize>| {
                choice
                    .and_then(|at| rewards.get(at).copied())
                    .unwrap_or(0.0)
            };
            builder.cost_table(name, action, choices().map(reward).collect());
        }
        builder.check()?;
    }
    drop(body);
    builder.build()
}

/// Names each observation by its number, and leaves its index in `observations`. The two are the same
/// unless the numbers are so far apart that a controller's lists would be mostly waste.
fn name_observations(observations: &mut [usize]) -> Names {
    /// Numbers up to this, or up to the number of states, are always indices.
    const DENSE: usize = 100;
    let count = observations.iter().max().map_or(1, |highest| highest + 1);
    if count <= observations.len().max(DENSE) {
        return Names::from(count);
    }
    let mut used = observations.to_vec();
    used.sort_unstable();
    used.dedup();
    for observation in observations {
        *observation = used.partition_point(|other| other < observation);
    }
    used.iter().map(usize::to_string).collect()
}

/// Makes the initial states equally likely. If there are several, their observations are seen first.
fn set_start(builder: &mut ModelBuilder, body: &DrnBody, names: &Names) -> Result<()> {
    let initial = body.labels.iter().find(|(name, _)| *name == INITIAL);
    let (_, initial) = initial.ok_or_else(|| {
        Error::Invalid(format!(
            "no state has the label `{INITIAL}`, which marks where to start"
        ))
    })?;
    let mut start = vec![0.0; body.observations.len()];
    let mut by_observation: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for &state in initial {
        start[state] = 1.0 / initial.len() as f64;
        by_observation
            .entry(body.observations[state])
            .or_default()
            .push(state);
    }
    let first = |(observation, states)| FirstObservation {
        name: names.name(observation).into_owned(),
        states,
    };
    if initial.len() > 1 {
        builder.first_observations(by_observation.into_iter().map(first).collect());
    }
    builder.start(start).check()
}

/// The matrix with these sorted `rows`.
fn matrix(
    columns: usize,
    rows: impl Iterator<Item = impl IntoIterator<Item = (usize, f64)>>,
) -> Result<CsrMatrix<f64>> {
    let (mut offsets, mut cells) = (vec![0], (Vec::new(), Vec::new()));
    for row in rows {
        cells.extend(row);
        offsets.push(cells.0.len());
    }
    CsrMatrix::try_from_csr_data(offsets.len() - 1, columns, offsets, cells.0, cells.1)
        .map_err(|error| Error::invalid(error.to_string()))
}
