//! Records why the running cell stops: its last panic, or its failed `?`.

use super::arrays::{self, interrupt};
use crate::core::{lock, notes};
use crate::os;
use cuprite_doctor::wire::Failure;
use std::panic::Location;
use std::sync::Mutex;

/// The most bytes of a message. It reaches the front end three times, and is read by a person.
const MESSAGE_LIMIT: usize = 64 << 10;
/// The name of the failure that a `?` leaves.
pub(super) const RETURNED_ERROR: &str = "Error";

/// With the addresses that its calls return to.
static LAST: Mutex<Option<(Failure, Vec<usize>)>> = Mutex::new(None);

/// The cell's warnings that belong to one of its lines.
static WARNINGS: Mutex<Vec<Failure>> = Mutex::new(Vec::new());

/// Has every panic recorded, and those warnings. Call it on the thread that runs cells.
pub(super) fn watch_panics() {
    notes::SHOW_AT_LINE.get_or_init(|| warn);
    let cell_thread = std::thread::current().id();
    std::panic::set_hook(Box::new(move |info| {
        let message = info.payload_as_str().unwrap_or("a panic with no message");
        // A panic in shared-out work goes on in the thread that shared it out.
        if std::thread::current().id() != cell_thread && rayon::current_thread_index().is_none() {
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
    failure.location = location.map(|at| (at.file().to_owned(), at.line()));
    *lock(&LAST) = Some((failure, os::worker::return_addresses()));
}

fn warn(message: &str, at: &Location) {
    let mut warning = named("warning", message);
    warning.location = Some((at.file().to_owned(), at.line()));
    warning.frames = frames(os::worker::return_addresses());
    lock(&WARNINGS).push(warning);
}

pub(super) fn take_warnings() -> Vec<Failure> {
    std::mem::take(&mut lock(&WARNINGS))
}

fn frames(addresses: Vec<usize>) -> Vec<(String, u64)> {
    addresses
        .into_iter()
        .filter_map(os::worker::place_in_library)
        .collect()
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
        Some((mut failure, addresses)) if unwound || failure.name == RETURNED_ERROR => {
            failure.frames = frames(addresses);
            Some(failure)
        }
        _ => unwound.then(|| named("Panic", "the cell unwound with no message")),
    }
}

fn named(name: &str, message: &str) -> Failure {
    Failure {
        name: name.into(),
        message: capped(message),
        location: None,
        frames: Vec::new(),
    }
}

fn capped(message: &str) -> String {
    if message.len() <= MESSAGE_LIMIT {
        return message.into();
    }
    let kept = &message[..message.floor_char_boundary(MESSAGE_LIMIT)];
    format!("{kept}\n... (cut at {} KiB)", MESSAGE_LIMIT >> 10)
}
