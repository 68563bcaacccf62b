//! `pga evaluate`

use std::path::PathBuf;
use std::process::ExitCode;

use pga_pomdp::Result;
use pga_pomdp::controller::Evaluation;
use pga_pomdp::task::Task;

use crate::branches::{self, WithBranches};
use crate::output::{Facts, Output, against_budget, cost_label, number};
use crate::task_args::TaskArgs;

/// Compute a saved policy's exact value and costs
///
/// The discount, the horizon, the goals and the budgets default to those that the policy was solved for. The exit
/// status is 0 even if a budget is exceeded.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pga evaluate problems/tiger.cpomdp tiger.json
  pga evaluate problems/tiger.cpomdp tiger.json --costs problems/tiger.costs --horizon 20")]
pub struct Args {
    #[command(flatten)]
    task: TaskArgs,
    /// The policy file, or a .pg file of pomdp-solve
    policy: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (task, policy) = args.task.read_with_policy(&args.policy)?;
    let (result, branches) = (&task.evaluate(&policy)?, &task.branches(&policy)?);
    args.output.print(&WithBranches { result, branches }, || {
        text(&task, result) + &branches::text(&task, branches)
    })?;
    Ok(ExitCode::SUCCESS)
}

fn text(task: &Task, evaluation: &Evaluation) -> String {
    let mut facts = Facts::default();
    facts.add("value", number(evaluation.value));
    for (index, cost) in evaluation.costs.iter().enumerate() {
        facts.add(
            cost_label(task, index),
            against_budget(task, index, cost.value),
        );
    }
    if let Some(fault) = evaluation.fault {
        facts.add("not feasible", fault.describe());
    }
    facts.text()
}
