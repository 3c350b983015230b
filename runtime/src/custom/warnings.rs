//! Prints warnings about kernels, each once in a cell, so that a loop of launches does not flood it.

use crate::core::{interrupt, lock};
use std::sync::Mutex;

/// The cell in hand, and the subjects that it has been warned of.
static SAID: Mutex<(u64, Vec<String>)> = Mutex::new((0, Vec::new()));

/// Prints `message`, unless this cell has had a warning on the same subject.
pub(super) fn warn_once(subject: String, message: &str) {
    let (cell, subjects) = &mut *lock(&SAID);
    if *cell != interrupt::cell_number() {
        *cell = interrupt::cell_number();
        subjects.clear();
    }
    if !subjects.contains(&subject) {
        subjects.push(subject);
        eprintln!("{message}");
    }
}
