//! Times the listing of a function with 100,000 reachable states and a million outcomes.
//!
//! `cargo bench --bench function`; `benches/from_function.py` does the same from Python.

use std::time::Instant;

use pga_pomdp::Result;
use pga_pomdp::model::function::{FunctionOptions, StepFunction, StepOutcomes, build_model};

const WIDTH: i32 = 400;
const HEIGHT: i32 = 250;
const RUNS: usize = 5;

/// A walk on a torus, with two actions of five outcomes each. Rewards depend on the next state.
struct Walk;

impl StepFunction for Walk {
    type State = (i32, i32);
    type Action = i32;
    type Observation = i32;

    fn start(&self) -> Vec<((i32, i32), f64)> {
        vec![((0, 0), 1.0)]
    }

    fn actions(&self) -> Vec<i32> {
        vec![-1, 1]
    }

    fn step(
        &self,
        &(x, y): &(i32, i32),
        &push: &i32,
        _: usize,
        outcomes: &mut StepOutcomes<(i32, i32), i32>,
    ) -> Result<()> {
        for (dx, dy) in [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)] {
            let (x, y) = (
                (x + dx + push).rem_euclid(WIDTH),
                (y + dy).rem_euclid(HEIGHT),
            );
            let outcome = outcomes.add(0.2, (x, y), (x + y) % 4);
            outcome
                .reward(f64::from(x % 10))
                .cost("fuel", f64::from(push > 0));
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let options = FunctionOptions {
        discount: Some(0.95),
        ..FunctionOptions::default()
    };
    let mut seconds = Vec::new();
    for _ in 0..RUNS {
        let started = Instant::now();
        let model = build_model(&Walk, &options)?.model;
        seconds.push(started.elapsed().as_secs_f64());
        assert_eq!(model.states(), 100_000);
    }
    seconds.sort_by(f64::total_cmp);
    println!(
        "from Rust: {:.3} s, the median of {RUNS} runs",
        seconds[RUNS / 2]
    );
    Ok(())
}
