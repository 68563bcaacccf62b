//! What the tests of files and of the command share.

use std::path::PathBuf;
use std::process::Command;

use pga_pomdp::format::{ModelOptions, parse_model};
use pga_pomdp::model::{Model, Payoff, row};

pub const TIGER: &str = include_str!("../../problems/tiger.cpomdp");
pub const TEAM: &str = include_str!("../data/team.dpomdp");
pub const FACTORED: &str = include_str!("../data/door.pomdpx");
pub const POLICY: &str = include_str!("../data/controller-v1.json");
pub const TEAM_POLICY: &str = include_str!("../data/team-lottery.json");
pub const TIGER_GRAPH: &str = include_str!("../data/tiger.pg");

/// The folder of public models and reference values. A test that calls this is marked
/// `#[ignore = "needs PGA_SHARED"]`.
pub fn shared_folder() -> PathBuf {
    let folder = std::env::var_os("PGA_SHARED");
    folder.expect("PGA_SHARED must name the folder").into()
}

#[track_caller]
pub fn parse(content: impl AsRef<[u8]>) -> Model {
    parse_model(content, &ModelOptions::default()).unwrap()
}

/// `text` with the first `from` replaced, which must occur.
#[track_caller]
pub fn edit(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "no `{from}` to replace");
    text.replacen(from, to, 1)
}

/// Requires that reading `text` fails with a message that contains `expected`.
#[track_caller]
pub fn assert_refused(text: impl AsRef<[u8]>, expected: &str) {
    let Err(error) = parse_model(text, &ModelOptions::default()) else {
        panic!("accepted, instead of: {expected}")
    };
    assert!(
        error.to_string().contains(expected),
        "`{error}` lacks `{expected}`"
    );
}

/// Requires the same names and exactly the same numbers, in every step that can occur.
#[track_caller]
pub fn assert_same_model(a: &Model, b: &Model) {
    assert_eq!((a.state_names(), a.agents()), (b.state_names(), b.agents()));
    assert_eq!(
        (a.stated_discount(), a.horizon(), a.sense()),
        (b.stated_discount(), b.horizon(), b.sense())
    );
    assert_eq!(a.start(), b.start());
    if a.first_observations()
        .len()
        .max(b.first_observations().len())
        > 1
    {
        assert_eq!(a.first_observations(), b.first_observations());
    }
    for action in 0..a.actions() {
        assert_eq!(a.transition(action), b.transition(action));
        assert_eq!(a.observation(action), b.observation(action));
    }
    assert_same_payoff(a, a.reward(), b.reward());
    assert_eq!(a.costs().len(), b.costs().len());
    for (ours, theirs) in a.costs().iter().zip(b.costs()) {
        assert_eq!((&ours.name, ours.budget), (&theirs.name, theirs.budget));
        assert_same_payoff(a, &ours.payoff, &theirs.payoff);
    }
}

#[track_caller]
fn assert_same_payoff(model: &Model, a: &Payoff, b: &Payoff) {
    for action in 0..model.actions() {
        assert_eq!(a.expected(action), b.expected(action));
        for (state, next, _) in model.transition(action).triplet_iter() {
            for (seen, _) in row(model.observation(action), next) {
                assert_eq!(
                    a.realised(action, state, next, seen),
                    b.realised(action, state, next, seen)
                );
            }
        }
    }
}

/// The `pga` command with these arguments.
pub fn pga(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pga"));
    command.args(arguments);
    command
}

/// What `pga` prints with `--json`. It must succeed and leave standard error empty.
#[track_caller]
pub fn json_of(arguments: &[&str]) -> serde_json::Value {
    let output = pga(arguments).arg("--json").output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    serde_json::from_slice(&output.stdout).unwrap()
}
