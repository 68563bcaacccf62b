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
    let forbidden = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace(forbidden, "\u{fffd}")
}
