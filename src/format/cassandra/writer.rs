//! Writing a model so that it reads back the same.

use std::io::Write;
use std::path::Path;

use nalgebra_sparse::CsrMatrix;

use super::payoff_entries::{disjoint_entries, entries};
use super::spelling::{Number, declaration, goal_word, joint_references, pick, references, word};
use crate::Result;
use crate::format::files::write_readable;
use crate::format::text;
use crate::model::{Agent, Model, Names, Objective, Sense, Steps, row};

/// Saves a model as a `.cpomdp`, or as a `.dpomdp` if it has several agents.
pub fn write_model(model: &Model, path: impl AsRef<Path>) -> Result<()> {
    write_readable(path.as_ref(), |out| Writer::new(model, out)?.model())
}

/// The text that [`write_model`] saves.
pub fn model_to_string(model: &Model) -> Result<String> {
    text::written(|out| Writer::new(model, out)?.model())
}

struct Writer<'a> {
    model: &'a Model,
    out: &'a mut dyn Write,
    states: Vec<String>,
    actions: Vec<String>,
    observations: Vec<String>,
    team: bool,
}

impl<'a> Writer<'a> {
    fn new(model: &'a Model, out: &'a mut dyn Write) -> Result<Self> {
        Ok(Self {
            states: references(model.state_names())?,
            actions: joint_references(model.agents(), |agent| &agent.actions)?,
            observations: joint_references(model.agents(), |agent| &agent.observations)?,
            team: model.agents().len() > 1,
            model,
            out,
        })
    }

    fn model(&mut self) -> Result<()> {
        let model = self.model;
        self.header()?;
        self.matrices("T", Model::transition, true)?;
        self.matrices("O", Model::observation, false)?;
        match self.team {
            true => self.payoff("R:", &disjoint_entries(model)?)?,
            false => self.payoff("R:", &entries(model.own_reward())?)?,
        }
        for cost in model.costs() {
            let name = word(&cost.name)?;
            write!(self.out, "\nbudget: {name} {}", Number(cost.budget))?;
            self.payoff(&format!("C: {name} :"), &entries(&cost.payoff)?)?;
        }
        self.goals()
    }

    /// The named sets of states and what to optimise, in statements of our own.
    fn goals(&mut self) -> Result<()> {
        for label in self.model.labels() {
            self.with_states(&format!("state-set: {}", word(&label.name)?), &label.states)?;
        }
        let goals = self.model.goals();
        for (keyword, text) in [
            ("until", goals.until),
            ("maximize", goals.maximize),
            ("minimize", goals.minimize),
        ] {
            if let Some(text) = text {
                writeln!(self.out, "{keyword}: {}", goal_word(&text)?)?;
            }
        }
        for (keyword, list) in [
            ("avoid", goals.avoid),
            ("reach", goals.reach),
            ("cost-discount", goals.cost_discounts),
        ] {
            for (text, number) in list {
                writeln!(
                    self.out,
                    "{keyword}: {} {}",
                    goal_word(&text)?,
                    Number(number)
                )?;
            }
        }
        if goals.average {
            writeln!(self.out, "average: yes")?;
        }
        Ok(())
    }

    /// The declarations, in the order that other programs require of each dialect.
    fn header(&mut self) -> Result<()> {
        let (model, agents) = (self.model, self.model.agents());
        if self.team {
            let (named, counted) = (
                Names::from_iter(agents.iter().map(|a| &a.name)),
                Names::from(agents.len()),
            );
            writeln!(
                self.out,
                "agents: {}",
                declaration(if named == counted { &counted } else { &named })?
            )?;
        }
        if let Some(discount) = model.stated_discount() {
            writeln!(self.out, "discount: {}", Number(discount))?;
        }
        if let Some(horizon) = model.horizon() {
            writeln!(self.out, "horizon: {horizon}")?;
        }
        let values = match (model.own_sense(), model.objective()) {
            (Sense::Cost, _) => "cost",
            (Sense::Reward, Objective::Unstated) => "none",
            (Sense::Reward, _) => "reward",
        };
        writeln!(self.out, "values: {values}")?;
        writeln!(self.out, "states: {}", declaration(model.state_names())?)?;
        if self.team {
            self.start()?;
        }
        self.by_agent("actions", |agent| &agent.actions)?;
        self.by_agent("observations", |agent| &agent.observations)?;
        if !self.team {
            self.start()?;
        }
        self.first_observations()
    }

    fn by_agent(&mut self, keyword: &str, set: fn(&Agent) -> &Names) -> Result<()> {
        write!(self.out, "{keyword}:{}", if self.team { "\n" } else { " " })?;
        for agent in self.model.agents() {
            writeln!(self.out, "{}", declaration(set(agent))?)?;
        }
        Ok(())
    }

    fn start(&mut self) -> Result<()> {
        let start = self.model.start();
        let possible: Vec<usize> = (0..start.len())
            .filter(|&state| start[state] > 0.0)
            .collect();
        if possible
            .iter()
            .all(|&state| start[state] == 1.0 / possible.len() as f64)
        {
            if possible.len() == start.len() && self.model.state_names().index("uniform").is_none()
            {
                return Ok(writeln!(self.out, "start:\nuniform")?);
            }
            return self.with_states("start include:", &possible);
        }
        let numbers: Vec<String> = start.iter().map(|&p| Number(p).to_string()).collect();
        Ok(writeln!(self.out, "start:\n{}", numbers.join(" "))?)
    }

    /// A single first observation tells nothing, and leaving it out keeps the file plain.
    fn first_observations(&mut self) -> Result<()> {
        let observations = self.model.first_observations();
        for first in observations.iter().filter(|_| observations.len() > 1) {
            self.with_states(
                &format!("first-observation: {}", word(&first.name)?),
                &first.states,
            )?;
        }
        Ok(())
    }

    fn with_states(&mut self, lead: &str, states: &[usize]) -> Result<()> {
        let words: Vec<&str> = states.iter().map(|&state| &*self.states[state]).collect();
        Ok(writeln!(self.out, "{lead} {}", words.join(" "))?)
    }

    fn matrices(
        &mut self,
        keyword: &str,
        matrix: fn(&Model, usize) -> &CsrMatrix<f64>,
        square: bool,
    ) -> Result<()> {
        let model = self.model;
        let columns = if square {
            &self.states
        } else {
            &self.observations
        };
        let colon = self.colon();
        let shared = (1..model.actions()).all(|action| matrix(model, action) == matrix(model, 0));
        writeln!(self.out)?;
        for (index, action) in
            self.actions
                .iter()
                .enumerate()
                .take(if shared { 1 } else { usize::MAX })
        {
            let (action, matrix) = (if shared { "*" } else { action }, matrix(model, index));
            if square
                && matrix
                    .triplet_iter()
                    .all(|(row, column, &p)| row == column && p == 1.0)
            {
                writeln!(self.out, "{keyword}: {action}{colon}\nidentity")?;
                continue;
            }
            for (index, state) in self.states.iter().enumerate() {
                let cells = row(matrix, index);
                if 2 * cells.len() > columns.len() + 8 {
                    writeln!(self.out, "{keyword}: {action} : {state}{colon}")?;
                    write_dense(self.out, cells, columns.len())?;
                    continue;
                }
                for (column, p) in cells {
                    writeln!(
                        self.out,
                        "{keyword}: {action} : {state} : {}{colon} {}",
                        columns[column],
                        Number(p)
                    )?;
                }
            }
        }
        Ok(())
    }

    fn payoff(&mut self, lead: &str, entries: &[(Steps, f64)]) -> Result<()> {
        let colon = self.colon();
        writeln!(self.out)?;
        for &(steps, value) in entries {
            let (action, observation) = (
                pick(&self.actions, steps.action),
                pick(&self.observations, steps.observation),
            );
            let (state, next) = (
                pick(&self.states, steps.state),
                pick(&self.states, steps.next),
            );
            writeln!(
                self.out,
                "{lead} {action} : {state} : {next} : {observation}{colon} {}",
                Number(value)
            )?;
        }
        Ok(())
    }

    /// What stands between the last field and the values.
    fn colon(&self) -> &'static str {
        if self.team { " :" } else { "" }
    }
}

fn write_dense(
    out: &mut dyn Write,
    cells: impl Iterator<Item = (usize, f64)>,
    columns: usize,
) -> Result<()> {
    let mut cells = cells.peekable();
    for column in 0..columns {
        let value = cells
            .next_if(|cell| cell.0 == column)
            .map_or(0.0, |cell| cell.1);
        write!(
            out,
            "{}{}",
            Number(value),
            if column + 1 < columns { ' ' } else { '\n' }
        )?;
    }
    Ok(())
}
