//! Sees where a statement moves or assigns a variable.
//!
//! rustc has the last word on moves. What is sure from the text saves asking it twice.

use crate::evaluator::mapped::{Edit, insert};
use crate::evaluator::syntax::{self, span};
use ra_ap_syntax::ast::{self, BinaryOp};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode};

/// Whether a statement mentions a variable just once, and is sure to pass it by value there.
pub fn passes_by_value(statement: &SyntaxNode, name: &str) -> bool {
    let is_mention = |token: &ra_ap_syntax::SyntaxToken| match token.kind() {
        SyntaxKind::STRING => token.text().contains(&format!("{{{name}")),
        _ => {
            token
                .parent()
                .is_some_and(|parent| parent.kind() != SyntaxKind::NAME)
                && syntax::bare(token) == name
        }
    };
    syntax::tokens(statement).filter(is_mention).count() == 1
        && ever_passes_by_value(statement, name)
}

/// Whether a statement is sure to pass a variable by value, whatever else it does with it.
pub fn ever_passes_by_value(statement: &SyntaxNode, name: &str) -> bool {
    let mut expressions = statement.descendants().filter_map(ast::Expr::cast);
    expressions.any(|path| {
        syntax::variable(&path).as_deref() == Some(name)
            && is_operand(path.syntax())
            && is_unconditional(path.syntax(), statement)
    })
}

/// Whether an expression stands where its value is taken.
fn is_operand(expression: &SyntaxNode) -> bool {
    use SyntaxKind::*;
    let Some(parent) = expression.parent() else {
        return false;
    };
    match parent.kind() {
        ARG_LIST | RECORD_EXPR_FIELD | FOR_EXPR => true,
        PAREN_EXPR | TUPLE_EXPR | ARRAY_EXPR => is_operand(&parent),
        PREFIX_EXPR => {
            ast::PrefixExpr::cast(parent).and_then(|prefix| prefix.op_kind())
                != Some(ast::UnaryOp::Deref)
        }
        BIN_EXPR => match ast::BinExpr::cast(parent.clone()).and_then(|binary| binary.op_kind()) {
            Some(BinaryOp::ArithOp(_)) => true,
            Some(BinaryOp::Assignment { .. }) => {
                parent.first_child().as_ref() != Some(expression) && !ignores_parts(&parent)
            }
            _ => false,
        },
        LET_STMT => !ignores_parts(&parent),
        _ => false,
    }
}

/// Whether the left side of a `let` or an assignment may leave a value where it is.
fn ignores_parts(statement: &SyntaxNode) -> bool {
    let left = statement
        .children()
        .find(|part| part.kind() != SyntaxKind::ATTR);
    let is_whole = |left: SyntaxNode| match left.kind() {
        SyntaxKind::IDENT_PAT => syntax::tokens(&left).all(|word| word.text() != "ref"),
        kind => matches!(kind, SyntaxKind::PATH_EXPR | SyntaxKind::FIELD_EXPR),
    };
    !left.is_some_and(is_whole)
}

fn is_unconditional(expression: &SyntaxNode, statement: &SyntaxNode) -> bool {
    use SyntaxKind::*;
    let mut around = expression.ancestors().take_while(|node| node != statement);
    let is_branch = |node: SyntaxNode| {
        let operator = ast::BinExpr::cast(node.clone()).and_then(|binary| binary.op_kind());
        matches!(node.kind(), BLOCK_EXPR | MATCH_ARM | CLOSURE_EXPR)
            || matches!(operator, Some(BinaryOp::LogicOp(_)))
    };
    let is_configured = statement.descendants().any(|node| node.kind() == ATTR);
    !around.any(is_branch) && !is_configured
}

/// Whether a statement binds this name anywhere, so that it may not always mean the same variable.
pub fn rebinds(statement: &SyntaxNode, name: &str) -> bool {
    syntax::bindings(statement).any(|(bound, _)| bound == name)
}

/// In `x = x * 2.0`, the array is cloned and not moved. No program can tell, it costs nothing, and
/// the array stays whole if the right side panics.
pub fn array_clones(statement: &SyntaxNode, name: &str) -> Vec<Edit> {
    let is_assigned_around = |path: &ast::Expr| {
        let assignments = path.syntax().ancestors().filter_map(ast::BinExpr::cast);
        assignments
            .filter(|binary| binary.op_kind() == Some(BinaryOp::Assignment { op: None }))
            .filter_map(|binary| binary.lhs())
            .any(|target| {
                syntax::assigned(&target)
                    .iter()
                    .any(|assigned| assigned == name)
            })
    };
    let is_in_tuple = |path: &ast::Expr| {
        let tuple = path
            .syntax()
            .parent()
            .filter(|parent| parent.kind() == SyntaxKind::TUPLE_EXPR);
        tuple.is_some_and(|tuple| {
            tuple.prev_sibling().is_some()
                && tuple
                    .parent()
                    .is_some_and(|whole| whole.kind() == SyntaxKind::BIN_EXPR)
        })
    };
    let is_field = |path: &ast::Expr| {
        path.syntax()
            .parent()
            .is_some_and(|parent| parent.kind() == SyntaxKind::RECORD_EXPR_FIELD)
    };
    let expressions = statement.descendants().filter_map(ast::Expr::cast);
    expressions
        .filter(|path| syntax::variable(path).as_deref() == Some(name))
        .filter(|path| {
            (is_operand(path.syntax()) || is_in_tuple(path))
                && !is_field(path)
                && is_assigned_around(path)
        })
        .map(|path| insert(span(path.syntax()).end, ".clone()"))
        .collect()
}

/// The end of each assignment to a variable that is a statement, outside any closure.
pub fn assignment_ends(statement: &SyntaxNode, name: &str) -> Vec<usize> {
    let end_of = |whole: ast::ExprStmt| {
        let ast::Expr::BinExpr(binary) = whole.expr()? else {
            return None;
        };
        let is_assignment = matches!(binary.op_kind(), Some(BinaryOp::Assignment { .. }));
        let sets_it = is_assignment
            && syntax::assigned(&binary.lhs()?)
                .iter()
                .any(|set| set == name);
        let is_wanted =
            sets_it && whole.semicolon_token().is_some() && is_in_cells_body(whole.syntax());
        is_wanted.then(|| span(whole.syntax()).end)
    };
    statement
        .descendants()
        .filter_map(ast::ExprStmt::cast)
        .filter_map(end_of)
        .collect()
}

/// A cell runs in a closure that returns a `Result`, so a bare `return` needs a value.
pub fn bare_returns(statement: &SyntaxNode) -> Vec<Edit> {
    let returns = statement.descendants().filter_map(ast::ReturnExpr::cast);
    returns
        .filter(|exit| exit.expr().is_none() && is_in_cells_body(exit.syntax()))
        .map(|exit| insert(span(exit.syntax()).end, " ::std::result::Result::Ok(())"))
        .collect()
}

/// Whether a node is outside every function, closure and `async` block of the cell.
fn is_in_cells_body(node: &SyntaxNode) -> bool {
    let is_body = |node: &SyntaxNode| {
        matches!(node.kind(), SyntaxKind::FN | SyntaxKind::CLOSURE_EXPR)
            || ast::BlockExpr::cast(node.clone()).is_some_and(|block| block.async_token().is_some())
    };
    // The cell itself is parsed as a function.
    node.ancestors().filter(is_body).count() == 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evaluator::syntax::Parsed;

    #[test]
    fn only_a_sure_move_counts() {
        let passes = |code: &&str| passes_by_value(&Parsed::new(code).statements[0], "a");
        let sure = [
            "f(a);",
            "let b = -a * 2;",
            "let a = a;",
            "b = (a, 1);",
            "for _ in a {}",
            "P { a }",
        ];
        let unsure = [
            "f(&a);",
            "a == b",
            "a.f()",
            "a += 1;",
            "(a, b) = c;",
            "let _ = a;",
            "let ref b = a;",
            "let (b, _) = a;",
            "if b { f(a); return }",
            "f(a, &mut a);",
            r#"println!("{}", a);"#,
        ];
        assert_eq!(sure.iter().find(|code| !passes(code)), None);
        assert_eq!(unsure.iter().find(|code| passes(code)), None);
    }
}
