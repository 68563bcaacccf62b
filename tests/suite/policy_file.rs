//! The policy file, and running what it holds.

use pga_pomdp::Error;
use pga_pomdp::controller::{Choice, Controller, Node, Runner};
use pga_pomdp::format::PolicyFile;

use super::support::{POLICY, TEAM, TEAM_POLICY, TIGER, edit, parse};

#[test]
fn a_version_1_file_is_read_and_written_unchanged() {
    let saved = PolicyFile::parse(POLICY).unwrap().saved().unwrap();
    assert_eq!(
        saved.policy().controller().unwrap().nodes()[0],
        Node::deterministic(0, [1, 2])
    );
    assert_eq!(saved.to_json().unwrap(), POLICY);
    let from_windows = format!("\u{feff}{}", POLICY.replace('\n', "\r\n"));
    assert_eq!(
        PolicyFile::parse(from_windows).unwrap().saved().unwrap(),
        saved
    );
}

#[test]
fn a_version_1_team_file_is_read_and_written_unchanged() {
    let file = PolicyFile::parse(TEAM_POLICY).unwrap();
    assert_eq!(
        file.policy(&parse(TEAM))
            .unwrap()
            .team()
            .unwrap()
            .common()
            .len(),
        2
    );
    assert_eq!(file.saved().unwrap().to_json().unwrap(), TEAM_POLICY);
}

#[test]
fn an_index_may_have_a_zero_fraction() {
    let read = |json: &str| PolicyFile::parse(json).and_then(|file| file.saved());
    let named = edit(POLICY, "open-left", r#"a\" 1.0, b"#);
    let floats = edit(&named, "\"action\":2", "\"action\":2.0");
    let floats = edit(&floats, "\"horizon\":2", "\"horizon\":2.00");
    let saved = read(&edit(&floats, "[[1,", "[[1.0,")).unwrap();
    assert_eq!(saved.to_json().unwrap(), named);
    assert!(read(&edit(POLICY, "\"action\":2", "\"action\":2.05")).is_err());
}

#[test]
fn names_and_what_was_solved_for_are_optional() {
    let json = r#"{"format": "pga-controller", "version": 1, "start": [[0, 1]],
                   "nodes": [{"choices": [{"action": 0, "probability": 1, "next": [[[0, 1]], [[0, 1]]]}]}]}"#;
    let policy = PolicyFile::parse(json)
        .unwrap()
        .policy(&parse(TIGER))
        .unwrap();
    let controller = policy.controller().unwrap();
    assert_eq!(
        (controller.nodes(), controller.horizon()),
        (&[Node::deterministic(0, [0, 0])][..], None)
    );
}

#[test]
fn a_bad_policy_is_refused_with_its_cause() {
    for (from, to, expected) in [
        (
            "\"open-left\"",
            "\"push\"",
            "made for another model: its action 1 is `push` and the model's is `open-left`",
        ),
        (
            "\"left\",\"right\"",
            "\"right\",\"left\"",
            "made for another model: its observation 0 is `right`",
        ),
        ("\"version\":1", "\"version\":3", "version 3"),
        (
            "pga-controller",
            "pga-other",
            "the policy's format is `pga-other`",
        ),
        ("\"start\"", "\"begin\"", "needs either `start` or `starts`"),
        (
            "[[1,1.0]],[[2",
            "[[7,1.0]],[[2",
            "node 0: the next nodes after action 0 and observation 0 include 7",
        ),
        (
            "2,\"probability\":1.0",
            "2,\"probability\":0.5",
            "node 1: the action probabilities sum to 0.5",
        ),
        (
            "[[[0,1.0]],[[0,1.0]]]",
            "[[[0,1.0]]]",
            "node 1: action 2 has next nodes for 1 observations, not 2",
        ),
        ("\"action\":1", "\"action\":3", "action 3"),
        ("\"action\":1", "\"action\":-1", "line 11: invalid value"),
    ] {
        let read =
            PolicyFile::parse(edit(POLICY, from, to)).and_then(|file| file.policy(&parse(TIGER)));
        let error = read.unwrap_err().to_string();
        assert!(error.contains(expected), "`{error}` lacks `{expected}`");
    }
}

#[test]
fn a_runner_stops_at_its_horizon() {
    let policy = PolicyFile::parse(POLICY)
        .unwrap()
        .policy(&parse(TIGER))
        .unwrap();
    let controller = policy.controller().unwrap();
    let mut runner = Runner::new(controller, 0);
    assert!(runner.observe(0).is_err(), "no action was taken");
    assert_eq!(runner.act().unwrap(), 0);
    assert!(runner.observe(2).is_err(), "there are two observations");
    runner.observe(1).unwrap();
    assert_eq!(runner.act().unwrap(), 1);
    runner.observe(0).unwrap();
    assert!(matches!(
        runner.act(),
        Err(Error::PastHorizon { horizon: 2 })
    ));
    runner.restart();
    assert_eq!(runner.act().unwrap(), 0);
}

#[test]
fn a_runner_draws_by_the_probabilities() {
    let choice = |action, probability| Choice {
        action,
        probability,
        next: vec![vec![(0, 0.25), (1, 0.75)]],
    };
    let nodes = vec![
        Node {
            choices: vec![choice(0, 0.2), choice(1, 0.8)],
        },
        Node::deterministic(2, [0]),
    ];
    let controller = Controller::new(vec![vec![(0, 1.0)]], nodes).unwrap();
    let (mut runner, mut counts) = (Runner::new(&controller, 1), [0.0f64; 3]);
    for _ in 0..100_000 {
        counts[runner.act().unwrap()] += 1e-5;
        runner.observe(0).unwrap();
    }
    // The chain spends 4/7 of its time in node 0.
    for (count, share) in counts.into_iter().zip([0.8 / 7.0, 3.2 / 7.0, 3.0 / 7.0]) {
        assert!((count - share).abs() < 0.005, "{counts:?}");
    }
}

#[test]
fn a_runner_with_several_starts_waits_for_its_first_observation() {
    let nodes = vec![Node::deterministic(0, [0]), Node::deterministic(1, [1])];
    let mut runner = Runner::new(
        Controller::new(vec![vec![(0, 1.0)], vec![(1, 1.0)]], nodes).unwrap(),
        0,
    );
    assert!(runner.act().is_err());
    runner.restart_seeing(1).unwrap();
    assert_eq!(runner.act().unwrap(), 1);
}
