//! `pga sweep`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use pga_pomdp::format::{SavedPolicy, write_policies, write_text};
use pga_pomdp::model::LOW_REWARD;
use pga_pomdp::render::{sweep_csv, sweep_svg};
use pga_pomdp::task::fleet::Fleet;
use pga_pomdp::task::{Job, evenly_spaced};
use pga_pomdp::{Error, Options, Report, Result, Status};
use serde::Serialize;
use serde_json::json;

use crate::fleet::MemberArgs;
use crate::output::{Output, Table, number, rounded};
use crate::search_args::SearchArgs;
use crate::task_args::TaskArgs;
use crate::verdict::exit_status;
use crate::watch::Watch;

/// Trace the value against one budget
///
/// Points run in parallel and start from their neighbours, and a looser budget never has a worse value.
/// A time limit is for each point. The exit status is 3 if no point is feasible.
///
/// Several models, or --copies, make a fleet, whose budgets are shared as in `pga fleet`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pga sweep problems/tiger.cpomdp --over listens --from 0 --to 16 --points 9 --plot listens.svg
  pga sweep problems/corridor-6.cpomdp --budget collisions=inf --avoid 'crash-*=1' \\
      --over avoid --from 0 --to 0.1 --csv risk.csv
  pga sweep machines/*.cpomdp --average --over spend --from 50 --to 150")]
pub struct Args {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    members: MemberArgs,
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
    /// Save each point's policy: `p.json` gives `p-0.json`, `p-1.json` and so on. For a fleet these are folders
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
    match args.members.is_fleet() {
        true => args.sweep_fleet(
            &args.members.read(&task.model, &args.search)?,
            &budgets,
            &options,
        ),
        false => args.sweep_model(&task, &budgets, &options),
    }
}

impl Args {
    fn sweep_model(&self, task: &TaskArgs, budgets: &[f64], options: &Options) -> Result<ExitCode> {
        let task = task.read()?;
        let init = self.search.init(self.csv.iter().chain(&self.plot))?;
        let init = init.map(|file| file.policy(task.model())).transpose()?;
        let watch = Watch::start(None);
        let sweep = task.sweep(&self.over, budgets, options, init.as_ref(), |jobs| {
            Job::run_all(&jobs, options.threads, &watch)
        })?;
        drop(watch);
        let save = |(path, point)| {
            SavedPolicy::solved(task.model(), point, self.task.model.delay)?.write(path)
        };
        let saved = self.policy_paths().zip(&sweep.points).try_for_each(save);
        let reports = sweep.reports();
        saved.and(self.finish(sweep.over, sweep.seconds, &reports, &reports))
    }

    fn sweep_fleet(&self, fleet: &Fleet, budgets: &[f64], options: &Options) -> Result<ExitCode> {
        let watch = Watch::start(None);
        let points = fleet.sweep(
            &self.over,
            budgets,
            options,
            &watch,
            Fleet::on_threads(options, &watch),
        )?;
        drop(watch);
        let save = |(path, point)| {
            write_policies(
                path,
                &SavedPolicy::of_fleet(fleet, point, self.task.model.delay)?,
            )
        };
        let saved = self.policy_paths().zip(&points).try_for_each(save);
        let (whole, totals): (Vec<_>, Vec<_>) = points
            .iter()
            .map(|point| (&point.report, point.report.total.clone()))
            .unzip();
        let seconds = totals.iter().map(|total| total.seconds).sum();
        saved.and(self.finish(fleet.cost_index(&self.over)?, seconds, &totals, &whole))
    }

    /// Prints the `reports`, or in JSON the `points`, and saves the table and the chart.
    fn finish(
        &self,
        over: usize,
        seconds: f64,
        reports: &[Report],
        points: &impl Serialize,
    ) -> Result<ExitCode> {
        let result =
            json!({"over": reports[0].costs[over].name, "seconds": seconds, "points": points});
        let printed = self.output.print(&result, || text(over, reports));
        if let Some(path) = &self.csv {
            write_text(path, &sweep_csv(over, reports)?)?;
        }
        if let Some(path) = &self.plot {
            write_text(path, &sweep_svg(over, reports)?)?;
        }
        printed.map(|()| {
            exit_status(
                reports
                    .iter()
                    .any(|report| report.status == Status::Feasible),
            )
        })
    }

    /// Where each point's policy goes, if they are saved.
    fn policy_paths(&self) -> impl Iterator<Item = PathBuf> {
        (0..self.points).filter_map(|index| Some(numbered(self.file.as_ref()?, index)))
    }

    fn check_outputs(&self) -> Result<()> {
        let extension = self.file.as_ref().and_then(|path| path.extension());
        if extension.is_some_and(|extension| extension == "csv" || extension == "svg") {
            return Err(Error::invalid(
                "-o saves the policies: use --csv for the table, and --plot for the chart",
            ));
        }
        let mut paths: Vec<PathBuf> = self.csv.iter().chain(&self.plot).cloned().collect();
        for path in self.policy_paths() {
            match self.members.is_fleet() {
                true => paths.extend(self.members.plan_paths(&path)?),
                false => paths.push(path),
            }
        }
        self.members.check_outputs(&self.task.model, &paths)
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

fn text(over: usize, reports: &[Report]) -> String {
    let header = ["budget", "value", "bound", "price", "nodes"];
    let mut table = Table::new(
        header
            .into_iter()
            .chain(reports[0].costs.iter().map(|cost| cost.name.as_str())),
    );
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
