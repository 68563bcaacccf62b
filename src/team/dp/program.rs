//! The dynamic program as users call it, and its report.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::decision::best_decisions;
use super::errors::{Errors, PaperGaps};
use super::graph::{Prescribed, ProgramGraph};
use super::moves::Compressions;
use crate::bound::upper_bound;
use crate::controller::Node;
use crate::model::Model;
use crate::numeric::numbering::Numbering;
use crate::run::{CostReport, Observer, Options, Solution, Status};
use crate::team::budgets::Budgets;
use crate::team::compression::{CommonCompression, History, Merging, PrivateCompression};
use crate::team::dynamics::{TeamDynamics, check_plannable};
use crate::team::evaluate::{Chain, evaluation};
use crate::team::policy::{AgentPolicy, CommonState, Start, TeamPolicy};
use crate::team::proof::TeamProver;
use crate::team::solve::{ProvenSolution, solve_compressed};
use crate::team::tuning::LONGEST_PROOF;
use crate::{Error, Result};

/// The work given to each bound on all policies, roughly in nanoseconds.
const BOUND_EFFORT: u64 = 10_000_000;

/// The share of the limits on listing that takes about 0.1 s.
const QUICK_LISTING: f64 = 1e-3;
/// The relative gap at which a search has found the optimum: a little above its rounding.
const SEARCH_GAP: f64 = 1e-9;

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
    /// The common states that the program has; after a search, those of the policy.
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

    /// Runs the program. One that is too large both to list and to search is refused.
    pub fn solve(&self, model: &Model) -> Result<ProgramSolution> {
        self.solve_with(model, &())
    }

    /// Like [`solve`](Self::solve). `observer` may interrupt a search.
    pub fn solve_with(&self, model: &Model, observer: &dyn Observer) -> Result<ProgramSolution> {
        let started = Instant::now();
        let horizon = model.horizon().ok_or_else(|| {
            Error::invalid(
                "the dynamic program needs a horizon: give --horizon H, or use `pga solve`",
            )
        })?;
        check_plannable(model, "the dynamic program")?;
        self.0.private.check(model)?;
        let (dynamics, budgets) = (TeamDynamics::new(model), Budgets::of(model));
        let Compressions {
            private,
            common,
            measures,
        } = self.0;
        let can_search = common.merging() != Merging::Any
            && horizon <= LONGEST_PROOF
            && model.agents().len() > 1
            && (private.has_no_errors() || private.ignores_coordinator());
        // Only listing measures errors. Where none are to be measured, it is for small programs alone.
        let must_list =
            !can_search || !budgets.is_empty() || (measures && !private.has_no_errors());
        let share = if must_list { 1.0 } else { QUICK_LISTING };
        let mut solution = match ProgramGraph::new(self.0, &dynamics, &budgets, horizon, share) {
            Ok(graph) => self.solve_listed(model, &dynamics, &budgets, graph)?,
            Err(refusal) if !can_search => return Err(refusal),
            Err(_) => match self.search(model, observer)? {
                Some(solution) => solution,
                None if observer.interrupted() => return Err(Error::Interrupted),
                None => self.solve_listed(
                    model,
                    &dynamics,
                    &budgets,
                    ProgramGraph::new(self.0, &dynamics, &budgets, horizon, 1.0)?,
                )?,
            },
        };
        solution.report.seconds = started.elapsed().as_secs_f64();
        Ok(solution)
    }

    /// The errors of the compressions, if they can be measured in a moment.
    pub(crate) fn quick_errors(&self, model: &Model) -> Option<(Errors, PaperGaps)> {
        let (dynamics, mut unlimited) = (TeamDynamics::new(model), Budgets::of(model));
        unlimited.list.clear();
        let horizon = model.horizon()?;
        let errors = self.known_errors().or_else(|| {
            ProgramGraph::new(self.0, &dynamics, &unlimited, horizon, QUICK_LISTING)
                .ok()?
                .errors
        })?;
        Some((errors, self.paper_gaps(model, errors)))
    }

    fn known_errors(&self) -> Option<Errors> {
        let Compressions {
            private,
            common,
            measures,
        } = self.0;
        (measures && private.has_no_errors() && common.merging() != Merging::Any)
            .then(Errors::default)
    }

    fn paper_gaps(&self, model: &Model, errors: Errors) -> PaperGaps {
        let is_separate =
            self.0.private.ignores_coordinator() || self.0.common.merging() != Merging::Any;
        PaperGaps {
            theorem_6_holds: is_separate && Budgets::of(model).is_empty(),
            ..errors.paper_gaps(model.horizon().unwrap_or(1), model.reward().largest())
        }
    }

    /// The optimum by the search over partial prescriptions, if that can prove it.
    fn search(&self, model: &Model, observer: &dyn Observer) -> Result<Option<ProgramSolution>> {
        let private = if self.0.private.has_no_errors() {
            &History
        } else {
            self.0.private
        };
        let options = Options {
            gap: SEARCH_GAP,
            ..Options::default()
        };
        let ProvenSolution {
            solution: Solution { policy, report, .. },
            is_best_allowed,
        } = solve_compressed(model, &options, private, None, None, observer)?;
        let paper_gaps = self
            .known_errors()
            .map(|errors| self.paper_gaps(model, errors));
        let report = ProgramReport {
            status: report.status,
            value: report.value,
            dp_value: report.value,
            bound: report.bound,
            paper_gap: paper_gaps.map(|gaps| gaps.theorem_7),
            paper_gaps,
            errors: self.known_errors(),
            costs: report.costs,
            common_states: policy.common.len(),
            private_states: policy.width(),
            seconds: 0.0,
        };
        Ok(is_best_allowed.then_some(ProgramSolution { policy, report }))
    }

    fn solve_listed(
        &self,
        model: &Model,
        dynamics: &TeamDynamics,
        budgets: &Budgets,
        mut graph: ProgramGraph,
    ) -> Result<ProgramSolution> {
        let optimum = best_decisions(&graph.decisions, budgets)?;
        let parts = optimum
            .lottery
            .iter()
            .map(|(taken, share)| Ok((policy(&mut graph, taken, dynamics)?, *share)));
        let policy = TeamPolicy::lottery(parts.collect::<Result<Vec<_>>>()?)
            .ok_or_else(|| Error::invalid("the program has no policy"))?;
        let totals = Chain::new(dynamics, &policy)?.totals()?;
        let (evaluation, prices) = (
            evaluation(model, &totals),
            budgets.cost_prices(&optimum.prices),
        );

        let sign = model.sense().sign();
        let exact = self.0.private.is_lossless() && self.0.common.merging() != Merging::Any;
        let bound = match exact {
            true => optimum.bound.map(|bound| sign * bound),
            false => uncompressed_bound(model, dynamics, budgets, &optimum.prices)?,
        };
        let status = Status::of(budgets.rank(&totals).is_feasible(), bound.is_none());
        let paper_gaps = graph.errors.map(|errors| self.paper_gaps(model, errors));
        let private_states = graph
            .states
            .iter()
            .flat_map(|state| state.domain.prescriptions.sizes.clone());
        let report = ProgramReport {
            status,
            value: evaluation.value,
            dp_value: sign * optimum.reward + 0.0,
            bound,
            paper_gap: paper_gaps.map(|gaps| gaps.theorem_7),
            paper_gaps,
            errors: graph.errors,
            costs: evaluation.priced(&prices),
            common_states: graph.states.len(),
            private_states: private_states.max().unwrap_or(1),
            seconds: 0.0,
        };
        Ok(ProgramSolution { policy, report })
    }
}

/// The tighter of two quick bounds on all policies, in the model's sense; `None` if none keeps the budgets.
fn uncompressed_bound(
    model: &Model,
    dynamics: &TeamDynamics,
    budgets: &Budgets,
    prices: &[f64],
) -> Result<Option<f64>> {
    let (sign, cost_prices) = (model.sense().sign(), budgets.cost_prices(prices));
    let mut bound = sign * upper_bound(model, &cost_prices, BOUND_EFFORT)?;
    if let Some(mut prover) = TeamProver::new(dynamics, (1.0, &cost_prices), None, &|| false) {
        prover.improve(f64::NEG_INFINITY, BOUND_EFFORT);
        bound = bound.min(prover.bound() + budgets.allowance(prices));
    }
    // No policy is worth less than the largest penalty at every step.
    Ok((bound >= -model.reward().largest() * model.effective_horizon()).then_some(sign * bound))
}

/// The deterministic policy that makes the decision `best[state]` in each state that it reaches.
fn policy(graph: &mut ProgramGraph, best: &[usize], dynamics: &TeamDynamics) -> Result<TeamPolicy> {
    let (decisions, mut taken) = (&graph.decisions, Numbering::default());
    let start = vec![Start {
        common: taken.number(best[0]),
        private: vec![0; dynamics.agents()],
        probability: 1.0,
    }];
    let mut common = Vec::new();
    let mut agents: Vec<_> = (0..dynamics.agents())
        .map(|agent| AgentPolicy::empty(dynamics, agent))
        .collect();
    while let Some(&decision) = taken.keys.get(common.len()) {
        let (state, to) = (
            &graph.states[decisions[decision].from],
            &decisions[decision].to,
        );
        let (prescription, successors) = match &graph.choices[decision] {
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
            next[successor.signal] = vec![(taken.number(best[target]), 1.0)];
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
