//! An XML file as a tree of elements that know their lines.

use std::borrow::Cow;
use std::fmt::Display;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::error::ensure;
use crate::format::text::excerpt;
use crate::model::{limits, unknown_name};
use crate::{Error, Result};

/// An element. Names of elements and attributes match in any case.
#[derive(Debug, Default)]
pub(super) struct Element {
    name: String,
    attributes: Vec<(String, String)>,
    pub text: String,
    pub children: Vec<Element>,
    pub line: usize,
}

impl Element {
    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim())
    }

    pub fn required_attribute(&self, name: &str) -> Result<&str> {
        self.attribute(name)
            .ok_or_else(|| self.error(format!("<{}> lacks the attribute `{name}`", self.name)))
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &Element> {
        self.children.iter().filter(move |child| child.is(name))
    }

    /// The child of this name, of which there may not be two.
    pub fn optional(&self, name: &str) -> Result<Option<&Element>> {
        let mut found = self.all(name);
        match (found.next(), found.next()) {
            (_, Some(second)) => {
                Err(second.error(format!("<{}> has a second <{name}>", self.name)))
            }
            (first, None) => Ok(first),
        }
    }

    pub fn required(&self, name: &str) -> Result<&Element> {
        self.optional(name)?
            .ok_or_else(|| self.error(format!("<{}> lacks <{name}>", self.name)))
    }

    /// Refuses other children than `known`, so that nothing is silently left unread.
    pub fn allow_only(&self, known: &[&str]) -> Result<()> {
        match self
            .children
            .iter()
            .find(|child| !known.iter().any(|name| child.is(name)))
        {
            Some(child) => Err(child.error(format!(
                "in <{}>: {}",
                self.name,
                unknown_name("element", &child.name, known)
            ))),
            None => Ok(()),
        }
    }

    /// The words of an element that holds only text.
    pub fn words(&self) -> Result<std::str::SplitWhitespace<'_>> {
        self.allow_only(&[])?;
        Ok(self.text.split_whitespace())
    }

    pub fn error(&self, message: String) -> Error {
        Error::Invalid(message).on_line(self.line)
    }

    fn open(tag: &BytesStart, line: usize) -> Result<Self> {
        let string = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let mut attributes = Vec::new();
        for attribute in tag.attributes().take(limits::VARIABLES.most) {
            let attribute = attribute.map_err(malformed)?;
            // Not `unescape_value`, which vanishes if any other crate turns on the feature `encoding`.
            let value = string(&attribute.value);
            let value = unescape(&value).map_err(malformed)?;
            attributes.push((string(attribute.key.as_ref()), value.into_owned()));
        }
        Ok(Self {
            name: excerpt(&string(tag.local_name().as_ref())),
            attributes,
            line,
            ..Self::default()
        })
    }
}

fn malformed(cause: impl Display) -> Error {
    Error::Invalid(format!("the XML is malformed: {cause}"))
}

/// Decodes by the file's byte-order mark or declaration, as XML prescribes.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let declared = match Reader::from_reader(bytes).read_event() {
        Ok(Event::Decl(declaration)) => declaration
            .encoding()
            .and_then(|label| encoding_rs::Encoding::for_label(&label.ok()?)),
        _ => None,
    };
    declared
        .map_or(encoding_rs::UTF_8, |encoding| encoding.output_encoding())
        .decode(bytes)
        .0
}

/// Parses a file into an unnamed element, whose children are those at the top level.
pub(super) fn parse(bytes: &[u8]) -> Result<Element> {
    let text = decode(bytes);
    let mut reader = Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    let mut tree = Tree {
        current: Element {
            name: "file".to_owned(),
            ..Element::default()
        },
        ..Tree::default()
    };
    let (mut line, mut counted) = (1, 0);
    loop {
        let position = (reader.buffer_position() as usize).clamp(counted, text.len());
        line += count_lines(&text.as_bytes()[counted..position]);
        counted = position;
        match reader.read_event().map_err(malformed) {
            Ok(Event::Eof) => break,
            event => event
                .and_then(|event| tree.add(event, line))
                .map_err(|error| error.on_line(line))?,
        }
    }
    if !tree.ancestors.is_empty() {
        return Err(tree
            .current
            .error(format!("the file ends inside this <{}>", tree.current.name)));
    }
    Ok(tree.current)
}

fn count_lines(bytes: &[u8]) -> usize {
    let ends_line =
        |&i: &usize| bytes[i] == b'\n' || bytes[i] == b'\r' && bytes.get(i + 1) != Some(&b'\n');
    (0..bytes.len()).filter(ends_line).count()
}

#[derive(Default)]
struct Tree {
    current: Element,
    ancestors: Vec<Element>,
    elements: usize,
}

impl Tree {
    fn add(&mut self, event: Event, line: usize) -> Result<()> {
        match event {
            Event::Start(tag) => {
                limits::XML_DEPTH.check(self.ancestors.len() + 1)?;
                self.elements = limits::XML_ELEMENTS.check(self.elements + 1)?;
                self.ancestors.push(std::mem::replace(
                    &mut self.current,
                    Element::open(&tag, line)?,
                ));
            }
            Event::End(_) => {
                let parent = self.ancestors.pop();
                ensure!(
                    parent.is_some(),
                    "the XML is malformed: this end tag closes nothing"
                );
                let mut closed = std::mem::replace(&mut self.current, parent.unwrap_or_default());
                closed.children.shrink_to_fit();
                self.current.children.push(closed);
            }
            Event::Text(text) => self.current.text += &text.decode().map_err(malformed)?,
            Event::CData(text) => self.current.text += &text.decode().map_err(malformed)?,
            Event::GeneralRef(name) => {
                let reference = format!("&{};", name.decode().map_err(malformed)?);
                self.current.text += &unescape(&reference).map_err(malformed)?;
            }
            _ => {}
        }
        Ok(())
    }
}
