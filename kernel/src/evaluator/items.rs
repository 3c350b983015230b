//! Tracks a notebook's items, to tell what a new definition does to earlier ones and to variables.
//!
//! evcxr replaces items by name, keeps every `impl` for ever, and keeps a variable's type as text.

use super::mapped::{Edit, insert};
use super::syntax::{self, Parsed, span};
use ra_ap_syntax::ast::{self, HasName};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode};
use std::collections::{BTreeMap, BTreeSet};

/// The prefix of the constants that name `impl` blocks. evcxr files a block under the item before it.
pub const IMPL_KEY: &str = "CUPRITE_IMPL_";

#[derive(Clone, Default)]
pub struct Items {
    /// The tokens of each item that can affect a value's layout.
    layouts: BTreeMap<String, Vec<String>>,
    imports: BTreeMap<String, String>,
    globs: Vec<String>,
    blocks: Vec<Block>,
    keys: usize,
}

/// An `impl` or `extern` block.
#[derive(Clone)]
struct Block {
    key: usize,
    /// Such as `Display for Point`.
    header: String,
    /// The type's own name.
    target: String,
    /// Empty for a trait's implementation, which is known by its header alone.
    members: BTreeSet<String>,
    /// Whether it came in the cell that defined its type.
    is_beside_type: bool,
}

/// What a cell's items change.
#[derive(Default)]
pub struct Changes {
    pub edits: Vec<Edit>,
    /// Types whose values can no longer be read as such.
    pub redefined: BTreeSet<String>,
    /// Imported names that come to mean something else.
    pub shadowed: BTreeSet<String>,
    pub has_new_glob: bool,
    /// Constants, statics and tuple or unit structs, which a `let` of the same name would take for a pattern.
    pub patterns: Vec<(String, usize)>,
    /// The headers of blocks from other cells that go with a redefined type.
    pub dropped_blocks: Vec<String>,
}

impl Items {
    /// The items as they will be if the cell completes.
    pub fn after(&self, parsed: &Parsed) -> (Self, Changes) {
        let (mut next, mut changes, mut defined) =
            (self.clone(), Changes::default(), BTreeSet::new());
        let items: Vec<ast::Item> = parsed
            .statements
            .iter()
            .cloned()
            .filter_map(ast::Item::cast)
            .collect();
        for item in &items {
            match (item, item.syntax().children().find_map(ast::Name::cast)) {
                (ast::Item::Use(import), _) => import
                    .use_tree()
                    .into_iter()
                    .for_each(|tree| next.import(&tree, "", &mut changes)),
                (_, Some(name)) => {
                    next.define(item, name.to_string(), &mut changes);
                    defined.insert(name.to_string());
                }
                _ => {}
            }
        }
        // What contains a redefined type changes too.
        while let Some((name, _)) = self.layouts.iter().find(|(name, tokens)| {
            !changes.redefined.contains(*name)
                && tokens.iter().any(|token| changes.redefined.contains(token))
        }) {
            changes.redefined.insert(name.clone());
        }

        let fresh: Vec<(Block, usize)> = items
            .iter()
            .filter_map(|item| Some((next.block(item, &defined)?, span(item.syntax()).start)))
            .collect();
        for old in std::mem::take(&mut next.blocks) {
            let is_replaced = fresh.iter().any(|(new, _)| {
                new.header == old.header
                    && (new.members == old.members || !new.members.is_disjoint(&old.members))
            });
            let is_orphaned = defined.contains(&old.target)
                && (old.is_beside_type || changes.redefined.contains(&old.target));
            if is_replaced || is_orphaned {
                changes
                    .dropped_blocks
                    .extend((!is_replaced && !old.is_beside_type).then_some(old.header));
                changes.edits.extend(
                    items
                        .first()
                        .map(|first| insert(span(first.syntax()).start, key_item(old.key))),
                );
            } else {
                next.blocks.push(old);
            }
        }
        for (block, start) in fresh {
            changes.edits.push(insert(start, key_item(block.key)));
            next.blocks.push(block);
        }
        (next, changes)
    }

    /// The paths that a bare type name may stand for, the likeliest first.
    pub fn meanings(&self, name: &str) -> Vec<String> {
        let through_globs = self
            .globs
            .iter()
            .map(String::as_str)
            .chain(["std::prelude::v1"])
            .map(|module| format!("{module}::{name}"));
        self.imports
            .get(name)
            .cloned()
            .into_iter()
            .chain(through_globs)
            .collect()
    }

    /// Whether a glob import could make this name ambiguous.
    pub fn comes_from_glob(&self, name: &str) -> bool {
        name.starts_with(char::is_uppercase)
            && !["Vec", "String", "Option", "Box", "Fn", "FnMut"].contains(&name)
            && !self.layouts.contains_key(name)
            && !self.imports.contains_key(name)
    }

    fn define(&mut self, item: &ast::Item, name: String, changes: &mut Changes) {
        let is_pattern = match item {
            ast::Item::Struct(definition) => !matches!(
                definition.field_list(),
                Some(ast::FieldList::RecordFieldList(_))
            ),
            other => matches!(other, ast::Item::Const(_) | ast::Item::Static(_)),
        };
        changes
            .patterns
            .extend(is_pattern.then(|| (name.clone(), span(item.syntax()).start)));
        if matches!(item, ast::Item::Fn(function) if function.const_token().is_none())
            || matches!(item, ast::Item::Static(_))
        {
            return;
        }
        let tokens = layout(item.syntax());
        match self.layouts.insert(name.clone(), tokens.clone()) {
            Some(old) if old == tokens => {}
            Some(_) => drop(changes.redefined.insert(name)),
            None => {
                self.imports.remove(&name);
                changes.shadowed.insert(name);
            }
        }
    }

    fn import(&mut self, tree: &ast::UseTree, prefix: &str, changes: &mut Changes) {
        let own = tree
            .path()
            .map(|path| path.syntax().to_string())
            .filter(|path| path != "self" || prefix.is_empty());
        let path = [
            Some(prefix.to_owned()).filter(|prefix| !prefix.is_empty()),
            own,
        ]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("::");
        if let Some(list) = tree.use_tree_list() {
            return list
                .use_trees()
                .for_each(|inner| self.import(&inner, &path, changes));
        }
        if tree.star_token().is_some() {
            if !self.globs.contains(&path) {
                changes.has_new_glob = true;
                self.globs.push(path);
            }
            return;
        }
        let name = tree
            .rename()
            .map_or(path.rsplit("::").next().map(Into::into), |rename| {
                rename.name().map(|name| name.to_string())
            });
        if let Some(name) = name.filter(|name| self.imports.get(name) != Some(&path)) {
            if self.layouts.remove(&name).is_some() {
                &mut changes.redefined
            } else {
                &mut changes.shadowed
            }
            .insert(name.clone());
            self.imports.insert(name, path);
        }
    }

    fn block(&mut self, item: &ast::Item, defined: &BTreeSet<String>) -> Option<Block> {
        let text = |written: &ast::Type| {
            written
                .syntax()
                .to_string()
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        };
        let names = |list: SyntaxNode| {
            list.children()
                .filter_map(|member| member.children().find_map(ast::Name::cast))
                .map(|name| name.to_string())
                .collect()
        };
        let (header, target, members) = match item {
            ast::Item::Impl(block) => {
                let own = block.self_ty()?;
                let target = own
                    .syntax()
                    .descendants()
                    .find_map(ast::NameRef::cast)
                    .map(|name| name.to_string())
                    .unwrap_or_default();
                match block.trait_() {
                    Some(implemented) => (
                        format!("{} for {}", text(&implemented), text(&own)),
                        target,
                        BTreeSet::new(),
                    ),
                    None => (
                        text(&own),
                        target,
                        names(block.assoc_item_list()?.syntax().clone()),
                    ),
                }
            }
            ast::Item::ExternBlock(block) => (
                "extern".into(),
                String::new(),
                names(block.extern_item_list()?.syntax().clone()),
            ),
            _ => return None,
        };
        self.keys += 1;
        Some(Block {
            key: self.keys,
            header,
            is_beside_type: defined.contains(&target),
            target,
            members,
        })
    }
}

fn key_item(key: usize) -> String {
    format!("const {IMPL_KEY}{key}: () = (); ")
}

/// An item's tokens without derives and the bodies of its ordinary functions, which leave its values as they are.
fn layout(item: &SyntaxNode) -> Vec<String> {
    let is_idle = |node: SyntaxNode| match node.kind() {
        SyntaxKind::ATTR => !node.to_string().contains("repr") && !node.to_string().contains("cfg"),
        _ => {
            ast::BlockExpr::can_cast(node.kind())
                && node
                    .parent()
                    .and_then(ast::Fn::cast)
                    .is_some_and(|function| function.const_token().is_none())
        }
    };
    let within = |node: &SyntaxNode| item.text_range().contains_range(node.text_range());
    syntax::tokens(item)
        .filter(|token| !token.parent_ancestors().take_while(within).any(is_idle))
        .map(|token| token.text().to_owned())
        .collect()
}
