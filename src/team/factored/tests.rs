use approx::assert_abs_diff_eq;
use rand::RngExt;

use super::*;
use crate::model::Model;
use crate::numeric::random::generator;
use crate::pga::{Problem, Values, WorkingSet};
use crate::team::budgets::Budgets;
use crate::team::dynamics::TeamDynamics;
use crate::team::random::{Sizes, random_team};

/// Compares the gradient with central differences, along a random direction inside each block.
fn check_gradient(model: &Model, seed: u64) {
    let (dynamics, budgets, mut rng) = (
        TeamDynamics::new(model),
        Budgets::of(model),
        generator(seed, 0),
    );
    let policy = random_policy(&dynamics, 2, 2, &mut rng).unwrap();
    let (mut problem, mut point) =
        FactoredProblem::new(&dynamics, &budgets, &policy, &|| false).unwrap();
    let mut set = WorkingSet::new(budgets.list.len());
    problem.working_set(&mut point, &[], &mut set);
    let mut kinds = std::collections::HashSet::new();
    for ((_, entries), block) in set.blocks().zip(point.layout.iter()) {
        kinds.insert(std::mem::discriminant(block));
        let (from, to) = (
            entries.start,
            rng.random_range(entries.start + 1..entries.end),
        );
        let step = 1e-3 * set.theta()[from].min(set.theta()[to]);
        let shifted = |step: f64| {
            let mut theta = set.theta().to_vec();
            (theta[from], theta[to]) = (theta[from] - step, theta[to] + step);
            theta
        };
        let [up, down] = [step, -step].map(|step| problem.moved(&point, &shifted(step)).values);
        let predicted = set.predict(&shifted(step));
        let all = |values: &Values| [&[values.objective], &values.constraints[..]].concat();
        for ((up, down), predicted) in all(&up).iter().zip(all(&down)).zip(all(&predicted)) {
            assert_abs_diff_eq!((up - down) / 2.0, predicted, epsilon = 1e-6 * step + 1e-12);
        }
    }
    assert_eq!(kinds.len(), 4, "every kind of block is checked");
}

#[test]
fn gradients_match_finite_differences() {
    for (seed, sizes) in [Sizes::PAIR, Sizes::TRIO].iter().enumerate() {
        let model = random_team(seed as u64, sizes, 2);
        check_gradient(&model.with_horizon(3).unwrap(), 1);
        check_gradient(&model.with_horizon(None).unwrap(), 2);
    }
}
