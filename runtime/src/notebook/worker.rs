//! The process that runs cells, in place of evcxr's own.
//!
//! evcxr writes `LOAD_AND_RUN <path> <function>` to its standard input and waits for a line in
//! reply. Those two descriptors are kept private here, so cells may print and read anything.

use super::arrays::{self, interrupt};
use super::store::{self, Transaction};
use super::{channel, magics, output};
use crate::wire::{DESCRIPTORS_VARIABLE, Event, Failure, Outcome, Reply};
use crate::{lock, os};
use std::backtrace::Backtrace;
use std::ffi::c_void;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};

use std::panic::{Location, catch_unwind};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const COMPLETE: &[u8] = b"EVCXR_EXECUTION_COMPLETE\n";
/// A line that is not UTF-8 makes evcxr give up on the cell without committing it or restarting us.
const COMMIT_NOTHING: &[u8] = b"\xff\n";
/// After this long without a cell, pooled memory goes back, so that others can use a shared GPU.
const IDLE: Duration = Duration::from_secs(10);

/// The last panic or failed `?` of the running cell.
static FAILURE: Mutex<Option<(Failure, Backtrace)>> = Mutex::new(None);
static IDLE_SINCE: Mutex<Option<Instant>> = Mutex::new(None);

/// The worker's `main`.
pub fn run_worker() -> std::io::Result<()> {
    let (commands, mut replies) = take_descriptors()?;
    install_hooks();
    crate::doctor::show_reports_with(output::display);
    crate::charts::register_fonts();
    std::thread::spawn(keep_house);
    for line in BufReader::new(commands).lines() {
        // The path may hold spaces, and the function's name cannot.
        let line = line?;
        let (path, function) = line
            .strip_prefix("LOAD_AND_RUN ")
            .and_then(|rest| rest.rsplit_once(' '))
            .ok_or(std::io::ErrorKind::InvalidData)?;
        arrays::begin_cell();
        match channel::send(Event::Ready) {
            Some(Reply::Continue) => replies.write_all(if run_cell(path, function) {
                COMPLETE
            } else {
                COMMIT_NOTHING
            })?,
            Some(Reply::Forget(names)) => {
                for name in names {
                    store::forget(&name);
                    writeln!(replies, "EVCXR_VARIABLE_CHANGED_TYPE:{name}")?;
                }
                replies.write_all(COMPLETE)?;
            }
            _ => replies.write_all(COMMIT_NOTHING)?,
        }
    }
    Ok(())
}

fn take_descriptors() -> std::io::Result<(File, File)> {
    let numbers: Vec<i32> = std::env::var(DESCRIPTORS_VARIABLE)
        .unwrap_or_default()
        .split(' ')
        .filter_map(|number| number.parse().ok())
        .collect();
    let numbers = <[i32; 3]>::try_from(numbers)
        .map_err(|_| std::io::Error::other("only the Cuprite kernel starts this program"))?;
    // SAFETY: the kernel passed these descriptors for us to own.
    let files = unsafe { os::worker::take_worker_files(numbers)? };
    channel::connect(files.socket);
    // SAFETY: no other thread exists yet.
    unsafe { std::env::remove_var("EVCXR_IS_RUNTIME") };
    Ok((files.input, files.output))
}

fn install_hooks() {
    extern "C" fn on_interrupt(_: i32) {
        interrupt::set(true);
    }
    // SAFETY: the handler only stores to an atomic.
    unsafe { os::worker::on_interrupt(on_interrupt) };
    let main = std::thread::current().id();
    std::panic::set_hook(Box::new(move |info| {
        let message = info
            .payload_as_str()
            .unwrap_or("a panic with no message")
            .to_owned();
        if std::thread::current().id() != main {
            eprintln!("A thread panicked: {message}");
        }
        record(arrays::panic_name(&message), message, info.location());
    }));
}

/// Flushes text that has no newline yet, and gives memory back when idle.
fn keep_house() {
    loop {
        std::thread::sleep(Duration::from_millis(50));
        let _ = std::io::stdout().flush();
        if lock(&IDLE_SINCE)
            .take_if(|since| since.elapsed() > IDLE)
            .is_some()
        {
            arrays::release_idle_memory();
            channel::send(Event::Usage(output::usage()));
        }
    }
}

/// Notes why the cell is about to stop.
#[track_caller]
pub fn fail(name: &str, message: String) {
    record(name, message, Some(Location::caller()));
}

fn record(name: &str, message: String, location: Option<&Location>) {
    let calls = location
        .map(|at| (at.file().to_owned(), at.line()))
        .into_iter()
        .collect();
    *lock(&FAILURE) = Some((
        Failure {
            name: name.into(),
            message,
            calls,
        },
        Backtrace::force_capture(),
    ));
}

/// Returns whether the cell completed.
fn run_cell(path: &str, function: &str) -> bool {
    *lock(&IDLE_SINCE) = None;
    *lock(&FAILURE) = None;
    if catch_unwind(|| call(path, function)).is_err() {
        store::unwound();
    }
    magics::abandon_profile();
    let (mut cell, mut outcome) = (Transaction::current(), Outcome::default());
    outcome.completed = cell.reached_end && arrays::finish();
    if outcome.completed {
        cell.commit(&mut outcome);
    } else {
        outcome.failure = failure(cell.unwound || cell.reached_end);
        interrupt::set(false);
        cell.roll_back(&mut outcome);
        if cell.reached_end || !arrays::finish_after_failure() {
            cell.restore_arrays(&mut outcome);
        }
        outcome.failure = outcome.failure.or_else(|| failure(arrays::is_poisoned()));
        cell.end();
    }
    outcome.poisoned = arrays::is_poisoned();
    let completed = outcome.completed;
    channel::send(Event::Usage(output::usage()));
    channel::send(Event::Finished(outcome));
    *lock(&IDLE_SINCE) = Some(Instant::now());
    completed
}

fn call(path: &str, function: &str) {
    // SAFETY: the library is the user's cell, whose function has this type. It stays loaded,
    // because its values and threads may outlive the call.
    unsafe {
        let library = libloading::Library::new(path)
            .map(std::mem::ManuallyDrop::new)
            .unwrap_or_else(|error| panic!("the cell does not load: {error:?}"));
        library
            .get::<extern "C-unwind" fn(*mut c_void) -> *mut c_void>(function)
            .expect("a cell has its function")(std::ptr::null_mut());
    }
}

/// Why a cell stopped. A panic that the cell caught itself counts for nothing.
fn failure(unwound: bool) -> Option<Failure> {
    let named = |name: &str, message: &str| Failure {
        name: name.into(),
        message: message.into(),
        calls: Vec::new(),
    };
    if interrupt::requested() {
        return Some(named("Interrupted", "the cell was interrupted"));
    }
    let Some((mut failure, backtrace)) = lock(&FAILURE)
        .take()
        .filter(|(failure, _)| unwound || failure.name == "Error")
    else {
        return unwound.then(|| named("Panic", "the cell unwound with no message"));
    };
    for line in backtrace
        .to_string()
        .lines()
        .filter_map(|line| line.trim().strip_prefix("at "))
    {
        if let [_column, number, file] = line.rsplitn(3, ':').collect::<Vec<_>>()[..] {
            failure
                .calls
                .extend(number.parse().map(|number| (file.to_owned(), number)));
        }
    }
    Some(failure)
}
