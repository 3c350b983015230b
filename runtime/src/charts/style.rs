//! The fonts and text of charts.

use super::colours::INK;
use plotters::style::{FontStyle, IntoFont, TextStyle};

const MOST_CHARACTERS: usize = 1000;
pub(super) const TITLE_SIZE: u32 = 19;
pub(super) const NAME_SIZE: u32 = 16;
pub(super) const LABEL_SIZE: u32 = 15;

/// The names that our charts and users' own plotters code ask for.
const FONT_NAMES: [&str; 11] = [
    "sans-serif",
    "serif",
    "monospace",
    "sans",
    "Sans",
    "Arial",
    "arial",
    "Helvetica",
    "Verdana",
    "DejaVu Sans",
    "Times New Roman",
];

/// Gives plotters a font to measure and to draw bitmaps with.
pub(crate) fn register_fonts() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        for name in FONT_NAMES {
            let font = epaint_default_fonts::UBUNTU_LIGHT;
            let _ = plotters::style::register_font(name, FontStyle::Normal, font);
        }
    });
}

pub(super) fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK)
}

/// The pixels that some text takes. The viewer chooses the font, so this is on the wide side.
pub(super) fn width(text: &str, size: u32) -> u32 {
    /// Of an average character, as a share of plotters' size.
    const SHARE: f64 = 0.47;
    let units: u32 = text
        .chars()
        .map(|character| if character >= '\u{2e80}' { 2 } else { 1 })
        .sum();
    (f64::from(units * size) * SHARE).ceil() as u32
}

/// A user's text on one line of at most so many pixels.
pub(super) fn fitted(text: &str, size: u32, room: u32) -> String {
    let text: String = text.chars().take(MOST_CHARACTERS).collect();
    let mut text = cuprite_doctor::text::printable(&text).replace(['\n', '\t'], " ");
    if width(&text, size) > room {
        text.truncate(fitting(&text, size, room.saturating_sub(width("…", size))));
        text.push('…');
    }
    text
}

/// A user's text on at most so many lines, broken between words where it can be.
pub(super) fn wrapped(text: &str, size: u32, room: u32, most_lines: usize) -> Vec<String> {
    let mut lines = Vec::new();
    let mut rest = text[..text.floor_char_boundary(MOST_CHARACTERS)].trim();
    while !rest.is_empty() {
        let fits = fitting(rest, size, room).max(rest.ceil_char_boundary(1));
        let between_words = rest[..rest.ceil_char_boundary(fits + 1)]
            .rfind(' ')
            .filter(|_| fits < rest.len());
        let end = match rest[..fits].find('\n') {
            _ if lines.len() + 1 == most_lines => rest.len(),
            newline => newline.or(between_words).unwrap_or(fits),
        };
        lines.push(fitted(&rest[..end], size, room));
        rest = rest[end..].trim_start();
    }
    lines
}

/// The bytes at the start of some text that fit in so many pixels.
fn fitting(text: &str, size: u32, room: u32) -> usize {
    let ends = text
        .char_indices()
        .map(|(start, character)| start + character.len_utf8());
    ends.take_while(|&end| width(&text[..end], size) <= room)
        .last()
        .unwrap_or(0)
}
