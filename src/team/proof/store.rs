//! The subproblems of a search, each stored once, and the nodes of their trees.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use crate::numeric::numbering::Shape;
use crate::numeric::sparse::{Accumulator, mass};
use crate::team::compression::Automata;
use crate::team::dynamics::{JointOutcomes, TeamDynamics};
use crate::team::fingerprint::{Fingerprint, fingerprint, row_key};
use crate::team::occupancy::{TeamOccupancy, WeightedStates, first_best};
use crate::team::stopping::Stopped;
use crate::team::tuning::PROOF_BYTES;

/// A partial prescription, with all that may follow it.
#[derive(Clone, Copy, Debug)]
pub(super) struct PartialNode {
    /// At least the value of its best completion.
    pub bound: f64,
    /// Its first child, or for a whole prescription its [`Transition`]; 0 until it is expanded.
    pub below: u32,
    /// The expansions that were made for it as a heuristic in this round.
    pub spent: u16,
    /// Whether a completion attains the bound.
    pub is_exact: bool,
}

/// What a whole prescription earns at once, and the subproblem after each signal with its
/// discounted probability.
#[derive(Default)]
pub(super) struct Transition {
    pub reward: f64,
    pub to: Vec<(usize, f64)>,
}

/// A subproblem's share in one outcome of a revelation.
pub(super) struct RevealedPart {
    pub weight: f64,
    pub problem: usize,
    /// For each of the part's slots, that of the whole. They ascend.
    pub slots: Vec<usize>,
}

/// Where the bounds of a subproblem's unexpanded nodes come from.
pub(super) enum Heuristic {
    /// All agents hold one belief, and have a node for each joint action in place of a tree. The
    /// bounds are those of the single states, as they were in this round.
    States { round: usize },
    /// The last step, whose payoffs are known.
    Payoffs,
    /// The types are revealed after this step: the subproblem of each row's belief.
    Beliefs(Vec<usize>),
    /// Some earlier types are revealed.
    Parts(Vec<RevealedPart>),
}

/// Acting for some more steps from a distribution over the state and the agents' types.
pub(super) struct Subproblem {
    pub steps: usize,
    /// Normalised and sorted.
    pub occupancy: TeamOccupancy,
    /// A *slot* is one type of one agent. Where each agent's slots begin, and where the last's end.
    pub firsts: Vec<usize>,
    /// `[slot]`: the state of the agent's automaton; empty if the agents remember everything.
    pub memories: Vec<usize>,
    /// The steps since all agents held one belief.
    pub age: usize,
    pub heuristic: Heuristic,
    /// At the last step, `[row][joint action]`, weighted. Filled when first needed.
    pub payoffs: OnceCell<Vec<f64>>,
    pub root: usize,
}

impl Subproblem {
    pub fn slots(&self) -> usize {
        self.firsts[self.firsts.len() - 1]
    }

    pub fn agent_of(&self, slot: usize) -> usize {
        self.firsts.partition_point(|&first| first <= slot) - 1
    }

    /// The joint action of one type for each agent, when each slot has its action.
    pub fn joint_action(&self, actions: &Shape, assigned: &[usize], types: &[usize]) -> usize {
        actions.join(
            types
                .iter()
                .zip(&self.firsts)
                .map(|(own, first)| assigned[first + own]),
        )
    }
}

/// Why a search returns before it has done what it was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ProofHalt {
    /// Its work is used up, or it was told to stop. It can go on later.
    Paused,
    /// Its next subproblem is too large or too deep.
    TooLarge,
    OutOfMemory,
}

/// See the [module](self).
pub(crate) struct Subproblems<'a> {
    pub(super) dynamics: &'a TeamDynamics,
    /// What the agents remember, if not everything.
    pub(super) automata: Option<&'a Automata>,
    /// `[joint action][state]`
    pub(super) reward: Vec<f64>,
    /// `[steps − 1][state][joint action]`: upper bounds when all agents know the state.
    pub(super) state_bounds: Vec<Vec<f64>>,
    /// Values closer than this count as equal.
    pub(super) tie: f64,
    pub(super) problems: Vec<Subproblem>,
    numbers: FxHashMap<Fingerprint, usize>,
    pub(super) nodes: Vec<PartialNode>,
    pub(super) transitions: Vec<Transition>,
    pub(super) round: usize,
    pub(super) outcomes: JointOutcomes,
    pub(super) sums: Accumulator,
    pub(super) bytes: usize,
    pub(super) work: u64,
    pub(super) work_limit: u64,
    /// The calls of the search that are under way.
    pub(super) depth: usize,
    pub(super) halt: Option<ProofHalt>,
    stopped: Stopped<'a>,
}

impl<'a> Subproblems<'a> {
    pub fn new(dynamics: &'a TeamDynamics, stopped: Stopped<'a>) -> Self {
        let mut store = Self {
            dynamics,
            automata: None,
            reward: Vec::new(),
            state_bounds: Vec::new(),
            tie: 0.0,
            problems: Vec::new(),
            numbers: FxHashMap::default(),
            nodes: Vec::new(),
            transitions: Vec::new(),
            round: 0,
            outcomes: JointOutcomes::new(dynamics),
            sums: Accumulator::new(dynamics.states),
            bytes: 0,
            work: 0,
            work_limit: u64::MAX,
            depth: 0,
            halt: None,
            stopped,
        };
        store.clear();
        store
    }

    /// Forgets all subproblems. The first node and transition are placeholders, so that 0 can mean none.
    pub(super) fn clear(&mut self) {
        self.problems.clear();
        self.numbers.clear();
        self.nodes.clear();
        self.transitions.clear();
        self.transitions.push(Transition::default());
        self.add_node(0.0, false);
        (self.bytes, self.halt) = (0, None);
    }

    /// Counts work, and now and then sees whether the search must halt.
    pub(super) fn charge(&mut self, work: usize) {
        let before = self.work;
        self.work += work as u64;
        if self.bytes > PROOF_BYTES {
            self.halt = Some(ProofHalt::OutOfMemory);
        } else if self.work > self.work_limit
            || (before >> 18 != self.work >> 18 && (self.stopped)())
        {
            self.halt.get_or_insert(ProofHalt::Paused);
        }
    }

    pub(super) fn add_node(&mut self, bound: f64, is_exact: bool) -> usize {
        self.bytes += size_of::<PartialNode>();
        self.nodes.push(PartialNode {
            bound,
            below: 0,
            spent: 0,
            is_exact,
        });
        self.nodes.len() - 1
    }

    /// The name of a subproblem: of its tree, or of its `joint_actions`.
    pub(super) fn key(
        occupancy: &TeamOccupancy,
        steps: usize,
        memories: &[usize],
        joint_actions: bool,
    ) -> Fingerprint {
        let mut key = Vec::with_capacity(8 + 3 * occupancy.entries());
        key.extend([steps, usize::from(joint_actions), memories.len()].map(|word| word as u64));
        key.extend(memories.iter().map(|&memory| memory as u64));
        occupancy.rows().for_each(|row| row_key(row, &mut key));
        fingerprint(&key)
    }

    pub(super) fn find(&self, key: &Fingerprint) -> Option<usize> {
        self.numbers.get(key).copied()
    }

    pub(super) fn insert(&mut self, key: Fingerprint, problem: Subproblem) -> usize {
        let parts = match &problem.heuristic {
            Heuristic::Parts(parts) => parts.iter().map(|part| 56 + 8 * part.slots.len()).sum(),
            _ => 0,
        };
        let rows = problem.occupancy.masses().len() * 8 * (3 + self.dynamics.agents());
        let bytes = 600 + parts + rows + 20 * problem.occupancy.entries();
        self.bytes += bytes;
        self.charge(2 * bytes);
        self.problems.push(problem);
        self.numbers.insert(key, self.problems.len() - 1);
        self.problems.len() - 1
    }

    /// Σₛ b(s)·Q(s,·), appended to `values`. It is exact at the last step.
    pub(super) fn add_state_bounds(
        &self,
        belief: &WeightedStates,
        steps: usize,
        values: &mut Vec<f64>,
    ) {
        let (count, first) = (self.dynamics.actions.total, values.len());
        values.resize(first + count, 0.0);
        for &(state, probability) in belief {
            let bounds = &self.state_bounds[steps - 1][state * count..][..count];
            values[first..]
                .iter_mut()
                .zip(bounds)
                .for_each(|(sum, q)| *sum += probability * q);
        }
    }

    /// The subproblem in which all agents hold a sorted `belief`, with a node for each joint action.
    pub(super) fn belief_problem(
        &mut self,
        belief: &WeightedStates,
        steps: usize,
        memories: Vec<usize>,
    ) -> usize {
        let (agents, total) = (self.dynamics.agents(), mass(belief));
        let mut occupancy = TeamOccupancy::new(agents);
        occupancy.push(
            std::iter::repeat_n(0, agents),
            belief.iter().map(|&(state, p)| (state, p / total)),
        );
        let key = Self::key(&occupancy, steps, &memories, true);
        self.charge(500 + 40 * belief.len());
        let number = self.find(&key).unwrap_or_else(|| {
            let root = self.nodes.len();
            (0..self.dynamics.actions.total).for_each(|_| _ = self.add_node(f64::INFINITY, false));
            let heuristic = Heuristic::States { round: usize::MAX };
            self.insert(
                key,
                Subproblem {
                    steps,
                    occupancy,
                    firsts: (0..=agents).collect(),
                    memories,
                    age: 0,
                    heuristic,
                    payoffs: OnceCell::new(),
                    root,
                },
            )
        });
        self.update_belief(number);
        number
    }

    /// Lowers the bounds of a belief to those of its states, which fall from round to round.
    pub(super) fn update_belief(&mut self, number: usize) {
        let problem = &self.problems[number];
        if matches!(problem.heuristic, Heuristic::States { round } if round != self.round) {
            let (mut bounds, belief) = (Vec::new(), problem.occupancy.row(0).belief);
            self.add_state_bounds(belief, problem.steps, &mut bounds);
            let work = belief.len() * bounds.len();
            for (node, bound) in self.nodes[problem.root..].iter_mut().zip(bounds) {
                node.bound = node.bound.min(bound);
            }
            self.problems[number].heuristic = Heuristic::States { round: self.round };
            self.charge(100 + work);
        }
    }

    /// The bound of a subproblem's one-shot game when the first slots are `assigned` their actions.
    ///
    /// Each row takes the best actions that are still open, except that the last agent has one
    /// action for each of its types. Once the others have all their actions, that is the game's
    /// value. `picks` gets each row's joint action.
    pub(super) fn game_bound(
        &self,
        number: usize,
        assigned: &[usize],
        picks: Option<&mut Vec<usize>>,
    ) -> f64 {
        let (problem, actions) = (&self.problems[number], &self.dynamics.actions);
        if let Heuristic::Beliefs(beliefs) = &problem.heuristic {
            let row = |row: usize| {
                (
                    problem.occupancy.masses()[row],
                    &self.nodes[self.problems[beliefs[row]].root..],
                )
            };
            return game_bound_of(problem, actions, assigned, row, |node| node.bound, picks);
        }
        let payoffs = problem.payoffs.get_or_init(|| {
            let mut payoffs = Vec::new();
            problem
                .occupancy
                .rows()
                .for_each(|row| self.add_state_bounds(row.belief, 1, &mut payoffs));
            payoffs
        });
        game_bound_of(
            problem,
            actions,
            assigned,
            |row| (1.0, &payoffs[row * actions.total..]),
            |&payoff| payoff,
            picks,
        )
    }
}

/// See [`Subproblems::game_bound`]. `of_row` gives a row's weight and its entry for each joint action.
fn game_bound_of<'t, T: 't>(
    problem: &Subproblem,
    actions: &Shape,
    assigned: &[usize],
    of_row: impl Fn(usize) -> (f64, &'t [T]),
    value: impl Fn(&T) -> f64,
    picks: Option<&mut Vec<usize>>,
) -> f64 {
    let last = actions.sizes.len() - 1;
    let (count, first) = (actions.sizes[last], problem.firsts[last]);
    // Slots are assigned agent by agent, so the open joint actions of a row are consecutive.
    let open = |types: &[usize]| {
        let slots = types[..last].iter().zip(&problem.firsts);
        actions.beginning_with(slots.map_while(|(own, first)| assigned.get(first + own).copied()))
    };
    let mut sums = vec![0.0; (problem.slots() - first + 1) * count];
    let (best, sums) = sums.split_at_mut(count);
    for (row, types) in problem.occupancy.labels().enumerate() {
        let (weight, entries) = of_row(row);
        best.fill(f64::NEG_INFINITY);
        for answers in entries[open(types)].chunks_exact(count) {
            for (best, entry) in best.iter_mut().zip(answers) {
                *best = if value(entry) > *best {
                    value(entry)
                } else {
                    *best
                };
            }
        }
        sums[types[last] * count..]
            .iter_mut()
            .zip(&*best)
            .for_each(|(sum, best)| *sum += weight * best);
    }
    let answer = |own: usize| match assigned.get(first + own) {
        Some(&action) => (action, sums[own * count + action]),
        None => first_best(&sums[own * count..][..count], 0.0),
    };
    if let Some(picks) = picks {
        let pick = |(row, types): (usize, &[usize])| {
            let (entries, joints) = (
                of_row(row).1,
                open(types).skip(answer(types[last]).0).step_by(count),
            );
            joints
                .max_by(|&a, &b| value(&entries[a]).total_cmp(&value(&entries[b])))
                .unwrap_or(0)
        };
        *picks = problem.occupancy.labels().enumerate().map(pick).collect();
    }
    (0..problem.slots() - first).map(|own| answer(own).1).sum()
}
