//! Reading a model as a task, alone or with a policy.

use std::path::Path;

use pga_pomdp::Result;
use pga_pomdp::format::PolicyFile;
use pga_pomdp::task::{Policy, Task};

use crate::model_args::ModelArgs;

/// The model of a command that solves it or runs a policy on it.
#[derive(Clone, clap::Args)]
pub struct TaskArgs {
    #[command(flatten)]
    pub model: ModelArgs,
}

impl TaskArgs {
    /// Reads the model and applies the options.
    pub fn read(&self) -> Result<Task> {
        self.model.read().map(Task::new)
    }

    /// Reads a policy too, and takes what the options leave open from what it was solved for.
    pub fn read_with_policy(&self, path: &Path) -> Result<(Task, Policy)> {
        let file = PolicyFile::read(path)?;
        let model = self.model.read_with_defaults(file.solved_for())?;
        let policy = file.policy(&model)?;
        Ok((Task::new(model), policy))
    }
}
