//! The linear solves of a chain, one component at a time.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::cells::Cells;
use super::compiled::{CompiledModel, discounted_steps};
use super::gauss_seidel::{Part, Push, Scratch, carry, pull, push};
use super::southwell::distribute;
use super::traps::Traps;
use crate::numeric::linear::{
    EXACT, Gmres, HaltCheck, MOST_ENTRIES, PATIENCE, eliminate_until, iterate_or_eliminate,
};
use crate::numeric::simd::{Pack, add_scaled, flat, flat_mut};
use crate::numeric::sparse::{NOTHING, Rows};

/// Steps of a horizon between two looks at whether the distribution has settled.
const LOOK: usize = 32;

/// From this many packs on, a component's vectors leave the cache, and orthogonalising them costs several passes.
const LARGE_COMPONENT: usize = 20_000;
/// There, one step of GMRES takes so many passes, which makes for a shorter basis.
const LARGE_PASSES: usize = 6;
/// After so many of those steps, which is about what finding them costs, its traps are solved for.
const PLAIN_STEPS: usize = 14;
/// The work of its passes counts this many times, since each waits for memory.
const UNCACHED_WORK: f64 = 1.5;
/// The passes that GMRES may take to gain a digit, until an elimination has shown what that costs. Few chains that
/// mix well need more, and one with hundreds of stages is eliminated in the time of a digit.
const FIRST_PATIENCE: usize = 60;
/// With fewer packs than this in all, every solve takes moments, and is never halted.
const HALTED_PACKS: usize = 256;

/// The workspace of the linear solves.
#[derive(Clone, Debug)]
pub(super) struct LinearSolver {
    gmres: Gmres,
    scratch: Scratch,
    unknown: Vec<Pack>,
    /// The passes that GMRES may take to gain a digit: fewer after an elimination that was cheap.
    patience: usize,
    work: usize,
}

impl Default for LinearSolver {
    fn default() -> Self {
        Self {
            gmres: Gmres::default(),
            scratch: Scratch::default(),
            unknown: Vec::new(),
            patience: FIRST_PATIENCE,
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
        halt: HaltCheck,
    ) {
        self.scratch.fit(compiled);
        let halt = &|| cells.packs >= HALTED_PACKS && halt();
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
            let pass = |vector: &mut [Pack], affine: bool, scratch: &mut Scratch| {
                pull(part, affine.then_some((payoff, solved)), vector, scratch);
            };
            let patience = self.patience;
            iterate_or_eliminate(
                &mut (&mut *self, unknown),
                patience,
                |(solver, x), patience| solver.iterate(x, tolerance, patience, halt, pass),
                |(solver, x)| {
                    is_eliminable(part, halt).then(|| {
                        solver.eliminate(&part.matrix(), &part.constant(payoff, solved), x, halt)
                    })
                },
            );
        }
    }

    /// Solves Zᵀd = β, and tells whether that converged. `occupancy` holds β on entry and d on return.
    ///
    /// A pass pushes each cell's occupancy along its links. What it pushes to cells that it has
    /// already passed is left over for the next pass, and that remainder is the unknown.
    pub fn occupancy(
        &mut self,
        compiled: &CompiledModel,
        cells: &Cells,
        guess: Option<&[Pack]>,
        occupancy: &mut [Pack],
        tolerance: f64,
        halt: HaltCheck,
    ) -> bool {
        self.scratch.fit(compiled);
        let halt = &|| cells.packs >= HALTED_PACKS && halt();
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
                    let found;
                    (found, is_solved) = distribute(
                        part,
                        inflow,
                        &mut remainder,
                        tolerance,
                        &mut self.scratch,
                        halt,
                    );
                    self.leave_remainder(part, &found, &mut remainder);
                }
                converged &= is_solved
                    || self.solve_remainder(part, inflow, &mut remainder, tolerance, halt);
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

    /// Sets the `remainder` to what a pass would leave over with this `occupancy`.
    fn leave_remainder(&mut self, part: Part, occupancy: &[Pack], remainder: &mut [Pack]) {
        remainder.fill(Pack::ZERO);
        push(part, Push::Guess(occupancy), remainder, &mut self.scratch);
    }

    fn solve_remainder(
        &mut self,
        part: Part,
        inflow: &[Pack],
        remainder: &mut [Pack],
        tolerance: f64,
        halt: HaltCheck,
    ) -> bool {
        let pass = |vector: &mut [Pack], affine: bool, scratch: &mut Scratch| {
            push(
                part,
                Push::Iterate(affine.then_some(inflow)),
                vector,
                scratch,
            );
        };
        let patience = self.patience;
        // A lower patience says that this chain is cheap to eliminate.
        let is_large = remainder.len() >= LARGE_COMPONENT && patience >= FIRST_PATIENCE;
        if is_large && self.iterate_around_traps(part, remainder, tolerance, halt, pass) {
            return true;
        }
        iterate_or_eliminate(
            &mut (self, remainder),
            patience,
            |(solver, x), patience| solver.iterate(x, tolerance, patience, halt, pass),
            |(solver, x)| {
                let sources = is_eliminable(part, halt)
                    .then(|| part.matrix().transpose(flat(inflow).len()))?;
                let mut occupancy = inflow.to_vec();
                let converged = solver.eliminate(&sources, flat(inflow), &mut occupancy, halt);
                solver.leave_remainder(part, &occupancy, x);
                Some(converged)
            },
        )
    }

    /// GMRES on a large component, [preconditioned](Traps) if it does not converge soon. Tells whether it converged.
    fn iterate_around_traps(
        &mut self,
        part: Part,
        x: &mut [Pack],
        tolerance: f64,
        halt: HaltCheck,
        pass: impl Fn(&mut [Pack], bool, &mut Scratch),
    ) -> bool {
        let steps = AtomicUsize::new(0);
        let is_over = || steps.load(Relaxed) >= PLAIN_STEPS || halt();
        let plain = |x: &mut [Pack], affine: bool, scratch: &mut Scratch| {
            steps.fetch_add(1, Relaxed);
            repeat(LARGE_PASSES, halt, || pass(x, affine, scratch));
        };
        if self.gmres(x, tolerance, usize::MAX, &is_over, plain) {
            return true;
        }
        let Some(mut traps) = Traps::find(part, x, &mut self.scratch, halt) else {
            return false;
        };
        let preconditioned = |x: &mut [Pack], affine: bool, scratch: &mut Scratch| {
            repeat(LARGE_PASSES - 1, halt, || pass(x, affine, scratch));
            traps.pass(part, x, scratch, |x, scratch| pass(x, affine, scratch));
        };
        let patience = match is_eliminable(part, halt) {
            true => self.patience.div_ceil(LARGE_PASSES),
            false => usize::MAX,
        };
        self.gmres(x, tolerance, patience, halt, preconditioned)
    }

    /// GMRES on a `pass`, with a `patience` in passes. Tells whether it converged.
    fn iterate(
        &mut self,
        x: &mut [Pack],
        tolerance: f64,
        patience: usize,
        halt: HaltCheck,
        pass: impl Fn(&mut [Pack], bool, &mut Scratch),
    ) -> bool {
        let passes = if x.len() >= LARGE_COMPONENT {
            LARGE_PASSES
        } else {
            1
        };
        let step = |x: &mut [Pack], affine: bool, scratch: &mut Scratch| {
            repeat(passes, halt, || pass(x, affine, scratch));
        };
        self.gmres(x, tolerance, patience.div_ceil(passes), halt, step)
    }

    /// The same on any `step`, with a `patience` in those.
    fn gmres(
        &mut self,
        x: &mut [Pack],
        tolerance: f64,
        patience: usize,
        halt: HaltCheck,
        mut step: impl FnMut(&mut [Pack], bool, &mut Scratch),
    ) -> bool {
        let before = std::mem::take(&mut self.scratch.work);
        let step = |x: &mut [Pack], affine| step(x, affine, &mut self.scratch);
        let run = self.gmres.solve_until(x, tolerance, patience, halt, step);
        let took = std::mem::replace(&mut self.scratch.work, before) + 12 * x.len() * run.work;
        self.work += match x.len() >= LARGE_COMPONENT {
            true => (UNCACHED_WORK * took as f64) as usize,
            false => took,
        };
        run.converged
    }

    fn eliminate(
        &mut self,
        moves: &Rows,
        constant: &[f64],
        x: &mut [Pack],
        halt: HaltCheck,
    ) -> bool {
        let run = eliminate_until(moves, constant, flat_mut(x), halt);
        let pass = 4 * (moves.len() + moves.entries().len());
        self.patience = (run.work / pass / 8).clamp(1, PATIENCE);
        self.work += 2 * run.work + 10 * pass;
        run.converged
    }

    /// The occupancy of [timeless](Cells::timeless) cells over so many `steps`, which it follows one by
    /// one until the distribution only shrinks by the discount. `occupancy` holds β on entry. Tells whether it got that far.
    pub fn unfold(
        &mut self,
        compiled: &CompiledModel,
        cells: &Cells,
        steps: usize,
        occupancy: &mut [Pack],
        halt: HaltCheck,
    ) -> bool {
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
            if settled || (step % LOOK == 0 && cells.packs >= HALTED_PACKS && halt()) {
                return settled;
            }
            active
                .drain(..)
                .for_each(|cell| now[packs(&cell)].fill(Pack::ZERO));
            std::mem::swap(&mut now, &mut next);
            std::mem::swap(&mut active, &mut following);
        }
        true
    }
}

/// Makes a `pass` so many times, but only once if it is told to `halt`.
fn repeat(times: usize, halt: HaltCheck, mut pass: impl FnMut()) {
    ((0..times).take_while(|&done| done == 0 || !halt())).for_each(|_| pass());
}

fn is_eliminable(part: Part, halt: HaltCheck) -> bool {
    !halt() && part.entries() <= MOST_ENTRIES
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
