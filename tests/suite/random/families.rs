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
fn the_gap_closes_on_locks() {
    assert_gap_closes("lock", lock);
}
