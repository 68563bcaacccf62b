//! The coordinator's dynamic programs, its POMDP and the prescription solvers.

use approx::assert_abs_diff_eq;
use pga_pomdp::controller::{self, Choice, Controller, Node};
use pga_pomdp::model::Model;
use pga_pomdp::search::Status;
use pga_pomdp::team::compression::{
    Belief, CommonCompression, History, Memory, Merge, PrivateCompression, PrivateStep,
    RoundedBelief, Window,
};
use pga_pomdp::team::{
    self, Automata, Coordinator, DynamicProgramming, Errors, GradientAscent, PrescriptionSolver,
    Program, ProgramReport,
};

use super::brute_force::{all_totals, best_deterministic, best_lottery};
use super::random_team::{Sizes, random_team};
use super::support::{TIGER, json_of, parse, pga, shared_folder};
use super::teams::{problem, public};

const SMALL: Sizes = Sizes(&[(2, &[0, 0, 1]), (2, &[0, 1, 0])]);
const SILENT: Sizes = Sizes(&[(3, &[0, 0]), (2, &[0, 0])]);

fn run(
    model: &Model,
    private: &dyn PrivateCompression,
    common: &dyn CommonCompression,
) -> ProgramReport {
    let solution = Program::new(private, common).solve(model).unwrap();
    let controller = solution.policy.to_controller(model).unwrap();
    let value = controller::evaluate(model, &controller).unwrap().value;
    assert_abs_diff_eq!(solution.report.value, value, epsilon = 1e-9);
    solution.report
}

/// Algorithms 1, 4 and 5, and Algorithm 2 with a lossless compression.
#[track_caller]
fn assert_exact_programs_give(model: &Model, optimum: f64, epsilon: f64) {
    for private in [&History as &dyn PrivateCompression, &Merge::LOSSLESS] {
        for common in [&History as &dyn CommonCompression, &Belief] {
            let report = run(model, private, common);
            assert_eq!(
                (report.status, report.errors),
                (Status::Feasible, Some(Errors::default()))
            );
            for value in [report.value, report.dp_value, report.bound.unwrap()] {
                assert_abs_diff_eq!(value, optimum, epsilon = epsilon);
            }
        }
    }
}

#[test]
fn exact_programs_match_brute_force() {
    let short = (0..6)
        .flat_map(|seed| [Sizes::PAIR, Sizes::TRIO].map(|sizes| random_team(seed, &sizes, 0)));
    for model in short.chain([random_team(0, &SILENT, 0).with_horizon(3).unwrap()]) {
        assert_exact_programs_give(
            &model,
            best_deterministic(&model, &all_totals(&model)).unwrap(),
            1e-9,
        );
    }
}

#[test]
fn the_linear_program_matches_a_lottery_over_all_policies() {
    let mut outcomes = [0, 0];
    for seed in 0..12 {
        let model = random_team(seed, &Sizes::PAIR, 1 + seed as usize % 2);
        let model = model
            .with_budget("cost-0", if seed < 10 { 0.8 } else { 0.1 })
            .unwrap();
        let optimum = best_lottery(&model, &all_totals(&model));
        outcomes[usize::from(optimum.is_some())] += 1;
        match optimum {
            Some(optimum) => assert_exact_programs_give(&model, optimum, 1e-5),
            None => assert_eq!(run(&model, &History, &Belief).status, Status::Infeasible),
        }
    }
    assert!(outcomes[0] >= 2 && outcomes[1] >= 6, "{outcomes:?}");
}

#[test]
fn theorem_6_holds_and_the_bound_is_never_below_the_optimum() {
    let mut lossy = 0;
    for seed in 0..6 {
        let model = random_team(seed, &SMALL, 0)
            .with_discount(1.0)
            .unwrap()
            .with_horizon(3)
            .unwrap();
        let optimum = run(&model, &History, &Belief).value;
        for private in [&Window(0) as &dyn PrivateCompression, &Window(1)] {
            let uncompressed = run(&model, private, &History);
            assert_abs_diff_eq!(uncompressed.value, uncompressed.dp_value, epsilon = 1e-9);
            for common in [
                &Window(0) as &dyn CommonCompression,
                &Window(1),
                &RoundedBelief(3),
            ] {
                let report = run(&model, private, common);
                let loss = (uncompressed.dp_value - report.dp_value).abs();
                assert!(loss <= report.paper_gaps.unwrap().theorem_6 + 1e-9);
                assert!(
                    report.value <= uncompressed.value + 1e-9 && optimum <= report.bound.unwrap()
                );
                lossy += usize::from(loss > 1e-6);
            }
        }
        for common in [&Belief as &dyn CommonCompression, &Window(1)] {
            let report = run(&model, &Merge(0.3), common);
            assert!(report.value <= optimum + 1e-9 && optimum <= report.bound.unwrap());
        }
    }
    assert!(lossy > 12, "only {lossy} compressions changed the value");
}

/// After one listen the tiger is on one side with probability 0.85, where the mean is 0.5.
#[test]
fn errors_are_those_worked_out_by_hand() {
    let one = parse(TIGER)
        .with_budget("listens", f64::INFINITY)
        .unwrap()
        .with_horizon(2)
        .unwrap();
    let errors = run(&one, &History, &Window(0)).errors.unwrap();
    assert_abs_diff_eq!(errors.epsilon_c, 0.35 * 110.0, epsilon = 1e-9);
    assert_abs_diff_eq!(errors.delta_c, 2.0 * 0.35 * 0.7, epsilon = 1e-9);
    assert_eq!((errors.epsilon_p, errors.delta_p), (0.0, 0.0));

    let two = problem("team-tiger").with_horizon(2).unwrap();
    let (errors, shift) = (
        run(&two, &Window(0), &History).errors.unwrap(),
        0.7225 / 0.745 - 0.5,
    );
    assert_abs_diff_eq!(errors.epsilon_p, 4.0 * shift * 110.0, epsilon = 1e-9);
    assert_abs_diff_eq!(errors.delta_p, 8.0 * shift * 0.7, epsilon = 1e-9);
    assert_eq!((errors.epsilon_c, errors.delta_c), (0.0, 0.0));
}

#[test]
fn a_window_can_lose_half_the_value_with_no_error() {
    let dp = |private| {
        json_of(&[
            "dp",
            "problems/forgetting.dpomdp",
            "--private",
            private,
            "--common",
            "history",
        ])
    };
    assert_eq!(
        (&dp("full")["value"], &dp("lossless")["value"]),
        (&1.0.into(), &1.0.into())
    );
    let window = dp("window:1");
    assert_eq!(
        (&window["value"], &window["dp_value"]),
        (&0.5.into(), &0.5.into())
    );
    assert_eq!(
        serde_json::from_value::<Errors>(window["errors"].clone()).unwrap(),
        Errors::default()
    );
    assert!(window["paper_gap"] == 0.0 && window["bound"].as_f64().unwrap() >= 1.0);
}

/// The optima are those of the MADP toolbox's database.
#[test]
#[ignore = "needs PGA_SHARED"]
fn public_models_have_their_published_optima() {
    let shared = shared_folder();
    for (name, optimum) in [
        ("dectiger", 5.1908125),
        ("recycling", 10.660125),
        ("broadcastChannel", 2.99),
    ] {
        let model = public(
            &shared,
            &format!("dpomdp/{name}.dpomdp"),
            Some(3),
            1.0,
            None,
        );
        assert_exact_programs_give(&model, optimum, 1e-6);
    }
    let model = public(&shared, "dpomdp/dectiger.dpomdp", Some(4), 1.0, None);
    assert_abs_diff_eq!(
        run(&model, &Merge::LOSSLESS, &Belief).value,
        4.802755,
        epsilon = 1e-6
    );
}

#[test]
fn a_program_that_is_too_large_is_refused_with_advice() {
    for (horizon, private, common) in [
        ("5", "full", "window:1"),
        ("5", "merge:0.01", "belief"),
        ("90000", "window:1", "belief"),
    ] {
        let arguments = [
            "dp",
            "problems/team-tiger.dpomdp",
            "--horizon",
            horizon,
            "--private",
            private,
            "--common",
            common,
        ];
        let output = pga(&arguments).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1));
        assert!(
            message.contains("at least") && message.contains("pga solve"),
            "{message}"
        );
    }
}

#[test]
fn a_compression_of_ones_own_is_used_and_checked() {
    struct FirstSight(usize);
    impl PrivateCompression for FirstSight {
        fn update(&self, step: &PrivateStep) -> Vec<Memory> {
            let extensions = step.extensions.iter().skip(self.0);
            extensions
                .map(|e| vec![*e.memory.first().unwrap_or(&e.observation)])
                .collect()
        }
    }
    let model = problem("forgetting");
    assert_eq!(run(&model, &FirstSight(0), &Belief).value, 1.0);
    assert!(Program::new(&FirstSight(1), &Belief).solve(&model).is_err());
}

#[test]
fn an_automaton_is_read_from_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("memory.json");
    let write = |first: serde_json::Value| {
        let agents = [
            serde_json::json!({"next": first}),
            serde_json::json!({"next": [[[0, 0, 0]]]}),
        ];
        let file = serde_json::json!({"format": "pga-automata", "version": 1, "agents": agents});
        std::fs::write(&path, file.to_string()).unwrap();
    };
    let arguments = [
        "dp",
        "problems/forgetting.dpomdp",
        "--private",
        &format!("automaton:{}", path.display()),
    ];
    write(serde_json::json!([
        vec![[0, 1, 2]; 3],
        vec![[1, 1, 1]; 3],
        vec![[2, 2, 2]; 3]
    ]));
    assert_eq!(json_of(&arguments)["value"], 1.0);
    write(serde_json::json!([vec![[0, 1, 0]; 3]]));
    let output = pga(&arguments).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("automaton 0 names state 1"));
}

#[test]
fn enumerated_and_factored_prescriptions_agree_on_a_policys_value() {
    for (seed, horizon) in [(0, Some(4)), (1, None)] {
        let model = random_team(seed, &Sizes::PAIR, 2)
            .with_horizon(horizon)
            .unwrap();
        let coordinator =
            Coordinator::new(&model, &Automata::last_observations(&model, 1).unwrap()).unwrap();
        let count = coordinator.model().actions();
        assert_eq!(
            (count, coordinator.model().observations()),
            (3usize.pow(4) * 2usize.pow(5), 2)
        );
        let choice = |action: usize, probability| Choice {
            action: action * 977 % count,
            probability,
            next: vec![vec![(0, 0.3), (1, 0.7)], vec![(action % 2, 1.0)]],
        };
        let nodes = [1, 4].map(|first| Node {
            choices: vec![choice(first, 0.4), choice(first + 1, 0.6)],
        });
        let controller = Controller::new(vec![vec![(0, 0.5), (1, 0.5)]], nodes.to_vec()).unwrap();
        let enumerated = controller::evaluate(coordinator.model(), &controller).unwrap();
        let factored = team::evaluate(&model, &coordinator.policy(&controller).unwrap()).unwrap();
        assert_abs_diff_eq!(enumerated.value, factored.value, epsilon = 1e-9);
        for (ours, theirs) in enumerated.costs.iter().zip(&factored.costs) {
            assert_abs_diff_eq!(ours.value, theirs.value, epsilon = 1e-9);
        }
    }
}

#[test]
fn both_prescription_solvers_reach_the_optimum() {
    for costs in [0, 1] {
        let model = random_team(3, &SMALL, costs);
        let automata = Automata::last_observations(&model, 1).unwrap();
        let optimum = best_lottery(&model, &all_totals(&model)).unwrap();

        for solver in [
            &DynamicProgramming::default() as &dyn PrescriptionSolver,
            &GradientAscent::default(),
        ] {
            let evaluation =
                team::evaluate(&model, &solver.solve(&model, &automata).unwrap()).unwrap();
            assert!(evaluation.is_feasible(&model));
            assert_abs_diff_eq!(evaluation.value, optimum, epsilon = 1e-4);
        }
    }
}
