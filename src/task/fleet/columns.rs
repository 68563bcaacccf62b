//! What is known of one kind of member: its policies, and its bounds at earlier prices.

use std::sync::Arc;

use super::definition::{Fleet, Member};
use super::effort::MemberEffort;
use super::priceable::under_one_discount;
use super::tuning::*;
use crate::Result;
use crate::controller::Evaluation;
use crate::model::{Model, Sense};
use crate::run::{Options, Report, Status};
use crate::task::definition::Task;
use crate::task::policy::Policy;

/// What a member's solve maximises: r − λᵀc, with r signed so that more is better.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Pricing {
    /// Whether r counts. It does not while the shared budgets cannot be kept.
    pub rewarded: bool,
    /// `[shared budget]`: λ
    pub prices: Vec<f64>,
}

impl Pricing {
    /// λᵀ`amounts`
    pub fn of(&self, amounts: &[f64]) -> f64 {
        let priced = self.prices.iter().zip(amounts);
        priced.map(|(price, amount)| price * amount).sum()
    }
}

/// A policy of one kind of member, with its exact figures.
#[derive(Debug)]
pub(super) struct FleetColumn {
    pub policy: Policy,
    pub evaluation: Evaluation,
    /// Signed so that more is better.
    pub reward: f64,
    /// `[shared budget]`
    pub costs: Vec<f64>,
    /// Whether it keeps the member's own limits. If not, it only stands in until one does.
    pub is_usable: bool,
}

impl FleetColumn {
    pub fn worth(&self, pricing: &Pricing) -> f64 {
        let reward = if pricing.rewarded { self.reward } else { 0.0 };
        reward - pricing.of(&self.costs)
    }
}

/// Equal members, which are solved as one.
pub(super) struct Kind<'a> {
    /// The first of them.
    pub member: &'a Member,
    /// Those of them all.
    pub copies: f64,
    /// `[shared budget]`: the position of that cost in the model, if it has it.
    costs: Vec<Option<usize>>,
    /// The model, with a budget of 0 wherever a shared one implies it. No price would reach that.
    restricted: Model,
    /// The sense of its [priced](Self::priced) problem, as a sign.
    priced_sign: f64,
    pub columns: Vec<Arc<FleetColumn>>,
    /// Proven limits on the worth of any policy.
    bounds: Vec<(Pricing, f64)>,
    pub effort: MemberEffort,
    /// Whether it is proven that no policy keeps the member's own limits.
    pub is_infeasible: bool,
}

impl<'a> Kind<'a> {
    /// The kinds of `fleet`, with its starts as columns. `shared` has the names of the shared budgets.
    pub fn all(fleet: &'a Fleet, shared: &[&str], options: &Options) -> Result<Vec<Self>> {
        let mut kinds: Vec<Kind> = Vec::new();
        for (index, (member, &kind)) in fleet.members.iter().zip(&fleet.kinds).enumerate() {
            if kind == kinds.len() {
                kinds.push(Kind::new(member, shared)?);
            }
            kinds[kind].copies += member.copies as f64;
            if let Some(start) = fleet
                .starts
                .get(index)
                .filter(|start| start.is_deterministic() || !options.deterministic)
            {
                let column =
                    kinds[kind].column(start.clone().with_horizon(member.model.horizon()))?;
                kinds[kind].add(column);
            }
        }
        Ok(kinds)
    }

    fn new(member: &'a Member, shared: &[&str]) -> Result<Self> {
        let mut kind = Self {
            member,
            copies: 0.0,
            costs: shared
                .iter()
                .map(|name| member.model.cost_index(name).ok())
                .collect(),
            restricted: member.model.clone(),
            priced_sign: 0.0,
            columns: Vec::new(),
            bounds: Vec::new(),
            effort: MemberEffort::default(),
            is_infeasible: false,
        };
        kind.priced_sign = kind.lowered()?.own_sense().sign();
        Ok(kind)
    }

    /// Whether its cost under this shared `budget` is never negative.
    pub fn never_gains(&self, budget: usize) -> bool {
        self.costs[budget]
            .is_none_or(|cost| self.member.model.costs()[cost].payoff.range()[0] >= 0.0)
    }

    /// The order of magnitude of what one step costs under this shared `budget`.
    pub fn typical_cost(&self, budget: usize) -> f64 {
        self.costs[budget].map_or(0.0, |cost| {
            self.member.model.costs()[cost].payoff.typical(Sense::Cost)
        })
    }

    /// Rules out any cost under the shared budgets that are `zero`, and forgets what was proven without that.
    pub fn restrict(&mut self, zero: &[bool]) -> Result<()> {
        self.restricted = self.limited(|budget| zero[budget].then_some(0.0), &self.member.model)?;
        self.is_infeasible = false;
        self.bounds.clear();
        Ok(())
    }

    /// `model` with the budgets of its shared costs lowered to `limit(shared budget)`.
    fn limited(&self, limit: impl Fn(usize) -> Option<f64>, model: &Model) -> Result<Model> {
        let mut limited = model.clone();
        for (budget, cost) in self.costs.iter().enumerate() {
            if let (Some(cost), Some(limit)) =
                (cost.map(|cost| &model.costs()[cost]), limit(budget))
            {
                limited = limited.with_budget(&cost.name, limit.min(cost.budget))?;
            }
        }
        Ok(limited)
    }

    /// The member's own problem within an `allowance` of each shared budget.
    pub fn within(&self, allowance: &[f64]) -> Result<Task> {
        self.limited(|budget| Some(allowance[budget]), &self.restricted)
            .map(Task::new)
    }

    /// Whether a discounted problem can stand in for its average, which is far easier to search and proves
    /// nothing. None can while the shared budgets are missed, or under limits of its own.
    pub fn has_stand_in(&self, pricing: &Pricing) -> bool {
        let model = &self.restricted;
        let is_free = model.chance_constraints().is_empty()
            && (model.costs().iter()).all(|cost| cost.budget == f64::INFINITY);
        model.is_average() && pricing.rewarded && is_free
    }

    /// The problem whose value is a policy's worth in its own sense, or its `stand_in` with this effective
    /// horizon. It keeps the sense of the model's own reward, in which forbidden actions are written.
    pub fn priced(&self, pricing: &Pricing, stand_in: Option<f64>) -> Result<Task> {
        let model = &match stand_in {
            Some(steps) => self.restricted.with_discount(1.0 - 1.0 / steps)?,
            None => self.lowered()?,
        };
        let sign = model.own_sense().sign();
        let weight = if pricing.rewarded {
            sign * model.sense().sign()
        } else {
            0.0
        };
        let of_action = |action: usize| {
            let mut rewards: Vec<f64> = model
                .reward()
                .expected(action)
                .iter()
                .map(|reward| weight * reward)
                .collect();
            for (cost, price) in self.costs.iter().zip(&pricing.prices) {
                let amounts =
                    cost.map_or(&[][..], |cost| model.costs()[cost].payoff.expected(action));
                rewards
                    .iter_mut()
                    .zip(amounts)
                    .for_each(|(reward, amount)| *reward -= sign * price * amount);
            }
            rewards
        };
        model
            .with_rewards((0..model.actions()).map(of_action).collect::<Vec<_>>())
            .map(Task::new)
            .map_err(|error| self.member.blame(error))
    }

    /// The restricted model, with its objective and its shared costs under one discount.
    fn lowered(&self) -> Result<Model> {
        let shared: Vec<usize> = self.costs.iter().flatten().copied().collect();
        under_one_discount(&self.restricted, &shared)
    }

    /// `policy` with its figures.
    pub fn column(&self, policy: Policy) -> Result<FleetColumn> {
        let model = &self.member.model;
        let evaluation = policy
            .evaluate(model)
            .map_err(|error| self.member.blame(error))?;
        let costs: Vec<f64> = self
            .costs
            .iter()
            .map(|cost| cost.map_or(0.0, |cost| evaluation.costs[cost].value))
            .collect();
        let is_finite = evaluation.value.is_finite() && costs.iter().all(|cost| cost.is_finite());
        Ok(FleetColumn {
            reward: if is_finite {
                model.sense().sign() * evaluation.value
            } else {
                0.0
            },
            costs: if is_finite {
                costs
            } else {
                vec![0.0; costs.len()]
            },
            is_usable: is_finite && evaluation.is_feasible(model),
            policy,
            evaluation,
        })
    }

    /// Whether some policy is known to keep the member's own limits.
    pub fn is_served(&self) -> bool {
        self.columns.first().is_some_and(|column| column.is_usable)
    }

    /// Adds `column`, unless another is as good in every way.
    pub fn add(&mut self, column: FleetColumn) {
        let covers = |a: &FleetColumn, b: &FleetColumn| {
            a.reward >= b.reward && a.costs.iter().zip(&b.costs).all(|(a, b)| a <= b)
        };
        if !self.is_served() {
            self.columns.clear();
        } else if !column.is_usable || self.columns.iter().any(|old| covers(old, &column)) {
            return;
        }
        self.columns.retain(|old| !covers(&column, old));
        self.columns.push(Arc::new(column));
    }

    /// Drops the columns that are worth least, but none that is in a plan.
    pub fn prune(&mut self, pricing: &Pricing) {
        self.columns
            .sort_by(|a, b| b.worth(pricing).total_cmp(&a.worth(pricing)));
        let mut spare = 0..SPARE_COLUMNS * self.costs.len().max(1);
        self.columns
            .retain(|column| Arc::strong_count(column) > 1 || spare.next().is_some());
    }

    /// The column that is worth most.
    pub fn best(&self, pricing: &Pricing) -> Option<&FleetColumn> {
        self.columns
            .iter()
            .map(|column| &**column)
            .max_by(|a, b| a.worth(pricing).total_cmp(&b.worth(pricing)))
    }

    /// What that column is worth, if it keeps the member's own limits.
    pub fn worth(&self, pricing: &Pricing) -> Option<f64> {
        let best = self.best(pricing).filter(|best| best.is_usable);
        best.map(|best| best.worth(pricing))
    }

    /// How much more a policy may be worth than the known ones, which may be infinite.
    pub fn gap(&self, pricing: &Pricing) -> f64 {
        let worth = self.worth(pricing);
        worth.map_or(f64::INFINITY, |worth| self.bound(pricing) - worth)
    }

    /// The same as a share of their worth.
    pub fn relative_gap(&self, pricing: &Pricing) -> f64 {
        let size = self.worth(pricing).map_or(0.0, f64::abs);
        self.gap(pricing) / size.max(f64::MIN_POSITIVE)
    }

    /// Keeps what a solve of the [priced](Self::priced) problem has proven.
    pub fn add_proof(&mut self, pricing: &Pricing, report: &Report) {
        self.is_infeasible |= report.status == Status::Infeasible;
        let bound = report.bound.map(|bound| self.priced_sign * bound);
        if let Some(bound) = bound.filter(|&bound| bound < self.bound(pricing)) {
            self.bounds.retain(|(other, _)| other != pricing);
            self.bounds.push((pricing.clone(), bound));
        }
    }

    /// A proven limit on the worth of any policy, or infinity. Bounds at other prices carry over: the
    /// best worth falls as the price of a cost rises, and it is convex in the prices.
    pub fn bound(&self, pricing: &Pricing) -> f64 {
        let prices = &pricing.prices;
        let known = || {
            self.bounds
                .iter()
                .filter(|(other, _)| other.rewarded == pricing.rewarded)
        };
        let is_no_dearer = |other: &[f64]| {
            let implies = |budget: usize| {
                self.costs[budget].is_none()
                    || other[budget] == prices[budget]
                    || other[budget] < prices[budget] && self.never_gains(budget)
            };
            (0..prices.len()).all(implies)
        };
        let mut least = known()
            .filter(|(other, _)| is_no_dearer(&other.prices))
            .map(|known| known.1)
            .fold(f64::INFINITY, f64::min);
        if let [price] = prices[..] {
            for (low, at_low) in known()
                .map(|(other, bound)| (other.prices[0], bound))
                .filter(|low| low.0 < price)
            {
                for (high, at_high) in known()
                    .map(|(other, bound)| (other.prices[0], bound))
                    .filter(|high| high.0 > price)
                {
                    least = least
                        .min((at_low * (high - price) + at_high * (price - low)) / (high - low));
                }
            }
        }
        least
    }
}
