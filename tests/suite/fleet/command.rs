//! `pga fleet`, and the folder that it writes.

use std::fs;

use approx::assert_relative_eq;

use crate::suite::support::{json_of, pga};

const TIGER: &str = "problems/tiger.cpomdp";

#[test]
fn each_members_policy_is_an_ordinary_file() {
    let folder = tempfile::tempdir().unwrap();
    let plan = folder.path().join("plan");
    let run = |models: &[&str], more: &[&str]| {
        json_of(
            &[
                &["fleet"],
                models,
                &[
                    "--horizon=3",
                    "--copies=10",
                    "--budget=listens=25",
                    "-o",
                    plan.to_str().unwrap(),
                ],
                more,
            ]
            .concat(),
        )
    };
    let result = run(&[TIGER, TIGER], &["--simulate"]);
    let member = &result["members"][1];
    assert_eq!(
        (&result["status"], &member["model"], &member["copies"]),
        (&"feasible".into(), &TIGER.into(), &10.into())
    );
    assert_relative_eq!(
        result["costs"][0]["value"].as_f64().unwrap(),
        25.0,
        max_relative = 1e-8
    );
    assert_relative_eq!(
        result["simulation"]["costs"][0]["mean"].as_f64().unwrap(),
        25.0,
        max_relative = 0.02
    );
    let alone = json_of(&["evaluate", TIGER, plan.join("1.json").to_str().unwrap()]);
    assert_eq!(
        (&alone["value"], &alone["costs"]),
        (&member["value"], &member["costs"])
    );

    // A smaller plan replaces this one whole, and nothing else in the folder.
    fs::write(plan.join("2.json"), "notes").unwrap();
    run(&[TIGER], &["--init", plan.to_str().unwrap()]);
    let mut names: Vec<_> = fs::read_dir(&plan)
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    names.sort();
    assert_eq!(names, ["0.json", "2.json"]);
}

#[test]
fn a_plan_that_cannot_be_saved_is_refused_before_any_work() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("1.json")).unwrap();
    for target in [
        folder.path(),
        &folder.path().join("missing/plan"),
        TIGER.as_ref(),
    ] {
        let output = pga(&["fleet", TIGER, TIGER, "-o"])
            .arg(target)
            .output()
            .unwrap();
        assert!(
            output.status.code() == Some(1) && output.stdout.is_empty(),
            "{output:?}"
        );
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn several_models_make_a_sweep_a_fleets() {
    let sweep = json_of(&[
        "sweep",
        TIGER,
        TIGER,
        "--horizon=2",
        "--over=listens",
        "--from=0",
        "--to=4",
        "--points=3",
    ]);
    let values: Vec<f64> = (0..3)
        .map(|point| sweep["points"][point]["value"].as_f64().unwrap())
        .collect();
    assert!(values[0] < values[1] && values[1] < values[2], "{values:?}");
    assert_eq!(sweep["points"][0]["members"].as_array().unwrap().len(), 2);
}
