//! Finds the `let` statements whose types a program would infer from later lines.
//!
//! In a notebook those lines may be in a later cell, which then runs the `let` again or at last.

use super::item::Kind;
use super::items::Items;
use crate::evaluator::syntax;
use ra_ap_syntax::ast::{self, Expr, HasArgList};
use ra_ap_syntax::{AstNode, SyntaxKind};

/// The functions of `std` that only make something empty.
const CONSTRUCTORS: [&str; 7] = [
    "Ok",
    "Some",
    "channel",
    "default",
    "new",
    "sync_channel",
    "with_capacity",
];

/// Whether a value is made only of literals, among them a number with no suffix, as in `[0; 8]`.
pub fn is_open_literal(value: &Expr) -> bool {
    use SyntaxKind::*;
    let words: Vec<_> = syntax::tokens(value.syntax()).collect();
    let is_constant = |word: &ra_ap_syntax::SyntaxToken| match word.kind() {
        IDENT => matches!(word.text(), "vec" | "Some"),
        kind => {
            kind.is_punct() && kind != PIPE
                || kind.is_literal()
                || matches!(kind, TRUE_KW | FALSE_KW)
        }
    };
    let is_open = |word: &ra_ap_syntax::SyntaxToken| {
        matches!(word.kind(), INT_NUMBER | FLOAT_NUMBER)
            && !word.text().contains(['i', 'u'])
            && !word.text().ends_with("f32")
            && !word.text().ends_with("f64")
    };
    words.iter().all(is_constant) && words.iter().any(is_open)
}

/// Whether a value does nothing and mentions no variable, as `Vec::new()`, so that it can be made later.
pub fn can_wait(value: &Expr, items: &Items) -> bool {
    match value {
        Expr::Literal(_) => true,
        Expr::PathExpr(_) => syntax::variable(value).as_deref() == Some("None"),
        Expr::MacroExpr(_) => {
            syntax::tokens(value.syntax())
                .map(syntax::bare)
                .collect::<String>()
                == "vec![]"
        }
        Expr::TupleExpr(tuple) => tuple.fields().all(|field| can_wait(&field, items)),
        Expr::CallExpr(call) => {
            let mut arguments = call.arg_list().into_iter().flat_map(|list| list.args());
            is_constructor(call, items) && arguments.all(|argument| can_wait(&argument, items))
        }
        _ => false,
    }
}

fn is_constructor(call: &ast::CallExpr, items: &Items) -> bool {
    let Some(callee) = call.expr() else {
        return false;
    };
    let path: Vec<String> = syntax::tokens(callee.syntax()).map(syntax::bare).collect();
    // The notebook's own `new` may do anything.
    let is_own = |name: &String| {
        items
            .find(name)
            .is_some_and(|item| !matches!(&item.kind, Kind::Import(path) if path[0] == "std"))
    };
    path.last()
        .is_some_and(|name| CONSTRUCTORS.contains(&name.as_str()))
        && !path.iter().any(is_own)
}
