//! Prints warnings, each once in a cell, so that a loop does not flood it.

use super::{interrupt, lock};
use std::panic::Location;
use std::sync::{Mutex, OnceLock};

/// The cell in hand, and the subjects that it has been warned of.
static SAID: Mutex<(u64, Vec<String>)> = Mutex::new((0, Vec::new()));
/// How a notebook shows a note with the user's line.
pub(crate) static SHOW_AT_LINE: OnceLock<fn(&str, &Location)> = OnceLock::new();

/// Prints `message`, unless this cell has had a warning on the same subject.
pub(crate) fn warn_once(subject: String, message: &str) {
    if is_news(subject) {
        eprintln!("{message}");
    }
}

/// As [`warn_once`], about the caller's line.
#[track_caller]
pub(crate) fn warn_at_line(message: &str) {
    let place = Location::caller();
    if is_news(format!("{place} {message}")) {
        match SHOW_AT_LINE.get() {
            Some(show) => show(message, place),
            None => eprintln!("warning: {message}\n  at {place}"),
        }
    }
}

fn is_news(subject: String) -> bool {
    let (cell, subjects) = &mut *lock(&SAID);
    if *cell != interrupt::cell_number() {
        *cell = interrupt::cell_number();
        subjects.clear();
    }
    let is_new = !subjects.contains(&subject);
    if is_new {
        subjects.push(subject);
    }
    is_new
}
