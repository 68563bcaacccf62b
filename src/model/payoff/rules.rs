//! A payoff as it is written: a table over actions and states, overwritten by rules with wildcards.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Result;
use crate::error::ensure;
use crate::model::limits;
use crate::model::spaces::{ALL, Select, Spaces};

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
    pub(super) fn widened(self, shape: u8) -> Self {
        let keep = |select: Select, bit: u8| if shape & bit == 0 { ALL } else { select };
        Self {
            action: keep(self.action, ACTION),
            state: keep(self.state, STATE),
            next: keep(self.next, NEXT),
            observation: keep(self.observation, OBSERVATION),
        }
    }
}

pub(super) const ACTION: u8 = 1;
pub(super) const STATE: u8 = 2;
pub(super) const NEXT: u8 = 4;
pub(super) const OBSERVATION: u8 = 8;

/// A value and when it was written. The table is at order 0, and the highest order wins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Written {
    pub order: u32,
    pub value: f64,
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
pub(super) struct RuleIndex {
    pub table: FxHashMap<usize, Arc<[f64]>>,
    pub rules: FxHashMap<Steps, Written>,
    /// The shapes that occur among `rules`.
    shapes: Vec<u8>,
}

fn check_value(value: f64) -> Result<()> {
    ensure!(
        value.abs() <= limits::LARGEST_PAYOFF || value.is_infinite(),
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

    /// Whether some entry is `value`.
    pub(super) fn has(&self, value: f64) -> bool {
        self.table.values().any(|values| values.contains(&value))
            || self.rules.iter().any(|rule| rule.1 == value)
    }

    /// The same rules with each value changed.
    pub(super) fn map(&self, change: impl Fn(f64) -> f64) -> Self {
        let changed = |values: &[f64]| values.iter().copied().map(&change).collect();
        Self {
            table: (self
                .table
                .iter()
                .map(|(&action, values)| (action, changed(values))))
            .collect(),
            rules: (self
                .rules
                .iter()
                .map(|&(steps, value)| (steps, change(value))))
            .collect(),
        }
    }
}

impl RuleIndex {
    pub fn new(Rules { table, rules }: Rules) -> Self {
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
    pub fn latest(&self, step: Steps, so_far: Written, wanted: impl Fn(u8) -> bool) -> Written {
        let shapes = self.shapes.iter().filter(|&&shape| wanted(shape));
        let covering = shapes.filter_map(|&shape| self.rules.get(&step.widened(shape)));
        covering.fold(
            so_far,
            |last, &rule| if rule.order > last.order { rule } else { last },
        )
    }

    pub fn tabled(&self, action: usize, state: usize) -> Written {
        Written {
            order: 0,
            value: self.table.get(&action).map_or(0.0, |values| values[state]),
        }
    }

    pub fn names(&self, fields: u8) -> bool {
        self.shapes.iter().any(|shape| shape & fields != 0)
    }
}
