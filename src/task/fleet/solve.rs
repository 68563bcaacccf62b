//! Solving a fleet, for one set of budgets or for several.

use super::columns::Kind;
use super::definition::{Fleet, Member};
use super::generation::Generation;
use super::plan::{ColumnLottery, joined, nodes};
use super::report::{FleetReport, FleetSolution, MemberReport};
use crate::controller::Evaluation;
use crate::error::ensure;
use crate::model::within_budget;
use crate::run::{
    CostReport, InterruptionOnly, JOBS, Observer, Options, Report, Solution, Status, Stop,
};
use crate::task::job::Job;
use crate::task::policy::Policy;
use crate::{Error, Result};

impl Fleet {
    /// Finds a policy for each member, so that together they keep the budgets and have a high value.
    /// The `options` are for the fleet as a whole, but `nodes` is for each member.
    pub fn solve(&self, options: &Options, observer: &dyn Observer) -> Result<FleetSolution> {
        self.solve_with(options, observer, Self::on_threads(options, observer))
    }

    /// What runs batches of jobs on the threads of this process, until `observer` interrupts.
    pub fn on_threads<'a>(
        options: &'a Options,
        observer: &'a dyn Observer,
    ) -> impl FnMut(Vec<Job>) -> Result<Vec<Solution<Policy>>> + 'a {
        move |jobs| Job::run_all(&jobs, options.threads, &InterruptionOnly(observer))
    }

    /// Like [`solve`](Self::solve). `run` is given batches of independent jobs, and returns their solutions
    /// in order. Without a time limit, how it spreads them has no effect on the result.
    pub fn solve_with<E: From<Error>>(
        &self,
        options: &Options,
        observer: &dyn Observer,
        mut run: impl FnMut(Vec<Job>) -> std::result::Result<Vec<Solution<Policy>>, E>,
    ) -> std::result::Result<FleetSolution, E> {
        let (names, limits) = self.finite_budgets();
        let mut generation = Generation::new(self, &names, options, observer)?;
        let stop = generation.search(limits, &mut run)?;
        Ok(self.solution(&generation, stop)?)
    }

    /// Solves for each of the shared `budgets` of the cost `over`, and keeps their order. Each point starts
    /// from all that the tighter ones found, so a larger budget never has a worse value. A time limit is
    /// for each point.
    pub fn sweep<E: From<Error>>(
        &self,
        over: &str,
        budgets: &[f64],
        options: &Options,
        observer: &dyn Observer,
        mut run: impl FnMut(Vec<Job>) -> std::result::Result<Vec<Solution<Policy>>, E>,
    ) -> std::result::Result<Vec<FleetSolution>, E> {
        check_points(budgets)?;
        let limited = self.clone().with_budget(over, 0.0)?;
        let mut generation = Generation::new(self, &limited.finite_budgets().0, options, observer)?;
        let mut order: Vec<usize> = (0..budgets.len()).collect();
        order.sort_by(|&a, &b| budgets[a].total_cmp(&budgets[b]));
        let mut points = Vec::new();
        for index in order {
            let fleet = self.clone().with_budget(over, budgets[index])?;
            let stop = generation.search(fleet.finite_budgets().1, &mut run)?;
            points.push((index, fleet.solution(&generation, stop)?));
        }
        points.sort_by_key(|(index, _)| *index);
        Ok(points.into_iter().map(|(_, point)| point).collect())
    }

    fn finite_budgets(&self) -> (Vec<&str>, Vec<f64>) {
        let finite = self.budgets.iter().filter(|(_, budget)| budget.is_finite());
        finite
            .map(|(name, budget)| (name.as_str(), *budget))
            .unzip()
    }

    /// The best plan of `generation` as policies, with their exact figures.
    fn solution(&self, generation: &Generation, stop: Stop) -> Result<FleetSolution> {
        let lotteries = generation.best.iter().flat_map(|plan| &plan.lotteries);
        let chosen: Vec<(Policy, Evaluation)> = lotteries
            .zip(&generation.kinds)
            .map(policy_of)
            .collect::<Result<_>>()?;
        let of_members = || {
            self.members
                .iter()
                .zip(&self.kinds)
                .map(|(member, &kind)| (member, &chosen[kind]))
        };
        let report =
            |(member, (policy, evaluation)): (&Member, &(Policy, Evaluation))| MemberReport {
                model: member.name.clone(),
                copies: member.copies,
                value: evaluation.value,
                costs: evaluation.costs.clone(),
                nodes: nodes(policy),
            };
        let members: Vec<MemberReport> = of_members().map(report).collect();
        let (costs, keeps_shared) = self.summed_costs(&members, generation);
        let keeps_own =
            of_members().all(|(member, (_, evaluation))| evaluation.is_feasible(&member.model));
        let status = Status::of(keeps_shared && keeps_own, generation.is_infeasible());
        let (sense, value) = (
            self.sense(),
            members
                .iter()
                .map(|member| member.copies as f64 * member.value)
                .sum(),
        );
        // A plan may pass a budget by its tolerance, and so the bound too.
        let no_worse = |bound: f64| {
            if status == Status::Feasible && sense.prefers(value, bound) {
                value
            } else {
                bound
            }
        };
        let total = Report {
            status,
            stop,
            value,
            bound: generation
                .bound()
                .filter(|_| status != Status::Infeasible)
                .map(|bound| no_worse(sense.sign() * bound)),
            nodes: members.iter().map(|member| member.nodes).sum(),
            seconds: generation.started.elapsed().as_secs_f64(),
            costs,
        };
        Ok(FleetSolution {
            policies: of_members()
                .map(|(_, (policy, _))| policy.clone())
                .collect(),
            report: FleetReport { total, members },
            history: generation.history.clone(),
        })
    }

    /// Each cost summed over the `members`, and whether all keep their shared budgets.
    fn summed_costs(
        &self,
        members: &[MemberReport],
        generation: &Generation,
    ) -> (Vec<CostReport>, bool) {
        let (mut prices, mut costs, mut kept) =
            (generation.pricing.prices.iter(), Vec::new(), true);
        for (name, budget) in &self.budgets {
            let parts = || {
                members.iter().filter_map(|member| {
                    Some((
                        member.copies as f64,
                        member.costs.iter().find(|cost| cost.name == *name)?,
                    ))
                })
            };
            let Some((_, first)) = parts().next() else {
                continue;
            };
            let mut cost = first.with_budget(*budget);
            cost.value = parts().map(|(copies, part)| copies * part.value).sum();
            kept &= within_budget(
                cost.value,
                *budget,
                parts()
                    .map(|(copies, part)| copies * part.value.abs())
                    .sum(),
            );
            let price = budget
                .is_finite()
                .then(|| prices.next())
                .flatten()
                .filter(|_| generation.pricing.rewarded);
            costs.push(CostReport {
                cost,
                price: price.copied().unwrap_or(0.0),
            });
        }
        (costs, kept)
    }
}

fn check_points(budgets: &[f64]) -> Result<()> {
    ensure!(
        JOBS.check(budgets.len())? > 0,
        "a sweep needs at least one point"
    );
    ensure!(
        budgets.iter().all(|budget| budget.is_finite()),
        "the budgets of a fleet's sweep must be finite"
    );
    Ok(())
}

/// The policy that plays `lottery`, and its exact figures.
fn policy_of((lottery, kind): (&ColumnLottery, &Kind)) -> Result<(Policy, Evaluation)> {
    if let [(only, _)] = &lottery[..] {
        return Ok((only.policy.clone(), only.evaluation.clone()));
    }
    let policy = joined(lottery).ok_or_else(|| {
        kind.member.blame(Error::invalid(
            "its policies cannot be joined into a lottery",
        ))
    })?;
    kind.column(policy)
        .map(|column| (column.policy, column.evaluation))
}
