//! Gradient ascent with the compressions held fixed.

use std::collections::HashMap;

use approx::assert_abs_diff_eq;
use pga_pomdp::model::Model;
use pga_pomdp::search::{Method, Options, Solution, Status};
use pga_pomdp::team::compression::{
    Belief, CommonCompression, History, Memory, Merge, PrivateCompression, PrivateStep, Window,
};
use pga_pomdp::team::{self, Automata, Errors, GradientAscent, Program, TeamPolicy};

use crate::suite::random_team::{Sizes, random_team};
use crate::suite::support::shared_folder;
use crate::suite::teams::{problem, public};

const SMALL: Sizes = Sizes(&[(2, &[0, 0, 1]), (2, &[0, 1, 0])]);

fn brief() -> Options {
    Options {
        patience: Some(20),
        threads: Some(1),
        ..Options::default()
    }
}

fn ascend(
    model: &Model,
    private: &dyn PrivateCompression,
    common: Option<&dyn CommonCompression>,
    options: &Options,
) -> Solution<TeamPolicy> {
    let solution = GradientAscent::new(options.clone())
        .run(model, private, common, None, &())
        .unwrap()
        .solution;
    assert_abs_diff_eq!(
        team::evaluate(model, &solution.policy).unwrap().value,
        solution.report.value,
        epsilon = 1e-9
    );
    solution
}

/// Follows every history of each agent for some steps. Its node's actions must be a function of the
/// common state and its last `window` actions and observations. With `signals`, the common state must
/// be a function of the start, the step and so many of the latest signals.
#[track_caller]
fn assert_obeys(policy: &TeamPolicy, window: usize, signals: Option<usize>, steps: usize) {
    let last = |all: Vec<usize>, most: usize| all[all.len().saturating_sub(most)..].to_vec();
    for (agent, part) in policy.agents().iter().enumerate() {
        let starts = policy.start().iter().enumerate();
        let mut layer: Vec<_> = starts
            .map(|(lot, start)| {
                (
                    lot,
                    start.common,
                    start.private[agent],
                    Vec::new(),
                    Vec::new(),
                )
            })
            .collect();
        for _ in 0..steps {
            let (mut acts, mut commons, mut next) = (HashMap::new(), HashMap::new(), Vec::new());
            for (lot, common, node, own, heard) in layer {
                let choices = &part.nodes[common][node].choices;
                let actions: Vec<_> = choices.iter().map(|c| (c.action, c.probability)).collect();
                assert_eq!(
                    *acts.entry((common, own.clone())).or_insert(actions.clone()),
                    actions
                );
                assert!(
                    signals.is_none()
                        || *commons.entry((lot, heard.clone())).or_insert(common) == common
                );
                for (choice, (seen, &signal)) in choices
                    .iter()
                    .flat_map(|c| part.signal.iter().enumerate().map(move |seen| (c, seen)))
                {
                    let own = last([&own[..], &[choice.action, seen]].concat(), 2 * window);
                    let heard = last([&heard[..], &[signal]].concat(), signals.unwrap_or(0));
                    for (to, node) in policy.common()[common].next[signal]
                        .iter()
                        .flat_map(|to| choice.next[seen].iter().map(move |node| (to.0, node.0)))
                    {
                        next.push((lot, to, node, own.clone(), heard.clone()));
                    }
                }
            }
            next.sort();
            next.dedup();
            layer = next;
        }
    }
}

#[test]
fn the_value_is_that_of_the_dynamic_program() {
    for seed in 0..8 {
        let model = random_team(seed, &SMALL, seed as usize % 2)
            .with_horizon(3)
            .unwrap();
        let model = model.with_budget("cost-0", 1.3).unwrap_or(model);
        for window in [0, 1] {
            let listed = Program::new(&Window(window), &Belief)
                .solve(&model)
                .unwrap()
                .report;
            let found = ascend(&model, &Window(window), None, &Options::default());
            assert_obeys(&found.policy, window, None, 3);
            assert_eq!(
                found.report.status == Status::Feasible,
                listed.status == Status::Feasible
            );
            if listed.status == Status::Feasible {
                assert_abs_diff_eq!(found.report.value, listed.value, epsilon = 1e-4);
            }
        }
    }
}

#[test]
fn what_is_forgotten_stays_forgotten_and_the_bound_is_for_all_policies() {
    let model = problem("forgetting");
    let found = GradientAscent::default()
        .run(&model, &Window(1), None, None, &())
        .unwrap();
    assert_eq!(
        (found.solution.report.value, found.errors),
        (0.5, Some(Errors::default()))
    );
    assert!(found.solution.report.bound.unwrap() >= 1.0);
    assert_eq!(
        ascend(&model, &History, Some(&History), &brief())
            .report
            .value,
        1.0
    );
}

#[test]
fn every_policy_obeys_its_compressions_and_a_longer_window_never_gives_less() {
    for (seed, horizon) in [(0, Some(5)), (1, None)] {
        let model = random_team(seed, &SMALL, 1)
            .with_horizon(horizon)
            .unwrap()
            .with_discount(0.6)
            .unwrap();
        let model = model.with_budget("cost-0", 1.2).unwrap();
        for signals in [None, Some(0), Some(1)] {
            let common = signals.map(Window);
            let common = common
                .as_ref()
                .map(|window| window as &dyn CommonCompression);
            let mut least = f64::NEG_INFINITY;
            for window in 0..3 {
                let options = Options {
                    patience: Some(4),
                    ..brief()
                };
                let found = ascend(&model, &Window(window), common, &options);
                assert_obeys(&found.policy, window, signals, 5);
                assert!(found.report.status == Status::Feasible && found.report.value >= least);
                least = found.report.value;
            }
            let textbook = ascend(
                &model,
                &Window(1),
                common,
                &Options {
                    method: Method::Textbook,
                    ..brief()
                },
            );
            assert_obeys(&textbook.policy, 1, signals, 4);
            assert_eq!(textbook.report.status, Status::Feasible);
        }
    }
}

#[test]
fn any_compression_is_taken_unless_it_depends_on_the_policy() {
    /// Keeps the first observation alone, which it tells by the step.
    struct AtFirst;
    impl PrivateCompression for AtFirst {
        fn update(&self, step: &PrivateStep) -> Vec<Memory> {
            let extensions = step.extensions.iter();
            extensions
                .map(|e| {
                    vec![if step.after.step == 0 {
                        e.observation
                    } else {
                        *e.memory.first().unwrap_or(&0)
                    }]
                })
                .collect()
        }
    }
    let (model, solver) = (problem("forgetting"), GradientAscent::default());
    assert_eq!(ascend(&model, &AtFirst, None, &brief()).report.value, 1.0);
    let refusal = |private: &dyn PrivateCompression,
                   common: Option<&dyn CommonCompression>,
                   model: &Model| {
        solver
            .run(model, private, common, None, &())
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(&Merge::LOSSLESS, None, &model).contains("depends on the policy"));
    assert!(refusal(&Window(1), Some(&Belief), &model).contains("depends on the policy"));
    let endless = problem("team-tiger");
    assert!(refusal(&Window(1), Some(&History), &endless).contains("needs a horizon"));
    assert!(refusal(&Window(40), None, &endless).contains("too many"));
    assert_eq!(
        Automata::of(&endless, &Window(2)).unwrap().agents()[0]
            .next
            .len(),
        1 + 6 + 36
    );
}

#[test]
#[ignore = "needs PGA_SHARED"]
fn public_models_have_the_dynamic_programs_values() {
    for (name, horizon, value) in [
        ("dectiger", 4, -6.683125),
        ("GridSmall", 3, 1.549344),
        ("recycling", 4, 13.38),
    ] {
        let model = public(
            &shared_folder(),
            &format!("dpomdp/{name}.dpomdp"),
            Some(horizon),
            1.0,
            None,
        );
        assert_abs_diff_eq!(
            ascend(&model, &Window(1), None, &Options::default())
                .report
                .value,
            value,
            epsilon = 1e-6
        );
    }
}
