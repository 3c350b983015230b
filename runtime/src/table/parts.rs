//! Reads a large file in parts, on all cores, and keeps only the values of each.
//!
//! A part knows nothing of the others. So if any has something to report, or they disagree on what
//! a column holds, the caller reads the file as a whole.

use super::column::Texts;
use super::layout::{Cells, Source};
use super::options::TableOptions;
use super::read::{decimal_mark, kept_as_text, names, padded_code};
use super::typing::{EXACT, Typed, Typist};
use crate::core::threads;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A part's cells then stay in a core's cache.
const PART_BYTES: usize = 1 << 18;

/// Each column's values, with its cells only if it is text.
type Columns = Vec<(Typed, Texts)>;

/// The names, the columns, and the notes on what is above the first row.
pub(super) fn read(
    source: &Source,
    options: &TableOptions,
) -> Option<(Vec<String>, Columns, Vec<String>)> {
    let sources = source.parts(PART_BYTES);
    let [head, _, ..] = &sources[..] else {
        return None;
    };
    let mut notes = Vec::new();
    let mut cells = head.cells(options, &mut notes).ok()?;
    let names = names(&mut cells, head, options, &mut notes);
    let is_text = kept_as_text(&names, options).ok()?;
    let decimal = decimal_mark(&cells, &is_text, head, options).ok()?;
    let typist = Typist { options, decimal };
    let mut columns = values(cells, &is_text, &typist)?;

    let mut parts: Vec<Option<Columns>> = sources[1..].iter().map(|_| None).collect();
    let has_failed = AtomicBool::new(false);
    let read_part = |part: &Source| {
        let cells = part.rows(names.len(), options).ok()?;
        let is_alike = decimal_mark(&cells, &is_text, part, options) == Ok(decimal);
        is_alike.then(|| values(cells, &is_text, &typist))?
    };
    threads::for_chunks(&mut parts, 1, &|index, slot| {
        if !has_failed.load(Relaxed) {
            slot[0] = read_part(&sources[1 + index]);
            has_failed.fetch_or(slot[0].is_none(), Relaxed);
        }
    });
    for part in parts {
        for ((typed, texts), (more, more_texts)) in columns.iter_mut().zip(part?) {
            *typed = joined(std::mem::replace(typed, Typed::Text), more)?;
            more_texts.iter().for_each(|cell| texts.push(cell));
        }
    }
    Some((names, columns, notes))
}

fn values(cells: Cells, is_text: &[bool], typist: &Typist) -> Option<Columns> {
    let column = |(texts, &is_text): (Texts, &bool)| match if is_text {
        Typed::Text
    } else {
        typist.column(&texts)
    } {
        Typed::Text => Some((Typed::Text, texts)),
        Typed::Whole(_) if padded_code(&texts).is_some() => None,
        Typed::Slip(..) | Typed::EitherOrder(_) => None,
        typed => Some((typed, Texts::default())),
    };
    cells
        .is_plain
        .then(|| cells.columns.into_iter().zip(is_text).map(column).collect())?
}

fn joined(first: Typed, second: Typed) -> Option<Typed> {
    fn both<T>(mut first: Vec<T>, second: Vec<T>) -> Vec<T> {
        first.extend(second);
        first
    }
    let floats = |typed| match typed {
        Typed::Whole(values) if values.iter().all(|value| value.unsigned_abs() < EXACT) => {
            Some((values.into_iter().map(|value| value as f64).collect(), None))
        }
        Typed::Floats(values, unit) => Some((values, unit)),
        _ => None,
    };
    Some(match (first, second) {
        (Typed::Text, Typed::Text) => Typed::Text,
        (Typed::Whole(first), Typed::Whole(second)) => Typed::Whole(both(first, second)),
        (Typed::Truths(first), Typed::Truths(second)) => Typed::Truths(both(first, second)),
        (Typed::Dates(first), Typed::Dates(second)) => Typed::Dates(both(first, second)),
        (first, second) => {
            let ((first, unit), (second, other)) = (floats(first)?, floats(second)?);
            (unit == other).then(|| Typed::Floats(both(first, second), unit))?
        }
    })
}
