//! The master problem's answers, checked by duality.

use rand::RngExt;

use super::*;
use crate::numeric::random::generator;

/// A lottery within the limits whose value equals the dual's is optimal, and a dual below 0
/// without the reward proves that there is none.
#[test]
fn answers_are_certified_by_their_duals() {
    let (mut rng, mut feasible) = (generator(0, 0), 0);
    for case in 0..600 {
        let (members, rows) = (if case % 97 == 0 { 500 } else { 1 + case % 5 }, case % 4);
        let copies: Vec<f64> = (0..members).map(|member| 1.0 + member as f64).collect();
        let mut columns: Vec<_> = (0..8 * members)
            .map(|index| MasterColumn {
                member: index % members,
                reward: f64::from(rng.random_range(-3..6)),
                costs: (0..rows)
                    .map(|_| f64::from(rng.random_range(0..5)))
                    .collect(),
            })
            .collect();
        columns[0].reward = -1e15;
        columns[1]
            .costs
            .iter_mut()
            .take(1)
            .for_each(|cost| *cost = 1e15);
        let total: f64 = copies.iter().sum();
        let limits: Vec<f64> = (0..rows)
            .map(|_| total * f64::from(rng.random_range(0..6)) / 2.0)
            .collect();
        let scales = vec![5.0; rows];
        let master = RestrictedMaster {
            columns: &columns,
            copies: &copies,
            limits: &limits,
            scales: &scales,
        };
        let solution = master.solve().unwrap();
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let dual = dot(&solution.prices, &limits) + dot(&solution.member_values, &copies);
        assert!(solution.shares.iter().all(|&share| share >= 0.0));
        assert_eq!(
            master.is_within_budgets(&solution.shares),
            solution.is_feasible,
            "case {case}"
        );
        if solution.is_feasible {
            let rewards: Vec<f64> = columns
                .iter()
                .map(|c| c.reward * copies[c.member])
                .collect();
            let size = (1.0 + dot(&solution.prices, &scales)) * (total / 15.0).max(1.0);
            assert!(
                (dot(&solution.shares, &rewards) - dual).abs() < 1e-9 * size,
                "case {case}"
            );
            feasible += 1;
        } else {
            assert!(dual < 0.0, "case {case}");
        }
    }
    assert!((300..590).contains(&feasible), "{feasible}");
}
