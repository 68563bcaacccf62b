//! The layer that all networks are made of.
//!
//! A simulator gives one step at a time, where a tensor costs more to make than to multiply. So a
//! layer has two forms: on a batch of tensors, which candle differentiates, and on one plain row,
//! which reads a copy of the weights.

use candle_core::{Device, Result, Tensor, Var};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

/// y = table\[index\] + x·weights: an affine map, with one bias for each value of a discrete input.
pub(super) struct DenseLayer {
    table: Matrix,
    weights: Matrix,
    width: usize,
}

struct Matrix {
    variable: Var,
    copy: Vec<f32>,
}

/// Draws weights from the run's own generator, and keeps a list of them for the optimiser.
pub(super) struct Initialiser<'a> {
    pub rng: &'a mut ChaCha8Rng,
    pub variables: Vec<Var>,
}

impl Initialiser<'_> {
    /// A layer from `inputs` numbers and one of `indices` values to `width` numbers. With a `gain`
    /// of 1 it roughly keeps the size of its inputs.
    pub fn layer(
        &mut self,
        indices: usize,
        inputs: usize,
        width: usize,
        gain: f32,
    ) -> Result<DenseLayer> {
        let spread = if indices > 1 { 0.7 * gain } else { 0.0 };
        Ok(DenseLayer {
            table: self.matrix(indices, width, spread)?,
            weights: self.matrix(inputs, width, gain * (3.0 / inputs as f32).sqrt())?,
            width,
        })
    }

    fn matrix(&mut self, rows: usize, columns: usize, spread: f32) -> Result<Matrix> {
        let draw = |_| spread * self.rng.random_range(-1.0..1.0f32);
        let copy: Vec<f32> = (0..rows * columns).map(draw).collect();
        let variable = Var::from_slice(&copy, (rows, columns), &Device::Cpu)?;
        self.variables.push(variable.clone());
        Ok(Matrix { variable, copy })
    }
}

impl DenseLayer {
    /// Applies the layer to each row of `inputs`, with that row's index.
    pub fn batch(&self, indices: &Tensor, inputs: &Tensor) -> Result<Tensor> {
        self.table.variable.index_select(indices, 0)? + inputs.matmul(&self.weights.variable)?
    }

    /// Applies the layer to the concatenation of `inputs`.
    #[inline]
    pub fn one(&self, index: usize, inputs: &[&[f32]], output: &mut [f32]) {
        output.copy_from_slice(&self.table.copy[index * self.width..][..self.width]);
        let mut rows = self.weights.copy.chunks_exact(self.width);
        for part in inputs {
            for (input, row) in part.iter().zip(&mut rows) {
                for (output, weight) in output.iter_mut().zip(row) {
                    *output += input * weight;
                }
            }
        }
    }

    /// Brings the copy that [`one`](Self::one) reads up to date.
    pub fn refresh(&mut self) -> Result<()> {
        for matrix in [&mut self.table, &mut self.weights] {
            matrix.copy = values(&matrix.variable)?;
        }
        Ok(())
    }
}

/// A tensor of rows of `width` numbers.
pub(super) fn rows(values: Vec<f32>, width: usize) -> Result<Tensor> {
    let shape = (values.len() / width, width);
    Tensor::from_vec(values, shape, &Device::Cpu)
}

/// A tensor of indices.
pub(super) fn indices(indices: impl Iterator<Item = usize>) -> Result<Tensor> {
    Tensor::from_iter(indices.map(|index| index as u32), &Device::Cpu)
}

/// A tensor's numbers, row by row.
pub(super) fn values(tensor: &Tensor) -> Result<Vec<f32>> {
    tensor.flatten_all()?.to_vec1()
}

/// Turns logits into probabilities.
pub(super) fn softmax(logits: &mut [f32]) {
    let largest = logits.iter().copied().fold(f32::MIN, f32::max);
    // The floor keeps subnormal numbers, which are slow, out of the gradients.
    (logits.iter_mut()).for_each(|logit| *logit = (*logit - largest).max(-20.0).exp());
    let sum: f32 = logits.iter().sum();
    logits.iter_mut().for_each(|weight| *weight /= sum);
}
