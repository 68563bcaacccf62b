//! Choosing all agents' links together: a game in which each picks a next node for each of its edges.

use super::game::{Game, Listed, Payoffs, Strategy};
use super::plan::{Stage, StageValues};
use super::workspace::PlanWorkspace;
use crate::team::occupancy::{TeamOccupancy, first_best};
use crate::team::tuning::MOST_KICKED_ROWS;

/// The payoffs Σₛ b(s)·V(s, joint node), worked out as they are read.
struct Expected<'a> {
    rows: &'a TeamOccupancy,
    values: &'a StageValues,
    /// `[state]`: its best joint node, and that node's value.
    best: Vec<(usize, f64)>,
}

impl Payoffs for Expected<'_> {
    #[inline]
    fn at(&self, row: usize, joint: usize) -> f64 {
        self.values.expectation(self.rows.row(row).belief, joint)
    }

    /// The best for the likeliest state, and what the row would earn if its state were known.
    fn ideal(&self, row: usize, _: f64) -> (usize, f64) {
        let belief = self.rows.row(row).belief.iter();
        let likeliest = belief.clone().max_by(|a, b| a.1.total_cmp(&b.1));
        let most = belief.map(|&(state, p)| p * self.best[state].1).sum();
        (likeliest.map_or(0, |entry| self.best[entry.0].0), most)
    }
}

/// Chooses all agents' links together for the actions that the stage takes, and with
/// `reroute` also the stage that each signal leads to.
pub(super) fn choose_links(
    workspace: &mut PlanWorkspace,
    stage: &mut Stage,
    next: &[Stage],
    reroute: bool,
) {
    let kicks = if stage.linked { 2 } else { 6 };
    stage.linked = true;
    if next.is_empty() {
        return;
    }
    for (signal, mut arrived) in workspace.arrivals(stage).into_iter().enumerate() {
        if arrived.is_empty() {
            continue;
        }
        let (edges, held) = (arrived.renumber(), stage.routes[signal]);
        let tie = workspace.objective.tie * arrived.mass();
        let links = |agent: usize| {
            edges[agent]
                .iter()
                .map(|&e| stage.rules[agent].links[e])
                .collect()
        };
        let mut strategy: Strategy = (0..edges.len()).map(links).collect();
        let mut best = link_to(
            workspace,
            &arrived,
            &next[held],
            &mut strategy,
            kicks,
            f64::MIN,
        );
        for route in (0..next.len()).filter(|&route| reroute && route != held) {
            // Equal stages give way to the first of them, so that the others fall out of use.
            let bar = if route < stage.routes[signal] {
                best - tie
            } else {
                best + tie
            };
            let mut other = edges.iter().map(|edges| vec![0; edges.len()]).collect();
            let value = link_to(workspace, &arrived, &next[route], &mut other, kicks, bar);
            if value > bar {
                (best, strategy, stage.routes[signal]) = (value, other, route);
            }
        }
        for (agent, rules) in stage.rules.iter_mut().enumerate() {
            if stage.routes[signal] != held {
                let signals = workspace.dynamics.signal.of_agent(agent).iter().cycle();
                let stale = rules
                    .links
                    .iter_mut()
                    .zip(signals)
                    .filter(|e| *e.1 == signal);
                stale.for_each(|edge| *edge.0 = 0);
            }
            for (&edge, &link) in edges[agent].iter().zip(&strategy[agent]) {
                rules.links[edge] = link;
            }
        }
    }
}

/// Plays the game of choosing a node of `target` for each edge that `arrived`, unless its value
/// is seen not to pass `bar`.
fn link_to(
    workspace: &mut PlanWorkspace,
    arrived: &TeamOccupancy,
    target: &Stage,
    strategy: &mut Strategy,
    kicks: usize,
    bar: f64,
) -> f64 {
    let (values, rows) = (&*target.values, arrived.masses().len());
    let (choices, tie) = (&values.shape, workspace.objective.tie);
    let kicks = kicks.min(MOST_KICKED_ROWS / rows);

    let playing = 500 + 50 * strategy.len() * rows * (kicks + 1);
    // Best responses read only the payoffs near the joint choices that they hold.
    let reading = values.table.len()
        + 8 * choices.sizes.iter().sum::<usize>() * arrived.entries() * (kicks + 1);
    let listing = (arrived.entries() / 2 + 2 * rows) * choices.total;
    workspace.charge(reading.min(listing));
    if reading < listing {
        let best = values
            .table
            .chunks(choices.total)
            .map(|values| first_best(values, tie));
        let payoffs = Expected {
            rows: arrived,
            values,
            best: best.collect(),
        };
        workspace.charge(playing);
        return Game {
            rows: arrived,
            choices,
            payoffs,
            tie,
        }
        .solve(strategy, kicks, &mut workspace.rng);
    }
    let (mut table, mut upper_bound) = (vec![0.0; rows * choices.total], 0.0);
    for (row, sums) in arrived.rows().zip(table.chunks_mut(choices.total)) {
        for &(state, probability) in row.belief {
            let pairs = sums.iter_mut().zip(values.of_state(state));
            pairs.for_each(|(sum, value)| *sum += probability * value);
        }
        upper_bound += sums.iter().copied().fold(f64::MIN, f64::max);
    }

    if upper_bound <= bar {
        return upper_bound;
    }
    workspace.charge(playing);
    let payoffs = Listed {
        table: &table,
        width: choices.total,
    };
    Game {
        rows: arrived,
        choices,
        payoffs,
        tie,
    }
    .solve(strategy, kicks, &mut workspace.rng)
}
