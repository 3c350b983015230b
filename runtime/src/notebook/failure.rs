//! Records why the running cell stops: its last panic, or its failed `?`.

use super::arrays::{self, interrupt};
use crate::core::lock;
use cuprite_doctor::wire::Failure;
use std::backtrace::Backtrace;
use std::panic::Location;
use std::sync::Mutex;

/// The most bytes of a message. It reaches the front end three times, and is read by a person.
const MESSAGE_LIMIT: usize = 64 << 10;
/// The name of the failure that a `?` leaves.
pub(super) const RETURNED_ERROR: &str = "Error";

static LAST: Mutex<Option<(Failure, Backtrace)>> = Mutex::new(None);

/// Has every panic recorded. Call it on the thread that runs cells.
pub(super) fn watch_panics() {
    let cell_thread = std::thread::current().id();
    std::panic::set_hook(Box::new(move |info| {
        let message = info.payload_as_str().unwrap_or("a panic with no message");
        if std::thread::current().id() != cell_thread {
            eprintln!("A thread panicked: {}", capped(message));
        }
        record(arrays::panic_name(message), message, info.location());
    }));
}

/// Notes why the cell is about to stop.
#[track_caller]
pub(super) fn fail(name: &str, message: String) {
    record(name, &message, Some(Location::caller()));
}

pub(super) fn record(name: &str, message: &str, location: Option<&Location>) {
    let mut failure = named(name, message);
    let call = location.map(|at| (at.file().to_owned(), at.line()));
    failure.calls.extend(call);
    *lock(&LAST) = Some((failure, Backtrace::force_capture()));
}

/// Forgets what an earlier cell left.
pub(super) fn clear() {
    *lock(&LAST) = None;
}

/// Why a cell stopped. A panic that the cell caught itself counts for nothing.
pub(super) fn take(unwound: bool) -> Option<Failure> {
    if interrupt::requested() {
        return Some(named("Interrupted", "the cell was interrupted"));
    }
    let last = lock(&LAST).take();
    match last {
        Some((mut failure, backtrace)) if unwound || failure.name == RETURNED_ERROR => {
            let frames = backtrace.to_string();
            failure.calls.extend(frames.lines().filter_map(call_in));
            Some(failure)
        }
        _ => unwound.then(|| named("Panic", "the cell unwound with no message")),
    }
}

/// The file and line in a backtrace's line `at file:line:column`.
fn call_in(line: &str) -> Option<(String, u32)> {
    let place = line.trim().strip_prefix("at ")?;
    let (place, _column) = place.rsplit_once(':')?;
    let (file, number) = place.rsplit_once(':')?;
    Some((file.to_owned(), number.parse().ok()?))
}

fn named(name: &str, message: &str) -> Failure {
    Failure {
        name: name.into(),
        message: capped(message),
        calls: Vec::new(),
    }
}

fn capped(message: &str) -> String {
    if message.len() <= MESSAGE_LIMIT {
        return message.into();
    }
    let kept = &message[..message.floor_char_boundary(MESSAGE_LIMIT)];
    format!("{kept}\n... (cut at {} KiB)", MESSAGE_LIMIT >> 10)
}
