//! Keeps values between cells, and makes each cell a transaction.
//!
//! A cell takes the values that it mentions, gives back those that it only borrowed, and stages
//! the rest. Staged values are kept only if it completes. Otherwise snapshots stand in for the
//! plain data that it moved.

use super::cell::{Host, Identity, Shared, Slot, Value};
use super::{arrays, failure, output};
use crate::array::Array;
use cuprite_doctor::wire::{Key, Outcome, Run};
use std::alloc::Layout;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// Snapshots of one variable may always take this long, which nobody notices.
const SNAPSHOT_ALLOWANCE: Duration = Duration::from_millis(100);
/// Beyond that, they may take one part in this many of the cell's time.
const SNAPSHOT_SHARE: u32 = 10;

thread_local! {
    static VALUES: RefCell<HashMap<Key, Value>> = RefCell::default();
    static RUNNING: RefCell<Transaction> = RefCell::default();
}

/// What one cell has done to the store.
#[derive(Default)]
pub(super) struct Transaction {
    run: Run,
    taken: Vec<Key>,
    /// Each value with the name of its type.
    staged: Vec<(Key, String, Value)>,
    snapshots: BTreeMap<Key, Snapshots>,
    mismatched: Vec<Key>,
    /// Whether the cell's last statement was reached.
    pub reached_end: bool,
    /// Whether the cell ended by a panic or an interrupt.
    pub unwound: bool,
}

/// Copies of a variable that the cell moves.
struct Snapshots {
    before: Value,
    /// The value at the last assignment for which copying could be afforded.
    latest: Option<Value>,
    is_behind: bool,
    since: Instant,
    spent: Duration,
}

impl Transaction {
    pub fn begin(run: Run) {
        RUNNING.set(Self {
            run,
            ..Self::default()
        });
    }

    /// The transaction of the cell that has just returned.
    pub fn finished() -> Self {
        RUNNING.take()
    }

    pub fn commit(mut self, outcome: &mut Outcome) {
        for (key, type_name, value) in self.staged.drain(..) {
            insert(key, value);
            outcome.stored.push((key, type_name));
        }
        outcome.lost = self.missing();
        self.run.replaced.iter().copied().for_each(forget);
        self.end();
    }

    /// Drops what the cell made, and puts back what it moved.
    pub fn roll_back(&mut self, outcome: &mut Outcome) {
        discard(std::mem::take(&mut self.staged));
        outcome.mismatched = std::mem::take(&mut self.mismatched);
        for key in self.missing() {
            let Some(mut snapshots) = self.snapshots.remove(&key) else {
                outcome.lost.push(key);
                continue;
            };
            if snapshots.is_behind {
                outcome.rolled_back.push(key);
            }
            match snapshots.latest.take() {
                Some(latest) => {
                    insert(key, latest);
                    self.snapshots.insert(key, snapshots);
                }
                None => insert(key, snapshots.before),
            }
        }
    }

    /// Puts back the arrays from before the cell, when those that it assigned cannot be computed.
    pub fn restore_arrays(&mut self, outcome: &mut Outcome) {
        for (key, snapshots) in std::mem::take(&mut self.snapshots) {
            if stored_array(key).is_some_and(|array| arrays::is_pending(&array)) {
                insert(key, snapshots.before);
                outcome.rolled_back.push(key);
            }
        }
    }

    pub fn end(self) {
        discard(self);
    }

    /// The values that were taken and have not come back.
    fn missing(&self) -> Vec<Key> {
        let is_missing = |key: &Key| VALUES.with_borrow(|values| !values.contains_key(key));
        self.taken.iter().copied().filter(is_missing).collect()
    }
}

impl Snapshots {
    /// Takes a later snapshot, unless snapshots have come to slow the cell.
    fn refresh(&mut self, copy: &dyn Fn() -> Value) {
        let start = Instant::now();
        let allowed = SNAPSHOT_ALLOWANCE + (start - self.since) / SNAPSHOT_SHARE;
        self.is_behind = self.spent > allowed && !self.before.is::<Array>();
        if !self.is_behind {
            self.latest = Some(copy());
            self.spent += start.elapsed();
        }
    }
}

/// The store, as the running cell sees it.
pub(super) struct Store;

impl Host for Store {
    fn check(&self, slot: Slot, identity: &Identity) {
        let key = key_in(slot);
        if !has_type(key, identity) {
            RUNNING.with_borrow_mut(|cell| cell.mismatched.push(key));
        }
    }

    fn has_mismatch(&self) -> bool {
        RUNNING.with_borrow(|cell| !cell.mismatched.is_empty())
    }

    fn take(&self, slot: Slot, identity: &Identity) -> Value {
        let key = key_in(slot);
        assert!(has_type(key, identity), "a stored value has another type");
        RUNNING.with_borrow_mut(|cell| cell.taken.push(key));
        let value = VALUES.with_borrow_mut(|values| values.remove(&key));
        value.expect("the value was just checked")
    }

    fn keep(&self, slot: Slot, value: Value) {
        insert(key_in(slot), value);
    }

    fn stage(&self, slot: Slot, type_name: &str, value: Value) {
        let staged = (key_in(slot), type_name.into(), value);
        RUNNING.with_borrow_mut(|cell| cell.staged.push(staged));
    }

    fn is_plain(&self, type_name: &str) -> bool {
        RUNNING.with_borrow(|cell| cell.run.plain.cover(type_name))
    }

    fn snapshot(&self, slot: Slot, copy: &dyn Fn() -> Value) {
        RUNNING.with_borrow_mut(|cell| {
            // An assignment may run on a thread that the cell started.
            let Some(&key) = cell.run.slots.get(slot) else {
                return;
            };
            if let Some(snapshots) = cell.snapshots.get_mut(&key) {
                return snapshots.refresh(copy);
            }
            // A copy that does not fit in memory must not stop the cell.
            if let Ok(before) = catch_unwind(AssertUnwindSafe(copy)) {
                let snapshots = Snapshots {
                    before,
                    latest: None,
                    is_behind: false,
                    since: Instant::now(),
                    spent: Duration::ZERO,
                };
                cell.snapshots.insert(key, snapshots);
            }
        });
    }

    fn async_runtime(&self, create: &dyn Fn() -> Shared) -> Shared {
        static RUNTIME: OnceLock<Shared> = OnceLock::new();
        Arc::clone(RUNTIME.get_or_init(create))
    }

    fn reach_end(&self) {
        RUNNING.with_borrow_mut(|cell| cell.reached_end = true);
    }

    fn unwind(&self) {
        RUNNING.with_borrow_mut(|cell| cell.unwound = true);
    }

    fn fail(&self, message: String, location: &Location) {
        failure::record(failure::RETURNED_ERROR, &message, Some(location));
    }

    fn announce_result(&self) {
        output::announce_result();
    }

    fn show(&self, text: std::fmt::Arguments) {
        output::result_text(text);
    }
}

fn key_in(slot: Slot) -> Key {
    RUNNING.with_borrow(|cell| cell.run.slots[slot])
}

fn has_type(key: Key, identity: &Identity) -> bool {
    VALUES.with_borrow(|values| {
        values.get(&key).is_some_and(|value| {
            (**value).type_id() == identity.id && Layout::for_value(&**value) == identity.layout
        })
    })
}

fn insert(key: Key, value: Value) {
    discard(VALUES.with_borrow_mut(|values| values.insert(key, value)));
}

pub(super) fn forget(key: Key) {
    discard(VALUES.with_borrow_mut(|values| values.remove(&key)));
}

/// The array that a variable held when the running cell started, unless the cell has taken it.
pub(super) fn array(name: &str) -> Option<Array> {
    let key = RUNNING.with_borrow(|cell| {
        let found = cell.run.arrays.iter().find(|(own, _)| own == name);
        found.map(|(_, key)| *key)
    });
    stored_array(key?)
}

fn stored_array(key: Key) -> Option<Array> {
    VALUES.with_borrow(|values| values.get(&key)?.downcast_ref().cloned())
}

/// Each stored array's shape, dtype and device.
pub(super) fn describe_arrays() -> Vec<(Key, String)> {
    let describe = |(key, value): (&Key, &Value)| {
        let array: &Array = value.downcast_ref()?;
        let (shape, dtype, device) = (array.dims(), array.dtype(), array.device());
        Some((*key, format!("{shape:?} {dtype} on {device}")))
    };
    VALUES.with_borrow(|values| values.iter().filter_map(describe).collect())
}

/// Drops users' values, whose destructors may panic.
fn discard<T>(values: T) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(values)));
}
