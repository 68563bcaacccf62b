//! Goals, probabilities, averages and forbidden actions.

mod bad_goals;
mod commands;
mod exact_values;
mod linear_programs;
mod optima;
mod random_mdp;
mod supports;
mod useless_action;
