//! Hints for a value that Python would have converted by itself.

use super::call::dtype;
use super::diagnostic::Diagnostic;

/// The types that `item` gives.
const ELEMENTS: [&str; 8] = ["bool", "u8", "i32", "u32", "i64", "u64", "f32", "f64"];

pub fn mismatch(error: &Diagnostic) -> Option<String> {
    let is_expected = |name: &&str| error.mentions(&format!("expected `{name}`, found `Array`"));
    if let Some(element) = ELEMENTS.into_iter().find(is_expected) {
        return Some(format!(
            "even a sum is an array; add `.item::<{element}>()` to get the value in one of size 1"
        ));
    }
    if error.mentions("expected `DType`") {
        return Some(format!("write `{}`", dtype(error.spanned())?));
    }
    let is_size = error.message.contains("integer") && error.message.contains(" must be ");
    let is_float = error.message.contains("{float}") || error.message.contains("f64");
    let is_negated = error.mentions("Neg") || error.mentions("unary operator `-`");
    let hint = if is_size && is_float {
        "`1e8` is a float; write `100_000_000` or `1e8 as usize`, \
         and a tuple such as `(n, 3)` for several sizes"
    } else if error.line().contains("s![") && error.mentions("usize") && is_negated {
        "both ends of a range have one type, and a `usize` cannot be negative; \
         write `s![i as i64..-1]`"
    } else if error.is_about_array() && error.message.ends_with("is not an iterator") {
        "several arrays go in a list, as in `[&a, &b]`. Of one array, `a.unstack(0)` gives the \
         rows, and `a.to_vec::<f64>()` all the elements"
    } else {
        return None;
    };
    Some(hint.into())
}
