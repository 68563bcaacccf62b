//! Reading what people write, and writing what other programs read.

mod for_other_programs;
mod messages;
mod rounded;
mod unused_rows;
