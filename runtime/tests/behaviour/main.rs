//! What the runtime does besides giving NumPy's answers, on the default device.

mod charts;
mod costs;
mod devices;
mod fusion;
mod kernels;
mod limits;
mod threads;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Counters, the seed and the fusion switch belong to the process, so tests take turns.
fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    cuprite::set_fusion(true);
    turn
}
