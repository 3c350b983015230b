//! Reads Rust code: a cell's statements, and its syntax errors.

use crate::protocol::Completeness;
use ra_ap_syntax::ast::{self, HasName};
use ra_ap_syntax::{AstNode, Edition, SyntaxKind, SyntaxNode, SyntaxToken, T};
use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

const OPENING: &str = "fn f(){";
/// Compilers recurse on brackets, and run out of stack.
const MAX_NESTING: usize = 200;
/// They also recurse on a chain of operators or calls. This counts its words and signs.
const MAX_CHAIN: usize = 20_000;

pub fn parse_file(source: &str) -> ast::SourceFile {
    ast::SourceFile::parse(source, Edition::Edition2024).tree()
}

pub fn range(node: &SyntaxNode) -> Range<usize> {
    node.text_range().into()
}

/// A node's range within the code given to `Parsed::new`.
pub fn span(node: &SyntaxNode) -> Range<usize> {
    range(node).start - OPENING.len()..range(node).end - OPENING.len()
}

pub fn tokens(node: &SyntaxNode) -> impl Iterator<Item = SyntaxToken> + use<> {
    node.descendants_with_tokens()
        .filter_map(|element| element.into_token())
        .filter(|token| !token.kind().is_trivia())
}

/// Code with its comments dropped and its lines joined.
pub fn one_line(code: &str) -> String {
    if !code.contains('\n') {
        return code.into();
    }
    let all = parse_file(code)
        .syntax()
        .descendants_with_tokens()
        .filter_map(|element| element.into_token())
        .collect::<Vec<_>>();
    all.iter()
        .map(|token| {
            if token.kind().is_trivia() {
                " "
            } else {
                token.text()
            }
        })
        .collect()
}

pub fn is_array(type_name: &str) -> bool {
    matches!(
        type_name,
        "Array" | "cuprite::Array" | "cuprite::prelude::Array"
    )
}

/// What makes some code too deep to be parsed safely.
pub fn excess_depth(code: &str) -> Option<String> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?s)//[^\n]*|'[(\[{]'|"(?:[^"\\]|\\.)*"|\w+|\S"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    // The length of the chain so far, and what it was at each bracket that is open.
    let mut chain = 0;
    let mut open = Vec::new();
    for token in TOKEN.find_iter(code) {
        match token.as_str() {
            "(" | "[" | "{" => open.push(chain),
            ")" | "]" => chain = open.pop().unwrap_or(0) + 1,
            "}" => {
                open.pop();
                chain = open.last().copied().unwrap_or(0);
            }
            "," | ";" => chain = open.last().copied().unwrap_or(0),
            _ => chain += 1,
        }
        if open.len() > MAX_NESTING {
            return Some(format!("brackets may nest at most {MAX_NESTING} deep"));
        }
        if chain > MAX_CHAIN {
            return Some(format!(
                "an expression may chain at most {MAX_CHAIN} words and signs; split it with `let`"
            ));
        }
    }
    None
}

/// A cell, parsed as a function's body.
pub struct Parsed {
    pub statements: Vec<SyntaxNode>,
    /// The first syntax error, with its offset.
    pub error: Option<(usize, String)>,
    /// The bracket, string or comment that the code leaves open, or a bracket that closes nothing.
    pub unbalanced: Option<(usize, Completeness)>,
}

impl Parsed {
    pub fn new(code: &str) -> Self {
        let parse = ast::SourceFile::parse(&format!("{OPENING}{code}\n}}"), Edition::Edition2024);
        let offset = |at: ra_ap_syntax::TextSize| {
            usize::from(at)
                .saturating_sub(OPENING.len())
                .min(code.len())
        };
        let errors = parse.errors();
        let (mut open, mut unbalanced) = (Vec::new(), None);
        for token in tokens(&parse.syntax_node())
            .skip(5)
            .filter(|token| offset(token.text_range().start()) < code.len())
        {
            let at = offset(token.text_range().start());
            match token.kind() {
                T!['('] => open.push((at, T![')'])),
                T!['['] => open.push((at, T![']'])),
                T!['{'] => open.push((at, T!['}'])),
                T![')'] | T![']'] | T!['}']
                    if open.pop().map(|(_, closer)| closer) != Some(token.kind()) =>
                {
                    unbalanced = unbalanced.or(Some((at, Completeness::Invalid)))
                }
                _ => {}
            }
        }
        let runs_on = errors.iter().find(|error| {
            error.to_string().starts_with("Missing trailing")
                && usize::from(error.range().end()) > OPENING.len() + code.len()
        });
        let left_open = runs_on
            .map(|error| offset(error.range().start()))
            .or(open.last().map(|(at, _)| *at));
        Self {
            statements: parse
                .syntax_node()
                .descendants()
                .find_map(ast::StmtList::cast)
                .map(|list| list.syntax().children().collect())
                .unwrap_or_default(),
            error: errors
                .iter()
                .min_by_key(|error| error.range().start())
                .map(|error| (offset(error.range().start()), error.to_string())),
            unbalanced: unbalanced.or(left_open.map(|at| (at, Completeness::Incomplete))),
        }
    }

    pub fn is_valid(&self) -> bool {
        self.error.is_none() && self.unbalanced.is_none()
    }

    /// The last statement, if it is an expression with no semicolon.
    pub fn tail(&self) -> Option<ast::Expr> {
        self.statements.last().cloned().and_then(ast::Expr::cast)
    }
}

pub fn completeness(code: &str) -> Completeness {
    match Parsed::new(code) {
        Parsed {
            unbalanced: Some((_, completeness)),
            ..
        } => completeness,
        Parsed { error: Some(_), .. } if Parsed::new(&format!("{code}\n;")).is_valid() => {
            Completeness::Complete
        }
        Parsed {
            error: Some((at, _)),
            ..
        } if at >= code.trim_end().len() => Completeness::Incomplete,
        Parsed { error: Some(_), .. } => Completeness::Invalid,
        _ => Completeness::Complete,
    }
}

/// A name without its `r#`.
pub fn bare(name: impl ToString) -> String {
    name.to_string().trim_start_matches("r#").into()
}

/// The name that an expression is, if it is no more than that.
pub fn variable(expression: &ast::Expr) -> Option<String> {
    match expression {
        ast::Expr::PathExpr(path) => path.path()?.as_single_name_ref().map(bare),
        _ => None,
    }
}

/// The variables that an assignment's left side sets, as in `x`, `x.a` or `(x, y)`.
pub fn assigned(target: &ast::Expr) -> Vec<String> {
    let parts: Vec<ast::Expr> = match target {
        ast::Expr::FieldExpr(field) => field.expr().into_iter().collect(),
        ast::Expr::TupleExpr(tuple) => tuple.fields().collect(),
        ast::Expr::ArrayExpr(array) => array.exprs().collect(),
        _ => return variable(target).into_iter().collect(),
    };
    parts.iter().flat_map(assigned).collect()
}

/// The names that the patterns within a node bind, and whether each is `mut`.
pub fn bindings(node: &SyntaxNode) -> impl Iterator<Item = (String, bool)> + use<> {
    let patterns = node.descendants().filter_map(ast::IdentPat::cast);
    patterns.filter_map(|pattern| {
        let is_mutable = pattern.mut_token().is_some() && pattern.ref_token().is_none();
        Some((bare(pattern.name()?), is_mutable))
    })
}

/// The last name in a path.
pub fn last_name(path: Option<ast::Path>) -> Option<String> {
    path?.segment()?.name_ref().map(bare)
}

/// The text between a macro's brackets.
pub fn inside(tree: &ast::TokenTree) -> String {
    let text = tree.syntax().to_string();
    let inner = text.get(1..text.len().saturating_sub(1));
    inner.unwrap_or_default().into()
}

/// A macro's arguments, if they are expressions. Their ranges are not those of the call.
pub fn macro_arguments(call: &ast::MacroCall) -> Option<ast::ArrayExpr> {
    let parsed = Parsed::new(&format!("[{}\n]", inside(&call.token_tree()?)));
    let list = ast::ArrayExpr::cast(parsed.tail()?.syntax().clone())?;
    parsed.is_valid().then_some(list)
}

/// The macro call that a statement is, if it is no more than that.
pub fn macro_statement(statement: &SyntaxNode) -> Option<ast::MacroCall> {
    match statement.kind() {
        SyntaxKind::EXPR_STMT | SyntaxKind::MACRO_EXPR => macro_statement(&statement.last_child()?),
        _ => ast::MacroCall::cast(statement.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn completeness_tells_more_to_come_from_a_mistake() {
        use Completeness::*;
        let cases = [
            ("let x = 1", Complete),
            ("", Complete),
            ("f(1,", Incomplete),
            ("\"a\nb", Incomplete),
            ("/* a", Incomplete),
            ("1 +", Incomplete),
            ("f(1]", Invalid),
            ("let = 1;", Invalid),
        ];
        for (code, expected) in cases {
            assert_eq!(completeness(code), expected, "{code}");
        }
    }
}
