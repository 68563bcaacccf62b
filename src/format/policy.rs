//! What every kind of policy file shares: its header, its names and its layout.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::solved_for::SolvedFor;
use super::{files, graph_file, text};
use crate::controller::{Node, OTHER_MODEL};
use crate::error::ensure;
use crate::model::{Names, limits};
use crate::{Error, Result};

/// The version of the policy formats that is read and written.
pub(super) const VERSION: u32 = 1;

/// A policy file of any kind, of which only the header has been read.
///
/// The header says what the policy was solved for, which may be needed to read its model.
#[derive(Clone, Debug)]
pub struct PolicyFile {
    path: Option<PathBuf>,
    json: String,
    header: Header,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(expecting = "a policy: an object with `format` and `version`")]
struct Header {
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
            Some('0'..='9') => Header {
                format: graph_file::FORMAT.to_owned(),
                version: VERSION.into(),
                solved_for: None,
            },
            _ => {
                return Err(Error::invalid(
                    "this is not a policy file, which is a JSON object or pomdp-solve's .pg",
                ));
            }
        };
        ensure!(
            header.version == f64::from(VERSION),
            "the policy file has version {}, and this program reads version {VERSION}",
            header.version
        );
        Ok(Self {
            path: None,
            json,
            header,
        })
    }

    /// The file's `format`, such as `pga-controller`.
    pub(super) fn format(&self) -> &str {
        &self.header.format
    }

    /// What the policy was solved for, if the file says.
    pub fn solved_for(&self) -> Option<&SolvedFor> {
        self.header.solved_for.as_ref()
    }

    pub(super) fn text(&self) -> &str {
        &self.json
    }

    /// Reads the whole file, which must have this `format`, and passes it to `convert`.
    /// Errors name the file.
    pub(super) fn body<B: DeserializeOwned, T>(
        &self,
        format: &str,
        convert: impl FnOnce(B) -> Result<T>,
    ) -> Result<T> {
        let read = || {
            ensure!(
                self.format() == format,
                "the policy's format is `{}`, where `{format}` is needed",
                text::excerpt(self.format())
            );
            convert(from_json(&self.json)?)
        };
        read().map_err(|error| self.locate(error))
    }

    /// Names the file in `error`.
    pub(super) fn locate(&self, error: Error) -> Error {
        self.path
            .iter()
            .fold(error, |error, path| error.in_file(path))
    }
}

/// Requires a policy file that is within the limits. A list takes some ten times its text in memory.
pub(super) fn check_size(content: &[u8]) -> Result<()> {
    limits::FILE_BYTES.check(content.len())?;
    let lists = content.iter().filter(|&&byte| byte == b'[').count();
    limits::POLICY_LISTS.check(lists).map(drop)
}

/// Blanks the `.0` of whole numbers, so that an index may be spelled `2.0`. Positions stay as they are.
fn without_zero_fractions(json: String) -> String {
    let mut bytes = json.into_bytes();
    let (mut at, mut quoted) = (0, false);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => quoted = !quoted,
            b'\\' if quoted => at += 1,
            b'.' if !quoted => {
                let end = at + 1 + bytes[at + 1..].iter().take_while(|&&b| b == b'0').count();
                let ends_number = |b: &u8| b.is_ascii_whitespace() || b",]}".contains(b);
                let follows_digit = bytes[..at].last().is_some_and(u8::is_ascii_digit);
                if follows_digit && end > at + 1 && bytes.get(end).is_some_and(ends_number) {
                    bytes[at..end].fill(b' ');
                }
            }
            _ => {}
        }
        at += 1;
    }
    String::from_utf8(bytes).expect("only ASCII was replaced")
}

fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        let message = error.to_string();
        let cause = message
            .rsplit_once(" at line ")
            .map_or(&*message, |(cause, _)| cause);
        Error::Invalid(format!("{cause} (column {})", error.column())).on_line(error.line())
    })
}

/// Requires that a policy's list of names, if it has one, is the model's. `kind` is in the singular.
pub(super) fn check_names(kind: &str, saved: Option<&[String]>, model: &Names) -> Result<()> {
    let Some(saved) = saved else { return Ok(()) };
    ensure!(
        saved.len() == model.len(),
        "{OTHER_MODEL}: it has {} {kind}s and the model has {}",
        saved.len(),
        model.len()
    );
    for (index, (saved, name)) in saved.iter().zip(model.iter()).enumerate() {
        ensure!(
            *saved == name,
            "{OTHER_MODEL}: its {kind} {index} is `{}` and the model's is `{name}`",
            text::excerpt(saved)
        );
    }
    Ok(())
}

/// Writes JSON with a line for each top-level field and for each object just below it, such as a node.
pub(super) fn write_json(out: &mut dyn Write, body: &impl Serialize) -> Result<()> {
    let mut serializer = serde_json::Serializer::with_formatter(&mut *out, Layout { depth: 0 });
    body.serialize(&mut serializer).map_err(io::Error::from)?;
    Ok(out.write_all(b"\n")?)
}

struct Layout {
    /// The number of open objects.
    depth: usize,
}

impl serde_json::ser::Formatter for Layout {
    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        out.write_all(if self.depth == 2 { b"\n  {" } else { b"{" })
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(b"}")
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        out.write_all(match (first, self.depth) {
            (true, _) => b"",
            (false, 1) => b",\n ",
            (false, _) => b",",
        })
    }
}

/// The highest action of `nodes`, if the file names its actions and that one is not among them.
pub(super) fn unnamed_action<'a>(
    nodes: impl IntoIterator<Item = &'a Node>,
    names: Option<&[String]>,
) -> Option<usize> {
    let choices = nodes.into_iter().flat_map(|node| &node.choices);
    let highest = choices.map(|choice| choice.action).max().unwrap_or(0);
    names
        .is_some_and(|names| highest >= names.len())
        .then_some(highest)
}
