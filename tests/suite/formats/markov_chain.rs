//! The exported Markov chain has the policy's figures.

use approx::assert_abs_diff_eq;
use pga_pomdp::controller::{Controller, Node};
use pga_pomdp::format::PolicyFile;
use pga_pomdp::model::{Model, row};
use pga_pomdp::render::{ExportFormat, export};
use pga_pomdp::task::{Policy, Task};

use super::drn::DOOR;
use crate::suite::support::{POLICY, TEAM, TEAM_POLICY, TIGER, edit, parse};

/// The value of a `property` of the chain `text`, by backward induction. A chain is an MDP with one action.
fn check(text: &str, property: &str) -> f64 {
    let chain = parse(edit(text, "DTMC", "MDP"));
    let quoted = property.split('"').nth(1).unwrap();
    let number_after = |mark: &str| {
        let rest = property.split_once(mark)?.1;
        rest[..rest.find(|c: char| !c.is_ascii_digit() && c != '.')?]
            .parse::<f64>()
            .ok()
    };
    let (steps, discount) = (
        number_after("<=").unwrap_or(1000.0),
        number_after("discount=").unwrap_or(1.0),
    );
    let (mut reached, mut rewards) = (vec![0.0; chain.states()], vec![0.0; chain.states()]);
    match chain
        .labels()
        .iter()
        .find(|label| property.starts_with('P') && label.name == quoted)
    {
        Some(label) => label.states.iter().for_each(|&state| reached[state] = 1.0),
        None => {
            rewards = chain.costs()[chain.cost_index(quoted).unwrap()]
                .payoff
                .expected(0)
                .to_vec()
        }
    }
    let earlier = |later: Vec<f64>, _| {
        let mean = |state| {
            row(chain.transition(0), state)
                .map(|(next, p)| p * later[next])
                .sum::<f64>()
        };
        (0..chain.states())
            .map(|s| {
                if reached[s] == 1.0 {
                    1.0
                } else {
                    rewards[s] + discount * mean(s)
                }
            })
            .collect()
    };
    (0..steps as usize).fold(reached.clone(), earlier)[0]
}

#[test]
fn the_properties_in_the_header_give_the_exact_figures() {
    let read = |json: &str, model: &Model| {
        PolicyFile::parse(json)
            .unwrap()
            .policy(model)
            .unwrap()
            .with_horizon(None)
    };
    let (tiger, team) = (parse(TIGER), parse(TEAM));
    let nodes = vec![
        Node::deterministic(0, [0, 1, 2, 0, 0]),
        Node::deterministic(1, [0; 5]),
        Node::deterministic(2, [0; 5]),
    ];
    let looks = Policy::Single(Controller::new(vec![vec![(0, 0.75), (1, 0.25)]], nodes).unwrap());
    let door = parse(DOOR).with_until("won,lost").unwrap();
    for (policy, model) in [
        (read(POLICY, &tiger), tiger.clone()),
        (
            read(POLICY, &tiger),
            tiger
                .with_horizon(2)
                .unwrap()
                .avoiding("tiger-left", 1.0)
                .unwrap(),
        ),
        (read(TEAM_POLICY, &team), team.clone()),
        (looks.clone(), door.maximizing("reach:won").unwrap()),
        (
            looks,
            door.minimizing("steps")
                .unwrap()
                .reaching("key seen", 0.5)
                .unwrap()
                .with_cost_discount("looks", 0.5)
                .unwrap(),
        ),
    ] {
        let text = export(&model, &policy, ExportFormat::Drn).unwrap().text;
        let properties = text
            .lines()
            .skip(1)
            .take_while(|line| line.starts_with("//"));
        let checked: Vec<f64> = properties
            .map(|line| check(&text, line.rsplit_once(": ").unwrap().1))
            .collect();
        let exact = Task::new(model).evaluate(&policy).unwrap();
        let exact: Vec<f64> = [exact.value]
            .into_iter()
            .chain(exact.costs.iter().map(|cost| cost.value))
            .collect();
        assert_abs_diff_eq!(checked[..], exact[..], epsilon = 1e-9);
    }
}
