//! The pairs of a state and an action that no feasible policy uses, even with full observation.

use crate::Result;
use crate::error::ensure;
use crate::model::criterion::Accrual;
use crate::model::definition::Model;
use crate::model::dynamics::row;
use crate::model::state_set::StateSet;
use crate::model::targets::Objective;
use crate::numeric::sparse::flood;

/// Forbidden pairs, those that a budget of 0 or a probability of 0 rules out, and, with no horizon, those
/// that risk a state in which no action is left or from which an episode that must end cannot.
#[derive(Clone, Debug)]
pub(crate) struct Exclusions {
    /// `[action][state]`
    pub pairs: Vec<Vec<bool>>,
    /// `[cost or chance constraint]`: whether keeping off the pairs is all that its limit asks.
    pub limits: Vec<bool>,
    /// Whether the start already leaves no way to keep off them.
    pub is_hopeless: bool,
}

impl Exclusions {
    /// All of them.
    pub fn of(model: &Model, ended: &[bool]) -> Self {
        Self::with_limits(model, ended, model.zero_limits().collect())
    }

    /// Those that hold whatever the budgets are.
    pub fn without_limits(model: &Model, ended: &[bool]) -> Self {
        Self::with_limits(model, ended, vec![false; model.limit_names().count()])
    }

    pub fn any(&self) -> bool {
        self.pairs.iter().any(|states| states.contains(&true))
    }

    fn with_limits(model: &Model, ended: &[bool], limits: Vec<bool>) -> Self {
        let (of_costs, of_chances) = limits.split_at(model.costs().len());
        let costs = || model.costs().iter().zip(of_costs).filter(|pair| *pair.1);
        let chances = model.chance_constraints().iter().zip(of_chances);
        let avoided: Vec<&StateSet> = chances
            .filter(|pair| *pair.1)
            .map(|pair| pair.0.states())
            .collect();
        let is_avoided = |state: usize| avoided.iter().any(|set| set.contains(state));
        let is_excluded = |action: usize, state: usize| {
            model.is_forbidden(action, state)
                || costs().any(|(cost, _)| cost.payoff.expected(action)[state] > 0.0)
                || (!avoided.is_empty()
                    && row(model.transition(action), state).any(|(next, _)| is_avoided(next)))
        };
        let of_action = |action| {
            (0..model.states())
                .map(|state| !ended[state] && is_excluded(action, state))
                .collect()
        };
        let mut this = Self {
            pairs: (0..model.actions()).map(of_action).collect(),
            limits: limits.clone(),
            is_hopeless: false,
        };
        if model.horizon().is_none() && (model.must_end() || this.any()) {
            this.close_backwards(model, ended);
        }
        let is_lost =
            |&state: &usize| is_avoided(state) || this.pairs.iter().all(|states| states[state]);
        this.is_hopeless = model.start_groups().concat().iter().any(is_lost);
        this
    }

    /// The usual fixed point for almost-sure reachability (Baier and Katoen, section 10.6.1), of which
    /// only the safety half applies if episodes need not end.
    fn close_backwards(&mut self, model: &Model, ended: &[bool]) {
        let is_open = |action: usize, state: usize| !ended[state] && !self.pairs[action][state];
        let sources = model.sources(is_open);
        let mut left: Vec<usize> = (0..model.states())
            .map(|state| {
                (0..model.actions())
                    .filter(|&action| is_open(action, state))
                    .count()
            })
            .collect();
        let mut lost: Vec<usize> = (0..left.len())
            .filter(|&s| !ended[s] && left[s] == 0)
            .collect();
        loop {
            while let Some(state) = lost.pop() {
                for &(action, source) in &sources[state] {
                    let source = source as usize;
                    if !std::mem::replace(&mut self.pairs[action as usize][source], true) {
                        left[source] -= 1;
                        lost.extend((left[source] == 0).then_some(source));
                    }
                }
            }
            if !model.must_end() {
                return;
            }
            let can_end = flood(ended.to_vec(), |state| {
                let open = sources[state]
                    .iter()
                    .filter(|&&(a, s)| !self.pairs[a as usize][s as usize]);
                open.map(|pair| pair.1 as usize)
            });
            lost.extend((0..left.len()).filter(|&state| left[state] > 0 && !can_end[state]));
            if lost.is_empty() {
                return;
            }
            for &state in &lost {
                left[state] = 0;
                self.pairs
                    .iter_mut()
                    .for_each(|states| states[state] = true);
            }
        }
    }
}

impl Model {
    /// `[cost or chance constraint]`: whether its limit is 0, on something that can only add up.
    pub(crate) fn zero_limits(&self) -> impl Iterator<Item = bool> {
        let costs = self.costs().iter().enumerate().map(|(index, cost)| {
            let counts_every_step =
                matches!(self.cost_accrual(index), Accrual::Total(discount) if discount > 0.0);
            cost.budget == 0.0 && cost.payoff.range()[0] >= 0.0 && counts_every_step
        });
        let chances = self.chance_constraints().iter();
        costs.chain(chances.map(|chance| !chance.at_least() && chance.limit() == 0.0))
    }

    /// Requires that each goal can be reached, and that an episode that must end can be made to.
    pub(crate) fn check_attainable(&self) -> Result<()> {
        let ended = self.ended_states();
        let reachable = flood(self.start().iter().map(|&p| p > 0.0).collect(), |state| {
            let goes_on = !ended[state];
            let allowed =
                (0..self.actions()).filter(move |&a| goes_on && !self.is_forbidden(a, state));
            allowed.flat_map(move |action| row(self.transition(action), state).map(|entry| entry.0))
        });
        let can_enter = |members: &[bool]| members.iter().zip(&reachable).any(|(a, b)| *a && *b);
        let objective = match self.objective() {
            Objective::Reach(states) if self.sense().sign() > 0.0 => Some(states),
            _ => None,
        };
        let required = self
            .chance_constraints()
            .iter()
            .filter(|chance| chance.at_least() && chance.can_bind());
        for goal in objective
            .into_iter()
            .chain(required.map(|chance| chance.states()))
        {
            ensure!(
                can_enter(goal.members()),
                "the goal `{}` cannot be reached from the start, whatever the policy",
                goal.text()
            );
        }
        if !self.must_end() {
            return Ok(());
        }
        let ends = self.until().map_or(
            "an absorbing state that pays nothing".to_owned(),
            |states| format!("`{}`", states.text()),
        );
        ensure!(
            can_enter(&ended),
            "episodes end in {ends}, which cannot be reached from the start, whatever the policy"
        );
        let exclusions = Exclusions::without_limits(self, &ended);
        let is_absorbing = |state: usize| {
            let allowed = (0..self.actions()).filter(|&action| !self.is_forbidden(action, state));
            allowed
                .flat_map(|action| row(self.transition(action), state))
                .all(|(next, _)| next == state)
        };
        let traps = (0..self.states())
            .filter(|&s| reachable[s] && exclusions.pairs.iter().all(|states| states[s]));
        ensure!(
            !exclusions.is_hopeless,
            "no policy reaches {ends} with probability 1, as a total to the end requires: it may be trapped, as in `{}`. \
             Add such states to --until, and limit them with --avoid",
            self.state_names()
                .name(traps.max_by_key(|&state| is_absorbing(state)).unwrap_or(0))
        );
        Ok(())
    }
}
