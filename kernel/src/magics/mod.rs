//! The magics. To add one, write its file and list it in [`ALL`].

mod cuda;
mod definition;
mod gpuinfo;
mod lsmagic;
mod profile;
mod timeit;
mod unknown;
mod who;

pub use definition::{Action, Call, Magic};

use crate::evaluator::Variables;
use cuprite_doctor::Usage;
use definition::Notebook;
use std::ops::Range;

pub const ALL: &[Magic] = &[
    gpuinfo::MAGIC,
    timeit::LINE_MAGIC,
    timeit::CELL_MAGIC,
    cuda::MAGIC,
    profile::MAGIC,
    who::MAGIC,
    lsmagic::MAGIC,
];

pub fn find(name: &str) -> Option<&'static Magic> {
    ALL.iter().find(|magic| magic.name == name)
}

/// What a call asks for. The error is for the user.
pub fn expand(call: &Call, variables: &Variables, usage: Usage) -> Result<Action, String> {
    let name = call.name.trim_end_matches('?');
    let magic = find(name).ok_or_else(|| unknown::explain(name, ALL))?;
    let arguments = call.argument_text();
    if name != call.name || matches!(arguments, "--help" | "-h" | "?") {
        return Ok(Action::Help(magic.help()));
    }
    if magic.arguments.is_empty() && !arguments.is_empty() && !arguments.starts_with("//") {
        return Err(format!("{name} does not take `{arguments}`"));
    }
    let notebook = Notebook {
        variables,
        usage,
        magics: ALL,
    };
    (magic.expand)(call, &notebook)
}

/// The part of a call that is Rust.
pub fn rust_in(call: &Call) -> Option<Range<usize>> {
    (find(call.name)?.rust)(call)
}

/// The names that start as `typed` does. After one `%`, the line magics come first.
pub fn completions(typed: &str) -> Vec<&'static str> {
    let names = ALL.iter().map(|magic| magic.name);
    let exact = names.clone().filter(|name| name.starts_with(typed));
    let with_another_sign = names.filter(|name| name[1..].starts_with(typed));
    let mut found: Vec<&str> = exact.chain(with_another_sign).collect();
    found.sort_by_key(|name| (name.starts_with("%%"), *name));
    found.dedup();
    found
}
