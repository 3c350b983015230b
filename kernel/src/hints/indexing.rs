//! The Cuprite form of NumPy's subscripts.

use super::diagnostic::Diagnostic;
use super::operators::comparison_method;
use crate::snippet::{self, Token};
use ra_ap_syntax::ast::{self, ArithOp, BinaryOp, Expr};
use ra_ap_syntax::{AstNode, T};

const GENERAL: &str = "arrays are indexed by methods: `a.slice(s![0, 1..3])` to read, \
                       `a.assign(s![0], value)` to write, and `a.take(&i, 0)` for several places";
const ITEM: &str = "A slice is an array, and `.item::<f64>()` gives the number in one of size 1";

/// `a[i]`, which Rust parses.
pub fn subscript(error: &Diagnostic) -> Option<String> {
    let mut nodes = error.enclosing::<ast::IndexExpr>().into_iter();
    let node = nodes.next()?;
    let array = error.receiver(&node.base()?);
    let index = node.index()?;
    if let Some(selection) = by_array(error, &array, &node, &index) {
        return Some(selection);
    }
    // `a[i][j]` is `a[i, j]`, unless `i` is a range.
    let mut items = vec![error.text(&index)];
    let mut whole = node;
    for outer in nodes {
        let is_chained = outer.base()?.syntax() == whole.syntax();
        if !is_chained || items.iter().any(|item| item.contains("..")) {
            break;
        }
        items.push(error.text(&outer.index()?));
        whole = outer;
    }
    let items = items.join(", ");
    Some(match assignment(error, &whole) {
        None => format!("write `{array}.slice(s![{items}])`. {ITEM}"),
        Some((operator, value)) => match writing_method(operator) {
            Some(method) => format!("write `{array}.{method}(s![{items}], {value})`"),
            None => GENERAL.into(),
        },
    })
}

/// Whether the error is at a comparison that is a whole subscript, as in `a[a < 0]`.
pub fn is_mask(error: &Diagnostic) -> bool {
    let comparisons = error.enclosing::<ast::BinExpr>();
    let parent = comparisons
        .first()
        .and_then(|inner| inner.syntax().parent());
    parent.is_some_and(|parent| ast::IndexExpr::can_cast(parent.kind()))
}

/// The operator and the value, if a subscript is assigned to.
fn assignment(error: &Diagnostic, target: &ast::IndexExpr) -> Option<(Option<ArithOp>, String)> {
    let binary = ast::BinExpr::cast(target.syntax().parent()?)?;
    let BinaryOp::Assignment { op } = binary.op_kind()? else {
        return None;
    };
    let is_target = binary.lhs()?.syntax() == target.syntax();
    is_target.then_some((op, error.argument(&binary.rhs()?)))
}

fn writing_method(operator: Option<ArithOp>) -> Option<&'static str> {
    Some(match operator {
        None => "assign",
        Some(ArithOp::Add) => "add_slice",
        Some(ArithOp::Sub) => "sub_slice",
        Some(ArithOp::Mul) => "mul_slice",
        Some(ArithOp::Div) => "div_slice",
        Some(_) => return None,
    })
}

/// A subscript that is a mask, or an array of positions.
fn by_array(
    error: &Diagnostic,
    array: &str,
    node: &ast::IndexExpr,
    index: &Expr,
) -> Option<String> {
    let mask = mask(error, index);
    let is_list = matches!(index, Expr::ArrayExpr(_));
    if mask.is_none() && !is_list && error.is_array_variable(error.text(index)) != Some(true) {
        return None;
    }
    let selector = mask.clone().unwrap_or_else(|| error.argument(index));
    let (by_position, by_mask) = match assignment(error, node) {
        None => (
            format!("take({selector}, 0)"),
            format!("filter({selector})"),
        ),
        Some((None, value)) => (
            format!("assign_at({selector}, {value})"),
            format!("assign_where({selector}, {value})"),
        ),
        Some(_) => return Some(GENERAL.into()),
    };
    Some(match mask {
        Some(_) => format!("write `{array}.{by_mask}`"),
        None if is_list => format!("write `{array}.{by_position}`"),
        None => format!(
            "write `{array}.{by_position}` for positions, or `{array}.{by_mask}` for a mask"
        ),
    })
}

/// The Cuprite form of a comparison.
fn mask(error: &Diagnostic, index: &Expr) -> Option<String> {
    match index {
        Expr::BinExpr(binary) => {
            let method = comparison_method(binary.op_token()?.text())?;
            let left = binary
                .lhs()
                .filter(|left| !matches!(left, Expr::Literal(_)))?;
            let other = error.argument(&binary.rhs()?);
            Some(format!("{}.{method}({other})", error.receiver(&left)))
        }
        Expr::MethodCallExpr(call) => {
            let name = error.text(&call.name_ref()?);
            let tests = ["lt", "le", "gt", "ge", "eq", "ne", "isnan", "isfinite"];
            tests.contains(&name).then(|| error.text(index).into())
        }
        _ => None,
    }
}

/// `a[1:-1, 0]`, which Rust does not parse.
pub fn python_subscript(error: &Diagnostic) -> Option<String> {
    let tokens = snippet::tokens(error.cell);
    let mut before = tokens.partition_point(|token| token.range.start < error.span.start);
    // rustc takes `a[1, 2]` for two statements, and points between them.
    if tokens.get(before)?.kind == T!['['] {
        before += 1;
    }
    let open = snippet::open_brackets(&tokens[..before]).pop()?;
    let [.., owner, bracket] = &tokens[..=open] else {
        return None;
    };
    if bracket.kind != T!['['] || !matches!(owner.kind, T![ident] | T![')'] | T![!]) {
        return None;
    }
    let (items, close) = split_items(error.cell, &tokens[open..])?;
    let has_colon = items.iter().any(|item| item.contains(':'));
    if items.len() == 1 && !has_colon || error.is_array_variable(owner.text) == Some(false) {
        return None;
    }
    let items: Option<Vec<String>> = items.into_iter().map(slice_item).collect();
    let Some(items) = items else {
        return Some(
            "a negative step reverses its range, so NumPy's `a[4:1:-1]` is `a.slice(s![2..5;-1])`"
                .into(),
        );
    };
    let items = items.join(", ");
    if owner.kind == T![!] {
        let is_slice = error.cell[..owner.range.start].ends_with('s');
        return (is_slice && has_colon).then(|| format!("write `s![{items}]`"));
    }
    let is_whole_name = owner.kind == T![ident] && !error.cell[..owner.range.start].ends_with('.');
    let array = if is_whole_name { owner.text } else { "" };
    let next = tokens.get(open + close + 1).map(|token| token.text);
    let method = match next {
        Some("=") => "assign",
        Some("+=") => "add_slice",
        Some("-=") => "sub_slice",
        Some("*=") => "mul_slice",
        Some("/=") => "div_slice",
        _ => return Some(format!("write `{array}.slice(s![{items}])`")),
    };
    Some(format!("write `{array}.{method}(s![{items}], value)`"))
}

/// The texts between the commas of the brackets that the tokens start with, and the index of the
/// closing one.
fn split_items<'a>(cell: &'a str, tokens: &[Token]) -> Option<(Vec<&'a str>, usize)> {
    let mut items = Vec::new();
    let mut start = tokens[0].range.end;
    let mut depth = 0;
    for (i, token) in tokens.iter().enumerate() {
        match token.kind {
            T!['('] | T!['['] | T!['{'] => depth += 1,
            T![')'] | T![']'] | T!['}'] => depth -= 1,
            _ => {}
        }
        if depth == 0 || depth == 1 && token.kind == T![,] {
            items.push(cell[start..token.range.start].trim());
            start = token.range.end;
        }
        if depth == 0 {
            return Some((items, i));
        }
    }
    None
}

/// One item of `s![..]`. There is none for a negative step with bounds, which differs here.
fn slice_item(python: &str) -> Option<String> {
    let parts: Vec<&str> = python.split(':').map(str::trim).collect();
    Some(match parts[..] {
        ["None" | "np.newaxis"] => "NewAxis".into(),
        ["..."] => "Ellipsis".into(),
        [start, stop] | [start, stop, ""] => format!("{start}..{stop}"),
        ["", "", "-1"] => "..;-1".into(),
        [_, _, step] if step.starts_with('-') => return None,
        [start, stop, step] => format!("{start}..{stop};{step}"),
        _ => python.into(),
    })
}
