//! The losses of one batch: lines 4 to 8 of Algorithm 6.
//!
//! Each loss has a derivative g with respect to a network's outputs y that is simple to write down.
//! Σ g·y, with g held fixed, has the same gradient in the weights, and is what candle is given.
//!
//! - Half the squared error of a payoff r has g = y − r.
//! - The cross-entropy of an observation o has g = p − 1ₒ, where p = softmax(y).
//! - Policy gradient with advantage A for action a, and a bonus β for the entropy H, has
//!   g = A·(p − 1ₐ) + β·p·(ln p + H).

use candle_core::{Result, Tensor};

use super::actor::{Rollout, prescription_of, state_of};
use super::episode::PlayedStep;
use super::layer::{indices, rows, softmax, values};
use super::networks::{Networks, STATE};
use super::statistics::Moments;
use super::task::LearningTask;

/// Gradients flow back through at most this many steps of a recurrence.
const MEMORY: usize = 32;
/// The weight of each further step in an advantage: a soft form of the paper's window.
const WINDOW: f64 = 0.8;

/// Episodes side by side. Its rows go by step and then by episode, and are padded to the longest.
pub(super) struct Batch<'a> {
    pub task: &'a LearningTask,
    pub networks: &'a Networks,
    pub rollouts: &'a [Rollout],
    /// The payoffs of single steps so far, which give their scales: `[payoff]`.
    pub payoffs: &'a [Moments],
    /// The weight of each payoff in the objective.
    pub weights: &'a [f64],
    /// β
    pub entropy: f32,
}

/// One step of one episode. Padding repeats an episode's last step, and is not `real`.
#[derive(Clone, Copy)]
struct LossRow<'a> {
    rollout: &'a Rollout,
    index: usize,
    real: bool,
}

impl<'a> LossRow<'a> {
    fn step(self) -> PlayedStep {
        self.rollout.episode.steps[self.index]
    }

    fn view(self) -> &'a [f32] {
        self.rollout.view(self.index)
    }

    /// Whether it shows what the policy itself does.
    fn is_on_policy(self) -> bool {
        self.real && self.rollout.episode.exploration == 0.0
    }
}

/// A constant tensor of one part of each row's view.
fn gather(batch: &[LossRow], part: impl Fn(&[f32]) -> &[f32]) -> Result<Tensor> {
    let parts: Vec<&[f32]> = batch.iter().map(|row| part(row.view())).collect();
    rows(parts.concat(), parts[0].len())
}

/// The mean of g·y over the rows, where `derive` turns a row of y into that of g.
fn surrogate(outputs: &Tensor, mut derive: impl FnMut(usize, &mut [f32])) -> Result<Tensor> {
    let (count, width) = outputs.dims2()?;
    let mut slopes = values(outputs)?;
    for (index, row) in slopes.chunks_exact_mut(width).enumerate() {
        derive(index, row);
        row.iter_mut().for_each(|slope| *slope /= count as f32);
    }
    let flat = outputs.reshape((1, count * width))?;
    flat.matmul(&rows(slopes, 1)?)
}

impl Batch<'_> {
    /// A number whose gradient is that of all the losses together.
    pub fn loss(&self) -> Result<Tensor> {
        let all = self.rows(self.rollouts.iter());
        let own = (self.rollouts.iter()).filter(|rollout| rollout.episode.exploration == 0.0);
        self.prediction_loss(&all)? + self.policy_loss(&self.rows(own))?
    }

    /// The same for the predictions alone, which hold whatever policy played the episodes.
    pub fn replay_loss(&self) -> Result<Tensor> {
        self.prediction_loss(&self.rows(self.rollouts.iter()))
    }

    fn rows<'r>(&self, rollouts: impl Iterator<Item = &'r Rollout> + Clone) -> Vec<LossRow<'r>> {
        let length = |rollout: &Rollout| rollout.episode.steps.len();
        let longest = rollouts.clone().map(length).max().unwrap_or(0);
        let layer = |step: usize| {
            rollouts.clone().map(move |rollout| LossRow {
                rollout,
                index: step.min(length(rollout) - 1),
                real: step < length(rollout),
            })
        };
        (0..longest).flat_map(layer).collect()
    }

    /// One slot's states in all rows, as a function of ρ's weights.
    fn unroll(&self, batch: &[LossRow], slot: usize) -> Result<Tensor> {
        let (task, episodes) = (self.task, self.rollouts.len());
        let mut state = rows(vec![0.0; episodes * STATE], STATE)?;
        let mut states = vec![state.clone()];
        for (step, layer) in batch[..batch.len() - episodes].chunks(episodes).enumerate() {
            if step % MEMORY == 0 {
                state = state.detach();
            }
            let input = |row: &LossRow| {
                let PlayedStep {
                    action,
                    joint_observation,
                } = row.step();
                let joint_observation = joint_observation
                    .filter(|&joint_observation| joint_observation != task.ended());
                joint_observation.map_or(0, |joint_observation| {
                    task.input(slot, action, joint_observation)
                })
            };
            let inputs = match slot {
                0 => Tensor::cat(&[&state, &gather(layer, prescription_of)?], 1)?,
                _ => state.clone(),
            };
            let cell = &self.networks.states[slot];
            state = cell.batch(&indices(layer.iter().map(input))?, &inputs, &state)?;
            states.push(state.clone());
        }
        Tensor::cat(&states, 0)
    }

    /// Trains ψᶜ and ψˢ, and ρ through them.
    fn prediction_loss(&self, batch: &[LossRow]) -> Result<Tensor> {
        let (task, networks) = (self.task, self.networks);
        let states = (0..task.slots()).map(|slot| self.unroll(batch, slot));
        let states = states.collect::<Result<Vec<_>>>()?;
        let actions = indices(batch.iter().map(|row| row.step().action))?;
        let supervised = (networks.supervisor).batch(&actions, &Tensor::cat(&states, 1)?)?;
        let supervisor = surrogate(&supervised, |index, outputs| {
            self.derive_prediction(batch[index], batch[index].step().joint_observation, outputs);
        })?;
        let common = Tensor::cat(&[&states[0], &gather(batch, prescription_of)?], 1)?;
        let coordinated = (networks.coordinator).batch(&actions.zeros_like()?, &common)?;
        let coordinator = surrogate(&coordinated, |index, outputs| {
            // The end of an episode follows the last joint observation, and so the last signal too.
            let (row, joint_observations) = (batch[index], task.joint_observations.strides[0]);
            self.derive_prediction(
                row,
                row.step()
                    .joint_observation
                    .map(|joint_observation| joint_observation / joint_observations),
                outputs,
            );
            if !row.is_on_policy() {
                outputs.fill(0.0);
            }
        })?;
        supervisor + coordinator
    }

    fn derive_prediction(&self, row: LossRow, seen: Option<usize>, outputs: &mut [f32]) {
        if !row.real {
            return outputs.fill(0.0);
        }
        let (payoffs, logits) = outputs.split_at_mut(self.task.payoffs());
        let paid = row.rollout.episode.paid(row.index).iter().zip(self.payoffs);
        for (predicted, (paid, moments)) in payoffs.iter_mut().zip(paid) {
            *predicted -= ((paid - moments.mean) / moments.scale()) as f32;
        }
        let Some(seen) = seen else {
            return logits.fill(0.0);
        };
        softmax(logits);
        logits[seen] -= 1.0;
    }

    /// Trains φ and the baseline. To them the states are constants.
    fn policy_loss(&self, batch: &[LossRow]) -> Result<Tensor> {
        let (task, networks) = (self.task, self.networks);
        let times = indices(batch.iter().map(|row| task.time(row.index)))?;
        let baseline = (networks.baseline).batch(&times, &gather(batch, |view| view)?)?;
        let advantages = self.advantages(batch, &values(&baseline)?);
        let mut loss = surrogate(&baseline, |index, value| {
            value[0] = -advantages[index] as f32
        })?;
        let mut spread = Moments::default();
        let real = batch.iter().zip(&advantages).filter(|(row, _)| row.real);
        real.for_each(|(_, &advantage)| spread.add(advantage));

        let common = gather(batch, |view| state_of(view, 0))?;
        let prescription = networks.prescription.batch(&times, &common)?.tanh()?;
        for (agent, policy) in networks.policies.iter().enumerate() {
            let own = gather(batch, |view| state_of(view, agent + 1))?;
            let inputs = Tensor::cat(&[&own, &prescription], 1)?;
            let logits = policy.batch(&times.zeros_like()?, &inputs)?;
            let derive = |index: usize, logits: &mut [f32]| {
                if !batch[index].real {
                    return logits.fill(0.0);
                }
                let action = task.actions.part(batch[index].step().action, agent);
                let advantage = (advantages[index] - spread.mean) / spread.scale();
                self.derive_policy(action, advantage as f32, logits);
            };
            loss = (loss + surrogate(&logits, derive)?)?;
        }
        Ok(loss)
    }

    fn derive_policy(&self, action: usize, advantage: f32, logits: &mut [f32]) {
        softmax(logits);
        let entropy: f32 = logits.iter().map(|p| -p * p.ln()).sum();
        for p in logits.iter_mut() {
            *p *= advantage + self.entropy * (p.ln() + entropy);
        }
        logits[action] -= advantage;
    }

    /// Aₜ = rₜ + γ·Vₜ₊₁ − Vₜ + γ·w·Aₜ₊₁, where r is the weighted sum of the payoffs and V the baseline.
    fn advantages(&self, batch: &[LossRow], baseline: &[f32]) -> Vec<f64> {
        let episodes = batch.iter().take_while(|row| row.real && row.index == 0);
        let (episodes, discount) = (episodes.count(), self.task.setting.discount);
        let mut advantages = vec![0.0; batch.len()];
        for (index, row) in batch.iter().enumerate().rev().filter(|(_, row)| row.real) {
            let paid = row.rollout.episode.paid(row.index).iter().zip(self.weights);
            let reward: f64 = paid.map(|(paid, weight)| paid * weight).sum();
            let next = index + episodes;
            let future = match batch.get(next) {
                Some(row) if row.real => f64::from(baseline[next]) + WINDOW * advantages[next],
                _ => 0.0,
            };
            advantages[index] = reward + discount * future - f64::from(baseline[index]);
        }
        advantages
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::actor::Actor;
    use crate::learn::episode::PlayedEpisode;
    use crate::learn::layer::Initialiser;
    use crate::learn::simulator::Setting;
    use crate::model::Agent;
    use crate::numeric::random::generator;

    #[test]
    fn the_states_that_are_trained_are_those_that_act() {
        let setting = Setting {
            common_observations: 2,
            ..Setting::new(vec![Agent::new("a", 2, 3), Agent::new("b", 3, 2)], 5)
        };
        let task = LearningTask::new(setting).unwrap();
        let (rng, variables) = (&mut generator(0, 0), Vec::new());
        let networks = Networks::new(&task, &mut Initialiser { rng, variables }).unwrap();
        let step = |action| PlayedStep {
            action,
            joint_observation: Some(action * 7 % 12),
        };
        let episode = |actions: &[usize]| PlayedEpisode {
            steps: actions.iter().copied().map(step).collect(),
            ..PlayedEpisode::default()
        };
        let mut actor = Actor::new(&task, &networks);
        let rollouts = [episode(&[1, 5, 2, 3, 0]), episode(&[4, 3, 1])];
        let rollouts = rollouts.map(|episode| actor.replay(episode).unwrap());
        let batch = Batch {
            task: &task,
            networks: &networks,
            rollouts: &rollouts,
            payoffs: &[],
            weights: &[],
            entropy: 0.0,
        };
        let rows = batch.rows(rollouts.iter());
        for slot in 0..task.slots() {
            let trained = values(&batch.unroll(&rows, slot).unwrap()).unwrap();
            for (row, trained) in rows.iter().zip(trained.chunks(STATE)) {
                if row.real {
                    approx::assert_abs_diff_eq!(
                        state_of(row.view(), slot),
                        trained,
                        epsilon = 1e-5
                    );
                }
            }
        }
    }
}
