//! An action that nobody would take changes nothing, however huge its penalty or its cost.

use pga_pomdp::model::{ALL, Model, ModelBuilder, Steps};
use pga_pomdp::{Options, Report, Status, Stop, solve};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// A machine that wears unseen, with random numbers and a budget on looking at it. A fourth action,
/// if it has a `(reward, cost)`, does nothing else.
fn machine(seed: u64, useless: Option<(f64, f64)>) -> Model {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let (wear, accuracy) = (rng.random_range(0.1..0.3), rng.random_range(0.85..1.0));
    let mut builder = ModelBuilder::new(2, 3 + usize::from(useless.is_some()), 2).unwrap();
    builder
        .discount(0.8)
        .start(vec![1.0, 0.0])
        .observation(ALL, ALL, ALL, 0.5);
    builder
        .transition(ALL, 0, 0, 1.0)
        .transition(ALL, 1, 1, 1.0);
    builder
        .transition(0, 0, 0, 1.0 - wear)
        .transition(0, 0, 1, wear);
    builder.transition(2, 1, 0, 1.0).transition(2, 1, 1, 0.0);
    for state in 0..2 {
        builder.observation(1, state, state, accuracy).observation(
            1,
            state,
            1 - state,
            1.0 - accuracy,
        );
    }
    builder.reward_table(0, vec![5.0, -rng.random_range(3.0..8.0)]);
    builder.reward(Steps::new(2, ALL), -rng.random_range(3.0..7.0));
    builder
        .budget("looks", rng.random_range(0.1..0.8))
        .cost("looks", Steps::new(1, ALL), 1.0);
    if let Some((reward, cost)) = useless {
        builder
            .reward(Steps::new(3, ALL), reward)
            .cost("looks", Steps::new(3, ALL), cost);
    }
    builder.build().unwrap()
}

fn solved(model: &Model) -> Report {
    solve(
        model,
        &Options {
            gap: 1e-3,
            threads: Some(1),
            ..Options::default()
        },
    )
    .unwrap()
    .report
}

#[test]
fn a_useless_action_changes_neither_the_status_the_value_nor_the_gap() {
    for seed in 0..4 {
        let plain = solved(&machine(seed, None));
        assert_eq!((plain.status, plain.stop), (Status::Feasible, Stop::Gap));
        for huge in [1e3, 1e6, 1e9, 1e12, 1e15] {
            for useless in [(-huge, 0.0), (-8.0, huge), (-huge, huge)] {
                let report = solved(&machine(seed, Some(useless)));
                let is_same = (report.status, report.stop) == (plain.status, plain.stop)
                    && (report.value - plain.value).abs() <= 1e-3 * plain.value.abs()
                    && report.costs[0].value <= report.costs[0].budget * (1.0 + 1.01e-8);
                assert!(
                    is_same,
                    "seed {seed}, {useless:?}: {report:?} for {plain:?}"
                );
            }
        }
    }
}
