//! Links a cell's object file with Rust's own `lld`, several times as fast as rustc would.
//!
//! rustc goes through `cc`, and has the linker read the symbols of `std` and the runtime. The worker
//! has loaded both, so a cell can leave those symbols undefined.

use super::SUPPORT_LIBRARY;
use super::tool::Tool;
use crate::evaluator::Links;
use crate::install::Toolchain;
use std::fs;
use std::path::Path;
use std::process::Command;

const OPTIONS: [&str; 9] = [
    "-shared",
    "--threads=1",
    "--eh-frame-hdr",
    "--gc-sections",
    "--exclude-libs=ALL",
    // Only statics are shared with other cells.
    "-Bsymbolic-functions",
    // A symbol that the worker lacks is an error at loading, and not a crash later.
    "-znow",
    // This is a script that names the cell's own files.
    "/dev/stdin",
    SUPPORT_LIBRARY,
];

/// Without these, a cell would get the oldest version of each function, such as a slower `exp`.
const C_LIBRARIES: [&str; 2] = ["libm", "libc"];

pub struct Linker {
    pub tool: Tool,
}

impl Linker {
    /// There is none if the toolchain lacks `rust-lld`.
    pub fn find(toolchain: &Toolchain, links: &Links) -> Option<Self> {
        let program = toolchain.lld();
        let files = fs::read_dir(toolchain.shared_libraries()).ok()?.flatten();
        let builtins = files.map(|file| file.path()).find(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("libcompiler_builtins-") && name.ends_with(".rlib")
        });
        let mut libraries = vec![builtins?];
        for name in C_LIBRARIES {
            libraries.push(crate::os::loaded_library(name)?);
        }
        let mut command = Command::new(program.exists().then_some(program)?);
        command
            .args(["-flavor", "gnu"])
            .args(OPTIONS)
            .args(libraries)
            .current_dir(links.workspace.path());
        Some(Self {
            tool: Tool::new(command),
        })
    }

    /// Returns whether it worked. The paths are within the workspace, and have no quotes.
    pub fn link(&mut self, inputs: &[&Path], library: &Path, links: &Links) -> bool {
        let inputs = inputs.iter().map(|input| format!("INPUT({input:?})\n"));
        let script = inputs.collect::<String>() + &format!("OUTPUT({library:?})");
        let output = self.tool.run(script.as_bytes(), &links.interrupts);
        output.is_ok_and(|output| output.status.success())
    }
}
