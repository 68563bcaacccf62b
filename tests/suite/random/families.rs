//! Small problems whose reward no local step finds. With no option given, the gap must close.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use pga_pomdp::model::{ALL, ModelBuilder, Steps};
use pga_pomdp::{Model, Options, Status};

use super::seeds::{Fault, check_seeds};

const CLOSED_GAP: f64 = 1e-3;
const EFFORT: &str = "effort";

/// Starts in state 0 of `states`, with a discount that leaves most of a reward `distance` steps away.
fn start(states: usize, actions: usize, observations: usize, distance: usize) -> ModelBuilder {
    let mut builder = ModelBuilder::new(states, actions, observations).unwrap();
    builder
        .budget(EFFORT, f64::INFINITY)
        .discount(1.0 - 0.3 / distance as f64)
        .start((0..states).map(|state| f64::from(state == 0)).collect());
    builder
}

/// A slippery corridor. Resting at its start pays a little, and at its far end much. Only the two
/// ends can be told from the rest.
fn distant_reward(rng: &mut ChaCha8Rng) -> (ModelBuilder, f64) {
    let (last, slip) = (rng.random_range(20..400), rng.random_range(0.0..0.2));
    let (rest, back, forward) = (0, 1, 2);
    let mut builder = start(last + 1, 3, 3, last);
    for cell in 0..=last {
        builder.transition(rest, cell, cell, 1.0);
        builder.transition(back, cell, cell.saturating_sub(1), 1.0);
        builder.transition(forward, cell, cell, if cell < last { slip } else { 1.0 });
        if cell < last {
            builder.transition(forward, cell, cell + 1, 1.0 - slip);
        }
        for action in 0..3 {
            builder.observation(
                action,
                cell,
                usize::from(cell > 0) + usize::from(cell == last),
                1.0,
            );
        }
    }
    builder
        .reward(Steps::new(rest, 0), 0.1)
        .reward(Steps::new(rest, last), 1.0);
    builder.cost(EFFORT, Steps::new(forward, ALL), 1.0);
    (builder, last as f64)
}

/// One of several doors at the right end of a hall hides the prize. A sign at the left end tells which.
fn clue(rng: &mut ChaCha8Rng) -> (ModelBuilder, f64) {
    let (doors, to_sign, to_doors) = (
        rng.random_range(2..5),
        rng.random_range(2..12),
        rng.random_range(1..8),
    );
    let cells = to_sign + to_doors + 1;
    let (left, ended) = (0, doors * cells);
    let mut builder = start(ended + 1, 2 + doors, 1 + doors, 2 * cells);
    let begins = |state: usize| state < ended && state % cells == to_sign;
    builder.start(
        (0..=ended)
            .map(|state| f64::from(begins(state)) / doors as f64)
            .collect(),
    );
    for state in 0..=ended {
        let (prize, cell) = (state / cells, state % cells);
        for action in 0..2 + doors {
            let next = match action {
                _ if state == ended => ended,
                0 => state - usize::from(cell > 0),
                1 => state + usize::from(cell + 1 < cells),
                _ if cell + 1 < cells => state,
                door => {
                    builder.reward(
                        Steps::new(action, state),
                        if door - 2 == prize { 1.0 } else { -1.0 },
                    );
                    ended
                }
            };
            builder.transition(action, state, next, 1.0);
            builder.observation(
                action,
                state,
                if cell == 0 && state < ended {
                    1 + prize
                } else {
                    0
                },
                1.0,
            );
        }
    }
    builder.cost(EFFORT, Steps::new(left, ALL), 1.0);
    (builder, to_sign as f64)
}

/// A combination lock that shows nothing. A wrong key resets it, and key 0 pays a little at the start.
fn lock(rng: &mut ChaCha8Rng) -> (ModelBuilder, f64) {
    let (length, keys) = (rng.random_range(8..250), rng.random_range(3..6));
    let mut builder = start(length + 1, keys, 1, length);
    for state in 0..=length {
        let right = rng.random_range(usize::from(state == 0)..keys);
        for key in 0..keys {
            let next = if state == length {
                length
            } else {
                (state + 1) * usize::from(key == right)
            };
            builder
                .transition(key, state, next, 1.0)
                .observation(key, state, 0, 1.0);
            builder.cost(EFFORT, Steps::new(key, state), f64::from(key > 0));
        }
    }
    builder
        .reward(Steps::new(0, 0), 0.05)
        .reward(Steps::new(ALL, length), 1.0);
    (builder, 0.5 * length as f64)
}

/// A plant rarely raises one of several alarms, once. Each needs its own sequence of actions at once,
/// or the plant is lost.
fn rare_event(rng: &mut ChaCha8Rng) -> (ModelBuilder, f64) {
    let (alarms, steps, actions) = (rng.random_range(1..4), rng.random_range(2..7), 4);
    let chance = 10_f64.powf(rng.random_range(-6.0..-2.5));
    let lost = 1 + alarms * steps;
    let mut builder = start(lost + 1, actions, 1 + alarms, 20);
    let remedy: Vec<usize> = (0..lost).map(|_| rng.random_range(1..actions)).collect();
    for action in 0..actions {
        builder
            .transition(action, 0, 0, 1.0 - alarms as f64 * chance)
            .observation(action, 0, 0, 1.0);
        builder
            .transition(action, lost, lost, 1.0)
            .observation(action, lost, 0, 1.0);
        for (state, &remedy) in remedy.iter().enumerate().skip(1) {
            let (alarm, step) = ((state - 1) / steps, (state - 1) % steps);
            let next = if action != remedy {
                lost
            } else {
                (state + 1) * usize::from(step + 1 < steps)
            };
            builder.transition(action, state, next, 1.0);
            builder.observation(action, state, if step == 0 { 1 + alarm } else { 0 }, 1.0);
            if step == 0 {
                builder.transition(action, 0, state, chance);
            }
        }
        builder.cost(EFFORT, Steps::new(action, ALL), f64::from(action > 0));
    }
    builder
        .reward(Steps::new(0, 0), 1.0)
        .reward(Steps::new(ALL, lost), -0.005 / chance);
    (builder, 60.0 * chance * (alarms * steps) as f64)
}

/// `family` also gives about the effort of the best policy. Odd seeds get a budget of a part of that.
fn assert_gap_closes(name: &str, family: fn(&mut ChaCha8Rng) -> (ModelBuilder, f64)) {
    let draw = |seed: u64| {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let (builder, effort) = family(rng);
        let budget = if seed % 2 == 1 {
            effort * rng.random_range(0.2..0.8)
        } else {
            f64::INFINITY
        };
        let model = builder.build().unwrap();
        (model.with_budget(EFFORT, budget).unwrap(), ())
    };
    check_seeds(name, 4, draw, |model: &Model, ()| {
        let report = pga_pomdp::solve(model, &Options::default())
            .map_err(|error| Fault::Wrong(error.to_string()))?
            .report;
        let is_closed =
            report.status == Status::Feasible && report.gap().is_some_and(|gap| gap <= CLOSED_GAP);
        is_closed.then_some(()).ok_or_else(|| {
            let (status, value, bound) = (report.status, report.value, report.bound);
            Fault::Shortfall(format!(
                "{status:?} at {value} with the bound {bound:?}, after {:.1} s",
                report.seconds
            ))
        })
    });
}

#[test]
fn the_gap_closes_on_distant_rewards() {
    assert_gap_closes("distant", distant_reward);
}

#[test]
fn the_gap_closes_on_clues() {
    assert_gap_closes("clue", clue);
}

#[test]
fn the_gap_closes_on_locks() {
    assert_gap_closes("lock", lock);
}

#[test]
fn the_gap_closes_on_rare_events() {
    assert_gap_closes("rare", rare_event);
}
