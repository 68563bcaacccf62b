//! From a team through a compression to a policy: what two listeners lose by forgetting.
//!
//! `cargo run --release --example compressed_team`

use pga_pomdp::format::{ModelOptions, read_model};
use pga_pomdp::team::compression::{Belief, Window};
use pga_pomdp::team::{self, Automata, Coordinator, GradientAscent, Program};
use pga_pomdp::{Options, Result, search};

fn main() -> Result<()> {
    let tiger = read_model("problems/team-tiger.dpomdp", &ModelOptions::default())?;
    let model = tiger.with_discount(1.0)?.with_horizon(4)?;

    for window in [Window(0), Window(1), Window(2), Window(3)] {
        let exact = Program::new(&window, &Belief)
            .without_errors()
            .solve(&model)?;
        let ascent = GradientAscent::default().run(&model, &window, None, None, &())?;
        let (exact, ascent) = (exact.report.value, ascent.solution.report.value);
        println!("{window:?}: dynamic program {exact:.6}, gradient ascent {ascent:.6}");
    }
    let free = team::solve(&model, &Options::default())?.report;
    println!("free memory: {:.6}; {}", free.value, free.reason());

    // With few prescriptions, the coordinator's POMDP is an ordinary model that any solver can take.
    let coordinator = Coordinator::new(&model, &Automata::of(&model, &Window(0))?)?;
    let controller = search::solve(coordinator.model(), &Options::default())?.policy;
    let value = team::evaluate(&model, &coordinator.policy(&controller)?)?.value;
    println!(
        "{} listed prescriptions: {value:.6}",
        coordinator.model().actions()
    );
    Ok(())
}
