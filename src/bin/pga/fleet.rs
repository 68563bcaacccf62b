//! `pga fleet`

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use pga_pomdp::format::{
    PolicyFile, SavedPolicy, check_folder, member_path, resolved_path, write_policies, write_text,
};
use pga_pomdp::model::LOW_REWARD;
use pga_pomdp::render::convergence_svg;
use pga_pomdp::task::fleet::{Fleet, FleetReport, FleetSimulation, FleetSolution, Member};
use pga_pomdp::task::{Sample, SimulationOptions};
use pga_pomdp::{Options, Result, Status};
use serde::Serialize;

use crate::model_args::ModelArgs;
use crate::output::{Facts, Output, Table, against_limit, number, rounded, told_apart};
use crate::search_args::SearchArgs;
use crate::solve::advice;
use crate::verdict::{exit_status, status};
use crate::watch::Watch;

/// Plan for many independent models under shared budgets
///
/// The value is the sum of the members', and each --budget limits the sum of the costs of that name. A
/// `budget:` line in a model's file still limits that member alone. --nodes is for each member, and --init
/// takes the folder of an earlier plan.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pga fleet problems/tiger.cpomdp --copies 100 --budget listens=500 --simulate
  pga fleet machines/*.cpomdp --average --budget spend=100 -o plan")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    members: MemberArgs,
    #[command(flatten)]
    search: SearchArgs,
    /// Save a policy for each model in this folder: 0.json, 1.json and so on
    #[arg(short = 'o', long = "output", value_name = "FOLDER")]
    folder: Option<PathBuf>,
    /// Save a chart of the value and the bound against time, as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Show how the fleet's totals spread around their means
    #[arg(long)]
    simulate: bool,
    /// Simulate so many episodes of the whole fleet [default: 1000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    episodes: Option<u32>,
    /// Simulate episodes of at most so many steps [default: as for `simulate`, but 1000 for an average]
    #[arg(long, value_name = "N")]
    steps: Option<NonZeroUsize>,
    #[command(flatten)]
    output: Output,
}

/// The members of a fleet, after the first.
#[derive(clap::Args)]
pub struct MemberArgs {
    /// The other models of a fleet
    #[arg(value_name = "MODELS")]
    more: Vec<PathBuf>,
    /// The fleet has so many copies of each model [default: 1]
    #[arg(long, value_name = "N")]
    copies: Option<NonZeroUsize>,
}

/// The JSON output.
#[derive(Serialize)]
struct FleetOutput<'a> {
    #[serde(flatten)]
    report: &'a FleetReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    simulation: Option<&'a FleetSimulation>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let options = args.search.options()?;
    args.check_outputs()?;
    let fleet = args.members.read(&args.model, &args.search)?;
    let watch = Watch::start(options.time_limit);
    let solution = fleet.solve(&options, &watch)?;
    // The report is printed even if a file cannot be saved, or the simulation is interrupted.
    let saved = args.save(&fleet, &solution);
    let sampling = SimulationOptions {
        episodes: args.episodes.map(|episodes| episodes as usize),
        steps: args.steps.map(usize::from),
        seed: options.seed,
        show: 0,
    };
    let simulates = args.simulate || args.episodes.is_some() || args.steps.is_some();
    let simulated = simulates
        .then(|| fleet.simulate(&solution.policies, &sampling, &watch))
        .transpose();
    drop(watch);
    let (report, simulation) = (
        &solution.report,
        simulated.as_ref().ok().and_then(Option::as_ref),
    );
    args.output.print(&FleetOutput { report, simulation }, || {
        summary(report, &options) + &members(report) + &simulation.map_or(String::new(), spread)
    })?;
    saved
        .and(simulated)
        .map(|_| exit_status(report.status == Status::Feasible))
}

impl MemberArgs {
    /// Whether there is more than one model, or a number of copies.
    pub fn is_fleet(&self) -> bool {
        !self.more.is_empty() || self.copies.is_some()
    }

    /// The options that read each member, whose own budgets the shared ones do not touch.
    fn each<'a>(&'a self, first: &'a ModelArgs) -> impl Iterator<Item = ModelArgs> {
        let of = |path: &PathBuf| {
            let mut member = first.clone();
            member.path.clone_from(path);
            // The cost of --cost-below has no file to declare it.
            member.budget.retain(|(name, _)| name == LOW_REWARD);
            member
                .budget
                .iter_mut()
                .for_each(|(_, budget)| *budget = f64::INFINITY);
            member
        };
        std::iter::once(&first.path).chain(&self.more).map(of)
    }

    /// What saving a plan in `folder` would create or replace, which must be possible.
    pub fn plan_paths(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let count = 1 + self.more.len();
        check_folder(folder, count)?;
        Ok(match folder.is_dir() {
            true => (0..count).map(|index| member_path(folder, index)).collect(),
            false => vec![resolved_path(folder)],
        })
    }

    /// Requires that `outputs` can be written, and replace neither each other nor any member's files.
    pub fn check_outputs(&self, first: &ModelArgs, outputs: &[PathBuf]) -> Result<()> {
        first.check_outputs(outputs)?;
        let taken: HashSet<PathBuf> = outputs.iter().map(resolved_path).collect();
        let mut clashing = self
            .each(first)
            .filter(|member| taken.contains(&resolved_path(&member.path)));
        clashing.try_for_each(|member| member.check_outputs(outputs))
    }

    /// Reads the fleet, and any policies to start from: a folder of them, or one file for all members.
    pub fn read(&self, first: &ModelArgs, search: &SearchArgs) -> Result<Fleet> {
        let read = |member: ModelArgs| {
            Ok(Member {
                name: member.path.display().to_string(),
                model: member.read().map_err(|error| error.in_file(&member.path))?,
                copies: self.copies.map_or(1, usize::from),
            })
        };
        let fleet = Fleet::new(
            self.each(first).map(read).collect::<Result<_>>()?,
            &first.budget,
        )?;
        let Some(init) = &search.init else {
            return Ok(fleet);
        };
        let start = |(index, member): (usize, &Member)| {
            let path = if init.is_dir() {
                member_path(init, index)
            } else {
                init.clone()
            };
            Ok(PolicyFile::read(path)?
                .policy(&member.model)?
                .with_horizon(None))
        };
        let starts = fleet
            .members()
            .iter()
            .enumerate()
            .map(start)
            .collect::<Result<_>>()?;
        fleet.starting_from(starts)
    }
}

impl Args {
    fn check_outputs(&self) -> Result<()> {
        let mut outputs = Vec::from_iter(self.plot.clone());
        if let Some(folder) = &self.folder {
            outputs.extend(self.members.plan_paths(folder)?);
        }
        self.members.check_outputs(&self.model, &outputs)
    }

    fn save(&self, fleet: &Fleet, solution: &FleetSolution) -> Result<()> {
        if let Some(folder) = &self.folder {
            write_policies(
                folder,
                &SavedPolicy::of_fleet(fleet, solution, self.model.delay)?,
            )?;
        }
        if let Some(path) = &self.plot {
            write_text(
                path,
                &convergence_svg(&solution.history, solution.report.seconds)?,
            )?;
        }
        Ok(())
    }
}

fn summary(report: &FleetReport, options: &Options) -> String {
    let feasible = report.status == Status::Feasible;
    let mut facts = Facts::default();
    facts
        .add("status", status(report.status))
        .add("value", number(report.value));
    for cost in &report.costs {
        let price = if feasible && cost.price > 0.0 {
            format!("; price {}", rounded(cost.price, 4))
        } else {
            String::new()
        };
        facts.add(
            format!("cost {}", cost.name),
            against_limit(cost.value, cost.budget, feasible || cost.is_kept()) + &price,
        );
    }
    if let Some(bound) = report.bound {
        let gap = report
            .gap()
            .filter(|_| feasible)
            .map(|gap| format!(" (gap {}%)", rounded(100.0 * gap, 2)));
        facts.add("bound", number(bound) + &gap.unwrap_or_default());
    }
    facts.add(
        "stopped",
        format!(
            "after {} s: {}",
            rounded(report.seconds, 3),
            report.reason()
        ),
    );
    advice(report, options).map(|advice| facts.add("note", advice));
    facts.text()
}

/// A row for each member.
fn members(report: &FleetReport) -> String {
    let mut names: Vec<&str> = Vec::new();
    for cost in report.members.iter().flat_map(|member| &member.costs) {
        names.extend((!names.contains(&&*cost.name)).then_some(&*cost.name));
    }
    let mut table = Table::new(
        ["policy", "model", "copies", "value"]
            .into_iter()
            .chain(names.iter().copied())
            .chain(["nodes"]),
    );
    for (index, member) in report.members.iter().enumerate() {
        let cell = |name: &&str| match member.costs.iter().find(|cost| cost.name == *name) {
            Some(cost) if cost.is_kept() => number(cost.value),
            Some(cost) => format!(
                "{} ({})",
                told_apart(cost.value, cost.budget)[0],
                if cost.at_least { "short" } else { "over" }
            ),
            None => String::new(),
        };
        let cells = [
            index.to_string(),
            member.model.clone(),
            member.copies.to_string(),
            number(member.value),
        ];
        table.add(
            cells
                .into_iter()
                .chain(names.iter().map(cell))
                .chain([member.nodes.to_string()]),
        );
    }
    format!("\nFor one copy of each member:\n\n{}", table.text())
}

fn spread(simulation: &FleetSimulation) -> String {
    let mut table =
        Table::new("|mean|deviation|least|5%|median|95%|most|budget|episodes over it".split('|'));
    let cells = |label: String, sample: &Sample| {
        let moments = [label, rounded(sample.mean, 5), rounded(sample.deviation, 3)];
        moments
            .into_iter()
            .chain(sample.quantiles.map(|quantile| rounded(quantile, 5)))
    };
    table.add(cells("value".to_owned(), &simulation.value));
    for cost in &simulation.costs {
        let budget = [
            number(cost.budget),
            format!("{}%", rounded(100.0 * cost.over_budget, 3)),
        ];
        table.add(
            cells(format!("cost {}", cost.name), &cost.sample)
                .chain(budget.into_iter().filter(|_| cost.budget.is_finite())),
        );
    }
    let FleetSimulation {
        episodes, steps, ..
    } = simulation;
    format!(
        "\nThe whole fleet, in {episodes} episodes of at most {steps} steps:\n\n{}",
        table.text()
    )
}
