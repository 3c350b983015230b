//! Adjusts a cell's code before evcxr sees it.

use super::mapped::{Edit, Mapped, insert};
use super::syntax::{self, BEGIN, Parsed, Usage, span};
use super::{Variables, closures};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode, ast};

/// Rust code to run, with statements that a magic puts around it.
#[derive(Clone, Default)]
pub struct Code {
    pub text: Mapped,
    pub before: &'static str,
    pub after: &'static str,
}

/// How to show a cell's last expression, as `:fmt` and `:types` set it.
#[derive(Clone, Default)]
pub struct Showing {
    pub format: Option<String>,
    pub types: bool,
}

/// `edits` are others to apply.
pub fn prepare(
    code: &Code,
    parsed: &Parsed,
    serial: usize,
    variables: &Variables,
    showing: &Showing,
    mut edits: Vec<Edit>,
) -> Mapped {
    // The marker also keeps evcxr from taking a first line such as `!flag` for a command.
    let start = parsed
        .statements
        .iter()
        .take_while(|node| node.kind() == SyntaxKind::ATTR)
        .last()
        .map_or(0, |attribute| span(attribute).end);
    edits.insert(
        0,
        insert(start, format!("{BEGIN}{serial});\n{}\n", code.before)),
    );
    let mut closing = Vec::new();
    if let Some(tail) = parsed.tail() {
        let (before, after) = shown(&tail, showing);
        edits.push(insert(span(tail.syntax()).start, before));
        closing.push(insert(span(tail.syntax()).end, after));
    }
    edits.extend(parsed.statements.iter().flat_map(returns));
    edits.extend(array_clones(parsed, variables));
    edits.extend(closures::make_storable(parsed, variables));
    code.text.edited(
        [
            edits,
            closing,
            vec![insert(code.text.len(), format!("\n{}", code.after))],
        ]
        .concat(),
    )
}

/// What goes around the last expression. evcxr's own way compiles twice, moves the value and prints `()`.
fn shown(tail: &ast::Expr, showing: &Showing) -> (String, String) {
    let has_no_value = match tail {
        ast::Expr::ForExpr(_) | ast::Expr::WhileExpr(_) | ast::Expr::ReturnExpr(_) => true,
        ast::Expr::MacroExpr(call) => {
            let text = call.syntax().to_string();
            text.ends_with('}')
                || ["panic!", "todo!", "unreachable!", "unimplemented!"]
                    .iter()
                    .any(|name| text.starts_with(name))
        }
        _ => false,
    };
    match showing {
        _ if has_no_value => (String::new(), ";".into()),
        Showing {
            format: None,
            types: false,
        } => (
            "cuprite::notebook::result(&(".into(),
            ")).evcxr_display();".into(),
        ),
        Showing { format, types } => {
            let (prefix, name) = if *types {
                (": {} = ", "std::any::type_name_of_val(value), ")
            } else {
                ("", "")
            };
            let format = format!("{prefix}{}", format.as_deref().unwrap_or("{:?}"));
            (
                "match cuprite::notebook::result(&(".into(),
                format!(
                    ")) {{ value => cuprite::notebook::result_text(format_args!({format:?}, {name}value)) }};"
                ),
            )
        }
    }
}

/// A cell runs in a closure that returns a `Result`, so a bare `return` needs a value.
fn returns(statement: &SyntaxNode) -> Vec<Edit> {
    let is_body = |node: SyntaxNode| {
        matches!(node.kind(), SyntaxKind::FN | SyntaxKind::CLOSURE_EXPR)
            || ast::BlockExpr::cast(node).is_some_and(|block| block.async_token().is_some())
    };
    let bare = statement
        .descendants()
        .filter_map(ast::ReturnExpr::cast)
        .filter(|exit| exit.expr().is_none());
    bare.filter(|exit| {
        exit.syntax()
            .ancestors()
            .filter(|node| is_body(node.clone()))
            .count()
            == 1
    })
    .map(|exit| insert(span(exit.syntax()).end, " Ok(())"))
    .collect()
}

/// In `x = x * 2.0`, the array is cloned and not moved. That costs nothing, and it stays whole if the right side panics.
fn array_clones(parsed: &Parsed, variables: &Variables) -> Vec<Edit> {
    let usage = Usage::of(parsed.statements.clone());
    let is_kept = |name: &String| {
        variables
            .get(name)
            .is_some_and(|type_name| syntax::is_array(type_name))
            && !usage.bound.contains(name)
            && !usage.dropped.contains(name)
    };
    let is_assigned_around = |path: &ast::PathExpr| {
        let assignments = path
            .syntax()
            .ancestors()
            .filter_map(ast::BinExpr::cast)
            .filter(|binary| binary.op_kind() == Some(ast::BinaryOp::Assignment { op: None }));
        let mut targets = assignments
            .filter_map(|binary| binary.lhs())
            .filter(|target| {
                !target
                    .syntax()
                    .text_range()
                    .contains_range(path.syntax().text_range())
            });
        targets.any(|target| syntax::assigned(&target).contains(&syntax::bare(path.syntax())))
    };
    let is_moved = |path: &ast::PathExpr| {
        path.syntax().parent().is_some_and(|parent| {
            matches!(
                parent.kind(),
                SyntaxKind::BIN_EXPR
                    | SyntaxKind::PREFIX_EXPR
                    | SyntaxKind::ARG_LIST
                    | SyntaxKind::TUPLE_EXPR
            )
        })
    };
    let paths = parsed
        .statements
        .iter()
        .filter(|node| !ast::Item::can_cast(node.kind()))
        .flat_map(SyntaxNode::descendants)
        .filter_map(ast::PathExpr::cast);
    paths
        .filter(|path| {
            is_kept(&syntax::bare(path.syntax())) && is_moved(path) && is_assigned_around(path)
        })
        .map(|path| insert(span(path.syntax()).end, ".clone()"))
        .collect()
}
