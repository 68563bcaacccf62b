//! How different two recurrent states are: as different as what the supervisor predicts from them.
//!
//! A *probe* fixes the other slots' states and the joint action. Over the centred states Z of one
//! slot, ψˢ's predictions Y for a probe are fitted as Y ≈ Z·B, with B = (ZᵀZ + ridge)⁻¹ZᵀY. The
//! mean of BBᵀ over the probes is a matrix M = LLᵀ, and |Lᵀ(z − z′)|² is then about the mean squared
//! difference between the predictions from z and from z′.

use nalgebra::{DMatrix, SMatrix, SVector};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::actor::state_of;
use super::layer::{indices, rows, softmax, values};
use super::networks::{Networks, STATE};
use super::task::LearningTask;
use crate::{Error, Result};

const PROBES: usize = 64;
const STATES: usize = 256;
const RIDGE: f64 = 1e-3;
/// The share of plain distance in the metric, for what a state remembers but does not need yet.
const MEMORY_SHARE: f64 = 0.02;

/// A state, in coordinates where distance is what matters.
pub(super) type Feature = SVector<f32, STATE>;

/// The matrix Lᵀ that turns one slot's states into features, fitted on some of the `views`.
pub(super) fn fit(
    task: &LearningTask,
    networks: &Networks,
    views: &[&[f32]],
    slot: usize,
    rng: &mut ChaCha8Rng,
) -> Result<SMatrix<f32, STATE, STATE>> {
    let pick = |rng: &mut ChaCha8Rng| views[rng.random_range(0..views.len())];
    let states: Vec<&[f32]> = (0..STATES).map(|_| state_of(pick(rng), slot)).collect();
    let mut centred = DMatrix::from_fn(STATES, STATE, |row, at| f64::from(states[row][at]));
    for mut column in centred.column_iter_mut() {
        column.add_scalar_mut(-column.mean());
    }
    let identity = DMatrix::<f64>::identity(STATE, STATE);
    let covariance = centred.tr_mul(&centred) / STATES as f64 + RIDGE * &identity;
    let diverged = || Error::invalid("the networks' training has diverged");
    let inverse = covariance.clone().try_inverse().ok_or_else(diverged)?;
    let regression = inverse * centred.transpose() / STATES as f64;

    let mut metric = DMatrix::zeros(STATE, STATE);
    for _ in 0..PROBES {
        let (others, action) = (pick(rng), rng.random_range(0..task.actions.total));
        let (before, after) = (
            &others[..slot * STATE],
            &others[(slot + 1) * STATE..task.slots() * STATE],
        );
        let inputs: Vec<&[f32]> = states.iter().flat_map(|own| [before, own, after]).collect();
        let slopes = &regression * predict(task, networks, inputs.concat(), action)?;
        metric += &slopes * slopes.transpose() / PROBES as f64;
    }
    let plain = MEMORY_SHARE * metric.dot(&covariance) / covariance.trace();
    let factor = (metric + (plain + 1e-12) * identity).cholesky();
    let factor = factor.ok_or_else(diverged)?.l();
    Ok(SMatrix::from_fn(|row, column| factor[(column, row)] as f32))
}

/// The scaled payoffs and the probabilities of the joint observations, for each row of joint `states`.
fn predict(
    task: &LearningTask,
    networks: &Networks,
    states: Vec<f32>,
    action: usize,
) -> Result<DMatrix<f64>> {
    let actions = indices(std::iter::repeat_n(action, STATES))?;
    let outputs = (networks.supervisor).batch(&actions, &rows(states, task.slots() * STATE)?)?;
    let (mut outputs, width) = (values(&outputs)?, outputs.dim(1)?);
    for row in outputs.chunks_exact_mut(width) {
        softmax(&mut row[task.payoffs()..]);
    }
    Ok(DMatrix::from_row_slice(STATES, width, &outputs).cast())
}
