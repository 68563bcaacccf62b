//! Numerical building blocks. They know nothing of POMDPs.

pub(crate) mod conic;
pub(crate) mod linear;
pub(crate) mod numbering;
pub(crate) mod random;
pub(crate) mod simd;
pub(crate) mod sparse;
