//! Finding a good controller for one agent.
//!
//! Gradient steps alone end in poor local optima, so new nodes come from point-based backups along paths of
//! beliefs. Two searches use them: point-based policy iteration, whose controller takes as many nodes as pay,
//! and an iterated local search that grows, steps and prunes a controller of limited size. Projected gradient
//! ascent and a lottery between the results keep the budgets.

mod backup;
pub mod bench;
mod blind;
mod bounder;
mod candidates;
mod certify;
mod dead_reckoning;
mod discount_continuation;
mod edge_scores;
mod first;
mod folding;
mod grow;
mod iteration_worker;
mod lottery;
mod nested;
mod optimizer;
mod path_kinds;
mod periodic;
mod policy_iteration;
mod portfolio;
mod prices;
mod problem;
mod prune;
mod reactive;
mod roots;
mod rounding;
mod sampler;
mod schedule;
mod shielded;
mod simplify;
mod stall;
mod table;
#[cfg(test)]
mod tests;
mod textbook;
mod tuning;
mod worker;
mod workspace;

use std::time::Instant;

use crate::error::ensure;
use crate::run::{Context, best_of_restarts, on_threads};
pub use crate::run::{
    CostReport, Method, Observer, Options, Progress, Report, Solution, Status, Stop,
};

use crate::Result;
use crate::controller::Controller;
use crate::controller::chain::{CompiledModel, PolicyGraph};

use crate::model::{Model, limits};
use schedule::Beginning;

/// Finds a controller that keeps the model's budgets and has a high value.
///
/// The model must be one agent's: [`crate::team::solve`] plans for a team.
pub fn solve(model: &Model, options: &Options) -> Result<Solution> {
    solve_with(model, options, None, &())
}

/// Like [`solve`], from the controller `init` if there is one, and reporting to `observer`.
pub fn solve_with(
    model: &Model,
    options: &Options,
    init: Option<&Controller>,
    observer: &dyn Observer,
) -> Result<Solution> {
    ensure!(
        model.agents().len() == 1,
        "the model has {} agents, and `search::solve` plans for one: call `pga_pomdp::solve` or `team::solve`",
        model.agents().len()
    );
    solve_centralised(model, options, init, observer)
}

/// Like [`solve_with`], for one agent that sees every observation and takes every action of a team.
pub(crate) fn solve_centralised(
    model: &Model,
    options: &Options,
    init: Option<&Controller>,
    observer: &dyn Observer,
) -> Result<Solution> {
    let started = Instant::now();
    options.check()?;
    if options.restarts > 1 {
        let solve = |options: &Options| solve_centralised(model, options, init, observer);
        return best_of_restarts(model.sense(), options, &solve);
    }
    shielded::solve(model, options, init, started, |model, options, init| {
        search(model, options, init, observer, started)
    })
}

/// One search, whose time limit runs from `started`.
fn search(
    model: &Model,
    options: &Options,
    init: Option<&Controller>,
    observer: &dyn Observer,
    started: Instant,
) -> Result<Solution> {
    limits::PAIR_STEPS.check_product([
        model.states(),
        model.actions(),
        model.horizon().unwrap_or(1),
    ])?;
    on_threads(options.threads, || {
        let compiled = match options.nodes.is_none() && options.method == Method::Search {
            true => CompiledModel::tracked(model)?,
            false => CompiledModel::checked(model)?,
        };
        init.map_or(Ok(()), |controller| controller.check(model))?;
        let context = Context::new(&compiled, options, observer, started);
        let graph = |controller: &Controller| {
            PolicyGraph::from_controller(&compiled, controller).unrolled(&compiled)
        };
        let finish = match options.method {
            Method::Search if periodic::suits(&compiled, init) => {
                periodic::search(&context, init, solve_centralised)?
            }
            Method::Search => {
                let beginning = match init {
                    Some(init) => Beginning::Warm(graph(init)?),
                    None => match discount_continuation::start(&context, solve_centralised)? {
                        Some(start) => Beginning::Continued(graph(&start)?),
                        None => Beginning::Cold,
                    },
                };
                schedule::search(&context, beginning)?
            }
            Method::Textbook => textbook::run(&context, init.map(graph).transpose()?)?,
        };
        Ok(finish.solution(&context))
    })
}
