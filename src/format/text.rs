//! Text, numbers and names as every format spells them.

use std::borrow::Cow;

use crate::error::ensure;
use crate::{Error, Result};

/// Decodes UTF-8, or what a byte-order mark names. Other bytes become U+FFFD, which is harmless in a comment.
pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The text that `content` writes.
pub(crate) fn written(
    content: impl FnOnce(&mut dyn std::io::Write) -> Result<()>,
) -> Result<String> {
    let mut bytes = Vec::new();
    content(&mut bytes)?;
    Ok(decode(&bytes).into_owned())
}

/// The start of `word`, short and printable enough for a message.
pub(super) fn excerpt(word: &str) -> String {
    const LETTERS: usize = 60;
    let mut letters = word.chars().map(|c| if c.is_control() { '?' } else { c });
    let start: String = letters.by_ref().take(LETTERS).collect();
    if letters.next().is_some() {
        start + "…"
    } else {
        start
    }
}

/// Requires that a name was decoded without loss.
pub(super) fn check_name(name: &str) -> Result<&str> {
    ensure!(
        !name.contains(char::REPLACEMENT_CHARACTER),
        "the name `{}` is not valid UTF-8: save the file as UTF-8",
        excerpt(name)
    );
    Ok(name)
}

/// Any floating-point number, with either minus sign.
pub(super) fn float(word: &str) -> Option<f64> {
    word.parse()
        .ok()
        .or_else(|| word.replace('−', "-").parse().ok())
}

/// A finite number.
pub(super) fn number(word: &str) -> Result<f64> {
    let problem = match float(word) {
        Some(value) if value.is_finite() => return Ok(value),
        Some(_) => "is not a finite number",
        None if word.contains(',') => {
            "is not a number: write decimals with a point, and separate numbers by spaces"
        }
        None => "is not a number",
    };
    Err(Error::Invalid(format!("`{}` {problem}", excerpt(word))))
}

/// A reward or a cost: a finite number, or an infinity that is spelled as one and forbids an action.
pub(super) fn payoff(word: &str) -> Result<f64> {
    match float(word) {
        Some(value) if value.is_finite() => Ok(value),
        Some(value) if value.is_infinite() && !word.contains(char::is_numeric) => Ok(value),
        _ => number(word),
    }
}

/// The most that rounding can have changed the probability `value`, which is spelled `word`: half a
/// unit of its last digit. A zero, or a number with fewer than four decimals, is taken as exact.
pub(super) fn rounding(word: &str, value: f64) -> f32 {
    /// Half a unit of the 4th decimal, the 5th and so on. Less is lost in the tolerance of any row.
    const HALF_UNITS: [f32; 8] = [5e-5, 5e-6, 5e-7, 5e-8, 5e-9, 5e-10, 5e-11, 5e-12];
    let bytes = word.as_bytes();
    let end = (bytes.iter().position(|byte| matches!(byte, b'e' | b'E'))).unwrap_or(bytes.len());
    let point = bytes[..end].iter().position(|&byte| byte == b'.');
    let exponent: i64 = (word.get(end + 1..)).map_or(0, |power| power.parse().unwrap_or(0));
    let decimals = (point.map_or(0, |point| end - point - 1) as i64).saturating_sub(exponent);
    let half_unit = usize::try_from(decimals.saturating_sub(4)).map(|at| HALF_UNITS.get(at));
    match half_unit {
        Ok(Some(&half_unit)) if value != 0.0 => half_unit,
        _ => 0.0,
    }
}

/// A string of digits. One that is too large saturates, and so meets a limit.
pub(super) fn digits(word: &str) -> Option<usize> {
    let all_digits = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
    all_digits.then(|| word.parse().unwrap_or(usize::MAX))
}

/// A whole number, also if it is spelled `12.0` or `1e3`.
pub(super) fn whole_number(word: &str) -> Result<usize> {
    let value = number(word)?;
    ensure!(
        value >= 0.0 && value.fract() == 0.0,
        "`{}` is not a whole number",
        excerpt(word)
    );
    Ok(value as usize)
}
