//! The declarations before `@model`.

use rustc_hash::FxHashMap;

use super::lines::Lines;
use crate::error::ensure;
use crate::format::text::{self, excerpt};
use crate::model::{limits, unknown_name};
use crate::{Error, Result};

const DECLARATIONS: [&str; 8] = [
    "@type",
    "@value_type",
    "@parameters",
    "@placeholders",
    "@reward_models",
    "@nr_states",
    "@nr_choices",
    "@model",
];

/// What a file declares.
#[derive(Default)]
pub(super) struct DrnHeader<'a> {
    /// Whether it is a POMDP, and not an MDP.
    pub observed: bool,
    pub states: usize,
    pub choices: Option<usize>,
    /// The line that names the reward models, as it stands.
    reward_models: &'a str,
    /// The numbers that `$name` stands for.
    placeholders: FxHashMap<&'a str, f64>,
}

impl<'a> DrnHeader<'a> {
    /// Reads up to and including `@model`.
    pub fn read(lines: &mut Lines<'a>) -> Result<Self> {
        let (mut header, mut seen) = (Self::default(), Vec::new());
        while let Some((number, line)) = lines.next() {
            let mut declare = || {
                let line = line.trim();
                let (word, value) = line
                    .split_once(|c: char| c == ':' || c.is_whitespace())
                    .unwrap_or((line, ""));
                let keyword = DECLARATIONS
                    .into_iter()
                    .find(|known| known.eq_ignore_ascii_case(word));
                let keyword = keyword.ok_or_else(|| match word.starts_with('@') {
                    true => {
                        Error::Invalid(unknown_name("declaration", &excerpt(word), DECLARATIONS))
                    }
                    false => Error::Invalid(format!(
                        "expected a declaration such as `@type` or `@model`, found `{}`",
                        excerpt(line)
                    )),
                })?;
                ensure!(!seen.contains(&keyword), "`{keyword}` is given twice");
                seen.push(keyword);
                if keyword == "@model" {
                    for required in ["@type", "@nr_states"] {
                        ensure!(
                            seen.contains(&required),
                            "`{required}` must come before `@model`"
                        );
                    }
                    return Ok(true);
                }
                header
                    .declare(keyword, value.trim_start_matches([':', ' ', '\t']), lines)
                    .map(|()| false)
            };
            if declare().map_err(|error| error.on_line(number))? {
                return Ok(header);
            }
        }
        Err(Error::invalid("the file ends before `@model`"))
    }

    /// Reads the value of one declaration, which is `inline` or on the next of the `lines`.
    fn declare(&mut self, keyword: &str, inline: &'a str, lines: &mut Lines<'a>) -> Result<()> {
        let mut next_value = || {
            let (_, line) = lines.clone().next()?;
            (!line.trim_start().starts_with('@')).then(|| lines.next())?
        };
        if keyword == "@placeholders" {
            return std::iter::from_fn(next_value).try_for_each(|(number, line)| {
                self.define(line).map_err(|error| error.on_line(number))
            });
        }
        let (number, spaced) = match inline {
            "" => next_value().unwrap_or_default(),
            _ => (0, inline),
        };
        self.set(keyword, spaced)
            .map_err(|error| error.on_line(number))
    }

    fn set(&mut self, keyword: &str, spaced: &'a str) -> Result<()> {
        let value = spaced.trim();
        let is = |word: &str| value.eq_ignore_ascii_case(word);
        let count = || {
            ensure!(!value.is_empty(), "`{keyword}` needs a number");
            text::whole_number(value)
        };
        match keyword {
            "@type" => {
                ensure!(
                    is("POMDP") || is("MDP"),
                    "the type `{}` is not supported, only `POMDP` and `MDP`",
                    excerpt(value)
                );
                self.observed = is("POMDP");
            }
            "@value_type" => {
                ensure!(
                    is("double") || is("rational"),
                    "values of type `{}` are not supported, only `double` and `rational`",
                    excerpt(value)
                );
            }
            "@parameters" => {
                ensure!(
                    value.is_empty(),
                    "the model has the parameters `{}`: give them values before Storm exports it",
                    excerpt(value)
                );
            }
            "@reward_models" => {
                limits::COSTS.check(value.split_whitespace().count())?;
                self.reward_models = text::check_name(spaced)?;
            }
            "@nr_states" => {
                self.states = limits::STATES.check(count()?)?;
                ensure!(self.states > 0, "a model needs at least one state");
            }
            _ => self.choices = Some(limits::PAIRS.check(count()?)?),
        }
        Ok(())
    }

    fn define(&mut self, line: &'a str) -> Result<()> {
        let parts = line
            .trim()
            .split_once(':')
            .filter(|(name, _)| name.starts_with('$'));
        let (name, value) =
            parts.ok_or_else(|| Error::invalid("a placeholder is defined as in `$0 : 1/3`"))?;
        let (name, value) = (name.trim(), self.exact(value.trim())?);
        ensure!(
            self.placeholders.insert(name, value).is_none(),
            "the placeholder `{}` is defined twice",
            excerpt(name)
        );
        Ok(())
    }

    /// A decimal, a fraction or a placeholder.
    pub fn exact(&self, word: &str) -> Result<f64> {
        if word.starts_with('$') {
            let value = self.placeholders.get(word).copied();
            return value
                .ok_or_else(|| Error::Invalid(format!("unknown placeholder `{}`", excerpt(word))));
        }
        ensure!(
            !word.starts_with('['),
            "intervals such as `{}` are not supported",
            excerpt(word)
        );
        let Some((above, below)) = word.split_once('/') else {
            return text::payoff(word);
        };
        let value = text::number(above.trim())? / text::number(below.trim())?;
        ensure!(
            value.is_finite(),
            "`{}` is not a finite number",
            excerpt(word)
        );
        Ok(value)
    }

    /// The number of reward models that have a name.
    pub fn named_rewards(&self) -> usize {
        self.reward_models.split_whitespace().count()
    }

    /// The names of so many reward models. Storm writes a missing name as nothing before its space.
    pub fn reward_names(&self, count: usize) -> Vec<String> {
        let mut names: Vec<&str> = self.reward_models.split_whitespace().collect();
        let by_place: Vec<&str> = self.reward_models.split([' ', '\t']).take(count).collect();
        if by_place.iter().filter(|name| !name.is_empty()).count() == names.len() {
            names = by_place;
        }
        let name = |index: usize| match names.get(index) {
            None | Some(&"") => format!("rew{index}"),
            Some(&name) => name.to_owned(),
        };
        (0..count).map(name).collect()
    }
}
