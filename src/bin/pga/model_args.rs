//! The options of every command that reads a model.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pga_pomdp::format::{ModelOptions, SolvedFor, check_writable, read_model};
use pga_pomdp::model::Model;
use pga_pomdp::{Error, Result};

/// A model file and the changes to make to it.
#[derive(Clone, clap::Args)]
pub struct ModelArgs {
    /// The model: .pomdp, .cpomdp, .dpomdp or .pomdpx, plain or gzipped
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

    /// Override the number of steps. With no horizon it is infinite, and needs G < 1
    #[arg(long, value_name = "H", help_heading = HEADING)]
    horizon: Option<usize>,

    /// Teams: all history is shared but each agent's latest D steps [default: nothing is shared]
    #[arg(long, value_name = "D", help_heading = HEADING)]
    pub delay: Option<usize>,
}

pub const HEADING: &str = "Model options";

impl ModelArgs {
    /// Requires, before any work, that each output can be written and replaces neither the model,
    /// its costs, nor another output.
    pub fn check_outputs(&self, outputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        let mut taken: HashSet<_> = self
            .costs
            .iter()
            .chain([&self.path])
            .map(|path| resolved(path))
            .collect();
        for output in outputs {
            let output = output.as_ref();
            check_writable(output)?;
            // A device such as /dev/null may take any number of outputs.
            if !taken.insert(resolved(output)) && (output.is_file() || !output.exists()) {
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
            defaults: defaults.cloned(),
        };
        read_model(&self.path, &options)
    }
}

fn resolved(path: &Path) -> Option<PathBuf> {
    path.canonicalize()
        .or_else(|_| std::path::absolute(path))
        .ok()
}

/// Requires that none of `outputs` would replace the file `input`.
pub fn check_spared<'a>(
    input: &Path,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    match outputs
        .into_iter()
        .find(|output| output.is_file() && resolved(output) == resolved(input))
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
