//! What can be changed about a model as it is read.

use std::path::PathBuf;

use super::cassandra::{self, Costs};
use super::solved_for::SolvedFor;
use super::{files, text};
use crate::Result;
use crate::error::ensure;
use crate::model::{Goals, LOW_REWARD, Model};
use crate::team::Sharing;

/// Changes to a model as its file gives it. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelOptions {
    /// A file of `budget:` and `C:` statements, read as if it followed the model.
    pub costs: Option<PathBuf>,
    /// Adds the cost of [`Model::with_cost_below`], which then needs a budget.
    pub cost_below: Option<f64>,
    /// Budgets by the name of their cost. They set or override those of the files.
    pub budgets: Vec<(String, f64)>,
    /// Overrides the discount.
    pub discount: Option<f64>,
    /// Overrides the horizon.
    pub horizon: Option<usize>,
    /// Makes a team share its history with this delay, as [`Sharing`] does.
    pub delay: Option<usize>,
    /// What to optimise, laid over what the files say.
    pub goals: Goals,
    /// What a policy was solved for. Its discount, horizon, delay, goals and budgets override the files, and
    /// the other options override it.
    pub defaults: Option<SolvedFor>,
}

impl ModelOptions {
    /// Applies the options to a model that was built in code.
    pub fn apply(&self, model: &Model) -> Result<Model> {
        self.finish(model.clone(), Costs::default())
    }

    /// Applies the options to a model whose file's `costs` are still to be added.
    pub(super) fn finish(&self, mut model: Model, mut costs: Costs) -> Result<Model> {
        if let Some(path) = &self.costs {
            let bytes = files::read_bytes(path)?;
            cassandra::parse_costs(&text::decode(&bytes), &model, &mut costs)
                .map_err(|error| error.in_file(path))?;
            costs.came_from(path);
        }
        let stated_below = self
            .cost_below
            .and_then(|_| costs.take_bare_budget(LOW_REWARD));
        model = costs.add_to(model, |name| self.budget(name))?;
        if let Some(threshold) = self.cost_below {
            model = model.with_cost_below(threshold)?;
            let budget = self.budget(LOW_REWARD).or(stated_below);
            ensure!(
                budget.is_some(),
                "the cost `{LOW_REWARD}` has no budget: give --budget {LOW_REWARD}=VALUE, or `inf` to only track it"
            );
            model = model.with_budget(LOW_REWARD, budget.unwrap_or_default())?;
        }
        let defaults = self.defaults.as_ref();
        if let Some(discount) = self.discount.or(defaults.and_then(|d| d.discount)) {
            model = model.with_discount(discount)?;
        }
        if let Some(horizon) = self.horizon.or(defaults.and_then(|d| d.horizon)) {
            model = model.with_horizon(horizon)?;
        }
        // A model that was converted with the delay has it already.
        let inherited = defaults
            .and_then(|d| d.delay)
            .filter(|_| !Sharing::is_applied(&model));
        if let Some(delay) = self.delay.or(inherited) {
            ensure!(
                model.goals() == Goals::default() && !model.has_forbidden(),
                "--delay makes new states, so it cannot keep the goals or the forbidden actions of a model file: give the goals as options"
            );
            model = Sharing::new(&model, delay).model()?;
        }
        if let Some(defaults) = defaults {
            model = model.with_goals(&self.left_open(defaults.goals_on(&model)))?;
        }
        ensure!(
            !(self.goals.average && self.discount.is_some_and(|discount| discount < 1.0)),
            "--average contradicts --discount: a long-run average is not discounted"
        );
        let with_budget =
            |model: Model, (name, budget): &(String, f64)| model.with_budget(name, *budget);
        self.budgets
            .iter()
            .try_fold(model.with_goals(&self.goals)?, with_budget)
    }

    /// What the other options leave standing of the goals that a policy was `solved` for.
    fn left_open(&self, mut solved: Goals) -> Goals {
        let given = &self.goals;
        if given.maximize.is_some() || given.minimize.is_some() {
            (solved.maximize, solved.minimize) = (None, None);
        }
        if given.until.is_some() || given.average {
            solved.until = None;
        }
        solved.average &=
            given.until.is_none() && self.discount.is_none() && self.horizon.is_none();
        solved.avoid.retain(|_| given.avoid.is_empty());
        solved.reach.retain(|_| given.reach.is_empty());
        solved
    }

    fn budget(&self, name: &str) -> Option<f64> {
        let given = self
            .budgets
            .iter()
            .rfind(|(cost, _)| cost == name)
            .map(|(_, budget)| *budget);
        let solved = || {
            self.defaults
                .as_ref()?
                .costs
                .iter()
                .find(|cost| cost.name == name)
        };
        given.or_else(|| solved().map(|cost| cost.budget))
    }
}
