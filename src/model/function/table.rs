//! Everything that a function has answered, in numbers.
//!
//! A *place* is one of the function's states at one time, or once the episode has ended.

use std::ops::Range;

/// One outcome of a place and an action.
#[derive(Clone, Copy, Debug)]
pub(super) struct ListedOutcome {
    pub next: u32,
    pub observation: u32,
    pub probability: f64,
}

#[derive(Debug, Default)]
pub(super) struct OutcomeTable {
    pub actions: usize,
    /// The places in which an episode starts, with their probabilities.
    pub start: Vec<(usize, f64)>,
    /// `[place]`: whether the episode has ended there. Such a place has no outcomes.
    pub ended: Vec<bool>,
    /// Whether some outcome was marked as done, so that episodes end other than by the horizon.
    pub has_done: bool,
    /// `[place][action]`: where its outcomes end.
    pub row_ends: Vec<usize>,
    /// Sorted by place, action, next place and observation, with no repeats.
    pub outcomes: Vec<ListedOutcome>,
    /// `[payoff][outcome]`: the reward, and then each cost.
    pub payoffs: Vec<Vec<f64>>,
    /// The names of the costs.
    pub costs: Vec<String>,
}

impl OutcomeTable {
    pub fn places(&self) -> usize {
        self.ended.len()
    }

    /// The positions of the outcomes of a place and an action.
    pub fn row(&self, place: usize, action: usize) -> Range<usize> {
        let row = place * self.actions + action;
        row.checked_sub(1).map_or(0, |row| self.row_ends[row])..self.row_ends[row]
    }

    /// The same, cut into *arrivals*: runs of outcomes with one next place.
    pub fn arrivals(&self, place: usize, action: usize) -> impl Iterator<Item = Range<usize>> {
        let row = self.row(place, action);
        let runs = self.outcomes[row.clone()].chunk_by(|a, b| a.next == b.next);
        runs.scan(row.start, |end, run| {
            *end += run.len();
            Some(*end - run.len()..*end)
        })
    }

    /// The probability of each observation, given an `arrival`.
    pub fn seen(&self, arrival: Range<usize>) -> impl Iterator<Item = (u32, f64)> {
        let outcomes = &self.outcomes[arrival];
        let total: f64 = outcomes.iter().map(|outcome| outcome.probability).sum();
        (outcomes.iter()).map(move |outcome| (outcome.observation, outcome.probability / total))
    }
}
