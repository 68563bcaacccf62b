//! Where the cards of a panel go: in columns by their distance from the start, each near the rows
//! that lead to it.

use super::cards::{Card, Edge, Panel, percent, probability_text};

/// The most cards of one panel, and the most edges under one action, that are drawn.
const MOST_CARDS: usize = 200;
const MOST_EDGES: usize = 6;
/// The most letters of a name or a list of names.
const MOST_LETTERS: usize = 26;
/// A generous width for a letter, since the reader's font is not known.
const LETTER: f64 = 7.4;
pub(super) const HEADER: f64 = 24.0;
pub(super) const ROW: f64 = 17.0;
const COLUMN_GAP: f64 = 64.0;
const CARD_GAP: f64 = 26.0;

/// A line of text on a card. The first is its header.
pub(super) struct Row<'a> {
    pub left: String,
    pub right: String,
    pub bold: bool,
    pub edge: Option<&'a Edge>,
}

/// A card in its place.
pub(super) struct Placed<'a> {
    pub card: &'a Card,
    pub rows: Vec<Row<'a>>,
    pub column: usize,
    pub x: f64,
    pub y: f64,
    pub width: f64,
}

impl Placed<'_> {
    pub fn height(&self) -> f64 {
        HEADER + ROW * (self.rows.len() - 1) as f64 + if self.rows.len() > 1 { 6.0 } else { 0.0 }
    }

    /// The height of the middle of a row.
    pub fn level(&self, row: usize) -> f64 {
        match row {
            0 => self.y + HEADER / 2.0,
            _ => self.y + HEADER + 3.0 + ROW * (row as f64 - 0.5),
        }
    }
}

/// `[card]`: its place, if it is drawn. The top left corner of them all is the origin.
pub(super) fn place(panel: &Panel) -> Vec<Option<Placed<'_>>> {
    let mut placed: Vec<Option<Placed>> = panel.cards.iter().map(|_| None).collect();
    let mut x = 0.0;
    for (column, members) in columns(panel).into_iter().enumerate() {
        let mut cards: Vec<(usize, Placed)> = Vec::new();
        for index in members {
            let (rows, y) = (rows(panel, index), pull(&placed, index));
            let letters = |row: &Row| row.left.chars().count() + row.right.chars().count() + 2;
            let width = 16.0 + LETTER * rows.iter().map(letters).max().unwrap_or(0) as f64;
            let card = &panel.cards[index];
            let card = Placed {
                card,
                rows,
                column,
                x,
                y,
                width,
            };
            cards.push((index, card));
        }
        stack(&mut cards);
        let width = cards.iter().map(|card| card.1.width).fold(0.0, f64::max);
        for (index, card) in cards {
            placed[index] = Some(Placed { width, ..card });
        }
        x += width + COLUMN_GAP;
    }
    let top = placed.iter().flatten().map(|p| p.y).fold(0.0, f64::min);
    placed.iter_mut().flatten().for_each(|card| card.y -= top);
    placed
}

/// The most visited cards, each one column after the first that leads to it, or later if that is full.
fn columns(panel: &Panel) -> Vec<Vec<usize>> {
    let cards = &panel.cards;
    let by_visits = |a: &usize, b: &usize| cards[*b].visits.total_cmp(&cards[*a].visits);
    let mut unplaced: Vec<usize> = (0..cards.len()).collect();
    unplaced.sort_by(by_visits);
    unplaced.truncate(MOST_CARDS);
    let height = ((1.5 * (unplaced.len() as f64).sqrt()) as usize).max(4);
    let mut reached: Vec<bool> = cards.iter().map(|card| card.start > 0.0).collect();
    let mut columns = Vec::new();
    while let Some(&first) = unplaced.first() {
        reached[first] |= !unplaced.iter().any(|&card| reached[card]);
        let ready = unplaced.iter().copied().filter(|&card| reached[card]);
        let column: Vec<usize> = ready.take(height).collect();
        unplaced.retain(|card| !column.contains(card));
        let edges = column.iter().flat_map(|&card| cards[card].edges());
        edges.for_each(|edge| reached[edge.target] = true);
        columns.push(column);
    }
    columns
}

/// The mean height of the rows placed so far that lead to `target`, weighted by their use.
fn pull(placed: &[Option<Placed>], target: usize) -> f64 {
    let (mut sum, mut total) = (0.0, f64::MIN_POSITIVE);
    for card in placed.iter().flatten() {
        for (index, row) in card.rows.iter().enumerate() {
            if let Some(edge) = row.edge.filter(|edge| edge.target == target) {
                sum += edge.flow * card.level(index);
                total += edge.flow;
            }
        }
    }
    sum / total
}

/// Puts the cards of a column below one another, in their order, centred on the height 0.
fn stack(cards: &mut [(usize, Placed)]) {
    cards.sort_by(|a, b| a.1.y.total_cmp(&b.1.y));
    let height: f64 = cards.iter().map(|card| card.1.height() + CARD_GAP).sum();
    let mut y = (CARD_GAP - height) / 2.0;
    for (_, card) in cards {
        card.y = y;
        y += card.height() + CARD_GAP;
    }
}

fn rows(panel: &Panel, index: usize) -> Vec<Row<'_>> {
    let card = &panel.cards[index];
    let plain = |left: String, right: String, bold| Row {
        left,
        right,
        bold,
        edge: None,
    };
    let title = match &card.actions[..] {
        [only] => format!("{}: {}", card.name, shorten(&only.label)),
        _ => format!("{}: one of", card.name),
    };
    let mut rows = vec![plain(title, percent(card.visits), true)];
    for action in &card.actions {
        if card.actions.len() > 1 {
            rows.push(plain(shorten(&action.label), String::new(), true));
        }
        let crowded = action.edges.len() > MOST_EDGES;
        let shown = action.edges.iter().take(MOST_EDGES - usize::from(crowded));
        rows.extend(shown.map(|edge| edge_row(panel, index, edge)));
        if crowded {
            let rest = format!("and {} rarer", action.edges.len() + 1 - MOST_EDGES);
            rows.push(plain(rest, String::new(), false));
        }
    }
    rows
}

fn edge_row<'a>(panel: &Panel, source: usize, edge: &'a Edge) -> Row<'a> {
    let mut right = match edge.target == source {
        true => "stay".to_owned(),
        false => format!("→ {}", panel.cards[edge.target].name),
    };
    if edge.probability < 1.0 {
        right = format!("({}) {right}", probability_text(edge.probability));
    }
    Row {
        left: shorten(&edge.observations),
        right,
        bold: false,
        edge: Some(edge),
    }
}

/// Cuts the middle out of a long text, which keeps a probability at its end.
fn shorten(text: &str) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= MOST_LETTERS {
        return text.to_owned();
    }
    let (start, end) = (&letters[..MOST_LETTERS - 10], &letters[letters.len() - 9..]);
    start.iter().chain(&['…']).chain(end).collect()
}
