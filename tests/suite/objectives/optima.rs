//! Each kind of objective and limit on random fully observable problems, against its linear program.

use pga_pomdp::model::{Model, Sense, Steps};
use pga_pomdp::{Options, Status, evaluate, solve};

use super::linear_programs::Program;
use super::random_mdp::{ACTIONS, Mdp};

/// The share of the optimum that a solve may miss.
const SHORTFALL: f64 = 1e-3;

/// The seeds of each test. `PGA_SEEDS` asks for a longer run.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("PGA_SEEDS").map_or(8, |count| count.parse().unwrap())
}

/// Solves until the `optimum` is nearly reached, and returns what is wrong with the result.
fn flaw(model: &Model, optimum: f64) -> Option<String> {
    let (sign, scale) = (model.sense().sign(), optimum.abs().max(0.01));
    let options = Options {
        target: Some(optimum - sign * SHORTFALL * scale),
        threads: Some(1),
        ..Options::default()
    };
    let solution = solve(model, &options).unwrap();
    let (report, exact) = (&solution.report, evaluate(model, &solution.policy).unwrap());
    let lead = |value: f64| sign * (value - optimum) / scale;
    let is_right = report.status == Status::Feasible
        && exact.is_feasible(model)
        && exact.value == report.value
        && (-SHORTFALL..1e-5).contains(&lead(report.value))
        && report.bound.is_none_or(|bound| lead(bound) > -1e-5);
    (!is_right).then(|| format!("the optimum is {optimum}: {report:?}"))
}

/// Checks limits from nearly the least that can be kept to nearly what the best policy uses. Being
/// this near each optimum, a looser limit never gives less. `problem` makes a program and a model for a limit.
fn check_limits<F: Fn(f64) -> Model>(problem: impl Fn(Mdp) -> (Program, F)) {
    let (mut flaws, mut checked) = (Vec::new(), 0);
    for seed in seeds() {
        let (program, model) = problem(Mdp::random(seed));
        let (Some(least), Some((_, most))) = (program.least_use(), program.best(f64::INFINITY))
        else {
            continue;
        };
        for share in [0.05, 0.4, 0.9]
            .into_iter()
            .filter(|_| most - least > 1e-3 && most < 1e3)
        {
            let limit = least + share * (most - least);
            let (model, (gain, _)) = (model(limit), program.best(limit).unwrap());
            // A goal that cannot be reached at all is an error.
            if gain.abs() < 1e-6 && model.sense() == Sense::Reward {
                continue;
            }
            flaws.extend(
                flaw(&model, model.sense().sign() * gain)
                    .map(|flaw| format!("seed {seed}, share {share}: {flaw}")),
            );
            checked += 1;
        }
    }
    assert!(
        flaws.is_empty() && checked >= 6,
        "{} of {checked}:\n{}",
        flaws.len(),
        flaws.join("\n")
    );
}

#[test]
fn a_total_to_the_end_under_a_budget() {
    check_limits(|mdp| {
        let mut builder = mdp.builder(1.0);
        builder.sense(Sense::Cost);
        let model = builder.build().unwrap().with_until("3").unwrap();
        let program = Program::stationary(&mdp, 1.0, &[3], |a, s| {
            Some((-mdp.reward[a][s], mdp.cost[a][s]))
        });
        (program, move |limit| model.with_budget("c", limit).unwrap())
    });
}

/// The objective is often 0, so a policy would gain by never ending.
#[test]
fn a_total_to_the_end_that_must_reach_its_goal() {
    check_limits(|mdp| {
        let model = mdp
            .builder(1.0)
            .build()
            .unwrap()
            .with_until("2,3")
            .unwrap()
            .minimizing("c")
            .unwrap();
        let program = Program::stationary(&mdp, 1.0, &[2, 3], |a, s| {
            Some((-mdp.cost[a][s], -mdp.entering(a, s, 3)))
        });
        (program, move |limit: f64| {
            model.reaching("3", -limit).unwrap()
        })
    });
}

/// Each state can give up, by going to state 1. The policy need not end, but gains nothing by that.
#[test]
fn a_probability_under_an_undiscounted_budget() {
    check_limits(|mut mdp| {
        for state in 0..mdp.states {
            mdp.transitions[0][state] = (0..mdp.states).map(|next| f64::from(next == 1)).collect();
            mdp.cost[0][state] = 0.0;
        }
        let model = mdp
            .builder(1.0)
            .build()
            .unwrap()
            .with_until("1,3")
            .unwrap()
            .maximizing("reach:3")
            .unwrap();
        let program = Program::stationary(&mdp, 1.0, &[1, 3], |a, s| {
            Some((mdp.entering(a, s, 3), mdp.cost[a][s]))
        });
        (program, move |limit| model.with_budget("c", limit).unwrap())
    });
}

#[test]
fn a_discounted_reward_that_avoids_a_state() {
    check_limits(|mdp| {
        let (model, risk) = (mdp.builder(0.7).build().unwrap(), |a, s| {
            mdp.entering(a, s, 3)
        });
        let program = Program::unrolled(
            &mdp,
            0.7,
            45,
            Some(3),
            |_, a, s| risk(a, s),
            &mdp.least_total(risk, Some(3)),
        );
        (program, move |limit| model.avoiding("3", limit).unwrap())
    });
}

#[test]
fn a_discounted_reward_that_reaches_a_state() {
    check_limits(|mdp| {
        let (model, chance) = (mdp.builder(0.7).build().unwrap(), |a, s| {
            -mdp.entering(a, s, 3)
        });
        // Reaching it after a horizon would be free; with one, time is short.
        let program = Program::unrolled(
            &mdp,
            0.7,
            6,
            Some(3),
            |_, a, s| chance(a, s),
            &vec![0.0; mdp.states],
        );
        (program, move |limit: f64| {
            model
                .with_horizon(6)
                .unwrap()
                .reaching("3", -limit)
                .unwrap()
        })
    });
}

#[test]
fn a_cost_with_its_own_discount() {
    for (discount, own) in [(0.6, 0.85_f64), (0.8, 0.5)] {
        check_limits(|mdp| {
            let model = mdp
                .builder(discount)
                .build()
                .unwrap()
                .with_cost_discount("c", own)
                .unwrap();
            let used = |step: usize, a: usize, s: usize| own.powi(step as i32) * mdp.cost[a][s];
            let program =
                Program::unrolled(&mdp, discount, 100, None, used, &vec![0.0; mdp.states]);
            (program, move |limit| model.with_budget("c", limit).unwrap())
        });
    }
}

/// Action 0 costs nothing, so a policy can stop paying at any time.
#[test]
fn a_cost_with_no_discount_beside_a_discounted_reward() {
    check_limits(|mut mdp| {
        mdp.cost[0].fill(0.0);
        let model = mdp
            .builder(0.7)
            .build()
            .unwrap()
            .with_cost_discount("c", 1.0)
            .unwrap();
        let program = Program::unrolled(
            &mdp,
            0.7,
            45,
            None,
            |_, a, s| mdp.cost[a][s],
            &vec![0.0; mdp.states],
        );
        (program, move |limit| model.with_budget("c", limit).unwrap())
    });
}

#[test]
fn an_average_under_a_budget() {
    check_limits(|mdp| {
        let model = mdp.builder(0.9).build().unwrap().with_average();
        (Program::average(&mdp), move |limit| {
            model.with_budget("c", limit).unwrap()
        })
    });
}

#[test]
fn forbidden_actions_under_a_budget() {
    check_limits(|mdp| {
        let (mut builder, is_forbidden) = (mdp.builder(0.9), |a: usize, s: usize| a == s % ACTIONS);
        for (action, state) in mdp.pairs().into_iter().filter(|&(a, s)| is_forbidden(a, s)) {
            builder.reward(Steps::new(action, state), f64::NEG_INFINITY);
        }
        let model = builder.build().unwrap();
        let program = Program::stationary(&mdp, 0.9, &[], |a, s| {
            (!is_forbidden(a, s)).then(|| (mdp.reward[a][s], mdp.cost[a][s]))
        });
        (program, move |limit| model.with_budget("c", limit).unwrap())
    });
}

#[test]
fn limits_of_zero_are_kept_exactly_or_proven_impossible() {
    for seed in seeds() {
        let mdp = Mdp::random(seed);
        let model = mdp.builder(0.9).build().unwrap();
        let free = Program::stationary(&mdp, 0.9, &[], |a, s| {
            (mdp.cost[a][s] == 0.0).then(|| (mdp.reward[a][s], 0.0))
        });
        let safe = Program::stationary(&mdp, 0.9, &[], |a, s| {
            (mdp.entering(a, s, 3) == 0.0).then(|| (mdp.reward[a][s], 0.0))
        });
        for (program, model) in [
            (free, model.with_budget("c", 0.0)),
            (safe, model.avoiding("3", 0.0)),
        ] {
            let model = model.unwrap();
            match program.best(f64::INFINITY) {
                Some((optimum, _)) => assert_eq!(flaw(&model, optimum), None, "seed {seed}"),
                None => assert_eq!(
                    solve(&model, &Options::default()).unwrap().report.status,
                    Status::Infeasible
                ),
            }
        }
    }
}
