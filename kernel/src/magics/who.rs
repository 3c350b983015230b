//! `%who`: the list of variables.

use super::definition::{Action, Call, Magic, Notebook};
use crate::evaluator::{Code, Mapped};

pub const MAGIC: Magic = Magic {
    name: "%who",
    arguments: "",
    job: "Lists the variables, with shape, dtype, device and bytes for arrays",
    details: "It may stand below code, on a line of its own:\n\n    let x = ones(3);\n    %who",
    expand,
    rust: |_| None,
};

fn expand(_: &Call, notebook: &Notebook) -> Result<Action, String> {
    let variables = Vec::from_iter(notebook.variables);
    let code = format!("cuprite::notebook::magics::who(&{variables:?});");
    Ok(Action::Run(Code {
        text: Mapped::generated(&code),
        ..Code::default()
    }))
}
