//! Turns facts into findings: what was seen, its cause and its fix.

mod card;
mod driver;
mod finding;
mod libraries;
mod no_driver;
mod rust;
mod status;
mod variables;

pub use finding::{Finding, Severity};

use crate::facts::{Facts, Unfinished};
use Severity::{Error, Warning};
use finding::finding;

/// Each fault once, the gravest first.
pub fn findings(facts: &Facts) -> Vec<Finding> {
    let mut all = Vec::new();
    all.extend(unfinished_probe(facts));
    all.extend(driver::findings(facts));
    all.extend(libraries::nvrtc(facts));
    all.extend(failed_self_test(facts));
    all.extend(libraries::cublas(facts));
    all.extend(variables::device_setting(facts));
    all.extend(variables::bad_cuda_path(&facts.machine));
    all.extend(variables::mixed_toolkits(facts));
    all.extend(facts.rust.as_ref().and_then(rust::toolchain));
    all.sort_by_key(|finding| finding.severity);
    all.dedup_by(|a, b| a.code == b.code && a.fix == b.fix);
    // The program need not be on `PATH`.
    if let Some(command) = &facts.machine.command {
        for finding in &mut all {
            finding.fix = finding.fix.replace("`cuprite ", &format!("`{command} "));
        }
    }
    all
}

fn unfinished_probe(facts: &Facts) -> Option<Finding> {
    let Unfinished { step, file, crash } = facts.unfinished.as_ref()?;
    let place = match file {
        Some(file) => format!(" in {file}"),
        None => String::new(),
    };
    let ending = match crash {
        Some(how) => format!("crashed ({how})"),
        None => "did not return in time".into(),
    };
    let message = format!("The probe {ending} while {step}{place}, so this report is partial.");
    let is_about_files = step.starts_with("loading") || step.starts_with("reading");
    if !is_about_files {
        return Some(driver::hang(&message, &facts.machine, Error));
    }
    let severity = if facts.works() { Warning } else { Error };
    let fix = "Run `%gpuinfo` again: a first load from a network disk can be slow. \
               If it repeats, the file is damaged: run `cuprite install --cuda`.";
    Some(finding("probe-unfinished", severity, message, fix))
}

fn failed_self_test(facts: &Facts) -> Option<Finding> {
    let test = facts.self_test.as_ref().filter(|test| !test.passed)?;
    let detail = &test.detail;
    let message = format!("The driver and NVRTC load, but the self-test failed at {detail}.");
    let known = test
        .status
        .and_then(|code| status::explain(code, &message, Error));
    let fix = "See whether `nvidia-smi` works and what `sudo dmesg | grep NVRM` says. \
               If they show nothing, reboot.";
    known.or_else(|| Some(finding("self-test", Error, message, fix)))
}
