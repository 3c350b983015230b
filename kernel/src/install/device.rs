//! Builds the libraries that a kernel in Rust is compiled against, from Rust's own sources.
//!
//! A stable rustc has the back end for PTX, but no library for it. A change to what is built here
//! needs a new `FORMAT` in `runtime.rs`.

use super::toolchain::Toolchain;
use super::{commands, files};
use crate::os;
use anyhow::{Context, Result};
use cargo_metadata::Artifact;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Within a runtime's folder.
pub const FOLDER: &str = "device";
/// Set to 1, this lets a stable compiler use unstable features.
pub const UNSTABLE_VARIABLE: &str = "RUSTC_BOOTSTRAP";

/// For the libraries and for each kernel.
pub const ARGUMENTS: [&str; 7] = [
    "--target=nvptx64-nvidia-cuda",
    // The runtime names the real card. This only chooses the instructions.
    "-Ctarget-cpu=sm_70",
    "-Copt-level=3",
    "-Cpanic=abort",
    "-Ccodegen-units=1",
    // Other threads write what a `&mut` leads to.
    "-Zmutable-noalias=no",
    // This would copy a barrier into the two arms of a branch.
    "-Zmir-enable-passes=-JumpThreading",
];

const EMPTY_BUILTINS: &str =
    "#![feature(compiler_builtins)] #![compiler_builtins] #![no_builtins] #![no_std]";

/// The functions of `runtime/device` that `core` is to call.
const HOOKS: &str = r#"
unsafe extern "Rust" {
    #[rustc_std_internal_symbol]
    safe fn cuprite_bad_index(index: usize, length: usize, at: &panic::Location<'_>) -> !;
    #[rustc_std_internal_symbol]
    safe fn cuprite_bad_range(start: usize, end: usize, length: usize, at: &panic::Location<'_>) -> !;
    #[rustc_std_internal_symbol]
    safe fn cuprite_float(f: &mut fmt::Formatter<'_>, bits: u64, size: usize, style: char) -> fmt::Result;
}
"#;

/// Has `core` call the hooks. Each is a file, some text in it, and what takes its place. If a later
/// Rust lacks the text, kernels are still right, but they say less of a fault or take more stack.
const CHANGES: [(&str, &str, &str); 6] = [
    (
        "panicking.rs",
        "fn panic_bounds_check(index: usize, len: usize) -> ! {",
        "fn panic_bounds_check(index: usize, len: usize) -> ! { \
         crate::cuprite_bad_index(index, len, Location::caller());",
    ),
    (
        "slice/index.rs",
        "const fn slice_index_fail(start: usize, end: usize, len: usize) -> ! {",
        "#[rustc_allow_const_fn_unstable(const_eval_select)] \
         const fn slice_index_fail(start: usize, end: usize, len: usize) -> ! { \
         crate::intrinsics::const_eval_select!(@capture { start: usize, end: usize, len: usize }: \
         if const {} else #[track_caller] { \
         crate::cuprite_bad_range(start, end, len, crate::panic::Location::caller()) });",
    ),
    (
        "fmt/float.rs",
        "float_to_general_debug(fmt, self)",
        "crate::cuprite_float(fmt, self.to_bits().into(), size_of::<Self>(), '?')",
    ),
    (
        "fmt/float.rs",
        "float_to_decimal_display(fmt, self)",
        "crate::cuprite_float(fmt, self.to_bits().into(), size_of::<Self>(), ' ')",
    ),
    (
        "fmt/float.rs",
        "float_to_exponential_common(fmt, self, false)",
        "crate::cuprite_float(fmt, self.to_bits().into(), size_of::<Self>(), 'e')",
    ),
    (
        "fmt/float.rs",
        "float_to_exponential_common(fmt, self, true)",
        "crate::cuprite_float(fmt, self.to_bits().into(), size_of::<Self>(), 'E')",
    ),
];

/// `sources` has the runtime's, and `built` is what cargo made of them.
pub(super) fn build(
    toolchain: &Toolchain,
    sources: &Path,
    built: &[Artifact],
    folder: &Path,
) -> Result<()> {
    fs::create_dir_all(folder)?;
    let scratch = tempfile::tempdir()?;
    let scratch = scratch.path();
    copy_core(&toolchain.library(), scratch)?;
    fs::write(scratch.join("builtins.rs"), EMPTY_BUILTINS)?;

    let compile = |name: &str, root: &Path, options: &[&str]| {
        let mut rustc = Command::new(toolchain.tool("rustc"));
        rustc
            .args(ARGUMENTS)
            .args([
                "--crate-type=rlib",
                "--cap-lints=allow",
                "-L.",
                "--crate-name",
                name,
            ])
            .args(options)
            .arg(root.canonicalize()?)
            .current_dir(folder)
            .env(UNSTABLE_VARIABLE, "1");
        commands::run(&mut rustc, &format!("building {name} for a GPU"))
    };
    let borrowed = |name: &str, options: &[&str]| {
        let artifact = built.iter().find(|artifact| artifact.target.name == name);
        let target = &artifact
            .with_context(|| format!("{name} was not built"))?
            .target;
        let edition = ["--edition", target.edition.as_str()];
        compile(
            name,
            target.src_path.as_ref(),
            &[&edition, options].concat(),
        )
    };
    let edition = "--edition=2024";
    compile("core", &scratch.join("core/src/lib.rs"), &[edition])?;
    compile(
        "compiler_builtins",
        &scratch.join("builtins.rs"),
        &[edition],
    )?;
    compile("floats", &sources.join("device/floats.rs"), &[edition])?;
    borrowed(
        "num_traits",
        &["--cfg=feature=\"std\"", "--extern=std=libfloats.rlib"],
    )?;
    // With this feature it has its float methods, and needs no `String`.
    borrowed(
        "num_complex",
        &["--cfg=feature=\"libm\"", "--extern=num_traits"],
    )?;
    compile(
        "cuprite",
        &sources.join("device/lib.rs"),
        &[edition, "--extern=num_complex"],
    )
}

fn copy_core(library: &Path, to: &Path) -> Result<()> {
    for neighbour in ["stdarch", "portable-simd"] {
        os::symlink(library.join(neighbour), to.join(neighbour))?;
    }
    let (from, to) = (library.join("core"), to.join("core"));
    for file in files::within(&from)? {
        files::replace(&to.join(&file), &fs::read(from.join(&file))?, files::DATA)?;
    }
    for (file, old, new) in CHANGES {
        let path = to.join("src").join(file);
        if let Ok(text) = fs::read_to_string(&path) {
            fs::write(path, text.replace(old, new))?;
        }
    }
    let root = to.join("src/lib.rs");
    Ok(fs::write(&root, fs::read_to_string(&root)? + HOOKS)?)
}
