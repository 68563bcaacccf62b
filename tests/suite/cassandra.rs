//! The grammar of `.pomdp`, `.dpomdp` and costs files, and the ways in which people save them.

use pga_pomdp::format::{ModelOptions, parse_model};
use pga_pomdp::model::{Model, Sense, row};

use super::support::{TEAM, TIGER, assert_same_model, edit, parse};

const THREE: &str = "states: a b C actions: T O observations: R x\nT: * identity O: * uniform\n";

fn transitions(model: &Model, action: usize, state: usize) -> Vec<(usize, f64)> {
    row(model.transition(action), state).collect()
}

#[test]
fn every_form_of_start() {
    let third = 1.0 / 3.0;
    for (statement, start) in [
        ("", [third; 3]),
        ("start: uniform", [third; 3]),
        ("start: C", [0.0, 0.0, 1.0]),
        ("start: 1", [0.0, 1.0, 0.0]),
        ("start: 0 0 1", [0.0, 0.0, 1.0]),
        ("start:\n.5 25e-2 +0.25", [0.5, 0.25, 0.25]),
        ("start: a C", [0.5, 0.0, 0.5]),
        ("start include: a 2", [0.5, 0.0, 0.5]),
        ("START EXCLUDE : b", [0.5, 0.0, 0.5]),
    ] {
        assert_eq!(
            parse(format!("{statement}\n{THREE}")).start(),
            start,
            "{statement}"
        );
        assert_eq!(
            parse(format!("{THREE}{statement}")).start(),
            start,
            "{statement}"
        );
    }
}

#[test]
fn later_transitions_overwrite_earlier_ones() {
    let model = parse(format!(
        "{THREE} T: O : a : b 0.3 T: O : a reset T: * : C uniform T: T : C : * 0 T: T : C : a 1 T: T : C : a 1
         T: O : b 0 0.5 0.5 start: 0.25 0 0.75"
    ));
    assert_eq!(transitions(&model, 1, 0), [(0, 0.25), (2, 0.75)]);
    assert_eq!(transitions(&model, 1, 1), [(1, 0.5), (2, 0.5)]);
    assert_eq!(transitions(&model, 1, 2).len(), 3);
    assert_eq!(transitions(&model, 0, 2), [(0, 1.0)]);
}

#[test]
fn rewards_are_averaged_over_dynamics_that_come_later() {
    let model = parse(
        "states: 2 actions: 1 observations: 2
         R: 0 : 0 1 2 3 4  R: 0 : 1 : 1 8 16  R: 0 : 1 : 1 8 16  R: * : * : 0 : 1 32
         T: 0 uniform O: 0 uniform",
    );
    assert_eq!(model.reward().expected(0), [10.0, 14.0]);
    assert_eq!(model.reward().realised(0, 0, 1, 0), 3.0);
}

#[test]
fn a_wildcard_reward_is_never_expanded() {
    let model = parse(
        "states: 100000 actions: 2 observations: 100000 T: * identity O: * identity R: * : * : * : 7 5",
    );
    assert_eq!(model.reward().entries().count(), 1);
    assert_eq!(model.reward().expected(1)[6..9], [0.0, 5.0, 0.0]);
}

#[test]
fn numeric_names_and_names_that_differ_in_case_stay_apart() {
    let model = parse(
        "states: 1 0 actions: go Go observations: 1 T: * identity O: * uniform R: Go : 0 : * : * 5",
    );
    assert_eq!(model.reward().expected(0), [0.0, 0.0]);
    assert_eq!(model.reward().expected(1), [0.0, 5.0]);
}

#[test]
fn rounded_rows_are_normalised() {
    let model = parse(format!("{THREE} T: T : a 0.3333 0.3333 0.3333"));
    assert!(
        transitions(&model, 0, 0)
            .iter()
            .all(|(_, p)| (p - 1.0 / 3.0).abs() < 1e-15)
    );
}

#[test]
fn a_team_has_joint_indices_and_wildcards_for_single_agents() {
    let model = parse(TEAM);
    assert_eq!(
        (model.actions(), model.observations(), model.sense()),
        (6, 6, Sense::Cost)
    );
    assert_eq!(
        (model.action_name(3), model.split_observation(5)),
        ("R 1".to_owned(), vec![1, 2])
    );
    assert_eq!(transitions(&model, 1, 1), [(1, 1.0)]);
    assert_eq!(transitions(&model, 3, 1), [(0, 0.125), (1, 0.875)]);
    assert_eq!(transitions(&model, 4, 0), [(1, 1.0)]);
    assert_eq!(transitions(&model, 5, 1), [(0, 0.5), (1, 0.5)]);
    assert_eq!(
        row(model.observation(0), 1).collect::<Vec<_>>(),
        [(2, 0.5), (5, 0.5)]
    );
    assert_eq!(model.reward().expected(0), [3.0, 1.0]);
    assert_eq!(model.reward().expected(2), [1.0, 2.0]);
    assert_eq!(model.reward().expected(5), [1.0, 2.0]);
    assert_eq!(model.costs()[0].payoff.realised(3, 0, 0, 4), 3.0);
    assert_eq!(model.costs()[0].payoff.realised(2, 0, 0, 4), 0.0);
}

#[test]
fn a_team_may_be_written_in_the_neighbouring_dialects() {
    for (from, to) in [
        ("T: hold * :\nidentity", "T: \"hold\" \"*\" :\n\"identity\""),
        ("T: hold * :\nidentity", "T: hold * identity"),
        ("T: hold * :\nidentity", "T: hold * : identity"),
        ("T: R 1 : T :\n", "T: R 1 : T : "),
        ("T: R 1 : T :\n", "T: R 1 : T\n"),
        ("calm : T : 1", "calm : T 1"),
        ("* loud : 3", "* loud 3"),
        ("* loud : 3", "* loud :\n3"),
        ("R: * : * : * : * : 1", "R: * : * : * : * 1"),
        ("actions:\n", "actions: "),
    ] {
        assert_same_model(&parse(edit(TEAM, from, to)), &parse(TEAM));
    }
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    for clean in [TIGER.replace("right", "côté"), TEAM.replace("calm", "été")] {
        let utf16: Vec<u8> = format!("\u{feff}{clean}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let saved = [
            clean.replace('\n', "\r\n").into_bytes(),
            clean.replace('\n', "\r").into_bytes(),
            clean.replace('\n', " # a comment: é\n\n").into_bytes(),
            clean.replace(' ', "\t").into_bytes(),
            clean.replace(' ', "\u{a0}").into_bytes(),
            clean.replace(" : ", ":").into_bytes(),
            clean.replace(':', " : ").into_bytes(),
            clean
                .replace("uniform", "Uniform")
                .replace("states:", "STATES:")
                .replace("\nT:", "\nt:")
                .into_bytes(),
            clean
                .replace("values: reward", "values: Rewards")
                .replace(" -1", " −1")
                .into_bytes(),
            format!("\u{feff}{}", clean.trim_end()).into_bytes(),
            [b"# Latin-1: \xe9\n", clean.as_bytes()].concat(),
            utf16,
        ];
        for bytes in saved {
            assert_same_model(&parse(bytes), &parse(&clean));
        }
    }
}

#[test]
fn options_add_costs_and_override_the_file() {
    let options = ModelOptions {
        costs: Some("problems/tiger.costs".into()),
        cost_below: Some(-1.0),
        budgets: vec![
            ("low-reward".to_owned(), 2.0),
            ("listens".to_owned(), f64::INFINITY),
        ],
        discount: Some(1.0),
        horizon: Some(4),
        ..ModelOptions::default()
    };
    let model = parse_model(TIGER, &options).unwrap();
    let budgets: Vec<_> = model
        .costs()
        .iter()
        .map(|cost| (&*cost.name, cost.budget))
        .collect();
    assert_eq!(
        budgets,
        [
            ("listens", f64::INFINITY),
            ("maulings", 0.5),
            ("low-reward", 2.0)
        ]
    );
    assert_eq!((model.discount(), model.horizon()), (1.0, Some(4)));
    assert_eq!(
        model.costs()[2].payoff.expected(0),
        [0.0, 0.0],
        "the threshold is strict"
    );
    assert_eq!(model.costs()[2].payoff.expected(1), [1.0, 0.0]);
}
