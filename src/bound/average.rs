//! From discounted values to a bound on a long-run average.
//!
//! Let U bound the discounted value of (1 − γ)r. Then (1 − γ)r + γPU ≤ U in every step, and summing over the steps
//! shows that the average of r is at most the largest U that a policy can meet, which by convexity is at a corner.
//! The first steps do not change an average. So a state's bound is also at most the best expectation of the bounds of
//! the next states, which tells apart the closed classes that an episode may fall into.

use super::problem::BoundedProblem;

/// Sweeps of that second rule. Each is valid, and a state that takes more to leave keeps a looser bound.
const SWEEPS: usize = 50;

/// The bound on the average from the start. `values` plus `excess` is U at the states.
pub(super) fn bound_average(problem: BoundedProblem, values: &[f64], excess: f64) -> f64 {
    let (compiled, inbound) = (problem.compiled, problem.inbound_pairs(|_| true));
    let ends = |state: usize| (0..problem.actions as u32).any(|a| compiled.loss(a, state) > 0.0);
    let own_bound = |state: usize| match compiled.is_state[state] {
        true if ends(state) => (values[state] + excess).max(0.0),
        true => values[state] + excess,
        false => 0.0,
    };
    let mut bounds: Vec<f64> = (0..problem.states).map(own_bound).collect();

    // The highest states first, each state takes the bound of the highest that it can reach.
    let mut roots: Vec<usize> = (0..problem.states).collect();
    roots.sort_by(|&a, &b| bounds[b].total_cmp(&bounds[a]));
    let (mut order, mut found) = (Vec::new(), vec![false; problem.states]);
    for root in roots {
        let mut next = order.len();
        order.extend((!std::mem::replace(&mut found[root], true)).then_some(root));
        while let Some(&state) = order.get(next) {
            bounds[state] = bounds[root];
            let sources = inbound.row(state).iter();
            let sources = sources.map(|entry| entry.0 as usize / problem.actions);
            order.extend(sources.filter(|&source| !std::mem::replace(&mut found[source], true)));
            next += 1;
        }
    }

    for _ in 0..SWEEPS {
        let mut has_fallen = false;
        for &state in &order {
            let expectations =
                (compiled.actions.iter()).map(|a| a.transitions.product(state, &bounds));
            let best = expectations.fold(f64::NEG_INFINITY, f64::max);
            if best < bounds[state] - 1e-12 * best.abs() {
                (bounds[state], has_fallen) = (best, true);
            }
        }
        if !has_fallen {
            break;
        }
    }
    let starts = compiled.starts.iter().flat_map(|start| &start.belief);
    starts.map(|&(state, p)| p * bounds[state as usize]).sum()
}
