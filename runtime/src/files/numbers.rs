//! Reads numbers as people and spreadsheets write them.

/// What a cell shows about the file's decimal mark.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    None,
    Decimal(char),
    /// One mark before exactly three digits, which may also separate thousands.
    Either(char),
}

const MISSING: [&str; 8] = ["", "na", "n/a", "#n/a", "#nv", "null", "none", "<na>"];

/// Blanks and apostrophes that separate thousands. The last is what a Windows code page's become.
const SPACERS: [char; 7] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '\u{fffd}'];
const SIGNS: [char; 3] = ['+', '-', '−'];

/// What a file's cells have shown of its decimal mark, while none has settled it.
#[derive(Default)]
pub(crate) struct Marking {
    /// The first cell whose comma may separate thousands, with its place.
    comma: Option<(usize, String)>,
    /// For each column, such a cell with a point, and whether there is a number with no mark.
    columns: Vec<(Option<(usize, String)>, bool)>,
}

impl Marking {
    /// Returns the mark, if the cell settles it. `place` is for a message.
    pub fn see(&mut self, cell: &str, column: usize, place: usize) -> Option<char> {
        if self.columns.len() <= column {
            self.columns.resize(column + 1, (None, false));
        }
        let (point, has_plain) = &mut self.columns[column];
        if !cell.contains(['.', ',']) {
            *has_plain =
                *has_plain || !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit());
        } else if is_number(cell) {
            match evidence(cell) {
                Evidence::Decimal(mark) => return Some(mark),
                Evidence::Either(',') => _ = self.comma.get_or_insert_with(|| (place, cell.into())),
                // A writer that gives 860 no decimals would give 4.3 no zeros.
                _ if point
                    .as_ref()
                    .is_none_or(|(_, known)| !known.ends_with('0') && cell.ends_with('0')) =>
                {
                    *point = Some((place, cell.into()))
                }
                _ => {}
            }
        }
        None
    }

    /// The mark, or a place and what is ambiguous there.
    pub fn conclude(self, separator: char) -> Result<char, (usize, String)> {
        let doubt = |name: &str, (place, cell): (usize, String)| {
            Err((
                place,
                format!("the {name} in {cell:?} may mark decimals or thousands"),
            ))
        };
        let mut mixed = self
            .columns
            .into_iter()
            .filter_map(|(point, has_plain)| point.filter(|_| has_plain));
        match (self.comma, separator) {
            // Semicolons separate cells exactly where the comma is the decimal mark.
            (Some(_), ';') => Ok(','),
            (Some(comma), _) => doubt("comma", comma),
            (None, ',') => Ok('.'),
            (None, _) => match mixed.find(|(_, cell)| separator == ';' || cell.ends_with('0')) {
                Some(point) => doubt("point", point),
                None => Ok('.'),
            },
        }
    }
}

fn evidence(cell: &str) -> Evidence {
    let marks: Vec<(usize, char)> = cell
        .char_indices()
        .filter(|(_, c)| matches!(c, '.' | ','))
        .collect();
    match marks[..] {
        [] => Evidence::None,
        [(at, mark)] => {
            let whole = cell[..at].trim_start_matches(SIGNS);
            let rest = &cell[at + 1..];
            let could_group = rest.len() == 3
                && rest.bytes().all(|byte| byte.is_ascii_digit())
                && (1..=3).contains(&whole.len())
                && !whole.starts_with('0');
            if could_group {
                Evidence::Either(mark)
            } else {
                Evidence::Decimal(mark)
            }
        }
        [(_, first), .., (_, last)] if first != last => Evidence::Decimal(last),
        [.., (_, last)] => Evidence::Decimal(if last == ',' { '.' } else { ',' }),
    }
}

/// A trimmed cell's value with this decimal mark. A missing value is NaN.
pub(crate) fn parse(cell: &str, decimal: char) -> Option<f64> {
    let is_plain = decimal == '.' || !cell.contains('.');
    if is_plain && let Ok(value) = cell.parse() {
        return Some(value);
    }
    if is_missing(cell) {
        return Some(f64::NAN);
    }
    if is_plain_but_for(cell, decimal) {
        return cell.replace(',', ".").parse().ok();
    }
    // East Asian keyboards type full-width forms.
    let narrow = |c: char| {
        if ('！'..='～').contains(&c) {
            char::from((c as u32 - 0xfee0) as u8)
        } else {
            c
        }
    };
    let cell = &cell.chars().map(narrow).collect::<String>();
    let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
    let is_separator = |c: char| SPACERS.contains(&c) || matches!(c, '.' | ',');
    let groups: Vec<&str> = whole
        .trim_start_matches(SIGNS)
        .split(is_separator)
        .collect();
    if let [first, rest @ ..] = &groups[..]
        && !rest.is_empty()
        && !((1..=3).contains(&first.len()) && rest.iter().all(|group| group.len() == 3))
    {
        return None;
    }
    let point = if cell.contains(decimal) { "." } else { "" };
    let plain = [&whole.replace(is_separator, ""), point, fraction].concat();
    // Fortran writes its exponents with a D.
    plain
        .replace('−', "-")
        .replace(['D', 'd'], "e")
        .parse()
        .ok()
}

/// Whether a cell has only digits, a sign and a decimal comma, which is quick to read.
fn is_plain_but_for(cell: &str, decimal: char) -> bool {
    decimal == ','
        && cell
            .bytes()
            .all(|byte| byte.is_ascii_digit() || matches!(byte, b',' | b'-'))
}

/// Whether text starts with what a spreadsheet writes for a failed formula, and so is not a
/// comment.
pub(crate) fn starts_with_error(text: &str) -> bool {
    [
        "#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!",
    ]
    .iter()
    .any(|word| text.starts_with(word))
}

pub(crate) fn is_number(cell: &str) -> bool {
    parse(cell, '.').or_else(|| parse(cell, ',')).is_some()
}

pub(crate) fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}
