//! Chooses the stored values that a cell takes, and the kept closures that it makes again.

use super::closures::Recipe;
use super::types::Type;
use super::{Slot, Slots};
use crate::evaluator::notebook::{Content, Notebook, Variable};
use cuprite_doctor::wire::Key;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// A stored value that the cell takes.
pub struct Load {
    pub name: String,
    pub key: Key,
    pub slot: Slot,
    pub of_type: Type,
    pub is_mutable: bool,
    pub audience: Audience,
    /// Whether a snapshot may stand in for it.
    pub is_plain: bool,
    /// Whether a closure holds a copy of it, so that a change has to be told.
    pub is_watched: bool,
    /// Its value as a literal, if its numbers have only the types that Rust falls back on.
    pub literal: Option<String>,
    /// Whether the cell's text shows that it is moved.
    pub is_surely_moved: bool,
}

/// Who can see a loaded value.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    /// The cell, because it is a variable's.
    Cell,
    /// Closures that borrowed it before its name was given to another value.
    Closures,
    /// The closure of this slot, whose own copy it is.
    Holder(Slot),
}

/// A kept closure that the cell makes again.
pub struct Replay {
    pub recipe: Rc<Recipe>,
    /// Stores nothing, and stands for the closure in generated code.
    pub slot: Slot,
    /// Its variables that the cell mentions. There are none if only other closures call it.
    pub names: Vec<String>,
    /// How many loads come before it. Later ones may reuse the names that it captures.
    pub position: usize,
}

#[derive(Default)]
pub struct Loads {
    pub values: Vec<Load>,
    /// The oldest first.
    pub replays: Vec<Replay>,
}

impl Loads {
    /// `wanted` are the notebook's variables that the cell mentions.
    pub fn new(notebook: &Notebook, wanted: &BTreeSet<String>, slots: &mut Slots) -> Self {
        let mut recipes = BTreeMap::new();
        for name in wanted {
            collect_recipes(&notebook.variables[name].content, &mut recipes);
        }
        let mut loads = Self::default();
        for recipe in recipes.into_values() {
            loads.replay(recipe, notebook, wanted, slots);
        }
        for name in wanted {
            loads.load(
                name,
                &notebook.variables[name],
                Audience::Cell,
                notebook,
                slots,
            );
        }
        loads
    }

    fn replay(
        &mut self,
        recipe: Rc<Recipe>,
        notebook: &Notebook,
        wanted: &BTreeSet<String>,
        slots: &mut Slots,
    ) {
        let slot = slots.add(recipe.key);
        for capture in &recipe.captures {
            let current = notebook.value_of(&capture.name).map(|(key, _)| key);
            let audience = match current {
                _ if capture.is_copy => Audience::Holder(slot),
                Some(key) if capture.variable.content.is_value(key) => Audience::Cell,
                _ => Audience::Closures,
            };
            self.load(&capture.name, &capture.variable, audience, notebook, slots);
        }
        let is_this = |name: &&String| match &notebook.variables[*name].content {
            Content::Closure(other) => other.key == recipe.key,
            Content::Value(_) => false,
        };
        self.replays.push(Replay {
            names: wanted.iter().filter(is_this).cloned().collect(),
            recipe,
            slot,
            position: self.values.len(),
        });
    }

    fn load(
        &mut self,
        name: &str,
        variable: &Variable,
        audience: Audience,
        notebook: &Notebook,
        slots: &mut Slots,
    ) {
        let Content::Value(key) = variable.content else {
            return;
        };
        if self.values.iter().any(|load| load.key == key) {
            return;
        }
        let is_mutable = variable.is_mutable && !matches!(audience, Audience::Holder(_));
        let of_type = &notebook.values[&key].of_type;
        let has_fallback = of_type.name.contains("i32") || of_type.name.contains("f64");
        self.values.push(Load {
            name: name.into(),
            key,
            slot: slots.add(key),
            of_type: of_type.clone(),
            literal: variable
                .literal
                .clone()
                .filter(|_| has_fallback && audience == Audience::Cell),
            is_mutable,
            audience,
            is_plain: false,
            is_watched: is_mutable
                && audience == Audience::Cell
                && has_current_copy(notebook, name),
            is_surely_moved: false,
        });
    }

    /// The loads of the notebook's variables.
    pub fn visible(&self) -> impl Iterator<Item = &Load> {
        self.values
            .iter()
            .filter(|load| load.audience == Audience::Cell)
    }
}

fn collect_recipes(content: &Content, recipes: &mut BTreeMap<Key, Rc<Recipe>>) {
    if let Content::Closure(recipe) = content
        && recipes.insert(recipe.key, Rc::clone(recipe)).is_none()
    {
        for capture in &recipe.captures {
            collect_recipes(&capture.variable.content, recipes);
        }
    }
}

/// Whether any closure holds a copy of a variable as it is now.
fn has_current_copy(notebook: &Notebook, name: &str) -> bool {
    let mut recipes = BTreeMap::new();
    for variable in notebook.variables.values() {
        collect_recipes(&variable.content, &mut recipes);
    }
    let version = notebook
        .variables
        .get(name)
        .map(|variable| variable.version);
    let mut captures = recipes.values().flat_map(|recipe| &recipe.captures);
    captures.any(|capture| {
        capture.is_copy && capture.name == name && Some(capture.variable.version) == version
    })
}
