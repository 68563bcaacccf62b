//! A robot that crosses a map with obstacles, with a budget on crashes.

use petgraph::unionfind::UnionFind;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::matrix;
use crate::Result;
use crate::error::ensure;
use crate::model::{Model, ModelBuilder, Names, limits};

/// A robot with a heading crosses a square map from corner to corner, and earns 100 on arriving.
///
/// It can `step` one cell, `dash` two, or turn `left` or `right`, and its wheels slip. Three noisy
/// beams measure the free cells to its left, ahead and to its right, up to two. Touching a wall
/// leads to the state `crash`, which ends the run and counts towards the cost `crashes`. The state
/// `x3-y1-east` is column 3 and row 1, facing east.
#[derive(Clone, Debug, PartialEq)]
pub struct Robot {
    /// The side of the map, outer walls included. Default 10.
    pub size: usize,
    /// The probability that a cell is blocked. Default 0.1.
    pub obstacles: f64,
    /// The budget of `crashes`. Default 0.02.
    pub crashes: f64,
    /// Decides which cells are blocked. Default 0.
    pub seed: u64,
}

impl Default for Robot {
    fn default() -> Self {
        Self {
            size: 10,
            obstacles: 0.1,
            crashes: 0.02,
            seed: 0,
        }
    }
}

/// Clockwise, so that a turn to the right adds 1.
const HEADINGS: [&str; 4] = ["north", "east", "south", "west"];
const AHEAD: usize = 0;
const RIGHT: usize = 1;
const LEFT: usize = 3;

/// One way that an action may go: its probability, the cells entered one after another, each
/// relative to the heading, and the turn.
type Motion = (f64, &'static [usize], usize);

const ACTIONS: [(&str, &[Motion]); 4] = [
    (
        "step",
        &[
            (0.9, &[AHEAD], 0),
            (0.08, &[], 0),
            (0.01, &[AHEAD, LEFT], 0),
            (0.01, &[AHEAD, RIGHT], 0),
        ],
    ),
    (
        "dash",
        &[
            (0.81, &[AHEAD, AHEAD], 0),
            (0.15, &[AHEAD], 0),
            (0.02, &[AHEAD, AHEAD, LEFT], 0),
            (0.02, &[AHEAD, AHEAD, RIGHT], 0),
        ],
    ),
    ("left", &[(0.95, &[], LEFT), (0.05, &[], 0)]),
    ("right", &[(0.95, &[], RIGHT), (0.05, &[], 0)]),
];

/// The probability of each reading of one beam, `[free cells][reading]`.
const BEAM: [[f64; 3]; 3] = [[0.9, 0.1, 0.0], [0.05, 0.9, 0.05], [0.0, 0.1, 0.9]];
/// The observations are the readings of the three beams, and then the end of the run.
const READINGS: usize = 27;

/// The first states, both absorbing. Each cell then has one state for each heading.
const ENDS: [&str; 2] = ["goal", "crash"];
const GOAL: usize = 0;
const CRASH: usize = 1;

impl Robot {
    /// Builds the model: four states for each free cell, at a discount of 1 − 0.6/size.
    pub fn build(&self) -> Result<Model> {
        ensure!(self.size >= 4, "the map needs a side of at least 4 cells");
        ensure!(
            (0.0..1.0).contains(&self.obstacles),
            "the probability of an obstacle must be at least 0 and below 1, not {}",
            self.obstacles
        );
        let most = limits::STATES.check_product([self.size - 2, self.size - 2, HEADINGS.len()])?;
        let size = limits::Size {
            states: most,
            actions: ACTIONS.len(),
            // A row has up to four next states, and about ten readings.
            nonzeros: 14 * ACTIONS.len() * most,
            costs: 1,
        };
        size.check_with_copy()?;

        let map = FloorPlan::draw(self)?;
        let states = ENDS.len() + HEADINGS.len() * map.cells.len();
        let names: Names = (0..states).map(|state| map.name(state)).collect();
        let observations: Names = (0..READINGS)
            .map(|code| format!("beams-{}{}{}", code / 9, code / 3 % 3, code % 3))
            .chain(["ended".to_owned()])
            .collect();
        let mut builder = ModelBuilder::new(names, ACTIONS.map(|(name, _)| name), observations)?;
        let mut start = vec![0.0; states];
        start[ENDS.len()] = 1.0;
        builder
            .discount(1.0 - 0.6 / self.size as f64)
            .start(start)
            .budget("crashes", self.crashes);
        let sensor = matrix(states, READINGS + 1, |state| map.readings(state));
        for (action, (_, motions)) in ACTIONS.iter().enumerate() {
            let outcomes = |state| {
                let map = &map;
                motions
                    .iter()
                    .map(move |motion| (map.after(state, motion), motion.0))
            };
            let on_entering = |end: usize, amount: f64| {
                let paid = |state| {
                    let entries = outcomes(state).filter(|&(next, _)| next == end && state != end);
                    entries.fold(0.0, |sum, (_, probability)| sum + amount * probability)
                };
                (0..states).map(paid).collect()
            };
            builder.transition_matrix(action, matrix(states, states, outcomes));
            builder.observation_matrix(action, sensor.clone());
            builder.reward_table(action, on_entering(GOAL, 100.0));
            builder.cost_table("crashes", action, on_entering(CRASH, 1.0));
        }
        builder.build()
    }
}

/// The largest connected area of a random map. A cell is numbered x · size + y.
struct FloorPlan {
    size: usize,
    /// The free cells but the goal, from the nearest corner to the furthest.
    cells: Vec<usize>,
    /// The position of each free cell in `cells`. The goal's is one past the end.
    positions: Vec<Option<usize>>,
}

impl FloorPlan {
    fn draw(robot: &Robot) -> Result<Self> {
        let size = robot.size;
        let mut rng = ChaCha8Rng::seed_from_u64(robot.seed);
        let inside = |cell: usize| {
            [cell / size, cell % size]
                .iter()
                .all(|c| (1..size - 1).contains(c))
        };
        let free: Vec<bool> = (0..size * size)
            .map(|cell| inside(cell) && !rng.random_bool(robot.obstacles))
            .collect();
        let mut cells: Vec<usize> = (0..free.len()).filter(|&cell| free[cell]).collect();
        let mut areas = UnionFind::new(free.len());
        for &cell in &cells {
            for neighbour in [cell + 1, cell + size]
                .into_iter()
                .filter(|&next| free[next])
            {
                areas.union(cell, neighbour);
            }
        }
        let areas = areas.into_labeling();
        let mut extents = vec![0; free.len()];
        cells.iter().for_each(|&cell| extents[areas[cell]] += 1);
        let largest = (0..free.len()).max_by_key(|&area| extents[area]);
        cells.retain(|&cell| Some(areas[cell]) == largest);
        ensure!(
            cells.len() >= 2,
            "no two free cells of this map touch: ask for fewer obstacles, or another seed"
        );
        cells.sort_by_key(|cell| cell / size + cell % size);
        let mut positions = vec![None; free.len()];
        for (position, &cell) in cells.iter().enumerate() {
            positions[cell] = Some(position);
        }
        cells.pop();
        Ok(Self {
            size,
            cells,
            positions,
        })
    }

    /// The cell and the heading, unless the run has ended.
    fn pose(&self, state: usize) -> Option<(usize, usize)> {
        let index = state.checked_sub(ENDS.len())?;
        Some((self.cells[index / HEADINGS.len()], index % HEADINGS.len()))
    }

    fn name(&self, state: usize) -> String {
        let Some((cell, heading)) = self.pose(state) else {
            return ENDS[state].to_owned();
        };
        format!(
            "x{}-y{}-{}",
            cell / self.size,
            cell % self.size,
            HEADINGS[heading]
        )
    }

    /// The next cell in a direction, with its position, if it is free.
    fn beside(&self, cell: usize, direction: usize) -> Option<(usize, usize)> {
        let next =
            [cell + 1, cell + self.size, cell - 1, cell - self.size][direction % HEADINGS.len()];
        Some((next, self.positions[next]?))
    }

    fn after(&self, state: usize, &(_, path, turn): &Motion) -> usize {
        let Some((mut cell, heading)) = self.pose(state) else {
            return state;
        };
        let mut position = (state - ENDS.len()) / HEADINGS.len();
        for side in path {
            match self.beside(cell, heading + side) {
                None => return CRASH,
                Some((_, entered)) if entered == self.cells.len() => return GOAL,
                Some(next) => (cell, position) = next,
            }
        }
        ENDS.len() + HEADINGS.len() * position + (heading + turn) % HEADINGS.len()
    }

    fn readings(&self, state: usize) -> Vec<(usize, f64)> {
        let Some((cell, heading)) = self.pose(state) else {
            return vec![(READINGS, 1.0)];
        };
        let [left, ahead, right] = [LEFT, AHEAD, RIGHT].map(|side| {
            let first = self.beside(cell, heading + side);
            let second = first.and_then(|(cell, _)| self.beside(cell, heading + side));
            BEAM[usize::from(first.is_some()) + usize::from(second.is_some())]
        });
        (0..READINGS)
            .map(|code| (code, left[code / 9] * ahead[code / 3 % 3] * right[code % 3]))
            .filter(|(_, probability)| *probability > 0.0)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(map: &FloorPlan, name: &str) -> usize {
        let mut states = 0..ENDS.len() + HEADINGS.len() * map.cells.len();
        states.find(|&state| map.name(state) == name).expect(name)
    }

    #[test]
    fn moves_and_beams_follow_the_walls_of_an_empty_room() -> Result<()> {
        let robot = Robot {
            size: 5,
            obstacles: 0.0,
            ..Robot::default()
        };
        let map = FloorPlan::draw(&robot)?;
        let ends = |from: &str, action: usize| -> Vec<String> {
            let end = |motion| map.name(map.after(state(&map, from), motion));
            ACTIONS[action].1.iter().map(end).collect()
        };
        assert_eq!(
            ends("x1-y1-north", 0),
            ["x1-y2-north", "x1-y1-north", "crash", "x2-y2-north"]
        );
        assert_eq!(ends("x2-y3-east", 1), ["goal"; 4]);
        assert_eq!(ends("x1-y1-north", 2), ["x1-y1-west", "x1-y1-north"]);
        let readings = map.readings(state(&map, "x1-y2-north"));
        let likeliest = readings.iter().max_by(|a, b| a.1.total_cmp(&b.1));
        assert_eq!(
            likeliest.map(|&(code, _)| code),
            Some(3 + 2),
            "the beams read 0, 1 and 2"
        );
        assert_eq!(robot.build()?.states(), 2 + 4 * 8);
        Ok(())
    }

    #[test]
    fn the_goal_can_be_reached_from_every_cell_of_a_crowded_map() -> Result<()> {
        for seed in 0..20 {
            let map = FloorPlan::draw(&Robot {
                size: 14,
                obstacles: 0.4,
                seed,
                ..Robot::default()
            })?;
            let mut reached = vec![map.cells[0]];
            let mut walked = 0;
            while let Some(&cell) = reached.get(walked) {
                for (next, _) in (0..4).filter_map(|direction| map.beside(cell, direction)) {
                    if !reached.contains(&next) {
                        reached.push(next);
                    }
                }
                walked += 1;
            }
            assert_eq!(reached.len(), map.cells.len() + 1, "seed {seed}");
        }
        Ok(())
    }

    #[test]
    fn impossible_maps_are_refused() {
        for (size, obstacles) in [(3, 0.1), (usize::MAX, 0.1), (10, f64::NAN), (4, 0.999)] {
            assert!(
                Robot {
                    size,
                    obstacles,
                    ..Robot::default()
                }
                .build()
                .is_err()
            );
        }
    }
}
