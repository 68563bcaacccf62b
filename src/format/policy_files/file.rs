//! Opening and saving a policy file of any kind.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::controller::{self, ControllerBody};
use super::json::{check_size, from_json, without_zero_fractions, write_json};
use super::saved::SavedPolicy;
use super::team::{self, TeamBody};
use crate::error::ensure;
use crate::format::solved_for::SolvedFor;
use crate::format::{files, graph_file, text};
use crate::model::Model;
use crate::task::Policy;
use crate::team::{Automata, Automaton};
use crate::{Error, Result};

const AUTOMATA: &str = "pga-automata";

/// A policy file of any kind, of which only the header has been read.
///
/// The header says what the policy was solved for, which may be needed to read its model.
#[derive(Clone, Debug)]
pub struct PolicyFile {
    path: Option<PathBuf>,
    json: String,
    header: FileHeader,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(expecting = "a policy: an object with `format` and `version`")]
struct FileHeader {
    format: String,
    version: f64,
    solved_for: Option<SolvedFor>,
}

impl PolicyFile {
    /// Opens a policy file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = Self::parse(files::read_bytes(path)?).map_err(|error| error.in_file(path))?;
        Ok(Self {
            path: Some(path.to_owned()),
            ..file
        })
    }

    /// Opens the content of a policy file.
    pub fn parse(content: impl AsRef<[u8]>) -> Result<Self> {
        check_size(content.as_ref())?;
        let mut json = text::decode(content.as_ref()).into_owned();
        let header = match json.trim_start().chars().next() {
            Some('{') => {
                json = without_zero_fractions(json);
                from_json(&json)?
            }
            Some('0'..='9') => FileHeader {
                format: graph_file::FORMAT.to_owned(),
                version: 1.0,
                solved_for: None,
            },
            _ => {
                return Err(Error::invalid(
                    "this is not a policy file, which is a JSON object or pomdp-solve's .pg",
                ));
            }
        };
        let (known, listed): (&[f64], _) = match &*header.format {
            AUTOMATA => (&[1.0], "version 1"),
            _ => (&[1.0, 2.0], "versions 1 and 2"),
        };
        ensure!(
            known.contains(&header.version),
            "the policy file has version {}, and this program reads {listed}",
            header.version
        );
        Ok(Self {
            path: None,
            json,
            header,
        })
    }

    /// What the policy was solved for, if the file says.
    pub fn solved_for(&self) -> Option<&SolvedFor> {
        self.header.solved_for.as_ref()
    }

    /// Reads the policy with its names, for use without a model.
    pub fn saved(&self) -> Result<SavedPolicy> {
        self.saved_with(None)
    }

    /// Reads a policy of any kind, pomdp-solve's `.pg` included, and checks it against `model`.
    pub fn policy(&self, model: &Model) -> Result<Policy> {
        let policy = match &*self.header.format {
            graph_file::FORMAT => graph_file::parse(&self.json, model).map(Policy::Single),
            _ => self.saved_with(Some(model))?.into_policy_for(model),
        };
        policy.map_err(|error| self.locate(error))
    }

    /// The same with its names, which for a `.pg` file are the model's.
    pub fn saved_for(&self, model: &Model) -> Result<SavedPolicy> {
        if self.header.format == graph_file::FORMAT {
            return SavedPolicy::new(model, self.policy(model)?);
        }
        let saved = self.saved_with(Some(model))?;
        saved.for_model(model).map_err(|error| self.locate(error))?;
        Ok(saved)
    }

    /// Reads a `pga-automata` file, which holds a private compression for `model`.
    pub fn automata(&self, model: &Model) -> Result<Automata> {
        #[derive(Deserialize)]
        struct AutomataBody {
            agents: Vec<Automaton>,
        }
        self.body(AUTOMATA, |body: AutomataBody| {
            Automata::new(model, body.agents)
        })
    }

    /// The `model` only supplies the number of observations, which a file of version 2 need not give.
    fn saved_with(&self, model: Option<&Model>) -> Result<SavedPolicy> {
        let version = self.header.version as u32;
        let mut saved = match &*self.header.format {
            team::FORMAT => self.body(team::FORMAT, |body: TeamBody| body.saved(version))?,
            _ => self.body(controller::FORMAT, |body: ControllerBody| {
                body.saved(version, model.map(Model::observations))
            })?,
        };
        saved.policy = saved
            .policy
            .with_horizon(self.solved_for().and_then(|solved| solved.horizon));
        Ok(saved)
    }

    /// Reads the whole file, which must have this `format`, and passes it to `convert`.
    /// Errors name the file.
    fn body<B: DeserializeOwned, T>(
        &self,
        format: &str,
        convert: impl FnOnce(B) -> Result<T>,
    ) -> Result<T> {
        let read = || {
            ensure!(
                self.header.format == format,
                "the policy's format is `{}`, where `{format}` is needed",
                text::excerpt(&self.header.format)
            );
            convert(from_json(&self.json)?)
        };
        read().map_err(|error| self.locate(error))
    }

    /// Names the file in `error`.
    fn locate(&self, error: Error) -> Error {
        self.path
            .iter()
            .fold(error, |error, path| error.in_file(path))
    }
}

impl SavedPolicy {
    /// Saves the file, whole or not at all.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        files::write_text(path, &self.to_json()?)
    }

    /// The text of the file: of version 1 if its `next` lists hold at most a million distributions, and
    /// otherwise of version 2. One that would be too large to read back is refused.
    pub fn to_json(&self) -> Result<String> {
        let json = text::written(|out| match &self.policy {
            Policy::Single(own) => write_json(out, &ControllerBody::new(self, own)),
            Policy::Team(team) => write_json(out, &TeamBody::new(self, team)?),
        })?;
        check_size(json.as_bytes()).map(|()| json)
    }
}
