//! The picture as SVG.

use std::fmt::Write;

use quick_xml::escape::escape;

use super::cards::{Edge, Panel, Picture, probability_text};
use super::layout::{HEADER, Placed, place};

const MARGIN: f64 = 20.0;
/// Room for the arrows of the start.
const LEFT: f64 = 84.0;
const ONWARD: &str = "#0072b2";
const BACK: &str = "#d55e00";
const KEY: [&str; 2] = [
    "Each card is a node, with its action and its share of the discounted steps.",
    "Below is where each observation leads. Probabilities are in brackets; thick arrows are used most.",
];

impl Picture {
    pub fn to_svg(&self) -> String {
        let mut canvas = Canvas {
            body: String::new(),
            width: 600.0,
            height: MARGIN,
        };
        self.panels.iter().for_each(|panel| canvas.panel(panel));
        KEY.iter().for_each(|line| canvas.note(line));
        let (width, height) = (canvas.width.ceil(), (canvas.height + 12.0).ceil());
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"sans-serif\" font-size=\"12\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>\n",
            canvas.body
        )
    }
}

/// The elements so far, and the room that they take.
struct Canvas {
    body: String,
    width: f64,
    height: f64,
}

impl Canvas {
    fn panel(&mut self, panel: &Panel) {
        if !panel.title.is_empty() {
            let style = r#"font-size="15" font-weight="bold""#;
            self.text(MARGIN, self.height + 6.0, style, &panel.title);
            self.height += 28.0;
        }
        let mut placed = place(panel);
        for card in placed.iter_mut().flatten() {
            (card.x, card.y) = (card.x + LEFT, card.y + self.height);
        }
        let cards = || placed.iter().flatten();
        let moves = (panel.cards.iter().enumerate())
            .flat_map(|(index, card)| card.edges().filter(move |edge| edge.target != index));
        let flows = moves.map(|edge| edge.flow);
        let busiest = flows.fold(f64::MIN_POSITIVE, f64::max);
        // The more arrows there are, the more the rare ones fade.
        let faintest = (4.0 / cards().count() as f64).clamp(0.12, 0.6);
        for from in cards() {
            for (index, row) in from.rows.iter().enumerate() {
                let ends = |edge: &Edge| Some((placed[edge.target].as_ref()?, edge.flow));
                if let Some((to, flow)) = row.edge.and_then(ends) {
                    self.edge(from, index, to, (flow / busiest).sqrt(), faintest);
                }
            }
        }
        let most = (cards().map(|card| card.card.visits)).fold(f64::MIN_POSITIVE, f64::max);
        cards().for_each(|card| self.card(card, card.card.visits / most));
        self.height += MARGIN;
        let hidden = placed.len() - cards().count();
        if hidden > 0 {
            self.note(&format!(
                "The {hidden} least visited nodes are left out; the DOT export has them all."
            ));
        }
    }

    /// An arrow from a row to a header. `weight` is from 0 to 1.
    fn edge(&mut self, from: &Placed, row: usize, to: &Placed, weight: f64, faintest: f64) {
        if std::ptr::eq(from, to) {
            return;
        }
        let (y, end_y) = (from.level(row), to.level(0));
        // Each end lies on the right side of its card (+1) or on the left (−1).
        let (leaves, enters, colour) = match from.column.cmp(&to.column) {
            std::cmp::Ordering::Less => (1.0, -1.0, ONWARD),
            std::cmp::Ordering::Equal => (1.0, 1.0, BACK),
            std::cmp::Ordering::Greater => (-1.0, 1.0, BACK),
        };
        let side = |card: &Placed, side: f64| card.x + card.width * (1.0 + side) / 2.0;
        let (x, tip) = (side(from, leaves), side(to, enters));
        let bend = ((tip - x).abs() / 2.0).clamp(34.0, 90.0);
        let end = tip + 8.0 * enters;
        let path = format!(
            "M{x:.1} {y:.1}C{:.1} {y:.1} {:.1} {end_y:.1} {end:.1} {end_y:.1}",
            x + bend * leaves,
            end + (bend - 8.0) * enters
        );
        let (opacity, width) = (faintest + (0.95 - faintest) * weight, 0.9 + 2.6 * weight);
        _ = writeln!(
            self.body,
            r#"<g opacity="{opacity:.2}"><path d="{path}" fill="none" stroke="{colour}" stroke-width="{width:.1}"/>{}</g>"#,
            head(tip, end_y, enters, colour)
        );
    }

    /// A card whose header is the darker the nearer `weight` is to 1.
    fn card(&mut self, card: &Placed, weight: f64) {
        let (x, y, width, height) = (card.x, card.y, card.width, card.height());
        let frame = format!(r#"x="{x:.1}" y="{y:.1}" width="{width:.1}" rx="5""#);
        let shade = 0.06 + 0.4 * weight.sqrt();
        _ = writeln!(
            self.body,
            r##"<rect {frame} height="{height}" fill="white" stroke="#555"/><rect {frame} height="{HEADER}" fill="{ONWARD}" opacity="{shade:.2}"/>"##
        );
        for (index, row) in card.rows.iter().enumerate() {
            let style = if row.bold {
                r#"font-weight="bold""#
            } else {
                ""
            };
            self.text(x + 8.0, card.level(index), style, &row.left);
            let (right, style) = (x + width - 8.0, r#"text-anchor="end""#);
            self.text(right, card.level(index), style, &row.right);
        }
        if card.card.start > 0.0 {
            self.start(card);
        }
        self.width = self.width.max(x + width + 2.0 * MARGIN);
        self.height = self.height.max(y + height);
    }

    fn start(&mut self, card: &Placed) {
        let (x, y) = (card.x, card.level(0));
        let (tail, head) = (x - 24.0, head(x, y, -1.0, "black"));
        _ = writeln!(
            self.body,
            r#"<path d="M{tail:.1} {y:.1}h18" stroke="black" stroke-width="2"/>{head}"#
        );
        let style = r#"text-anchor="end""#;
        self.text(x - 28.0, y, style, "start");
        if card.card.start < 1.0 {
            let probability = format!("({})", probability_text(card.card.start));
            self.text(x - 20.0, y + 15.0, style, &probability);
        }
    }

    fn note(&mut self, text: &str) {
        let style = r##"fill="#666" font-size="11""##;
        self.text(MARGIN, self.height + 6.0, style, text);
        self.height += 16.0;
    }

    /// Text whose middle is at the height `y`.
    fn text(&mut self, x: f64, y: f64, style: &str, text: &str) {
        if !text.is_empty() {
            let (y, text) = (y + 4.0, escape(text));
            _ = writeln!(
                self.body,
                r#"<text x="{x:.1}" y="{y:.1}" {style}>{text}</text>"#
            );
        }
    }
}

/// An arrowhead with its tip at (`x`, `y`) and its base on the right (`side` +1) or the left (−1).
fn head(x: f64, y: f64, side: f64, colour: &str) -> String {
    let length = 9.0 * side;
    format!(r#"<path d="M{x:.1} {y:.1}l{length} -4.5v9z" fill="{colour}"/>"#)
}
