//! Every combination of objective, limit, ending and team, against the best lottery over listed policies.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use pga_pomdp::model::Goals;
use pga_pomdp::{Model, Options, Policy, Report, Status};

use super::draw::{COSTS, Design, Ending, Shape, pick};
use super::oracle::{MARKED, Meaning, Totals};
use super::seeds::{Fault, check_seeds};
use crate::suite::brute_force::best_mixture;

/// Two exact figures may differ by this share of the objective's size.
const ROUNDING: f64 = 1e-6;
/// The search must come this close to the best listed policy, in the same unit.
const SHORTFALL: f64 = 1e-3;
/// Larger chains take too long to square.
const MOST_SITUATIONS: usize = 150;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Quantity {
    Reward,
    Cost(usize),
    Entering(usize),
}

/// A quantity, and whether more of it is better.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Aim(Quantity, bool);

impl Aim {
    fn sign(self) -> f64 {
        if self.1 { 1.0 } else { -1.0 }
    }

    fn of(self, totals: &Totals) -> f64 {
        match self.0 {
            Quantity::Reward => totals.reward,
            Quantity::Cost(cost) => totals.costs[cost],
            Quantity::Entering(mark) => totals.entered[mark],
        }
    }

    fn name(self) -> &'static str {
        match self.0 {
            Quantity::Reward => "reward",
            Quantity::Cost(cost) => COSTS[cost],
            Quantity::Entering(mark) => MARKED[mark],
        }
    }
}

struct Case {
    design: Design,
    meaning: Meaning,
    objective: Aim,
    limits: Vec<(Aim, f64)>,
    deterministic: bool,
    /// The listed policies that are allowed.
    listed: Vec<Totals>,
}

fn draw(seed: u64, agents: usize) -> (Model, Case) {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let design = Design::draw(rng, agents);
    let (mut meaning, mut model) = design.model(rng);
    let is_endless_total = design.ending == Ending::Total && design.shape != Shape::Horizon;
    let mut goals = Goals {
        average: meaning.average,
        ..Goals::default()
    };
    if !meaning.average {
        let (until, ends) = pick(
            rng,
            &[
                (None, [is_endless_total; 2]),
                (None, [is_endless_total; 2]),
                (Some("good"), [true, false]),
                (Some("good,bad"), [true; 2]),
            ],
        );
        (goals.until, meaning.ends) = (until.map(String::from), ends);
    }
    if !meaning.average && rng.random_bool(0.2) {
        meaning.cost_discounts[1] = pick(rng, &[0.6, 0.95, 1.0]);
        goals
            .cost_discounts
            .push((COSTS[1].into(), meaning.cost_discounts[1]));
    }
    let (reward, time) = (Aim(Quantity::Reward, true), Aim(Quantity::Cost(0), false));
    let (reach, avoid) = (
        Aim(Quantity::Entering(0), true),
        Aim(Quantity::Entering(1), false),
    );
    let objectives = [reward, reward, reward, time, reach, avoid];
    // A probability has no average.
    let objective = pick(rng, &objectives[..if meaning.average { 4 } else { 6 }]);
    goals.maximize = (objective == reach).then(|| "reach:good".into());
    goals.minimize = [(time, COSTS[0]), (avoid, "reach:bad")]
        .iter()
        .find_map(|&(aim, text)| (aim == objective).then(|| text.into()));

    let mut case = Case {
        deterministic: rng.random_bool(0.25),
        design,
        meaning,
        objective,
        limits: Vec::new(),
        listed: Vec::new(),
    };
    let totals = case
        .design
        .policies()
        .map(|policy| case.meaning.totals(&policy, usize::MAX).unwrap());
    case.listed = totals.filter(|totals| case.is_allowed(totals)).collect();
    for aim in [
        Aim(Quantity::Cost(1), false),
        Aim(Quantity::Cost(2), false),
        reach,
        avoid,
    ] {
        if aim == objective || !rng.random_bool(0.35) {
            continue;
        }
        let limit = case.draw_limit(rng, aim);
        case.limits.push((aim, limit));
        match aim.0 {
            Quantity::Cost(cost) => model = model.with_budget(COSTS[cost], limit).unwrap(),
            _ if aim == reach => goals.reach.push((aim.name().into(), limit)),
            _ => goals.avoid.push((aim.name().into(), limit)),
        }
    }
    (model.with_goals(&goals).unwrap(), case)
}

impl Case {
    /// A policy takes no forbidden action, and ends if its objective is a total without a discount.
    fn is_allowed(&self, totals: &Totals) -> bool {
        let must_end = self.design.ending == Ending::Total
            && self.design.shape != Shape::Horizon
            && !matches!(self.objective.0, Quantity::Entering(_));
        let ends = totals.entered.iter().zip(self.meaning.ends);
        let ended: f64 = ends.map(|(entered, ends)| entered * f64::from(ends)).sum();
        !totals.takes_forbidden && (!must_end || ended > 1.0 - 1e-10)
    }

    /// Mostly between the best that can be had and what the unconstrained optimum has; sometimes
    /// out of reach, or as strict as can be.
    fn draw_limit(&self, rng: &mut ChaCha8Rng, aim: Aim) -> f64 {
        let best_for = |wanted: Aim| {
            let finite = self
                .listed
                .iter()
                .filter(|totals| aim.of(totals).is_finite());
            let score = |totals: &Totals| wanted.sign() * wanted.of(totals);
            finite
                .max_by(|a, b| score(a).total_cmp(&score(b)))
                .map_or(0.5, |totals| aim.of(totals))
        };
        let (best, natural) = (best_for(aim), best_for(self.objective));
        let most = if matches!(aim.0, Quantity::Cost(_)) {
            f64::INFINITY
        } else {
            1.0
        };
        let limit = match rng.random_range(0..12) {
            0 => f64::from(aim.1),
            1 => best + aim.sign() * 0.05,
            _ => best + rng.random_range(0.05..0.95) * (natural - best) - aim.sign() * 1e-3,
        };
        ((limit * 1e6).round() / 1e6).clamp(0.0, most)
    }

    fn keeps(&self, totals: &Totals, slack: f64) -> bool {
        let kept = |&(aim, limit): &(Aim, f64)| {
            aim.sign() * (limit - aim.of(totals)) <= slack * limit + 1e-12
        };
        self.is_allowed(totals) && self.limits.iter().all(kept)
    }

    /// The signed objective of the best listed policy, or lottery of them, within the limits.
    fn best_listed(&self, lottery: bool) -> Option<f64> {
        let score = |totals: &Totals| self.objective.sign() * self.objective.of(totals);
        if !lottery || self.limits.is_empty() {
            return self
                .listed
                .iter()
                .filter(|totals| self.keeps(totals, 0.0))
                .map(score)
                .reduce(f64::max);
        }
        let row = |totals: &Totals| -> Vec<f64> {
            let costs = self
                .limits
                .iter()
                .map(|(aim, _)| -aim.sign() * aim.of(totals));
            [score(totals) / self.size()]
                .into_iter()
                .chain(costs)
                .collect()
        };
        let rows: Vec<Vec<f64>> = self
            .listed
            .iter()
            .map(row)
            .filter(|row| row.iter().all(|x| x.is_finite()))
            .collect();
        let budgets: Vec<f64> = self
            .limits
            .iter()
            .map(|(aim, limit)| -aim.sign() * limit)
            .collect();
        best_mixture(&rows, &budgets).map(|value| value * self.size())
    }

    /// The median size of the objective, against which differences are measured.
    fn size(&self) -> f64 {
        let mut sizes: Vec<f64> = self
            .listed
            .iter()
            .map(|totals| self.objective.of(totals).abs())
            .collect();
        sizes.retain(|size| *size > 1e-9);
        sizes.sort_by(f64::total_cmp);
        sizes.get(sizes.len() / 2).copied().unwrap_or(1.0)
    }

    /// A value that no policy exceeds, if the list is known to hold the optimum; `Some(None)` if
    /// then none is feasible.
    fn optimum(&self) -> Option<Option<f64>> {
        let discount = |aim: &Aim| match aim.0 {
            Quantity::Reward => self.meaning.plain.discount(),
            Quantity::Cost(cost) => self.meaning.cost_discounts[cost],
            Quantity::Entering(_) => 1.0,
        };
        // Where discounts differ, the best policy changes with time.
        let is_stationary = self
            .limits
            .iter()
            .all(|(aim, _)| discount(aim) == discount(&self.objective));
        match self.design.shape {
            Shape::Horizon | Shape::Layered => Some(self.best_listed(!self.deterministic)),
            Shape::Observed if is_stationary => Some(self.best_listed(true)),
            _ => None,
        }
    }

    /// Requires the report to give the policy's own figures.
    fn check_figures(&self, policy: &Policy, report: &Report) -> Result<(), String> {
        require(
            !self.deterministic || policy.is_deterministic(),
            "the policy draws random numbers",
        )?;
        let Some(totals) = policy
            .controller()
            .ok()
            .and_then(|c| self.meaning.totals(c, MOST_SITUATIONS))
        else {
            return Ok(());
        };
        if report.status != Status::Feasible {
            return require(
                !self.keeps(&totals, -1e-9) || self.limits.iter().any(|l| l.1 == 0.0),
                "the policy is feasible",
            );
        }
        require(
            self.keeps(&totals, 2e-8),
            format!("the policy is not feasible: {totals:?}"),
        )?;
        let value = self.objective.of(&totals);
        require(
            (report.value - value).abs() <= ROUNDING * self.size().max(value.abs()),
            format!("the true value is {value}"),
        )?;
        for (aim, _) in &self.limits {
            let cost = report
                .costs
                .iter()
                .find(|cost| cost.name.ends_with(aim.name()));
            let is_right = cost.is_some_and(|cost| {
                (cost.value - aim.of(&totals)).abs() <= ROUNDING * cost.value.max(1.0)
            });
            require(
                is_right,
                format!("the true {} is {}", aim.name(), aim.of(&totals)),
            )?;
        }
        Ok(())
    }

    /// Requires the status, the value and the bound to agree with the listed policies.
    fn check_claims(&self, report: &Report) -> Result<(), String> {
        let (sign, is_feasible) = (self.objective.sign(), report.status == Status::Feasible);
        let (value, bound) = (sign * report.value, report.bound.map(|bound| sign * bound));
        let below = |a: f64, b: f64, share: f64| a < b - share * self.size().max(b.abs());
        if let (true, Some(optimum)) = (is_feasible, self.optimum()) {
            let possible = optimum.is_some_and(|optimum| !below(optimum, value, 10.0 * ROUNDING));
            require(possible, format!("the signed optimum is only {optimum:?}"))?;
        }
        require(
            !is_feasible || bound.is_none_or(|bound| !below(bound, value, ROUNDING)),
            "the value is past the bound",
        )?;
        let Some(known) = self.best_listed(!self.deterministic) else {
            return Ok(());
        };
        let attained = format!("{} can be attained", sign * known);
        require(
            report.status != Status::Infeasible,
            format!("a false proof: {attained}"),
        )?;
        require(
            bound.is_none_or(|bound| !below(bound, known, ROUNDING)),
            format!("a wrong bound: {attained}"),
        )
    }

    /// The value of a listed policy that is clearly better than the reported one.
    fn missed(&self, report: &Report) -> Option<f64> {
        let (sign, known) = (
            self.objective.sign(),
            self.best_listed(!self.deterministic)?,
        );
        let is_close = sign * report.value >= known - SHORTFALL * self.size().max(known.abs());
        (report.status != Status::Feasible || !is_close).then_some(sign * known)
    }
}

fn require(holds: bool, fault: impl Into<String>) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| fault.into())
}

fn check(model: &Model, case: &Case) -> Result<(), Fault> {
    let options = Options {
        deterministic: case.deterministic,
        gap: 0.1 * SHORTFALL,
        patience: Some(15),
        threads: Some(1),
        ..Options::default()
    };
    let Design { shape, ending, .. } = case.design;
    let setting = format!(
        "{shape:?} {ending:?}{}",
        if case.deterministic {
            " --deterministic"
        } else {
            ""
        }
    );
    let is_out_of_reach = |mark: usize| {
        let totals = |policy| case.meaning.totals(&policy, usize::MAX).unwrap();
        let mut listed = case.design.policies().map(totals);
        listed.all(|totals| totals.takes_forbidden || totals.entered[mark] == 0.0)
    };
    // A goal that no policy can reach, or can be sure to, is refused as a mistake in the model.
    let is_rightly_refused = |message: String| {
        (message.contains("cannot be reached") && (0..2).any(is_out_of_reach))
            || (message.contains("with probability 1") && case.listed.is_empty())
    };
    let solution = match pga_pomdp::solve(model, &options) {
        Ok(solution) => solution,
        Err(error) if is_rightly_refused(error.to_string()) => return Ok(()),
        Err(error) => return Err(Fault::Wrong(format!("{setting}: {error}"))),
    };
    let report = &solution.report;
    let (status, value, bound) = (report.status, report.value, report.bound);
    let result = format!("{setting}: {status:?} at {value} with the bound {bound:?}");
    case.check_figures(&solution.policy, report)
        .and_then(|()| case.check_claims(report))
        .map_err(|fault| Fault::Wrong(format!("{result}, but WRONG: {fault}")))?;
    case.missed(report).map_or(Ok(()), |known| {
        Err(Fault::Shortfall(format!(
            "{result}, but {known} can be attained"
        )))
    })
}

#[test]
fn one_agent_agrees_with_enumeration() {
    check_seeds("agent", 60, |seed| draw(seed, 1), check);
}

#[test]
fn a_team_agrees_with_enumeration() {
    check_seeds("team", 20, |seed| draw(seed, 2), check);
}
