//! A fault, with how much it matters and its fix.

use std::fmt;

/// The fix for most faults of CUDA's libraries.
pub const INSTALL_CUDA: &str = "Run `cuprite install --cuda`, then restart the kernel.";

/// One fault.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The fault's name, such as `stub-driver`. The troubleshooting page lists them.
    pub code: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// What was seen, and the cause.
    pub message: String,
    /// What to do.
    pub fix: String,
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The GPU, or the building of cells, does not work.
    Error,
    /// Cuprite works round it. Other programs may not.
    Warning,
    /// Nothing is broken.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}

pub fn finding(
    code: &'static str,
    severity: Severity,
    message: impl Into<String>,
    fix: impl Into<String>,
) -> Finding {
    Finding {
        code,
        severity,
        message: message.into(),
        fix: fix.into(),
    }
}
