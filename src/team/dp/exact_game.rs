//! The best prescription for a single step, by branch and bound.
//!
//! The private states of all agents but one are given actions in turn. A bound lets every row that
//! is still open take its best actions, while the remaining agent answers each of its private states
//! with one action. Once nothing is open, the bound is the value.

use crate::numeric::numbering::Shape;
use crate::team::occupancy::{Occupancy, first_best};
use crate::team::prescription::Prescription;

struct Solver<'a> {
    rows: &'a Occupancy,
    actions: &'a Shape,
    /// `[row][joint action]`
    payoffs: &'a [f64],
    /// The agent who answers.
    last: usize,
    /// The other agents' private states in the order of branching.
    slots: Vec<Slot>,
    chosen: Vec<Vec<Option<usize>>>,
    /// `[row][the last agent's action]`: the most that the row can still give.
    hopes: Vec<f64>,
    best: f64,
    prescription: Prescription,
}

struct Slot {
    agent: usize,
    private: usize,
    rows: Vec<usize>,
}

/// The agent with the most prescriptions, and how many the others have together.
pub(super) fn branching(actions: &Shape, sizes: &[usize]) -> (usize, f64) {
    let own = |agent: usize| (actions.sizes[agent] as f64).powi(sizes[agent] as i32);
    let last = (0..sizes.len())
        .max_by(|&a, &b| own(a).total_cmp(&own(b)))
        .unwrap_or(0);
    (
        last,
        (0..sizes.len())
            .filter(|&agent| agent != last)
            .map(own)
            .product(),
    )
}

/// The prescription with the highest sum of `payoffs`, which are `[row][joint action]`, and that
/// sum. Each agent has as many private states as `sizes` says.
pub(super) fn best_prescription(
    rows: &Occupancy,
    sizes: &[usize],
    actions: &Shape,
    payoffs: &[f64],
) -> (Prescription, f64) {
    let last = branching(actions, sizes).0;
    let mut slots = Vec::new();
    for agent in (0..sizes.len()).filter(|&agent| agent != last && actions.sizes[agent] > 1) {
        slots.extend((0..sizes[agent]).map(|private| {
            let own =
                (0..rows.masses().len()).filter(|&row| rows.row(row).labels[agent] == private);
            Slot {
                agent,
                private,
                rows: own.collect(),
            }
        }));
    }
    let weight = |slot: &Slot| {
        slot.rows
            .iter()
            .map(|&row| rows.masses()[row].abs())
            .sum::<f64>()
    };
    slots.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    let mut solver = Solver {
        rows,
        actions,
        payoffs,
        last,
        slots,
        chosen: sizes.iter().map(|&size| vec![None; size]).collect(),
        hopes: vec![0.0; rows.masses().len() * actions.sizes[last]],
        best: f64::NEG_INFINITY,
        prescription: Prescription::new(),
    };
    (0..rows.masses().len()).for_each(|row| solver.update(row));
    solver.branch(0);
    (solver.prescription, solver.best)
}

impl Solver<'_> {
    fn branch(&mut self, depth: usize) {
        let Some(&Slot { agent, .. }) = self.slots.get(depth) else {
            return self.record();
        };
        let mut bounds: Vec<(usize, f64)> = Vec::with_capacity(self.actions.sizes[agent]);
        for action in 0..self.actions.sizes[agent] {
            self.choose(depth, Some(action));
            bounds.push((action, self.answers().map(|answer| answer.1).sum()));
        }
        bounds.sort_by(|a, b| b.1.total_cmp(&a.1));
        for (action, bound) in bounds {
            if bound > self.best + 1e-14 * bound.abs() {
                self.choose(depth, Some(action));
                self.branch(depth + 1);
            }
        }
        self.choose(depth, None);
    }

    fn choose(&mut self, depth: usize, action: Option<usize>) {
        let slot = &self.slots[depth];
        self.chosen[slot.agent][slot.private] = action;
        for index in 0..slot.rows.len() {
            self.update(self.slots[depth].rows[index]);
        }
    }

    fn update(&mut self, row: usize) {
        let (actions, labels) = (self.actions, self.rows.row(row).labels);
        let (count, stride) = (actions.sizes[self.last], actions.strides[self.last]);
        let payoffs = &self.payoffs[row * actions.total..][..actions.total];
        let hopes = &mut self.hopes[row * count..][..count];
        hopes.fill(f64::NEG_INFINITY);
        let others = |agent: usize| (agent != self.last).then(|| self.chosen[agent][labels[agent]]);
        for_each_allowed(actions, 0, 0, &others, &mut |joint| {
            for (own, hope) in hopes.iter_mut().enumerate() {
                *hope = hope.max(payoffs[joint + own * stride]);
            }
        });
    }

    /// The last agent's best action in each of its private states, and what it can give.
    fn answers(&self) -> impl Iterator<Item = (usize, f64)> + use<> {
        let count = self.actions.sizes[self.last];
        let mut sums = vec![0.0; self.chosen[self.last].len() * count];
        for (row, hopes) in self.rows.rows().zip(self.hopes.chunks(count)) {
            let sums = &mut sums[row.labels[self.last] * count..];
            sums.iter_mut()
                .zip(hopes)
                .for_each(|(sum, hope)| *sum += hope);
        }
        (0..sums.len() / count)
            .map(move |private| first_best(&sums[private * count..][..count], 0.0))
    }

    fn record(&mut self) {
        let (answers, gains): (Vec<usize>, Vec<f64>) = self.answers().unzip();
        let own =
            |chosen: &Vec<Option<usize>>| chosen.iter().map(|action| action.unwrap_or(0)).collect();
        self.prescription = self.chosen.iter().map(own).collect();
        self.prescription[self.last] = answers;
        self.best = gains.iter().sum();
    }
}

/// Visits the joint actions, from `agent` on, in which each agent takes the action that `choice`
/// gives, any if that is open, and the first if the agent is left out.
fn for_each_allowed(
    actions: &Shape,
    agent: usize,
    joint: usize,
    choice: &impl Fn(usize) -> Option<Option<usize>>,
    visit: &mut impl FnMut(usize),
) {
    if agent == actions.sizes.len() {
        return visit(joint);
    }
    let allowed = match choice(agent) {
        None => 0..1,
        Some(None) => 0..actions.sizes[agent],
        Some(Some(action)) => action..action + 1,
    };
    for action in allowed {
        for_each_allowed(
            actions,
            agent + 1,
            joint + action * actions.strides[agent],
            choice,
            visit,
        );
    }
}
