//! A model file keeps what is to be optimised.

use pga_pomdp::format::model_to_string;
use pga_pomdp::model::{Goals, Objective};

use super::drn::DOOR;
use crate::suite::support::{TEAM, TIGER, assert_refused, assert_same_model, json_of, parse};

#[test]
fn goals_labels_and_forbidden_actions_read_back_the_same() {
    let door = parse(DOOR);
    let limited = door
        .reaching("key seen", 0.5)
        .unwrap()
        .avoiding("l*", 0.25)
        .unwrap();
    for model in [
        door.clone(),
        door.maximizing("reach:won")
            .unwrap()
            .with_until("*")
            .unwrap(),
        limited
            .minimizing("steps")
            .unwrap()
            .with_until("won,lost")
            .unwrap()
            .with_cost_discount("looks", 0.5)
            .unwrap(),
        parse(TIGER).with_average().maximizing("listens").unwrap(),
        parse(format!(
            "{TIGER}C: listens : open-left : tiger-left : * : * inf"
        )),
        parse(format!("{TEAM}R: 0 : T : * : * : Infinity")),
    ] {
        let read = parse(model_to_string(&model).unwrap());
        assert_same_model(&model, &read);
        assert_eq!(
            (model.goals(), model.labels(), model.objective()),
            (read.goals(), read.labels(), read.objective())
        );
        for (action, state) in
            (0..model.actions()).flat_map(|a| (0..model.states()).map(move |s| (a, s)))
        {
            assert_eq!(
                model.is_forbidden(action, state),
                read.is_forbidden(action, state)
            );
        }
    }
    assert_eq!(*door.objective(), Objective::Unstated);
}

#[test]
fn statements_are_spelled_like_the_options() {
    let text = "until: tiger-left, tiger-right\nMaximize: reach:tiger-left\nreach: 0 tiger-right 0.5\naverage: no\n";
    let goals = Goals {
        until: Some("tiger-left,tiger-right".into()),
        maximize: Some("reach:tiger-left".into()),
        reach: vec![("0,tiger-right".into(), 0.5)],
        ..Goals::default()
    };
    assert_eq!(parse(format!("{text}{TIGER}")).goals(), goals);
    for (statements, expected) in [
        (
            "until: tiger-lefft",
            "line 1: --until: unknown state `tiger-lefft`; the nearest is `tiger-left`",
        ),
        (
            "avoid: tiger-left",
            "line 1: `avoid:` needs states and a probability",
        ),
        (
            "minimize: listens\nmaximize: listens",
            "line 2: there is one objective",
        ),
        ("average: 1", "line 1: `average:` is `yes` or `no`"),
        (
            "cost-discount: fuel 1",
            "line 1: --cost-discount fuel: unknown cost",
        ),
    ] {
        assert_refused(format!("{statements}\n{TIGER}"), expected);
    }
}

#[test]
fn convert_keeps_the_options_and_check_shows_them() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("door.cpomdp");
    let path = path.to_str().unwrap();
    let written = json_of(&[
        "convert",
        "tests/data/door.drn",
        "--minimize=steps",
        "--until=won,lost",
        "--reach=won=0.9",
        "-o",
        path,
    ]);
    let read = json_of(&["check", path]);
    assert_eq!(
        (&read["minimize"], &read["until"], &read["reach"][0][1]),
        (&"steps".into(), &"won,lost".into(), &0.9.into())
    );
    assert_eq!(
        (&read["forbidden"], &read["labels"]),
        (&18.into(), &written["labels"])
    );
}
