//! The parts of the bound against plain computations.

use nalgebra_sparse::CooMatrix;
use rand::RngExt;

use super::collection::collect;
use super::graph::{BeliefGraph, NO_POINT, Term};
use super::lagrangian::Lagrangian;
use super::packing::PackingProgram;
use super::upper::UpperBound;
use super::{BeliefPath, Prover, Relaxation, Request};
use crate::controller::chain::CompiledModel;
use crate::model::generate::RandomModel;
use crate::model::{ALL, Model, ModelBuilder, Steps};
use crate::numeric::conic::QuadraticProgram;
use crate::numeric::random::generator;
use crate::numeric::simd::flat;

fn random_model(seed: u64, costs: usize) -> Model {
    let shape = RandomModel {
        states: 6 + seed as usize,
        costs,
        seed,
        ..RandomModel::default()
    };
    shape.build().unwrap().with_discount(0.9).unwrap()
}

fn refine(upper: &mut UpperBound, work: u64) {
    let until = upper.graph.work + work;
    while upper.graph.work < until {
        let mut steering = upper.steering(f64::NEG_INFINITY, None);
        upper.advance(&mut steering, &|| false);
    }
}

fn dense_belief(graph: &BeliefGraph, node: u32) -> Vec<f64> {
    let mut dense = vec![0.0; graph.problem.states];
    match graph.is_corner(node) {
        true => dense[graph.problem.locate(node).1 as usize] = 1.0,
        false => (graph.belief(node).iter()).for_each(|&(s, share)| dense[s as usize] = share),
    }
    dense
}

/// Requires that a point's successors are its belief's updates, with their probabilities.
fn check_successors(graph: &BeliefGraph, index: usize) {
    let (point, compiled) = (&graph.points[index], graph.problem.compiled);
    let dynamics = &compiled.actions[point.action as usize];
    let mut after = vec![vec![0.0; graph.problem.states]; compiled.model.observations()];
    if compiled.next_step(graph.step(point.node)).is_some() {
        for (state, share) in dense_belief(graph, point.node).into_iter().enumerate() {
            for &(next, moved) in dynamics.transitions.row(state) {
                for &(seen, chance) in dynamics.observations.row(next as usize) {
                    after[seen as usize][next as usize] += share * moved * chance;
                }
            }
        }
    }
    let mut unmatched = graph.successors.row(index).to_vec();
    for weights in after
        .iter()
        .filter(|weights| weights.iter().any(|&p| p > 0.0))
    {
        let probability: f64 = weights.iter().sum();
        let matches = |entry: &&mut (u32, f64)| {
            let belief = dense_belief(graph, entry.0);
            let is_near =
                |(share, weight): (&f64, &f64)| (share - weight / probability).abs() < 1e-12;
            entry.1 > 1e-13 && belief.iter().zip(weights).all(is_near)
        };
        if let Some(entry) = unmatched.iter_mut().find(matches) {
            entry.1 -= graph.problem.discount * probability;
        } else {
            assert!(probability < 1e-12, "a successor is missing");
        }
    }
    assert!(unmatched.iter().all(|entry| entry.1.abs() < 1e-11));
}

/// What some weights leave of a belief. Requires that they fit, and are of the right action and step.
fn remainder(graph: &BeliefGraph, node: u32, action: u32, terms: &[Term]) -> Vec<f64> {
    let mut rest = dense_belief(graph, node);
    for term in terms {
        let point = &graph.points[term.point as usize];
        assert!(term.weight >= 0.0 && point.action == action);
        assert_eq!(graph.step(point.node), graph.step(node));
        for (rest, share) in rest.iter_mut().zip(dense_belief(graph, point.node)) {
            *rest -= f64::from(term.weight) * share;
        }
    }
    assert!(rest.iter().all(|&share| share >= 0.0), "{rest:?}");
    rest
}

/// The bound by value iteration from zero on the graph's beliefs and weights alone. It reads no stored value.
fn bound_from_scratch(graph: &BeliefGraph, weights: &[f64]) -> f64 {
    let (problem, actions) = (graph.problem, graph.problem.actions as u32);
    let blend = problem.compiled.blend(weights);
    let reward = |state: usize, a: u32| flat(&blend)[a as usize * problem.states + state];
    (0..graph.points.len()).for_each(|index| check_successors(graph, index));
    let point_rewards = graph.points.iter().map(|point| {
        let belief = dense_belief(graph, point.node).into_iter().enumerate();
        belief
            .map(|(s, share)| share * reward(s, point.action))
            .sum()
    });
    let point_rewards: Vec<f64> = point_rewards.collect();
    let ways_of = |node: u32, action: u32| {
        let slot = graph.slot(node, action);
        [
            graph.decompositions[slot].own.as_slice(),
            graph.terms_of(slot),
        ]
        .map(|terms| (terms, remainder(graph, node, action, terms)))
    };
    let slots = (graph.corners as u32..graph.nodes() as u32)
        .flat_map(|node| (0..actions).map(move |action| (node, action, ways_of(node, action))));
    let slots: Vec<_> = slots.collect();

    let mut values = vec![0.0; graph.nodes()];
    for _ in 0..problem.compiled.model.horizon().unwrap_or(250) {
        let q: Vec<f64> = (0..graph.points.len())
            .map(|j| point_rewards[j] + graph.successors.product(j, &values))
            .collect();
        let corner_value = |pair: usize| match graph.corner_points[pair] {
            NO_POINT => {
                let (corner, action) = (pair as u32 / actions, pair as u32 % actions);
                let mut value = reward(problem.locate(corner).1 as usize, action);
                problem.for_each_next(corner, action, |next, p| value += p * values[next as usize]);
                value
            }
            point => q[point as usize],
        };
        let corners: Vec<f64> = (0..graph.corner_points.len()).map(corner_value).collect();
        values.fill(f64::NEG_INFINITY);
        for (pair, &value) in corners.iter().enumerate() {
            values[pair / actions as usize] = value.max(values[pair / actions as usize]);
        }
        for (node, action, ways) in &slots {
            let corner =
                |s: u32| corners[graph.pair(problem.corner(graph.step(*node), s), *action)];
            let [own, mixed] = ways.each_ref().map(|(terms, rest)| {
                let points = terms
                    .iter()
                    .map(|t| f64::from(t.weight) * q[t.point as usize]);
                points
                    .chain((0..).zip(rest).map(|(s, share)| share * corner(s)))
                    .sum::<f64>()
            });
            values[*node as usize] = own.min(mixed).max(values[*node as usize]);
        }
    }
    graph
        .starts
        .iter()
        .map(|&(node, p)| p * values[node as usize])
        .sum()
}

#[test]
fn the_stored_weights_alone_confirm_the_bound() {
    for seed in 0..6 {
        let mut model = random_model(seed, seed as usize % 3);
        if seed >= 4 {
            model = model.with_horizon(6).unwrap();
        }
        let compiled = CompiledModel::checked(&model).unwrap();
        let lagrangian = Lagrangian {
            has_reward: true,
            prices: vec![0.1; compiled.budgets.len()],
        };
        let mut upper = UpperBound::new(&compiled, lagrangian, true, &|| false);
        let first = upper.value();
        for work in [500_000, 15_000_000] {
            refine(&mut upper, work);
            let allowance = upper.lagrangian.allowance(&upper.graph).0;
            let confirmed =
                allowance + bound_from_scratch(&upper.graph, &upper.lagrangian.weights());
            assert!(
                confirmed <= upper.value() + 1e-8,
                "seed {seed}: {confirmed} {}",
                upper.value()
            );
        }
        assert!(
            upper.value() < first - 1e-3 && upper.graph.points.len() > 20,
            "seed {seed}"
        );
    }
}

#[test]
fn a_collected_graph_is_smaller_and_still_fits_together() {
    let compiled = CompiledModel::checked(&random_model(3, 0)).unwrap();
    let lagrangian = Lagrangian {
        has_reward: true,
        prices: Vec::new(),
    };
    let mut upper = UpperBound::new(&compiled, lagrangian, false, &|| false);
    let fully_observable = upper.value();
    refine(&mut upper, 10_000_000);
    let graph = &mut upper.graph;
    let (bytes, whole) = (graph.bytes(), bound_from_scratch(graph, &[1.0]));
    let flows = vec![1.0; graph.corner_points.len()];
    assert!(collect(graph, &flows, bytes / 2, &|| false));
    assert!(graph.bytes() < bytes * 3 / 4);
    let collected = bound_from_scratch(graph, &[1.0]);
    assert!(collected >= whole - 1e-9 && collected < fully_observable);
}

#[test]
fn the_simplex_method_agrees_with_clarabel() {
    let mut rng = generator(0, 0);
    for rows in [1, 3, 8, 9, 40] {
        let (mut program, columns) = (PackingProgram::default(), 24);
        let (mut matrix, mut linear) = (CooMatrix::new(rows + columns, columns), Vec::new());
        program.reset(rows);
        for column in 0..columns {
            program.add_column(|entries| {
                for (row, entry) in entries[..rows].iter_mut().enumerate() {
                    // Few different entries make it degenerate.
                    let level = if row == column % rows {
                        4
                    } else {
                        rng.random_range(0..=4)
                    };
                    *entry = f64::from(level) / 4.0;
                    matrix.push(row, column, *entry);
                }
                linear.push(-f64::from(rng.random_range(5..=8)));
                Some(-linear[column])
            });
            matrix.push(rows + column, column, -1.0);
            if column % 8 == 7 {
                program.solve(1e-12, 1000);
            }
        }
        let reference = QuadraticProgram {
            quadratic: CooMatrix::new(columns, columns),
            linear: linear.clone(),
            rows: matrix,
            limits: [vec![1.0; rows], vec![0.0; columns]].concat(),
            equalities: 0,
        };
        let point = reference.solve(1e-10).into_iter().next().unwrap().point;
        let optimum: f64 = point.iter().zip(&linear).map(|(w, cost)| -w * cost).sum();
        assert!((program.objective() - optimum).abs() < 1e-7, "{rows} rows");
    }
}

/// Action 0 leads back to the start, and action 2 is forbidden by a huge penalty.
#[test]
fn the_relaxation_finds_a_reward_a_thousand_steps_away() {
    for discount in [0.9, 0.999, 0.999_999] {
        let (last, mut builder) = (1000, ModelBuilder::new(1001, 3, 1).unwrap());
        builder.discount(discount).observation(ALL, ALL, ALL, 1.0);
        for state in 0..=last {
            builder
                .transition(0, state, 0, 1.0)
                .transition(2, state, last, 1.0);
            builder.transition(1, state, (state + 1) % (last + 1), 1.0);
        }
        builder
            .reward(Steps::new(1, last), 1.0)
            .reward(Steps::new(2, ALL), -1e12);
        let compiled = CompiledModel::checked(&builder.build().unwrap()).unwrap();
        let mut relaxation = Relaxation::new(&compiled);
        for weight in [1.0, 3.0] {
            relaxation.converge(&compiled, &[weight], &|| false);
            let value = |action, state: usize| flat(relaxation.action_values(0, action))[state];
            let expected = weight * discount.powi(1000) / (1.0 - discount.powi(1001));
            approx::assert_relative_eq!(value(1, 0), expected, max_relative = 1e-8, epsilon = 0.0);
            assert!((0..=last).all(|state| value(1, state) > value(0, state)));
        }
    }
}

/// The fast informed bound would take actions² × observations for each state.
#[test]
fn the_work_is_kept_to_with_many_actions_and_observations() {
    let mut builder = ModelBuilder::new(2, 1000, 500).unwrap();
    builder
        .discount(0.5)
        .transition(ALL, ALL, ALL, 0.5)
        .observation(ALL, ALL, ALL, 0.002);
    builder
        .reward(Steps::new(0, 0), 1.0)
        .reward(Steps::new(1, 1), 1.0);
    let compiled = CompiledModel::checked(&builder.build().unwrap()).unwrap();
    let mut prover = Prover::new(&compiled, 0.0);
    let request = Request {
        prices: &[],
        reached: Some(f64::NEG_INFINITY),
        work: 10_000_000,
    };
    prover.improve(&request, None, &|| false);
    assert!(prover.work < 2 * request.work, "{}", prover.work);
    approx::assert_relative_eq!(prover.model_bound().unwrap(), 1.0, epsilon = 1e-9);
}

/// A path must go where the reward is, however far.
#[test]
fn paths_follow_the_optimistic_policy_to_the_end() {
    let (last, mut builder) = (700, ModelBuilder::new(702, 2, 1).unwrap());
    let mut start = vec![0.0; 702];
    start[0] = 1.0;
    builder
        .discount(0.99)
        .observation(ALL, ALL, ALL, 1.0)
        .start(start);
    for state in 0..=last {
        builder
            .transition(0, state, 0, 1.0)
            .transition(1, state, state + 1, 1.0);
    }
    builder
        .transition(ALL, last + 1, last + 1, 1.0)
        .reward(Steps::new(1, last), 1.0);
    let compiled = CompiledModel::checked(&builder.build().unwrap()).unwrap();
    let mut prover = Prover::new(&compiled, 0.0);
    let request = Request {
        prices: &[],
        reached: Some(0.0),
        work: 10_000_000,
    };
    prover.prepare(&request, &|| false);
    let mut nothing = |_, _: &[(u32, f64)]| (0.0, 0);
    let paths = prover.paths(
        &request,
        8,
        Some(&mut nothing),
        &mut generator(0, 0),
        &|| false,
    );
    let ends_at_the_reward = |path: &BeliefPath| path[path.len() - 1].1 == [(last as u32, 1.0)];
    assert!(paths.len() == 8 && paths.iter().all(ends_at_the_reward));
    // Going back from the first few states loses little, so a path may try that, but cannot wander.
    let lengths = || paths.iter().map(Vec::len);
    assert_eq!(lengths().min(), Some(last + 1));
    assert!(lengths().max() < Some(last + 20));
}
