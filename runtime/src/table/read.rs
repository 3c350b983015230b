//! Loads a table, and says what it had to assume.

use super::Table;
use super::column::{Column, Texts};
use super::layout::{Cells, Source, quoted};
use super::options::{TableOptions, usage};
use super::parts;
use super::typing::{self, Typed, Typist};
use crate::array::Array;
use crate::core::error::Error;
use crate::core::scalar::Element;
use crate::core::threads;
use crate::devices::default_device;
use crate::files::{numbers::Marking, text};
use encoding_rs::Encoding;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

/// More notes than this would be skipped by their reader.
const MOST_NOTES: usize = 12;

/// Loads named columns from a CSV file or its like, packed by gzip or not. It works out the separator, the decimal mark, the
/// header and what each column holds, and prints a note for anything that it skips or assumes.
///
/// ```
/// # use cuprite::prelude::*;
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("birds.csv");
/// std::fs::write(&path, "kind;mass\nwren;9,5\nrobin;NA\n").unwrap();
/// let t = load_table(&path).unwrap();
/// assert_eq!(t["mass"].nanmean().item::<f64>(), 9.5);
/// ```
///
/// # Errors
/// If a row does not fit or a value is ambiguous. The message has the line, and the option that settles it.
pub fn load_table(path: impl AsRef<Path>) -> Result<Table, Error> {
    load_table_with(path, TableOptions::new())
}

/// As [`load_table`], with some things settled.
///
/// ```
/// # use cuprite::prelude::*;
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("days.csv");
/// std::fs::write(&path, "day\n02/01/1970\n").unwrap();
/// let t = load_table_with(&path, TableOptions::new().day_first(true)).unwrap();
/// assert_eq!(t["day"].item::<f64>(), 1.0);
/// ```
///
/// # Errors
/// As for [`load_table`].
pub fn load_table_with(path: impl AsRef<Path>, options: TableOptions) -> Result<Table, Error> {
    load(path.as_ref(), &options)
}

fn load(path: &Path, options: &TableOptions) -> Result<Table, Error> {
    let mut notes = Vec::new();
    let table = read(path, options, &mut notes).map_err(|problem| Error::at(path, problem))?;
    if notes.len() > MOST_NOTES {
        let more = notes.drain(MOST_NOTES..).count();
        notes.push(format!("there are {more} more such notes"));
    }
    // In one write, so that a cell's own output does not cut a line in two.
    let lines: String = notes
        .iter()
        .map(|note| format!("load_table: {note}.\n"))
        .collect();
    eprint!("{lines}");
    Ok(table)
}

fn read(path: &Path, options: &TableOptions, notes: &mut Vec<String>) -> Result<Table, String> {
    let keeping_notes = |(table, own), notes: &mut Vec<String>| {
        notes.extend::<Vec<String>>(own);
        table
    };
    if let Some(read) = parts::of_file(path, options) {
        return Ok(keeping_notes(read, notes));
    }
    let name = options.encoding.as_deref().unwrap_or("utf-8");
    let encoding = Encoding::for_label(name.as_bytes())
        .ok_or_else(|| format!("there is no encoding {name:?}"))?;
    let bytes = text::read(path)?;
    let (decoded, _, has_errors) = encoding.decode(&bytes);
    let decoded = text::without_padding(&decoded)?;
    if has_errors && let Some(at) = decoded.find(char::REPLACEMENT_CHARACTER) {
        let line = decoded[..at].matches('\n').count() + 1;
        notes.push(format!(
            "line {line} is not {name}, so some letters are lost. Name the encoding, as in {}",
            usage("encoding(\"windows-1252\")")
        ));
    }
    let source = Source::new(&decoded, options)?;
    if let Some(read) = parts::of_text(&source, options) {
        return Ok(keeping_notes(read, notes));
    }
    let mut cells = source.cells(options, notes)?;
    let names = names(&mut cells, &source, options, notes);
    let is_text = kept_as_text(&names, options)?;
    let typist = Typist {
        options,
        decimal: decimal_mark(&cells, &is_text, &source, options)?.0,
    };
    let mut typed: Vec<Typed> = names.iter().map(|_| Typed::Text).collect();
    threads::for_chunks(&mut typed, 1, &|index, slot| {
        if !is_text[index] {
            slot[0] = typist.column(&cells.columns[index]);
        }
    });
    let mut columns = Vec::new();
    for ((name, typed), texts) in names.into_iter().zip(typed).zip(cells.columns) {
        let column = column(
            &name,
            typed,
            texts,
            &|row| source.line(cells.starts[row]),
            notes,
        )?;
        columns.push((name, column));
    }
    Ok(Table { columns })
}

pub(super) fn kept_as_text(names: &[String], options: &TableOptions) -> Result<Vec<bool>, String> {
    match options.text.iter().find(|name| !names.contains(name)) {
        Some(unknown) => Err(format!(
            "there is no column {unknown:?} to keep as text; there are {names:?}"
        )),
        None => Ok(names
            .iter()
            .map(|name| options.text.contains(name))
            .collect()),
    }
}

pub(super) fn unit_note(name: &str, unit: Option<char>) -> Option<String> {
    unit.map(|sign| {
        format!(
            "the column {} is read without its {sign} signs",
            quoted(name)
        )
    })
}

/// A name for each column, no two alike. If the first row has none, it becomes data.
pub(super) fn names(
    cells: &mut Cells,
    source: &Source,
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Vec<String> {
    let line = source.line(cells.first_start);
    let has_header = options.header.unwrap_or_else(|| {
        let (has_header, is_sure) = judge_header(cells, &Typist { options, decimal: '.' });
        if !has_header {
            notes.push(format!("line {line} looks like data, so the columns are named \"0\", \"1\" and so on. If it has their names, use {}", usage("header(true)")));
        } else if !is_sure {
            notes.push(format!("line {line} is taken for the names, though it has numbers. If it is data, use {}", usage("header(false)")));
        }
        has_header
    });
    if !has_header {
        cells.take_first_as_data();
    }
    let mut taken = BTreeSet::new();
    let name = |index: usize| {
        let given = cells.first.get(index).map(|name| {
            if index == 0 {
                name.trim_start_matches("# ")
            } else {
                name
            }
        });
        let given = given
            .filter(|name| !name.is_empty())
            .map_or(index.to_string(), String::from);
        let mut free =
            std::iter::once(given.clone()).chain((1..).map(|copy| format!("{given}.{copy}")));
        let name = free
            .find(|name| !taken.contains(name))
            .expect("there is no end of names");
        if name != given {
            notes.push(format!(
                "two columns are named {}, so the later one is {}",
                quoted(&given),
                quoted(&name)
            ));
        }
        taken.insert(name.clone());
        name
    };
    (0..cells.columns.len()).map(name).collect()
}

/// Whether the first row has the names, and whether that is beyond doubt.
fn judge_header(cells: &Cells, typist: &Typist) -> (bool, bool) {
    let has_values = |column: &Texts| {
        let sample = typist.sample(column);
        2 * sample.iter().filter(|cell| typing::is_value(cell)).count() > sample.len()
    };
    let above_values = cells
        .first
        .iter()
        .zip(&cells.columns)
        .filter(|(cell, column)| !typist.is_missing(cell) && has_values(column));
    let (values, words): (Vec<&String>, Vec<&String>) = above_values
        .map(|(cell, _)| cell)
        .partition(|cell| typing::is_value(cell));
    if values.is_empty() {
        return (true, true);
    }
    // Years, days or the numbers that pandas gives head the columns of a wide table, after a corner that is no value.
    let numbers: Option<Vec<f64>> = values.iter().map(|cell| cell.parse().ok()).collect();
    let counts_up = numbers.is_some_and(|numbers| {
        numbers.iter().all(|number| number.fract() == 0.0)
            && numbers.is_sorted_by(|a, b| a < b)
            && (numbers[0] == 0.0 || (1500.0..2200.0).contains(&numbers[0]))
    });
    let corner = &cells.first[0];
    let is_wide = counts_up && (corner.is_empty() || values.len() > 1 && !typing::is_value(corner));
    let names_a_column = !words.is_empty() && (words.len() >= values.len() || words[0] == corner);
    (is_wide || names_a_column, is_wide && corner.is_empty())
}

/// The mark, and whether an option or a cell has settled it.
pub(super) fn decimal_mark(
    cells: &Cells,
    is_text: &[bool],
    source: &Source,
    options: &TableOptions,
) -> Result<(char, bool), String> {
    match options.decimal {
        Some(mark @ ('.' | ',')) => return Ok((mark, true)),
        Some(other) => {
            return Err(format!(
                "the decimal mark must be '.' or ',', not {other:?}"
            ));
        }
        None => {}
    }
    let typist = Typist {
        options,
        decimal: '.',
    };
    let mut marks = Marking::default();
    for (index, column) in cells
        .columns
        .iter()
        .enumerate()
        .filter(|(index, _)| !is_text[*index])
    {
        let sample = typist.sample(column);
        if 2 * sample.iter().filter(|cell| typing::is_number(cell)).count() < sample.len() {
            continue;
        }
        for (row, cell) in column.iter().enumerate() {
            let bare = if cell.bytes().all(|byte| byte.is_ascii_digit()) {
                cell.into()
            } else {
                typing::without_unit(cell).0
            };
            if let Some(mark) = marks.see(&bare, index, row) {
                return Ok((mark, true));
            }
        }
    }
    marks
        .conclude(source.separator)
        .map(|mark| (mark, false))
        .map_err(|(row, problem)| {
            format!(
                "line {}: {problem}; name the decimal mark with {} or .decimal('.')",
                source.line(cells.starts[row]),
                usage("decimal(',')")
            )
        })
}

fn column(
    name: &str,
    typed: Typed,
    mut texts: Texts,
    line_of: &dyn Fn(usize) -> usize,
    notes: &mut Vec<String>,
) -> Result<Column, String> {
    fn array<T: Element>(values: &[T]) -> Array {
        Array::from_values(&[values.len()], values, default_device())
    }
    let given = name;
    let name = quoted(name);
    Ok(match typed {
        Typed::Whole(values) => {
            if let Some(row) = texts.iter().position(typing::is_padded_code) {
                let keep = usage(&format!("text([{name}])"));
                notes.push(format!(
                    "{} on line {} is read as a number. To keep its zeros, use {keep}",
                    quoted(texts.get(row)),
                    line_of(row)
                ));
            }
            Column::Numbers(array(&values))
        }
        Typed::Floats(values, unit) => {
            notes.extend(unit_note(given, unit));
            Column::Numbers(array(&values))
        }
        Typed::Truths(values) => Column::Numbers(array(&values)),
        Typed::Dates(days) => Column::Dates(array(&days)),
        Typed::Text => Column::Text(Arc::new(texts)),
        Typed::Slip(row, wanted) => {
            let (cell, line) = (quoted(texts.get(row)), line_of(row));
            let slip = format!(
                "the column {name} is text, because {cell} on line {line} is not {wanted}. Take that as missing with {}, or leave the line out with .skip([{line}])",
                usage(&format!("missing([{cell}])"))
            );
            notes.push(slip.clone());
            texts.slip = Some(slip);
            Column::Text(Arc::new(texts))
        }
        Typed::EitherOrder(row) => {
            let choose = usage("day_first(true)");
            return Err(format!(
                "line {}: {} may have the day or the month first; choose with {choose} or .day_first(false)",
                line_of(row),
                quoted(texts.get(row))
            ));
        }
    })
}
