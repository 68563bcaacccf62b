//! `solve`, `evaluate` and their options, in Rust and in the command.

use pga_pomdp::model::Model;
use pga_pomdp::{ModelOptions, Options, Policy, Status, evaluate, read_model, solve};

use crate::suite::support::{json_of, pga};

const CORRIDOR: &str = "problems/corridor-6.cpomdp";

fn read(path: &str) -> Model {
    read_model(path, &ModelOptions::default()).unwrap()
}

#[test]
fn one_call_solves_one_agent_or_a_team() {
    for (path, is_team) in [
        ("problems/tiger.cpomdp", false),
        ("problems/cards.dpomdp", true),
    ] {
        let model = read(path);
        let solution = solve(&model, &Options::default()).unwrap();
        assert_eq!(solution.report.status, Status::Feasible);
        assert_eq!(matches!(solution.policy, Policy::Team(_)), is_team);
        assert_eq!(
            evaluate(&model, &solution.policy).unwrap().value,
            solution.report.value
        );
    }
}

#[test]
fn restarts_keep_the_best_seed_in_rust_and_in_the_command() {
    let options = |seed, restarts| Options {
        nodes: Some(3),
        patience: Some(1),
        seed,
        restarts,
        ..Options::default()
    };
    let model = read(CORRIDOR);
    let value = |seed, restarts| {
        solve(&model, &options(seed, restarts))
            .unwrap()
            .report
            .value
    };
    let best = (5..8).map(|seed| value(seed, 1)).fold(f64::MIN, f64::max);
    assert_eq!(value(5, 3), best);
    let arguments = format!("solve {CORRIDOR} --nodes 3 --patience 1 --seed 5 --restarts 3");
    assert_eq!(
        json_of(&arguments.split(' ').collect::<Vec<_>>())["value"],
        best
    );
    assert!(solve(&model, &options(0, 0)).is_err());
}

#[test]
fn a_poor_result_says_what_to_try() {
    let text =
        |arguments: &[&str]| String::from_utf8(pga(arguments).output().unwrap().stdout).unwrap();
    let small = text(&[
        "solve",
        "problems/tiger.cpomdp",
        "--nodes",
        "1",
        "--patience",
        "2",
    ]);
    assert!(
        small.contains("The gap is wide") && small.contains("more --nodes"),
        "{small}"
    );
    let impossible = text(&["solve", "problems/tiger.cpomdp", "--budget", "listens=-1"]);
    assert!(impossible.contains("Relax a budget"), "{impossible}");
}

#[test]
fn the_command_holds_a_compression_fixed() {
    let result = json_of(&[
        "solve",
        "problems/forgetting.dpomdp",
        "--private",
        "window:1",
    ]);
    assert_eq!(result["value"], 0.5);
    assert!(result.get("errors").is_some() && result["note"].is_string());
    let lone = pga(&["solve", "problems/forgetting.dpomdp", "--common", "history"]).output();
    assert_eq!(lone.unwrap().status.code(), Some(2));
}
