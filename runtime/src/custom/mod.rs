//! Kernels that users write in CUDA C or in Rust. They run on a GPU, or in the simulator.

mod analysis;
mod arguments;
mod build;
mod callee;
mod cuda_c;
mod launch;
mod on_gpu;
mod packing;
pub(crate) mod rust;
mod signature;
mod simulated;

pub use analysis::{Analysis, AnyKernel};
pub use arguments::{Argument, Arguments, IntoArgument};

use crate::array::{Array, Operand};
use crate::core::device::Device;
use crate::core::error::Error;
use crate::core::shape::{self, Int, Ints};
use crate::devices::default_device;
use analysis::Results;
use build::{Code, Source};
use callee::Callee;
use cuprite_doctor::cuda_source::Declared;
use simulated::Simulated;
use std::fmt;
use std::sync::Arc;

/// A `__global__` function, from a `%%cuda` cell or from [`Kernel::compile`].
///
/// ```
/// # use cuprite::prelude::*;
/// let source = "__global__ void twice(float* x) { x[threadIdx.x] *= 2; }";
/// let twice = Kernel::compile(source, "twice")?;
/// let mut x = ones(8).astype(F32);
/// unsafe { twice.launch(1, 8, (&mut x,)) };
/// assert_eq!(x.sum().item::<f32>(), 16.0);
/// # Ok::<(), cuprite::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Kernel {
    source: Arc<Source>,
    /// A C++ expression such as `f` or `f<float>`.
    name: String,
    /// The bytes of dynamic shared memory, if they were given.
    shared: Option<usize>,
}

impl Kernel {
    /// Compiles CUDA C for the default device. `name` is a kernel's name, with its template
    /// arguments if it has any.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let source = "__global__ void fill(int* x) { x[threadIdx.x] = 7; }";
    /// let fill = Kernel::compile(source, "fill")?;
    /// assert!(format!("{fill:?}").starts_with("Kernel fill(int* x)"));
    /// # Ok::<(), cuprite::Error>(())
    /// ```
    ///
    /// # Errors
    /// The compiler's messages, by line.
    pub fn compile(source: &str, name: &str) -> Result<Kernel, Error> {
        let kernel = Kernel::new(source, name);
        let name = kernel.open_template().is_none().then_some(&kernel.name);
        kernel.source.build(name, default_device())?;
        Ok(kernel)
    }

    /// Compiles a whole cell, and warns of each kernel that the simulator cannot run.
    pub(crate) fn compile_cell(source: &str, first: &str) -> Result<Kernel, Error> {
        let kernel = Kernel::new(source, first);
        let (build, _) = kernel.source.build(None, default_device())?;
        if let Code::Simulated(simulated) = &build.code {
            for (index, name) in build.names().iter().enumerate() {
                if let Some(refusal) = simulated.refusal(index) {
                    eprintln!("warning: {name}: {refusal}");
                }
            }
        }
        Ok(kernel)
    }

    fn new(source: &str, name: &str) -> Kernel {
        Kernel {
            source: Arc::new(Source::new(source)),
            name: name.trim().into(),
            shared: None,
        }
    }

    /// What its source has for the host, and how to launch in Rust what that launches.
    pub(crate) fn host_note(&self) -> Option<&str> {
        self.source.program.host_note.as_deref()
    }

    /// Another kernel of the same source, which shares its constants.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let source = "__global__ void up(int* x) { ++*x; } __global__ void down(int* x) { --*x; }";
    /// let down = Kernel::compile(source, "up")?.sibling("down");
    /// let mut x = array([5]);
    /// unsafe { down.launch(1, 1, &mut x) };
    /// assert_eq!(x.item::<i32>(), 4);
    /// # Ok::<(), cuprite::Error>(())
    /// ```
    pub fn sibling(&self, name: &str) -> Kernel {
        Kernel {
            source: Arc::clone(&self.source),
            name: name.into(),
            shared: None,
        }
    }

    /// This template with arguments, as in `sum.template("float, 256")`. A template with one type
    /// parameter needs none: `launch` takes the type of the first array.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let source = "template <int N> __global__ void fill(int* x) { *x = N; }";
    /// let fill = Kernel::compile(source, "fill")?;
    /// let mut x = array([0]);
    /// unsafe { fill.template("42").launch(1, 1, &mut x) };
    /// assert_eq!(x.item::<i32>(), 42);
    /// # Ok::<(), cuprite::Error>(())
    /// ```
    pub fn template(&self, arguments: &str) -> Kernel {
        Kernel {
            name: format!("{}<{arguments}>", self.plain_name()),
            ..self.clone()
        }
    }

    /// This kernel with so many bytes of dynamic shared memory (`extern __shared__`) for each
    /// block.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let source = "__global__ void copy(int* x) { extern __shared__ int s[]; *s = *x; }";
    /// let copy = Kernel::compile(source, "copy")?;
    /// unsafe { copy.shared(4).launch(1, 1, array([5])) };
    /// # Ok::<(), cuprite::Error>(())
    /// ```
    #[track_caller]
    pub fn shared(&self, bytes: impl Int) -> Kernel {
        Kernel {
            shared: Some(shape::length("shared", bytes)),
            ..self.clone()
        }
    }

    /// Sets a `__constant__` variable of the source, for this and its other kernels. Values are
    /// converted to its type.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let source = "__constant__ int by; __global__ void bump(int* x) { *x += by; }";
    /// let bump = Kernel::compile(source, "bump")?;
    /// bump.set_constant("by", 10);
    /// let mut x = array([5]);
    /// unsafe { bump.launch(1, 1, &mut x) };
    /// assert_eq!(x.item::<i32>(), 15);
    /// # Ok::<(), cuprite::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there is no such variable, or it is too small.
    #[track_caller]
    pub fn set_constant(&self, name: &str, values: impl Into<Operand>) {
        let values = values.into().on_host();
        if let Err(error) = self.source.set_constant(name, &values, default_device()) {
            panic!("set_constant: {error}");
        }
    }

    /// Runs the kernel on its arrays' device. `grid` and `block` are a number, or a tuple of up to
    /// three.
    ///
    /// Numbers are converted to their parameters' types, and views are made contiguous. A struct or
    /// a vector such as `float3` takes a tuple of its members.
    ///
    /// On CPU arrays the kernel is simulated, and its mistakes are named by line.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let mut v = array([1.0, 4.0, 9.0]);
    /// let source = "__global__ void scale(double* x, double by) { x[threadIdx.x] *= by; }";
    /// let scale = Kernel::compile(source, "scale")?;
    /// unsafe { scale.launch(1, 3, (&mut v, 10)) };
    /// assert_eq!(v.to_vec::<f64>(), [10.0, 40.0, 90.0]);
    /// # Ok::<(), cuprite::Error>(())
    /// ```
    ///
    /// # Safety
    /// The kernel must stay within its arrays, and write only those passed as `&mut`.
    ///
    /// # Panics
    /// If the arguments do not match the parameters, or the launch is beyond the card's limits.
    /// In the simulator, also for a stray access or a barrier that only some threads reach.
    #[track_caller]
    pub unsafe fn launch<'a>(
        &self,
        grid: impl Ints,
        block: impl Ints,
        arguments: impl Arguments<'a>,
    ) {
        // SAFETY: as the caller promises.
        unsafe { self.launch_list(&grid.values(), &block.values(), arguments.list()) }
    }

    /// # Safety
    /// As for [`launch`](Self::launch).
    #[track_caller]
    unsafe fn launch_list(&self, grid: &[i128], block: &[i128], arguments: Vec<Argument>) {
        let arguments = arguments::unwrapped(arguments);
        // SAFETY: as the caller promises.
        if let Err(error) = unsafe { launch::launch(self, grid, block, arguments) } {
            panic!("launch of {}: {error}", self.name);
        }
    }

    /// Simulates a launch on copies of the arrays, which may be on a GPU. It counts each line's
    /// sectors, bank conflicts, divergent branches and atomics, and lists the mistakes.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let source = "__global__ void count(int* total) { *total += 1; }";
    /// let count = Kernel::compile(source, "count")?;
    /// let mut total = zeros(1).astype(I32);
    /// let report = count.analyze(2, 32, &mut total);
    /// assert!(report.findings[0].message.contains("race"));
    /// assert_eq!(report.global_load_sectors, 2);
    /// # Ok::<(), cuprite::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the arguments do not match the parameters, or the simulator lacks an instruction.
    #[track_caller]
    pub fn analyze<'a>(
        &self,
        grid: impl Ints,
        block: impl Ints,
        arguments: impl Arguments<'a>,
    ) -> Analysis {
        self.analyze_list(&grid.values(), &block.values(), arguments.list())
    }

    #[track_caller]
    fn analyze_list(&self, grid: &[i128], block: &[i128], arguments: Vec<Argument>) -> Analysis {
        match analysis::analyze(self, grid, block, arguments, Results::Dropped) {
            Ok(analysis) => analysis,
            Err(error) => panic!("analysis of {}: {error}", self.name),
        }
    }

    /// The PTX that the simulator runs, for this kernel and the others that were compiled with it.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let source = "__global__ void fill(int* x) { x[threadIdx.x] = 7; }";
    /// assert!(Kernel::compile(source, "fill")?.ptx().contains("st.global"));
    /// # Ok::<(), cuprite::Error>(())
    /// ```
    ///
    /// # Panics
    /// If it is a template whose arguments have not been given.
    #[track_caller]
    pub fn ptx(&self) -> String {
        let name = self.full_name(None).map_err(Error);
        match name.and_then(|name| self.source.build(Some(&name), Device::Cpu)) {
            Ok((build, _)) => Simulated::of(&build).ptx.clone(),
            Err(error) => panic!("ptx of {}: {error}", self.name),
        }
    }

    fn plain_name(&self) -> &str {
        without_template_arguments(&self.name)
    }

    fn declared(&self) -> Option<&Declared> {
        let mut kernels = self.source.program.kernels.iter();
        kernels.find(|declared| declared.path == self.plain_name())
    }

    /// The parameters of a template whose arguments have not been given.
    fn open_template(&self) -> Option<&[String]> {
        let parameters = self.declared()?.template.as_deref()?;
        (!self.name.contains('<')).then_some(parameters)
    }

    /// The name with any template arguments, of which a single type is that of the first array.
    fn full_name(&self, first_array: Option<&Array>) -> Result<String, String> {
        let Some(parameters) = self.open_template() else {
            return Ok(self.name.clone());
        };
        let is_type = |text: &str| text.starts_with("typename") || text.starts_with("class");
        let has_default = |text: &String| text.contains('=');
        match (parameters, first_array) {
            ([only, rest @ ..], Some(array)) if is_type(only) && rest.iter().all(has_default) => {
                Ok(format!("{}<{}>", self.name, array.dtype().c_types()[0]))
            }
            _ => Err(format!(
                "it is a template of <{}>; give the arguments first, as in .template(\"float, 256\")",
                parameters.join(", ")
            )),
        }
    }
}

fn without_template_arguments(name: &str) -> &str {
    name.split_once('<').map_or(name, |(plain, _)| plain).trim()
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Kernel {}({})", self.name, self.parameters().join(", "))?;
        if default_device() == Device::Cpu {
            f.write_str(", simulated on the CPU")?;
        }
        Ok(())
    }
}
