//! The linear solves of a chain, one component at a time.

use super::cells::Cells;
use super::compiled::{CompiledModel, discounted_steps};
use super::gauss_seidel::{Part, Push, Scratch, carry, pull, push, relax};
use crate::numeric::linear::{EXACT, Gmres, MOST_ENTRIES, PATIENCE, eliminate};
use crate::numeric::simd::{Pack, add_scaled, flat, flat_mut};
use crate::numeric::sparse::{NOTHING, Rows};

/// Steps of a horizon between two looks at whether the distribution has settled.
const LOOK: usize = 32;

/// From this many packs on, a component's vectors leave the cache, and orthogonalising them costs several sweeps.
const LARGE_COMPONENT: usize = 20_000;
/// The share of the occupancy that they may leave undistributed. Sums over so many states round by about as much.
const LEAST_LEFT: f64 = 1e-14;
/// Gauss–Southwell passes give way to GMRES once a digit has cost this many sweeps on average.
const SWEEPS_PER_DIGIT: f64 = 25.0;

/// The workspace of the linear solves.
#[derive(Clone, Debug)]
pub(super) struct LinearSolver {
    gmres: Gmres,
    scratch: Scratch,
    unknown: Vec<Pack>,
    /// The sweeps that GMRES may take to gain a digit: fewer after an elimination that was cheap.
    patience: usize,
    work: usize,
}

impl Default for LinearSolver {
    fn default() -> Self {
        Self {
            gmres: Gmres::default(),
            scratch: Scratch::default(),
            unknown: Vec::new(),
            patience: PATIENCE,
            work: 0,
        }
    }
}

impl LinearSolver {
    /// The work done since the last call.
    pub fn take_work(&mut self) -> u64 {
        (std::mem::take(&mut self.work) + std::mem::take(&mut self.scratch.work)) as u64
    }

    /// Solves ZV = r for one payoff, from the guess in `values`.
    pub fn values(
        &mut self,
        compiled: &CompiledModel,
        cells: &Cells,
        payoff: usize,
        values: &mut [Pack],
        tolerance: f64,
    ) {
        self.scratch.fit(compiled);
        for component in &cells.components {
            let part = Part {
                compiled,
                cells,
                component,
            };
            let (solved, unknown) =
                values[..component.packs.end].split_at_mut(component.packs.start);
            if !component.cyclic {
                pull(part, Some((payoff, solved)), unknown, &mut self.scratch);
                continue;
            }
            let sweep = |vector: &mut [Pack], affine: bool, scratch: &mut Scratch| {
                pull(part, affine.then_some((payoff, solved)), vector, scratch);
            };
            if !self.iterate(part, unknown, tolerance, sweep) && part.entries() <= MOST_ENTRIES {
                self.eliminate(&part.matrix(), &part.constant(payoff, solved), unknown);
            }
        }
    }

    /// Solves Zᵀd = β, and tells whether that converged. `occupancy` holds β on entry and d on return.
    ///
    /// A sweep pushes each cell's occupancy along its links. What it pushes to cells that it has
    /// already passed is left over for the next sweep, and that remainder is the unknown.
    pub fn occupancy(
        &mut self,
        compiled: &CompiledModel,
        cells: &Cells,
        guess: Option<&[Pack]>,
        occupancy: &mut [Pack],
        tolerance: f64,
    ) -> bool {
        self.scratch.fit(compiled);
        let (mut converged, mut remainder) = (true, std::mem::take(&mut self.unknown));
        for component in cells.components.iter().rev() {
            let part = Part {
                compiled,
                cells,
                component,
            };
            let (later, inflow) =
                occupancy[..component.packs.end].split_at_mut(component.packs.start);
            if flat(inflow).iter().all(|&share| share == 0.0) {
                continue;
            }
            remainder.clear();
            remainder.resize(inflow.len(), Pack::ZERO);
            if component.cyclic {
                let mut is_solved = false;
                if let Some(guess) = guess {
                    push(
                        part,
                        Push::Guess(&guess[component.packs.clone()]),
                        &mut remainder,
                        &mut self.scratch,
                    );
                } else if inflow.len() >= LARGE_COMPONENT {
                    is_solved = self.relax_remainder(part, inflow, &mut remainder, tolerance);
                }
                converged &=
                    is_solved || self.solve_remainder(part, inflow, &mut remainder, tolerance);
            }
            push(
                part,
                Push::Finish { inflow, later },
                &mut remainder,
                &mut self.scratch,
            );
        }
        self.unknown = remainder;
        converged
    }

    /// Passes the inflow on, always from the cells that hold more of it than most, until the share `tolerance` of
    /// the occupancy is left, or that proves slow. Tells which.
    ///
    /// What is slow in a large controller is usually a few nodes that go round in circles. GMRES would pay for
    /// each of their rounds with a sweep over all cells, and with a vector of its basis.
    fn relax_remainder(
        &mut self,
        part: Part,
        inflow: &[Pack],
        remainder: &mut [Pack],
        tolerance: f64,
    ) -> bool {
        let (base, members) = (
            part.component.packs.start,
            &part.cells.order[part.component.members.clone()],
        );
        let (mut masses, mut occupancy) = (
            vec![0.0; part.cells.cells.len()],
            vec![Pack::ZERO; inflow.len()],
        );
        for &cell in members {
            let packs = &part.cells.cells[cell].packs;
            masses[cell] = flat(&inflow[packs.start - base..packs.end - base])
                .iter()
                .map(|share| share.abs())
                .sum();
        }
        remainder.copy_from_slice(inflow);
        let left = |masses: &[f64]| members.iter().map(|&cell| masses[cell]).sum::<f64>();
        let (entered, began) = (left(&masses), self.scratch.work);
        relax(
            part,
            0.0,
            &mut masses,
            remainder,
            &mut occupancy,
            &mut self.scratch,
        );
        let (sweep, goal) = (
            (self.scratch.work - began) as f64,
            tolerance.max(LEAST_LEFT) * flat(&occupancy).iter().sum::<f64>(),
        );
        let is_solved = loop {
            let left = left(&masses);
            let digits = 1.0 + (entered / left).log10();
            if left <= goal
                || (self.scratch.work - began) as f64 > SWEEPS_PER_DIGIT * sweep * digits
            {
                break left <= goal;
            }
            relax(
                part,
                0.99 * left / members.len() as f64,
                &mut masses,
                remainder,
                &mut occupancy,
                &mut self.scratch,
            );
            self.scratch.work += 2 * members.len();
        };
        remainder.fill(Pack::ZERO);
        push(part, Push::Guess(&occupancy), remainder, &mut self.scratch);
        is_solved
    }

    fn solve_remainder(
        &mut self,
        part: Part,
        inflow: &[Pack],
        remainder: &mut [Pack],
        tolerance: f64,
    ) -> bool {
        let sweep = |vector: &mut [Pack], affine: bool, scratch: &mut Scratch| {
            push(
                part,
                Push::Iterate(affine.then_some(inflow)),
                vector,
                scratch,
            );
        };
        let converged = self.iterate(part, remainder, tolerance, sweep);
        if converged || part.entries() > MOST_ENTRIES {
            return converged;
        }
        let (mut occupancy, sources) =
            (inflow.to_vec(), part.matrix().transpose(flat(inflow).len()));
        let converged = self.eliminate(&sources, flat(inflow), &mut occupancy);
        remainder.fill(Pack::ZERO);
        push(part, Push::Guess(&occupancy), remainder, &mut self.scratch);
        converged
    }

    /// GMRES, which is the more patient if the part is too large to eliminate. Tells whether it converged.
    fn iterate(
        &mut self,
        part: Part,
        x: &mut [Pack],
        tolerance: f64,
        sweep: impl Fn(&mut [Pack], bool, &mut Scratch),
    ) -> bool {
        let mut attempt = |patience| {
            let sweep = |x: &mut [Pack], affine| sweep(x, affine, &mut self.scratch);
            let run = self.gmres.solve(x, tolerance, patience, sweep);
            self.work += 12 * x.len() * run.work;
            run.converged
        };
        attempt(self.patience) || (part.entries() > MOST_ENTRIES && attempt(usize::MAX))
    }

    fn eliminate(&mut self, moves: &Rows, constant: &[f64], x: &mut [Pack]) -> bool {
        let run = eliminate(moves, constant, flat_mut(x));
        let sweep = 4 * (moves.len() + moves.entries().len());
        self.patience = (run.work / sweep / 8).clamp(1, PATIENCE);
        self.work += 2 * run.work + 10 * sweep;
        run.converged
    }

    /// The occupancy of [timeless](Cells::timeless) cells over so many `steps`, which it follows one by
    /// one until the distribution only shrinks by the discount. `occupancy` holds β on entry.
    pub fn unfold(
        &mut self,
        compiled: &CompiledModel,
        cells: &Cells,
        steps: usize,
        occupancy: &mut [Pack],
    ) {
        self.scratch.fit(compiled);
        let packs = |cell: &usize| cells.cells[*cell].packs.clone();
        let (mut now, mut next) = (occupancy.to_vec(), vec![Pack::ZERO; cells.packs]);
        let started = |cell: &usize| flat(&now[packs(cell)]).iter().any(|&share| share > 0.0);
        let mut active: Vec<usize> = (0..cells.cells.len()).filter(started).collect();
        let (mut following, mut listed_at) = (Vec::new(), vec![0; cells.cells.len()]);
        for step in 1..steps {
            carry(compiled, cells, &active, &now, &mut next, &mut self.scratch);
            let links = active
                .iter()
                .flat_map(|&cell| &cells.links[cells.cells[cell].links.clone()]);
            let unlisted = |cell: &usize| std::mem::replace(&mut listed_at[*cell], step) != step;
            following.extend(links.map(|link| link.cell).filter(unlisted));
            let both = active.iter().chain(&following).map(packs);
            let settled = step % LOOK == 0 && has_settled(compiled.discount, both, &now, &mut next);
            let weight = if settled {
                discounted_steps(compiled.discount, steps - step)
            } else {
                1.0
            };
            for packs in following.iter().map(packs) {
                add_scaled(&mut occupancy[packs.clone()], weight, &next[packs]);
            }
            if settled {
                return;
            }
            active
                .drain(..)
                .for_each(|cell| now[packs(&cell)].fill(Pack::ZERO));
            std::mem::swap(&mut now, &mut next);
            std::mem::swap(&mut active, &mut following);
        }
    }
}

/// Whether `next` is `discount` times `now` on these `packs`, up to rounding. Drops what is next to nothing.
fn has_settled(
    discount: f64,
    packs: impl Iterator<Item = std::ops::Range<usize>>,
    now: &[Pack],
    next: &mut [Pack],
) -> bool {
    let (mut change, mut total) = (0.0, 0.0);
    for packs in packs {
        for (next, now) in flat_mut(&mut next[packs.clone()])
            .iter_mut()
            .zip(flat(&now[packs]))
        {
            *next = if *next < NOTHING { 0.0 } else { *next };
            change += (*next - discount * now).abs();
            total += now;
        }
    }
    change <= EXACT * total
}
