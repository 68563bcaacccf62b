//! Expected visits in a chain without a discount, however slowly it is absorbed.
//!
//! An ordinary solve finds the chance of leaving a state as 1 minus that of coming back, and loses a digit
//! for each digit of the expected number of steps. State reduction (Grassmann, Taksar and Heyman, 1985) adds
//! up the ways of leaving instead, so it never subtracts, and is exact to rounding at any rate.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::solve::fixed_point;
use super::tolerances::{HaltCheck, check_converged};
use crate::Result;
use crate::numeric::sparse::Rows;

/// Up to so many expected steps an ordinary solve keeps nine digits, and nothing else is tried.
pub(crate) const FEW_STEPS: f64 = 1e6;
/// Up to so many it keeps seven, which is accepted where state reduction would take too long.
pub(crate) const MOST_STEPS: f64 = 1e9;
/// The updates of single entries that state reduction may take: about a second's worth.
const MOST_UPDATES: usize = 50_000_000;
/// Putting an entry into the tables takes about as long as this many updates.
const UPDATES_PER_ENTRY: usize = 20;
/// States that are removed between two questions whether to halt.
const STATES_PER_LOOK: usize = 64;
/// Steps of the lazy chain that pick a state that is often visited.
const WARM_UP_STEPS: usize = 30;

/// A chain that every path leaves in the end.
pub(crate) struct AbsorbingChain {
    /// Row from, column to.
    pub moves: Rows,
    /// `[state]`: the probability of leaving the chain in one step.
    pub exits: Vec<f64>,
}

impl AbsorbingChain {
    /// The expected number of visits to each state, from the distribution `start`.
    pub fn visits(&self, start: &[f64]) -> Result<Vec<f64>> {
        let ordinary = fixed_point(&self.moves.transpose(start.len()), start).ok();
        let steps = ordinary.as_ref().map_or(f64::INFINITY, |visits| {
            visits.iter().map(|visits| visits.abs()).sum()
        });
        let reduced = (steps > FEW_STEPS)
            .then(|| self.visits_by_reduction(start, &|| false))
            .flatten();
        let visits = reduced.or(ordinary.filter(|_| steps <= MOST_STEPS));
        check_converged(visits.is_some()).map(|()| visits.unwrap_or_default())
    }

    /// The same by state reduction, fewest new entries first; `None` if that takes too long.
    pub fn visits_by_reduction(&self, start: &[f64], halt: HaltCheck) -> Option<Vec<f64>> {
        let size = start.len();
        if UPDATES_PER_ENTRY * self.moves.entries().len() > MOST_UPDATES {
            return None;
        }
        let (mut inflow, mut exits) = (start.to_vec(), self.exits.clone());
        let mut onward = vec![FxHashMap::<u32, f64>::default(); size];
        let mut sources = vec![FxHashSet::<u32>::default(); size];
        for (from, onward) in (0..).zip(&mut onward) {
            for &(to, p) in self
                .moves
                .row(from as usize)
                .iter()
                .filter(|entry| entry.0 != from)
            {
                *onward.entry(to).or_default() += p;
                sources[to as usize].insert(from);
            }
        }
        let mut queue: BinaryHeap<_> = (0..size)
            .map(|state| Reverse((onward[state].len() * sources[state].len(), state)))
            .collect();
        let (mut removed, mut updates) = (Vec::with_capacity(size), 0);
        while let Some(Reverse((listed, state))) = queue.pop() {
            let fill = onward[state].len() * sources[state].len();
            if fill > listed {
                queue.push(Reverse((fill, state)));
                continue;
            }
            updates += fill;
            if updates > MOST_UPDATES || (removed.len() % STATES_PER_LOOK == 0 && halt()) {
                return None;
            }
            let next = std::mem::take(&mut onward[state]);
            let leaving = exits[state] + next.values().sum::<f64>();
            for (&to, p) in &next {
                inflow[to as usize] += inflow[state] * p / leaving;
                sources[to as usize].remove(&(state as u32));
            }
            let mut arrivals = Vec::new();
            for from in std::mem::take(&mut sources[state]) {
                let share = onward[from as usize].remove(&(state as u32)).unwrap_or(0.0) / leaving;
                exits[from as usize] += share * exits[state];
                for (&to, p) in next.iter().filter(|entry| *entry.0 != from) {
                    *onward[from as usize].entry(to).or_default() += share * p;
                    sources[to as usize].insert(from);
                }
                arrivals.push((from as usize, share));
            }
            removed.push((state, inflow[state] / leaving, arrivals));
        }
        let mut visits = vec![0.0; size];
        for (state, direct, arrivals) in removed.into_iter().rev() {
            visits[state] = arrivals
                .iter()
                .fold(direct, |sum, &(from, share)| sum + visits[from] * share);
        }
        visits
            .iter()
            .all(|visits| visits.is_finite())
            .then_some(visits)
    }
}

/// The stationary distribution of an irreducible chain, periodic or not: the visits between two
/// returns to one state, scaled to sum to 1.
pub(crate) fn stationary(moves: &Rows) -> Result<Vec<f64>> {
    let size = moves.len();
    let mut shares = vec![1.0; size];
    for _ in 0..WARM_UP_STEPS {
        let before = shares.clone();
        for (from, share) in before.iter().enumerate() {
            moves
                .row(from)
                .iter()
                .for_each(|&(to, p)| shares[to as usize] += share * p);
        }
    }
    let home = (0..size)
        .max_by(|&a, &b| shares[a].total_cmp(&shares[b]))
        .unwrap_or(0) as u32;
    let entries = |from: usize, returning: bool| {
        moves
            .row(from)
            .iter()
            .copied()
            .filter(move |entry| (entry.0 == home) == returning)
    };
    let cycle = AbsorbingChain {
        moves: (0..size).map(|from| entries(from, false)).collect(),
        exits: (0..size)
            .map(|from| entries(from, true).map(|entry| entry.1).sum())
            .collect(),
    };
    let start: Vec<f64> = (0..size as u32)
        .map(|state| f64::from(state == home))
        .collect();
    let visits = cycle.visits(&start)?;
    let total: f64 = visits.iter().sum();
    Ok(visits
        .iter()
        .map(|visits| visits.max(0.0) / total)
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_that_is_almost_never_left_is_exact() {
        let exit = 1e-30;
        let chain = AbsorbingChain {
            moves: (0..5_u32).map(|state| [((state + 1) % 5, 1.0)]).collect(),
            exits: vec![exit, 0.0, 3.0 * exit, 0.0, 0.0],
        };
        let visits = chain.visits(&[1.0, 0.0, 0.0, 0.0, 0.0]).unwrap();
        approx::assert_relative_eq!(visits[2] * 3.0 * exit, 0.75, max_relative = 1e-12);
    }

    #[test]
    fn a_periodic_chain_has_its_stationary_distribution() {
        let moves: Rows = [vec![(1, 0.25), (2, 0.75)], vec![(0, 1.0)], vec![(0, 1.0)]]
            .into_iter()
            .collect();
        approx::assert_relative_eq!(
            &stationary(&moves).unwrap()[..],
            &[0.5, 0.125, 0.375][..],
            max_relative = 1e-12
        );
    }
}
