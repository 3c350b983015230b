//! Hints for text in a cell that is not Rust: CUDA, Python's syntax, or a misplaced magic.

use super::diagnostic::Diagnostic;
use crate::{magics, snippet};
use regex::Regex;
use std::sync::LazyLock;

pub fn cuda(error: &Diagnostic) -> Option<String> {
    if !error.code.is_empty() || error.cell.contains("%%cuda") {
        return None;
    }
    let tokens = snippet::tokens(error.cell);
    let is_cuda = |text| matches!(text, "__global__" | "__device__" | "__constant__");
    let hint = if tokens.iter().any(|token| is_cuda(token.text)) {
        "this is CUDA C: make `%%cuda` the first line of the cell"
    } else if error.line().contains("<<<") {
        "a kernel is launched from Rust, as in `unsafe { add.launch(grid, block, (&mut y, &x)) };`"
    } else {
        return None;
    };
    Some(hint.into())
}

/// For a syntax error.
pub fn syntax(error: &Diagnostic) -> Option<String> {
    static PRODUCT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:.*[=(,]|\s*)\s*&?(\w+)\s*@\s*&?(\w+)\s*(?:[;),]|$)")
            .expect("the pattern is valid")
    });
    let line = error.line();
    let tokens = snippet::tokens(line);
    let has = |text: &str| tokens.iter().any(|token| token.text == text);
    let first = tokens.first()?.text;
    let magic = magics::ALL.iter().find(|magic| line.contains(magic.name));
    let hint = if magic.is_some() && !line.trim_start().starts_with('%') {
        "a magic starts its own line and has no value; `timeit(|| ..)` and `gpuinfo()` give values"
    } else if magic.is_some() && is_within_brackets(error) {
        "a magic cannot stand within brackets; there, use `timeit(|| ..).show()`"
    } else if has("@") {
        return Some(match PRODUCT.captures(line) {
            Some(names) => format!("write `{}.matmul(&{})`", &names[1], &names[2]),
            None => "the matrix product `a @ b` is `a.matmul(&b)`".into(),
        });
    } else if line.contains("where(") {
        "`where` is a keyword of Rust, so NumPy's function is `where_(&mask, &a, &b)`"
    } else if first == "def" {
        "a function is written as in `fn double(x: &Array) -> Array { x * 2 }`"
    } else if line.contains("# ") && has("#") {
        "a comment starts with `//`"
    } else if has("~") {
        "Rust inverts with `!`, as in `!&mask`"
    } else if first == "import" || first == "from" && has("import") {
        "arrays and charts need no import. For another crate, run `:dep name = \"version\"`, \
         and then `use name::Thing;`"
    } else {
        return None;
    };
    Some(hint.into())
}

fn is_within_brackets(error: &Diagnostic) -> bool {
    !snippet::closers(&error.cell[..error.line_range().start]).is_empty()
}
