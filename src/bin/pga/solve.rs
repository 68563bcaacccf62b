//! `pga solve`

use std::path::PathBuf;
use std::process::ExitCode;

use pga_pomdp::format::{SavedPolicy, write_file, write_text};
use pga_pomdp::render::convergence_svg;
use pga_pomdp::task::Task;
use pga_pomdp::{Options, Policy, Report, Result, Solution, Status};

use crate::branches::{self, WithBranches};
use crate::output::{Facts, Output, against_budget, cost_label, number, rounded};
use crate::search_args::SearchArgs;
use crate::task_args::TaskArgs;
use crate::watch::Watch;

/// The exit status when no policy within the budgets was found.
const NOT_FOUND: u8 = 3;

/// Find a policy that keeps the budgets and has a high value
///
/// Ctrl-C and the time limit return the best policy so far. If none keeps the budgets, the one that came
/// closest is reported and saved, and the exit status is 3.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pga solve problems/tiger.cpomdp -o tiger.json
  pga solve problems/tiger.cpomdp --budget listens=5 --horizon 10 --discount 1
  pga solve problems/corridor-6.cpomdp --avoid 'crash-*=0.02' --deterministic
  pga solve hallway.pomdp --costs hallway.costs --nodes 200 --time-limit 10 --json")]
pub struct Args {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    search: SearchArgs,
    /// Save the policy
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: Option<PathBuf>,
    /// Save each improvement of the value or the bound, with its time, as a JSON list
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Save a chart of the value and the bound against time, as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let options = args.search.options()?;
    let paths = args.file.iter().chain(&args.trace).chain(&args.plot);
    args.task.model.check_outputs(paths)?;
    let init = args.search.init(args.trace.iter().chain(&args.plot))?;
    let task = args.task.read()?;
    let init = init.map(|file| file.policy(task.model())).transpose()?;
    let solution = task.solve(&options, init.as_ref(), &Watch::start(options.time_limit))?;
    // The report is printed even if a file cannot be saved.
    let saved = args.save(&task, &solution);
    let (result, branches) = (&solution.report, &task.branches(&solution.policy)?);
    args.output.print(&WithBranches { result, branches }, || {
        text(&task, result, &options) + &branches::text(&task, branches)
    })?;
    saved.map(|()| exit_status(result.status == Status::Feasible))
}

/// The exit status of a search.
pub fn exit_status(feasible: bool) -> ExitCode {
    ExitCode::from(if feasible { 0 } else { NOT_FOUND })
}

impl Args {
    fn save(&self, task: &Task, solution: &Solution<Policy>) -> Result<()> {
        let history = &solution.history;
        if let Some(path) = &self.file {
            SavedPolicy::solved(task.model(), solution, self.task.model.delay)?.write(path)?;
        }
        if let Some(path) = &self.trace {
            write_file(path, |out| {
                Ok(serde_json::to_writer(out, history).map_err(std::io::Error::from)?)
            })?;
        }
        if let Some(path) = &self.plot {
            write_text(path, &convergence_svg(history, solution.report.seconds)?)?;
        }
        Ok(())
    }
}

fn text(task: &Task, report: &Report, options: &Options) -> String {
    let feasible = report.status == Status::Feasible;
    let mut facts = Facts::default();
    facts
        .add("status", status(report.status))
        .add("value", number(report.value));
    for (index, cost) in report.costs.iter().enumerate() {
        let price = if feasible && cost.price > 0.0 {
            format!("; price {}", rounded(cost.price, 4))
        } else {
            String::new()
        };
        facts.add(
            cost_label(task, index),
            against_budget(task, index, cost.value) + &price,
        );
    }
    if let (Some(bound), Some(gap)) = (report.bound, report.gap()) {
        let gap = if feasible {
            format!(" (gap {}%)", rounded(100.0 * gap, 2))
        } else {
            String::new()
        };
        facts.add("bound", number(bound) + &gap);
    }
    facts.add("nodes", report.nodes);
    facts.add(
        "stopped",
        format!(
            "after {} s: {}",
            rounded(report.seconds, 3),
            report.reason()
        ),
    );
    if let Some(advice) = advice(report, options) {
        facts.add("note", advice);
    }
    facts.text()
}

/// What to try after a wide gap or nothing feasible, in the command's words.
pub fn advice(report: &Report, options: &Options) -> Option<String> {
    report.advice(options, |option| format!("--{}", option.replace('_', "-")))
}

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Feasible => "feasible",
        Status::NotFound => {
            "not found: no policy within the budgets was found, and this one came closest"
        }
        Status::Infeasible => {
            "infeasible: no policy can keep the budgets, and this one came closest"
        }
    }
}
