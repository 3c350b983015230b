//! Lists the files that the program carries: the runtime's sources, their lock file, the notebooks and the kernelspec.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    let here = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets this"));
    let runtime = PathBuf::from(
        env::var_os("DEP_CUPRITE_RUNTIME_ROOT").expect("the runtime's build script sets this"),
    );
    // A packaged crate has its own lock file, and a checkout has the workspace's.
    let lock = here
        .ancestors()
        .map(|folder| folder.join("Cargo.lock"))
        .find(|lock| lock.exists())
        .expect("cargo writes a lock file");

    let mut list = String::from("&[\n");
    for name in ["Cargo.toml", "build.rs", "src"] {
        add(&mut list, &format!("runtime/{name}"), &runtime.join(name));
    }
    add(&mut list, "runtime/Cargo.lock", &lock);
    for name in ["notebooks", "kernelspec"] {
        add(&mut list, name, &here.join("assets").join(name));
    }
    fs::write(
        Path::new(&env::var_os("OUT_DIR").expect("cargo sets this")).join("carried.rs"),
        list + "]",
    )
    .expect("OUT_DIR is writable");
}

fn add(list: &mut String, name: &str, path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
    if path.is_file() {
        return writeln!(list, "({name:?}, include_bytes!({path:?})),")
            .expect("a string takes any text");
    }
    let entries = fs::read_dir(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut names: Vec<String> = entries
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    names
        .iter()
        .filter(|inner| !inner.starts_with('.'))
        .for_each(|inner| add(list, &format!("{name}/{inner}"), &path.join(inner)));
}
