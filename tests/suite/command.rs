//! The `pga` command, as a user runs it.

use std::process::Stdio;

use approx::assert_relative_eq;

use super::support::{json_of, pga};

const TIGER: &str = "problems/tiger.cpomdp";
const ROADS: &str = "problems/two-roads.cpomdp";
const POLICY: &str = "tests/data/controller-v1.json";

#[track_caller]
fn assert_fails(arguments: &[&str], status: i32, expected: &str) {
    let output = pga(arguments).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{message}");
    assert!(
        message.contains(expected) && output.stdout.is_empty(),
        "`{message}` lacks `{expected}`"
    );
}

fn text_of(arguments: &[&str]) -> String {
    String::from_utf8(pga(arguments).output().unwrap().stdout).unwrap()
}

#[test]
fn convert_writes_the_model_with_its_options_applied() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("short.cpomdp");
    let file = file.to_str().unwrap();
    json_of(&[
        "convert",
        TIGER,
        "--horizon",
        "7",
        "--cost-below",
        "-1",
        "--budget",
        "low-reward=inf",
        "-o",
        file,
    ]);
    let sizes = json_of(&["check", file]);
    assert_eq!(
        [
            &sizes["agents"],
            &sizes["states"],
            &sizes["actions"],
            &sizes["horizon"]
        ],
        [1, 2, 3, 7]
    );
    assert_eq!(sizes["costs"][0]["budget"], 12.0);
    assert_eq!(
        sizes["costs"][1],
        serde_json::json!({"name": "low-reward", "budget": null})
    );
}

#[test]
fn evaluate_takes_its_defaults_from_the_policy() {
    let evaluation = json_of(&["evaluate", TIGER, POLICY]);
    assert_relative_eq!(
        evaluation["value"].as_f64().unwrap(),
        -4.25,
        epsilon = 1e-12
    );
    assert_eq!(evaluation["costs"][0]["budget"], 1.5);
    assert_relative_eq!(
        json_of(&["evaluate", TIGER, POLICY, "--discount", "1"])["value"]
            .as_f64()
            .unwrap(),
        -7.5,
        epsilon = 1e-12
    );
    assert!(
        text_of(&["evaluate", TIGER, POLICY, "--budget", "listens=0.75"])
            .contains("1, OVER its budget of 0.75 by 0.25")
    );
}

#[test]
fn failures_have_their_exit_status_and_leave_standard_output_empty() {
    assert_fails(
        &["check", "no-such-file", "--json"],
        1,
        "error: no-such-file: ",
    );
    assert_fails(
        &["check", "problems/tiger.costs"],
        1,
        "problems/tiger.costs:3: `states:` is missing",
    );
    assert_fails(
        &["check", TIGER, "--budget", "listens"],
        2,
        "expected NAME=VALUE",
    );
    assert_fails(
        &["check", TIGER, "--horizon", "1000000000000"],
        1,
        "too many steps in the horizon",
    );
    assert_fails(
        &["evaluate", "problems/machine.cpomdp", POLICY],
        1,
        "controller-v1.json: the policy was made for another model",
    );
    assert_fails(
        &["evaluate", TIGER, POLICY, "--horizon", "3"],
        1,
        "made for 2 steps",
    );
    assert_fails(&["evaluate", TIGER, TIGER], 1, "not a policy file");
    assert_fails(
        &[
            "generate",
            "rock-sample",
            "--rocks",
            "99",
            "-o",
            "unwritten",
        ],
        1,
        "too many states",
    );
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = pga(&["completions", "bash"])
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn solve_saves_the_policy_that_it_reports() {
    let folder = tempfile::tempdir().unwrap();
    let (policy, trace) = (
        folder.path().join("policy.json"),
        folder.path().join("trace.json"),
    );
    let (policy, trace) = (policy.to_str().unwrap(), trace.to_str().unwrap());
    let report = json_of(&[
        "solve",
        ROADS,
        "--budget",
        "accidents=0.2",
        "-o",
        policy,
        "--trace",
        trace,
    ]);
    assert_eq!(report["status"], "feasible");
    assert_relative_eq!(report["value"].as_f64().unwrap(), 7.0, max_relative = 1e-4);
    let evaluation = json_of(&["evaluate", ROADS, policy]);
    assert_relative_eq!(
        evaluation["value"].as_f64().unwrap(),
        report["value"].as_f64().unwrap(),
        max_relative = 1e-12
    );
    assert_eq!(evaluation["costs"][0]["budget"], 0.2);
    let history: Vec<serde_json::Value> =
        serde_json::from_slice(&std::fs::read(trace).unwrap()).unwrap();
    assert!(history.iter().any(|point| point["value"].is_f64()));
    assert_relative_eq!(
        json_of(&["solve", ROADS, "--init", policy])["value"]
            .as_f64()
            .unwrap(),
        5.5,
        max_relative = 1e-4
    );
}

#[test]
fn a_policy_for_first_observations_also_fits_the_converted_model() {
    let folder = tempfile::tempdir().unwrap();
    let (policy, flat) = (
        folder.path().join("policy.json"),
        folder.path().join("flat.cpomdp"),
    );
    let (policy, flat) = (policy.to_str().unwrap(), flat.to_str().unwrap());
    let report = json_of(&[
        "solve",
        "tests/data/door.pomdpx",
        "--horizon",
        "2",
        "-o",
        policy,
    ]);
    assert!(
        std::fs::read_to_string(policy)
            .unwrap()
            .contains(r#""lab":"#)
    );
    json_of(&["convert", "tests/data/door.pomdpx", "-o", flat]);
    let value = json_of(&["evaluate", flat, policy])["value"]
        .as_f64()
        .unwrap();
    assert_relative_eq!(
        value,
        report["value"].as_f64().unwrap(),
        max_relative = 1e-12
    );
}

#[test]
fn an_impossible_budget_exits_with_3_and_says_by_how_much() {
    let output = pga(&["solve", ROADS, "--budget", "accidents=-0.5"])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stdout).contains("OVER its budget of -0.5 by 0.5"));
}

#[test]
fn solve_refuses_before_it_searches() {
    assert_fails(
        &[
            "solve",
            TIGER,
            "--time-limit",
            "1000",
            "-o",
            "no/such/folder.json",
        ],
        1,
        "there is no folder",
    );
    assert_fails(
        &["solve", TIGER, "--discount", "1"],
        1,
        "--average if it runs for ever, --horizon H",
    );
    assert_fails(&["solve", TIGER, "--time-limit", "-1"], 2, "seconds");
    assert_fails(&["solve", TIGER, "--nodes", "0"], 2, "--nodes");
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_returns_the_best_policy_so_far() {
    let arguments = [
        "solve",
        "problems/machine.cpomdp",
        "--time-limit",
        "60",
        "--gap",
        "0",
        "--threads",
        "1",
        "--json",
    ];
    let child = pga(&arguments).stdout(Stdio::piped()).spawn().unwrap();
    let id = child.id().to_string();
    let catches_interrupts = || {
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).unwrap();
        assert!(!status.contains("zombie"), "the solve ended by itself");
        let caught = status
            .lines()
            .find_map(|line| line.strip_prefix("SigCgt:"))
            .unwrap();
        u64::from_str_radix(caught.trim(), 16).unwrap() & 0b10 != 0
    };
    while !catches_interrupts() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -INT {id}")])
        .status()
        .unwrap();
    let report: serde_json::Value =
        serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(report["stop"], "interrupted");
    assert!(report["value"].is_f64());
}

#[test]
fn an_output_never_replaces_an_input_or_another_output() {
    let folder = tempfile::tempdir().unwrap();
    let inputs = [("m", super::support::TIGER), ("p", super::support::POLICY)];
    for (name, text) in inputs {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let run = |line: &str| {
        pga(&line.split(' ').collect::<Vec<_>>())
            .current_dir(&folder)
            .output()
            .unwrap()
    };
    for line in [
        "solve m -o ./m --trace t",
        "solve m -o t --trace t",
        "solve m --init p --plot ./p",
        "sweep m --over listens --from 0 --to 1 --init p --csv p",
        "export m p --to svg -o p",
        "convert m -o m",
        "dp m --private automaton:p -o p",
    ] {
        let message = String::from_utf8(run(line).stderr).unwrap();
        assert!(message.contains("choose another name"), "{line}: {message}");
    }
    for (name, text) in inputs {
        assert_eq!(
            std::fs::read_to_string(folder.path().join(name)).unwrap(),
            text
        );
    }
    assert!(run("solve m --init p -o ./p").status.success());
}
