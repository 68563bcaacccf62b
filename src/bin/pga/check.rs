//! `pga check`

use std::process::ExitCode;

use pga_pomdp::Result;
use pga_pomdp::model::{Agent, Model, Names, Objective, Sense};
use serde_json::{Value, json};

use crate::model_args::ModelArgs;
use crate::output::{Facts, Output, number};

/// Read and validate a model, and print its sizes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pga check problems/tiger.cpomdp
  pga check hallway.pomdp --costs hallway.costs --json")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    describe(&args.model.read()?, &args.output)
}

/// Prints a model's sizes, and what is to be optimised.
pub fn describe(model: &Model, output: &Output) -> Result<ExitCode> {
    let costs = model
        .costs()
        .iter()
        .map(|cost| json!({"name": cost.name, "budget": cost.budget}));
    let labels = model
        .labels()
        .iter()
        .map(|label| json!({"name": label.name, "states": label.states.len()}));
    let mut sizes = json!({
        "agents": model.agents().len(),
        "states": model.states(),
        "actions": model.actions(),
        "observations": model.observations(),
        "first_observations": model.first_observations().len(),
        "discount": model.stated_discount(),
        "horizon": model.horizon(),
        "values": values(model),
        "costs": costs.collect::<Vec<_>>(),
    });
    if let (Value::Object(sizes), Value::Object(goals)) = (&mut sizes, json!(model.goals())) {
        sizes.extend(goals);
        if !model.labels().is_empty() {
            sizes.insert("labels".to_owned(), labels.collect());
        }
        if model.has_forbidden() {
            sizes.insert("forbidden".to_owned(), forbidden(model).into());
        }
    }
    output.print(&sizes, || text(model))?;
    Ok(ExitCode::SUCCESS)
}

fn values(model: &Model) -> &'static str {
    match (model.objective(), model.sense()) {
        (Objective::Unstated, _) => "none",
        (_, Sense::Cost) => "cost",
        (_, Sense::Reward) => "reward",
    }
}

/// The number of pairs of a state and an action that is forbidden there.
fn forbidden(model: &Model) -> usize {
    let states = |action| {
        (0..model.states())
            .filter(|&state| model.is_forbidden(action, state))
            .count()
    };
    (0..model.actions()).map(states).sum()
}

fn add_goals(model: &Model, facts: &mut Facts) {
    /// Storm gives each formula a label, and a long list would bury the rest.
    const MOST_LABELS: usize = 12;
    let states = |count: usize| format!("{count} state{}", if count == 1 { "" } else { "s" });
    for label in model.labels().iter().take(MOST_LABELS) {
        facts.add(format!("label {}", label.name), states(label.states.len()));
    }
    if model.labels().len() > MOST_LABELS {
        facts.add("further labels", model.labels().len() - MOST_LABELS);
    }
    if model.has_forbidden() {
        facts.add(
            "forbidden",
            format!("{} of the pairs of a state and an action", forbidden(model)),
        );
    }
    let goals = model.goals();
    for (label, text) in [("maximize", goals.maximize), ("minimize", goals.minimize)] {
        text.map(|text| facts.add(label, text));
    }
    let ended = model
        .ended_states()
        .into_iter()
        .filter(|&ended| ended)
        .count();
    if ended > 0 {
        let named = goals
            .until
            .unwrap_or_else(|| "absorbing states that pay nothing".to_owned());
        facts.add("until", format!("{named} ({})", states(ended)));
    }
    for chance in model.chance_constraints() {
        let side = if chance.at_least() { "least" } else { "most" };
        facts.add(
            chance.name(),
            format!("probability at {side} {}", number(chance.limit())),
        );
    }
    for (name, discount) in goals.cost_discounts {
        facts.add(format!("discount of {name}"), discount);
    }
    if goals.average {
        facts.add(
            "average",
            "the value and the costs are long-run averages per step",
        );
    }
}

fn text(model: &Model) -> String {
    let joint = |count: usize, set: fn(&Agent) -> &Names| {
        let parts: Vec<String> = model
            .agents()
            .iter()
            .map(|agent| set(agent).len().to_string())
            .collect();
        if parts.len() == 1 {
            count.to_string()
        } else {
            format!("{count} ({})", parts.join(" x "))
        }
    };
    let mut facts = Facts::default();
    facts
        .add("agents", model.agents().len())
        .add("states", model.states());
    facts.add("actions", joint(model.actions(), |agent| &agent.actions));
    facts.add(
        "observations",
        joint(model.observations(), |agent| &agent.observations),
    );
    if !model.first_observations().is_empty() {
        facts.add("first observations", model.first_observations().len());
    }
    facts.add(
        "discount",
        model
            .stated_discount()
            .map_or("none".to_owned(), |discount| discount.to_string()),
    );
    facts.add(
        "horizon",
        model
            .horizon()
            .map_or("infinite".to_owned(), |horizon| horizon.to_string()),
    );
    facts.add("values", values(model));
    for cost in model.costs() {
        facts.add(
            format!("cost {}", cost.name),
            format!("budget {}", number(cost.budget)),
        );
    }
    add_goals(model, &mut facts);
    if let Err(error) = model.check_solvable() {
        facts.add("to solve it", error);
    }
    facts.text()
}
