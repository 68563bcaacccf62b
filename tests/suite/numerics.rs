//! The search on badly scaled and degenerate problems.

use approx::assert_relative_eq;
use pga_pomdp::model::generate::RandomModel;
use pga_pomdp::model::{Model, ModelBuilder, Payoff, Sense};
use pga_pomdp::search::{Options, Report, Status};

use super::optimum::{nodes, solved};
use super::support::{TIGER, edit, parse};

/// x ↦ scale · x + shift
#[derive(Clone, Copy, Debug)]
struct Affine(f64, f64);

const SAME: Affine = Affine(1.0, 0.0);

/// The model's dynamics with a mapped reward, and mapped copies of its first cost with their budgets.
/// A negative scale of the reward makes it a cost to minimise.
fn mapped(model: &Model, reward: Affine, costs: &[(Affine, f64)]) -> Model {
    let mut builder =
        ModelBuilder::new(model.states(), model.actions(), model.observations()).unwrap();
    builder
        .discount(model.discount())
        .start(model.start().to_vec());
    builder.sense(if reward.0 < 0.0 {
        Sense::Cost
    } else {
        Sense::Reward
    });
    for (index, (map, budget)) in costs.iter().enumerate() {
        builder.budget(
            &format!("c{index}"),
            map.0 * budget + map.1 * model.effective_horizon(),
        );
    }
    for action in 0..model.actions() {
        let table = |payoff: &Payoff, map: Affine| {
            payoff
                .expected(action)
                .iter()
                .map(|x| map.0 * x + map.1)
                .collect()
        };
        builder.transition_matrix(action, model.transition(action).clone());
        builder.observation_matrix(action, model.observation(action).clone());
        builder.reward_table(action, table(model.reward(), reward));
        for (index, (map, _)) in costs.iter().enumerate() {
            builder.cost_table(
                &format!("c{index}"),
                action,
                table(&model.costs()[0].payoff, *map),
            );
        }
    }
    builder.build().unwrap()
}

#[track_caller]
fn feasible(model: &Model) -> Report {
    // The gap is relative to the value, so a shift would loosen it.
    let report = solved(
        model,
        &Options {
            gap: 1e-12,
            ..nodes(10)
        },
    )
    .report;
    assert_eq!(report.status, Status::Feasible, "{report:?}");
    report
}

const TIGER_OPTIMUM: f64 = -38.47332;

#[test]
fn scaling_and_shifting_change_nothing() {
    let maps = [
        Affine(1e-6, 0.0),
        Affine(1e9, 0.0),
        Affine(1.0, 1e4),
        Affine(1.0, -7.0),
    ];
    let pairs = maps.iter().flat_map(|&map| [(map, SAME), (SAME, map)]);
    for (reward, cost) in pairs.chain([
        (Affine(1e9, 0.0), Affine(1e-6, 0.0)),
        (Affine(-2.0, 3.0), SAME),
    ]) {
        let report = feasible(&mapped(&parse(TIGER), reward, &[(cost, 12.0)]));
        let value = (report.value - 20.0 * reward.1) / reward.0;
        // A shifted budget has a wider tolerance, which is worth its price.
        let slack = 1e-3 + 21.0 * 1e-8 * 20.0 * cost.1.abs();
        assert!(
            (value - TIGER_OPTIMUM).abs() < slack,
            "{reward:?} {cost:?}: {value}"
        );
    }
}

#[test]
fn a_huge_penalty_that_is_easily_avoided_changes_nothing() {
    let with_trap =
        edit(TIGER, "actions: listen", "actions: trap listen") + "R: trap : * : * : * -1e9\n";
    assert_relative_eq!(
        feasible(&parse(with_trap)).value,
        TIGER_OPTIMUM,
        epsilon = 1e-3
    );
}

#[test]
fn equal_and_opposed_costs() {
    let (tiger, negated) = (parse(TIGER), Affine(-1.0, 0.0));
    for costs in [
        [(SAME, 12.0), (SAME, 12.0)],
        [(SAME, 12.0), (negated, 12.0)],
        [(SAME, 15.0), (Affine(2.0, 0.0), 12.0)],
    ] {
        assert_relative_eq!(
            feasible(&mapped(&tiger, SAME, &costs)).value,
            TIGER_OPTIMUM,
            epsilon = 1e-3
        );
    }
    // At least 19 listens of 20: the cost is negative, and its budget binds.
    let eager = feasible(&mapped(&tiger, SAME, &[(negated, 19.0)]));
    assert_relative_eq!(eager.costs[0].value, -19.0, max_relative = 1e-6);
    let contradictory = mapped(&tiger, SAME, &[(SAME, 10.0), (negated, 12.0)]);
    assert_eq!(
        solved(&contradictory, &nodes(10)).report.status,
        Status::Infeasible
    );
}

#[test]
fn a_budget_at_the_least_possible_cost_is_kept() {
    let report = feasible(&mapped(&parse(TIGER), SAME, &[(Affine(1.0, 2.5), 0.0)]));
    assert_relative_eq!(report.value, -900.0, max_relative = 1e-6);
    for seed in 0..5 {
        let model = RandomModel {
            budget: 0.0,
            costs: 2,
            seed,
            ..RandomModel::default()
        }
        .build()
        .unwrap();
        assert!(
            feasible(&model)
                .costs
                .iter()
                .all(|cost| cost.value.abs() < 1e-10)
        );
    }
}

#[test]
fn extreme_discounts() {
    let at = |discount: f64| {
        let model = parse(TIGER).with_discount(discount).unwrap();
        feasible(
            &model
                .with_budget("listens", 0.6 * model.effective_horizon())
                .unwrap(),
        )
    };
    assert_relative_eq!(at(0.0).value, -0.6 - 0.4 * 45.0, max_relative = 1e-7);
    assert!(at(0.5).gap().unwrap() < 1e-5);
    // As the discount nears 1, a step earns that of the best long-run mixture of listening once and twice.
    let per_step = |discount: f64| at(discount).value * (1.0 - discount);
    assert_relative_eq!(per_step(0.99999), per_step(0.9999), max_relative = 2e-3);
}

#[test]
fn degenerate_shapes() {
    for (states, actions, observations) in [(1, 1, 1), (1, 3, 2), (6, 1, 3), (6, 3, 1)] {
        let report = feasible(
            &RandomModel {
                states,
                actions,
                observations,
                ..RandomModel::default()
            }
            .build()
            .unwrap(),
        );
        assert!(
            report.gap().unwrap()
                < if observations == 1 && actions > 1 {
                    0.05
                } else {
                    1e-5
                },
            "{report:?}"
        );
    }
    let header = "discount: 0.9\nstates: here end nowhere\nactions: stay go\nobservations: 1\nstart: here\nO: * uniform\nT: * identity\n";
    let ending = "T: go : here 0 1 0\nR: go : here : * : * 5\nR: * : nowhere : * : * 1e9\nbudget: goes 0.5\nC: goes : go : here : * : * 1";
    assert_relative_eq!(
        feasible(&parse(format!("{header}{ending}"))).value,
        2.5,
        max_relative = 1e-7
    );
    let nothing = feasible(&parse(format!("{header}budget: unused 0")));
    assert_eq!((nothing.value, nothing.nodes), (0.0, 1));
}

#[test]
fn many_budgets_are_all_kept() {
    for seed in 0..3 {
        let model = RandomModel {
            costs: 20,
            actions: 5,
            seed,
            ..RandomModel::default()
        }
        .build()
        .unwrap();
        let report = solved(
            &model,
            &Options {
                patience: Some(10),
                ..nodes(8)
            },
        )
        .report;
        assert!(
            report.status == Status::Feasible && report.costs.iter().any(|cost| cost.value > 2.99),
            "{report:?}"
        );
    }
}
