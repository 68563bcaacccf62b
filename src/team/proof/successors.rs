//! The subproblems that follow a whole prescription.

use std::cell::OnceCell;

use super::clustering::cluster;
use super::store::{Heuristic, RevealedPart, Subproblem, Subproblems};
use crate::team::fingerprint::Fingerprint;
use crate::team::occupancy::{OccupancyRow, TeamOccupancy, WeightedStates};
use crate::team::tuning::{LARGEST_SUBPROBLEM, REVEALED_ROWS, REVEALED_STEPS};

/// `[agent][type][observation]`: the agent's next type, or `usize::MAX` where that cannot occur.
pub(super) type TypeLinks = Vec<Vec<usize>>;

/// Where one signal leads.
pub(super) struct SignalOutcome {
    pub signal: usize,
    pub probability: f64,
    pub problem: usize,
    pub links: TypeLinks,
}

/// One subproblem's move to the next step, under a prescription and a signal.
struct Advance<'a> {
    from: usize,
    /// `[slot]`: its action.
    assigned: &'a [usize],
    signal: usize,
    /// The next types. They are those of an enclosing subproblem, so not all need occur.
    links: &'a TypeLinks,
}

/// The subproblem in which all agents hold a sorted `belief`, and have just begun.
pub(super) fn first_problem(
    store: &mut Subproblems,
    belief: &WeightedStates,
    steps: usize,
) -> usize {
    let agents = store.dynamics.agents();
    let occupancy = TeamOccupancy::sum(
        [(&TeamOccupancy::single(agents, belief), 1.0)],
        &mut store.sums,
    );
    let automata = store.automata.iter().flat_map(|automata| automata.agents());
    let memories: Vec<usize> = automata.map(|automaton| automaton.start).collect();
    let key = Subproblems::key(&occupancy, steps, &memories, false);
    store.find(&key).unwrap_or_else(|| {
        let firsts = (0..=agents).collect();
        let problem = Subproblem {
            steps,
            occupancy,
            firsts,
            memories,
            age: 0,
            heuristic: Heuristic::Payoffs,
            payoffs: OnceCell::new(),
            root: 0,
        };
        add_problem(store, key, problem, None)
    })
}

/// Stores a subproblem with its root. Without `parts`, its heuristic reveals the rows.
fn add_problem(
    store: &mut Subproblems,
    key: Fingerprint,
    mut problem: Subproblem,
    parts: Option<Vec<RevealedPart>>,
) -> usize {
    if let Some(parts) = parts {
        problem.heuristic = Heuristic::Parts(parts);
    } else if problem.steps > 1 {
        let belief = |row: OccupancyRow| {
            let slots = row.labels.iter().zip(&problem.firsts);
            let memories =
                slots.filter_map(|(own, first)| problem.memories.get(first + own).copied());
            store.belief_problem(row.belief, problem.steps, memories.collect())
        };
        problem.heuristic = Heuristic::Beliefs(problem.occupancy.rows().map(belief).collect());
    } else {
        store.bytes += 8 * problem.occupancy.masses().len() * store.dynamics.actions.total;
    }
    problem.root = store.add_node(f64::INFINITY, false);
    let number = store.insert(key, problem);
    let problem = &store.problems[number];
    store.nodes[problem.root].bound = match &problem.heuristic {
        Heuristic::Parts(parts) => parts
            .iter()
            .map(|part| part.weight * store.nodes[store.problems[part.problem].root].bound)
            .sum(),
        _ => store.game_bound(number, &[], None),
    };
    number
}

/// For each signal, what arrives with it. The labels of the result are edges.
fn arrivals_of(store: &mut Subproblems, from: usize, assigned: &[usize]) -> Vec<TeamOccupancy> {
    let (dynamics, problem) = (store.dynamics, &store.problems[from]);
    let action = |types: &[usize]| problem.joint_action(&dynamics.actions, assigned, types);
    let arrivals = store
        .outcomes
        .arrivals(dynamics, &problem.occupancy, action);
    let size =
        |arrived: &TeamOccupancy| 100 + 60 * arrived.entries() + 300 * arrived.masses().len();
    store.charge(2000 + arrivals.iter().map(size).sum::<usize>());
    arrivals
}

/// What follows when each slot of a subproblem takes its `assigned` action; `None` if that is too large.
pub(super) fn signal_outcomes(
    store: &mut Subproblems,
    from: usize,
    assigned: &[usize],
) -> Option<Vec<SignalOutcome>> {
    let (dynamics, mut outcomes) = (store.dynamics, Vec::new());
    let problem = &store.problems[from];
    let observed = |types| {
        dynamics.effects[problem.joint_action(&dynamics.actions, assigned, types)]
            .possible
            .len()
    };
    let rows: usize = problem.occupancy.labels().map(observed).sum();
    let row_size =
        dynamics.actions.total + problem.occupancy.entries() / problem.occupancy.masses().len();
    (rows.saturating_mul(row_size) <= LARGEST_SUBPROBLEM).then_some(())?;
    for (signal, arrived) in arrivals_of(store, from, assigned).iter().enumerate() {
        if arrived.is_empty() {
            continue;
        }
        let arrived = TeamOccupancy::sum([(arrived, 1.0)], &mut store.sums);
        let problem = &store.problems[from];
        let links_of = |(agent, &observations): (usize, &usize)| {
            let slots = problem.firsts[agent]..problem.firsts[agent + 1];
            let Some(automata) = store.automata else {
                return cluster(&arrived, agent, slots.len() * observations);
            };
            let next = &automata.agents()[agent].next;
            slots
                .flat_map(|slot| &next[problem.memories[slot]][assigned[slot]])
                .copied()
                .collect()
        };
        let mut links: TypeLinks = dynamics
            .observations
            .iter()
            .enumerate()
            .map(links_of)
            .collect();
        let advance = Advance {
            from,
            assigned,
            signal,
            links: &links,
        };
        if let Some((probability, problem, names)) = follow(store, &advance, arrived) {
            renumber_links(&mut links, &names);
            outcomes.push(SignalOutcome {
                signal,
                probability,
                problem,
                links,
            });
        }
    }
    Some(outcomes)
}

/// Replaces each type by its position among the agent's `names`.
fn renumber_links(links: &mut TypeLinks, names: &[Vec<usize>]) {
    for (links, names) in links.iter_mut().zip(names) {
        links
            .iter_mut()
            .for_each(|link| *link = names.binary_search(link).unwrap_or(usize::MAX));
    }
}

/// The probability of what `arrived`, its subproblem, and which of the linked types that has.
fn follow(
    store: &mut Subproblems,
    advance: &Advance,
    mut arrived: TeamOccupancy,
) -> Option<(f64, usize, Vec<Vec<usize>>)> {
    let probability = Some(arrived.mass()).filter(|&probability| probability > UNDERFLOW)?;
    for (agent, links) in advance.links.iter().enumerate() {
        arrived.relabel(agent, |edge| links[edge]);
    }
    let mut occupancy = TeamOccupancy::sum([(&arrived, 1.0 / probability)], &mut store.sums);
    if occupancy.masses().iter().any(|&mass| mass <= UNDERFLOW) {
        let (all, mut kept) = (occupancy.rows(), occupancy.emptied());
        all.filter(|row| row.mass > UNDERFLOW)
            .for_each(|row| kept.push(row.labels.iter().copied(), row.belief.iter().copied()));
        occupancy = kept;
    }
    let names = occupancy.renumber();
    let remembered = names.iter().flatten().filter(|_| store.automata.is_some());
    let memories: Vec<usize> = remembered.copied().collect();
    let (from, rows) = (&store.problems[advance.from], occupancy.masses().len());
    let (steps, age) = (from.steps - 1, if rows == 1 { 0 } else { from.age + 1 });
    let key = Subproblems::key(&occupancy, steps, &memories, false);
    if let Some(known) = store.find(&key) {
        return Some((probability, known, names));
    }
    let mut firsts = vec![0];
    names
        .iter()
        .for_each(|names| firsts.push(firsts[firsts.len() - 1] + names.len()));
    let keeps_parts = matches!(from.heuristic, Heuristic::Parts(_))
        || from.age >= REVEALED_STEPS
        || from.occupancy.masses().len() >= REVEALED_ROWS;
    let parts = (keeps_parts && rows > 1)
        .then(|| follow_parts(store, advance, &names, &firsts, probability));
    // A part may be the whole, if what was revealed has ceased to matter.
    let number = store.find(&key).unwrap_or_else(|| {
        let problem = Subproblem {
            steps,
            occupancy,
            firsts,
            memories,
            age,
            heuristic: Heuristic::Payoffs,
            payoffs: OnceCell::new(),
            root: 0,
        };
        add_problem(store, key, problem, parts)
    });
    Some((probability, number, names))
}

/// What becomes of the parts of a subproblem, or of its rows if it has none. The whole has the
/// types `names`, whose slots begin at `firsts`, and arrives with this `probability`.
fn follow_parts(
    store: &mut Subproblems,
    advance: &Advance,
    names: &[Vec<usize>],
    firsts: &[usize],
    probability: f64,
) -> Vec<RevealedPart> {
    let whole = &store.problems[advance.from];
    let before: Vec<(f64, usize, Vec<usize>)> = match &whole.heuristic {
        Heuristic::Parts(parts) => parts
            .iter()
            .map(|part| (part.weight, part.problem, part.slots.clone()))
            .collect(),
        Heuristic::Beliefs(beliefs) => {
            let slots = |row: OccupancyRow| {
                row.labels
                    .iter()
                    .zip(&whole.firsts)
                    .map(|(own, first)| first + own)
                    .collect()
            };
            whole
                .occupancy
                .rows()
                .zip(beliefs)
                .map(|(row, &belief)| (row.mass, belief, slots(row)))
                .collect()
        }
        _ => Vec::new(),
    };
    let mut parts: Vec<RevealedPart> = Vec::new();
    for (weight, from, slots) in before {
        let (whole, mut links) = (&store.problems[advance.from], vec![Vec::new(); names.len()]);
        for &slot in &slots {
            let agent = whole.agent_of(slot);
            let count = store.dynamics.observations[agent];
            links[agent].extend_from_slice(
                &advance.links[agent][(slot - whole.firsts[agent]) * count..][..count],
            );
        }
        let assigned: Vec<usize> = slots.iter().map(|&slot| advance.assigned[slot]).collect();
        let arrived = arrivals_of(store, from, &assigned).swap_remove(advance.signal);
        let inner = Advance {
            from,
            assigned: &assigned,
            signal: advance.signal,
            links: &links,
        };
        let Some((share, problem, own)) = follow(store, &inner, arrived) else {
            continue;
        };
        let slot = |agent: usize, name: &usize| {
            Some(firsts[agent] + names[agent].binary_search(name).ok()?)
        };
        let slots = own
            .iter()
            .enumerate()
            .flat_map(|(agent, own)| own.iter().map(move |name| slot(agent, name)));
        // A part with a type that underflowed in the whole has no weight either.
        let Some(slots) = slots.collect::<Option<Vec<usize>>>() else {
            continue;
        };
        let weight = weight * share / probability;
        match parts
            .iter_mut()
            .find(|part| part.problem == problem && part.slots == slots)
        {
            Some(twin) => twin.weight += weight,
            None => parts.push(RevealedPart {
                weight,
                problem,
                slots,
            }),
        }
    }
    parts
}

/// Probabilities up to this are dropped before their products underflow.
const UNDERFLOW: f64 = 1e-140;
