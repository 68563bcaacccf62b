//! A graph together with the solutions of its linear systems.

use std::sync::Arc;

use rayon::prelude::*;

use super::belief::Belief;
use super::cells::{Cell, Cells, Seed};
use super::compiled::CompiledModel;
use super::exact::{evaluate_on_parts, trapped_nodes};
use super::graph::PolicyGraph;
use super::layout::ThetaBlock;
use super::linear_solver::LinearSolver;
use super::order::ClassAtStep;
use super::totals::{occupy, start, total, total_and_magnitude};
use crate::Result;
use crate::controller::evaluation::Evaluation;
use crate::controller::policy::Controller;
use crate::model::lowering::Criterion;
use crate::numeric::linear::{EXACT, HaltCheck};
use crate::numeric::simd::{Pack, flat};
use crate::pga::Values;

/// From this many packs on, the payoffs' systems are solved on separate threads.
const THREADS_PAY: usize = 1 << 12;

/// The loss that stands for the total of a solve that was halted, in sizes of the objective.
const UNFINISHED_LOSS: f64 = 1e12;
/// The probability of a random action, in each step, that frees a node from a trap. A search cannot see a trap that
/// is entered once in millions of episodes, but it makes a total infinite. The way out costs about this share of the value.
const ESCAPE: f64 = 1e-4;

/// How closely the linear systems are solved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Accuracy {
    /// To about this relative error.
    Rough(f64),
    /// Until rounding stops the progress. Where a working discount stands for 1, the totals are the true ones.
    Tight,
}

impl Accuracy {
    /// An error is at most the residual times the effective horizon.
    fn residual(self, compiled: &CompiledModel) -> f64 {
        match self {
            Self::Rough(error) if compiled.can_stall() => {
                (error / compiled.model.effective_horizon()).max(1e-13)
            }
            // An episode that must end by itself seldom takes a hundred times its shortest length.
            Self::Rough(error) => (error / (100.0 * compiled.episode_length())).max(1e-13),
            Self::Tight => EXACT,
        }
    }
}

/// The values of the objective and of each cost with a budget.
#[derive(Debug)]
struct ValueVectors {
    cells: Arc<Cells>,
    /// `[payoff]`, over `cells`.
    vectors: Vec<Vec<Pack>>,
}

/// An evaluated graph. The graph may gain or lose candidates, as long as they lead to known cells.
#[derive(Clone, Debug)]
pub(crate) struct EvaluatedGraph {
    pub graph: PolicyGraph,
    pub cells: Arc<Cells>,
    occupancy: Arc<Vec<Pack>>,
    /// Of this point once [`ChainSolver::solve_values`] has run; until then of an earlier one.
    values: Option<Arc<ValueVectors>>,
    /// The totals of the objective and of each cost with a budget.
    pub totals: Values,
    /// The blocks of the latest working set.
    pub layout: Arc<Vec<ThetaBlock>>,
}

impl EvaluatedGraph {
    pub fn occupancy(&self, cell: &Cell) -> &[f64] {
        flat(&self.occupancy[cell.packs.clone()])
    }

    pub fn has_values(&self) -> bool {
        self.values
            .as_ref()
            .is_some_and(|values| Arc::ptr_eq(&values.cells, &self.cells))
    }

    /// V of one payoff on one cell, after [`ChainSolver::solve_values`].
    pub fn values(&self, payoff: usize, cell: &Cell) -> &[Pack] {
        debug_assert!(self.has_values());
        self.values
            .as_ref()
            .map_or(&[], |values| &values.vectors[payoff][cell.packs.clone()])
    }

    pub fn cell(&self, node: u32, place: ClassAtStep) -> Option<&Cell> {
        self.cells
            .find(self.graph.nodes[node as usize].identity, place)
    }

    /// dᵀr for any payoff, a tracked cost included.
    pub fn total(&self, compiled: &CompiledModel, payoff: usize) -> f64 {
        total(compiled, &self.cells, &self.occupancy, payoff)
    }

    /// Each node's occupancy d(x,·), without the entries below `floor` and those that are less
    /// than the share `cutoff` of their cell.
    pub fn beliefs(&self, compiled: &CompiledModel, floor: f64, cutoff: f64) -> Vec<Belief> {
        let mut beliefs = vec![Belief::new(); self.graph.nodes.len()];
        for cell in &self.cells.cells {
            let occupancy = self.occupancy(cell);
            let least = floor.max(cutoff * occupancy.iter().sum::<f64>());
            let states =
                (compiled.first_state(cell.place.class) as u32..).zip(occupancy.iter().copied());
            beliefs[cell.node as usize].extend(states.filter(|entry| entry.1 > least));
        }
        beliefs
    }
}

/// Tells a solve whether to give up, given whether it is one to full precision.
#[derive(Clone)]
struct Deadline<'a>(Arc<dyn Fn(bool) -> bool + Send + Sync + 'a>);

impl std::fmt::Debug for Deadline<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Deadline")
    }
}

impl Deadline<'_> {
    fn of(&self, accuracy: Accuracy) -> impl Fn() -> bool + Sync {
        move || self.0(accuracy == Accuracy::Tight)
    }
}

/// Evaluates graphs, reusing its workspaces, and counts the work.
#[derive(Clone, Debug)]
pub(crate) struct ChainSolver<'a> {
    pub compiled: &'a CompiledModel,
    pub accuracy: Accuracy,
    /// Roughly nanoseconds, but the same on every machine and run.
    pub work: u64,
    /// `[payoff]`
    linear_solvers: Vec<LinearSolver>,
    deadline: Deadline<'a>,
}

impl<'a> ChainSolver<'a> {
    pub fn new(compiled: &'a CompiledModel, accuracy: Accuracy) -> Self {
        Self {
            compiled,
            accuracy,
            work: 0,
            linear_solvers: vec![LinearSolver::default(); 1 + compiled.budgets.len()],
            deadline: Deadline(Arc::new(|_| false)),
        }
    }

    /// Makes long solves give up once `is_late`, which is told whether the solve is to full precision. An exact
    /// evaluation is then [interrupted](crate::Error::Interrupted), and any other gives totals that nothing would choose.
    pub fn set_deadline(&mut self, is_late: impl Fn(bool) -> bool + Send + Sync + 'a) {
        self.deadline = Deadline(Arc::new(is_late));
    }

    /// One transposed solve, which gives f and every hᵢ. The solutions at `near` are first guesses.
    pub fn evaluate(
        &mut self,
        graph: PolicyGraph,
        seeds: impl IntoIterator<Item = Seed>,
        near: Option<&EvaluatedGraph>,
    ) -> EvaluatedGraph {
        let (compiled, residual) = (self.compiled, self.accuracy.residual(self.compiled));
        let cells = Cells::new(compiled, &graph, seeds);
        let mut occupancy = start(compiled, &graph, &cells);
        let guess = near.map(|near| cells.carry_over(&near.cells, &near.occupancy));
        let deadline = self.deadline.clone();
        let halt = &deadline.of(self.accuracy);
        let is_solved = self.linear_solvers[0].occupancy(
            compiled,
            &cells,
            guess.as_deref(),
            &mut occupancy,
            residual,
            halt,
        );
        let mut point = self.point(graph, cells, occupancy);
        point.values = near.and_then(|near| near.values.clone());
        if !is_solved && halt() {
            point.totals.objective = -UNFINISHED_LOSS * compiled.size(0);
        } else if self.accuracy == Accuracy::Tight && compiled.criterion != Criterion::Discounted {
            self.correct_totals(&mut point, halt);
        }
        point
    }

    /// The same graph without its candidates, and, if episodes must end, [freed](ESCAPE) from its traps.
    /// Nodes get a way out for as long as some are trapped that have none.
    pub fn freed(&self, mut graph: PolicyGraph) -> Result<PolicyGraph> {
        graph.drop_candidates();
        let (compiled, mut is_freed) = (self.compiled, vec![false; graph.nodes.len()]);
        while compiled.must_end && compiled.can_stall() {
            let trapped = trapped_nodes(
                compiled.parts()?,
                &graph,
                &self.deadline.of(Accuracy::Tight),
            )?;
            let fresh: Vec<bool> = trapped
                .iter()
                .zip(&is_freed)
                .map(|(trapped, is_freed)| trapped & !is_freed)
                .collect();
            if !fresh.contains(&true) {
                break;
            }
            graph = graph.exploring(compiled, ESCAPE, |node| fresh[node]);
            is_freed
                .iter_mut()
                .zip(fresh)
                .for_each(|(is_freed, fresh)| *is_freed |= fresh);
        }
        Ok(graph)
    }

    /// Replaces the totals of the working model by the true ones of the [freed](Self::freed) graph, where those are finite.
    fn correct_totals(&mut self, point: &mut EvaluatedGraph, halt: HaltCheck) {
        let compiled = self.compiled;
        let exact = self.freed(point.graph.clone()).and_then(|graph| {
            evaluate_on_parts(
                &compiled.source,
                compiled.parts()?,
                |_| graph.clone(),
                &mut self.work,
                halt,
            )
        });
        let Some(exact) = exact.ok().filter(|exact| exact.fault.is_none()) else {
            return;
        };
        let totals =
            std::iter::once(&mut point.totals.objective).chain(&mut point.totals.constraints);
        for (total, exact) in totals.zip(compiled.figures(&exact)) {
            *total = if exact.is_finite() { exact } else { *total };
        }
    }

    /// A controller's figures on the source, as they are reported.
    pub fn exact(&mut self, controller: &Controller) -> Result<Evaluation> {
        let compiled = self.compiled;
        let graph = |compiled: &CompiledModel| PolicyGraph::from_controller(compiled, controller);
        if compiled.working.is_some() {
            return evaluate_on_parts(
                &compiled.source,
                compiled.parts()?,
                graph,
                &mut self.work,
                &self.deadline.of(Accuracy::Tight),
            );
        }
        let point = self.evaluate_exactly(graph(compiled))?;
        let mut costs = vec![(0.0, 0.0); compiled.costs.len()];
        for (payoff, &cost) in (1..).zip(&compiled.costs) {
            costs[cost] = total_and_magnitude(compiled, &point.cells, &point.occupancy, payoff);
        }
        Ok(Evaluation::new(
            &compiled.model,
            compiled.model_value(point.totals.objective),
            costs,
        ))
    }

    /// Evaluates a graph on the compiled model to within rounding, or else not at all. All steps share their cells.
    pub fn evaluate_exactly(&mut self, graph: PolicyGraph) -> Result<EvaluatedGraph> {
        let (compiled, linear) = (self.compiled, &mut self.linear_solvers[0]);
        let cells = Cells::timeless(compiled, &graph);
        let mut occupancy = start(compiled, &graph, &cells);
        occupy(
            compiled,
            &cells,
            linear,
            &mut occupancy,
            &self.deadline.of(Accuracy::Tight),
        )?;
        Ok(self.point(graph, cells, occupancy))
    }

    fn point(&mut self, graph: PolicyGraph, cells: Cells, occupancy: Vec<Pack>) -> EvaluatedGraph {
        let (compiled, building) = (
            self.compiled,
            2000 + cells.work + 4 * cells.weights.len() + 10 * cells.packs,
        );
        self.work += self.linear_solvers[0].take_work() + building as u64;
        let mut point = EvaluatedGraph {
            graph,
            cells: Arc::new(cells),
            occupancy: Arc::new(occupancy),
            values: None,
            totals: Values::default(),
            layout: Arc::default(),
        };
        point.totals = Values {
            objective: point.total(compiled, 0),
            constraints: (1..=compiled.budgets.len())
                .map(|payoff| point.total(compiled, payoff))
                .collect(),
        };
        point
    }

    /// One solve for the objective and one for each cost with a budget, unless that is done.
    pub fn solve_values(&mut self, point: &mut EvaluatedGraph) {
        if point.has_values() {
            return;
        }
        let (compiled, cells, residual) = (
            self.compiled,
            &point.cells,
            self.accuracy.residual(self.compiled),
        );
        let halt = &self.deadline.of(self.accuracy);
        let solve = |(payoff, linear): (usize, &mut LinearSolver)| {
            let mut vector = match &point.values {
                Some(near) => cells.carry_over(&near.cells, &near.vectors[payoff]),
                None => vec![Pack::ZERO; cells.packs],
            };
            linear.values(compiled, cells, payoff, &mut vector, residual, halt);
            (vector, linear.take_work())
        };
        let (vectors, work): (Vec<_>, Vec<_>) = if cells.packs < THREADS_PAY {
            self.linear_solvers
                .iter_mut()
                .enumerate()
                .map(solve)
                .unzip()
        } else {
            self.linear_solvers
                .par_iter_mut()
                .enumerate()
                .map(solve)
                .unzip()
        };
        self.work += work.iter().sum::<u64>();
        point.values = Some(Arc::new(ValueVectors {
            cells: Arc::clone(cells),
            vectors,
        }));
    }
}
