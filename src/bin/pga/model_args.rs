//! The options of every command that reads a model.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pga_pomdp::format::{ModelOptions, SolvedFor, check_writable, read_model, resolved_path};
use pga_pomdp::model::{Goals, Model};
use pga_pomdp::{Error, Result};

/// A model file and the changes to make to it.
#[derive(Clone, clap::Args)]
pub struct ModelArgs {
    /// The model: .pomdp, .cpomdp, .dpomdp, .pomdpx or .drn, plain or gzipped
    #[arg(value_name = "MODEL")]
    pub path: PathBuf,

    /// A file of `budget:` and `C:` lines, kept beside an unchanged model
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    costs: Option<PathBuf>,

    /// Add the cost `low-reward`: 1 wherever the expected reward is below T
    #[arg(long, value_name = "T", allow_hyphen_values = true, help_heading = HEADING)]
    cost_below: Option<f64>,

    /// Set or override a budget; `inf` only tracks the cost. Repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_budget, help_heading = HEADING)]
    pub budget: Vec<(String, f64)>,

    /// Override the discount
    #[arg(long, value_name = "G", allow_negative_numbers = true, help_heading = HEADING)]
    discount: Option<f64>,

    /// Override the number of steps. With no horizon it is infinite
    #[arg(long, value_name = "H", help_heading = HEADING)]
    horizon: Option<usize>,

    /// An episode ends on entering one of these states. Separate them by commas; `*` stands for any text
    #[arg(long, value_name = "STATES", help_heading = GOALS)]
    until: Option<String>,

    /// The objective, in place of the model's reward: the name of a cost, or reach:STATES
    #[arg(long, visible_alias = "maximise", value_name = "WHAT", help_heading = GOALS)]
    maximize: Option<String>,

    /// The same, to be made small
    #[arg(long, visible_alias = "minimise", value_name = "WHAT", help_heading = GOALS)]
    minimize: Option<String>,

    /// The probability of ever entering these states must be at least P. Repeatable
    #[arg(long, value_name = "STATES=P", value_parser = parse_limit, help_heading = GOALS)]
    reach: Vec<(String, f64)>,

    /// The probability of ever entering these states must be at most P. Repeatable
    #[arg(long, value_name = "STATES=P", value_parser = parse_limit, help_heading = GOALS)]
    avoid: Vec<(String, f64)>,

    /// The value and the costs are long-run averages per step, and budgets limit those
    #[arg(long, help_heading = GOALS)]
    average: bool,

    /// Give a cost its own discount, which may be 1. Repeatable
    #[arg(long, value_name = "NAME=G", value_parser = parse_budget, help_heading = GOALS)]
    cost_discount: Vec<(String, f64)>,

    /// Teams: all history is shared but each agent's latest D steps [default: nothing is shared]
    #[arg(long, value_name = "D", help_heading = HEADING)]
    pub delay: Option<usize>,
}

pub const HEADING: &str = "Model options";
const GOALS: &str = "What to optimise";

impl ModelArgs {
    /// Requires, before any work, that each output can be written and replaces neither the model,
    /// its costs, nor another output.
    pub fn check_outputs(&self, outputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        let mut taken: HashSet<_> = self
            .costs
            .iter()
            .chain([&self.path])
            .map(resolved_path)
            .collect();
        for output in outputs {
            let output = output.as_ref();
            check_writable(output)?;
            // A device such as /dev/null may take any number of outputs.
            if !taken.insert(resolved_path(output)) && (output.is_file() || !output.exists()) {
                let cause =
                    "this is also the model, its costs or another output; choose another name";
                return Err(Error::invalid(cause).in_file(output));
            }
        }
        Ok(())
    }

    /// Reads the model and applies the options.
    pub fn read(&self) -> Result<Model> {
        self.read_with_defaults(None)
    }

    /// The same, taking what the options leave open from what a policy was solved for.
    pub fn read_with_defaults(&self, defaults: Option<&SolvedFor>) -> Result<Model> {
        let options = ModelOptions {
            costs: self.costs.clone(),
            cost_below: self.cost_below,
            budgets: self.budget.clone(),
            discount: self.discount,
            horizon: self.horizon,
            delay: self.delay,
            goals: Goals {
                until: self.until.clone(),
                maximize: self.maximize.clone(),
                minimize: self.minimize.clone(),
                reach: self.reach.clone(),
                avoid: self.avoid.clone(),
                average: self.average,
                cost_discounts: self.cost_discount.clone(),
            },
            defaults: defaults.cloned(),
        };
        read_model(&self.path, &options)
    }
}

/// Requires that none of `outputs` would replace the file `input`.
pub fn check_spared<'a>(
    input: &Path,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    match outputs
        .into_iter()
        .find(|output| output.is_file() && resolved_path(output) == resolved_path(input))
    {
        Some(output) => {
            Err(Error::invalid("this is also an input; choose another name").in_file(output))
        }
        None => Ok(()),
    }
}

/// Parses `NAME=VALUE`.
pub fn parse_budget(text: &str) -> std::result::Result<(String, f64), String> {
    let (name, value) = text
        .rsplit_once('=')
        .ok_or("expected NAME=VALUE, as in fuel=12.5")?;
    let value = value
        .trim()
        .parse()
        .map_err(|_| format!("`{value}` is not a number"))?;
    Ok((name.trim().to_owned(), value))
}

fn parse_limit(text: &str) -> std::result::Result<(String, f64), &'static str> {
    parse_budget(text).map_err(|_| "expected states and a probability, as in crash,fall=0.01")
}
