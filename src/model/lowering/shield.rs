//! A model in which no action is excluded, because a safe one stands in for each that is.
//!
//! Its state is the model's together with the [support](super::supports) of the belief, and its actions are
//! *slots*: each means one safe action in each support. Its policies are exactly the safe policies of the
//! model, so it has the same optimum, and a search on it needs no penalty and cannot go wrong.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::exclusions::Exclusions;
use super::supports::{SafeAction, Supports};
use crate::Result;
use crate::model::definition::{Cost, Model};
use crate::model::dynamics::{Dynamics, FirstObservation, from_rows, row};
use crate::model::limits;
use crate::model::payoff::Payoff;
use crate::model::spaces::{Agent, Spaces};
use crate::model::state_set::StateSet;
use crate::numeric::sparse::{Rows, mass};

/// The support of the states in which an episode has ended.
const ENDED: u32 = u32::MAX;

/// What can be done about a model's excluded pairs.
pub(crate) enum Shielding {
    /// There are none, or too many supports to follow.
    Absent,
    /// No policy keeps off them.
    Impossible,
    Found(Box<Shield>),
}

/// The shielded model, with what turns its policies back into policies of the original.
pub(crate) struct Shield {
    pub model: Model,
    supports: Supports,
    /// `[action of the original]`
    slots: Vec<usize>,
    /// `[state of the shielded model]`, if each shows one observation.
    support_of_state: Option<Vec<u32>>,
}

impl Shield {
    pub fn of(source: &Model) -> Result<Shielding> {
        let is_needed =
            source.has_forbidden() || source.must_end() || source.zero_limits().any(|zero| zero);
        if !is_needed {
            return Ok(Shielding::Absent);
        }
        let ended = source.ended_states();
        let exclusions = Exclusions::of(source, &ended);
        if exclusions.is_hopeless {
            return Ok(Shielding::Impossible);
        }
        let Some(supports) = exclusions
            .any()
            .then(|| Supports::new(source, &ended, &exclusions))
            .flatten()
        else {
            return Ok(Shielding::Absent);
        };
        if supports.is_lost() {
            return Ok(Shielding::Impossible);
        }
        let slots = assign_slots(source.actions(), &supports);
        let mut shield = Self {
            model: source.clone(),
            supports,
            slots,
            support_of_state: None,
        };
        let product = Product::explore(&shield, &ended);
        let sizes = [
            product.states.len(),
            product.slots,
            source.horizon().unwrap_or(1),
        ];
        if limits::PAIR_STEPS.check_product(sizes).is_err() {
            return Ok(Shielding::Absent);
        }
        let is_certain = product.sights.keys().all(|sight| sight.len() == 1);
        let support_of_state =
            is_certain.then(|| product.states.iter().map(|own| own.support).collect());
        (shield.model, shield.support_of_state) = (product.model()?, support_of_state);
        Ok(Shielding::Found(Box::new(shield)))
    }

    /// The slot that means `action` wherever that is safe.
    pub fn slot(&self, action: usize) -> usize {
        self.slots[action]
    }

    /// `[first observation]`: the places in which it can be seen, unless the episode has ended by then.
    ///
    /// A *place* is what a controller is followed through to find the copies of its nodes that are needed: a state
    /// of the shielded model if each shows one observation, which finds the fewest, and else a whole support.
    pub fn start_places(&self) -> Vec<Vec<u32>> {
        let Some(support_of) = &self.support_of_state else {
            return self
                .supports
                .starts
                .iter()
                .map(|start| start.iter().copied().collect())
                .collect();
        };
        let going = |states: Vec<usize>| {
            states
                .into_iter()
                .filter(|&state| support_of[state] != ENDED)
                .map(|state| state as u32)
                .collect()
        };
        self.model.start_groups().into_iter().map(going).collect()
    }

    /// The observations that can follow `slot` in `place`, each with a next place.
    pub fn next_places(&self, place: u32, slot: usize) -> Vec<(usize, u32)> {
        let Some(support_of) = &self.support_of_state else {
            return self
                .safe_action(place, slot)
                .next
                .iter()
                .map(|&(o, next)| (o as usize, next))
                .collect();
        };
        let arrivals = row(self.model.transition(slot), place as usize)
            .filter(|entry| support_of[entry.0] != ENDED);
        arrivals
            .flat_map(|(next, _)| {
                row(self.model.observation(slot), next).map(move |(o, _)| (o, next as u32))
            })
            .collect()
    }

    /// The action that `slot` means in `place`.
    pub fn action(&self, place: u32, slot: usize) -> usize {
        self.safe_action(self.support(place), slot).action
    }

    /// What a controller has to remember in `place`, unless the latest observation tells it.
    pub fn memory(&self, place: u32) -> Option<usize> {
        (!self.supports.is_memoryless).then(|| self.support(place) as usize)
    }

    /// Whether one node may need several copies.
    pub fn may_copy_nodes(&self) -> bool {
        let actions = |safe: &[SafeAction]| safe.iter().map(|safe| safe.action).collect::<Vec<_>>();
        self.supports
            .safe
            .windows(2)
            .any(|pair| !self.supports.is_memoryless || actions(&pair[0]) != actions(&pair[1]))
    }

    fn support(&self, place: u32) -> u32 {
        self.support_of_state
            .as_ref()
            .map_or(place, |support_of| support_of[place as usize])
    }

    fn safe_action(&self, support: u32, slot: usize) -> &SafeAction {
        let safe = &self.supports.safe[support as usize];
        safe.iter()
            .find(|safe| self.slots[safe.action] == slot)
            .unwrap_or(&safe[0])
    }
}

/// Greedy colouring: actions that are never safe together share a slot, which leaves the search fewer to try.
fn assign_slots(actions: usize, supports: &Supports) -> Vec<usize> {
    let mut occurs_in = vec![Vec::new(); actions];
    for safe in &supports.safe {
        safe.iter().for_each(|one| occurs_in[one.action].push(safe));
    }
    let (mut slots, mut blocked_for) = (Vec::new(), vec![usize::MAX; actions]);
    for (action, lists) in occurs_in.iter().enumerate() {
        for earlier in lists
            .iter()
            .flat_map(|safe| safe.iter().take_while(|other| other.action < action))
        {
            blocked_for[slots[earlier.action]] = action;
        }
        slots.push(
            blocked_for
                .iter()
                .position(|&blocked| blocked != action)
                .unwrap_or(0),
        );
    }
    slots
}

/// A state of the shielded model.
struct ProductState {
    support: u32,
    state: usize,
    /// `[slot]`: the row of observations on arriving here. Arrivals that disagree on it get a state each.
    sights: Vec<Option<u32>>,
}

/// The reachable states of a shielded model.
struct Product<'a> {
    /// Its model is still the original.
    shield: &'a Shield,
    ended: &'a [bool],
    slots: usize,
    states: Vec<ProductState>,
    numbers: FxHashMap<(u32, usize), Vec<u32>>,
    /// `[slot]`
    transitions: Vec<Rows>,
    /// The distinct rows of observations, with their probabilities as bits.
    sights: FxHashMap<Vec<(usize, u64)>, u32>,
    /// `[first observation]`
    starts: Vec<Vec<usize>>,
}

impl<'a> Product<'a> {
    fn explore(shield: &'a Shield, ended: &'a [bool]) -> Self {
        let (source, slots) = (
            &shield.model,
            shield.slots.iter().max().map_or(1, |last| last + 1),
        );
        let mut product = Self {
            shield,
            ended,
            slots,
            states: Vec::new(),
            numbers: FxHashMap::default(),
            transitions: vec![Rows::default(); slots],
            sights: FxHashMap::default(),
            starts: Vec::new(),
        };
        for (states, &support) in source.start_groups().iter().zip(&shield.supports.starts) {
            let numbers = states
                .iter()
                .map(|&state| product.number(support, state, None) as usize)
                .collect();
            product.starts.push(numbers);
        }
        let (mut entries, mut seen, mut sight) = (Vec::new(), Vec::new(), Vec::new());
        let mut index = 0;
        while let Some(&ProductState { support, state, .. }) = product.states.get(index) {
            for slot in 0..slots {
                let safe = (support != ENDED).then(|| shield.safe_action(support, slot));
                entries.extend(safe.is_none().then_some((index as u32, 1.0)));
                for (safe, (next, p)) in safe.into_iter().flat_map(|safe| {
                    row(source.transition(safe.action), state).map(move |entry| (safe, entry))
                }) {
                    let observations = row(source.observation(safe.action), next);
                    seen.clear();
                    seen.extend(
                        observations.map(|(o, q)| ((safe.after(o).filter(|_| !ended[next]), o), q)),
                    );
                    seen.sort_by_key(|entry| entry.0);
                    for same in seen.chunk_by(|a, b| a.0.0 == b.0.0) {
                        let share = if same.len() == seen.len() {
                            1.0
                        } else {
                            mass(same)
                        };
                        sight.clear();
                        sight.extend(same.iter().map(|&((_, o), q)| (o, (q / share).to_bits())));
                        let arrival = (slot, product.sight_number(&sight));
                        entries.push((product.number(same[0].0.0, next, Some(arrival)), p * share));
                    }
                }
                entries.sort_unstable_by_key(|entry| entry.0);
                product.transitions[slot].push(entries.drain(..));
            }
            index += 1;
        }
        product
    }

    fn sight_number(&mut self, sight: &[(usize, u64)]) -> u32 {
        let fresh = self.sights.len() as u32;
        self.sights
            .get(sight)
            .copied()
            .unwrap_or_else(|| *self.sights.entry(sight.to_vec()).or_insert(fresh))
    }

    /// The number of a state that is entered at the start, or by a slot with a row of observations.
    fn number(&mut self, support: Option<u32>, state: usize, arrival: Option<(usize, u32)>) -> u32 {
        let support = support.filter(|_| !self.ended[state]).unwrap_or(ENDED);
        let variants = self.numbers.entry((support, state)).or_default();
        let agrees = |&number: &u32| {
            arrival.is_none_or(|(slot, sight)| {
                self.states[number as usize].sights[slot].is_none_or(|own| own == sight)
            })
        };
        let number = variants.iter().copied().find(agrees).unwrap_or_else(|| {
            variants.push(self.states.len() as u32);
            self.states.push(ProductState {
                support,
                state,
                sights: vec![None; self.slots],
            });
            self.states.len() as u32 - 1
        });
        if let Some((slot, sight)) = arrival {
            self.states[number as usize].sights[slot] = Some(sight);
        }
        number
    }

    fn model(&self) -> Result<Model> {
        let source = &self.shield.model;
        let payoff = |payoff: &Payoff| {
            let amount = |own: &ProductState, slot| match own.support {
                ENDED => 0.0,
                support => {
                    payoff.expected(self.shield.safe_action(support, slot).action)[own.state]
                }
            };
            Payoff::from_table(
                (0..self.slots)
                    .map(|slot| self.states.iter().map(|own| amount(own, slot)).collect()),
            )
        };
        let pulled_back = |text: &str, members: &[bool]| {
            StateSet::new(
                text,
                self.states.iter().map(|own| members[own.state]).collect(),
            )
        };
        let mut targets = source
            .targets
            .on_other_states(|set| pulled_back(set.text(), set.members()));
        if targets.until.is_none() && self.ended.contains(&true) {
            targets.until = Some(pulled_back("the end", self.ended));
        }
        let cost = |cost: &Cost| Cost {
            payoff: payoff(&cost.payoff),
            ..cost.clone()
        };
        Ok(Model {
            dynamics: Arc::new(self.dynamics()?),
            reward: payoff(source.own_reward()),
            costs: source.costs().iter().map(cost).collect(),
            targets,
            gaps: None,
            ..source.clone()
        })
    }

    fn dynamics(&self) -> Result<Dynamics> {
        let (source, states) = (&self.shield.model, self.states.len());
        let mut sights = vec![&[][..]; self.sights.len()];
        self.sights
            .iter()
            .for_each(|(sight, &number)| sights[number as usize] = sight);
        let mut start = vec![0.0; states];
        self.starts
            .iter()
            .flatten()
            .for_each(|&own| start[own] = source.start()[self.states[own].state]);
        let first = |(first, states): (&FirstObservation, &Vec<usize>)| FirstObservation {
            name: first.name.clone(),
            states: states.clone(),
        };
        let transitions = |rows: &Rows| {
            from_rows(states, states, |state, entries| {
                entries.extend(rows.row(state).iter().map(|&(next, p)| (next as usize, p)))
            })
        };
        let observations = |slot: usize| {
            from_rows(states, source.observations(), |state, entries| {
                match self.states[state].sights[slot] {
                    Some(sight) => entries.extend(
                        sights[sight as usize]
                            .iter()
                            .map(|&(o, bits)| (o, f64::from_bits(bits))),
                    ),
                    None => entries.push((0, 1.0)),
                }
            })
        };
        Ok(Dynamics {
            spaces: Spaces::new(
                states.into(),
                vec![Agent::new("0", self.slots, source.observations())],
            )?,
            start,
            first_observations: source
                .first_observations()
                .iter()
                .zip(&self.starts)
                .map(first)
                .collect(),
            labels: Vec::new(),
            transitions: self
                .transitions
                .iter()
                .map(transitions)
                .collect::<Result<_>>()?,
            observations: (0..self.slots).map(observations).collect::<Result<_>>()?,
        })
    }
}
