//! The search in rounds of growing effort, which can be paused at any time.
//!
//! A round first goes from the last step back to the first, and bounds the value of each single
//! state and of the start distribution. Those bounds are the first guess for every other belief, as
//! if the state were revealed between blocks of steps. Then it searches the problem itself.

use super::policy::solved_policy;
use super::refine::{SearchAllowance, TreePath, refine};
use super::store::{ProofHalt, Subproblems};
use super::successors::first_problem;
use crate::team::compression::Automata;
use crate::team::dynamics::TeamDynamics;
use crate::team::occupancy::first_best;
use crate::team::policy::TeamPolicy;
use crate::team::stopping::Stopped;
use crate::team::tuning::{
    FIRST_IMPORTANCE, IMPORTANCE_GROWTH, LONGEST_PROOF, PROOF_BYTES, PROOF_TAIL_SHARE,
};

/// Keeps the best bound so far on the total of one reward.
pub(crate) struct TeamProver<'a> {
    store: Subproblems<'a>,
    /// The steps that are searched.
    steps: usize,
    /// `[state]`: a bound on the steps after those.
    tail: Vec<f64>,
    /// The order of magnitude of a total.
    size: f64,
    /// The step of the round: so many steps to go, and the state. The start comes after the states.
    position: (usize, usize),
    allowance: SearchAllowance,
    bound: f64,
    is_exact: bool,
    /// How often the problem itself proved too large.
    failures: usize,
}

impl<'a> TeamProver<'a> {
    /// A prover for w·r − λᵀc, with one price for each cost, unless its tables would be too large. With
    /// `automata` it bounds only the policies that remember by them.
    pub fn new(
        dynamics: &'a TeamDynamics,
        (weight, prices): (f64, &[f64]),
        automata: Option<&'a Automata>,
        stopped: Stopped<'a>,
    ) -> Option<Self> {
        let fading = (PROOF_TAIL_SHARE.ln() / dynamics.discount.ln())
            .ceil()
            .max(1.0) as usize;
        let steps = dynamics.horizon.unwrap_or(fading.min(LONGEST_PROOF));
        let reward = dynamics.lagrangian(weight, prices);
        (steps <= LONGEST_PROOF && 8 * steps * reward.len() <= PROOF_BYTES / 4).then_some(())?;
        let tail = match dynamics.horizon {
            Some(_) => 0.0,
            None => first_best(&reward, 0.0).1 / (1.0 - dynamics.discount),
        };
        let size = dynamics.lagrangian_scale(weight, prices) * dynamics.reach();
        let mut store = Subproblems::new(dynamics, stopped);
        store.state_bounds = vec![vec![f64::INFINITY; reward.len()]; steps];
        (store.automata, store.reward, store.tie) = (automata, reward, 1e-13 * size);
        let allowance = SearchAllowance {
            expansions: 0,
            importance: FIRST_IMPORTANCE,
        };
        Some(Self {
            store,
            steps,
            tail: vec![tail; dynamics.states],
            size,
            position: (0, 0),
            allowance,
            bound: f64::INFINITY,
            is_exact: false,
            failures: 0,
        })
    }

    /// The bound, with a margin for rounding and for beliefs that were taken to be equal.
    pub fn bound(&self) -> f64 {
        self.bound + 1e-11 * self.size.max(self.bound.abs())
    }

    pub fn work(&self) -> u64 {
        self.store.work
    }

    /// Whether more work cannot lower the bound.
    pub fn is_finished(&self) -> bool {
        self.is_exact || self.failures > 1
    }

    /// The best policy, once it is known. That needs a horizon.
    pub fn optimal_policy(&mut self) -> Option<TeamPolicy> {
        let dynamics = self.store.dynamics;
        (self.is_exact && dynamics.horizon.is_some()).then_some(())?;
        let first = first_problem(&mut self.store, &dynamics.start, self.steps);
        solved_policy(&mut self.store, first)
    }

    /// Does about so much more `work`, unless the bound falls to `enough` first.
    pub fn improve(&mut self, enough: f64, work: u64) {
        (self.store.work_limit, self.store.halt) = (self.store.work.saturating_add(work), None);
        while !self.is_finished() && self.bound > enough && self.store.halt.is_none() {
            let (steps, state) = self.position;
            if steps == self.steps && state == self.store.dynamics.states {
                self.search_whole(enough);
            } else if steps > 0 {
                self.search_belief(steps, state);
            }
            match self.store.halt.take() {
                Some(ProofHalt::Paused) => return,
                Some(ProofHalt::OutOfMemory) => self.store.clear(),
                _ => {}
            }
            self.move_on();
        }
    }

    fn move_on(&mut self) {
        let (states, (steps, state)) = (self.store.dynamics.states, self.position);
        // The bounds of states hold whatever the agents remember, and the last step's are exact.
        let first_state = if self.store.automata.is_some() || steps == 0 || steps + 1 == self.steps
        {
            states
        } else {
            0
        };
        if steps > 0 && state < states {
            self.position.1 += 1;
        } else if steps < self.steps {
            self.back_up_states(steps + 1);
            self.position = (steps + 1, first_state);
        } else if !self.is_exact {
            self.position = (0, 0);
            self.allowance.importance *= IMPORTANCE_GROWTH;
            self.store.round += 1;
            self.store.nodes.iter_mut().for_each(|node| node.spent = 0);
            self.store.charge(1000 + 2 * self.store.nodes.len());
        }
        self.allowance.expansions = self.allowance.importance as usize;
    }

    /// Lowers the bounds of the states at so many `steps` to go, from those of the step after.
    fn back_up_states(&mut self, steps: usize) {
        let store = &mut self.store;
        let (dynamics, count, mut scratch) =
            (store.dynamics, store.dynamics.actions.total, Vec::new());
        let values: Vec<f64> = match steps {
            1 => self.tail.clone(),
            _ => store.state_bounds[steps - 2]
                .chunks(count)
                .map(|bounds| first_best(bounds, 0.0).1)
                .collect(),
        };
        for action in 0..count {
            let (reward, bounds) = (
                dynamics.of_action(&store.reward, action),
                &mut store.state_bounds[steps - 1],
            );
            let lower = |state: usize, ahead: f64| {
                let bound = &mut bounds[state * count + action];
                *bound = bound.min(reward[state] + ahead);
            };
            dynamics.back_up(action, &mut scratch, |_, next| values[next], lower);
            store.charge(4 * dynamics.effects[action].size());
        }
    }

    /// Bounds one state, or else the start distribution, with so many `steps` to go.
    fn search_belief(&mut self, steps: usize, state: usize) {
        let store = &mut self.store;
        let (dynamics, single) = (store.dynamics, [(state, 1.0)]);
        let belief = if state < dynamics.states {
            &single[..]
        } else {
            &dynamics.start
        };
        let importance = self.allowance.importance / dynamics.states as f64;
        if importance < 1.0 {
            return;
        }
        let problem = first_problem(store, belief, steps);
        let (root, mut path) = (
            store.problems[problem].root,
            TreePath::new(store, problem, &[]),
        );
        let mut allowance = SearchAllowance {
            expansions: self.allowance.expansions.min(importance as usize),
            importance,
        };
        refine(store, &mut path, root, f64::NEG_INFINITY, &mut allowance);
        self.allowance.expansions = allowance.expansions;
        if state < dynamics.states {
            let (count, actions) = (
                dynamics.actions.total,
                store.belief_problem(belief, steps, Vec::new()),
            );
            let known = store.nodes[store.problems[actions].root..].iter();
            for (bound, node) in store.state_bounds[steps - 1][state * count..][..count]
                .iter_mut()
                .zip(known)
            {
                *bound = bound.min(node.bound).min(store.nodes[root].bound);
            }
        }
    }

    fn search_whole(&mut self, enough: f64) {
        let (dynamics, store) = (self.store.dynamics, &mut self.store);
        let problem = first_problem(store, &dynamics.start, self.steps);
        let (root, mut path) = (
            store.problems[problem].root,
            TreePath::new(store, problem, &[]),
        );
        refine(store, &mut path, root, enough, &mut self.allowance);
        self.bound = self.bound.min(store.nodes[root].bound);
        self.is_exact = store.nodes[root].is_exact;
        if self.is_exact {
            store.halt = Some(ProofHalt::Paused);
        }
        self.failures += usize::from(matches!(
            store.halt,
            Some(ProofHalt::OutOfMemory | ProofHalt::TooLarge)
        ));
    }
}
