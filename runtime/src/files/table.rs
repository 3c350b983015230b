//! Tables of numbers in text: finds their layout, and reads and writes them.

use super::numbers::{self, Marking};
use crate::array::Array;
use crate::core::dtype::{DType, with_type};
use crate::core::error::Error;
use crate::core::interrupt;
use crate::core::scalar::Scalar;
use crate::devices::default_device;
use std::io::{self, Write};
use std::path::Path;

/// Stands for any run of blanks.
const BLANKS: char = ' ';
const EMPTY_CELL: &str = "\"\"";
/// The lines that are looked at to find the separator.
const SAMPLE: usize = 200;

/// A line that is not empty or a comment, with its number in the file.
type Line<'a> = (usize, &'a str);

/// The separator and the decimal mark.
type Marks = (char, char);

/// A shape and the values in it.
type Matrix = ([usize; 2], Vec<f64>);

pub(super) fn load(path: &Path, marks: Option<Marks>) -> Result<Array, Error> {
    let (shape, values) = read(path, marks).map_err(|cause| Error::at(path, cause))?;
    Ok(Array::from_values(&shape, &values, default_device()))
}

fn read(path: &Path, marks: Option<Marks>) -> Result<Matrix, String> {
    let bytes = super::text::read(path)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    parse(&super::text::without_padding(&text)?, marks)
}

fn parse(text: &str, marks: Option<Marks>) -> Result<Matrix, String> {
    let mut lines = content_lines(text);
    let separator = marks.map_or_else(|| separator(&lines), |(separator, _)| separator);
    if !separator.is_ascii() || marks.is_some_and(|(_, decimal)| !['.', ','].contains(&decimal)) {
        return Err(
            "the separator must be an ASCII character, and the decimal mark '.' or ','".into(),
        );
    }
    // A spreadsheet writes an empty row so, and pandas an empty cell of a single column.
    if lines
        .last()
        .is_some_and(|(_, line)| line.contains(separator))
        || lines
            .first()
            .is_some_and(|(_, line)| line.contains(separator) && is_data(&split(line, separator)))
    {
        lines.retain(|(_, line)| *line != EMPTY_CELL);
    }
    let first = first_row(&lines, separator);
    let (above, rows) = lines.split_at(first.ok_or_else(|| no_numbers(&lines, separator))?);
    let header = above
        .last()
        .map_or_else(Vec::new, |(_, line)| split(line, separator));
    let cell_count = split(rows[0].1, separator).len();

    // A first row with a slip in it looks like a heading such as `year,2020`, so the user is told.
    if header.len() == cell_count && is_mostly_values(&header) {
        let (number, _) = above[above.len() - 1];
        eprintln!(
            "load_csv: line {number} has both words and numbers, and was skipped as a heading."
        );
    }

    // Under one heading, `1,5` may be one number or two.
    let is_one_column = marks.is_none() && separator == ',' && header.len() == 1;
    if is_one_column && rows.iter().all(|(_, line)| is_comma_decimal(line)) {
        if rows.iter().all(|(_, line)| line.contains(',')) {
            let (number, line) = rows[0];
            return Err(format!(
                "line {number}: {line:?} may be two columns or a decimal comma; choose with load_csv_with(path, ',', '.') or load_csv_with(path, ';', ',')"
            ));
        }
        return parse(text, Some((';', ',')));
    }
    let decimal = match marks {
        Some((_, decimal)) => decimal,
        None => decimal_mark(rows, separator)?,
    };

    // A separator at the end of every line makes no column, if the header names none there.
    let is_last_unnamed = cell_count > 1 && header.get(cell_count - 1).is_none_or(String::is_empty);
    let ends_with_separator = |(_, line): &Line| line.trim_end_matches(' ').ends_with(separator);
    let columns = cell_count - usize::from(is_last_unnamed && rows.iter().all(ends_with_separator));
    let values = read_rows(rows, (separator, decimal), cell_count, columns)?;
    Ok(([rows.len(), columns], values))
}

fn content_lines(text: &str) -> Vec<Line<'_>> {
    let has_content = |(_, line): &Line| {
        let start = line.trim_start_matches(|c: char| c.is_whitespace() || ",;|\"".contains(c));
        let is_comment = line.trim_start_matches([' ', '"']).starts_with('#')
            && !numbers::starts_with_error(start);
        !start.is_empty() && !is_comment || *line == EMPTY_CELL
    };
    let line_end = if text.contains('\n') { '\n' } else { '\r' };
    let lines = text.split(line_end).map(|line| line.trim_end_matches('\r'));
    (1..).zip(lines).filter(has_content).collect()
}

/// The index of the first line below the headings.
fn first_row(lines: &[Line], separator: char) -> Option<usize> {
    let cells = |index: usize| split(lines[index].1, separator);
    let is_heading =
        |index: usize| lines[index].1 == EMPTY_CELL && index == 0 || !is_data(&cells(index));
    let first = (0..lines.len()).find(|&index| !is_heading(index))?;
    let found = cells(first);
    // pandas heads a matrix with its columns' numbers, after an empty cell.
    let counts_up = (0..)
        .zip(&found[1.min(found.len())..])
        .all(|(number, cell): (usize, _)| *cell == number.to_string());
    if first == 0 && lines.len() > 1 && found.len() > 1 && found[0].is_empty() && counts_up {
        return Some(1);
    }
    // Below the first full heading, a row that starts with a number is data with slips in it.
    let heading = (0..first).find(|&index| cells(index).len() == found.len());
    let mut below = heading.map_or(first, |heading| heading + 1)..first;
    Some(
        below
            .find(|&index| cells(index).first().is_some_and(|cell| is_value(cell)))
            .unwrap_or(first),
    )
}

/// The first `columns` values of rows that have `cell_count` cells each.
fn read_rows(
    rows: &[Line],
    (separator, decimal): Marks,
    cell_count: usize,
    columns: usize,
) -> Result<Vec<f64>, String> {
    let mut values = Vec::new();
    for &(number, line) in rows {
        interrupt::check();
        let cells = split(line, separator);
        for (column, cell) in cells.iter().enumerate().take(columns) {
            let Some(value) = numbers::parse(cell, decimal) else {
                let detail = format!(" with the decimal mark '{decimal}'");
                return Err(not_a_number(number, column, cell, &detail));
            };
            values.push(value);
        }
        if cells.len() != cell_count {
            let (first, _) = rows[0];
            return Err(format!(
                "line {number} has {} cells, and line {first} has {cell_count}",
                cells.len()
            ));
        }
    }
    Ok(values)
}

/// A row that starts with a number is data, so that a slip in it is reported and not skipped as a
/// header.
fn is_data(cells: &[String]) -> bool {
    let starts_as_data = || is_value(&cells[0]) || numbers::starts_with_error(&cells[0]);
    let has_a_slip = cells.len() > 1 && starts_as_data() && is_mostly_values(cells);
    has_a_slip || cells.iter().all(|cell| numbers::is_number(cell))
}

fn is_mostly_values(cells: &[String]) -> bool {
    2 * cells.iter().filter(|cell| is_value(cell)).count() >= cells.len()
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
        ", and no row is all numbers; for columns of text or dates use load_table",
    )
}

/// The first separator that splits most of a sample of lines into numbers.
fn separator(lines: &[Line]) -> char {
    let score_row = |cells: Vec<String>| {
        const ALL_NUMBERS: usize = 400;
        let numbers = cells.iter().filter(|cell| numbers::is_number(cell)).count();
        match cells.len() {
            0 | 1 => 0,
            count if count == numbers => ALL_NUMBERS,
            count => 100 * numbers / count,
        }
    };
    let score = |separator: char| {
        let sample = lines.iter().step_by(lines.len() / SAMPLE + 1);
        sample
            .map(|(_, line)| score_row(split(line, separator)))
            .sum::<usize>()
    };
    // Of equal scores the last wins.
    [BLANKS, '|', ',', '\t', ';']
        .into_iter()
        .max_by_key(|&separator| score(separator))
        .unwrap_or(',')
}

fn decimal_mark(rows: &[Line], separator: char) -> Result<char, String> {
    let mut marks = Marking::default();
    for &(number, line) in rows {
        for (column, cell) in split(line, separator).iter().enumerate() {
            if let Some(mark) = marks.see(cell, column, number) {
                return Ok(mark);
            }
        }
    }
    marks.conclude(separator).map_err(|(number, problem)| {
        format!("line {number}: {problem}; choose with load_csv_with(path, {separator:?}, ',') or load_csv_with(path, {separator:?}, '.')")
    })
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
    if array.ndim() > 2 || !array.is_real() {
        return Err(io::Error::other(format!(
            "a table is a real vector or matrix, not {} of shape {:?}",
            array.dtype(),
            array.dims()
        )));
    }
    let array = array.widened();
    let columns = array.dims().get(1).copied().unwrap_or(1);
    let is_single = array.dtype() == DType::F32;
    let write_cell = |(index, value): (usize, Scalar)| {
        interrupt::check();
        let end = if (index + 1) % columns == 0 {
            '\n'
        } else {
            ','
        };
        match value {
            Scalar::Float(value) if is_single => write!(out, "{:?}{end}", value as f32),
            Scalar::Float(value) => write!(out, "{value:?}{end}"),
            whole => write!(out, "{}{end}", whole.to::<i128>()),
        }
    };
    with_type!(real: array.dtype(), T => {
        let values = array.to_vec::<T>().into_iter().map(Scalar::from);
        values.enumerate().try_for_each(write_cell)
    })
}
