//! A loaded PTX module: its kernels, its variables, and the way to launch.

use crate::program::{Program, Symbols};
use crate::ptx::{self, Lines, StateSpace};
use crate::{Buffer, Bytes, Error, Launch, Report, run};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The most that a kernel may declare with `__shared__`, on any card.
const MAX_STATIC_SHARED_BYTES: usize = 48 << 10;

/// Kernels, with `__device__` and `__constant__` variables that last from launch to launch.
///
/// A clone has its own copy of the variables.
///
/// ```
/// use cuprite_simulator::{Buffer, Launch, Module};
///
/// let module = Module::parse(
///     ".version 8.0
///      .entry count(.param .u64 total) {
///          .reg .u64 %address;
///          ld.param.u64 %address, [total];
///          red.global.add.u32 [%address], 1;
///      }",
/// )?;
/// let mut total = [0; 4];
/// let launch = Launch::new("count", [3, 1, 1], [40, 1, 1]);
/// let report = module.run(launch.array(Buffer::writable("total", 4, &mut total)))?;
/// assert!(report.findings.is_empty());
/// assert_eq!(u32::from_le_bytes(total), 120);
/// # Ok::<(), cuprite_simulator::Error>(())
/// ```
pub struct Module {
    code: Arc<Code>,
    variables: Mutex<Vec<Variable>>,
}

struct Code {
    kernels: Vec<Kernel>,
    /// For each kernel.
    programs: Vec<Result<Program, Error>>,
    lines: Lines,
}

#[derive(Clone)]
struct Variable {
    name: String,
    element_bytes: usize,
    is_constant: bool,
    bytes: Vec<u8>,
}

/// What a launch needs to know of a kernel.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub static_shared_bytes: usize,
    /// Whether it has an `extern __shared__` array.
    pub uses_dynamic_shared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub bytes: usize,
    pub align: usize,
}

impl Module {
    /// Reads PTX. Reports name lines of the files in which its kernels begin.
    ///
    /// A kernel that the simulator cannot run is refused only when it is checked or launched.
    pub fn parse(ptx: &str) -> Result<Self, Error> {
        Self::load(ptx, None)
    }

    /// Like [`parse`](Self::parse), but reports name lines of the files whose paths pass a test.
    pub fn parse_with(ptx: &str, is_users_file: &dyn Fn(&str) -> bool) -> Result<Self, Error> {
        Self::load(ptx, Some(is_users_file))
    }

    fn load(ptx: &str, is_users_file: Option<&dyn Fn(&str) -> bool>) -> Result<Self, Error> {
        let tree = ptx::parse(ptx)?;
        let lines = Lines::new(&tree, is_users_file);
        let symbols = Symbols::new(&tree, &lines);
        let mut kernels = Vec::new();
        let mut programs = Vec::new();
        for (index, function) in tree.functions.iter().enumerate() {
            if function.is_kernel {
                let program = symbols.link(index);
                kernels.push(Kernel::new(function, program.as_ref().ok()));
                programs.push(program);
            }
        }
        let variables = tree
            .variables
            .iter()
            .map(|declared| Variable::new(declared, &symbols));
        let variables = Mutex::new(variables.collect());
        Ok(Self {
            code: Arc::new(Code {
                kernels,
                programs,
                lines,
            }),
            variables,
        })
    }

    pub fn kernels(&self) -> &[Kernel] {
        &self.code.kernels
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels().iter().find(|kernel| kernel.name == name)
    }

    /// Says why a kernel cannot be launched at all, if that is so.
    pub fn check(&self, kernel: &str) -> Result<(), Error> {
        self.program(kernel).map(drop)
    }

    fn program(&self, name: &str) -> Result<&Program, Error> {
        let index = self.kernels().iter().position(|kernel| kernel.name == name);
        let index = index.ok_or_else(|| Error::Launch(format!("there is no kernel `{name}`")))?;
        let program = self.code.programs[index].as_ref().map_err(Clone::clone)?;
        if program.static_shared_bytes > MAX_STATIC_SHARED_BYTES {
            return Err(Error::Launch(format!(
                "the kernel declares {} bytes of shared memory, and a card allows \
                 {MAX_STATIC_SHARED_BYTES}\nhint: only `extern __shared__` memory can be larger",
                program.static_shared_bytes
            )));
        }
        Ok(program)
    }

    /// Runs a launch on all cores. A mistake in the kernel is a finding, not an `Err`.
    pub fn run(&self, launch: Launch<'_>) -> Result<Report, Error> {
        let program = self.program(launch.kernel)?;
        let mut variables = self.variables();
        let variables = variables.iter_mut().map(|variable| Buffer {
            name: variable.name.clone(),
            element_bytes: variable.element_bytes,
            bytes: match variable.is_constant {
                true => Bytes::ReadOnly(&variable.bytes),
                false => Bytes::Writable(&mut variable.bytes),
            },
        });
        run::launch(program, &self.code.lines, launch, variables.collect())
    }

    /// The bytes of a `__device__` or `__constant__` variable, by its name in the PTX.
    pub fn read_variable(&self, name: &str) -> Option<Vec<u8>> {
        let variables = self.variables();
        let variable = variables.iter().find(|variable| variable.name == name)?;
        Some(variable.bytes.clone())
    }

    /// Overwrites the first bytes of a variable.
    pub fn write_variable(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let mut variables = self.variables();
        let variable = variables.iter_mut().find(|variable| variable.name == name);
        let variable =
            variable.ok_or_else(|| Error::Launch(format!("there is no variable `{name}`")))?;
        let room = variable.bytes.len();
        let start = variable.bytes.get_mut(..bytes.len()).ok_or_else(|| {
            Error::Launch(format!("`{name}` holds {room} bytes, not {}", bytes.len()))
        })?;
        start.copy_from_slice(bytes);
        Ok(())
    }

    fn variables(&self) -> MutexGuard<'_, Vec<Variable>> {
        self.variables
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Clone for Module {
    fn clone(&self) -> Self {
        Self {
            code: self.code.clone(),
            variables: Mutex::new(self.variables().clone()),
        }
    }
}

impl Kernel {
    fn new(function: &ptx::Function, program: Option<&Program>) -> Self {
        let parameters = function.variables[..function.parameters].iter();
        let mut shared = program.iter().flat_map(|program| &program.shared);
        Self {
            name: function.name.into(),
            parameters: parameters
                .map(|declared| Parameter {
                    bytes: declared.bytes,
                    align: declared.align,
                })
                .collect(),
            static_shared_bytes: program.map_or(0, |program| program.static_shared_bytes),
            uses_dynamic_shared: shared.any(|array| array.bytes.is_none()),
        }
    }
}

impl Variable {
    fn new(declared: &ptx::Variable, symbols: &Symbols) -> Self {
        let mut bytes = Vec::new();
        if declared.space != StateSpace::Shared {
            bytes = vec![0; declared.bytes];
            bytes[..declared.initial.len()].copy_from_slice(&declared.initial);
            for pointer in &declared.pointers {
                let target = symbols.address(pointer.target).unwrap_or(0);
                let value = target.wrapping_add_signed(pointer.offset) >> pointer.shift;
                bytes[pointer.at.clone()].copy_from_slice(&value.to_le_bytes()[..pointer.at.len()]);
            }
        }
        Self {
            name: declared.name.into(),
            element_bytes: declared.element_bytes,
            is_constant: declared.space == StateSpace::Constant,
            bytes,
        }
    }
}
