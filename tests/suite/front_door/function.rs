//! Models from a function, against the same problems from files and against plain recursion.

use approx::assert_relative_eq;
use pga_pomdp::controller::{Controller, Node, evaluate};
use pga_pomdp::model::function::{
    FunctionModel, FunctionOptions, StepFunction, StepOutcomes, build_model,
};
use pga_pomdp::{Error, Options, Result, solve};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::suite::support::{TIGER, parse};

/// A probability, the next state, the observation, the reward, and whether the episode ends.
type Listed = (f64, usize, usize, f64, bool);

/// A function of the state, the action and the time. It starts in state 0, and `fuel` is the square of the reward.
struct Numbered<F> {
    step: F,
    actions: usize,
    timed: bool,
    terminal: f64,
}

fn numbered<F: Fn(usize, usize, usize) -> Vec<Listed>>(actions: usize, step: F) -> Numbered<F> {
    Numbered {
        step,
        actions,
        timed: false,
        terminal: 0.0,
    }
}

impl<F: Fn(usize, usize, usize) -> Vec<Listed>> StepFunction for Numbered<F> {
    type State = usize;
    type Action = usize;
    type Observation = usize;

    fn start(&self) -> Vec<(usize, f64)> {
        vec![(0, 1.0)]
    }

    fn actions(&self) -> Vec<usize> {
        (0..self.actions).collect()
    }

    fn step(
        &self,
        &s: &usize,
        &a: &usize,
        t: usize,
        outcomes: &mut StepOutcomes<usize, usize>,
    ) -> Result<()> {
        for (probability, next, seen, reward, done) in (self.step)(s, a, t) {
            let outcome = outcomes.add(probability, next, seen);
            outcome
                .reward(reward)
                .cost("fuel", reward * reward)
                .done(done);
        }
        Ok(())
    }

    fn is_timed(&self) -> bool {
        self.timed
    }

    fn terminal(&self, &state: &usize) -> Result<f64> {
        Ok(self.terminal * state as f64)
    }
}

fn discounted(horizon: Option<usize>) -> FunctionOptions {
    FunctionOptions {
        discount: Some(0.9),
        horizon,
        ..FunctionOptions::default()
    }
}

fn refusal(function: &impl StepFunction, options: &FunctionOptions) -> String {
    build_model(function, options)
        .map(drop)
        .unwrap_err()
        .to_string()
}

struct Tiger;

impl StepFunction for Tiger {
    type State = bool;
    type Action = &'static str;
    type Observation = &'static str;

    fn start(&self) -> Vec<(bool, f64)> {
        vec![(true, 0.5), (false, 0.5)]
    }

    fn actions(&self) -> Vec<&'static str> {
        vec!["listen", "open-left", "open-right"]
    }

    fn step(
        &self,
        &left: &bool,
        &action: &&str,
        _: usize,
        outcomes: &mut StepOutcomes<bool, &str>,
    ) -> Result<()> {
        for (heard_left, heard) in [(true, "left"), (false, "right")] {
            if action == "listen" {
                let probability = if heard_left == left { 0.85 } else { 0.15 };
                outcomes
                    .add(probability, left, heard)
                    .reward(-1.0)
                    .cost("listens", 1.0);
            } else {
                let reward = if (action == "open-left") == left {
                    -100.0
                } else {
                    10.0
                };
                outcomes.add(0.25, true, heard).reward(reward);
                outcomes.add(0.25, false, heard).reward(reward);
            }
        }
        Ok(())
    }
}

#[test]
fn the_tiger_from_a_function_is_the_tiger_from_its_file() {
    let options = FunctionOptions {
        discount: Some(0.95),
        budgets: vec![("listens".to_owned(), 12.0)],
        ..FunctionOptions::default()
    };
    let (ours, file) = (build_model(&Tiger, &options).unwrap().model, parse(TIGER));
    assert_eq!(ours.agents(), file.agents());
    assert_eq!(ours.reward_array(), file.reward_array());
    let solution = solve(&file, &Options::default()).unwrap();
    let evaluation = pga_pomdp::evaluate(&ours, &solution.policy).unwrap();
    assert_relative_eq!(
        evaluation.value,
        solution.report.value,
        max_relative = 1e-12
    );
    assert_eq!(evaluation.costs[0].budget, 12.0);
}

/// Observations and rewards depend on the whole step, outcomes repeat, and some end the episode.
fn random_step(seed: usize, state: usize, action: usize, time: usize) -> Vec<Listed> {
    let mut rng = ChaCha8Rng::seed_from_u64((((seed * 8 + state) * 8 + action) * 8 + time) as u64);
    let weights: Vec<f64> = (0..rng.random_range(1..6))
        .map(|_| rng.random_range(0.1..1.0))
        .collect();
    let outcome = |weight: &f64| {
        let (next, seen) = (rng.random_range(0..1 + seed % 5), rng.random_range(0..3));
        let reward = f64::from(rng.random_range(-2..3));
        (
            weight / weights.iter().sum::<f64>(),
            next,
            seen,
            reward,
            rng.random_bool(0.1),
        )
    };
    weights.iter().map(outcome).collect()
}

#[test]
fn a_controller_is_worth_what_recursion_on_the_function_gives() {
    const HORIZON: usize = 5;
    let next_node = |node: usize, seen: usize| (node + 2 * seen + 1) % 3;
    for seed in 0..60 {
        let timed = seed % 2 == 1;
        let terminal = if timed { 3.0 } else { 0.0 };
        let step = |state, action, time| random_step(seed, state, action, time);
        let function = Numbered {
            timed,
            terminal,
            ..numbered(2, step)
        };
        let model = build_model(&function, &discounted(Some(HORIZON)))
            .unwrap()
            .model;

        let (mut expected, mut paths) = ([0.0; 2], vec![(1.0, 0, 0)]);
        for time in 0..HORIZON {
            for (weight, state, node) in std::mem::take(&mut paths) {
                for (p, next, seen, reward, done) in
                    step(state, node % 2, time * usize::from(timed))
                {
                    expected[0] += weight * p * reward;
                    expected[1] += weight * p * reward * reward;
                    paths.extend((!done).then(|| (0.9 * weight * p, next, next_node(node, seen))));
                }
            }
        }
        expected[0] += paths
            .iter()
            .map(|path| path.0 * terminal * path.1 as f64)
            .sum::<f64>();

        let node = |node| {
            Node::deterministic(
                node % 2,
                (0..model.observations()).map(|o| next_node(node, o)),
            )
        };
        let controller = Controller::new(vec![vec![(0, 1.0)]], (0..3).map(node).collect()).unwrap();
        let found = evaluate(&model, &controller).unwrap();
        assert_relative_eq!(found.value, expected[0], epsilon = 1e-10);
        assert_relative_eq!(found.costs[0].value, expected[1], epsilon = 1e-10);
    }
}

#[test]
fn a_split_state_keeps_its_name_as_a_label() {
    // What is seen on arriving in state 2 tells where the step began.
    let step = |state, _, _| match state {
        0 => vec![(0.5, 1, 0, 0.0, false), (0.5, 2, 0, 0.0, false)],
        _ => vec![(1.0, 2, 1, 0.0, false)],
    };
    let FunctionModel { model, states, .. } =
        build_model(&numbered(1, step), &discounted(None)).unwrap();
    assert_eq!(model.state_names().to_vec(), ["0", "1", "2/0", "2/1"]);
    assert_eq!(states, [0, 1, 2, 2]);
    assert_eq!(
        model.with_until("2").unwrap().ended_states(),
        [false, false, true, true]
    );
}

#[test]
fn no_outcome_or_an_infinite_penalty_forbids_an_action() {
    let step = |_, action, _| match action {
        0 => vec![],
        1 => vec![(1.0, 7, 0, f64::NEG_INFINITY, false)],
        _ => vec![(1.0, 0, 0, -1.0, false), (0.0, 8, 0, f64::NAN, false)],
    };
    let model = build_model(&numbered(3, step), &discounted(None))
        .unwrap()
        .model;
    assert_eq!(model.states(), 1);
    assert_eq!(
        [0, 1, 2].map(|action| model.is_forbidden(action, 0)),
        [true, true, false]
    );
    let repaid = model.with_rewards(vec![vec![5.0]; 3]).unwrap();
    assert_eq!(
        repaid.reward_array().concat(),
        [f64::NEG_INFINITY, f64::NEG_INFINITY, 5.0]
    );
}

#[test]
fn a_horizon_or_the_limit_stops_an_endless_state_space() {
    let counter = numbered(1, |state, _, _| vec![(1.0, state + 1, 0, 1.0, false)]);
    let short = build_model(&counter, &discounted(Some(4))).unwrap();
    assert_eq!((short.model.states(), short.has_fixed_horizon), (5, true));
    let options = FunctionOptions {
        max_states: 100,
        ..discounted(None)
    };
    let error = build_model(&counter, &options).unwrap_err();
    assert!(matches!(error.cause(), Error::Limit { limit: 100, .. }));
    assert!(
        error
            .to_string()
            .starts_with("state `99`, action `0`: too many reachable states")
    );
}

#[test]
fn mistakes_name_their_state_and_action() {
    let faulty = |outcomes: Vec<Listed>| {
        let step = move |state, action, _| match (state, action) {
            (1, 1) => outcomes.clone(),
            _ => vec![(1.0, 1, 0, 0.0, false)],
        };
        refusal(&numbered(2, step), &discounted(None))
    };
    for (outcomes, cause) in [
        (
            vec![(0.5, 0, 0, 0.0, false), (0.4, 1, 0, 0.0, false)],
            "sum to 0.9, not 1",
        ),
        (
            vec![(1.5, 0, 0, 0.0, false), (-0.5, 1, 0, 0.0, false)],
            "not a probability",
        ),
        (vec![(1.0, 0, 0, f64::NAN, false)], "not NaN"),
    ] {
        let message = faulty(outcomes);
        assert!(
            message.starts_with("state `1`, action `1`: ") && message.contains(cause),
            "{message}"
        );
    }
    let dead_end = numbered(1, |state, _, _| vec![(1.0, 1, 0, 0.0, false); 1 - state]);
    assert!(
        refusal(&dead_end, &discounted(None)).contains("every action is forbidden in state `1`")
    );
    let untimed = Numbered {
        terminal: 1.0,
        ..numbered(1, |_, _, _| vec![(1.0, 1, 0, 0.0, false)])
    };
    assert!(refusal(&untimed, &discounted(Some(3))).contains("a terminal reward needs"));
    let misspelled = FunctionOptions {
        budgets: vec![("listen".to_owned(), 1.0)],
        ..discounted(None)
    };
    assert!(refusal(&Tiger, &misspelled).contains("the nearest is `listens`"));
}
