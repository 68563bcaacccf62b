//! Any bytes are refused, or are a policy that runs and is written and read back unchanged.
#![no_main]

use std::sync::LazyLock;

use pga_pomdp::controller::Runner;
use pga_pomdp::format::{ModelOptions, PolicyFile, SavedPolicy, parse_model};
use pga_pomdp::model::Model;
use pga_pomdp::render::{ExportFormat, ExportOptions, export_with};
use pga_pomdp::task::{Policy, Task};
use pga_pomdp::team;

/// The models of the sample policies. A `.pg` file cannot be read without one.
static MODELS: LazyLock<[Model; 3]> = LazyLock::new(|| {
    let texts = [
        include_str!("../../problems/tiger.cpomdp"),
        include_str!("../../tests/data/team.dpomdp"),
        include_str!("../../problems/forgetting.dpomdp"),
    ];
    texts.map(|text| parse_model(text, &ModelOptions::default()).expect("a sample is read"))
});

fn round_trip(saved: &SavedPolicy) {
    let json = saved.to_json().expect("a policy is written");
    let again = PolicyFile::parse(json).and_then(|file| file.saved());
    assert_eq!(&again.expect("a written policy is read"), saved);
}

fn run(saved: &SavedPolicy) {
    match saved.policy() {
        Policy::Single(controller) => {
            let mut runner = Runner::new(controller, 0);
            for observation in 0..4 {
                _ = runner.act().and_then(|_| runner.observe(observation));
            }
        }
        Policy::Team(policy) => {
            for agent in 0..policy.agents().len() {
                let mut runner = team::AgentRunner::new(policy, agent, 0).expect("an agent");
                for observation in [0, 1, 1, 0, 2] {
                    _ = runner.act().and_then(|_| runner.observe(observation));
                }
            }
        }
    }
}

fn export_all(model: &Model, policy: &Policy) {
    use ExportFormat::{C, Dot, Drn, Svg, Table};
    let model = model.with_horizon(policy.horizon().map(|steps| steps.clamp(1, 9)));
    let model = model.expect("a short horizon");
    for format in [C, Dot, Drn, Svg, Table] {
        let options = ExportOptions {
            agent: (format == C).then_some(0),
            ..ExportOptions::default()
        };
        _ = export_with(&model, policy, format, &options);
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = PolicyFile::parse(bytes) else {
        return;
    };
    if let Ok(saved) = file.saved() {
        round_trip(&saved);
        run(&saved);
    }
    for model in MODELS.iter() {
        if let Ok(automata) = file.automata(model) {
            _ = team::Program::new(&automata, &team::compression::Belief).solve(model);
        }
        if let Ok(policy) = file.policy(model) {
            _ = Task::new(model.clone()).evaluate(&policy);
            export_all(model, &policy);
        }
    }
});
