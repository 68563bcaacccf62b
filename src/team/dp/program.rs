//! The dynamic program as users call it, and its report.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::errors::{Errors, PaperGaps};
use super::moves::Compressions;

use crate::team::budgets::Budgets;
use crate::team::compression::{CommonCompression, Merging, PrivateCompression};
use crate::team::dynamics::TeamDynamics;
use crate::team::evaluate::{Chain, evaluation};
use crate::team::flow::{Branch, Flow, Network};
use crate::team::policy::{AgentPolicy, CommonState, Start, TeamPolicy};

use super::graph::{Prescribed, ProgramGraph};
use crate::bound::upper_bound;
use crate::controller::{Distribution, Node};
use crate::error::ensure;
use crate::model::Model;
use crate::numeric::numbering::Numbering;
use crate::run::{CostReport, Status};
use crate::{Error, Result};

/// The work given to the centralised bound, roughly in nanoseconds.
const BOUND_EFFORT: u64 = 20_000_000;

/// A dynamic program over a finite horizon.
///
/// ```
/// use pga_pomdp::format::{ModelOptions, read_model};
/// use pga_pomdp::team::Program;
/// use pga_pomdp::team::compression::{Belief, Merge, Window};
///
/// let model = read_model("problems/forgetting.dpomdp", &ModelOptions::default())?;
/// assert_eq!(Program::new(&Merge::LOSSLESS, &Belief).solve(&model)?.report.value, 1.0);
/// assert_eq!(Program::new(&Window(1), &Belief).solve(&model)?.report.value, 0.5);
/// # Ok::<(), pga_pomdp::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Program<'a>(Compressions<'a>);

/// The result of a [`Program`].
#[derive(Clone, Debug)]
pub struct ProgramSolution {
    /// The policy that follows the program's prescriptions.
    pub policy: TeamPolicy,
    /// Its figures.
    pub report: ProgramReport,
}

/// The figures of a [`Program`], in the model's own sense. It serialises as the JSON of `pga dp`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProgramReport {
    /// Whether the policy keeps the budgets on the true model.
    pub status: Status,
    /// The exact value of the policy on the true model.
    pub value: f64,
    /// The program's own value, which differs where it merges unequal beliefs.
    pub dp_value: f64,
    /// A proven limit on the value of any policy within the budgets, compressed or not.
    pub bound: Option<f64>,
    /// The expression of Theorem 7, which is no guarantee.
    pub paper_gap: Option<f64>,
    /// The expressions of Theorems 4, 6 and 7.
    pub paper_gaps: Option<PaperGaps>,
    /// The measured errors of the compressions.
    pub errors: Option<Errors>,
    /// The policy's exact costs.
    pub costs: Vec<CostReport>,
    /// The common states that the program has.
    pub common_states: usize,
    /// The most private states of one agent in one of them.
    pub private_states: usize,
    /// How long it took.
    pub seconds: f64,
}

impl<'a> Program<'a> {
    /// The program that compresses the agents' histories by `private` and the coordinator's by `common`.
    pub fn new(private: &'a dyn PrivateCompression, common: &'a dyn CommonCompression) -> Self {
        Self(Compressions {
            private,
            common,
            measures: true,
        })
    }

    /// Leaves the errors unmeasured. They are maxima over whole histories, which are far more
    /// numerous than the program's own states.
    #[must_use]
    pub fn without_errors(self) -> Self {
        Self(Compressions {
            measures: false,
            ..self.0
        })
    }

    /// Runs the program. One that is too large to enumerate is refused.
    pub fn solve(&self, model: &Model) -> Result<ProgramSolution> {
        let started = Instant::now();
        let horizon = model.horizon().ok_or_else(|| {
            Error::invalid(
                "the dynamic program needs a horizon: give --horizon H, or use `pga solve`",
            )
        })?;
        ensure!(
            model.first_observations().len() <= 1,
            "the dynamic program cannot use what is seen before the first action: use `pga solve`"
        );
        self.0.private.check(model)?;
        let (dynamics, budgets) = (TeamDynamics::new(model), Budgets::of(model));
        let mut graph = ProgramGraph::new(self.0, &dynamics, &budgets, horizon)?;
        let flow = best_flow(&graph.branches, &budgets)?;
        let policy = policy(&mut graph, &flow.shares, &dynamics)?;
        let totals = Chain::new(&dynamics, &policy)?.totals()?;
        let (evaluation, prices) = (
            evaluation(model, &totals),
            budgets.cost_prices(&flow.prices),
        );

        let sign = model.sense().sign();
        let exact = self.0.private.is_lossless() && self.0.common.merging() != Merging::Any;
        let bound = match exact {
            true => sign * dual_bound(&graph.branches, &budgets, &flow.prices),
            false => upper_bound(model, &prices, BOUND_EFFORT)?,
        };
        // No policy is worth less than −reward_size.
        let infeasible = sign * bound < -budgets.reward_size;
        let status = Status::of(budgets.rank(&totals).is_feasible(), infeasible);
        let paper_gaps = graph
            .errors
            .map(|e| e.paper_gaps(horizon, model.reward().largest()));
        let private_states = graph
            .states
            .iter()
            .flat_map(|state| state.domain.prescriptions.sizes.clone());
        let report = ProgramReport {
            status,
            value: evaluation.value,
            dp_value: sign * flow.totals[0] + 0.0,
            bound: (status != Status::Infeasible).then_some(bound),
            paper_gap: paper_gaps.map(|gaps| gaps.theorem_7),
            paper_gaps,
            errors: graph.errors,
            costs: evaluation.priced(&prices),
            common_states: graph.states.len(),
            private_states: private_states.max().unwrap_or(1),
            seconds: started.elapsed().as_secs_f64(),
        };
        Ok(ProgramSolution { policy, report })
    }
}

/// Backward induction on r − λᵀc: each state's best branch, and its value.
fn induction(branches: &[Branch], budgets: &Budgets, prices: &[f64]) -> Vec<(usize, f64)> {
    let mut best = vec![(0, f64::NEG_INFINITY); branches.last().map_or(0, |last| last.from + 1)];
    for (index, branch) in branches.iter().enumerate().rev() {
        let ahead: f64 = branch.to.iter().map(|&(next, p)| p * best[next].1).sum();
        let value = budgets.lagrangian(&branch.totals, prices) + ahead;
        if value >= best[branch.from].1 {
            best[branch.from] = (index, value);
        }
    }
    best
}

fn best_flow(branches: &[Branch], budgets: &Budgets) -> Result<Flow> {
    let network = Network { branches, budgets };
    if budgets.is_empty() {
        let best: Vec<usize> = induction(branches, budgets, &[])
            .iter()
            .map(|best| best.0)
            .collect();
        return Ok(network.flow(&vec![1.0; branches.len()], &best, Vec::new()));
    }
    let failed = || Error::invalid("the linear program could not be solved: use `pga solve`");
    network.solve().ok_or_else(failed)
}

/// max (r − λᵀc) + λᵀε over all policies of the program, with a margin for rounding.
fn dual_bound(branches: &[Branch], budgets: &Budgets, prices: &[f64]) -> f64 {
    let priced = budgets.list.iter().zip(prices);
    let allowance = priced.map(|(b, price)| price * (b.limit + b.tolerance + 1e-11 * b.size));
    induction(branches, budgets, prices)[0].1 + allowance.sum::<f64>() + 1e-11 * budgets.reward_size
}

/// The policy whose common states are the branches that are taken.
fn policy(graph: &mut ProgramGraph, shares: &[f64], dynamics: &TeamDynamics) -> Result<TeamPolicy> {
    let (branches, mut taken) = (&graph.branches, Numbering::default());
    let enter = |state: usize, taken: &mut Numbering<usize>| -> Distribution {
        let first = branches.partition_point(|branch| branch.from < state);
        let own = (first..branches.len()).take_while(|&branch| branches[branch].from == state);
        own.filter(|&branch| shares[branch] > 0.0)
            .map(|branch| (taken.number(branch), shares[branch]))
            .collect()
    };
    let start = enter(0, &mut taken)
        .into_iter()
        .map(|(common, probability)| Start {
            common,
            private: vec![0; dynamics.agents()],
            probability,
        });
    let (start, mut common) = (start.collect(), Vec::new());
    let mut agents: Vec<_> = (0..dynamics.agents())
        .map(|agent| AgentPolicy::empty(dynamics, agent))
        .collect();
    while let Some(&branch) = taken.keys.get(common.len()) {
        let (state, to) = (&graph.states[branches[branch].from], &branches[branch].to);
        let (prescription, successors) = match &graph.choices[branch] {
            Prescribed::Best(prescription) => (prescription.clone(), Vec::new()),
            &Prescribed::Listed(index) if to.is_empty() => {
                (state.domain.prescriptions.get(index), Vec::new())
            }
            &Prescribed::Listed(index) => (
                state.domain.prescriptions.get(index),
                graph.mover.successors(state, index)?,
            ),
        };
        let mut next = vec![vec![(0, 1.0)]; dynamics.signal.count()];
        let mut targets = vec![None; next.len()];
        for (successor, &(target, _)) in successors.iter().zip(to) {
            next[successor.signal] = enter(target, &mut taken);
            targets[successor.signal] = Some((successor, &graph.states[target].domain));
        }
        for (agent, (part, actions)) in agents.iter_mut().zip(prescription).enumerate() {
            let link = |edge: usize, signal: usize| {
                let (successor, domain) = targets[signal]?;
                let position = domain.position(agent, successor.link(agent, edge)?);
                Some(position.min(domain.private[agent].len() - 1))
            };
            let node = |(private, action): (usize, usize)| {
                let edges = (private * part.signal.len()..).zip(&part.signal);
                Node::deterministic(
                    action,
                    edges.map(|(edge, &signal)| link(edge, signal).unwrap_or(0)),
                )
            };
            let nodes = actions.into_iter().enumerate().map(node).collect();
            part.nodes.push(nodes);
        }
        common.push(CommonState { next });
    }
    Ok(TeamPolicy::new(start, common, agents)?.with_horizon(dynamics.horizon))
}
