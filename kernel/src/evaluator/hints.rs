//! Hints for errors that come from how a notebook keeps its variables.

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
