//! Chains that mix slowly, and long horizons.

use approx::assert_relative_eq;
use pga_pomdp::controller::{Controller, Node, evaluate, node_visits};
use pga_pomdp::format::{ModelOptions, read_model};
use pga_pomdp::model::{ALL, Agent, Model, ModelBuilder, Steps};
use pga_pomdp::render::{ExportFormat, export};
use pga_pomdp::search::{Options, Status, Stop, solve, solve_with};
use pga_pomdp::task::{Policy, Task};
use pga_pomdp::team;

use super::support::{TIGER, parse, shared_folder};

const DISCOUNT: f64 = 0.99999;
const RING: usize = 1200;

/// Each step moves on around a ring with probability `onward`, and otherwise back. One state pays.
fn ring(agents: usize, onward: f64) -> Model {
    let agents = (0..agents).map(|agent| Agent::new(agent.to_string(), 1, 1));
    let mut builder = ModelBuilder::team(RING, agents.collect()).unwrap();
    builder.discount(DISCOUNT).observation(ALL, ALL, 0, 1.0);
    builder.start((0..RING).map(|state| f64::from(state == 0)).collect());
    for state in 0..RING {
        builder.transition(0, state, (state + 1) % RING, onward);
        builder.transition(0, state, (state + RING - 1) % RING, 1.0 - onward);
    }
    builder.reward(Steps::new(0, 900), 1.0);
    builder.build().unwrap()
}

/// The ring's value, as a sum over the Fourier modes that diagonalise it.
fn ring_value(onward: f64) -> f64 {
    let mode = |k: usize| {
        let angle = std::f64::consts::TAU * k as f64 / RING as f64;
        let (real, imaginary) = (
            1.0 - DISCOUNT * angle.cos(),
            DISCOUNT * (2.0 * onward - 1.0) * angle.sin(),
        );
        (real * (900.0 * angle).cos() + imaginary * (900.0 * angle).sin())
            / (real * real + imaginary * imaginary)
    };
    (0..RING).map(mode).sum::<f64>() / RING as f64
}

/// It steps through its nodes in a circle.
fn counter(nodes: usize, observations: usize) -> Controller {
    let node = |node| Node::deterministic(0, vec![(node + 1) % nodes; observations]);
    Controller::new(vec![vec![(0, 1.0)]], (0..nodes).map(node).collect()).unwrap()
}

#[test]
fn a_long_cycle_under_a_discount_near_one_is_evaluated_exactly() {
    for onward in [1.0, 0.7] {
        let (model, exact) = (ring(1, onward), ring_value(onward));
        for nodes in [1, 7] {
            let value = evaluate(&model, &counter(nodes, 1)).unwrap().value;
            assert_relative_eq!(value, exact, max_relative = 1e-8);
        }
        let alone = solve(&model, &Options::default()).unwrap().report;
        let together = team::solve(&ring(2, onward), &brief()).unwrap().report;
        for report in [alone, together] {
            assert_relative_eq!(report.value, exact, max_relative = 1e-8);
            assert!(report.bound.unwrap() >= report.value);
        }
        let vectors = export(&model, &Policy::Single(counter(1, 1)), ExportFormat::Alpha).unwrap();
        let first: f64 = vectors
            .text
            .split_whitespace()
            .nth(1)
            .unwrap()
            .parse()
            .unwrap();
        assert_relative_eq!(first, exact, max_relative = 1e-8);
    }
}

fn brief() -> Options {
    Options {
        patience: Some(0),
        ..Options::default()
    }
}

#[test]
fn the_risk_at_the_end_of_a_long_walk_is_exact() {
    // A fair walk from 1,000 meets 0 before 4,000 three times in four.
    let mut builder = ModelBuilder::new(4001, 1, 1).unwrap();
    builder.discount(0.9).observation(ALL, ALL, 0, 1.0);
    builder.start((0..4001).map(|state| f64::from(state == 1000)).collect());
    builder
        .transition(0, 0, 0, 1.0)
        .transition(0, 4000, 4000, 1.0);
    for state in 1..4000 {
        builder
            .transition(0, state, state - 1, 0.5)
            .transition(0, state, state + 1, 0.5);
    }
    let task = Task::new(builder.build().unwrap())
        .avoiding(&["0"], 1.0)
        .unwrap();
    let evaluation = task.evaluate(&Policy::Single(counter(1, 1))).unwrap();
    assert_relative_eq!(evaluation.costs[0].value, 0.75, max_relative = 1e-8);
}

/// Listening for ever costs 1 a step, whether the chain settles or, with three nodes, keeps turning.
#[test]
fn a_controller_is_followed_over_the_longest_horizon() {
    let model = parse(TIGER)
        .with_horizon(100_000)
        .unwrap()
        .with_discount(1.0)
        .unwrap();
    for nodes in [1, 3] {
        let evaluation = evaluate(&model, &counter(nodes, 2)).unwrap();
        assert_relative_eq!(evaluation.costs[0].value, 1e5, max_relative = 1e-12);
    }
    let visits = node_visits(&model, &counter(3, 2)).unwrap();
    assert_relative_eq!(
        visits[..],
        [33_334.0, 33_333.0, 33_333.0][..],
        max_relative = 1e-12
    );
}

#[test]
fn a_horizon_that_the_discount_hides_is_solved_like_none() {
    let endless = solve(&parse(TIGER), &Options::default()).unwrap().report;
    let model = parse(TIGER).with_horizon(100_000).unwrap();
    let long = solve(&model, &Options::default()).unwrap();
    assert_eq!(
        (long.report.status, long.report.stop),
        (Status::Feasible, Stop::Gap)
    );
    assert_relative_eq!(long.report.value, endless.value, max_relative = 1e-10);
    assert_eq!(
        evaluate(&model, &long.policy).unwrap().value,
        long.report.value
    );
    assert_eq!(long.policy.horizon(), Some(100_000));
}

/// The optimum of 100 steps, −163.546, is proven by the bound. A hundred times as many earn about as much each.
#[test]
fn a_long_undiscounted_horizon_keeps_its_budget_and_earns_at_the_best_rate() {
    let model = parse(TIGER)
        .with_horizon(10_000)
        .unwrap()
        .with_discount(1.0)
        .unwrap();
    let model = model.with_budget("listens", 6000.0).unwrap();
    let options = Options {
        patience: Some(20),
        ..Options::default()
    };
    let solution = solve(&model, &options).unwrap();
    let evaluation = evaluate(&model, &solution.policy).unwrap();
    assert!(evaluation.is_feasible(&model) && solution.report.nodes <= 50);
    assert_eq!(evaluation.value, solution.report.value);
    assert_relative_eq!(evaluation.value, -16_354.6, max_relative = 2e-3);
    let again = solve_with(&model, &brief(), Some(&solution.policy), &()).unwrap();
    assert!(again.report.value >= evaluation.value);
    let impossible = solve(&model.with_budget("listens", -1.0).unwrap(), &options).unwrap();
    assert_eq!(impossible.report.status, Status::Infeasible);
}

#[test]
fn a_policy_in_many_layers_is_a_start_for_its_own_horizon() {
    let model = parse(TIGER)
        .with_horizon(600)
        .unwrap()
        .with_discount(1.0)
        .unwrap();
    let task = Task::new(model.with_budget("listens", 360.0).unwrap());
    let first = task.solve(&brief(), None, &()).unwrap();
    assert!(first.report.nodes >= 600);
    let again = task.solve(&brief(), Some(&first.policy), &()).unwrap();
    assert!(again.report.value >= first.report.value - 1e-6 * first.report.value.abs());
}

/// The reward of a maze comes once, and a controller that is stuck earns nothing for ever.
#[test]
#[ignore = "needs PGA_SHARED"]
fn a_maze_is_solved_under_a_discount_near_one() {
    let shared = shared_folder();
    let maze = read_model(
        shared.join("models/pomdp/mit.pomdp"),
        &ModelOptions::default(),
    )
    .unwrap();
    let options = Options {
        target: Some(0.99),
        ..Options::default()
    };
    let report = solve(&maze.with_discount(DISCOUNT).unwrap(), &options)
        .unwrap()
        .report;
    assert_eq!(report.stop, Stop::Target);
}

#[test]
fn a_long_horizon_is_pictured_and_its_risk_is_exact() {
    let mut builder = ModelBuilder::new(["well", "ill"], 1, 1).unwrap();
    builder
        .discount(1.0)
        .horizon(100_000)
        .start(vec![1.0, 0.0])
        .observation(ALL, ALL, 0, 1.0);
    builder
        .transition(0, 0, 0, 1.0 - 1e-5)
        .transition(0, 0, 1, 1e-5)
        .transition(0, 1, 0, 1.0);
    let task = Task::new(builder.build().unwrap())
        .avoiding(&["ill"], 1.0)
        .unwrap();
    let policy = Policy::Single(counter(100, 1));
    let risk = task.evaluate(&policy).unwrap().costs[0].value;
    assert_relative_eq!(
        risk,
        1.0 - (1.0 - 1e-5_f64).powi(100_000),
        max_relative = 1e-9
    );
    let picture = export(task.model(), &policy, ExportFormat::Dot)
        .unwrap()
        .text;
    assert!(picture.contains("100 steps"));
}

#[test]
fn a_team_with_a_budget_takes_turns_over_a_long_horizon() {
    let channel = parse(include_str!("../../problems/channel.dpomdp"));
    let model = channel
        .with_horizon(1500)
        .unwrap()
        .with_budget("energy", 1000.0)
        .unwrap();
    let options = Options {
        target: Some(850.0),
        ..brief()
    };
    let report = team::solve(&model, &options).unwrap().report;
    assert_eq!(
        (report.status, report.stop),
        (Status::Feasible, Stop::Target)
    );
}
