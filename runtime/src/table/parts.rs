//! Reads a large file in parts, on all cores, and keeps only the values of each.
//!
//! A part knows nothing of the others. So if any has something to report, or they disagree on what
//! a column holds, the caller reads the file as a whole.

use super::Table;
use super::column::{Column, Texts};
use super::layout::{Cells, Source};
use super::options::TableOptions;
use super::plain::{self, Columns};
use super::read::{decimal_mark, kept_as_text, names, unit_note};
use super::typing::{EXACT, Typed, Typist, is_padded_code};
use crate::array::Array;
use crate::core::scalar::Element;
use crate::core::threads;
use crate::devices::default_device;
use crate::files::text;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A part's cells then stay in a core's cache.
const PART_BYTES: usize = 1 << 18;

/// A table, and its notes.
type Noted = (Table, Vec<String>);

/// Reads a file of plain UTF-8, and never holds all of its text.
pub(super) fn of_file(path: &Path, options: &TableOptions) -> Option<Noted> {
    if options.encoding.is_some() || !options.skipped.is_empty() {
        return None;
    }
    let file = text::InParts::open(path, PART_BYTES)?;
    let start = file.part(0)?;
    let head = Source::new(start.trim_start_matches('\u{feff}'), options).ok()?;
    let part = |index| Some(Source::split_by(file.part(index)?.into(), head.separator));
    read(&head, file.count(), &part, options)
}

/// Reads text that had to be unpacked or changed first.
pub(super) fn of_text(source: &Source, options: &TableOptions) -> Option<Noted> {
    let texts = source.parts(PART_BYTES);
    let part = |index: usize| Some(source.with_text(texts.get(index)?));
    read(&part(0)?, texts.len(), &part, options)
}

/// There are `count` parts, of which `head` is the first.
fn read<'a>(
    head: &Source,
    count: usize,
    part: &(dyn Fn(usize) -> Option<Source<'a>> + Sync),
    options: &TableOptions,
) -> Option<Noted> {
    if count < 2 {
        return None;
    }
    let mut notes = Vec::new();
    let mut cells = head.cells(options, &mut notes).ok()?;
    let names = names(&mut cells, head, options, &mut notes);
    let is_text = kept_as_text(&names, options).ok()?;
    let (decimal, is_settled) = decimal_mark(&cells, &is_text, head, options).ok()?;
    let typist = Typist { options, decimal };
    let first = values(cells, &is_text, &typist)?;

    let with_care = |part: &Source| {
        let cells = part.rows(names.len(), options).ok()?;
        let (own, _) = decimal_mark(&cells, &is_text, part, options).ok()?;
        (own == decimal).then(|| values(cells, &is_text, &typist))?
    };
    let is_settled = is_settled || head.separator == ',';
    let read_part = |index: usize| {
        let part = part(index)?;
        let plainly = || plain::read(&part.text, part.delimiter, &first, &typist, is_settled);
        let may_be_plain = index + 1 < count;
        may_be_plain
            .then(plainly)
            .flatten()
            .or_else(|| with_care(&part))
    };
    let mut parts: Vec<Option<Columns>> = (1..count).map(|_| None).collect();
    let has_failed = AtomicBool::new(false);
    // The last comes first, since that is where a footer or a row of totals would be.
    threads::for_chunks(&mut parts, 1, &|index, slot| {
        if !has_failed.load(Relaxed) {
            slot[0] = read_part(count - 1 - index);
            has_failed.fetch_or(slot[0].is_none(), Relaxed);
        }
    });
    parts.push(Some(first));
    let mut parts: Vec<_> = parts
        .into_iter()
        .rev()
        .map(|part| Some(part?.into_iter()))
        .collect::<Option<_>>()?;
    let mut columns = Vec::new();
    for name in names {
        let (column, unit) = joined(parts.iter_mut().filter_map(Iterator::next).collect())?;
        notes.extend(unit_note(&name, unit));
        columns.push((name, column));
    }
    Some((Table { columns }, notes))
}

fn values(cells: Cells, is_text: &[bool], typist: &Typist) -> Option<Columns> {
    let column = |(texts, &is_text): (Texts, &bool)| {
        let typed = if is_text {
            Typed::Text
        } else {
            typist.column(&texts)
        };
        match typed {
            Typed::Text => Some((typed, texts)),
            Typed::Whole(_) if texts.iter().any(is_padded_code) => None,
            Typed::Slip(..) | Typed::EitherOrder(_) => None,
            _ => Some((typed, Texts::default())),
        }
    };
    cells
        .is_plain
        .then(|| cells.columns.into_iter().zip(is_text).map(column).collect())?
}

/// One column from its pieces, and the sign that was taken off its numbers.
fn joined(mut pieces: Vec<(Typed, Texts)>) -> Option<(Column, Option<char>)> {
    macro_rules! all {
        ($pattern:pat $(if $guard:expr)? => $values:ident) => {
            array(pieces.iter().map(|(typed, _)| match typed {
                $pattern $(if $guard)? => Some(&$values[..]),
                _ => None,
            }))?
        };
    }
    if pieces
        .iter()
        .any(|(typed, _)| matches!(typed, Typed::Floats(..)))
    {
        for (typed, _) in &mut pieces {
            if let Typed::Whole(values) = typed
                && values.iter().all(|value| value.unsigned_abs() < EXACT)
            {
                *typed = Typed::Floats(values.iter().map(|&value| value as f64).collect(), None);
            }
        }
    }
    Some(match pieces[0].0 {
        Typed::Whole(_) => (Column::Numbers(all!(Typed::Whole(values) => values)), None),
        Typed::Truths(_) => (Column::Numbers(all!(Typed::Truths(values) => values)), None),
        Typed::Dates(_) => (Column::Dates(all!(Typed::Dates(days) => days)), None),
        Typed::Floats(_, unit) => {
            let floats = all!(Typed::Floats(values, own) if *own == unit => values);
            (Column::Numbers(floats), unit)
        }
        _ => {
            let mut texts = Texts::default();
            for (typed, more) in pieces {
                matches!(typed, Typed::Text).then(|| texts.append(&more))?;
            }
            (Column::Text(Arc::new(texts)), None)
        }
    })
}

/// The pieces end to end, if all are there.
fn array<'a, T: Element + Send + Sync + 'a>(
    pieces: impl Iterator<Item = Option<&'a [T]>>,
) -> Option<Array> {
    let pieces: Vec<&[T]> = pieces.collect::<Option<_>>()?;
    let length = pieces.iter().map(|piece| piece.len()).sum();
    let mut host = Array::zeroed_on_host(&[length], T::DTYPE);
    let mut rest = host.as_slice_mut();
    let mut places: Vec<&mut [T]> = pieces
        .iter()
        .filter_map(|piece| rest.split_off_mut(..piece.len()))
        .collect();
    threads::for_chunks(&mut places, 1, &|index, place| {
        place[0].copy_from_slice(pieces[index])
    });
    Some(host.to(default_device()))
}
