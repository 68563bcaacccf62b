//! The finite automata that stand for the state networks.

use super::episode::{PlayedEpisode, PlayedStep};
use super::task::LearningTask;
use crate::numeric::numbering::{Numbering, Shape};

/// A deterministic automaton that begins in node 0.
#[derive(Clone, Debug)]
pub(super) struct LearnedAutomaton {
    pub inputs: usize,
    /// `[node][input]`, whose positions are called *edges*.
    pub targets: Vec<usize>,
}

impl LearnedAutomaton {
    pub fn nodes(&self) -> usize {
        self.targets.len() / self.inputs
    }

    pub fn next(&self, node: usize, input: usize) -> usize {
        self.targets[node * self.inputs + input]
    }

    /// The same without the nodes that cannot be reached.
    pub fn trimmed(&self) -> Self {
        let (mut nodes, mut targets) = (Numbering::default(), Vec::new());
        nodes.number(0);
        while let Some(&node) = nodes.keys.get(targets.len() / self.inputs) {
            targets.extend((0..self.inputs).map(|input| nodes.number(self.next(node, input))));
        }
        Self { targets, ..*self }
    }
}

/// An automaton for each slot. A *situation* numbers a node of each.
pub(super) struct LearnedCompression<'a> {
    pub task: &'a LearningTask,
    pub automata: Vec<LearnedAutomaton>,
    pub situations: Shape,
}

impl<'a> LearnedCompression<'a> {
    pub fn new(task: &'a LearningTask, automata: Vec<LearnedAutomaton>) -> Self {
        Self {
            task,
            situations: Shape::new(automata.iter().map(LearnedAutomaton::nodes)),
            automata,
        }
    }

    /// The situation after a joint action and a joint observation.
    pub fn next(&self, situation: usize, action: usize, joint_observation: usize) -> usize {
        let nodes = self.situations.parts(situation).enumerate();
        self.situations.join(nodes.map(|(slot, node)| {
            self.automata[slot].next(node, self.task.input(slot, action, joint_observation))
        }))
    }

    /// Each step of an episode, after the situation in which it was taken.
    pub fn follow(&self, episode: &PlayedEpisode) -> impl Iterator<Item = (usize, PlayedStep)> {
        episode.steps.iter().scan(0, |situation, &step| {
            let before = *situation;
            if let Some(joint_observation) = step
                .joint_observation
                .filter(|&joint_observation| joint_observation != self.task.ended())
            {
                *situation = self.next(before, step.action, joint_observation);
            }
            Some((before, step))
        })
    }
}
