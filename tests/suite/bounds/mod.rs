//! The upper bound.
