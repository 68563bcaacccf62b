//! A reward or a cost with its expectations taken.

use std::sync::Arc;

use super::expectation::{Exceptions, Expectation};
use super::rules::{NEXT, OBSERVATION, RuleIndex, Rules, Steps};
use crate::Result;
use crate::error::ensure;
use crate::model::dynamics::Dynamics;
use crate::model::sense::Sense;
use crate::model::spaces::{ALL, Select};

/// A reward or a cost for every step. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Payoff {
    /// `[action][state]`
    expected: Arc<[Arc<[f64]>]>,
    /// The least and the most of `expected`.
    range: [f64; 2],
    /// Kept only if some rule names a next state or an observation.
    outcomes: Option<Arc<RuleIndex>>,
    /// Kept only if some pair is forbidden.
    infinite: Option<Arc<Infinite>>,
}

/// The pairs whose expected payoff is infinite.
#[derive(Debug)]
struct Infinite {
    /// −∞ for a reward and +∞ for a cost.
    value: f64,
    /// `[action][state]`
    pairs: Vec<Vec<bool>>,
}

/// An entry that is this many times the next smaller one is taken for a way of forbidding an action.
/// Ordinary models stay below it: the tiger's door is a hundred times a listen.
const PROHIBITIVE_RATIO: f64 = 101.0;

impl Payoff {
    /// Takes the expectations. Only the infinity that is worst in this `sense` is accepted.
    pub(in crate::model) fn new(rules: Rules, dynamics: &Dynamics, sense: Sense) -> Result<Self> {
        let worst = -sense.sign() * f64::INFINITY;
        ensure!(
            !rules.has(-worst),
            "an entry of {} makes the total unbounded; {worst} would forbid the action",
            -worst
        );
        if !rules.has(worst) {
            return Ok(Self::finite(rules, dynamics));
        }
        let chances = Self::finite(rules.map(|value| f64::from(value == worst)), dynamics);
        // Overlapping rules leave rounding errors of about this size in an expectation.
        let possible = |chances: &Arc<[f64]>| chances.iter().map(|&p| p > f64::EPSILON).collect();
        let pairs: Vec<Vec<bool>> = chances.expected.iter().map(possible).collect();
        let finite = rules.map(|value| if value == worst { 0.0 } else { value });
        Ok(Self::finite(finite, dynamics).with_infinite(worst, pairs))
    }

    fn finite(rules: Rules, dynamics: &Dynamics) -> Self {
        let rules = RuleIndex::new(rules);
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
        let table = Self::from_table((0..dynamics.spaces.actions).map(expect));
        Self {
            outcomes: rules.names(NEXT | OBSERVATION).then(|| Arc::new(rules)),
            ..table
        }
    }

    /// The payoff with these finite values, `[action][state]`.
    pub(in crate::model) fn from_table(table: impl IntoIterator<Item = Arc<[f64]>>) -> Self {
        let expected: Arc<[Arc<[f64]>]> = table.into_iter().collect();
        let values = expected.iter().flat_map(|values| values.iter());
        let widen = |[least, most]: [f64; 2], value: &f64| [value.min(least), value.max(most)];
        Self {
            range: values.fold([f64::INFINITY, f64::NEG_INFINITY], widen),
            expected,
            outcomes: None,
            infinite: None,
        }
    }

    /// This payoff with the infinite `value` on these `pairs`, `[action][state]`, and on no others.
    pub(in crate::model) fn with_infinite(self, value: f64, pairs: Vec<Vec<bool>>) -> Self {
        let any = pairs.iter().any(|states| states.contains(&true));
        Self {
            infinite: any.then(|| Arc::new(Infinite { value, pairs })),
            ..self
        }
    }

    /// Whether the payoff is infinite, which forbids `action` in `state`.
    pub fn is_infinite(&self, action: usize, state: usize) -> bool {
        (self.infinite.as_ref()).is_some_and(|infinite| infinite.pairs[action][state])
    }

    /// Whether it [is infinite](Self::is_infinite) anywhere.
    pub fn has_infinite(&self) -> bool {
        self.infinite.is_some()
    }

    /// The expected payoff of `action`, for each state. An [infinite](Self::is_infinite) entry counts as 0.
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
        self.range[0].abs().max(self.range[1].abs())
    }

    /// The least and the most expected payoff.
    pub fn range(&self) -> [f64; 2] {
        self.range
    }

    /// Whether it is negative somewhere and positive elsewhere, so that its totals can cancel.
    pub fn has_both_signs(&self) -> bool {
        self.range[0] < 0.0 && self.range[1] > 0.0
    }

    /// The order of magnitude of the payoffs that a sensible policy meets: the [largest](Self::largest),
    /// leaving out huge penalties. `sense` says which sign is the penalty.
    pub fn typical(&self, sense: Sense) -> f64 {
        typical_magnitude(self.expected.iter().map(|values| &values[..]), sense)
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
        let rules = rules
            .into_iter()
            .map(|(&steps, written)| (steps, written.value));
        let infinite = self.infinite.iter().flat_map(|infinite| infinite.entries());
        tabled.chain(rules).chain(infinite)
    }
}

impl Infinite {
    fn entries(&self) -> impl Iterator<Item = (Steps, f64)> + '_ {
        self.pairs
            .iter()
            .enumerate()
            .flat_map(move |(action, states)| {
                let listed: Vec<Select> = match states.contains(&false) {
                    true => (0..states.len())
                        .filter(|&s| states[s])
                        .map(Select::from)
                        .collect(),
                    false => vec![ALL],
                };
                listed
                    .into_iter()
                    .map(move |state| (Steps::new(action, state), self.value))
            })
    }
}

/// The largest magnitude in the lists of some `actions`, short of the first [prohibitive](PROHIBITIVE_RATIO)
/// jump among the penalties. The climb starts from the best gain or from the mildest action's median,
/// so a few tiny entries do not end it early.
pub(crate) fn typical_magnitude<'a>(actions: impl Iterator<Item = &'a [f64]>, sense: Sense) -> f64 {
    let (mut best, mut mildest) = (0.0_f64, f64::INFINITY);
    // The least and the most magnitude for each binary exponent, which sorts them well enough.
    let mut octaves = std::collections::BTreeMap::<u64, [f64; 2]>::new();
    for values in actions {
        best = values
            .iter()
            .fold(best, |best, value| best.max(sense.sign() * value));
        let mut sizes: Vec<f64> = values
            .iter()
            .filter(|&&v| v != 0.0)
            .map(|v| v.abs())
            .collect();
        for run in sizes.chunk_by(|a, b| a == b) {
            let range = octaves.entry(run[0].to_bits() >> 52).or_insert([run[0]; 2]);
            *range = [range[0].min(run[0]), range[1].max(run[0])];
        }
        if let Some(last) = sizes.len().checked_sub(1) {
            mildest = mildest.min(*sizes.select_nth_unstable_by(last / 2, f64::total_cmp).1);
        }
    }
    let first = if mildest.is_finite() {
        mildest.max(best)
    } else {
        0.0
    };
    let climb = |size: f64, &[least, most]: &[f64; 2]| match least <= PROHIBITIVE_RATIO * size {
        true => size.max(most),
        false => size,
    };
    octaves.values().fold(first, climb)
}
