//! Gauss–Seidel passes over the cells of one component, for the values and for the occupancy.

use super::cells::{Cell, CellLink, CellMove, Cells, Component};
use super::compiled::{ClassTransition, CompiledModel};
use crate::numeric::simd::{Pack, flat, vectorised};

#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    /// A vector over all states, between T and O.
    arrival: Vec<Pack>,
    /// A vector over one class.
    own: Vec<Pack>,
    /// Vector operations so far.
    pub work: usize,
}

/// One component of a chain.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub compiled: &'a CompiledModel,
    pub cells: &'a Cells,
    pub component: &'a Component,
}

impl<'a> Part<'a> {
    #[inline(always)]
    pub fn members(self) -> impl DoubleEndedIterator<Item = &'a Cell> {
        self.cells.order[self.component.members.clone()]
            .iter()
            .map(|&cell| &self.cells.cells[cell])
    }
}

impl Scratch {
    pub fn fit(&mut self, compiled: &CompiledModel) {
        self.arrival.resize(compiled.packs(), Pack::ZERO);
        self.own.resize(compiled.packs(), Pack::ZERO);
    }

    /// The exit of a move and its links, with the arrival vector cleared wherever it can lead.
    #[inline(always)]
    fn open<'a>(
        &mut self,
        compiled: &'a CompiledModel,
        cells: &'a Cells,
        cell: &Cell,
        taken: &CellMove,
    ) -> (&'a ClassTransition, &'a [CellLink]) {
        let exit = compiled.exit(cell.place.class, taken.action);
        for &class in &exit.classes {
            self.arrival[compiled.span(class)].fill(Pack::ZERO);
        }
        let links = &cells.links[taken.links.clone()];
        let linking: usize = links.iter().map(|link| 4 + link.states.len()).sum();
        self.work += 20 + exit.forward.len() + 4 * cell.packs.len() + linking;
        (exit, links)
    }
}

/// y ← y + a ∘ b
#[inline(always)]
fn add_product(simd: impl pulp::Simd, y: &mut [Pack], a: &[Pack], b: &[Pack]) {
    for ((y, a), b) in y.iter_mut().zip(a).zip(b) {
        *y = y.plus_product(simd, a, b);
    }
}

vectorised! {
    /// V(x,·) ← Σₐ Ψ(a|x) r(·,a) + T_a Σ_links w ∘ V(x′,·), in place. `known` gives the payoff and
    /// the values of earlier components; without it both count as 0.
    pub(super) fn pull(simd, part: Part<'_>, known: Option<(usize, &[Pack])>, values: &mut [Pack], scratch: &mut Scratch) {
        let base = part.component.packs.start;
        for cell in part.members() {
            let length = cell.packs.len();
            scratch.own[..length].fill(Pack::ZERO);
            for taken in &part.cells.moves[cell.moves.clone()] {
                if let Some((payoff, _)) = known {
                    let rewards = &part.compiled.payoff(payoff, taken.action)[part.compiled.span(cell.place.class)];
                    for (sum, reward) in scratch.own.iter_mut().zip(rewards) {
                        *sum = sum.plus_scaled(simd, taken.probability, reward);
                    }
                }
                if taken.links.is_empty() {
                    continue;
                }
                let (exit, links) = scratch.open(part.compiled, part.cells, cell, taken);
                for link in links {
                    let next = match (link.target.checked_sub(base), known) {
                        (Some(inside), _) => &values[inside..],
                        (None, Some((_, solved))) => &solved[link.target..],
                        (None, None) => continue,
                    };
                    add_product(simd, &mut scratch.arrival[link.states.clone()], &part.cells.weights[link.weights..], next);
                }
                exit.forward.add_product(simd, flat(&scratch.arrival), &mut scratch.own);
            }
            values[cell.packs.start - base..][..length].copy_from_slice(&scratch.own[..length]);
        }
    }
}

pub(super) enum Push<'a> {
    /// Computes the remainder that this occupancy would leave.
    Guess(&'a [Pack]),
    /// One pass, with the inflow from outside the component or without.
    Iterate(Option<&'a [Pack]>),
    /// Turns the inflow into the occupancy, and passes it on to later components.
    Finish {
        inflow: &'a mut [Pack],
        later: &'a mut [Pack],
    },
}

vectorised! {
    /// The transpose of [`pull`]: pending(x′,·) += w ∘ T_aᵀ d(x,·), over the cells in reverse.
    pub(super) fn push(simd, part: Part<'_>, mode: Push<'_>, pending: &mut [Pack], scratch: &mut Scratch) {
        let (base, mut mode) = (part.component.packs.start, mode);
        for cell in part.members().rev() {
            let packs = cell.packs.start - base..cell.packs.end - base;
            let own = &mut scratch.own[..packs.len()];
            for (own, pending) in own.iter_mut().zip(&mut pending[packs.clone()]) {
                *own = std::mem::take(pending);
            }
            match &mut mode {
                Push::Guess(guess) => own.copy_from_slice(&guess[packs]),
                Push::Iterate(None) => {}
                Push::Iterate(Some(inflow)) => {
                    for (own, inflow) in own.iter_mut().zip(&inflow[packs]) {
                        *own = own.plus(simd, inflow);
                    }
                }
                Push::Finish { inflow, .. } => {
                    for (own, inflow) in own.iter_mut().zip(&mut inflow[packs]) {
                        *own = own.plus(simd, inflow);
                        *inflow = *own;
                    }
                }
            }
            for taken in part.cells.moves[cell.moves.clone()].iter().filter(|taken| !taken.links.is_empty()) {
                let (exit, links) = scratch.open(part.compiled, part.cells, cell, taken);
                exit.backward.add_product(simd, flat(&scratch.own), &mut scratch.arrival);
                for link in links {
                    let next = match (link.target.checked_sub(base), &mut mode) {
                        (Some(inside), _) => &mut pending[inside..],
                        (None, Push::Finish { later, .. }) => &mut later[link.target..],
                        (None, _) => continue,
                    };
                    add_product(simd, next, &part.cells.weights[link.weights..], &scratch.arrival[link.states.clone()]);
                }
            }
        }
    }
}

vectorised! {
    /// One Gauss–Southwell pass: each cell whose `masses` entry is above `least` adds what is `pending` for it to
    /// its `occupancy`, and passes that on within the component. Nothing is ever subtracted.
    pub(super) fn relax(simd, part: Part<'_>, least: f64, masses: &mut [f64], pending: &mut [Pack], occupancy: &mut [Pack], scratch: &mut Scratch) {
        let base = part.component.packs.start;
        for &index in part.cells.order[part.component.members.clone()].iter().rev() {
            if masses[index] <= least {
                continue;
            }
            let cell = &part.cells.cells[index];
            let packs = cell.packs.start - base..cell.packs.end - base;
            masses[index] = 0.0;
            for ((own, pending), sum) in scratch.own.iter_mut().zip(&mut pending[packs.clone()]).zip(&mut occupancy[packs]) {
                *own = std::mem::take(pending);
                *sum = sum.plus(simd, own);
            }
            for taken in &part.cells.moves[cell.moves.clone()] {
                let (exit, links) = scratch.open(part.compiled, part.cells, cell, taken);
                exit.backward.add_product(simd, flat(&scratch.own), &mut scratch.arrival);
                for link in links.iter().filter(|link| link.target >= base) {
                    let (mut moved, arrival) = (Pack::ZERO, &scratch.arrival[link.states.clone()]);
                    for ((next, weight), arriving) in pending[link.target - base..].iter_mut().zip(&part.cells.weights[link.weights..]).zip(arrival) {
                        let flow = Pack::ZERO.plus_product(simd, weight, arriving);
                        (*next, moved) = (next.plus(simd, &flow), moved.plus(simd, &flow));
                    }
                    masses[link.cell] += moved.0.iter().sum::<f64>();
                }
            }
        }
    }
}

vectorised! {
    /// One step of the chain from the `active` cells: next(x′,·) += w ∘ T_aᵀ now(x,·).
    pub(super) fn carry(simd, compiled: &CompiledModel, cells: &Cells, active: &[usize], now: &[Pack], next: &mut [Pack], scratch: &mut Scratch) {
        for cell in active.iter().map(|&cell| &cells.cells[cell]) {
            for taken in &cells.moves[cell.moves.clone()] {
                let (exit, links) = scratch.open(compiled, cells, cell, taken);
                exit.backward.add_product(simd, flat(&now[cell.packs.clone()]), &mut scratch.arrival);
                for link in links {
                    add_product(simd, &mut next[link.target..], &cells.weights[link.weights..], &scratch.arrival[link.states.clone()]);
                }
            }
        }
    }
}

impl ClassTransition {
    /// values ← values + T · arrival, where `values` is over the exit's class.
    pub fn add_expectation(&self, arrival: &[Pack], values: &mut [Pack]) -> usize {
        vectorised! {
            fn product(simd, exit: &ClassTransition, arrival: &[Pack], values: &mut [Pack]) {
                exit.forward.add_product(simd, flat(arrival), values);
            }
        }
        product(self, arrival, values);
        self.forward.len()
    }
}
