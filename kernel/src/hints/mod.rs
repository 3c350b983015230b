//! Hints that give the Cuprite form of what a NumPy user wrote.
//!
//! A hint takes the place of rustc's own suggestions, which make code compile whatever that does
//! to its answer. Code that a hint offers must mean what the original means in NumPy. Where the
//! original could mean two things, the hint gives both and says which is which.

mod call;
mod diagnostic;
mod foreign;
mod functions;
mod indexing;
mod methods;
mod names;
mod operators;
mod types;

pub use diagnostic::Diagnostic;

use call::Call;
use ra_ap_syntax::ast;

/// A longer hint would quote more code than anyone reads.
const LENGTH_LIMIT: usize = 1000;

pub fn for_error(error: &Diagnostic) -> Option<String> {
    error.cell.get(error.span.clone())?;
    let hint = foreign::cuda(error).or_else(|| by_code(error))?;
    (hint.len() <= LENGTH_LIMIT).then_some(hint)
}

fn by_code(error: &Diagnostic) -> Option<String> {
    match error.code {
        "" => foreign::syntax(error).or_else(|| indexing::python_subscript(error)),
        "E0061" if error.is_about_runtime_function() => Some(argument_count(error)),
        "E0599" if error.is_about_array() => missing_method(error),
        "E0609" if error.is_about_array() => names::attribute(error),
        "E0423" | "E0425" | "E0433" => unresolved_name(error),
        "E0608" if error.is_about_array() => indexing::subscript(error),
        "E0369" if error.is_about_array() && indexing::is_mask(error) => indexing::subscript(error),
        "E0614" => operators::power(error),
        "E0277" | "E0308" | "E0369" | "E0600" => operators::mismatch(error)
            .or_else(|| bounds_as_sizes(error))
            .or_else(|| types::mismatch(error)),
        _ => None,
    }
}

fn argument_count(error: &Diagnostic) -> String {
    let call = Call::around(error).into_iter().next();
    call.and_then(|call| rewrite(&call)).unwrap_or_else(|| {
        "Rust has no optional arguments, so NumPy's have second names, such as `sum_axis` and \
         `arange_step`. Shift-Tab shows what a function takes, and Tab lists the names"
            .into()
    })
}

/// In `random::uniform(0.0, 1.0, n)`, the first argument is no size gone wrong.
fn bounds_as_sizes(error: &Diagnostic) -> Option<String> {
    let call = Call::around(error).into_iter().next()?;
    let has_bounds = call.module == "random" && call.arguments.len() == 3;
    has_bounds.then(|| functions::hint(&call))?
}

fn missing_method(error: &Diagnostic) -> Option<String> {
    let call = Call::around(error).into_iter().next()?;
    rewrite(&call).or_else(|| methods::unknown(&call, error.details))
}

fn unresolved_name(error: &Diagnostic) -> Option<String> {
    let mut calls = Call::around(error).into_iter();
    match calls.find(|call| call.is_named_at(&error.span)) {
        Some(call) => rewrite(&call).or_else(|| names::function(&call)),
        None => names::value(error, &error.enclosing::<ast::FieldExpr>()),
    }
}

fn rewrite(call: &Call) -> Option<String> {
    match &call.receiver {
        Some(array) => methods::hint(array, call),
        None => functions::hint(call).or_else(|| methods::hint_for_function(call)),
    }
}
