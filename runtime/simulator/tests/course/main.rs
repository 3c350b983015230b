//! Holds the simulator to what a card did with the same PTX. See `docs/simulator-accuracy.md`.

mod counts;
mod findings;
mod launches;
mod recording;
mod results;

use cuprite_simulator::Report;
use launches::{RUNS, Run};

/// Fails with every complaint about the correct kernels, or about the broken ones.
#[track_caller]
fn check_each(broken: bool, check: impl Fn(&Run, &Report) -> Vec<String>) {
    let runs: Vec<&Run> = RUNS
        .iter()
        .filter(|run| run.is_broken() == broken)
        .collect();
    assert!(!runs.is_empty());
    let mut complaints = Vec::new();
    for run in runs {
        let found = match &run.report {
            Ok(report) => check(run, report),
            Err(error) => vec![error.clone()],
        };
        complaints.extend(found.iter().map(|text| format!("{}: {text}", run.kernel)));
    }
    assert!(complaints.is_empty(), "\n{}\n", complaints.join("\n"));
}

#[track_caller]
fn check_correct_kernels(check: impl Fn(&Run, &Report) -> Vec<String>) {
    check_each(false, check);
}

#[track_caller]
fn check_broken_kernels(check: impl Fn(&Run, &Report) -> Vec<String>) {
    check_each(true, check);
}
