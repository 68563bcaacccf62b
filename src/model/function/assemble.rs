//! The matrices and the payoffs of a function's model.

use nalgebra_sparse::{CooMatrix, CsrMatrix};

use super::naming::ModelNames;
use super::observe::ObservationModel;
use super::step::FunctionOptions;
use super::table::OutcomeTable;
use crate::Result;
use crate::model::{Model, ModelBuilder, Steps};

pub(super) fn model(
    table: &OutcomeTable,
    sights: &ObservationModel,
    names: ModelNames,
    options: &FunctionOptions,
) -> Result<Model> {
    let parts = Assembly {
        table,
        sights,
        observations: names.observations.len(),
        observation_indices: &names.observation_indices,
    };
    let mut builder = ModelBuilder::new(names.states, names.actions, names.observations)?;
    builder.sense(options.sense).horizon(options.horizon);
    builder.start(parts.start());
    if let Some(discount) = options.discount {
        builder.discount(discount);
    }
    for name in &table.costs {
        let budget = options.budgets.iter().rfind(|budget| budget.0 == *name);
        builder.budget(name, budget.map_or(f64::INFINITY, |budget| budget.1));
    }
    let usual = parts.usual_observations();
    for action in 0..table.actions {
        builder.transition_matrix(action, parts.transitions(action));
        builder.observation_matrix(action, parts.observations(action, &usual));
        let rewards = parts.payoff(0, action, |steps, amount| _ = builder.reward(steps, amount));
        builder.reward_table(action, rewards);
        for (name, payoff) in table.costs.iter().zip(1..) {
            let exception = |steps, amount| _ = builder.cost(name, steps, amount);
            let costs = parts.payoff(payoff, action, exception);
            builder.cost_table(name, action, costs);
        }
    }
    for place in (0..table.places()).filter(|&place| !table.ended[place]) {
        for action in (0..table.actions).filter(|&action| table.row(place, action).is_empty()) {
            (sights.copies(place)).for_each(|state| _ = builder.forbid(action, state));
        }
    }
    for (name, states) in names.labels {
        builder.label(&name, states);
    }
    if !table.has_done {
        return builder.build();
    }
    let ended = (0..table.places()).filter(|&place| table.ended[place]);
    builder.label(
        &names.end,
        ended.flat_map(|place| sights.copies(place)).collect(),
    );
    builder.build()?.with_until(&names.end)
}

struct Assembly<'a> {
    table: &'a OutcomeTable,
    sights: &'a ObservationModel,
    observations: usize,
    observation_indices: &'a [usize],
}

impl Assembly<'_> {
    fn start(&self) -> Vec<f64> {
        let mut start = vec![0.0; self.sights.states()];
        for &(place, probability) in &self.table.start {
            start[self.sights.copies(place).start] += probability;
        }
        start
    }

    /// A state stays where it is after the end, and under a forbidden action.
    fn transitions(&self, action: usize) -> CsrMatrix<f64> {
        let mut matrix = CooMatrix::new(self.sights.states(), self.sights.states());
        for place in 0..self.table.places() {
            let row = self.table.row(place, action);
            for state in self.sights.copies(place) {
                if row.is_empty() {
                    matrix.push(state, state, 1.0);
                }
                for outcome in row.clone() {
                    let next = self.sights.target(self.table, outcome);
                    matrix.push(state, next, self.table.outcomes[outcome].probability);
                }
            }
        }
        CsrMatrix::from(&matrix)
    }

    /// `[state]`: something that is seen on arriving there, for the actions that never do.
    fn usual_observations(&self) -> Vec<usize> {
        let mut usual = vec![self.observation(0); self.sights.states()];
        for outcome in 0..self.table.outcomes.len() {
            usual[self.sights.target(self.table, outcome)] = self.observation(outcome);
        }
        usual
    }

    fn observations(&self, action: usize, usual: &[usize]) -> CsrMatrix<f64> {
        let mut matrix = CooMatrix::new(usual.len(), self.observations);
        let mut is_entered = vec![false; usual.len()];
        for arrival in &self.sights.arrivals[action] {
            let state = self.sights.copies(arrival.place).start + arrival.copy;
            is_entered[state] = true;
            for (observation, probability) in self.table.seen(arrival.outcomes.clone()) {
                matrix.push(
                    state,
                    self.observation_indices[observation as usize],
                    probability,
                );
            }
        }
        for state in (0..usual.len()).filter(|&state| !is_entered[state]) {
            matrix.push(state, usual[state], 1.0);
        }
        CsrMatrix::from(&matrix)
    }

    /// `[state]`: the amount of its likeliest outcome. Each outcome that pays another goes to `exception`.
    fn payoff(
        &self,
        payoff: usize,
        action: usize,
        mut exception: impl FnMut(Steps, f64),
    ) -> Vec<f64> {
        let (table, amounts) = (self.table, &self.table.payoffs[payoff]);
        let mut usual = vec![0.0; self.sights.states()];
        let probability = |outcome: &usize| table.outcomes[*outcome].probability;
        for place in 0..table.places() {
            let row = table.row(place, action);
            let likeliest = row.max_by(|a, b| probability(a).total_cmp(&probability(b)));
            let amount = likeliest.map_or(0.0, |outcome| amounts[outcome]);
            usual[self.sights.copies(place)].fill(amount);
            for arrival in table.arrivals(place, action) {
                let is_even = amounts[arrival.clone()]
                    .iter()
                    .all(|&a| a == amounts[arrival.start]);
                let mut covered = None;
                for outcome in arrival.filter(|&outcome| amounts[outcome] != amount) {
                    let next = self.sights.target(table, outcome);
                    if is_even && covered.replace(next) == Some(next) {
                        continue;
                    }
                    for state in self.sights.copies(place) {
                        let steps = Steps::new(action, state).reaching(next);
                        let narrowed = steps.observing(self.observation(outcome));
                        exception(if is_even { steps } else { narrowed }, amounts[outcome]);
                    }
                }
            }
        }
        usual
    }

    fn observation(&self, outcome: usize) -> usize {
        self.observation_indices[self.table.outcomes[outcome].observation as usize]
    }
}
