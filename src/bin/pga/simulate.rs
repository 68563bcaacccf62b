//! `pga simulate`

use std::path::PathBuf;
use std::process::ExitCode;

use pga_pomdp::Result;
use pga_pomdp::task::{Sample, Simulation, SimulationOptions, Task};

use crate::output::{Output, Table, cost_label, list, number, rounded};
use crate::task_args::TaskArgs;

/// Sample episodes: means, their spread, and how often one episode exceeds a budget
///
/// A budget limits the mean of a cost, so single episodes may well exceed it. The discount, the horizon
/// and the budgets default to those that the policy was solved for.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pga simulate problems/tiger.cpomdp tiger.json
  pga simulate problems/tiger.cpomdp tiger.json --episodes 100000 --show 20")]
pub struct Args {
    #[command(flatten)]
    task: TaskArgs,
    /// The policy file
    policy: PathBuf,
    /// The number of episodes [default: 10000, or fewer if they are very long]
    #[arg(long, value_name = "N")]
    episodes: Option<usize>,
    /// The most steps of an episode [default: the horizon, or until the discount has fallen to 1e-6;
    /// 10000 for an average, 100000 for a total without a discount]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Show so many steps of the first episode
    #[arg(long, visible_alias = "trace", value_name = "N", default_value_t = 10)]
    show: usize,
    /// The same seed gives the same result
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (task, policy) = args.task.read_with_policy(&args.policy)?;
    let options = SimulationOptions {
        episodes: args.episodes,
        steps: args.steps,
        seed: args.seed,
        show: args.show,
    };
    let simulation = task.simulate(&policy, &options)?;
    args.output.print(&simulation, || {
        summary(&task, &simulation) + &trace(&task, &simulation)
    })?;
    Ok(ExitCode::SUCCESS)
}

fn summary(task: &Task, simulation: &Simulation) -> String {
    let header = "|mean|95% interval|deviation|least|5%|median|95%|most|budget|episodes over it";
    let mut table = Table::new(header.split('|'));
    let cells = |label: String, sample: &Sample| {
        let [low, high] = sample.interval;
        let mut cells = vec![
            label,
            rounded(sample.mean, 5),
            format!("±{}", rounded((high - low) / 2.0, 2)),
            rounded(sample.deviation, 3),
        ];
        cells.extend(sample.quantiles.map(|quantile| rounded(quantile, 4)));
        cells
    };
    table.add(cells("value".to_owned(), &simulation.value));
    for (index, cost) in simulation.costs.iter().enumerate() {
        let mut cells = cells(cost_label(task, index), &cost.sample);
        if cost.budget.is_finite() {
            let over = rounded(100.0 * cost.over_budget, 3);
            let side = if cost.at_least { "at least " } else { "" };
            cells.extend([side.to_owned() + &number(cost.budget), format!("{over}%")]);
        }
        table.add(cells);
    }
    let Simulation {
        episodes, steps, ..
    } = simulation;
    let length = match simulation.ended {
        Some(share) => format!(", of which {}% ended within", rounded(100.0 * share, 4)),
        None => " of".to_owned(),
    };
    format!(
        "{episodes} episodes{length} {steps} steps\n\n{}",
        table.text()
    )
}

fn trace(task: &Task, simulation: &Simulation) -> String {
    if simulation.trace.is_empty() {
        return String::new();
    }
    let header = ["step", "state", "node", "action", "observation", "payoff"];
    let costs = task.model().costs().iter().map(|cost| cost.name.as_str());
    let mut table = Table::new(header.into_iter().chain(costs));
    for (index, step) in simulation.trace.iter().enumerate() {
        let cells = [
            index.to_string(),
            step.state.clone(),
            list(&step.node),
            step.action.clone(),
            step.observation.clone(),
            number(step.reward),
        ];
        table.add((cells.into_iter()).chain(step.costs.iter().copied().map(number)));
    }
    format!("\nThe first episode begins:\n\n{}", table.text())
}
