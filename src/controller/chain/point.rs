//! A graph together with the solutions of its linear systems.

use std::sync::Arc;

use rayon::prelude::*;

use super::gradient::Block;
use super::linear_solver::LinearSolver;
use super::{Belief, Cell, Cells, ClassAtStep, CompiledModel, PolicyGraph, Seed};
use crate::Result;
use crate::model::limits;
use crate::numeric::linear::{EXACT, check_converged};
use crate::numeric::simd::{LANES, Pack, dot, flat, flat_mut};
use crate::pga::Values;

/// From this many packs on, the payoffs' systems are solved on separate threads.
const THREADS_PAY: usize = 1 << 12;

/// How closely the linear systems are solved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Accuracy {
    /// To about this relative error.
    Rough(f64),
    /// Until rounding stops the progress.
    Tight,
}

impl Accuracy {
    /// An error is at most the residual times the effective horizon.
    fn residual(self, compiled: &CompiledModel) -> f64 {
        match self {
            Self::Rough(error) => (error / compiled.model.effective_horizon()).max(1e-13),
            Self::Tight => EXACT,
        }
    }
}

/// The values of the objective and of each cost with a budget.
#[derive(Debug)]
struct Solved {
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
    values: Option<Arc<Solved>>,
    /// The totals of the objective and of each cost with a budget.
    pub totals: Values,
    /// The blocks of the latest working set.
    pub layout: Arc<Vec<Block>>,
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
        let of_cell = |cell: &Cell| {
            let occupancy = &self.occupancy[cell.packs.clone()];
            let moves = self.cells.moves[cell.moves.clone()].iter();
            let span = compiled.span(cell.place.class);
            moves
                .map(|taken| {
                    taken.probability
                        * dot(
                            occupancy,
                            &compiled.payoff(payoff, taken.action)[span.clone()],
                        )
                })
                .sum::<f64>()
        };
        self.cells.cells.iter().map(of_cell).sum::<f64>() + 0.0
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

/// Evaluates graphs, reusing its workspaces, and counts the work.
#[derive(Clone, Debug)]
pub(crate) struct ChainSolver<'a> {
    pub compiled: &'a CompiledModel,
    pub accuracy: Accuracy,
    /// Roughly nanoseconds, but the same on every machine and run.
    pub work: u64,
    /// `[payoff]`
    linear_solvers: Vec<LinearSolver>,
}

impl<'a> ChainSolver<'a> {
    pub fn new(compiled: &'a CompiledModel, accuracy: Accuracy) -> Self {
        Self {
            compiled,
            accuracy,
            work: 0,
            linear_solvers: vec![LinearSolver::default(); 1 + compiled.budgets.len()],
        }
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
        self.linear_solvers[0].occupancy(
            compiled,
            &cells,
            guess.as_deref(),
            &mut occupancy,
            residual,
        );
        EvaluatedGraph {
            values: near.and_then(|near| near.values.clone()),
            ..self.point(graph, cells, occupancy)
        }
    }

    /// The same for figures that will be reported: to within rounding, or else not at all. It takes no first
    /// guess, so a pair that cannot be reached has an occupancy of exactly 0. All steps share their cells.
    pub fn evaluate_exactly(&mut self, graph: PolicyGraph) -> Result<EvaluatedGraph> {
        let (compiled, linear) = (self.compiled, &mut self.linear_solvers[0]);
        let cells = Cells::timeless(compiled, &graph);
        let mut occupancy = start(compiled, &graph, &cells);
        match compiled.model.horizon() {
            Some(steps) => {
                limits::FOLLOWED
                    .check((cells.cyclic_packs() * LANES).saturating_mul(steps) / 1_000_000)?;
                linear.unfold(compiled, &cells, steps, &mut occupancy);
            }
            None => {
                check_converged(linear.occupancy(compiled, &cells, None, &mut occupancy, EXACT))?
            }
        }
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
        let solve = |(payoff, linear): (usize, &mut LinearSolver)| {
            let mut vector = match &point.values {
                Some(near) => cells.carry_over(&near.cells, &near.vectors[payoff]),
                None => vec![Pack::ZERO; cells.packs],
            };
            linear.values(compiled, cells, payoff, &mut vector, residual);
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
        point.values = Some(Arc::new(Solved {
            cells: Arc::clone(cells),
            vectors,
        }));
    }
}

/// β, over `cells`.
fn start(compiled: &CompiledModel, graph: &PolicyGraph, cells: &Cells) -> Vec<Pack> {
    let mut inflow = vec![Pack::ZERO; cells.packs];
    for edge in &graph.starts {
        let start = &compiled.starts[edge.observation as usize];
        if let Some(cell) = cells.find(graph.nodes[edge.node as usize].identity, start.place) {
            let inflow = flat_mut(&mut inflow[cell.packs.clone()]);
            for &(state, share) in &start.belief {
                inflow[state as usize - compiled.first_state(start.place.class)] +=
                    edge.probability * share;
            }
        }
    }
    inflow
}
