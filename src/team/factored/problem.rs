//! The problem of improving a team's probabilities, as projected gradient ascent sees it.

use std::sync::Arc;

use super::blocks::PolicyBlock;
use super::gradient::Differentiator;
use super::opening::opened;
use crate::Result;
use crate::pga::{Problem, Values, WorkingSet};
use crate::team::budgets::Budgets;
use crate::team::dynamics::TeamDynamics;
use crate::team::evaluate::Chain;
use crate::team::policy::TeamPolicy;
use crate::team::stopping::Stopped;

/// A policy in which choices of probability 0 are kept, with its occupancy and totals.
#[derive(Clone, Debug)]
pub(crate) struct PolicyPoint {
    policy: TeamPolicy,
    /// `[common state][joint private state][state]`; empty where it is all 0.
    occupancy: Arc<Vec<Vec<f64>>>,
    pub(super) values: Values,
    /// The blocks of the latest working set.
    pub(super) layout: Arc<Vec<PolicyBlock>>,
}

impl PolicyPoint {
    /// The policy as it is saved.
    pub fn policy(&self) -> Result<TeamPolicy> {
        self.policy.clone().validated()
    }
}

/// The problem of improving one policy's probabilities.
pub(crate) struct FactoredProblem<'a> {
    dynamics: &'a TeamDynamics,
    budgets: &'a Budgets,
    limits: Vec<f64>,
    differentiator: Differentiator<'a>,
    /// Whether every block has weight 1, as published, rather than its occupancy.
    pub euclidean: bool,
    /// Whether the private automata are held fixed.
    pub holds_links: bool,
}

impl<'a> FactoredProblem<'a> {
    /// The problem for policies shaped like `policy`, which must fit the model, and its point.
    pub fn new(
        dynamics: &'a TeamDynamics,
        budgets: &'a Budgets,
        policy: &TeamPolicy,
        stopped: Stopped<'a>,
    ) -> Result<(Self, PolicyPoint)> {
        let (policy, last) = opened(policy, dynamics, budgets.list.len() + 1)?;
        let problem = Self {
            dynamics,
            budgets,
            limits: budgets.list.iter().map(|budget| budget.limit).collect(),
            differentiator: Differentiator {
                dynamics,
                payoffs: std::iter::once(0)
                    .chain(budgets.list.iter().map(|budget| budget.payoff))
                    .collect(),
                last,
                stopped,
            },
            euclidean: false,
            holds_links: false,
        };
        let point = problem.point(policy, Arc::default());
        Ok((problem, point))
    }

    fn chain<'p>(&'p self, policy: &'p TeamPolicy) -> Chain<'p> {
        Chain {
            dynamics: self.dynamics,
            policy,
            shapes: policy.shapes(),
        }
    }

    fn point(&self, policy: TeamPolicy, layout: Arc<Vec<PolicyBlock>>) -> PolicyPoint {
        let chain = self.chain(&policy);
        let mut occupancy = vec![Vec::new(); policy.common.len()];
        let mut totals = vec![0.0; 2 * self.dynamics.payoffs.len()];
        // An opened policy passes each common state at one step only.
        chain.visit(|common, table| {
            chain.add_payoffs(common, table, &mut totals);
            occupancy[common] = table.to_vec();
        });
        let constraints = self
            .budgets
            .list
            .iter()
            .map(|budget| totals[budget.payoff])
            .collect();
        PolicyPoint {
            values: Values {
                objective: totals[0],
                constraints,
            },
            occupancy: Arc::new(occupancy),
            policy,
            layout,
        }
    }

    /// Fills `set`. Unless the layout is `kept`, it becomes all blocks that have conditional values.
    fn fill(&self, point: &mut PolicyPoint, kept: bool, set: &mut WorkingSet) {
        let terms = self
            .differentiator
            .gradient(&self.chain(&point.policy), &point.occupancy);
        if !kept {
            let is_held =
                |block: &PolicyBlock| self.holds_links && matches!(block, PolicyBlock::Link { .. });
            let movable = |block: &&PolicyBlock| {
                !is_held(block) && block.probabilities(&point.policy).len() > 1
            };
            point.layout = Arc::new(terms.keys().filter(movable).copied().collect());
        }
        let width = self.limits.len() + 1;
        let mut values = vec![0.0; width];
        for block in point.layout.iter() {
            let terms = terms.get(block);
            let weight = terms.map_or(0.0, |terms| terms.weight);
            set.begin_block(if self.euclidean { 1.0 } else { weight });
            let factor = if self.euclidean { weight } else { 1.0 };
            for (entry, probability) in block.probabilities(&point.policy).into_iter().enumerate() {
                for (payoff, value) in values.iter_mut().enumerate() {
                    *value =
                        terms.map_or(0.0, |t| factor * t.sums[entry * width + payoff] / t.mass);
                }
                set.push(probability, values[0], &values[1..]);
            }
        }
    }
}

impl Problem for FactoredProblem<'_> {
    type Point = PolicyPoint;

    fn budgets(&self) -> &[f64] {
        &self.limits
    }

    fn values<'p>(&self, point: &'p PolicyPoint) -> &'p Values {
        &point.values
    }

    fn working_set(&mut self, point: &mut PolicyPoint, _prices: &[f64], set: &mut WorkingSet) {
        self.fill(point, false, set);
    }

    fn same_working_set(&mut self, point: &mut PolicyPoint, _prices: &[f64], set: &mut WorkingSet) {
        self.fill(point, true, set);
    }

    fn moved(&mut self, from: &PolicyPoint, mut theta: &[f64]) -> PolicyPoint {
        let mut policy = from.policy.clone();
        for block in from.layout.iter() {
            theta = block.assign(&mut policy, theta);
        }
        self.point(policy, from.layout.clone())
    }

    /// Well inside the model's tolerance, so that normalising the policy cannot pass it.
    fn tolerance(&self, constraint: usize) -> f64 {
        self.budgets.list[constraint].tolerance / 10.0
    }

    fn interrupted(&self) -> bool {
        (self.differentiator.stopped)()
    }
}
