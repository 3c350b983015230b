//! Reads numbers as people and spreadsheets write them.

/// What a cell shows about the file's decimal mark.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Evidence {
    None,
    Decimal(char),
    /// One mark before exactly three digits, which may also separate thousands.
    Either(char),
}

const MISSING: [&str; 8] = ["", "na", "n/a", "#n/a", "#nv", "null", "none", "<na>"];

/// Blanks and apostrophes that separate thousands. The last is what a Windows code page's become.
const SPACERS: [char; 7] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '\u{fffd}'];
const SIGNS: [char; 3] = ['+', '-', '−'];

pub(super) fn evidence(cell: &str) -> Evidence {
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
pub(super) fn parse(cell: &str, decimal: char) -> Option<f64> {
    let is_plain = decimal == '.' || !cell.contains('.');
    if is_plain && let Ok(value) = cell.parse() {
        return Some(value);
    }
    if MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) {
        return Some(f64::NAN);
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

/// Whether text starts with what a spreadsheet writes for a failed formula, and so is not a
/// comment.
pub(super) fn starts_with_error(text: &str) -> bool {
    [
        "#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!",
    ]
    .iter()
    .any(|word| text.starts_with(word))
}

pub(super) fn is_number(cell: &str) -> bool {
    parse(cell, '.').or_else(|| parse(cell, ',')).is_some()
}
