//! Reads Rust code: a cell's statements, its syntax errors, and how it uses variables.

use crate::protocol::Completeness;
use ra_ap_syntax::ast::{self, HasArgList, HasName};
use ra_ap_syntax::{AstNode, Direction, Edition, SyntaxKind, SyntaxNode, SyntaxToken, T, algo};
use regex::Regex;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

/// The start of every cell's first statement. The cell's serial number follows.
pub const BEGIN: &str = "cuprite::notebook::begin(";
const OPENING: &str = "fn f(){";
/// Compilers recurse on brackets, and run out of stack.
const MAX_NESTING: usize = 200;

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

/// Whether brackets nest too deeply to be parsed safely.
pub fn is_too_deep(code: &str) -> bool {
    static OPAQUE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)//[^\n]*|'[(\[{]'|"(?:[^"\\]|\\.)*""#).expect("the pattern is valid")
    });
    let step = |depth: &mut usize, c| {
        *depth = if "([{".contains(c) {
            *depth + 1
        } else {
            depth.saturating_sub(")]}".contains(c).into())
        };
        Some(*depth)
    };
    OPAQUE
        .replace_all(code, "")
        .chars()
        .scan(0, step)
        .any(|depth| depth > MAX_NESTING)
}

/// A cell, parsed as a function's body, as evcxr does.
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

/// How some statements use names. Names have no `r#`.
#[derive(Default)]
pub struct Usage {
    /// All that may be variables.
    pub mentioned: HashSet<String>,
    /// Those that any pattern binds.
    pub bound: HashSet<String>,
    /// Those that a `let` among the statements themselves binds, and whether as `mut`.
    pub defined: HashMap<String, bool>,
    /// For each assignment, the end of its statement if it is one.
    pub assignments: HashMap<String, Vec<Option<usize>>>,
    /// Those given to `drop`.
    pub dropped: HashSet<String>,
}

pub fn bare(name: impl ToString) -> String {
    name.to_string().trim_start_matches("r#").into()
}

/// The names that an assignment's left side sets, as in `x` or `(x, y)`.
pub fn assigned(target: &ast::Expr) -> Vec<String> {
    match target {
        ast::Expr::PathExpr(path) => vec![bare(path.syntax())],
        ast::Expr::TupleExpr(tuple) => tuple.fields().flat_map(|field| assigned(&field)).collect(),
        ast::Expr::ArrayExpr(array) => array.exprs().flat_map(|field| assigned(&field)).collect(),
        _ => Vec::new(),
    }
}

/// The `a` of `a.b.c`.
fn owner(place: &ast::Expr) -> ast::Expr {
    match place {
        ast::Expr::FieldExpr(field) => field
            .expr()
            .map_or_else(|| place.clone(), |inner| owner(&inner)),
        _ => place.clone(),
    }
}

pub fn bindings(node: &SyntaxNode) -> impl Iterator<Item = (String, bool)> + use<> {
    node.descendants()
        .filter_map(ast::IdentPat::cast)
        .filter_map(|pattern| Some((bare(pattern.name()?), pattern.mut_token().is_some())))
}

impl Usage {
    pub fn of(statements: impl IntoIterator<Item = SyntaxNode>) -> Self {
        let mut usage = Self::default();
        for statement in statements.into_iter().filter(|statement| {
            !ast::Item::can_cast(statement.kind()) || statement.kind() == SyntaxKind::MACRO_CALL
        }) {
            tokens(&statement).for_each(|token| usage.note_token(&token));
            usage
                .bound
                .extend(bindings(&statement).map(|(name, _)| name));
            usage.defined.extend(
                ast::LetStmt::cast(statement.clone())
                    .and_then(|binding| binding.pat())
                    .iter()
                    .flat_map(|pattern| bindings(pattern.syntax())),
            );
            for assignment in statement
                .descendants()
                .filter_map(ast::BinExpr::cast)
                .filter(|binary| matches!(binary.op_kind(), Some(ast::BinaryOp::Assignment { .. })))
            {
                let whole = assignment
                    .syntax()
                    .parent()
                    .and_then(ast::ExprStmt::cast)
                    .filter(|whole| whole.semicolon_token().is_some());
                for name in assignment
                    .lhs()
                    .iter()
                    .map(owner)
                    .flat_map(|target| assigned(&target))
                {
                    usage
                        .assignments
                        .entry(name)
                        .or_default()
                        .push(whole.as_ref().map(|whole| range(whole.syntax()).end));
                }
            }
            let is_drop = |call: &ast::CallExpr| {
                call.expr().is_some_and(|callee| {
                    callee
                        .syntax()
                        .last_token()
                        .is_some_and(|name| name.text() == "drop")
                })
            };
            let drops = statement
                .descendants()
                .filter_map(ast::CallExpr::cast)
                .filter(is_drop);
            usage.dropped.extend(
                drops
                    .filter_map(|call| call.arg_list()?.args().next())
                    .flat_map(|argument| assigned(&argument)),
            );
        }
        usage
    }

    fn note_token(&mut self, token: &SyntaxToken) {
        static CAPTURE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\{(\w+)|(\w+)\$").expect("the pattern is valid"));
        let before = |token: &SyntaxToken| {
            algo::skip_trivia_token(token.prev_token()?, Direction::Prev)
                .filter(|token| token.kind() == T![.])
        };
        match token.kind() {
            // Within a macro's arguments, `..` is two dots.
            SyntaxKind::IDENT if before(token).is_none_or(|dot| before(&dot).is_some()) => {
                self.mentioned.insert(bare(token.text()));
            }
            SyntaxKind::STRING => self.mentioned.extend(
                CAPTURE
                    .captures_iter(token.text())
                    .map(|found| found.extract::<1>().1[0].to_owned()),
            ),
            _ => {}
        }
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

    #[test]
    fn usage_sees_into_macros_and_format_strings() {
        let usage = Usage::of(
            Parsed::new(r#"let mut a = s![0..n].len; println!("{b:w$}"); (c, d) = e; drop(f);"#)
                .statements,
        );
        assert!(
            ["n", "b", "w", "e"]
                .iter()
                .all(|name| usage.mentioned.contains(*name))
                && !usage.mentioned.contains("len")
        );
        assert_eq!(
            (
                usage.defined["a"],
                usage.assignments.len(),
                usage.dropped.contains("f")
            ),
            (true, 2, true)
        );
    }
}
