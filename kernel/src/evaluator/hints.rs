//! Hints for the slips that people make when they come from NumPy, or to a notebook.

/// `text` is all that the compiler said, and `line` is the user's line.
pub fn for_error(
    code: &str,
    text: &str,
    line: &str,
    missing: &dyn Fn(&str) -> Option<String>,
) -> Option<String> {
    let (has, quoted) = (
        |part: &str| text.contains(part),
        text.split('`').nth(1).unwrap_or_default(),
    );
    let is_array = has("Array`");
    let is_kept_closure =
        has("in a `Fn` closure") || has("Clone::clone(&r#") && matches!(code, "E0594" | "E0596");
    let hint = match code {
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
        "E0618" => {
            let name = text.split("local variable `").nth(1).or(text
                .split_once("` has type")
                .and_then(|(before, _)| before.rsplit('`').next()));
            let name = name.and_then(|name| name.split('`').next()).or(line
                .split('(')
                .next()?
                .rsplit([' ', '='])
                .next())?;
            return Some(format!(
                "a variable named `{name}` hides the function. Run `drop({name});` and choose another name, or call it by its path, as in `cuprite::{name}(..)`"
            ));
        }
        "E0382" | "E0507" if is_array => {
            "an operator or a function took this array by value; borrow it, as in `&a * &b`, or clone it, which is cheap"
        }
        _ if is_kept_closure => {
            "a closure that is kept between cells works on copies, so it cannot change a variable; pass that as a `&mut` parameter, or put the closure and its uses in a block `{ }`"
        }
        "E0277" if has("Clone::clone(&r#") => {
            "a closure that is kept between cells clones what it captures; write `move` to give it the value instead"
        }
        "E0384" | "E0596" if has("immutable variable") || has("not declared as mutable") => {
            return Some(format!(
                "declare it with `let mut`; for an earlier variable, run `let mut {quoted} = {quoted};`"
            ));
        }
        _ if has("non-static lifetime") => {
            "a variable outlives its cell, so it cannot borrow; keep a value of its own, with `.clone()`, `.to_vec()` or `.to_string()`"
        }
        "E0425" => return missing(quoted),
        _ => return None,
    };
    Some(hint.into())
}
