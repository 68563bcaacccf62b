//! A breadth-first search over the function's states.

use super::step::{FunctionOptions, StepFunction, StepOutcomes};
use super::table::{ListedOutcome, OutcomeTable};
use crate::error::ensure;
use crate::model::limits::{self, Limit};
use crate::model::probability::normalise;
use crate::model::unknown_name;
use crate::numeric::numbering::Numbering;
use crate::{Error, Result};

/// The time of a place at which the episode has ended.
pub(super) const ENDED: u32 = u32::MAX;

/// Places between two calls of [`StepFunction::progress`]: milliseconds of a function in Python.
const PROGRESS_INTERVAL: usize = 256;

/// Each takes 8 bytes while it is listed, and an outcome 16 more.
const AMOUNTS: Limit = Limit {
    what: "rewards and costs of outcomes",
    most: 60_000_000,
};
pub(crate) const OUTCOMES: Limit = Limit {
    what: "outcomes",
    most: 20_000_000,
};

pub(super) struct Listing<F: StepFunction> {
    pub actions: Vec<F::Action>,
    /// Each state with its time, which is 0 unless the function is timed, or [`ENDED`].
    pub places: Numbering<(F::State, u32)>,
    pub observations: Numbering<F::Observation>,
    pub table: OutcomeTable,
    /// Whether some place was left unexplored because the horizon ends there.
    pub meets_horizon: bool,
    given: StepOutcomes<F::State, F::Observation>,
    /// `[given outcome][payoff]`
    amounts: Vec<f64>,
    /// The given outcomes that can happen, in numbers, each with its position among the given.
    numbered: Vec<(ListedOutcome, usize)>,
}

impl<F: StepFunction> Listing<F> {
    pub fn new(function: &F, options: &FunctionOptions) -> Result<Self> {
        ensure!(options.horizon != Some(0), "the horizon must be at least 1");
        limits::HORIZON.check(options.horizon.unwrap_or(1))?;
        let mut listing = Self {
            actions: function.actions(),
            places: Numbering::default(),
            observations: Numbering::default(),
            table: OutcomeTable::default(),
            meets_horizon: false,
            given: StepOutcomes::new(),
            amounts: Vec::new(),
            numbered: Vec::new(),
        };
        listing.table.actions = limits::ACTIONS.check(listing.actions.len())?;
        ensure!(
            listing.table.actions > 0,
            "a model needs at least one action"
        );
        listing.add_start(function.start())?;
        listing.explore(function, options)?;
        listing.name_costs(options)?;
        Ok(listing)
    }

    fn add_start(&mut self, mut start: Vec<(F::State, f64)>) -> Result<()> {
        let subject = || "the start probabilities".to_owned();
        normalise(&mut start, |entry| &mut entry.1, subject)?;
        for (state, probability) in start.into_iter().filter(|entry| entry.1 > 0.0) {
            (self.table.start).push((self.places.number((state, 0)), probability));
        }
        Ok(())
    }

    fn explore(&mut self, function: &F, options: &FunctionOptions) -> Result<()> {
        // The fewest steps to the next place, and where the places at that depth end.
        let (mut depth, mut level_end) = (0, self.places.keys.len());
        while let Some((state, time)) = self.places.keys.get(self.table.places()).cloned() {
            let place = self.table.places();
            if place == level_end {
                (depth, level_end) = (depth + 1, self.places.keys.len());
            }
            if place.is_multiple_of(PROGRESS_INTERVAL) {
                function.progress(place, self.places.keys.len())?;
            }
            let is_past_horizon = time != ENDED && options.horizon == Some(depth);
            self.meets_horizon |= is_past_horizon;
            self.table.ended.push(time == ENDED || is_past_horizon);
            if self.table.ended[place] {
                let rows = (place + 1) * self.table.actions;
                (self.table.row_ends).resize(rows, self.table.outcomes.len());
            } else {
                self.add_place(function, options, &state, time)?;
            }
        }
        let has_terminal =
            |(state, _): &(F::State, u32)| function.terminal(state).is_ok_and(|r| r != 0.0);
        ensure!(
            (function.is_timed() && options.horizon.is_some())
                || !self.places.keys.iter().any(has_terminal),
            "a terminal reward needs a horizon, and a function that is timed"
        );
        Ok(())
    }

    fn add_place(
        &mut self,
        function: &F,
        options: &FunctionOptions,
        state: &F::State,
        time: u32,
    ) -> Result<()> {
        let in_words = || match function.is_timed() {
            true => format!("state `{}` at time {time}", function.state_name(state)),
            false => format!("state `{}`", function.state_name(state)),
        };
        let before = self.table.outcomes.len();
        for action in 0..self.actions.len() {
            self.given.list.clear();
            self.given.payments.clear();
            let taken = &self.actions[action];
            let added = (function.step(state, taken, time as usize, &mut self.given))
                .and_then(|()| self.add_row(function, options, time));
            added.map_err(|cause| {
                let action = function.action_name(&self.actions[action]);
                Error::InStep {
                    step: format!("{}, action `{action}`", in_words()),
                    cause: Box::new(cause),
                }
            })?;
            self.table.row_ends.push(self.table.outcomes.len());
        }
        ensure!(
            self.table.outcomes.len() > before,
            "every action is forbidden in {}; if the episode ends there, mark the outcomes that lead to it as done",
            in_words()
        );
        Ok(())
    }

    /// Checks the outcomes that the function has just given, and adds them to the table.
    fn add_row(&mut self, function: &F, options: &FunctionOptions, time: u32) -> Result<()> {
        if self.given.list.is_empty() {
            return Ok(());
        }
        let subject = || "the probabilities of the outcomes".to_owned();
        normalise(
            &mut self.given.list,
            |given| &mut given.probability,
            subject,
        )?;
        if !self.gather_amounts(options)? {
            return Ok(());
        }
        let (payoffs, is_timed) = (1 + self.given.costs.len(), function.is_timed());
        let is_last = is_timed && options.horizon == Some(time as usize + 1);
        self.meets_horizon |= is_last;
        self.numbered.clear();
        let given = self.given.list.drain(..).enumerate();
        for (position, given) in given.filter(|(_, given)| given.probability > 0.0) {
            if is_last && !given.done {
                let reward = function.terminal(&given.state)?;
                ensure!(
                    reward.is_finite(),
                    "the terminal reward of `{}` is {reward}",
                    function.state_name(&given.state)
                );
                self.amounts[position * payoffs] += options.discount.unwrap_or(1.0) * reward;
            }
            self.table.has_done |= given.done;
            let next_time = match given.done || is_last {
                true => ENDED,
                false => time + u32::from(is_timed),
            };
            let outcome = ListedOutcome {
                next: self.places.number((given.state, next_time)) as u32,
                observation: self.observations.number(given.observation) as u32,
                probability: given.probability,
            };
            self.numbered.push((outcome, position));
        }
        self.check_limits(options)?;
        self.merge_into_table();
        Ok(())
    }

    /// Adds up each given outcome's payments. Returns false if an infinite one forbids the action.
    fn gather_amounts(&mut self, options: &FunctionOptions) -> Result<bool> {
        let payoffs = 1 + limits::COSTS.check(self.given.costs.len())?;
        self.amounts.clear();
        self.amounts.resize(self.given.list.len() * payoffs, 0.0);
        for &(position, payoff, amount) in &self.given.payments {
            let gain = amount
                * if payoff == 0 {
                    options.sense.sign()
                } else {
                    -1.0
                };
            if self.given.list[position].probability == 0.0 {
                continue;
            } else if gain == f64::NEG_INFINITY {
                return Ok(false);
            }
            ensure!(
                amount.abs() <= limits::LARGEST_PAYOFF,
                "a reward or cost must be a number of magnitude at most {:e}, not {amount:e}",
                limits::LARGEST_PAYOFF
            );
            self.amounts[position * payoffs + payoff] += amount;
        }
        Ok(true)
    }

    fn check_limits(&self, options: &FunctionOptions) -> Result<()> {
        let places = Limit {
            what: "reachable states (bound the state, or raise max_states)",
            most: options.max_states,
        };
        let places = limits::STATES.check(places.check(self.places.keys.len())?)?;
        limits::PAIRS.check_product([places, self.table.actions])?;
        let outcomes = OUTCOMES.check(self.table.outcomes.len() + self.numbered.len())?;
        (AMOUNTS.check_product([outcomes, 1 + self.given.costs.len()])).map(drop)
    }

    /// Sorts the numbered outcomes, and makes one of those with the same place and observation.
    fn merge_into_table(&mut self) {
        let key = |(outcome, _): &(ListedOutcome, usize)| (outcome.next, outcome.observation);
        let (table, payoffs) = (&mut self.table, 1 + self.given.costs.len());
        (table.payoffs).resize_with(payoffs, || vec![0.0; table.outcomes.len()]);
        self.numbered.sort_by_key(key);
        for same in self.numbered.chunk_by(|a, b| key(a) == key(b)) {
            let probability: f64 = same.iter().map(|(outcome, _)| outcome.probability).sum();
            table.outcomes.push(ListedOutcome {
                probability,
                ..same[0].0
            });
            for (payoff, column) in table.payoffs.iter_mut().enumerate() {
                let amount = |position: usize| self.amounts[position * payoffs + payoff];
                // Taken around the first amount, the mean of equal amounts is exact.
                let first = amount(same[0].1);
                let excess = same[1..]
                    .iter()
                    .map(|(o, at)| o.probability * (amount(*at) - first));
                column.push(first + excess.sum::<f64>() / probability);
            }
        }
    }

    /// Lists the costs in the order in which they were met. A budget must name one of them.
    fn name_costs(&mut self, options: &FunctionOptions) -> Result<()> {
        let table = &mut self.table;
        table.costs = vec![String::new(); self.given.costs.len()];
        for (name, payoff) in &self.given.costs {
            table.costs[payoff - 1].clone_from(name);
        }
        let payoffs = 1 + table.costs.len();
        (table.payoffs).resize_with(payoffs, || vec![0.0; table.outcomes.len()]);
        for (name, _) in &options.budgets {
            ensure!(
                table.costs.contains(name),
                "a budget names a cost that no outcome has: {}",
                unknown_name("cost", name, &table.costs)
            );
        }
        Ok(())
    }
}
