//! Charts, pictures and exports.
