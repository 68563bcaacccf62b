//! A fleet's plan: a folder with an ordinary policy file for each member.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::file::PolicyFile;
use super::saved::SavedPolicy;
use crate::error::ensure;
use crate::format::files::{cannot_write, check_writable, resolved_path};
use crate::format::solved_for::SolvedFor;
use crate::task::fleet::{Fleet, FleetSolution};
use crate::{Error, Result};

impl SavedPolicy {
    /// Each member's policy with what it was solved for. `delay` is the one that the models were made with.
    pub fn of_fleet(
        fleet: &Fleet,
        solution: &FleetSolution,
        delay: Option<usize>,
    ) -> Result<Vec<Self>> {
        let members = fleet
            .members()
            .iter()
            .zip(&solution.policies)
            .zip(&solution.report.members);
        let mut saved = Vec::new();
        for ((member, policy), report) in members {
            let solved_for = SolvedFor {
                delay,
                costs: report.costs.clone(),
                ..SolvedFor::new(&member.model, report.value, [])
            };
            saved.push(Self::new(&member.model, policy.clone())?.with_solved_for(solved_for));
        }
        Ok(saved)
    }
}

/// The file in `folder` of the member at `index`: `0.json`, `1.json` and so on.
pub fn member_path(folder: impl AsRef<Path>, index: usize) -> PathBuf {
    folder.as_ref().join(format!("{index}.json"))
}

/// Fails if [`write_policies`] could not save so many `members` in `folder`, and changes nothing.
pub fn check_folder(folder: impl AsRef<Path>, members: usize) -> Result<()> {
    let folder = folder.as_ref();
    let check = || {
        let target = resolved_path(folder);
        ensure!(
            target.is_dir() || !target.exists(),
            "cannot write the plan: this is a file, and a folder is needed"
        );
        match target.is_dir() {
            true => (0..members).try_for_each(|index| check_writable(member_path(folder, index))),
            false => check_writable(target),
        }
    };
    check().map_err(|error| error.in_file(folder))
}

/// Saves a plan, whole or not at all: every file is complete on disk before the first takes its place.
///
/// A new `folder` appears in one step. In one that exists, other files stay, but for the further
/// policies of an earlier plan with more members.
pub fn write_policies(folder: impl AsRef<Path>, policies: &[SavedPolicy]) -> Result<()> {
    let folder = folder.as_ref();
    check_folder(folder, policies.len())?;
    let write = || {
        let target = resolved_path(folder);
        let exists = target.is_dir();
        let beside = if exists {
            &target
        } else {
            target.parent().unwrap_or(&target)
        };
        let temporary = tempfile::Builder::new()
            .prefix(".pga-")
            .tempdir_in(beside)?;
        // Unlike the temporary folder, this one has the usual permissions.
        let staged = temporary.path().join("plan");
        fs::create_dir(&staged)?;
        for (index, policy) in policies.iter().enumerate() {
            let mut file = fs::File::create(member_path(&staged, index))?;
            file.write_all(policy.to_json()?.as_bytes())?;
            file.sync_all()?;
        }
        if !exists {
            return Ok(fs::rename(staged, target)?);
        }
        for index in 0..policies.len() {
            fs::rename(member_path(&staged, index), member_path(&target, index))?;
        }
        let further = (policies.len()..).map(|index| member_path(&target, index));
        let is_policy =
            |path: &PathBuf| PolicyFile::read(path).and_then(|file| file.saved()).is_ok();
        Ok(further
            .take_while(is_policy)
            .try_for_each(fs::remove_file)?)
    };
    write().map_err(|error: Error| cannot_write(error, folder))
}
