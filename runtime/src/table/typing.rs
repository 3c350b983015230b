//! Works out what a column of cells holds.

use super::column::{Texts, is_missing_text};
use super::dates::{FORMATS, Format, Order};
use super::options::TableOptions;
use crate::files::numbers;
use std::borrow::Cow;

/// More that stand for a missing value, among numbers, dates or truth values.
const MISSING: [&str; 9] = ["-", "--", "–", "—", "?", ".", "..", "NaT", "nan"];
const TRUTHS: [(&str, bool); 6] = [
    ("true", true),
    ("false", false),
    ("wahr", true),
    ("falsch", false),
    ("vrai", true),
    ("faux", false),
];
const UNITS: [char; 5] = ['$', '€', '£', '¥', '%'];
/// `F64` has every whole number up to here.
pub(super) const EXACT: u64 = 1 << 53;
/// The cells that decide what a column is meant to hold.
const SAMPLE: usize = 200;

pub(super) enum Typed {
    Whole(Vec<i64>),
    /// With the sign, such as `%`, that was taken off them.
    Floats(Vec<f64>, Option<char>),
    Truths(Vec<bool>),
    Dates(Vec<f64>),
    Text,
    /// Text, only because of the cell in this row, which is not what is named.
    Slip(usize, &'static str),
    /// Dates whose day and month could be exchanged, as in this row.
    EitherOrder(usize),
}

pub(super) struct Typist<'a> {
    pub options: &'a TableOptions,
    pub decimal: char,
}

impl Typist<'_> {
    pub fn column(&self, cells: &Texts) -> Typed {
        let sample = self.sample(cells);
        let is_mostly = |fits: &dyn Fn(&str) -> bool| {
            2 * sample.iter().filter(|cell| fits(cell)).count() >= sample.len()
        };
        if is_mostly(&|cell| self.number(cell).is_some()) {
            self.numbers(cells)
        } else if is_mostly(&|cell| truth(cell).is_some()) {
            match self.each(cells, |cell| truth(cell).map(f64::from)) {
                Ok(values) if values.iter().any(|value| value.is_nan()) => {
                    Typed::Floats(values, None)
                }
                Ok(values) => Typed::Truths(values.iter().map(|&value| value == 1.0).collect()),
                Err(row) => Typed::Slip(row, "true or false"),
            }
        } else if is_mostly(&is_date) {
            self.dates(cells, &sample)
        } else {
            Typed::Text
        }
    }

    /// Some cells from all over a column that are not missing.
    pub fn sample<'t>(&self, cells: &'t Texts) -> Vec<&'t str> {
        let spread = |step: usize| {
            (0..cells.len())
                .step_by(step)
                .map(|row| cells.get(row))
                .filter(|cell| !self.is_missing(cell))
                .take(SAMPLE)
                .collect::<Vec<_>>()
        };
        let sample = spread(cells.len() / SAMPLE + 1);
        if sample.len() < SAMPLE / 10 {
            spread(1)
        } else {
            sample
        }
    }

    pub fn is_missing(&self, cell: &str) -> bool {
        is_missing_text(cell)
            || MISSING.contains(&cell)
            || self.is_named_missing(cell)
            || numbers::is_missing(cell)
    }

    pub fn is_named_missing(&self, cell: &str) -> bool {
        self.options.missing.iter().any(|word| word == cell)
    }

    /// The value of each cell, NaN for a missing one, or the first row that has none.
    #[inline]
    fn each(
        &self,
        cells: &Texts,
        mut value: impl FnMut(&str) -> Option<f64>,
    ) -> Result<Vec<f64>, usize> {
        let mut values = Vec::with_capacity(cells.len());
        for (row, cell) in cells.iter().enumerate() {
            let found = if self.is_named_missing(cell) {
                None
            } else {
                value(cell)
            };
            values.push(
                found
                    .or_else(|| self.is_missing(cell).then_some(f64::NAN))
                    .ok_or(row)?,
            );
        }
        Ok(values)
    }

    fn numbers(&self, cells: &Texts) -> Typed {
        let whole = |cell: &str| {
            cell.parse::<i64>()
                .ok()
                .filter(|_| !self.is_named_missing(cell))
        };
        if let Some(values) = cells
            .iter()
            .map(whole)
            .collect::<Option<Vec<i64>>>()
            .filter(|values| !values.is_empty())
        {
            return Typed::Whole(values);
        }
        let (mut unit, mut has_inexact, mut are_whole) = (None, false, true);
        let values = self.each(cells, |cell| {
            let (value, own) = self.number(cell)?;
            are_whole = are_whole
                && (value.is_nan()
                    || cell
                        .trim_start_matches('-')
                        .bytes()
                        .all(|byte| byte.is_ascii_digit()));
            has_inexact |= value.abs() >= EXACT as f64;
            // Dollars and euros cannot be added.
            own.is_none_or(|own| *unit.get_or_insert(own) == own)
                .then_some(value)
        });
        match values {
            // Such long numbers are names, and rounding would merge them.
            Ok(values) if has_inexact && are_whole => Typed::Slip(
                values
                    .iter()
                    .position(|value| value.abs() >= EXACT as f64)
                    .unwrap_or(0),
                "a number that F64 holds exactly",
            ),
            // They are whole numbers but for their thousands separators.
            Ok(values)
                if !has_inexact
                    && unit.is_none()
                    && !values.is_empty()
                    && values.iter().all(|value| value.fract() == 0.0)
                    && !cells
                        .iter()
                        .any(|cell| cell.contains([self.decimal, 'e', 'E'])) =>
            {
                Typed::Whole(values.iter().map(|&value| value as i64).collect())
            }
            Ok(values) => Typed::Floats(values, unit),
            Err(row) => Typed::Slip(row, "a number"),
        }
    }

    /// A cell's value, and the sign of its unit if it has one.
    #[inline]
    pub fn number(&self, cell: &str) -> Option<(f64, Option<char>)> {
        if let Some(value) = numbers::parse(cell, self.decimal) {
            return Some((value, None));
        }
        let (bare, unit) = without_unit(cell);
        let value = numbers::parse(&bare, self.decimal).filter(|value| !value.is_nan())?;
        Some((value, unit))
    }

    fn dates(&self, cells: &Texts, sample: &[&str]) -> Typed {
        let is_allowed = |format: &&Format| match (format.order, self.options.day_first) {
            (Order::Plain, _) | (_, None) => true,
            (order, Some(day_first)) => day_first == (order == Order::DayFirst),
        };
        let formats: Vec<&Format> = FORMATS
            .iter()
            .filter(is_allowed)
            .filter(|format| sample.iter().any(|cell| format.read(cell).is_some()))
            .collect();
        let read = |order: Order| {
            let of_order: Vec<_> = formats
                .iter()
                .filter(|format| [Order::Plain, order].contains(&format.order))
                .collect();
            self.each(cells, |cell| {
                of_order.iter().find_map(|format| format.read(cell))
            })
        };
        if formats.iter().all(|format| format.order == Order::Plain) {
            return read(Order::Plain).map_or_else(|row| Typed::Slip(row, "a date"), Typed::Dates);
        }
        match [Order::DayFirst, Order::MonthFirst].map(read) {
            [Ok(first), Ok(second)] => match first
                .iter()
                .zip(&second)
                .position(|(a, b)| a.total_cmp(b).is_ne())
            {
                Some(row) => Typed::EitherOrder(row),
                None => Typed::Dates(first),
            },
            [Ok(days), _] | [_, Ok(days)] => Typed::Dates(days),
            [Err(first), Err(second)] => {
                Typed::Slip(first.max(second), "a date like those above it")
            }
        }
    }
}

/// The cell without the first sign of a unit, and that sign. An accountant's brackets or late minus become a plain one.
pub(super) fn without_unit(cell: &str) -> (Cow<'_, str>, Option<char>) {
    let unit = cell.chars().find(|sign| UNITS.contains(sign));
    let bare: Cow<str> = unit.map_or(cell.into(), |sign| {
        cell.replacen(sign, "", 1).trim().to_owned().into()
    });
    let in_brackets = bare
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    match in_brackets.or(bare.strip_suffix('-')) {
        Some(size) if size.starts_with(|first: char| first.is_ascii_digit()) => {
            (format!("-{size}").into(), unit)
        }
        _ => (bare, unit),
    }
}

/// Whether a cell is a number with either decimal mark, a date or a truth value.
pub(super) fn is_value(cell: &str) -> bool {
    is_number(cell) || is_date(cell) || truth(cell).is_some()
}

pub(super) fn is_number(cell: &str) -> bool {
    let bare = without_unit(cell).0;
    numbers::is_number(&bare) && !numbers::is_missing(&bare)
}

fn is_date(cell: &str) -> bool {
    cell.contains(|character: char| character.is_ascii_digit())
        && FORMATS.iter().any(|format| format.read(cell).is_some())
}

/// Whether a whole number has zeros in front, and is so wide that it is likely a code.
pub(super) fn is_padded_code(cell: &str) -> bool {
    const CODE_WIDTH: usize = 3;
    cell.len() >= CODE_WIDTH && cell.starts_with('0')
}

pub(super) fn truth(cell: &str) -> Option<bool> {
    Some(
        TRUTHS
            .iter()
            .find(|(word, _)| word.eq_ignore_ascii_case(cell))?
            .1,
    )
}
