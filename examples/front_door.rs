//! Solves one agent's problem and a team's through the same two calls.
//!
//! It needs no feature: `cargo run --release --no-default-features --example front_door`

use pga_pomdp::{ModelOptions, Options, Result, Status, evaluate, read_model, solve};

fn main() -> Result<()> {
    for file in ["problems/tiger.cpomdp", "problems/cards.dpomdp"] {
        let model = read_model(file, &ModelOptions::default())?;
        let solution = solve(&model, &Options::default())?;
        let report = &solution.report;
        println!("{file}: value {:.4}, {} nodes", report.value, report.nodes);
        assert_eq!(report.status, Status::Feasible);
        assert_eq!(evaluate(&model, &solution.policy)?.value, report.value);
    }
    Ok(())
}
