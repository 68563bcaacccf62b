//! One agent's part of a policy as tables of whole numbers.

use rustc_hash::FxHashMap;

use crate::controller::{Controller, Distribution, Node, SparseChoice};
use crate::numeric::sparse::flood;
use crate::team::TeamPolicy;

/// Distributions as single numbers. An outcome that is certain stands for itself. A number from `first`
/// on says where a lottery begins in `limits` and `outcomes`.
pub(super) struct Lotteries {
    pub first: u32,
    /// The highest 32-bit random number that gives each outcome. The last of a lottery is the highest of all.
    pub limits: Vec<u32>,
    pub outcomes: Vec<u32>,
    known: FxHashMap<Vec<(u32, u32)>, u32>,
}

impl Lotteries {
    /// For outcomes below `first`.
    fn new(first: usize) -> Self {
        Self {
            first: first as u32,
            limits: Vec::new(),
            outcomes: Vec::new(),
            known: FxHashMap::default(),
        }
    }

    fn code(&mut self, mut entries: impl ExactSizeIterator<Item = (usize, f64)>) -> u32 {
        const RANGE: f64 = (1u64 << 32) as f64;
        if entries.len() == 1 {
            return entries.next().map_or(0, |entry| entry.0 as u32);
        }
        // The likeliest come first, which ends the scan soonest.
        let mut entries: Distribution = entries.collect();
        entries.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (mut sum, mut lottery) = (0.0, Vec::new());
        for (outcome, probability) in entries {
            sum += probability;
            lottery.push((((sum * RANGE).round() - 1.0) as u32, outcome as u32));
        }
        lottery
            .last_mut()
            .into_iter()
            .for_each(|last| last.0 = u32::MAX);
        *self.known.entry(lottery).or_insert_with_key(|lottery| {
            let code = self.first + self.limits.len() as u32;
            self.limits.extend(lottery.iter().map(|entry| entry.0));
            self.outcomes.extend(lottery.iter().map(|entry| entry.1));
            code
        })
    }
}

/// The tables of one agent. Its state is a *choice*: a node, and the action that was drawn there.
/// What is drawn is a code of the `lotteries`.
pub(super) struct AgentTables {
    pub lotteries: Lotteries,
    /// `[first observation]`: draws the first node, or for a team the position of a start.
    pub starts: Vec<u32>,
    /// `[node]`: draws a choice.
    pub choices: Vec<u32>,
    /// `[choice]`
    pub actions: Vec<u32>,
    /// `[choice][observation]`: draws the next node, or for a team the next private state.
    pub next: Vec<Vec<u32>>,
    pub common: Option<CommonTables>,
}

/// What an agent of a team needs to stay in step with the others.
pub(super) struct CommonTables {
    /// `[start]`: the common state, and the private one.
    pub start_commons: Vec<u32>,
    pub start_privates: Vec<u32>,
    /// `[common state]`: its first node.
    pub first_nodes: Vec<u32>,
    /// `[common state][observation]`: draws the next common state.
    pub next: Vec<Vec<u32>>,
}

impl AgentTables {
    /// Leaves out the nodes that no edge leads to.
    pub fn of_controller(controller: &Controller) -> Self {
        let mut used = vec![false; controller.node_count()];
        controller
            .starts()
            .iter()
            .flatten()
            .for_each(|start| used[start.0] = true);
        let successors = |node: usize| {
            let choices = controller.sparse_nodes()[node].iter();
            choices
                .flat_map(SparseChoice::distributions)
                .flatten()
                .map(|next| next.0)
        };
        let (mut numbers, mut nodes) = (Vec::new(), Vec::new());
        for (node, used) in controller
            .sparse_nodes()
            .iter()
            .zip(flood(used, successors))
        {
            numbers.push(nodes.len());
            nodes.extend(used.then_some(&node[..]));
        }
        let mut tables = Self::of_nodes(&nodes, controller.observations(), 0, |node| numbers[node]);
        let start = |start: &Distribution| {
            tables
                .lotteries
                .code(start.iter().map(|&(node, p)| (numbers[node], p)))
        };
        tables.starts = controller.starts().iter().map(start).collect();
        tables
    }

    pub fn of_agent(team: &TeamPolicy, agent: usize) -> Self {
        let part = &team.agents()[agent];
        let sparse = |node: &Node| {
            node.choices
                .iter()
                .cloned()
                .map(SparseChoice::from)
                .collect()
        };
        let nodes: Vec<Vec<SparseChoice>> = part.nodes.iter().flatten().map(sparse).collect();
        let nodes: Vec<&[SparseChoice]> = nodes.iter().map(Vec::as_slice).collect();
        let mut tables = Self::of_nodes(&nodes, part.signal.len(), team.start().len(), |private| {
            private
        });
        let lotteries = &mut tables.lotteries;
        tables.starts = vec![
            lotteries.code(
                team.start()
                    .iter()
                    .map(|start| start.probability)
                    .enumerate(),
            ),
        ];
        let mut by_observation = |next: &[Distribution]| {
            part.signal
                .iter()
                .map(|&signal| lotteries.code(next[signal].iter().copied()))
                .collect()
        };
        let first_node = |count: &mut usize, nodes: &Vec<Node>| {
            Some(std::mem::replace(count, *count + nodes.len()) as u32)
        };
        tables.common = Some(CommonTables {
            start_commons: team
                .start()
                .iter()
                .map(|start| start.common as u32)
                .collect(),
            start_privates: team
                .start()
                .iter()
                .map(|start| start.private[agent] as u32)
                .collect(),
            first_nodes: part.nodes.iter().scan(0, first_node).collect(),
            next: team
                .common()
                .iter()
                .map(|common| by_observation(&common.next))
                .collect(),
        });
        tables
    }

    /// The tables of `nodes`, without starts. Lotteries will also draw among so many `starts`.
    fn of_nodes(
        nodes: &[&[SparseChoice]],
        observations: usize,
        starts: usize,
        number: impl Fn(usize) -> usize,
    ) -> Self {
        let all: Vec<&SparseChoice> = nodes.iter().copied().flatten().collect();
        let (mut lotteries, mut choices, mut count) =
            (Lotteries::new(all.len().max(starts)), Vec::new(), 0);
        for node in nodes {
            let own = node.iter().enumerate();
            choices.push(
                lotteries
                    .code(own.map(|(position, choice)| (count + position, choice.probability))),
            );
            count += node.len();
        }
        let mut code =
            |next: &Distribution| lotteries.code(next.iter().map(|&(node, p)| (number(node), p)));
        let row = |choice: &&SparseChoice| {
            let mut row = vec![code(&choice.otherwise); observations];
            choice
                .on
                .iter()
                .for_each(|(seen, next)| row[*seen] = code(next));
            row
        };
        Self {
            next: all.iter().map(row).collect(),
            actions: all.iter().map(|choice| choice.action as u32).collect(),
            starts: Vec::new(),
            common: None,
            choices,
            lotteries,
        }
    }
}
