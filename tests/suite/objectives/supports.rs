//! Forbidden actions where the state is hidden, which only the support of the belief can rule out.

use approx::assert_relative_eq;
use pga_pomdp::controller::evaluate;
use pga_pomdp::model::Model;
use pga_pomdp::search::{Method, Options, Solution, Status, solve, solve_with};

use crate::suite::support::parse;

/// Listening is cheap and right 999 times in 1,000. Only a look is certain, and the tiger's door is forbidden.
const DOORS: &str = "
discount: 0.9 states: left right actions: listen look open-left open-right observations: left right
T: listen identity
T: look identity
T: open-left uniform
T: open-right uniform
O: * uniform
O: look identity
O: listen
0.999 0.001
0.001 0.999
R: listen : * : * : * -0.01
R: look : * : * : * -5
R: open-left : right : * : * 10
R: open-right : left : * : * 10
R: open-left : left : * : * -inf
R: open-right : right : * : * -inf
";

fn safely(model: &Model, options: &Options) -> Solution {
    let solution = solve(model, options).unwrap();
    assert_eq!(solution.report.status, Status::Feasible);
    assert!(
        evaluate(model, &solution.policy)
            .unwrap()
            .is_feasible(model)
    );
    solution
}

#[test]
fn no_belief_is_small_enough_to_risk_a_forbidden_action() {
    let model = parse(DOORS);
    let solution = safely(&model, &Options::default());
    let look_then_open = (-5.0 + 0.9 * 10.0) / (1.0 - 0.81);
    assert_relative_eq!(solution.report.value, look_then_open, max_relative = 1e-9);
    assert_relative_eq!(
        solution.report.bound.unwrap(),
        look_then_open,
        max_relative = 1e-4
    );
    let again = solve_with(&model, &Options::default(), Some(&solution.policy), &()).unwrap();
    assert_relative_eq!(again.report.value, look_then_open, max_relative = 1e-9);
}

#[test]
fn every_method_and_a_limit_on_nodes_keep_off_forbidden_actions() {
    let model = parse(DOORS);
    for nodes in [1, 3] {
        let options = Options {
            nodes: Some(nodes),
            patience: Some(10),
            ..Options::default()
        };
        assert!(safely(&model, &options).policy.nodes().len() <= nodes);
    }
    safely(
        &model,
        &Options {
            method: Method::Textbook,
            ..Options::default()
        },
    );
    assert!(
        safely(
            &model,
            &Options {
                deterministic: true,
                ..Options::default()
            }
        )
        .policy
        .is_deterministic()
    );
}

#[test]
fn it_is_proven_when_no_policy_can_know_enough() {
    let blind = format!("{DOORS}R: listen : * : * : * -inf\nR: look : * : * : * -inf");
    assert_eq!(
        solve(&parse(blind), &Options::default())
            .unwrap()
            .report
            .status,
        Status::Infeasible
    );
}

/// After `dash` the agent is lost between two states that allow different actions.
#[test]
fn a_dead_end_beyond_the_horizon_does_no_harm() {
    let model = parse(
        "discount: 1 states: home left right actions: stay dash observations: 1 start: home
         T: * identity
         T: dash : home
         0 0.5 0.5
         O: * uniform
         R: dash : home : * : * 5
         R: stay : home : * : * 1
         R: stay : left : * : * -inf
         R: dash : right : * : * -inf",
    );
    let value = |model: Model| safely(&model, &Options::default()).report.value;
    assert_relative_eq!(
        value(model.with_horizon(4).unwrap()),
        8.0,
        max_relative = 1e-9
    );
    assert_relative_eq!(
        value(model.with_discount(0.5).unwrap()),
        2.0,
        max_relative = 1e-9
    );
}
