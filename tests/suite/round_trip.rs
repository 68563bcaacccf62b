//! What is written reads back the same.

use pga_pomdp::controller::{Choice, Controller, Distribution, Node};
use pga_pomdp::format::{
    ModelOptions, PolicyFile, SavedPolicy, SolvedFor, model_to_string, read_model,
};
use pga_pomdp::model::generate::{Corridor, RockSample};
use pga_pomdp::model::{ALL, Agent, Model, ModelBuilder, Names, Select, Sense, Steps, row};
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::support::{FACTORED, TEAM, assert_same_model, parse};

/// Requires that `text` reads as `model`. A team's overlapping rewards are written apart, so their
/// expectations may be summed in another order, but what each step pays is exactly the same.
#[track_caller]
pub fn assert_read_back(model: &Model, text: &str) {
    let read = parse(text);
    if model.agents().len() == 1 {
        return assert_same_model(model, &read);
    }
    assert_eq!(model_to_string(&read).unwrap(), text);
    assert_eq!(
        (model.agents(), model.start()),
        (read.agents(), read.start())
    );
    let payoffs = |model: &Model, [action, state, next, seen]: [usize; 4]| -> Vec<f64> {
        let all = model
            .costs()
            .iter()
            .map(|cost| &cost.payoff)
            .chain([model.reward()]);
        all.map(|payoff| payoff.realised(action, state, next, seen))
            .collect()
    };
    for action in 0..model.actions() {
        assert_eq!(model.transition(action), read.transition(action));
        assert_eq!(model.observation(action), read.observation(action));
        for (state, next, _) in model.transition(action).triplet_iter() {
            for (seen, _) in row(model.observation(action), next) {
                let step = [action, state, next, seen];
                assert_eq!(payoffs(model, step), payoffs(&read, step));
            }
        }
    }
}

/// A count, or names chosen to trip a reader up.
fn names(rng: &mut ChaCha8Rng) -> Names {
    let mut pool = [
        "T", "C", "start", "include", "uniform", "identity", "0", "1", "7", "0.5", "é", "a b",
        "a:b", "#", "a\"", "x", "X",
    ];
    let count = rng.random_range(1..4);
    pool.shuffle(rng);
    if rng.random_bool(0.3) {
        count.into()
    } else {
        pool[..count].iter().collect()
    }
}

fn distribution(rng: &mut ChaCha8Rng, count: usize) -> Distribution {
    let certain = rng.random_range(0..count);
    let mut weights: Distribution = (0..count)
        .map(|index| (index, rng.random::<f64>() + 1e-9))
        .collect();
    weights.retain(|&(index, _)| index == certain || rng.random_bool(0.5));
    let sum: f64 = weights.iter().map(|entry| entry.1).sum();
    weights
        .into_iter()
        .map(|(index, weight)| (index, weight / sum))
        .collect()
}

fn model(rng: &mut ChaCha8Rng) -> Model {
    let agents: Vec<Agent> = (0..rng.random_range(1..4))
        .map(|i| Agent::new(i.to_string(), names(rng), names(rng)))
        .collect();
    let actions = agents.iter().map(|agent| agent.actions.len()).product();
    let observations = agents
        .iter()
        .map(|agent| agent.observations.len())
        .product();
    let state_names = names(rng);
    let states = state_names.len();
    let mut builder = ModelBuilder::team(state_names, agents).unwrap();
    builder
        .discount(rng.random())
        .horizon(rng.random_bool(0.5).then_some(3));
    builder.sense(if rng.random() {
        Sense::Cost
    } else {
        Sense::Reward
    });
    let mut start = vec![0.0; states];
    distribution(rng, states)
        .into_iter()
        .for_each(|(state, p)| start[state] = p);
    builder
        .start(start)
        .budget("R", rng.random())
        .budget("not limited", f64::INFINITY);
    for (a, s) in (0..actions).flat_map(|a| (0..states).map(move |s| (a, s))) {
        distribution(rng, states)
            .into_iter()
            .for_each(|(next, p)| _ = builder.transition(a, s, next, p));
        distribution(rng, observations)
            .into_iter()
            .for_each(|(seen, p)| _ = builder.observation(a, s, seen, p));
    }
    for _ in 0..rng.random_range(0..8) {
        let mut select = |count| {
            if rng.random_bool(0.6) {
                ALL
            } else {
                Select::from(rng.random_range(0..count))
            }
        };
        let steps = Steps::new(select(actions), select(states))
            .reaching(select(states))
            .observing(select(observations));
        let value = rng.random_range(-1.0..1.0) * 10f64.powi(rng.random_range(-30..30));
        _ = if rng.random() {
            builder.reward(steps, value)
        } else {
            builder.cost("R", steps, value)
        };
    }
    builder.build().unwrap()
}

fn controller(rng: &mut ChaCha8Rng, model: &Model) -> Controller {
    let count = rng.random_range(1..5);
    let mut node = |_| {
        let actions = distribution(rng, model.actions()).into_iter();
        let mut next = || {
            (0..model.observations())
                .map(|_| distribution(rng, count))
                .collect()
        };
        Node {
            choices: actions
                .map(|(action, probability)| Choice {
                    action,
                    probability,
                    next: next(),
                })
                .collect(),
        }
    };
    let nodes = (0..count).map(&mut node).collect();
    let starts = (0..model.first_observations().len().max(1))
        .map(|_| distribution(rng, count))
        .collect();
    Controller::new(starts, nodes)
        .unwrap()
        .with_horizon(model.horizon())
}

#[test]
fn random_models_read_back_the_same() {
    for seed in 0..1000 {
        let model = model(&mut ChaCha8Rng::seed_from_u64(seed));
        assert_read_back(&model, &model_to_string(&model).unwrap());
    }
}

#[test]
fn first_observations_and_large_sets_read_back_the_same() {
    let large = RockSample {
        size: 6,
        rocks: 6,
        ..RockSample::default()
    }
    .build()
    .unwrap();
    for model in [parse(FACTORED), parse(TEAM), large] {
        assert_same_model(&model, &parse(model_to_string(&model).unwrap()));
    }
}

#[test]
fn random_policies_read_back_the_same() {
    // Its first observations are not in alphabetical order, as they are in a file.
    let unsorted = parse(FACTORED.replace("hall", "yard"));
    for seed in 0..100 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let model = if seed % 4 == 0 {
            unsorted.clone()
        } else {
            model(rng)
        };
        let controller = controller(rng, &model);
        let solved_for = SolvedFor::new(&model, rng.random(), [0.1, 0.2]);
        let saved = SavedPolicy::new(&model, controller.clone())
            .unwrap()
            .with_solved_for(solved_for.clone());
        let file = PolicyFile::parse(saved.to_json().unwrap()).unwrap();
        assert_eq!(file.solved_for(), Some(&solved_for));
        assert_eq!(file.policy(&model).unwrap(), controller.into());
    }
}

#[test]
fn the_generated_problems_are_up_to_date() {
    for (file, model) in [
        ("corridor-6", Corridor::default().build()),
        ("rock-sample-3-2", RockSample::default().build()),
    ] {
        let saved =
            read_model(format!("problems/{file}.cpomdp"), &ModelOptions::default()).unwrap();
        assert_same_model(&saved, &model.unwrap());
    }
}
