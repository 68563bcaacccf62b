//! The picture in Graphviz's language.

use std::fmt::Write;

use super::cards::{Card, CardRow, Detail, Picture};

/// Graphviz takes minutes to lay out several hundred nodes, and rejects a label of over 16,384 bytes.
pub const DOT_DETAIL: Detail = Detail {
    cards: 60,
    rows: 12,
    letters: 60,
};
/// A graph of more cards than this runs down the page, and not across it.
const MOST_ACROSS: usize = 8;

impl Picture {
    pub fn to_dot(&self) -> String {
        let across = self
            .panels
            .iter()
            .all(|panel| panel.cards.len() <= MOST_ACROSS);
        let mut out = format!(
            "digraph policy {{\n  rankdir={};\n  fontname=\"sans-serif\";\n  \
             node [shape=box, style=rounded, fontname=\"sans-serif\"];\n  \
             edge [fontname=\"sans-serif\", fontsize=11];\n",
            if across { "LR" } else { "TB" }
        );
        for (agent, panel) in self.panels.iter().enumerate() {
            let lines = [
                panel.title.as_str(),
                panel.omission.as_deref().unwrap_or_default(),
            ];
            let label = label(lines);
            let prefix = if label.is_empty() { "" } else { "cluster_" };
            _ = writeln!(
                out,
                "  subgraph {prefix}a{agent} {{\n    label=\"{label}\";"
            );
            for (index, card) in panel.cards.iter().enumerate() {
                write_card(&mut out, agent, index, card);
            }
            out.push_str("  }\n");
        }
        out + "}\n"
    }
}

fn write_card(out: &mut String, agent: usize, index: usize, card: &Card) {
    let (id, mut lines, mut edges) = (
        format!("a{agent}n{index}"),
        vec![card.title.as_str()],
        String::new(),
    );
    let is_drawn = card
        .rows
        .iter()
        .skip_while(|row| matches!(row, CardRow::Action(_)))
        .any(|row| matches!(row, CardRow::Action(_)));
    let mut action = "";
    for row in &card.rows {
        match row {
            CardRow::Action(text) => {
                lines.push(text);
                action = if is_drawn { text } else { "" };
            }
            CardRow::Remark(text) => lines.push(text),
            CardRow::Edge(edge) => {
                let Some(target) = edge.target else { continue };
                let seen = format!("{} {}", edge.observations, edge.probability);
                let (label, width) = (label([action, seen.trim()]), 0.5 + 3.0 * edge.flow.sqrt());
                _ = writeln!(
                    edges,
                    "    {id} -> a{agent}n{target} [label=\"{label}\", penwidth={width:.2}];"
                );
            }
        }
    }
    lines.push(&card.note);
    let shape = if index == 0 { ", shape=plaintext" } else { "" };
    _ = write!(
        out,
        "    {id} [label=\"{}\"{shape}];\n{edges}",
        label(lines)
    );
}

/// The `lines` that are not empty. Inside quotes, Graphviz reads escapes after a backslash and entities
/// after an ampersand.
fn label<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let escape = |line: &str| {
        line.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
    };
    lines
        .into_iter()
        .filter(|line| !line.is_empty())
        .map(escape)
        .collect::<Vec<_>>()
        .join("\\n")
}
