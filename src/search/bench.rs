//! Times the three projections on the same steps of a real run.
//!
//! The run is that of a dense θ in the Euclidean metric, as in the textbook method. At each step
//! every projection gets the same target, and the previous step's multipliers as a first guess.

use std::time::Instant;

use rand::RngExt;
use serde::Serialize;

use super::problem::ControllerProblem;
use super::textbook::{dense_length, random_graph};
use super::workspace::Workspace;
use crate::controller::chain::gradient::{Metric, assign};
use crate::controller::chain::{Accuracy, ChainSolver, CompiledModel, EvaluatedGraph, PolicyGraph};
use crate::error::ensure;
use crate::model::{Model, Steps, limits};
use crate::numeric::random::generator;
use crate::pga::qp::{Qp, aim};
use crate::pga::{Ascent, Problem, Projection, Settings, nonlinear};
use crate::run::Context;
use crate::run::Options;
use crate::run::on_threads;
use crate::{Error, Result};

/// The most steps taken before measuring, to reach the budgets and a settled step length.
const WARM_UP: usize = 30;
/// No further step is measured after this long; `full` alone can take longer on a million variables.
const AMPLE_SECONDS: f64 = 20.0;
const PROJECTIONS: [Projection; 3] = [Projection::Reduced, Projection::Full, Projection::Nonlinear];

/// The projections on one controller size.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The nodes of the controller.
    pub nodes: usize,
    /// The number of budgets.
    pub budgets: usize,
    /// The length of the dense θ.
    pub variables: usize,
    /// `reduced`, `full` and `nonlinear`.
    pub projections: Vec<Timing>,
    /// The steps that were measured.
    #[serde(skip)]
    pub steps: Vec<Step>,
}

/// One projection's medians over the steps.
#[derive(Clone, Debug, Serialize)]
pub struct Timing {
    /// Which projection it is.
    pub name: Projection,
    /// Its time. That of `nonlinear` includes the evaluations and gradients that it needs.
    pub median_seconds: f64,
    /// The largest difference of an entry of its answer from that of `reduced`.
    pub distance_from_reduced: f64,
    /// How far the true costs at its answer are from the budgets that bind, relative to those.
    pub constraint_error: f64,
}

/// One step, with θ laid out as start`[x]`, Ψ`[x][a]`, η`[x][a][o][x′]`.
#[derive(Clone, Debug, Serialize)]
pub struct Step {
    /// Where the step starts.
    pub from: Vec<f64>,
    /// The point to project.
    pub target: Vec<f64>,
    /// The diagonal of W.
    pub weights: Vec<f64>,
    /// The answer of `nonlinear`.
    pub nonlinear: Vec<f64>,
    /// Its time.
    pub seconds: f64,
}

struct Measurement {
    theta: Vec<f64>,
    seconds: f64,
    error: f64,
}

/// Measures the projections on a controller of `nodes` nodes, on one thread.
pub fn compare(model: &Model, nodes: usize, seed: u64) -> Result<Comparison> {
    let options = Options {
        nodes: Some(nodes),
        threads: Some(1),
        ..Options::default()
    };
    options.check()?;
    on_threads(options.threads, || {
        let compiled = CompiledModel::checked(model)?;
        let variables = dense_length(&compiled, nodes)?;
        let context = Context::new(&compiled, &options, &(), Instant::now());
        let mut problem = ControllerProblem::new(
            Workspace::new(&context, Accuracy::Rough(1e-9), generator(seed, 0)),
            Metric::Euclidean,
        );
        let graph = random_graph(&compiled, nodes, &mut problem.workspace.rng);
        let mut point = problem.workspace.evaluate(graph, None);
        let mut ascent = Ascent::new(Settings {
            least_gain: 0.0,
            ..Settings::default()
        });
        for _ in 0..WARM_UP {
            point = ascent.run(&mut problem, point, 1).last;
            if ascent.stepper.is_unrelaxed() {
                break;
            }
        }
        let (mut samples, mut steps) = (Vec::new(), Vec::new());
        for _ in 0..(300_000 / variables).clamp(3, 15) {
            let (measured, target) = measure(&mut ascent.clone(), &mut problem, &mut point)?;
            let from = dense(&point, None);
            steps.push(Step {
                target: dense(&point, Some(&target)),
                weights: vec![1.0; from.len()],
                nonlinear: dense(&point, Some(&measured[2].theta)),
                seconds: measured[2].seconds,
                from,
            });
            samples.push(measured);
            let outcome = ascent.run(&mut problem, point, 1);
            point = outcome.last;
            if outcome.converged || context.seconds() > AMPLE_SECONDS {
                break;
            }
        }
        let projections = (0..PROJECTIONS.len())
            .map(|index| timing(&samples, index))
            .collect();
        Ok(Comparison {
            nodes,
            budgets: compiled.budgets.len(),
            variables,
            projections,
            steps,
        })
    })
}

/// The model with seeded random costs added until it has `budgets` budgets. Each new budget is what
/// a random controller spends, so that it can be kept but is likely to bind.
pub fn with_budgets(model: &Model, budgets: usize, seed: u64) -> Result<Model> {
    limits::COSTS.check(budgets)?;
    let own = model
        .costs()
        .iter()
        .filter(|cost| cost.budget.is_finite())
        .count();
    ensure!(budgets >= own, "the model already has {own} budgets");
    let (mut model, mut rng) = (model.clone(), generator(seed, 1));
    let names: Vec<String> = (own..budgets)
        .map(|index| format!("random-{index}"))
        .collect();
    for name in &names {
        let pairs = (0..model.actions())
            .flat_map(|action| (0..model.states()).map(move |state| Steps::new(action, state)));
        model = model.with_cost(
            name,
            f64::INFINITY,
            pairs.map(|steps| (steps, rng.random())),
        )?;
    }
    let compiled = CompiledModel::checked(&model)?;
    let controller = random_graph(&compiled, 2, &mut rng).to_controller(&compiled)?;
    let spent = ChainSolver::new(&compiled, Accuracy::Tight)
        .exact(&controller)?
        .costs;
    for cost in spent.iter().filter(|cost| names.contains(&cost.name)) {
        model = model.with_budget(&cost.name, cost.value)?;
    }
    Ok(model)
}

/// Each projection of the step from `point`, and the target.
fn measure(
    ascent: &mut Ascent,
    problem: &mut ControllerProblem,
    point: &mut EvaluatedGraph,
) -> Result<(Vec<Measurement>, Vec<f64>)> {
    let stepper = &mut ascent.stepper;
    stepper.linearise(problem, point);
    // The first length that a step tries is a guess; measure the one that it takes.
    let mut real = stepper.clone();
    real.backtrack(problem, point, false);
    let mut target = Vec::new();
    aim(&stepper.set, real.projected_length, &mut target);
    let qp = Qp {
        set: &stepper.set,
        target: &target,
        length: real.projected_length,
        excess: &stepper.excess,
        caps: &stepper.caps,
    };
    let mut samples = Vec::new();
    for projection in PROJECTIONS {
        let (mut answer, began) = (stepper.answer.clone(), Instant::now());
        match projection {
            Projection::Reduced => qp.solve_reduced(&mut answer),
            Projection::Full => qp
                .solve_full(&mut answer, &|| false)
                .then_some(())
                .ok_or_else(|| Error::invalid("Clarabel could not solve a step's program"))?,
            Projection::Nonlinear => drop(nonlinear::project(problem, point, &qp, &mut answer)),
        }
        let seconds = began.elapsed().as_secs_f64();
        let totals = problem.moved(point, &answer.theta).totals.constraints;
        let error = |(i, budget): (usize, &f64)| {
            let binds = answer.prices[i] > 1e-9 * qp.caps[i];
            let excess = (totals[i] - budget)
                / budget
                    .abs()
                    .max(1e-9 * problem.workspace.context.sizes[1 + i]);
            if binds { excess.abs() } else { excess }
        };
        let error = problem
            .budgets()
            .iter()
            .enumerate()
            .map(error)
            .fold(0.0, f64::max);
        samples.push(Measurement {
            theta: answer.theta,
            seconds,
            error,
        });
    }
    Ok((samples, target))
}

fn timing(samples: &[Vec<Measurement>], index: usize) -> Timing {
    let median = |of: &dyn Fn(&[Measurement]) -> f64| {
        let mut values: Vec<f64> = samples.iter().map(|step| of(step)).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let distance = |step: &[Measurement]| {
        step[0]
            .theta
            .iter()
            .zip(&step[index].theta)
            .map(|(a, b)| (a - b).abs())
            .fold(0.0, f64::max)
    };
    Timing {
        name: PROJECTIONS[index],
        median_seconds: median(&|step| step[index].seconds),
        distance_from_reduced: median(&distance),
        constraint_error: median(&|step| step[index].error),
    }
}

/// The point's dense θ, with `theta` on its working set.
fn dense(point: &EvaluatedGraph, theta: Option<&[f64]>) -> Vec<f64> {
    let mut graph: PolicyGraph = point.graph.clone();
    theta.inspect(|theta| assign(&mut graph, &point.layout, theta));
    graph.probabilities().collect()
}
