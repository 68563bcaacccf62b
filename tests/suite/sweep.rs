//! Sweeps, simulations and the branches of a lottery.

use approx::assert_abs_diff_eq;
use pga_pomdp::controller::{Controller, Node, Runner};
use pga_pomdp::format::{ModelOptions, read_model};
use pga_pomdp::search::{Options, Report, Status};
use pga_pomdp::task::{Job, Policy, SimulationOptions, Task, evenly_spaced};

use super::support::{FACTORED, TEAM, TIGER, json_of, parse, shared_folder};

const ROADS: &str = include_str!("../../problems/two-roads.cpomdp");

/// Sweeps, and requires exact figures within the budgets, bounds that hold and values that never fall.
fn sweep(task: &Task, over: &str, budgets: &[f64], threads: usize) -> Vec<Report> {
    let run = |jobs: Vec<Job>| Job::run_all(&jobs, Some(threads), &());
    let sweep = (task.sweep(over, budgets, &Options::default(), None, run)).unwrap();
    let (sign, mut last) = (task.model().sense().sign(), f64::NEG_INFINITY);
    for (point, &budget) in sweep.points.iter().zip(budgets) {
        let (task, report) = (task.with_budget(over, budget).unwrap(), &point.report);
        let exact = task.evaluate(&point.policy).unwrap();
        assert_abs_diff_eq!(exact.value, report.value, epsilon = 1e-9);
        if report.status == Status::Feasible {
            assert!(exact.is_feasible(task.model()) && sign * report.value >= last);
            assert!(sign * (report.bound.unwrap() - report.value) > -1e-5);
            last = sign * report.value;
        }
    }
    sweep.reports()
}

#[test]
fn a_sweep_finds_a_known_curve_and_its_prices() {
    let budgets = [-0.1, 0.0, 0.1, 0.2, 0.3, 0.5];
    let points = sweep(&Task::new(parse(ROADS)), "accidents", &budgets, 2);
    assert_eq!(points[0].status, Status::Infeasible);
    for (point, budget) in points.iter().zip(budgets).skip(1) {
        let best = 4.0 + 15.0 * budget.min(0.4);
        assert_abs_diff_eq!(point.value, best, epsilon = 1e-4);
        assert!(point.bound.unwrap() >= best - 1e-9);
    }
    assert_abs_diff_eq!(points[2].costs[0].price, 15.0, epsilon = 1e-2);
}

#[test]
fn threads_do_not_change_a_sweep() {
    let team = Task::new(parse(TEAM).with_horizon(3).unwrap());
    let tiger = Task::new(parse(TIGER).with_horizon(6).unwrap());
    for (task, over) in [(team, "noise"), (tiger, "listens")] {
        let figures = |threads| {
            let points = sweep(&task, over, &[0.0, 0.5, 1.0, 2.0, 4.0], threads).into_iter();
            Vec::from_iter(points.map(|point| (point.value, point.bound, point.costs)))
        };
        assert_eq!(figures(1), figures(3));
    }
}

#[test]
#[ignore = "needs PGA_SHARED"]
fn the_sweep_of_network_reaches_its_target() {
    let shared = shared_folder();
    let options = ModelOptions {
        costs: Some(shared.join("suite/costs/network.costs")),
        ..ModelOptions::default()
    };
    let model = read_model(shared.join("models/pomdp/network.pomdp"), &options).unwrap();
    let budgets = evenly_spaced(0.0, 10.0, 11).unwrap();
    let points = sweep(&Task::new(model), "unrestricted", &budgets, 2);
    assert!(points.iter().all(|point| point.status == Status::Feasible));
    assert!(points[5].value >= 270.437, "{}", points[5].value);
}

fn coin() -> Policy {
    let nodes = vec![Node::deterministic(0, [0]), Node::deterministic(1, [1])];
    Policy::Single(Controller::new(vec![vec![(0, 0.75), (1, 0.25)]], nodes).unwrap())
}

#[test]
fn each_branch_has_its_own_value_and_costs() {
    let branches = Task::new(parse(ROADS)).branches(&coin()).unwrap();
    assert_eq!(branches.len(), 2);
    for (branch, expected) in branches.iter().zip([[0.75, 4.0, 0.0], [0.25, 10.0, 0.4]]) {
        let totals = &branch.evaluation;
        let found = [branch.probability, totals.value, totals.costs[0].value];
        assert_abs_diff_eq!(found[..], expected[..], epsilon = 1e-12);
    }
}

#[test]
fn a_simulation_shows_realised_costs() {
    let options = SimulationOptions {
        show: 2,
        ..SimulationOptions::default()
    };
    let sampled = Task::new(parse(ROADS)).simulate(&coin(), &options).unwrap();
    // One trip in ten has an accident, which costs 1. The expected cost of the pass is 0.4.
    assert_abs_diff_eq!(sampled.costs[0].over_budget, 0.1, epsilon = 0.01);
    assert_eq!(sampled.costs[0].sample.quantiles, [0.0, 0.0, 0.0, 1.0, 1.0]);
    assert_abs_diff_eq!(sampled.value.deviation, 6.75f64.sqrt(), epsilon = 0.05);
    assert_eq!((sampled.trace.len(), &*sampled.trace[0].state), (2, "home"));
}

#[test]
fn simulated_means_agree_with_exact_values() {
    for text in [TIGER, FACTORED, TEAM] {
        let task = Task::new(parse(text).with_horizon(4).unwrap());
        let solution = task.solve(&Options::default(), None, &()).unwrap();
        let sampled = (task.simulate(&solution.policy, &SimulationOptions::default())).unwrap();
        let [low, high] = sampled.value.interval;
        let allowed = high - low + 1e-9;
        assert_abs_diff_eq!(sampled.value.mean, solution.report.value, epsilon = allowed);
    }
}

#[test]
fn stepping_a_controller_allocates_nothing() {
    let Policy::Single(controller) = coin() else {
        unreachable!()
    };
    let mut runner = Runner::new(&controller, 0);
    let counted = allocation_counter::measure(|| {
        for _ in 0..1000 {
            runner.restart();
            runner.act().and_then(|_| runner.observe(0)).unwrap();
        }
    });
    assert_eq!(counted.count_total, 0);
}

#[test]
fn the_commands_sweep_a_risk_and_remember_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let model = "problems/two-roads.cpomdp";
    let words = "--avoid accident=1 --over avoid --from 0.08 --to 0 --points 3 -o";
    let (policies, mut arguments) = (path("p.json"), vec!["sweep", model]);
    arguments.extend(words.split(' ').chain([policies.as_str()]));
    let middle = &json_of(&arguments)["points"][1];
    assert_abs_diff_eq!(middle["value"].as_f64().unwrap(), 4.6, epsilon = 1e-4);
    let evaluated = json_of(&["evaluate", model, &path("p-1.json")]);
    assert_eq!(evaluated["costs"][1]["name"], "avoid:accident");
    assert_eq!(evaluated["costs"][1]["budget"], 0.04);
    let simulated = json_of(&["simulate", model, &path("p-1.json")]);
    let entered = simulated["costs"][1]["mean"].as_f64().unwrap();
    assert_abs_diff_eq!(entered, 0.04, epsilon = 0.008);
}
