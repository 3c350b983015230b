//! Writes what a source needs of the C and C++ libraries, to go before it.

use super::includes::Included;
use super::items::items;
use super::tokens::{self, words};
use std::collections::HashSet;

/// One definition a line, each left out if the source has its own.
const C_LIBRARY: &str = include_str!("c_library.cu");
const CPP_LIBRARY: &str = include_str!("cpp_library.cu");
pub(super) const OVERLOADS: &str = include_str!("overloads.cu");

/// The headers of libcu++ that give these names of `std`. They are slow, so only those in use are
/// included.
const FROM_LIBCUDACXX: [(&str, &[&str]); 6] = [
    ("limits", &["numeric_limits"]),
    ("array", &["array"]),
    ("complex", &["complex"]),
    ("tuple", &["tuple", "make_tuple", "tie", "get"]),
    ("utility", &["pair", "make_pair"]),
    (
        "type_traits",
        &[
            "is_",
            "enable_if",
            "conditional",
            "remove_",
            "decay",
            "make_",
        ],
    ),
];

pub(super) fn for_source(included: &Included) -> String {
    let items = items(&tokens::tokens(&included.source));
    let own: HashSet<&str> = items.iter().flat_map(|item| item.names.clone()).collect();
    let mut prelude = String::new();
    for line in C_LIBRARY.lines() {
        if defined_by(line).is_none_or(|name| !own.contains(name)) {
            prelude += &format!("{line}\n");
        }
    }
    if included.names.contains("std") {
        prelude += CPP_LIBRARY;
        prelude += &from_libcudacxx(&included.source);
    }
    for header in &included.cub_headers {
        prelude += &format!("#include <{header}>\n");
    }
    prelude
}

fn defined_by(line: &str) -> Option<&str> {
    match words(line).next()? {
        "define" => words(line).nth(1),
        "typedef" => words(line).last(),
        _ => None,
    }
}

fn from_libcudacxx(source: &str) -> String {
    let tokens = tokens::texts(&tokens::code(source));
    let is_open = tokens
        .windows(3)
        .any(|run| run == ["namespace", "std", ";"]);
    let mut names = Vec::new();
    for run in tokens.windows(4) {
        match *run {
            ["std", ":", ":", name] => names.push(name),
            [_, _, name, "<"] if is_open => names.push(name),
            _ => {}
        }
    }
    let mut text = String::new();
    for (header, starts) in FROM_LIBCUDACXX {
        let is_from_it = |name: &&str| starts.iter().any(|start| name.starts_with(start));
        if names.iter().any(is_from_it) {
            text += &format!("#include <cuda/std/{header}>\n");
        }
    }
    if !text.is_empty() {
        text += "namespace std { using namespace ::cuda::std; }\n";
    }
    text
}

/// Whether a failed compilation lacked one of [`OVERLOADS`].
pub(super) fn overloads_may_mend(log: &str) -> bool {
    let names = ["\"min\"", "\"max\"", "\"atomic"];
    names
        .iter()
        .any(|name| log.contains(&format!("function {name}")))
}
