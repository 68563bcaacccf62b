//! Limits that only many entries or several sizes cross together.

use std::fmt::Debug;

use pga_pomdp::controller::{Controller, Node, evaluate};
use pga_pomdp::model::generate::{Corridor, RandomModel, RockSample};
use pga_pomdp::search::{Method, Options, solve, solve_with};

use pga_pomdp::format::PolicyFile;
use pga_pomdp::task::{SimulationOptions, Task};
use pga_pomdp::team::{self, Sharing};

use super::support::{TIGER, assert_refused, parse};

const MODEL_BYTES: &str = "too many bytes in the model";

#[track_caller]
fn assert_past<T: Debug>(outcome: pga_pomdp::Result<T>, expected: &str) {
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains(expected), "`{error}` lacks `{expected}`");
}

#[test]
fn wildcards_for_some_agents_are_counted_over_the_file() {
    let header = "agents: 2\nstates: 2\nactions:\n1000\n2\nobservations:\n1000\n2\n";
    for entry in [
        "O: * 0 : 0 : * 0 : 0\n",
        "R: * 0 : 0 : 0 : * 0 : 1\n",
        "C: fuel : * 0 : 0 : 0 : * 0 : 1\n",
    ] {
        assert_refused(
            header.to_owned() + &entry.repeat(5),
            "line 12: too many entries made by a `*` for some agents",
        );
    }
}

#[test]
fn the_parts_of_a_model_are_limited_together() {
    let dense = "states: 8000 actions: 1 observations: 8000 T: * uniform O: * uniform";
    assert_refused(dense, MODEL_BYTES);
    let budgets: String = (0..500).map(|k| format!("budget: c{k} 1\n")).collect();
    let wide = "states: 1000 actions: 1000 observations: 1 T: * identity O: * uniform\n";
    assert_refused(wide.to_owned() + &budgets, MODEL_BYTES);
}

/// Two variables of `size` values. The second is drawn uniformly, unless the first has the value 0
/// or has just `kept` another.
fn factored(size: usize, kept: bool) -> String {
    let table = |variable: &str, parents: &str, entries: &[(&str, &str)]| {
        let entry = |(instance, numbers): &(&str, &str)| {
            format!(
                "<Entry><Instance>{instance}</Instance><ProbTable>{numbers}</ProbTable></Entry>"
            )
        };
        format!(
            "<CondProb><Var>{variable}</Var><Parent>{parents}</Parent>\
             <Parameter>{}</Parameter></CondProb>",
            entries.iter().map(entry).collect::<String>()
        )
    };
    let state = |name: &str| {
        format!(
            "<StateVar vnamePrev='{name}0' vnameCurr='{name}1'><NumValues>{size}</NumValues></StateVar>"
        )
    };
    let certain = |value| [(format!("{value} *"), "0"), (format!("{value} s0"), "1")];
    let uniform = |value| (format!("{value} -"), "uniform");
    let entries = match kept {
        true => [&certain("*")[..], &[uniform("s0")]].concat(),
        false => [&[uniform("*")], &certain("s0")[..]].concat(),
    };
    let entries: Vec<(&str, &str)> = entries.iter().map(|(i, n)| (&**i, *n)).collect();
    format!(
        "<pomdpx><Variable>{}{}<ActionVar vname='a'><NumValues>1</NumValues></ActionVar></Variable>\
         <StateTransitionFunction>{}{}</StateTransitionFunction></pomdpx>",
        state("x"),
        state("y"),
        table("x1", "x0", &[("- -", "identity")]),
        table("y1", "x1", &entries),
    )
}

#[test]
fn a_factored_model_is_counted_before_it_is_flattened() {
    assert_refused(factored(400, false), MODEL_BYTES);
    assert_eq!(parse(factored(400, true)).transition(0).nnz(), 400 * 799);
}

#[test]
fn millions_of_xml_elements_are_refused() {
    let many = "<pomdpx>".to_owned() + &"<a/>".repeat(4_000_000);
    assert_refused(many, "too many XML elements");
}

#[test]
fn generators_refuse_before_they_generate() {
    let random = RandomModel {
        states: 8_000_000,
        ..RandomModel::default()
    };
    assert_past(random.build(), MODEL_BYTES);
    let corridor = Corridor {
        length: 5_000,
        battery: 300,
        ..Corridor::default()
    };
    assert_past(corridor.build(), MODEL_BYTES);
    let rocks = RockSample {
        size: 12,
        rocks: 13,
        ..RockSample::default()
    };
    assert_past(rocks.build(), MODEL_BYTES);
}

#[test]
fn a_long_horizon_is_limited_with_the_actions_and_the_nodes() {
    let wide =
        parse("horizon: 2000 states: 40 actions: 500 observations: 1 T: * identity O: * uniform");
    assert_past(solve(&wide, &Options::default()), "pairs over all steps");

    let ring = (0..5000).map(|node| Node::deterministic(0, [0, (node + 1) % 5000]));
    let ring = Controller::new(vec![vec![(0, 1.0)]], ring.collect()).unwrap();
    let warm = solve_with(
        &parse(TIGER).with_horizon(5000).unwrap(),
        &Options::default(),
        Some(&ring),
        &(),
    );
    assert_past(warm, "every node over the horizon");
    let large =
        parse("horizon: 100000 states: 400 actions: 1 observations: 2 T: * identity O: * uniform");
    assert_past(evaluate(&large, &ring), "a node and a state over all steps");
}

#[test]
fn the_textbook_method_refuses_a_large_dense_controller() {
    let options = Options {
        nodes: Some(1800),
        method: Method::Textbook,
        ..Options::default()
    };
    assert_past(solve(&parse(TIGER), &options), "dense controller");
}

#[test]
fn a_warm_start_survives_steps_whose_weight_underflows() {
    let short = parse(TIGER).with_discount(0.5).unwrap();
    let short = short.with_budget("listens", 1.5).unwrap();
    let init = solve(&short, &Options::default()).unwrap();
    let long = short.with_horizon(1200).unwrap();
    let warm = solve_with(&long, &Options::default(), Some(&init.policy), &()).unwrap();
    assert!(warm.report.value >= init.report.value - 1e-3);
}

#[test]
fn a_simulation_that_would_take_days_is_refused() {
    let task = Task::new(parse(TIGER).with_discount(1.0 - 1e-9).unwrap());
    let listen =
        Controller::new(vec![vec![(0, 1.0)]], vec![Node::deterministic(0, [0, 0])]).unwrap();
    assert_past(
        task.simulate(&listen.into(), &SimulationOptions::default()),
        "steps in all episodes",
    );
}

#[test]
fn too_many_rewards_are_refused_by_the_line_and_by_the_row() {
    let header = "states: 1000 actions: 1 observations: 4 T: * identity O: * uniform\n";
    let matrix = format!("R: 0 : 0\n{}", "1 2 3 4\n".repeat(1000));
    for entries in ["R:0:0:0:0 1\n".repeat(10_000_001), matrix.repeat(2501)] {
        assert_refused(
            header.to_owned() + &entries,
            "entries of one reward or cost: 10000001",
        );
    }
}

#[test]
fn a_policy_file_is_counted_before_it_is_read() {
    let json = format!(
        r#"{{"format": "pga-controller", "version": 1, "start": [{}"#,
        "[],".repeat(30_000_000)
    );
    assert_past(PolicyFile::parse(json), "lists in the policy file");
}

#[test]
fn a_team_is_limited_in_its_delay_and_its_dense_policies() {
    let team = |agents: usize, size: usize| {
        let sizes = format!("{size}\n").repeat(agents);
        parse(format!(
            "agents: {agents}\nhorizon: 4\nstates: 1\nactions:\n{sizes}observations:\n{sizes}T: * :\nuniform\nO: * :\nuniform"
        ))
    };
    assert_past(
        Sharing::new(&team(2, 1), 1_000_000).model(),
        "steps of delay",
    );
    let options = Options {
        method: Method::Textbook,
        ..Options::default()
    };
    assert_past(team::solve(&team(8, 2), &options), "dense policy");
}
