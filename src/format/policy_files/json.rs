//! JSON as policy files spell it.

use std::io::{self, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::limits;
use crate::{Error, Result};

/// Requires a policy file that is within the limits. A list takes some ten times its text in memory.
pub(super) fn check_size(content: &[u8]) -> Result<()> {
    limits::FILE_BYTES.check(content.len())?;
    let lists = content.iter().filter(|&&byte| byte == b'[').count();
    limits::POLICY_LISTS.check(lists).map(drop)
}

/// Blanks the `.0` of whole numbers, so that an index may be spelled `2.0`. Positions stay as they are.
pub(super) fn without_zero_fractions(json: String) -> String {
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

pub(super) fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        let message = error.to_string();
        let cause = message
            .rsplit_once(" at line ")
            .map_or(&*message, |(cause, _)| cause);
        Error::Invalid(format!("{cause} (column {})", error.column())).on_line(error.line())
    })
}

/// Writes JSON with a line for each top-level field and for each object just below it, such as a node.
pub(super) fn write_json(out: &mut dyn Write, body: &impl Serialize) -> Result<()> {
    let mut serializer = serde_json::Serializer::with_formatter(&mut *out, JsonLayout { depth: 0 });
    body.serialize(&mut serializer).map_err(io::Error::from)?;
    Ok(out.write_all(b"\n")?)
}

struct JsonLayout {
    /// The number of open objects.
    depth: usize,
}

impl serde_json::ser::Formatter for JsonLayout {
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
