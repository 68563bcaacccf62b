//! A checked [`Setting`], and the numbering of what happens in it.

use super::simulator::{Outcome, Setting};
use crate::Result;
use crate::error::ensure;
use crate::model::limits::{LARGEST_PAYOFF, Limit};
use crate::numeric::numbering::Shape;

const ACTIONS: Limit = Limit {
    what: "joint actions to learn from",
    most: 4_096,
};
const JOINT_OBSERVATIONS: Limit = Limit {
    what: "combinations of common and private observations to learn from",
    most: 4_096,
};
const INPUTS: Limit = Limit {
    what: "pairs of one agent's action and observation to learn from",
    most: 65_536,
};
const LENGTH: Limit = Limit {
    what: "steps in an episode to learn from",
    most: 10_000,
};

/// Without a horizon, an episode is cut off when this share of the discounted time is left.
const TAIL_SHARE: f64 = 1e-4;
/// With a longer horizon than this, the networks are not told the time.
const LONGEST_CLOCK: usize = 64;

/// A *joint observation* is a common observation together with every private one. A *slot* is whoever keeps a
/// state: slot 0 is the coordinator, and slot n + 1 is agent n. A *payoff* is the reward, signed so
/// that more is better, or one of the costs after it.
pub(super) struct LearningTask {
    pub setting: Setting,
    pub actions: Shape,
    /// The common observation, and then each agent's.
    pub joint_observations: Shape,
    /// The steps of a whole episode.
    pub length: usize,
}

impl LearningTask {
    pub fn new(setting: Setting) -> Result<Self> {
        let agents = &setting.agents;
        ensure!(!agents.is_empty(), "a simulator needs at least one agent");
        ensure!(
            setting.common_observations > 0,
            "a simulator needs at least one common observation"
        );
        let actions = Shape::new(agents.iter().map(|agent| agent.actions.len()));
        let private = agents.iter().map(|agent| agent.observations.len());
        let joint_observations =
            Shape::new([setting.common_observations].into_iter().chain(private));
        ACTIONS.check_product(actions.sizes.iter().copied())?;
        JOINT_OBSERVATIONS.check_product(joint_observations.sizes.iter().copied())?;
        let tail = (TAIL_SHARE.ln() / setting.discount.ln()).ceil() as usize;
        let task = Self {
            length: setting.horizon.unwrap_or(tail.max(1)),
            setting,
            actions,
            joint_observations,
        };
        task.setting.builder(1)?.check()?;
        ensure!(
            task.setting.horizon.is_some() || task.setting.discount < 1.0,
            "learning needs a horizon, or a discount below 1"
        );
        LENGTH.check(task.length)?;
        for slot in 0..task.slots() {
            INPUTS.check(task.inputs(slot))?;
        }
        Ok(task)
    }

    pub fn agents(&self) -> usize {
        self.setting.agents.len()
    }

    pub fn slots(&self) -> usize {
        self.agents() + 1
    }

    pub fn payoffs(&self) -> usize {
        self.setting.budgets.len() + 1
    }

    /// The number of common observations.
    pub fn signals(&self) -> usize {
        self.joint_observations.sizes[0]
    }

    /// The number that stands for the end of an episode in place of a joint observation.
    pub fn ended(&self) -> usize {
        self.joint_observations.total
    }

    /// How many observations an agent's policy tells apart.
    pub fn observations(&self, agent: usize) -> usize {
        self.signals() * self.joint_observations.sizes[agent + 1]
    }

    /// What an agent's policy observes of a joint observation.
    pub fn observation(&self, agent: usize, joint_observation: usize) -> usize {
        let part = |slot| self.joint_observations.part(joint_observation, slot);
        self.setting.observation(agent, part(0), part(agent + 1))
    }

    /// The common observation within each of an agent's observations.
    pub fn signal_of(&self, agent: usize) -> Vec<usize> {
        let observations = 0..self.observations(agent);
        (observations.map(|seen| seen / self.joint_observations.sizes[agent + 1])).collect()
    }

    /// How many different things can move a slot's state.
    pub fn inputs(&self, slot: usize) -> usize {
        slot.checked_sub(1).map_or(self.signals(), |agent| {
            self.actions.sizes[agent] * self.observations(agent)
        })
    }

    /// What moves a slot's state: the common observation, or an agent's action and observation.
    pub fn input(&self, slot: usize, action: usize, joint_observation: usize) -> usize {
        match slot.checked_sub(1) {
            None => self.joint_observations.part(joint_observation, 0),
            Some(agent) => {
                self.actions.part(action, agent) * self.observations(agent)
                    + self.observation(agent, joint_observation)
            }
        }
    }

    /// How many times a policy tells apart: each step of a short horizon, and otherwise one.
    pub fn times(&self) -> usize {
        let short = self.setting.horizon.filter(|&steps| steps <= LONGEST_CLOCK);
        short.unwrap_or(1)
    }

    /// What the clock shows at `step`.
    pub fn time(&self, step: usize) -> usize {
        step.min(self.times() - 1)
    }

    /// The sum of the discounts over an episode.
    pub fn reach(&self) -> f64 {
        self.discounts().take(self.length).sum()
    }

    /// The sum of the discounts after an episode is cut off.
    pub fn tail(&self) -> f64 {
        let discount = self.setting.discount;
        match self.setting.horizon {
            Some(_) => 0.0,
            None => discount.powi(self.length as i32) / (1.0 - discount),
        }
    }

    /// 1, γ, γ², …
    pub fn discounts(&self) -> impl Iterator<Item = f64> {
        std::iter::successors(Some(1.0), |weight| Some(weight * self.setting.discount))
    }

    /// The joint observation of an outcome, or [`ended`](Self::ended), after checking all of it.
    pub fn joint_observation(&self, outcome: &Outcome) -> Result<usize> {
        self.check_payoffs(outcome)?;
        if outcome.done {
            return Ok(self.ended());
        }
        let (given, agents) = (outcome.private.len(), self.agents());
        ensure!(
            given == agents,
            "it gave {given} private observations for {agents} agents"
        );
        let (common, count) = (outcome.common, self.signals());
        ensure!(
            common < count,
            "the common observation {common} is out of range: there are {count}, counted from 0"
        );
        for (agent, &seen) in self.setting.agents.iter().zip(&outcome.private) {
            let (name, count) = (&agent.name, agent.observations.len());
            ensure!(
                seen < count,
                "observation {seen} of agent `{name}` is out of range: there are {count}, counted from 0"
            );
        }
        let private = outcome.private.iter().copied();
        Ok(self
            .joint_observations
            .join([common].into_iter().chain(private)))
    }

    fn check_payoffs(&self, outcome: &Outcome) -> Result<()> {
        let (given, budgets) = (outcome.costs.len(), &self.setting.budgets);
        ensure!(
            given == budgets.len(),
            "it gave {given} costs for {} budgets",
            budgets.len()
        );
        ensure!(
            outcome.reward.abs() <= LARGEST_PAYOFF,
            "the reward is {:e}, and must be a number within ±{LARGEST_PAYOFF:e}",
            outcome.reward
        );
        for (budget, cost) in budgets.iter().zip(&outcome.costs) {
            ensure!(
                cost.abs() <= LARGEST_PAYOFF,
                "the cost `{}` is {cost:e}, and must be a number within ±{LARGEST_PAYOFF:e}",
                budget.name
            );
        }
        Ok(())
    }
}
