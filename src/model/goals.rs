//! Choosing what to optimise: the objective, where episodes end, probabilities, averages and discounts.

use serde::{Deserialize, Serialize};

use super::definition::{Model, check_discount};
use super::sense::Sense;
use super::state_set::StateSet;
use super::targets::{ChanceConstraint, Objective, REACH};
use crate::error::ensure;
use crate::{Error, Result};

/// What to optimise, in the words of the command's options. The default changes nothing.
///
/// A set of states is written as names, labels or indices, separated by commas, and `*` stands for any text.
///
/// ```
/// use pga_pomdp::format::{ModelOptions, read_model};
/// use pga_pomdp::model::Goals;
///
/// let model = read_model("problems/two-roads.cpomdp", &ModelOptions::default())?;
/// let goals = Goals { avoid: vec![("accident".into(), 0.05)], ..Goals::default() };
/// assert_eq!(model.with_goals(&goals)?.goals(), goals);
/// # Ok::<(), pga_pomdp::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Goals {
    /// An episode ends on entering one of these states.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    /// The objective, in place of the model's reward: the name of a cost, or `reach:` and states.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maximize: Option<String>,
    /// The same, to be made small.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimize: Option<String>,
    /// States, and the least probability of ever entering them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reach: Vec<(String, f64)>,
    /// States, and the highest probability of ever entering them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub avoid: Vec<(String, f64)>,
    /// The value and the costs are long-run averages per step.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub average: bool,
    /// Costs that have a discount of their own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cost_discounts: Vec<(String, f64)>,
}

impl Model {
    /// This model with `goals` laid over its own. A limit on the same states replaces the old one.
    pub fn with_goals(&self, goals: &Goals) -> Result<Self> {
        let mut model = match (&goals.maximize, &goals.minimize) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid(
                    "there is one objective: give --maximize or --minimize, not both",
                ));
            }
            (Some(what), None) => self.maximizing(what)?,
            (None, Some(what)) => self.minimizing(what)?,
            (None, None) => self.clone(),
        };
        if let Some(states) = &goals.until {
            model = model.with_until(states)?;
        }
        for (name, discount) in &goals.cost_discounts {
            model = model.with_cost_discount(name, *discount)?;
        }
        let mut given: Vec<String> = Vec::new();
        let avoid = goals.avoid.iter().map(|limit| (limit, false));
        for ((states, limit), at_least) in
            avoid.chain(goals.reach.iter().map(|limit| (limit, true)))
        {
            let chance = self.chance(states, *limit, at_least)?;
            let name = chance.name().to_owned();
            ensure!(!given.contains(&name), "`{name}` is given twice");
            model.targets.chances.retain(|old| old.name() != name);
            model = model.with_chance(chance)?;
            given.push(name);
        }
        model.targets.average |= goals.average;
        Ok(model)
    }

    /// The goals that [`with_goals`](Self::with_goals) would need to make this model from a plain one.
    pub fn goals(&self) -> Goals {
        let objective = |sense| match &self.targets.objective {
            _ if self.sense() != sense => None,
            Objective::Cost(index) => Some(self.costs[*index].name.clone()),
            Objective::Reach(states) => Some(format!("{REACH}{}", states.text())),
            Objective::Reward | Objective::Unstated => None,
        };
        let chances = |at_least: bool| {
            let chances = self
                .targets
                .chances
                .iter()
                .filter(|chance| chance.at_least() == at_least);
            // JSON has no infinity, and a limit of 1 means the same.
            chances
                .map(|chance| (chance.states().text().to_owned(), chance.limit().min(1.0)))
                .collect()
        };
        let discounts = self
            .costs
            .iter()
            .filter_map(|cost| Some((cost.name.clone(), cost.discount?)));
        Goals {
            until: self.until().map(|states| states.text().to_owned()),
            maximize: objective(Sense::Reward),
            minimize: objective(Sense::Cost),
            reach: chances(true),
            avoid: chances(false),
            average: self.targets.average,
            cost_discounts: discounts.collect(),
        }
    }

    /// This model with episodes that end on entering one of `states`.
    pub fn with_until(&self, states: &str) -> Result<Self> {
        let mut model = self.clone();
        model.targets.until = Some(self.state_set("--until", states)?);
        Ok(model)
    }

    /// This model with another objective: the name of a cost, or `reach:STATES`.
    pub fn maximizing(&self, what: &str) -> Result<Self> {
        self.with_objective(what, Sense::Reward, "--maximize")
    }

    /// The same, to be made small.
    pub fn minimizing(&self, what: &str) -> Result<Self> {
        self.with_objective(what, Sense::Cost, "--minimize")
    }

    /// This model with a least `probability` of ever entering one of `states`.
    pub fn reaching(&self, states: &str, probability: f64) -> Result<Self> {
        self.clone()
            .with_chance(self.chance(states, probability, true)?)
    }

    /// This model with a highest `probability` of ever entering one of `states`. 1 only reports it.
    pub fn avoiding(&self, states: &str, probability: f64) -> Result<Self> {
        self.clone()
            .with_chance(self.chance(states, probability, false)?)
    }

    /// This model with long-run averages per step in place of discounted totals.
    #[must_use]
    pub fn with_average(&self) -> Self {
        let mut model = self.clone();
        model.targets.average = true;
        model
    }

    /// This model with a discount of its own for one cost.
    pub fn with_cost_discount(&self, name: &str, discount: f64) -> Result<Self> {
        let about = |error| Error::Invalid(format!("--cost-discount {name}: {error}"));
        check_discount(discount).map_err(about)?;
        let mut model = self.clone();
        model.costs[self.cost_index(name).map_err(about)?].discount = Some(discount);
        Ok(model)
    }

    /// What a solve optimises.
    pub fn objective(&self) -> &Objective {
        &self.targets.objective
    }

    /// The states that were named to end an episode. See also [`ended_states`](Self::ended_states).
    pub fn until(&self) -> Option<&StateSet> {
        self.targets.until.as_ref()
    }

    /// Whether the value and the costs are long-run averages per step.
    pub fn is_average(&self) -> bool {
        self.targets.average
    }

    /// The limits on probabilities: those to avoid, then those to reach. Results list them after the costs.
    pub fn chance_constraints(&self) -> &[ChanceConstraint] {
        &self.targets.chances
    }

    fn with_objective(&self, what: &str, sense: Sense, option: &str) -> Result<Self> {
        let objective = match (self.cost_index(what), what.strip_prefix(REACH)) {
            (Ok(index), _) => Objective::Cost(index),
            (Err(_), Some(states)) => Objective::Reach(self.state_set(option, states)?),
            (Err(error), None) => {
                return Err(Error::Invalid(format!(
                    "{option} takes the name of a cost, or reach:STATES: {error}"
                )));
            }
        };
        let mut model = self.clone();
        (model.targets.objective, model.targets.sense) = (objective, Some(sense));
        Ok(model)
    }

    fn state_set(&self, option: &str, states: &str) -> Result<StateSet> {
        StateSet::parse(&self.dynamics, states)
            .map_err(|error| Error::Invalid(format!("{option}: {error}")))
    }

    fn chance(&self, states: &str, limit: f64, at_least: bool) -> Result<ChanceConstraint> {
        let option = if at_least { "--reach" } else { "--avoid" };
        ChanceConstraint::new(self.state_set(option, states)?, limit, at_least)
    }

    fn with_chance(mut self, chance: ChanceConstraint) -> Result<Self> {
        let name = chance.name();
        ensure!(
            self.limit_names().all(|other| other != name),
            "`{name}` is given twice"
        );
        self.targets.chances.push(chance);
        self.targets.chances.sort_by_key(ChanceConstraint::at_least);
        Ok(self)
    }
}
