//! Named columns of numbers, text, truth values and dates.

mod column;
mod dates;
mod groups;
mod layout;
mod options;
mod parts;
mod plain;
mod read;
mod typing;
mod write;

pub use dates::date;
pub(crate) use dates::moment;
pub use groups::Groups;
pub use options::TableOptions;
pub use read::{load_table, load_table_with};

use crate::array::{Array, Indices, Nested, array, stack};
use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::shape::{self, Int};
use crate::devices::default_device;
use column::{Column, Texts};
use std::ops::Index;
use std::sync::Arc;

/// Named columns of one length. `t["name"]` is a column as an array: NaN where a value is missing, and dates as
/// days since 1970. Methods give a new table.
///
/// ```
/// # use cuprite::prelude::*;
/// let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
/// assert_eq!(t.filter(t.is("kind", "b"))["mass"].to_vec::<f64>(), [2.0, 4.0]);
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Table {
    columns: Vec<(String, Column)>,
}

impl<S: AsRef<str>> Index<S> for Table {
    type Output = Array;

    #[track_caller]
    fn index(&self, name: S) -> &Array {
        self.numbers(name.as_ref())
    }
}

impl Table {
    /// A table with no columns.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(Table::new().is_empty());
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// The names of the columns.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.names(), ["kind", "mass"]);
    /// ```
    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The number of rows.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.len(), 3);
    /// ```
    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, |(_, column)| column.len())
    }

    /// Whether there are no rows.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert!(t.head(0).is_empty());
    /// ```
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A column as text. Numbers and dates are as [`save`](Self::save) writes them.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.text("kind"), ["b", "a", "b"]);
    /// ```
    #[track_caller]
    pub fn text(&self, name: &str) -> Vec<String> {
        self.column(name).texts().iter().map(String::from).collect()
    }

    /// A column's distinct values in order, as text. A missing one is not among them.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.levels("kind"), ["a", "b"]);
    /// ```
    #[track_caller]
    pub fn levels(&self, name: &str) -> Vec<String> {
        self.column(name)
            .coded()
            .1
            .texts()
            .iter()
            .map(String::from)
            .collect()
    }

    /// For each row, the `I64` place of its value among the [`levels`](Self::levels), or -1 if that is missing.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.codes("kind").to_vec::<i64>(), [1, 0, 1]);
    /// ```
    #[track_caller]
    pub fn codes(&self, name: &str) -> Array {
        self.column(name).coded().0.to(self.device())
    }

    /// Where a column has this text.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.is("kind", "a").to_vec::<bool>(), [false, true, false]);
    /// ```
    #[track_caller]
    pub fn is(&self, name: &str, text: &str) -> Array {
        self.truths(
            self.column(name)
                .texts()
                .iter()
                .map(|cell| cell == text)
                .collect(),
        )
    }

    /// Some columns side by side, as a matrix in their promoted dtype.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.matrix(["mass", "mass"]).shape(), [3, 2]);
    /// ```
    #[track_caller]
    pub fn matrix<S: AsRef<str>>(&self, names: impl IntoIterator<Item = S>) -> Array {
        let mut columns = Vec::new();
        for name in names {
            columns.push(&self[name]);
        }
        stack(columns, 1)
    }

    /// Only these columns, in this order.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.select(["mass"]).names(), ["mass"]);
    /// ```
    #[track_caller]
    pub fn select<S: AsRef<str>>(&self, names: impl IntoIterator<Item = S>) -> Table {
        let mut chosen = Table::new();
        for name in names {
            chosen = chosen.with(name.as_ref(), self.column(name.as_ref()).clone());
        }
        chosen
    }

    /// The rows where a mask holds.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.filter(t["mass"].gt(3)).text("kind"), ["a", "b"]);
    /// ```
    #[track_caller]
    pub fn filter(&self, mask: impl AsRef<Array>) -> Table {
        let mask = mask.as_ref();
        assert!(
            mask.dtype() == DType::Bool && mask.dims() == [self.len()],
            "filter: needs a Bool for each of the {} rows, not {} of shape {:?}",
            self.len(),
            mask.dtype(),
            mask.dims()
        );
        self.rows(&mask.flatnonzero())
    }

    /// The rows at these indices.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.take([-1, 1]).text("kind"), ["b", "a"]);
    /// ```
    #[track_caller]
    pub fn take(&self, indices: impl Indices) -> Table {
        self.rows(
            &Array::positions(&[self.len()], self.device())
                .take(indices, 0)
                .flatten(),
        )
    }

    /// The first so many rows.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.head(2).len(), 2);
    /// ```
    #[track_caller]
    pub fn head(&self, rows: impl Int) -> Table {
        self.rows(&Array::positions(
            &[self.len().min(shape::length("head", rows))],
            self.device(),
        ))
    }

    /// The rows in the order of a column, with missing values last. Equal ones keep their order.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.sort_by("kind")["mass"].to_vec::<f64>(), [5.0, 2.0, 4.0]);
    /// ```
    #[track_caller]
    pub fn sort_by(&self, name: &str) -> Table {
        self.rows(&self.codes(name).astype(DType::U64).argsort(0))
    }

    /// The rows in which no value is missing.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.with_text("note", ["", "x", "y"]).drop_missing().len(), 2);
    /// ```
    #[track_caller]
    pub fn drop_missing(&self) -> Table {
        let of_column = |(_, column): &(String, Column)| match column {
            Column::Text(texts) => self.truths(texts.iter().map(column::is_missing_text).collect()),
            Column::Numbers(values) | Column::Dates(values) => values.isnan().to(self.device()),
        };
        self.filter(
            !self
                .columns
                .iter()
                .map(of_column)
                .fold(self.truths(vec![false; self.len()]), |any, gaps| any | gaps),
        )
    }

    /// With a column of real numbers or truth values added, or in place of the one of that name.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.with_column("grams", &t["mass"] * 1000).names().len(), 3);
    /// ```
    #[track_caller]
    pub fn with_column(&self, name: &str, values: impl Nested) -> Table {
        self.with(name, Column::Numbers(vector(array(values))))
    }

    /// As [`with_column`](Self::with_column), for days since 1970.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.with_dates("day", arange(3)).text("day")[2], "1970-01-03");
    /// ```
    #[track_caller]
    pub fn with_dates(&self, name: &str, days: impl Nested) -> Table {
        self.with(name, Column::Dates(vector(array(days)).astype(DType::F64)))
    }

    /// As [`with_column`](Self::with_column), for text.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.with_text("kind", ["x", "y", "z"]).text("kind")[0], "x");
    /// ```
    #[track_caller]
    pub fn with_text<S: AsRef<str>>(
        &self,
        name: &str,
        cells: impl IntoIterator<Item = S>,
    ) -> Table {
        let mut texts = Texts::default();
        cells.into_iter().for_each(|cell| texts.push(cell.as_ref()));
        self.with(name, Column::Text(Arc::new(texts)))
    }

    #[track_caller]
    fn with(&self, name: &str, column: Column) -> Table {
        assert!(
            self.columns.is_empty() || column.len() == self.len(),
            "the column {name:?} has {} rows, and the table has {}",
            column.len(),
            self.len()
        );
        let mut table = self.clone();
        match table.columns.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = column,
            None => table.columns.push((name.into(), column)),
        }
        table
    }

    /// The rows at `I64` indices that are in range.
    #[track_caller]
    fn rows(&self, indices: &Array) -> Table {
        let taken = |(name, column): &(String, Column)| (name.clone(), column.take(indices));
        Table {
            columns: self.columns.iter().map(taken).collect(),
        }
    }

    #[track_caller]
    fn column(&self, name: &str) -> &Column {
        const MOST_LISTED: usize = 40;
        let Some((_, column)) = self.columns.iter().find(|(known, _)| known == name) else {
            let more = if self.columns.len() > MOST_LISTED {
                " and more"
            } else {
                ""
            };
            panic!(
                "the table has no column {name:?}; it has {:?}{more}",
                &self.names()[..self.columns.len().min(MOST_LISTED)]
            )
        };
        column
    }

    #[track_caller]
    fn numbers(&self, name: &str) -> &Array {
        match self.column(name) {
            Column::Numbers(values) | Column::Dates(values) => values,
            Column::Text(texts) => match &texts.slip {
                Some(slip) => panic!("{slip}"),
                None => panic!(
                    "the column {name:?} is text; use .text({name:?}), or .codes({name:?}) for a number for each value"
                ),
            },
        }
    }

    fn device(&self) -> Device {
        let mut arrays = self.columns.iter().filter_map(|(_, column)| column.array());
        arrays.next().map_or_else(default_device, Array::device)
    }

    fn truths(&self, values: Vec<bool>) -> Array {
        Array::from_values(&[values.len()], &values, self.device())
    }
}

#[track_caller]
fn vector(values: Array) -> Array {
    assert!(
        values.ndim() == 1 && values.is_real(),
        "a column is a real vector, not {} of shape {:?}",
        values.dtype(),
        values.dims()
    );
    values
}
