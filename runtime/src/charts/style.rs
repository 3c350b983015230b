//! The fonts and text of charts.

use super::colours::INK;
use plotters::style::{FontStyle, IntoFont, TextStyle};

/// The width of an average character of a tick's label, in pixels.
pub(super) const CHARACTER_WIDTH: u32 = 7;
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

/// A user's text on one line of at most so many characters.
pub(super) fn shortened(text: &str, most: usize) -> String {
    let text = cuprite_doctor::text::printable(text).replace(['\n', '\t'], " ");
    if text.chars().count() > most {
        text.chars().take(most - 1).chain(['…']).collect()
    } else {
        text
    }
}
