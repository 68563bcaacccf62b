//! Rewards and costs.
//!
//! A payoff is a table over (action, state) under a sparse set of rules that also name a next state
//! or an observation. Rules keep their wildcards, so nothing grows as |S|²|A||O|.

mod expectation;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{ALL, Dynamics, Select, Spaces, limits};
use crate::Result;
use crate::error::ensure;
use expectation::{Exceptions, Expectation};

/// The steps that a payoff rule covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Steps {
    /// The action taken.
    pub action: Select,
    /// The state that it is taken in.
    pub state: Select,
    /// The state that follows.
    pub next: Select,
    /// The observation that follows.
    pub observation: Select,
}

impl Steps {
    /// Taking `action` in `state`, whatever follows. Either may be [`ALL`].
    pub fn new(action: impl Into<Select>, state: impl Into<Select>) -> Self {
        Self {
            action: action.into(),
            state: state.into(),
            next: ALL,
            observation: ALL,
        }
    }

    /// Only those that arrive in `next`.
    pub fn reaching(self, next: impl Into<Select>) -> Self {
        Self {
            next: next.into(),
            ..self
        }
    }

    /// Only those that yield `observation`.
    pub fn observing(self, observation: impl Into<Select>) -> Self {
        Self {
            observation: observation.into(),
            ..self
        }
    }

    /// One bit for each field that is not a wildcard.
    fn shape(self) -> u8 {
        let bit = |select: Select, bit: u8| if select == ALL { 0 } else { bit };
        bit(self.action, ACTION)
            | bit(self.state, STATE)
            | bit(self.next, NEXT)
            | bit(self.observation, OBSERVATION)
    }

    /// Wildcards in place of the fields that are not in `shape`.
    fn widened(self, shape: u8) -> Self {
        let keep = |select: Select, bit: u8| if shape & bit == 0 { ALL } else { select };
        Self {
            action: keep(self.action, ACTION),
            state: keep(self.state, STATE),
            next: keep(self.next, NEXT),
            observation: keep(self.observation, OBSERVATION),
        }
    }
}

const ACTION: u8 = 1;
const STATE: u8 = 2;
const NEXT: u8 = 4;
const OBSERVATION: u8 = 8;

/// A value and when it was written. The table is at order 0, and the highest order wins.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Written {
    order: u32,
    value: f64,
}

/// A payoff as it was given: an optional table, overwritten by rules.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rules {
    /// `[action][state]`; an action without a row has zeros.
    table: FxHashMap<usize, Arc<[f64]>>,
    /// Only listed at first, so that too many are refused quickly.
    rules: Vec<(Steps, f64)>,
}

/// The same, for looking up a step.
#[derive(Debug)]
struct Lookup {
    table: FxHashMap<usize, Arc<[f64]>>,
    rules: FxHashMap<Steps, Written>,
    /// The shapes that occur among `rules`.
    shapes: Vec<u8>,
}

fn check_value(value: f64) -> Result<()> {
    ensure!(
        value.abs() <= limits::LARGEST_PAYOFF,
        "a reward or cost must be a number of magnitude at most {:e}, not {value:e}",
        limits::LARGEST_PAYOFF
    );
    Ok(())
}

impl Rules {
    pub fn set(&mut self, spaces: &Spaces, steps: Steps, value: f64) -> Result<()> {
        steps.action.check("action", spaces.actions)?;
        steps.state.check("state", spaces.states.len())?;
        steps.next.check("state", spaces.states.len())?;
        steps
            .observation
            .check("observation", spaces.observations)?;
        check_value(value)?;
        limits::PAYOFF_ENTRIES.check(self.rules.len() + 1)?;
        self.rules.push((steps, value));
        Ok(())
    }

    pub fn set_table(&mut self, spaces: &Spaces, action: usize, values: Vec<f64>) -> Result<()> {
        Select::from(action).check("action", spaces.actions)?;
        let states = spaces.states.len();
        ensure!(
            values.len() == states,
            "action {action} has {} payoffs for {states} states",
            values.len()
        );
        values.iter().try_for_each(|&value| check_value(value))?;
        self.table.insert(action, values.into());
        Ok(())
    }
}

impl Lookup {
    fn new(Rules { table, rules }: Rules) -> Self {
        let occurring = rules
            .iter()
            .fold(0_u16, |bits, rule| bits | 1 << rule.0.shape());
        let shapes = (0..16)
            .filter(|shape| occurring >> shape & 1 == 1)
            .collect();
        let rules = rules
            .into_iter()
            .zip(1..)
            .map(|((steps, value), order)| (steps, Written { order, value }));
        Self {
            table,
            rules: rules.collect(),
            shapes,
        }
    }

    /// The last of `so_far` and the rules that cover `step` and have a shape that `wanted` accepts.
    fn latest(&self, step: Steps, so_far: Written, wanted: impl Fn(u8) -> bool) -> Written {
        let shapes = self.shapes.iter().filter(|&&shape| wanted(shape));
        let covering = shapes.filter_map(|&shape| self.rules.get(&step.widened(shape)));
        covering.fold(
            so_far,
            |last, &rule| if rule.order > last.order { rule } else { last },
        )
    }

    fn tabled(&self, action: usize, state: usize) -> Written {
        Written {
            order: 0,
            value: self.table.get(&action).map_or(0.0, |values| values[state]),
        }
    }

    fn names(&self, fields: u8) -> bool {
        self.shapes.iter().any(|shape| shape & fields != 0)
    }
}

/// A reward or a cost for every step. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Payoff {
    /// `[action][state]`
    expected: Arc<[Arc<[f64]>]>,
    largest: f64,
    /// Kept only if some rule names a next state or an observation.
    outcomes: Option<Arc<Lookup>>,
}

impl Payoff {
    pub(super) fn new(rules: Rules, dynamics: &Dynamics) -> Self {
        let rules = Lookup::new(rules);
        let exceptions = Exceptions::new(&rules);
        let expect = |action| match rules.table.get(&action) {
            Some(values) if rules.rules.is_empty() => Arc::clone(values),
            _ => {
                let expectation = Expectation::new(&rules, dynamics, action, &exceptions);
                (0..dynamics.start.len())
                    .map(|state| expectation.in_state(state))
                    .collect()
            }
        };
        let expected: Arc<[Arc<[f64]>]> = (0..dynamics.spaces.actions).map(expect).collect();
        let values = expected.iter().flat_map(|values| values.iter());
        let largest = values.fold(0.0, |largest, value| value.abs().max(largest));
        let outcomes = rules.names(NEXT | OBSERVATION).then(|| Arc::new(rules));
        Self {
            expected,
            largest,
            outcomes,
        }
    }

    /// The expected payoff of `action`, for each state.
    pub fn expected(&self, action: usize) -> &[f64] {
        &self.expected[action]
    }

    /// The payoff of one step, given what followed.
    pub fn realised(&self, action: usize, state: usize, next: usize, observation: usize) -> f64 {
        let Some(rules) = &self.outcomes else {
            return self.expected[action][state];
        };
        let step = Steps::new(action, state)
            .reaching(next)
            .observing(observation);
        rules
            .latest(step, rules.tabled(action, state), |_| true)
            .value
    }

    /// The largest magnitude of an expected payoff.
    pub fn largest(&self) -> f64 {
        self.largest
    }

    /// Whether [`realised`](Self::realised) may depend on the next state.
    pub fn depends_on_next(&self) -> bool {
        self.outcomes
            .as_ref()
            .is_some_and(|rules| rules.names(NEXT))
    }

    /// Whether [`realised`](Self::realised) may depend on the observation.
    pub fn depends_on_observation(&self) -> bool {
        self.outcomes
            .as_ref()
            .is_some_and(|rules| rules.names(OBSERVATION))
    }

    /// Entries that give this payoff when they are written in order over zeros.
    pub fn entries(&self) -> impl Iterator<Item = (Steps, f64)> + '_ {
        let mut rules: Vec<_> = self
            .outcomes
            .iter()
            .flat_map(|outcomes| &outcomes.rules)
            .collect();
        rules.sort_unstable_by_key(|(_, written)| written.order);
        let tabled = (0..self.expected.len()).flat_map(|action| {
            let values = match &self.outcomes {
                Some(rules) => rules.table.get(&action).map_or(&[][..], |values| values),
                None => self.expected(action),
            };
            let constant = values.iter().all(|&value| value == values[0]);
            let listed = values
                .iter()
                .enumerate()
                .take(if constant { 1 } else { values.len() });
            listed
                .filter(|(_, value)| **value != 0.0)
                .map(move |(state, &value)| {
                    (
                        Steps::new(action, if constant { ALL } else { state.into() }),
                        value,
                    )
                })
        });
        tabled.chain(
            rules
                .into_iter()
                .map(|(&steps, written)| (steps, written.value)),
        )
    }
}
