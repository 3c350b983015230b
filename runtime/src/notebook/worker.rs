//! The process that runs cells.
//!
//! Each line on its standard input is a request, for which it asks the kernel's order. That
//! descriptor and standard output are kept private here, so cells may print and read anything.

use super::arrays::{self, interrupt};
use super::cell::Host;
use super::store::{self, Store, Transaction};
use super::{channel, failure, live, magics, output};
use crate::core::lock;
use crate::os;
use cuprite_doctor::wire::{CELL_FUNCTION, DESCRIPTORS_VARIABLE, Event, Outcome, Reply, Run, Task};
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::panic::catch_unwind;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// After this long without a cell, pooled memory goes back, so that others can use a shared GPU.
const IDLE: Duration = Duration::from_secs(10);

static IDLE_SINCE: Mutex<Option<Instant>> = Mutex::new(None);

/// The worker's `main`.
pub fn run_worker() -> std::io::Result<()> {
    let (requests, mut answers) = take_descriptors()?;
    catch_interrupts();
    failure::watch_panics();
    cuprite_doctor::show_reports_with(|forms| output::display(forms));
    crate::devices::show_notes_with(output::display_note);
    crate::charts::register_fonts();
    std::thread::spawn(keep_house);
    for request in BufReader::new(requests).split(b'\n') {
        request?;
        arrays::begin_cell();
        let Some(Reply::Order(order)) = channel::send(Event::Ready) else {
            return Err(std::io::Error::other("the kernel gave no order"));
        };
        match order.task {
            Task::Nothing => {}
            Task::Run(run) => run_cell(run),
            Task::Forget(keys) => {
                keys.into_iter().for_each(store::forget);
                channel::send(Event::Usage(output::usage()));
            }
        }
        writeln!(answers, "{}", order.answer)?;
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

fn catch_interrupts() {
    extern "C" fn on_interrupt(_: i32) {
        interrupt::set(true);
    }
    // SAFETY: the handler only stores to an atomic.
    unsafe { os::worker::on_interrupt(on_interrupt) };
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

fn run_cell(run: Run) {
    *lock(&IDLE_SINCE) = None;
    failure::clear();
    let (library, shares_statics) = (run.library.clone(), run.shares_statics);
    Transaction::begin(run);
    if catch_unwind(|| call(&library, shares_statics)).is_err() {
        Store.unwind();
    }
    magics::abandon_profile();
    let mut outcome = settle(Transaction::finished());
    // A value that cannot be drawn leaves the one before it.
    let _ = catch_unwind(live::catch_up);
    outcome.warnings = failure::take_warnings();
    outcome.poisoned = arrays::is_poisoned();
    outcome.arrays = store::describe_arrays();
    channel::send(Event::Usage(output::usage()));
    channel::send(Event::Finished(outcome.into()));
    *lock(&IDLE_SINCE) = Some(Instant::now());
}

fn call(library: &str, shares_statics: bool) {
    // SAFETY: the library is the user's cell, whose function has this type.
    let function = unsafe {
        let library = os::worker::load_for_good(library, shares_statics)
            .unwrap_or_else(|error| panic!("the cell does not load: {error:?}"));
        library.get::<fn(&'static dyn Host)>(CELL_FUNCTION)
    };
    function.expect("a cell has its function")(&Store);
}

/// Commits a cell that ran to its end and whose arrays can be computed, and rolls back any other.
fn settle(mut cell: Transaction) -> Outcome {
    let mut outcome = Outcome::default();
    let ran_through = cell.reached_end && !cell.unwound;
    if ran_through && arrays::finish() {
        outcome.completed = true;
        cell.commit(&mut outcome);
        return outcome;
    }
    outcome.failure = failure::take(cell.unwound || ran_through);
    interrupt::set(false);
    cell.roll_back(&mut outcome);
    if ran_through || !arrays::finish_after_failure() {
        cell.restore_arrays(&mut outcome);
    }
    if outcome.failure.is_none() {
        outcome.failure = failure::take(arrays::is_poisoned());
    }
    cell.end();
    outcome
}
