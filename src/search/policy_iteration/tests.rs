//! Each kernel against the plain computation that it stands for.

use std::time::Instant;

use approx::assert_relative_eq;
use rand::RngExt;

use super::backup::Backups;
use super::scores::ScoreMatrix;
use super::{PointBasedIteration, Waypoint};
use crate::controller::chain::{Accuracy, ChainSolver, CompiledModel};
use crate::model::generate::RandomModel;
use crate::numeric::random::generator;
use crate::numeric::simd::{flat, packed};
use crate::run::{Context, Options};
use crate::search::blind::Blind;

/// Runs `check` on policy iteration after a few rounds, on models with one class, several, and a horizon.
fn after_some_rounds(check: impl Fn(&mut PointBasedIteration)) {
    for seed in 0..6 {
        let (states, rooms) = if seed % 3 == 2 { (400, 5) } else { (20, 1) };
        let shape = RandomModel {
            states,
            rooms,
            costs: 1,
            seed,
            ..RandomModel::default()
        };
        let model = shape.build().unwrap().with_discount(0.6).unwrap();
        let model = model.with_horizon((seed % 3 == 1).then_some(4)).unwrap();
        let (compiled, options) = (CompiledModel::checked(&model).unwrap(), Options::default());
        let (context, blind) = (
            Context::new(&compiled, &options, &(), Instant::now()),
            Blind::new(&compiled),
        );
        let mut solver = ChainSolver::new(&compiled, Accuracy::Tight);
        let mut point = solver.evaluate(blind.best_graph(&context), [], None);
        solver.solve_values(&mut point);
        let mut iteration = PointBasedIteration::new(&context, &blind, &point, &[0.0], seed);
        for price in [0.1, 0.3, 0.2] {
            iteration.round(&[price], Vec::new(), f64::INFINITY);
        }
        check(&mut iteration);
    }
}

#[test]
fn the_sweeps_converge_to_the_solution_of_the_chain() {
    after_some_rounds(|iteration| {
        let graph = &mut iteration.graph;
        for node in graph.order.repeat(80) {
            graph.update_values(node);
        }
        let exact = ChainSolver::new(graph.compiled, Accuracy::Tight).evaluate(
            graph.to_policy_graph(),
            [],
            None,
        );
        assert!(graph.order.len() > 2);
        assert_relative_eq!(
            graph.totals().objective,
            exact.totals.objective,
            epsilon = 1e-6
        );
        assert_relative_eq!(
            graph.totals().constraints[0],
            exact.totals.constraints[0],
            epsilon = 1e-6
        );
        let visits: f64 = graph.nodes.iter().map(|node| node.visits).sum();
        let exact_visits: f64 = exact
            .cells
            .cells
            .iter()
            .flat_map(|cell| exact.occupancy(cell))
            .sum();
        assert_relative_eq!(visits, exact_visits, max_relative = 0.1);
    });
}

#[test]
fn a_backup_finds_the_best_node_for_each_observation() {
    after_some_rounds(|iteration| {
        let (graph, compiled) = (&mut iteration.graph, iteration.context.compiled);
        let Waypoint { place, belief } = Waypoint::at_start(&compiled.starts[0]);
        for action in 0..compiled.actions.len() as u32 {
            let backup = Backups::default().of_action(graph, place, &belief, action, &[]);
            let dynamics = &compiled.actions[action as usize];
            let mut plain: f64 = belief
                .iter()
                .map(|&(s, b)| b * flat(graph.reward(action))[s as usize])
                .sum();
            for (observation, next_place) in graph.exits(place, action) {
                let arrivals = belief.iter().flat_map(|&(s, b)| {
                    dynamics
                        .transitions
                        .row(s as usize)
                        .iter()
                        .map(move |&(next, t)| (next, b * t))
                });
                let seen = |next: u32| {
                    dynamics
                        .observations
                        .row(next as usize)
                        .iter()
                        .find(|entry| entry.0 == observation)
                };
                let arriving: Vec<_> = arrivals
                    .filter_map(|(next, p)| Some((next, p * seen(next)?.1)))
                    .collect();
                let nodes = [graph.order.clone(), graph.blind_nodes()].concat();
                let there = nodes
                    .into_iter()
                    .filter(|&node| graph.node(node).place == next_place);
                let best = there
                    .map(|node| graph.value_under(node, &arriving))
                    .reduce(f64::max);
                plain += compiled.discount * best.unwrap_or(0.0);
            }
            assert_relative_eq!(backup.value, plain, epsilon = 1e-4);
        }
    });
}

#[test]
fn ranking_skips_no_strip_that_matters() {
    let mut rng = generator(0, 0);
    for columns in [1, 15, 70, 700] {
        // Each vector is good near one state, so that the bounds do rule strips out.
        let vector = |column: usize| {
            let values = (0..40_usize)
                .map(|state| rng.random::<f64>() - state.abs_diff(column * 40 / columns) as f64);
            packed(&values.collect::<Vec<_>>())
        };
        let vectors: Vec<_> = (0..columns).map(vector).collect();
        let mut matrix = ScoreMatrix::default();
        let all: Vec<_> = (0..).zip(vectors.iter().map(Vec::as_slice)).collect();
        all.chunks(7)
            .for_each(|some| _ = matrix.extend(some, 0.0, 1.0));
        let removed = (columns > 1).then_some(columns / 2);
        removed.inspect(|&column| matrix.remove(column));
        for first in 0..38 {
            let belief = [(first, 0.5), (first + 1, 0.3), (first + 2, 0.2)];
            let score = |column: usize| {
                belief
                    .iter()
                    .map(|&(s, b)| b * flat(&vectors[column])[s as usize] as f32)
                    .sum::<f32>()
            };
            let mut plain: Vec<usize> = (0..columns)
                .filter(|&column| Some(column) != removed)
                .collect();
            plain.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
            let ranking = matrix.rank(&belief, Some(0), &mut Vec::new(), &mut 0);
            assert_eq!(ranking.best.node as usize, plain[0]);
            assert_eq!(
                ranking
                    .second
                    .exists()
                    .then_some(ranking.second.node as usize),
                plain.get(1).copied()
            );
            assert_relative_eq!(ranking.incumbent, score(0), epsilon = 1e-4);
        }
    }
}
