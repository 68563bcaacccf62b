//! Where the cards of a panel go: in columns by their distance from the start, each near the rows that
//! lead to it. Columns wrap into bands, as words do into lines.

use super::cards::{Card, CardPanel, CardRow};

/// The width in pixels after which columns wrap. A picture of this width is legible on an upright page.
const PAGE_WIDTH: f64 = 960.0;
/// The most cards in one column.
const COLUMN_CARDS: usize = 4;
/// A generous width for a letter, since the reader's font is not known.
const LETTER: f64 = 7.4;
pub(super) const HEADER: f64 = 24.0;
const ROW: f64 = 17.0;
const COLUMN_GAP: f64 = 56.0;
const CARD_GAP: f64 = 22.0;
const BAND_GAP: f64 = 36.0;

/// A line of text on a card. The first is its header.
pub(super) struct TextRow {
    pub left: String,
    pub right: String,
    pub bold: bool,
    /// The card that it leads to, if that is shown, and its flow.
    pub arrow: Option<(usize, f64)>,
}

/// A card in its place.
pub(super) struct Placed {
    pub rows: Vec<TextRow>,
    pub band: usize,
    pub x: f64,
    pub y: f64,
    pub width: f64,
}

impl Placed {
    fn new(index: usize, card: &Card) -> Self {
        let plain = |left: &str, right: &str, bold| TextRow {
            left: left.to_owned(),
            right: right.to_owned(),
            bold,
            arrow: None,
        };
        let row = |row: &CardRow| match row {
            CardRow::Action(text) => plain(text, "", true),
            CardRow::Remark(text) => plain(text, "", false),
            CardRow::Edge(edge) => {
                let to = if edge.target == Some(index) {
                    "again".to_owned()
                } else {
                    format!("→ {}", edge.name)
                };
                TextRow {
                    arrow: edge
                        .target
                        .filter(|&target| target != index)
                        .map(|target| (target, edge.flow)),
                    ..plain(
                        &edge.observations,
                        format!("{} {to}", edge.probability).trim_start(),
                        false,
                    )
                }
            }
        };
        let rows: Vec<TextRow> = std::iter::once(plain(&card.title, &card.note, true))
            .chain(card.rows.iter().map(row))
            .collect();
        let letters = |row: &TextRow| row.left.chars().count() + row.right.chars().count() + 2;
        let width = 16.0 + LETTER * rows.iter().map(letters).max().unwrap_or(0) as f64;
        Self {
            rows,
            band: 0,
            x: 0.0,
            y: 0.0,
            width,
        }
    }

    pub fn height(&self) -> f64 {
        HEADER + ROW * (self.rows.len() - 1) as f64 + 6.0
    }

    /// The height of the middle of a row.
    pub fn level(&self, row: usize) -> f64 {
        match row {
            0 => self.y + HEADER / 2.0,
            _ => self.y + HEADER + 3.0 + ROW * (row as f64 - 0.5),
        }
    }
}

/// `[card]`: its place. The top left corner of them all is the origin. If the cards are `timed`, they
/// read in the order of their steps.
pub(super) fn place(panel: &CardPanel, timed: bool) -> Vec<Placed> {
    let mut placed: Vec<Placed> = panel
        .cards
        .iter()
        .enumerate()
        .map(|(index, card)| Placed::new(index, card))
        .collect();
    let (mut x, mut band, mut done) = (0.0, 0, Vec::new());
    for mut column in columns(&panel.cards, timed) {
        let width = column
            .iter()
            .map(|&card| placed[card].width)
            .fold(0.0, f64::max);
        if x > 0.0 && x + width > PAGE_WIDTH {
            (x, band) = (0.0, band + 1);
        }
        if !timed {
            column.sort_by(|&a, &b| pull(&placed, &done, a).total_cmp(&pull(&placed, &done, b)));
        }
        // Each column is centred on the height 0 for now.
        let height: f64 = column
            .iter()
            .map(|&card| placed[card].height() + CARD_GAP)
            .sum();
        let mut y = (CARD_GAP - height) / 2.0;
        for &card in &column {
            let card = &mut placed[card];
            (card.band, card.x, card.y, card.width) = (band, x, y, width);
            y += card.height() + CARD_GAP;
        }
        x += width + COLUMN_GAP;
        done.extend(column);
    }
    let mut top = 0.0;
    for band in 0..=band {
        let half = placed
            .iter()
            .filter(|card| card.band == band)
            .map(|card| -card.y)
            .fold(0.0, f64::max);
        placed
            .iter_mut()
            .filter(|card| card.band == band)
            .for_each(|card| card.y += top + half);
        top += 2.0 * half + BAND_GAP;
    }
    placed
}

/// Each card one column after the first that leads to it, or later if that is full. Without steps the most
/// visited come first.
fn columns(cards: &[Card], timed: bool) -> Vec<Vec<usize>> {
    let mut unplaced: Vec<usize> = (1..cards.len()).collect();
    if !timed {
        unplaced.sort_by(|&a, &b| cards[b].visits.total_cmp(&cards[a].visits));
    }
    let (mut reached, mut columns) = (vec![false; cards.len()], vec![vec![0]]);
    while let Some(&first) = unplaced.first() {
        let edges = columns[columns.len() - 1]
            .iter()
            .flat_map(|&card| cards[card].edges());
        edges
            .filter_map(|edge| edge.target)
            .for_each(|target| reached[target] = true);
        reached[first] |= timed || !unplaced.iter().any(|&card| reached[card]);
        let ready = unplaced
            .iter()
            .copied()
            .take_while(|&card| reached[card] || !timed)
            .filter(|&card| reached[card]);
        let column: Vec<usize> = ready.take(COLUMN_CARDS).collect();
        unplaced.retain(|card| !column.contains(card));
        columns.push(column);
    }
    columns
}

/// The mean height of the rows of the cards that are `done` and lead to `target`, weighted by their use.
fn pull(placed: &[Placed], done: &[usize], target: usize) -> f64 {
    let (mut sum, mut total) = (0.0, f64::MIN_POSITIVE);
    for card in done.iter().map(|&card| &placed[card]) {
        for (index, row) in card.rows.iter().enumerate() {
            if let Some((_, flow)) = row.arrow.filter(|arrow| arrow.0 == target) {
                sum += flow * card.level(index);
                total += flow;
            }
        }
    }
    sum / total
}
