//! The projections against each other, and the loop on problems with known answers.

use approx::assert_abs_diff_eq;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::qp::{Projected, Qp, aim};
use super::*;

/// Some blocks have weight 0 or sit at a vertex, and some rows repeat, oppose or ignore θ.
fn random_set(rng: &mut ChaCha8Rng, constraints: usize) -> WorkingSet {
    let mut set = WorkingSet::new(constraints);
    let tie = [None, None, Some(1.0), Some(-1.0), Some(0.0)][rng.random_range(0..5)];
    for _ in 0..rng.random_range(1..12) {
        let unweighted = tie.is_none() && constraints < 2 && rng.random_bool(0.2);
        set.begin_block(if unweighted {
            0.0
        } else {
            rng.random_range(0.05..2.0)
        });
        let mut theta: Vec<f64> = (0..rng.random_range(1..7))
            .map(|_| rng.random_range(0.0..3.0))
            .collect();
        simplex::project(&mut theta);
        for probability in theta {
            let mut slopes: Vec<f64> = (0..constraints)
                .map(|_| rng.random_range(-1.0..1.0))
                .collect();
            if let (Some(factor), [first, .., last]) = (tie, slopes.as_mut_slice()) {
                *last = factor * *first;
            }
            set.push(probability, rng.random_range(-1.0..1.0), &slopes);
        }
    }
    set.centre();
    set
}

#[test]
fn reduced_matches_full() {
    let mut relaxed = 0;
    for seed in 0..3000 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let constraints = seed as usize % 6;
        let set = random_set(&mut rng, constraints);
        let length = 10_f64.powf(rng.random_range(-1.5..1.5));
        let reach = [0.1, 1.0, 10.0][rng.random_range(0..3)];
        let excess: Vec<f64> = (0..constraints)
            .map(|_| rng.random_range(-reach..reach))
            .collect();
        let caps: Vec<f64> = (0..constraints)
            .map(|_| rng.random_range(5.0..50.0))
            .collect();
        let mut target = Vec::new();
        aim(&set, length, &mut target);
        let qp = Qp {
            set: &set,
            target: &target,
            length,
            excess: &excess,
            caps: &caps,
        };
        let prices = (0..constraints)
            .map(|_| rng.random_range(-1.0..3.0))
            .collect();
        let mut reduced = Projected {
            theta: Vec::new(),
            prices,
        };
        let mut full = reduced.clone();
        qp.solve_reduced(&mut reduced);
        assert!(qp.solve_full(&mut full, &|| false), "seed {seed}");
        for (a, b) in reduced.theta.iter().zip(&full.theta) {
            assert!(
                (a - b).abs() < 1e-6,
                "seed {seed}: {a} against {b}\n{reduced:?}\n{full:?}"
            );
        }
        relaxed += usize::from(reduced.prices.iter().zip(&caps).any(|(p, c)| p == c));
    }
    assert!(relaxed > 300, "only {relaxed} programs were infeasible");
}

/// Maximise θ₀ + 2θ₁ over one simplex of three entries, with θ₀² + θ₁² ≤ `limit`.
struct Disc {
    limit: [f64; 1],
}

impl Problem for Disc {
    type Point = (Vec<f64>, Values);

    fn budgets(&self) -> &[f64] {
        &self.limit
    }

    fn values<'a>(&self, point: &'a Self::Point) -> &'a Values {
        &point.1
    }

    fn working_set(&mut self, (theta, _): &mut Self::Point, _: &[f64], set: &mut WorkingSet) {
        set.begin_block(1.0);
        set.push(theta[0], 1.0, &[2.0 * theta[0]]);
        set.push(theta[1], 2.0, &[2.0 * theta[1]]);
        set.push(theta[2], 0.0, &[0.0]);
    }

    fn moved(&mut self, _: &Self::Point, theta: &[f64]) -> Self::Point {
        let objective = theta[0] + 2.0 * theta[1];
        let constraints = vec![theta[0] * theta[0] + theta[1] * theta[1]];
        (
            theta.to_vec(),
            Values {
                objective,
                constraints,
            },
        )
    }
}

#[test]
fn every_variant_reaches_a_curved_optimum_from_outside() {
    for projection in [Projection::Reduced, Projection::Full, Projection::Nonlinear] {
        for line_search in [LineSearch::Backtracking, LineSearch::GoldenSection] {
            let mut disc = Disc { limit: [0.2] };
            let start = disc.moved(&Default::default(), &[1.0, 0.0, 0.0]);
            let mut ascent = Ascent::new(Settings {
                projection,
                line_search,
                ..Settings::default()
            });
            let last = ascent.run(&mut disc, start, 200).last;
            let (_, values) = ascent.restore(&mut disc, last).expect("a feasible point");
            assert_abs_diff_eq!(values.objective, 1.0, epsilon = 1e-5);
            assert_abs_diff_eq!(ascent.prices()[0], 2.5, epsilon = 0.05);
        }
    }
}

#[test]
fn an_impossible_budget_gives_the_closest_point() {
    let mut disc = Disc { limit: [-1.0] };
    let start = disc.moved(&Default::default(), &[0.5, 0.5, 0.0]);
    let mut ascent = Ascent::new(Settings::default());
    let outcome = ascent.run(&mut disc, start, 100);
    assert!(outcome.best_feasible.is_none());
    let (_, closest) = ascent
        .restore(&mut disc, outcome.last)
        .expect_err("no feasible point");
    assert_abs_diff_eq!(closest.constraints[0], 0.0, epsilon = 1e-6);
}

#[test]
fn the_nonlinear_projection_of_a_very_distant_target_is_on_the_constraint() {
    let mut disc = Disc { limit: [0.2] };
    let mut start = disc.moved(&Default::default(), &[0.1, 0.1, 0.8]);
    let mut set = WorkingSet::new(1);
    disc.working_set(&mut start, &[], &mut set);
    set.centre();
    let (length, mut target) = (1e7, Vec::new());
    aim(&set, length, &mut target);
    let qp = Qp {
        set: &set,
        target: &target,
        length,
        excess: &[0.02 - 0.2],
        caps: &[100.0],
    };
    let mut answer = Projected {
        theta: Vec::new(),
        prices: vec![0.0],
    };
    let (_, values) = nonlinear::project(&mut disc, &start, &qp, &mut answer);
    assert_abs_diff_eq!(values.constraints[0], 0.2, epsilon = 1e-6);
    assert_abs_diff_eq!(values.objective, 1.0, epsilon = 1e-5);
}

/// [`Disc`] with a fourth entry, which starts unused and has this objective and cost.
struct Trap {
    disc: Disc,
    objective: f64,
    cost: f64,
}

impl Problem for Trap {
    type Point = (Vec<f64>, Values);

    fn budgets(&self) -> &[f64] {
        self.disc.budgets()
    }

    fn values<'a>(&self, point: &'a Self::Point) -> &'a Values {
        &point.1
    }

    fn working_set(&mut self, point: &mut Self::Point, prices: &[f64], set: &mut WorkingSet) {
        self.disc.working_set(point, prices, set);
        set.push(point.0[3], self.objective, &[self.cost]);
    }

    fn moved(&mut self, from: &Self::Point, theta: &[f64]) -> Self::Point {
        let (theta, mut values) = self.disc.moved(from, theta);
        if theta[3] > 0.0 {
            values.objective += theta[3] * self.objective;
            values.constraints[0] += theta[3] * self.cost;
        }
        (theta, values)
    }
}

#[test]
fn a_huge_penalty_or_cost_on_an_unused_entry_changes_nothing() {
    let huge = [25.0, 1e3, 1e6, 1e9, 1e12, 1e15];
    let penalised = huge.iter().chain(&[f64::INFINITY]).map(|huge| (-huge, 0.0));
    for (objective, cost) in penalised.chain(huge.map(|huge| (3.0, huge))) {
        for projection in [Projection::Reduced, Projection::Full, Projection::Nonlinear] {
            let mut trap = Trap {
                disc: Disc { limit: [0.2] },
                objective,
                cost,
            };
            let start = trap.moved(&Default::default(), &[1.0, 0.0, 0.0, 0.0]);
            let mut ascent = Ascent::new(Settings {
                projection,
                ..Settings::default()
            });
            let last = ascent.run(&mut trap, start, 200).last;
            let case = format!("{projection} with {objective:e} and {cost:e}");
            let (_, values) = ascent.restore(&mut trap, last).expect(&case);
            assert!((values.objective - 1.0).abs() < 1e-5, "{case}: {values:?}");
        }
    }
}

#[test]
fn hundreds_of_budgets_meet_the_optimality_conditions_or_stop_when_asked() {
    for (seed, reach) in [(0, 0.02), (1, 0.02), (2, 0.5), (3, 0.5)] {
        let (mut rng, count) = (ChaCha8Rng::seed_from_u64(seed), 300);
        let mut set = WorkingSet::new(count);
        for entry in 0..120 {
            if entry % 3 == 0 {
                set.begin_block(rng.random_range(0.05..2.0));
            }
            let slopes: Vec<f64> = (0..count).map(|_| rng.random_range(-1.0..1.0)).collect();
            set.push(1.0 / 3.0, rng.random_range(-1.0..1.0), &slopes);
        }
        set.centre();
        let excess: Vec<f64> = (0..count).map(|_| rng.random_range(-1.0..reach)).collect();
        let (length, caps, mut target) = (10.0, vec![5.0; count], Vec::new());
        aim(&set, length, &mut target);
        let qp = Qp {
            set: &set,
            target: &target,
            length,
            excess: &excess,
            caps: &caps,
        };
        let mut answer = Projected {
            theta: Vec::new(),
            prices: vec![0.0; count],
        };
        assert!(!qp.solve_reduced_unless(&mut answer.clone(), &|| true));
        qp.solve_reduced(&mut answer);
        for (i, change) in set.predict(&answer.theta).constraints.iter().enumerate() {
            let (over, price) = (excess[i] + change, answer.prices[i]);
            let balanced = (over < 1e-8 || price == caps[i]) && (over > -1e-8 || price == 0.0);
            assert!(
                balanced,
                "seed {seed}: budget {i} is over by {over} at a price of {price}"
            );
        }
    }
}
