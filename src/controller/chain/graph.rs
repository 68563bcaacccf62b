//! θ, stored sparsely: the start, Ψ and η blocks of a controller.

/// One entry of η, or of a start block, where `observation` numbers the start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Edge {
    pub observation: u32,
    pub node: u32,
    pub probability: f64,
}

impl Edge {
    pub fn new(observation: u32, node: u32, probability: f64) -> Self {
        Self {
            observation,
            node,
            probability,
        }
    }

    /// The blocks of a list that is sorted by observation.
    pub fn blocks(edges: &[Self]) -> impl Iterator<Item = &[Self]> {
        edges.chunk_by(|a, b| a.observation == b.observation)
    }

    /// One block of a list that is sorted by observation.
    pub fn block(edges: &[Self], observation: u32) -> &[Self] {
        let rest = &edges[edges.partition_point(|edge| edge.observation < observation)..];
        &rest[..rest
            .iter()
            .take_while(|edge| edge.observation == observation)
            .count()]
    }

    /// Sorts a list and adds up its repeated entries.
    pub fn sort(edges: &mut Vec<Self>) {
        edges.sort_by_key(|edge| (edge.observation, edge.node));
        edges.dedup_by(|later, kept| {
            let same = (later.observation, later.node) == (kept.observation, kept.node);
            kept.probability += if same { later.probability } else { 0.0 };
            same
        });
    }
}

/// One entry of Ψ with its η blocks. After an observation that has no edge the node stays.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ActionEntry {
    pub action: u32,
    pub probability: f64,
    /// Sorted by observation.
    pub edges: Vec<Edge>,
}

/// A node.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GraphNode {
    /// Never reused and never renumbered, so that solutions can be carried from graph to graph.
    pub identity: u32,
    /// The one step at which the node is used, in a graph that is being optimised.
    pub step: u32,
    pub branches: Vec<ActionEntry>,
}

/// A controller under construction. Entries of probability 0 are candidates for the next step.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PolicyGraph {
    /// Sorted by start.
    pub starts: Vec<Edge>,
    pub nodes: Vec<GraphNode>,
    identities: u32,
}

impl PolicyGraph {
    /// Adds a node and returns its index.
    pub fn push(&mut self, step: u32, branches: Vec<ActionEntry>) -> u32 {
        self.nodes.push(GraphNode {
            identity: self.identities,
            step,
            branches,
        });
        self.identities += 1;
        self.nodes.len() as u32 - 1
    }

    /// The start's list of edges and every branch's.
    pub fn edge_lists(&mut self) -> impl Iterator<Item = &mut Vec<Edge>> {
        let branches = self.nodes.iter_mut().flat_map(|node| &mut node.branches);
        std::iter::once(&mut self.starts).chain(branches.map(|branch| &mut branch.edges))
    }

    /// Drops the entries of probability 0.
    pub fn drop_candidates(&mut self) {
        for node in &mut self.nodes {
            node.branches.retain(|branch| branch.probability > 0.0);
        }
        self.edge_lists()
            .for_each(|edges| edges.retain(|edge| edge.probability > 0.0));
    }

    /// Every entry: the start, then Ψ, then η.
    pub fn probabilities(&self) -> impl Iterator<Item = f64> {
        let branches = || self.nodes.iter().flat_map(|node| &node.branches);
        let edges = branches()
            .flat_map(|branch| &branch.edges)
            .map(|edge| edge.probability);
        let starts = self.starts.iter().map(|edge| edge.probability);
        starts
            .chain(branches().map(|branch| branch.probability))
            .chain(edges)
    }

    pub fn is_deterministic(&self) -> bool {
        self.probabilities()
            .all(|probability| probability == 0.0 || probability == 1.0)
    }

    /// Drops the entries up to `threshold`, but for the likeliest of each block, and scales up the rest.
    pub fn drop_rare(&mut self, threshold: f64) {
        fn thin<T>(block: &mut [T], threshold: f64, probability: fn(&mut T) -> &mut f64) {
            let top = block
                .iter_mut()
                .map(probability)
                .fold(0.0, |top, p| p.max(top));
            let (mut sum, mut has_top) = (0.0, false);
            for p in block.iter_mut().map(probability) {
                if *p > threshold || (*p == top && !std::mem::replace(&mut has_top, true)) {
                    sum += *p
                } else {
                    *p = 0.0
                }
            }
            block
                .iter_mut()
                .for_each(|entry| *probability(entry) /= sum);
        }
        for node in &mut self.nodes {
            thin(&mut node.branches, threshold, |branch| {
                &mut branch.probability
            });
        }
        for block in self
            .edge_lists()
            .flat_map(|edges| edges.chunk_by_mut(|a, b| a.observation == b.observation))
        {
            thin(block, threshold, |edge| &mut edge.probability);
        }
        self.drop_candidates();
    }

    /// Keeps the nodes that the start leads to, in breadth-first order, and returns their old indices.
    pub fn keep_reachable(&mut self) -> Vec<u32> {
        let mut renamed = vec![u32::MAX; self.nodes.len()];
        let mut order = Vec::new();
        let mut visit = |edges: &mut Vec<Edge>, order: &mut Vec<u32>| {
            for edge in edges {
                if renamed[edge.node as usize] == u32::MAX {
                    renamed[edge.node as usize] = order.len() as u32;
                    order.push(edge.node);
                }
                edge.node = renamed[edge.node as usize];
            }
        };
        visit(&mut self.starts, &mut order);
        let mut kept = Vec::new();
        while let Some(&old) = order.get(kept.len()) {
            let node = &mut self.nodes[old as usize];
            let mut branches = std::mem::take(&mut node.branches);
            branches
                .iter_mut()
                .for_each(|branch| visit(&mut branch.edges, &mut order));
            kept.push(GraphNode { branches, ..*node });
        }
        self.nodes = kept;
        order
    }

    /// A graph with no nodes yet, and these `starts`.
    pub(super) fn starting(starts: Vec<Edge>) -> Self {
        Self {
            starts,
            ..Self::default()
        }
    }

    /// The most nodes that any one step has.
    pub fn width(&self) -> usize {
        let mut steps: Vec<u32> = self.nodes.iter().map(|node| node.step).collect();
        steps.sort_unstable();
        steps
            .chunk_by(|a, b| a == b)
            .map(<[u32]>::len)
            .max()
            .unwrap_or(0)
    }
}
