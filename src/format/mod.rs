//! Files to models and policies, and back.
//!
//! The content decides what a model file is: Cassandra's `.pomdp` with our cost statements, a
//! `.dpomdp`, POMDPX or DRN, each plain or gzipped.
//!
//! ```
//! use pga_pomdp::format::{ModelOptions, read_model};
//!
//! let options = ModelOptions { horizon: Some(5), ..ModelOptions::default() };
//! let model = read_model("problems/tiger.cpomdp", &options)?;
//! assert_eq!((model.states(), model.costs().len()), (2, 1));
//! # Ok::<(), pga_pomdp::Error>(())
//! ```

mod cassandra;
mod drn;
mod files;
mod graph_file;
mod options;
mod policy_files;
mod pomdpx;
mod set;
mod solved_for;
mod text;

use std::path::Path;

pub use cassandra::{model_to_string, write_model};

pub use files::{check_writable, resolved_path, write_file, write_text};
pub(crate) use graph_file::graph_text;
pub use options::ModelOptions;
pub use policy_files::{PolicyFile, SavedPolicy, check_folder, member_path, write_policies};
pub use solved_for::SolvedFor;
#[cfg(feature = "plot")]
pub(crate) use text::written;

use crate::Result;
use crate::model::Model;
use cassandra::Costs;

/// Reads a model file and applies `options` to it.
pub fn read_model(path: impl AsRef<Path>, options: &ModelOptions) -> Result<Model> {
    let path = path.as_ref();
    let mut costs = Costs::default();
    let model =
        parse(&files::read_bytes(path)?, &mut costs).map_err(|error| error.in_file(path))?;
    costs.came_from(path);
    options.finish(model, costs)
}

/// Reads a model from the content of a file and applies `options` to it.
pub fn parse_model(content: impl AsRef<[u8]>, options: &ModelOptions) -> Result<Model> {
    let mut costs = Costs::default();
    let model = parse(content.as_ref(), &mut costs)?;
    options.finish(model, costs)
}

fn parse(bytes: &[u8], costs: &mut Costs) -> Result<Model> {
    let text = text::decode(bytes);
    if text.trim_start().starts_with('<') {
        pomdpx::parse_model(bytes)
    } else if drn::is_drn(&text) {
        drn::parse_model(&text)
    } else {
        cassandra::parse_model(&text, costs)
    }
}
