//! What the graph keeps while its thread is traced: the hidden state of the traced function.

use super::node::Handle;
use super::{backlog, schedule};
use crate::core::compute;
use crate::core::trace::{self, Open, Script};
use crate::core::view::View;
use crate::devices;
use std::cell::RefCell;
use std::sync::Arc;

/// A small array that each call of a traced function takes from the one before, beside its own.
pub(crate) struct Hidden {
    pub purpose: Purpose,
    /// Its value at the end of the call, as far as that is known.
    pub last: Handle,
}

#[derive(Clone)]
pub(crate) enum Purpose {
    /// The random key that the call's draws count from.
    Draws,
    /// An index that was out of range, as a `U64`, or zero.
    Check {
        /// Says what is wrong with one.
        describe: Arc<dyn Fn(i64) -> String + Send + Sync>,
        /// The serial number of the indices' node, and a length below which all are in range.
        indices: (u64, usize),
    },
}

#[derive(Default)]
pub(crate) struct Traced {
    pub hidden: Vec<Hidden>,
    /// How many random keys the function has taken.
    pub draws: u64,
}

thread_local!(static TRACED: RefCell<Traced> = RefCell::default());

/// A trace on this thread. Its pending nodes are kept from other threads, which would compute them.
pub(crate) struct Tracing {
    open: Option<Open>,
}

impl Tracing {
    pub fn begin() -> Self {
        Self {
            open: Some(Open::new()),
        }
    }

    /// The script that makes these views.
    pub fn finish(mut self, outputs: &[View]) -> Script {
        self.open
            .take()
            .expect("the trace is open")
            .finish(outputs, devices::backend)
    }
}

impl Drop for Tracing {
    fn drop(&mut self) {
        self.open = None;
        TRACED.take();
        backlog::publish_own();
    }
}

pub(crate) fn with_traced<T>(change: impl FnOnce(&mut Traced) -> T) -> T {
    TRACED.with_borrow_mut(change)
}

/// Makes a copy of an array an input of the trace, and hidden state that does not change yet.
#[track_caller]
pub(crate) fn add_hidden(purpose: Purpose, first: &Handle) -> Handle {
    let view = compute::copy(first.backend(), &schedule::view(first));
    trace::add_input(&view);
    let input = Handle::from_view(view);
    let last = input.clone();
    with_traced(|traced| traced.hidden.push(Hidden { purpose, last }));
    input
}

/// Gives the state that was added last its value at the end of the call.
pub(crate) fn update_last_hidden(last: Handle) {
    with_traced(|traced| traced.hidden.last_mut().expect("one was added").last = last);
}
