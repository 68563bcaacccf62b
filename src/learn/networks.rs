//! The networks of Algorithm 6.
//!
//! | Network | From | To |
//! |---|---|---|
//! | ρ⁰ | z⁰, the last prescription Λ, the common observation | the next z⁰ |
//! | ρⁿ | zⁿ, the agent's action and observation | the next zⁿ |
//! | φ⁰ | z⁰, the time | Λ, a vector that stands for the prescription |
//! | φⁿ | zⁿ, Λ | the probabilities of the agent's actions |
//! | ψᶜ | z⁰, Λ | the payoffs and the next common observation |
//! | ψˢ | z⁰…zᴺ, the joint action | the payoffs and all next observations |
//! | the baseline | z⁰…zᴺ, Λ, the time | the return that is still to come |

use candle_core::{Result, Tensor};

use super::layer::{DenseLayer, Initialiser};
use super::task::LearningTask;

/// The length of a state z, and of a prescription Λ.
pub(super) const STATE: usize = 16;
/// The hidden units of a [`Head`].
const HIDDEN: usize = 32;
/// The hidden units of the supervisor's first layer.
const SUPERVISOR: usize = 64;

pub(super) struct Networks {
    /// ρ: `[slot]`.
    pub states: Vec<GatedCell>,
    /// φ⁰, before its tanh.
    pub prescription: DenseLayer,
    /// φⁿ: `[agent]`.
    pub policies: Vec<Head>,
    /// ψᶜ
    pub coordinator: Head,
    /// ψˢ
    pub supervisor: Supervisor,
    pub baseline: Head,
}

impl Networks {
    pub fn new(task: &LearningTask, weights: &mut Initialiser) -> Result<Self> {
        let (slots, payoffs, actions) = (task.slots(), task.payoffs(), task.actions.total);
        let mut states = vec![GatedCell::new(weights, task.inputs(0), 2 * STATE)?];
        let mut policies = Vec::new();
        for (agent, &actions) in task.actions.sizes.iter().enumerate() {
            states.push(GatedCell::new(weights, task.inputs(agent + 1), STATE)?);
            policies.push(Head::new(weights, 1, 2 * STATE, actions)?);
        }
        Ok(Self {
            states,
            policies,
            prescription: weights.layer(task.times(), STATE, STATE, 1.0)?,
            coordinator: Head::new(weights, 1, 2 * STATE, payoffs + task.signals() + 1)?,
            supervisor: Supervisor {
                first: weights.layer(actions, slots * STATE, SUPERVISOR, 1.0)?,
                rest: Head::new(weights, actions, SUPERVISOR, payoffs + task.ended() + 1)?,
            },
            baseline: Head::new(weights, task.times(), (slots + 1) * STATE, 1)?,
        })
    }

    /// Lets the networks that act see their latest weights.
    pub fn refresh(&mut self) -> Result<()> {
        let cells = (self.states.iter_mut()).flat_map(|cell| [&mut cell.gate, &mut cell.target]);
        let heads = (self.policies.iter_mut()).flat_map(|head| [&mut head.hidden, &mut head.last]);
        let mut layers = cells.chain(heads).chain([&mut self.prescription]);
        layers.try_for_each(DenseLayer::refresh)
    }
}

/// A gated recurrence: z′ = z + (1 + tanh g)/2 · (tanh t − z), where g and t are layers.
pub(super) struct GatedCell {
    gate: DenseLayer,
    target: DenseLayer,
}

impl GatedCell {
    fn new(weights: &mut Initialiser, indices: usize, inputs: usize) -> Result<Self> {
        Ok(Self {
            gate: weights.layer(indices, inputs, STATE, 0.5)?,
            target: weights.layer(indices, inputs, STATE, 0.8)?,
        })
    }

    /// The states that follow `states`, with which the rows of `inputs` begin.
    pub fn batch(&self, indices: &Tensor, inputs: &Tensor, states: &Tensor) -> Result<Tensor> {
        let gate = self.gate.batch(indices, inputs)?.tanh()?.affine(0.5, 0.5)?;
        let target = self.target.batch(indices, inputs)?.tanh()?;
        states + (gate * (target - states)?)?
    }

    /// Moves one state on. `extra` is what the cell reads beside it.
    pub fn one(&self, index: usize, state: &mut [f32], extra: &[f32]) {
        let (mut gate, mut target) = ([0.0; STATE], [0.0; STATE]);
        self.gate.one(index, &[state, extra], &mut gate);
        self.target.one(index, &[state, extra], &mut target);
        for (state, (gate, target)) in state.iter_mut().zip(gate.into_iter().zip(target)) {
            *state += (0.5 + 0.5 * tanh(gate)) * (tanh(target) - *state);
        }
    }
}

/// tanh by way of exp, which is several times quicker.
pub(super) fn tanh(x: f32) -> f32 {
    1.0 - 2.0 / ((2.0 * x).exp() + 1.0)
}

/// Two layers with a rectifier between them. Its outputs begin near 0.
pub(super) struct Head {
    hidden: DenseLayer,
    last: DenseLayer,
}

impl Head {
    fn new(weights: &mut Initialiser, indices: usize, inputs: usize, width: usize) -> Result<Self> {
        Ok(Self {
            hidden: weights.layer(indices, inputs, HIDDEN, 1.0)?,
            last: weights.layer(indices, HIDDEN, width, 0.1)?,
        })
    }

    pub fn batch(&self, indices: &Tensor, inputs: &Tensor) -> Result<Tensor> {
        let hidden = self.hidden.batch(indices, inputs)?.relu()?;
        self.last.batch(indices, &hidden)
    }

    /// For a head with one index.
    pub fn one(&self, inputs: &[&[f32]], output: &mut [f32]) {
        let mut hidden = [0.0; HIDDEN];
        self.hidden.one(0, inputs, &mut hidden);
        self.last.one(0, &[&hidden.map(|x| x.max(0.0))], output);
    }
}

/// A [`Head`] with one more layer before it.
pub(super) struct Supervisor {
    first: DenseLayer,
    rest: Head,
}

impl Supervisor {
    /// For each row, the payoffs and then a logit for each joint observation and for the end.
    pub fn batch(&self, actions: &Tensor, states: &Tensor) -> Result<Tensor> {
        let hidden = self.first.batch(actions, states)?.relu()?;
        self.rest.batch(actions, &hidden)
    }
}
