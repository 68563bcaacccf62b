//! A fleet is worth what its product model is.

use approx::assert_relative_eq;
use pga_pomdp::model::{Model, ModelBuilder, Sense, Steps, row};
use pga_pomdp::task::Task;
use pga_pomdp::task::fleet::{Fleet, Member};
use pga_pomdp::{Options, Status, Stop};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const COSTS: [&str; 2] = ["fuel", "wear"];

/// A random model whose action 0 costs nothing. With `seen`, the observation is the state.
pub fn tiny(rng: &mut ChaCha8Rng, seen: bool, sense: Sense) -> Model {
    let (states, actions) = (rng.random_range(2..4), 2);
    let mut builder = ModelBuilder::new(states, actions, if seen { states } else { 2 }).unwrap();
    builder
        .sense(sense)
        .start((0..states).map(|state| f64::from(state == 0)).collect());
    COSTS
        .iter()
        .for_each(|name| _ = builder.budget(name, f64::INFINITY));
    for (a, s) in (0..actions).flat_map(|a| (0..states).map(move |s| (a, s))) {
        let (next, p, q) = (
            rng.random_range(0..states),
            rng.random_range(0.1..0.9),
            rng.random_range(0.1..0.9),
        );
        builder
            .transition(a, s, next, p)
            .transition(a, s, (next + 1) % states, 1.0 - p);
        match seen {
            true => builder.observation(a, s, s, 1.0),
            false => builder
                .observation(a, s, 0, q)
                .observation(a, s, 1, 1.0 - q),
        };
        builder.reward(
            Steps::new(a, s),
            3.0 + sense.sign() * rng.random_range(0.0..1.0 + a as f64),
        );
        COSTS.iter().for_each(|name| {
            _ = builder.cost(
                name,
                Steps::new(a, s),
                a as f64 * rng.random_range(0.5..1.5),
            )
        });
    }
    builder.build().unwrap()
}

/// One agent who runs both models.
fn product(first: Model, second: Model) -> Model {
    let (states, actions, observations) =
        (second.states(), second.actions(), second.observations());
    let mut builder = ModelBuilder::new(
        first.states() * states,
        first.actions() * actions,
        first.observations() * observations,
    )
    .unwrap();
    builder.sense(first.sense()).start(
        first
            .start()
            .iter()
            .flat_map(|p| second.start().iter().map(move |q| p * q))
            .collect(),
    );
    COSTS
        .iter()
        .for_each(|name| _ = builder.budget(name, f64::INFINITY));
    for (a, s) in (0..first.actions() * actions)
        .flat_map(|a| (0..first.states() * states).map(move |s| (a, s)))
    {
        let [(a1, s1), (a2, s2)] = [(a / actions, s / states), (a % actions, s % states)];
        for (n1, p) in row(first.transition(a1), s1) {
            row(second.transition(a2), s2)
                .for_each(|(n2, q)| _ = builder.transition(a, s, n1 * states + n2, p * q));
        }
        for (o1, p) in row(first.observation(a1), s1) {
            row(second.observation(a2), s2)
                .for_each(|(o2, q)| _ = builder.observation(a, s, o1 * observations + o2, p * q));
        }
        builder.reward(
            Steps::new(a, s),
            first.reward().expected(a1)[s1] + second.reward().expected(a2)[s2],
        );
        for (index, name) in COSTS.iter().enumerate() {
            let [own, other] = [&first, &second].map(|model| &model.costs()[index].payoff);
            builder.cost(
                name,
                Steps::new(a, s),
                own.expected(a1)[s1] + other.expected(a2)[s2],
            );
        }
    }
    builder.build().unwrap()
}

pub fn members(models: impl IntoIterator<Item = Model>) -> Vec<Member> {
    let member = |(index, model)| Member {
        name: format!("m{index}"),
        model,
        copies: 1,
    };
    models.into_iter().enumerate().map(member).collect()
}

#[test]
fn the_value_is_the_optimum_of_the_product_model() {
    let options = Options {
        threads: Some(1),
        ..Options::default()
    };
    for seed in 0..18 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let sense = if seed % 2 == 0 {
            Sense::Reward
        } else {
            Sense::Cost
        };
        // What is only partly seen has a known optimum only over a short horizon.
        let (criterion, steps): (fn(&Model) -> Model, f64) = match seed % 3 {
            0 => (|model| model.with_horizon(3).unwrap(), 3.0),
            1 => (|model| model.with_discount(0.8).unwrap(), 5.0),
            _ => (Model::with_average, 1.0),
        };
        let models: Vec<Model> = (0..2 + usize::from(seed >= 12))
            .map(|_| tiny(rng, seed % 3 != 0, sense))
            .collect();
        let budget = |name: &&str| (name.to_string(), steps * rng.random_range(0.2..0.9));
        let budgets: Vec<(String, f64)> = COSTS
            .iter()
            .take(1 + usize::from(seed % 4 > 1))
            .map(budget)
            .collect();
        let plan = Fleet::new(members(models.iter().map(criterion)), &budgets)
            .unwrap()
            .solve(&options, &())
            .unwrap();
        let whole = criterion(&models.into_iter().reduce(product).unwrap());
        let whole = budgets.iter().fold(whole, |model, (name, budget)| {
            model.with_budget(name, *budget).unwrap()
        });
        let optimum = Task::new(whole).solve(&options, None, &()).unwrap().report;
        assert_eq!(
            (plan.report.status, plan.report.stop),
            (Status::Feasible, Stop::Gap),
            "seed {seed}"
        );
        assert_relative_eq!(plan.report.value, optimum.value, max_relative = 1e-4);
        assert!(
            sense.sign() * (plan.report.bound.unwrap() - optimum.value) > -1e-7,
            "seed {seed}"
        );
        assert!(
            budgets
                .iter()
                .zip(&plan.report.costs)
                .all(|((_, budget), cost)| cost.value <= budget * (1.0 + 1e-8))
        );
    }
}
