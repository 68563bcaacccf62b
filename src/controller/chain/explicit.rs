//! One component of a chain as a matrix over single states, for when passes make no headway on it.

use super::cells::Cell;
use super::gauss_seidel::Part;
use crate::numeric::simd::{LANES, Pack, flat};
use crate::numeric::sparse::Rows;

impl Part<'_> {
    /// At least the number of entries of its matrix.
    pub fn entries(self) -> usize {
        let of_cell = |cell: &Cell| {
            let span = self.compiled.span(cell.place.class);
            self.cells.moves[cell.moves.clone()]
                .iter()
                .map(move |taken| {
                    let moves = &self.compiled.actions[taken.action as usize].transitions;
                    moves.rows(span.start * LANES, span.end * LANES).len() * taken.links.len()
                })
        };
        self.members().flat_map(of_cell).sum()
    }

    /// γT_θ within the component.
    pub fn matrix(self) -> Rows {
        let base = self.component.packs.start * LANES;
        let inside =
            |(target, weight): (usize, f64)| Some((target.checked_sub(base)? as u32, weight));
        self.states()
            .map(|(cell, state)| self.moves(cell, state).filter_map(inside))
            .collect()
    }

    /// Each state's payoff, plus what it has from the `solved` values of earlier components.
    pub fn constant(self, payoff: usize, solved: &[Pack]) -> Vec<f64> {
        let of_state = |(cell, state): (&Cell, usize)| {
            let choices = self.cells.moves[cell.moves.clone()].iter();
            let paid = choices.map(|taken| {
                taken.probability * flat(self.compiled.payoff(payoff, taken.action))[state]
            });
            let moves = self.moves(cell, state);
            let later =
                moves.filter_map(|(target, weight)| Some(weight * flat(solved).get(target)?));
            paid.chain(later).sum()
        };
        self.states().map(of_state).collect()
    }

    /// Each cell with each state of its class, in the order of a vector over the component.
    fn states(&self) -> impl Iterator<Item = (&Cell, usize)> {
        self.members().flat_map(|cell| {
            let span = self.compiled.span(cell.place.class);
            (span.start * LANES..span.end * LANES).map(move |state| (cell, state))
        })
    }

    /// Where a state of a cell leads, as positions in a vector over all cells, with their weights.
    fn moves(self, cell: &Cell, state: usize) -> impl Iterator<Item = (usize, f64)> {
        let (compiled, cells) = (self.compiled, self.cells);
        cells.moves[cell.moves.clone()]
            .iter()
            .flat_map(move |taken| {
                let arrivals = compiled.actions[taken.action as usize]
                    .transitions
                    .row(state);
                cells.links[taken.links.clone()]
                    .iter()
                    .flat_map(move |link| {
                        let weights = flat(&cells.weights[link.weights..][..link.states.len()]);
                        arrivals.iter().filter_map(move |&(next, probability)| {
                            let offset = (next as usize).checked_sub(link.states.start * LANES)?;
                            let weight = weights.get(offset).filter(|&&weight| weight > 0.0)?;
                            Some((link.target * LANES + offset, probability * weight))
                        })
                    })
            })
    }
}
