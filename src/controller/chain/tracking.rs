//! The part of the state that follows from the actions and observations so far.
//!
//! A drone that moves as it is told knows where it is, although no observation says so. The states then fall into
//! classes such that a class, an action and an observation name the next class. A compiled model lets each
//! observation show that class as well, which tells a policy nothing new, and a node's vectors then cover one
//! class instead of all states.

use std::collections::hash_map::Entry;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use crate::model::{Model, row};

/// With fewer states than this in a class, vectors are short already, and a node that serves them all saves nodes.
const LARGE_CLASS: usize = 2048;
/// Tracking must make the largest class this many times smaller, to make up for the nodes that it adds.
const LEAST_GAIN: usize = 8;
/// The least mean size of a class. With less, the state is as good as known, and a controller would need a node for each.
const LEAST_MEAN_SIZE: usize = 16;
/// The most pairs of an observation and a class, since some tables have an entry for each.
const MOST_PAIRS: usize = 1 << 14;

/// The classes, and the pairs of an observation and a class, which are a compiled model's observations.
#[derive(Debug)]
pub(super) struct Tracking {
    /// `[state of the model]`
    class_of: Vec<u32>,
    /// `[pair]`: the model's observation, and the class. They are sorted.
    pairs: Vec<(u32, u32)>,
}

impl Tracking {
    /// The tracking of the `live` states with its classes, if those are much smaller than the `observed` ones.
    pub fn new(
        model: &Model,
        live: &[bool],
        observed: &[Vec<u32>],
    ) -> Option<(Self, Vec<Vec<u32>>)> {
        let largest = observed.iter().map(Vec::len).max()?;
        if largest < LARGE_CLASS {
            return None;
        }
        let labels = congruence(model, live, largest / LEAST_GAIN)?;
        let mut states: Vec<u32> = observed.concat();
        states.sort_by_key(|&state| labels[state as usize]);
        let classes = states.chunk_by(|&a, &b| labels[a as usize] == labels[b as usize]);
        let classes: Vec<Vec<u32>> = classes.map(<[u32]>::to_vec).collect();
        let (mut class_of, mut pairs) = (vec![0; live.len()], Vec::new());
        for (class, members) in (0..).zip(&classes) {
            let mut seen = Vec::new();
            for state in members.iter().map(|&state| state as usize) {
                class_of[state] = class;
                let rows = (0..model.actions()).flat_map(|a| row(model.observation(a), state));
                seen.extend(rows.map(|(observation, _)| observation as u32));
            }
            seen.sort_unstable();
            seen.dedup();
            pairs.extend(seen.into_iter().map(|observation| (observation, class)));
        }
        pairs.sort_unstable();
        (pairs.len() <= MOST_PAIRS && states.len() >= LEAST_MEAN_SIZE * classes.len())
            .then_some((Self { class_of, pairs }, classes))
    }

    pub fn pairs(&self) -> usize {
        self.pairs.len()
    }

    /// The pair that stands for the model's `observation` in one of its states.
    pub fn pair(&self, observation: usize, state: usize) -> u32 {
        let wanted = (observation as u32, self.class_of[state]);
        self.pairs.partition_point(|pair| *pair < wanted) as u32
    }

    /// The model's observation in a pair.
    pub fn observation(&self, pair: u32) -> u32 {
        self.pairs[pair as usize].0
    }
}

/// `[state]`: a label for its class in the finest partition that can be tracked, by congruence closure. `None` once a
/// class has more than `most` states, which in most models happens after the first few.
fn congruence(model: &Model, live: &[bool], most: usize) -> Option<Vec<u32>> {
    let mut classes = UnionFind::<u32>::new(live.len());
    let mut sizes = vec![1; live.len()];
    // `[class]`: for each action and observation, a state that they lead to.
    let mut exits = vec![FxHashMap::<(u32, u32), u32>::default(); live.len()];
    let together = |group: Vec<usize>| (0..group.len()).map(move |i| [group[0], group[i]]);
    let starts = model.start_groups().into_iter().flat_map(together);
    let mut due: Vec<[u32; 2]> = starts.map(|pair| pair.map(|state| state as u32)).collect();
    let note = |exits: &mut FxHashMap<_, _>, due: &mut Vec<_>, exit, next| match exits.entry(exit) {
        Entry::Occupied(known) => due.push([*known.get(), next]),
        Entry::Vacant(unknown) => drop(unknown.insert(next)),
    };
    for state in (0..live.len()).filter(|&state| live[state]) {
        let class = classes.find_mut(state as u32) as usize;
        for action in 0..model.actions() {
            for (next, _) in row(model.transition(action), state).filter(|entry| live[entry.0]) {
                for (observation, _) in row(model.observation(action), next) {
                    let exit = (action as u32, observation as u32);
                    note(&mut exits[class], &mut due, exit, next as u32);
                }
            }
        }
        while let Some(pair) = due.pop() {
            let [a, b] = pair.map(|state| classes.find_mut(state));
            if classes.union(a, b) {
                let joined = classes.find_mut(a) as usize;
                let left = if joined == a as usize { b } else { a } as usize;
                sizes[joined] += sizes[left];
                if sizes[joined] > most {
                    return None;
                }
                for (exit, next) in std::mem::take(&mut exits[left]) {
                    note(&mut exits[joined], &mut due, exit, next);
                }
            }
        }
    }
    Some(classes.into_labeling())
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use crate::controller::chain::{
        Accuracy, ActionEntry, ChainSolver, CompiledModel, Edge, PolicyGraph,
    };
    use crate::model::{ALL, Model, ModelBuilder, Steps};
    use crate::search::{Options, solve};

    const CELLS: usize = 48;

    /// A boat on a ring moves as it is told, and earns 1 while it is over a drifting shoal. Its sonar errs.
    fn fishing(slip: f64) -> Model {
        let mut builder = ModelBuilder::new(CELLS * CELLS, 2, 2).unwrap();
        let at_first = |state: usize| f64::from(state < CELLS) / CELLS as f64;
        builder
            .discount(0.9)
            .start((0..CELLS * CELLS).map(at_first).collect());
        for (boat, shoal) in (0..CELLS * CELLS).map(|state| (state / CELLS, state % CELLS)) {
            let state = boat * CELLS + shoal;
            for action in 0..2 {
                for (step, moves) in [(action, 1.0 - slip), (2, slip)] {
                    for (drift, drifts) in [(0, 0.9), (1, 0.1)] {
                        let next = (boat + step) % CELLS * CELLS + (shoal + drift) % CELLS;
                        builder.transition(action, state, next, moves * drifts);
                    }
                }
            }
            let echo = if boat == shoal { 0.9 } else { 0.1 };
            builder
                .observation(ALL, state, 0, 1.0 - echo)
                .observation(ALL, state, 1, echo)
                .reward(Steps::new(ALL, state), f64::from(boat == shoal));
        }
        builder.build().unwrap()
    }

    fn value(compiled: &CompiledModel, controller: &crate::controller::Controller) -> f64 {
        let exact = ChainSolver::new(compiled, Accuracy::Tight).exact(controller);
        exact.unwrap().value
    }

    #[test]
    fn only_a_place_that_is_certain_is_tracked() {
        let classes = |slip| CompiledModel::tracked(&fishing(slip)).unwrap().classes;
        assert_eq!((classes(0.0).len(), classes(0.1).len()), (CELLS, 1));
    }

    #[test]
    fn a_node_that_goes_by_the_class_is_copied_for_each() {
        let model = fishing(0.0);
        let compiled = CompiledModel::tracked(&model).unwrap();
        let mut graph = PolicyGraph::starting(vec![Edge::new(0, 1, 1.0)]);
        for action in 0..2 {
            let edge = |pair| {
                let class = compiled.class_after(action, pair)?;
                Some(Edge::new(pair, u32::from((class + pair) % 3 > 0), 1.0))
            };
            let entry = ActionEntry {
                action,
                probability: 1.0,
                edges: (0..compiled.observations() as u32)
                    .filter_map(edge)
                    .collect(),
            };
            graph.push(0, vec![entry]);
        }
        graph.nodes[1].branches[0].edges[1].node = 0;
        let controller = graph.to_controller(&compiled).unwrap();
        let point = ChainSolver::new(&compiled, Accuracy::Tight).evaluate(graph, [], None);
        assert_relative_eq!(
            compiled.model_value(point.totals.objective),
            value(&CompiledModel::checked(&model).unwrap(), &controller),
            max_relative = 1e-10
        );
    }

    #[test]
    fn a_solve_has_the_same_value_without_tracking() {
        let options = Options {
            patience: Some(6),
            gap: 0.3,
            ..Options::default()
        };
        for horizon in [None, Some(5)] {
            let model = fishing(0.0).with_horizon(horizon).unwrap();
            let solution = solve(&model, &options).unwrap();
            let plain = value(&CompiledModel::checked(&model).unwrap(), &solution.policy);
            assert_relative_eq!(solution.report.value, plain, max_relative = 1e-10);
            // Standing still earns a 48th of each step.
            assert!(plain > 1.2 * model.effective_horizon().min(4.0) / CELLS as f64);
            assert!(solution.report.bound.unwrap() >= plain);
        }
    }
}
