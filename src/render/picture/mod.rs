//! A policy as a picture, in SVG or for Graphviz.

mod cards;
mod dot;
mod layout;
mod svg;

pub(super) use cards::Picture;
