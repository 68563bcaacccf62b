//! The coordinator's decisions as an acyclic graph, and the best lottery between ways through it.
//!
//! Backward induction finds the best deterministic policy for r − λᵀc. Under budgets it prices the
//! columns of a master problem, which solves the program's linear program by column generation.

use rustc_hash::FxHashMap;

use crate::run::MasterColumn;
use crate::team::budgets::Budgets;
use crate::team::fingerprint::significant;
use crate::team::occupancy::expectation;
use crate::{Error, Result};

/// How many of the latest undominated decisions a new one is compared with. One suffices for one budget.
const RIVALS: usize = 32;
/// Column generation is given up after so many policies. Even ten budgets take a few hundred.
const MOST_COLUMNS: usize = 5_000;

/// One way to leave a common state.
#[derive(Clone, Debug)]
pub(super) struct Decision {
    pub from: usize,
    /// What it adds to each payoff, discounted.
    pub totals: Vec<f64>,
    /// The states that follow, all later than `from`, with their probabilities.
    pub to: Vec<(usize, f64)>,
}

/// Leaves out decisions of one state that another, with the same successors, beats on the reward and
/// on every cost that has a budget. With several budgets some of them may remain.
pub(super) fn undominated<T>(
    mut decisions: Vec<(Decision, T)>,
    budgets: &Budgets,
) -> Vec<(Decision, T)> {
    decisions.sort_by(|a, b| b.0.totals[0].total_cmp(&a.0.totals[0]));
    let mut kept: FxHashMap<Vec<_>, Vec<Vec<f64>>> = FxHashMap::default();
    decisions.retain(|(decision, _)| {
        let successors = decision.to.iter().map(|&(next, p)| (next, significant(p)));
        let rivals = kept.entry(successors.collect()).or_default();
        let beats = |rival: &Vec<f64>| {
            let cheaper = |payoff: usize| {
                rival[payoff] - decision.totals[payoff] <= 1e-14 * rival[payoff].abs()
            };
            budgets.list.iter().all(|budget| cheaper(budget.payoff))
        };
        let needed = !rivals.iter().rev().take(RIVALS).any(beats);
        if needed {
            rivals.push(decision.totals.clone());
        }
        needed
    });
    decisions
}

/// The optimum of the program.
pub(super) struct ProgramOptimum {
    /// Deterministic policies, as a decision for each state, with their probabilities.
    pub lottery: Vec<(Vec<usize>, f64)>,
    /// Its reward, as the program sees it.
    pub reward: f64,
    /// `[budget]`
    pub prices: Vec<f64>,
    /// The most that any policy of the program within the budgets earns; `None` if there is none.
    pub bound: Option<f64>,
}

/// Each state's best decision for `weight`·r − λᵀc, and the totals of following them from state 0.
fn induction(
    decisions: &[Decision],
    budgets: &Budgets,
    weight: f64,
    prices: &[f64],
) -> (Vec<usize>, MasterColumn) {
    let states = decisions.last().map_or(0, |last| last.from + 1);
    let (mut best, mut values) = (vec![0; states], vec![f64::NEG_INFINITY; states]);
    for (index, Decision { from, totals, to }) in decisions.iter().enumerate().rev() {
        let priced = budgets
            .list
            .iter()
            .zip(prices)
            .map(|(budget, price)| price * totals[budget.payoff]);
        let value = weight * totals[0] - priced.sum::<f64>() + expectation(to, &values);
        if value >= values[*from] {
            (best[*from], values[*from]) = (index, value);
        }
    }
    let (mut reached, mut sums) = (vec![0.0; states], vec![0.0; decisions[0].totals.len()]);
    reached[0] = 1.0;
    for Decision { from, totals, to } in best.iter().map(|&index| &decisions[index]) {
        let probability = reached[*from];
        sums.iter_mut()
            .zip(totals)
            .for_each(|(sum, total)| *sum += probability * total);
        to.iter()
            .for_each(|&(next, p)| reached[next] += probability * p);
    }
    (best, budgets.column(&sums))
}

/// The best lottery within the budgets, or else the one that exceeds them least. The `decisions` are
/// in the order of their states, each of which has at least one.
pub(super) fn best_decisions(decisions: &[Decision], budgets: &Budgets) -> Result<ProgramOptimum> {
    // A policy is found again from its prices, which takes less memory than keeping it.
    let mut found_at = vec![(1.0, vec![0.0; budgets.list.len()])];
    let mut columns = vec![induction(decisions, budgets, 1.0, &found_at[0].1).1];
    while let Some(master) = budgets
        .best_lottery(&columns)
        .filter(|_| columns.len() < MOST_COLUMNS)
    {
        let weight = f64::from(master.is_feasible);
        let column = induction(decisions, budgets, weight, &master.prices).1;
        if master.is_improved_by(&column) {
            columns.push(column);
            found_at.push((weight, master.prices));
            continue;
        }
        let dual = master.worth(&column) + budgets.allowance(&master.prices);
        let drawn = found_at
            .iter()
            .zip(&master.shares)
            .filter(|drawn| *drawn.1 > 0.0);
        let policy = |((weight, prices), &share): (&(f64, Vec<f64>), &f64)| {
            (induction(decisions, budgets, *weight, prices).0, share)
        };
        let bound = match master.is_feasible {
            true => Some(dual + 1e-11 * budgets.reward_size.max(dual.abs())),
            false => (dual >= 0.0).then_some(columns[0].reward + 1e-11 * budgets.reward_size),
        };
        return Ok(ProgramOptimum {
            lottery: drawn.map(policy).collect(),
            reward: columns
                .iter()
                .zip(&master.shares)
                .map(|(column, share)| share * column.reward)
                .sum(),
            prices: budgets.search_prices(&master),
            bound,
        });
    }
    Err(Error::NoConvergence(
        "the linear program could not be solved: use `pga solve`".to_owned(),
    ))
}
