//! Finds the user's line behind each `.loc`, through any headers that were inlined there.

use super::{Position, Tree};
use crate::Location;
use rustc_hash::{FxHashMap, FxHashSet};

/// A line, with its file as a number. Line 0 means that the PTX names no line of the user's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLine {
    file: u32,
    line: u32,
}

impl SourceLine {
    pub fn is_known(self) -> bool {
        self.line > 0
    }
}

pub struct Lines {
    files: FxHashMap<u32, String>,
    /// For each mark, the user's line, and whether the code itself is in a header.
    marks: Vec<(SourceLine, bool)>,
}

impl Lines {
    /// Without `is_users_file`, the user's files are those in which kernels begin.
    pub fn new(tree: &Tree, is_users_file: Option<&dyn Fn(&str) -> bool>) -> Self {
        let functions = || tree.marks.chunk_by(|a, b| a.function == b.function);
        let users: FxHashSet<u32> = match is_users_file {
            Some(test) => {
                let files = tree.files.iter().filter(|(_, name)| test(name));
                files.map(|(&number, _)| number).collect()
            }
            None => functions()
                .filter(|marks| tree.functions[marks[0].function].is_kernel)
                .map(|marks| marks[0].position[0])
                .collect(),
        };
        let own_line = |[file, line, _]: Position| {
            (users.contains(&file) && line > 0).then_some(SourceLine { file, line })
        };
        let mut marks = Vec::new();
        for function in functions() {
            let mut callers = FxHashMap::default();
            let mut latest = SourceLine::default();
            for mark in function {
                let caller = mark
                    .inlined_at
                    .and_then(|at| own_line(at).or(callers.get(&at).copied()));
                latest = own_line(mark.position).or(caller).unwrap_or(latest);
                callers.insert(mark.position, latest);
                marks.push((latest, !users.contains(&mark.position[0])));
            }
        }
        Self {
            files: tree.files.clone(),
            marks,
        }
    }

    pub fn line(&self, mark: Option<usize>) -> SourceLine {
        mark.map(|mark| self.marks[mark].0).unwrap_or_default()
    }

    pub fn is_in_header(&self, mark: Option<usize>) -> bool {
        mark.is_some_and(|mark| self.marks[mark].1)
    }

    pub fn location(&self, line: SourceLine) -> Location {
        let file = self.files.get(&line.file).filter(|_| line.is_known());
        Location {
            file: file.cloned().unwrap_or_default(),
            line: line.line,
        }
    }
}
