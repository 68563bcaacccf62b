//! The two bounds of a solve, and how much work each gets.
//!
//! One is that of an agent who sees and does everything, which suits any horizon and size. The other
//! comes from the [search over prescriptions](super::proof), which knows that agents cannot talk.
//! Under budgets both bound r − λᵀc + λᵀε at the prices of the best lottery.

use super::budgets::Budgets;
use super::dynamics::TeamDynamics;
use super::fixed_memory::FixedMemory;
use super::policy::TeamPolicy;
use super::proof::TeamProver;
use super::stopping::Stopped;
use super::tuning::{
    BOUND_HEAD_START, LEAST_BOUND_WORK, LEAST_PROOF_WORK, MOST_PROOF_WORK, PRICE_DRIFT,
    PROOF_HEAD_START, PROOF_SHARES, SEARCH_WORK_A_BOUND_UNIT, WIDE_GAP_SHARE,
    WORK_AN_UNCOMPRESSED_BOUND_UNIT,
};
use crate::bound::{Prover, Request};
use crate::run::{Context, Rank};

pub(super) struct TeamBounds<'a> {
    context: &'a Context<'a>,
    dynamics: &'a TeamDynamics,
    budgets: &'a Budgets,
    stopped: Stopped<'a>,
    centralised: Prover<'a>,
    /// The search over prescriptions, for the prices that it was begun at.
    prover: Option<TeamProver<'a>>,
    prices: Vec<f64>,
    was_feasible: bool,
    /// The work of the local search when the prices last moved, and when the bounds were last paid.
    repriced_at: u64,
    paid_to: u64,
    /// The work that the prover is still owed, and that all provers have done.
    credit: f64,
    proof_work: u64,
    /// Each fall of the prover's bound: its work until then, and the bound.
    falls: Vec<(u64, f64)>,
    /// The best bound of any prover, signed so that more is better; −∞ if no policy keeps the budgets.
    decentralised: f64,
    /// The compressions, if they are held fixed. The prover then bounds only the policies that obey
    /// them, which tells when to stop and is not reported.
    memory: Option<&'a FixedMemory>,
    compressed: f64,
}

impl<'a> TeamBounds<'a> {
    pub fn new(
        context: &'a Context<'a>,
        dynamics: &'a TeamDynamics,
        budgets: &'a Budgets,
        memory: Option<&'a FixedMemory>,
        stopped: Stopped<'a>,
    ) -> Self {
        Self {
            context,
            dynamics,
            budgets,
            stopped,
            centralised: Prover::new(context.compiled, context.options.gap),
            prover: None,
            prices: vec![0.0; budgets.list.len()],
            was_feasible: budgets.is_empty(),
            repriced_at: 0,
            paid_to: 0,
            credit: 0.0,
            proof_work: 0,
            falls: Vec::new(),
            decentralised: f64::INFINITY,
            memory,
            compressed: f64::INFINITY,
        }
    }

    fn sign(&self) -> f64 {
        self.context.compiled.model.sense().sign()
    }

    pub fn is_infeasible(&self) -> bool {
        self.centralised.infeasible || self.decentralised == f64::NEG_INFINITY
    }

    /// The best bound, signed so that more is better.
    fn signed(&self) -> f64 {
        let centralised = self.centralised.model_bound();
        centralised.map_or(self.decentralised, |bound| {
            self.decentralised.min(self.sign() * bound)
        })
    }

    /// The best bound in the model's own sense, if there is one and a policy for it to apply to.
    pub fn model_bound(&self) -> Option<f64> {
        (self.signed().is_finite() && !self.is_infeasible()).then(|| self.sign() * self.signed())
    }

    /// The bound that would close the gap to a policy of this `rank`. Until one is feasible the prover
    /// leaves out the reward, and a bound below 0 shows that none is.
    fn enough(&self, rank: Rank) -> f64 {
        let closed = |value: f64| {
            value + self.context.options.gap * value.abs() + 1e-10 * self.budgets.reward_size
        };
        rank.reached().map_or(0.0, closed)
    }

    pub fn is_closed(&self, rank: Rank) -> bool {
        self.is_infeasible() || (rank.is_feasible() && self.signed() <= self.enough(rank))
    }

    /// Whether no policy that obeys the compressions is better than one of this `rank`.
    pub fn is_best_allowed(&self, rank: Rank) -> bool {
        self.is_closed(rank)
            || self.compressed
                <= rank
                    .reached()
                    .map_or(f64::NEG_INFINITY, |_| self.enough(rank))
    }

    /// Under fixed compressions, gives a bound on all policies a share of the work done so far.
    pub fn bound_all_policies(&mut self, rank: Rank) {
        if let Some(memory) = self.memory.take() {
            self.prover = None;
            self.prove(
                rank,
                (self.paid_to + self.proof_work) / WORK_AN_UNCOMPRESSED_BOUND_UNIT
                    + LEAST_BOUND_WORK,
            );
            self.memory = Some(memory);
        }
    }

    /// Whether a policy of this `rank` may be far from the best.
    pub fn is_wide(&self, rank: Rank) -> bool {
        rank.reached().is_none_or(|value| {
            self.signed().min(self.compressed) - value > WIDE_GAP_SHARE * value.abs()
        })
    }

    /// Gives the bounds their share of the `work` that the local search has done. Returns the best
    /// policy at these prices, if that has just been found.
    pub fn keep_up(
        &mut self,
        prices: &[f64],
        rank: Rank,
        work: u64,
        stalled: bool,
    ) -> Option<TeamPolicy> {
        let owed = (work / SEARCH_WORK_A_BOUND_UNIT).saturating_sub(self.centralised.work);
        if work > BOUND_HEAD_START && owed > 0 && !(self.stopped)() {
            self.tighten_centralised(prices, rank, owed);
        }
        let has_moved = |(new, old): (&f64, &f64)| (new - old).abs() > PRICE_DRIFT * old;
        let is_feasible = std::mem::replace(&mut self.was_feasible, rank.is_feasible());
        if is_feasible != rank.is_feasible() || prices.iter().zip(&self.prices).any(has_moved) {
            (self.prover, self.prices, self.repriced_at) = (None, prices.to_vec(), work);
            self.falls.clear();
        }
        let is_wanted = self.context.options.target.is_none() && self.is_promising(rank);
        let share = PROOF_SHARES[usize::from(stalled) + usize::from(is_wanted)];
        let new_work = work - std::mem::replace(&mut self.paid_to, work);
        // A proof at prices that are still moving would be thrown away.
        if work < PROOF_HEAD_START.max(self.repriced_at + self.repriced_at / 4) {
            return None;
        }
        self.credit += share * new_work as f64;
        let before = self.proof_work;
        let found = (self.credit > 0.0)
            .then(|| self.prove(rank, self.credit as u64))
            .flatten();
        self.credit = (self.credit - (self.proof_work - before) as f64).min(0.0);
        found
    }

    pub fn tighten_centralised(&mut self, prices: &[f64], rank: Rank, work: u64) {
        let reached = rank
            .reached()
            .map(|value| self.context.compiled.objective(self.sign() * value));
        self.centralised.improve(
            &Request {
                prices,
                reached,
                work,
            },
            None,
            self.stopped,
        );
    }

    /// Whether the prover may close the gap: it has hardly begun, or its bound would get there if it
    /// went on falling as much with each doubling of its work.
    pub fn is_promising(&self, rank: Rank) -> bool {
        let Some(prover) = &self.prover else {
            return self.falls.is_empty() || self.proof_work < LEAST_PROOF_WORK;
        };
        let (work, now) = (
            prover.work(),
            self.falls.last().map_or(f64::INFINITY, |fall| fall.1),
        );
        let earlier = self.falls.iter().rev().find(|fall| fall.0 <= work / 4);
        let fall = earlier.map_or(f64::INFINITY, |earlier| earlier.1 - now) / 2.0;
        let doublings = (MOST_PROOF_WORK as f64 / work as f64).log2();
        let is_in_reach =
            self.dynamics.horizon.is_some() && now - fall * doublings <= self.enough(rank);
        // Rounding can leave the gap open though the prover has reached what it was asked for.
        let is_idle = matches!(self.falls[..], [.., before, last] if before.0 == last.0);
        !prover.is_finished()
            && !is_idle
            && work < MOST_PROOF_WORK
            && (work < LEAST_PROOF_WORK || is_in_reach)
    }

    /// Gives the search over prescriptions so much `work`. Returns the best policy at its prices, if
    /// that has just been found.
    pub fn prove(&mut self, rank: Rank, work: u64) -> Option<TeamPolicy> {
        if self.prover.is_none() {
            let prices = self.budgets.cost_prices(&self.prices);
            self.prover = TeamProver::new(
                self.dynamics,
                (f64::from(self.was_feasible), &prices),
                self.memory.map(|memory| &memory.automata),
                self.stopped,
            );
            self.falls = vec![(u64::MAX, f64::INFINITY)];
        }
        let allowance = self.budgets.allowance(&self.prices);
        // Half of the gap is left for the prover's margin.
        let enough = match rank.reached() {
            Some(value) => value.midpoint(self.enough(rank)),
            None => -1e-9 * self.budgets.priced_size(&self.prices),
        };
        let Some(prover) = self.prover.as_mut().filter(|prover| !prover.is_finished()) else {
            self.proof_work += work;
            return None;
        };
        let before = prover.work();
        prover.improve(enough - allowance, work);
        self.proof_work += prover.work() - before;
        self.falls.push((prover.work(), prover.bound() + allowance));
        let bound = if self.memory.is_some() {
            &mut self.compressed
        } else {
            &mut self.decentralised
        };
        match prover.bound() + allowance {
            proven if self.was_feasible => *bound = bound.min(proven),
            proven if proven < 0.0 => *bound = f64::NEG_INFINITY,
            _ => {}
        }
        let is_allowed = self
            .memory
            .is_none_or(|memory| memory.allows_any_common(self.dynamics));
        is_allowed.then(|| prover.optimal_policy()).flatten()
    }
}
