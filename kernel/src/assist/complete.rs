//! Finds the names that could stand at the cursor.

use crate::evaluator::Evaluator;
use crate::protocol::{Completion, Completions};
use crate::{magics, snippet};
use ra_ap_syntax::{AstNode, SyntaxKind, ast};
use std::collections::HashSet;

/// The keywords that can start an operand.
const OPERAND_KEYWORDS: [&str; 7] = ["true", "false", "if", "match", "move", "unsafe", "self"];

/// The names of magics, if one is being typed.
pub fn complete_magic(code: &str, cursor: usize) -> Option<Completions> {
    let typed = code[..cursor].rsplit('\n').next()?.trim_start();
    if !typed.starts_with('%') || typed.contains(' ') {
        return None;
    }
    let completion = |name: &str| Completion {
        text: name.into(),
        kind: "magic",
    };
    let names = magics::completions(typed);
    Some(Completions {
        matches: names.into_iter().map(completion).collect(),
        replaces: cursor - typed.len()..cursor,
    })
}

pub fn complete(evaluator: &mut Evaluator, code: &str, cursor: usize) -> Completions {
    if is_in_text(&code[..cursor]) {
        return Completions::default();
    }
    let is_command = code.starts_with(':') && !code.starts_with("::");
    if is_command {
        return evaluator.completions_at(code, cursor).unwrap_or_default();
    }
    let word = snippet::word_at(code, cursor);
    let mut code = snippet::without_macros(code, cursor);
    // Only what is before the cursor has been typed of this name.
    code.replace_range(cursor..word.end, "");
    // The analyser needs every bracket closed.
    code += "\n";
    code += &snippet::closers(&code);

    let path = path_at(&code, cursor);
    let mut asked_at = cursor;
    if let Some(path) = &path {
        // The analyser panics when it searches for terms of an expected type. A statement has none.
        code.insert_str(cursor, ";}");
        code.insert(path.start, '{');
        asked_at += 1;
    }
    let mut found = evaluator
        .completions_at(&code, asked_at)
        .unwrap_or_default();
    if let Some(path) = path {
        found.replaces = word.start..cursor;
        let fits = |found: &Completion| {
            let is_keyword = found.kind == "keyword";
            !is_keyword || path.is_statement || OPERAND_KEYWORDS.contains(&found.text.as_str())
        };
        found.matches.retain(fits);
    }
    let qualifier = qualifier_of(&code[..asked_at]);
    if let Some(public) = qualifier.and_then(|module| public_names(evaluator, module)) {
        found.matches.retain(|found| public.contains(&found.text));
    }
    found
}

/// A path that is being typed as an expression.
struct TypedPath {
    start: usize,
    is_statement: bool,
}

fn path_at(code: &str, cursor: usize) -> Option<TypedPath> {
    // One more letter makes a name, even where none has been started.
    let (before, after) = code.split_at(cursor);
    let root = snippet::parse(&format!("{before}_a{after}"));
    let mut paths = root.descendants().filter_map(ast::PathExpr::cast);
    let path = paths.find(|path| snippet::range(path.syntax()).end == cursor + 2)?;
    let parent = path.syntax().parent()?;
    // In `Point { x`, the name is a field's.
    let field = ast::RecordExprField::cast(parent.clone());
    if field.is_some_and(|field| field.colon_token().is_none()) {
        return None;
    }
    Some(TypedPath {
        start: snippet::range(path.syntax()).start,
        is_statement: matches!(parent.kind(), SyntaxKind::STMT_LIST | SyntaxKind::EXPR_STMT),
    })
}

/// The `random` of `random::uni` or `random::{seed, uni`, if it is named as a module is.
fn qualifier_of(code: &str) -> Option<&str> {
    let mut before = code.trim_end_matches(snippet::is_word_character);
    if let Some((path, list)) = before.rsplit_once('{')
        && path.ends_with("::")
        && !list.contains([':', '}'])
    {
        before = path;
    }
    let path = before.strip_suffix("::")?;
    let outside = path.trim_end_matches(|c| snippet::is_word_character(c) || c == ':');
    let path = &path[outside.len()..];
    let last = path.rsplit(':').next()?;
    last.starts_with(char::is_lowercase).then_some(path)
}

/// What a module lets others use. evcxr has the analyser offer private names too, but a glob
/// import takes none of those.
fn public_names(evaluator: &mut Evaluator, module: &str) -> Option<HashSet<String>> {
    let code = format!(
        "use {module} as cuprite_module;
         mod cuprite_public {{ pub use super::cuprite_module::*; }}
         cuprite_public::"
    );
    let found = evaluator.completions_at(&code, code.len())?.matches;
    let names: HashSet<String> = found.into_iter().map(|found| found.text).collect();
    // There are none for `f64`, or for a module that this cell defines.
    (!names.is_empty()).then_some(names)
}

/// Whether code ends within a comment or a string.
fn is_in_text(code: &str) -> bool {
    // A space goes into the last token only if that is still open.
    let longer = format!("{code} ");
    snippet::tokens(&longer).last().is_some_and(|last| {
        let is_text = matches!(last.kind, SyntaxKind::COMMENT | SyntaxKind::STRING);
        is_text && last.range.end == longer.len()
    })
}
