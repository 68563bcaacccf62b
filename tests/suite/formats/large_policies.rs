//! Version 2 of the policy files.

use pga_pomdp::controller::{Controller, Node};
use pga_pomdp::format::{PolicyFile, SavedPolicy};
use pga_pomdp::render::{ExportFormat, export};
use pga_pomdp::task::Policy;
use pga_pomdp::team::{AgentPolicy, CommonState, Start, TeamPolicy};

use crate::suite::support::{POLICY, TEAM_POLICY, TIGER, edit, parse};

const VERSION_2: &str = include_str!("../../data/controller-v2.json");

/// So many nodes, each of which heeds three of 1,000 observations.
fn nodes(count: usize) -> Vec<Node> {
    let node = |node: usize| {
        Node::deterministic(
            0,
            (0..1000).map(|seen| (node + if seen % 400 == node % 200 { 2 } else { 1 }) % count),
        )
    };
    (0..count).map(node).collect()
}

#[test]
fn a_version_2_file_means_the_same_as_its_lists() {
    let saved = PolicyFile::parse(VERSION_2).unwrap().saved().unwrap();
    assert_eq!(saved.to_json().unwrap(), POLICY);
}

#[test]
fn the_model_can_say_how_many_observations_there_are() {
    let nameless = edit(VERSION_2, "\"observations\":[\"left\",\"right\"],", "");
    let file = PolicyFile::parse(edit(
        &nameless,
        "[[[0,1.0]],[[0,1.0]]]",
        "{\"else\":[[0,1]]}",
    ))
    .unwrap();
    let model = parse(TIGER);
    assert_eq!(
        file.policy(&model).unwrap(),
        PolicyFile::parse(POLICY).unwrap().policy(&model).unwrap()
    );
    assert!(
        file.saved()
            .unwrap_err()
            .to_string()
            .contains("add `observations`")
    );
}

#[test]
fn version_1_is_written_up_to_a_million_distributions() {
    let model = parse("states: 1 actions: 1 observations: 1000 T: * identity O: * uniform");
    for (count, version, most_bytes) in [(1000, 1, 13_000_000), (1001, 2, 200_000)] {
        let controller = Controller::new(vec![vec![(0, 1.0)]], nodes(count)).unwrap();
        let json = SavedPolicy::new(&model, controller.clone())
            .unwrap()
            .to_json()
            .unwrap();
        assert!(
            json.contains(&format!("\"version\":{version}")) && json.len() < most_bytes,
            "{}",
            json.len()
        );
        assert!(
            PolicyFile::parse(json).unwrap().policy(&model).unwrap() == Policy::Single(controller)
        );
    }
}

#[test]
fn a_large_team_policy_reads_back_the_same() {
    let model = parse(
        "agents: 2 states: 1 actions:\n1\n1\nobservations:\n1000\n1\nT: * :\nidentity\nO: * :\nuniform",
    );
    let agents = vec![
        AgentPolicy {
            signal: vec![0; 1000],
            nodes: vec![nodes(1001)],
        },
        AgentPolicy {
            signal: vec![0],
            nodes: vec![vec![Node::deterministic(0, [0])]],
        },
    ];
    let start = Start {
        common: 0,
        private: vec![0, 0],
        probability: 1.0,
    };
    let team = TeamPolicy::new(
        vec![start],
        vec![CommonState {
            next: vec![vec![(0, 1.0)]],
        }],
        agents,
    )
    .unwrap();
    let json = SavedPolicy::new(&model, team.clone())
        .unwrap()
        .to_json()
        .unwrap();
    assert!(json.contains("\"version\":2") && json.len() < 200_000);
    assert!(PolicyFile::parse(json).unwrap().policy(&model).unwrap() == Policy::Team(team));
}

#[test]
fn a_bad_object_is_refused_with_its_cause() {
    for (from, to, expected) in [
        (
            "\"version\":2",
            "\"version\":1",
            "node 0: `next` is an object, which needs",
        ),
        (
            "[[1,[[2",
            "[[2,[[2",
            "node 0: `on` lists observation 2, but there are only 2",
        ),
        (
            "\"on\":[]",
            "\"on\":[[0,[[1,1]]],[0,[[1,1]]]]",
            "node 1: `on` lists observation 0 twice",
        ),
        ("\"else\":[[0,1.0]],", "", "line 10: missing field `else`"),
        ("\"on\":[]", "\"of\":[]", "line 10: unknown field `of`"),
        ("\"else\":[[0,1.0]]", "\"else\":[[0,0.5]]", "sum to 0.5"),
    ] {
        let error = PolicyFile::parse(edit(VERSION_2, from, to))
            .unwrap()
            .saved()
            .unwrap_err()
            .to_string();
        assert!(error.contains(expected), "`{error}` lacks `{expected}`");
    }
    let wide = parse("states: 1 actions: 1 observations: 1000000 T: * identity O: * : * : 0 1");
    let node = r#"{"choices":[{"action":0,"probability":1,"next":{"else":[[0,1]]}}]}"#;
    let json = format!(
        r#"{{"format":"pga-controller","version":2,"start":[[0,1]],"nodes":[{}]}}"#,
        [node; 100].join(",")
    );
    // A hundred million edges are never written out.
    let policy = PolicyFile::parse(json).unwrap().policy(&wide).unwrap();
    assert_eq!(policy.controller().unwrap().node_count(), 100);
    let export = |format| export(&wide.with_discount(0.5).unwrap(), &policy, format);
    assert_eq!(
        export(ExportFormat::Alpha).unwrap().text,
        "0\n0.0 \n\n".repeat(100)
    );
    let error = export(ExportFormat::Pg).unwrap_err();
    assert!(matches!(error, pga_pomdp::Error::Limit { .. }), "{error}");
    let team = edit(TEAM_POLICY, "\"version\":1", "\"version\":2");
    let team = edit(
        &team,
        "\"common\":[",
        r#""common":[{"next":{"else":[[0,1]]}},"#,
    );
    let error = PolicyFile::parse(edit(&team, "\"signal\":[", "\"signal\":[20000000,"))
        .unwrap()
        .saved()
        .unwrap_err();
    assert!(matches!(error, pga_pomdp::Error::Limit { .. }), "{error}");
}
