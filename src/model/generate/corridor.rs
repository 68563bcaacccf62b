//! A robot in a corridor, with a battery and a budget on collisions.

use super::matrix;
use crate::Result;
use crate::error::ensure;
use crate::model::{ALL, Model, ModelBuilder, Names, Steps, limits};

/// A robot carries a parcel along a corridor three lanes wide, and earns 100 at the far end.
///
/// It can `creep` one cell or `dash` two, and drifts sideways far more when it dashes. It can veer back
/// by a noisy wall sensor. Each move takes one unit of its battery, and `charge` takes a step to restore
/// two. Drifting out of an outer lane leads to the state `crash-left` or `crash-right`, which ends the
/// run and counts towards the cost `collisions`. The state `c2-left-b1` is cell 2, the left lane and
/// one unit of charge.
#[derive(Clone, Debug, PartialEq)]
pub struct Corridor {
    /// The number of cells. Default 6.
    pub length: usize,
    /// The capacity of the battery. Default 3.
    pub battery: usize,
    /// The budget of `collisions`. Default 0.02.
    pub collisions: f64,
}

impl Default for Corridor {
    fn default() -> Self {
        Self {
            length: 6,
            battery: 3,
            collisions: 0.02,
        }
    }
}

/// What an action does while there is charge for it.
struct Manoeuvre {
    name: &'static str,
    cells: usize,
    /// The probabilities of moving one lane left, of keeping the lane and of moving one lane right.
    drift: [f64; 3],
    charge: isize,
}

const ACTIONS: [Manoeuvre; 5] = [
    Manoeuvre {
        name: "creep",
        cells: 1,
        drift: [0.02, 0.96, 0.02],
        charge: -1,
    },
    Manoeuvre {
        name: "dash",
        cells: 2,
        drift: [0.15, 0.7, 0.15],
        charge: -1,
    },
    Manoeuvre {
        name: "veer-left",
        cells: 0,
        drift: [0.9, 0.1, 0.0],
        charge: -1,
    },
    Manoeuvre {
        name: "veer-right",
        cells: 0,
        drift: [0.0, 0.1, 0.9],
        charge: -1,
    },
    Manoeuvre {
        name: "charge",
        cells: 0,
        drift: [0.0, 1.0, 0.0],
        charge: 2,
    },
];

const LANES: [&str; 3] = ["left", "middle", "right"];

/// The first states. The other three lead to `stopped`, so that each is paid for once.
const ENDS: [&str; 4] = ["stopped", "delivered", "crash-left", "crash-right"];
const STOPPED: usize = 0;
const DELIVERED: usize = 1;
const CRASH_LEFT: usize = 2;
const CRASH_RIGHT: usize = 3;

/// The wall sensor's readings with charge left, the same with none, and the end of the run.
const OBSERVATIONS: [&str; 7] = [
    "wall-left",
    "clear",
    "wall-right",
    "wall-left-empty",
    "clear-empty",
    "wall-right-empty",
    "stopped",
];
/// `[lane][reading]`
const SENSOR: [[f64; 3]; 3] = [[0.8, 0.2, 0.0], [0.1, 0.8, 0.1], [0.0, 0.2, 0.8]];

/// Any state but the ends.
#[derive(Clone, Copy)]
struct CorridorState {
    cell: usize,
    lane: usize,
    charge: usize,
}

impl Corridor {
    /// Builds the model: 3 · length · (battery + 1) + 4 states, at a discount of 1 − 1/(2 · length).
    pub fn build(&self) -> Result<Model> {
        ensure!(
            self.length > 0 && self.battery > 0,
            "the corridor needs at least one cell and one unit of battery"
        );
        let states = ENDS.len()
            + limits::STATES.check_product([
                self.length,
                LANES.len(),
                self.battery.saturating_add(1),
            ])?;
        let size = limits::Size {
            states,
            actions: ACTIONS.len(),
            nonzeros: 2 * LANES.len() * ACTIONS.len() * states,
            costs: 1,
        };
        size.check_with_copy()?;
        let mut start = vec![0.0; states];
        start[self.state(CorridorState {
            cell: 0,
            lane: 1,
            charge: self.battery,
        })] = 1.0;

        let names: Names = (0..states).map(|state| self.name(state)).collect();
        let mut builder =
            ModelBuilder::new(names, ACTIONS.map(|action| action.name), OBSERVATIONS)?;
        builder
            .discount(1.0 - 0.5 / self.length as f64)
            .start(start);
        for (index, action) in ACTIONS.iter().enumerate() {
            builder.transition_matrix(
                index,
                matrix(states, states, |state| self.step(action, state)),
            );
            builder.observation_matrix(
                index,
                matrix(states, OBSERVATIONS.len(), |next| self.sense(next)),
            );
        }
        let reaching = |state| Steps::new(ALL, ALL).reaching(state);
        builder
            .reward(reaching(DELIVERED), 100.0)
            .budget("collisions", self.collisions);
        builder.cost("collisions", reaching(CRASH_LEFT), 1.0).cost(
            "collisions",
            reaching(CRASH_RIGHT),
            1.0,
        );
        builder.build()
    }

    fn robot(&self, state: usize) -> Option<CorridorState> {
        let index = state.checked_sub(ENDS.len())?;
        let (place, charge) = (index / (self.battery + 1), index % (self.battery + 1));
        Some(CorridorState {
            cell: place / LANES.len(),
            lane: place % LANES.len(),
            charge,
        })
    }

    fn state(&self, robot: CorridorState) -> usize {
        ENDS.len() + (robot.cell * LANES.len() + robot.lane) * (self.battery + 1) + robot.charge
    }

    fn name(&self, state: usize) -> String {
        match self.robot(state) {
            Some(CorridorState { cell, lane, charge }) => {
                format!("c{cell}-{}-b{charge}", LANES[lane])
            }
            None => ENDS[state].to_owned(),
        }
    }

    fn step(&self, action: &Manoeuvre, state: usize) -> Vec<(usize, f64)> {
        let Some(robot) = self.robot(state) else {
            return vec![(STOPPED, 1.0)];
        };
        let Some(charge) = robot.charge.checked_add_signed(action.charge) else {
            return vec![(state, 1.0)];
        };
        let cell = robot.cell + action.cells;
        let arrival = |drift: usize| match (robot.lane + drift).checked_sub(1) {
            None => CRASH_LEFT,
            Some(lane) if lane == LANES.len() => CRASH_RIGHT,
            Some(_) if cell >= self.length => DELIVERED,
            Some(lane) => self.state(CorridorState {
                cell,
                lane,
                charge: charge.min(self.battery),
            }),
        };
        (0..).map(arrival).zip(action.drift).collect()
    }

    fn sense(&self, state: usize) -> Vec<(usize, f64)> {
        let Some(robot) = self.robot(state) else {
            return vec![(OBSERVATIONS.len() - 1, 1.0)];
        };
        let first = if robot.charge == 0 { LANES.len() } else { 0 };
        (first..).zip(SENSOR[robot.lane]).collect()
    }
}
