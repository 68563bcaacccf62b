//! Sparse distributions over the state and the agents' private states.

use crate::numeric::numbering::Shape;
use crate::numeric::sparse::{Accumulator, mass};

/// `(state, probability)` pairs. They need not sum to 1, and a state may occur twice.
pub(crate) type WeightedStates = [(usize, f64)];

/// Σₛ b(s)·values(s)
#[inline]
pub(crate) fn expectation(belief: &WeightedStates, values: &[f64]) -> f64 {
    belief.iter().map(|&(state, p)| p * values[state]).sum()
}

/// The first index whose value is within `tie` of the largest, and that value.
#[inline]
pub(crate) fn first_best(values: &[f64], tie: f64) -> (usize, f64) {
    let mut best = (0, values[0]);
    for (index, &value) in values.iter().enumerate().skip(1) {
        if value > best.1 + tie {
            best = (index, value);
        }
    }
    best
}

/// P(s, z¹…zᴺ), as one row for each tuple of private states that can occur.
#[derive(Clone, Debug, Default)]
pub(crate) struct TeamOccupancy {
    agents: usize,
    /// `[row][agent]`
    labels: Vec<usize>,
    /// `[row]`
    masses: Vec<f64>,
    /// Where each row's entries end.
    ends: Vec<usize>,
    entries: Vec<(usize, f64)>,
}

/// One tuple of private states, and the states that go with it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OccupancyRow<'a> {
    pub labels: &'a [usize],
    pub mass: f64,
    pub belief: &'a WeightedStates,
}

impl TeamOccupancy {
    pub fn new(agents: usize) -> Self {
        Self {
            agents,
            ..Self::default()
        }
    }

    /// All agents in private state 0.
    pub fn single(agents: usize, belief: &WeightedStates) -> Self {
        let mut occupancy = Self::new(agents);
        occupancy.push(std::iter::repeat_n(0, agents), belief.iter().copied());
        occupancy
    }

    /// Sums beliefs that have the same joint index in `shape`. The rows come out in order.
    pub fn gather(
        parts: &mut [(usize, &WeightedStates)],
        shape: &Shape,
        sums: &mut Accumulator,
    ) -> Self {
        parts.sort_by_key(|part| part.0);
        let mut occupancy = Self::new(shape.sizes.len());
        for group in parts.chunk_by(|a, b| a.0 == b.0) {
            for &(state, probability) in group.iter().flat_map(|part| part.1) {
                sums.add(state, probability);
            }
            occupancy.push(shape.parts(group[0].0), sums.drain());
        }
        occupancy
    }

    /// A weighted sum of occupancies, with its rows and their states in order and each only once.
    pub fn sum<'a>(
        terms: impl IntoIterator<Item = (&'a Self, f64)>,
        sums: &mut Accumulator,
    ) -> Self {
        let weighted = |(term, weight): (&'a Self, f64)| term.rows().map(move |row| (row, weight));
        let mut rows: Vec<_> = terms.into_iter().flat_map(weighted).collect();
        rows.sort_by_key(|row| row.0.labels);
        let mut sum = Self::new(rows.first().map_or(0, |row| row.0.labels.len()));
        for group in rows.chunk_by(|a, b| a.0.labels == b.0.labels) {
            for (row, weight) in group {
                row.belief
                    .iter()
                    .for_each(|&(state, p)| sums.add(state, weight * p));
            }
            sums.sort();
            sum.push(group[0].0.labels.iter().copied(), sums.drain());
        }
        sum
    }

    /// An occupancy of as many agents, with no rows.
    pub fn emptied(&self) -> Self {
        Self::new(self.agents)
    }

    pub fn push(
        &mut self,
        labels: impl IntoIterator<Item = usize>,
        belief: impl IntoIterator<Item = (usize, f64)>,
    ) {
        let first = self.entries.len();
        self.labels.extend(labels);
        self.entries.extend(belief);
        self.ends.push(self.entries.len());
        self.masses.push(mass(&self.entries[first..]));
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The number of stored probabilities.
    pub fn entries(&self) -> usize {
        self.entries.len()
    }

    /// The probability of each row.
    pub fn masses(&self) -> &[f64] {
        &self.masses
    }

    pub fn mass(&self) -> f64 {
        self.masses.iter().sum()
    }

    #[inline]
    pub fn row(&self, row: usize) -> OccupancyRow<'_> {
        let first = row.checked_sub(1).map_or(0, |before| self.ends[before]);
        OccupancyRow {
            labels: &self.labels[row * self.agents..][..self.agents],
            mass: self.masses[row],
            belief: &self.entries[first..self.ends[row]],
        }
    }

    /// The private states of each row.
    pub fn labels(&self) -> impl Iterator<Item = &[usize]> + Clone {
        self.labels.chunks_exact(self.agents.max(1))
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = OccupancyRow<'_>> + Clone {
        (0..self.ends.len()).map(|row| self.row(row))
    }

    /// Renames one agent's private states. Rows that become alike stay apart.
    pub fn relabel(&mut self, agent: usize, rename: impl Fn(usize) -> usize) {
        for label in self.labels.iter_mut().skip(agent).step_by(self.agents) {
            *label = rename(*label);
        }
    }

    /// Numbers each agent's private states from 0, in order, and returns their old names.
    pub fn renumber(&mut self) -> Vec<Vec<usize>> {
        let agents = 0..self.agents;
        let renumber_agent = |agent| {
            let mut names: Vec<usize> = self.rows().map(|row| row.labels[agent]).collect();
            names.sort_unstable();
            names.dedup();
            self.relabel(agent, |name| names.partition_point(|&other| other < name));
            names
        };
        agents.map(renumber_agent).collect()
    }
}

/// The likeliest of some `(choice, probability)` pairs, of which there is at least one.
pub(crate) fn likeliest<T>(choices: impl IntoIterator<Item = (T, f64)>) -> T {
    let best = choices.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
    best.expect("a validated distribution is not empty").0
}
