//! Lets rustc link on a machine that has no C compiler, and so none of C's files for linking.
//!
//! Rust's own `lld` does the work. Scripts under the usual names lead it to the libraries that this
//! process runs with, and `c_start.rs` has the few functions that those leave out.

use crate::evaluator::workspace::Workspace;
use crate::install::Toolchain;
use crate::os;
use anyhow::{Context, Result};
use std::fs;
use std::path::PathBuf;

pub const START_CRATE: &str = "cuprite_c_start";
pub const START_SOURCE: &str = include_str!("c_start.rs");

/// The parts of glibc beside `libc`, with the versions in their names.
const PARTS: [(&str, u32); 5] = [("dl", 2), ("m", 6), ("pthread", 0), ("rt", 1), ("util", 1)];

pub fn write_scripts(workspace: &Workspace) -> Result<()> {
    let folder = folder(workspace);
    fs::create_dir_all(&folder)?;
    let write = |name: &str, files: &[PathBuf]| {
        let present = files.iter().filter(|file| file.exists());
        let lines = present.map(|file| format!("INPUT(\"{}\")\n", file.display()));
        fs::write(
            folder.join(format!("lib{name}.so")),
            lines.collect::<String>(),
        )
    };
    let libc = loaded("libc")?;
    for (name, version) in PARTS {
        write(
            name,
            &[libc.with_file_name(format!("lib{name}.so.{version}"))],
        )?;
    }
    write("gcc_s", &[loaded("libgcc_s")?])?;
    let start = workspace.path().join(format!("lib{START_CRATE}.rlib"));
    Ok(write("c", &[libc, start, loaded("ld")?])?)
}

/// What rustc needs to link a library or a program in this way.
pub fn arguments(workspace: &Workspace, toolchain: &Toolchain) -> Result<Vec<String>> {
    Ok(vec![
        format!("-Clinker={}", toolchain.lld().display()),
        "-Clinker-flavor=ld.lld".into(),
        format!("-Lnative={}", folder(workspace).display()),
        format!("-Clink-arg=--dynamic-linker={}", loaded("ld")?.display()),
    ])
}

fn folder(workspace: &Workspace) -> PathBuf {
    workspace.path().join("c")
}

fn loaded(name: &str) -> Result<PathBuf> {
    os::loaded_library(name).with_context(|| format!("cannot find the system's {name}"))
}
