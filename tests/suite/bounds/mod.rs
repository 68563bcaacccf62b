//! The upper bound against exact optima: never on the wrong side, and closing when left to run.

use pga_pomdp::bound::upper_bound;
use pga_pomdp::model::Model;
use pga_pomdp::model::generate::RandomModel;
use pga_pomdp::search::{Options, Report, Status, Stop, solve};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::brute_force::{all_totals, best_lottery};
use super::support::{TIGER, edit, parse};

fn solved(model: &Model) -> Report {
    let options = Options {
        threads: Some(1),
        ..Options::default()
    };
    solve(model, &options).unwrap().report
}

#[track_caller]
fn assert_closes_at(model: &Model, optimum: f64) {
    let report = solved(model);
    let above = model.sense().sign() * (report.bound.unwrap() - optimum);
    assert!(
        above >= -1e-7 && above < 1e-4 * (1.0 + optimum.abs()),
        "{report:?} for {optimum}"
    );
}

/// Small enough to try every policy: 2 actions and 2 observations over 3 steps make 128.
fn tiny(seed: u64, costs: usize) -> Model {
    let shape = RandomModel {
        states: 3 + seed as usize % 4,
        actions: 2,
        observations: 2,
        costs,
        seed,
        ..RandomModel::default()
    };
    shape.build().unwrap().with_horizon(3).unwrap()
}

#[test]
fn a_bound_stopped_at_any_moment_and_any_prices_holds() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for seed in 0..40 {
        let model = tiny(seed, seed as usize % 3);
        let optimum = best_lottery(&model, &all_totals(&model)).unwrap();
        for _ in 0..6 {
            let prices: Vec<f64> = model
                .costs()
                .iter()
                .map(|_| rng.random_range(0.0..2.0))
                .collect();
            let bound = upper_bound(&model, &prices, 1 << rng.random_range(10..21)).unwrap();
            assert!(bound >= optimum - 1e-7, "seed {seed}: {bound} < {optimum}");
        }
    }
}

#[test]
fn left_to_run_it_closes_under_budgets() {
    for seed in 0..12 {
        let model = tiny(seed, seed as usize % 3);
        assert_closes_at(&model, best_lottery(&model, &all_totals(&model)).unwrap());
    }
}

/// The optimum is that of Kaelbling, Littman and Cassandra's tiger.
#[test]
fn without_a_horizon_it_falls_to_the_optimum_and_no_further() {
    let model = parse(TIGER).with_budget("listens", f64::INFINITY).unwrap();
    let bounds = (10..24).map(|bits| upper_bound(&model, &[0.0], 1 << bits).unwrap());
    let bounds: Vec<f64> = bounds.collect();
    assert!(bounds.is_sorted_by(|a, b| a >= b));
    approx::assert_relative_eq!(bounds[bounds.len() - 1], 19.371_368, epsilon = 1e-5);
}

/// The tiger again, with rewards as costs, and a fourth action that a huge cost forbids.
fn guessing(huge: f64) -> String {
    format!(
        "discount: 0.95\nvalues: cost\nstates: 2\nactions: listen left right never\nobservations: 2\n\
         T: * uniform\nT: listen identity\nO: * uniform\nO: listen\n0.85 0.15\n0.15 0.85\n\
         R: listen : * : * : * 1\nR: left : 0 : * : * 100\nR: left : 1 : * : * -10\n\
         R: right : 0 : * : * -10\nR: right : 1 : * : * 100\nR: never : * : * : * {huge:e}\n"
    )
}

#[test]
fn a_huge_entry_does_not_loosen_it() {
    for huge in [1e3, 1e9, 1e15] {
        let bound = upper_bound(&parse(guessing(huge)), &[], 8_000_000).unwrap();
        approx::assert_relative_eq!(bound, -19.371_368, epsilon = 1e-5);
    }
}

#[test]
fn the_first_bound_keeps_to_the_signs_of_the_costs() {
    let text = guessing(1e3).replace("-10", "0.5");
    assert!(upper_bound(&parse(text), &[], 0).unwrap() >= 10.0 - 1e-9);
}

/// A budget that only an agent who saw the state could keep.
#[test]
fn it_proves_infeasibility_that_the_fully_observable_problem_hides() {
    let text = "discount: 0.9\nvalues: reward\nstates: 2\nactions: 2\nobservations: 1\n\
                budget: misses 4\nT: * uniform\nO: * uniform\nR: 0 : * : * : * 1\n\
                C: misses : 0 : 1 : * : * 1\nC: misses : 1 : 0 : * : * 1\n";
    assert_eq!(solved(&parse(text)).status, Status::Infeasible);
    let report = solved(&parse(edit(text, "misses 4", "misses 5")));
    assert_eq!((report.status, report.stop), (Status::Feasible, Stop::Gap));
}

/// One of two doors leads to the goal. Waiting changes nothing and costs nothing, so value iteration from above would
/// stay at the fully observable bound.
const DOORS: &str = "discount: 1\nvalues: cost\nstates: left right won lost\nactions: wait left right\n\
    observations: 1\nstart: 0.7 0.3 0 0\nT: * identity\nO: * uniform\n\
    T: left : left\n0 0 1 0\nT: left : right\n0 0 0 1\nT: right : left\n0 0 0 1\nT: right : right\n0 0 1 0\n";

#[test]
fn a_free_loop_does_not_hold_up_a_probability() {
    let model = parse(DOORS).with_until("lost").unwrap();
    assert_closes_at(&model.clone().maximizing("reach:won").unwrap(), 0.7);
    assert_closes_at(&model.minimizing("reach:won").unwrap(), 0.0);
}

#[test]
fn a_free_loop_does_not_count_where_an_episode_must_end() {
    let text = format!("{DOORS}R: left : right : * : * 10\nR: right : left : * : * 10\n");
    assert_closes_at(&parse(text).with_until("won,lost").unwrap(), 3.0);
}

/// The first step decides for ever between two closed classes. In one, a hidden coin is guessed again and again.
#[test]
fn an_average_weighs_the_closed_classes() {
    let text = "discount: 1\nvalues: reward\nstates: first rich heads tails\nactions: 2\nobservations: 1\n\
                start: first\nT: *\n0 0.25 0.375 0.375\n0 1 0 0\n0 0 0.5 0.5\n0 0 0.5 0.5\nO: * uniform\n\
                R: * : rich : * : * 8\nR: 0 : heads : * : * 2\nR: 1 : tails : * : * 2\n";
    assert_closes_at(&parse(text).with_average(), 0.25 * 8.0 + 0.75);
}

#[test]
fn threads_do_not_change_it() {
    let shape = RandomModel {
        states: 40,
        ..RandomModel::default()
    };
    let model = shape.build().unwrap();
    let prices = vec![0.5; model.costs().len()];
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| upper_bound(&model, &prices, 100_000_000).unwrap())
    });
    assert_eq!(one, three);
}
