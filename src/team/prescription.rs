//! Prescriptions: an action for each private state of each agent.

use crate::numeric::numbering::Shape;

/// `[agent][private state]`: an action.
pub(super) type Prescription = Vec<Vec<usize>>;

/// The joint action that a prescription gives to one `private` state of each agent.
#[inline]
pub(super) fn prescribed(actions: &Shape, prescription: &Prescription, private: &[usize]) -> usize {
    actions.join(
        prescription
            .iter()
            .zip(private)
            .map(|(own, &state)| own[state]),
    )
}

/// All prescriptions over some private states, numbered.
#[derive(Clone, Debug)]
pub(super) struct Prescriptions {
    /// `[agent]`: its private states.
    pub sizes: Vec<usize>,
    choices: Shape,
}

impl Prescriptions {
    pub fn new(actions: &Shape, sizes: impl IntoIterator<Item = usize>) -> Self {
        let sizes: Vec<usize> = sizes.into_iter().collect();
        let agents = actions.sizes.iter().zip(&sizes);
        let choices =
            Shape::new(agents.flat_map(|(&actions, &states)| std::iter::repeat_n(actions, states)));
        Self { sizes, choices }
    }

    /// How many there are, saturating.
    pub fn count(&self) -> usize {
        self.choices.total
    }

    pub fn get(&self, index: usize) -> Prescription {
        let mut actions = self.choices.parts(index);
        self.sizes
            .iter()
            .map(|&states| actions.by_ref().take(states).collect())
            .collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = Prescription> {
        (0..self.count()).map(|index| self.get(index))
    }
}
