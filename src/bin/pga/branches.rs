//! The branches of a policy's opening lottery, beside the results of `solve` and `evaluate`.

use pga_pomdp::task::{Branch, Task};
use serde::Serialize;

use crate::output::{Table, list, marked_total, number, rounded};

/// A result's JSON, with `branches` if there is a lottery.
#[derive(Serialize)]
pub struct WithBranches<'a, T> {
    #[serde(flatten)]
    pub result: &'a T,
    #[serde(skip_serializing_if = "<[Branch]>::is_empty")]
    pub branches: &'a [Branch],
}

/// A paragraph on the branches, if there are any.
pub fn text(task: &Task, branches: &[Branch]) -> String {
    if branches.is_empty() {
        return String::new();
    }
    let header = ["probability", "start", "value"];
    let mut table = Table::new(header.into_iter().chain(task.names()));
    for branch in branches {
        let mut cells = vec![
            rounded(branch.probability, 5),
            list(&branch.start),
            number(branch.evaluation.value),
        ];
        for (index, cost) in branch.evaluation.costs.iter().enumerate() {
            cells.push(marked_total(task, index, cost.value));
        }
        table.add(cells);
    }
    format!("\nThe policy starts with a lottery:\n\n{}", table.text())
}
