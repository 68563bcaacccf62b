//! A preconditioner for a large component whose flow lingers in many small traps.
//!
//! A controller that meets a state that it was not made for may go round a few nodes until a rare observation lets it out.
//! Each such trap has its own eigenvalue near 1, and there can be thousands, so GMRES needs hundreds of passes for a digit.
//! But the traps hold few of the pairs and are hardly connected, so their part of the chain has sparse factors.
//!
//! A pass leaves a residual r in the flow that is pending. The exact correction is U(I − Tᵀ)⁻¹r, where U has the
//! moves that go against the order of a pass. The preconditioner solves for that within the traps alone.

use super::gauss_seidel::{Part, Push, Scratch, push, relax};
use super::structure::{PairGraph, cell_of_pack};
use crate::numeric::linear::{Factors, HaltCheck};
use crate::numeric::simd::{LANES, Pack, add_scaled, flat, flat_mut};

/// The passes after which flow that began everywhere is left mainly in the traps.
const DRAINING_PASSES: usize = 16;
/// The most pairs that count as traps. Their factors then take about a second, and a solve with them about a pass.
const TRAPPED_PAIRS: usize = 120_000;
/// They are also at most the pairs of the component divided by this. More would be no small part, and their factors would fill.
const TRAPPED_PART: usize = 8;
/// The share of a row below which the factors drop an entry. A trap is then followed for about its inverse in steps.
const DROPPED_SHARE: f64 = 1e-3;

pub(super) struct Traps {
    /// Sorted, and counted from the first of the component.
    pairs: Vec<usize>,
    factors: Factors,
    /// Vectors over the component.
    correction: Vec<Pack>,
    visits: Vec<Pack>,
}

impl Traps {
    /// The traps among the pairs that the `remainder` of a solve leads to; `None` if their factors do not fit.
    pub fn find(
        part: Part,
        remainder: &[Pack],
        scratch: &mut Scratch,
        halt: HaltCheck,
    ) -> Option<Self> {
        if halt() {
            return None;
        }
        let mut pending = remainder.to_vec();
        (flat_mut(&mut pending).iter_mut()).for_each(|flow| *flow = f64::from(*flow != 0.0));
        for _ in (0..DRAINING_PASSES).take_while(|_| !halt()) {
            push(part, Push::Iterate(None), &mut pending, scratch);
        }
        let mut visits = vec![Pack::ZERO; pending.len()];
        let masses = &mut vec![0.0; part.cells.cells.len()];
        relax(part, -1.0, masses, &mut pending, &mut visits, scratch);
        let most = TRAPPED_PAIRS.min(visits.len() * LANES / TRAPPED_PART);
        let members = busiest_pairs(part, flat(&visits), 0.0, most);
        if halt() {
            return None;
        }
        let (owners, mut leaving) = (cell_of_pack(part.cells), 0);
        let graph = PairGraph::new(part.compiled, part.cells, &owners);
        let moves = graph.written_out(&members, |_, _, _| leaving += 1).ok()?;
        scratch.work += 50 * (moves.entries().len() + leaving);
        let sources = moves.transpose(moves.len());
        let base = part.component.packs.start * LANES;
        Some(Self {
            factors: Factors::incomplete(&sources, DROPPED_SHARE, &mut scratch.work, halt)?,
            pairs: members.iter().map(|&pair| pair as usize - base).collect(),
            correction: pending,
            visits,
        })
    }

    /// Makes a `pass` over `x`, and adds the correction for what that has moved.
    pub fn pass(
        &mut self,
        part: Part,
        x: &mut [Pack],
        scratch: &mut Scratch,
        pass: impl FnOnce(&mut [Pack], &mut Scratch),
    ) {
        let before: Vec<f64> = self.pairs.iter().map(|&pair| flat(x)[pair]).collect();
        pass(x, scratch);
        let moved = |(&pair, before): (&usize, f64)| flat(x)[pair] - before;
        let residual: Vec<f64> = self.pairs.iter().zip(before).map(moved).collect();
        let mut visits = vec![0.0; residual.len()];
        self.factors.solve(&residual, &mut visits);
        self.visits.fill(Pack::ZERO);
        for (&pair, visits) in self.pairs.iter().zip(visits) {
            flat_mut(&mut self.visits)[pair] = visits;
        }
        self.correction.fill(Pack::ZERO);
        push(
            part,
            Push::Guess(&self.visits),
            &mut self.correction,
            scratch,
        );
        add_scaled(x, 1.0, &self.correction);
        scratch.work += 2 * self.factors.size() + 20 * self.pairs.len();
    }
}

/// The pairs with the `most` flow, sorted. `flows` is over the component, and a pair needs more than `least`.
pub(super) fn busiest_pairs(part: Part, flows: &[f64], least: f64, most: usize) -> Vec<u32> {
    let base = part.component.packs.start * LANES;
    let busy = (base as u32..).zip(flows).filter(|entry| *entry.1 > least);
    let mut busiest: Vec<u32> = busy.map(|entry| entry.0).collect();
    if busiest.len() > most {
        let flow = |pair: u32| flows[pair as usize - base];
        busiest.select_nth_unstable_by(most, |&a, &b| flow(b).total_cmp(&flow(a)));
        busiest.truncate(most);
        busiest.sort_unstable();
    }
    busiest
}
