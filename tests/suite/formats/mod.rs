//! Reading what people write, and writing what other programs read.

mod c_export;
mod drn;
mod for_other_programs;
mod goals;
mod large_policies;
mod markov_chain;
mod messages;
mod rounded;
mod rules;
mod unused_rows;
