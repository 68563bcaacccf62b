//! The search on problems that are not benchmarks.
