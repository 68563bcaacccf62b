//! The probability of ever entering a set of states.

use std::sync::Arc;

use super::pairs::{self, Pairs};
use crate::Result;
use crate::controller::Controller;
use crate::error::ensure;
use crate::model::{Model, unknown_name};
use crate::numeric::linear::fixed_point;
use crate::numeric::sparse::{Rows, flood};

/// How the name of an [`Avoid`] begins.
pub const AVOID: &str = "avoid:";

/// A limit on the undiscounted probability of ever being in a set of states.
///
/// The start counts, and with a horizon so does the state after the last action.
#[derive(Clone, Debug)]
pub struct Avoid {
    name: String,
    patterns: Vec<String>,
    /// `[state]`
    members: Arc<[bool]>,
    limit: f64,
}

impl Avoid {
    pub(super) fn new(model: &Model, patterns: &[impl AsRef<str>], limit: f64) -> Result<Self> {
        ensure!(!patterns.is_empty(), "no state to avoid is named");
        let patterns: Vec<String> = patterns.iter().map(|p| p.as_ref().to_owned()).collect();
        let (names, mut members) = (model.state_names(), vec![false; model.states()]);
        for pattern in &patterns {
            let matching = || (0..names.len()).filter(|&s| matches(pattern, &names.name(s)));
            let mut states: Vec<usize> = match names.index(pattern) {
                Some(state) => vec![state],
                None => matching().collect(),
            };
            if states.is_empty() {
                states.extend(pattern.parse().ok().filter(|&s: &usize| s < names.len()));
            }
            ensure!(
                !states.is_empty(),
                "cannot avoid an {}",
                unknown_name("state", pattern, names.iter())
            );
            states.into_iter().for_each(|state| members[state] = true);
        }
        let mut avoid = Self {
            name: format!("{AVOID}{}", patterns.join(",")),
            patterns,
            members: members.into(),
            limit,
        };
        avoid.set_limit(limit)?;
        Ok(avoid)
    }

    /// `avoid:` and the states as they were given, separated by commas.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The states as they were given.
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// The highest probability that is allowed.
    pub fn limit(&self) -> f64 {
        self.limit
    }

    /// Whether `state` is one of those to avoid.
    pub fn contains(&self, state: usize) -> bool {
        self.members[state]
    }

    pub(super) fn set_limit(&mut self, limit: f64) -> Result<()> {
        ensure!(
            (0.0..=1.0).contains(&limit) || limit == f64::INFINITY,
            "the limit of `{}` must be a probability from 0 to 1, or `inf`, not {limit}",
            self.name
        );
        self.limit = limit;
        Ok(())
    }

    /// The exact probability under `controller`.
    ///
    /// Without a horizon the graph alone settles the pairs that cannot reach the states, at 0, and those that cannot
    /// reach such a safe pair, at 1, however small a risk each step holds. From all others the
    /// chain leaves in the end, so p = Gp has one solution there.
    pub(super) fn probability(&self, model: &Model, controller: &Controller) -> Result<f64> {
        let (first, weights) = pairs::start(model, controller);
        let chain = Pairs::explore(model, controller, first, 1.0, |s| self.contains(s))?;
        if model.horizon().is_some() {
            let pairs = chain.list.iter().zip(chain.visits(weights, true)?);
            let entering = pairs.filter(|(pair, _)| self.contains(pair.state as usize));
            return Ok(entering.fold(0.0, |sum, (_, visits)| sum + visits).min(1.0));
        }
        let sources = chain.moves.transpose(chain.list.len());
        let ancestors = |marked| {
            flood(marked, |pair| {
                sources.row(pair).iter().map(|entry| entry.0 as usize)
            })
        };
        let entered = chain.list.iter().map(|p| self.contains(p.state as usize));
        let risky = ancestors(entered.collect());
        let escapes = ancestors(risky.iter().map(|risky| !risky).collect());
        let open_row = |pair: usize| {
            if risky[pair] && escapes[pair] {
                chain.moves.row(pair)
            } else {
                &[]
            }
        };
        let doomed = |pair| {
            open_row(pair)
                .iter()
                .filter(|entry| !escapes[entry.0 as usize])
                .map(|entry| entry.1)
                .sum()
        };
        let at_once: Vec<f64> = (0..risky.len()).map(doomed).collect();
        let open: Rows = (0..risky.len())
            .map(|pair| open_row(pair).iter().copied())
            .collect();
        let later = fixed_point(&open, &at_once)?;
        let from = |(pair, p): (usize, &f64)| p * if escapes[pair] { later[pair] } else { 1.0 };
        let probability: f64 = weights.iter().enumerate().map(from).sum();
        Ok(probability.clamp(0.0, 1.0))
    }
}

/// Whether `name` fits `pattern`, which has a `*` for any text.
fn matches(pattern: &str, name: &str) -> bool {
    let fit = || {
        let (prefix, pattern) = pattern.split_once('*')?;
        let (middle, suffix) = pattern.rsplit_once('*').unwrap_or(("", pattern));
        let inside = name.strip_prefix(prefix)?.strip_suffix(suffix)?;
        (middle.split('*')).try_fold(inside, |rest, part| Some(rest.split_once(part)?.1))
    };
    fit().is_some()
}
