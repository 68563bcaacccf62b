//! Models from a function that gives the outcomes of one step.
//!
//! Implement [`StepFunction`] over your own types, and [`build_model`] lists the states that can be reached.
//!
//! ```
//! use pga_pomdp::model::function::{FunctionOptions, StepOutcomes, StepFunction, build_model};
//!
//! /// A queue of at most 3 jobs, of which only "busy" or "idle" is seen. Serving takes power.
//! struct Queue;
//!
//! impl StepFunction for Queue {
//!     type State = u8;
//!     type Action = &'static str;
//!     type Observation = &'static str;
//!
//!     fn start(&self) -> Vec<(u8, f64)> {
//!         vec![(0, 1.0)]
//!     }
//!
//!     fn actions(&self) -> Vec<&'static str> {
//!         vec!["sleep", "serve"]
//!     }
//!
//!     fn step(
//!         &self,
//!         &jobs: &u8,
//!         &action: &&'static str,
//!         _time: usize,
//!         outcomes: &mut StepOutcomes<u8, &'static str>,
//!     ) -> pga_pomdp::Result<()> {
//!         let serves = action == "serve";
//!         for (arrivals, probability) in [(0, 0.6), (1, 0.4)] {
//!             let next = (jobs.saturating_sub(serves.into()) + arrivals).min(3);
//!             let outcome = outcomes.add(probability, next, if next > 0 { "busy" } else { "idle" });
//!             outcome.reward(-f64::from(next)).cost("power", serves.into());
//!         }
//!         Ok(())
//!     }
//! }
//!
//! let budgets = vec![("power".to_owned(), 3.0)];
//! let options = FunctionOptions { discount: Some(0.9), budgets, ..FunctionOptions::default() };
//! let built = build_model(&Queue, &options)?;
//! assert_eq!((built.model.states(), built.states), (4, vec![0, 1, 2, 3]));
//! # Ok::<(), pga_pomdp::Error>(())
//! ```
//!
//! # When one state becomes several
//!
//! A [`Model`]'s dynamics are the same at every step, and its observation depends only on the action
//! and the next state. A state `s` that breaks either rule is split: `s@3` is `s` at time 3, `s@end`
//! is `s` once the episode has ended, and `s/0`, `s/1` and so on differ in how they were observed on
//! arrival. The name `s` is then a label for all of them, so limits on entering `s` work unchanged.

mod assemble;
mod listing;
mod naming;
mod observe;
mod step;
mod table;

#[cfg(feature = "python")]
pub(crate) use listing::OUTCOMES;
pub use step::{AddedOutcome, FunctionOptions, StepFunction, StepOutcomes};

use super::Model;
use crate::Result;

/// A model, and what its states stand for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionModel<S> {
    /// The model.
    pub model: Model,
    /// The function's state for each of the model's.
    pub states: Vec<S>,
    /// Whether the horizon is built into the model, which is then of no use under another one.
    pub has_fixed_horizon: bool,
}

/// Lists the states that `function` can reach, within the horizon if there is one, and builds their model.
pub fn build_model<F: StepFunction>(
    function: &F,
    options: &FunctionOptions,
) -> Result<FunctionModel<F::State>> {
    let listing = listing::Listing::new(function, options)?;
    let sights = observe::ObservationModel::new(&listing.table);
    let names = naming::ModelNames::new(function, &listing, &sights);
    let copies = |(place, (state, _)): (usize, &(F::State, u32))| {
        std::iter::repeat_n(state.clone(), sights.copies(place).len())
    };
    let places = listing.places.keys.iter().enumerate();
    Ok(FunctionModel {
        states: places.flat_map(copies).collect(),
        has_fixed_horizon: listing.meets_horizon,
        model: assemble::model(&listing.table, &sights, names, options)?,
    })
}
