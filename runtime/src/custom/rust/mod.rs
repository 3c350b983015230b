//! Kernels and elementwise functions in Rust. A notebook compiles them, and this runs the result.

mod definition;
mod elementwise;
mod fault;
mod kernel;
mod program;
mod ptx;
mod text;

pub use definition::Definition;
pub use elementwise::{elementwise, in_simulator};

use super::analysis::{self, Analysis, AnyKernel, Results};
use super::arguments::{self, Argument, Arguments};
use super::callee::Callee;
use super::launch;
use crate::core::shape::Ints;
use program::Program;
use std::fmt;
use std::sync::Arc;

/// A `#[kernel]` function as it was at one time. `name()` gives it, to keep or to pass on, and
/// [`Launch`] has its methods.
#[derive(Clone)]
pub struct RustKernel(Arc<Program>);

/// The methods of a `#[kernel]` function.
pub trait Launch {
    /// The kernel as it is now.
    ///
    /// ```text
    /// for kernel in [naive.kernel(), tiled.kernel()] { kernel.launch(4, 256, &mut x); }
    /// ```
    fn kernel(&self) -> RustKernel;

    /// Runs the kernel on its arrays' device. `grid` and `block` are a number, or a tuple of up to
    /// three.
    ///
    /// Pass `&mut` an array for a `&mut Global<T>`, an array for a `&[T]`, and a number for a
    /// number. On CPU arrays the kernel is simulated, and its races are named by line.
    ///
    /// ```text
    /// twice.launch(n.div_ceil(256), 256, (&mut out, &x));
    /// ```
    ///
    /// # Panics
    /// If the arguments do not match the parameters, or a thread panics. A GPU reports a thread's
    /// panic when something next waits for it, and at the end of the cell at the latest.
    #[track_caller]
    fn launch<'a>(&self, grid: impl Ints, block: impl Ints, arguments: impl Arguments<'a>) {
        let kernel = self.kernel();
        kernel.launch_list(&grid.values(), &block.values(), arguments.list());
    }

    /// Simulates a launch on copies of the arrays, which may be on a GPU. It counts each line's
    /// sectors, bank conflicts, divergent branches and atomics, and lists the mistakes.
    ///
    /// ```text
    /// let report = twice.analyze(4, 256, (&mut out, &x));
    /// assert!(report.findings.is_empty());
    /// ```
    ///
    /// # Panics
    /// If the arguments do not match the parameters.
    #[track_caller]
    fn analyze<'a>(
        &self,
        grid: impl Ints,
        block: impl Ints,
        arguments: impl Arguments<'a>,
    ) -> Analysis {
        let kernel = self.kernel();
        kernel.analyze_list(&grid.values(), &block.values(), arguments.list())
    }

    /// The PTX that a GPU's driver is given.
    ///
    /// ```text
    /// println!("{}", twice.ptx());
    /// ```
    #[track_caller]
    fn ptx(&self) -> String {
        self.kernel().usual_ptx()
    }
}

#[diagnostic::do_not_recommend]
impl<F: Fn() -> RustKernel> Launch for F {
    fn kernel(&self) -> RustKernel {
        self()
    }
}

impl Launch for RustKernel {
    fn kernel(&self) -> RustKernel {
        self.clone()
    }
}

impl<K: Launch> AnyKernel for K {
    fn run_simulated(
        &self,
        grid: &[i128],
        block: &[i128],
        arguments: Vec<Argument>,
    ) -> Result<Analysis, String> {
        self.kernel().run_and_keep(grid, block, arguments)
    }
}

impl RustKernel {
    /// # Safety
    /// The definition must be one that the notebook wrote for a `#[kernel]`.
    #[doc(hidden)]
    pub unsafe fn new(definition: &Definition) -> Self {
        Self(Program::of(definition))
    }

    #[track_caller]
    fn launch_list(&self, grid: &[i128], block: &[i128], arguments: Vec<Argument>) {
        let arguments = arguments::unwrapped(arguments);
        // SAFETY: the kernel checks each index, and can write only what it takes as `&mut`.
        if let Err(error) = unsafe { launch::launch(&*self.0, grid, block, arguments) } {
            panic!("launch of {}: {error}", self.0.name());
        }
    }

    #[track_caller]
    fn analyze_list(&self, grid: &[i128], block: &[i128], arguments: Vec<Argument>) -> Analysis {
        match analysis::analyze(&*self.0, grid, block, arguments, Results::Dropped) {
            Ok(analysis) => analysis,
            Err(error) => panic!("analysis of {}: {error}", self.0.name()),
        }
    }

    fn run_and_keep(
        &self,
        grid: &[i128],
        block: &[i128],
        arguments: Vec<Argument>,
    ) -> Result<Analysis, String> {
        analysis::analyze(&*self.0, grid, block, arguments, Results::Kept)
    }

    #[track_caller]
    fn usual_ptx(&self) -> String {
        match self.0.usual_ptx() {
            Ok(ptx) => ptx,
            Err(error) => panic!("ptx of {}: {error}", self.0.name()),
        }
    }
}

impl fmt::Debug for RustKernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parameters = self.0.parameters().join(", ");
        write!(f, "Kernel {}({parameters})", self.0.name())
    }
}
