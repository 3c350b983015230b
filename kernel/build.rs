//! Lists the files that the program carries: the runtime's sources, the notebooks and the kernelspec.
//!
//! `assets` holds links to them, which `cargo package` turns into copies.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Ends the name of a link to a manifest, since `cargo package` leaves out a folder that has one.
const DISGUISE: &str = ".link";

fn main() {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets this"));
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets this"));
    let mut list = String::from("&[\n");
    for name in ["runtime", "notebooks", "kernelspec"] {
        add(&mut list, name, &package.join("assets").join(name));
    }
    fs::write(output.join("carried.rs"), list + "]").expect("OUT_DIR is writable");
}

fn add(list: &mut String, name: &str, path: &Path) {
    // An absolute path also makes cargo run this again when the checkout has moved.
    println!("cargo::rerun-if-changed={}", path.display());
    if path.is_file() {
        let name = name.trim_end_matches(DISGUISE);
        writeln!(list, "({name:?}, include_bytes!({path:?})),").expect("a string takes any text");
        return;
    }
    let entries = fs::read_dir(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut names: Vec<String> = entries
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .filter(|inner| !inner.starts_with('.'))
        .collect();
    names.sort();
    for inner in names {
        add(list, &format!("{name}/{inner}"), &path.join(&inner));
    }
}
