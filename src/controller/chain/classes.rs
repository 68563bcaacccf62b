//! Which states matter, and which of them the observations tell apart.

use petgraph::unionfind::UnionFind;

use crate::model::{Model, row};
use crate::numeric::sparse::flood;

/// Below this many states one class serves best: every node is then valued in every state, and can
/// stand in for any other.
const FEW_STATES: usize = 256;
/// Components are pooled until a class has this many states.
const LEAST_CLASS: usize = 16;

/// The `reached` states from which one that `pays` can be reached, with the start states.
/// Probability that leaves them changes no total.
pub(super) fn live_states(
    model: &Model,
    reached: &[bool],
    pays: impl Fn(usize) -> bool,
) -> Vec<bool> {
    let paying: Vec<bool> = (0..model.states())
        .map(|state| reached[state] && pays(state))
        .collect();
    let doubtful = (0..model.states()).filter(|&state| reached[state] && !paying[state]);
    let mut edges: Vec<(u32, u32)> = doubtful
        .flat_map(|state| {
            model
                .successors(state)
                .map(move |next| (next as u32, state as u32))
        })
        .collect();
    edges.sort_unstable();
    let live = flood(paying, |state| {
        let first = edges.partition_point(|edge| (edge.0 as usize) < state);
        let inbound = edges[first..]
            .iter()
            .take_while(move |edge| edge.0 as usize == state);
        inbound.map(|edge| edge.1 as usize)
    });
    live.iter()
        .zip(model.start())
        .map(|(&live, &start)| live || start > 0.0)
        .collect()
}

/// The live states that `action` can lead to.
pub(super) fn arrivals(model: &Model, live: &[bool], action: usize) -> Vec<bool> {
    let mut arrives = vec![false; live.len()];
    for state in (0..live.len()).filter(|&state| live[state]) {
        row(model.transition(action), state).for_each(|(next, _)| arrives[next] = live[next]);
    }
    arrives
}

/// Cuts the live states into classes, so that an action and an observation name one class.
pub(super) fn partition(model: &Model, live: &[bool], arrivals: &[Vec<bool>]) -> Vec<Vec<u32>> {
    let mut components = UnionFind::<u32>::new(live.len());
    for (action, arrives) in arrivals.iter().enumerate() {
        let mut witnesses = vec![None; model.observations()];
        for state in (0..live.len()).filter(|&state| arrives[state]) {
            for (observation, _) in row(model.observation(action), state) {
                components.union(
                    *witnesses[observation].get_or_insert(state as u32),
                    state as u32,
                );
            }
        }
    }
    let labels = components.into_labeling();
    let mut states: Vec<u32> = (0..live.len() as u32)
        .filter(|&state| live[state as usize])
        .collect();
    states.sort_by_key(|&state| labels[state as usize]);
    let components = || states.chunk_by(|&a, &b| labels[a as usize] == labels[b as usize]);
    if states.len() <= FEW_STATES
        || components().any(|component| 2 * component.len() > states.len())
    {
        return vec![states];
    }
    let (mut classes, mut pool) = (Vec::new(), Vec::new());
    for component in components() {
        if component.len() >= LEAST_CLASS {
            classes.push(component.to_vec());
            continue;
        }
        pool.extend(component);
        if pool.len() >= LEAST_CLASS {
            classes.push(std::mem::take(&mut pool));
        }
    }
    classes.extend((!pool.is_empty()).then_some(pool));
    classes
}

/// The reward that is taken as 0, so that adding a constant to all rewards changes nothing: that of
/// a terminal state, which then need not be followed, or else the median.
pub(super) fn typical_reward(model: &Model, reached: &[bool]) -> f64 {
    let states = || (0..model.states()).filter(|&state| reached[state]);
    let reward = |action: usize, state: usize| model.reward().expected(action)[state];
    let is_terminal = |&state: &usize| {
        (0..model.actions()).all(|action| {
            row(model.transition(action), state).all(|(next, _)| next == state)
                && reward(action, state) == reward(0, state)
        })
    };
    // The median of each state's best reward, which a huge penalty on some action leaves alone.
    let best = |state| {
        (0..model.actions())
            .map(|a| model.sense().sign() * reward(a, state))
            .fold(f64::MIN, f64::max)
    };
    let mut rewards: Vec<f64> = states().map(best).collect();
    let middle = (rewards.len() - 1) / 2;
    let median = model.sense().sign() * *rewards.select_nth_unstable_by(middle, f64::total_cmp).1;
    // A terminal state with a huge penalty would swamp the other rewards in rounding.
    let usual = model.reward().typical(model.sense());
    let terminal = states()
        .rev()
        .filter(is_terminal)
        .map(|state| reward(0, state));
    terminal
        .into_iter()
        .find(|reward| reward.abs() <= usual)
        .unwrap_or(median)
}
