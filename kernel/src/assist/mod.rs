//! Help while typing: what Tab offers, and what Shift-Tab shows.

use crate::evaluator::Evaluator;
use crate::protocol::{Bundle, Completions};

pub fn complete(evaluator: &mut Evaluator, code: &str, cursor: usize) -> Completions {
    let mut found = evaluator.completions_at(code, cursor).unwrap_or_default();
    found
        .matches
        .sort_by_key(|found| (found.kind != "instance", found.text.clone()));
    found.matches.dedup_by(|a, b| a.text == b.text);
    found
}

pub fn inspect(evaluator: &mut Evaluator, code: &str, cursor: usize) -> Option<Bundle> {
    let rest = code[cursor..].trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    let code = code[..code.len() - rest.len()].trim_end_matches('(');
    let in_call = evaluator.hover_at_end(&format!("{code}("));
    let (text, html) = in_call.or_else(|| evaluator.hover_at_end(code))?;
    Some(vec![
        ("text/plain".into(), text.trim().into()),
        ("text/html".into(), html),
    ])
}
