//! The occupancy of a graph to full precision, and the totals that it gives.

use super::cells::{Cell, Cells};
use super::compiled::CompiledModel;
use super::graph::PolicyGraph;
use super::linear_solver::LinearSolver;
use crate::model::limits;
use crate::numeric::linear::{EXACT, HaltCheck, check_converged};
use crate::numeric::simd::{LANES, Pack, dot, flat, flat_mut};
use crate::{Error, Result};

/// β, over `cells`.
pub(super) fn start(compiled: &CompiledModel, graph: &PolicyGraph, cells: &Cells) -> Vec<Pack> {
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

/// Turns β into the occupancy of [timeless](Cells::timeless) cells: to within rounding, or else not at all.
/// It takes no first guess, so a pair that cannot be reached has an occupancy of exactly 0.
pub(super) fn occupy(
    compiled: &CompiledModel,
    cells: &Cells,
    linear: &mut LinearSolver,
    occupancy: &mut [Pack],
    halt: HaltCheck,
) -> Result<()> {
    let is_solved = match compiled.model.horizon() {
        None => linear.occupancy(compiled, cells, None, occupancy, EXACT, halt),
        Some(steps) => {
            limits::FOLLOWED
                .check((cells.cyclic_packs() * LANES).saturating_mul(steps) / 1_000_000)?;
            linear.unfold(compiled, cells, steps, occupancy, halt)
        }
    };
    if !is_solved && halt() {
        return Err(Error::Interrupted);
    }
    check_converged(is_solved)
}

/// dᵀr for one payoff.
pub(super) fn total(
    compiled: &CompiledModel,
    cells: &Cells,
    occupancy: &[Pack],
    payoff: usize,
) -> f64 {
    sum_over_moves(compiled, cells, occupancy, payoff, dot)
}

/// dᵀr and dᵀ|r| for one cost.
pub(super) fn total_and_magnitude(
    compiled: &CompiledModel,
    cells: &Cells,
    occupancy: &[Pack],
    payoff: usize,
) -> (f64, f64) {
    let total = total(compiled, cells, occupancy, payoff);
    let magnitude = |shares: &[Pack], amounts: &[Pack]| {
        flat(shares)
            .iter()
            .zip(flat(amounts))
            .map(|(share, amount)| share * amount.abs())
            .sum()
    };
    match compiled.model.costs()[compiled.costs[payoff - 1]]
        .payoff
        .has_both_signs()
    {
        true => (
            total,
            sum_over_moves(compiled, cells, occupancy, payoff, magnitude),
        ),
        false => (total, total.abs()),
    }
}

fn sum_over_moves(
    compiled: &CompiledModel,
    cells: &Cells,
    occupancy: &[Pack],
    payoff: usize,
    product: impl Fn(&[Pack], &[Pack]) -> f64,
) -> f64 {
    let of_cell = |cell: &Cell| {
        let (shares, span) = (
            &occupancy[cell.packs.clone()],
            compiled.span(cell.place.class),
        );
        let moves = cells.moves[cell.moves.clone()].iter();
        moves
            .map(|taken| {
                taken.probability
                    * product(shares, &compiled.payoff(payoff, taken.action)[span.clone()])
            })
            .sum::<f64>()
    };
    cells.cells.iter().map(of_cell).sum::<f64>() + 0.0
}
