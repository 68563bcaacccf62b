//! The edges in use, with what each would lose by leading elsewhere; and dropping a node.

use std::ops::Range;

use rand::RngExt;

use crate::controller::chain::{Cell, ClassAtStep, EvaluatedGraph, PolicyGraph};
use crate::numeric::simd::Strip;
use crate::search::edge_scores::{EdgeScores, NodeUsage, Site};
use crate::search::table::{ValueTable, best_column};
use crate::search::workspace::Workspace;

/// A block of edges that is in use.
pub(super) struct Flow {
    pub site: Site,
    pub place: ClassAtStep,
    /// Its scores, weighted by how often the block is used.
    pub strips: Range<usize>,
    pub strands: Range<usize>,
    /// The probability of the observation at its node.
    chance: f32,
}

/// One edge of a flow, which leads to a column of the flow's sheet.
#[derive(Clone, Copy)]
pub(super) struct Strand {
    pub flow: usize,
    pub column: usize,
    pub probability: f64,
    substitute: Option<Substitute>,
}

/// The best other column for a strand.
#[derive(Clone, Copy)]
struct Substitute {
    column: usize,
    node: usize,
    loss: f32,
    cost_change: f32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Kept,
    /// Has absorbed another node, so that its scores are out of date.
    Host,
    MergedInto(u32),
    Dropped,
}

/// Losses are in the units of the table.
pub(super) struct PruningNetwork<'a> {
    pub graph: PolicyGraph,
    pub table: &'a ValueTable,
    pub flows: Vec<Flow>,
    pub strands: Vec<Strand>,
    /// `[node]`: its flows.
    pub outflows: Vec<Range<usize>>,
    /// `[node]`: the strands into it.
    inflows: Vec<Vec<usize>>,
    /// `[node]`: the strands whose substitute it has been.
    understudies: Vec<Vec<usize>>,
    /// Under the Lagrangian.
    pub scores: Vec<Strip>,
    /// Under λᵀc alone; empty if that is 0.
    cost_scores: Vec<Strip>,
    /// The weight of a change in λᵀc, and the size from which it counts in full. At the right prices
    /// the two sides of a lottery are worth the same, but neither can stand in for the other.
    caution: (f32, f32),
    pub fates: Vec<Fate>,
    pub work: usize,
}

impl<'a> PruningNetwork<'a> {
    pub fn new(
        workspace: &mut Workspace,
        point: &EvaluatedGraph,
        usage: &[NodeUsage],
        table: &'a ValueTable,
        live: &[Cell],
    ) -> Self {
        let count = point.graph.nodes.len();
        let mut network = Self {
            graph: point.graph.clone(),
            table,
            flows: Vec::new(),
            strands: Vec::new(),
            outflows: vec![0..0; count],
            inflows: vec![Vec::new(); count],
            understudies: vec![Vec::new(); count],
            scores: Vec::new(),
            cost_scores: Vec::new(),
            caution: (0.0, 1.0),
            fates: vec![Fate::Dropped; count],
            work: 0,
        };
        live.iter()
            .for_each(|cell| network.fates[cell.node as usize] = Fate::Kept);
        let compiled = workspace.context.compiled;
        workspace
            .backup
            .survey(compiled, table, point, usage, |block| {
                network.add_flow(&block)
            });
        (0..network.strands.len()).for_each(|strand| network.find_substitute(strand));
        network
    }

    fn add_flow(&mut self, block: &EdgeScores) {
        let (flow, first) = (self.flows.len(), self.strands.len());
        for (node, probability) in block.targets() {
            // An edge into a cell that is all but unused goes to the best that is in use.
            if let Some(column) = block
                .sheet
                .column_of(node)
                .or_else(|| best_column(block.scores()))
            {
                self.inflows[block.sheet.candidates[column] as usize].push(self.strands.len());
                self.strands.push(Strand {
                    flow,
                    column,
                    probability,
                    substitute: None,
                });
            }
        }
        if let Some((node, _)) = block.site.branch {
            let own = &mut self.outflows[node as usize];
            *own = flow - own.len()..flow + 1;
        }
        self.flows.push(Flow {
            site: block.site,
            place: block.place,
            strips: append_scaled(
                &mut self.scores,
                block.strips,
                block.worth / self.table.unit,
            ),
            strands: first..self.strands.len(),
            chance: block.chance as f32,
        });
    }

    pub fn add_costs(
        &mut self,
        workspace: &mut Workspace,
        point: &EvaluatedGraph,
        usage: &[NodeUsage],
        costs: &ValueTable,
    ) {
        workspace
            .backup
            .survey(workspace.context.compiled, costs, point, usage, |block| {
                append_scaled(
                    &mut self.cost_scores,
                    block.strips,
                    block.worth / self.table.unit,
                );
            });
        for index in 0..self.strands.len() {
            let strand = self.strands[index];
            let priced = |substitute: Substitute| Substitute {
                cost_change: self.cost_change(strand, substitute.column),
                ..substitute
            };
            self.strands[index].substitute = strand.substitute.map(priced);
        }
        let priced = costs.weights[1..].iter().zip(&point.totals.constraints);
        let spent: f64 = priced.map(|(price, total)| price * total.abs()).sum();
        let weight = 0.6 * workspace.rng.random_range(-1.5_f64..0.5).exp();
        self.caution = (
            weight as f32,
            (0.2 * spent / self.table.unit) as f32 + f32::MIN_POSITIVE,
        );
    }

    /// The nodes that no drop or merge has touched.
    pub fn kept(&self) -> impl Iterator<Item = usize> {
        (0..self.fates.len()).filter(|&node| self.fates[node] == Fate::Kept)
    }

    pub fn is_dropped(&self, node: u32) -> bool {
        self.fates[node as usize] == Fate::Dropped
    }

    pub fn has_costs(&self) -> bool {
        !self.cost_scores.is_empty()
    }

    /// One flow's part of `scores`.
    pub fn row<'s>(&self, scores: &'s [Strip], flow: usize) -> &'s [f32] {
        let Flow { place, strips, .. } = &self.flows[flow];
        &bytemuck::cast_slice(&scores[strips.clone()])[..self.table.sheet(*place).own]
    }

    /// The node of each column of a flow.
    pub fn candidates(&self, flow: usize) -> &'a [u32] {
        &self.table.sheet(self.flows[flow].place).candidates
    }

    pub fn target(&self, strand: usize) -> usize {
        let Strand { flow, column, .. } = self.strands[strand];
        self.candidates(flow)[column] as usize
    }

    fn source(&self, flow: usize) -> Option<u32> {
        self.flows[flow].site.branch.map(|(node, _)| node)
    }

    /// The change in λᵀc if a strand led to `column`.
    pub fn cost_change(&self, strand: Strand, column: usize) -> f32 {
        if !self.has_costs() {
            return 0.0;
        }
        let costs = self.row(&self.cost_scores, strand.flow);
        strand.probability as f32 * (costs[column] - costs[strand.column])
    }

    pub fn penalty(&self, change: f32) -> f32 {
        self.caution.0 * change.abs() * (change.abs() / (change.abs() + self.caution.1))
    }

    fn find_substitute(&mut self, index: usize) {
        let strand = self.strands[index];
        let (scores, source) = (
            self.row(&self.scores, strand.flow),
            self.source(strand.flow),
        );
        let (mut best, mut least) = (None, f32::INFINITY);
        for (column, (&node, score)) in self.candidates(strand.flow).iter().zip(scores).enumerate()
        {
            let mut loss = scores[strand.column] - score;
            if loss >= least || column == strand.column || self.is_dropped(node) {
                continue;
            }
            // An edge that comes back to its own node is taken again and again.
            if source == Some(node) && loss > 0.0 {
                loss /= 1.0 - 0.9 * self.flows[strand.flow].chance.min(1.0);
            }
            if loss < least {
                (best, least) = (Some((column, node as usize)), loss);
            }
        }
        self.work += 60 + scores.len();
        self.strands[index].substitute = best.map(|(column, node)| {
            self.understudies[node].push(index);
            Substitute {
                column,
                node,
                loss: strand.probability as f32 * least,
                cost_change: self.cost_change(strand, column),
            }
        });
    }

    /// Points a strand at another column.
    pub fn redirect(&mut self, strand: usize, column: usize) {
        let old = self.target(strand);
        self.inflows[old].retain(|&other| other != strand);
        self.strands[strand].column = column;
        let new = self.target(strand);
        self.inflows[new].push(strand);
        self.find_substitute(strand);
    }

    /// The strands into a node that still carry something, not counting its own.
    fn feeders(&self, node: usize) -> impl Iterator<Item = usize> {
        let carries = move |source: u32| source as usize != node && !self.is_dropped(source);
        self.inflows[node]
            .iter()
            .copied()
            .filter(move |&strand| self.source(self.strands[strand].flow).is_none_or(carries))
    }

    pub fn drop_loss(&self, node: usize) -> f32 {
        let (mut loss, mut change) = (0.0, 0.0);
        for strand in self.feeders(node) {
            let Some(substitute) = self.strands[strand].substitute else {
                return f32::INFINITY;
            };
            (loss, change) = (loss + substitute.loss, change + substitute.cost_change);
        }
        loss + self.penalty(change)
    }

    /// The strands out of a node.
    pub fn strands_from(&self, node: usize) -> impl Iterator<Item = usize> {
        self.flows[self.outflows[node].clone()]
            .iter()
            .flat_map(|flow| flow.strands.clone())
    }

    /// Drops a node, and returns the nodes whose loss that changes.
    pub fn drop_node(&mut self, node: usize) -> Vec<usize> {
        let mut changed: Vec<usize> = self.feeders(node).collect();
        self.fates[node] = Fate::Dropped;
        for &strand in &changed {
            if let Some(substitute) = self.strands[strand].substitute {
                self.redirect(strand, substitute.column);
            }
        }
        for strand in std::mem::take(&mut self.understudies[node]) {
            if self.strands[strand]
                .substitute
                .is_some_and(|substitute| substitute.node == node)
            {
                self.find_substitute(strand);
                changed.push(strand);
            }
        }
        let mut touched: Vec<usize> = changed
            .into_iter()
            .chain(self.strands_from(node))
            .map(|strand| self.target(strand))
            .collect();
        touched.sort_unstable();
        touched.dedup();
        self.work += 3 * self.fates.len() + 100 * touched.len();
        touched
    }
}

/// Appends `factor` times `strips`, and returns where they went.
fn append_scaled(all: &mut Vec<Strip>, strips: &[Strip], factor: f64) -> Range<usize> {
    let first = all.len();
    all.extend_from_slice(strips);
    bytemuck::cast_slice_mut(&mut all[first..])
        .iter_mut()
        .for_each(|score: &mut f32| *score *= factor as f32);
    first..all.len()
}
