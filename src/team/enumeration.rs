//! The best deterministic policy under budgets, by branch and bound over all histories.
//!
//! Such a policy need not maximise r − λᵀc at any prices, and it may gain from treating equivalent
//! histories differently, so neither the lottery nor the proof finds it. This search gives each
//! history an action in turn. It drops a branch when, even if all agents saw the state from there on,
//! a budget would be exceeded or the best policy so far not be beaten.

use super::budgets::Budgets;
use super::dynamics::{JointOutcomes, TeamDynamics};
use super::occupancy::{TeamOccupancy, expectation};
use super::policy::{AgentPolicy, CommonState, Start, TeamPolicy};
use super::prescription::{Prescription, prescribed};
use super::stopping::Stopped;
use super::tuning::{
    ENUMERATION_WORK, GUIDE_VALUES, LONGEST_ENUMERATION, MOST_ENUMERATED_HISTORIES,
};
use crate::controller::Node;
use crate::run::Rank;

/// A weighted sum of the payoffs that a better policy must keep above a floor.
struct PruningSum {
    /// `[payoff]`
    weights: Vec<f64>,
    /// Added to the sum. With it, the floor is the best value if the reward has weight, and else 0.
    offset: f64,
    /// `[steps − 1][joint action][state]`: the sum's action values when all agents see the state.
    values: Vec<Vec<f64>>,
}

/// One step of the policy that is being built.
#[derive(Clone)]
struct HistoryStep {
    /// `[agent][history]`: the edge of the step before that leads to it.
    edges: Vec<Vec<usize>>,
    /// `[agent]`: the actions of its first histories.
    actions: Prescription,
}

/// What one step's branching reads.
struct StepTables<'a> {
    occupancy: &'a TeamOccupancy,
    /// `[criterion]`: its sum over the earlier steps, and `[row][joint action]` from this step on.
    earlier: Vec<f64>,
    later: Vec<Vec<f64>>,
    /// The totals of the earlier steps, and then those of their magnitudes.
    totals: &'a [f64],
}

struct HistorySearch<'a> {
    dynamics: &'a TeamDynamics,
    budgets: &'a Budgets,
    criteria: Vec<PruningSum>,
    steps: Vec<HistoryStep>,
    best_value: f64,
    best: Option<Vec<HistoryStep>>,
    outcomes: JointOutcomes,
    work: u64,
    stopped: Stopped<'a>,
}

/// Looks for a deterministic policy within the budgets that beats one of this `rank`. Returns the best
/// that it found, and whether it has tried them all.
pub(super) fn enumerate_deterministic(
    dynamics: &TeamDynamics,
    budgets: &Budgets,
    prices: &[f64],
    rank: Rank,
    stopped: Stopped,
) -> (Option<TeamPolicy>, bool) {
    let size = dynamics.payoffs[0].len() * (2 + prices.len());
    let Some(horizon) = dynamics
        .horizon
        .filter(|&horizon| horizon <= LONGEST_ENUMERATION && horizon * size <= GUIDE_VALUES)
    else {
        return (None, false);
    };
    let criterion = |reward: f64, prices: &[f64]| {
        let weights = std::iter::once(reward)
            .chain(budgets.cost_prices(prices).into_iter().map(|price| -price));
        PruningSum::new(
            dynamics,
            weights.collect(),
            budgets.allowance(prices),
            horizon,
        )
    };
    let unit = |budget: usize| {
        (0..prices.len())
            .map(|other| f64::from(other == budget))
            .collect::<Vec<_>>()
    };
    let mut criteria = vec![
        criterion(1.0, prices),
        criterion(1.0, &vec![0.0; prices.len()]),
    ];
    criteria.extend((0..prices.len()).map(|budget| criterion(0.0, &unit(budget))));
    let best_value = rank.reached().unwrap_or(f64::NEG_INFINITY);
    let mut search = HistorySearch {
        dynamics,
        budgets,
        criteria,
        steps: Vec::new(),
        best_value,
        best: None,
        outcomes: JointOutcomes::new(dynamics),
        work: 0,
        stopped,
    };
    let (start, totals) = (
        TeamOccupancy::single(dynamics.agents(), &dynamics.start),
        vec![0.0; 2 * dynamics.payoffs.len()],
    );
    let is_complete = search.enter_step(start, &totals).is_some();
    (
        search.best.and_then(|steps| policy_of(dynamics, &steps)),
        is_complete,
    )
}

impl PruningSum {
    fn new(dynamics: &TeamDynamics, weights: Vec<f64>, offset: f64, horizon: usize) -> Self {
        let (mut values, mut best, mut scratch) =
            (Vec::new(), vec![0.0; dynamics.states], Vec::new());
        for _ in 0..horizon {
            let mut table = vec![0.0; dynamics.payoffs[0].len()];
            for (action, own) in table.chunks_mut(dynamics.states).enumerate() {
                let paid = |state: usize| -> f64 {
                    weights
                        .iter()
                        .zip(&dynamics.payoffs)
                        .map(|(weight, payoff)| weight * dynamics.of_action(payoff, action)[state])
                        .sum()
                };
                dynamics.back_up(
                    action,
                    &mut scratch,
                    |_, next| best[next],
                    |state, ahead| own[state] = paid(state) + ahead,
                );
            }
            for (state, best) in best.iter_mut().enumerate() {
                *best = table[state..]
                    .iter()
                    .step_by(dynamics.states)
                    .copied()
                    .fold(f64::NEG_INFINITY, f64::max);
            }
            values.push(table);
        }
        Self {
            weights,
            offset,
            values,
        }
    }
}

impl HistorySearch<'_> {
    /// Counts work; `None` once there has been too much.
    fn charge(&mut self, work: usize) -> Option<()> {
        self.work += work as u64 + 100;
        (self.work <= ENUMERATION_WORK && !(self.stopped)()).then_some(())
    }

    /// Tries all ways to go on from an `occupancy` whose labels are edges.
    fn enter_step(&mut self, mut occupancy: TeamOccupancy, totals: &[f64]) -> Option<()> {
        let (dynamics, edges) = (self.dynamics, occupancy.renumber());
        self.charge(occupancy.entries() * (50 + 4 * dynamics.actions.total * self.criteria.len()))?;
        let histories = self
            .steps
            .iter()
            .flat_map(|step| &step.edges)
            .chain(&edges)
            .map(Vec::len);
        (histories.sum::<usize>() <= MOST_ENUMERATED_HISTORIES).then_some(())?;
        let discount = dynamics.discount.powi(self.steps.len() as i32);
        let table = |criterion: &PruningSum| {
            let values = &criterion.values[criterion.values.len() - 1 - self.steps.len()];
            let rows = occupancy.rows().flat_map(|row| {
                values
                    .chunks(dynamics.states)
                    .map(move |values| discount * expectation(row.belief, values))
            });
            rows.collect()
        };
        let sum = |criterion: &PruningSum| {
            criterion.offset
                + criterion
                    .weights
                    .iter()
                    .zip(totals)
                    .map(|(weight, total)| weight * total)
                    .sum::<f64>()
        };
        let tables = StepTables {
            occupancy: &occupancy,
            earlier: self.criteria.iter().map(sum).collect(),
            later: self.criteria.iter().map(table).collect(),
            totals,
        };
        self.steps.push(HistoryStep {
            actions: vec![Vec::new(); edges.len()],
            edges,
        });
        self.branch(&tables)?;
        self.steps.pop().map(drop)
    }

    /// Whether some completion of the actions so far may keep the budgets and gain.
    fn is_hopeful(&self, tables: &StepTables) -> bool {
        let (shape, chosen) = (
            &self.dynamics.actions,
            &self.steps[self.steps.len() - 1].actions,
        );
        self.criteria.iter().enumerate().all(|(index, criterion)| {
            let best = |(labels, values): (&[usize], &[f64])| {
                let known = labels
                    .iter()
                    .zip(chosen)
                    .map_while(|(&history, actions)| actions.get(history).copied());
                values[shape.beginning_with(known)]
                    .iter()
                    .copied()
                    .fold(f64::NEG_INFINITY, f64::max)
            };
            let later: f64 = tables
                .occupancy
                .labels()
                .zip(tables.later[index].chunks(shape.total))
                .map(best)
                .sum();
            let floor = if criterion.weights[0] > 0.0 {
                self.best_value + 1e-12 * self.budgets.reward_size
            } else {
                0.0
            };
            tables.earlier[index] + later >= floor
        })
    }

    fn branch(&mut self, tables: &StepTables) -> Option<()> {
        self.charge(tables.later.len() * tables.later[0].len())?;
        if !self.is_hopeful(tables) {
            return Some(());
        }
        let now = self.steps.len() - 1;
        let HistoryStep { edges, actions } = &self.steps[now];
        let Some(agent) = (0..edges.len()).find(|&agent| actions[agent].len() < edges[agent].len())
        else {
            return self.leave_step(tables);
        };
        for action in 0..self.dynamics.actions.sizes[agent] {
            self.steps[now].actions[agent].push(action);
            self.branch(tables)?;
            self.steps[now].actions[agent].pop();
        }
        Some(())
    }

    /// Adds what a whole prescription earns, and goes on to the next step or judges the policy.
    fn leave_step(&mut self, tables: &StepTables) -> Option<()> {
        let (dynamics, now, mut totals) =
            (self.dynamics, self.steps.len() - 1, tables.totals.to_vec());
        let action = |histories: &[usize]| {
            prescribed(&dynamics.actions, &self.steps[now].actions, histories)
        };
        let discount = dynamics.discount.powi(now as i32);
        for row in tables.occupancy.rows() {
            dynamics.add_totals(row.belief, action(row.labels), discount, &mut totals);
        }
        if Some(now + 1) == dynamics.horizon {
            if let Some(value) = self
                .budgets
                .rank(&totals)
                .reached()
                .filter(|&value| value > self.best_value)
            {
                (self.best_value, self.best) = (value, Some(self.steps.clone()));
            }
            return Some(());
        }
        let mut next = tables.occupancy.emptied();
        for row in self
            .outcomes
            .arrivals(dynamics, tables.occupancy, action)
            .iter()
            .flat_map(TeamOccupancy::rows)
        {
            next.push(row.labels.iter().copied(), row.belief.iter().copied());
        }
        self.enter_step(next, &totals)
    }
}

/// The policy with a common state for each step, and a node for each history.
fn policy_of(dynamics: &TeamDynamics, steps: &[HistoryStep]) -> Option<TeamPolicy> {
    let common = (1..=steps.len()).map(|next| CommonState {
        next: vec![vec![(next % steps.len(), 1.0)]; dynamics.signal.count()],
    });
    let agents = dynamics
        .observations
        .iter()
        .enumerate()
        .map(|(agent, &observations)| {
            let nodes = steps.iter().enumerate().map(|(now, step)| {
                let link = |edge: usize| {
                    steps
                        .get(now + 1)
                        .and_then(|next| next.edges[agent].binary_search(&edge).ok())
                        .unwrap_or(0)
                };
                let node = |(history, &action): (usize, &usize)| {
                    Node::deterministic(
                        action,
                        (history * observations..).take(observations).map(link),
                    )
                };
                step.actions[agent].iter().enumerate().map(node).collect()
            });
            AgentPolicy {
                nodes: nodes.collect(),
                ..AgentPolicy::empty(dynamics, agent)
            }
        });
    let start = Start {
        common: 0,
        private: vec![0; dynamics.agents()],
        probability: 1.0,
    };
    Some(
        TeamPolicy::new(vec![start], common.collect(), agents.collect())
            .ok()?
            .with_horizon(dynamics.horizon),
    )
}
