//! The full `%gpuinfo` report, made with no help from the worker or the Rust toolchain.

use crate::install::Toolchain;
use cuprite_doctor::{self as doctor, Report, Usage};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// How long the Rust compiler may take to answer. It may hang, as on a dead network disk.
const TIME_LIMIT: Duration = Duration::from_secs(12);

pub fn report(usage: Option<Usage>) -> Report {
    let deadline = Instant::now() + TIME_LIMIT;
    let (sender, rust) = mpsc::channel();
    std::thread::spawn(move || sender.send(Toolchain::facts()));
    let mut facts = doctor::probe_in_child(crate::os::this_program());
    let time_left = deadline.saturating_duration_since(Instant::now());
    facts.rust = Some(rust.recv_timeout(time_left).unwrap_or_default());
    facts.usage = usage;
    Report::new(facts)
}
