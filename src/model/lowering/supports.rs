//! Which actions are safe, given the states that the agent may be in.
//!
//! Whether an excluded pair has probability 0 depends only on the *support* of the belief, which follows
//! from the actions and observations so far. The safe actions are the solution of a safety game on supports.

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::exclusions::Exclusions;
use crate::model::definition::Model;
use crate::model::dynamics::row;

/// The states that all exact supports together may list: this many, or so many for each state of the model.
/// The search works on as many states, so more would slow it beyond what the supports gain.
const LISTED_STATES: usize = 20_000;
const LISTED_PER_STATE: usize = 4;

/// An action that is safe in a support, with the next support for each observation that can follow.
#[derive(Clone, Debug)]
pub(super) struct SafeAction {
    pub action: usize,
    /// Sorted by observation. One after which the episode has surely ended is left out.
    pub next: Vec<(u32, u32)>,
}

impl SafeAction {
    pub fn after(&self, observation: usize) -> Option<u32> {
        let found = self
            .next
            .binary_search_by_key(&(observation as u32), |entry| entry.0);
        found.ok().map(|position| self.next[position].1)
    }
}

/// The supports that can occur.
#[derive(Clone, Debug)]
pub(super) struct Supports {
    /// `[first observation]`; `None` if the episode has ended before it begins.
    pub starts: Vec<Option<u32>>,
    /// `[support]`, in the order of the actions. None are left in a support that loses the game.
    pub safe: Vec<Vec<SafeAction>>,
    /// Whether a support follows from the latest action and observation alone.
    pub is_memoryless: bool,
}

/// The exploration of the supports. A support is a sorted list of states, with the step if that matters.
struct Explorer<'a> {
    model: &'a Model,
    ended: &'a [bool],
    exclusions: &'a Exclusions,
    /// If it is enough to know a state's group, which the latest observation tells: each state's, and each group's states.
    groups: Option<&'a (Vec<u32>, Vec<Vec<u32>>)>,
    /// The number of steps, if supports are kept apart by step.
    steps: Option<usize>,
    list: Vec<(usize, Vec<u32>)>,
    numbers: FxHashMap<(usize, Vec<u32>), u32>,
    listed: usize,
}

impl Supports {
    /// Solves the game; `None` if there are too many supports.
    pub fn new(model: &Model, ended: &[bool], exclusions: &Exclusions) -> Option<Self> {
        let groups = revealing_groups(model, ended, exclusions);
        let explore = |steps| {
            let (list, numbers) = Default::default();
            let groups = groups.as_ref();
            Explorer {
                model,
                ended,
                exclusions,
                groups,
                steps,
                list,
                numbers,
                listed: 0,
            }
            .run()
        };
        let mut supports = explore(None)?;
        // Under a horizon a dead end only matters if it comes in time.
        if model.horizon().is_some() && supports.safe.iter().any(Vec::is_empty) {
            supports = explore(model.horizon())?;
        }
        supports.drop_losing_actions();
        Some(supports)
    }

    /// Whether some start has no safe action.
    pub fn is_lost(&self) -> bool {
        self.starts
            .iter()
            .flatten()
            .any(|&start| self.safe[start as usize].is_empty())
    }

    fn drop_losing_actions(&mut self) {
        let mut sources = vec![Vec::new(); self.safe.len()];
        for (support, actions) in self.safe.iter().enumerate() {
            for safe in actions {
                safe.next
                    .iter()
                    .for_each(|entry| sources[entry.1 as usize].push((support, safe.action)));
            }
        }
        let mut lost: Vec<usize> = (0..self.safe.len())
            .filter(|&support| self.safe[support].is_empty())
            .collect();
        while let Some(support) = lost.pop() {
            for &(source, action) in &sources[support] {
                let actions = &mut self.safe[source];
                if let Some(position) = actions.iter().position(|safe| safe.action == action) {
                    actions.remove(position);
                    lost.extend(actions.is_empty().then_some(source));
                }
            }
        }
    }
}

impl Explorer<'_> {
    fn run(mut self) -> Option<Supports> {
        let model = self.model;
        let mut starts = Vec::new();
        for states in model.start_groups() {
            let going = states.into_iter().filter(|&state| !self.ended[state]);
            starts.push(self.number(0, going.map(|state| state as u32).collect()));
        }
        let mut safe = Vec::new();
        while let Some((step, states)) = self.list.get(safe.len()).cloned() {
            let exclusions = self.exclusions;
            let is_allowed = |&action: &usize| {
                states
                    .iter()
                    .all(|&state| !exclusions.pairs[action][state as usize])
            };
            let allowed = (0..model.actions()).filter(is_allowed);
            safe.push(
                allowed
                    .map(|action| self.follow(step, &states, action))
                    .collect(),
            );
            if self.listed > LISTED_STATES.max(LISTED_PER_STATE * model.states()) {
                return None;
            }
        }
        let is_memoryless = self.groups.is_some() && self.steps.is_none();
        Some(Supports {
            starts,
            safe,
            is_memoryless,
        })
    }

    fn follow(&mut self, step: usize, states: &[u32], action: usize) -> SafeAction {
        let model = self.model;
        if self.steps == Some(step + 1) {
            return SafeAction {
                action,
                next: Vec::new(),
            };
        }
        let rows = states
            .iter()
            .flat_map(|&state| row(model.transition(action), state as usize));
        let mut arrivals: Vec<usize> = rows
            .map(|entry| entry.0)
            .filter(|&next| !self.ended[next])
            .collect();
        arrivals.sort_unstable();
        arrivals.dedup();
        let seen = |&next: &usize| {
            row(model.observation(action), next).map(move |(o, _)| (o as u32, next as u32))
        };
        let mut sightings: Vec<(u32, u32)> = arrivals.iter().flat_map(seen).collect();
        sightings.sort_unstable();
        let step = step + usize::from(self.steps.is_some());
        let next = sightings.chunk_by(|a, b| a.0 == b.0).filter_map(|same| {
            Some((
                same[0].0,
                self.number(step, same.iter().map(|entry| entry.1).collect())?,
            ))
        });
        SafeAction {
            action,
            next: next.collect(),
        }
    }

    /// The number of the support with these `states`, unless there are none.
    fn number(&mut self, step: usize, states: Vec<u32>) -> Option<u32> {
        let first = *states.first()? as usize;
        let group = self
            .groups
            .map(|(group_of, members)| (group_of[first], &members[group_of[first] as usize]));
        let key = (step, group.map_or(states, |(group, _)| vec![group]));
        Some(*self.numbers.entry(key).or_insert_with_key(|(_, states)| {
            let states = group.map_or(states, |(_, members)| members);
            self.listed += states.len();
            self.list.push((step, states.clone()));
            self.list.len() as u32 - 1
        }))
    }
}

/// Groups the states that an observation can confuse. Returns each state's group and each group's states
/// if the same actions are excluded throughout each group, as in every model of Storm's.
fn revealing_groups(
    model: &Model,
    ended: &[bool],
    exclusions: &Exclusions,
) -> Option<(Vec<u32>, Vec<Vec<u32>>)> {
    let mut confused = UnionFind::<u32>::new(model.states());
    let allowed = |state: usize| {
        (0..model.actions())
            .filter(move |&action| !ended[state] && !exclusions.pairs[action][state])
    };
    let reached =
        crate::numeric::sparse::flood(model.start().iter().map(|&p| p > 0.0).collect(), |state| {
            allowed(state)
                .flat_map(move |action| row(model.transition(action), state).map(|entry| entry.0))
        });
    for action in 0..model.actions() {
        let (mut witnesses, mut is_done) = (vec![None; model.observations()], ended.to_vec());
        let sources = (0..model.states())
            .filter(|&s| reached[s] && !ended[s] && !exclusions.pairs[action][s]);
        for (next, _) in sources.flat_map(|state| row(model.transition(action), state)) {
            if !std::mem::replace(&mut is_done[next], true) {
                for (observation, _) in row(model.observation(action), next) {
                    confused.union(
                        *witnesses[observation].get_or_insert(next as u32),
                        next as u32,
                    );
                }
            }
        }
    }
    for mut states in model.start_groups() {
        states.retain(|&state| !ended[state]);
        states
            .iter()
            .for_each(|&state| _ = confused.union(states[0] as u32, state as u32));
    }
    let group_of = confused.into_labeling();
    let mut members = vec![Vec::new(); model.states()];
    for state in (0..model.states()).filter(|&state| reached[state] && !ended[state]) {
        let group = group_of[state] as usize;
        if exclusions
            .pairs
            .iter()
            .any(|excluded| excluded[state] != excluded[group])
        {
            return None;
        }
        members[group].push(state as u32);
    }
    Some((group_of, members))
}
