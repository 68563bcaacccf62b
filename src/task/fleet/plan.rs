//! Choosing among the known policies: a lottery for each kind of member, or a single policy.

use std::sync::Arc;

use super::columns::{FleetColumn, Kind, Pricing};
use crate::model::within_budget;
use crate::run::{MasterColumn, Options, Rank, RestrictedMaster};
use crate::task::policy::Policy;
use crate::{Error, Result};

/// Columns of one kind, each with its probability.
pub(super) type ColumnLottery = Vec<(Arc<FleetColumn>, f64)>;

/// The shared budgets that are finite.
pub(super) struct SharedLimits {
    pub limits: Vec<f64>,
    /// A positive unit for each, in which excesses are compared.
    pub scales: Vec<f64>,
}

/// A lottery for each kind of member.
#[derive(Clone)]
pub(super) struct FleetPlan {
    pub lotteries: Vec<ColumnLottery>,
}

impl FleetPlan {
    /// The kinds whose lottery the `options` rule out.
    pub fn forbidden_lotteries(&self, options: &Options) -> Vec<usize> {
        let fits = |policy: Policy| options.nodes.is_none_or(|most| nodes(&policy) <= most);
        let is_allowed = |lottery: &_| !options.deterministic && joined(lottery).is_some_and(fits);
        let lotteries = self.lotteries.iter().enumerate();
        lotteries
            .filter(|(_, lottery)| lottery.len() > 1 && !is_allowed(lottery))
            .map(|(kind, _)| kind)
            .collect()
    }
}

/// Sums over a whole fleet.
#[derive(Clone)]
struct FleetTotals {
    reward: f64,
    /// `[shared budget]`: the cost, and the sum of the magnitudes of its terms.
    costs: Vec<[f64; 2]>,
}

impl FleetTotals {
    /// Adds `column` for so many `copies`, which may be negative to take it away again.
    fn add(&mut self, column: &FleetColumn, copies: f64) {
        self.reward += copies * column.reward;
        for (total, cost) in self.costs.iter_mut().zip(&column.costs) {
            *total = [total[0] + copies * cost, total[1] + copies * cost.abs()];
        }
    }
}

impl SharedLimits {
    /// The best lotteries, and the prices at which better columns are to be looked for.
    pub fn master(&self, kinds: &[Kind]) -> Result<(FleetPlan, Pricing)> {
        let all = || {
            kinds
                .iter()
                .enumerate()
                .flat_map(|(member, kind)| kind.columns.iter().map(move |column| (member, column)))
        };
        let columns: Vec<MasterColumn> = all()
            .map(|(member, column)| MasterColumn {
                member,
                reward: column.reward,
                costs: column.costs.clone(),
            })
            .collect();
        let copies: Vec<f64> = kinds.iter().map(|kind| kind.copies).collect();
        let master = RestrictedMaster {
            columns: &columns,
            copies: &copies,
            limits: &self.limits,
            scales: &self.scales,
        };
        let solution = master.solve().ok_or_else(|| {
            Error::no_convergence(
                "the linear program that shares out the budgets could not be solved",
            )
        })?;
        let mut lotteries = vec![Vec::new(); kinds.len()];
        for ((member, column), &share) in all().zip(&solution.shares).filter(|entry| *entry.1 > 0.0)
        {
            lotteries[member].push((Arc::clone(column), share));
        }
        Ok((
            FleetPlan { lotteries },
            Pricing {
                rewarded: solution.is_feasible,
                prices: solution.prices,
            },
        ))
    }

    /// How good `plan` is. Each member that breaks a limit of its own counts as much as a whole budget.
    pub fn rank(&self, plan: &FleetPlan, kinds: &[Kind]) -> Rank {
        let rank = self.rank_of(&self.totals(plan, kinds));
        let unusable = plan
            .lotteries
            .iter()
            .flatten()
            .filter(|(column, _)| !column.is_usable);
        Rank {
            violation: rank.violation + unusable.count() as f64,
            ..rank
        }
    }

    fn totals(&self, plan: &FleetPlan, kinds: &[Kind]) -> FleetTotals {
        let mut totals = FleetTotals {
            reward: 0.0,
            costs: vec![[0.0; 2]; self.limits.len()],
        };
        for (lottery, kind) in plan.lotteries.iter().zip(kinds) {
            lottery
                .iter()
                .for_each(|(column, share)| totals.add(column, share * kind.copies));
        }
        totals
    }

    fn rank_of(&self, totals: &FleetTotals) -> Rank {
        let excess = |budget: usize| match (totals.costs[budget], self.limits[budget]) {
            ([total, magnitude], limit) if within_budget(total, limit, magnitude) => 0.0,
            ([total, _], limit) => (total - limit) / self.scales[budget],
        };
        Rank {
            violation: (0..self.limits.len()).map(excess).sum(),
            objective: totals.reward,
        }
    }

    /// `plan` with a single policy for each kind. That is a multiple-choice knapsack problem, and this is
    /// its greedy heuristic: round the few lotteries down, and then make the best change until none helps.
    pub fn rounded(&self, plan: &FleetPlan, kinds: &[Kind]) -> FleetPlan {
        let load = |column: &FleetColumn| {
            column
                .costs
                .iter()
                .zip(&self.scales)
                .map(|(cost, scale)| cost / scale)
                .sum::<f64>()
        };
        let cheapest = |lottery: &ColumnLottery| {
            let cheapest = lottery
                .iter()
                .min_by(|a, b| load(&a.0).total_cmp(&load(&b.0)));
            cheapest
                .into_iter()
                .map(|(column, _)| (Arc::clone(column), 1.0))
                .collect()
        };
        let mut plan = FleetPlan {
            lotteries: plan.lotteries.iter().map(cheapest).collect(),
        };
        let mut totals = self.totals(&plan, kinds);
        // Each change is a gain, so this limit only guards against a cycle of rounding errors.
        for _ in 0..4 * kinds.len() {
            let (mut best, mut change) = (self.rank_of(&totals), None);
            for (index, kind) in kinds.iter().enumerate() {
                let held = &plan.lotteries[index][0].0;
                for column in kind
                    .columns
                    .iter()
                    .filter(|column| !Arc::ptr_eq(column, held))
                {
                    let mut changed = totals.clone();
                    changed.add(held, -kind.copies);
                    changed.add(column, kind.copies);
                    if self.rank_of(&changed).beats(best, 0.0) {
                        (best, change) = (self.rank_of(&changed), Some((index, column)));
                    }
                }
            }
            let Some((index, column)) = change else { break };
            plan.lotteries[index] = vec![(Arc::clone(column), 1.0)];
            totals = self.totals(&plan, kinds);
        }
        plan
    }
}

/// The policy that draws one column of `lottery` and follows it, if they fit together.
pub(super) fn joined(lottery: &ColumnLottery) -> Option<Policy> {
    let (mut policy, mut mass) = (lottery[0].0.policy.clone(), lottery[0].1);
    let horizon = policy.horizon();
    for (column, share) in &lottery[1..] {
        mass += share;
        policy = policy.lottery(&column.policy, share / mass)?;
    }
    Some(policy.with_horizon(horizon))
}

/// The nodes of a controller, or the most private states of an agent of a team.
pub(super) fn nodes(policy: &Policy) -> usize {
    match policy {
        Policy::Single(controller) => controller.node_count(),
        Policy::Team(team) => team.width(),
    }
}
