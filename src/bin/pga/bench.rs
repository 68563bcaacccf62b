//! `pga bench`

use std::path::PathBuf;
use std::process::ExitCode;

use pga_pomdp::Result;
use pga_pomdp::format::write_text;
use pga_pomdp::render::projections_svg;
use pga_pomdp::search::bench::{Comparison, compare, with_budgets};
use serde_json::json;

use crate::model_args::ModelArgs;
use crate::output::{Output, Table, rounded};

const SIZES: [usize; 4] = [2, 5, 10, 20];
/// The numbers of budgets that a range has besides the model's own.
const BUDGETS: [usize; 2] = [2, 5];
/// A range ends before it would pass this many variables.
const MOST_VARIABLES: usize = 100_000;

/// Time the three projections on the same steps of a real run
///
/// Each figure is a median over the steps, on one thread. `distance` is the largest difference from the
/// answer of `reduced`, and `error` is how far the true costs end from the budgets that bind.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pga bench problems/corridor-6.cpomdp --plot projections.svg
  pga bench hallway.pomdp --costs hallway.costs --nodes 10 --json")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// One controller size; without it, a range of sizes and of numbers of budgets
    #[arg(long, value_name = "N")]
    nodes: Option<usize>,
    /// Add random costs until there are this many budgets
    #[arg(long, value_name = "K")]
    budgets: Option<usize>,
    /// Seed of the random start and of the added costs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Save time against size as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Save each step's target and nonlinear projection as JSON, to check them with another solver
    #[arg(long, value_name = "FILE", requires = "nodes")]
    steps: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    args.model
        .check_outputs(args.plot.iter().chain(&args.steps))?;
    let model = args.model.read()?;
    let own = model
        .costs()
        .iter()
        .filter(|cost| cost.budget.is_finite())
        .count();
    let mut counts = vec![args.budgets.unwrap_or(own)];
    if args.nodes.is_none() && args.budgets.is_none() {
        counts.extend(BUDGETS.iter().filter(|&&count| count > own));
    }
    let mut rows: Vec<Comparison> = Vec::new();
    for count in counts {
        let model = with_budgets(&model, count, args.seed)?;
        for nodes in args.nodes.map_or(SIZES.to_vec(), |nodes| vec![nodes]) {
            rows.push(compare(&model, nodes, args.seed)?);
            if rows
                .last()
                .is_some_and(|row| 4 * row.variables > MOST_VARIABLES)
            {
                break;
            }
        }
    }
    let printed = match args.nodes {
        Some(_) => args.output.print(&rows[0], || table(&rows)),
        None => args.output.print(&json!({ "runs": rows }), || table(&rows)),
    };
    if let Some(path) = &args.steps {
        write_text(path, &json!({ "steps": rows[0].steps }).to_string())?;
    }
    if let Some(path) = &args.plot {
        write_text(path, &projections_svg(&rows)?)?;
    }
    printed.map(|()| ExitCode::SUCCESS)
}

fn table(rows: &[Comparison]) -> String {
    let header = "nodes|budgets|variables|projection|milliseconds|x reduced|distance|error";
    let mut table = Table::new(header.split('|'));
    for row in rows {
        for timing in &row.projections {
            let sizes = [row.nodes, row.budgets, row.variables].map(|size| size.to_string());
            table.add(sizes.into_iter().chain([
                timing.name.to_string(),
                rounded(1e3 * timing.median_seconds, 3),
                rounded(timing.median_seconds / row.projections[0].median_seconds, 3),
                format!("{:.1e}", timing.distance_from_reduced),
                format!("{:.1e}", timing.constraint_error),
            ]));
        }
    }
    table.text()
}
