//! Keeps variables between cells, in place of evcxr's store, and makes each cell a transaction.
//!
//! A cell takes the variables that it mentions, gives back those that it only borrowed, and
//! stages the rest. Staged values are kept only if it completes. Otherwise copies stand in for
//! those that it moved.

use crate::Array;
use crate::wire::Outcome;
use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

type Value = Box<dyn Any>;

thread_local! {
    static VARIABLES: RefCell<HashMap<String, Value>> = RefCell::default();
    static CELL: RefCell<Transaction> = RefCell::default();
}

#[derive(Default)]
pub(super) struct Transaction {
    taken: Vec<String>,
    staged: Vec<(String, Value)>,
    copies: HashMap<String, Copies>,
    stale: Vec<String>,
    /// Whether the cell's last statement was reached.
    pub reached_end: bool,
    /// Whether the cell ended by a panic or an interrupt.
    pub unwound: bool,
}

struct Copies {
    before: Value,
    /// The value at the last assignment for which copying could be afforded.
    latest: Option<Value>,
    is_behind: bool,
    since: Instant,
    spent: Duration,
}

/// The handle that evcxr's generated code calls.
pub struct VariableStore;

/// Called by evcxr's generated code.
pub fn create_variable_store() -> *mut VariableStore {
    std::ptr::dangling_mut()
}

impl VariableStore {
    /// Whether a variable still has the type that the cell expects.
    pub fn check_variable<T: 'static>(&self, name: &str) -> bool {
        has_type(name, std::any::TypeId::of::<T>())
    }

    /// Takes a variable that has been checked.
    pub fn take_variable<T: 'static>(&self, name: &str) -> T {
        // SAFETY: `check_variable` compared the types. A downcast would compile that again in every cell.
        *unsafe { Box::from_raw(Box::into_raw(take(name)).cast::<T>()) }
    }

    /// Stages a variable that the cell made or moved.
    pub fn put_variable<T: 'static>(&self, name: &str, value: T) {
        stage(name, Box::new(value));
    }

    /// Gives back a variable that the cell only borrowed.
    pub fn keep_variable<T: 'static>(&self, name: &str, value: T) {
        keep(name, Box::new(value));
    }

    /// A value that is made once. evcxr keeps its async runtime so.
    pub fn lazy_arc<T: 'static, F: FnOnce() -> T>(&self, name: &str, create: F) -> Arc<T> {
        let known = VARIABLES
            .with_borrow(|variables| variables.get(name)?.downcast_ref::<Arc<T>>().cloned());
        known.unwrap_or_else(|| {
            let value = Arc::new(create());
            keep(name, Box::new(Arc::clone(&value)));
            value
        })
    }
}

fn has_type(name: &str, expected: std::any::TypeId) -> bool {
    let matches = VARIABLES.with_borrow(|variables| {
        variables
            .get(name)
            .is_some_and(|value| (**value).type_id() == expected)
    });
    if !matches {
        CELL.with_borrow_mut(|cell| cell.stale.push(name.into()));
    }
    matches
}

fn take(name: &str) -> Value {
    CELL.with_borrow_mut(|cell| cell.taken.push(name.into()));
    VARIABLES
        .with_borrow_mut(|variables| variables.remove(name))
        .expect("the variable was checked")
}

fn stage(name: &str, value: Value) {
    CELL.with_borrow_mut(|cell| cell.staged.push((name.into(), value)));
}

fn keep(name: &str, value: Value) {
    let replaced = VARIABLES.with_borrow_mut(|variables| variables.insert(name.into(), value));
    discard(replaced);
}

/// Drops users' values, whose destructors may panic.
fn discard<T>(values: T) {
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(values)));
}

/// `(&Probe(&x)).copy()` clones `x` if its type allows: method lookup tries `Cloneable` first.
pub struct Probe<'a, T>(pub &'a T);

/// See [`Probe`].
pub trait Cloneable {
    /// A clone.
    fn copy(&self) -> Option<Box<dyn Any>>;
}

impl<T: Clone + 'static> Cloneable for Probe<'_, T> {
    fn copy(&self) -> Option<Value> {
        Some(Box::new(self.0.clone()))
    }
}

/// See [`Probe`].
pub trait Uncloneable {
    /// Nothing.
    fn copy(&self) -> Option<Box<dyn Any>> {
        None
    }
}

impl<T> Uncloneable for &Probe<'_, T> {}

/// Keeps a copy of a variable that the cell moves or assigns, before the cell starts.
pub fn remember(name: &str, copy: &dyn Fn() -> Option<Box<dyn Any>>) {
    if let Ok(Some(before)) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(copy)) {
        let copies = Copies {
            before,
            latest: None,
            is_behind: false,
            since: Instant::now(),
            spent: Duration::ZERO,
        };
        CELL.with_borrow_mut(|cell| cell.copies.insert(name.into(), copies));
    }
}

/// Copies a moved variable again after an assignment, unless copying has come to slow the cell by a tenth.
pub fn refresh(name: &str, copy: &dyn Fn() -> Option<Box<dyn Any>>) {
    let start = Instant::now();
    let is_affordable = CELL.with_borrow_mut(|cell| {
        cell.copies.get_mut(name).is_some_and(|copies| {
            copies.is_behind = !copies.before.is::<Array>()
                && copies.spent > Duration::from_millis(100) + (start - copies.since) / 10;
            !copies.is_behind
        })
    });
    if let Some(latest) = is_affordable.then(copy).flatten() {
        let older = CELL.with_borrow_mut(|cell| {
            let copies = cell.copies.get_mut(name)?;
            copies.spent += start.elapsed();
            copies.latest.replace(latest)
        });
        drop(older);
    }
}

/// Marks that the cell reached its end.
pub fn reached_end() {
    CELL.with_borrow_mut(|cell| cell.reached_end = true);
}

/// Marks that the cell unwound.
pub fn unwound() {
    CELL.with_borrow_mut(|cell| cell.unwound = true);
}

pub(super) fn array(name: &str) -> Option<Array> {
    VARIABLES.with_borrow(|variables| variables.get(name)?.downcast_ref().cloned())
}

pub(super) fn forget(name: &str) {
    discard(VARIABLES.with_borrow_mut(|variables| variables.remove(name)));
}

impl Transaction {
    /// The transaction of the cell that has just returned.
    pub fn current() -> Self {
        CELL.take()
    }

    pub fn commit(mut self, outcome: &mut Outcome) {
        self.staged
            .drain(..)
            .for_each(|(name, value)| keep(&name, value));
        outcome.lost = self.missing();
        self.end();
    }

    /// The variables that were taken and have not come back.
    fn missing(&self) -> Vec<String> {
        VARIABLES.with_borrow(|variables| {
            self.taken
                .iter()
                .filter(|name| !variables.contains_key(*name))
                .cloned()
                .collect()
        })
    }

    /// Drops what the cell made, and puts back what it moved.
    pub fn roll_back(&mut self, outcome: &mut Outcome) {
        discard(std::mem::take(&mut self.staged));
        outcome.stale = std::mem::take(&mut self.stale);
        for name in &self.missing() {
            let Some(copies) = self.copies.get_mut(name) else {
                outcome.lost.push(name.clone());
                continue;
            };
            outcome
                .rolled_back
                .extend(copies.is_behind.then(|| name.clone()));
            keep(
                name,
                copies
                    .latest
                    .take()
                    .unwrap_or_else(|| self.copies.remove(name).expect("it was just found").before),
            );
        }
    }

    /// Puts back the arrays from before the cell, when those that it assigned cannot be computed.
    pub fn restore_arrays(&mut self, outcome: &mut Outcome) {
        for (name, copies) in self.copies.extract_if(|name, _| {
            array(name).is_some_and(|array| super::arrays::is_pending(&array))
        }) {
            keep(&name, copies.before);
            outcome.rolled_back.push(name);
        }
    }

    pub fn end(self) {
        discard(self);
    }
}
