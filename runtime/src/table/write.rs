//! Saves a table, and lays it out to be shown.

use super::Table;
use super::column::Column;
use crate::array::{Array, concat};
use crate::core::error::Error;
use crate::core::interrupt;
use crate::files;
use cuprite_doctor::text::{self, count};
use flate2::write::GzEncoder;
use std::fmt;
use std::io::{self, Write};
use std::path::Path;

/// A longer table shows so many rows at each end, and a wider one its first columns.
const SHOWN_WHOLE: usize = 24;
const EDGE: usize = 5;
const MOST_COLUMNS: usize = 30;
const LONGEST_CELL: usize = 40;
const GAP: &str = "...";

impl Table {
    /// Saves the table as `.csv` or `.tsv`, with `.gz` after that to pack it. The file appears whole or not at all.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("birds.csv");
    /// t.save(&path).unwrap();
    /// assert_eq!(load_table(&path).unwrap().text("kind"), t.text("kind"));
    /// ```
    ///
    /// # Errors
    /// If the name has another ending, or the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.save_to(path.as_ref())
    }

    fn save_to(&self, path: &Path) -> Result<(), Error> {
        let is_packed = files::extension(path) == "gz";
        let separator = match &files::extension(&if is_packed {
            path.with_extension("")
        } else {
            path.into()
        })[..]
        {
            "csv" => b',',
            "tsv" => b'\t',
            _ => {
                return Err(Error::at(
                    path,
                    "a table is saved as .csv or .tsv, or either with .gz",
                ));
            }
        };
        files::write_atomically(path, |file| {
            if !is_packed {
                return self.write(file, separator);
            }
            let mut packed = GzEncoder::new(file, flate2::Compression::default());
            self.write(&mut packed, separator)?;
            packed.try_finish()
        })
    }

    fn write(&self, out: &mut dyn Write, separator: u8) -> io::Result<()> {
        let mut writer = csv::WriterBuilder::new()
            .delimiter(separator)
            .from_writer(out);
        writer.write_record(self.names())?;
        let columns: Vec<_> = self
            .columns
            .iter()
            .map(|(_, column)| column.texts())
            .collect();
        for row in 0..self.len() {
            interrupt::check();
            let cells = || columns.iter().map(|column| column.get(row));
            // A row with nothing in it would be taken for a blank line.
            match cells().all(str::is_empty) {
                true => writer.write_record(cells().map(|_| "NA"))?,
                false => writer.write_record(cells())?,
            }
        }
        writer.flush()
    }

    /// Its size in words.
    pub(crate) fn heading(&self) -> String {
        format!(
            "Table of {} and {}",
            count(self.len(), "row"),
            count(self.columns.len(), "column")
        )
    }

    /// The names, what the columns hold, and the rows at both ends.
    pub(crate) fn corners(&self) -> text::Table {
        let mut rows = Array::positions(&[self.len()], self.device());
        let is_cut = self.len() > SHOWN_WHOLE;
        if is_cut {
            rows = concat(
                [rows.along(0, ..EDGE), rows.along(0, self.len() - EDGE..)],
                0,
            );
        }
        let cells_of = |(name, column): &(String, Column)| {
            let mut cells = vec![name.clone(), column.kind()];
            let part = column.take(&rows);
            match part.array().filter(|_| part.has_floats()) {
                Some(values) => cells.extend(values.detached().to_vec().into_iter().map(rounded)),
                None => cells.extend(part.texts().iter().map(String::from)),
            }
            if is_cut {
                cells.insert(cells.len() - EDGE, GAP.into());
            }
            cells.into_iter().map(shortened).collect::<Vec<_>>()
        };
        let mut columns: Vec<_> = self
            .columns
            .iter()
            .take(MOST_COLUMNS)
            .map(cells_of)
            .collect();
        let lines = columns.first().map_or(0, Vec::len);
        if self.columns.len() > MOST_COLUMNS {
            columns.push(vec![GAP.into(); lines]);
        }
        let line = |line: usize| columns.iter().map(move |cells| &cells[line][..]);
        let mut shown = text::Table::new(&Vec::from_iter(line(0)));
        (1..lines).for_each(|index| shown.row(line(index)));
        shown
    }
}

/// With six significant digits, and all those before the point.
fn rounded(value: f64) -> String {
    let short = format!("{value:.5e}").parse().unwrap_or(value);
    format!(
        "{:?}",
        if (1e5..1e15).contains(&value.abs()) {
            value.round()
        } else {
            short
        }
    )
}

fn shortened(cell: String) -> String {
    let cell = cell.replace(['\n', '\r', '\t'], " ");
    match cell.char_indices().nth(LONGEST_CELL) {
        Some((end, _)) => format!("{}…", &cell[..end]),
        None => cell,
    }
}

/// The rows at both ends, in aligned columns.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}\n{}",
            self.heading(),
            self.corners().text().trim_end()
        )
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
