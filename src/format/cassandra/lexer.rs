//! Words, colons and keywords.
//!
//! `T`, `O`, `R` and `C` are also legal names, so a keyword is recognised by its place: it is the word
//! before a colon where a statement can begin.

use std::fmt;

use crate::format::text::{self, excerpt};
use crate::model::unknown_name;
use crate::{Error, Result};

/// What a statement begins with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keyword {
    Transition,
    Observation,
    Reward,
    Cost,
    Budget,
    Agents,
    Discount,
    Horizon,
    Values,
    States,
    Actions,
    Observations,
    Start,
    StartInclude,
    StartExclude,
    FirstObservation,
    StateSet,
    Until,
    Maximize,
    Minimize,
    Reach,
    Avoid,
    Average,
    CostDiscount,
}

/// Each keyword's spelling, in the order of their declaration.
const KEYWORDS: [(&str, Keyword); 24] = [
    ("T", Keyword::Transition),
    ("O", Keyword::Observation),
    ("R", Keyword::Reward),
    ("C", Keyword::Cost),
    ("budget", Keyword::Budget),
    ("agents", Keyword::Agents),
    ("discount", Keyword::Discount),
    ("horizon", Keyword::Horizon),
    ("values", Keyword::Values),
    ("states", Keyword::States),
    ("actions", Keyword::Actions),
    ("observations", Keyword::Observations),
    ("start", Keyword::Start),
    ("start include", Keyword::StartInclude),
    ("start exclude", Keyword::StartExclude),
    ("first-observation", Keyword::FirstObservation),
    ("state-set", Keyword::StateSet),
    ("until", Keyword::Until),
    ("maximize", Keyword::Maximize),
    ("minimize", Keyword::Minimize),
    ("reach", Keyword::Reach),
    ("avoid", Keyword::Avoid),
    ("average", Keyword::Average),
    ("cost-discount", Keyword::CostDiscount),
];

impl Keyword {
    fn spelled(word: &str) -> Option<Self> {
        KEYWORDS
            .iter()
            .find(|(spelling, _)| spelling.eq_ignore_ascii_case(word))
            .map(|entry| entry.1)
    }

    /// Whether the statement says what to optimise.
    pub fn is_goal(self) -> bool {
        matches!(
            self,
            Self::Until
                | Self::Maximize
                | Self::Minimize
                | Self::Reach
                | Self::Avoid
                | Self::Average
                | Self::CostDiscount
        )
    }

    /// Whether the statement sets probabilities or payoffs.
    pub fn is_entry(self) -> bool {
        matches!(
            self,
            Self::Transition | Self::Observation | Self::Reward | Self::Cost
        )
    }
}

impl fmt::Display for Keyword {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:", KEYWORDS[*self as usize].0)
    }
}

/// A run of text between spaces and colons, or between double quotes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Word<'a> {
    pub text: &'a str,
    pub line: usize,
    pub quoted: bool,
}

impl Word<'_> {
    /// Whether this is `keyword`, in any case.
    pub fn is(&self, keyword: &str) -> bool {
        self.text.eq_ignore_ascii_case(keyword)
    }

    pub fn number(&self) -> Result<f64> {
        text::number(self.text).map_err(|error| error.on_line(self.line))
    }

    pub fn payoff(&self) -> Result<f64> {
        text::payoff(self.text).map_err(|error| error.on_line(self.line))
    }

    pub fn error(&self, message: String) -> Error {
        Error::Invalid(message).on_line(self.line)
    }
}

/// A position in the text, always at a word, a colon or the end. Copy it to look ahead.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lexer<'a> {
    rest: &'a str,
    /// The line on which `rest` begins.
    next_line: usize,
    /// The line of what was last taken.
    line: usize,
}

/// Whether `letter` separates words. Editors leave byte-order marks and end-of-file marks inside files.
pub(super) fn is_space(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}' | '\u{1a}')
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut lexer = Self {
            rest: text,
            next_line: 1,
            line: 1,
        };
        lexer.advance(0);
        lexer
    }

    /// The line of what was last taken.
    pub fn line(&self) -> usize {
        self.line
    }

    /// Whether what was last taken ends its line.
    pub fn at_line_end(&self) -> bool {
        self.next_line > self.line || self.rest.is_empty()
    }

    /// Takes a colon if one is next.
    pub fn colon(&mut self) -> bool {
        let found = self.at_colon();
        if found {
            self.advance(1);
        }
        found
    }

    pub fn at_colon(&self) -> bool {
        self.rest.starts_with(':')
    }

    /// Takes a word if one is next, even if it could begin a statement.
    pub fn any_word(&mut self) -> Option<Word<'a>> {
        let line = self.next_line;
        if let Some(inner) = self.rest.strip_prefix('"')
            && let Some(end) = inner.find(['"', '\n', '\r'])
            && inner[end..].starts_with('"')
        {
            self.advance(end + 2);
            return Some(Word {
                text: &inner[..end],
                line,
                quoted: true,
            });
        }
        let plain = |byte: &u8| byte.is_ascii_graphic() && !matches!(byte, b':' | b'#');
        let mut end = self.rest.bytes().take_while(plain).count();
        end += self.rest[end..]
            .find(|c| is_space(c) || c == ':' || c == '#')
            .unwrap_or(self.rest.len() - end);
        let text = &self.rest[..end];
        (end > 0).then(|| {
            self.advance(end);
            Word {
                text,
                line,
                quoted: false,
            }
        })
    }

    /// Takes a word if one is next and it does not begin a statement.
    pub fn word(&mut self) -> Option<Word<'a>> {
        let mut ahead = *self;
        let word = ahead.any_word()?;
        if ahead.at_colon() || word.is("start") && ahead.start_qualifier().is_some() {
            return None;
        }
        *self = ahead;
        Some(word)
    }

    /// The words up to the next statement, without taking them.
    pub fn words(mut self) -> impl Iterator<Item = Word<'a>> + Clone {
        std::iter::from_fn(move || self.word())
    }

    /// Takes the one word of a statement.
    pub fn only_word(&mut self, keyword: Keyword) -> Result<&'a str> {
        match (self.word(), self.word()) {
            (Some(word), None) => Ok(word.text),
            (None, _) => Err(Error::Invalid(format!("`{keyword}` needs a value"))),
            (_, Some(extra)) => Err(extra.error(format!(
                "`{keyword}` takes one value, but `{}` follows it",
                excerpt(extra.text)
            ))),
        }
    }

    /// Takes the keyword and colon that begin a statement; `None` at the end of `file`, which is
    /// the whole text.
    pub fn keyword(&mut self, file: &str) -> Result<Option<Keyword>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let position = file.len() - self.rest.len();
        let Some(word) = self.any_word() else {
            return Err(Error::invalid("this colon is out of place").on_line(self.next_line));
        };
        if word.is("start")
            && let Some(keyword) = self.start_qualifier()
        {
            return Ok(Some(keyword));
        }
        match (Keyword::spelled(word.text), self.colon()) {
            (Some(keyword), true) => Ok(Some(keyword)),
            (_, colon) => Err(word.error(no_statement(file, position, word.text, colon))),
        }
    }

    /// Takes `include:` or `exclude:` if one is next.
    fn start_qualifier(&mut self) -> Option<Keyword> {
        let mut ahead = *self;
        let keyword = match ahead.any_word()? {
            word if word.is("include") => Keyword::StartInclude,
            word if word.is("exclude") => Keyword::StartExclude,
            _ => return None,
        };
        ahead.colon().then(|| {
            *self = ahead;
            keyword
        })
    }

    /// Moves over `bytes`, and then over spaces and comments.
    fn advance(&mut self, bytes: usize) {
        self.line = self.next_line;
        let mut rest = &self.rest[bytes..];
        while let Some(letter) = rest.chars().next() {
            let skip = match letter {
                ' ' => 1,
                '#' => rest.find(['\n', '\r']).unwrap_or(rest.len()),
                '\n' | '\r' => {
                    self.next_line += 1;
                    if rest.starts_with("\r\n") { 2 } else { 1 }
                }
                _ if is_space(letter) => letter.len_utf8(),
                _ => break,
            };
            rest = &rest[skip..];
        }
        self.rest = rest;
    }
}

/// Why `word`, at this `position` of `file` and followed by a `colon` or not, begins no statement.
fn no_statement(file: &str, position: usize, word: &str, colon: bool) -> String {
    // A statement of several words is noticed at its last, since the others pass for names or values.
    let line_start = file[..position]
        .rfind(['\n', '\r'])
        .map_or(0, |end| end + 1);
    let from = if colon && !file[line_start..position].contains(':') {
        line_start
    } else {
        position
    };
    let line = file[from..]
        .split(['\n', '\r', '#'])
        .next()
        .unwrap_or_default();
    let lead = line
        .split_once(':')
        .map(|(lead, _)| lead.trim_matches(is_space));
    let first = lead
        .and_then(|lead| lead.split(is_space).next())
        .unwrap_or(word);
    match lead {
        // `start` may also be followed by a word.
        _ if Keyword::spelled(first)
            .is_some_and(|keyword| keyword != Keyword::Start || lead.is_none()) =>
        {
            format!("a colon must follow `{first}`")
        }
        Some(lead) => unknown_name("statement", &excerpt(lead), KEYWORDS.map(|entry| entry.0)),
        None => format!(
            "expected a statement such as `states:` or `T:`, found `{}`",
            excerpt(word)
        ),
    }
}
