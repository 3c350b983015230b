//! Tables of numbers in text: finds their layout, and reads and writes them.

use super::numbers::{self, Evidence};
use crate::dtype::with_type;
use crate::{Array, DType, Error, Scalar, default_device, interrupt};
use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

const MAX_BYTES: u64 = 4 << 30;
/// Stands for any run of blanks.
const BLANKS: char = ' ';

/// A line that is not empty or a comment, with its number in the file.
type Line<'a> = (usize, &'a str);

pub(super) fn load(path: &Path, marks: Option<(char, char)>) -> Result<Array, Error> {
    let read = || {
        let mut bytes = Vec::new();
        let file = std::fs::File::open(path).map_err(|error| error.to_string())?;
        if file
            .metadata()
            .is_ok_and(|metadata| metadata.len() > MAX_BYTES || !metadata.is_file())
        {
            return Err(
                "a table must be a regular file of at most 4 GiB; save more as .npy".into(),
            );
        }
        io::Read::read_to_end(&mut &file, &mut bytes).map_err(|error| error.to_string())?;
        if bytes.starts_with(b"PK\x03\x04")
            || bytes.starts_with(b"\xd0\xcf\x11\xe0")
            || bytes.starts_with(b"\x93NUMPY")
        {
            return Err(
                "this is not text: export a spreadsheet as CSV, and use load or load_npz for NumPy's files".into()
            );
        }
        parse(&decode(&bytes), marks)
    };
    let (shape, values) = read().map_err(|cause: String| Error::at(path, cause))?;
    Ok(Array::from_values(&shape, &values, default_device()))
}

/// Only UTF-16 needs real decoding: in other encodings, numbers are ASCII and headers are not read.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let wide = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &bytes
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(unit)
                .collect::<Vec<_>>(),
        )
        .into()
    };
    match bytes {
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => wide(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => wide(u16::from_be_bytes),
        _ => str::from_utf8(bytes).map_or_else(
            |_| {
                bytes
                    .strip_prefix(b"\xef\xbb\xbf")
                    .unwrap_or(bytes)
                    .iter()
                    .map(|&byte| char::from(byte))
                    .collect()
            },
            Cow::Borrowed,
        ),
    }
}

fn parse(text: &str, marks: Option<(char, char)>) -> Result<([usize; 2], Vec<f64>), String> {
    let text = text
        .trim_start_matches('\u{feff}')
        .trim_end_matches(['\u{1a}', '\0']);
    let has_content = |line: &str| {
        let start = line.trim_start_matches(|c: char| c.is_whitespace() || ",;|\"".contains(c));
        !start.is_empty()
            && (!line.trim_start_matches([' ', '"']).starts_with('#')
                || numbers::starts_with_error(start))
    };
    let lines: Vec<Line> = (1..)
        .zip(
            text.split(if text.contains('\n') { '\n' } else { '\r' })
                .map(|line| line.trim_end_matches('\r')),
        )
        .filter(|(_, line)| has_content(line))
        .collect();
    let separator = marks.map_or_else(|| separator(&lines), |(separator, _)| separator);
    if !separator.is_ascii() || marks.is_some_and(|(_, decimal)| !['.', ','].contains(&decimal)) {
        return Err(
            "the separator must be an ASCII character, and the decimal mark '.' or ','".into(),
        );
    }
    let first = lines
        .iter()
        .position(|(_, line)| is_data(&split(line, separator)))
        .ok_or_else(|| no_numbers(&lines, separator))?;
    let (header, rows) = (
        first
            .checked_sub(1)
            .map(|above| split(lines[above].1, separator)),
        &lines[first..],
    );

    // A first row with a slip in it looks like a heading such as `year,2020`, so the user is told.
    let is_doubtful = |cells: &&Vec<String>| {
        2 * cells.iter().filter(|cell| is_value(cell)).count() >= cells.len()
    };
    if header
        .as_ref()
        .filter(is_doubtful)
        .is_some_and(|cells| cells.len() == split(rows[0].1, separator).len())
    {
        eprintln!(
            "load_csv: line {} has both words and numbers, and was skipped as a heading.",
            lines[first - 1].0
        );
    }

    // Under one heading, `1,5` may be one number or two.
    if marks.is_none()
        && separator == ','
        && header.as_ref().is_some_and(|header| header.len() == 1)
        && rows.iter().all(|(_, line)| is_comma_decimal(line))
    {
        if rows.iter().all(|(_, line)| line.contains(',')) {
            let (number, line) = rows[0];
            return Err(format!(
                "line {number}: {line:?} may be two columns or a decimal comma; choose with load_csv_with(path, ',', '.') or load_csv_with(path, ';', ',')"
            ));
        }
        return parse(text, Some((';', ',')));
    }
    let decimal =
        marks.map_or_else(|| decimal_mark(rows, separator), |(_, decimal)| Ok(decimal))?;
    let mut width = split(rows[0].1, separator).len();
    // A separator at the end of every line makes no column, if the header names none there.
    let is_unnamed = header.is_some_and(|header| {
        header.len() > 1 && header.get(width - 1).is_none_or(String::is_empty)
    });
    let trailing = usize::from(
        is_unnamed
            && rows
                .iter()
                .all(|(_, line)| line.trim_end_matches(' ').ends_with(separator)),
    );
    width -= trailing;

    let mut values = Vec::new();
    for &(number, line) in rows {
        interrupt::check();
        let cells = split(line, separator);
        for (column, cell) in cells.iter().enumerate().take(width) {
            values.push(numbers::parse(cell, decimal).ok_or_else(|| {
                not_a_number(
                    number,
                    column,
                    cell,
                    &format!(" with the decimal mark '{decimal}'"),
                )
            })?);
        }
        if cells.len() != width + trailing {
            return Err(format!(
                "line {number} has {} cells, and line {} has {}",
                cells.len(),
                rows[0].0,
                width + trailing
            ));
        }
    }
    Ok(([rows.len(), width], values))
}

/// A row that starts with a number is data, so that a slip in it is reported and not skipped as a header.
fn is_data(cells: &[String]) -> bool {
    cells.iter().all(|cell| numbers::is_number(cell))
        || cells.len() > 1
            && (is_value(&cells[0]) || numbers::starts_with_error(&cells[0]))
            && 2 * cells.iter().filter(|cell| is_value(cell)).count() >= cells.len()
}

fn is_value(cell: &str) -> bool {
    numbers::parse(cell, '.').is_none_or(|value| !value.is_nan()) && numbers::is_number(cell)
}

fn is_comma_decimal(line: &str) -> bool {
    !line.contains(['.', ' ', '"'])
        && !line.ends_with(',')
        && !line.starts_with(',')
        && line.matches(',').count() <= 1
}

fn not_a_number(line: usize, column: usize, cell: &str, detail: &str) -> String {
    format!(
        "line {line}, column {}: {:?} is not a number{detail}",
        column + 1,
        cell.chars().take(60).collect::<String>()
    )
}

fn no_numbers(lines: &[Line], separator: char) -> String {
    let Some(&(number, line)) = lines.get(1).or(lines.first()) else {
        return "the file has no rows".into();
    };
    let cells = split(line, separator);
    let column = cells
        .iter()
        .position(|cell| !numbers::is_number(cell))
        .unwrap_or(0);
    not_a_number(
        number,
        column,
        cells.get(column).map_or("", String::as_str),
        ", and no row is all numbers",
    )
}

/// The first separator that splits most of a sample of lines into numbers.
fn separator(lines: &[Line]) -> char {
    let score = |separator: char| {
        let rows = lines
            .iter()
            .step_by(lines.len() / 200 + 1)
            .map(|(_, line)| split(line, separator))
            .filter(|cells| cells.len() > 1);
        rows.map(|cells| {
            cells.iter().filter(|cell| numbers::is_number(cell)).count() * 100 / cells.len()
        })
        .map(|share| if share == 100 { 400 } else { share })
        .sum::<usize>()
    };
    // Of equal scores the last wins.
    [BLANKS, '|', ',', '\t', ';']
        .into_iter()
        .max_by_key(|&separator| score(separator))
        .unwrap_or(',')
}

fn decimal_mark(rows: &[Line], separator: char) -> Result<char, String> {
    let mut doubtful = None;
    for &(number, line) in rows.iter().filter(|(_, line)| line.contains(['.', ','])) {
        for cell in split(line, separator)
            .into_iter()
            .filter(|cell| numbers::is_number(cell))
        {
            match numbers::evidence(&cell) {
                Evidence::Decimal(mark) => return Ok(mark),
                Evidence::Either(',') => doubtful = doubtful.or(Some((number, cell))),
                _ => {}
            }
        }
    }
    match (doubtful, separator) {
        (None, _) => Ok('.'),
        // Semicolons separate cells exactly where the comma is the decimal mark.
        (Some(_), ';') => Ok(','),
        (Some((number, cell)), separator) => Err(format!(
            "line {number}: the comma in {cell:?} may mark decimals or thousands; choose with load_csv_with(path, {separator:?}, ',') or load_csv_with(path, {separator:?}, '.')"
        )),
    }
}

/// A line's trimmed cells, without a comment at its end.
fn split(line: &str, separator: char) -> Vec<String> {
    let line = line
        .match_indices(" #")
        .find(|(at, _)| !line[*at..].starts_with(" #N") && !line[..*at].contains('"'))
        .map_or(line, |(at, _)| &line[..at]);
    let trimmed = |cell: &str| cell.trim().trim_matches('"').trim().to_owned();
    if separator == BLANKS {
        return line.split_ascii_whitespace().map(trimmed).collect();
    }
    if !line.contains('"') {
        return line.split(separator).map(trimmed).collect();
    }
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(separator as u8)
        .buffer_capacity(line.len())
        .from_reader(line.as_bytes());
    reader
        .records()
        .flatten()
        .next()
        .map_or_else(Vec::new, |record| record.iter().map(trimmed).collect())
}

pub(super) fn write(array: &Array, out: &mut dyn Write) -> io::Result<()> {
    if array.ndim() > 2 || array.dtype().real() != array.dtype() {
        return Err(io::Error::other(format!(
            "a table is a real vector or matrix, not {} of shape {:?}",
            array.dtype(),
            array.dims()
        )));
    }
    let columns = if array.ndim() == 2 {
        array.dims()[1]
    } else {
        1
    };
    with_type!(array.dtype(), T => array.to_vec::<T>().into_iter().enumerate().try_for_each(|(i, value)| {
        interrupt::check();
        let end = if (i + 1) % columns == 0 { '\n' } else { ',' };
        match Scalar::from(value) {
            Scalar::Float(value) if array.dtype() == DType::F32 => write!(out, "{:?}{end}", value as f32),
            Scalar::Float(value) => write!(out, "{value:?}{end}"),
            whole => write!(out, "{}{end}", whole.to::<i128>()),
        }
    }))
}
