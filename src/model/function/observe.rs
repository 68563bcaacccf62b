//! From observations that depend on the whole step to O(o | a, s′).
//!
//! Where the arrivals into one place under one action differ in what is seen, the place gets a copy
//! for each distinct distribution, or one for each observation if those are fewer. Copies are the
//! model's states. They behave alike, and each action uses as many of them as it needs.

use std::ops::Range;

use super::table::OutcomeTable;
use crate::numeric::numbering::Numbering;

/// Two probabilities that agree to this many bits, about 12 digits, differ only by rounding.
const AGREEING_BITS: u32 = 40;

/// What is seen on arriving in one copy.
pub(super) struct CopyArrival {
    pub place: usize,
    pub copy: usize,
    /// Outcomes that have its distribution of observations.
    pub outcomes: Range<usize>,
}

pub(super) struct ObservationModel {
    /// `[place]`: the model's state for its first copy. The last entry is the number of states.
    first_copy: Vec<usize>,
    /// `[outcome]`: which copy of its next place it arrives in.
    copy_of_outcome: Vec<u32>,
    /// `[action]`
    pub arrivals: Vec<Vec<CopyArrival>>,
}

impl ObservationModel {
    pub fn new(table: &OutcomeTable) -> Self {
        let mut copy_of_outcome = vec![0; table.outcomes.len()];
        let mut copies = vec![1; table.places()];
        let next = |arrival: &Range<usize>| table.outcomes[arrival.start].next as usize;
        let mut of_action = |action| {
            let places = 0..table.places();
            let mut arrivals: Vec<_> = places.flat_map(|p| table.arrivals(p, action)).collect();
            arrivals.sort_by_key(next);
            let mut listed = Vec::new();
            for into in arrivals.chunk_by(|a, b| next(a) == next(b)) {
                let (place, before) = (next(&into[0]), listed.len());
                split(table, into, &mut copy_of_outcome, |outcomes| {
                    let copy = listed.len() - before;
                    listed.push(CopyArrival {
                        place,
                        copy,
                        outcomes,
                    });
                });
                copies[place] = copies[place].max(listed.len() - before);
            }
            listed
        };
        let arrivals = (0..table.actions).map(&mut of_action).collect();
        let ends = copies.iter().scan(0, |end, count| {
            *end += count;
            Some(*end)
        });
        Self {
            first_copy: std::iter::once(0).chain(ends).collect(),
            copy_of_outcome,
            arrivals,
        }
    }

    /// The number of the model's states.
    pub fn states(&self) -> usize {
        self.first_copy[self.first_copy.len() - 1]
    }

    /// The model's states for a place.
    pub fn copies(&self, place: usize) -> Range<usize> {
        self.first_copy[place]..self.first_copy[place + 1]
    }

    /// The model's state in which an outcome arrives.
    pub fn target(&self, table: &OutcomeTable, outcome: usize) -> usize {
        self.first_copy[table.outcomes[outcome].next as usize]
            + self.copy_of_outcome[outcome] as usize
    }
}

/// Gives a copy to each outcome of the `arrivals` into one place, and passes each copy's outcomes to `new_copy`.
fn split(
    table: &OutcomeTable,
    arrivals: &[Range<usize>],
    copy_of_outcome: &mut [u32],
    mut new_copy: impl FnMut(Range<usize>),
) {
    if arrivals[1..]
        .iter()
        .all(|other| are_alike(table, &arrivals[0], other))
    {
        return new_copy(arrivals[0].clone());
    }
    let (mut distributions, mut observations) = (Numbering::default(), Numbering::default());
    let mut by_distribution = Vec::new();
    for arrival in arrivals {
        let seen = table.seen(arrival.clone());
        let key: Vec<_> = seen
            .map(|(observation, p)| (observation, leading_bits(p)))
            .collect();
        key.iter()
            .for_each(|entry| _ = observations.number(entry.0));
        by_distribution.push(distributions.number(key));
    }
    let mut copies = 0;
    let mut assign = |outcomes: Range<usize>, copy: usize| {
        copy_of_outcome[outcomes.clone()].fill(copy as u32);
        if copy == copies {
            copies += 1;
            new_copy(outcomes);
        }
    };
    if distributions.keys.len() <= observations.keys.len() {
        (arrivals.iter().cloned().zip(by_distribution))
            .for_each(|(arrival, copy)| assign(arrival, copy));
    } else {
        for outcome in arrivals.iter().cloned().flatten() {
            let copy = observations.number(table.outcomes[outcome].observation);
            assign(outcome..outcome + 1, copy);
        }
    }
}

fn are_alike(table: &OutcomeTable, a: &Range<usize>, b: &Range<usize>) -> bool {
    let tolerance = 1.0 / (1_u64 << AGREEING_BITS) as f64;
    let mut pairs = table.seen(a.clone()).zip(table.seen(b.clone()));
    a.len() == b.len()
        && pairs.all(|((o, p), (other, q))| o == other && (p - q).abs() <= tolerance * p)
}

fn leading_bits(probability: f64) -> u64 {
    let dropped = f64::MANTISSA_DIGITS - 1 - AGREEING_BITS;
    (probability.to_bits() + (1 << (dropped - 1))) >> dropped
}
