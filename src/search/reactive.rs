//! A start for models whose observations all but show the state: the solution of the fully observable problem.
//!
//! The *reactive* controller has a node for each action, and after each observation takes the QMDP action for
//! the states that give it. On a fully observable model that is optimal. Under budgets, column generation over
//! such controllers solves the model's linear program (Altman, 1999).

use super::lottery::LotteryPool;
use super::table::lagrangian;
use super::tuning::*;
use super::workspace::Workspace;
use crate::bound::Relaxation;
use crate::controller::chain::{Accuracy, ActionEntry, CompiledModel, Edge, PolicyGraph};
use crate::numeric::random::generator;
use crate::numeric::sparse::mass;
use crate::run::Context;

/// How often the likeliest state for an observation is the true one, if all states are equally likely; `None` if
/// the reactive controller would be too large.
fn recognition(compiled: &CompiledModel) -> Option<f64> {
    let (mut recognised, mut states, mut edges) = (0.0, 0.0, 0);
    for action in &compiled.actions {
        let columns = (0..action.columns.len()).map(|observation| action.columns.row(observation));
        for column in columns.filter(|column| !column.is_empty()) {
            recognised += column.iter().map(|entry| entry.1).fold(0.0, f64::max);
            states += mass(column);
            edges += compiled.steps();
        }
    }
    (edges <= MOST_REACTIVE_EDGES).then_some(recognised / states)
}

/// Whether a reactive controller is worth trying.
pub(super) fn suits(compiled: &CompiledModel) -> bool {
    recognition(compiled).is_some_and(|share| share >= RECOGNISED_SHARE)
}

/// Whether each observation shows the state, so that the reactive controller is optimal.
pub(super) fn is_optimal(compiled: &CompiledModel) -> bool {
    recognition(compiled) == Some(1.0)
}

/// The best lottery between the controllers that `follow` the fully observable solution at some prices, and the
/// prices of the budgets; `None` if there is no such controller.
pub(super) fn solve(
    context: &Context,
    follow: fn(&CompiledModel, &Relaxation) -> Option<PolicyGraph>,
) -> Option<(PolicyGraph, Vec<f64>)> {
    let compiled = context.compiled;
    let mut workspace = Workspace::new(context, Accuracy::Tight, generator(0, 0));
    let (mut relaxation, mut pool) = (Relaxation::new(compiled), LotteryPool::new(context));
    let mut weights = lagrangian(vec![0.0; compiled.budgets.len()]);
    for _ in 0..COLUMNS_PER_BUDGET * (1 + compiled.budgets.len()) {
        relaxation.converge(compiled, &weights, &|| context.must_stop(false));
        let graph = follow(compiled, &relaxation)?;
        if compiled.budgets.is_empty() {
            return Some((graph, Vec::new()));
        }
        let point = workspace.evaluate(graph, None);
        let improves = pool.offer(point.totals, || point.graph);
        let (prices, is_feasible) = pool.prices();
        let previous = std::mem::replace(&mut weights, lagrangian(prices));
        weights[0] = f64::from(u8::from(is_feasible));
        if !improves || weights == previous || context.must_stop(false) {
            break;
        }
    }
    let (prices, is_feasible) = pool.prices();
    let prices = if is_feasible {
        prices
    } else {
        vec![0.0; prices.len()]
    };
    Some((pool.lottery(), prices))
}

/// The reactive controller.
pub(super) fn graph(compiled: &CompiledModel, relaxation: &Relaxation) -> Option<PolicyGraph> {
    let actions = compiled.actions.len() as u32;
    let best_node = |step: u32, belief: &[(u32, f64)]| {
        step * actions + relaxation.best_action(step, belief, 0.0)
    };
    let mut graph = PolicyGraph::default();
    graph.starts = (0..)
        .zip(&compiled.starts)
        .map(|(index, start)| Edge::new(index, best_node(0, &start.belief), 1.0))
        .collect();
    for step in 0..compiled.steps() as u32 {
        for (action, dynamics) in (0..).zip(&compiled.actions) {
            let edge = |observation: usize| {
                let states =
                    Some(dynamics.columns.row(observation)).filter(|states| !states.is_empty())?;
                Some(Edge::new(
                    observation as u32,
                    best_node(compiled.next_step(step)?, states),
                    1.0,
                ))
            };
            let edges = (0..dynamics.columns.len()).filter_map(edge).collect();
            graph.push(
                step,
                vec![ActionEntry {
                    action,
                    probability: 1.0,
                    edges,
                }],
            );
        }
    }
    graph.keep_reachable();
    Some(graph)
}
