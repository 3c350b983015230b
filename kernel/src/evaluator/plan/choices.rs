//! What the compiler has shown about a cell, beyond its plan.
//!
//! Each generated statement that rustc may refuse has a role. A refused one is left out of the
//! next attempt, or gives way to the next best.

use super::body::{Binding, Closure, Statement};
use super::closures::Leniency;
use super::loads::{Audience, Load};
use super::{Plan, Slot, types};
use crate::evaluator::notebook::Settings;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Takes an earlier value from the store.
    Load(Slot),
    /// Gives it back after the statements, which only borrow it.
    Keep(Slot),
    /// Stages it at their end, once they have moved it and assigned to it again.
    PutBack(Slot),
    /// Has it borrow nothing of the cell's. This is no statement, but the load's `'static`.
    Outlive(Slot),
    /// Stages it with the type that the cell has given to its literal.
    Retype(Slot),
    /// Copies it before the statements.
    Snapshot(Slot),
    /// Copies it after the assignment that ends at this offset.
    Refresh(usize),
    /// Stages a new variable, in the wrapper of this index or else as it is.
    Put(Slot, usize),
    /// Stages a new variable before its last use, unless that moves it.
    PutIfCopy(Slot),
    /// Stages a copy for a closure.
    Hold(Slot),
    /// Borrows a variable to the end of the statements, which rustc refuses if they change it.
    Watch(Slot),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Moved,
    Borrows,
    /// It may have no value.
    Unset,
    /// It has not the type or the traits that the statement needs.
    Unfit,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Showing {
    /// By the value's own `evcxr_display`, or else `Debug`.
    #[default]
    ByMethod,
    /// By `Debug`, because its type is settled too late for a method call.
    ByDebug,
    /// Not at all, because it is a macro that makes statements.
    Never,
}

#[derive(Clone, PartialEq)]
pub struct Choices {
    pub refused: BTreeMap<Role, Refusal>,
    /// By the slot of a closure's variable.
    pub leniencies: BTreeMap<Slot, Leniency>,
    /// Whether `Leniency::Detached` is still worth trying.
    pub may_detach: bool,
    /// The earlier variables whose literals the cell infers the types of again.
    pub retyped: BTreeSet<Slot>,
    /// The `let` statements that are left for a later cell, by the slots of their first variables.
    pub waiting: BTreeSet<Slot>,
    pub showing: Showing,
    /// The numbers of earlier items that conflict with the cell's.
    pub dropped_items: BTreeSet<usize>,
    pub hidden_names: BTreeSet<String>,
    /// Whether the statements' closure returns `()` and no `Result`, as a macro's `return` needs.
    pub returns_nothing: bool,
    pub has_prelude: bool,
    /// Whether to compile the items that the cell does not name. A derive may make other names, and
    /// rustc suggests those that it sees.
    pub has_all_items: bool,
    pub is_async: bool,
}

impl Choices {
    /// Starts from what the text shows for sure.
    pub fn new(plan: &Plan, settings: &Settings) -> Self {
        let mut choices = Self {
            refused: BTreeMap::new(),
            leniencies: BTreeMap::new(),
            may_detach: true,
            has_all_items: false,
            returns_nothing: false,
            retyped: BTreeSet::new(),
            waiting: BTreeSet::new(),
            showing: Showing::default(),
            dropped_items: BTreeSet::new(),
            hidden_names: settings.hidden_names.clone(),
            has_prelude: plan.uses_runtime,
            is_async: settings.is_async,
        };
        let globbed = plan.items.globbed_names().into_iter();
        choices
            .hidden_names
            .extend(globbed.filter(|name| types::is_in_prelude(name)));
        let usage = &plan.body.usage;
        for load in &plan.loads.values {
            let is_assigned = usage.assigned.contains(&load.name);
            let may_be_assigned = is_assigned || usage.given_to_macros.contains(&load.name);
            if load.is_surely_moved {
                choices.refuse(Role::Keep(load.slot), Refusal::Moved);
            }
            if !may_be_assigned || !load.is_mutable || load.audience != Audience::Cell {
                choices.refuse(Role::PutBack(load.slot), Refusal::Moved);
            }
            if load.is_watched && (is_assigned || load.is_surely_moved) {
                choices.refuse(Role::Watch(load.slot), Refusal::Borrows);
            }
        }
        choices
    }

    pub fn allow(&self, role: Role) -> bool {
        !self.refused.contains_key(&role)
    }

    pub fn refuse(&mut self, role: Role, refusal: Refusal) {
        self.refused.entry(role).or_insert(refusal);
    }

    /// Whether the statements only borrow an earlier value.
    pub fn borrows(&self, load: &Load) -> bool {
        self.allow(Role::Keep(load.slot)) && self.allow(Role::Outlive(load.slot))
    }

    pub fn puts_back(&self, load: &Load) -> bool {
        let roles = [Role::Load, Role::PutBack, Role::Outlive];
        !self.borrows(load)
            && !self.retyped.contains(&load.slot)
            && roles.iter().all(|role| self.allow(role(load.slot)))
    }

    /// The statement before which to take a value that the cell moves and no snapshot can replace.
    /// A cell that stops earlier then leaves it in the store.
    pub fn late_load(&self, load: &Load, plan: &Plan) -> Option<usize> {
        let roles = [Role::Load, Role::Outlive];
        let is_ordinary =
            roles.iter().all(|role| self.allow(role(load.slot))) && plan.loads.replays.is_empty();
        let is_at_risk = is_ordinary && !load.is_plain && !load.is_watched && !self.borrows(load);
        let mut statements = plan.body.statements.iter();
        let first = statements.position(|statement| statement.usage.mentioned.contains(&load.name));
        first.filter(|first| is_at_risk && *first > 0)
    }

    pub fn waits(&self, statement: &Statement, plan: &Plan) -> bool {
        statement.can_wait
            && self
                .waiting
                .contains(&plan.body.bindings[statement.bindings.start].slot)
    }

    /// The closure of a variable that is kept as a recipe.
    pub fn recipe<'a>(&self, binding: &'a Binding) -> Option<&'a Closure> {
        let is_boxed = self.leniencies.get(&binding.slot) == Some(&Leniency::Boxed);
        binding
            .closure
            .as_ref()
            .filter(|closure| closure.is_recipe() && !is_boxed)
    }

    /// The index of the best wrapper for a variable that has not been refused. One past the last
    /// stands for none.
    pub fn wrapper(&self, binding: &Binding) -> Result<usize, Refusal> {
        if let Some(Refusal::Borrows) = self.refused.get(&Role::PutIfCopy(binding.slot)) {
            return Err(Refusal::Borrows);
        }
        let is_boxed = self.leniencies.get(&binding.slot) == Some(&Leniency::Boxed);
        let first = if is_boxed { binding.wrappers.len() } else { 0 };
        for index in first..=binding.wrappers.len() {
            match self.refused.get(&Role::Put(binding.slot, index)) {
                None => return Ok(index),
                Some(Refusal::Unfit) => {}
                Some(refusal) => return Err(*refusal),
            }
        }
        Err(Refusal::Unfit)
    }
}
