//! Reads the CUDA source of a cell, and compiles it the same way on every machine.

mod declared;
mod host_code;
mod includes;
mod items;
mod launches;
mod log;
mod mends;
mod prelude;
mod tokens;

pub use declared::{Declared, constants, kernels, rust_name};
pub use log::Refusal;

use crate::discovery::nvrtc::{Compiled, Compiler, Target};
use host_code::Unmarked;
use includes::Included;
use mends::Mends;

/// The file that the user's lines belong to, in messages and in PTX.
pub const USER_FILE: &str = "kernel.cu";

/// `-default-device` accepts a helper with no `__device__`, as released notebooks may have one.
const OPTIONS: [&str; 2] = ["-lineinfo", "-default-device"];

/// A cell's source without its host code, ready for NVRTC.
#[derive(Debug)]
pub struct Program {
    /// Its kernels.
    pub kernels: Vec<Declared>,
    /// Its `__constant__` variables.
    pub constants: Vec<String>,
    /// The names that may be data members of its structs.
    pub members: Vec<String>,
    /// What was skipped, and how to launch in Rust what that launched.
    pub host_note: Option<String>,
    /// The source as given, with spaces in place of host code.
    device_code: String,
    unmarked: Vec<Unmarked>,
}

/// What the caller adds to a program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Additions<'a> {
    /// Source that comes before the user's, and so before their macros.
    pub before: &'a str,
    /// Source that comes after it. It refers to each of `names` as `(&name)`.
    pub after: &'a str,
    /// C++ expressions, such as `f<float>`, whose symbols are wanted.
    pub names: &'a [String],
}

impl Program {
    /// Reads some source.
    pub fn new(source: &str) -> Self {
        let source = &tokens::with_plain_spaces(source);
        let kernels = kernels(source);
        let split = host_code::split(source, &kernels);
        Self {
            kernels,
            constants: constants(&split.device_code),
            members: declared::members(&split.device_code),
            host_note: split.note,
            device_code: split.device_code,
            unmarked: split.unmarked,
        }
    }

    /// All that the result of [`compile`](Self::compile) depends on. There is none for a program
    /// that includes a file of the user's, which may change behind an unchanged source.
    pub fn fingerprint(
        &self,
        compiler: &Compiler,
        target: Target,
        additions: Additions,
    ) -> Option<String> {
        let included = includes::resolve(&self.device_code, compiler);
        let source = whole_source(&included, prelude::OVERLOADS, additions);
        let inputs = (source, &included.notes, additions.names);
        let fingerprint = format!("{:?}", (inputs, compiler, target, OPTIONS));
        (!included.reads_own_files).then_some(fingerprint)
    }

    /// Compiles it. The result's log holds the warnings about the user's lines.
    ///
    /// # Errors
    /// The compiler's messages by line, with hints.
    pub fn compile(
        &self,
        compiler: &Compiler,
        target: Target,
        additions: Additions,
    ) -> Result<Compiled, Refusal> {
        let mut mends = Mends::new(self);
        loop {
            let included = includes::resolve(&mends.source(), compiler);
            match mends.compile(&included, compiler, target, additions) {
                Ok(compiled) => {
                    let notes = [included.notes, mends.notes()].concat();
                    let log = log::warnings(&mends::as_written(&compiled.log), &notes);
                    return Ok(Compiled { log, ..compiled });
                }
                Err(log) if mends.add_for(&log) => {}
                Err(log) => {
                    return Err(log::refusal(&mends.cause(&log), &included, &self.kernels));
                }
            }
        }
    }
}

fn whole_source(included: &Included, overloads: &str, additions: Additions) -> String {
    let Additions { before, after, .. } = additions;
    let prelude = prelude::for_source(included);
    format!(
        "#line 1 \"cuprite.h\"\n{prelude}{overloads}{before}\n\
         #line 1 \"{USER_FILE}\"\n{}\n\n#line 1 \"{}\"\n{after}",
        included.source,
        log::APPENDIX
    )
}
