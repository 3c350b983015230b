//! What a user can say of a file, where it does not speak for itself.

/// Settles what [`load_table`](super::load_table) would work out, for [`load_table_with`](super::load_table_with).
///
/// ```
/// # use cuprite::prelude::*;
/// let options = TableOptions::new().separator(';').decimal(',').day_first(true);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableOptions {
    pub(super) separator: Option<char>,
    pub(super) decimal: Option<char>,
    pub(super) header: Option<bool>,
    pub(super) day_first: Option<bool>,
    pub(super) encoding: Option<String>,
    pub(super) skipped: Vec<usize>,
    pub(super) missing: Vec<String>,
    pub(super) text: Vec<String>,
    pub(super) allows_short_rows: bool,
}

impl TableOptions {
    /// Options that settle nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// What separates cells: an ASCII character, with `' '` for any run of blanks.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let options = TableOptions::new().separator('|');
    /// ```
    pub fn separator(self, separator: char) -> Self {
        Self {
            separator: Some(separator),
            ..self
        }
    }

    /// The decimal mark, `'.'` or `','`. The other may then separate thousands.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let options = TableOptions::new().decimal(',');
    /// ```
    pub fn decimal(self, mark: char) -> Self {
        Self {
            decimal: Some(mark),
            ..self
        }
    }

    /// Whether the first row has the names. If not, the columns are named `"0"`, `"1"` and so on.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let options = TableOptions::new().header(false);
    /// ```
    pub fn header(self, has_one: bool) -> Self {
        Self {
            header: Some(has_one),
            ..self
        }
    }

    /// Whether `01/02/2024` is in February.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let options = TableOptions::new().day_first(true);
    /// ```
    pub fn day_first(self, is_first: bool) -> Self {
        Self {
            day_first: Some(is_first),
            ..self
        }
    }

    /// The encoding of a file that is not UTF-8, by its name on the web.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let options = TableOptions::new().encoding("windows-1252");
    /// ```
    pub fn encoding(self, name: &str) -> Self {
        Self {
            encoding: Some(name.into()),
            ..self
        }
    }

    /// Lines to leave out, counted from 1.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let options = TableOptions::new().skip(1..=3).skip([250]);
    /// ```
    pub fn skip(mut self, lines: impl IntoIterator<Item = usize>) -> Self {
        self.skipped.extend(lines);
        self
    }

    /// More cells that stand for a missing value.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let options = TableOptions::new().missing(["-999", "n.d."]);
    /// ```
    pub fn missing<S: ToString>(mut self, cells: impl IntoIterator<Item = S>) -> Self {
        self.missing
            .extend(cells.into_iter().map(|cell| cell.to_string()));
        self
    }

    /// Columns to keep as text, whatever they hold.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let options = TableOptions::new().text(["postcode"]);
    /// ```
    pub fn text<S: ToString>(mut self, names: impl IntoIterator<Item = S>) -> Self {
        self.text
            .extend(names.into_iter().map(|name| name.to_string()));
        self
    }

    /// Lets a row end early. Its other values are then missing.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let options = TableOptions::new().short_rows();
    /// ```
    pub fn short_rows(self) -> Self {
        Self {
            allows_short_rows: true,
            ..self
        }
    }
}

/// How to give an option, for a message.
pub(super) fn usage(option: &str) -> String {
    format!("load_table_with(path, TableOptions::new().{option})")
}
