//! Many independent models under shared budgets.

mod command;
mod optimum;
mod options;
