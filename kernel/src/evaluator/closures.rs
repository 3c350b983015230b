//! Gives closures a type that can be named, because evcxr keeps only such variables.
//!
//! One that captures nothing becomes a function pointer. Any other is boxed, with clones of what
//! it captures unless it is a `move` closure.

use super::Variables;
use super::mapped::{Edit, insert};
use super::syntax::{self, Parsed, Usage, span};
use ra_ap_syntax::{AstNode, ast};
use std::collections::BTreeMap;

pub fn make_storable(parsed: &Parsed, variables: &Variables) -> Vec<Edit> {
    // Each variable in scope, with its parameters' types if it is a boxed closure.
    let mut scope: BTreeMap<String, Option<Vec<String>>> = variables
        .iter()
        .map(|(name, type_name)| (name.clone(), boxed_parameters(type_name)))
        .collect();
    let mut edits = Vec::new();
    for binding in parsed
        .statements
        .iter()
        .cloned()
        .filter_map(ast::LetStmt::cast)
    {
        let Some(pattern) = binding.pat() else {
            continue;
        };
        let boxed = match (&pattern, binding.ty(), binding.initializer()) {
            (ast::Pat::IdentPat(name), None, Some(ast::Expr::ClosureExpr(closure)))
                if closure.async_token().is_none() =>
            {
                convert(&binding, name, &closure, &scope, &mut edits)
            }
            _ => None,
        };
        scope.extend(syntax::bindings(pattern.syntax()).map(|(name, _)| (name, boxed.clone())));
    }
    edits
}

/// Returns the parameters' types if the result is a boxed `Fn`.
fn convert(
    binding: &ast::LetStmt,
    name: &ast::IdentPat,
    closure: &ast::ClosureExpr,
    scope: &BTreeMap<String, Option<Vec<String>>>,
    edits: &mut Vec<Edit>,
) -> Option<Vec<String>> {
    let list = closure.param_list()?;
    let written = |written: Option<ast::Type>| {
        written.map_or("_".into(), |written| {
            syntax::one_line(&written.syntax().to_string())
        })
    };
    let parameters: Vec<String> = list
        .params()
        .map(|parameter| written(parameter.ty()))
        .collect();
    let signature = format!(
        "({}) -> {}",
        parameters.join(", "),
        written(closure.ret_type().and_then(|result| result.ty()))
    );
    let (usage, own): (_, Vec<String>) = (
        Usage::of([closure.body()?.syntax().clone()]),
        syntax::bindings(list.syntax())
            .map(|(name, _)| name)
            .collect(),
    );
    let captures: Vec<_> = scope
        .iter()
        .filter(|(name, _)| usage.mentioned.contains(*name) && !own.contains(name))
        .collect();
    let (after_name, body) = (span(name.syntax()).end, span(closure.syntax()));
    if captures.is_empty() {
        edits.push(insert(after_name, format!(": fn{signature}")));
        return None;
    }

    let is_move = closure.move_token().is_some();
    let mut clones = String::new();
    for (captured, boxed) in captures.into_iter().filter(|_| !is_move) {
        clones += &format!("let r#{captured} = Clone::clone(&r#{captured}); ");
        // A box cannot be cloned, so it is shared, and then boxed again for its own variable.
        if let Some(types) = boxed {
            let arguments = (0..types.len())
                .map(|i| format!("a{i}"))
                .collect::<Vec<_>>()
                .join(", ");
            edits.push(insert(
                span(binding.syntax()).start,
                format!("let {captured} = std::rc::Rc::new({captured}); "),
            ));
            if *captured != syntax::bare(name.syntax().last_token()?) {
                edits.push(insert(
                    span(binding.syntax()).end,
                    format!(
                        " let {captured}: Box<dyn Fn({}) -> _> = Box::new(move |{arguments}| {captured}({arguments}));",
                        types.join(", ")
                    ),
                ));
            }
        }
    }
    let is_mutable = is_move && name.mut_token().is_some();
    edits.push(insert(
        after_name,
        format!(
            ": Box<dyn Fn{}{signature}>",
            if is_mutable { "Mut" } else { "" }
        ),
    ));
    edits.push(insert(
        body.start,
        format!("{{ {clones}Box::new({}", if is_move { "" } else { "move " }),
    ));
    edits.push(insert(body.end, ") }"));
    (!is_mutable).then_some(parameters)
}

fn boxed_parameters(type_name: &str) -> Option<Vec<String>> {
    type_name.strip_prefix("Box<dyn Fn(")?;
    let list = syntax::parse_file(&format!("type T = {type_name};"))
        .syntax()
        .descendants()
        .find_map(ast::ParenthesizedArgList::cast)?;
    Some(
        list.type_args()
            .map(|argument| argument.syntax().to_string())
            .collect(),
    )
}
