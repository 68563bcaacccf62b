//! The states, actions and transitions after `@model`, as the file lists them.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::header::DrnHeader;
use super::lines::{Lines, first_word};
use crate::error::ensure;
use crate::format::text::{self, excerpt};
use crate::model::limits::{self, Limit};
use crate::model::probability::{check_probability, normalise_rounded};
use crate::{Error, Result};

/// Each repeat makes a name one letter longer, so their total length is quadratic.
const REPEATS: Limit = Limit {
    what: "actions of one state with the same label",
    most: 10_000,
};

/// One action of one state.
pub(super) struct ListedChoice {
    pub state: usize,
    pub action: usize,
    /// Its part of [`DrnBody::transitions`], sorted by next state.
    pub transitions: Range<usize>,
}

/// What the file lists.
#[derive(Default)]
pub(super) struct DrnBody<'a> {
    /// `[state]`: the number of its observation.
    pub observations: Vec<usize>,
    /// Each label with its states, in the order of their first use.
    pub labels: Vec<(&'a str, Vec<usize>)>,
    pub actions: Vec<String>,
    pub choices: Vec<ListedChoice>,
    /// (next state, probability)
    pub transitions: Vec<(usize, f64)>,
    /// `[reward model][choice]`: the state's reward plus the action's. Missing ends are 0.
    pub rewards: Vec<Vec<f64>>,
}

impl<'a> DrnBody<'a> {
    pub fn read(lines: Lines<'a>, header: &DrnHeader) -> Result<Self> {
        let mut reader = BodyReader {
            header,
            body: Self::default(),
            label_indices: FxHashMap::default(),
            action_indices: FxHashMap::default(),
            uses: Vec::new(),
            state_rewards: Vec::new(),
            action_rewards: Vec::new(),
            open: None,
        };
        for (number, line) in lines {
            reader
                .line(line.trim(), number)
                .map_err(|error| error.on_line(number))?;
        }
        reader.close_choice()?;
        let body = reader.body;
        let counts = [
            ("states", Some(header.states), body.observations.len()),
            ("choices", header.choices, body.choices.len()),
        ];
        for (what, declared, listed) in counts {
            let declared = declared.unwrap_or(listed);
            ensure!(
                declared == listed,
                "`@nr_{what}` is {declared}, but the file lists {listed}"
            );
        }
        Ok(body)
    }
}

/// How an action has been used so far.
#[derive(Clone, Copy)]
struct ActionUse {
    /// The latest state that lists it.
    state: Option<usize>,
    /// The action whose name has one more `'`, once that has been needed.
    primed: Option<usize>,
}

/// The choice whose transitions are being read.
struct OpenChoice {
    line: usize,
    /// The most by which rounding to the digits written has changed their sum.
    rounding: f64,
}

struct BodyReader<'a, 'h> {
    header: &'h DrnHeader<'h>,
    body: DrnBody<'a>,
    label_indices: FxHashMap<&'a str, usize>,
    action_indices: FxHashMap<String, usize>,
    /// `[action]`
    uses: Vec<ActionUse>,
    /// Those of the current state and action; empty if its line has none.
    state_rewards: Vec<f64>,
    action_rewards: Vec<f64>,
    open: Option<OpenChoice>,
}

impl<'a> BodyReader<'a, '_> {
    fn line(&mut self, line: &'a str, number: usize) -> Result<()> {
        if line.starts_with(|letter: char| letter.is_ascii_digit()) {
            return self.transition(line);
        }
        match first_word(line) {
            (word, rest) if word.eq_ignore_ascii_case("action") => self.action(rest, number),
            (word, rest) if word.eq_ignore_ascii_case("state") => self.state(rest),
            _ => Err(unexpected(line)),
        }
    }

    /// Reads `NUMBER {OBSERVATION} [REWARDS] LABELS`.
    fn state(&mut self, line: &'a str) -> Result<()> {
        self.close_choice()?;
        let (state, (number, mut rest)) = (self.body.observations.len(), first_word(line));
        ensure!(
            text::digits(number) == Some(state),
            "expected state {state}, found `{}`: states are numbered in order, from 0",
            excerpt(number)
        );
        ensure!(
            state < self.header.states,
            "`@nr_states` is {}, and this is one more",
            self.header.states
        );
        let mut observation = state;
        if self.header.observed {
            let braced = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let (inside, after) = braced.ok_or_else(|| {
                Error::Invalid(format!(
                    "state {state} needs an observation, as in `state {state} {{0}}`"
                ))
            })?;
            observation = text::whole_number(inside.trim())?;
            limits::OBSERVATIONS.check(observation.saturating_add(1))?;
            rest = after.trim_start();
        }
        ensure!(
            !rest.starts_with('{'),
            "this observation is out of place: a state of a `POMDP` has one, and that of an `MDP` none"
        );
        self.body.observations.push(observation);
        rest = read_rewards(
            rest,
            self.header,
            &mut self.state_rewards,
            &mut self.body.rewards,
        )?;
        while !rest.is_empty() {
            let (label, after) = match rest.strip_prefix('"') {
                Some(quoted) => quoted
                    .split_once('"')
                    .ok_or_else(|| Error::invalid("a label lacks its closing quote"))?,
                None => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
            };
            ensure!(
                rest.starts_with('"') || !label.starts_with(['[', '{']),
                "`{}` is out of place: the observation comes first, then the rewards, then the labels",
                excerpt(label)
            );
            self.label(label, state)?;
            rest = after.trim_start();
        }
        Ok(())
    }

    fn label(&mut self, label: &'a str, state: usize) -> Result<()> {
        let labels = &mut self.body.labels;
        let index = *self.label_indices.entry(label).or_insert(labels.len());
        if index == labels.len() {
            ensure!(!label.is_empty(), "a label is empty");
            labels.push((text::check_name(label)?, Vec::new()));
        }
        if labels[index].1.last() != Some(&state) {
            labels[index].1.push(state);
        }
        Ok(())
    }

    /// Reads `LABEL [REWARDS]`.
    fn action(&mut self, line: &str, number: usize) -> Result<()> {
        self.close_choice()?;
        let state = self.body.observations.len().checked_sub(1);
        let state = state.ok_or_else(|| Error::invalid("an `action` must follow a `state`"))?;
        let (label, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        ensure!(
            !label.is_empty() && !label.starts_with('['),
            "an action needs a label or a number"
        );
        let rest = read_rewards(
            rest.trim_start(),
            self.header,
            &mut self.action_rewards,
            &mut self.body.rewards,
        )?;
        ensure!(
            rest.is_empty(),
            "`{}` follows the action: it has one label, and then its rewards in brackets",
            excerpt(rest)
        );
        let action = self.unused_action(label, state)?;
        let DrnBody {
            choices,
            rewards,
            transitions,
            ..
        } = &mut self.body;
        let given = self.state_rewards.len().max(self.action_rewards.len());
        for (index, rewards) in rewards.iter_mut().enumerate().take(given) {
            let part = |of: &[f64]| of.get(index).copied().unwrap_or(0.0);
            limits::PAIRS.check_product([choices.len(), given])?;
            rewards.resize(choices.len(), 0.0);
            rewards.push(part(&self.state_rewards) + part(&self.action_rewards));
        }
        let transitions = transitions.len()..transitions.len();
        choices.push(ListedChoice {
            state,
            action,
            transitions,
        });
        self.open = Some(OpenChoice {
            line: number,
            rounding: 0.0,
        });
        Ok(())
    }

    /// The action named `label`, with as many `'` appended as make it new to `state`.
    fn unused_action(&mut self, label: &str, state: usize) -> Result<usize> {
        let (mut action, mut repeats) = (self.action_named(label)?, 1);
        while self.uses[action].state == Some(state) {
            repeats = REPEATS.check(repeats + 1)?;
            let primed = match self.uses[action].primed {
                Some(primed) => primed,
                None => self.action_named(&format!("{}'", self.body.actions[action]))?,
            };
            self.uses[action].primed = Some(primed);
            action = primed;
        }
        self.uses[action].state = Some(state);
        Ok(action)
    }

    fn action_named(&mut self, name: &str) -> Result<usize> {
        if let Some(&action) = self.action_indices.get(name) {
            return Ok(action);
        }
        let action = self.uses.len();
        limits::PAIRS.check_product([limits::ACTIONS.check(action + 1)?, self.header.states])?;
        self.body.actions.push(text::check_name(name)?.to_owned());
        self.action_indices.insert(name.to_owned(), action);
        self.uses.push(ActionUse {
            state: None,
            primed: None,
        });
        Ok(action)
    }

    /// Reads `NEXT : PROBABILITY`.
    fn transition(&mut self, line: &str) -> Result<()> {
        let colon = line
            .bytes()
            .position(|byte| byte == b':')
            .ok_or_else(|| unexpected(line))?;
        let (next, word) = (line[..colon].trim_end(), line[colon + 1..].trim_start());
        let open = self
            .open
            .as_mut()
            .ok_or_else(|| Error::invalid("a transition must follow an `action`"))?;
        let states = self.header.states;
        let next = next
            .parse()
            .ok()
            .filter(|&next: &usize| next < states)
            .ok_or_else(|| {
                Error::Invalid(format!(
                    "unknown state `{}`; they are numbered from 0 to {}",
                    excerpt(next),
                    states - 1
                ))
            })?;
        let probability = match word.parse::<f64>() {
            Ok(probability) => {
                open.rounding += f64::from(text::rounding(word, probability));
                probability
            }
            Err(_) => self.header.exact(word)?,
        };
        check_probability(probability)?;
        if probability > 0.0 {
            self.body.transitions.push((next, probability));
        }
        Ok(())
    }

    /// Sorts and normalises the transitions of the open choice. Those to the same state add up, as in Storm.
    fn close_choice(&mut self) -> Result<()> {
        let DrnBody {
            choices,
            transitions,
            actions,
            ..
        } = &mut self.body;
        let (Some(open), Some(choice)) = (self.open.take(), choices.last_mut()) else {
            return Ok(());
        };
        let from = choice.transitions.start;
        if !transitions[from..].is_sorted_by(|a, b| a.0 < b.0) {
            let mut own = transitions.split_off(from);
            own.sort_by_key(|transition| transition.0);
            let sum = |same: &[(usize, f64)]| {
                (same[0].0, same.iter().map(|transition| transition.1).sum())
            };
            transitions.extend(own.chunk_by(|a, b| a.0 == b.0).map(sum));
        }
        choice.transitions.end = limits::NONZEROS.check(transitions.len())?;
        let subject = || {
            format!(
                "the probabilities of action `{}` in state {}",
                excerpt(&actions[choice.action]),
                choice.state
            )
        };
        normalise_rounded(
            &mut transitions[from..],
            |transition| &mut transition.1,
            open.rounding,
            subject,
        )
        .map_err(|error| error.on_line(open.line))
    }
}

fn unexpected(line: &str) -> Error {
    Error::Invalid(format!(
        "expected `state`, `action` or a transition such as `3 : 0.5`, found `{}`",
        excerpt(line)
    ))
}

/// Replaces `values` by the rewards in brackets with which `text` may begin, and returns the rest of it.
/// The first such list of a file decides how many reward `models` there are.
fn read_rewards<'a>(
    text: &'a str,
    header: &DrnHeader,
    values: &mut Vec<f64>,
    models: &mut Vec<Vec<f64>>,
) -> Result<&'a str> {
    values.clear();
    let Some(bracketed) = text.strip_prefix('[') else {
        return Ok(text);
    };
    let (list, rest) = bracketed
        .split_once(']')
        .ok_or_else(|| Error::invalid("the rewards lack their `]`"))?;
    for word in list.split(',').filter(|_| !list.trim().is_empty()) {
        limits::COSTS.check(values.len() + 1)?;
        values.push(header.exact(word.trim())?);
    }
    if models.is_empty() {
        models.resize(values.len().max(header.named_rewards()), Vec::new());
    }
    ensure!(
        values.len() == models.len(),
        "there are {} rewards here, for {} reward models",
        values.len(),
        models.len()
    );
    Ok(rest.trim_start())
}
