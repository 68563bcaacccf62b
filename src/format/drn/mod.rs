//! DRN, the explicit format of the model checker Storm, for POMDPs and MDPs.
//!
//! After a header, each `state` line is followed by its `action` lines, and each of those by its transitions.

mod assemble;
mod body;
mod header;
mod lines;

use crate::Result;
use crate::model::Model;

/// Whether `text` begins as a DRN file does, with a comment or a declaration.
pub(super) fn is_drn(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with('@') || text.starts_with("//")
}

pub(super) fn parse_model(text: &str) -> Result<Model> {
    let mut lines = lines::Lines::new(text);
    let header = header::DrnHeader::read(&mut lines)?;
    let body = body::DrnBody::read(lines, &header)?;
    assemble::model(&header, body)
}
