//! Tiny random models, each with a family of policies that can be listed.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use pga_pomdp::controller::{Controller, Node};
use pga_pomdp::model::{Agent, Model, ModelBuilder, Names};

use super::oracle::{MARKED, Meaning};

/// The first is never 0 before the end, so that it can be minimised. The others may get budgets.
pub const COSTS: [&str; 3] = ["time", "fuel", "wear"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// A horizon of a few steps, in which the marked states can be left again.
    Horizon,
    /// Two hidden states for each of a few steps, and then a marked state for ever.
    Layered,
    /// Cycles, with the state in full view. The marked states are absorbing.
    Observed,
    /// The same behind a noisy sensor. The listed policies remember one observation, and need not be the best.
    Hidden,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Discounted,
    Total,
    Average,
}

#[derive(Debug)]
pub struct Design {
    pub shape: Shape,
    pub ending: Ending,
    pub agents: usize,
    /// The steps in which actions matter, with the first two shapes.
    steps: usize,
    /// Of each agent.
    actions: usize,
}

pub fn pick<T: Copy>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
    *choices.choose(rng).unwrap()
}

/// A lopsided distribution on at most `draws` of the outcomes.
fn sparse_row(rng: &mut ChaCha8Rng, size: usize, outcomes: &[usize], draws: usize) -> Vec<f64> {
    let mut row = vec![0.0; size];
    for _ in 0..draws {
        row[pick(rng, outcomes)] += rng.random_range(0.2..1.0_f64).powi(2);
    }
    row.iter()
        .map(|weight| weight / row.iter().sum::<f64>())
        .collect()
}

impl Design {
    pub fn draw(rng: &mut ChaCha8Rng, agents: usize) -> Self {
        let shape = pick(
            rng,
            &[
                Shape::Horizon,
                Shape::Layered,
                Shape::Observed,
                Shape::Hidden,
            ],
        );
        let endings = [Ending::Discounted, Ending::Total, Ending::Average];
        let has_cycles = matches!(shape, Shape::Observed | Shape::Hidden);
        Self {
            shape,
            ending: pick(rng, &endings[..if shape == Shape::Horizon { 2 } else { 3 }]),
            agents,
            steps: if agents == 1 {
                pick(rng, &[1, 2, 3, 3])
            } else {
                2
            },
            actions: if agents == 1 && has_cycles { 3 } else { 2 },
        }
    }

    /// The states before the marked ones.
    fn unmarked(&self) -> usize {
        match self.shape {
            Shape::Horizon => 2,
            Shape::Layered => 2 * self.steps,
            Shape::Observed | Shape::Hidden => 3,
        }
    }

    /// Of each agent.
    fn observations(&self) -> usize {
        if self.shape == Shape::Observed {
            self.unmarked() + MARKED.len()
        } else {
            2
        }
    }

    /// A model with no limits yet, and the same with its forbidden action if it has one.
    pub fn model(&self, rng: &mut ChaCha8Rng) -> (Meaning, Model) {
        let discount = match self.ending {
            Ending::Discounted => pick(rng, &[0.5, 0.9, 0.99]),
            Ending::Total | Ending::Average => 1.0,
        };
        let seed = rng.random();
        let [plain, mut builder] = [(); 2].map(|()| {
            let rng = &mut ChaCha8Rng::seed_from_u64(seed);
            let mut builder = self.dynamics(rng);
            builder
                .discount(discount)
                .horizon((self.shape == Shape::Horizon).then_some(self.steps));
            self.add_payoffs(rng, &mut builder);
            builder
        });
        let plain = plain.build().unwrap();
        let pair = (
            rng.random_range(0..plain.actions()),
            rng.random_range(0..self.unmarked()),
        );
        let forbidden = rng.random_bool(0.15).then_some(pair);
        if let Some((action, state)) = forbidden {
            builder.forbid(action, state);
        }
        let meaning = Meaning {
            plain,
            ends: [false; 2],
            average: self.ending == Ending::Average,
            cost_discounts: vec![discount; COSTS.len()],
            forbidden,
        };
        (meaning, builder.build().unwrap())
    }

    fn dynamics(&self, rng: &mut ChaCha8Rng) -> ModelBuilder {
        let (unmarked, states) = (self.unmarked(), self.unmarked() + MARKED.len());
        let names: Names = (0..unmarked)
            .map(|s| format!("s{s}"))
            .chain(MARKED.map(String::from))
            .collect();
        let agent = |index: usize| Agent::new(index.to_string(), self.actions, self.observations());
        let mut builder = match self.agents {
            1 => ModelBuilder::new(names, self.actions, self.observations()),
            _ => ModelBuilder::team(names, (0..self.agents).map(agent).collect()),
        }
        .unwrap();
        let first: &[usize] = if self.shape == Shape::Observed {
            &[0]
        } else {
            &[0, 1]
        };
        builder.start(sparse_row(rng, states, first, 3));
        let sights: Vec<usize> = (0..self.observations().pow(self.agents as u32)).collect();
        for action in 0..self.actions.pow(self.agents as u32) {
            for state in 0..states {
                // The unmarked states are listed twice or more, so that runs last.
                let successors: Vec<usize> = match self.shape {
                    Shape::Horizon => (0..unmarked).chain(0..states).collect(),
                    _ if state >= unmarked => vec![state],
                    Shape::Layered => (state / 2 * 2 + 2..)
                        .take(2)
                        .cycle()
                        .take(8)
                        .chain(unmarked..states)
                        .collect(),
                    _ => (0..unmarked).chain(0..states).collect(),
                };
                let draws = rng.random_range(1..4);
                for (next, chance) in sparse_row(rng, states, &successors, draws)
                    .into_iter()
                    .enumerate()
                {
                    builder.transition(action, state, next, chance);
                }
                let sensor = match self.shape {
                    Shape::Observed => {
                        let joint = (0..self.agents).fold(0, |joint, _| joint * states + state);
                        sparse_row(rng, sights.len(), &[joint], 1)
                    }
                    _ => sparse_row(rng, sights.len(), &sights, 3),
                };
                for (seen, chance) in sensor.into_iter().enumerate() {
                    builder.observation(action, state, seen, chance);
                }
            }
        }
        builder
    }

    /// An absorbing state pays the same under every action, and nothing towards an endless total.
    fn add_payoffs(&self, rng: &mut ChaCha8Rng, builder: &mut ModelBuilder) {
        let is_endless_total = self.ending == Ending::Total && self.shape != Shape::Horizon;
        let scale = pick(rng, &[1e-3, 1.0, 1.0, 1e4]);
        let amount = |rng: &mut ChaCha8Rng, payoff: usize| match payoff {
            0 => scale * rng.random_range(-5.0..if is_endless_total { -0.1 } else { 5.0 }),
            1 => rng.random_range(0.5..2.0),
            _ => rng.random_range(-0.7..1.0_f64).max(0.0),
        };
        COSTS
            .iter()
            .for_each(|name| _ = builder.budget(name, f64::INFINITY));
        for payoff in 0..=COSTS.len() {
            let pays = self.ending == Ending::Average || (payoff == 0 && !is_endless_total);
            let absorbed = MARKED.map(|_| if pays { amount(rng, payoff) } else { 0.0 });
            for action in 0..self.actions.pow(self.agents as u32) {
                let mut table: Vec<f64> = (0..self.unmarked() + MARKED.len())
                    .map(|_| amount(rng, payoff))
                    .collect();
                if self.shape != Shape::Horizon {
                    table[self.unmarked()..].copy_from_slice(&absorbed);
                }
                match payoff.checked_sub(1) {
                    None => builder.reward_table(action, table),
                    Some(cost) => builder.cost_table(COSTS[cost], action, table),
                };
            }
        }
    }

    /// The nodes of one agent's policy: its histories, or its latest observation.
    fn nodes(&self) -> usize {
        match self.shape {
            Shape::Horizon | Shape::Layered => (1 << self.steps) - 1,
            Shape::Observed | Shape::Hidden => 3,
        }
    }

    fn next_node(&self, node: usize, seen: usize) -> usize {
        let next = match self.shape {
            Shape::Horizon | Shape::Layered => 2 * node + 1 + seen,
            Shape::Observed => seen,
            Shape::Hidden => 1 + seen,
        };
        if next < self.nodes() { next } else { node }
    }

    /// Every way to give each node of each agent an action, as a controller of the joint model.
    pub fn policies(&self) -> impl Iterator<Item = Controller> {
        let (nodes, agents) = (self.nodes(), self.agents);
        let digits = |number: usize, base: usize, count: usize| -> Vec<usize> {
            (0..count as u32)
                .rev()
                .map(|place| number / base.pow(place) % base)
                .collect()
        };
        (0..self.actions.pow((nodes * agents) as u32)).map(move |policy| {
            let actions = digits(policy, self.actions, nodes * agents);
            let node = |joint: usize| {
                let own = digits(joint, nodes, agents);
                let action =
                    (0..agents).fold(0, |sum, i| sum * self.actions + actions[i * nodes + own[i]]);
                let next = |seen: usize| {
                    let seen = digits(seen, self.observations(), agents);
                    (0..agents).fold(0, |sum, i| sum * nodes + self.next_node(own[i], seen[i]))
                };
                Node::deterministic(
                    action,
                    (0..self.observations().pow(agents as u32)).map(next),
                )
            };
            Controller::new(
                vec![vec![(0, 1.0)]],
                (0..nodes.pow(agents as u32)).map(node).collect(),
            )
            .unwrap()
        })
    }
}
