//! `analyze`: what one launch does to memory and to its warps, for each line of source.

mod listing;
mod picture;

use super::Kernel;
use super::arguments::{Argument, unwrapped};
use super::callee::{Callee, SourceLine};
use super::launch;
use super::simulated::{self, Purpose};
use crate::core::device::Device;
use cuprite_doctor::text;
use cuprite_simulator::{Counts, Finding, LineCounts};
use picture::Picture;
use std::fmt;
use std::ops::Deref;

/// What [`Kernel::analyze`] found. It shows as the annotated source, with a picture of one warp's
/// addresses.
///
/// The totals of [`Counts`] read as its own fields.
///
/// ```
/// # use cuprite::prelude::*;
/// let source = "__global__ void every_other(float* x) { x[2 * threadIdx.x] = 1; }";
/// let mut x = zeros(64).astype(F32);
/// let report = Kernel::compile(source, "every_other")?.analyze(1, 32, &mut x);
/// assert_eq!((report.global_store_sectors, report.global_store_ideal_sectors), (8, 4));
/// # Ok::<(), cuprite::Error>(())
/// ```
#[derive(Clone)]
#[non_exhaustive]
#[must_use]
pub struct Analysis {
    /// Races, stray accesses and the like. It is empty for a correct kernel.
    pub findings: Vec<Finding>,
    /// The counts of each source line that ran, in order.
    pub lines: Vec<LineCounts>,
    /// The counts of the whole launch.
    pub total: Counts,
    /// What the kernel printed.
    pub printed: String,
    /// The kernel's name, grid and block.
    title: String,
    source: Vec<SourceLine>,
}

/// A kernel in either language, for [`course::simulate`](crate::course::simulate).
pub trait AnyKernel {
    /// As `analyze`, but the arrays take the results.
    #[doc(hidden)]
    fn run_simulated(
        &self,
        grid: &[i128],
        block: &[i128],
        arguments: Vec<Argument>,
    ) -> Result<Analysis, String>;
}

impl AnyKernel for Kernel {
    fn run_simulated(
        &self,
        grid: &[i128],
        block: &[i128],
        arguments: Vec<Argument>,
    ) -> Result<Analysis, String> {
        analyze(self, grid, block, arguments, Results::Kept)
    }
}

/// What becomes of the values that an analysed launch writes.
#[derive(PartialEq)]
pub(super) enum Results {
    Dropped,
    Kept,
}

pub(super) fn analyze(
    kernel: &dyn Callee,
    grid: &[i128],
    block: &[i128],
    arguments: Vec<Argument>,
    results: Results,
) -> Result<Analysis, String> {
    let mut checked = launch::check(kernel, Device::Cpu, grid, block, unwrapped(arguments))?;
    let (report, views) = simulated::run(kernel, &mut checked, Purpose::Analysis)?;
    if results == Results::Kept {
        simulated::keep(checked, views);
    }
    Ok(Analysis {
        total: report.total(),
        findings: report.findings,
        lines: report.lines,
        printed: report.printed,
        title: format!(
            "{}, simulated with {} of {}",
            kernel.name(),
            sized(grid, "block"),
            sized(block, "thread")
        ),
        source: kernel.source_lines(),
    })
}

/// As in `1 block` or `16 × 16 threads`.
fn sized(sizes: &[i128], noun: &str) -> String {
    let texts: Vec<String> = sizes.iter().map(ToString::to_string).collect();
    let ending = if sizes == [1] { "" } else { "s" };
    format!("{} {noun}{ending}", texts.join(" × "))
}

impl Analysis {
    /// The report as HTML, which takes its text colour from the page.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let source = "__global__ void fill(float* x) { x[threadIdx.x] = 1; }";
    /// let report = Kernel::compile(source, "fill")?.analyze(1, 32, &mut zeros(32).astype(F32));
    /// assert!(report.html().contains("<svg"));
    /// # Ok::<(), cuprite::Error>(())
    /// ```
    pub fn html(&self) -> String {
        let paragraph = |content: &str| {
            let content = text::escape(content);
            format!("<div style=\"margin:6px 0;white-space:pre-wrap\">{content}</div>")
        };
        // The class keeps MathJax from reading the source as formulas.
        let mut html = String::from("<div class=\"tex2jax_ignore mathjax_ignore\">");
        html += &format!("<b>{}</b>", text::escape(&self.title));
        for verdict in self.verdicts() {
            html += &paragraph(&verdict);
        }
        html += &listing::html(self);
        html += &paragraph(&self.summary().join("\n"));
        for picture in Picture::worst_of(&self.lines) {
            html += &paragraph(&picture.caption);
            html += &picture.svg();
        }
        html + "</div>"
    }

    fn verdicts(&self) -> Vec<String> {
        let verdict = |finding| match simulated::is_error(finding) {
            true => format!("error: {finding}"),
            false => format!("warning: {finding}"),
        };
        let mut verdicts: Vec<String> = self.findings.iter().map(verdict).collect();
        if self.findings.is_empty() {
            verdicts.push("No mistakes were found.".into());
        }
        if self.findings.iter().any(|found| found.mistake.is_error()) {
            verdicts.push("The launch stopped there, so the counts are of a part of it.".into());
        }
        verdicts
    }

    /// One sentence for each kind of event that the launch had.
    fn summary(&self) -> Vec<String> {
        let measured = listing::MEASURES.iter();
        let sentence = |measure: &listing::Measure| {
            let reading = (measure.read)(&self.total)?;
            Some(format!("{}: {}.", measure.heading, reading.sentence))
        };
        measured.filter_map(sentence).collect()
    }
}

impl Deref for Analysis {
    type Target = Counts;

    fn deref(&self) -> &Counts {
        &self.total
    }
}

impl fmt::Display for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut parts = vec![
            format!("{}\n{}", self.title, self.verdicts().join("\n")),
            listing::text(self),
            self.summary().join("\n"),
        ];
        for picture in Picture::worst_of(&self.lines) {
            parts.push(format!("{}\n{}", picture.caption, picture.text()));
        }
        let parts = parts.iter().map(|part| part.trim_end());
        let parts: Vec<&str> = parts.filter(|part| !part.is_empty()).collect();
        f.write_str(&text::printable(&parts.join("\n\n")))
    }
}

impl fmt::Debug for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
