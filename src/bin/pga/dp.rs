//! `pga dp`

use std::path::PathBuf;
use std::process::ExitCode;

use pga_pomdp::Result;
use pga_pomdp::format::{PolicyFile, SavedPolicy, SolvedFor};
use pga_pomdp::search::Status;
use pga_pomdp::task::Task;
use pga_pomdp::team::compression::{NamedCommon, NamedPrivate};
use pga_pomdp::team::{Errors, PaperGaps, Program, ProgramReport, ProgramSolution};

use crate::model_args::{ModelArgs, check_spared};
use crate::output::{Facts, Output, against_budget, cost_label, number};
use crate::verdict::{exit_status, status};

/// Run the coordinator's dynamic program, and measure what its compressions lose
///
/// The defaults give the optimum. The program lists or searches prescriptions, so it suits short horizons, and
/// `pga solve` the others. The exit status is 3 if the policy exceeds a budget.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pga dp problems/cards.dpomdp -o cards.json
  pga dp problems/forgetting.dpomdp --private window:1 --common history")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// What an agent remembers: full, lossless, window:K, merge:TOLERANCE or automaton:FILE
    #[arg(long, value_name = "P", default_value = "lossless")]
    private: NamedPrivate,
    /// What the coordinator remembers: history, belief, window:K or rounded:N
    #[arg(long, value_name = "C", default_value = "belief")]
    common: NamedCommon,
    /// Leave the errors unmeasured, which allows longer horizons
    #[arg(long)]
    no_errors: bool,
    /// Save the policy
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    args.model.check_outputs(&args.file)?;
    let model = args.model.read()?;
    let private = args.private.compression(|path| {
        check_spared(path, &args.file)?;
        PolicyFile::read(path)?.automata(&model)
    })?;
    let common = args.common.compression();
    let program = Program::new(&*private, &*common);
    let program = if args.no_errors {
        program.without_errors()
    } else {
        program
    };
    let ProgramSolution { policy, report } = program.solve(&model)?;
    let costs = report.costs.iter().map(|cost| cost.value);
    let solved_for = SolvedFor {
        delay: args.model.delay,
        ..SolvedFor::new(&model, report.value, costs)
    };
    let file = SavedPolicy::new(&model, policy)?.with_solved_for(solved_for);
    // The report is printed even if the file cannot be saved.
    let saved = args.file.as_ref().map(|path| file.write(path));
    args.output
        .print(&report, || text(&Task::new(model), &report))?;
    saved.transpose()?;
    Ok(exit_status(report.status == Status::Feasible))
}

fn text(task: &Task, report: &ProgramReport) -> String {
    let mut facts = Facts::default();
    facts
        .add("status", status(report.status))
        .add("value", number(report.value));
    for (index, cost) in report.costs.iter().enumerate() {
        facts.add(
            cost_label(task, index),
            against_budget(task, index, cost.value),
        );
    }
    facts.add("program's value", number(report.dp_value));
    if let Some(bound) = report.bound {
        facts.add("proven bound", number(bound));
    }
    add_errors(&mut facts, report.errors, report.paper_gaps);
    let sizes = format!(
        "{} common, up to {} private",
        report.common_states, report.private_states
    );
    facts.add("states", sizes).text()
}

/// Adds the errors of the compressions and the paper's expressions in them, if they were measured.
pub fn add_errors(facts: &mut Facts, errors: Option<Errors>, gaps: Option<PaperGaps>) {
    if let (Some(errors), Some(gaps)) = (errors, gaps) {
        let pair = |epsilon, delta| format!("epsilon {}, delta {}", number(epsilon), number(delta));
        let unproven = |gap| format!("{} (the paper's expression, and no guarantee)", number(gap));
        facts.add("private errors", pair(errors.epsilon_p, errors.delta_p));
        facts.add("common errors", pair(errors.epsilon_c, errors.delta_c));
        facts.add("Theorem 4", unproven(gaps.theorem_4));
        facts.add(
            "Theorem 6",
            if gaps.theorem_6_holds {
                number(gaps.theorem_6)
            } else {
                unproven(gaps.theorem_6)
            },
        );
        facts.add("Theorem 7", unproven(gaps.theorem_7));
    }
}
