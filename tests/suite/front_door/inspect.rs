//! Arrays of a model, and a controller's values and gradients, against the evaluator.

use approx::assert_relative_eq;
use nalgebra_sparse::CsrMatrix;
use pga_pomdp::controller::inspect::{Linearization, Support, node_values};
use pga_pomdp::controller::{Controller, Node};
use pga_pomdp::model::{Model, row};
use pga_pomdp::{ModelOptions, read_model};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::suite::support::{TIGER, parse};

fn totals(model: &Model, controller: Controller) -> Vec<f64> {
    let evaluation = pga_pomdp::evaluate(model, &controller.into()).unwrap();
    let costs = evaluation.costs.iter().map(|cost| cost.value);
    [evaluation.value].into_iter().chain(costs).collect()
}

/// Random positive probabilities in the layout of `at`.
fn random_theta(at: &Linearization, rng: &mut ChaCha8Rng) -> Vec<f64> {
    let mut theta: Vec<f64> = at
        .theta
        .iter()
        .map(|_| rng.random_range(0.1..1.0))
        .collect();
    for block in at.simplex_rows().row_iter() {
        let sum: f64 = block.col_indices().iter().map(|&entry| theta[entry]).sum();
        block
            .col_indices()
            .iter()
            .for_each(|&entry| theta[entry] /= sum);
    }
    theta
}

fn cycle(model: &Model) -> Controller {
    let node = |node| Node::deterministic(node, vec![1 - node; model.observations()]);
    Controller::new(vec![vec![(0, 1.0)]], (0..2).map(node).collect()).unwrap()
}

fn models() -> Vec<Model> {
    let corridor = read_model("problems/corridor-6.cpomdp", &ModelOptions::default()).unwrap();
    vec![
        parse(TIGER),
        parse(TIGER).with_horizon(4).unwrap(),
        parse(TIGER).with_cost_discount("listens", 0.5).unwrap(),
        corridor.avoiding("crash-*", 0.1).unwrap(),
        corridor
            .with_horizon(6)
            .unwrap()
            .maximizing("reach:crash-left")
            .unwrap(),
        corridor
            .with_discount(1.0)
            .unwrap()
            .with_until("stopped,delivered,crash-*")
            .unwrap(),
        corridor,
    ]
}

#[test]
fn gradients_match_finite_differences() {
    const STEP: f64 = 1e-5;
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for (index, model) in models().iter().enumerate() {
        let layout = Linearization::new(model, &cycle(model), Support::All).unwrap();
        let controller = layout.controller(&random_theta(&layout, &mut rng)).unwrap();
        let at = Linearization::new(model, &controller, Support::All).unwrap();
        let target = random_theta(&at, &mut rng);
        let direction: Vec<f64> = target
            .iter()
            .zip(&at.theta)
            .map(|(to, from)| to - from)
            .collect();
        let moved = |step: f64| {
            let theta: Vec<f64> = at
                .theta
                .iter()
                .zip(&direction)
                .map(|(x, d)| x + step * d)
                .collect();
            totals(model, at.controller(&theta).unwrap())
        };
        let (here, ahead, behind) = (moved(0.0), moved(STEP), moved(-STEP));
        println!("model {index}");
        assert_eq!(at.gradients.len(), here.len());
        for (payoff, gradient) in at.gradients.iter().enumerate() {
            let slope: f64 = gradient.iter().zip(&direction).map(|(g, d)| g * d).sum();
            let measured = (ahead[payoff] - behind[payoff]) / (2.0 * STEP);
            assert_relative_eq!(
                at.totals[payoff],
                here[payoff],
                epsilon = 1e-9,
                max_relative = 1e-9
            );
            assert_relative_eq!(slope, measured, epsilon = 1e-6, max_relative = 1e-5);
        }
    }
}

#[test]
fn a_cost_row_has_the_slack_of_its_budget() {
    let model = parse(TIGER);
    let at = Linearization::new(&model, &cycle(&model), Support::Positive).unwrap();
    assert_eq!(at.theta, [1.0; 7]);
    let (rows, limits) = at.cost_rows();
    let used: f64 = row(&rows, 0)
        .map(|(entry, slope)| slope * at.theta[entry])
        .sum();
    assert_relative_eq!(limits[0] - used, 12.0 - at.totals[1], epsilon = 1e-9);
}

#[test]
fn values_and_occupancies_are_those_of_each_start() {
    for model in [parse(TIGER), parse(TIGER).with_horizon(5).unwrap()] {
        let payoffs = node_values(&model, &cycle(&model)).unwrap();
        for (state, start) in [[1.0, 0.0], [0.0, 1.0]].into_iter().enumerate() {
            let expected = totals(&model.with_start(start.to_vec()).unwrap(), cycle(&model));
            assert_relative_eq!(payoffs[0].values[state], expected[0], epsilon = 1e-9);
            assert_relative_eq!(payoffs[1].values[state], expected[1], epsilon = 1e-9);
        }
        // Node 0 takes action 0, and node 1 action 1.
        let paid = payoffs[0]
            .occupancy
            .iter()
            .zip(model.reward_array().concat());
        assert_relative_eq!(
            paid.map(|(d, r)| d * r).sum::<f64>(),
            payoffs[0].total,
            epsilon = 1e-9
        );
    }
}

#[test]
fn endless_or_forbidden_payments_are_infinite() {
    let model = parse(
        "values: cost\nstates: start trap goal\nactions: go idle\nobservations: 1\nstart: start\n\
         T: go : start : goal 1\nT: idle : start : trap 1\nT: * : trap : trap 1\nT: * : goal : goal 1\n\
         O: * : * : * 1\nR: * : start : * : * 2\nR: * : trap : * : * 1\n",
    );
    let reward = &node_values(&model, &cycle(&model)).unwrap()[0];
    assert_eq!(
        reward.values,
        [2.0, f64::INFINITY, 0.0, f64::INFINITY, f64::INFINITY, 0.0]
    );
    assert_eq!(reward.occupancy, [1.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    let rewards = vec![vec![1.0, 0.0, 0.0], vec![f64::INFINITY, 0.0, 0.0]];
    let strict = model
        .with_discount(0.5)
        .unwrap()
        .with_rewards(rewards)
        .unwrap();
    let reward = &node_values(&strict, &cycle(&strict)).unwrap()[0];
    assert_eq!(reward.values, [1.0, 0.0, 0.0, f64::INFINITY, 0.0, 0.0]);
}

#[test]
fn changed_models_share_their_matrices() {
    let model = parse(TIGER);
    let staying = model.with_rewards(vec![CsrMatrix::identity(2); 3]).unwrap();
    assert_eq!(staying.reward_array(), [[1.0; 2], [0.5; 2], [0.5; 2]]);
    assert_eq!(
        [0, 1].map(|next| staying.reward().realised(1, 0, next, 0)),
        [1.0, 0.0]
    );
    let moved = staying.with_start(vec![0.25, 0.75]).unwrap();
    assert!(std::ptr::eq(moved.transition(0), model.transition(0)));
    assert!(model.with_start(vec![0.5, 0.4]).is_err());
    assert!(model.with_rewards(vec![vec![0.0; 2]; 2]).is_err());
}

#[test]
fn a_new_start_may_not_use_rows_that_were_left_out() {
    let model = parse(
        "discount: 0.5\nstates: a b\nactions: 1\nobservations: 1\nstart: a\nT: 0 : a : a 1\nO: * : * : * 1\n",
    );
    let error = model.with_start(vec![0.0, 1.0]).unwrap_err();
    assert!(
        error.to_string().contains("from state `b` are missing"),
        "{error}"
    );
}
