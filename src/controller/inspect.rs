//! A controller's values, occupancies and gradients, for use in other solvers.
