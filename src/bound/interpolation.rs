//! Writes a belief as a mixture of points, by a linear program with column generation:
//! maximise Σ wⱼgⱼ subject to Σ wⱼbⱼ ≤ b and w ≥ 0.

use super::best::BestAction;
use super::constants::{
    LEAST_LIKELIEST, LEAST_REDUCED_GAIN, LEAST_SCORE, MOST_ACTIONS, NEW_COLUMNS, PIVOTS_PER_COLUMN,
};
use super::graph::{BeliefGraph, SAFETY, Term};
use super::packing::PackingProgram;
use super::point_index::{OUTSIDE, PointIndex, Probe, Shortlist, score_of};
use crate::numeric::simd::{LANES, Pack, add_scaled, flat};

const ABSENT: Probe = Probe {
    inverse: OUTSIDE,
    price: 0.0,
};
const NO_ROW: u32 = u32::MAX;

/// New weights of one belief for one action.
#[derive(Debug)]
pub(super) struct Mixture {
    pub action: u32,
    pub terms: Vec<Term>,
    /// The mean distance in total variation from the belief to its parts. It is squared for the points, since a smooth
    /// function loses only that much, and not for the corners, which lie far off.
    pub scatter: f32,
}

/// A belief, with what is known of it for each action.
pub(super) struct Query<'a> {
    pub step: u32,
    pub belief: &'a [(u32, f64)],
    /// `[action]`: b·c
    pub planes: &'a [f64],
    /// Its node, if it has one.
    pub node: Option<u32>,
}

/// The workspace of one thread.
#[derive(Debug)]
pub(super) struct Interpolator {
    program: PackingProgram,
    /// `[column]`: its point, and how much of that fits into the belief.
    columns: Vec<(u32, f64)>,
    /// `[state]`: its row in the program.
    rows: Vec<u32>,
    /// `[row]`: 1/b(s)
    inverses: Vec<f64>,
    /// `[state]`
    probes: Vec<Probe>,
    shortlist: Shortlist,
    /// `[row]`: the share of b(s) that the points take.
    loads: Vec<Pack>,
    /// `[action]`: the bounds of the latest belief.
    pub action_values: Vec<f64>,
}

impl Interpolator {
    pub fn new(states: usize) -> Self {
        Self {
            program: PackingProgram::default(),
            columns: Vec::new(),
            rows: vec![NO_ROW; states],
            inverses: Vec::new(),
            probes: vec![ABSENT; states],
            shortlist: Shortlist::default(),
            loads: Vec::new(),
            action_values: Vec::new(),
        }
    }

    /// The work done since the last call.
    pub fn take_work(&mut self) -> u64 {
        std::mem::take(&mut self.program.work)
    }

    /// Solves for the weights of the best action, and of each that then becomes the best, into `mixtures`.
    /// Returns the action that stays the best.
    pub fn tighten(
        &mut self,
        graph: &BeliefGraph,
        index: &PointIndex,
        query: &Query,
        mixtures: &mut Vec<Mixture>,
    ) -> BestAction {
        self.inverses.clear();
        for (row, &(state, share)) in (0..).zip(query.belief) {
            self.rows[state as usize] = row;
            self.inverses.push(1.0 / share);
            self.probes[state as usize].inverse = (1.0 / share).min(1e18) as f32;
        }
        let slot = |action: u32| query.node.map(|node| graph.slot(node, action));
        let known = |(action, &plane)| slot(action).map_or(plane, |slot| graph.action_value(slot));
        self.action_values.clear();
        (self.action_values).extend((0..).zip(query.planes).map(known));
        self.program.work += (200 + 6 * query.belief.len() + 20 * query.planes.len()) as u64;

        let mut action = query.node.map_or(0, |node| graph.best[node as usize]);
        let best = loop {
            let mut best = BestAction::new(action, self.action_values[action as usize]);
            ((0..).zip(&self.action_values)).for_each(|(action, &value)| best.offer(action, value));
            action = best.action;
            let is_done = mixtures.iter().any(|mixture| mixture.action == action);
            if is_done || mixtures.len() == MOST_ACTIONS {
                break best;
            }
            let old = slot(action).map_or(&[][..], |slot| graph.terms_of(slot));
            let mixture = self.interpolate(graph, index, query, action, old);
            let value = query.planes[action as usize] - graph.gain(&mixture.terms);
            self.action_values[action as usize] = self.action_values[action as usize].min(value);
            mixtures.push(mixture);
        };
        for &(state, _) in query.belief {
            (self.rows[state as usize], self.probes[state as usize]) = (NO_ROW, ABSENT);
        }
        best
    }

    /// Starts from the points of the `old` weights.
    fn interpolate(
        &mut self,
        graph: &BeliefGraph,
        index: &PointIndex,
        query: &Query,
        action: u32,
        old: &[Term],
    ) -> Mixture {
        self.program.reset(query.belief.len());
        self.columns.clear();
        old.iter()
            .for_each(|term| self.add_point(graph, term.point));
        self.solve(graph.gain(old));
        // With no old points, the first scan has no dual prices to go by.
        let rounds = 1 + usize::from(self.columns.is_empty());
        for _ in 0..rounds {
            let (columns, gain) = (self.columns.len(), self.program.objective());
            self.price(graph, index, query, action, gain);
            for place in 0..self.shortlist.entries.len() {
                self.add_point(graph, self.shortlist.entries[place].1);
            }
            if self.columns.len() == columns {
                break;
            }
            self.solve(gain.max(f64::from(self.shortlist.entries[0].0) * index.unit));
        }
        self.fit(query, action)
    }

    /// `gain` is the order of magnitude of the optimum.
    fn solve(&mut self, gain: f64) {
        let most_pivots = PIVOTS_PER_COLUMN * self.columns.len();
        self.program.solve(LEAST_REDUCED_GAIN * gain, most_pivots);
    }

    /// Shortlists the points that would add most to the `gain` of the present solution.
    fn price(
        &mut self,
        graph: &BeliefGraph,
        index: &PointIndex,
        query: &Query,
        action: u32,
        gain: f64,
    ) {
        for (row, price) in self.program.prices() {
            let state = query.belief[row].0 as usize;
            self.probes[state].price = score_of(price * self.inverses[row], index.unit);
        }
        let threshold = score_of(LEAST_REDUCED_GAIN * gain, index.unit).max(LEAST_SCORE);
        self.shortlist.reset(NEW_COLUMNS, threshold);
        let top = query.belief.iter().fold(0.0, |top, entry| entry.1.max(top));
        for &(state, share) in query.belief {
            if share >= LEAST_LIKELIEST * top {
                let pair = graph.pair(graph.problem.corner(query.step, state), action);
                self.program.work += index.scan(pair, &self.probes, &mut self.shortlist);
            }
        }
        for (row, _) in self.program.prices() {
            self.probes[query.belief[row].0 as usize].price = 0.0;
        }
    }

    /// Adds the column bⱼ(s)/b(s), scaled so that its largest entry is 1.
    fn add_point(&mut self, graph: &BeliefGraph, point: u32) {
        let gain = graph.gains[point as usize];
        if gain <= 0.0 || self.columns.iter().any(|column| column.0 == point) {
            return;
        }
        let belief = graph.belief(graph.points[point as usize].node);
        self.program.work += 60 + 2 * belief.len() as u64 + self.inverses.len() as u64 / 4;
        self.program.add_column(|column| {
            let mut largest = 0.0;
            for &(state, share) in belief {
                let row = self.rows[state as usize] as usize;
                let ratio = share * self.inverses.get(row)?;
                column[row] = ratio;
                largest = if ratio > largest { ratio } else { largest };
            }
            let fits = 1.0 / largest;
            column.iter_mut().for_each(|entry| *entry *= fits);
            self.columns.push((point, fits));
            Some(gain * fits)
        });
    }

    /// Scales the solution so that it fits into the belief exactly, whatever the errors of the simplex method.
    fn fit(&mut self, query: &Query, action: u32) -> Mixture {
        self.loads.clear();
        self.loads
            .resize(query.belief.len().div_ceil(LANES), Pack::ZERO);
        let (mut scatter, mut count) = (0.0, 0);
        for (column, weight) in self.program.solution() {
            let (entries, fits) = (self.program.column(column), self.columns[column].1);
            add_scaled(&mut self.loads, weight, entries);
            let beyond = (flat(entries).iter().zip(query.belief))
                .map(|(entry, &(_, share))| share * (entry - fits).max(0.0));
            scatter += weight * fits * (beyond.sum::<f64>() / fits).powi(2);
            count += 1;
        }
        let largest = flat(&self.loads)
            .iter()
            .fold(1.0, |top, load| load.max(top));
        let rest = (flat(&self.loads).iter().zip(query.belief))
            .map(|(load, &(_, share))| share * (1.0 - load).max(0.0) * (1.0 - share));
        let term = |(column, weight): (usize, f64)| {
            let (point, fits) = self.columns[column];
            Term::new(point, SAFETY * weight * fits / largest)
        };
        let mut terms = Vec::with_capacity(count);
        terms.extend(self.program.solution().map(term).filter(|t| t.weight > 0.0));
        self.program.work += (100 + (count + 3) * query.belief.len()) as u64;
        Mixture {
            action,
            terms,
            scatter: (scatter + rest.sum::<f64>()) as f32,
        }
    }
}
