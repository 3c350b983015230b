//! Sums and means over the rows that share a value.

use super::Table;
use super::column::Column;
use crate::array::{Array, where_};
use crate::core::dtype::{DType, Kind};
use crate::core::primitive::ScatterMode;

/// The name of the column that [`Groups::count`] gives.
const COUNT: &str = "count";

/// A table's rows by the values of a column. Each result has a row for each value, in order, and a last one for
/// the rows where it is missing. Other missing values are left out of sums.
#[derive(Clone, Debug)]
#[must_use]
pub struct Groups {
    table: Table,
    /// The column that names the groups, with a row for each.
    keys: Table,
    /// Each row's group.
    groups: Array,
}

impl Table {
    /// The rows by the values of a column.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.group_by("kind").mean()["mass"].to_vec::<f64>(), [5.0, 3.0]);
    /// ```
    #[track_caller]
    pub fn group_by(&self, name: &str) -> Groups {
        // As unsigned numbers, the missing sort last.
        let (_, firsts, groups, _) = self.codes(name).astype(DType::U64).unique_all();
        Groups {
            table: self.clone(),
            keys: self.select([name]).rows(&firsts),
            groups,
        }
    }
}

impl Groups {
    /// The number of rows in each group, in a column named `count`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.group_by("kind").count()["count"].to_vec::<i64>(), [1, 2]);
    /// ```
    #[track_caller]
    pub fn count(&self) -> Table {
        let name = if self.keys.columns[0].0 == COUNT {
            "rows"
        } else {
            COUNT
        };
        self.keys.with_column(name, self.groups.bincount())
    }

    /// Each group's sum of each column of numbers.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.group_by("kind").sum()["mass"].to_vec::<f64>(), [5.0, 6.0]);
    /// ```
    #[track_caller]
    pub fn sum(&self) -> Table {
        self.each(|values| self.sums(values))
    }

    /// Each group's mean of each column of numbers.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert_eq!(t.group_by("kind").mean().text("kind"), ["a", "b"]);
    /// ```
    #[track_caller]
    pub fn mean(&self) -> Table {
        self.each(|values| self.means(values))
    }

    /// Each group's standard deviation of each column of numbers, divided by their number less one.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let t = Table::new().with_text("kind", ["b", "a", "b"]).with_column("mass", array([2.0, 5.0, 4.0]));
    /// assert!(t.group_by("kind").std()["mass"].slice(s![1]).allclose(2f64.sqrt()));
    /// ```
    #[track_caller]
    pub fn std(&self) -> Table {
        self.each(|values| {
            let squares =
                (values - self.means(values).gather(&self.groups.to(values.device()))).square();
            (self.sums(&squares) / (self.sums(&!values.isnan()) - 1).maximum(0)).sqrt()
        })
    }

    fn each(&self, summary: impl Fn(&Array) -> Array) -> Table {
        let mut result = self.keys.clone();
        for (name, column) in self
            .table
            .columns
            .iter()
            .filter(|(name, _)| *name != self.keys.columns[0].0)
        {
            if let Column::Numbers(values) = column {
                result
                    .columns
                    .push((name.clone(), Column::Numbers(summary(values))));
            }
        }
        result
    }

    fn means(&self, values: &Array) -> Array {
        self.sums(&values.astype(DType::F64)) / self.sums(&!values.isnan())
    }

    fn sums(&self, values: &Array) -> Array {
        let dtype = if values.dtype().kind() == Kind::Float {
            DType::F64
        } else {
            values.dtype().total()
        };
        let mut sums = Array::filled(&[self.keys.len()], 0, dtype, values.device());
        sums.scatter(
            &self.groups.to(values.device()),
            &where_(values.isnan(), false, values),
            ScatterMode::Add,
        );
        sums
    }
}
