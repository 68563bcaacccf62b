//! The picture as SVG.

use std::cmp::Ordering;
use std::fmt::Write;

use quick_xml::escape::escape;

use super::cards::{CardPanel, Detail, Picture};
use super::layout::{HEADER, Placed, place};

/// About what one upright page holds.
pub const SVG_DETAIL: Detail = Detail {
    cards: 36,
    rows: 6,
    letters: 22,
};
const MARGIN: f64 = 20.0;
const ONWARD: &str = "#0072b2";
const BACK: &str = "#d55e00";
const KEY: &str = "Each card is a node or a run of nodes, with what it does and its share of the discounted steps.";
const TIMED_KEY: &str = "Each card is a node or a run of nodes, with what it does and its first step. The darker, the more used.";
const EDGE_KEY: &str = "Below is where each observation leads. Probabilities are in brackets; thick arrows are used most.";

impl Picture {
    pub fn to_svg(&self) -> String {
        let mut canvas = Canvas {
            body: String::new(),
            width: 640.0,
            height: MARGIN,
        };
        self.panels
            .iter()
            .for_each(|panel| canvas.panel(panel, self.timed));
        canvas.note(if self.timed { TIMED_KEY } else { KEY });
        canvas.note(EDGE_KEY);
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
    fn panel(&mut self, panel: &CardPanel, timed: bool) {
        if !panel.title.is_empty() {
            let style = r#"font-size="15" font-weight="bold""#;
            self.text(MARGIN, self.height + 6.0, style, &panel.title);
            self.height += 28.0;
        }
        let mut placed = place(panel, timed);
        for card in &mut placed {
            (card.x, card.y) = (card.x + MARGIN, card.y + self.height);
        }
        let flows = placed[1..]
            .iter()
            .flat_map(|card| &card.rows)
            .filter_map(|row| row.arrow);
        let busiest = flows.map(|arrow| arrow.1).fold(f64::MIN_POSITIVE, f64::max);
        // The more arrows there are, the more the rare ones fade.
        let faintest = (4.0 / placed.len() as f64).clamp(0.15, 0.6);
        for from in &placed {
            for (index, row) in from.rows.iter().enumerate() {
                // An arrow to another band would cross the whole page, and the row names its card.
                if let Some((to, flow)) =
                    row.arrow.filter(|arrow| placed[arrow.0].band == from.band)
                {
                    self.edge(
                        from,
                        index,
                        &placed[to],
                        (flow / busiest).min(1.0).sqrt(),
                        faintest,
                    );
                }
            }
        }
        let most = panel
            .cards
            .iter()
            .map(|card| card.visits)
            .fold(f64::MIN_POSITIVE, f64::max);
        for (place, card) in placed.iter().zip(&panel.cards) {
            self.card(place, card.visits / most);
        }
        self.height += MARGIN;
        if placed.iter().any(|card| card.band > 0) {
            self.note("The picture wraps like lines of text. Between lines, follow the numbers.");
        }
        panel
            .omission
            .iter()
            .for_each(|omission| self.note(omission));
    }

    /// An arrow from a row to a header. `weight` is from 0 to 1.
    fn edge(&mut self, from: &Placed, row: usize, to: &Placed, weight: f64, faintest: f64) {
        let (y, end_y) = (from.level(row), to.level(0));
        // Each end lies on the right side of its card (+1) or on the left (−1).
        let (leaves, enters, colour) = match from.x.total_cmp(&to.x) {
            Ordering::Less => (1.0, -1.0, ONWARD),
            Ordering::Equal => (1.0, 1.0, BACK),
            Ordering::Greater => (-1.0, 1.0, BACK),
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
        let head = format!("M{tip:.1} {end_y:.1}l{} -4.5v9z", 9.0 * enters);
        let (opacity, width) = (faintest + (0.95 - faintest) * weight, 0.9 + 2.6 * weight);
        _ = writeln!(
            self.body,
            r#"<g opacity="{opacity:.2}"><path d="{path}" fill="none" stroke="{colour}" stroke-width="{width:.1}"/><path d="{head}" fill="{colour}"/></g>"#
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
        self.width = self.width.max(x + width + 2.0 * MARGIN);
        self.height = self.height.max(y + height);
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
