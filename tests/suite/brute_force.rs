//! Every deterministic policy of a tiny team, evaluated straight from the model.

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, SolverStatus, SupportedConeT};
use pga_pomdp::model::{Model, row};

/// The reward and the costs of each deterministic joint policy. An agent's policy is a tree over
/// its observations, stored like a heap.
pub fn all_totals(model: &Model) -> Vec<Vec<f64>> {
    let steps = 0..model.horizon().unwrap() as u32;
    let tree =
        |observations: usize| vec![0; steps.clone().map(|step| observations.pow(step)).sum()];
    let mut trees: Vec<Vec<usize>> = model
        .agents()
        .iter()
        .map(|a| tree(a.observations.len()))
        .collect();
    let mut all = Vec::new();
    'policies: loop {
        let mut totals = vec![0.0; 1 + model.costs().len()];
        add_totals(
            model,
            &trees,
            &vec![0; trees.len()],
            model.start(),
            &mut totals,
        );
        all.push(totals);
        for (tree, agent) in trees.iter_mut().zip(model.agents()) {
            for action in tree {
                *action = (*action + 1) % agent.actions.len();
                if *action > 0 {
                    continue 'policies;
                }
            }
        }
        return all;
    }
}

fn add_totals(
    model: &Model,
    trees: &[Vec<usize>],
    nodes: &[usize],
    belief: &[f64],
    totals: &mut [f64],
) {
    if nodes[0] >= trees[0].len() {
        return;
    }
    let own: Vec<usize> = trees
        .iter()
        .zip(nodes)
        .map(|(tree, &node)| tree[node])
        .collect();
    let action = model.joint_action(&own);
    let payoffs = [model.reward()]
        .into_iter()
        .chain(model.costs().iter().map(|cost| &cost.payoff));
    for (total, payoff) in totals.iter_mut().zip(payoffs) {
        *total += belief
            .iter()
            .zip(payoff.expected(action))
            .map(|(p, r)| p * r)
            .sum::<f64>();
    }
    if nodes[0] * model.agents()[0].observations.len() + 1 >= trees[0].len() {
        return;
    }
    let mut after = vec![vec![0.0; belief.len()]; model.observations()];
    for (state, next, moved) in model.transition(action).triplet_iter() {
        for (seen, chance) in row(model.observation(action), next) {
            after[seen][next] += model.discount() * belief[state] * moved * chance;
        }
    }
    for (seen, belief) in after
        .iter()
        .enumerate()
        .filter(|entry| entry.1.iter().any(|&p| p > 0.0))
    {
        let parts = model
            .split_observation(seen)
            .into_iter()
            .zip(nodes)
            .zip(model.agents());
        let children: Vec<_> = parts
            .map(|((own, node), agent)| node * agent.observations.len() + 1 + own)
            .collect();
        add_totals(model, trees, &children, belief, totals);
    }
}

/// The value of the best deterministic policy within the budgets.
pub fn best_deterministic(model: &Model, all: &[Vec<f64>]) -> Option<f64> {
    let keeps = |totals: &&Vec<f64>| {
        model
            .costs()
            .iter()
            .zip(&totals[1..])
            .all(|(cost, &total)| total <= cost.budget)
    };
    all.iter()
        .filter(keeps)
        .map(|totals| totals[0])
        .reduce(f64::max)
}

/// The value of the best lottery between deterministic policies within the budgets.
pub fn best_lottery(model: &Model, all: &[Vec<f64>]) -> Option<f64> {
    let budgets: Vec<f64> = model.costs().iter().map(|cost| cost.budget).collect();
    best_mixture(all, &budgets)
}

/// The highest mean of the first column over mixtures of the rows whose other columns keep the budgets.
pub fn best_mixture(all: &[Vec<f64>], budgets: &[f64]) -> Option<f64> {
    // The dual: minimise v + λᵀε over λ ≥ 0, where v + λᵀc ≥ r for every policy.
    let costs = budgets.len();
    let negated = |totals: &Vec<f64>| {
        [-1.0]
            .into_iter()
            .chain(totals[1..].iter().map(|c| -c))
            .collect()
    };
    let mut rows: Vec<Vec<f64>> = all.iter().map(negated).collect();
    rows.extend((1..=costs).map(|cost| {
        (0..=costs)
            .map(|column| -f64::from(column == cost))
            .collect()
    }));
    let sides: Vec<f64> = all
        .iter()
        .map(|totals| -totals[0])
        .chain(vec![0.0; costs])
        .collect();
    let linear: Vec<f64> = [1.0].into_iter().chain(budgets.iter().copied()).collect();
    let settings = DefaultSettings {
        verbose: false,
        ..DefaultSettings::default()
    };
    let (zero, cones) = (
        CscMatrix::zeros((costs + 1, costs + 1)),
        [SupportedConeT::NonnegativeConeT(sides.len())],
    );
    let mut solver = DefaultSolver::new(
        &zero,
        &linear,
        &CscMatrix::from(&rows),
        &sides,
        &cones,
        settings,
    )
    .unwrap();
    solver.solve();
    (solver.solution.status == SolverStatus::Solved).then_some(solver.solution.obj_val)
}
