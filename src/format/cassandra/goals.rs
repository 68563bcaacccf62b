//! The statements that say what to optimise. Each means what the option of the same name does.

use super::lexer::{Keyword, Lexer, Word};
use crate::error::ensure;
use crate::format::text::{self, excerpt};
use crate::model::{Goals, REACH};
use crate::{Error, Result};

/// Reads what follows `keyword`, which [is a goal](Keyword::is_goal).
pub(super) fn read(keyword: Keyword, lexer: &mut Lexer) -> Result<Goals> {
    let mut goals = Goals::default();
    match keyword {
        Keyword::Until => goals.until = Some(states(keyword, &rest(lexer))?),
        Keyword::Maximize => goals.maximize = Some(objective(keyword, lexer)?),
        Keyword::Minimize => goals.minimize = Some(objective(keyword, lexer)?),
        Keyword::Reach => {
            goals
                .reach
                .push(with_number(keyword, lexer, "states and a probability")?)
        }
        Keyword::Avoid => {
            goals
                .avoid
                .push(with_number(keyword, lexer, "states and a probability")?)
        }
        Keyword::CostDiscount => goals.cost_discounts.push(with_number(
            keyword,
            lexer,
            "the name of a cost and a discount",
        )?),
        _ => {
            goals.average = match lexer.only_word(keyword)?.to_lowercase().as_str() {
                "yes" | "true" => true,
                "no" | "false" => false,
                other => {
                    return Err(Error::Invalid(format!(
                        "`{keyword}` is `yes` or `no`, not `{}`",
                        excerpt(other)
                    )));
                }
            }
        }
    }
    Ok(goals)
}

/// Takes the words up to the next statement.
fn rest<'a>(lexer: &mut Lexer<'a>) -> Vec<Word<'a>> {
    std::iter::from_fn(|| lexer.word()).collect()
}

/// States that are separated by spaces or commas, as the options spell them.
fn states(keyword: Keyword, words: &[Word]) -> Result<String> {
    let parts = words.iter().map(|word| {
        if word.quoted {
            word.text
        } else {
            word.text.trim_matches(',')
        }
    });
    let parts: Vec<&str> = parts.filter(|part| !part.is_empty()).collect();
    ensure!(!parts.is_empty(), "`{keyword}` needs states");
    Ok(parts.join(","))
}

/// The name of a cost, or `reach:` and states.
fn objective(keyword: Keyword, lexer: &mut Lexer) -> Result<String> {
    let mut ahead = *lexer;
    if !lexer.at_line_end()
        && ahead.any_word().is_some_and(|word| word.is("reach"))
        && ahead.colon()
    {
        *lexer = ahead;
        return Ok(format!("{REACH}{}", states(keyword, &rest(lexer))?));
    }
    lexer.only_word(keyword).map(str::to_owned)
}

fn with_number(keyword: Keyword, lexer: &mut Lexer, needs: &str) -> Result<(String, f64)> {
    match &rest(lexer)[..] {
        [name, number] if keyword == Keyword::CostDiscount => {
            Ok((name.text.to_owned(), number.number()?))
        }
        [named @ .., number] if !named.is_empty() && text::float(number.text).is_some() => {
            Ok((states(keyword, named)?, number.number()?))
        }
        _ => Err(Error::Invalid(format!("`{keyword}` needs {needs}"))),
    }
}
