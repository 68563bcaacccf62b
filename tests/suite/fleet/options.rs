//! Budgets of every kind, the options of a solve, and what is refused.

use std::cell::Cell;
use std::time::Duration;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use pga_pomdp::model::{Model, Sense};
use pga_pomdp::task::fleet::{Fleet, FleetSolution, Member};
use pga_pomdp::task::{Job, SimulationOptions, Task};
use pga_pomdp::{Options, Status, Stop};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use super::optimum::{members, tiny};
use crate::suite::support::parse;

/// Each step of work earns `wage` and burns 1 of fuel. The steps add up to 10.
fn worker(wage: f64, more: &str) -> Model {
    parse(format!(
        "discount: 0.9 states: 1 actions: rest work observations: 1 T: * identity O: * uniform
         R: work : * : * : * {wage} budget: fuel inf C: fuel : work : * : * : * 1 {more}"
    ))
}

fn sharing(members: Vec<Member>, fuel: f64) -> Fleet {
    Fleet::new(members, &[("fuel".into(), fuel)]).unwrap()
}

fn solved(fleet: &Fleet) -> FleetSolution {
    fleet.solve(&Options::default(), &()).unwrap()
}

#[test]
fn fuel_goes_to_the_best_paid_within_their_own_budgets() {
    let limited = worker(3.0, "").with_budget("fuel", 4.0).unwrap();
    let idle = parse(
        "discount: 0.9 states: 2 actions: 1 observations: 1 T: * identity O: * uniform R: * : * : * : * 1",
    );
    let fleet = sharing(
        members([worker(1.0, ""), limited, worker(2.0, ""), idle]),
        9.0,
    );
    let plan = solved(&fleet);
    let values: Vec<f64> = plan
        .report
        .members
        .iter()
        .map(|member| member.value)
        .collect();
    assert_abs_diff_eq!(values[..], [0.0, 12.0, 10.0, 10.0][..], epsilon = 1e-4);
    assert_abs_diff_eq!(plan.report.costs[0].price, 2.0, epsilon = 1e-4);
    for ((member, policy), value) in fleet.members().iter().zip(&plan.policies).zip(values) {
        let alone = Task::new(member.model.clone()).evaluate(policy).unwrap();
        assert!(alone.value == value && alone.is_feasible(&member.model));
    }
}

#[test]
fn equal_members_are_solved_once() {
    let jobs = |members: Vec<Member>, fuel: f64| {
        let count = Cell::new(0);
        let run = |jobs: Vec<Job>| {
            count.set(count.get() + jobs.len());
            Job::run_all(&jobs, Some(1), &())
        };
        let plan = sharing(members, fuel)
            .solve_with(&Options::default(), &(), run)
            .unwrap();
        assert_relative_eq!(plan.report.value, 2.0 * fuel, max_relative = 1e-6);
        count.get()
    };
    let many = members(vec![worker(2.0, ""); 5])
        .into_iter()
        .map(|member| Member {
            copies: 1_000_000,
            ..member
        });
    assert!(jobs(many.collect(), 15e6) <= jobs(members([worker(2.0, "")]), 3.0) + 1);
}

#[test]
fn a_budget_of_zero_is_kept_and_an_impossible_one_is_proven_so() {
    let free = solved(&sharing(members([worker(1.0, ""), worker(2.0, "")]), 0.0)).report;
    assert_eq!(
        (free.status, free.costs[0].value, free.value),
        (Status::Feasible, 0.0, 0.0)
    );
    let thirsty = || worker(1.0, "C: fuel : rest : * : * : * 0.5");
    let plan = solved(&sharing(members([thirsty(), thirsty()]), 9.0)).report;
    assert_eq!((plan.status, plan.bound), (Status::Infeasible, None));
    assert_abs_diff_eq!(plan.costs[0].value, 10.0, epsilon = 1e-6);
    let alone = solved(&sharing(
        members([worker(1.0, ""), thirsty().with_budget("fuel", 4.0).unwrap()]),
        99.0,
    ));
    assert_eq!(alone.report.status, Status::Infeasible);
}

#[test]
fn totals_until_a_goal_add_up() {
    let trip = |slow: f64| {
        let model = parse(format!(
            "values: cost states: away home actions: walk drive observations: 1 start: away O: * uniform
             T: * : * : home 1 T: walk : away {} {slow} R: * : away : * : * 1
             budget: fuel inf C: fuel : drive : away : * : * 1",
            1.0 - slow
        ));
        model.with_until("home").unwrap()
    };
    // Driving saves 3 steps on the first trip, and 1 on the second.
    let plan = solved(&sharing(members([trip(0.25), trip(0.5)]), 1.5)).report;
    assert_abs_diff_eq!(plan.value, 2.5, epsilon = 1e-4);
    assert!((2.499..=2.5 + 1e-9).contains(&plan.bound.unwrap()));
}

#[test]
fn a_shared_cost_may_have_its_own_discount() {
    // Work from step 1 on earns 9 wages and counts as 1 of fuel. Work in step 0 earns 1 for the same.
    let worker = |wage| worker(wage, "").with_cost_discount("fuel", 0.5).unwrap();
    let plan = solved(&sharing(members([worker(1.0), worker(2.0)]), 3.0)).report;
    assert_eq!(plan.status, Status::Feasible);
    assert_relative_eq!(plan.value, 9.0 + 18.0 + 2.0, max_relative = 1e-4);
    assert!(plan.bound.unwrap() >= 29.0 - 1e-6);
}

#[test]
fn probabilities_over_a_horizon_add_up() {
    let patient = |cure: f64| {
        let model = parse(format!(
            "discount: 1 horizon: 2 states: ill well actions: wait treat observations: 1 start: ill
             O: * uniform T: * identity T: treat : ill {} {cure}
             budget: fuel inf C: fuel : treat : * : * : * 1",
            1.0 - cure
        ));
        model.maximizing("reach:well").unwrap()
    };
    // The first treatments cure 0.6 and 0.2, and the second ones 0.24 and 0.16.
    let plan = solved(&sharing(members([patient(0.6), patient(0.2)]), 2.5)).report;
    assert_relative_eq!(plan.value, 0.6 + 0.24 + 0.1, max_relative = 1e-4);
    assert!(plan.bound.unwrap() >= 0.94 - 1e-6);
}

#[test]
fn options_that_rule_out_a_lottery_are_obeyed() {
    let fleet = sharing(members([worker(1.0, ""), worker(2.0, "")]), 13.0);
    let deterministic = fleet
        .solve(
            &Options {
                deterministic: true,
                patience: Some(4),
                ..Options::default()
            },
            &(),
        )
        .unwrap();
    assert!(
        deterministic
            .policies
            .iter()
            .all(|policy| policy.is_deterministic())
    );
    assert!(deterministic.report.status == Status::Feasible && deterministic.report.value > 19.99);
    let small = fleet
        .solve(
            &Options {
                nodes: Some(1),
                ..Options::default()
            },
            &(),
        )
        .unwrap()
        .report;
    assert_eq!((small.status, small.nodes), (Status::Feasible, 2));
    assert_abs_diff_eq!(small.value, 23.0, epsilon = 1e-3);
}

#[test]
fn the_result_is_the_same_however_the_jobs_are_spread() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let fleet = sharing(
        members((0..4).map(|_| tiny(rng, false, Sense::Reward).with_discount(0.7).unwrap())),
        4.0,
    );
    let options = |threads| Options {
        threads: Some(threads),
        patience: Some(2),
        ..Options::default()
    };
    let backwards = |jobs: Vec<Job>| {
        let solutions: pga_pomdp::Result<Vec<_>> =
            jobs.iter().rev().map(|job| job.run(&())).collect();
        solutions.map(|solutions| solutions.into_iter().rev().collect())
    };
    let spread = fleet.solve_with(&options(1), &(), backwards).unwrap();
    assert_eq!(
        spread.policies,
        fleet.solve(&options(3), &()).unwrap().policies
    );

    let hurried = Options {
        time_limit: Some(Duration::ZERO),
        ..Options::default()
    };
    let first = fleet.solve(&hurried, &()).unwrap().report;
    assert_eq!(
        (first.status, first.stop),
        (Status::Feasible, Stop::TimeLimit)
    );
    let warm = fleet
        .starting_from(spread.policies)
        .unwrap()
        .solve(&hurried, &())
        .unwrap();
    assert_relative_eq!(warm.report.value, spread.report.value, max_relative = 1e-9);
}

#[test]
fn a_sweep_traces_the_shared_budget() {
    let (fleet, options) = (
        sharing(members([worker(1.0, ""), worker(2.0, "")]), 1.0),
        Options::default(),
    );
    let points = fleet
        .sweep(
            "fuel",
            &[15.0, -1.0, 0.0, 5.0, 30.0],
            &options,
            &(),
            Fleet::on_threads(&options, &()),
        )
        .unwrap();
    assert_eq!(points[1].report.status, Status::Infeasible);
    for (point, value) in points
        .iter()
        .zip([25.0, 0.0, 0.0, 10.0, 30.0])
        .filter(|(point, _)| point.report.status == Status::Feasible)
    {
        assert_abs_diff_eq!(point.report.value, value, epsilon = 1e-4);
        assert_abs_diff_eq!(point.report.bound.unwrap(), value, epsilon = 1e-3);
    }
    assert_eq!(
        points
            .iter()
            .filter(|point| point.report.status == Status::Feasible)
            .count(),
        4
    );
}

#[test]
fn the_total_spreads_as_that_of_independent_copies() {
    // Each copy draws once whether to work for ever, and so burns 0 or 2.
    for copies in [4, 1_000_000] {
        let model = worker(1.0, "").with_discount(0.5).unwrap();
        let fleet = sharing(
            vec![Member {
                name: "worker".into(),
                model,
                copies,
            }],
            copies as f64,
        );
        let fuel = fleet
            .simulate(&solved(&fleet).policies, &SimulationOptions::default(), &())
            .unwrap()
            .costs
            .remove(0);
        assert_relative_eq!(fuel.sample.mean, copies as f64, max_relative = 0.05);
        assert_relative_eq!(
            fuel.sample.deviation,
            (copies as f64).sqrt(),
            max_relative = 0.1
        );
    }
}

#[test]
fn members_that_disagree_are_both_named() {
    let model = worker(1.0, "");
    for (other, expected) in [
        (
            model.with_discount(0.5).unwrap(),
            "m0 has a discount of 0.9 and m1 has a discount of 0.5",
        ),
        (
            model.with_horizon(3).unwrap(),
            "m0 has no horizon and m1 has a horizon of 3",
        ),
        (
            worker(1.0, "values: cost"),
            "m0 has a value to maximise and m1 has a cost to minimise",
        ),
        (
            model.with_cost_discount("fuel", 1.0).unwrap(),
            "m1: a fleet with a discount of its own for the shared cost `fuel` needs a --horizon",
        ),
    ] {
        let error = Fleet::new(members([model.clone(), other]), &[("fuel".into(), 1.0)])
            .unwrap_err()
            .to_string();
        assert!(error.contains(expected), "{error}");
    }
    let error = Fleet::new(members([model.clone(), model]), &[("feul".into(), 1.0)])
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("(m0 and m1)") && error.contains("the nearest is `fuel`"),
        "{error}"
    );
}
