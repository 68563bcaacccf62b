//! The largest inputs that are accepted. Anything larger is refused before memory is set aside for it.

use crate::{Error, Result};

/// The most that is accepted of one thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    /// What is counted, in the plural.
    pub what: &'static str,
    /// The largest count that is accepted.
    pub most: usize,
}

impl Limit {
    /// Returns `size`, or an [`Error::Limit`] if it is too large.
    pub fn check(self, size: usize) -> Result<usize> {
        self.check_product([size])
    }

    /// Returns the product of `factors`, or an [`Error::Limit`] if it is too large.
    pub fn check_product(self, factors: impl IntoIterator<Item = usize>) -> Result<usize> {
        let size = (factors.into_iter()).fold(1u128, |size, f| size.saturating_mul(f as u128));
        if size > self.most as u128 {
            return Err(Error::Limit {
                what: self.what,
                size,
                limit: self.most,
            });
        }
        Ok(size as usize)
    }
}

/// What decides the memory that a model takes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Size {
    pub states: usize,
    pub actions: usize,
    /// Transition and observation probabilities together.
    pub nonzeros: usize,
    pub costs: usize,
}

impl Size {
    /// Requires that the model is within [`MODEL_BYTES`]. Each size must be within its own limit.
    pub fn check(self) -> Result<()> {
        /// A name, its place in an index, and a start probability.
        const STATE: u64 = 100;
        /// The headers of two matrices.
        const ACTION: u64 = 400;
        /// A column and a value.
        const NONZERO: u64 = 16;
        let [states, actions, nonzeros, costs] =
            [self.states, self.actions, self.nonzeros, self.costs].map(|size| size as u64);
        // Each action has a list over the states for its reward, each cost and its two matrices' rows.
        let lists = (3 + costs) * 8 * (states + 6);
        let bytes = STATE * states + actions * (ACTION + lists) + NONZERO * nonzeros;
        MODEL_BYTES
            .check(bytes.try_into().unwrap_or(usize::MAX))
            .map(drop)
    }

    /// The same for a model that is given as whole matrices, of which one is copied at a time.
    pub fn check_with_copy(self) -> Result<()> {
        let nonzeros = self.nonzeros + 2 * self.nonzeros / self.actions.max(1);
        Self { nonzeros, ..self }.check()
    }
}

const fn limit(what: &'static str, most: usize) -> Limit {
    Limit { what, most }
}

/// States.
pub const STATES: Limit = limit("states", 10_000_000);
/// Actions; for a team, joint actions.
pub const ACTIONS: Limit = limit("actions", 1_000_000);
/// Observations; for a team, joint observations.
pub const OBSERVATIONS: Limit = limit("observations", 10_000_000);
/// Agents in a team.
pub const AGENTS: Limit = limit("agents", 64);
/// Named costs.
pub const COSTS: Limit = limit("costs", 1_000);
/// Steps in a finite horizon.
pub const HORIZON: Limit = limit("steps in the horizon", 100_000);
/// States times actions.
pub const PAIRS: Limit = limit("state-action pairs", 25_000_000);
/// Transition probabilities, and likewise observation probabilities, with wildcards expanded.
pub const NONZEROS: Limit = limit("nonzero probabilities", 80_000_000);
/// The memory that a model takes, as estimated from its sizes.
pub const MODEL_BYTES: Limit = limit("bytes in the model", 1_500_000_000);
/// Entries given one at a time, before wildcards are expanded.
pub const ENTRIES: Limit = limit("entries", 30_000_000);
/// Entries of the reward, and likewise of each cost.
pub const PAYOFF_ENTRIES: Limit = limit("entries of one reward or cost", 10_000_000);
/// Entries that a `.dpomdp` adds by a `*` for some of its agents.
pub const SPREAD_ENTRIES: Limit = limit("entries made by a `*` for some agents", 3_000_000);
/// States times the steps of a finite horizon.
pub const STATE_STEPS: Limit = limit("states over all steps of the horizon", 50_000_000);
/// State-action pairs times the steps of a finite horizon, to solve for one agent.
pub const PAIR_STEPS: Limit = limit(
    "state-action pairs over all steps of the horizon",
    17_000_000,
);
/// Millions of pairs of a state and a node on a cycle, times the steps of a finite horizon, to evaluate.
pub const FOLLOWED: Limit = limit(
    "millions of pairs of a node and a state over all steps",
    100_000,
);
/// The estimated memory for searching on from a controller, with a copy of each node for each step that uses it.
pub const UNROLLED_BYTES: Limit =
    limit("bytes to follow every node over the horizon", 2_000_000_000);
/// Nodes of a controller that is asked for; with a horizon, nodes for each step.
pub const NODES: Limit = limit("nodes", 100_000);
/// Entries of the dense θ of the textbook method and the projection benchmark.
pub const DENSE_ENTRIES: Limit = limit("entries in a dense controller", 2_000_000);
/// Threads.
pub const THREADS: Limit = limit("threads", 4_096);
/// Bytes in a file, after unpacking.
pub const FILE_BYTES: Limit = limit("bytes in the unpacked file", 1 << 29);
/// Lists in a policy file: one for each distribution, and one for each of its entries.
pub const POLICY_LISTS: Limit = limit("lists in the policy file", 30_000_000);
/// Rows in all the tables of a POMDPX file: for each table, the joint values of its parents.
pub const TABLE_ROWS: Limit = limit("table rows", 50_000_000);
/// Rows that the entries of a POMDPX file write to, each time counted.
pub const TABLE_WRITES: Limit = limit("writes to table rows", 50_000_000);
/// Numbers in all the tables of a POMDPX file. Rows that a `*` makes equal count once.
pub const TABLE_CELLS: Limit = limit("numbers in tables", 15_000_000);
/// Elements in an XML file.
pub const XML_ELEMENTS: Limit = limit("XML elements", 4_000_000);
/// Variables in a POMDPX file, and likewise its reward functions.
pub const VARIABLES: Limit = limit("variables or functions", 256);
/// Elements nested in an XML file.
pub const XML_DEPTH: Limit = limit("nested XML elements", 32);

/// The largest magnitude of a reward or cost, so that totals and their squares stay finite.
pub const LARGEST_PAYOFF: f64 = 1e100;
