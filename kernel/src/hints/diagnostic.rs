//! A compile error, and the user's code around it.

use crate::evaluator::syntax;
use crate::{magics, snippet};
use ra_ap_syntax::{AstNode, SyntaxNode, ast};
use std::collections::BTreeMap;
use std::ops::Range;

/// A compile error, at its place in the user's cell.
pub struct Diagnostic<'a> {
    /// rustc's code, such as `E0599`. A syntax error has none.
    pub code: &'a str,
    pub message: &'a str,
    /// All else that rustc said: its labels, notes and suggestions.
    pub details: &'a str,
    /// The whole cell, as the user wrote it.
    pub cell: &'a str,
    pub span: Range<usize>,
    /// The type of each variable from earlier cells.
    pub variables: &'a BTreeMap<String, String>,
}

impl<'a> Diagnostic<'a> {
    pub(super) fn mentions(&self, text: &str) -> bool {
        self.message.contains(text) || self.details.contains(text)
    }

    /// Whether the message names the array type, or a reference to it.
    pub(super) fn is_about_array(&self) -> bool {
        let mut quoted = self.message.split('`').skip(1).step_by(2);
        let is_array = |word: &str| syntax::is_array(word.trim_start_matches('&'));
        quoted.any(|text| text.split(' ').any(is_array))
    }

    /// Whether the function that rustc points at is the runtime's. Only that crate is built in its
    /// own folder, so only its files have relative paths.
    pub(super) fn is_about_runtime_function(&self) -> bool {
        let Some((_, place)) = self.details.split_once("defined here") else {
            return false;
        };
        let place = place.trim_start();
        place.starts_with("--> src/") && !place.starts_with("--> src/lib.rs")
    }

    /// Whether an expression is a variable from an earlier cell, and if so whether it is an array.
    pub(super) fn is_array_variable(&self, expression: &str) -> Option<bool> {
        let type_name = self.variables.get(expression.trim_start_matches('&'))?;
        Some(syntax::is_array(type_name))
    }

    pub(super) fn spanned(&self) -> &'a str {
        self.cell.get(self.span.clone()).unwrap_or_default()
    }

    /// Where the line of the error is.
    pub(super) fn line_range(&self) -> Range<usize> {
        let (before, after) = self.cell.split_at(self.span.start);
        let start = before.rfind('\n').map_or(0, |at| at + 1);
        start..before.len() + after.find('\n').unwrap_or(after.len())
    }

    pub(super) fn line(&self) -> &'a str {
        &self.cell[self.line_range()]
    }

    /// The nodes of one type that hold the error's place, innermost first.
    pub(super) fn enclosing<N: AstNode>(&self) -> Vec<N> {
        let mut code = snippet::without_macros(self.cell, self.span.start);
        // A magic's flags would be read as the start of its expression.
        let line_end = self.line_range().end;
        let start = line_end - self.line().trim_start().len();
        if let Some(rust) = magics::rust_in(&magics::Call::at(self.cell, start..line_end)) {
            code.replace_range(start..rust.start, &" ".repeat(rust.start - start));
        }
        let root = snippet::parse(&code);
        let holds_span = |node: &SyntaxNode| {
            let range = snippet::range(node);
            range.start <= self.span.start && self.span.end <= range.end
        };
        let around = root.descendants().filter(holds_span);
        let mut nodes: Vec<N> = around.filter_map(N::cast).collect();
        nodes.reverse();
        nodes
    }

    pub(super) fn text(&self, node: &impl AstNode) -> &'a str {
        &self.cell[snippet::range(node.syntax())]
    }

    /// An expression as the receiver of a method, which borrows it by itself.
    pub(super) fn receiver(&self, expression: &ast::Expr) -> String {
        use ast::Expr::*;
        let text = self.text(expression);
        match expression {
            RefExpr(reference) => match reference.expr() {
                Some(inner) => self.receiver(&inner),
                None => text.into(),
            },
            BinExpr(_) | PrefixExpr(_) | CastExpr(_) => format!("({text})"),
            _ => text.into(),
        }
    }

    /// An expression as an argument, borrowed if it is an array that would be moved.
    pub(super) fn argument(&self, expression: &ast::Expr) -> String {
        let text = self.text(expression);
        let is_variable = matches!(expression, ast::Expr::PathExpr(_));
        if is_variable && self.is_array_variable(text) == Some(true) {
            format!("&{text}")
        } else {
            text.into()
        }
    }
}
