//! Whether a search kept its budgets, in words and as an exit status.

use std::process::ExitCode;

use pga_pomdp::Status;

/// The exit status when no policy within the budgets was found.
const NOT_FOUND: u8 = 3;

/// The exit status of a search.
pub fn exit_status(feasible: bool) -> ExitCode {
    ExitCode::from(if feasible { 0 } else { NOT_FOUND })
}

/// The status of a search, in words.
pub fn status(status: Status) -> &'static str {
    if status == Status::Feasible {
        "feasible"
    } else if status == Status::Infeasible {
        "infeasible: no policy can keep the budgets, and this one came closest"
    } else {
        "not found: no policy within the budgets was found, and this one came closest"
    }
}
