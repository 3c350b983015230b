//! Pure passes from a cell's text and the notebook's state to a plan, and from that to Rust.
//!
//! Nothing here runs a program or changes the notebook. `docs/evaluator.md` has the design.

mod body;
mod choices;
mod closures;
mod files;
mod generate;
pub mod gpu;
mod inference;
mod item;
mod items;
mod listing;
mod loads;
mod macros;
mod moves;
mod revise;
#[cfg(test)]
mod snapshots;
mod statics;
pub mod types;
mod usage;
mod weight;

pub use body::{Binding, Closure};
pub use choices::{Choices, Refusal, Role};
pub use closures::{Capture, Recipe, Shape};
pub use generate::generate;
pub use item::{Item, Kind};
pub use items::{Items, dropped_note};
pub use listing::{Listing, Owner, Place};
pub use revise::{Verdict, in_cell_crate, is_users_own, loosen, needs_static, revise};
pub use types::Type;
pub use usage::Usage;

use super::mapped::{Excerpt, Mapped, insert};
use super::notebook::{Content, Notebook, Value};
use super::syntax::{self, Parsed};
use body::{Body, Surroundings};
use cuprite_doctor::wire::{Key, PlainTypes};
use item::Space;
use items::Changes;
use loads::Loads;
use macros::Macros;
use ra_ap_syntax::{SyntaxKind, SyntaxNode};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;
use weight::Sort;

/// The number by which generated code knows a stored value.
pub type Slot = usize;

/// The key of the value in each slot.
pub struct Slots {
    pub keys: Vec<Key>,
    pub next_key: Key,
}

impl Slots {
    fn add(&mut self, key: Key) -> Slot {
        self.keys.push(key);
        self.keys.len() - 1
    }

    fn add_new(&mut self) -> Slot {
        self.next_key += 1;
        self.add(self.next_key - 1)
    }
}

/// A cell's valid code, with what a magic puts around it.
pub struct Request<'a> {
    pub code: Excerpt,
    pub before: &'static str,
    pub after: &'static str,
    /// The notebook's folder.
    pub folder: &'a Path,
    pub read: files::Reader<'a>,
}

/// Why a cell is refused before it is compiled, at an offset in it.
pub struct Rejection {
    pub at: usize,
    pub message: String,
}

/// All that can be known of a cell without the compiler.
pub struct Plan {
    pub code: Excerpt,
    before: &'static str,
    after: &'static str,
    /// The notebook's items if the cell completes.
    pub items: Items,
    pub changes: Changes,
    /// The numbers that the cell has given to items.
    pub item_numbers: std::ops::Range<usize>,
    /// The items to compile.
    pub reached: Vec<Rc<Item>>,
    /// The values whose types the cell redefines.
    pub stale: BTreeSet<Key>,
    /// The names of the cell's marked functions. Each replaces a variable, as a `%%cuda` kernel does.
    pub kernels: BTreeSet<String>,
    /// The marked functions among those reached, by their numbers, once they are compiled.
    pub definitions: BTreeMap<usize, gpu::Definition>,
    pub slots: Slots,
    pub loads: Loads,
    pub body: Body,
    pub plain: PlainTypes,
    /// Whether the cell names anything of the array runtime.
    uses_runtime: bool,
    /// Whether it gains nothing from the optimiser.
    pub is_light: bool,
    /// Whether the same source is sure to give a library that does the same again.
    pub is_repeatable: bool,
}

impl Plan {
    pub fn new(request: &Request, notebook: &Notebook) -> Result<Self, Rejection> {
        let resolved = files::resolve(&request.code.text, request.folder, request.read)?;
        let code = Excerpt {
            cell: Rc::clone(&request.code.cell),
            text: with_waiting_lets(statics::expose_thread_locals(&resolved), notebook),
        };
        let nodes = Parsed::new(&code.text).statements;
        let mut macros = notebook.items.macros();
        let (mut fresh, statements) = split(&nodes, &code, notebook, &mut macros);
        let kernels = gpu::mark(&mut fresh, &notebook.items)?;
        refuse_clashes(&fresh, notebook)?;
        let mut next_item = notebook.next_item + fresh.len();
        let (items, changes) = notebook.items.after(fresh, &mut next_item);

        let mut slots = Slots {
            keys: Vec::new(),
            next_key: notebook.next_key,
        };
        let mut around = Surroundings {
            notebook,
            items: &items,
            macros: &macros,
            slots: &mut slots,
        };
        let mut body = Body::default();
        for node in &statements {
            body.push(node, Some(node) == nodes.last(), &mut around);
        }
        body.finish();

        let stale = stale_values(notebook, &items, &changes);
        let mut wanted = body.usage.mentioned.clone();
        wanted.retain(|name| !kernels.contains(name));
        wanted.retain(|name| {
            let variable = notebook.variables.get(name);
            variable.is_some_and(|variable| variable.content.keys().is_disjoint(&stale))
        });
        let loads = Loads::new(notebook, &wanted, &mut slots);
        for name in loads.replays.iter().flat_map(|replay| &replay.names) {
            if body.usage.assigned.contains(name) && !body.binds(name) {
                body.bind_again(name, &mut slots);
            }
        }

        let mut plan = Self {
            code,
            before: request.before,
            after: request.after,
            items,
            changes,
            item_numbers: notebook.next_item..next_item,
            reached: Vec::new(),
            stale,
            kernels,
            definitions: BTreeMap::new(),
            slots,
            loads,
            body,
            plain: PlainTypes::default(),
            uses_runtime: false,
            is_light: false,
            is_repeatable: false,
        };
        plan.reach_items(&wanted);
        plan.plain = types::plain_types(&plan.items, &plan.reached);
        plan.follow_loads();
        plan.is_light = plan.weighs_little();
        plan.is_repeatable = !plan.reached.iter().any(|item| item.reads_outside)
            && !statements
                .iter()
                .any(|node| files::reads_outside(node) || has_static(node));
        Ok(plan)
    }

    /// Whether the cell defines an item.
    pub fn is_fresh(&self, item: &Item) -> bool {
        Rc::ptr_eq(&item.source.cell, &self.code.cell) && self.item_numbers.contains(&item.number)
    }

    /// The values that nothing needs once the cell has completed, as far as is known beforehand.
    pub fn replaced(&self, notebook: &Notebook) -> Vec<Key> {
        let closures = self
            .body
            .bindings
            .iter()
            .filter_map(|binding| binding.closure.as_ref());
        let captured: BTreeSet<&String> = closures
            .flat_map(|closure| &closure.shape.captured)
            .collect();
        let mut needed = BTreeSet::new();
        for (name, variable) in &notebook.variables {
            let is_borrowed = captured.contains(name) && self.body.usage.mentioned.contains(name);
            if is_borrowed || !self.body.binds(name) {
                needed.extend(variable.content.keys());
            }
        }
        let keys = notebook.values.keys().copied();
        keys.filter(|key| !needed.contains(key) || self.stale.contains(key))
            .collect()
    }

    fn reach_items(&mut self, variables: &BTreeSet<String>) {
        let mut names = self.body.usage.named.clone();
        names.extend(self.body.usage.mentioned.difference(variables).cloned());
        names.extend(
            self.loads
                .values
                .iter()
                .flat_map(|load| load.of_type.words()),
        );
        for Recipe { usage, shape, .. } in self.loads.replays.iter().map(|replay| &*replay.recipe) {
            names.extend(usage.named.iter().cloned());
            names.extend(
                usage
                    .mentioned
                    .iter()
                    .filter(|name| !shape.captured.contains(name))
                    .cloned(),
            );
        }
        self.reached = self
            .items
            .reached(names.clone(), |item| self.is_fresh(item));
        names.extend(
            self.reached
                .iter()
                .flat_map(|item| item.uses.iter().cloned()),
        );
        self.uses_runtime = names.iter().any(|name| {
            let is_own = self.items.find(name).is_some();
            matches!(name.as_str(), "cuprite" | "plotters") || types::is_in_prelude(name) && !is_own
        });
    }

    /// Finds where the statements move and assign the variables of earlier cells.
    fn follow_loads(&mut self) {
        for load in &mut self.loads.values {
            load.is_plain = self.plain.cover(&load.of_type.name);
            if load.audience != loads::Audience::Cell {
                continue;
            }
            let name = &load.name;
            let is_cloned = load.of_type.is_array() && !self.body.usage.dropped.contains(name);
            for statement in &mut self.body.statements {
                if !statement.usage.mentioned.contains(name) {
                    continue;
                }
                let is_assigned = statement.usage.assigned.contains(name);
                load.is_surely_moved |= load.of_type.is_surely_moved()
                    && !(is_cloned && is_assigned)
                    && moves::ever_passes_by_value(&statement.node, name);
                if is_assigned && !moves::rebinds(&statement.node, name) {
                    let ends = moves::assignment_ends(&statement.node, name);
                    statement
                        .assignments
                        .extend(ends.into_iter().map(|end| (end, load.slot)));
                    if is_cloned {
                        statement
                            .edits
                            .extend(moves::array_clones(&statement.node, name));
                    }
                }
            }
        }
    }

    fn weighs_little(&self) -> bool {
        let mut sorts = BTreeMap::new();
        for load in &self.loads.values {
            let sort = match &load.of_type {
                array if array.is_array() => Sort::Array,
                other if other.name.starts_with("cuprite::") => Sort::Runtime,
                // Another crate's operators are generic, and are compiled with the cell.
                other if other.is_of_other_crate() => return false,
                _ => Sort::Other,
            };
            sorts.insert(load.name.clone(), sort);
        }
        // What is stored in a box may be called from a later cell's loop.
        if self
            .body
            .bindings
            .iter()
            .any(|binding| !binding.wrappers.is_empty())
        {
            return false;
        }
        let mut code = Vec::new();
        for replay in &self.loads.replays {
            let name = replay.names.first().map_or("_", String::as_str);
            code.extend(
                Parsed::new(&format!("let {name} = {};", &replay.recipe.source.text[..]))
                    .statements,
            );
            let inner = replay
                .recipe
                .captures
                .iter()
                .filter(|capture| matches!(capture.variable.content, Content::Closure(_)));
            sorts.extend(inner.map(|capture| (capture.name.clone(), Sort::Other)));
        }
        code.extend(
            self.body
                .statements
                .iter()
                .map(|statement| statement.node.clone()),
        );
        weight::is_light(&code, sorts, &self.items, &self.reached)
    }
}

/// Puts first each `let` that has waited for a cell to use its variables.
fn with_waiting_lets(code: Mapped, notebook: &Notebook) -> Mapped {
    if notebook.waiting.is_empty() {
        return code;
    }
    let mentioned = Usage::of(Parsed::new(&code).statements).mentioned;
    let wanted = notebook
        .waiting
        .iter()
        .filter(|waiting| !waiting.names.is_disjoint(&mentioned));
    code.edited(
        wanted
            .map(|waiting| insert(0, format!("{}\n", waiting.statement)))
            .collect(),
    )
}

/// A cell's items, and its other statements. A macro's definition is both, because it can see variables.
fn split(
    nodes: &[SyntaxNode],
    code: &Excerpt,
    notebook: &Notebook,
    macros: &mut Macros,
) -> (Vec<Item>, Vec<SyntaxNode>) {
    let (mut items, mut statements) = (Vec::new(), Vec::new());
    let mut bound = BTreeSet::new();
    for node in nodes {
        macros.learn(node);
        let mut read = Item::read(node, code, macros, notebook.next_item + items.len());
        for item in &mut read {
            if let Kind::Macro(variables) = &mut item.kind {
                let mentioned = Usage::of([node.clone()]).mentioned.into_iter();
                variables.extend(
                    mentioned.filter(|name| {
                        bound.contains(name) || notebook.variables.contains_key(name)
                    }),
                );
            }
        }
        if node.kind() == SyntaxKind::LET_STMT {
            bound.extend(syntax::bindings(node).map(|(name, _)| name));
        }
        // A pasted `main` may end so, and the cell's own closure already does.
        let is_success = Some(node) == nodes.last() && node.text() == "Ok(())";
        let is_item = !read.is_empty() || node.kind() == SyntaxKind::USE;
        if !is_item && !is_success || node.kind() == SyntaxKind::MACRO_RULES {
            statements.push(node.clone());
        }
        items.extend(read);
    }
    (items, statements)
}

/// A `let` would take the name of a constant, a static or a tuple struct for a pattern.
fn refuse_clashes(fresh: &[Item], notebook: &Notebook) -> Result<(), Rejection> {
    for item in fresh
        .iter()
        .filter(|item| matches!(item.kind, Kind::Constant | Kind::Data))
    {
        for (space, name) in &item.names {
            if *space == Space::Values && notebook.variables.contains_key(name) {
                return Err(Rejection {
                    at: item.source.text.origin(0),
                    message: format!(
                        "`{name}` is already a variable; choose another name, or run `drop({name});` first"
                    ),
                });
            }
        }
    }
    Ok(())
}

fn stale_values(notebook: &Notebook, items: &Items, changes: &Changes) -> BTreeSet<Key> {
    if changes.stale_types.is_empty() {
        return BTreeSet::new();
    }
    let is_stale = |value: &Value| {
        let is_made_of_one = value
            .of_type
            .own_items()
            .any(|name| changes.stale_types.contains(name));
        is_made_of_one
            || !value.contacts.is_disjoint(&changes.stale_types)
                && value.of_type.can_downcast(items)
    };
    let values = notebook.values.iter();
    values
        .filter(|(_, value)| is_stale(value))
        .map(|(key, _)| *key)
        .collect()
}

/// A library that is loaded again keeps its statics, where a new one would start afresh.
fn has_static(node: &SyntaxNode) -> bool {
    syntax::tokens(node).any(|token| token.kind() == SyntaxKind::STATIC_KW)
}
