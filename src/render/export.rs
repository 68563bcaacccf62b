//! A policy as rules, a picture, a C program, or a file for another tool.

use serde::{Deserialize, Serialize};

use super::c::c_source;
use super::markdown::rules_text;
use super::markov_chain::drn_text;
use super::other_solvers::{alpha_text, graph, sarsop_text, vectors};
use super::outline::Outline;
use super::picture::{DOT_DETAIL, Picture, SVG_DETAIL};
use crate::Result;
use crate::error::ensure;
use crate::format::SavedPolicy;
use crate::model::Model;
use crate::task::Policy;

/// What a policy can be written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ExportFormat {
    /// Rules to follow by hand, in Markdown
    Table,
    /// A picture of the graph
    Svg,
    /// The graph for Graphviz
    Dot,
    /// One C99 file that runs the policy
    C,
    /// The policy's Markov chain on the model, for Storm to check
    Drn,
    /// pomdp-solve's policy graph
    Pg,
    /// pomdp-solve's value vectors
    Alpha,
    /// SARSOP's value vectors
    #[serde(alias = "sarsop")]
    #[cfg_attr(feature = "cli", value(alias = "sarsop"))]
    Policy,
    /// The policy file of this program
    Json,
}

/// What some formats can be told.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExportOptions {
    /// For C: the name of the type, and the prefix of the functions. Default: `controller`.
    pub name: Option<String>,
    /// For C: the agent of a team whose part is written, counted from 0.
    pub agent: Option<usize>,
    /// For tables and pictures with a horizon: the number of the first step, such as an age. Default: 0.
    pub first_step: Option<usize>,
}

/// The content of an exported file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Export {
    /// What to write.
    pub text: String,
    /// What the file leaves out or no longer guarantees. Show these to the user.
    pub warnings: Vec<String>,
}

/// Writes `policy` in `format`. What a format cannot hold is an error, and what it leaves out is a warning.
pub fn export(model: &Model, policy: &Policy, format: ExportFormat) -> Result<Export> {
    export_with(model, policy, format, &ExportOptions::default())
}

/// [`export`] with `options`, each of which must apply to `format`.
pub fn export_with(
    model: &Model,
    policy: &Policy,
    format: ExportFormat,
    options: &ExportOptions,
) -> Result<Export> {
    use ExportFormat::{Alpha, C, Dot, Drn, Json, Pg, Svg, Table};
    ensure!(
        format == C || options.name.is_none() && options.agent.is_none(),
        "--name and --agent are for --to c"
    );
    ensure!(
        options.first_step.is_none()
            || matches!(format, Table | Svg | Dot) && model.horizon().is_some(),
        "--first-step is for a table or a picture of a policy with a horizon"
    );
    policy.check(model)?;
    let (first_step, mut warnings) = (options.first_step.unwrap_or(0), Vec::new());
    let mut picture = |detail| -> Result<Picture> {
        let picture = Picture::new(&Outline::new(model, policy)?, first_step, detail);
        warnings.extend(
            picture
                .omissions()
                .map(|omission| omission + " --to table has them all"),
        );
        Ok(picture)
    };
    let text = match format {
        Table => rules_text(&Outline::new(model, policy)?, first_step),
        Svg => picture(SVG_DETAIL)?.to_svg(),
        Dot => picture(DOT_DETAIL)?.to_dot(),
        C => c_source(model, policy, options.name.as_deref(), options.agent)?,
        Drn => drn_text(model, policy)?,
        Json => SavedPolicy::new(model, policy.clone())?.to_json()?,
        Pg => graph(policy, &mut warnings)?,
        Alpha => alpha_text(&vectors(model, policy, &mut warnings)?),
        ExportFormat::Policy => sarsop_text(model, &vectors(model, policy, &mut warnings)?),
    };
    Ok(Export { text, warnings })
}
