//! `%%profile`: runs a cell while its kernels and copies are recorded.

use super::definition::{Action, Call, Magic, Notebook};
use crate::evaluator::{Code, Mapped};

pub const MAGIC: Magic = Magic {
    name: "%%profile",
    arguments: "",
    job: "Runs the cell, and lists its kernels and copies with a timeline",
    details: "The cell runs once, and its variables are kept:\n\n    \
              %%profile\n    let total = x.exp().sum();",
    expand,
    rust: |call| Some(call.body.clone()),
};

fn expand(call: &Call, _: &Notebook) -> Result<Action, String> {
    Ok(Action::Run(Code {
        text: Mapped::part(call.cell, call.body.clone()),
        before: "cuprite::notebook::magics::start_profile();",
        after: "cuprite::notebook::magics::show_profile();",
    }))
}
