//! Finds the names that code takes from outside itself.

use crate::evaluator::syntax::{self, bare};
use ra_ap_syntax::ast::{self, HasArgList, HasLoopBody, HasName};
use ra_ap_syntax::{AstNode, Direction, SyntaxKind, SyntaxNode, SyntaxToken, T, algo};
use regex::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// Macros that are known to assign to none of their arguments.
pub const READING_MACROS: [&str; 22] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "dbg",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "eprint",
    "eprintln",
    "format",
    "format_args",
    "matches",
    "panic",
    "print",
    "println",
    "s",
    "todo",
    "unimplemented",
    "unreachable",
    "vec",
    "write",
    "writeln",
];

/// How some code uses the names that it does not bind. Names have no `r#`.
#[derive(Clone, Default)]
pub struct Usage {
    /// All that may be variables.
    pub mentioned: BTreeSet<String>,
    /// Those that can only be items: types, macros and the parts of longer paths.
    pub named: BTreeSet<String>,
    pub assigned: BTreeSet<String>,
    /// Those that a macro may assign to.
    pub given_to_macros: BTreeSet<String>,
    /// Those given to `drop`.
    pub dropped: BTreeSet<String>,
}

impl Usage {
    /// The usage of statements that follow each other.
    pub fn of(statements: impl IntoIterator<Item = SyntaxNode>) -> Self {
        let mut walk = Walk::default();
        for statement in statements {
            walk.visit(&statement);
        }
        walk.usage
    }

    /// All names that may be those of items.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.mentioned.union(&self.named)
    }

    /// Adds the usage of later code, leaving out the variables that have been bound in between.
    pub fn extend(&mut self, later: &Self, is_bound: impl Fn(&str) -> bool) {
        let sets = [
            (&mut self.mentioned, &later.mentioned),
            (&mut self.assigned, &later.assigned),
            (&mut self.given_to_macros, &later.given_to_macros),
            (&mut self.dropped, &later.dropped),
        ];
        for (own, added) in sets {
            own.extend(added.iter().filter(|name| !is_bound(name)).cloned());
        }
        self.named.extend(later.named.iter().cloned());
    }
}

#[derive(Default)]
struct Walk {
    usage: Usage,
    /// The variables that the code has bound, and that are still in scope.
    scope: Vec<String>,
    /// Whether the code is an argument of a macro, where a string may capture variables.
    is_in_macro: bool,
    /// Whether that macro may assign to its arguments.
    is_exposed: bool,
}

impl Walk {
    fn visit(&mut self, node: &SyntaxNode) {
        use SyntaxKind::*;
        match node.kind() {
            STMT_LIST | CLOSURE_EXPR | MATCH_ARM | WHILE_EXPR => self.scoped(node.children()),
            FN => {
                let outer = std::mem::take(&mut self.scope);
                self.scoped(node.children());
                self.scope = outer;
            }
            LET_STMT | LET_EXPR => {
                let (patterns, others): (Vec<_>, Vec<_>) = node
                    .children()
                    .partition(|part| ast::Pat::can_cast(part.kind()));
                self.visit_all(others.into_iter().chain(patterns));
            }
            FOR_EXPR => self.for_loop(node),
            IF_EXPR => {
                // What a condition binds is in scope only in the first branch.
                self.scoped(node.children().take(2));
                self.visit_all(node.children().skip(2));
            }
            IDENT_PAT => self.pattern(node),
            PATH_EXPR => match ast::Expr::cast(node.clone()).and_then(|e| syntax::variable(&e)) {
                Some(name) => self.mention(name),
                None => self.visit_all(node.children()),
            },
            PATH_SEGMENT => {
                let name = node.children().find_map(ast::NameRef::cast);
                self.usage.named.extend(name.map(bare));
                self.visit_all(node.children());
            }
            MACRO_CALL => self.macro_call(node),
            TOKEN_TREE => syntax::tokens(node).for_each(|token| self.token(&token)),
            LITERAL if self.is_in_macro => {
                syntax::tokens(node).for_each(|token| self.token(&token))
            }
            _ => {
                self.note_assignment(node);
                self.note_drop(node);
                self.visit_all(node.children());
            }
        }
    }

    fn visit_all(&mut self, nodes: impl IntoIterator<Item = SyntaxNode>) {
        nodes.into_iter().for_each(|node| self.visit(&node));
    }

    fn scoped(&mut self, nodes: impl IntoIterator<Item = SyntaxNode>) {
        let outer = self.scope.len();
        self.visit_all(nodes);
        self.scope.truncate(outer);
    }

    fn for_loop(&mut self, node: &SyntaxNode) {
        let Some(whole) = ast::ForExpr::cast(node.clone()) else {
            return;
        };
        self.visit_all(whole.iterable().map(|part| part.syntax().clone()));
        let pattern = whole.pat().map(|part| part.syntax().clone());
        let body = whole.loop_body().map(|part| part.syntax().clone());
        self.scoped(pattern.into_iter().chain(body));
    }

    fn pattern(&mut self, node: &SyntaxNode) {
        let name = ast::IdentPat::cast(node.clone()).and_then(|pattern| pattern.name());
        if let Some(name) = name.map(bare) {
            // It may be a constant or a variant.
            if name.starts_with(char::is_uppercase) {
                self.usage.named.insert(name.clone());
            }
            self.scope.push(name);
        }
        self.visit_all(node.children());
    }

    fn mention(&mut self, name: String) {
        if self.scope.contains(&name) {
            return;
        }
        if self.is_exposed {
            self.usage.given_to_macros.insert(name.clone());
        }
        self.usage.mentioned.insert(name);
    }

    fn macro_call(&mut self, node: &SyntaxNode) {
        let Some(call) = ast::MacroCall::cast(node.clone()) else {
            return;
        };
        self.visit_all(call.path().map(|path| path.syntax().clone()));
        let name = syntax::last_name(call.path()).unwrap_or_default();
        let only_reads = READING_MACROS.contains(&name.as_str());
        let outer = (self.is_in_macro, self.is_exposed);
        self.is_in_macro = true;
        self.is_exposed |= !only_reads;
        // Another macro may give any meaning to what looks like an expression.
        match only_reads.then(|| syntax::macro_arguments(&call)).flatten() {
            Some(arguments) => arguments.exprs().for_each(|one| self.argument(one)),
            None => self.visit_all(call.token_tree().map(|tree| tree.syntax().clone())),
        }
        (self.is_in_macro, self.is_exposed) = outer;
    }

    /// In `println!("{x}", x = 1)`, nothing is assigned.
    fn argument(&mut self, argument: ast::Expr) {
        match &argument {
            ast::Expr::BinExpr(named) if named.op_token().is_some_and(|op| op.kind() == T![=]) => {
                self.visit_all(named.rhs().map(|value| value.syntax().clone()));
            }
            _ => self.visit(argument.syntax()),
        }
    }

    fn token(&mut self, token: &SyntaxToken) {
        static CAPTURE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\{([^\W\d]\w*)|([^\W\d]\w*)\$").expect("the pattern is valid")
        });
        let before = |token: &SyntaxToken, kind: SyntaxKind| {
            algo::skip_trivia_token(token.prev_token()?, Direction::Prev)
                .filter(|token| token.kind() == kind)
        };
        match token.kind() {
            SyntaxKind::IDENT => {
                // Among a macro's tokens, `..` is two dots.
                let is_member =
                    before(token, T![.]).is_some_and(|dot| before(&dot, T![.]).is_none());
                if before(token, T![:]).is_some() {
                    self.usage.named.insert(bare(token.text()));
                }
                if !is_member && before(token, T![$]).is_none() {
                    self.mention(bare(token.text()));
                }
                // A macro may share its name with a variable.
                if token.next_token().is_some_and(|next| next.kind() == T![!]) {
                    self.usage.named.insert(bare(token.text()));
                }
            }
            SyntaxKind::STRING => {
                for found in CAPTURE.captures_iter(token.text()) {
                    self.mention(found.extract::<1>().1[0].into());
                }
                // An attribute may name a function, as in `#[serde(default = "one")]`.
                if token
                    .parent_ancestors()
                    .any(|node| node.kind() == SyntaxKind::ATTR)
                {
                    let parts = token.text().trim_matches('"').split("::");
                    self.usage.named.extend(parts.map(String::from));
                }
            }
            _ => {}
        }
    }

    fn note_assignment(&mut self, node: &SyntaxNode) {
        let Some(binary) = ast::BinExpr::cast(node.clone()) else {
            return;
        };
        if let (Some(ast::BinaryOp::Assignment { .. }), Some(target)) =
            (binary.op_kind(), binary.lhs())
        {
            let names = self.free(syntax::assigned(&target));
            self.usage.assigned.extend(names);
        }
    }

    fn note_drop(&mut self, node: &SyntaxNode) {
        let Some(call) = ast::CallExpr::cast(node.clone()) else {
            return;
        };
        let callee = call.expr().and_then(|callee| callee.syntax().last_token());
        let argument = call.arg_list().and_then(|list| list.args().next());
        if let (Some("drop"), Some(argument)) = (callee.as_ref().map(SyntaxToken::text), argument) {
            let names = self.free(syntax::assigned(&argument));
            self.usage.dropped.extend(names);
        }
    }

    fn free(&self, mut names: Vec<String>) -> Vec<String> {
        names.retain(|name| !self.scope.contains(name));
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evaluator::syntax::Parsed;

    fn joined(names: &BTreeSet<String>) -> String {
        Vec::from_iter(names.iter().cloned()).join(" ")
    }

    #[test]
    fn only_free_names_are_mentioned() {
        let cases = [
            ("let a = a + b; a + c", "a b c"),
            ("for i in 0..n { f(i) } |x| x + y", "f n y"),
            ("if let Some(v) = o { v } else { w }", "o w"),
            ("match m { P { x, .. } if x > k => x, _ => z }", "k m z"),
            (
                r#"let a = 1; println!("{a} {b:0w$.p$} {}", v.map(|x| x))"#,
                "b p v w",
            ),
            ("other!(t.len, 0..n)", "n t"),
            ("P { x, y: h }", "h x"),
        ];
        for (code, expected) in cases {
            let usage = Usage::of(Parsed::new(code).statements);
            assert_eq!(joined(&usage.mentioned), expected, "{code}");
        }
    }

    #[test]
    fn assignments_and_drops_are_told_apart() {
        let code =
            r#"(c, d.e) = e; f += 1; drop(g); let h = 1; h = 2; print!("{i}", i = 1); m!(j);"#;
        let usage = Usage::of(Parsed::new(code).statements);
        let found = [&usage.assigned, &usage.dropped, &usage.given_to_macros].map(joined);
        assert_eq!(found, ["c d f", "g", "j"]);
    }
}
