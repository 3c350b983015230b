//! `%gpuinfo`: the doctor's report, which needs neither the worker nor the compiler.

use super::definition::{Action, Call, Magic, Notebook};
use crate::diagnosis;

pub const MAGIC: Magic = Magic {
    name: "%gpuinfo",
    arguments: "",
    job: "Devices, versions, libraries, memory, a self-test, and each fault with its fix",
    details: "The function of this name gives the same report as values:\n\n    \
              gpuinfo().cuda_available",
    expand,
    rust: |_| None,
};

fn expand(_: &Call, notebook: &Notebook) -> Result<Action, String> {
    let report = diagnosis::report(Some(notebook.usage.clone()));
    Ok(Action::Show {
        text: report.to_string(),
        html: report.html(),
    })
}
