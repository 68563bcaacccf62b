//! Values that can be worked out by hand.

use approx::assert_relative_eq;
use pga_pomdp::controller::{Controller, Fault, Node, evaluate};
use pga_pomdp::model::{Model, within_budget};
use pga_pomdp::task::{SimulationOptions, Task};
use pga_pomdp::{Options, Status, solve};

use crate::suite::support::{TEAM, TIGER, parse};

/// `go` reaches the goal with probability 0.3 and the pit with 0.2. `spin` stays, and burns no fuel.
pub const TRIP: &str = "
discount: 1 values: cost states: road goal pit actions: go spin observations: 1 start: road
T: * identity
T: go : road
0.5 0.3 0.2
O: * uniform
R: go : road : * : * 1
budget: fuel inf
C: fuel : go : road : * : * 3
";

/// A coin decides between a cycle of two states and one of a single state.
const FORK: &str = "
states: coin odd even still actions: 1 observations: 1 start: coin
T: 0
0.5 0.125 0 0.375
0 0 1 0
0 1 0 0
0 0 0 1
O: * uniform
R: 0 : coin : * : * 1000
R: 0 : odd : * : * 8
R: 0 : still : * : * -2
budget: c inf
C: c : 0 : coin : * : * 1
";

/// Takes these actions in turn, and repeats the last.
fn plan(actions: &[usize]) -> Controller {
    let node = |(index, &action): (usize, &usize)| {
        Node::deterministic(action, [(index + 1).min(actions.len() - 1)])
    };
    Controller::new(
        vec![vec![(0, 1.0)]],
        actions.iter().enumerate().map(node).collect(),
    )
    .unwrap()
}

fn figures(model: &Model, controller: &Controller) -> Vec<f64> {
    let exact = evaluate(model, controller).unwrap();
    std::iter::once(exact.value)
        .chain(exact.costs.iter().map(|cost| cost.value))
        .collect()
}

#[test]
fn absorbing_states_that_pay_nothing_end_an_episode() {
    let model = parse(TRIP)
        .reaching("goal", 0.5)
        .unwrap()
        .avoiding("pit", 0.5)
        .unwrap();
    assert_relative_eq!(
        &figures(&model, &plan(&[0]))[..],
        &[2.0, 6.0, 0.4, 0.6][..],
        max_relative = 1e-14
    );
    let report = solve(&model, &Options::default()).unwrap().report;
    assert_relative_eq!(report.value, 2.0, max_relative = 1e-9);
    assert!(report.status == Status::Feasible && report.costs[2].at_least);
}

#[test]
fn a_policy_that_may_never_end_is_not_feasible_for_a_total() {
    let (model, stalls) = (parse(TRIP), plan(&[0, 1]));
    let exact = evaluate(&model, &stalls).unwrap();
    assert_eq!(
        (exact.value, exact.fault),
        (f64::INFINITY, Some(Fault::NeverEnds))
    );
    assert!(exact.costs[0].value == 3.0 && !exact.is_feasible(&model));
    let chance = model.maximizing("reach:goal").unwrap();
    assert_eq!(figures(&chance, &stalls), [0.3, 3.0]);
    assert!(evaluate(&chance, &stalls).unwrap().is_feasible(&chance));
}

#[test]
fn spinning_on_the_spot_saves_no_budget() {
    let model = parse(TRIP).with_budget("fuel", 4.0).unwrap();
    let brief = Options {
        patience: Some(20),
        ..Options::default()
    };
    assert_ne!(
        solve(&model, &brief).unwrap().report.status,
        Status::Feasible
    );
}

#[test]
fn an_average_weights_each_closed_class_and_forgets_the_way_there() {
    let model = parse(FORK).with_average();
    assert_relative_eq!(
        &figures(&model, &plan(&[0]))[..],
        &[0.25 * 4.0 - 0.75 * 2.0, 0.0][..],
        epsilon = 1e-14
    );
    let mixed = model
        .with_cost_discount("c", 1.0)
        .unwrap()
        .avoiding("even", 1.0)
        .unwrap();
    assert_relative_eq!(
        &figures(&mixed, &plan(&[0]))[..],
        &[-0.5, 2.0, 0.25][..],
        epsilon = 1e-14
    );
}

#[test]
fn a_cost_keeps_its_own_discount() {
    let listen =
        Controller::new(vec![vec![(0, 1.0)]], vec![Node::deterministic(0, [0, 0])]).unwrap();
    let with = |discount| {
        figures(
            &parse(TIGER)
                .with_cost_discount("listens", discount)
                .unwrap(),
            &listen,
        )
    };
    assert_relative_eq!(&with(0.5)[..], &[-20.0, 2.0][..], max_relative = 1e-12);
    assert_eq!(with(1.0)[1], f64::INFINITY);
}

#[test]
fn an_episode_that_starts_at_its_end_pays_nothing_and_has_arrived() {
    let model = parse(TRIP.replace("start: road", "start: 0.5 0.5 0") + "R: * : goal : * : * 7");
    let model = model
        .with_until("goal,pit")
        .unwrap()
        .reaching("goal", 0.0)
        .unwrap();
    assert_relative_eq!(
        &figures(&model, &plan(&[0]))[..],
        &[1.0, 3.0, 0.8][..],
        max_relative = 1e-14
    );
}

#[test]
fn a_total_is_exact_however_late_the_end_comes() {
    let model = parse(TRIP.replace("0.5 0.3 0.2", "0.99999999999999 0.75e-14 0.25e-14"));
    let model = model.reaching("goal", 0.0).unwrap();
    assert_relative_eq!(
        &figures(&model, &plan(&[0]))[..],
        &[1e14, 3e14, 0.75][..],
        max_relative = 1e-12
    );
}

#[test]
fn a_forbidden_action_counts_however_seldom_it_is_taken() {
    let model = parse(format!("{TRIP}C: fuel : spin : road : * : * inf"))
        .with_discount(0.5)
        .unwrap();
    let exact = evaluate(&model, &plan(&[[0; 200].as_slice(), &[1]].concat())).unwrap();
    assert_eq!(
        (exact.costs[0].value, exact.fault),
        (f64::INFINITY, Some(Fault::ForbiddenAction))
    );
    let after_the_end = parse(format!("{TRIP}R: * : goal : * : * inf"))
        .with_until("goal,pit")
        .unwrap();
    assert!(
        evaluate(&after_the_end, &plan(&[0]))
            .unwrap()
            .is_feasible(&after_the_end)
    );
}

#[test]
fn the_tolerance_of_a_budget_follows_what_is_paid() {
    assert!(within_budget(1.0 + 0.9e-8, 1.0, 1.0) && !within_budget(1.0 + 1.1e-8, 1.0, 1.0));
    assert!(!within_budget(1e-300, 0.0, 1e-300) && within_budget(1e-13, 0.0, 1.0));
    assert!(!within_budget(f64::INFINITY, 5.0, f64::INFINITY));
}

#[test]
fn simulations_agree_with_the_exact_figures() {
    let trip = parse(TRIP).avoiding("pit", 0.5).unwrap();
    let models = [
        trip.maximizing("reach:goal").unwrap(),
        trip.with_cost_discount("fuel", 0.5).unwrap(),
        parse(FORK.replace("1000", "1")).with_average(),
    ];
    for model in models {
        let options = SimulationOptions {
            episodes: Some(2000),
            steps: Some(500),
            ..SimulationOptions::default()
        };
        let sampled = Task::new(model.clone())
            .simulate(&plan(&[0]).into(), &options)
            .unwrap();
        assert_eq!(sampled.ended, (!model.is_average()).then_some(1.0));
        let samples =
            std::iter::once(&sampled.value).chain(sampled.costs.iter().map(|cost| &cost.sample));
        for (sample, exact) in samples.zip(figures(&model, &plan(&[0]))) {
            assert!(
                (sample.mean - exact).abs() < 0.01 + 0.1 * sample.deviation,
                "{sample:?} for {exact}"
            );
        }
    }
}

#[test]
fn a_team_takes_goals_too() {
    let channel = parse(include_str!("../../../problems/channel.dpomdp"));
    let models = [
        channel
            .with_discount(0.0)
            .unwrap()
            .with_horizon(2)
            .unwrap()
            .avoiding("full-full", 0.9)
            .unwrap(),
        parse(TEAM)
            .with_discount(0.9)
            .unwrap()
            .with_horizon(None)
            .unwrap()
            .with_average(),
        parse(TEAM)
            .with_horizon(3)
            .unwrap()
            .maximizing("reach:calm")
            .unwrap(),
    ];
    let from_the_start = channel
        .with_discount(0.0)
        .unwrap()
        .avoiding("0", 0.9)
        .unwrap();
    assert_eq!(
        solve(
            &from_the_start,
            &Options {
                patience: Some(3),
                ..Options::default()
            }
        )
        .unwrap()
        .report
        .status,
        Status::Infeasible
    );
    for model in models {
        let solution = solve(
            &model,
            &Options {
                patience: Some(3),
                ..Options::default()
            },
        )
        .unwrap();
        let exact = pga_pomdp::evaluate(&model, &solution.policy).unwrap();
        assert_eq!(
            (solution.report.status, solution.report.value),
            (Status::Feasible, exact.value)
        );
        assert!(exact.is_feasible(&model));
    }
}
