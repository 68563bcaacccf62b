//! `pga convert`

use std::path::PathBuf;
use std::process::ExitCode;

use pga_pomdp::Result;
use pga_pomdp::format::write_model;

use crate::check::describe;
use crate::model_args::ModelArgs;
use crate::output::Output;

/// Write a model as it was read, options applied, as a plain .cpomdp or .dpomdp
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pga convert problems/tiger.cpomdp --horizon 10 --budget listens=5 -o short.cpomdp
  pga convert RockSample_7_8.pomdpx --costs checks.costs -o rocks.cpomdp.gz")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// The file to write; gzipped if its name ends in .gz
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    args.model.check_outputs([&args.file])?;
    let model = args.model.read()?;
    write_model(&model, &args.file)?;
    describe(&model, &args.output)
}
