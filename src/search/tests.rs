//! Gradients, backups, growth, pruning and folding, each against a plain computation.

use std::time::Instant;

use rand::RngExt;

use super::blind::Blind;
use super::folding::fold;
use super::grow::{Growth, GrowthAllowance, grow};
use super::path_kinds::Depth;
use super::problem::ControllerProblem;
use super::prune::{PruningGoal, prune};
use super::textbook::random_graph;
use super::workspace::Workspace;
use crate::controller::chain::gradient::Metric;
use crate::controller::chain::{Accuracy, ClassAtStep, CompiledModel, EvaluatedGraph, PolicyGraph};
use crate::model::generate::RandomModel;
use crate::numeric::random::generator;
use crate::numeric::simd::flat;
use crate::pga::{Problem, WorkingSet};
use crate::run::Context;
use crate::run::Options;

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

/// Runs `check` on a random controller of `nodes` nodes for each of a few random models.
fn on_random_controllers(nodes: usize, check: impl Fn(&mut Workspace, &Blind, EvaluatedGraph)) {
    for seed in 0..8 {
        let shape = RandomModel {
            states: 3 + 3 * seed as usize,
            costs: 0,
            seed,
            ..RandomModel::default()
        };
        let (compiled, options) = (
            CompiledModel::checked(&shape.build().unwrap()).unwrap(),
            Options::default(),
        );
        let context = Context::new(&compiled, &options, &(), Instant::now());
        let mut workspace = Workspace::new(&context, Accuracy::Tight, generator(seed, 0));
        let mut graph = random_graph(&compiled, nodes, &mut workspace.rng);
        graph.drop_rare(1.0);
        graph.keep_reachable();
        let mut point = workspace.evaluate(graph, None);
        workspace.solver.solve_values(&mut point);
        check(&mut workspace, &Blind::new(&compiled), point);
    }
}

/// Σₛ b(s) V(node, s)
fn plain_value(point: &EvaluatedGraph, node: u32, belief: &[(u32, f64)]) -> f64 {
    let cell = point.cell(node, ClassAtStep { step: 0, class: 0 }).unwrap();
    belief
        .iter()
        .map(|&(state, share)| share * flat(point.values(0, cell))[state as usize])
        .sum()
}

/// b·r(·,a) + γ Σₒ maxₓ′ Σₛ Σₛ′ b(s) T(s′|s,a) O(o|a,s′) V(x′,s′)
fn plain_backup(
    compiled: &CompiledModel,
    point: &EvaluatedGraph,
    belief: &[(u32, f64)],
    action: u32,
) -> f64 {
    let dynamics = &compiled.actions[action as usize];
    let mut arriving = vec![Vec::new(); compiled.model.observations()];
    for &(state, share) in belief {
        for &(next, moves) in dynamics.transitions.row(state as usize) {
            for &(observation, shows) in dynamics.observations.row(next as usize) {
                arriving[observation as usize].push((next, share * moves * shows));
            }
        }
    }
    let best = |belief: &Vec<_>| {
        (0..point.graph.nodes.len() as u32)
            .map(|node| plain_value(point, node, belief))
            .fold(f64::MIN, f64::max)
    };
    compiled.expected(0, action, belief)
        + compiled.discount * arriving.iter().map(best).sum::<f64>()
}

#[test]
fn backups_match_the_plain_sum() {
    on_random_controllers(40, |workspace, _, mut point| {
        let compiled = workspace.context.compiled;
        let (table, belief) = (
            workspace.table(&mut point, vec![1.0], |_| true),
            &compiled.starts[0].belief,
        );
        for action in 0..compiled.actions.len() as u32 {
            let fast = workspace
                .backup
                .action_value(compiled, &table, 0, belief, action);
            approx::assert_relative_eq!(
                fast.unwrap(),
                plain_backup(compiled, &point, belief, action),
                epsilon = 1e-4
            );
        }
    });
}

#[test]
fn growth_gains_at_least_what_a_plain_backup_does() {
    on_random_controllers(3, |workspace, blind, mut point| {
        let compiled = workspace.context.compiled;
        let belief = &compiled.starts[0].belief;
        let backups = (0..compiled.actions.len() as u32)
            .map(|action| plain_backup(compiled, &point, belief, action));
        let plain = backups.fold(f64::MIN, f64::max);
        let allowance = GrowthAllowance {
            work: 3_000_000,
            nodes: 500,
            depth: Depth::Steps(3),
        };
        let mut growth = Growth::new(workspace.context);
        let mut grown = grow(
            workspace,
            &mut point,
            vec![1.0],
            blind,
            &mut growth,
            allowance,
        )
        .unwrap();
        workspace.solver.solve_values(&mut grown);
        let best = (0..grown.graph.nodes.len() as u32)
            .map(|node| plain_value(&grown, node, belief))
            .fold(f64::MIN, f64::max);
        assert!(best >= plain - 1e-9, "{best} < {plain}");
        // Nothing leads to the new nodes yet.
        approx::assert_relative_eq!(
            grown.totals.objective,
            point.totals.objective,
            epsilon = 1e-10
        );
    });
}

/// Two copies of a controller, of which a coin picks one at the start.
fn doubled(graph: &PolicyGraph) -> PolicyGraph {
    let (mut both, mut copy, count) = (graph.clone(), graph.clone(), graph.nodes.len() as u32);
    copy.edge_lists()
        .flatten()
        .for_each(|edge| edge.node += count);
    copy.nodes
        .into_iter()
        .for_each(|node| _ = both.push(node.step, node.branches));
    both.starts.extend(copy.starts);
    both.starts
        .iter_mut()
        .for_each(|edge| edge.probability /= 2.0);
    both
}

#[test]
fn pruning_a_copy_loses_nothing() {
    on_random_controllers(4, |workspace, _, point| {
        let mut both = workspace.evaluate(doubled(&point.graph), None);
        let cut = PruningGoal {
            prices: &[],
            limit: both.graph.nodes.len() - 1,
            pace: 1.0,
            negligible: None,
            spared: Vec::new(),
        };
        let pruned = prune(workspace, &mut both, &cut).unwrap();
        assert!(pruned.point.graph.nodes.len() <= cut.limit);
        assert!(pruned.predicted < 1e-6);
        assert!(pruned.point.totals.objective >= point.totals.objective - 1e-6);
    });
}

#[test]
fn folding_removes_copies_and_keeps_the_value() {
    on_random_controllers(12, |workspace, _, point| {
        let both = workspace.evaluate(doubled(&point.graph), None);
        let compiled = workspace.context.compiled;
        let folded = fold(compiled, &both.graph, &both.beliefs(compiled, 0.0, 0.0)).unwrap();
        assert!(folded.nodes.len() <= point.graph.nodes.len());
        approx::assert_relative_eq!(
            workspace.evaluate(folded, None).totals.objective,
            point.totals.objective,
            epsilon = 1e-10
        );
    });
}
