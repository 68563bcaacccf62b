//! A policy as a picture, in SVG or for Graphviz.

mod cards;
mod dot;
mod layout;
mod svg;

pub(super) use cards::Picture;
pub(super) use dot::DOT_DETAIL;
pub(super) use svg::SVG_DETAIL;
