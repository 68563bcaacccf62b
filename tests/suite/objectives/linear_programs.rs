//! The optima of fully observable problems, as linear programs over occupancies (Altman, 1999; Puterman, 1994).

use clarabel::algebra::CscMatrix;
use clarabel::solver::{
    DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT, SolverStatus, ZeroConeT,
};

use super::random_mdp::Mdp;

/// Flows x ≥ 0 that keep some balances. Each has a gain, and a use of the one limited quantity.
#[derive(Default)]
pub struct Program {
    /// The right-hand side of each balance.
    supplies: Vec<f64>,
    /// (balance, flow, coefficient)
    entries: Vec<(usize, usize, f64)>,
    gains: Vec<f64>,
    uses: Vec<f64>,
}

impl Program {
    fn with_balances(count: usize) -> Self {
        let supplies = (0..count).map(|balance| f64::from(balance == 0)).collect();
        Self {
            supplies,
            ..Self::default()
        }
    }

    fn add_flow(&mut self, gain: f64, used: f64, entries: impl IntoIterator<Item = (usize, f64)>) {
        let entries = entries.into_iter().filter(|entry| entry.1 != 0.0);
        self.entries
            .extend(entries.map(|(balance, coefficient)| (balance, self.gains.len(), coefficient)));
        self.gains.push(gain);
        self.uses.push(used);
    }

    /// Totals under one discount until the `ended` states, on the pairs that `amounts` gives a gain and a use.
    pub fn stationary(
        mdp: &Mdp,
        discount: f64,
        ended: &[usize],
        amounts: impl Fn(usize, usize) -> Option<(f64, f64)>,
    ) -> Self {
        let mut program = Self::with_balances(mdp.states);
        for (action, state) in mdp
            .pairs()
            .into_iter()
            .filter(|pair| !ended.contains(&pair.1))
        {
            let going = (0..mdp.states).filter(|next| !ended.contains(next));
            let arrivals =
                going.map(|next| (next, -discount * mdp.transitions[action][state][next]));
            if let Some((gain, used)) = amounts(action, state) {
                program.add_flow(gain, used, arrivals.chain([(state, 1.0)]));
            }
        }
        program
    }

    /// The multichain program for averages of the reward and the cost: long-run shares x, and transient visits y.
    pub fn average(mdp: &Mdp) -> Self {
        let mut program = Self::with_balances(2 * mdp.states);
        for (action, state) in mdp.pairs() {
            let balance = |first: usize| {
                let arrivals = mdp.transitions[action][state].iter().enumerate();
                arrivals.map(move |(next, p)| (first + next, f64::from(next == state) - p))
            };
            program.add_flow(0.0, 0.0, balance(0));
            program.add_flow(
                mdp.reward[action][state],
                mdp.cost[action][state],
                balance(mdp.states).chain([(state, 1.0)]),
            );
        }
        program
    }

    /// The discounted reward, unrolled over so many `steps`, and with a second copy of the states for having
    /// been in `stop`. Before that a step uses `used(step, action, state)`, and the rest of time uses `tail[state]`.
    pub fn unrolled(
        mdp: &Mdp,
        discount: f64,
        steps: usize,
        stop: Option<usize>,
        used: impl Fn(usize, usize, usize) -> f64,
        tail: &[f64],
    ) -> Self {
        let copies = 1 + usize::from(stop.is_some());
        let place =
            |step: usize, copy: usize, state: usize| (step * copies + copy) * mdp.states + state;
        let mut program = Self::with_balances(place(steps, 0, 0));
        for (step, copy) in (0..steps).flat_map(|step| (0..copies).map(move |copy| (step, copy))) {
            for (action, state) in mdp.pairs() {
                let next = || mdp.transitions[action][state].iter().copied().enumerate();
                let is_last = step + 1 == steps;
                let arrivals = next().filter(|_| !is_last).map(|(next, p)| {
                    (
                        place(step + 1, copy.max(usize::from(Some(next) == stop)), next),
                        -p,
                    )
                });
                let later: f64 = next()
                    .filter(|_| is_last)
                    .map(|(next, p)| p * tail[next])
                    .sum();
                let used = if copy == 0 {
                    used(step, action, state) + later
                } else {
                    0.0
                };
                let gain = discount.powi(step as i32) * mdp.reward[action][state];
                program.add_flow(
                    gain,
                    used,
                    arrivals.chain([(place(step, copy, state), 1.0)]),
                );
            }
        }
        program
    }

    /// The best gain within the `limit`, and what that uses.
    pub fn best(&self, limit: f64) -> Option<(f64, f64)> {
        let flows = self.minimise(
            &self.gains.iter().map(|gain| -gain).collect::<Vec<_>>(),
            limit,
        )?;
        Some((dot(&self.gains, &flows), dot(&self.uses, &flows)))
    }

    pub fn least_use(&self) -> Option<f64> {
        Some(dot(&self.uses, &self.minimise(&self.uses, f64::INFINITY)?))
    }

    fn minimise(&self, losses: &[f64], limit: f64) -> Option<Vec<f64>> {
        let (balances, flows) = (self.supplies.len(), self.gains.len());
        let mut entries = self.entries.clone();
        entries.extend((0..flows).map(|flow| (balances + flow, flow, -1.0)));
        let mut sides = [&self.supplies[..], &vec![0.0; flows]].concat();
        if limit.is_finite() {
            entries.extend(
                self.uses
                    .iter()
                    .enumerate()
                    .map(|(flow, &used)| (balances + flows, flow, used)),
            );
            sides.push(limit);
        }
        let (rows, (columns, values)) = entries
            .into_iter()
            .map(|(row, column, value)| (row, (column, value)))
            .unzip();
        let matrix = CscMatrix::new_from_triplets(sides.len(), flows, rows, columns, values);
        let cones = [
            ZeroConeT(balances),
            NonnegativeConeT(sides.len() - balances),
        ];
        let settings = DefaultSettings {
            verbose: false,
            ..DefaultSettings::default()
        };
        let mut solver = DefaultSolver::new(
            &CscMatrix::zeros((flows, flows)),
            losses,
            &matrix,
            &sides,
            &cones,
            settings,
        )
        .unwrap();
        solver.solve();
        (solver.solution.status == SolverStatus::Solved).then_some(solver.solution.x)
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
