//! A model as arrays, and the same model with other rewards or another start.
