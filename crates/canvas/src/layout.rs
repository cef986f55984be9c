//! Sizes notes for their text, and sets things out in rows so that none overlap.

use crate::item::{Node, Rect};

/// Between notes; wide enough for a connector's label.
pub(crate) const NOTE_GAP: i64 = 40;
/// Between frames; Obsidian draws a frame's label above it.
pub(crate) const FRAME_GAP: i64 = 120;
pub(crate) const PADDING: i64 = 30;
pub(crate) const NOTE_WIDTH: i64 = 300;
pub(crate) const EMPTY_FRAME: Rect = Rect { x: 0, y: 0, width: NOTE_WIDTH + 2 * PADDING, height: 140 };

const CHARACTER_WIDTH: i64 = 9;
const LINE_HEIGHT: i64 = 26;
const TEXT_MARGIN: i64 = 36;
/// A longer note scrolls.
const MAX_LINES: i64 = 60;

pub(crate) fn note_size(text: &str) -> Rect {
    let is_wide = text.len() > 400 || text.starts_with(['|', '`', '~']) && text.contains('\n');
    note_of_width(text, if is_wide { 2 * NOTE_WIDTH + NOTE_GAP } else { NOTE_WIDTH })
}

pub(crate) fn note_of_width(text: &str, width: i64) -> Rect {
    let columns = ((width - TEXT_MARGIN) / CHARACTER_WIDTH).max(1);
    // East Asian scripts and emoji, which begin about here, take two columns.
    let length = |line: &str| line.chars().map(|c| if c >= '\u{2e80}' { 2 } else { 1 }).sum::<i64>();
    let lines: i64 = text.lines().map(|line| 1 + length(line) / columns).sum();
    Rect { x: 0, y: 0, width, height: lines.clamp(1, MAX_LINES) * LINE_HEIGHT + TEXT_MARGIN }
}

/// Notes in rows, in reading order: a column while they are few, wider as they grow.
pub(crate) fn place_notes(notes: &[String]) -> (Vec<Rect>, Rect) {
    let per_row = (notes.len() / 2).isqrt().max(1);
    in_rows(notes.iter().map(|text| note_size(text)), per_row, NOTE_GAP)
}

/// Places rectangles left to right and then down from the origin. Also gives their bounds.
pub(crate) fn in_rows(sizes: impl Iterator<Item = Rect>, per_row: usize, gap: i64) -> (Vec<Rect>, Rect) {
    let mut bounds = Rect::default();
    let (mut x, mut y) = (0, 0);
    let place = |(index, size): (usize, Rect)| {
        if index > 0 && index % per_row == 0 {
            (x, y) = (0, bounds.height + gap);
        }
        let rect = Rect { x, y, ..size };
        x = rect.right() + gap;
        bounds.width = bounds.width.max(rect.right());
        bounds.height = bounds.height.max(rect.bottom());
        rect
    };
    (sizes.enumerate().map(place).collect(), bounds)
}

/// The corner at which something new clears everything on the board.
pub(crate) fn below(nodes: &[Node]) -> (i64, i64) {
    let left = nodes.iter().map(|node| node.rect().x).min();
    let bottom = nodes.iter().map(|node| node.rect().bottom() + FRAME_GAP).max();
    (left.unwrap_or(0), bottom.unwrap_or(0))
}
