//! The occupancy of a large component by the Gauss–Southwell method: work goes where the undistributed flow is.
//!
//! What is slow in a large controller is usually a few nodes that go round in circles in a few states. GMRES would
//! pay for each of their rounds with a pass over all cells, and with a vector of its basis. Here a round costs only
//! the cells in the circle, and where even that is slow, the busiest pairs are written out and eliminated.

use super::gauss_seidel::{Part, Scratch, relax};
use super::structure::{PairGraph, cell_of_pack};
use super::traps::busiest_pairs;
use crate::numeric::linear::{HaltCheck, eliminate_until};
use crate::numeric::simd::{LANES, Pack, flat, flat_mut};

/// The share of the occupancy that may be left undistributed. Sums over so many states round by about as much.
const LEAST_LEFT: f64 = 1e-14;
/// The work of one round, in passes over all cells.
const ROUND_PASSES: usize = 12;
/// Flow goes round in circles if a round leaves more than this share of it. The busiest pairs are then eliminated.
const CIRCLING_SHARE: f64 = 0.5;
/// The circles are too many to eliminate if a round still leaves this share after that.
const SPREAD_SHARE: f64 = 0.3;
/// The method also gives way to GMRES once a digit has cost this many rounds on average.
const ROUNDS_PER_DIGIT: f64 = 3.0;
/// The most pairs that are eliminated together, which takes about as long as a round on a large component.
const BUSIEST_PAIRS: usize = 20_000;
/// A pair with less than this share of the busiest one's flow is not worth its place among them.
const LEAST_BUSY: f64 = 1e-7;

/// The state of one solve. Its vectors are over the component.
struct Southwell<'a> {
    part: Part<'a>,
    /// The component's cells.
    members: &'a [usize],
    pending: &'a mut [Pack],
    occupancy: Vec<Pack>,
    /// `[cell]`: the flow that is pending there.
    masses: Vec<f64>,
}

/// Passes the `inflow` on until the share `tolerance` of the occupancy is left, or that proves slow. Returns the
/// occupancy and tells which. `pending` is used as a workspace.
pub(super) fn distribute(
    part: Part,
    inflow: &[Pack],
    pending: &mut [Pack],
    tolerance: f64,
    scratch: &mut Scratch,
    halt: HaltCheck,
) -> (Vec<Pack>, bool) {
    pending.copy_from_slice(inflow);
    let mut solve = Southwell {
        part,
        members: &part.cells.order[part.component.members.clone()],
        pending,
        occupancy: vec![Pack::ZERO; inflow.len()],
        masses: vec![0.0; part.cells.cells.len()],
    };
    solve.weigh();
    let (entered, began) = (solve.left(), scratch.work);
    solve.pass(0.0, scratch);
    // Cells that nothing has reached yet are left out of the first pass.
    let round_work = ROUND_PASSES * (scratch.work - began).max(4 * inflow.len());
    let goal = tolerance.max(LEAST_LEFT) * flat(&solve.occupancy).iter().sum::<f64>();
    let (mut earlier, mut has_eliminated) = (None, false);
    for round in 1.. {
        let (before, end) = (solve.left(), scratch.work + round_work);
        while solve.left() > goal && scratch.work < end && !halt() {
            solve.pass(0.99 * solve.left() / solve.members.len() as f64, scratch);
        }
        let left = solve.left();
        if left <= goal
            || halt()
            || f64::from(round) > ROUNDS_PER_DIGIT * (2.0 + (entered / left).log10())
        {
            break;
        }
        match earlier.take() {
            _ if left <= 0.1 * before => continue,
            // What fades steadily is spread out, and GMRES is quicker with it.
            _ if left <= CIRCLING_SHARE * before && round > 1 => break,
            Some(_) if has_eliminated && left > SPREAD_SHARE * before => break,
            Some(earlier) => {
                solve.eliminate_busiest(earlier, scratch, halt);
                has_eliminated = true;
            }
            None => {}
        }
        earlier = Some(solve.occupancy.clone());
    }
    let is_solved = solve.left() <= goal;
    (solve.occupancy, is_solved)
}

impl Southwell<'_> {
    fn left(&self) -> f64 {
        self.members.iter().map(|&cell| self.masses[cell]).sum()
    }

    fn weigh(&mut self) {
        let base = self.part.component.packs.start;
        for &cell in self.members {
            let packs = &self.part.cells.cells[cell].packs;
            self.masses[cell] = flat(&self.pending[packs.start - base..packs.end - base])
                .iter()
                .map(|share| share.abs())
                .sum();
        }
    }

    /// Passes on the flow of each cell that has more than `least`.
    fn pass(&mut self, least: f64, scratch: &mut Scratch) {
        relax(
            self.part,
            least,
            &mut self.masses,
            self.pending,
            &mut self.occupancy,
            scratch,
        );
        scratch.work += 2 * self.members.len();
    }

    /// Follows the flow until it leaves the pairs that have gained most occupancy since that was `earlier`.
    fn eliminate_busiest(
        &mut self,
        mut earlier: Vec<Pack>,
        scratch: &mut Scratch,
        halt: HaltCheck,
    ) {
        let (gains, base) = (
            flat_mut(&mut earlier),
            self.part.component.packs.start * LANES,
        );
        gains
            .iter_mut()
            .zip(flat(&self.occupancy))
            .for_each(|(gain, now)| *gain = now - *gain);
        let least = LEAST_BUSY * gains.iter().fold(0.0, |most, gain| gain.max(most));
        let busiest = busiest_pairs(self.part, gains, least, BUSIEST_PAIRS);
        let (owners, mut outflows) = (cell_of_pack(self.part.cells), Vec::new());
        let pairs = PairGraph::new(self.part.compiled, self.part.cells, &owners);
        let Ok(moves) = pairs.written_out(&busiest, |from, to, weight| {
            outflows.extend(to.checked_sub(base).map(|to| (from, to, weight)))
        }) else {
            return;
        };
        let (pending, occupancy) = (flat_mut(self.pending), flat_mut(&mut self.occupancy));
        let inflow: Vec<f64> = busiest
            .iter()
            .map(|&pair| pending[pair as usize - base])
            .collect();
        let mut visits = vec![0.0; inflow.len()];
        let run = eliminate_until(&moves.transpose(moves.len()), &inflow, &mut visits, halt);
        scratch.work += 2 * run.work + 50 * (moves.entries().len() + outflows.len());
        if run.converged {
            for (&pair, visits) in busiest.iter().zip(&visits) {
                pending[pair as usize - base] = 0.0;
                occupancy[pair as usize - base] += visits;
            }
            outflows
                .into_iter()
                .for_each(|(from, to, weight)| pending[to] += weight * visits[from].max(0.0));
            self.weigh();
        }
    }
}
