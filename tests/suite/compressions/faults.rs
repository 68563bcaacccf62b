//! Huge entries, tight budgets, and claims that do not hold.

use approx::assert_abs_diff_eq;
use pga_pomdp::model::{Agent, Model, ModelBuilder, row};
use pga_pomdp::search::{Options, Status, Stop};
use pga_pomdp::team::compression::{Belief, History, Merge, Window};
use pga_pomdp::team::{self, Program, ProgramReport, Sharing};

use crate::suite::random_team::{Sizes, random_team};
use crate::suite::support::parse;
use crate::suite::teams::solve;

fn optimum(model: &Model) -> ProgramReport {
    Program::new(&Merge::LOSSLESS, &Belief)
        .solve(model)
        .unwrap()
        .report
}

/// The model in which the first agent has one more action. That does what its first does, and also
/// pays a `penalty` or incurs a `cost`.
fn with_useless_action(model: &Model, penalty: f64, cost: f64) -> Model {
    let widened = |(index, agent): (usize, &Agent)| {
        Agent::new(
            &agent.name,
            agent.actions.len() + usize::from(index == 0),
            agent.observations.len(),
        )
    };
    let mut builder = ModelBuilder::team(
        model.states(),
        model.agents().iter().enumerate().map(widened).collect(),
    )
    .unwrap();
    builder
        .discount(model.discount())
        .horizon(model.horizon())
        .start(model.start().to_vec());
    model
        .costs()
        .iter()
        .for_each(|cost| _ = builder.budget(&cost.name, cost.budget));
    for action in 0..model.actions() + model.actions() / model.agents()[0].actions.len() {
        let (like, extra) = (
            action % model.actions(),
            f64::from(action >= model.actions()),
        );
        for state in 0..model.states() {
            row(model.transition(like), state)
                .for_each(|(next, p)| _ = builder.transition(action, state, next, p));
            row(model.observation(like), state)
                .for_each(|(seen, p)| _ = builder.observation(action, state, seen, p));
        }
        builder.reward_table(
            action,
            model
                .reward()
                .expected(like)
                .iter()
                .map(|r| r - extra * penalty)
                .collect(),
        );
        for own in model.costs() {
            builder.cost_table(
                &own.name,
                action,
                own.payoff
                    .expected(like)
                    .iter()
                    .map(|c| c + extra * cost)
                    .collect(),
            );
        }
    }
    builder.build().unwrap()
}

#[test]
fn a_useless_action_changes_nothing_however_huge_its_entries() {
    for seed in 0..30 {
        let model = random_team(seed, &Sizes::PAIR, seed as usize % 3);
        let size = 10f64.powi(3 + 3 * (seed as i32 % 5));
        let (plain, solved) = (
            optimum(&model),
            team::solve(&model, &Options::default()).unwrap().report,
        );
        for widened in [
            with_useless_action(&model, size, 0.0),
            with_useless_action(&model, 0.0, size),
        ] {
            let (listed, searched) = (
                optimum(&widened),
                team::solve(&widened, &Options::default()).unwrap().report,
            );
            assert_eq!(
                (listed.status, searched.status, searched.stop),
                (plain.status, solved.status, solved.stop),
                "seed {seed}"
            );
            if plain.status == Status::Feasible {
                assert_abs_diff_eq!(listed.value, plain.value, epsilon = 1e-7);
                assert_abs_diff_eq!(listed.bound.unwrap(), plain.value, epsilon = 1e-5);
                assert_abs_diff_eq!(searched.value, plain.value, epsilon = 1e-4);
            }
        }
    }
}

#[test]
fn the_program_is_exact_beside_a_penalty_and_at_a_budget_of_zero() {
    let penalty = optimum(&parse(include_str!("models/dp-penalty.dpomdp")));
    assert_abs_diff_eq!(penalty.value, -5.209, epsilon = 1e-3);
    let tight = optimum(&parse(include_str!("models/dp-tight.dpomdp")));
    assert_eq!(
        (penalty.status, tight.status),
        (Status::Feasible, Status::Feasible)
    );
    assert_abs_diff_eq!(tight.value, 1.63864, epsilon = 1e-5);
}

#[test]
fn first_observations_are_refused_by_name() {
    let model = parse(include_str!("models/team-first.dpomdp"));
    let refusals = [
        team::solve(&model, &Options::default()).unwrap_err(),
        Program::new(&History, &Belief).solve(&model).unwrap_err(),
        Sharing::new(&model, 0).model().unwrap_err(),
    ];
    assert!(
        refusals
            .iter()
            .all(|error| error.to_string().contains("`first-observation:`"))
    );
}

#[test]
fn theorem_6_is_claimed_only_where_it_holds() {
    let model = parse(include_str!("models/theorem-6.dpomdp"));
    let merged = Program::new(&Merge::LOSSLESS, &Window(0))
        .solve(&model)
        .unwrap()
        .report;
    let gaps = merged.paper_gaps.unwrap();
    assert_eq!(
        (merged.value, gaps.theorem_6, gaps.theorem_6_holds),
        (0.5, 0.0, false)
    );
    let whole = Program::new(&History, &Window(0))
        .solve(&model)
        .unwrap()
        .report;
    assert!(whole.value == 1.0 && whole.paper_gaps.unwrap().theorem_6_holds);
}

#[test]
fn the_best_deterministic_policy_is_found_among_few_feasible_ones() {
    for seed in 0..4 {
        let options = Options {
            deterministic: true,
            seed,
            ..Options::default()
        };
        let solution = solve(
            &parse(include_str!("models/deterministic.dpomdp")),
            &options,
        );
        assert!(solution.policy.is_deterministic());
        assert_eq!(
            (solution.report.status, solution.report.stop),
            (Status::Feasible, Stop::Converged)
        );
        assert_abs_diff_eq!(solution.report.value, -0.9949, epsilon = 1e-4);
    }
}
