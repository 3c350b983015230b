//! Gives each static one instance for all cells.
//!
//! Every cell's library has its own copy of the items that it uses. A static is exported under a
//! name of its own, so the dynamic linker sends all the copies to the first.

use crate::evaluator::mapped::{Edit, Excerpt, Mapped, insert};
use crate::evaluator::syntax::{self, Parsed, span};
use ra_ap_syntax::ast::{self, HasAttrs};
use ra_ap_syntax::{AstNode, SyntaxKind};
use std::collections::BTreeSet;

const PREFIX: &str = "cuprite_static_";

/// Exports an item's statics under names that start with its number.
pub fn share(item: &Excerpt, number: usize) -> Excerpt {
    if !item.text.contains("static") {
        return item.clone();
    }
    let file = syntax::parse_file(&item.text);
    let statics = file.syntax().descendants().filter_map(ast::Static::cast);
    let export = |(index, found): (usize, ast::Static)| {
        let name = format!("#[unsafe(export_name = \"{PREFIX}{number}_{index}\")] ");
        insert(syntax::range(found.syntax()).start, name)
    };
    item.edited(statics.filter(needs_name).enumerate().map(export).collect())
}

/// Gives an item's statics new names, so that they start again from their initial values.
pub fn renumber(item: &Excerpt, old: usize, new: usize) -> Excerpt {
    let name = format!("{PREFIX}{old}_");
    let rename = |(at, _)| (at..at + name.len(), format!("{PREFIX}{new}_"));
    item.edited(item.text.match_indices(&name).map(rename).collect())
}

pub fn are_in(text: &str) -> bool {
    text.contains(PREFIX)
}

/// The words in the types of an item's shared statics.
pub fn type_names(item: &str) -> BTreeSet<String> {
    if !are_in(item) {
        return BTreeSet::new();
    }
    let file = syntax::parse_file(item);
    let statics = file.syntax().descendants().filter_map(ast::Static::cast);
    let types = statics.filter_map(|found| found.ty());
    types
        .flat_map(|written| syntax::tokens(written.syntax()))
        .map(syntax::bare)
        .collect()
}

fn needs_name(found: &ast::Static) -> bool {
    let is_named = |attribute: ast::Attr| {
        syntax::tokens(attribute.syntax())
            .any(|word| matches!(word.text(), "no_mangle" | "export_name"))
    };
    found.body().is_some() && !found.attrs().any(is_named)
}

/// Turns each `thread_local!` into statics that hold its keys.
pub fn expose_thread_locals(code: &Mapped) -> Mapped {
    if !code.contains("thread_local") {
        return code.clone();
    }
    let mut edits = Vec::new();
    for statement in Parsed::new(code).statements {
        for call in statement.descendants().filter_map(ast::MacroCall::cast) {
            if syntax::last_name(call.path()).as_deref() == Some("thread_local") {
                edits.extend(as_statics(&call).into_iter().flatten());
            }
        }
    }
    code.edited(edits)
}

fn as_statics(call: &ast::MacroCall) -> Option<Vec<Edit>> {
    let tree = call.token_tree()?;
    let inner = syntax::inside(&tree);
    let keys = Parsed::new(&format!("{inner}\n;"));
    if !keys.is_valid() || call.attrs().next().is_some() {
        return None;
    }
    let wrappers = [
        SyntaxKind::MACRO_CALL,
        SyntaxKind::MACRO_EXPR,
        SyntaxKind::EXPR_STMT,
    ];
    let ancestors = call.syntax().ancestors();
    let whole = span(
        &ancestors
            .take_while(|node| wrappers.contains(&node.kind()))
            .last()?,
    );
    let start = span(tree.syntax()).start + 1;
    let end = start + inner.len();

    let mut edits = vec![(whole.start..start, String::new())];
    let mut ending = "";
    for key in &keys.statements {
        let key = ast::Static::cast(key.clone())?;
        let written = key.ty()?;
        let type_text = syntax::one_line(&written.syntax().to_string());
        let type_range = span(written.syntax());
        let value = span(key.body()?.syntax());
        let opening = format!("{{ ::std::thread_local!(static CUPRITE_KEY: {type_text} = ");
        edits.extend([
            insert(start + type_range.start, "::cuprite_cell::SharedKey<"),
            insert(start + type_range.end, ">"),
            insert(start + value.start, opening),
            insert(
                start + value.end,
                "); ::cuprite_cell::SharedKey::new(CUPRITE_KEY) }",
            ),
        ]);
        // The last key needs no semicolon.
        if span(key.syntax()).end > inner.len() {
            ending = ";";
        }
    }
    edits.push((end..whole.end, ending.into()));
    Some(edits)
}
