//! What the passes over a plan share on one thread: the reward, the buffers, the random numbers and
//! the count of work.

use std::sync::Arc;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::guide::GuidedReward;
use super::plan::Stage;
use super::room::Room;
use crate::numeric::sparse::Accumulator;
use crate::team::dynamics::{JointOutcomes, TeamDynamics};
use crate::team::fixed_memory::FixedMemory;
use crate::team::occupancy::TeamOccupancy;
use crate::team::stopping::Stopped;

/// One thread's means of improving plans.
pub(super) struct PlanWorkspace<'a> {
    pub dynamics: &'a TeamDynamics,
    pub objective: Arc<GuidedReward>,
    /// The compressions, if they are held fixed.
    pub memory: Option<&'a FixedMemory>,
    pub room: Room,
    /// If set, the only agent whose rules the backward pass changes.
    pub sole_responder: Option<usize>,
    /// By how much a long splice may fall short and still get full passes.
    pub shortfall: Option<f64>,
    pub rng: ChaCha8Rng,
    /// Arithmetic done so far, roughly. It stands in for time wherever results must repeat.
    pub work: u64,
    pub stopped: Stopped<'a>,
    pub outcomes: JointOutcomes,
    pub sums: Accumulator,
}

impl<'a> PlanWorkspace<'a> {
    pub fn new(
        dynamics: &'a TeamDynamics,
        objective: Arc<GuidedReward>,
        rng: ChaCha8Rng,
        stopped: Stopped<'a>,
    ) -> Self {
        Self {
            dynamics,
            objective,
            memory: None,
            room: Room::default(),
            sole_responder: None,
            shortfall: None,
            rng,
            work: 0,
            stopped,
            outcomes: JointOutcomes::new(dynamics),
            sums: Accumulator::new(dynamics.states),
        }
    }

    /// Counts some arithmetic, and the overhead of a call.
    pub fn charge(&mut self, operations: usize) {
        self.work += operations as u64 + 200;
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.random::<f64>() < probability
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.rng.random_range(0..count)
    }

    /// A number from 1 to `most` whose logarithm is about uniform.
    pub fn up_to(&mut self, most: usize) -> usize {
        let drawn = (most as f64 + 1.0).powf(self.rng.random());
        (drawn as usize).clamp(1, most.max(1))
    }

    /// For each signal, what arrives with it. The private states of the result are edges.
    pub fn arrivals(&mut self, stage: &Stage) -> Vec<TeamOccupancy> {
        let dynamics = self.dynamics;
        let action = |nodes: &[usize]| stage.action(nodes, &dynamics.actions);
        let arrivals = self.outcomes.arrivals(dynamics, &stage.occupancy, action);
        let size = |arrived: &TeamOccupancy| 6 * arrived.entries() + 40 * arrived.masses().len();
        self.charge(arrivals.iter().map(size).sum());
        arrivals
    }

    /// The steps left at `step`.
    pub fn to_go(&self, step: usize) -> usize {
        self.dynamics.horizon.unwrap_or(usize::MAX) - step
    }

    /// The occupancy of the first stage.
    pub fn start(&self) -> Arc<TeamOccupancy> {
        Arc::new(TeamOccupancy::single(
            self.dynamics.agents(),
            &self.dynamics.start,
        ))
    }
}
