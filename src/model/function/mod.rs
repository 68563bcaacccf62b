//! Models from a function that gives the outcomes of one step.
