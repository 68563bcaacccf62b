//! The expected payoff r(s,a) = Σₛ′ T(s′|s,a) Σₒ O(o|a,s′) R(a,s,s′,o).
//!
//! Taken as written, the sum over o would cost |S|²|O| for each action. But rules that name an
//! observation and no state are the same for every s. They are gathered once for each s′, latest first,
//! with running totals. A rule with value v that covers all observations loses to a prefix of them, so
//!
//! ```text
//! Σₒ O(o|a,s′) R = Σ_prefix p·R + (1 − Σ_prefix p)·v.
//! ```
//!
//! Rules that name both a state and an observation are exceptions, which then correct that sum.

use rustc_hash::FxHashMap;

use super::rules::{ACTION, NEXT, OBSERVATION, RuleIndex, STATE, Steps, Written};
use crate::model::dynamics::{Dynamics, row};
use crate::model::spaces::ALL;

/// For each state and action (or all actions), the observations that a rule names with them, sorted.
pub(super) struct Exceptions(FxHashMap<Steps, Vec<usize>>);

impl Exceptions {
    pub fn new(rules: &RuleIndex) -> Self {
        let mut lists: FxHashMap<Steps, Vec<usize>> = FxHashMap::default();
        for steps in rules.rules.keys().filter(|steps| steps.state != ALL) {
            if let Some(observation) = steps.observation.index() {
                lists
                    .entry(steps.widened(ACTION | STATE))
                    .or_default()
                    .push(observation);
            }
        }
        for list in lists.values_mut() {
            list.sort_unstable();
            list.dedup();
        }
        Self(lists)
    }

    fn of(&self, step: Steps) -> Vec<usize> {
        let lists = [step, step.widened(STATE)]
            .into_iter()
            .filter_map(|key| self.0.get(&key));
        let mut observations: Vec<usize> = lists.flatten().copied().collect();
        observations.sort_unstable();
        observations.dedup();
        observations
    }
}

/// A weighted mean. It is exact when the values are all equal, which a comparison with a threshold needs.
#[derive(Clone, Copy)]
struct Mean {
    probability: f64,
    total: f64,
    least: f64,
    most: f64,
}

impl Mean {
    const EMPTY: Self = Self {
        probability: 0.0,
        total: 0.0,
        least: f64::INFINITY,
        most: f64::NEG_INFINITY,
    };

    fn with(self, (probability, value): (f64, f64)) -> Self {
        Self {
            probability: self.probability + probability,
            total: self.total + probability * value,
            least: self.least.min(value),
            most: self.most.max(value),
        }
    }

    fn value(self) -> f64 {
        self.total.max(self.least).min(self.most)
    }
}

/// The rules at one next state, from the latest down to the one of this `order`.
struct Prefix {
    order: u32,
    mean: Mean,
}

/// The expected payoffs of one action.
pub(super) struct Expectation<'a> {
    rules: &'a RuleIndex,
    dynamics: &'a Dynamics,
    action: usize,
    exceptions: &'a Exceptions,
    /// `[s′]`; empty if no rule names an observation.
    prefixes: Vec<Vec<Prefix>>,
}

impl<'a> Expectation<'a> {
    pub fn new(
        rules: &'a RuleIndex,
        dynamics: &'a Dynamics,
        action: usize,
        exceptions: &'a Exceptions,
    ) -> Self {
        let mut this = Self {
            rules,
            dynamics,
            action,
            exceptions,
            prefixes: Vec::new(),
        };
        if rules.names(OBSERVATION) {
            this.prefixes = (0..dynamics.start.len())
                .map(|next| this.prefixes_at(next))
                .collect();
        }
        this
    }

    pub fn in_state(&self, state: usize) -> f64 {
        let step = Steps::new(self.action, state);
        let tabled = self.rules.tabled(self.action, state);
        let plain = self
            .rules
            .latest(step, tabled, |shape| shape & (NEXT | OBSERVATION) == 0);
        if !self.rules.names(NEXT | OBSERVATION) {
            return plain.value;
        }
        let exceptions = self.exceptions.of(step);
        let arrival = |(next, probability): (usize, f64)| {
            let step = step.reaching(next);
            let rule = self
                .rules
                .latest(step, plain, |shape| shape & (NEXT | OBSERVATION) == NEXT);
            (
                probability,
                self.over_observations(step, next, rule, &exceptions),
            )
        };
        row(&self.dynamics.transitions[self.action], state)
            .map(arrival)
            .fold(Mean::EMPTY, Mean::with)
            .value()
    }

    /// The sum over o, where `rule` is the latest one that covers all observations.
    fn over_observations(
        &self,
        step: Steps,
        next: usize,
        rule: Written,
        exceptions: &[usize],
    ) -> f64 {
        /// A correction cancels digits, so it is used only where it saves at least this factor.
        const SAVING: usize = 4;
        let matrix = &self.dynamics.observations[self.action];
        let possible = row(matrix, next);
        let value = |observation| {
            self.rules
                .latest(step.observing(observation), rule, |shape| {
                    shape & OBSERVATION != 0
                })
                .value
        };
        if SAVING * exceptions.len() > possible.len() {
            return possible
                .map(|(observation, p)| (p, value(observation)))
                .fold(Mean::EMPTY, Mean::with)
                .value();
        }
        let correction = |&observation: &usize| {
            let usual = self.rules.latest(
                step.observing(observation),
                rule,
                names_observation_but_no_state,
            );
            matrix.index_entry(next, observation).into_value() * (value(observation) - usual.value)
        };
        self.by_prefix(next, rule, possible.len()) + exceptions.iter().map(correction).sum::<f64>()
    }

    fn by_prefix(&self, next: usize, rule: Written, observations: usize) -> f64 {
        let prefixes = self.prefixes.get(next).map_or(&[][..], Vec::as_slice);
        let later = &prefixes[..prefixes.partition_point(|prefix| prefix.order > rule.order)];
        match later.last() {
            None => rule.value,
            Some(Prefix { mean, .. }) if later.len() == observations => mean.value(),
            Some(Prefix { mean, .. }) => mean.with((1.0 - mean.probability, rule.value)).value(),
        }
    }

    fn prefixes_at(&self, next: usize) -> Vec<Prefix> {
        let arrival = Steps::new(self.action, ALL).reaching(next);
        let unset = Written {
            order: 0,
            value: 0.0,
        };
        let rule = |observation| {
            self.rules.latest(
                arrival.observing(observation),
                unset,
                names_observation_but_no_state,
            )
        };
        let possible = row(&self.dynamics.observations[self.action], next);
        let mut rules: Vec<(f64, Written)> = possible
            .map(|(o, p)| (p, rule(o)))
            .filter(|(_, rule)| rule.order > 0)
            .collect();
        rules.sort_by_key(|(_, rule)| std::cmp::Reverse(rule.order));
        let extend = |mean: &mut Mean, (probability, rule): (f64, Written)| {
            *mean = mean.with((probability, rule.value));
            Some(Prefix {
                order: rule.order,
                mean: *mean,
            })
        };
        rules.into_iter().scan(Mean::EMPTY, extend).collect()
    }
}

fn names_observation_but_no_state(shape: u8) -> bool {
    shape & (STATE | OBSERVATION) == OBSERVATION
}
