//! The full `%gpuinfo` report, made with no help from the worker or the Rust toolchain.

use crate::install::Toolchain;
use cuprite_doctor::{self as doctor, Report, RustToolchain, Usage};
use std::sync::mpsc;
use std::time::{Duration, Instant};

pub fn report(usage: Option<Usage>) -> Report {
    let (sender, rust) = mpsc::channel();
    let deadline = Instant::now() + Duration::from_secs(12);
    // A compiler may hang too, as on a dead network disk.
    std::thread::spawn(move || sender.send(Toolchain::facts()));
    let mut facts = std::env::current_exe().map_or_else(
        |_| doctor::probe_in_thread(),
        |program| doctor::probe_in_child(&program),
    );
    facts.rust = Some(
        rust.recv_timeout(deadline.saturating_duration_since(Instant::now()))
            .unwrap_or_else(|_| RustToolchain::default()),
    );
    facts.usage = usage;
    Report::new(facts)
}
