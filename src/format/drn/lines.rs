//! The lines of a DRN file.

/// The lines that are neither blank nor comments, with their numbers. They keep their spaces.
#[derive(Clone)]
pub(super) struct Lines<'a> {
    rest: &'a str,
    number: usize,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            number: 0,
        }
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = (usize, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        while !self.rest.is_empty() {
            let end = self
                .rest
                .bytes()
                .position(|byte| byte == b'\n' || byte == b'\r');
            let (line, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
            self.rest = rest
                .strip_prefix("\r\n")
                .or(rest.get(1..))
                .unwrap_or_default();
            self.number += 1;
            // Editors leave an end-of-file mark behind.
            let content = line.trim_start();
            if !content.is_empty() && !content.starts_with("//") && content != "\u{1a}" {
                return Some((self.number, line));
            }
        }
        None
    }
}

/// The first word of `text`, and what follows the spaces after it.
pub(super) fn first_word(text: &str) -> (&str, &str) {
    let end = text.find(|letter: char| letter.is_whitespace() || letter == '[' || letter == '{');
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (word, rest.trim_start())
}
