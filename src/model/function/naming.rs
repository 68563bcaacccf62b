//! The model's names, from the function's own values.

use rustc_hash::FxHashSet;

use super::listing::{ENDED, Listing};
use super::observe::ObservationModel;
use super::step::StepFunction;
use crate::numeric::numbering::Numbering;

/// An observation that is a whole number has that index, as long as this leaves no more unused
/// indices than there are observations, plus this many. A program can then pass its own numbers to a runner.
const SPARE_INDICES: usize = 16;

pub(super) struct ModelNames {
    pub states: Vec<String>,
    /// The name of each of the function's states that was split, with the model's states for it.
    pub labels: Vec<(String, Vec<usize>)>,
    /// The label of the states in which an episode has ended.
    pub end: String,
    pub actions: Vec<String>,
    pub observations: Vec<String>,
    /// `[observation, as numbered by the listing]`: its index in the model.
    pub observation_indices: Vec<usize>,
}

/// The names that are taken.
#[derive(Default)]
struct Distinct(FxHashSet<String>);

impl Distinct {
    /// `name`, with as many `'` as make it new and not empty.
    fn of(&mut self, mut name: String) -> String {
        while name.is_empty() || !self.0.insert(name.clone()) {
            name.push('\'');
        }
        name
    }

    fn all(names: impl Iterator<Item = String>) -> Vec<String> {
        let mut taken = Self::default();
        names.map(|name| taken.of(name)).collect()
    }
}

impl ModelNames {
    pub fn new<F: StepFunction>(
        function: &F,
        listing: &Listing<F>,
        sights: &ObservationModel,
    ) -> Self {
        let seen = listing.observations.keys.iter();
        let (observations, observation_indices) =
            placed(Distinct::all(seen.map(|o| function.observation_name(o))));
        let mut names = Self {
            states: Vec::with_capacity(sights.states()),
            labels: Vec::new(),
            end: String::new(),
            actions: Distinct::all(listing.actions.iter().map(|a| function.action_name(a))),
            observations,
            observation_indices,
        };
        names.name_states(function, listing, sights);
        names
    }

    fn name_states<F: StepFunction>(
        &mut self,
        function: &F,
        listing: &Listing<F>,
        sights: &ObservationModel,
    ) {
        let (places, mut values) = (&listing.places.keys, Numbering::default());
        let value_of: Vec<usize> = places
            .iter()
            .map(|(state, _)| values.number(state))
            .collect();
        let mut members = vec![Vec::new(); values.keys.len()];
        for (place, &value) in value_of.iter().enumerate() {
            members[value].extend(sights.copies(place));
        }
        let mut taken = Distinct::default();
        let own_name = |state: &&F::State| taken.of(function.state_name(state));
        let own_names: Vec<String> = values.keys.iter().map(own_name).collect();
        for (place, (&(_, time), &value)) in places.iter().zip(&value_of).enumerate() {
            let name = &own_names[value];
            if members[value].len() == 1 {
                self.states.push(name.clone());
                continue;
            }
            let when = match time {
                ENDED => "@end".to_owned(),
                _ if function.is_timed() => format!("@{time}"),
                _ => String::new(),
            };
            let copies = sights.copies(place).len();
            self.states.extend((0..copies).map(|copy| {
                taken.of(match copies == 1 && !when.is_empty() {
                    true => format!("{name}{when}"),
                    false => format!("{name}{when}/{copy}"),
                })
            }));
        }
        self.end = taken.of("ended".to_owned());
        let labels = own_names.into_iter().zip(members);
        self.labels = labels.filter(|label| label.1.len() > 1).collect();
    }
}

/// The `names` in the model's order, and the index of each. Unused indices are named by their number.
fn placed(names: Vec<String>) -> (Vec<String>, Vec<usize>) {
    let most = 2 * names.len() + SPARE_INDICES;
    let number = |name: &String| {
        name.parse()
            .ok()
            .filter(|&n: &usize| n < most && n.to_string() == *name)
    };
    let numbers: FxHashSet<usize> = names.iter().filter_map(number).collect();
    let mut free = (0..).filter(|index| !numbers.contains(index));
    let index = |name| number(name).or_else(|| free.next());
    let indices: Vec<usize> = names.iter().filter_map(index).collect();
    let count = indices.iter().max().map_or(0, |last| last + 1);
    let mut placed: Vec<String> = (0..count).map(|index| index.to_string()).collect();
    for (name, &index) in names.into_iter().zip(&indices) {
        placed[index] = name;
    }
    (placed, indices)
}
