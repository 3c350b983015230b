//! What every layer shares: the tables, primitives, plans, memory, and the trait of a back end.

pub(crate) mod activity;
pub(crate) mod backend;
pub(crate) mod command;
pub(crate) mod compute;
pub(crate) mod device;
pub(crate) mod dtype;
pub(crate) mod error;
pub(crate) mod interrupt;
pub(crate) mod layout;
pub(crate) mod notes;
pub(crate) mod operation;
pub(crate) mod patches;
pub(crate) mod plan;
pub(crate) mod pointer;
pub(crate) mod pool;
pub(crate) mod primitive;
pub(crate) mod scalar;
pub(crate) mod shape;
pub(crate) mod threads;
pub(crate) mod trace;
pub(crate) mod view;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex. A panic is an ordinary event in a notebook, and leaves nothing half-changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A lock that is all but never contended, on a path that each operation takes. Releasing it needs
/// no atomic instruction, and those are half of what a call on small arrays costs.
pub(crate) type QuickLock<T> = spin::mutex::SpinMutex<T, spin::Yield>;
pub(crate) type QuickGuard<'a, T> = spin::mutex::SpinMutexGuard<'a, T>;
