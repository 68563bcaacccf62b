//! Shares the time between the walkers and the bound, and decides when to stop.
//!
//! The search runs in epochs. In each, every walker does a fixed amount of counted work on its own
//! random stream, so the threads change how long an epoch takes and nothing else.

use rayon::prelude::*;

use super::Stop;
use super::blind::Blind;
use super::bounder::{Bounder, Finish};
use super::certify::Certified;
use crate::run::Context;
use crate::run::Rank;

use super::simplify::simplify;
use super::worker::SearchWorker;
use crate::controller::chain::PolicyGraph;
use crate::{Error, Result};

/// The walkers of a search with no time limit.
const WALKERS: usize = 4;
/// One walker goes alone until it has done this much work, which is all that easy problems need.
const SOLO_WORK: u64 = 50_000_000;
/// The work that one round of all the walkers together should stay within.
const DEAR_ROUND: u64 = 160_000_000;
const FIRST_EPOCH: u64 = 200_000;
const LONGEST_EPOCH: u64 = 200_000_000;
/// With no time limit, the least work before a search that has stalled is ended.
const LEAST_WORK: u64 = 500_000_000;
/// With no time limit, the work at which a search that still improves a little is ended.
const AMPLE_WORK: u64 = 4_000_000_000;

/// When the search last made progress, in work and in rounds.
struct StallDetector {
    /// The share of the value that a gain must reach to count, until the work is ample.
    notable: f64,
    rank: Rank,
    improved_at: u64,
    rounds: usize,
    gap: f64,
    narrowed_at: u64,
}

/// What the pulse says of the search.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Improving,
    /// The controller has stalled, and the bound is closing in on it.
    Proving,
    Stalled,
    /// With no time limit, this is the end.
    Spent,
}

impl StallDetector {
    fn phase(&mut self, best: Rank, bound: f64, scale: f64, work: u64, rounds: usize) -> Phase {
        let notable = scale
            * if work < AMPLE_WORK {
                self.notable
            } else {
                5e-3 * (work / AMPLE_WORK) as f64
            };
        if best.beats(self.rank, notable) {
            (self.rank, self.improved_at, self.rounds) = (best, work, rounds);
        }
        let gap = bound - best.objective;
        if gap < 0.7 * self.gap {
            (self.gap, self.narrowed_at) = (gap, work);
        }
        let quiet = rounds - self.rounds;
        if work > AMPLE_WORK
            && 2 * work > 3 * self.improved_at
            && quiet as u64 > (20 * AMPLE_WORK / work).max(2)
        {
            Phase::Spent
        } else if work < 2 * self.improved_at || quiet < 10 {
            Phase::Improving
        } else if work < 4 * self.narrowed_at && gap < 0.1 * scale && work < AMPLE_WORK {
            Phase::Proving
        } else if quiet > 200 && work > LEAST_WORK {
            Phase::Spent
        } else {
            Phase::Stalled
        }
    }
}

pub(super) fn search<'a>(context: &'a Context<'a>, init: Option<PolicyGraph>) -> Result<Finish> {
    let timed = context.options.time_limit.is_some();
    let blind = Blind::new(context.compiled);
    let mut workers = vec![SearchWorker::new(context, &blind, init)?];
    let mut bounder = Bounder::new(context);

    let mut best = leader(&workers, None)?;
    let mut stall = StallDetector {
        notable: context.options.notable_share(2e-5),
        rank: Rank::WORST,
        improved_at: 0,
        rounds: 0,
        gap: f64::INFINITY,
        narrowed_at: 0,
    };
    let stop = loop {
        let work = bounder.prover.work + workers.iter().map(|worker| worker.work()).sum::<u64>();
        let rounds = workers.iter().map(|worker| worker.rounds).sum();
        let scale = context.scale(best.exact.rank.objective);
        let phase = stall.phase(best.exact.rank, bounder.prover.bound, scale, work, rounds);
        if bounder.is_closed(&best) {
            break Stop::Gap;
        } else if let Some(stop) = context.stop(false) {
            break stop;
        } else if (!timed && phase == Phase::Spent)
            || context.options.is_impatient_after(rounds - stall.rounds)
        {
            break Stop::Converged;
        }
        while work > SOLO_WORK && workers.len() < crew(timed, workers[0].upkeep()) {
            workers.push(SearchWorker::following(
                context,
                &blind,
                workers.len() as u64,
                &best,
            ));
        }
        let quota = (work / 4 / workers.len() as u64).clamp(FIRST_EPOCH, LONGEST_EPOCH);
        let (search_work, next) = (work - bounder.prover.work, quota * workers.len() as u64);
        let bound_work = match rounds {
            0 => 0,
            _ => bounder.grant(best.exact.rank, search_work, next),
        };
        epoch(
            &mut workers,
            quota,
            || bounder.improve(&best, bound_work),
            bound_work,
        )?;
        best = leader(&workers, Some(best))?;
    };
    workers.par_iter_mut().try_for_each(SearchWorker::certify)?;
    best = leader(&workers, Some(best))?;
    if bounder.prover.bound.is_infinite() && !bounder.prover.infeasible {
        bounder.improve(&best, 0);
    }
    let best = simplify(context, best)?;
    Ok(Finish::new(best.exact, stop, &bounder.prover))
}

/// How many walkers to have. Where rounds are dear, fewer that share each round get further.
fn crew(timed: bool, round_work: u64) -> usize {
    let wanted = if timed {
        rayon::current_num_threads()
    } else {
        WALKERS
    };
    let affordable = (DEAR_ROUND / round_work.max(1)).max(1);
    wanted.min(wanted.div_ceil(WALKERS) << affordable.ilog2().min(2))
}

/// Advances every walker by `quota`. Beside several, the bound takes its work out of the last one's
/// share, so that the threads finish together.
fn epoch(
    workers: &mut [SearchWorker],
    quota: u64,
    bound: impl FnOnce() + Send,
    bound_work: u64,
) -> Result<()> {
    let advance = |worker: &mut SearchWorker, work: u64| worker.advance(worker.work() + work);
    let (others, last) = workers.split_at_mut(workers.len().saturating_sub(1).max(1));
    let (first, second) = rayon::join(
        || {
            others
                .par_iter_mut()
                .with_max_len(1)
                .try_for_each(|worker| advance(worker, quota))
        },
        || {
            if bound_work > 0 {
                bound();
            }
            last.iter_mut()
                .try_for_each(|worker| advance(worker, quota.saturating_sub(bound_work)))
        },
    );
    first.and(second)
}

/// The best certified controller; of equals, the earliest.
fn leader(workers: &[SearchWorker], mut best: Option<Certified>) -> Result<Certified> {
    for found in workers
        .iter()
        .filter_map(|worker| worker.certified.as_ref())
    {
        if best
            .as_ref()
            .is_none_or(|best| found.exact.beats(&best.exact, 0.0))
        {
            best = Some(found.clone());
        }
    }
    best.ok_or_else(|| Error::invalid("no controller within the node limit was found"))
}
