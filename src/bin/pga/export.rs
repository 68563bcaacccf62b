//! `pga export`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use pga_pomdp::Result;
use pga_pomdp::format::write_text;
use pga_pomdp::render::{ExportFormat, ExportOptions, export_with};
use serde_json::json;

use crate::model_args::check_spared;
use crate::output::Output;
use crate::task_args::TaskArgs;

/// Write a policy as rules, a picture, a C program, or a file for another tool
///
/// What a format cannot hold is an error, and what it leaves out is a warning.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pga export problems/tiger.cpomdp tiger.json --to table -o tiger.md
  pga export problems/tiger.cpomdp tiger.json --to c --name tiger -o tiger.c
  pga export problems/tiger.cpomdp tiger.json --to svg -o tiger.svg
  pga export problems/tiger.cpomdp tiger.json --to policy -o tiger.policy
  pga export problems/tiger.cpomdp theirs.pg --to json -o theirs.json")]
pub struct Args {
    #[command(flatten)]
    task: TaskArgs,
    /// The policy file
    policy: PathBuf,
    /// The format to write
    #[arg(long, value_enum, value_name = "FORMAT", ignore_case = true)]
    to: ExportFormat,
    /// The file to write
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: PathBuf,
    /// For C: the name of the type and the prefix of the functions [default: controller]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// For C: the agent of a team whose part is written, counted from 0
    #[arg(long, value_name = "I")]
    agent: Option<usize>,
    /// For tables and pictures with a horizon: number the steps from N, such as an age [default: 0]
    #[arg(long, value_name = "N")]
    first_step: Option<usize>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    args.task.model.check_outputs([&args.file])?;
    check_spared(&args.policy, [&args.file])?;
    let (task, policy) = args.task.read_with_policy(&args.policy)?;
    let options = ExportOptions {
        name: args.name.clone(),
        agent: args.agent,
        first_step: args.first_step,
    };
    let exported = export_with(task.model(), &policy, args.to, &options)?;
    write_text(&args.file, &exported.text)?;
    for warning in &exported.warnings {
        _ = writeln!(std::io::stderr(), "warning: {warning}");
    }
    if args.output.json {
        let result = json!({"format": args.to, "warnings": exported.warnings});
        args.output.print(&result, String::new)?;
    }
    Ok(ExitCode::SUCCESS)
}
