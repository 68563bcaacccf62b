//! Teams under named compressions, and proofs of their optimality.
