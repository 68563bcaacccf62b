//! A policy as numbered rules in Markdown, complete enough to be followed by hand.

use std::fmt::Write;

use super::outline::{AgentOutline, Joins, Outline, OutlineChoice, OutlineEdge, Rule, Rulebook};
use super::words::probability_text;

/// Significant digits of a probability.
pub(super) const DIGITS: usize = 4;
/// A rule's largest group of observations is "anything else" if it has more than so many.
const MOST_NAMED: usize = 4;

/// One agent's rules with their numbers. A rule that only runs to the end has none, and is spelled out
/// wherever it is gone to.
struct NumberedRules<'a> {
    book: Rulebook<'a>,
    /// `[rule]`
    numbers: Vec<Option<usize>>,
}

impl<'a> NumberedRules<'a> {
    fn new(agent: &'a AgentOutline) -> Self {
        let (book, mut numbers) = (Rulebook::new(agent, Joins::Repeat), 1..);
        let is_closing = |rule: &Rule| {
            rule.earliest > 0
                && rule.last.only_action().is_some()
                && rule.last.edges().next().is_none()
        };
        let numbers = book
            .rules
            .iter()
            .map(|rule| {
                if is_closing(rule) {
                    None
                } else {
                    numbers.next()
                }
            })
            .collect();
        Self { book, numbers }
    }

    /// The rules that have a number, with that number.
    fn listed(&self) -> impl Iterator<Item = (usize, &Rule<'a>)> {
        self.numbers
            .iter()
            .zip(&self.book.rules)
            .filter_map(|(number, rule)| Some(((*number)?, rule)))
    }

    /// What going to `node` is called.
    fn name(&self, node: usize) -> String {
        let rule = self.book.rule_at(node);
        match self.numbers[rule] {
            Some(number) => number.to_string(),
            None => self.book.rules[rule].phrases(escape).join(", ") + ", then stop",
        }
    }
}

/// The document. Steps are numbered from `first_step`.
pub(super) fn rules_text(outline: &Outline, first_step: usize) -> String {
    let books: Vec<NumberedRules> = outline.agents.iter().map(NumberedRules::new).collect();
    let mut out = "# Policy\n\n".to_owned();
    match &outline.agents[..] {
        [alone] if alone.name.is_none() => write_start(&mut out, alone, &books[0]),
        agents => write_team_start(&mut out, agents, &books),
    }
    out += "\nDo what a rule says, and go on by what you see after its last action.";
    if let Some(horizon) = outline.horizon {
        _ = write!(
            out,
            " The steps run from {first_step} to {}.",
            first_step.saturating_add(horizon - 1)
        );
        if books
            .iter()
            .flat_map(NumberedRules::listed)
            .any(|(_, rule)| rule.recurs)
        {
            out += " A rule with a + can also begin at a later step.";
        }
    }
    out += "\n";
    for (agent, book) in outline.agents.iter().zip(&books) {
        if let Some(name) = &agent.name {
            _ = writeln!(out, "\n## Agent {}", escape(name));
        }
        if (1..=MOST_NAMED).contains(&agent.endings.len()) {
            _ = writeln!(
                out,
                "\nThe episode is over once you see {}.",
                names(&agent.endings, " or ")
            );
        }
        write_rules(&mut out, book, outline.horizon.map(|_| first_step));
    }
    out
}

fn write_start(out: &mut String, agent: &AgentOutline, book: &NumberedRules) {
    match &agent.starts[..] {
        [only] if only.targets.len() == 1 => {
            _ = writeln!(out, "Start at rule {}.", destination(only, book))
        }
        [only] => {
            _ = writeln!(
                out,
                "Start with a lottery, drawn once: go to rule {}.",
                destination(only, book)
            )
        }
        starts => {
            let lottery = starts.iter().any(|start| start.targets.len() > 1);
            *out += if lottery {
                "Start with a lottery, drawn once, by what you see first.\n"
            } else {
                "Start by what you see first.\n"
            };
            *out += "\n| First observation | Rule |\n|---|---|\n";
            for start in starts {
                _ = writeln!(
                    out,
                    "| {} | {} |",
                    names(&start.observations, ", "),
                    destination(start, book)
                );
            }
        }
    }
}

fn write_team_start(out: &mut String, agents: &[AgentOutline], books: &[NumberedRules]) {
    let starts = &agents[0].starts[0].targets;
    let rules = |start: usize| {
        let rule = |(agent, book): (&AgentOutline, &NumberedRules)| {
            book.name(agent.starts[0].targets[start].0)
        };
        agents
            .iter()
            .zip(books)
            .map(rule)
            .map(|rule| format!(" {rule} |"))
            .collect::<String>()
    };
    if starts.len() == 1 {
        *out += "Each agent starts at its rule 1.\n";
    } else {
        let header: String = agents
            .iter()
            .map(|agent| {
                format!(
                    " Agent {} |",
                    escape(agent.name.as_deref().unwrap_or_default())
                )
            })
            .collect();
        *out +=
            "Start with one lottery for the whole team, which gives each agent its first rule.\n";
        _ = writeln!(
            out,
            "\n| Probability |{header}\n|--:|{}",
            "--:|".repeat(agents.len())
        );
        for (index, start) in starts.iter().enumerate() {
            _ = writeln!(
                out,
                "| {} |{}",
                probability_text(start.1, DIGITS),
                rules(index)
            );
        }
    }
}

/// The table. It has a column of steps if they have a `first_step`.
fn write_rules(out: &mut String, book: &NumberedRules, first_step: Option<usize>) {
    *out += match first_step {
        Some(_) => "\n| Rule | Step | Do | Then go to |\n|--:|--:|---|---|\n",
        None => "\n| Rule | Do | Then go to |\n|--:|---|---|\n",
    };
    for (number, rule) in book.listed() {
        let (phrases, choices) = (rule.phrases(escape), &rule.last.choices);
        for (position, choice) in choices.iter().enumerate() {
            let drawn = format!(
                "{} with probability {}",
                escape(&choice.action),
                probability_text(choice.probability, DIGITS)
            );
            let (number, step, what) = match position {
                0 => {
                    let parts: Vec<String> = phrases
                        .iter()
                        .cloned()
                        .chain((choices.len() > 1).then_some(drawn))
                        .collect();
                    (
                        number.to_string(),
                        first_step.map(|first| rule.step_text(first)),
                        parts.join(", then "),
                    )
                }
                _ => (
                    String::new(),
                    first_step.map(|_| String::new()),
                    format!("or {drawn}"),
                ),
            };
            let step = step.map_or(String::new(), |step| format!(" {step} |"));
            _ = writeln!(
                out,
                "| {number} |{step} {what} | {} |",
                continuation(choice, book)
            );
        }
    }
}

/// Where each observation leads.
fn continuation(choice: &OutlineChoice, book: &NumberedRules) -> String {
    let edges = match &choice.edges[..] {
        [] => return "stop".to_owned(),
        [only] => return destination(only, book),
        edges => edges,
    };
    let largest = (0..edges.len()).max_by_key(|&index| edges[index].observations.len());
    let rest = largest.filter(|&index| edges[index].observations.len() > MOST_NAMED);
    let named = (0..edges.len())
        .filter(|&index| Some(index) != rest)
        .map(|index| (names(&edges[index].observations, ", "), index));
    let cases = named.chain(rest.map(|index| ("*anything else*".to_owned(), index)));
    let cases: Vec<String> = cases
        .map(|(seen, index)| format!("{seen} → {}", destination(&edges[index], book)))
        .collect();
    cases.join("; ")
}

/// The rule that `edge` leads to, or the lottery over several.
fn destination(edge: &OutlineEdge, book: &NumberedRules) -> String {
    let target = |&(node, probability): &(usize, f64)| match (book.name(node), edge.targets.len()) {
        (rule, 1) => rule,
        (rule, _) => format!(
            "{rule} (probability {})",
            probability_text(probability, DIGITS)
        ),
    };
    edge.targets
        .iter()
        .map(target)
        .collect::<Vec<_>>()
        .join(" or ")
}

fn names(names: &[String], separator: &str) -> String {
    names
        .iter()
        .map(|name| escape(name))
        .collect::<Vec<_>>()
        .join(separator)
}

/// A name that stays text inside a table's cell. Character references also survive the parsers that
/// split a row at every bar before they look for backslashes.
fn escape(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let is_letter = |at: usize| {
        letters
            .get(at)
            .is_some_and(|letter| letter.is_alphanumeric())
    };
    let escaped = |(at, &letter): (usize, &char)| match letter {
        '_' if is_letter(at.wrapping_sub(1)) && is_letter(at + 1) => letter.to_string(),
        '|' | '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '~' | '$' | '#' => {
            format!("&#{};", u32::from(letter))
        }
        _ => letter.to_string(),
    };
    letters.iter().enumerate().map(escaped).collect()
}
