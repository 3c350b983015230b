//! The Cuprite form of Python's and NumPy's constants, attributes and built-in functions.

use super::call::{Call, NUMPY_NAMES, dtype};
use super::diagnostic::Diagnostic;
use ra_ap_syntax::ast;

const NO_MODULE: &str = "NumPy's names need no prefix here: `zeros(3)` and `linalg::inv(&a)` are \
                         in every cell, and most functions of an array are methods, as in `a.exp()`";

const CHARTS: &str = "a chart is a value, as in `plot(&x, &y).title(\"Decay\")`, \
                      which shows at the end of a cell or with `.show()`";

/// For a name that is not called. `fields` are the field accesses around it.
pub fn value(error: &Diagnostic, fields: &[ast::FieldExpr]) -> Option<String> {
    let written = error.spanned();
    let is_numpy = NUMPY_NAMES.contains(&written);
    let name = match fields.first() {
        Some(field) if is_numpy => error.text(&field.name_ref()?),
        _ => written,
    };
    let own = match name {
        // rustc offers the `f32` constants first, and those lose nine digits.
        "PI" | "pi" => "std::f64::consts::PI",
        "TAU" | "tau" => "std::f64::consts::TAU",
        "E" => "std::f64::consts::E",
        "e" if is_numpy => "std::f64::consts::E",
        "NAN" | "NaN" | "nan" => "f64::NAN",
        "INFINITY" | "INF" | "inf" => "f64::INFINITY",
        "True" => "true",
        "False" => "false",
        "newaxis" => "NewAxis",
        "plt" => return Some(CHARTS.into()),
        _ if error.mentions("f32::consts::") && error.mentions("f64::consts::") => {
            return Some(format!("write `std::f64::consts::{name}`"));
        }
        _ if is_numpy => return Some(dtype(name).map_or(NO_MODULE.into(), write)),
        // Elsewhere than in a call, `f32` is rather a type in the wrong place.
        _ if Call::around(error).is_empty() => return None,
        _ => dtype(name)?,
    };
    Some(write(own))
}

fn write(code: &str) -> String {
    format!("write `{code}`")
}

/// For a field that arrays lack.
pub fn attribute(error: &Diagnostic) -> Option<String> {
    let field = error.enclosing::<ast::FieldExpr>().into_iter().next()?;
    let array = error.receiver(&field.expr()?);
    let method = match error.spanned() {
        "T" => "t",
        "mT" => "matrix_transpose",
        "flat" => "flatten",
        _ => return None,
    };
    Some(format!("write `{array}.{method}()`"))
}

/// For a function that is not found, and that has no form among the arrays' own.
pub fn function(call: &Call) -> Option<String> {
    let arguments = call.positional().unwrap_or_default();
    Some(match (call.name.as_str(), &arguments[..]) {
        ("print", [text]) if text.starts_with('"') && !text.contains(['{', '}']) => {
            format!("write `println!({text})`")
        }
        ("print", values @ [_, ..]) => {
            let format = |value: &&str| if value.starts_with('"') { "{}" } else { "{:?}" };
            let formats: Vec<&str> = values.iter().map(format).collect();
            let values = values.join(", ");
            format!("write `println!(\"{}\", {values})`", formats.join(" "))
        }
        ("range", [stop]) => format!("write `0..{stop}`"),
        ("range", [start, stop]) => format!("write `{start}..{stop}`"),
        _ if call.is_through_numpy => NO_MODULE.into(),
        _ if call.arguments.iter().any(|one| one.keyword.is_some()) => {
            "Rust has no keyword arguments: give the values alone, in order. \
             Shift-Tab shows what a function takes"
                .into()
        }
        _ if call.arguments.first()?.is_array == Some(true) && call.module.is_empty() => {
            let array = &call.arguments[0].as_receiver;
            format!("most functions of an array are methods: Tab after `{array}.` lists them")
        }
        _ => return None,
    })
}
