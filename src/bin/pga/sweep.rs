//! `pga sweep`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use pga_pomdp::format::{SavedPolicy, sweep_csv, sweep_svg, write_text};
use pga_pomdp::model::LOW_REWARD;
use pga_pomdp::search::{Report, Status};
use pga_pomdp::task::{Job, Sweep, Task, evenly_spaced};
use pga_pomdp::{Error, Result};
use serde_json::json;

use crate::output::{Output, Table, number, rounded};
use crate::search_args::SearchArgs;
use crate::solve::exit_status;
use crate::task_args::TaskArgs;
use crate::watch::Watch;

/// Trace the value against one budget
///
/// Points run in parallel and start from their neighbours, and a looser budget never has a worse value.
/// A time limit is for each point. The exit status is 3 if no point is feasible.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pga sweep problems/tiger.cpomdp --over listens --from 0 --to 16 --points 9 --plot listens.svg
  pga sweep problems/corridor-6.cpomdp --budget collisions=inf --avoid 'crash-*=1' \\
      --over avoid --from 0 --to 0.1 --csv risk.csv")]
pub struct Args {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    search: SearchArgs,
    /// The cost whose budget varies; `avoid` or `reach` for the limit of that option
    #[arg(long, value_name = "NAME")]
    over: String,
    /// The first budget
    #[arg(long, value_name = "A", allow_hyphen_values = true)]
    from: f64,
    /// The last budget
    #[arg(long, value_name = "B", allow_hyphen_values = true)]
    to: f64,
    /// The number of budgets, both ends included
    #[arg(long, value_name = "N", default_value_t = 11)]
    points: usize,
    /// Save the table as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Save a chart of the value, the bound and the price as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Save each point's policy: `p.json` gives `p-0.json`, `p-1.json` and so on
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let options = args.search.options()?;
    let budgets = evenly_spaced(args.from, args.to, args.points)?;
    args.check_outputs()?;
    let mut task = args.task.clone();
    if args.over == LOW_REWARD {
        task.model.budget.push((args.over.clone(), args.to));
    }
    let task = task.read()?;
    let init = args.search.init(args.csv.iter().chain(&args.plot))?;
    let init = init.map(|file| file.policy(task.model())).transpose()?;
    let watch = Watch::start(None);
    let sweep = task.sweep(&args.over, &budgets, &options, init.as_ref(), |jobs| {
        Job::run_all(&jobs, options.threads, &watch)
    })?;
    drop(watch);
    let reports = sweep.reports();
    let over = task.names().nth(sweep.over);
    let result = json!({"over": over, "seconds": sweep.seconds, "points": reports});
    let printed = (args.output).print(&result, || text(&task, sweep.over, &reports));
    args.save(&task, &sweep, &reports).and(printed)?;
    let feasible = |report: &Report| report.status == Status::Feasible;
    Ok(exit_status(reports.iter().any(feasible)))
}

impl Args {
    fn check_outputs(&self) -> Result<()> {
        let extension = self.file.as_ref().and_then(|path| path.extension());
        if extension.is_some_and(|extension| extension == "csv" || extension == "svg") {
            return Err(Error::invalid(
                "-o saves the policies: use --csv for the table, and --plot for the chart",
            ));
        }
        let policies = (0..self.points).filter_map(|i| Some(numbered(self.file.as_ref()?, i)));
        let paths = self.csv.iter().chain(&self.plot).cloned().chain(policies);
        self.task.model.check_outputs(paths)
    }

    fn save(&self, task: &Task, sweep: &Sweep, reports: &[Report]) -> Result<()> {
        if let Some(path) = &self.file {
            for (index, point) in sweep.points.iter().enumerate() {
                SavedPolicy::solved(task.model(), point, self.task.model.delay)?
                    .write(numbered(path, index))?;
            }
        }
        if let Some(path) = &self.csv {
            write_text(path, &sweep_csv(sweep.over, reports)?)?;
        }
        if let Some(path) = &self.plot {
            write_text(path, &sweep_svg(sweep.over, reports)?)?;
        }
        Ok(())
    }
}

fn numbered(path: &Path, index: usize) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{index}"));
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}

fn text(task: &Task, over: usize, reports: &[Report]) -> String {
    let header = ["budget", "value", "bound", "price", "nodes"];
    let mut table = Table::new(header.into_iter().chain(task.names()));
    for report in reports {
        let mut cells = vec![number(report.costs[over].budget)];
        match report.status {
            Status::Infeasible => cells.push("infeasible".to_owned()),
            Status::Feasible => {
                cells.extend([
                    number(report.value),
                    report.bound.map_or(String::new(), number),
                    rounded(report.costs[over].price, 4),
                    report.nodes.to_string(),
                ]);
                cells.extend(report.costs.iter().map(|cost| number(cost.value)));
            }
            _ => cells.push("not found".to_owned()),
        }
        table.add(cells);
    }
    table.text()
}
