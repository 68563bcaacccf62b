//! Finds the points that are worth offering to a belief's linear program.
//!
//! At most φⱼ = minₛ b(s)/bⱼ(s) of a point fits into b, and at the dual prices y it gains gⱼ − y·bⱼ for each unit.
//! The score of a point is the product of the two; with y = 0 it is the sawtooth bound. Points are filed under their
//! likeliest state, and scored a strip at a time in single precision, which only chooses what to try.

use rustc_hash::FxHashMap;

use super::graph::BeliefGraph;
use crate::numeric::simd::{STRIP, Strip, vectorised};

/// A probability is stored as at least this, so that a state outside a belief always rules a point out.
const LEAST_SHARE: f32 = 1e-18;
/// 1/b(s) for a state outside the belief.
pub(super) const OUTSIDE: f32 = 1e37;
/// A scan asks after so many states whether any point of a block can still reach the threshold.
const STATES_PER_CHECK: usize = 8;

/// Up to one strip of points, over the union of their supports.
#[derive(Debug, Default)]
pub(super) struct PointBlock {
    gains: Strip,
    points: Vec<u32>,
    /// The first point's likeliest states come first, since those rule a point out soonest.
    states: Vec<u32>,
    /// bⱼ(s), for each of the states.
    shares: Vec<Strip>,
}

#[derive(Debug)]
pub(super) struct PointIndex {
    /// By the pair of a corner and an action.
    buckets: FxHashMap<usize, Vec<PointBlock>>,
    /// The value of one unit of score.
    pub unit: f64,
    /// `[state]`: its row in the block that is being filled, plus 1. All zero between calls.
    rows: Vec<u32>,
}

/// A belief as a scan needs it at one state.
#[derive(Clone, Copy, Debug)]
pub(super) struct Probe {
    /// 1/b(s)
    pub inverse: f32,
    /// y(s), in units of score.
    pub price: f32,
}

/// The points with the highest scores so far.
#[derive(Clone, Debug, Default)]
pub(super) struct Shortlist {
    /// (score, point), the best first.
    pub entries: Vec<(f32, u32)>,
    room: usize,
    /// The score that a point must pass.
    threshold: f32,
}

impl Shortlist {
    pub fn reset(&mut self, room: usize, threshold: f32) {
        self.entries.clear();
        (self.room, self.threshold) = (room, threshold);
    }

    #[inline]
    fn offer(&mut self, score: f32, point: u32) {
        let place = self.entries.partition_point(|entry| entry.0 >= score);
        self.entries.insert(place, (score, point));
        self.entries.truncate(self.room);
        if self.entries.len() == self.room {
            self.threshold = self.entries[self.room - 1].0;
        }
    }
}

impl PointIndex {
    /// With all the graph's points.
    pub fn new(graph: &mut BeliefGraph, unit: f64) -> Self {
        let mut index = Self {
            buckets: FxHashMap::default(),
            unit,
            rows: vec![0; graph.problem.states],
        };
        (0..graph.points.len() as u32).for_each(|point| index.insert(graph, point));
        index
    }

    pub fn insert(&mut self, graph: &mut BeliefGraph, point: u32) {
        let (node, action) = (
            graph.points[point as usize].node,
            graph.points[point as usize].action,
        );
        if graph.is_corner(node) {
            return;
        }
        let mut belief = graph.belief(node).to_vec();
        belief.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let likeliest = graph.problem.corner(graph.step(node), belief[0].0);
        let bucket = self
            .buckets
            .entry(graph.pair(likeliest, action))
            .or_default();
        if bucket.last().is_none_or(|last| last.points.len() == STRIP) {
            bucket.push(PointBlock::default());
        }
        let last = bucket.len() - 1;
        let (block, rows) = (&mut bucket[last], &mut self.rows);
        let lane = block.points.len();
        block.points.push(point);
        block.gains.0[lane] = score_of(graph.gains[point as usize], self.unit);
        (1..)
            .zip(&block.states)
            .for_each(|(row, &s)| rows[s as usize] = row);
        for &(state, share) in &belief {
            if rows[state as usize] == 0 {
                block.states.push(state);
                block.shares.push(Strip::default());
                rows[state as usize] = block.states.len() as u32;
            }
            block.shares[rows[state as usize] as usize - 1].0[lane] = LEAST_SHARE.max(share as f32);
        }
        block.states.iter().for_each(|&s| rows[s as usize] = 0);
        graph.work += (200 + 20 * belief.len() + 2 * block.states.len()) as u64;
    }

    /// Copies the graph's gains, after a sweep has changed them.
    pub fn refresh(&mut self, graph: &mut BeliefGraph) {
        for block in self.buckets.values_mut().flatten() {
            for (gain, &point) in block.gains.0.iter_mut().zip(&block.points) {
                *gain = score_of(graph.gains[point as usize], self.unit);
            }
        }
        graph.work += 4 * graph.points.len() as u64;
    }

    /// Offers the points that are filed under one pair to the shortlist, and returns the work done.
    /// `probes` is indexed by the state.
    #[inline]
    pub fn scan(&self, pair: usize, probes: &[Probe], shortlist: &mut Shortlist) -> u64 {
        let bucket = self.buckets.get(&pair);
        8 + bucket.map_or(0, |blocks| scan_blocks(blocks, probes, shortlist))
    }
}

/// A value in units of score, kept finite.
pub(super) fn score_of(value: f64, unit: f64) -> f32 {
    (value / unit).min(1e15) as f32
}

vectorised! {
    fn scan_blocks(simd, blocks: &[PointBlock], probes: &[Probe], shortlist: &mut Shortlist) -> u64 {
        let mut work = 0;
        'blocks: for block in blocks.iter().rev() {
            // The reduced gain only falls and 1/φ only rises, so a block can be left as soon as it is hopeless.
            let (mut reduced, mut ratio) = (block.gains, Strip::default());
            let runs = block.states.chunks(STATES_PER_CHECK).zip(block.shares.chunks(STATES_PER_CHECK));
            for (states, shares) in runs {
                let (mut priced, mut fitted) = (Strip::default(), Strip::default());
                for (&state, shares) in states.iter().zip(shares) {
                    let probe = probes[state as usize];
                    priced = priced.plus_scaled(simd, probe.price, shares);
                    fitted = fitted.max_scaled(simd, probe.inverse, shares);
                }
                (reduced, ratio) = (reduced.plus_scaled(simd, -1.0, &priced), ratio.max_scaled(simd, 1.0, &fitted));
                work += 6 + states.len() as u64;
                if Strip::top(simd, &[reduced.plus_scaled(simd, -shortlist.threshold, &ratio)]) <= 0.0 {
                    continue 'blocks;
                }
            }
            for (lane, &point) in block.points.iter().enumerate() {
                if reduced.0[lane] > shortlist.threshold * ratio.0[lane] {
                    shortlist.offer(reduced.0[lane] / ratio.0[lane], point);
                    work += 25;
                }
            }
            work += 20;
        }
        work
    }
}
