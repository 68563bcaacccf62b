//! The Markov chain of a policy on its model, in Storm's DRN format, with the properties that give its figures.
//!
//! A state of the chain is a node and a state of the model. Storm has no start distribution, so the chain's
//! state 0 is the mixture of the first pairs: it pays their mean and moves as they do. No step is added,
//! and totals, horizons and discounts come out as they are.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;

use crate::Result;
use crate::controller::Controller;
use crate::model::{Accrual, Model, Objective, Payoff, StateSet};
use crate::numeric::numbering::Numbering;
use crate::render::words::printable;
use crate::task::Policy;
use crate::task::pairs::{self, Pairs};

/// A state of the chain, other than its first.
#[derive(Clone, PartialEq, Eq, Hash)]
enum ChainState {
    /// The episode has ended in this state of the model.
    Ended(usize),
    /// The position of a pair in which the policy acts.
    Acting(usize),
    /// The same as the second after a start in the goals that the first lists, whose labels it carries.
    After(Vec<usize>, Box<ChainState>),
}

struct ChainWriter<'a> {
    model: &'a Model,
    controller: &'a Controller,
    pairs: Pairs<'a>,
    ended: Vec<bool>,
    rewards: Vec<(String, &'a Payoff)>,
    /// The sets whose probability is asked for, with their labels.
    goals: Vec<(String, &'a StateSet)>,
    /// `[state of the model]`: its labels, each after a space.
    labels: Vec<String>,
    end_label: String,
}

pub(super) fn drn_text(model: &Model, policy: &Policy) -> Result<String> {
    model.check_solvable()?;
    let controller = match policy {
        Policy::Single(controller) => Cow::Borrowed(controller),
        Policy::Team(team) => Cow::Owned(team.to_controller(model)?),
    };
    // The horizon is in the properties, and not in the chain.
    let (endless, ended) = (model.with_horizon(None)?, model.ended_states());
    let (first, weights) = pairs::start(model, &controller);
    let pairs = Pairs::explore(&endless, &controller, first, 1.0, |state| ended[state])?;
    Ok(ChainWriter::new(model, &controller, pairs, ended).text(&weights))
}

/// `name` as an identifier that is not yet `taken`, as Storm's properties need.
fn identifier(name: &str, taken: &mut Vec<String>) -> String {
    let mut name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    if name.starts_with(|letter: char| letter.is_ascii_digit()) {
        name.insert(0, '_');
    }
    while taken.contains(&name) {
        name.push('_');
    }
    taken.push(name.clone());
    name
}

impl<'a> ChainWriter<'a> {
    fn new(
        model: &'a Model,
        controller: &'a Controller,
        pairs: Pairs<'a>,
        ended: Vec<bool>,
    ) -> Self {
        let taken = &mut Vec::new();
        let costs = model.costs().iter().map(|cost| (&*cost.name, &cost.payoff));
        let own = (*model.objective() == Objective::Reward).then(|| ("reward", model.reward()));
        let rewards = costs
            .chain(own)
            .map(|(name, payoff)| (identifier(name, taken), payoff))
            .collect();

        let (taken, mut labels) = (
            &mut vec!["init".to_owned()],
            vec![String::new(); model.states()],
        );
        let mut label = |name: &str, states: &mut dyn Iterator<Item = usize>| {
            let name = identifier(name, taken);
            states.for_each(|state| _ = write!(labels[state], " {name}"));
            name
        };
        for own in model.labels().iter().filter(|own| own.name != "init") {
            label(&own.name, &mut own.states.iter().copied());
        }
        let end_label = label(
            "end",
            &mut (0..model.states()).filter(|&state| ended[state]),
        );
        let chances = model
            .chance_constraints()
            .iter()
            .map(|chance| (chance.name(), chance.states()));
        let objective = match model.objective() {
            Objective::Reach(states) => Some(("objective", states)),
            _ => None,
        };
        let goal = |(name, states): (&str, &'a StateSet)| {
            (
                label(
                    name,
                    &mut (0..model.states()).filter(|&state| states.contains(state)),
                ),
                states,
            )
        };
        let goals = chances.chain(objective).map(goal).collect();
        Self {
            model,
            controller,
            pairs,
            ended,
            rewards,
            goals,
            labels,
            end_label,
        }
    }

    /// The whole file. `weights` are the probabilities of the first pairs.
    fn text(&self, weights: &[f64]) -> String {
        let (mut states, mut body) = (Numbering::default(), String::new());
        let starts: Vec<(ChainState, f64)> = (0..weights.len())
            .map(|pair| (self.state_of(pair), weights[pair]))
            .collect();
        self.write_state(&mut body, 0, &starts, " init", &mut states);
        let mut written = 0;
        while let Some(state) = states.keys.get(written).cloned() {
            written += 1;
            let mut labels = self.labels[self.model_state(&state)].clone();
            let state = match state {
                ChainState::After(goals, state) => {
                    goals
                        .iter()
                        .for_each(|&goal| _ = write!(labels, " {}", self.goals[goal].0));
                    *state
                }
                other => other,
            };
            self.write_state(&mut body, written, &[(state, 1.0)], &labels, &mut states);
        }
        let names: String = self
            .rewards
            .iter()
            .map(|(name, _)| format!("{name} "))
            .collect();
        let count = written + 1;
        format!(
            "// The Markov chain of a policy on its model. These properties give its figures:\n{}\
             @type: DTMC\n@parameters\n\n@reward_models\n{names}\n@nr_states\n{count}\n@nr_choices\n{count}\n@model\n{body}",
            self.properties(&states.keys)
        )
    }

    /// Writes the state `number`, which is a `mixture`. Its successors are numbered among the `states`, from 1.
    fn write_state(
        &self,
        out: &mut String,
        number: usize,
        mixture: &[(ChainState, f64)],
        labels: &str,
        states: &mut Numbering<ChainState>,
    ) {
        let mut moves: BTreeMap<usize, f64> = BTreeMap::new();
        for (state, weight) in mixture {
            let is_in =
                |goal: &usize| number == 0 && self.goals[*goal].1.contains(self.model_state(state));
            let entered: Vec<usize> = (0..self.goals.len()).filter(is_in).collect();
            for (next, probability) in self.successors(state) {
                let next = if entered.is_empty() {
                    next
                } else {
                    ChainState::After(entered.clone(), Box::new(next))
                };
                *moves.entry(1 + states.number(next)).or_default() += weight * probability;
            }
        }
        let mean = |(_, payoff): &(String, &Payoff)| {
            let mean = mixture.iter().fold(0.0, |sum, (state, weight)| {
                sum + weight * self.pays(state, payoff)
            });
            format!("{mean:?}")
        };
        let rewards: Vec<String> = self.rewards.iter().map(mean).collect();
        let rewards = if rewards.is_empty() {
            String::new()
        } else {
            format!(" [{}]", rewards.join(", "))
        };
        _ = writeln!(out, "state {number}{rewards}{labels}\n\taction 0");
        moves.iter().for_each(|(next, probability)| {
            _ = writeln!(out, "\t\t{next} : {:?}", probability.min(1.0))
        });
    }

    fn state_of(&self, pair: usize) -> ChainState {
        match self.pairs.list[pair].state as usize {
            state if self.ended[state] => ChainState::Ended(state),
            _ => ChainState::Acting(pair),
        }
    }

    fn model_state(&self, state: &ChainState) -> usize {
        match state {
            ChainState::Ended(state) => *state,
            ChainState::Acting(pair) => self.pairs.list[*pair].state as usize,
            ChainState::After(_, state) => self.model_state(state),
        }
    }

    /// Both halves of a step: the action and the next state, and then the observation and the next node.
    fn successors(&self, state: &ChainState) -> Vec<(ChainState, f64)> {
        let ChainState::Acting(pair) = *state else {
            return vec![(state.clone(), 1.0)];
        };
        let mut successors = Vec::new();
        for &(half, p) in self.pairs.moves.row(pair) {
            match self.pairs.moves.row(half as usize) {
                [] => successors.push((self.state_of(half as usize), p)),
                moves => successors.extend(
                    moves
                        .iter()
                        .map(|&(next, q)| (self.state_of(next as usize), p * q)),
                ),
            }
        }
        successors
    }

    fn pays(&self, state: &ChainState, payoff: &Payoff) -> f64 {
        let ChainState::Acting(pair) = *state else {
            return 0.0;
        };
        let pair = self.pairs.list[pair];
        let choices = self.controller.sparse_nodes()[pair.node as usize].iter();
        choices
            .map(|choice| choice.probability * payoff.expected(choice.action)[pair.state as usize])
            .sum()
    }

    /// A comment for the value and for each cost. Storm knows only the labels that some of the `states` have.
    fn properties(&self, states: &[ChainState]) -> String {
        let model = self.model;
        let total = |reward: usize, accrual: Accrual, to_end: bool| {
            let path = match (accrual, model.horizon()) {
                (Accrual::Average, _) => "LRA".to_owned(),
                (Accrual::Total(1.0), Some(steps)) => format!("C<={steps}"),
                (Accrual::Total(1.0), None) if to_end => format!("F \"{}\"", self.end_label),
                (Accrual::Total(1.0), None) => "C".to_owned(),
                (Accrual::Total(discount), Some(steps)) => format!("C<={steps}discount={discount}"),
                (Accrual::Total(discount), None) => format!("Cdiscount={discount}"),
            };
            format!("R{{\"{}\"}}=? [{path}]", self.rewards[reward].0)
        };
        let chance = |goal: usize| {
            let (label, set) = &self.goals[goal];
            let occurs = |state: &ChainState| {
                set.contains(self.model_state(state))
                    || matches!(state, ChainState::After(goals, _) if goals.contains(&goal))
            };
            let within = model
                .horizon()
                .map_or(String::new(), |steps| format!("<={steps}"));
            match states.iter().any(occurs) {
                true => format!("P=? [F{within} \"{label}\"]"),
                false => "P=? [F false]".to_owned(),
            }
        };
        let (costs, chances) = (model.costs().len(), model.chance_constraints().len());
        let to_end = model.must_end()
            && states
                .iter()
                .any(|state| matches!(state, ChainState::Ended(_)));
        let value = match model.objective() {
            Objective::Reach(_) => chance(chances),
            Objective::Cost(cost) => total(*cost, model.objective_accrual(), to_end),
            _ => total(costs, model.objective_accrual(), to_end),
        };
        let limits = (0..costs)
            .map(|cost| total(cost, model.cost_accrual(cost), false))
            .chain((0..chances).map(chance));
        let named = std::iter::once(("value", value)).chain(model.limit_names().zip(limits));
        named
            .map(|(name, property)| format!("// {}: {property}\n", printable(name)))
            .collect()
    }
}
