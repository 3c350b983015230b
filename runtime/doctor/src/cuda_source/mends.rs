//! Changes a program as NVRTC's errors call for, so that the next attempt may succeed.

use super::declared::Declared;
use super::host_code::Unmarked;
use super::includes::Included;
use super::{Additions, OPTIONS, Program, log, prelude, tokens, whole_source};
use crate::discovery::nvrtc::{Compiled, Compiler, Target};

/// Starts the new name of a kernel whose own name CUDA or the C library has taken.
const RENAMED: &str = "cuprite_kernel_";

/// What a program needs beyond its own text, as failed attempts have shown.
pub(super) struct Mends<'a> {
    program: &'a Program,
    has_overloads: bool,
    /// Kernels with names such as `exp` or `max`, which would otherwise be ambiguous.
    renamed: Vec<&'a Declared>,
    /// What has proved to be host code, with the error that showed it.
    skipped: Vec<(&'a Unmarked, String)>,
}

impl<'a> Mends<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self {
            program,
            has_overloads: false,
            renamed: Vec::new(),
            skipped: Vec::new(),
        }
    }

    /// Returns whether the log of a failed attempt calls for anything new.
    pub fn add_for(&mut self, log: &str) -> bool {
        self.rename_kernels(log) || self.add_overloads(log) || self.skip_host_code(log)
    }

    fn rename_kernels(&mut self, log: &str) -> bool {
        let before = self.renamed.len();
        for kernel in &self.program.kernels {
            if log::is_name_taken(log, &kernel.name) && !self.renamed.contains(&kernel) {
                self.renamed.push(kernel);
            }
        }
        self.renamed.len() > before
    }

    fn add_overloads(&mut self, log: &str) -> bool {
        let is_needed = !self.has_overloads && prelude::overloads_may_mend(log);
        self.has_overloads |= is_needed;
        is_needed
    }

    fn skip_host_code(&mut self, log: &str) -> bool {
        let before = self.skipped.len();
        for (line, error) in log::errors_by_line(log) {
            // A method is listed before its struct.
            let mut unmarked = self.program.unmarked.iter();
            if let Some(part) = unmarked.find(|part| part.lines.contains(&line))
                && self.skipped.iter().all(|(known, _)| *known != part)
            {
                self.skipped.push((part, error));
            }
        }
        self.skipped.len() > before
    }

    /// The user's source with these mends.
    pub fn source(&self) -> String {
        let skipped = self
            .skipped
            .iter()
            .flat_map(|(part, _)| part.ranges.clone());
        let mut source = tokens::blank(&self.program.device_code, skipped);
        let spellings = self.renamed.iter().flat_map(|kernel| &kernel.spellings);
        let mut starts: Vec<usize> = spellings.map(|spelling| spelling.start).collect();
        starts.sort();
        for start in starts.into_iter().rev() {
            source.insert_str(start, RENAMED);
        }
        source
    }

    /// A note for each part that was skipped.
    pub fn notes(&self) -> Vec<String> {
        let note = |(part, error): &(&Unmarked, String)| {
            format!(
                "line {}: note: {} is skipped as host code, since it does not compile for a GPU: {}",
                part.lines.start(),
                part.names[0],
                log::reason(error)
            )
        };
        self.skipped.iter().map(note).collect()
    }

    /// The log to show for a last failure. If the kernels miss a part that was skipped, it was no
    /// host code, and its own error is the cause.
    pub fn cause(&self, log: &str) -> String {
        let is_missed = |name: &String| log.contains(&format!("\"{name}\""));
        let mut names = self.skipped.iter().flat_map(|(part, _)| &part.names);
        if !names.any(is_missed) {
            return as_written(log);
        }
        let errors = self.skipped.iter().map(|(_, error)| as_written(error));
        errors.collect::<Vec<_>>().join("\n")
    }

    pub fn compile(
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

/// A log with each kernel under its own name.
pub(super) fn as_written(log: &str) -> String {
    log.replace(RENAMED, "")
}
