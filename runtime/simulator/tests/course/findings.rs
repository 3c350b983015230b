//! Findings against the mistakes that were planted, and against compute-sanitizer's.

use crate::recording::recorded;
use crate::{check_broken_kernels, check_correct_kernels};
use cuprite_simulator::{Mistake, Report};

#[test]
fn correct_kernels_get_no_report() {
    check_correct_kernels(|_, report| report.findings.iter().map(ToString::to_string).collect());
}

#[test]
fn each_planted_mistake_is_named_at_its_lines() {
    check_broken_kernels(|run, report| {
        let lines = run.marked_lines();
        assert!(!lines.is_empty(), "{} marks no line", run.kernel);
        missed(report, run.expectation, &lines)
    });
}

#[test]
fn findings_include_compute_sanitizers() {
    check_broken_kernels(|run, report| {
        let findings = recorded(run.kernel, "finding").into_iter();
        let missed_from = |finding: &str| {
            let words: Vec<&str> = finding.split(' ').collect();
            let lines: Vec<u32> = words[1..].iter().map(|x| x.parse().unwrap()).collect();
            missed(report, words[0], &lines)
        };
        findings.flat_map(missed_from).collect()
    });
}

/// A complaint for each of `lines` that no finding of this kind names.
fn missed(report: &Report, kind: &str, lines: &[u32]) -> Vec<String> {
    let findings = report.findings.iter();
    let of_kind = findings.filter(|found| kind_of(found.mistake) == kind);
    let sites = of_kind.flat_map(|found| &found.sites);
    let named: Vec<u32> = sites.map(|site| site.location.line).collect();
    let messages: Vec<&String> = report.findings.iter().map(|found| &found.message).collect();
    let unnamed = lines.iter().filter(|line| !named.contains(line));
    unnamed
        .map(|line| format!("no {kind} at line {line}, among {messages:?}"))
        .collect()
}

/// The word for a mistake in `launches.txt` and `recording.txt`.
fn kind_of(mistake: Mistake) -> &'static str {
    match mistake {
        Mistake::BeforeStart | Mistake::PastEnd => "out-of-bounds",
        Mistake::Misaligned => "misaligned",
        Mistake::Assertion => "assertion",
        Mistake::DivergentBarrier => "barrier",
        Mistake::WrongMask => "mask",
        Mistake::SharedRace => "shared-race",
        Mistake::GlobalRace => "global-race",
        Mistake::Uninitialized => "unwritten",
        _ => "other",
    }
}
