//! Gathers the functions and variables that a kernel uses into one program.

use super::decode::Decoder;
use super::{Fixed, Program, Routine, SharedArray, intent, layout};
use crate::ptx::{Lines, SourceLine, StateSpace, Tree, Variable};
use crate::registers::Register;
use crate::{Error, address};
use rustc_hash::{FxHashMap, FxHashSet};

/// The names that a module defines.
pub struct Symbols<'a> {
    pub tree: &'a Tree<'a>,
    pub lines: &'a Lines,
    functions: FxHashMap<&'a str, usize>,
    variables: FxHashMap<&'a str, usize>,
}

impl<'a> Symbols<'a> {
    pub fn new(tree: &'a Tree<'a>, lines: &'a Lines) -> Self {
        let functions = tree.functions.iter().map(|function| function.name);
        let variables = tree.variables.iter().map(|variable| variable.name);
        Self {
            tree,
            lines,
            functions: functions.zip(0..).collect(),
            variables: variables.zip(0..).collect(),
        }
    }

    /// The address of a function, or of a variable in global or constant memory.
    pub fn address(&self, name: &str) -> Option<u64> {
        if let Some(&function) = self.functions.get(name) {
            return Some(address::start(address::FUNCTIONS) + function as u64);
        }
        let &index = self.variables.get(name)?;
        let is_defined = !self.tree.variables[index].is_extern;
        is_defined.then(|| address::start(address::FIRST_VARIABLE + index as u64))
    }

    pub fn variable(&self, name: &str) -> Option<&Variable<'a>> {
        Some(&self.tree.variables[*self.variables.get(name)?])
    }

    pub fn link(&self, kernel: usize) -> Result<Program, Error> {
        let mut linker = Linker {
            symbols: self,
            program: Program::default(),
            first_calls: Vec::new(),
            fixed: FxHashMap::default(),
            shared: FxHashMap::default(),
            visited: FxHashSet::default(),
        };
        linker.program.max_threads = self.tree.functions[kernel].max_threads;
        linker.add_routine(kernel, SourceLine::default());
        // Decoding a routine may add more.
        let mut next = 0;
        while next < linker.program.routines.len() {
            let (mut body, mut routine) = Decoder::decode(&mut linker, next)?;
            intent::mark(&mut body);
            let program = &mut linker.program;
            routine.entry = program.instructions.len();
            program
                .instructions
                .extend(layout::arrange(body, routine.entry));
            program.routines[next] = routine;
            next += 1;
        }
        let mut program = linker.program;
        for array in program
            .shared
            .iter_mut()
            .filter(|array| array.bytes.is_none())
        {
            array.offset = program.static_shared_bytes.next_multiple_of(16);
        }
        Ok(program)
    }
}

pub struct Linker<'a> {
    pub symbols: &'a Symbols<'a>,
    pub program: Program,
    /// For each routine, the line that stands in where it has none of the user's.
    pub first_calls: Vec<SourceLine>,
    fixed: FxHashMap<(Fixed, bool), Register>,
    /// Indices of shared arrays, by where they are declared. All `extern` arrays are one: `None`.
    shared: FxHashMap<Option<*const Variable<'a>>, usize>,
    /// The variables whose initial pointers have been followed.
    visited: FxHashSet<usize>,
}

impl<'a> Linker<'a> {
    /// The index of a function's routine.
    pub fn routine(&mut self, name: &str, caller: SourceLine) -> Option<usize> {
        let &function = self.symbols.functions.get(name)?;
        if self.symbols.tree.functions[function].is_kernel {
            return None;
        }
        let known = self
            .program
            .routines
            .iter()
            .position(|routine| routine.function == function);
        Some(known.unwrap_or_else(|| self.add_routine(function, caller)))
    }

    fn add_routine(&mut self, function: usize, caller: SourceLine) -> usize {
        self.program.routines.push(Routine {
            function,
            ..Routine::default()
        });
        self.first_calls.push(caller);
        self.program.routines.len() - 1
    }

    /// The address of one of the module's names, in its own state space. Functions that can be
    /// reached through it join the program.
    pub fn address(&mut self, name: &str, user: SourceLine) -> Option<u64> {
        let symbols = self.symbols;
        let Some(&index) = symbols.variables.get(name) else {
            self.routine(name, user)?;
            return symbols.address(name);
        };
        let variable = &symbols.tree.variables[index];
        if variable.space == StateSpace::Shared {
            return self.shared_address(variable);
        }
        if self.visited.insert(index) {
            for pointer in &variable.pointers {
                self.address(pointer.target, user);
            }
        }
        symbols.address(name)
    }

    pub fn shared_address(&mut self, variable: &Variable<'a>) -> Option<u64> {
        let program = &mut self.program;
        let key = (!variable.is_extern).then_some(std::ptr::from_ref(variable));
        let index = *self.shared.entry(key).or_insert_with(|| {
            let offset = program.static_shared_bytes.next_multiple_of(variable.align);
            let bytes = key.map(|_| variable.bytes);
            if let Some(bytes) = bytes {
                program.static_shared_bytes = offset + bytes;
            }
            program.shared.push(SharedArray {
                name: variable.name.into(),
                bytes,
                offset,
            });
            program.shared.len() - 1
        });
        (index < address::MAX_SHARED_ARRAYS).then(|| address::shared_start(index).into())
    }

    pub fn fixed(&mut self, value: Fixed, is_wide: bool) -> Register {
        let program = &mut self.program;
        *self.fixed.entry((value, is_wide)).or_insert_with(|| {
            let register = program.registers.allocate(is_wide);
            program.fixed.push((register, value));
            register
        })
    }

    pub fn is_fixed(&self, register: Register) -> bool {
        self.program
            .fixed
            .iter()
            .any(|&(fixed, _)| fixed == register)
    }
}
