//! Reads the CUDA source of a cell, and compiles it the same way on every machine.

mod declared;
mod host_code;
mod includes;
mod items;
mod launches;
mod log;
mod prelude;
mod tokens;

pub use declared::{Declared, constants, kernels, rust_name};
pub use log::Refusal;

use crate::discovery::nvrtc::{Compiled, Compiler, Target};
use includes::Included;

/// The file that the user's lines belong to, in messages and in PTX.
pub const USER_FILE: &str = "kernel.cu";

/// `-default-device` accepts a helper with no `__device__`, as released notebooks may have one.
const OPTIONS: [&str; 2] = ["-lineinfo", "-default-device"];

/// Starts the new name of a kernel whose own name CUDA or the C library has taken.
const RENAMED: &str = "cuprite_kernel_";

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

/// The PTX that the simulator runs for `source`, and the symbol of each of `names`.
///
/// # Errors
/// Why there is no NVRTC, or its messages.
pub fn to_ptx(source: &str, names: &[String]) -> Result<(String, Vec<String>), String> {
    let additions = Additions {
        names,
        ..Additions::default()
    };
    let compiled = Program::new(source).compile(Compiler::any()?, Target::SIMULATED, additions);
    let compiled = compiled.map_err(|refusal| refusal.message)?;
    Ok((compiled.text(), compiled.symbols))
}

impl Program {
    /// Reads some source.
    pub fn new(source: &str) -> Self {
        let source = source.trim_start_matches('\u{feff}');
        let kernels = kernels(source);
        let split = host_code::split(source, &kernels);
        Self {
            kernels,
            constants: constants(&split.device_code),
            members: declared::members(&split.device_code),
            host_note: split.note,
            device_code: split.device_code,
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
        let mut mends = Mends::default();
        loop {
            let included = includes::resolve(&self.with_new_names(&mends.renamed), compiler);
            let result = mends.compile(&included, compiler, target, additions);
            let as_written = |log: &str| log.replace(RENAMED, "");
            match result {
                Ok(compiled) => {
                    let log = log::warnings(&as_written(&compiled.log), &included.notes);
                    return Ok(Compiled { log, ..compiled });
                }
                Err(log) if mends.add_for(&log, &self.kernels) => {}
                Err(log) => return Err(log::refusal(&as_written(&log), &included, &self.kernels)),
            }
        }
    }

    fn with_new_names(&self, kernels: &[&Declared]) -> String {
        let spellings = kernels.iter().flat_map(|kernel| &kernel.spellings);
        let mut starts: Vec<usize> = spellings.map(|spelling| spelling.start).collect();
        starts.sort();
        let mut source = self.device_code.clone();
        for start in starts.into_iter().rev() {
            source.insert_str(start, RENAMED);
        }
        source
    }
}

/// What a program needs beyond its own text, as failed attempts have shown.
#[derive(Default)]
struct Mends<'a> {
    has_overloads: bool,
    /// Kernels with names such as `exp` or `max`, which would otherwise be ambiguous.
    renamed: Vec<&'a Declared>,
}

impl<'a> Mends<'a> {
    /// Returns whether the log calls for anything new.
    fn add_for(&mut self, log: &str, kernels: &'a [Declared]) -> bool {
        let before = self.renamed.len();
        for kernel in kernels {
            if log::is_name_taken(log, &kernel.name) && !self.renamed.contains(&kernel) {
                self.renamed.push(kernel);
            }
        }
        if self.renamed.len() > before {
            return true;
        }
        let lacks_overloads = !self.has_overloads && prelude::overloads_may_mend(log);
        self.has_overloads |= lacks_overloads;
        lacks_overloads
    }

    fn compile(
        &self,
        included: &Included,
        compiler: &Compiler,
        target: Target,
        additions: Additions,
    ) -> Result<Compiled, String> {
        let mut names = additions.names.to_vec();
        let mut after = additions.after.to_owned();
        for name in &mut names {
            let new_name = self.new_name(name);
            after = after.replace(&format!("(&{name})"), &format!("(&{new_name})"));
            *name = new_name;
        }
        let overloads = if self.has_overloads {
            prelude::OVERLOADS
        } else {
            ""
        };
        let additions = Additions {
            after: &after,
            ..additions
        };
        let source = whole_source(included, overloads, additions);
        compiler.compile(&source, &names, target, &OPTIONS)
    }

    /// An expression such as `space::f<float>`, with the name that its kernel now has.
    fn new_name(&self, expression: &str) -> String {
        let path = expression.split('<').next().unwrap_or_default().trim_end();
        let mut expression = expression.to_owned();
        if let Some(kernel) = self.renamed.iter().find(|kernel| kernel.path == path) {
            expression.insert_str(path.len() - kernel.name.len(), RENAMED);
        }
        expression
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
