//! A controller in the files of pomdp-solve and SARSOP.

use std::fmt::Write;

use crate::Result;
use crate::error::ensure;
use crate::format::graph_text;
use crate::model::{Accrual, Model, Sense, row};
use crate::task::Policy;
use crate::task::pairs::Pairs;

/// pomdp-solve's policy graph.
pub(super) fn graph(policy: &Policy, warnings: &mut Vec<String>) -> Result<String> {
    let controller = policy.controller()?;
    ensure!(
        policy.is_deterministic(),
        "a .pg file cannot hold a policy that draws random numbers, and rounding it could break \
         its budgets: solve with --deterministic"
    );
    let starts: Vec<String> = (controller.starts().iter())
        .map(|start| start[0].0.to_string())
        .collect();
    warnings.push(format!(
        "a .pg file names no start, and the value and costs hold only from node {}{}",
        starts.join(", "),
        if starts.len() > 1 {
            ", by first observation"
        } else {
            ""
        }
    ));
    if let Some(horizon) = controller.horizon() {
        warnings.push(format!(
            "the file does not say that the policy is for {horizon} steps"
        ));
    }
    graph_text(controller)
}

/// The value in each state of one choice of one node, turned so that more is better.
pub(super) struct AlphaVector {
    action: usize,
    values: Vec<f64>,
}

/// α(s) = r(s,a) + γ Σₛ′ T(s′|s,a) Σₒ O(o|a,s′) Σₓ′ η(x′|x,a,o) V(x′,s′), in the order of the nodes.
pub(super) fn vectors(
    model: &Model,
    policy: &Policy,
    warnings: &mut Vec<String>,
) -> Result<Vec<AlphaVector>> {
    let controller = policy.controller()?;
    ensure!(
        model.horizon().is_none(),
        "one set of value vectors cannot hold a policy for a finite horizon"
    );
    // Limits are no reason to refuse, since the vectors keep none.
    let is_discounted_total =
        model.discount() < 1.0 && model.objective_accrual() == Accrual::Total(model.discount());
    ensure!(
        is_discounted_total && model.until().is_none() && !model.has_forbidden(),
        "value vectors are for a total under one discount below 1, without --until or forbidden actions"
    );
    warnings.extend(vector_warnings(model, policy));
    let states: Vec<usize> = (0..model.states()).collect();
    let values = Pairs::from_every_node(model, controller, &states)?.values(model.reward())?;
    let mut vectors = Vec::new();
    for choice in controller.sparse_nodes().iter().flatten() {
        let arriving = |&next: &usize| -> f64 {
            let seen = row(model.observation(choice.action), next);
            let edges = seen.flat_map(|(o, p)| choice.next(o).iter().map(move |e| (e.0, p * e.1)));
            (edges.map(|(node, p)| p * values[node * states.len() + next])).sum()
        };
        let arrivals: Vec<f64> = states.iter().map(arriving).collect();
        let value = |&state: &usize| {
            let moves = row(model.transition(choice.action), state);
            let later: f64 = moves.map(|(next, p)| p * arrivals[next]).sum();
            let now = model.reward().expected(choice.action)[state];
            model.sense().sign() * (now + model.discount() * later)
        };
        vectors.push(AlphaVector {
            action: choice.action,
            values: states.iter().map(value).collect(),
        });
    }
    Ok(vectors)
}

fn vector_warnings(model: &Model, policy: &Policy) -> impl Iterator<Item = String> {
    // The first is given even if the model has no budget, since the policy may have been solved for one.
    let warnings = [
        (
            true,
            "value vectors KEEP NO BUDGETS: a program that reads them takes the action that is \
             best for its belief, whatever that costs",
        ),
        (
            !policy.is_deterministic(),
            "the file has a vector for each action of each node, and none of the policy's probabilities",
        ),
        (
            model.sense() == Sense::Cost,
            "the vectors hold negated costs, since their readers maximise",
        ),
        (
            !model.first_observations().is_empty(),
            "the vectors are over the flat states, as `pga convert` lists them; SARSOP cannot use \
             them with a model that has fully observed variables",
        ),
    ];
    let applying = warnings.into_iter().filter(|(applies, _)| *applies);
    applying.map(|(_, warning)| warning.to_owned())
}

impl AlphaVector {
    /// Each number is followed by a space, which SARSOP's reader needs before the closing tag.
    fn numbers(&self) -> String {
        (self.values.iter().map(|value| format!("{value:?} "))).collect()
    }
}

pub(super) fn alpha_text(vectors: &[AlphaVector]) -> String {
    let entry = |vector: &AlphaVector| format!("{}\n{}\n\n", vector.action, vector.numbers());
    vectors.iter().map(entry).collect()
}

pub(super) fn sarsop_text(model: &Model, vectors: &[AlphaVector]) -> String {
    let mut out = format!(
        "<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?>\n<Policy version=\"0.1\" type=\"value\">\n\
         <AlphaVector vectorLength=\"{}\" numObsValue=\"1\" numVectors=\"{}\">\n",
        model.states(),
        vectors.len()
    );
    for vector in vectors {
        let (action, numbers) = (vector.action, vector.numbers());
        _ = writeln!(
            out,
            r#"<Vector action="{action}" obsValue="0">{numbers}</Vector>"#
        );
    }
    out + "</AlphaVector> </Policy>\n"
}
