//! Holds a notebook's items, and tells what new ones do to the earlier ones.

use super::item::{Block, Item, Kind};
use super::macros::Macros;
use super::{gpu, statics, types};
use crate::evaluator::syntax::bare;
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode, ast};
use std::collections::BTreeSet;
use std::rc::Rc;

/// The paths of what `std`'s prelude names, so that importing them changes nothing.
const IN_STD_PRELUDE: [&str; 5] = [
    "std::boxed::Box",
    "std::option::Option",
    "std::result::Result",
    "std::string::String",
    "std::vec::Vec",
];

/// In the order of their definitions.
#[derive(Clone, Default)]
pub struct Items(Vec<Rc<Item>>);

/// What a cell's items change.
#[derive(Default)]
pub struct Changes {
    /// The names that come to mean something else, so that values of their types cannot be read.
    pub redefined: BTreeSet<String>,
    /// Those of them that earlier values can be made of.
    pub stale_types: BTreeSet<String>,
    /// What to tell the user if the cell completes.
    pub notes: Vec<String>,
}

impl Items {
    pub fn iter(&self) -> impl Iterator<Item = &Rc<Item>> {
        self.0.iter()
    }

    pub fn find(&self, name: &str) -> Option<&Rc<Item>> {
        self.0.iter().rfind(|item| item.defines(name))
    }

    pub fn remove(&mut self, number: usize) {
        self.0.retain(|item| item.number != number);
    }

    /// The names that globs import from the notebook's own enums and modules.
    pub fn globbed_names(&self) -> BTreeSet<String> {
        let owner_of = |item: &Rc<Item>| match &item.kind {
            Kind::Import(path) => path.strip_suffix(&["*".to_owned()])?.last().cloned(),
            _ => None,
        };
        let owners: BTreeSet<String> = self.iter().filter_map(owner_of).collect();
        if owners.is_empty() {
            return owners;
        }
        let name_of = |node: &SyntaxNode| node.children().find_map(ast::Name::cast).map(bare);
        let is_public = |member: &SyntaxNode| {
            member.kind() == SyntaxKind::VARIANT
                || member
                    .children()
                    .any(|part| part.kind() == SyntaxKind::VISIBILITY)
        };
        let definitions = self
            .iter()
            .filter(|item| matches!(item.kind, Kind::Data | Kind::Module));
        definitions
            .filter_map(|item| item.syntax())
            .flat_map(|node| node.descendants())
            .filter(|node| matches!(node.kind(), SyntaxKind::ENUM | SyntaxKind::MODULE))
            .filter(|node| name_of(node).is_some_and(|name| owners.contains(&name)))
            .filter_map(|owner| owner.last_child())
            .flat_map(|list| list.children())
            .filter(is_public)
            .filter_map(|member| name_of(&member))
            .collect()
    }

    pub fn have_statics(&self) -> bool {
        self.iter().any(|item| statics::are_in(&item.source.text))
    }

    /// The prelude and the items, for the analyser.
    pub fn declarations(&self) -> String {
        let mut text = String::from("use cuprite::prelude::*;\n");
        let mut items: Vec<_> = self.iter().collect();
        items.retain(|item| !matches!(item.kind, Kind::Attribute | Kind::ExternCrate(_)));
        for item in items {
            text += &format!("{}\n", &gpu::on_host(item, None).text[..]);
        }
        text
    }

    pub fn macros(&self) -> Macros {
        let mut macros = Macros::default();
        let definitions = self
            .iter()
            .filter(|item| matches!(item.kind, Kind::Macro(_)));
        for definition in definitions.filter_map(|item| item.syntax()) {
            macros.learn(&definition);
        }
        macros
    }

    /// The items as they will be if a cell with these completes. `number` is the next unused one.
    pub fn after(&self, mut fresh: Vec<Item>, number: &mut usize) -> (Self, Changes) {
        let defined: BTreeSet<String> = fresh
            .iter()
            .filter(|item| !matches!(item.kind, Kind::Import(_)))
            .flat_map(|item| item.names.iter().map(|(_, name)| name.clone()))
            .collect();
        for item in &mut fresh {
            if let Kind::Block(block) = &mut item.kind {
                block.is_beside_type = defined.contains(&block.target);
            }
        }
        let redefined = self.redefined_by(&fresh);
        let was_type = |name: &&String| {
            let kinds = [Kind::Data, Kind::Trait, Kind::Module, Kind::Expansion];
            self.iter()
                .any(|old| old.defines(name) && kinds.contains(&old.kind))
        };
        let mut changes = Changes {
            stale_types: redefined.iter().filter(was_type).cloned().collect(),
            redefined,
            notes: Vec::new(),
        };
        let mut next = Vec::new();
        for old in &self.0 {
            if fresh.iter().any(|new| replaces(new, old)) {
                continue;
            }
            let kept = match old.block() {
                Some(block) => remains_of(old, block, &fresh, &defined, &mut changes),
                None => Some(Rc::clone(old)),
            };
            next.extend(kept.map(|kept| with_valid_statics(kept, number, &mut changes)));
        }
        next.extend(fresh.into_iter().map(Rc::new));
        (Self(next), changes)
    }

    fn redefined_by(&self, fresh: &[Item]) -> BTreeSet<String> {
        let mut redefined = BTreeSet::new();
        for new in fresh {
            let mut replaced = self.iter().filter(|old| replaces(new, old)).peekable();
            let is_changed = match replaced.peek() {
                Some(_) => !replaced.any(|old| old.layout == new.layout),
                None => !new.layout.is_empty() && !self.is_already_visible(new),
            };
            if is_changed {
                redefined.extend(new.names.iter().map(|(_, name)| name.clone()));
            }
        }
        // What contains a redefined type changes too.
        loop {
            let before = redefined.len();
            for old in self.iter() {
                if !old.layout_uses.is_disjoint(&redefined) {
                    redefined.extend(old.names.iter().map(|(_, name)| name.clone()));
                }
            }
            if redefined.len() == before {
                return redefined;
            }
        }
    }

    /// Whether an import only repeats what a glob or a prelude already gives.
    fn is_already_visible(&self, new: &Item) -> bool {
        let Kind::Import(path) = &new.kind else {
            return false;
        };
        let Some((name, module)) = path.split_last().filter(|(name, _)| new.defines(name)) else {
            return false;
        };
        let glob = Kind::Import([module, &["*".into()]].concat());
        self.iter().any(|old| old.kind == glob)
            || IN_STD_PRELUDE.contains(&path.join("::").as_str())
            || path[0] == "cuprite" && types::is_in_prelude(name)
    }

    /// The items that code with these names needs, in order. The others are not compiled.
    pub fn reached(
        &self,
        names: BTreeSet<String>,
        is_root: impl Fn(&Item) -> bool,
    ) -> Vec<Rc<Item>> {
        self.reached_by(names, is_root, |item| &item.uses)
    }

    /// The items that a marked function needs on a GPU.
    pub fn reached_on_gpu(&self, root: &Item) -> Vec<Rc<Item>> {
        self.reached_by(
            BTreeSet::new(),
            |item| item.number == root.number,
            |item| {
                item.marked
                    .as_ref()
                    .map_or(&item.uses, |marked| &marked.uses)
            },
        )
    }

    fn reached_by(
        &self,
        mut names: BTreeSet<String>,
        is_root: impl Fn(&Item) -> bool,
        uses: fn(&Item) -> &BTreeSet<String>,
    ) -> Vec<Rc<Item>> {
        let data: BTreeSet<&str> = self
            .iter()
            .filter(|item| item.kind == Kind::Data)
            .flat_map(|item| item.names.iter().map(|(_, name)| name.as_str()))
            .collect();
        let is_needed = |item: &Item, names: &BTreeSet<String>| match &item.kind {
            Kind::Block(block) if data.contains(block.target.as_str()) => {
                names.contains(&block.target)
            }
            Kind::Function
            | Kind::Data
            | Kind::Alias
            | Kind::Trait
            | Kind::Macro(_)
            | Kind::Constant => {
                item.names.is_empty() || item.names.iter().any(|(_, name)| names.contains(name))
            }
            // These can act without being named.
            _ => true,
        };
        let mut is_reached = vec![false; self.0.len()];
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (item, is_reached) in self.0.iter().zip(&mut is_reached).rev() {
                if !*is_reached && (is_root(item) || is_needed(item, &names)) {
                    names.extend(uses(item).iter().cloned());
                    names.extend(item.names.iter().map(|(_, name)| name.clone()));
                    *is_reached = true;
                    has_grown = true;
                }
            }
        }
        let flagged = self.0.iter().zip(is_reached);
        flagged
            .filter(|(_, is_reached)| *is_reached)
            .map(|(item, _)| Rc::clone(item))
            .collect()
    }
}

/// Whether a new item takes the place of an earlier one altogether.
fn replaces(new: &Item, old: &Item) -> bool {
    let conditions = [&new.condition, &old.condition];
    if conditions.iter().all(|condition| !condition.is_empty()) && new.condition != old.condition {
        return false;
    }
    match (new.block(), old.block()) {
        (Some(new), Some(old)) => new.implemented.is_some() && new.header == old.header,
        _ if new.names.is_empty() && old.names.is_empty() => {
            let is_same_text = new.source.text[..] == old.source.text[..];
            is_same_text
                || new.kind == old.kind && !new.layout.is_empty() && new.layout == old.layout
        }
        _ => new.names.iter().any(|name| old.names.contains(name)),
    }
}

/// What stays of an earlier block, once its type or some of its members are defined again.
fn remains_of(
    old: &Rc<Item>,
    block: &Block,
    fresh: &[Item],
    defined: &BTreeSet<String>,
    changes: &mut Changes,
) -> Option<Rc<Item>> {
    let blocks = fresh.iter().filter_map(Item::block);
    let replaced: Vec<String> = blocks
        .filter(|new| new.implemented.is_none() && new.header == block.header)
        .flat_map(|new| new.members.iter().cloned())
        .filter(|name| block.members.contains(name))
        .collect();
    let kept = if replaced.is_empty() {
        Rc::clone(old)
    } else {
        Rc::new(old.without_members(&replaced)?)
    };
    if !defined.contains(&block.target) {
        return Some(kept);
    }
    if block.is_beside_type {
        return None;
    }
    if changes.redefined.contains(&block.target) {
        changes.notes.push(dropped_note(old));
        return None;
    }
    Some(kept)
}

pub fn dropped_note(item: &Item) -> String {
    let title = item.title();
    format!("`{title}` was for the old definition; run its cell again.")
}

/// A static that may hold a redefined type starts again.
fn with_valid_statics(item: Rc<Item>, number: &mut usize, changes: &mut Changes) -> Rc<Item> {
    let held = statics::type_names(&item.source.text);
    let hides_types = held.contains("Any") && !changes.stale_types.is_empty();
    let is_changed = match item.kind {
        Kind::Module => !held.is_empty() && !item.layout_uses.is_disjoint(&changes.redefined),
        _ => !held.is_disjoint(&changes.redefined),
    };
    if !hides_types && !is_changed {
        return item;
    }
    let mut renewed = Item::clone(&item);
    renewed.source = statics::renumber(&item.source, item.number, *number);
    renewed.number = *number;
    *number += 1;
    let owner = match (item.names.first(), item.block()) {
        (Some((_, name)), _) if item.kind == Kind::Constant => format!("`{name}`"),
        (Some((_, name)), _) => format!("Each static in `{name}`"),
        (None, block) => format!(
            "Each static in `impl {}`",
            block.map_or("", |block| &block.target)
        ),
    };
    let note =
        format!("{owner} starts again from its initial value, because its type was redefined.");
    changes.notes.push(note);
    Rc::new(renewed)
}
