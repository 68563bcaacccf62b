//! The goals on the command line, and in the files that it writes.

use serde_json::json;

use super::exact_values::TRIP;
use crate::suite::support::json_of;

/// The hare is quick and falls into the pit half the time; `go` does so 4 times in 10.
fn trip_with_a_choice() -> String {
    TRIP.replace("go spin", "go spin hare")
        + "T: hare : road\n0 0.5 0.5\nR: hare : road : * : * 1\n"
}

#[test]
fn a_policy_and_a_converted_model_remember_their_goals() {
    let folder = tempfile::tempdir().unwrap();
    let [model, policy, converted] = ["trip.cpomdp", "trip.json", "converted.cpomdp"]
        .map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    std::fs::write(&model, trip_with_a_choice()).unwrap();
    let goals = [
        "--until",
        "goal,pit",
        "--reach",
        "goal=0.55",
        "--cost-discount",
        "fuel=0.5",
    ];
    let solved = json_of(
        &[
            &["solve", &model, "-o", &policy, "--target", "1.5001"],
            &goals[..],
        ]
        .concat(),
    );
    let reach = &solved["costs"][1];
    assert_eq!(
        [&reach["name"], &reach["budget"], &reach["at_least"]],
        [&json!("reach:goal"), &json!(0.55), &json!(true)]
    );
    assert!((solved["value"].as_f64().unwrap() - 1.5).abs() < 1e-3);

    json_of(&[&["convert", &model, "-o", &converted], &goals[..]].concat());
    for file in [&model, &converted] {
        let evaluated = json_of(&["evaluate", file, &policy]);
        assert_eq!(evaluated["value"], solved["value"]);
        assert_eq!(
            [0, 1].map(|cost| &evaluated["costs"][cost]["value"]),
            [0, 1].map(|cost| &solved["costs"][cost]["value"])
        );
    }
    assert_eq!(
        json_of(&["simulate", &model, &policy, "--episodes", "100"])["ended"],
        1.0
    );
    assert_eq!(
        json_of(&["evaluate", &model, &policy, "--maximize", "reach:goal"])["value"],
        reach["value"]
    );
}

#[test]
fn a_sweep_over_a_probability_to_reach_is_worse_the_more_it_asks() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("trip.cpomdp");
    std::fs::write(&model, trip_with_a_choice()).unwrap();
    let options =
        "--reach goal=0.5 --over reach --from 0.5 --to 0.59 --points 4 --patience 5".split(' ');
    let sweep = json_of(
        &["sweep", model.to_str().unwrap()]
            .into_iter()
            .chain(options)
            .collect::<Vec<_>>(),
    );
    for (point, best) in sweep["points"]
        .as_array()
        .unwrap()
        .iter()
        .zip([1.0, 1.3, 1.6, 1.9])
    {
        assert!(
            (point["value"].as_f64().unwrap() - best).abs() < 1e-3,
            "{point}"
        );
    }
}
