//! The reachable cells of a graph and the links between them, in the order in which to solve them.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{ActionEntry, ClassAtStep, CompiledModel, Edge, PolicyGraph};
use crate::numeric::simd::{LANES, Pack, flat_mut};

/// A node at a place.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seed {
    pub node: u32,
    pub place: ClassAtStep,
}

#[derive(Clone, Debug)]
pub(crate) struct Cell {
    pub node: u32,
    pub identity: u32,
    pub place: ClassAtStep,
    /// Its packs in a vector over all cells.
    pub packs: Range<usize>,
    pub(super) moves: Range<usize>,
    pub(super) links: Range<usize>,
}

/// An action that a cell takes with positive probability.
#[derive(Clone, Debug)]
pub(super) struct CellMove {
    pub action: u32,
    pub probability: f64,
    pub links: Range<usize>,
}

/// All the ways from one move to one next cell: w(s′) = γ Ψ(a|x) Σₒ O(o|a,s′) η(x′|x,a,o).
#[derive(Clone, Debug)]
pub(super) struct CellLink {
    pub cell: usize,
    /// The packs of states outside which w is 0.
    pub states: Range<usize>,
    /// Where those begin in a vector over all cells.
    pub target: usize,
    /// Where w begins in the weights.
    pub weights: usize,
}

/// Cells that can all reach each other.
#[derive(Clone, Debug)]
pub(super) struct Component {
    /// A run of [`Cells::order`].
    pub members: Range<usize>,
    pub packs: Range<usize>,
    /// Without a cycle one pass solves it exactly.
    pub cyclic: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Cells {
    pub cells: Vec<Cell>,
    index: FxHashMap<(u32, ClassAtStep), usize>,
    pub(super) moves: Vec<CellMove>,
    pub(super) links: Vec<CellLink>,
    pub(super) weights: Vec<Pack>,
    /// The cells, each after as many of its successors as possible.
    pub(super) order: Vec<usize>,
    /// Each after all those that it leads to.
    pub(super) components: Vec<Component>,
    /// The length of a vector over all cells.
    pub packs: usize,
    /// The vector operations that building took.
    pub work: usize,
    timeless: bool,
}

impl Cells {
    /// The cells that the start and the `seeds` lead to, through candidates too.
    pub fn new(
        compiled: &CompiledModel,
        graph: &PolicyGraph,
        seeds: impl IntoIterator<Item = Seed>,
    ) -> Self {
        Self::explore(compiled, graph, seeds, false)
    }

    /// The cells that the start leads to, with all steps of a horizon taken as one.
    pub fn timeless(compiled: &CompiledModel, graph: &PolicyGraph) -> Self {
        Self::explore(compiled, graph, [], true)
    }

    fn explore(
        compiled: &CompiledModel,
        graph: &PolicyGraph,
        seeds: impl IntoIterator<Item = Seed>,
        timeless: bool,
    ) -> Self {
        let mut cells = Self {
            timeless,
            ..Self::default()
        };
        for edge in &graph.starts {
            cells.intern(
                graph,
                edge.node,
                compiled.starts[edge.observation as usize].place,
            );
        }
        for seed in seeds {
            cells.intern(graph, seed.node, seed.place);
        }
        let (mut routes, mut link_to) = (Vec::new(), Vec::new());
        let mut next = 0;
        while let Some(&Cell { node, place, .. }) = cells.cells.get(next) {
            let (first_move, first_link) = (cells.moves.len(), cells.links.len());
            for branch in &graph.nodes[node as usize].branches {
                cells.follow(compiled, graph, Seed { node, place }, branch, &mut routes);
                if branch.probability > 0.0 {
                    cells.link(compiled, branch, &routes, &mut link_to);
                }
            }
            cells.cells[next].moves = first_move..cells.moves.len();
            cells.cells[next].links = first_link..cells.links.len();
            next += 1;
        }
        cells.find_components();
        cells.lay_out(compiled);
        cells
    }

    pub fn find(&self, identity: u32, place: ClassAtStep) -> Option<&Cell> {
        self.index
            .get(&(identity, place))
            .map(|&cell| &self.cells[cell])
    }

    pub fn seeds(&self) -> impl Iterator<Item = Seed> {
        self.cells.iter().map(|cell| Seed {
            node: cell.node,
            place: cell.place,
        })
    }

    /// A vector over these cells that agrees with `vector`, over `other`, on the cells they share.
    pub fn carry_over(&self, other: &Self, vector: &[Pack]) -> Vec<Pack> {
        let mut carried = Vec::with_capacity(self.packs);
        for cell in self.order.iter().map(|&cell| &self.cells[cell]) {
            match other.find(cell.identity, cell.place) {
                Some(old) => carried.extend_from_slice(&vector[old.packs.clone()]),
                None => carried.resize(cell.packs.end, Pack::ZERO),
            }
        }
        carried
    }

    /// The length of a vector over the cells that lie on cycles.
    pub fn cyclic_packs(&self) -> usize {
        let cyclic = self.components.iter().filter(|component| component.cyclic);
        cyclic.map(|component| component.packs.len()).sum()
    }

    fn intern(&mut self, graph: &PolicyGraph, node: u32, place: ClassAtStep) -> usize {
        let identity = graph.nodes[node as usize].identity;
        *self.index.entry((identity, place)).or_insert_with(|| {
            self.cells.push(Cell {
                node,
                identity,
                place,
                packs: 0..0,
                moves: 0..0,
                links: 0..0,
            });
            self.cells.len() - 1
        })
    }

    /// Makes the cells that a branch leads to, and lists its edges of positive probability.
    fn follow(
        &mut self,
        compiled: &CompiledModel,
        graph: &PolicyGraph,
        from: Seed,
        branch: &ActionEntry,
        routes: &mut Vec<(Edge, usize)>,
    ) {
        routes.clear();
        let next_step = if self.timeless {
            Some(0)
        } else {
            compiled.next_step(from.place.step)
        };
        let Some(step) = next_step else {
            return;
        };
        for &observation in &compiled.exit(from.place.class, branch.action).observations {
            let class = compiled
                .class_after(branch.action, observation)
                .unwrap_or_default();
            let stay = [Edge::new(observation, from.node, 1.0)];
            let block = Edge::block(&branch.edges, observation);
            for edge in if block.is_empty() { &stay } else { block } {
                let cell = self.intern(graph, edge.node, ClassAtStep { step, class });
                if edge.probability > 0.0 {
                    routes.push((*edge, cell));
                }
            }
        }
    }

    /// Adds a move with one link for each next cell. `link_to` remembers each cell's latest link.
    fn link(
        &mut self,
        compiled: &CompiledModel,
        branch: &ActionEntry,
        routes: &[(Edge, usize)],
        link_to: &mut Vec<Option<usize>>,
    ) {
        let columns = &compiled.actions[branch.action as usize].columns;
        let first = self.links.len();
        link_to.resize(self.cells.len(), None);
        for &(edge, cell) in routes {
            let column = columns.row(edge.observation as usize);
            let states =
                column[0].0 as usize / LANES..column[column.len() - 1].0 as usize / LANES + 1;
            if let Some(link) = link_to[cell].filter(|&link| link >= first) {
                let known = &mut self.links[link].states;
                *known = known.start.min(states.start)..known.end.max(states.end);
            } else {
                link_to[cell] = Some(self.links.len());
                self.links.push(CellLink {
                    cell,
                    states,
                    target: 0,
                    weights: 0,
                });
            }
        }
        for link in &mut self.links[first..] {
            link.weights = self.weights.len();
            self.weights
                .resize(link.weights + link.states.len(), Pack::ZERO);
        }
        for &(edge, cell) in routes {
            let link = &self.links[link_to[cell].unwrap_or(first)];
            let weights = flat_mut(&mut self.weights[link.weights..]);
            let factor = compiled.discount * branch.probability * edge.probability;
            let column = columns.row(edge.observation as usize);
            for &(state, probability) in column {
                weights[state as usize - link.states.start * LANES] += factor * probability;
            }
            self.work += 30 + column.len();
        }
        self.moves.push(CellMove {
            action: branch.action,
            probability: branch.probability,
            links: first..self.links.len(),
        });
    }

    /// Tarjan's algorithm without recursion. A library's would do for the components, but the
    /// Gauss–Seidel passes also need the cells of each in the order in which the search left them.
    fn find_components(&mut self) {
        const DONE: usize = usize::MAX;
        let mut lowest = vec![0; self.cells.len()];
        let (mut path, mut left, mut entered) = (Vec::new(), Vec::new(), 0);
        for root in 0..self.cells.len() {
            let mut entering = (lowest[root] == 0).then_some(root);
            loop {
                if let Some(cell) = entering.take() {
                    entered += 1;
                    lowest[cell] = entered;
                    path.push((cell, self.cells[cell].links.start, entered, left.len()));
                }
                let Some((cell, link, number, mark)) = path.last_mut() else {
                    break;
                };
                if *link < self.cells[*cell].links.end {
                    let next = self.links[*link].cell;
                    if lowest[next] == 0 {
                        entering = Some(next);
                    } else {
                        lowest[*cell] = lowest[*cell].min(lowest[next]);
                        *link += 1;
                    }
                    continue;
                }
                left.push(*cell);
                if lowest[*cell] == *number {
                    let first = self.order.len();
                    self.order
                        .extend(left.drain(*mark..).inspect(|&member| lowest[member] = DONE));
                    let loops = self.links[self.cells[*cell].links.clone()]
                        .iter()
                        .any(|link| link.cell == *cell);
                    let members = first..self.order.len();
                    self.components.push(Component {
                        cyclic: loops || members.len() > 1,
                        members,
                        packs: 0..0,
                    });
                }
                path.pop();
            }
        }
    }

    fn lay_out(&mut self, compiled: &CompiledModel) {
        for component in &mut self.components {
            let first = self.packs;
            for &member in &self.order[component.members.clone()] {
                let cell = &mut self.cells[member];
                cell.packs = self.packs..self.packs + compiled.span(cell.place.class).len();
                self.packs = cell.packs.end;
            }
            component.packs = first..self.packs;
        }
        for link in &mut self.links {
            let cell = &self.cells[link.cell];
            link.target =
                cell.packs.start + link.states.start - compiled.span(cell.place.class).start;
        }
    }
}
