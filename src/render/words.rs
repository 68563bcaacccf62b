//! Numbers and names as a reader sees them.

/// A number to so many significant `digits`, without trailing zeros.
pub fn rounded(value: f64, digits: usize) -> String {
    // Adding zero turns −0 into 0.
    let value = format!("{value:.*e}", digits.saturating_sub(1))
        .parse()
        .unwrap_or(value)
        + 0.0;
    if value == 0.0 || (1e-5..1e12).contains(&value.abs()) {
        format!("{value}")
    } else {
        format!("{value:e}")
    }
}

/// `text` without the characters that XML forbids or that would break a line.
pub(super) fn printable(text: &str) -> String {
    let forbidden =
        |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}' | '\u{2028}' | '\u{2029}');
    text.replace(forbidden, "\u{fffd}")
}

/// `text` with its middle cut out if it has more than `most` letters.
pub(super) fn shortened(text: &str, most: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= most {
        return text.to_owned();
    }
    let (start, end) = (
        &letters[..most - most / 3 - 1],
        &letters[letters.len() - most / 3..],
    );
    start.iter().chain(&['…']).chain(end).collect()
}

/// A probability to so many `digits`, or as many more as tell it from 1.
pub(super) fn probability_text(probability: f64, digits: usize) -> String {
    let mut texts = (digits..=f64::DIGITS as usize).map(|digits| rounded(probability, digits));
    texts
        .find(|text| text != "1")
        .unwrap_or_else(|| "1".to_owned())
}

/// A share from 0 to 1 as a rough percentage.
pub(super) fn percent(share: f64) -> String {
    match 100.0 * share {
        small if small < 0.1 => "<0.1%".to_owned(),
        large if large > 99.5 => "100%".to_owned(),
        other => format!("{}%", rounded(other, 2)),
    }
}
