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

/// Blanks and apostrophes that separate thousands.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

pub(super) fn evidence(cell: &str) -> Evidence {
    let marks: Vec<(usize, char)> = cell
        .char_indices()
        .filter(|(_, c)| matches!(c, '.' | ','))
        .collect();
    match marks[..] {
        [] => Evidence::None,
        [(at, mark)] => {
            let (whole, rest) = (
                cell[..at].trim_start_matches(['+', '-', '−']),
                &cell[at + 1..],
            );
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
    if let (Ok(value), true) = (cell.parse(), decimal == '.' || !cell.contains('.')) {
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
    let mut groups = whole
        .trim_start_matches(['+', '-', '−'])
        .split(is_separator);
    let is_grouped_well = !whole.contains(is_separator)
        || groups
            .next()
            .is_some_and(|first| (1..=3).contains(&first.len()))
            && groups.all(|group| group.len() == 3);
    let plain = format!(
        "{}{}{fraction}",
        whole.replace(is_separator, ""),
        if cell.contains(decimal) { "." } else { "" }
    );
    // Fortran writes its exponents with a D.
    plain
        .replace('−', "-")
        .replace(['D', 'd'], "e")
        .parse()
        .ok()
        .filter(|_| is_grouped_well)
}

/// Whether text starts with what a spreadsheet writes for a failed formula, and so is not a comment.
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
