//! The search over partial prescriptions: its bounds, and the optima that it proves.

use approx::assert_abs_diff_eq;
use pga_pomdp::model::{ALL, Agent, ModelBuilder, Steps};
use pga_pomdp::search::{Options, Stop};
use pga_pomdp::team::compression::{Belief, Merge, Window};
use pga_pomdp::team::{self, Program};

use crate::suite::brute_force::{all_totals, best_lottery};
use crate::suite::random_team::{Sizes, random_team};
use crate::suite::teams::{problem, solve};

const SILENT: Sizes = Sizes(&[(2, &[0, 0]), (2, &[0, 0])]);

#[test]
fn no_bound_is_ever_below_brute_force_and_the_gap_closes() {
    for seed in 0..24 {
        let (sizes, horizon) =
            [(&Sizes::PAIR, 2), (&Sizes::TRIO, 2), (&SILENT, 3)][seed as usize % 3];
        let model = random_team(seed, sizes, seed as usize % 2)
            .with_horizon(horizon)
            .unwrap();
        let model = model
            .with_budget("cost-0", 0.45 * horizon as f64)
            .unwrap_or(model);
        let solution = solve(&model, &Options::default());
        assert_eq!(solution.report.stop, Stop::Gap, "seed {seed}");
        if let Some(optimum) = best_lottery(&model, &all_totals(&model)) {
            let mut bounds = solution
                .history
                .iter()
                .filter_map(|progress| progress.bound);
            assert!(bounds.all(|bound| bound >= optimum - 1e-7), "seed {seed}");
            assert_abs_diff_eq!(solution.report.value, optimum, epsilon = 1e-4);
        }
    }
}

/// The optimum is that of the MADP toolbox's database.
#[test]
fn the_tiger_for_two_is_solved_beyond_what_can_be_listed() {
    let model = problem("team-tiger")
        .with_discount(1.0)
        .unwrap()
        .with_horizon(6)
        .unwrap();
    let report = Program::new(&Merge::LOSSLESS, &Belief)
        .solve(&model)
        .unwrap()
        .report;
    assert_abs_diff_eq!(report.value, 10.381625, epsilon = 1e-6);
    assert_abs_diff_eq!(report.bound.unwrap(), report.value, epsilon = 1e-7);
    let window = Program::new(&Window(1), &Belief)
        .solve(&model)
        .unwrap()
        .report;
    assert!(window.value < 0.0 && window.errors.is_none() && window.bound.unwrap() >= report.value);
}

/// Sharing with a delay of one step is worth 32.772, and a known policy 13.448.
#[test]
fn without_a_horizon_the_bound_beats_delayed_sharing() {
    let report = team::solve(&problem("team-tiger"), &Options::default())
        .unwrap()
        .report;
    assert!(
        (13.448..32.77).contains(&report.bound.unwrap()),
        "{report:?}"
    );
}

#[test]
fn a_reward_behind_many_exact_moves_is_found() {
    for (length, seen) in [(45, 46), (30, 1)] {
        let agents = (0..2).map(|agent| Agent::new(agent.to_string(), 2, seen));
        let mut builder = ModelBuilder::team(length + 1, agents.collect()).unwrap();
        builder
            .discount(0.99)
            .start((0..=length).map(|state| f64::from(state == 0)).collect());
        builder
            .reward(Steps::new(ALL, length), 1.0)
            .transition(ALL, length, length, 1.0);
        for state in 0..=length {
            builder.observation(ALL, state, state % seen * (seen + 1), 1.0);
        }
        for (state, action) in
            (0..length).flat_map(|state| (0..4).map(move |action| (state, action)))
        {
            let is_right = action == (state * state / 3 + state / 2) % 4;
            builder.transition(action, state, if is_right { state + 1 } else { 0 }, 1.0);
        }
        let report = team::solve(&builder.build().unwrap(), &Options::default())
            .unwrap()
            .report;
        assert_abs_diff_eq!(
            report.value,
            100.0 * 0.99_f64.powi(length as i32),
            epsilon = 1e-6
        );
    }
}
