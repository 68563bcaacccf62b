//! The errors of the compression, estimated on held-out episodes.
//!
//! An error compares what follows a whole history with what follows its compressed state. Each
//! difference is reduced by three standard errors, or the largest would measure only noise.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::automaton::LearnedCompression;
use super::episode::PlayedEpisode;
use super::report::CompressionErrors;
use super::statistics::Moments;
use crate::numeric::numbering::intern;

/// A history counts once it has been seen this often.
const OFTEN: f64 = 100.0;
const STANDARD_ERRORS: f64 = 3.0;
/// The most histories that are told apart.
const HISTORIES: usize = 200_000;

/// Held-out steps, by history and by compressed state.
pub(super) struct Audit<'a> {
    compression: &'a LearnedCompression<'a>,
    /// Joint histories and actions, against common histories with private states and actions.
    private: PredictionCheck<(usize, usize, usize)>,
    /// Common histories, against the time and the common state, which fix the prescription.
    common: PredictionCheck<(usize, usize)>,
    /// Numbers a history by the one before it, the joint action and the joint observation.
    joint_histories: FxHashMap<(usize, usize, usize), usize>,
    /// Numbers a common history by the one before it and the signal.
    common_histories: FxHashMap<(usize, usize), usize>,
}

impl<'a> Audit<'a> {
    pub fn new(compression: &'a LearnedCompression) -> Self {
        Self {
            compression,
            private: PredictionCheck::default(),
            common: PredictionCheck::default(),
            joint_histories: FxHashMap::default(),
            common_histories: FxHashMap::default(),
        }
    }

    pub fn add(&mut self, episode: &PlayedEpisode) {
        let (task, situations) = (self.compression.task, &self.compression.situations);
        // A history is followed only while it is known, so the tables grow by one step an episode.
        let (mut joint, mut common) = (Some(0), Some(0));
        for (index, (situation, step)) in self.compression.follow(episode).enumerate() {
            let reward = episode.paid(index)[0];
            let signal = step
                .joint_observation
                .map(|joint_observation| joint_observation / task.joint_observations.strides[0]);
            let state = (task.time(index), situations.part(situation, 0));
            (self.common).add(common.map(|history| (history, 0)), state, reward, signal);
            let Some(shared) = common else { continue };
            let history = joint.map(|history| (history, step.action));
            (self.private).add(
                history,
                (shared, situation, step.action),
                reward,
                step.joint_observation,
            );
            let extended = joint
                .zip(step.joint_observation)
                .map(|(h, o)| (h, step.action, o));
            joint = extended.and_then(|key| extend(&mut self.joint_histories, key));
            common = signal.and_then(|signal| extend(&mut self.common_histories, (shared, signal)));
        }
    }

    pub fn errors(&self) -> CompressionErrors {
        CompressionErrors {
            epsilon_p: self
                .private
                .largest(ErrorSample::reward_gap)
                .map(|gap| 4.0 * gap),
            delta_p: self
                .private
                .largest(ErrorSample::observation_gap)
                .map(|gap| 8.0 * gap),
            epsilon_c: self.common.largest(ErrorSample::reward_gap),
            delta_c: self
                .common
                .largest(ErrorSample::observation_gap)
                .map(|gap| 2.0 * gap),
        }
    }
}

/// The number of a history that has been met before. The empty one is 0.
fn extend<K: std::hash::Hash + Eq>(histories: &mut FxHashMap<K, usize>, key: K) -> Option<usize> {
    let known = histories.get(&key).map(|number| number + 1);
    if known.is_none() && histories.len() < HISTORIES {
        intern(histories, key);
    }
    known
}

/// Samples by a history and an action, and by the compressed form `K` of those.
#[derive(Default)]
struct PredictionCheck<K> {
    whole: FxHashMap<(usize, usize), (K, ErrorSample)>,
    compressed: FxHashMap<K, ErrorSample>,
}

impl<K: std::hash::Hash + Eq + Copy> PredictionCheck<K> {
    fn add(&mut self, whole: Option<(usize, usize)>, key: K, reward: f64, seen: Option<usize>) {
        self.compressed.entry(key).or_default().add(reward, seen);
        if let Some(whole) = whole {
            let entry = self
                .whole
                .entry(whole)
                .or_insert((key, ErrorSample::default()));
            entry.1.add(reward, seen);
        }
    }

    fn largest(&self, gap: fn(&ErrorSample, &ErrorSample) -> f64) -> Option<f64> {
        let often = (self.whole.values()).filter(|(_, sample)| sample.reward.count >= OFTEN);
        let gaps = often.map(|(key, sample)| gap(sample, &self.compressed[key]).max(0.0));
        gaps.reduce(f64::max)
    }
}

#[derive(Default)]
struct ErrorSample {
    reward: Moments,
    seen: BTreeMap<usize, f64>,
}

impl ErrorSample {
    fn add(&mut self, reward: f64, seen: Option<usize>) {
        self.reward.add(reward);
        if let Some(seen) = seen {
            *self.seen.entry(seen).or_default() += 1.0;
        }
    }

    /// How far the mean reward is from that of `all`, of which this sample is a part.
    fn reward_gap(&self, all: &Self) -> f64 {
        let deviation = self.reward.deviation().max(all.reward.deviation());
        let noise = deviation / self.reward.count.sqrt();
        (self.reward.mean - all.reward.mean).abs() - STANDARD_ERRORS * noise
    }

    /// The same for the observations, in total variation.
    fn observation_gap(&self, all: &Self) -> f64 {
        let [own, total] = [self, all].map(|sample| sample.seen.values().sum::<f64>().max(1.0));
        let excess = |(seen, count): (&usize, &f64)| {
            let (here, overall) = (count / own, all.seen[seen] / total);
            (here - overall - STANDARD_ERRORS * (overall * (1.0 - overall) / own).sqrt()).max(0.0)
        };
        self.seen.iter().map(excess).sum()
    }
}
