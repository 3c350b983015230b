//! `%lsmagic`: the list of magics.

use super::definition::{Action, Call, Magic, Notebook};
use cuprite_doctor::text::Table;

pub const MAGIC: Magic = Magic {
    name: "%lsmagic",
    arguments: "",
    job: "Lists the magics",
    details: "Each one says more about itself:\n\n    %timeit_gpu --help",
    expand,
    rust: |_| None,
};

fn expand(_: &Call, notebook: &Notebook) -> Result<Action, String> {
    let mut table = Table::new(&["magic", "arguments", "job"]);
    for magic in notebook.magics {
        table.row([magic.name, magic.arguments, magic.job]);
    }
    Ok(Action::Show {
        text: table.text(),
        html: table.html(),
    })
}
