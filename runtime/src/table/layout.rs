//! Finds where a table lies in a file's text, and cuts it into columns of cells.

use super::column::Texts;
use super::options::{TableOptions, usage};
use crate::core::interrupt;
use crate::files::numbers;
use csv::{ReaderBuilder, StringRecord};
use cuprite_doctor::text::count;
use std::borrow::Cow;
use std::collections::BTreeSet;

/// Stands for any run of blanks.
const BLANKS: char = ' ';
/// Of separators that fit equally well, the last is taken.
const SEPARATORS: [char; 5] = [BLANKS, '|', ',', ';', '\t'];
/// The rows that are looked at to find the separator and the header, from at most so many bytes.
const SAMPLE: usize = 500;
const SAMPLE_BYTES: usize = 1 << 22;
const MOST_COLUMNS: usize = 100_000;
/// So many lines at the end may be a footer.
const MOST_FOOTER_LINES: usize = 10;
const TOTALS: [&str; 7] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "合计",
];

/// The text of a file, with line feeds for line ends.
pub(super) struct Source<'a> {
    pub text: Cow<'a, str>,
    /// What the text has between cells, and what the file had.
    pub delimiter: u8,
    pub separator: char,
}

/// The rows of a table from its first on, which may be its header.
pub(super) struct Cells {
    pub first: Vec<String>,
    pub first_start: usize,
    pub columns: Vec<Texts>,
    /// Where each of the other rows starts in the text.
    pub starts: Vec<usize>,
    /// Whether there is nothing to report of those rows.
    pub is_plain: bool,
}

struct Row {
    cells: Vec<String>,
    start: usize,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str, options: &TableOptions) -> Result<Self, String> {
        let mut text = Cow::from(text);
        if !text.contains('\n') {
            text = text.replace('\r', "\n").into();
        }
        // Excel takes such a first line for the separator.
        let first = text.lines().next().unwrap_or_default().trim_matches('"');
        let declared = first
            .strip_prefix("sep=")
            .and_then(|rest| rest.parse::<char>().ok());
        let skipped: BTreeSet<usize> = options
            .skipped
            .iter()
            .copied()
            .chain(declared.map(|_| 1))
            .collect();
        if !skipped.is_empty() {
            let lines = (1..).zip(text.split_inclusive('\n'));
            text = lines
                .map(|(number, line)| {
                    if skipped.contains(&number) {
                        "\n"
                    } else {
                        line
                    }
                })
                .collect::<String>()
                .into();
        }
        let separator = options
            .separator
            .or(declared)
            .unwrap_or_else(|| best_separator(&text));
        if !separator.is_ascii() || matches!(separator, '"' | '\n' | '\r') {
            return Err(format!("{separator:?} cannot be the separator"));
        }
        Ok(Self::split_by(text, separator))
    }

    pub fn split_by(text: Cow<'a, str>, separator: char) -> Self {
        match separator {
            BLANKS => Self {
                text: with_tabs(&text).into(),
                delimiter: b'\t',
                separator,
            },
            _ => Self {
                text: unpadded(text, separator),
                delimiter: separator as u8,
                separator,
            },
        }
    }

    /// Runs of whole lines, each of at least so many bytes if there are several.
    pub fn parts(&self, bytes: usize) -> Vec<&str> {
        let (mut parts, mut rest) = (Vec::new(), &self.text[..]);
        while !rest.is_empty() {
            let line_end = rest.bytes().skip(bytes).position(|byte| byte == b'\n');
            let end = line_end
                .map(|at| bytes + at + 1)
                .filter(|end| end + bytes <= rest.len());
            let part;
            (part, rest) = rest.split_at(end.unwrap_or(rest.len()));
            parts.push(part);
        }
        parts
    }

    /// Some of its own text.
    pub fn with_text<'t>(&self, text: &'t str) -> Source<'t> {
        Source {
            text: text.into(),
            ..*self
        }
    }

    /// The cells of a part that has only rows.
    pub fn rows(&self, width: usize, options: &TableOptions) -> Result<Cells, String> {
        let mut cells = Cells {
            first: Vec::new(),
            first_start: 0,
            columns: (0..width).map(|_| Texts::default()).collect(),
            starts: Vec::new(),
            is_plain: true,
        };
        self.fill(&mut cells, options, &mut Vec::new())?;
        Ok(cells)
    }

    /// The number of the line on which a row starts.
    pub fn line(&self, start: usize) -> usize {
        let rest = &self.text[start..];
        let blank = rest.len() - rest.trim_start_matches(['\r', '\n']).len();
        self.text[..start + blank].matches('\n').count() + 1
    }

    /// Calls `visit` with each row that is not blank and where it starts, for as long as that says to go on.
    fn each_row(
        &self,
        from: usize,
        mut visit: impl FnMut(&StringRecord, usize) -> Result<bool, String>,
    ) -> Result<(), String> {
        let mut builder = ReaderBuilder::new();
        let mut reader = builder
            .has_headers(false)
            .flexible(true)
            .delimiter(self.delimiter)
            .from_reader(&self.text.as_bytes()[from..]);
        let mut record = StringRecord::new();
        let mut start = from;
        while reader
            .read_record(&mut record)
            .map_err(|error| error.to_string())?
            && visit(&record, start)?
        {
            start = from + reader.position().byte() as usize;
        }
        Ok(())
    }

    fn sample(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        let _ = self.each_row(0, |record, start| {
            if !is_blank(record) {
                rows.push(Row {
                    cells: record.iter().map(|cell| cell.trim().into()).collect(),
                    start,
                });
            }
            Ok(rows.len() < SAMPLE && start < SAMPLE_BYTES)
        });
        rows
    }

    pub fn cells(&self, options: &TableOptions, notes: &mut Vec<String>) -> Result<Cells, String> {
        let mut sample = self.sample();
        let first = first_row(&sample).ok_or("the file has no rows")?;
        let titles: Vec<&Row> = sample[..first]
            .iter()
            .filter(|row| !is_comment(&row.cells[0]))
            .collect();
        if let Some(title) = titles.first() {
            let (lines, line) = (count(titles.len(), "line"), self.line(title.start));
            notes.push(format!(
                "skipped {lines} above the table, from line {line}: {}",
                quoted(title.cells.join(" ").trim())
            ));
        }
        let usual = usual_width(&sample[first + 1..]).0;
        let is_left_empty = |row: &Row| row.cells.last().is_some_and(String::is_empty);
        let ends_empty = sample[first + 1..].iter().all(is_left_empty);
        let Row {
            cells: mut names,
            start: first_start,
        } = sample.swap_remove(first);
        // R gives the rows' own names no heading.
        if usual == names.len() + 1
            && names.len() > 1
            && !ends_empty
            && !names.iter().any(|name| numbers::is_number(name))
        {
            notes.push(format!(
                "line {} has one name too few, so the first column has none",
                self.line(first_start)
            ));
            names.insert(0, String::new());
        }
        if names.len() > MOST_COLUMNS {
            return Err(format!(
                "line {} has {} cells, and the limit is {MOST_COLUMNS}",
                self.line(first_start),
                names.len()
            ));
        }
        let mut cells = Cells {
            columns: names.iter().map(|_| Texts::default()).collect(),
            first: names,
            first_start,
            starts: Vec::new(),
            is_plain: true,
        };
        self.fill(&mut cells, options, notes)?;
        // A separator at the end of every line makes no column.
        while cells.first.len() > 1
            && cells.first.last().is_some_and(String::is_empty)
            && cells.columns[cells.first.len() - 1]
                .iter()
                .all(str::is_empty)
        {
            cells.first.pop();
            cells.columns.pop();
        }
        Ok(cells)
    }

    fn fill(
        &self,
        cells: &mut Cells,
        options: &TableOptions,
        notes: &mut Vec<String>,
    ) -> Result<(), String> {
        let width = cells.columns.len();
        let header_line = self.line(cells.first_start);
        let misfit = |start: usize, found: usize| {
            let line = self.line(start);
            let pad = if found < width {
                ", or take its other values as missing with .short_rows()"
            } else {
                ""
            };
            format!(
                "line {line} has {}, and line {header_line} has {width}. Mend it, or leave it out with {}{pad}",
                count(found, "cell"),
                usage(&format!("skip([{line}])"))
            )
        };
        // Rows with one cell, which are a footer if nothing else follows them.
        let mut lone: Vec<(usize, usize, String)> = Vec::new();
        let (mut last, mut follows_blank, mut comments) = (cells.first_start, false, Vec::new());
        let mut swallowing = None;
        self.each_row(cells.first_start, |record, start| {
            interrupt::check();
            last = start;
            let filled = || record.iter().filter(|cell| !cell.trim().is_empty()).count();
            let opening = record.get(0).unwrap_or_default().trim();
            if start == cells.first_start && !cells.first.is_empty()
                || opening.is_empty()
                    && filled() == 0
                    && (width > 1 || !record.as_slice().is_empty())
            {
                follows_blank = start > cells.first_start || cells.first.is_empty();
                return Ok(true);
            }
            if is_comment(opening) && (record.len() != width || opening.starts_with("# ")) {
                comments.push(start);
                return Ok(true);
            }
            let is_lone = width > 1
                && (record.len() == 1 || follows_blank)
                && filled() == 1
                && !numbers::is_number(opening);
            if is_lone && lone.len() < MOST_FOOTER_LINES {
                lone.push((start, record.len(), opening.into()));
                return Ok(true);
            }
            follows_blank = false;
            for (start, found, opening) in lone.drain(..) {
                if found < width && !options.allows_short_rows {
                    return Err(misfit(start, found));
                }
                cells.push(std::iter::once(&opening[..]), start);
            }
            let is_long = record
                .iter()
                .skip(width)
                .any(|cell| !cell.trim().is_empty());
            if is_long || record.len() < width && !options.allows_short_rows {
                return Err(misfit(start, record.len()));
            }
            let holds_row = |cell: &str| {
                cell.contains('\n') && cell.matches(char::from(self.delimiter)).count() + 1 >= width
            };
            if swallowing.is_none()
                && record.as_slice().contains('\n')
                && record.iter().any(holds_row)
            {
                swallowing = Some(start);
            }
            cells.push(record.iter(), start);
            Ok(true)
        })?;
        if self.has_open_quote(last) {
            return Err(format!(
                "line {}: a quotation mark opens a cell, and none closes it; mend that line",
                self.line(last)
            ));
        }
        let earlier = notes.len();
        notes.extend(self.doubt_of_total(cells));
        if let Some(start) = swallowing {
            notes.push(format!("a quoted cell on line {} runs over several lines that look like rows; check its quotation marks", self.line(start)));
        }
        if let Some(&start) = comments.first() {
            notes.push(format!(
                "skipped {} with #, from line {}",
                count(comments.len(), "line"),
                self.line(start)
            ));
        }
        if let Some((start, _, opening)) = lone.first() {
            notes.push(format!(
                "skipped {} below the table, from line {}: {}",
                count(lone.len(), "line"),
                self.line(*start),
                quoted(opening)
            ));
        }
        cells.is_plain = notes.len() == earlier;
        Ok(())
    }

    /// A spreadsheet's row of sums would count twice.
    fn doubt_of_total(&self, cells: &Cells) -> Option<String> {
        let last = cells.starts.len().checked_sub(1)?;
        let is_total =
            |cell: &&str| TOTALS.contains(&&cell.trim_end_matches(':').to_lowercase()[..]);
        let word = cells
            .columns
            .iter()
            .map(|column| column.get(last))
            .find(is_total)?;
        let line = self.line(cells.starts[last]);
        Some(format!(
            "line {line} is read as a row, though it says {}. Leave it out with {}",
            quoted(word),
            usage(&format!("skip([{line}])"))
        ))
    }

    /// Whether the last row would take in one more line.
    fn has_open_quote(&self, last: usize) -> bool {
        let longer = Source {
            text: format!("{}\nend", &self.text[last..]).into(),
            ..*self
        };
        let mut rows = 0;
        let _ = longer.each_row(0, |_, _| {
            rows += 1;
            Ok(true)
        });
        rows == 1
    }
}

impl Cells {
    #[inline]
    fn push<'a>(&mut self, mut row: impl Iterator<Item = &'a str>, start: usize) {
        for column in &mut self.columns {
            column.push(row.next().unwrap_or_default().trim());
        }
        self.starts.push(start);
    }

    /// Makes the first row one like the others.
    pub fn take_first_as_data(&mut self) {
        for (first, column) in std::mem::take(&mut self.first)
            .iter()
            .zip(&mut self.columns)
        {
            *column = std::iter::once(&first[..]).chain(column.iter()).collect();
        }
        self.starts.insert(0, self.first_start);
    }
}

/// The separator that gives most rows one width. Decimal commas and blanks within text can do that too, so it is
/// worth more where it leaves numbers.
fn best_separator(text: &str) -> char {
    let start = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let start = start
        .match_indices('\n')
        .nth(SAMPLE)
        .map_or(start, |(end, _)| &start[..end]);
    let score = |separator: char| {
        let mut rows = Source::split_by(start.into(), separator).sample();
        rows.retain(|row| !is_comment(&row.cells[0]));
        let (width, fitting) = usual_width(&rows);
        let Some(first) = rows
            .iter()
            .position(|row| row.cells.len() == width)
            .filter(|_| width > 1 && 2 * fitting >= rows.len())
        else {
            return 0.0;
        };
        let cells = || {
            rows[first..]
                .iter()
                .filter(|row| row.cells.len() == width)
                .flat_map(|row| &row.cells)
        };
        let numbers = cells().filter(|cell| numbers::is_number(cell)).count() as f64
            / (width * fitting) as f64;
        let has_header = first == 0
            || rows[first]
                .cells
                .iter()
                .all(|cell| !numbers::is_number(cell));
        let is_cut_wrongly = cells().filter(|cell| cell.contains([';', '\t'])).count() >= fitting;
        let is_prose = separator == BLANKS
            && (numbers == 0.0
                || cells().any(|cell| cell.contains(',') && !numbers::is_number(cell)));
        // Under one heading, a comma in each row is a decimal mark.
        let is_one_column = !has_header
            && width == 2
            && rows[first - 1].cells.len() == 1
            && rows
                .iter()
                .all(|row| row.cells.len() <= 2 && !row.cells.concat().contains('.'))
            && separator == ','
            && first == 1;
        if is_prose || is_cut_wrongly || is_one_column {
            return 0.0;
        }
        4.0 * fitting as f64 / rows.len() as f64 + numbers
    };
    // With no separator, any that is not in the file will do.
    let absent = SEPARATORS
        .into_iter()
        .skip(1)
        .find(|&separator| !start.contains(separator));
    let scored = SEPARATORS.map(|separator| (score(separator), separator));
    let best = scored
        .into_iter()
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(score, _)| *score > 0.0);
    let in_first_line = || {
        SEPARATORS.into_iter().skip(1).rfind(|&separator| {
            start
                .lines()
                .next()
                .is_some_and(|line| line.contains(separator) && !numbers::is_number(line))
        })
    };
    best.map(|(_, separator)| separator)
        .or_else(in_first_line)
        .or(absent)
        .unwrap_or(',')
}

/// The number of cells that most rows have, and how many have it.
fn usual_width(rows: &[Row]) -> (usize, usize) {
    let widths = rows.iter().map(|row| row.cells.len());
    let counted = widths.clone().map(|width| {
        (
            widths.clone().filter(|&other| other == width).count(),
            width,
        )
    });
    counted.max().map_or((0, 0), |(rows, width)| (width, rows))
}

/// The first row that is not a comment or a title. A title has fewer cells than the table, or is padded with empty ones.
fn first_row(rows: &[Row]) -> Option<usize> {
    let width = usual_width(rows).0;
    let filled = |row: &Row| row.cells.iter().filter(|cell| !cell.is_empty()).count();
    let is_words = |row: &Row| {
        row.cells
            .iter()
            .all(|cell| cell.is_empty() || !numbers::is_number(cell))
    };
    let is_title = |index: usize| {
        let (row, below) = (&rows[index], &rows[index + 1..]);
        let heading = below
            .iter()
            .find(|later| filled(later) > filled(row).max(width / 2));
        let is_above_header = !row.cells[0].is_empty()
            && heading.is_some_and(is_words)
            && filled(row) <= (width / 2).max(1);
        let is_short = row.cells.len() + 1 < width
            || row.cells.len() < width && (row.cells.len() == 1 || heading.is_some_and(is_words));
        is_short
            || is_above_header
            || is_comment(&row.cells[0])
                && (row.cells.len() != width || below.first().is_some_and(is_words))
    };
    (0..rows.len())
        .find(|&index| !is_title(index))
        .or(rows.first().map(|_| 0))
}

fn is_blank(record: &StringRecord) -> bool {
    record.as_slice().trim().is_empty()
}

fn is_comment(opening: &str) -> bool {
    opening.starts_with('#') && !numbers::starts_with_error(opening)
}

/// The text with a tab for each run of blanks between two cells.
fn with_tabs(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    for line in text.lines() {
        for (index, part) in line.trim().split('"').enumerate() {
            let mut was_blank = false;
            joined.extend((index > 0).then_some('"'));
            for character in part.chars() {
                let is_blank = index % 2 == 0 && matches!(character, ' ' | '\t');
                joined.extend(if is_blank {
                    (!was_blank).then_some('\t')
                } else {
                    Some(character)
                });
                was_blank = is_blank;
            }
        }
        joined.push('\n');
    }
    joined
}

/// The text without a space between a separator and the quotation mark that opens a cell, since that would count as text.
fn unpadded(text: Cow<'_, str>, separator: char) -> Cow<'_, str> {
    let padded = format!("{separator} \"");
    // Many files have no quotation mark at all, and that is quicker to find out.
    let is_padded = |at: usize| text.as_bytes()[..=at].ends_with(padded.as_bytes());
    if !memchr::memchr_iter(b'"', text.as_bytes()).any(is_padded) {
        return text;
    }
    let parts = text
        .split('"')
        .enumerate()
        .map(|(index, part)| match part.trim_end_matches(' ') {
            trimmed if index % 2 == 0 && trimmed.ends_with(separator) => trimmed,
            _ => part,
        });
    parts.collect::<Vec<_>>().join("\"").into()
}

/// The start of a cell, for a message.
pub(super) fn quoted(cell: &str) -> String {
    const LONGEST: usize = 50;
    match cell.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{:?}...", &cell[..end]),
        None => format!("{cell:?}"),
    }
}
