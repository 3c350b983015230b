//! One column's values.

use super::dates;
use crate::array::{Array, where_};
use crate::core::device::Device;
use crate::core::dtype::{DType, Kind};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What stands for a missing value, in a column of text as in any other.
const MISSING_TEXT: [&str; 7] = ["", "NA", "N/A", "#N/A", "NaN", "NULL", "null"];

#[derive(Clone)]
pub(super) enum Column {
    Numbers(Array),
    /// `F64` days since 1970.
    Dates(Array),
    Text(Arc<Texts>),
}

/// Cells of text, end to end.
#[derive(Default)]
pub(super) struct Texts {
    joined: String,
    ends: Vec<usize>,
    /// Why it is text, if most of it is numbers or dates.
    pub slip: Option<String>,
}

pub(super) fn is_missing_text(cell: &str) -> bool {
    MISSING_TEXT.contains(&cell)
}

impl Texts {
    #[inline]
    pub fn push(&mut self, cell: &str) {
        self.joined.push_str(cell);
        self.ends.push(self.joined.len());
    }

    pub fn append(&mut self, more: &Self) {
        let skipped = self.joined.len();
        self.joined.push_str(&more.joined);
        self.ends.extend(more.ends.iter().map(|end| skipped + end));
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, row: usize) -> &str {
        let start = row.checked_sub(1).map_or(0, |above| self.ends[above]);
        &self.joined[start..self.ends[row]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.len()).map(|row| self.get(row))
    }
}

impl<S: AsRef<str>> FromIterator<S> for Texts {
    fn from_iter<I: IntoIterator<Item = S>>(cells: I) -> Self {
        let mut texts = Self::default();
        cells.into_iter().for_each(|cell| texts.push(cell.as_ref()));
        texts
    }
}

impl Column {
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(values) | Self::Dates(values) => values.size(),
            Self::Text(texts) => texts.len(),
        }
    }

    pub fn array(&self) -> Option<&Array> {
        match self {
            Self::Numbers(values) | Self::Dates(values) => Some(values),
            Self::Text(_) => None,
        }
    }

    /// The rows at `I64` indices that are in range.
    #[track_caller]
    pub fn take(&self, indices: &Array) -> Self {
        let gather = |values: &Array| values.gather(&indices.to(values.device())).evaluated();
        match self {
            Self::Numbers(values) => Self::Numbers(gather(values)),
            Self::Dates(values) => Self::Dates(gather(values)),
            Self::Text(texts) => {
                let cells = indices
                    .to_vec::<usize>()
                    .into_iter()
                    .map(|row| texts.get(row));
                Self::Text(Arc::new(Texts {
                    slip: texts.slip.clone(),
                    ..cells.collect()
                }))
            }
        }
    }

    /// Each value with all its digits, and nothing for a missing one.
    pub fn texts(&self) -> Arc<Texts> {
        fn each<T>(values: Vec<T>, write: impl Fn(T) -> Option<String>) -> Arc<Texts> {
            Arc::new(
                values
                    .into_iter()
                    .map(|value| write(value).unwrap_or_default())
                    .collect(),
            )
        }
        match self {
            Self::Text(texts) => Arc::clone(texts),
            Self::Dates(days) => Arc::new(dates::write(&days.detached().to_vec()).collect()),
            Self::Numbers(values) => {
                let values = values.detached().widened();
                match values.dtype() {
                    DType::Bool => each(values.to_vec(), |value: bool| Some(value.to_string())),
                    DType::U64 => each(values.to_vec(), |value: u64| Some(value.to_string())),
                    DType::F32 => each(values.to_vec(), |value: f32| {
                        (!value.is_nan()).then(|| format!("{value:?}"))
                    }),
                    DType::F64 => each(values.to_vec(), |value: f64| {
                        (!value.is_nan()).then(|| format!("{value:?}"))
                    }),
                    _ => each(values.to_vec(), |value: i64| Some(value.to_string())),
                }
            }
        }
    }

    /// Each row's place among the distinct values, or -1 for a missing one, and those values in order.
    pub fn coded(&self) -> (Array, Column) {
        let of_numbers = |values: &Array| {
            let levels = values.detached().filter(!values.isnan()).unique();
            (
                where_(values.isnan(), -1, levels.searchsorted(values)),
                levels,
            )
        };
        match self {
            Self::Numbers(values) => {
                let (codes, levels) = of_numbers(values);
                (codes, Self::Numbers(levels))
            }
            Self::Dates(days) => {
                let (codes, levels) = of_numbers(days);
                (codes, Self::Dates(levels))
            }
            Self::Text(texts) => {
                let present = texts.iter().filter(|cell| !is_missing_text(cell));
                let mut places: FxHashMap<&str, i64> = present.map(|cell| (cell, 0)).collect();
                let mut levels: Vec<&str> = places.keys().copied().collect();
                levels.sort_unstable();
                places.extend(levels.iter().copied().zip(0..));
                let codes: Vec<i64> = texts
                    .iter()
                    .map(|cell| places.get(cell).copied().unwrap_or(-1))
                    .collect();
                (
                    Array::from_values(&[codes.len()], &codes, Device::Cpu),
                    Self::Text(Arc::new(levels.into_iter().collect())),
                )
            }
        }
    }

    /// What a table shows under its name.
    pub fn kind(&self) -> String {
        match self {
            Self::Numbers(values) => values.dtype().to_string(),
            Self::Dates(_) => "date".into(),
            Self::Text(_) => "text".into(),
        }
    }

    pub fn has_floats(&self) -> bool {
        matches!(self, Self::Numbers(values) if values.dtype().kind() == Kind::Float)
    }
}
