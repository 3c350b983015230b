//! What is known of a notebook between its cells. The values themselves are in the worker.

use super::Variables;
use super::plan::{Items, Recipe, Type};
use cuprite_doctor::wire::Key;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

#[derive(Default)]
pub struct Notebook {
    pub settings: Settings,
    pub items: Items,
    pub variables: BTreeMap<String, Variable>,
    /// All that the worker stores: the variables' values, and those that closures hold.
    pub values: BTreeMap<Key, Value>,
    /// The `let` statements that have not run yet, because their types are not known.
    pub waiting: Vec<Waiting>,
    /// What became of each variable that is gone, to follow its name in a sentence.
    pub gone: BTreeMap<String, String>,
    /// The least key that no cell has had, even one that failed.
    pub next_key: Key,
    /// The same for the numbers of items.
    pub next_item: usize,
}

pub struct Waiting {
    pub names: BTreeSet<String>,
    pub statement: String,
}

/// What commands and earlier cells have chosen for all later cells.
#[derive(Clone, Default)]
pub struct Settings {
    /// From `:fmt`.
    pub format: Option<String>,
    /// From `:types`.
    pub shows_types: bool,
    /// From `:efmt`.
    pub error_format: Option<String>,
    /// From `:opt`. Without it, each cell gets the level that it needs.
    pub opt_level: Option<String>,
    /// Whether any cell has used `.await`.
    pub is_async: bool,
    /// The prelude's names that give way to a glob of the user's.
    pub hidden_names: BTreeSet<String>,
}

#[derive(Clone)]
pub struct Variable {
    pub content: Content,
    pub is_mutable: bool,
    /// Changes when the name comes to stand for another value, as far as any closure cares.
    pub version: Key,
    /// Its value, if that is still a literal to which a later cell may give another type.
    pub literal: Option<String>,
}

#[derive(Clone)]
pub enum Content {
    Value(Key),
    Closure(Rc<Recipe>),
}

pub struct Value {
    pub of_type: Type,
    /// The items of the cells that have had it. It may hide one of their types behind a `dyn`.
    pub contacts: BTreeSet<String>,
    /// An array's shape, dtype and device.
    pub description: Option<String>,
}

impl Content {
    /// The stored values that it needs.
    pub fn keys(&self) -> BTreeSet<Key> {
        match self {
            Self::Value(key) => BTreeSet::from([*key]),
            Self::Closure(recipe) => recipe.keys.clone(),
        }
    }

    pub fn is_value(&self, key: Key) -> bool {
        matches!(self, Self::Value(own) if *own == key)
    }
}

impl Notebook {
    /// Whether a variable is a function that `jit` made.
    pub fn holds_jit(&self, name: &str) -> bool {
        let content = self.variables.get(name).map(|variable| &variable.content);
        matches!(content, Some(Content::Value(key)) if self.values[key].of_type.written.starts_with("::cuprite::prelude::Jit"))
    }

    /// Each variable's type, as a user would write it.
    pub fn shown_types(&self) -> Variables {
        let shown = |variable: &Variable| match &variable.content {
            Content::Value(key) => self.values[key].of_type.shown(),
            Content::Closure(recipe) => recipe.shown_type(),
        };
        let variables = self.variables.iter();
        variables
            .map(|(name, variable)| (name.clone(), shown(variable)))
            .collect()
    }

    /// A `let` for each variable, for the analyser.
    pub fn variable_declarations(&self) -> String {
        let mut variables: Vec<_> = self.variables.iter().collect();
        // A closure comes after the variables that it mentions.
        variables.sort_by_key(|(_, variable)| match &variable.content {
            Content::Value(_) => None,
            Content::Closure(recipe) => Some(recipe.key),
        });
        let declare = |(name, variable): (&String, &Variable)| {
            let keyword = if variable.is_mutable {
                "let mut"
            } else {
                "let"
            };
            match &variable.content {
                Content::Value(key) => format!(
                    "{keyword} r#{name}: {};\n",
                    self.values[key].of_type.written
                ),
                Content::Closure(recipe) => {
                    format!("{keyword} r#{name} = {};\n", &recipe.source.text[..])
                }
            }
        };
        let waiting = self
            .waiting
            .iter()
            .map(|waiting| format!("{}\n", waiting.statement));
        variables.into_iter().map(declare).chain(waiting).collect()
    }

    pub fn value_of(&self, name: &str) -> Option<(Key, &Value)> {
        match self.variables.get(name)?.content {
            Content::Value(key) => Some((key, self.values.get(&key)?)),
            Content::Closure(_) => None,
        }
    }

    /// The variables that hold arrays.
    pub fn arrays(&self) -> Vec<(String, Key)> {
        let array = |name: &String| {
            let (key, value) = self.value_of(name)?;
            value.of_type.is_array().then(|| (name.clone(), key))
        };
        self.variables.keys().filter_map(array).collect()
    }

    /// Why a name is no longer a variable.
    pub fn fate_of(&self, name: &str) -> Option<String> {
        let fate = self
            .gone
            .get(name)
            .filter(|_| !self.variables.contains_key(name))?;
        Some(format!("`{name}` {fate}"))
    }

    pub fn remove(&mut self, name: &str, fate: &str) {
        self.variables.remove(name);
        self.gone.insert(name.into(), fate.into());
    }

    /// Removes the variables that need any of these values, and returns their names.
    pub fn remove_users(&mut self, keys: &BTreeSet<Key>, fate: &str) -> Vec<String> {
        let names = self.users_of(keys);
        names.iter().for_each(|name| self.remove(name, fate));
        names
    }

    pub fn users_of(&self, keys: &BTreeSet<Key>) -> Vec<String> {
        let variables = self.variables.iter();
        let users = variables.filter(|(_, variable)| !variable.content.keys().is_disjoint(keys));
        users.map(|(name, _)| name.clone()).collect()
    }

    /// Forgets the values that no variable needs, and returns their keys for the worker to drop.
    pub fn collect_garbage(&mut self) -> Vec<Key> {
        let contents = self.variables.values().map(|variable| &variable.content);
        let needed: BTreeSet<Key> = contents.flat_map(Content::keys).collect();
        let unneeded = self.values.extract_if(.., |key, _| !needed.contains(key));
        unneeded.map(|(key, _)| key).collect()
    }

    /// Forgets every value, because the worker has ended. Returns the variables' names.
    pub fn lose_all(&mut self) -> Vec<String> {
        let names: Vec<String> = self.variables.keys().cloned().collect();
        for name in &names {
            self.remove(name, "was lost when the worker ended; run its cell again");
        }
        self.values.clear();
        names
    }
}

/// Names as a sentence lists them.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    Vec::from_iter(names.into_iter().map(|name| format!("`{name}`"))).join(", ")
}
