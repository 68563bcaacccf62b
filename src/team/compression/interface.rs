//! What a compression is told, and what it must answer.

use std::cell::{Cell, OnceCell};

use crate::Result;
use crate::model::Model;
use crate::numeric::numbering::Shape;
use crate::numeric::sparse::mass;
use crate::team::occupancy::TeamOccupancy;

/// Distances up to this are rounding.
pub(in crate::team) const ROUNDING: f64 = 1e-10;

/// The name of a compressed state. Two histories of the same length are merged if their names are equal.
pub type Memory = Vec<usize>;

/// A way of compressing each agent's private history.
pub trait PrivateCompression {
    /// Requires that the compression suits `model`.
    fn check(&self, _model: &Model) -> Result<()> {
        Ok(())
    }

    /// The private state in which `agent` begins.
    fn start(&self, _agent: usize) -> Memory {
        Memory::new()
    }

    /// The next private state for each of [`PrivateStep::extensions`], in order.
    fn update(&self, step: &PrivateStep) -> Vec<Memory>;

    /// Whether it is *proven* that some optimal policy needs no more than these states. The program
    /// then reports its own value as a bound. Measured errors of zero do not prove it.
    fn is_lossless(&self) -> bool {
        false
    }

    /// Whether the next state is a function of the extension and the step alone. Theorem 6 is claimed
    /// only then.
    fn ignores_coordinator(&self) -> bool {
        false
    }

    /// Whether it merges only histories that tell the agent the same, so that its errors are 0.
    fn has_no_errors(&self) -> bool {
        false
    }

    /// A compression whose states are a function of this one's. Gradient ascent starts from its
    /// solution, and so never does worse than with it.
    fn coarser(&self) -> Option<Box<dyn PrivateCompression>> {
        None
    }
}

/// A way of compressing the coordinator's history of prescriptions and signals.
pub trait CommonCompression {
    /// The next common state. The first is empty.
    fn update(&self, step: &CommonStep) -> Memory;

    /// Which histories it may merge.
    fn merging(&self) -> Merging {
        Merging::Any
    }
}

/// What a [`CommonCompression`] promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merging {
    /// It merges no histories.
    None,
    /// It merges only histories with the same belief, which loses nothing.
    EqualBeliefs,
    /// It promises nothing.
    Any,
}

/// A private state with an action and an observation that can follow it.
#[derive(Clone, Copy, Debug)]
pub struct Extension<'a> {
    /// The private state.
    pub memory: &'a [usize],
    /// The action that was prescribed for it.
    pub action: usize,
    /// The agent's own observation.
    pub observation: usize,
}

/// One move of the coordinator: what it prescribed, and the signal that followed.
#[derive(Clone, Copy, Debug)]
pub struct Move<'a> {
    /// The step at which it prescribed, counted from 0.
    pub step: usize,
    /// The common state in which it did.
    pub common: &'a [usize],
    /// A number for the prescription, equal where the same private states get the same actions.
    pub prescription: usize,
    /// The common signal.
    pub signal: usize,
}

/// All that one agent's next private state may depend on.
#[derive(Debug)]
pub struct PrivateStep<'a> {
    /// The agent.
    pub agent: usize,
    /// The coordinator's move.
    pub after: Move<'a>,
    /// Everything that may have happened to the agent, given that move.
    pub extensions: &'a [Extension<'a>],
    /// Sorted, with each agent's extensions as its private states.
    pub(in crate::team) arrived: &'a TeamOccupancy,
    pub(in crate::team) shape: &'a Shape,
    /// `[extension]`: P(state, the others' extensions), sorted by those.
    pub(in crate::team) outlooks: OnceCell<Vec<ConditionalBelief>>,
}

type ConditionalBelief = Vec<((usize, usize), f64)>;

impl PrivateStep<'_> {
    /// The total variation between what two extensions, given by position, tell the agent about the
    /// state and the other agents' extensions.
    pub fn distance(&self, one: usize, other: usize) -> f64 {
        let outlooks = self.outlooks.get_or_init(|| self.find_outlooks());
        let (mut rest, mut overlap) = (outlooks[other].iter().peekable(), 0.0);
        for (key, probability) in &outlooks[one] {
            while rest.next_if(|entry| entry.0 < *key).is_some() {}
            overlap += rest
                .next_if(|entry| entry.0 == *key)
                .map_or(0.0, |entry| entry.1.min(*probability));
        }
        (1.0 - overlap).max(0.0)
    }

    fn find_outlooks(&self) -> Vec<ConditionalBelief> {
        let mut outlooks = vec![ConditionalBelief::new(); self.extensions.len()];
        for row in self.arrived.rows() {
            let own = row.labels[self.agent];
            let others =
                self.shape.join(row.labels.iter().copied()) - own * self.shape.strides[self.agent];
            outlooks[own].extend(row.belief.iter().map(|&(state, p)| ((others, state), p)));
        }
        for outlook in &mut outlooks {
            let total = mass(outlook);
            outlook.iter_mut().for_each(|entry| entry.1 /= total);
        }
        outlooks
    }

    /// The private states that keep the last `steps` actions and observations. A lone agent has no
    /// private history, since all that it knows is common.
    pub(super) fn remembering(&self, steps: usize) -> Vec<Memory> {
        let steps = if self.shape.sizes.len() == 1 {
            0
        } else {
            steps
        };
        let extend = |e: &Extension| last_pairs(e.memory, [e.action, e.observation], steps);
        self.extensions.iter().map(extend).collect()
    }
}

/// All that the next common state may depend on.
#[derive(Debug)]
pub struct CommonStep<'a> {
    /// The coordinator's move.
    pub after: Move<'a>,
    pub(in crate::team) belief: &'a TeamOccupancy,
    pub(in crate::team) states: &'a [usize],
    /// Set when the belief is read.
    pub(in crate::team) asked: &'a Cell<bool>,
}

/// One entry of the coordinator's belief.
#[derive(Clone, Copy, Debug)]
pub struct Chance<'a> {
    /// A state of the model. It also stands for the states with the same payoffs and outcomes.
    pub state: usize,
    /// A number for each agent's private state, equal where their [`Memory`] is.
    pub private: &'a [usize],
    /// The probability.
    pub probability: f64,
}

impl CommonStep<'_> {
    /// The coordinator's belief after the move, in a fixed order.
    pub fn belief(&self) -> impl Iterator<Item = Chance<'_>> {
        self.asked.set(true);
        self.belief.rows().flat_map(move |row| {
            row.belief.iter().map(move |&(state, probability)| Chance {
                state: self.states[state],
                private: row.labels,
                probability,
            })
        })
    }

    /// The entries whose probability `round` does not turn into 0, each with that number.
    pub(super) fn rounded(&self, round: impl Fn(f64) -> u64) -> Memory {
        let mut memory = Memory::new();
        for chance in self.belief() {
            let rounded = round(chance.probability);
            if rounded > 0 {
                memory.extend_from_slice(chance.private);
                memory.extend([
                    chance.state,
                    (rounded >> 32) as usize,
                    rounded as u32 as usize,
                ]);
            }
        }
        memory
    }

    pub(super) fn remembering(&self, steps: usize) -> Memory {
        last_pairs(
            self.after.common,
            [self.after.prescription, self.after.signal],
            steps,
        )
    }
}

fn last_pairs(earlier: &[usize], latest: [usize; 2], pairs: usize) -> Memory {
    let all = [earlier, &latest].concat();
    all[all.len().saturating_sub(pairs.saturating_mul(2))..].to_vec()
}
