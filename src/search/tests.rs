//! Gradients against finite differences.

use std::time::Instant;

use rand::RngExt;

use super::Options;
use super::problem::ControllerProblem;
use super::textbook::random_graph;
use super::workspace::Workspace;
use crate::controller::chain::gradient::Metric;
use crate::controller::chain::{Accuracy, CompiledModel};
use crate::model::generate::RandomModel;
use crate::numeric::random::generator;
use crate::pga::{Problem, WorkingSet};
use crate::run::Context;

#[test]
fn gradients_match_finite_differences() {
    for seed in 0..60 {
        let shape = RandomModel {
            // The large ones have several classes of states.
            states: if seed % 10 == 9 {
                400
            } else {
                2 + seed as usize % 11
            },
            rooms: if seed % 10 == 9 { 5 } else { 1 },
            costs: seed as usize % 3,
            seed,
            ..RandomModel::default()
        };
        let model = shape
            .build()
            .unwrap()
            .with_horizon((seed % 4 == 3).then_some(4))
            .unwrap();
        let (compiled, options) = (CompiledModel::checked(&model).unwrap(), Options::default());
        assert_eq!(compiled.classes.len() > 1, shape.rooms > 1);
        let context = Context::new(&compiled, &options, &(), Instant::now());
        let metric = [Metric::Euclidean, Metric::Occupancy][seed as usize / 4 % 2];
        let mut problem = ControllerProblem::new(
            Workspace::new(&context, Accuracy::Tight, generator(seed, 0)),
            metric,
        );
        let graph = random_graph(&compiled, 3, &mut problem.workspace.rng);
        let mut point = problem.workspace.evaluate(graph, None);
        let mut set = WorkingSet::new(shape.costs);
        problem.working_set(&mut point, &vec![1.0; shape.costs], &mut set);

        // A direction that keeps each block's sum, and leaves the entries at 0 alone.
        let mut direction: Vec<f64> = set
            .theta()
            .iter()
            .map(|p| p * problem.workspace.rng.random::<f64>())
            .collect();
        for (_, block) in set.blocks() {
            let sum: f64 = direction[block.clone()].iter().sum();
            block.for_each(|entry| direction[entry] -= sum * set.theta()[entry]);
        }
        let along = |step: f64| -> Vec<f64> {
            set.theta()
                .iter()
                .zip(&direction)
                .map(|(p, d)| p + step * d)
                .collect()
        };
        let predicted = set.predict(&along(1.0));
        let [ahead, behind] = [1e-4, -1e-4].map(|step| problem.moved(&point, &along(step)).totals);
        let assert_close = |predicted: f64, ahead: f64, behind: f64| {
            assert!(
                predicted.abs() > 1e-7,
                "seed {seed}: a flat direction tests nothing"
            );
            approx::assert_relative_eq!(
                predicted,
                (ahead - behind) / 2e-4,
                max_relative = 1e-5,
                epsilon = 1e-9
            );
        };
        assert_close(predicted.objective, ahead.objective, behind.objective);
        for i in 0..shape.costs {
            assert_close(
                predicted.constraints[i],
                ahead.constraints[i],
                behind.constraints[i],
            );
        }
    }
}
