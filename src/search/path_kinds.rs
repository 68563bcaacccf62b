//! The ways of sampling a path, and a bandit that shifts the effort to those that gain.

use super::tuning::*;

/// How a path chooses its actions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exploration {
    /// As if the sampled true state were known, as in forward search value iteration.
    Fsvi,
    /// By the fully observable action values, averaged over the belief.
    Qmdp,
    /// By QMDP after one more observation, which values what an action reveals.
    Lookahead,
    /// FSVI or lookahead, drawn at each step: it gathers information, but also commits.
    Mixed,
    /// As the present controller would under that belief.
    Own,
    /// Uniformly.
    Random,
}

/// How long a path is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    /// From half of this to all of it.
    Steps(usize),
    /// Until the episode ends, however long that takes.
    Episode,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PathKind {
    pub exploration: Exploration,
    pub depth: Depth,
}

/// A kind of path, and what it has lately gained for its work.
#[derive(Clone, Copy, Debug)]
struct Arm {
    kind: PathKind,
    gain: f64,
    work: f64,
}

#[derive(Clone, Debug)]
pub(super) struct PathBandit {
    arms: Vec<Arm>,
}

impl PathBandit {
    /// Single beliefs, short random paths, and the `guided` kinds at each depth that a problem with episodes of
    /// about so many `steps` has a use for. The deepest go first.
    pub fn new(steps: f64, guided: &[Exploration]) -> Self {
        let useful = PATH_DEPTHS
            .into_iter()
            .filter(|&depth| depth <= PATH_DEPTHS[0] || depth as f64 <= DEEPEST_PATH * steps);
        let mut kinds = vec![(Exploration::Random, Depth::Steps(0))];
        for depth in useful.map(Depth::Steps).chain([Depth::Episode]) {
            kinds.extend(guided.iter().map(|&exploration| (exploration, depth)));
            kinds.extend(
                (depth <= Depth::Steps(RANDOM_DEPTH)).then_some((Exploration::Random, depth)),
            );
        }
        let arm = |(exploration, depth)| Arm {
            kind: PathKind { exploration, depth },
            gain: 0.0,
            work: 0.0,
        };
        Self {
            arms: kinds.into_iter().rev().map(arm).collect(),
        }
    }

    /// Lets the record of earlier rounds fade.
    pub fn age(&mut self) {
        for arm in &mut self.arms {
            arm.gain *= BANDIT_MEMORY;
            arm.work *= BANDIT_MEMORY;
        }
    }

    /// The arm that is furthest behind its share of the work. A third is shared equally, and the rest
    /// by gain for work.
    pub fn choose(&self) -> (usize, PathKind) {
        let rate = |arm: &Arm| {
            if arm.work > 0.0 {
                arm.gain / arm.work
            } else {
                0.0
            }
        };
        let mean = self.arms.iter().map(rate).sum::<f64>() / self.arms.len() as f64;
        let lead = |arm: &Arm| {
            arm.work
                / (1.0
                    + if mean > 0.0 {
                        2.0 * rate(arm) / mean
                    } else {
                        0.0
                    })
        };
        let behind = (0..self.arms.len())
            .min_by(|&a, &b| lead(&self.arms[a]).total_cmp(&lead(&self.arms[b])));
        let index = behind.unwrap_or(0);
        (index, self.arms[index].kind)
    }

    pub fn credit(&mut self, arm: usize, gain: f64, work: u64) {
        self.arms[arm].gain += gain;
        self.arms[arm].work += work as f64;
    }
}
