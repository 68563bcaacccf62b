//! `pga solve`

use std::path::PathBuf;
use std::process::ExitCode;

use pga_pomdp::controller::Fault;
use pga_pomdp::format::{PolicyFile, SavedPolicy, write_file, write_text};
use pga_pomdp::render::convergence_svg;
use pga_pomdp::task::Task;
use pga_pomdp::team::compression::{NamedCommon, NamedPrivate};
use pga_pomdp::team::{Errors, GradientAscent, PaperGaps};
use pga_pomdp::{Options, Policy, Report, Result, Solution, Status};
use serde::Serialize;

use crate::branches::{self, WithBranches};
use crate::dp::add_errors;
use crate::model_args::check_spared;
use crate::output::{Facts, Output, against_budget, cost_label, number, rounded};
use crate::search_args::SearchArgs;
use crate::task_args::TaskArgs;
use crate::verdict::{exit_status, status};
use crate::watch::Watch;

/// A lottery's branches are evaluated after the time limit. So they are listed only up to so many nodes, or so many
/// pairs of a node and a state, which takes a fraction of a second.
const BRANCHED_NODES: usize = 100;
const BRANCHED_PAIRS: usize = 250_000;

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
  pga solve problems/team-tiger.dpomdp --horizon 4 --private window:1
  pga solve hallway.pomdp --costs hallway.costs --nodes 200 --time-limit 10 --json")]
pub struct Args {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    search: SearchArgs,
    /// Teams: hold fixed what an agent remembers: full, window:K or automaton:FILE
    #[arg(long, value_name = "P")]
    private: Option<NamedPrivate>,
    /// Also hold fixed what the coordinator remembers: window:K or history [default: it is optimised]
    #[arg(long, value_name = "C", requires = "private")]
    common: Option<NamedCommon>,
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

/// The JSON of a solve.
#[derive(Serialize)]
struct SolveResult<'a> {
    #[serde(flatten)]
    report: &'a Report,
    #[serde(flatten)]
    losses: Option<CompressionLosses>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

/// What a team's compressions lose, where that can be measured.
#[derive(Clone, Copy, Serialize)]
struct CompressionLosses {
    errors: Option<Errors>,
    paper_gaps: Option<PaperGaps>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let options = args.search.options()?;
    args.task.model.check_outputs(args.outputs())?;
    let init = args.search.init(args.trace.iter().chain(&args.plot))?;
    let task = args.task.read()?;
    let init = init.map(|file| file.policy(task.model())).transpose()?;
    let (solution, losses) = args.solve(&task, &options, init.as_ref())?;
    // The report is printed even if a file cannot be saved.
    let saved = args.save(&task, &solution);
    let report = &solution.report;
    let is_quick =
        report.nodes <= BRANCHED_NODES || report.nodes * task.model().states() <= BRANCHED_PAIRS;
    let branches = &match is_quick {
        true => task.branches(&solution.policy)?,
        false => Vec::new(),
    };
    let note = advice(report, &options).map(|note| match args.private {
        Some(_) => note + " Or let the team remember more.",
        None => note,
    });
    let result = &SolveResult {
        report,
        losses,
        note,
    };
    let fault = match report.value.is_finite() {
        true => None,
        false => task.evaluate(&solution.policy)?.fault,
    };
    args.output.print(&WithBranches { result, branches }, || {
        text(&task, result, fault) + &branches::text(&task, branches)
    })?;
    saved.map(|()| exit_status(report.status == Status::Feasible))
}

impl Args {
    fn outputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.file.iter().chain(&self.trace).chain(&self.plot)
    }

    fn solve(
        &self,
        task: &Task,
        options: &Options,
        init: Option<&Policy>,
    ) -> Result<(Solution<Policy>, Option<CompressionLosses>)> {
        let (model, watch) = (task.model(), Watch::start(options.time_limit));
        let Some(private) = &self.private else {
            return Ok((task.solve(options, init, &watch)?, None));
        };
        let private = private.compression(|path| {
            check_spared(path, self.outputs())?;
            PolicyFile::read(path)?.automata(model)
        })?;
        let common = self.common.as_ref().map(NamedCommon::compression);
        // A policy that was made for another horizon is still a start.
        let init = init.map(|policy| policy.clone().with_horizon(None));
        let init = init.as_ref().map(Policy::team).transpose()?;
        let found = GradientAscent::new(options.clone()).run(
            model,
            &*private,
            common.as_deref(),
            init,
            &watch,
        )?;
        let losses = CompressionLosses {
            errors: found.errors,
            paper_gaps: found.paper_gaps,
        };
        let Solution {
            policy,
            report,
            history,
        } = found.solution;
        Ok((
            Solution {
                policy: policy.into(),
                report,
                history,
            },
            Some(losses),
        ))
    }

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

fn text(task: &Task, result: &SolveResult, fault: Option<Fault>) -> String {
    let report = result.report;
    let cause = fault.map_or(String::new(), |fault| format!(": {}", fault.describe()));
    let feasible = report.status == Status::Feasible;
    let mut facts = Facts::default();
    facts
        .add("status", status(report.status))
        .add("value", number(report.value) + &cause);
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
    if let Some(bound) = report.bound {
        let gap = report.gap().filter(|_| feasible);
        let gap = gap.map_or(String::new(), |gap| {
            format!(" (gap {}%)", rounded(100.0 * gap, 2))
        });
        facts.add("bound", number(bound) + &gap);
    }
    if let Some(losses) = result.losses {
        add_errors(&mut facts, losses.errors, losses.paper_gaps);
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
    if let Some(note) = &result.note {
        facts.add("note", note);
    }
    facts.text()
}

/// What to try after a wide gap or nothing feasible, in the command's words.
pub fn advice(report: &Report, options: &Options) -> Option<String> {
    report.advice(options, |option| format!("--{}", option.replace('_', "-")))
}
