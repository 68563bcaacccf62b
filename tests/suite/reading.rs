//! Public models against reference sizes and values.

use approx::assert_relative_eq;
use pga_pomdp::controller::{Controller, Node, evaluate};
use pga_pomdp::format::{ModelOptions, model_to_string, read_model};
use pga_pomdp::model::Model;

use super::support::{assert_same_model, parse, shared_folder};

/// Each agent starts with action 0, and follows action a and observation o with a + o + 1.
fn probe(model: &Model) -> Controller {
    let next = |action: usize, observation: usize| {
        let parts = model
            .split_action(action)
            .into_iter()
            .zip(model.split_observation(observation));
        let own = parts
            .zip(model.agents())
            .map(|((a, o), agent)| (a + o + 1) % agent.actions.len());
        model.joint_action(&own.collect::<Vec<_>>())
    };
    let node =
        |action| Node::deterministic(action, (0..model.observations()).map(|o| next(action, o)));
    Controller::new(
        vec![vec![(0, 1.0)]],
        (0..model.actions()).map(node).collect(),
    )
    .unwrap()
}

#[test]
#[ignore = "needs PGA_SHARED"]
fn every_public_model_has_its_reference_sizes_and_value() {
    let shared = shared_folder();
    let table = std::fs::read_to_string(shared.join("suite/reading.tsv")).unwrap();
    for line in table.lines().skip(1) {
        let (name, figures) = line.split_once('\t').unwrap();
        let figures: Vec<f64> = figures
            .split('\t')
            .map(|figure| figure.parse().unwrap())
            .collect();
        let model = read_model(shared.join("models").join(name), &ModelOptions::default()).unwrap();
        let sizes = [
            model.states() as f64,
            model.actions() as f64,
            model.observations() as f64,
            model.discount(),
        ];
        assert_eq!(sizes, figures[..4], "{name}");
        assert_same_model(&model, &parse(model_to_string(&model).unwrap()));

        let model = model.with_horizon(12).unwrap().with_discount(1.0).unwrap();
        println!("{name}");
        assert_relative_eq!(
            evaluate(&model, &probe(&model)).unwrap().value,
            figures[4],
            max_relative = 1e-7,
            epsilon = 1e-9
        );
    }
}
