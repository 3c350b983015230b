//! Brings the notebook into line with what a cell did, and says what the user has to know.

use super::notebook::{Content, Notebook, Value, Variable, Waiting, listed};
use super::plan::{
    Binding, Capture, Choices, Closure, Kind, Plan, Recipe, Refusal, Role, Shape, Type, Usage,
    dropped_note,
};
use super::syntax::Parsed;
use cuprite_doctor::wire::{Key, Outcome};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// The version of a variable that had changed before its closure's cell ended. No key is this.
const EARLIER_VERSION: Key = Key::MAX;

/// A cell that has run.
pub struct Ran<'a> {
    pub plan: &'a Plan,
    pub choices: &'a Choices,
    pub outcome: &'a Outcome,
    /// The types of the new values that can be written.
    pub types: BTreeMap<Key, Type>,
}

/// Returns the notes for the user.
pub fn settle(notebook: &mut Notebook, ran: &Ran) -> Vec<String> {
    let outdated = outdated_closures(notebook);
    let mut settler = Settler {
        notebook,
        ran,
        cell: format!("cell [{}]", ran.plan.code.cell.count),
        notes: Vec::new(),
    };
    settler.follow_changes();
    settler.remove_moved();
    if ran.outcome.completed {
        settler.commit_items();
        settler.remove_dropped_closures();
        settler.commit_variables();
        settler.commit_waiting();
    } else if ran.outcome.failure.is_none() && !ran.plan.body.bindings.is_empty() {
        settler
            .notes
            .push("The cell returned early, so its new variables were not kept.".into());
    }
    settler.follow_values();
    settler.tell_of_copies(&outdated);
    settler.notes
}

/// For each kept closure, the variables that have changed since it took them.
fn outdated_closures(notebook: &Notebook) -> BTreeMap<String, BTreeSet<String>> {
    let outdated = |(name, variable): (&String, &Variable)| match &variable.content {
        Content::Closure(recipe) => Some((name.clone(), recipe.outdated(&notebook.variables))),
        Content::Value(_) => None,
    };
    notebook.variables.iter().filter_map(outdated).collect()
}

struct Settler<'a> {
    notebook: &'a mut Notebook,
    ran: &'a Ran<'a>,
    /// Such as `cell [3]`.
    cell: String,
    notes: Vec<String>,
}

impl Settler<'_> {
    /// Whether the cell has given a name to a new variable.
    fn is_rebound(&self, name: &str) -> bool {
        self.ran.outcome.completed && self.ran.plan.body.binds(name)
    }

    fn follow_changes(&mut self) {
        let Ran {
            plan,
            choices,
            outcome,
            ..
        } = self.ran;
        for load in plan
            .loads
            .visible()
            .filter(|load| !choices.allow(Role::Watch(load.slot)))
        {
            if let Some(variable) = self.notebook.variables.get_mut(&load.name) {
                variable.version = self.notebook.next_key;
                self.notebook.next_key += 1;
            }
        }
        for load in plan
            .loads
            .visible()
            .filter(|load| plan.body.usage.assigned.contains(&load.name))
        {
            let mut borrowers = self.notebook.users_of(&BTreeSet::from([load.key]));
            borrowers.retain(|name| *name != load.name && !self.is_rebound(name));
            if !borrowers.is_empty() && !load.is_plain {
                let (name, closures) = (&load.name, listed(&borrowers));
                self.notes.push(format!(
                    "`{name}` is borrowed by {closures}, which will see its new value."
                ));
            }
        }
        for load in plan.loads.visible().filter(|load| load.is_mutable) {
            if let Some(variable) = self.notebook.variables.get_mut(&load.name) {
                variable.literal = None;
            }
        }
        let set_back = plan
            .loads
            .visible()
            .filter(|load| outcome.rolled_back.contains(&load.key));
        let names = listed(set_back.map(|load| &load.name));
        if !names.is_empty() {
            self.notes
                .push(format!("Set back to an earlier value: {names}."));
        }
    }

    fn remove_moved(&mut self) {
        let Ran {
            plan,
            choices,
            outcome,
            ..
        } = self.ran;
        let cell = self.cell.clone();
        for load in plan
            .loads
            .values
            .iter()
            .filter(|load| outcome.lost.contains(&load.key))
        {
            let name = &load.name;
            if self
                .notebook
                .value_of(name)
                .is_some_and(|(key, _)| key == load.key)
            {
                let fate = if plan.body.usage.dropped.contains(name) {
                    format!("was dropped in {cell}")
                } else if !choices.allow(Role::Outlive(load.slot)) {
                    format!(
                        "was not kept after {cell}, where it came to borrow another variable. {BORROW_ADVICE}"
                    )
                } else {
                    if !self.is_rebound(name) {
                        self.notes.push(format!(
                            "`{name}` was moved in this cell and is gone. To keep a variable, borrow it (`&{name}`) or clone it."
                        ));
                    }
                    moved_in(&cell)
                };
                self.notebook.remove(name, &fate);
            }
            let fate = format!("needs `{name}`, which was moved or dropped in {cell}");
            self.notebook
                .remove_users(&BTreeSet::from([load.key]), &fate);
            self.notebook.values.remove(&load.key);
        }
    }

    fn commit_items(&mut self) {
        let Ran { plan, choices, .. } = self.ran;
        let when = format!("redefined in {}", self.cell);
        let stale = self.notebook.remove_users(
            &plan.stale,
            &format!("was dropped because its type was {when}"),
        );
        if !stale.is_empty() {
            self.notes.push(format!(
                "Dropped {}, whose type was {when}.",
                listed(&stale)
            ));
        }
        for name in &plan.kernels {
            if self.notebook.variables.contains_key(name) {
                let fate = format!("was replaced by a function in {}", self.cell);
                self.notebook.remove(name, &fate);
            }
        }
        self.notes.extend(plan.changes.notes.iter().cloned());
        self.notebook.items = plan.items.clone();
        for item in plan
            .reached
            .iter()
            .filter(|item| choices.dropped_items.contains(&item.number))
        {
            self.notebook.items.remove(item.number);
            if !item.uses.is_disjoint(&plan.changes.stale_types) {
                self.notes.push(dropped_note(item));
            }
        }
        self.notebook.settings.hidden_names = choices.hidden_names.clone();
        self.notebook.settings.is_async = choices.is_async;

        let main = plan
            .items
            .find("main")
            .filter(|item| item.kind == Kind::Function);
        if main.is_some_and(|main| plan.is_fresh(main))
            && !plan.body.usage.mentioned.contains("main")
        {
            self.notes
                .push("A notebook does not call `main` by itself. To run it, run `main()`.".into());
        }
    }

    /// This frees their copies.
    fn remove_dropped_closures(&mut self) {
        let plan = self.ran.plan;
        let names = plan.loads.replays.iter().flat_map(|replay| &replay.names);
        for name in names.filter(|name| plan.body.usage.dropped.contains(*name)) {
            self.notebook
                .remove(name, &format!("was dropped in {}", self.cell));
        }
    }

    fn commit_variables(&mut self) {
        for (key, of_type) in &self.ran.types {
            let value = Value {
                of_type: of_type.clone(),
                contacts: BTreeSet::new(),
                description: None,
            };
            self.notebook.values.insert(*key, value);
        }
        for binding in &self.ran.plan.body.bindings {
            match self.content_of(binding) {
                Ok(content) => {
                    let variable = Variable {
                        content,
                        is_mutable: binding.is_mutable,
                        version: self.ran.plan.slots.keys[binding.slot],
                        literal: binding.literal.clone(),
                    };
                    self.notebook
                        .variables
                        .insert(binding.name.clone(), variable);
                }
                Err(fate) => self.notebook.remove(&binding.name, &fate),
            }
        }
    }

    fn commit_waiting(&mut self) {
        let Ran { plan, choices, .. } = self.ran;
        self.notebook
            .waiting
            .retain(|waiting| !waiting.names.iter().any(|name| plan.body.binds(name)));
        for statement in plan
            .body
            .statements
            .iter()
            .filter(|statement| choices.waits(statement, plan))
        {
            let bindings = &plan.body.bindings[statement.bindings.clone()];
            let names: BTreeSet<String> = bindings
                .iter()
                .map(|binding| binding.name.clone())
                .collect();
            self.notes.push(format!(
                "{} is left for a later cell, which can give it a type or a value.",
                listed(&names)
            ));
            // A closure is made again anyway.
            if bindings[0].closure.is_none() {
                self.notebook.gone.retain(|name, _| !names.contains(name));
                let statement = statement.node.to_string();
                self.notebook.waiting.push(Waiting { names, statement });
            }
        }
    }

    /// What a new variable holds, or why it is not kept.
    fn content_of(&self, binding: &Binding) -> Result<Content, String> {
        let Ran {
            plan,
            choices,
            outcome,
            types,
        } = self.ran;
        let (key, cell) = (plan.slots.keys[binding.slot], &self.cell);
        if let Some(closure) = choices.recipe(binding) {
            return self.recipe(key, closure);
        }
        if types.contains_key(&key) {
            return Ok(Content::Value(key));
        }
        let is_stored = outcome.stored.iter().any(|(stored, _)| *stored == key);
        if let (Some(path), true) = (&binding.path, is_stored) {
            let source = plan.code.slice(path.clone());
            return Ok(Content::Closure(Rc::new(Recipe {
                key,
                usage: Usage::of(Parsed::new(&source.text).statements),
                source,
                shape: Shape::default(),
                captures: Vec::new(),
                keys: BTreeSet::new(),
            })));
        }
        Err(match choices.wrapper(binding) {
            Err(Refusal::Borrows) => format!(
                "was not kept after {cell}, because it borrows another variable. {BORROW_ADVICE}"
            ),
            Err(Refusal::Unset) => {
                format!("was not kept after {cell}, because it may have had no value")
            }
            Err(Refusal::Moved) => moved_in(cell),
            Ok(_) if !is_stored => moved_in(cell),
            Ok(_) | Err(Refusal::Unfit) => format!(
                "was not kept after {cell}, because its type has no name that a later cell can write. Use it in that cell, `.collect()` an iterator, or put it in a `Box<dyn ..>`"
            ),
        })
    }

    fn recipe(&self, key: Key, closure: &Closure) -> Result<Content, String> {
        let captures = closure
            .shape
            .captured
            .iter()
            .map(|name| self.capture(name, closure));
        let captures: Vec<Capture> = captures.collect::<Result<_, _>>()?;
        Ok(Content::Closure(Rc::new(Recipe {
            key,
            source: self.ran.plan.code.slice(closure.range.clone()),
            shape: closure.shape.clone(),
            usage: closure.usage.clone(),
            keys: captures
                .iter()
                .flat_map(|capture| capture.variable.content.keys())
                .collect(),
            captures,
        })))
    }

    /// The closure's copy of a variable if it has one, and otherwise the variable.
    fn capture(&self, name: &str, closure: &Closure) -> Result<Capture, String> {
        let Ran {
            plan,
            choices,
            types,
            ..
        } = self.ran;
        let variable = self.notebook.variables.get(name);
        let holding = closure.copies.iter().find(|holding| holding.name == name);
        let holding = holding.filter(|holding| types.contains_key(&plan.slots.keys[holding.slot]));
        let variable = match holding {
            Some(holding) => {
                let unchanged = variable.filter(|_| choices.allow(Role::Watch(holding.slot)));
                Variable {
                    content: Content::Value(plan.slots.keys[holding.slot]),
                    is_mutable: false,
                    literal: None,
                    version: unchanged.map_or(EARLIER_VERSION, |variable| variable.version),
                }
            }
            None => variable.cloned().ok_or_else(|| {
                let reason = self.notebook.fate_of(name).unwrap_or_default();
                format!(
                    "was not kept after {}, because it needs `{name}`. {reason}",
                    self.cell
                )
            })?,
        };
        Ok(Capture {
            name: name.into(),
            variable,
            is_copy: holding.is_some(),
        })
    }

    /// Notes what each value that the cell has had may now hold.
    fn follow_values(&mut self) {
        let Ran { plan, outcome, .. } = self.ran;
        let names = plan.reached.iter().flat_map(|item| &item.names);
        let mut contacts: BTreeSet<String> = names.map(|(_, name)| name.clone()).collect();
        for value in plan
            .slots
            .keys
            .iter()
            .filter_map(|key| self.notebook.values.get(key))
        {
            contacts.extend(value.contacts.iter().cloned());
        }
        for key in &plan.slots.keys {
            if let Some(value) = self.notebook.values.get_mut(key) {
                value.contacts = contacts.clone();
            }
        }
        for (key, description) in &outcome.arrays {
            if let Some(value) = self.notebook.values.get_mut(key) {
                value.description = Some(description.clone());
            }
        }
    }

    /// Says which closures work on copies that differ from the variables.
    fn tell_of_copies(&mut self, before: &BTreeMap<String, BTreeSet<String>>) {
        let Ran { plan, choices, .. } = self.ran;
        for (name, variables) in outdated_closures(self.notebook) {
            let is_news =
                plan.body.usage.mentioned.contains(&name) || before.get(&name) != Some(&variables);
            if is_news && !variables.is_empty() && !self.is_rebound(&name) {
                let variables = listed(&variables);
                self.notes.push(format!(
                    "`{name}` holds the earlier {variables}. To update it, define `{name}` again."
                ));
            }
        }
        let new = plan.body.bindings.iter().flat_map(|binding| {
            binding
                .shapes()
                .map(|shape| (binding.slot, &binding.name, shape))
        });
        let replayed =
            plan.loads.replays.iter().filter_map(|replay| {
                Some((replay.slot, replay.names.first()?, &replay.recipe.shape))
            });
        for (slot, name, shape) in new.chain(replayed) {
            if choices.leniencies.contains_key(&slot)
                && !shape.is_move
                && !shape.captured.is_empty()
            {
                let variables = listed(&shape.captured);
                self.notes.push(format!(
                    "Where Rust would have it borrow, `{name}` holds copies of {variables}, and does not see later changes."
                ));
            }
        }
    }
}

const BORROW_ADVICE: &str = "A kept variable cannot borrow: use it in that cell, or make it own its value, with `.clone()`, `.to_vec()` or `.to_string()`";

fn moved_in(cell: &str) -> String {
    format!("was moved in {cell}; borrow it there, with `&`, to keep it")
}
