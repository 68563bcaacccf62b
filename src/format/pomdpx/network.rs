//! A joint distribution that is the product of the `<CondProb>` tables of one section.

use super::table::{FactorTable, Spent};
use super::variables::{Role, Variables};
use super::xml::Element;
use crate::error::ensure;
use crate::model::Names;
use crate::model::probability::normalise_rounded;
use crate::{Error, Result};

/// The distribution of some variables given their parents.
struct Conditional {
    table: FactorTable,
    /// For each distinct row, whether it sums to 1. One that does not is an error only if it can occur.
    valid: Vec<bool>,
    /// Whether another conditional of the network depends on this one.
    is_parent: bool,
    line: usize,
}

/// Conditionals in an order in which each one's parents are known before it.
pub(super) struct Network<'a> {
    conditionals: Vec<Conditional>,
    variables: &'a Variables,
}

impl<'a> Network<'a> {
    /// Reads the tables of the `drawn` variables, whose parents have one of the `parents` roles.
    pub fn read<'e>(
        sections: impl Iterator<Item = &'e Element>,
        drawn: Role,
        parents: &[Role],
        variables: &'a Variables,
        spent: &mut Spent,
    ) -> Result<Self> {
        let mut known: Vec<bool> = variables
            .all
            .iter()
            .map(|variable| variable.role != drawn)
            .collect();
        let mut waiting = Vec::new();
        let mut has_table = known.clone();
        for section in sections {
            section.allow_only(&["CondProb"])?;
            for element in &section.children {
                let conditional = Conditional::read(element, drawn, parents, variables, spent);
                let conditional = conditional.map_err(|error| error.on_line(element.line))?;
                for &member in &conditional.table.columns.members {
                    if std::mem::replace(&mut has_table[member], true) {
                        return Err(element.error(format!(
                            "`{}` has a second <CondProb>",
                            variables.all[member].name
                        )));
                    }
                }
                waiting.push(conditional);
            }
        }
        for (variable, has_table) in variables.all.iter().zip(has_table) {
            ensure!(has_table, "`{}` has no <CondProb>", variable.name);
        }
        let mut conditionals: Vec<Conditional> = Vec::new();
        while !waiting.is_empty() {
            let ready = waiting
                .iter()
                .position(|next| next.table.rows.members.iter().all(|&parent| known[parent]));
            let cycle = || {
                Error::invalid("the variables depend on each other in a cycle")
                    .on_line(waiting[0].line)
            };
            let next = waiting.remove(ready.ok_or_else(cycle)?);
            next.table
                .columns
                .members
                .iter()
                .for_each(|&member| known[member] = true);
            for earlier in &mut conditionals {
                let mut drawn = earlier.table.columns.members.iter();
                earlier.is_parent |= drawn.any(|member| next.table.rows.members.contains(member));
            }
            conditionals.push(next);
        }
        Ok(Self {
            conditionals,
            variables,
        })
    }

    /// The variables that its distributions depend on, with repeats.
    pub fn parents(&self) -> impl Iterator<Item = usize> {
        self.conditionals
            .iter()
            .flat_map(|of| of.table.rows.members.iter().copied())
    }

    /// Factors whose product is at most the number of outcomes, whatever the parents are.
    pub fn fewest_outcomes(&self) -> impl Iterator<Item = usize> {
        self.conditionals.iter().map(|conditional| {
            let lengths = conditional.table.distinct.iter().map(Vec::len);
            lengths.filter(|&length| length > 0).min().unwrap_or(1)
        })
    }

    /// At least the number of outcomes, whatever the parents are.
    pub fn most_outcomes(&self) -> usize {
        let longest = |of: &Conditional| of.table.distinct.iter().map(Vec::len).max();
        (self.conditionals.iter().filter_map(longest)).fold(1, usize::saturating_mul)
    }

    /// The number of outcomes from the conditional at `first` on. It tries the values of a variable
    /// only if another depends on them.
    pub fn count_outcomes(&self, first: usize, assignment: &mut [usize]) -> usize {
        let mut count = 1;
        for (depth, conditional) in self.conditionals.iter().enumerate().skip(first) {
            let table = &conditional.table;
            let outcomes = &table.distinct[table.position(assignment)];
            if conditional.is_parent {
                let after = |&(outcome, _): &(usize, f64)| {
                    table.columns.assign(outcome, assignment);
                    self.count_outcomes(depth + 1, assignment)
                };
                return count * outcomes.iter().map(after).sum::<usize>();
            }
            count *= outcomes.len();
        }
        count
    }

    /// Whether the row at which [`for_each_outcome`](Self::for_each_outcome) has failed, leaving this
    /// `assignment`, was never given.
    pub fn failed_at_gap(&self, assignment: &[usize]) -> bool {
        let position = |of: &Conditional| of.table.position(assignment);
        let failed = self.conditionals.iter().find(|of| !of.valid[position(of)]);
        failed.is_some_and(|of| of.table.distinct[position(of)].is_empty())
    }

    /// Completes `assignment` in every possible way, and calls `visit` with each and its probability.
    pub fn for_each_outcome(
        &self,
        assignment: &mut [usize],
        visit: &mut impl FnMut(&[usize], f64),
    ) -> Result<()> {
        self.branch(0, 1.0, assignment, visit)
    }

    fn branch(
        &self,
        first: usize,
        probability: f64,
        assignment: &mut [usize],
        visit: &mut impl FnMut(&[usize], f64),
    ) -> Result<()> {
        for (depth, conditional) in self.conditionals.iter().enumerate().skip(first) {
            let Conditional { table, valid, .. } = conditional;
            let position = table.position(assignment);
            if !valid[position] {
                return conditional.explain(assignment, self.variables);
            }
            match table.distinct[position][..] {
                [(certain, _)] => table.columns.assign(certain, assignment),
                ref outcomes => {
                    return outcomes.iter().try_for_each(|&(outcome, chance)| {
                        table.columns.assign(outcome, assignment);
                        self.branch(depth + 1, probability * chance, assignment, visit)
                    });
                }
            }
        }
        visit(assignment, probability);
        Ok(())
    }
}

impl Conditional {
    fn read(
        element: &Element,
        drawn: Role,
        parents: &[Role],
        variables: &Variables,
        spent: &mut Spent,
    ) -> Result<Self> {
        element.allow_only(&["Var", "Parent", "Parameter"])?;
        let children = variables.find(element.required("Var")?, &[drawn])?;
        ensure!(!children.is_empty(), "<Var> names no variable");
        let parents = variables.find(element.required("Parent")?, parents)?;
        let mut table = read_table(element, parents, children, variables, spent)?;
        let valid = (table.distinct.iter_mut().zip(&table.rounding)).map(|(row, &rounding)| {
            normalise_rounded(row, |cell| &mut cell.1, rounding, String::new).is_ok()
        });
        Ok(Self {
            valid: valid.collect(),
            is_parent: false,
            table,
            line: element.line,
        })
    }

    /// The error for the row of `assignment`, which is not valid.
    fn explain(&self, assignment: &[usize], variables: &Variables) -> Result<()> {
        let FactorTable {
            rows,
            columns,
            distinct,
            ..
        } = &self.table;
        let subject = || {
            let given = if rows.members.is_empty() {
                ""
            } else {
                " given "
            };
            let name = &variables.all[columns.members[0]].name;
            format!(
                "the probabilities of `{name}`{given}{}",
                variables.describe(rows, assignment)
            )
        };
        let mut row = distinct[self.table.position(assignment)].clone();
        normalise_rounded(&mut row, |cell| &mut cell.1, 0.0, subject)
            .map_err(|error| error.on_line(self.line))
    }
}

/// Reads the table of a `<CondProb>` or a `<Func>`.
pub(super) fn read_table(
    element: &Element,
    rows: Vec<usize>,
    columns: Vec<usize>,
    variables: &Variables,
    spent: &mut Spent,
) -> Result<FactorTable> {
    let scope = Names::from_iter(
        rows.iter()
            .chain(&columns)
            .map(|&member| &variables.all[member].name),
    );
    if !scope.is_empty() {
        scope.validate("variable")?;
    }
    FactorTable::read(
        element.required("Parameter")?,
        variables.group_of(rows),
        variables.group_of(columns),
        variables,
        spent,
    )
}
