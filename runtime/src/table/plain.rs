//! Reads rows straight into their columns' values, if they are as plain as most rows are.
//!
//! It gives up at whatever takes judgement. What it does read, `layout` and `typing` would read alike.

use super::column::Texts;
use super::dates;
use super::typing::{self, EXACT, Typed, Typist};
use memchr::{memchr2, memchr3};

/// Each column's values, with its cells only if it is text.
pub(super) type Columns = Vec<(Typed, Texts)>;

/// What is left of the text.
struct Rest<'a> {
    text: &'a str,
    delimiter: u8,
}

/// The rows of `text`, if each column holds what it does in `like`. Floats count as plain only if
/// the decimal mark `is_settled`.
pub(super) fn read(
    text: &str,
    delimiter: u8,
    like: &Columns,
    typist: &Typist,
    is_settled: bool,
) -> Option<Columns> {
    // There is room for a few more rows than the part that `like` is from has.
    fn room<T>(like: &[T]) -> Vec<T> {
        Vec::with_capacity(like.len() + like.len() / 16)
    }
    let empty = |(typed, _): &(Typed, Texts)| {
        let typed = match typed {
            Typed::Whole(like) => Typed::Whole(room(like)),
            Typed::Floats(like, None) if is_settled => Typed::Floats(room(like), None),
            Typed::Truths(like) => Typed::Truths(room(like)),
            Typed::Dates(like) => Typed::Dates(room(like)),
            Typed::Text => Typed::Text,
            _ => return None,
        };
        Some((typed, Texts::default()))
    };
    let mut columns: Columns = like.iter().map(empty).collect::<Option<_>>()?;
    let reads_in_place =
        typist.decimal == '.' && typist.options.missing.is_empty() && b",;\t|".contains(&delimiter);
    let mut rest = Rest { text, delimiter };
    while rest.start_row() {
        let mut is_filled = false;
        for (index, (typed, texts)) in columns.iter_mut().enumerate() {
            if index > 0 {
                rest.pass_delimiter()?;
            }
            if let Typed::Floats(values, _) = typed
                && reads_in_place
                && let Some(value) = rest.float()
            {
                values.push(value);
                is_filled = true;
                continue;
            }
            let cell = rest.cell()?;
            if index == 0 && cell.starts_with('#') {
                return None;
            }
            is_filled |= !cell.is_empty();
            push(cell, typed, texts, typist)?;
        }
        while rest.pass_delimiter().is_some() {}
        if !is_filled || !matches!(rest.text.as_bytes(), [] | [b'\n' | b'\r', ..]) {
            return None;
        }
    }
    Some(columns)
}

#[inline]
fn push(cell: &str, typed: &mut Typed, texts: &mut Texts, typist: &Typist) -> Option<()> {
    let given = || Some(cell).filter(|cell| !typist.is_named_missing(cell));
    let missing = || typist.is_missing(cell).then_some(f64::NAN);
    match typed {
        Typed::Whole(values) if !typing::is_padded_code(cell) => {
            values.push(given()?.parse().ok()?)
        }
        Typed::Floats(values, _) => {
            let number = given().and_then(|cell| typist.number(cell));
            values.push(match number {
                Some((value, None)) if is_exact(value) => value,
                Some(_) => return None,
                None => missing()?,
            });
        }
        Typed::Truths(values) => values.push(typing::truth(given()?)?),
        Typed::Dates(days) => days.push(given().and_then(dates::read_iso).or_else(missing)?),
        Typed::Text => texts.push(cell),
        _ => return None,
    }
    Some(())
}

/// A larger number may be a name, which rounding would change.
fn is_exact(value: f64) -> bool {
    value.is_nan() || value.abs() < EXACT as f64
}

impl<'a> Rest<'a> {
    /// Skips the ends of lines. Returns whether a row follows.
    fn start_row(&mut self) -> bool {
        while let [b'\n' | b'\r', ..] = self.text.as_bytes() {
            self.text = &self.text[1..];
        }
        !self.text.is_empty()
    }

    #[inline]
    fn pass_delimiter(&mut self) -> Option<()> {
        (self.text.as_bytes().first() == Some(&self.delimiter)).then(|| self.text = &self.text[1..])
    }

    /// Takes a cell that is a number and nothing else, without looking for its end first.
    #[inline]
    fn float(&mut self) -> Option<f64> {
        let (value, length) = fast_float2::parse_partial(self.text).ok()?;
        let (cell, rest) = self.text.split_at_checked(length)?;
        let ends = |next| matches!(next, b'\n' | b'\r') || next == self.delimiter;
        let is_plain = is_exact(value) || cell.contains(['.', 'e', 'E', 'i', 'I']);
        (is_plain && rest.bytes().next().is_none_or(ends)).then(|| {
            self.text = rest;
            value
        })
    }

    /// Takes a cell. After a quoted one, the caller finds out whether it has really ended.
    #[inline]
    fn cell(&mut self) -> Option<&'a str> {
        let cell;
        (cell, self.text) = match self.text.strip_prefix('"') {
            Some(quoted) => {
                let (cell, rest) = quoted.split_at(memchr2(b'"', b'\n', quoted.as_bytes())?);
                (cell, rest.strip_prefix('"')?)
            }
            None => {
                let end = memchr3(self.delimiter, b'\n', b'\r', self.text.as_bytes());
                self.text.split_at(end.unwrap_or(self.text.len()))
            }
        };
        Some(cell.trim())
    }
}
