//! What the runtime does besides giving NumPy's answers, on the default device.

mod charts;
mod costs;
mod devices;
mod fusion;
mod gradient_rules;
mod gradients;
mod jit;
mod kernel_analysis;
mod kernel_mistakes;
mod kernel_parameters;
mod kernel_sources;
mod kernels;
mod limits;
mod networks;
mod optimizers;
mod tables;
mod threads;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Counters, the seed and the fusion switch belong to the process, so tests take turns.
fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    cuprite::set_fusion(true);
    turn
}

/// The message with which some work panics.
fn refusal(work: impl FnOnce()) -> String {
    let payload = catch_unwind(AssertUnwindSafe(work)).unwrap_err();
    let fixed = payload.downcast_ref::<&str>().map(ToString::to_string);
    fixed.unwrap_or_else(|| *payload.downcast().unwrap())
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
