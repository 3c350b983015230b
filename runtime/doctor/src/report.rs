//! The report: the facts, with what the doctor makes of them.

use crate::facts::Facts;
use crate::judge::{self, Finding};
use crate::render;
use std::fmt;

/// What `%gpuinfo` shows, as values. It dereferences to its [`Facts`].
#[derive(Clone, serde::Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Whether a kernel was compiled, launched and found right.
    pub cuda_available: bool,
    /// Whether cuDNN is installed. `nn::conv2d` uses it, but does not need it.
    pub cudnn_available: bool,
    /// Each fault with its fix, the gravest first. Empty on a healthy machine.
    pub findings: Vec<Finding>,
    /// What was seen.
    #[serde(flatten)]
    pub facts: Facts,
}

impl Report {
    /// Judges facts. `gpuinfo()` does this with the facts of this machine.
    ///
    /// ```
    /// # use cuprite_doctor::{Facts, Report};
    /// let report = Report::new(Facts::default());
    /// assert_eq!(report.findings[0].code, "no-gpu");
    /// ```
    pub fn new(facts: Facts) -> Self {
        Self {
            cuda_available: facts.works(),
            cudnn_available: facts.has_library("cuDNN"),
            findings: judge::findings(&facts),
            facts,
        }
    }

    /// The verdict in one sentence.
    ///
    /// ```
    /// # let report = cuprite_doctor::Report::new(Default::default());
    /// println!("{}", report.summary());
    /// ```
    pub fn summary(&self) -> String {
        render::summary(&self.facts, &self.findings)
    }

    /// The report as HTML for a notebook.
    ///
    /// ```
    /// # let report = cuprite_doctor::Report::new(Default::default());
    /// assert!(report.html().contains("<table"));
    /// ```
    pub fn html(&self) -> String {
        render::html(&self.facts, &self.findings)
    }

    /// The report as one line of JSON.
    ///
    /// ```
    /// # let report = cuprite_doctor::Report::new(Default::default());
    /// assert!(report.json().contains("cuda_available"));
    /// ```
    pub fn json(&self) -> String {
        crate::json::to_string(self)
    }

    /// Shows this as an output of the cell, at once. An ordinary program prints its text form.
    ///
    /// ```
    /// # let report = cuprite_doctor::Report::new(Default::default());
    /// if !report.cuda_available {
    ///     report.show();
    /// }
    /// ```
    pub fn show(&self) {
        match DISPLAY.get() {
            Some(display) => {
                display(&[("text/plain", self.to_string()), ("text/html", self.html())])
            }
            None => println!("{self}"),
        }
    }

    #[doc(hidden)]
    pub fn evcxr_display(&self) {
        self.show();
    }
}

/// Shows one output of a notebook, given its content by MIME type.
type Display = fn(&[(&'static str, String)]);

static DISPLAY: std::sync::OnceLock<Display> = std::sync::OnceLock::new();

/// Sends [`Report::show`] to a notebook.
#[doc(hidden)]
pub fn show_reports_with(display: Display) {
    DISPLAY.get_or_init(|| display);
}

impl std::ops::Deref for Report {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.facts
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&render::text(&self.facts, &self.findings))
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
