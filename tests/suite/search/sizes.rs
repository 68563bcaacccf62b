//! How many nodes a controller gets, warm starts, and deterministic policies.

use approx::assert_relative_eq;
use pga_pomdp::controller::{Controller, Node, evaluate};
use pga_pomdp::model::generate::RandomModel;
use pga_pomdp::model::{ALL, ModelBuilder, Steps};
use pga_pomdp::search::{Options, Status, solve, solve_with};

use crate::suite::support::{TIGER, parse};

fn brief(nodes: Option<usize>) -> Options {
    Options {
        nodes,
        patience: Some(3),
        ..Options::default()
    }
}

#[test]
fn the_tiger_gets_five_nodes() {
    let model = parse(TIGER);
    let model = model.costs().iter().fold(model.clone(), |free, cost| {
        free.with_budget(&cost.name, f64::INFINITY).unwrap()
    });
    assert_eq!(solve(&model, &Options::default()).unwrap().report.nodes, 5);
}

#[test]
fn a_controller_outgrows_any_limit_that_is_not_given_and_is_a_start_that_is_never_lost() {
    let model = RandomModel {
        states: 40,
        costs: 0,
        seed: 3,
        ..RandomModel::default()
    }
    .build()
    .unwrap();
    let [small, free] = [Some(10), None].map(|nodes| solve(&model, &brief(nodes)).unwrap());
    assert!(
        small.report.nodes <= 10 && free.report.nodes > 50,
        "{}",
        free.report.nodes
    );
    assert!(free.report.value > small.report.value);
    assert_eq!(
        evaluate(&model, &free.policy).unwrap().value,
        free.report.value
    );

    let warm = solve_with(&model, &Options::default(), Some(&free.policy), &()).unwrap();
    assert!(warm.report.value >= free.report.value * (1.0 - 1e-6));
}

/// Policy iteration opens on a model of this size, and its lottery's figures are mixed from those of its controllers.
#[test]
fn a_lottery_has_the_figures_of_the_saved_policy() {
    let shape = RandomModel {
        states: 600,
        costs: 1,
        ..RandomModel::default()
    };
    let model = shape.build().unwrap();
    let solution = solve(&model, &brief(None)).unwrap();
    let (report, exact) = (solution.report, evaluate(&model, &solution.policy).unwrap());
    assert!(report.status == Status::Feasible && exact.is_feasible(&model));
    assert_relative_eq!(report.value, exact.value, max_relative = 1e-12);
    assert_relative_eq!(
        report.costs[0].value,
        exact.costs[0].value,
        max_relative = 1e-12
    );
}

/// Each branch is a ring of 300 nodes that repeats one action, so the best mixture follows from the budget.
#[test]
fn a_large_lottery_follows_its_budget() {
    let model = parse(
        "discount: 0.9 states: 1 actions: rest work observations: 1 T: * identity O: * uniform
         R: work : * : * : * 2 budget: fuel 3 C: fuel : work : * : * : * 1",
    );
    let node =
        |index: usize| Node::deterministic(index / 300, [index / 300 * 300 + (index + 1) % 300]);
    let start = vec![vec![(0, 0.5), (300, 0.5)]];
    let init = Controller::new(start, (0..600).map(node).collect()).unwrap();
    let report = solve_with(&model, &Options::default(), Some(&init), &())
        .unwrap()
        .report;
    assert_eq!(report.status, Status::Feasible);
    assert_relative_eq!(report.value, 6.0, max_relative = 1e-7);
    assert_relative_eq!(report.costs[0].price, 2.0, max_relative = 1e-7);
}

#[test]
fn a_team_is_not_solved_as_one_agent() {
    let team = parse(include_str!("../../../problems/channel.dpomdp"));
    let error = solve(&team, &Options::default()).unwrap_err().to_string();
    assert!(error.contains("team::solve"), "{error}");
}

/// A knapsack over four steps. The state counts them, and taking an item earns its worth and costs its weight.
#[test]
fn a_deterministic_policy_under_a_budget_finds_the_best_subset() {
    let items = [(10.0, 6.0), (7.0, 5.0), (7.0, 5.0), (1.0, 3.0)];
    let mut builder = ModelBuilder::new(items.len(), 2, 1).unwrap();
    builder
        .horizon(items.len())
        .start(vec![1.0, 0.0, 0.0, 0.0])
        .observation(ALL, ALL, 0, 1.0)
        .budget("weight", 10.0);
    for (step, (worth, weight)) in items.into_iter().enumerate() {
        builder.transition(ALL, step, (step + 1) % items.len(), 1.0);
        builder
            .reward(Steps::new(1, step), worth)
            .cost("weight", Steps::new(1, step), weight);
    }
    let options = Options {
        deterministic: true,
        ..Options::default()
    };
    let solution = solve(&builder.build().unwrap(), &options).unwrap();
    assert!(solution.policy.is_deterministic());
    assert_eq!(
        (solution.report.status, solution.report.value),
        (Status::Feasible, 14.0)
    );
}
