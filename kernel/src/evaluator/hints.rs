//! Hints for errors that come from how a notebook keeps its variables.

use super::Variables;
use super::plan::Place;

pub struct Error<'a> {
    pub code: &'a str,
    pub message: &'a str,
    /// All else that the compiler said.
    pub details: &'a str,
    pub place: Option<&'a Place>,
    /// Those of earlier cells.
    pub variables: &'a Variables,
    /// Says what became of a variable that is gone.
    pub missing: &'a dyn Fn(&str) -> Option<String>,
}

pub fn for_error(error: &Error) -> Option<String> {
    let quoted = error.message.split('`').nth(1).unwrap_or_default();
    let marked = error.place.map_or("", Place::text);
    let owner = quoted.split(['.', '[']).next().unwrap_or_default();
    let hint = match error.code {
        "E0618" => {
            let name = marked.split('(').next().filter(|name| error.details.contains(&format!("`{name}`")))?;
            format!(
                "a variable named `{name}` hides the function. Run `drop({name});` and choose another name, or call it by its path, as in `cuprite::{name}(..)`"
            )
        }
        "E0382" | "E0507" if error.details.contains("Array`") => {
            "an operator or a function took this array by value; borrow it, as in `&a * &b`, or clone it, which is cheap".into()
        }
        "E0384" | "E0594" | "E0596" if error.variables.contains_key(owner) && error.message.contains("not declared as mutable") => {
            format!("declare it with `let mut`; for an earlier variable, run `let mut {owner} = {owner};`")
        }
        "E0282" | "E0283" if error.message.starts_with("type annotations needed") => {
            return needs_type(error);
        }
        "" if error.message.starts_with("cannot find attribute") && ["kernel", "elementwise"].contains(&quoted) => {
            format!("#[{quoted}] works on a function at the top level of a cell; move it out of any module, block or macro")
        }
        "E0061" if error.details.contains("RustKernel") => {
            format!("a kernel is launched with its grid and block, as in `{marked}.launch(4, 256, (&mut out, &x))`")
        }
        "E0423" | "E0425" => (error.missing)(quoted)?,
        _ => return mistaken_for_function(error),
    };
    Some(hint)
}

/// The name of a variable that is gone may have come to mean one of the runtime's functions.
fn mistaken_for_function(error: &Error) -> Option<String> {
    let (_, line, _) = error.place?.line();
    let words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
    let is_function = |word: &&str| {
        error.details.contains(&format!("::{word}}}"))
            || error.details.contains(&format!("{{{word}::<"))
            || error.details.contains(&format!("::{word}::<"))
    };
    words.filter(is_function).find_map(error.missing)
}

/// A program would infer the type from a later line, which in a notebook may be a later cell's.
fn needs_type(error: &Error) -> Option<String> {
    let (_, line, _) = error.place?.line();
    let is_binding =
        line.starts_with("let ") && !error.details.contains("must be known at this point");
    let hint = "a variable's type has to be known by the end of its cell; write it, as in `let v: Vec<i32> = Vec::new();` or `|x: f64| ...`";
    is_binding.then(|| hint.into())
}
