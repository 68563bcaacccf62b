//! An order of a decision process's nodes in which one Gauss–Seidel sweep carries the best rewards everywhere.

use super::mdp::{LEAST_LEAK, Mdp};
use crate::numeric::sparse::Rows;

/// A breadth-first search backwards from the best rewards or, without a discount, from where episodes end. It covers
/// so many of the first `nodes`, which must lead only to each other.
///
/// Returns them in the order found, and for each a choice that leads towards those found before.
pub(super) fn search_backwards(mdp: &impl Mdp, nodes: usize) -> (Vec<u32>, Vec<u32>) {
    let weight_on = |node: u32, choice: u32, counts: &dyn Fn(u32) -> bool| {
        let mut sum = 0.0;
        mdp.for_each_move(node, choice, |next, weight| {
            sum += if counts(next) { weight } else { 0.0 };
        });
        sum
    };
    let best_choice = |node: u32, merit: &dyn Fn(u32) -> f64| {
        let merits = (0..mdp.choices(node)).map(|choice| (merit(choice), choice));
        merits.fold((f64::NEG_INFINITY, 0), |a, b| if b.0 > a.0 { b } else { a })
    };
    let merit = |node: u32, choice: u32| {
        let goes_on =
            mdp.is_undiscounted() && weight_on(node, choice, &|_| true) >= 1.0 - LEAST_LEAK;
        match goes_on {
            true => f64::NEG_INFINITY,
            false => mdp.reward(node, choice),
        }
    };
    let (merits, mut policy): (Vec<f64>, Vec<u32>) = (0..nodes as u32)
        .map(|node| best_choice(node, &|choice| merit(node, choice)))
        .unzip();
    let mut roots: Vec<u32> = (0..nodes as u32).collect();
    roots.sort_by(|&a, &b| merits[b as usize].total_cmp(&merits[a as usize]));

    let inbound = predecessors(mdp, nodes);
    let (mut order, mut found) = (Vec::with_capacity(nodes), vec![false; nodes]);
    for equals in roots.chunk_by(|&a, &b| merits[a as usize] == merits[b as usize]) {
        let mut next = order.len();
        let is_new = |&&root: &&u32| !std::mem::replace(&mut found[root as usize], true);
        order.extend(equals.iter().filter(is_new));
        while let Some(&target) = order.get(next) {
            for &(node, _) in inbound.row(target as usize) {
                if !found[node as usize] {
                    let progress = |choice| weight_on(node, choice, &|next| found[next as usize]);
                    policy[node as usize] = best_choice(node, &progress).1;
                    found[node as usize] = true;
                    order.push(node);
                }
            }
            next += 1;
        }
    }
    (order, policy)
}

/// Each row lists the nodes that can lead to one, once each.
fn predecessors(mdp: &impl Mdp, nodes: usize) -> Rows {
    let (mut outbound, mut row) = (Rows::default(), Vec::new());
    let mut listed_for = vec![u32::MAX; nodes];
    for node in 0..nodes as u32 {
        for choice in 0..mdp.choices(node) {
            mdp.for_each_move(node, choice, |next, weight| {
                if std::mem::replace(&mut listed_for[next as usize], node) != node {
                    row.push((next, weight));
                }
            });
        }
        outbound.push(row.drain(..));
    }
    outbound.transpose(nodes)
}
