//! The numbers that follow the fields of an entry.

use super::lexer::{Lexer, Word};
use crate::error::ensure;
use crate::format::text::{self, excerpt};
use crate::model::{ALL, RowEntries};
use crate::{Error, Result};

/// Whether `word` stands for a whole row or matrix.
pub(super) fn is_shorthand(word: Word) -> bool {
    word.is("uniform") || word.is("identity") || word.is("reset")
}

/// The values of one entry, of which there must be exactly as many as expected.
pub(super) struct EntryValues<'l, 'a> {
    pub lexer: &'l mut Lexer<'a>,
    pub expected: usize,
    taken: usize,
}

impl<'l, 'a> EntryValues<'l, 'a> {
    pub fn new(lexer: &'l mut Lexer<'a>, expected: usize) -> Self {
        Self {
            lexer,
            expected,
            taken: 0,
        }
    }

    pub fn word(&mut self) -> Result<Word<'a>> {
        let Some(word) = self.lexer.word() else {
            return Err(Error::Invalid(format!(
                "the entry needs {}, but has {}",
                self.needed(),
                self.taken
            )));
        };
        self.taken += 1;
        Ok(word)
    }

    /// The next probability, and the most that rounding can have changed it.
    pub fn probability(&mut self) -> Result<(f64, f32)> {
        let word = self.word()?;
        word.number()
            .map(|value| (value, text::rounding(word.text, value)))
    }

    /// Replaces `row` by the next probabilities. Returns the most that rounding can have changed their sum.
    pub fn probabilities(&mut self, columns: usize, row: &mut Vec<f64>) -> Result<f32> {
        row.clear();
        let mut total = 0.0;
        for _ in 0..columns {
            let (probability, rounding) = self.probability()?;
            row.push(probability);
            total += f64::from(rounding);
        }
        Ok(total as f32)
    }

    /// Replaces `row` by the next rewards or costs.
    pub fn payoffs(&mut self, columns: usize, row: &mut Vec<f64>) -> Result<()> {
        row.clear();
        for _ in 0..columns {
            row.push(self.word()?.payoff()?);
        }
        Ok(())
    }

    /// Takes `uniform`, `identity` or `reset` if one is next.
    pub fn shorthand(&mut self, columns: usize, transitions: bool) -> Result<Option<RowEntries>> {
        let Some(word) = self.lexer.words().next().filter(|&word| is_shorthand(word)) else {
            return Ok(None);
        };
        self.lexer.word();
        ensure!(
            transitions || !word.is("reset"),
            "`reset` is for transitions only"
        );
        Ok(Some(match word {
            _ if word.is("uniform") => RowEntries::Column(ALL, 1.0 / columns as f64),
            _ if word.is("identity") => RowEntries::Identity,
            _ => RowEntries::Start,
        }))
    }

    pub fn finish(self) -> Result<()> {
        match self.lexer.words().next() {
            Some(extra) if text::float(extra.text).is_some() => Err(extra.error(format!(
                "`{}` is one too many: the entry needs {}",
                excerpt(extra.text),
                self.needed()
            ))),
            _ => Ok(()),
        }
    }

    fn needed(&self) -> String {
        format!(
            "{} number{}",
            self.expected,
            if self.expected == 1 { "" } else { "s" }
        )
    }
}
