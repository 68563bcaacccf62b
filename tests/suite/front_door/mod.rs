//! The library's front door, models from functions and arrays, and what other solvers read.

mod function;
mod inspect;
mod solve;
