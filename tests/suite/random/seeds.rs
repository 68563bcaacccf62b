//! Runs a check on many seeds, and keeps the models that fail it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use pga_pomdp::Model;
use pga_pomdp::format::write_model;

/// A local search may miss the optimum, but on at most one seed in this many.
const SEEDS_PER_SHORTFALL: usize = 20;

pub enum Fault {
    /// A false figure or claim, or an error.
    Wrong(String),
    /// An honest result that is worse than a known one.
    Shortfall(String),
}

/// Runs `check` on the model of each seed, and prints every fault that it names.
pub fn check_seeds<Case>(
    name: &str,
    quick: u64,
    draw: impl Fn(u64) -> (Model, Case),
    check: impl Fn(&Model, &Case) -> Result<(), Fault>,
) {
    let seeds = std::env::var("PGA_RANDOM_SEEDS").map_or(0..quick, |range| {
        let (first, end) = range.split_once("..").expect("a range such as 0..3000");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let (mut wrong, mut short) = (0, 0);
    for seed in seeds.clone() {
        let (model, case) = draw(seed);
        let outcome = catch_unwind(AssertUnwindSafe(|| check(&model, &case)));
        if let Err(fault) = outcome.unwrap_or_else(|_| Err(Fault::Wrong("a panic".to_owned()))) {
            let kind = if model.agents().len() > 1 {
                "dpomdp"
            } else {
                "cpomdp"
            };
            let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{seed}.{kind}"));
            write_model(&model, &file).unwrap();
            let (count, text) = match fault {
                Fault::Wrong(text) => (&mut wrong, text),
                Fault::Shortfall(text) => (&mut short, text),
            };
            *count += 1;
            println!("{}: {text}", file.display());
        }
    }
    let summary = format!("of the seeds {seeds:?}, {wrong} are wrong and {short} fall short");
    println!("{name}: {summary}");
    assert!(
        wrong == 0 && short * SEEDS_PER_SHORTFALL <= seeds.count(),
        "{summary}"
    );
}
