//! A team's policy at work: its file, and its agents running apart.

use approx::assert_abs_diff_eq;
use pga_pomdp::format::PolicyFile;
use pga_pomdp::model::{Model, row};
use pga_pomdp::search::{Method, Options};
use pga_pomdp::team::{self, AgentRunner, SharedStep, Sharing};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;

use super::random_team::{Sizes, random_team};
use super::support::{edit, json_of, pga};

const LISTENING: &str = include_str!("../data/team-v1.json");

use super::teams::{problem, solve, totals, until};

/// Plays episodes on `base` in which each agent has its own runner, and compares the means with
/// the report, to within five standard errors.
fn assert_agents_reproduce(base: &Model, delay: Option<usize>, options: &Options) {
    const EPISODES: usize = 20_000;
    let sharing = delay.map(|delay| Sharing::new(base, delay));
    let model = sharing
        .as_ref()
        .map_or(base.clone(), |sharing| sharing.model().unwrap());
    let policy = solve(&model, options).policy;
    let runner = |agent| AgentRunner::new(&policy, agent, 11).unwrap();
    let mut agents: Vec<_> = (0..base.agents().len()).map(runner).collect();
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut draw = |entries: Vec<(usize, f64)>| {
        entries
            .choose_weighted(&mut rng, |entry| entry.1)
            .unwrap()
            .0
    };
    let payoffs: Vec<_> = [base.reward()]
        .into_iter()
        .chain(base.costs().iter().map(|c| &c.payoff))
        .collect();
    let mut returns = vec![vec![0.0; EPISODES]; payoffs.len()];
    for episode in 0..EPISODES {
        let (mut state, mut past) = (
            draw(base.start().iter().copied().enumerate().collect()),
            Vec::new(),
        );
        for step in 0..base.horizon().unwrap() {
            let actions: Vec<usize> = agents
                .iter_mut()
                .map(|agent| agent.act().unwrap())
                .collect();
            let action = base.joint_action(&actions);
            for (returns, payoff) in returns.iter_mut().zip(&payoffs) {
                returns[episode] +=
                    base.discount().powi(step as i32) * payoff.expected(action)[state];
            }
            state = draw(row(base.transition(action), state).collect());
            let observation = draw(row(base.observation(action), state).collect());
            past.push(SharedStep {
                action,
                observation,
            });
            let shared = delay
                .and_then(|delay| step.checked_sub(delay))
                .map(|old| past[old]);
            for (agent, own) in base.split_observation(observation).into_iter().enumerate() {
                let seen = sharing
                    .as_ref()
                    .map_or(own, |s| s.observation(agent, own, shared).unwrap());
                agents[agent].observe(seen).unwrap();
            }
            assert_eq!(agents[0].common_state(), agents[1].common_state());
        }
        assert!(agents[0].act().is_err());
        agents.iter_mut().for_each(AgentRunner::restart);
    }
    for (returns, exact) in returns
        .iter()
        .zip(totals(&team::evaluate(&model, &policy).unwrap()))
    {
        let mean = returns.iter().sum::<f64>() / EPISODES as f64;
        let squares: f64 = returns.iter().map(|total| (total - mean).powi(2)).sum();
        assert_abs_diff_eq!(
            mean,
            exact,
            epsilon = 5.0 * squares.sqrt() / EPISODES as f64 + 1e-9
        );
    }
}

#[test]
fn separate_agents_reproduce_the_value_and_the_costs() {
    assert_agents_reproduce(&problem("channel"), None, &until(5.54));
    let textbook = Options {
        method: Method::Textbook,
        ..Options::default()
    };
    assert_agents_reproduce(&random_team(2, &Sizes::TRIO, 1), None, &textbook);
    let tiger = problem("team-tiger").with_horizon(4).unwrap();
    assert_agents_reproduce(&tiger, Some(0), &until(15.0));
    assert_agents_reproduce(&tiger, Some(1), &until(8.0));
    assert_agents_reproduce(&problem("forgetting"), Some(2), &until(1.0));
}

#[test]
fn a_delay_is_saved_with_the_policy_and_matches_the_converted_model() {
    let folder = tempfile::tempdir().unwrap();
    let [policy, converted] = ["policy.json", "late.dpomdp"].map(|name| folder.path().join(name));
    let (policy, converted) = (policy.to_str().unwrap(), converted.to_str().unwrap());
    let tiger = "problems/team-tiger.dpomdp";
    let solved = json_of(&[
        "solve",
        tiger,
        "--delay",
        "1",
        "--horizon",
        "3",
        "--target",
        "7",
        "-o",
        policy,
    ]);
    json_of(&["convert", tiger, "--delay", "1", "-o", converted]);
    for model in [tiger, converted] {
        let value = json_of(&["evaluate", model, policy])["value"]
            .as_f64()
            .unwrap();
        assert_abs_diff_eq!(value, solved["value"].as_f64().unwrap(), epsilon = 1e-9);
    }
    for arguments in [
        ["check", "problems/tiger.cpomdp", "--delay", "1"],
        ["check", tiger, "--delay", "1000000"],
    ] {
        assert_eq!(pga(&arguments).output().unwrap().status.code(), Some(1));
    }
}

#[test]
fn policy_files_are_checked() {
    let model = problem("team-tiger");
    let read = |text: &str| PolicyFile::parse(text)?.policy(&model)?.team().cloned();
    assert_abs_diff_eq!(
        team::evaluate(&model, &read(LISTENING).unwrap())
            .unwrap()
            .value,
        -20.0,
        epsilon = 1e-10
    );
    let two_signals = edit(
        LISTENING,
        "[{\"next\": [[[0, 1.0]]]}]",
        "[{\"next\": [[[0, 1.0]], [[0, 1.0]]]}]",
    );
    for (text, from, to, expected) in [
        (
            &*two_signals,
            "\"signal\": [0, 0]",
            "\"signal\": [0, 1]",
            "disagree on the common signal",
        ),
        (
            LISTENING,
            "\"signal\": [0, 0]",
            "\"signal\": [0, 1]",
            "no next state for signal 1",
        ),
        (
            LISTENING,
            "[[[0, 1]], ",
            "[[[1, 1]], ",
            "only 1 private states",
        ),
        (
            LISTENING,
            "\"private\": [0, 0]",
            "\"private\": [0]",
            "start 0 must name",
        ),
        (
            LISTENING,
            "\"common\": 0",
            "\"common\": 1",
            "start 0 must name",
        ),
        (
            LISTENING,
            "\"action\": 0, \"probability\": 1,",
            "\"action\": 3, \"probability\": 1,",
            "takes action 3",
        ),
        (
            LISTENING,
            "\"probability\": 1,",
            "\"probability\": 0.5,",
            "agent 1: node 0 of common state 0",
        ),
        (
            LISTENING,
            "growl-left",
            "roar",
            "its observation 0 is `roar`",
        ),
    ] {
        let error = read(&edit(text, from, to)).unwrap_err().to_string();
        assert!(error.contains(expected), "`{error}` lacks `{expected}`");
    }
}
