//! The exact value and costs of a team's policy.
//!
//! The discounted occupancy d(x, z, s) of common state, joint private state and state solves
//! d = β + γPᵀd, and every payoff's total is Σ d(x,z,s) Σₐ Ψ(a|x,z) r(s,a).

use std::collections::BTreeMap;

use super::dynamics::{Effect, JointOutcomes, TeamDynamics};
use super::occupancy::WeightedStates;
use super::policy::TeamPolicy;
use crate::Result;
use crate::controller::Evaluation;
use crate::model::Model;

use crate::numeric::linear::{Gmres, MOST_ENTRIES, PATIENCE, check_converged, eliminate};
use crate::numeric::numbering::Shape;
use crate::numeric::simd::{LANES, Pack, flat, flat_mut};
use crate::numeric::sparse::{Rows, nonzeros};

use super::joint::TABLE;

/// The relative residual of an exact solve.
pub(super) const RESIDUAL: f64 = 1e-14;

/// Computes the exact value and costs of a team's policy.
pub fn evaluate(model: &Model, policy: &TeamPolicy) -> Result<Evaluation> {
    model.check_plain("a team's evaluation")?;
    model.check_solvable()?;
    policy.check(model)?;
    let dynamics = TeamDynamics::new(model);
    Ok(evaluation(model, &Chain::new(&dynamics, policy)?.totals()?))
}

/// Names the [totals](Chain::totals) of a policy.
pub(super) fn evaluation(model: &Model, totals: &[f64]) -> Evaluation {
    let (totals, magnitudes) = totals.split_at(totals.len() / 2);
    let costs = totals
        .iter()
        .copied()
        .zip(magnitudes.iter().copied())
        .skip(1);
    Evaluation::new(model, model.sense().sign() * totals[0] + 0.0, costs)
}

/// Probability on its way into common states: a table `[joint private state][state]` for each.
type Inflow = BTreeMap<usize, Vec<f64>>;

/// The Markov chain that a policy makes of a model.
pub(super) struct Chain<'a> {
    pub dynamics: &'a TeamDynamics,
    pub policy: &'a TeamPolicy,
    /// `[common state]`
    pub shapes: Vec<Shape>,
}

impl<'a> Chain<'a> {
    pub fn new(dynamics: &'a TeamDynamics, policy: &'a TeamPolicy) -> Result<Self> {
        let shapes = policy.shapes();
        let joint = shapes.iter().map(|shape| shape.total);
        let held = match dynamics.horizon {
            Some(_) => joint.max().unwrap_or(0),
            None => joint.fold(0, usize::saturating_add),
        };
        TABLE.check_product([held, dynamics.states])?;
        Ok(Self {
            dynamics,
            policy,
            shapes,
        })
    }

    /// The length of a common state's table.
    pub fn size(&self, common: usize) -> usize {
        self.shapes[common].total * self.dynamics.states
    }

    /// About how much arithmetic [`totals`](Self::totals) takes.
    pub fn work(&self) -> usize {
        let effects = &self.dynamics.effects;
        let each = 300 + 4 * effects.iter().map(Effect::size).sum::<usize>() / effects.len();
        let joint = self
            .shapes
            .iter()
            .map(|shape| shape.total)
            .fold(0, usize::saturating_add);
        let passes = match self.dynamics.horizon {
            Some(horizon) => horizon.div_ceil(self.shapes.len()),
            None => 10,
        };
        joint.saturating_mul(each * passes)
    }

    /// The expected discounted total of each of [`TeamDynamics::payoffs`], and then of the
    /// magnitude of each.
    pub fn totals(&self) -> Result<Vec<f64>> {
        let mut totals = vec![0.0; 2 * self.dynamics.payoffs.len()];
        let converged = self.visit(|common, table| self.add_payoffs(common, table, &mut totals));
        check_converged(converged).map(|()| totals)
    }

    /// Adds what the occupancy `table` of one common state earns to `totals`.
    pub fn add_payoffs(&self, common: usize, table: &[f64], totals: &mut [f64]) {
        let dynamics = self.dynamics;

        for (private, belief) in self.beliefs(table) {
            let private = self.shapes[common].parts(private);
            for choice in (self.policy).joint_choices(common, private, &dynamics.actions, None) {
                dynamics.add_totals(&belief, choice.action, choice.probability, totals);
            }
        }
    }

    /// The nonzero rows of a table, each with its joint private state.
    pub fn beliefs(&self, table: &[f64]) -> impl Iterator<Item = (usize, Vec<(usize, f64)>)> {
        let rows = table.chunks(self.dynamics.states).map(nonzeros).enumerate();
        rows.filter(|row| !row.1.is_empty())
    }

    /// Hands `take` tables of common states that add up to the discounted occupancy, and tells whether
    /// its solve converged.
    pub fn visit(&self, mut take: impl FnMut(usize, &[f64])) -> bool {
        let mut outcomes = JointOutcomes::new(self.dynamics);
        let mut inflow = Inflow::new();
        self.add_start(&mut inflow);
        let Some(horizon) = self.dynamics.horizon else {
            return self.visit_endless(inflow, &mut outcomes, take);
        };
        for step in 1..=horizon {
            for (common, table) in std::mem::take(&mut inflow) {
                take(common, &table);
                if step < horizon {
                    self.advance(common, &table, &mut outcomes, &mut inflow);
                }
            }
        }
        true
    }

    /// By GMRES around Gauss-Seidel passes if that makes headway, and otherwise by elimination if the chain is not too large for that.
    fn visit_endless(
        &self,
        start: Inflow,
        outcomes: &mut JointOutcomes,
        mut take: impl FnMut(usize, &[f64]),
    ) -> bool {
        let mut inflow = self.with_returns(&start, outcomes, PATIENCE);
        if inflow.is_none() {
            let offsets = self.offsets();
            if let Some(moves) = self.matrix(&offsets, outcomes) {
                let (mut constant, mut occupancy) =
                    (vec![0.0; moves.len()], vec![0.0; moves.len()]);
                for (&common, table) in &start {
                    constant[offsets[common]..][..table.len()].copy_from_slice(table);
                }
                let run = eliminate(&moves.transpose(moves.len()), &constant, &mut occupancy);
                (offsets.windows(2).enumerate())
                    .for_each(|(common, ends)| take(common, &occupancy[ends[0]..ends[1]]));
                return run.converged;
            }
            inflow = self.with_returns(&start, outcomes, usize::MAX);
        }
        inflow
            .map(|inflow| self.gauss_seidel(inflow, outcomes, take))
            .is_some()
    }

    /// Where each common state's table begins among all of them, and where the last ends.
    pub fn offsets(&self) -> Vec<usize> {
        let mut offsets = vec![0];
        (0..self.shapes.len()).for_each(|common| offsets.push(offsets[common] + self.size(common)));
        offsets
    }

    /// γP over all the tables, unless it is too large.
    fn matrix(&self, offsets: &[usize], outcomes: &mut JointOutcomes) -> Option<Rows> {
        let (states, mut moves, mut row) = (self.dynamics.states, Rows::default(), Vec::new());
        for (common, index) in
            (0..self.shapes.len()).flat_map(|x| (0..self.size(x)).map(move |index| (x, index)))
        {
            self.follow(
                common,
                index / states,
                &[(index % states, 1.0)],
                outcomes,
                |target, next, weight, reached| {
                    let first = offsets[target] + next * states;
                    row.extend(
                        reached
                            .iter()
                            .map(|&(state, p)| ((first + state) as u32, weight * p)),
                    );
                },
            );
            moves.push(row.drain(..));
            (moves.len() + moves.entries().len() <= MOST_ENTRIES).then_some(())?;
        }
        Some(moves)
    }

    fn table<'t>(&self, inflow: &'t mut Inflow, common: usize) -> &'t mut Vec<f64> {
        (inflow.entry(common)).or_insert_with(|| vec![0.0; self.size(common)])
    }

    fn add_start(&self, inflow: &mut Inflow) {
        for start in &self.policy.start {
            let private = self.shapes[start.common].join(start.private.iter().copied());
            let row = &mut self.table(inflow, start.common)[private * self.dynamics.states..];
            for &(state, probability) in &self.dynamics.start {
                row[state] += start.probability * probability;
            }
        }
    }

    /// Adds γPᵀ of one common state's table to `inflow`.
    fn advance(
        &self,
        common: usize,
        table: &[f64],
        outcomes: &mut JointOutcomes,
        inflow: &mut Inflow,
    ) {
        for (private, belief) in self.beliefs(table) {
            self.follow(
                common,
                private,
                &belief,
                outcomes,
                |target, next, weight, reached| {
                    let row = &mut self.table(inflow, target)[next * self.dynamics.states..];
                    reached
                        .iter()
                        .for_each(|&(state, p)| row[state] += weight * p);
                },
            );
        }
    }

    /// Gives `arrive` each common and joint private state that follows a belief, with a discounted
    /// weight and the belief that it multiplies.
    fn follow(
        &self,
        common: usize,
        private: usize,
        belief: &WeightedStates,
        outcomes: &mut JointOutcomes,
        mut arrive: impl FnMut(usize, usize, f64, &WeightedStates),
    ) {
        let (dynamics, policy) = (self.dynamics, self.policy);
        let private = self.shapes[common].parts(private);
        for choice in policy.joint_choices(common, private, &dynamics.actions, None) {
            for (seen, reached) in outcomes.of(&dynamics.effects[choice.action], belief) {
                let own = &dynamics.joint_observations[seen].own;
                for &(target, shared) in policy.next_common(common, own) {
                    let weight = dynamics.discount * choice.probability * shared;
                    choice.for_each_next(own, &self.shapes[target], None, |next, chance| {
                        arrive(target, next, weight * chance, reached)
                    });
                }
            }
        }
    }

    /// Passes `inflow` through the common states once, in order, and returns what flows back to
    /// those already passed.
    fn gauss_seidel(
        &self,
        mut inflow: Inflow,
        outcomes: &mut JointOutcomes,
        mut take: impl FnMut(usize, &[f64]),
    ) -> Inflow {
        for common in 0..self.shapes.len() {
            if let Some(table) = inflow.remove(&common) {
                take(common, &table);
                self.advance(common, &table, outcomes, &mut inflow);
            }
        }
        inflow
    }

    /// `inflow` and all that will ever flow back, which is the fixed point of a pass, if GMRES finds it. Only the
    /// common states that close a cycle are unknowns, so a long way into a cycle costs one pass.
    fn with_returns(
        &self,
        inflow: &Inflow,
        outcomes: &mut JointOutcomes,
        patience: usize,
    ) -> Option<Inflow> {
        let (mut offsets, mut size) = (BTreeMap::new(), 0);
        for (common, state) in self.policy.common.iter().enumerate() {
            for &(target, _) in state.next.iter().flatten().filter(|next| next.0 <= common) {
                offsets.entry(target).or_insert_with(|| {
                    size += self.size(target);
                    size - self.size(target)
                });
            }
        }
        let unpack = |returns: &[f64], inflow: &mut Inflow| {
            for (&common, &offset) in &offsets {
                let sums = self.table(inflow, common).iter_mut();
                sums.zip(&returns[offset..]).for_each(|(sum, r)| *sum += r);
            }
        };
        let mut returns = vec![Pack::ZERO; size.div_ceil(LANES)];
        let run =
            Gmres::default().solve(&mut returns, RESIDUAL, patience, |returns, with_start| {
                let returns = flat_mut(returns);
                let mut entering = if with_start {
                    inflow.clone()
                } else {
                    Inflow::new()
                };
                unpack(returns, &mut entering);
                returns.fill(0.0);
                for (common, table) in self.gauss_seidel(entering, outcomes, |_, _| ()) {
                    returns[offsets[&common]..][..table.len()].copy_from_slice(&table);
                }
            });
        let mut inflow = inflow.clone();
        unpack(flat(&returns), &mut inflow);
        run.converged.then_some(inflow)
    }
}
