//! A search that begins by solving another problem.

use crate::Result;
use crate::controller::Controller;
use crate::model::Model;
use crate::run::{Observer, Options, Solution};

/// A whole solve: of a model, with options, from a start if there is one, and reporting to an observer.
pub(super) type NestedSolve =
    fn(&Model, &Options, Option<&Controller>, &dyn Observer) -> Result<Solution>;
