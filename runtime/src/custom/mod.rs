//! Kernels that users write in CUDA C. They run on a GPU, or emulated on the CPU.

mod arguments;
mod build;
pub(crate) mod emulator;
mod guarded;
mod launch;
mod signature;

pub use arguments::{Argument, Arguments};

use crate::array::{Array, Operand};
use crate::core::device::Device;
use crate::core::error::Error;
use crate::core::shape::{self, Int, Ints};
use crate::devices::default_device;
use build::Source;
use cuprite_doctor::cuda_source::Declared;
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
    shared: usize,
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
        let kernel = Kernel {
            source: Arc::new(Source::new(source)),
            name: name.trim().into(),
            shared: 0,
        };
        let name = kernel.open_template().is_none().then_some(&kernel.name);
        kernel.source.build(name, default_device())?;
        Ok(kernel)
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
            shared: 0,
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
            shared: shape::length("shared", bytes),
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
    /// Numbers are converted to their parameters' types, and views are made contiguous.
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
        let arguments = arguments.into_iter().map(|argument| argument.0).collect();
        // SAFETY: as the caller promises.
        if let Err(error) = unsafe { launch::launch(self, grid, block, arguments) } {
            panic!("launch of {}: {error}", self.name);
        }
    }

    fn plain_name(&self) -> &str {
        without_template_arguments(&self.name)
    }

    fn declared(&self) -> Option<&Declared> {
        self.source
            .kernels
            .iter()
            .find(|declared| declared.path == self.plain_name())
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
        let parameters = self
            .declared()
            .map(|declared| declared.parameters.join(", "));
        write!(
            f,
            "Kernel {}({})",
            self.name,
            parameters.unwrap_or_default()
        )?;
        if default_device() == Device::Cpu {
            f.write_str(", emulated on the CPU")?;
        }
        Ok(())
    }
}
