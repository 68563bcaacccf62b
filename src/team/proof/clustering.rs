//! Lossless clustering: an agent's histories that say the same about the state and the other agents
//! need only one action (Oliehoek, Whiteson and Spaan, 2009).

use crate::team::occupancy::TeamOccupancy;

/// Probabilities that differ by less than this share of themselves are equal but for rounding.
const RELATIVE_ROUNDING: f64 = 1e-12;

/// The type of each of one agent's `labels` in a sorted occupancy, numbered in the order of their
/// first labels. A label that does not occur gets `usize::MAX`.
pub(super) fn cluster(occupancy: &TeamOccupancy, agent: usize, labels: usize) -> Vec<usize> {
    let mut groups = vec![LabelRows::default(); labels];
    for (index, row) in occupancy.rows().enumerate() {
        let group = &mut groups[row.labels[agent]];
        group.rows.push(index);
        group.mass += row.mass;
        group.moment += row
            .belief
            .iter()
            .map(|&(state, p)| p * (state + group.rows.len()) as f64)
            .sum::<f64>();
    }
    let is_alike = |one: &LabelRows, other: &LabelRows| {
        let close = |a: f64, b: f64| {
            (a / one.mass - b / other.mass).abs() <= RELATIVE_ROUNDING * a / one.mass
        };
        let same_row = |(&a, &b): (&usize, &usize)| {
            let (a, b) = (occupancy.row(a), occupancy.row(b));
            (0..a.labels.len()).all(|i| i == agent || a.labels[i] == b.labels[i])
                && a.belief.len() == b.belief.len()
                && a.belief
                    .iter()
                    .zip(b.belief)
                    .all(|(a, b)| a.0 == b.0 && close(a.1, b.1))
        };
        one.rows.len() == other.rows.len()
            && close(one.moment, other.moment)
            && one.rows.iter().zip(&other.rows).all(same_row)
    };
    let mut firsts: Vec<&LabelRows> = Vec::new();
    let mut types = vec![usize::MAX; labels];
    for (label, group) in groups
        .iter()
        .enumerate()
        .filter(|group| !group.1.rows.is_empty())
    {
        types[label] = firsts
            .iter()
            .position(|first| is_alike(first, group))
            .unwrap_or_else(|| {
                firsts.push(group);
                firsts.len() - 1
            });
    }
    types
}

/// The rows that have one label.
#[derive(Clone, Default)]
struct LabelRows {
    rows: Vec<usize>,
    mass: f64,
    /// A weighted sum of their probabilities, which tells most unlike labels apart at once.
    moment: f64,
}
