//! What policy iteration needs to know of a finite Markov decision process.

/// The choice of a node that takes its [`Mdp::floor`] and goes no further.
pub(super) const GIVE_UP: u32 = u32::MAX;

/// The share of a node's terms below which a difference is put down to rounding, with discounting.
pub(super) const ROUNDING: f64 = 4e-15;
/// The same without discounting, where the error of an evaluation grows with the length of an episode.
pub(super) const UNDISCOUNTED_ROUNDING: f64 = 1e-12;

/// A row whose weights fall short of 1 by less than this loses them to rounding, and not to an ending.
pub(super) const LEAST_LEAK: f64 = 1e-12;
/// How many times the largest total the stand-in for −∞ is. An undiscounted episode counts as one step in that, so
/// this is also the most steps that it can take on average before the bound gives up on it.
const FLOOR_FACTOR: f64 = 1e9;

/// A finite stand-in for −∞: far below every total of these rewards over so many `steps`.
pub(super) fn far_below(rewards: &[f64], steps: f64) -> f64 {
    let finite = rewards.iter().filter(|reward| reward.is_finite());
    let largest = finite.fold(f64::MIN_POSITIVE.sqrt(), |top, r| top.max(r.abs()));
    -FLOOR_FACTOR * largest * if steps.is_finite() { steps } else { 1.0 }
}

/// A finite Markov decision process whose total reward is to be maximised.
pub(super) trait Mdp {
    /// The number of nodes.
    fn nodes(&self) -> usize;

    /// The number of choices of a node.
    fn choices(&self, node: u32) -> u32;

    /// The reward of a choice: −∞ if it is forbidden.
    fn reward(&self, node: u32, choice: u32) -> f64;

    /// Visits the nodes that follow a choice, each with its probability times the discount.
    fn for_each_move(&self, node: u32, choice: u32, visit: impl FnMut(u32, f64));

    /// A finite value that a node may always take in place of a choice. That can only raise the optimum,
    /// and it gives a value to the nodes from which no policy ends or every choice is forbidden.
    fn floor(&self, node: u32) -> f64;

    /// Whether a policy can go on for ever without its weight fading.
    fn is_undiscounted(&self) -> bool;

    /// The share of a node's terms below which a difference is put down to rounding.
    fn rounding(&self) -> f64 {
        if self.is_undiscounted() {
            UNDISCOUNTED_ROUNDING
        } else {
            ROUNDING
        }
    }
}
