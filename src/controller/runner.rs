//! Running a controller one step at a time.

use std::borrow::Borrow;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use super::node::{Choice, Node};
use super::policy::{Controller, check_steps};
use crate::error::ensure;
use crate::numeric::random::draw;
use crate::{Error, Result};

impl Node {
    /// Draws the position of one of the node's choices.
    pub(crate) fn draw_choice(&self, rng: &mut ChaCha8Rng) -> usize {
        draw(
            self.choices
                .iter()
                .map(|choice| choice.probability)
                .enumerate(),
            rng,
        )
    }
}

impl Choice {
    /// Draws the node that follows `observation`.
    pub(crate) fn draw_next(&self, observation: usize, rng: &mut ChaCha8Rng) -> Result<usize> {
        check_observation(observation, self.next.len())?;
        Ok(draw(self.next[observation].iter().copied(), rng))
    }
}

fn check_observation(observation: usize, count: usize) -> Result<()> {
    ensure!(
        observation < count,
        "observation {observation} is out of range: there are {count}, counted from 0"
    );
    Ok(())
}

/// A running controller. Call [`act`](Self::act) and [`observe`](Self::observe) in turn; neither allocates.
///
/// It holds its controller by reference, by value or in an `Arc`.
///
/// ```
/// use pga_pomdp::controller::{Controller, Node, Runner};
///
/// let nodes = vec![Node::deterministic(0, [0, 1]), Node::deterministic(1, [0, 0])];
/// let controller = Controller::new(vec![vec![(0, 1.0)]], nodes)?;
/// let mut runner = Runner::new(&controller, 0);
/// assert_eq!(runner.act()?, 0);
/// runner.observe(1)?;
/// assert_eq!(runner.act()?, 1);
/// # Ok::<(), pga_pomdp::Error>(())
/// ```
#[derive(Debug)]
pub struct Runner<C> {
    controller: C,
    rng: ChaCha8Rng,
    /// `None` until the first observation is known, if the start depends on it.
    node: Option<usize>,
    /// The position of the choice that awaits its observation.
    choice: Option<usize>,
    steps: usize,
}

impl<C: Borrow<Controller>> Runner<C> {
    /// Starts an episode, as [`restart`](Self::restart) does. The same seed gives the same draws.
    pub fn new(controller: C, seed: u64) -> Self {
        let mut runner = Self {
            controller,
            rng: ChaCha8Rng::seed_from_u64(seed),
            node: None,
            choice: None,
            steps: 0,
        };
        runner.restart();
        runner
    }

    /// Starts another episode. A controller with several starts needs [`restart_seeing`](Self::restart_seeing).
    pub fn restart(&mut self) {
        let single = self.controller.borrow().starts().len() == 1;
        self.begin(single.then_some(0));
    }

    /// Starts another episode, given the index of its first observation.
    pub fn restart_seeing(&mut self, first_observation: usize) -> Result<()> {
        let starts = self.controller.borrow().starts().len();
        ensure!(
            starts == 1 || first_observation < starts,
            "first observation {first_observation} is out of range: there are {starts}, counted from 0"
        );
        self.begin(Some(first_observation.min(starts - 1)));
        Ok(())
    }

    /// The action to take now. Asking again before [`observe`](Self::observe) gives the same one.
    pub fn act(&mut self) -> Result<usize> {
        let controller = self.controller.borrow();
        check_steps(controller.horizon(), Some(self.steps + 1))?;
        let Some(node) = self.node else {
            return Err(Error::invalid(
                "this policy needs its first observation before it can act",
            ));
        };
        let choices = &controller.sparse_nodes()[node];
        let chances = choices.iter().map(|choice| choice.probability).enumerate();
        let choice = *self
            .choice
            .get_or_insert_with(|| draw(chances, &mut self.rng));
        Ok(choices[choice].action)
    }

    /// Moves on by the observation that followed the action.
    pub fn observe(&mut self, observation: usize) -> Result<()> {
        let (Some(node), Some(choice)) = (self.node, self.choice) else {
            return Err(Error::invalid("an observation must follow an action"));
        };
        let controller = self.controller.borrow();
        check_observation(observation, controller.observations())?;
        let next = controller.sparse_nodes()[node][choice].next(observation);
        self.node = Some(draw(next.iter().copied(), &mut self.rng));
        self.choice = None;
        self.steps += 1;
        Ok(())
    }

    /// The current node, once the episode has begun.
    pub fn node(&self) -> Option<usize> {
        self.node
    }

    /// The number of steps that this episode has completed.
    pub fn steps(&self) -> usize {
        self.steps
    }

    fn begin(&mut self, start: Option<usize>) {
        let starts = self.controller.borrow().starts();
        self.node = start.map(|start| draw(starts[start].iter().copied(), &mut self.rng));
        self.choice = None;
        self.steps = 0;
    }
}
