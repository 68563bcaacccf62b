//! Reading the best policy off a subproblem whose bound is exact.

use super::refine::{SearchAllowance, TreePath, is_settled, refine};
use super::store::{Heuristic, Subproblem, Subproblems};
use super::successors::signal_outcomes;
use crate::controller::Node;
use crate::numeric::numbering::Numbering;
use crate::team::fingerprint::Fingerprint;
use crate::team::occupancy::{TeamOccupancy, first_best};
use crate::team::policy::{AgentPolicy, CommonState, Start, TeamPolicy};
use crate::team::prescription::Prescription;
use crate::{Error, Result};

/// The action of each slot in the best prescription of a solved subproblem.
fn best_actions(store: &Subproblems, number: usize) -> Option<Vec<usize>> {
    let (problem, actions) = (&store.problems[number], &store.dynamics.actions);
    let (mut assigned, mut node) = (Vec::new(), store.nodes[problem.root]);
    while assigned.len() < problem.slots() && !is_settled(problem, assigned.len()) {
        let count = actions.sizes[problem.agent_of(assigned.len())];
        let children = store.nodes[node.below as usize..][..count]
            .iter()
            .enumerate();
        let best = children
            .filter(|child| child.1.is_exact)
            .max_by(|a, b| a.1.bound.total_cmp(&b.1.bound))?;
        assigned.push(best.0);
        node = *best.1;
    }
    if problem.steps == 1 {
        let (mut picks, last) = (Vec::new(), actions.sizes.len() - 1);
        store.game_bound(number, &assigned, Some(&mut picks));
        assigned.resize(problem.slots(), 0);
        for (types, pick) in problem.occupancy.labels().zip(picks) {
            assigned[problem.firsts[last] + types[last]] = actions.part(pick, last);
        }
    }
    Some(assigned)
}

/// The policy whose common states are the subproblems that the best prescriptions lead to from `first`.
pub(super) fn solved_policy(store: &mut Subproblems, first: usize) -> Option<TeamPolicy> {
    let (dynamics, mut reached, mut common) = (store.dynamics, Numbering::default(), Vec::new());
    let start = Start {
        common: reached.number(first),
        private: vec![0; dynamics.agents()],
        probability: 1.0,
    };
    let mut agents: Vec<_> = (0..dynamics.agents())
        .map(|agent| AgentPolicy::empty(dynamics, agent))
        .collect();
    while let Some(&number) = reached.keys.get(common.len()) {
        let assigned = best_actions(store, number)?;
        let outcomes = match store.problems[number].steps {
            1 => Vec::new(),
            _ => signal_outcomes(store, number, &assigned)?,
        };
        let mut next = vec![vec![(0, 1.0)]; dynamics.signal.count()];
        let mut links = vec![None; next.len()];
        for outcome in &outcomes {
            next[outcome.signal] = vec![(reached.number(outcome.problem), 1.0)];
            links[outcome.signal] = Some(&outcome.links);
        }
        for (agent, (part, ends)) in agents
            .iter_mut()
            .zip(store.problems[number].firsts.windows(2))
            .enumerate()
        {
            let link = |(edge, &signal): (usize, &usize)| {
                let linked = links[signal].map(|links| links[agent][edge]);
                linked.filter(|&next| next != usize::MAX).unwrap_or(0)
            };
            let node = |(own, &action): (usize, &usize)| {
                Node::deterministic(
                    action,
                    (own * part.signal.len()..).zip(&part.signal).map(link),
                )
            };
            let nodes = assigned[ends[0]..ends[1]]
                .iter()
                .enumerate()
                .map(node)
                .collect();
            part.nodes.push(nodes);
        }
        common.push(CommonState { next });
    }
    Some(
        TeamPolicy::new(vec![start], common, agents)
            .ok()?
            .with_horizon(dynamics.horizon),
    )
}

/// The prescription with the highest sum of `payoffs`, which are `[row][joint action]`, and that
/// sum. Each agent has as many private states as `sizes` says. `store` is emptied and used as memory.
pub(crate) fn best_prescription(
    store: &mut Subproblems,
    rows: &TeamOccupancy,
    sizes: &[usize],
    payoffs: Vec<f64>,
) -> Result<(Prescription, f64)> {
    store.clear();
    let best_of_row = |row: &[f64]| first_best(row, 0.0).1.abs();
    store.tie = 1e-14
        * payoffs
            .chunks(store.dynamics.actions.total)
            .map(best_of_row)
            .sum::<f64>();
    let mut firsts = vec![0];
    sizes
        .iter()
        .for_each(|size| firsts.push(firsts[firsts.len() - 1] + size));
    let root = store.add_node(f64::MAX, false);
    let problem = Subproblem {
        steps: 1,
        occupancy: rows.clone(),
        firsts,
        memories: Vec::new(),
        age: 0,
        heuristic: Heuristic::Payoffs,
        payoffs: payoffs.into(),
        root,
    };
    let number = store.insert(Fingerprint::default(), problem);
    let mut allowance = SearchAllowance {
        expansions: usize::MAX,
        importance: 0.0,
    };
    let mut path = TreePath::new(store, number, &[]);
    refine(store, &mut path, root, f64::NEG_INFINITY, &mut allowance);
    let assigned = store.nodes[root]
        .is_exact
        .then(|| best_actions(store, number))
        .flatten();
    let assigned = assigned.ok_or_else(|| {
        Error::no_convergence("the last step is too large to search: use `pga solve`")
    })?;
    let own = store.problems[number]
        .firsts
        .windows(2)
        .map(|ends| assigned[ends[0]..ends[1]].to_vec());
    Ok((own.collect(), store.nodes[root].bound))
}
