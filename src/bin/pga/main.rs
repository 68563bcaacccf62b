//! The `pga` command: options in, results out. Each subcommand has its own file.

mod bench;
mod branches;
mod check;
mod completions;
mod convert;
mod dp;
mod evaluate;
mod export;
mod fleet;
mod generate;
mod learn;
mod model_args;
mod output;
mod search_args;
mod simulate;
mod solve;
mod sweep;
mod task_args;
mod verdict;
mod watch;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use pga_pomdp::Result;

/// A search allocates many small vectors, and short solves are a fifth quicker with this allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Finite-state controllers for constrained POMDPs and Dec-POMDPs
#[derive(Parser)]
#[command(
    name = "pga",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  pga check problems/tiger.cpomdp
  pga solve problems/tiger.cpomdp -o tiger.json
  pga evaluate problems/tiger.cpomdp tiger.json

Exit status: 0 done; 1 bad input or another failure; 2 bad usage; 3 no policy within the budgets was found."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Solve(solve::Args),
    Evaluate(evaluate::Args),
    Simulate(simulate::Args),
    Sweep(sweep::Args),
    Fleet(fleet::Args),
    Export(export::Args),
    Check(check::Args),
    Convert(convert::Args),
    Dp(dp::Args),
    Bench(bench::Args),
    Learn(learn::Args),
    Generate(generate::Args),
    Completions(completions::Args),
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        match self {
            Self::Solve(args) => solve::run(&args),
            Self::Evaluate(args) => evaluate::run(&args),
            Self::Simulate(args) => simulate::run(&args),
            Self::Sweep(args) => sweep::run(&args),
            Self::Fleet(args) => fleet::run(&args),
            Self::Export(args) => export::run(&args),
            Self::Check(args) => check::run(&args),
            Self::Convert(args) => convert::run(&args),
            Self::Dp(args) => dp::run(&args),
            Self::Bench(args) => bench::run(&args),
            Self::Learn(args) => learn::run(&args),
            Self::Generate(args) => generate::run(&args),
            Self::Completions(args) => completions::run(&args),
        }
    }
}

fn main() -> ExitCode {
    Cli::parse().command.run().unwrap_or_else(|error| {
        // If standard error is closed too, the exit status is all that is left to say it with.
        _ = writeln!(std::io::stderr(), "error: {error}");
        ExitCode::FAILURE
    })
}
