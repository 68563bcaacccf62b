//! The variables of a factored model, and the flat indices of their joint values.

use super::xml::Element;
use crate::error::ensure;
use crate::format::set::Set;
use crate::format::text::{self, excerpt};
use crate::model::limits::{self, Limit};
use crate::model::{Names, unknown_name};
use crate::{Error, Result};

/// What a variable stands for in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Action,
    /// A state variable before the step.
    State,
    /// A state variable after the step.
    Next,
    Observation,
}

#[derive(Debug)]
pub(super) struct Variable {
    pub name: String,
    pub role: Role,
    pub fully_observed: bool,
    pub values: Set,
}

/// Every variable. An assignment is a value for each of `all`.
#[derive(Debug, Default)]
pub(super) struct Variables {
    pub all: Vec<Variable>,
    pub rewards: Vec<String>,
}

impl Variables {
    pub fn read(section: &Element) -> Result<Self> {
        section.allow_only(&["StateVar", "ObsVar", "ActionVar", "RewardVar"])?;
        limits::VARIABLES.check(section.children.len())?;
        let mut variables = Self::default();
        for element in &section.children {
            variables
                .declare(element)
                .map_err(|error| error.on_line(element.line))?;
        }
        let names = variables
            .all
            .iter()
            .map(|variable| &variable.name)
            .chain(&variables.rewards);
        Names::from_iter(names).validate("variable")?;
        for (role, tag) in [(Role::State, "StateVar"), (Role::Action, "ActionVar")] {
            ensure!(
                variables.all.iter().any(|variable| variable.role == role),
                "a model needs a <{tag}>"
            );
        }
        Ok(variables)
    }

    fn declare(&mut self, element: &Element) -> Result<()> {
        if element.is("RewardVar") {
            self.rewards
                .push(element.required_attribute("vname")?.to_owned());
            return Ok(());
        }
        let (names, prefix, limit): (&[_], _, _) = if element.is("StateVar") {
            (
                &[("vnamePrev", Role::State), ("vnameCurr", Role::Next)],
                's',
                limits::STATES,
            )
        } else if element.is("ActionVar") {
            (&[("vname", Role::Action)], 'a', limits::ACTIONS)
        } else {
            (&[("vname", Role::Observation)], 'o', limits::OBSERVATIONS)
        };
        let fully_observed = match element
            .attribute("fullyObs")
            .map(str::to_lowercase)
            .as_deref()
        {
            None | Some("false" | "0") => false,
            Some("true" | "1") => true,
            Some(other) => {
                return Err(Error::Invalid(format!(
                    "`fullyObs` is `true` or `false`, not `{}`",
                    excerpt(other)
                )));
            }
        };
        let others = self.group(|variable| variable.role == names[0].1).sizes;
        let values = values(element, prefix, |count| {
            limit.check_product(others.iter().copied().chain([count]))
        })?;
        for &(attribute, role) in names {
            let name = element.required_attribute(attribute)?.to_owned();
            let values = Set::new(&format!("value of {name}"), &values);
            self.all.push(Variable {
                name,
                role,
                fully_observed,
                values,
            });
        }
        Ok(())
    }

    /// The variables that `list` names, each of which must have one of `roles`.
    pub fn find(&self, list: &Element, roles: &[Role]) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        for name in list
            .words()?
            .filter(|name| !name.eq_ignore_ascii_case("null"))
        {
            let Some(index) = self.all.iter().position(|variable| variable.name == name) else {
                return Err(list.error(unknown_name(
                    "variable",
                    name,
                    self.all.iter().map(|variable| &variable.name),
                )));
            };
            if !roles.contains(&self.all[index].role) {
                let allowed = self
                    .all
                    .iter()
                    .filter(|variable| roles.contains(&variable.role));
                let allowed = allowed
                    .map(|variable| &*variable.name)
                    .collect::<Vec<_>>()
                    .join(" ");
                return Err(list.error(format!(
                    "`{name}` is not supported here; these are: {}",
                    excerpt(&allowed)
                )));
            }
            found.push(index);
        }
        Ok(found)
    }

    /// The variables that `wanted` accepts, in the order of their declaration.
    pub fn group(&self, wanted: impl Fn(&Variable) -> bool) -> Group {
        self.group_of(
            (0..self.all.len())
                .filter(|&index| wanted(&self.all[index]))
                .collect(),
        )
    }

    pub fn group_of(&self, members: Vec<usize>) -> Group {
        Group {
            sizes: members
                .iter()
                .map(|&member| self.all[member].values.len())
                .collect(),
            members,
        }
    }

    /// The name of each joint value of `group`: its members' values, joined by `_`. If that gives two
    /// the same name, they are joined by a sign that no value has.
    pub fn names(&self, group: &Group) -> Names {
        let sets = || {
            group
                .members
                .iter()
                .map(|&member| &self.all[member].values.names)
        };
        let occurs = |sign: char| {
            sets()
                .flat_map(Names::iter)
                .any(|value| value.contains(sign))
        };
        let joined = |sign: char| -> Names {
            let assignment = &mut vec![0; self.all.len()];
            let name = |_| {
                let mut name = String::new();
                for (set, &member) in sets().zip(&group.members) {
                    name.push_str(&set.name(assignment[member]));
                    name.push(sign);
                }
                name.pop();
                group.advance(assignment);
                name
            };
            (0..group.len()).map(name).collect()
        };
        match group.members[..] {
            [] => Names::from(["none"]),
            [member] => self.all[member].values.names.clone(),
            _ => match joined('_') {
                names if !occurs('_') || names.validate("value").is_ok() => names,
                // Spaces separate the values of a list, so none has one.
                _ => joined(if occurs('+') { ' ' } else { '+' }),
            },
        }
    }

    /// `error`, blamed on a `<ValueEnum>` that holds a count if there is one.
    pub fn blame_count(section: &Element, error: Error) -> Error {
        let is_count =
            |list: &&Element| text::digits(list.text.trim()).is_some_and(|count| count > 1);
        let mut lists = section
            .children
            .iter()
            .flat_map(|variable| variable.all("ValueEnum"));
        let Some(list) = lists.find(is_count) else {
            return error;
        };
        let count = excerpt(list.text.trim());
        list.error(format!(
            "<ValueEnum> lists names, so this is one value named `{count}`; for a count write \
             <NumValues>{count}</NumValues>. As it stands, {error}"
        ))
    }

    /// The values of `group` in `assignment`, for a message.
    pub fn describe(&self, group: &Group, assignment: &[usize]) -> String {
        let pair = |&member: &usize| {
            let Variable { name, values, .. } = &self.all[member];
            format!("{name} = {}", values.names.name(assignment[member]))
        };
        group
            .members
            .iter()
            .map(pair)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// A variable's values: listed, or counted and named `prefix` and a number. `check` limits their count.
fn values(
    variable: &Element,
    prefix: char,
    check: impl Fn(usize) -> Result<usize>,
) -> Result<Names> {
    variable.allow_only(&["ValueEnum", "NumValues"])?;
    let names: Names = match (
        variable.optional("ValueEnum")?,
        variable.optional("NumValues")?,
    ) {
        (Some(list), None) => {
            check(list.words()?.count())?;
            ensure!(
                list.words()?.all(|word| word != "*" && word != "-"),
                "`*` and `-` cannot be values"
            );
            list.words()?.map(text::check_name).collect::<Result<_>>()?
        }
        (None, Some(count)) => {
            let count = text::whole_number(count.text.trim())?;
            check(count)?;
            (0..count).map(|index| format!("{prefix}{index}")).collect()
        }
        _ => {
            return Err(Error::invalid(
                "a variable needs either <ValueEnum> or <NumValues>; continuous ones are not supported",
            ));
        }
    };
    names.validate("value")?;
    Ok(names)
}

/// Some variables, whose joint values are numbered with the last one varying fastest.
#[derive(Clone, Debug)]
pub(super) struct Group {
    pub members: Vec<usize>,
    pub sizes: Vec<usize>,
}

impl Group {
    /// The number of joint values, once it has been [checked](Self::check).
    pub fn len(&self) -> usize {
        self.sizes.iter().product()
    }

    pub fn check(&self, limit: Limit) -> Result<usize> {
        limit.check_product(self.sizes.iter().copied())
    }

    pub fn index(&self, assignment: &[usize]) -> usize {
        (self.members.iter().zip(&self.sizes)).fold(0, |index, (&member, size)| {
            index * size + assignment[member]
        })
    }

    /// Moves `assignment` on to the next joint value, which is much cheaper than assigning that anew.
    pub fn advance(&self, assignment: &mut [usize]) {
        for (&member, &size) in self.members.iter().zip(&self.sizes).rev() {
            assignment[member] += 1;
            if assignment[member] < size {
                return;
            }
            assignment[member] = 0;
        }
    }

    pub fn assign(&self, mut index: usize, assignment: &mut [usize]) {
        let Some((&first, others)) = self.members.split_first() else {
            return;
        };
        for (&member, size) in others.iter().zip(&self.sizes[1..]).rev() {
            assignment[member] = index % size;
            index /= size;
        }
        assignment[first] = index;
    }
}
