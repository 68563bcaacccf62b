//! Teams under named compressions, proofs of their optimum, and inputs that once went wrong.

mod faults;
mod fixed;
mod proofs;
