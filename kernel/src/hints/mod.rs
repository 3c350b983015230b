//! Hints that give the Cuprite form of what a NumPy user wrote.

use std::collections::BTreeMap;
use std::ops::Range;

/// A compile error, at its place in the user's cell.
pub struct Diagnostic<'a> {
    /// rustc's code, such as `E0599`. A syntax error has none.
    pub code: &'a str,
    pub message: &'a str,
    /// All else that rustc said: its labels, notes and suggestions.
    pub details: &'a str,
    /// The whole cell, as the user wrote it.
    pub cell: &'a str,
    pub span: Range<usize>,
    /// The type of each variable from earlier cells.
    pub variables: &'a BTreeMap<String, String>,
}

pub fn for_error(error: &Diagnostic) -> Option<String> {
    let text = format!("{} {}", error.message, error.details);
    let has = |part: &str| text.contains(part);
    let (before, after) = error.cell.split_at_checked(error.span.start)?;
    let line = [before.rsplit('\n').next()?, after.split('\n').next()?].concat();
    let spanned = error.cell.get(error.span.clone()).unwrap_or_default();
    let is_array = has("Array`")
        || error
            .variables
            .get(spanned)
            .is_some_and(|name| name.ends_with("Array"));
    let hint = match error.code {
        "E0608" if is_array => {
            "arrays are indexed by methods: `a.slice(s![0])` to read, `.item::<f64>()` for the number, and `a.assign(s![0], value)` to write"
        }
        "E0369" if is_array && has("binary operation") => {
            "arrays are compared by methods: `a.lt(&b)`, and `le`, `gt`, `ge`, `eq` and `ne`; `a.array_equal(&b)` gives one bool"
        }
        "E0614" if line.contains("**") => {
            "Rust has no `**`: write `a.pow(2)` for an array, or `x.powi(2)` or `x.powf(2.5)` for a number"
        }
        "E0277" if has("must be an integer") || has("must be one or more integers") => {
            "`1e8` is a float; write `100_000_000` or `1e8 as usize`, and a tuple such as `(n, 3)` for several sizes"
        }
        "E0277"
            if is_array
                && (text.starts_with("cannot ") || text.starts_with("no implementation for")) =>
        {
            "only `f64` and `i32` can stand on the left of an array; put the number on the right, as in `&a * k`, or write `k as f64`"
        }
        "E0277" | "E0600"
            if line.contains("s![")
                && has("usize")
                && (has("Neg") || has("unary operator `-`")) =>
        {
            "both ends of a range have one type, and a `usize` cannot be negative; write `s![i as i64..-1]`"
        }
        _ => return None,
    };
    Some(hint.into())
}
