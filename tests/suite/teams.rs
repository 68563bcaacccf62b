//! Solving, evaluating, saving and running teams.

use std::path::Path;
use std::time::Duration;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use pga_pomdp::controller::{self, Evaluation};
use pga_pomdp::format::{ModelOptions, PolicyFile, SavedPolicy, read_model};
use pga_pomdp::model::{ALL, Agent, Model, ModelBuilder, Steps};
use pga_pomdp::pga::Projection;
use pga_pomdp::search::{self, Method, Observer, Options, Solution, Status, Stop};
use pga_pomdp::team::{self, CommonSignal, Sharing, TeamPolicy};

use super::brute_force::{all_totals, best_deterministic, best_lottery};
use super::random_team::{Sizes, random_team};
use super::support::{parse, shared_folder};

pub fn problem(name: &str) -> Model {
    read_model(format!("problems/{name}.dpomdp"), &ModelOptions::default()).unwrap()
}

pub fn public(
    shared: &Path,
    name: &str,
    horizon: Option<usize>,
    discount: f64,
    delay: Option<usize>,
) -> Model {
    let options = ModelOptions {
        horizon,
        discount: Some(discount),
        delay,
        ..ModelOptions::default()
    };
    read_model(shared.join("models").join(name), &options).unwrap()
}

pub fn totals(evaluation: &Evaluation) -> Vec<f64> {
    [evaluation.value]
        .into_iter()
        .chain(evaluation.costs.iter().map(|cost| cost.value))
        .collect()
}

/// Solves, and requires that the report, the saved file and the joint controller all agree.
#[track_caller]
pub fn solve(model: &Model, options: &Options) -> Solution<TeamPolicy> {
    let solution = team::solve(model, options).unwrap();
    let json = SavedPolicy::new(model, solution.policy.clone())
        .unwrap()
        .to_json()
        .unwrap();
    let saved = PolicyFile::parse(json).unwrap().policy(model).unwrap();
    let saved = saved.team().unwrap().clone();
    let evaluation = team::evaluate(model, &saved).unwrap();
    let joint = controller::evaluate(model, &saved.to_controller(model).unwrap()).unwrap();
    let report = &solution.report;
    let reported: Vec<f64> = [report.value]
        .into_iter()
        .chain(report.costs.iter().map(|c| c.value))
        .collect();
    assert_relative_eq!(
        totals(&evaluation)[..],
        reported[..],
        epsilon = 1e-8,
        max_relative = 1e-10
    );
    assert_relative_eq!(
        totals(&joint)[..],
        reported[..],
        epsilon = 1e-8,
        max_relative = 1e-10
    );
    assert_eq!(
        evaluation.is_feasible(model),
        report.status == Status::Feasible
    );
    solution
}

pub fn until(target: f64) -> Options {
    Options {
        target: Some(target),
        ..Options::default()
    }
}

#[test]
fn the_common_signal_is_found() {
    let signal = CommonSignal::of(&random_team(0, &Sizes::TRIO, 0));
    assert_eq!(
        (signal.count(), signal.of_agent(1), signal.of_agent(2)),
        (2, &[1, 0][..], &[0, 1, 1][..])
    );
    let counts =
        ["team-tiger", "cards", "channel"].map(|name| CommonSignal::of(&problem(name)).count());
    assert_eq!(counts, [1, 4, 3]);
}

#[test]
fn random_teams_reach_the_best_lottery_and_the_best_deterministic_policy() {
    for seed in 0..18 {
        let model = random_team(
            seed,
            if seed % 2 == 0 {
                &Sizes::PAIR
            } else {
                &Sizes::TRIO
            },
            seed as usize % 3,
        );
        let all = all_totals(&model);
        let Some(optimum) = best_lottery(&model, &all) else {
            assert_ne!(
                solve(&model, &Options::default()).report.status,
                Status::Feasible
            );
            continue;
        };
        let report = solve(&model, &until(optimum - 1e-6)).report;
        assert_eq!(report.status, Status::Feasible);
        assert_abs_diff_eq!(report.value, optimum, epsilon = 1e-4);
        assert!(report.bound.unwrap() >= optimum - 1e-7);
        if let Some(best) = best_deterministic(&model, &all) {
            let solution = solve(
                &model,
                &Options {
                    deterministic: true,
                    ..Options::default()
                },
            );
            assert!(
                solution.policy.is_deterministic() && solution.report.status == Status::Feasible
            );
            assert_abs_diff_eq!(solution.report.value, best, epsilon = 1e-4);
        }
    }
}

#[test]
fn an_impossible_budget_is_proven_so() {
    let model = problem("channel").with_budget("energy", -1.0).unwrap();
    let report = solve(&model, &Options::default()).report;
    assert_eq!(
        (report.status, report.bound, report.costs[0].value),
        (Status::Infeasible, None, 0.0)
    );
    let least = solve(
        &model.with_budget("energy", 0.0).unwrap(),
        &Options::default(),
    )
    .report;
    assert_eq!((least.status, least.value), (Status::Feasible, 0.0));
}

#[test]
fn a_seed_gives_one_result_on_any_number_of_threads() {
    let model = random_team(5, &Sizes::PAIR, 1)
        .with_horizon(3)
        .unwrap()
        .with_budget("cost-0", 1.2)
        .unwrap();
    let on = |threads| {
        solve(
            &model,
            &Options {
                threads: Some(threads),
                seed: 3,
                ..Options::default()
            },
        )
        .policy
    };
    assert_eq!(on(1), on(3));
}

#[test]
fn the_limit_on_private_states_is_kept() {
    let model = problem("team-tiger")
        .with_horizon(3)
        .unwrap()
        .with_discount(1.0)
        .unwrap();
    let with = |nodes| {
        solve(
            &model,
            &Options {
                nodes: Some(nodes),
                ..Options::default()
            },
        )
    };
    assert_eq!((with(1).policy.width(), with(1).report.value), (1, -6.0));
    assert!(with(2).policy.width() <= 2);
    assert_abs_diff_eq!(with(3).report.value, 5.1908125, epsilon = 1e-9);
}

#[test]
fn a_stopped_solve_keeps_what_it_was_given() {
    struct Impatient;
    impl Observer for Impatient {
        fn interrupted(&self) -> bool {
            true
        }
    }
    let model = problem("team-tiger");
    let good = solve(&model, &until(13.448));
    let again =
        team::solve_with(&model, &Options::default(), Some(&good.policy), &Impatient).unwrap();
    assert_eq!(
        (again.report.stop, again.report.value),
        (Stop::Interrupted, good.report.value)
    );
    let no_time = Options {
        time_limit: Some(Duration::ZERO),
        ..Options::default()
    };
    assert_eq!(solve(&model, &no_time).report.stop, Stop::TimeLimit);
}

#[test]
fn a_random_start_is_improved_and_can_be_made_deterministic() {
    let model = random_team(1, &Sizes::PAIR, 1);
    let optimum = best_lottery(&model, &all_totals(&model)).unwrap();
    for projection in [Projection::Reduced, Projection::Full, Projection::Nonlinear] {
        let options = Options {
            method: Method::Textbook,
            projection: Some(projection),
            ..Options::default()
        };
        let textbook = solve(&model, &options);
        assert!(
            textbook.report.status == Status::Feasible && textbook.report.value > optimum - 1.5
        );
        let from =
            |options| team::solve_with(&model, &options, Some(&textbook.policy), &()).unwrap();
        assert_abs_diff_eq!(
            from(until(optimum - 1e-6)).report.value,
            optimum,
            epsilon = 1e-4
        );
        assert!(
            from(Options {
                deterministic: true,
                ..until(optimum - 1.5)
            })
            .policy
            .is_deterministic()
        );
    }
}

#[test]
fn extreme_horizons_and_discounts_are_solved() {
    let tiger = problem("team-tiger");
    let long = tiger
        .with_discount(1.0)
        .unwrap()
        .with_horizon(5000)
        .unwrap();
    assert!(solve(&long, &until(8600.0)).report.value >= 8600.0);
    for model in [
        tiger.with_horizon(1).unwrap(),
        tiger.with_discount(0.0).unwrap(),
    ] {
        assert_eq!(solve(&model, &Options::default()).report.value, -2.0);
    }
    let patient = team::solve(&tiger.with_discount(0.9999).unwrap(), &until(17_000.0)).unwrap();
    assert!(patient.report.value >= 17_000.0);
}

#[test]
fn a_constant_added_to_the_reward_or_its_sense_changes_nothing() {
    let text = include_str!("../../problems/team-tiger.dpomdp");
    for (sign, shift) in [(1.0, 1e5), (-1.0, 0.0)] {
        let changed = text.lines().map(|line| match line.rsplit_once(':') {
            Some((steps, value)) if line.starts_with("R:") => {
                format!(
                    "{steps}: {}\n",
                    sign * value.trim().parse::<f64>().unwrap() + shift
                )
            }
            Some(("values", _)) if sign < 0.0 => "values: cost\n".to_owned(),
            _ => format!("{line}\n"),
        });
        let model = parse(changed.collect::<String>())
            .with_discount(1.0)
            .unwrap()
            .with_horizon(9)
            .unwrap();
        let optimum = sign * 3.0 * 5.1908125 + 9.0 * shift;
        let report = solve(
            &model,
            &Options {
                gap: 0.0,
                ..until(optimum - sign * 1e-6)
            },
        )
        .report;
        assert_abs_diff_eq!(report.value, optimum, epsilon = 1e-6);
        assert!(sign * (report.bound.unwrap() - optimum) >= 0.0);
    }
}

#[test]
fn sharing_sooner_is_worth_more_and_at_once_is_centralised() {
    let base = problem("team-tiger").with_horizon(4).unwrap();
    let value = |model: &Model| solve(model, &Options::default()).report.value;
    let [at_once, late] = [0, 1].map(|delay| value(&Sharing::new(&base, delay).model().unwrap()));
    let refusal = search::solve(&base, &Options::default()).unwrap_err();
    assert!(refusal.to_string().contains("team::solve"));
    let central = pga_pomdp::bound::upper_bound(&base, &[], 10_000_000).unwrap();
    assert_abs_diff_eq!(at_once, central, epsilon = 1e-3);
    assert!(at_once > late + 1.0 && late > value(&base) + 1.0);
}

#[test]
#[ignore = "needs PGA_SHARED"]
fn public_models_reach_their_reference_values() {
    let shared = shared_folder();
    let table = std::fs::read_to_string(shared.join("suite/teams.tsv")).unwrap();
    for line in table.lines().skip(1) {
        let fields: Vec<&str> = line.split('\t').collect();
        let model = public(
            &shared,
            fields[0],
            fields[1].parse().ok(),
            fields[2].parse().unwrap(),
            fields[3].parse().ok(),
        );
        let (value, sign) = (fields[4].parse::<f64>().unwrap(), model.sense().sign());
        // A limit keeps the search going where it would stall below the best known value.
        let options = Options {
            time_limit: Some(Duration::from_secs(120)),
            ..until(value - sign * 1e-4 * value.abs())
        };
        let report = solve(&model, &options).report;
        assert!(
            sign * (report.value - value) >= -1e-4 * value.abs(),
            "{line}: {}",
            report.value
        );
        assert!(
            sign * (report.bound.unwrap() - value) >= -1e-4 * value.abs(),
            "{line}"
        );
    }
}

#[test]
fn many_agents_get_plans_of_a_size_that_can_be_searched() {
    let each = |line: &str| format!("{line}\n").repeat(7);
    let (actions, observations) = (each("2"), each("2"));
    let model = parse(format!(
        "agents: 7\ndiscount: 1\nhorizon: 3\nstates: 2\nstart:\nuniform\nactions:\n{actions}observations:\n{observations}\
         T: * :\nuniform\nO: * :\nuniform\nR: 0 : 0 : * : * : 2\nR: 127 : 1 : * : * : 4\n"
    ));
    let report = solve(&model, &until(5.999)).report;
    assert!(report.value >= 5.999 && report.nodes <= 2, "{report:?}");
}

/// Each of six agents hears the state right seven times in ten, and the team earns the square of its share
/// of right guesses. Guessing the last sound earns 2.6 in five steps; that takes two nodes, and more takes three.
#[test]
fn six_agents_learn_to_weigh_several_observations() {
    let agents = (0..6).map(|agent| Agent::new(agent.to_string(), 2, 2));
    let mut builder = ModelBuilder::team(2, agents.collect()).unwrap();
    builder.discount(1.0).horizon(5);
    for (state, joint) in (0..2).flat_map(|state| (0..64_usize).map(move |joint| (state, joint))) {
        let right = (joint ^ (63 * (1 - state))).count_ones() as i32;
        builder
            .transition(ALL, state, state, 0.9)
            .transition(ALL, state, 1 - state, 0.1);
        builder.observation(
            ALL,
            state,
            joint,
            0.7_f64.powi(right) * 0.3_f64.powi(6 - right),
        );
        builder.reward(Steps::new(joint, state), (f64::from(right) / 6.0).powi(2));
    }
    let report = solve(&builder.build().unwrap(), &until(2.71)).report;
    assert!(report.value >= 2.71, "{report:?}");
}
