//! Turns sizes, times and tables into text and HTML for people.

use std::time::Duration;

/// A byte count in binary units, such as `1.50 GiB`.
pub fn bytes(count: u64) -> String {
    scaled(
        count as f64,
        1024.0,
        &["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"],
    )
}

/// A time to three digits, such as `12.3 µs`.
pub fn duration(time: Duration) -> String {
    scaled(time.as_nanos() as f64, 1000.0, &["ns", "µs", "ms", "s"])
}

/// Text as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= step && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    let number = if unit == 0 {
        value.to_string()
    } else {
        three_digits(value)
    };
    format!("{number} {}", units[unit])
}

/// A number with three significant digits, or all of its whole digits.
pub fn three_digits(value: f64) -> String {
    let decimals = match value.abs() {
        99.95.. => 0,
        9.995.. => 1,
        0.9995.. | 0.0 => 2,
        _ => 3,
    };
    format!("{value:.decimals$}")
}

/// A count with its noun, such as `1 run` or `7 runs`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Makes outside text safe inside an HTML or SVG element or a quoted attribute.
pub fn escape(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in printable(text).chars() {
        match c {
            '&' => safe.push_str("&amp;"),
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '"' => safe.push_str("&quot;"),
            '\'' => safe.push_str("&#39;"),
            _ => safe.push(c),
        }
    }
    safe
}

/// Replaces control characters, which terminals act on and XML forbids.
pub fn printable(text: &str) -> String {
    let unsafe_char =
        |c: char| c.is_control() && c != '\n' && c != '\t' || c == '\u{fffe}' || c == '\u{ffff}';
    text.replace(unsafe_char, "\u{fffd}")
}

/// Rows of text that render as aligned columns or as HTML.
#[derive(Clone, Debug, Default)]
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with these column names. With none, it has no header row.
    pub fn new(header: &[&str]) -> Self {
        Self {
            header: header.iter().map(|&name| name.into()).collect(),
            rows: Vec::new(),
        }
    }

    /// Adds a row.
    pub fn row<S: Into<String>>(&mut self, cells: impl IntoIterator<Item = S>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }

    /// The table as aligned plain text, each line ending in a newline.
    pub fn text(&self) -> String {
        let lines = || {
            std::iter::once(&self.header)
                .chain(&self.rows)
                .filter(|row| !row.is_empty())
        };
        let width = |column: usize| {
            lines()
                .filter_map(|row| row.get(column))
                .map(|cell| cell.chars().count())
                .max()
        };
        let widths: Vec<usize> = (0..).map_while(width).collect();
        let mut out = String::new();
        for row in lines() {
            let cells: Vec<String> = row
                .iter()
                .zip(&widths)
                .map(|(cell, &width)| format!("{cell:width$}"))
                .collect();
            out += printable(&cells.join("  ")).trim_end();
            out.push('\n');
        }
        out
    }

    /// The table as HTML, with every cell escaped. It has only tags that nbconvert's sanitiser lets through.
    pub fn html(&self) -> String {
        let row = |cells: &[String], [open, close]: [&str; 2]| {
            let cell = |cell: &String| {
                format!(
                    "<td style=\"text-align:left\">{open}{}{close}</td>",
                    escape(cell)
                )
            };
            format!("<tr>{}</tr>", cells.iter().map(cell).collect::<String>())
        };
        let head = if self.header.is_empty() {
            String::new()
        } else {
            row(&self.header, ["<b>", "</b>"])
        };
        let body: String = self.rows.iter().map(|cells| row(cells, ["", ""])).collect();
        // The class keeps MathJax from reading `$PATH ... $HOME` as a formula.
        format!(
            "<table class=\"tex2jax_ignore mathjax_ignore\" style=\"margin-left:0\">{head}{body}</table>"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_times_keep_three_digits() {
        assert_eq!(bytes(512), "512 B");
        assert_eq!(bytes(3 << 29), "1.50 GiB");
        assert_eq!(duration(Duration::from_nanos(12_345)), "12.3 µs");
        assert_eq!(duration(Duration::from_secs(4000)), "4000 s");
    }

    #[test]
    fn cells_stay_text() {
        let mut table = Table::new(&["name", "size"]);
        table.row(["<b>\u{1b}", "1"]);
        assert_eq!(table.text(), "name  size\n<b>\u{fffd}  1\n");
        assert!(table.html().contains("&lt;b&gt;\u{fffd}"));
    }
}
