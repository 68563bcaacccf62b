//! The picture in Graphviz's language.

use std::fmt::Write;

use super::cards::{Card, Picture, percent, with_probability};

impl Picture {
    pub fn to_dot(&self) -> String {
        let mut out = "digraph policy {\n  rankdir=LR;\n  \
                       node [shape=box, style=rounded, fontname=\"sans-serif\"];\n  \
                       edge [fontname=\"sans-serif\", fontsize=11];\n"
            .to_owned();
        for (agent, panel) in self.panels.iter().enumerate() {
            let title = escape(&panel.title);
            let prefix = if title.is_empty() { "" } else { "cluster_" };
            _ = writeln!(out, "  subgraph {prefix}a{agent} {{");
            _ = writeln!(out, "    label=\"{title}\";");
            _ = writeln!(out, "    a{agent}start [shape=point];");
            for (index, card) in panel.cards.iter().enumerate() {
                write_card(&mut out, agent, index, card);
            }
            out.push_str("  }\n");
        }
        out + "}\n"
    }
}

fn write_card(out: &mut String, agent: usize, index: usize, card: &Card) {
    let id = format!("a{agent}n{index}");
    let actions: Vec<String> = card.actions.iter().map(|a| escape(&a.label)).collect();
    let (name, actions, visits) = (&card.name, actions.join("\\n"), percent(card.visits));
    _ = writeln!(out, "    {id} [label=\"{name}: {actions}\\n{visits}\"];");
    if card.start > 0.0 {
        let label = with_probability("start", card.start);
        _ = writeln!(out, "    a{agent}start -> {id} [label=\"{label}\"];");
    }
    for action in &card.actions {
        for edge in &action.edges {
            let mut label = with_probability(&edge.observations, edge.probability);
            if card.actions.len() > 1 {
                label = format!("{}: {label}", action.label);
            }
            let (label, target, width) =
                (escape(&label), edge.target, 0.5 + 4.0 * edge.flow.sqrt());
            _ = writeln!(
                out,
                "    {id} -> a{agent}n{target} [label=\"{label}\", penwidth={width:.2}];"
            );
        }
    }
}

/// Inside quotes, Graphviz reads escapes after a backslash and entities after an ampersand.
fn escape(text: &str) -> String {
    (text.replace('\\', "\\\\").replace('"', "\\\"")).replace('&', "&amp;")
}
