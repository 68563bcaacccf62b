//! Improving a policy on an estimated model, and choosing among the results on real episodes.

use std::time::Duration;

use super::report::LearningObserver;
use super::statistics::Totals;
use super::task::LearningTask;
use crate::model::{ALL, Model, ModelBuilder};
use crate::team::{self, CommonState, TeamPolicy};
use crate::{Error, Result, search};

/// The chosen policy's measured costs are this many standard errors within their budgets.
const MARGIN: f64 = 3.5;
/// The planner aims a little further in, so that its policy usually passes.
const AIM: f64 = 4.5;
/// The planner's [patience](search::Options::patience) with one model.
const PLANNING_IDLE_ROUNDS: usize = 20;

/// A policy, and how it did on episodes that were played after it was made.
pub(super) struct TriedPolicy {
    pub policy: TeamPolicy,
    pub totals: Totals,
}

/// Passes on an interruption to a solve.
struct Interruption<'a>(&'a dyn LearningObserver);

impl search::Observer for Interruption<'_> {
    fn interrupted(&self) -> bool {
        self.0.interrupted()
    }
}

/// One run of the solver on an estimated model.
pub(super) struct PlanningRound<'a> {
    pub task: &'a LearningTask,
    pub observer: &'a dyn LearningObserver,
    pub time_limit: Option<Duration>,
    pub seed: u64,
}

impl PlanningRound<'_> {
    /// Improves on `last`. Each budget is moved by the margin for sampling error, and by how far
    /// the model is wrong about the cost of `last`.
    pub fn improve(&self, mut model: Model, last: &TriedPolicy) -> Result<TeamPolicy> {
        let predicted = team::evaluate(&model, &last.policy)?;
        for (cost, predicted) in predicted.costs.iter().enumerate() {
            let surprise = last.totals.upper_limit(self.task, cost, AIM) - predicted.value;
            model = model.with_budget(&predicted.name, predicted.budget - surprise)?;
        }
        let options = search::Options {
            time_limit: self.time_limit,
            gap: 1e-3,
            seed: self.seed,
            patience: Some(PLANNING_IDLE_ROUNDS),
            ..search::Options::default()
        };
        Ok(team::solve_with(
            &model,
            &options,
            Some(&last.policy),
            &Interruption(self.observer),
        )?
        .policy)
    }
}

/// The best lottery between the candidates whose costs, with their margins, are within the budgets,
/// or else the closest. That is itself a problem of one step, whose actions are the candidates.
/// Those whose trials were too short to go by are left out, except for the first.
pub(super) fn choose(task: &LearningTask, candidates: &[TriedPolicy]) -> Result<TeamPolicy> {
    let is_known =
        |(index, candidate): &(usize, &TriedPolicy)| *index == 0 || candidate.totals.is_ample();
    let candidates: Vec<_> = candidates
        .iter()
        .enumerate()
        .filter(is_known)
        .map(|known| known.1)
        .collect();
    let mut builder = ModelBuilder::new(1, candidates.len(), 1)?;
    builder.discount(1.0).horizon(1);
    builder
        .transition(ALL, 0, 0, 1.0)
        .observation(ALL, 0, 0, 1.0);
    for (cost, budget) in task.setting.budgets.iter().enumerate() {
        builder.budget(&budget.name, budget.limit);
        for (action, TriedPolicy { totals, .. }) in candidates.iter().enumerate() {
            let upper_limit = totals.upper_limit(task, cost, MARGIN);
            builder.cost_table(&budget.name, action, vec![upper_limit]);
        }
    }
    for (action, TriedPolicy { totals, .. }) in candidates.iter().enumerate() {
        // A trial that was cut short must not win by luck.
        let reward = &totals.payoffs[0];
        builder.reward_table(action, vec![reward.mean - 2.0 * reward.error()]);
    }
    let options = search::Options {
        threads: Some(1),
        ..search::Options::default()
    };
    let lottery = search::solve(&builder.build()?, &options)?.policy;
    let mut shares = vec![0.0; candidates.len()];
    for &(node, probability) in &lottery.starts()[0] {
        for choice in &lottery.nodes()[node].choices {
            shares[choice.action] += probability * choice.probability;
        }
    }
    let drawn = candidates.iter().zip(shares).filter(|part| part.1 > 1e-9);
    let parts = drawn
        .map(|(candidate, share)| Ok((on_common_observations(task, &candidate.policy)?, share)));
    let lottery = TeamPolicy::lottery(parts.collect::<Result<Vec<_>>>()?);
    lottery.ok_or_else(|| Error::invalid("no policy was learned"))
}

/// The same policy with the common observation as its signal. An estimated model may have a coarser one.
fn on_common_observations(task: &LearningTask, policy: &TeamPolicy) -> Result<TeamPolicy> {
    let signal = |seen| policy.agents()[0].signal[task.setting.observation(0, seen, 0)];
    let common = policy.common().iter().map(|state| CommonState {
        next: (0..task.signals())
            .map(|seen| state.next[signal(seen)].clone())
            .collect(),
    });
    let agents = policy
        .agents()
        .iter()
        .enumerate()
        .map(|(agent, part)| team::AgentPolicy {
            signal: task.signal_of(agent),
            nodes: part.nodes.clone(),
        });
    let policy = TeamPolicy::new(policy.start().to_vec(), common.collect(), agents.collect())?;
    Ok(policy.with_horizon(task.setting.horizon))
}
