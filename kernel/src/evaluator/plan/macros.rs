//! Tells what a macro call among a cell's statements makes: items, variables or a value.

use super::usage::READING_MACROS;
use crate::evaluator::syntax::{self, Parsed};
use ra_ap_mbe::{DeclarativeMacro, MacroCallStyle};
use ra_ap_span::{
    EditionedFileId, FileId, ROOT_ERASED_FILE_AST_ID, Span, SpanAnchor, SyntaxContext,
};
use ra_ap_syntax::ast::{self, HasName};
use ra_ap_syntax::{AstNode, Edition, SyntaxKind, SyntaxNode, T, TextRange};
use ra_ap_syntax_bridge as bridge;
use std::collections::BTreeMap;

const EDITION: Edition = Edition::Edition2024;
/// A macro may call itself without end, which is for rustc to report.
const MAX_EXPANSIONS: usize = 128;

/// The rules of the notebook's own macros, by name.
#[derive(Default)]
pub struct Macros(BTreeMap<String, String>);

pub enum Product {
    /// Items, as they are when expanded.
    Items(Vec<SyntaxNode>),
    /// Items of these names, from a macro of another crate.
    ForeignItems(Vec<String>),
    /// Statements that have no value, and bind these variables for the caller.
    Statements(Vec<(String, bool)>),
    Expression,
}

impl Macros {
    /// Learns the macro that a statement defines, if it defines one.
    pub fn learn(&mut self, statement: &SyntaxNode) {
        let Some(definition) = ast::MacroRules::cast(statement.clone()) else {
            return;
        };
        if let (Some(name), Some(rules)) = (definition.name(), definition.token_tree()) {
            self.0.insert(syntax::bare(name), syntax::inside(&rules));
        }
    }

    pub fn product(&self, call: &ast::MacroCall) -> Product {
        let Some(statements) = self.expand_fully(call, &mut { MAX_EXPANSIONS }) else {
            return foreign_product(call);
        };
        let is_item = |node: &SyntaxNode| {
            let inner = syntax::macro_statement(node).map(|call| foreign_product(&call));
            ast::Item::can_cast(node.kind()) || matches!(inner, Some(Product::ForeignItems(_)))
        };
        match &statements[..] {
            [_, ..] if statements.iter().all(is_item) => Product::Items(statements),
            [only] if !ast::LetStmt::can_cast(only.kind()) && !ends_statement(only) => {
                Product::Expression
            }
            _ => Product::Statements(bound_for_caller(call, &statements)),
        }
    }

    /// Expands a call, and then the calls that are statements of the result.
    fn expand_fully(&self, call: &ast::MacroCall, budget: &mut usize) -> Option<Vec<SyntaxNode>> {
        *budget = budget.checked_sub(1)?;
        let mut statements = Vec::new();
        for statement in Parsed::new(&self.expand(call)?).statements {
            let inner = syntax::macro_statement(&statement);
            let expanded = inner.and_then(|inner| self.expand_fully(&inner, budget));
            statements.extend(expanded.unwrap_or_else(|| vec![statement]));
        }
        Some(statements)
    }

    fn expand(&self, call: &ast::MacroCall) -> Option<String> {
        let rules = self.0.get(&syntax::last_name(call.path())?)?;
        let nowhere = Span {
            range: TextRange::default(),
            anchor: SpanAnchor {
                file_id: EditionedFileId::new(FileId::from_raw(0), EDITION),
                ast_id: ROOT_ERASED_FILE_AST_ID,
            },
            ctx: SyntaxContext::root(EDITION),
        };
        let as_tokens =
            |text: &str| bridge::parse_to_token_tree_static_span(EDITION, nowhere, text);
        let definition = DeclarativeMacro::parse_macro_rules(&as_tokens(rules)?, |_| EDITION);
        let arguments = as_tokens(&syntax::inside(&call.token_tree()?))?;
        let database = salsa::DatabaseImpl::default();
        let expansion = definition.expand(
            &database,
            &arguments,
            |_| (),
            MacroCallStyle::FnLike,
            nowhere,
        );
        let (tokens, _) = expansion.result().ok()?;
        let entry = ra_ap_parser::TopEntryPoint::MacroStmts;
        let (parse, _) = bridge::token_tree_to_syntax_node(&tokens, entry, &mut |_| EDITION);
        #[expect(
            deprecated,
            reason = "its successor needs a whole analysis, to name `$crate`"
        )]
        let spaced = bridge::prettify_macro_expansion::prettify_macro_expansion(
            parse.syntax_node(),
            &mut |_, _| None,
            |_| (),
        );
        Some(spaced.to_string().replace("$crate", "crate"))
    }
}

fn ends_statement(node: &SyntaxNode) -> bool {
    node.last_token().is_some_and(|token| token.kind() == T![;])
}

/// A macro's own variables are hidden from its caller, unless the caller gave their names.
fn bound_for_caller(call: &ast::MacroCall, statements: &[SyntaxNode]) -> Vec<(String, bool)> {
    let given: Vec<String> = match call.token_tree() {
        Some(tree) => syntax::tokens(tree.syntax()).map(syntax::bare).collect(),
        None => Vec::new(),
    };
    let lets = statements.iter().cloned().filter_map(ast::LetStmt::cast);
    lets.filter_map(|binding| binding.pat())
        .flat_map(|pattern| syntax::bindings(pattern.syntax()))
        .filter(|(name, _)| given.contains(name))
        .collect()
}

/// Another crate's macro makes items if its arguments look like items, as `bitflags!`'s do.
fn foreign_product(call: &ast::MacroCall) -> Product {
    let name = syntax::last_name(call.path()).unwrap_or_default();
    let only_reads = READING_MACROS.contains(&name.as_str()) || name == "stringify";
    let Some(tree) = call.token_tree().filter(|_| !only_reads) else {
        return Product::Expression;
    };
    let outermost = tree.syntax().children_with_tokens();
    let words: Vec<_> = outermost
        .filter_map(|part| part.into_token())
        .filter(|token| !token.kind().is_trivia() && !matches!(token.text(), "ref" | "mut"))
        .collect();
    let keywords = [
        T![static],
        T![struct],
        T![enum],
        T![trait],
        T![fn],
        T![const],
        T![type],
    ];
    let names: Vec<String> = words
        .windows(2)
        .filter(|pair| keywords.contains(&pair[0].kind()) && pair[1].kind() == SyntaxKind::IDENT)
        .map(|pair| syntax::bare(&pair[1]))
        .collect();
    let starts_as_item = words.get(1).is_some_and(|first| {
        keywords.contains(&first.kind()) || matches!(first.kind(), T![#] | T![pub])
    });
    if starts_as_item && !names.is_empty() {
        Product::ForeignItems(names)
    } else {
        Product::Expression
    }
}
