//! `budget:` and `C:` statements, and the goals that may name those costs, gathered from a model file and a costs file.

use std::path::Path;

use super::entries::Entries;
use super::lexer::{Keyword, Lexer};
use super::{goals, header};
use crate::error::ensure;
use crate::format::text;
use crate::model::{CostRules, Goals, Model, Rules, Spaces, check_new_cost, limits, unknown_name};
use crate::{Error, Place, Result};

/// The costs that have been mentioned so far. A `C:` may come before its `budget:`.
#[derive(Debug, Default)]
pub(crate) struct Costs {
    costs: Vec<Mentioned>,
    /// Each statement of a goal, with its place.
    goals: Vec<(Goals, Place)>,
}

#[derive(Debug)]
struct Mentioned {
    name: String,
    budget: Option<f64>,
    /// `None` until there is a `C:`.
    rules: Option<Rules>,
    /// Where it was first mentioned.
    place: Place,
}

impl Costs {
    /// Reads what follows `budget:`.
    pub(super) fn read_budget(&mut self, lexer: &mut Lexer, spaces: &Spaces) -> Result<()> {
        const FORM: &str =
            "`budget:` needs the name of a cost and a number, as in `budget: fuel 12.5`";
        ensure!(
            !lexer.at_line_end() || lexer.words().next().is_some(),
            "{FORM}"
        );
        let cost = self.read_name(lexer, spaces)?;
        lexer.colon();
        ensure!(lexer.words().next().is_some(), "{FORM}");
        let word = lexer.only_word(Keyword::Budget)?;
        ensure!(
            cost.budget.is_none(),
            "the cost `{}` is declared twice; --budget overrides a limit",
            cost.name
        );
        let tracked = text::float(word) == Some(f64::INFINITY);
        cost.budget = Some(if tracked {
            f64::INFINITY
        } else {
            text::number(word)?
        });
        Ok(())
    }

    /// Reads what follows `C:`.
    pub(super) fn read_entry(&mut self, lexer: &mut Lexer, entries: &mut Entries) -> Result<()> {
        let cost = self.read_name(lexer, &entries.spaces)?;
        ensure!(
            lexer.colon(),
            "a colon must follow the name of the cost, as in `C: fuel : move : * : * : * 1`"
        );
        entries.payoff(lexer, cost.rules.get_or_insert_default())
    }

    /// Reads what follows the `keyword` of a goal.
    pub(super) fn read_goal(&mut self, keyword: Keyword, lexer: &mut Lexer) -> Result<()> {
        limits::COSTS.check(self.goals.len())?;
        let place = on_line(lexer.line());
        self.goals.push((goals::read(keyword, lexer)?, place));
        Ok(())
    }

    fn read_name(&mut self, lexer: &mut Lexer, spaces: &Spaces) -> Result<&mut Mentioned> {
        let word = lexer
            .any_word()
            .ok_or_else(|| Error::invalid("the name of a cost is missing"))?;
        let index = self.costs.iter().position(|cost| cost.name == word.text);
        let index = index.unwrap_or(self.costs.len());
        if index == self.costs.len() {
            let name = header::name(word)?.to_owned();
            check_new_cost(
                &name,
                0.0,
                self.costs.iter().map(|cost| &*cost.name),
                spaces,
            )?;
            self.costs.push(Mentioned {
                name,
                budget: None,
                rules: None,
                place: on_line(word.line),
            });
        }
        Ok(&mut self.costs[index])
    }

    /// The number of costs.
    pub(super) fn len(&self) -> usize {
        self.costs.len()
    }

    /// Names the file of the costs that were first mentioned since the last call.
    pub fn came_from(&mut self, file: &Path) {
        let costs = self.costs.iter_mut().map(|cost| &mut cost.place);
        for place in costs.chain(self.goals.iter_mut().map(|goal| &mut goal.1)) {
            place.file.get_or_insert_with(|| file.to_owned());
        }
    }

    /// Removes the cost `name` if it has a budget and no entries, and returns that budget.
    pub fn take_bare_budget(&mut self, name: &str) -> Option<f64> {
        let index = self
            .costs
            .iter()
            .position(|cost| cost.name == name && cost.rules.is_none())?;
        self.costs.remove(index).budget
    }

    /// Adds the costs and goals to `model`. `given` supplies the budgets that override those of the files.
    pub fn add_to(self, mut model: Model, given: impl Fn(&str) -> Option<f64>) -> Result<Model> {
        model.check_room_for(self.len())?;
        let declared = self.costs.iter().filter(|cost| cost.budget.is_some());
        let declared: Vec<String> = declared.map(|cost| cost.name.clone()).collect();
        for Mentioned {
            name,
            budget,
            rules,
            place,
        } in self.costs
        {
            let Some(budget) = given(&name).or(budget) else {
                let unknown = unknown_name("cost", &name, &declared);
                let message =
                    format!("{unknown}; a cost is declared by its budget: `budget: {name} VALUE`");
                return Err(at(place, Error::Invalid(message)));
            };
            let rules = rules.unwrap_or_default();
            model = model
                .with_cost_rules(CostRules {
                    name,
                    budget,
                    rules,
                })
                .map_err(|error| at(place, error))?;
        }
        (self.goals.into_iter()).try_fold(model, |model, (goals, place)| {
            model.with_goals(&goals).map_err(|error| at(place, error))
        })
    }
}

fn on_line(line: usize) -> Place {
    Place {
        file: None,
        line: Some(line),
    }
}

fn at(place: Place, error: Error) -> Error {
    let error = error.on_line(place.line.unwrap_or(0));
    place
        .file
        .iter()
        .fold(error, |error, file| error.in_file(file))
}
