//! A policy as one C99 file that needs no allocation and no library.

mod program;
mod source;
mod tables;

pub(super) use source::c_source;
