//! Kernels that users write in CUDA C. They run on a GPU, or emulated on the CPU.

mod arguments;
mod build;
pub(crate) mod emulator;
mod guarded;
mod signature;

pub use arguments::{Argument, Arguments};

use crate::cuda::module::Launch;
use crate::cuda_source::Declared;
use crate::{Array, Device, Error, Int, Ints, Operand, default_device, shape, text};
use arguments::Given;
use build::Source;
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
    /// Compiles CUDA C for the default device. `name` is a kernel's name, with its template arguments if it has any.
    ///
    /// # Errors
    /// The compiler's messages, by line.
    pub fn compile(source: &str, name: &str) -> Result<Kernel, Error> {
        let kernel = Kernel {
            source: Arc::new(Source::new(source)),
            name: name.trim().into(),
            shared: 0,
        };
        kernel.source.build(
            (!kernel.lacks_template_arguments()).then_some(&kernel.name),
            default_device(),
        )?;
        Ok(kernel)
    }

    /// Another kernel of the same source, which shares its constants.
    pub fn sibling(&self, name: &str) -> Kernel {
        Kernel {
            source: Arc::clone(&self.source),
            name: name.into(),
            shared: 0,
        }
    }

    /// This template with arguments, as in `sum.template("float, 256")`. A template with one type
    /// parameter needs none: `launch` takes the type of the first array.
    pub fn template(&self, arguments: &str) -> Kernel {
        Kernel {
            name: format!("{}<{arguments}>", self.plain_name()),
            ..self.clone()
        }
    }

    /// This kernel with so many bytes of dynamic shared memory (`extern __shared__`) for each block.
    #[track_caller]
    pub fn shared(&self, bytes: impl Int) -> Kernel {
        Kernel {
            shared: shape::length("shared", bytes),
            ..self.clone()
        }
    }

    /// Sets a `__constant__` variable of the source, for this and its other kernels. Values are converted to its type.
    ///
    /// # Panics
    /// If there is no such variable, or it is too small.
    #[track_caller]
    pub fn set_constant(&self, name: &str, values: impl Into<Operand>) {
        let values = match values.into().0 {
            crate::array::Value::Node(node) => Array::hold(node).to(Device::Cpu),
            crate::array::Value::Scalar(value) => {
                Array::filled(&[], value, value.dtype(), Device::Cpu)
            }
        };
        if let Err(error) = self.source.set_constant(name, &values, default_device()) {
            panic!("set_constant: {error}");
        }
    }

    /// Runs the kernel on its arrays' device. `grid` and `block` are a number, or a tuple of up to three.
    ///
    /// Numbers are converted to their parameters' types, and views are made contiguous.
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
        let arguments = arguments
            .list()
            .into_iter()
            .map(|argument| argument.0)
            .collect();
        // SAFETY: as the caller promises.
        if let Err(error) = unsafe { self.try_launch(&grid.values(), &block.values(), arguments) } {
            panic!("launch of {}: {error}", self.name);
        }
    }

    unsafe fn try_launch(
        &self,
        grid: &[i128],
        block: &[i128],
        mut arguments: Vec<Given>,
    ) -> Result<(), String> {
        let first = arguments.iter().find_map(Given::array);
        let device = first.map_or_else(default_device, Array::device);
        if let Some(other) = arguments
            .iter()
            .filter_map(Given::array)
            .find(|array| array.device() != device)
        {
            return Err(format!(
                "the arrays are on different devices, {device} and {}; move one with .to(device)",
                other.device()
            ));
        }
        let name = self.full_name(first)?;
        let (build, index) = self
            .source
            .build(Some(&name), device)
            .map_err(|error| error.0)?;

        let signature = &build.signatures[index];
        let written = self
            .declared()
            .map_or(&[][..], |declared| &declared.parameters);
        if arguments.len() != signature.count as usize {
            return Err(format!(
                "it takes {} ({}), and got {}",
                text::count(signature.count as usize, "argument"),
                written.join(", "),
                arguments.len()
            ));
        }
        let checked =
            arguments
                .iter()
                .zip(signature.codes)
                .enumerate()
                .map(|(i, (given, code))| {
                    signature::check(code, given)
                        .map_err(|problem| format!("{} {problem}", parameter(written, i)))
                });
        let mut values = checked.collect::<Result<Vec<_>, _>>()?;
        let limits = build.limits(index);
        let (grid, block) = (
            extent("grid", grid, limits.grid)?,
            extent("block", block, limits.block)?,
        );
        let threads = block.iter().product::<u32>() as usize;
        if threads > limits.threads {
            return Err(format!(
                "a block of {threads} threads is over the limit of {} for this kernel on this device; use more blocks",
                limits.threads
            ));
        }
        if self.shared > limits.shared {
            return Err(format!(
                "{} bytes of dynamic shared memory are over the limit of {} for this kernel on this device",
                self.shared, limits.shared
            ));
        }

        // Writable arrays come first, because that may move others that share their buffers.
        for (argument, value) in arguments.iter_mut().zip(&mut values) {
            if let Given::Written(array) = argument {
                value[0] = array.writable() as u64;
            }
        }
        for (argument, value) in arguments.iter_mut().zip(&mut values) {
            if let Given::Read(array) = argument {
                // CUDA code may assume the alignment of a fresh allocation.
                *array = if array.address() % 16 == 0 {
                    array.contiguous()
                } else {
                    array.copy()
                };
                value[0] = array.address() as u64;
            }
        }
        let bytes = arguments
            .iter()
            .filter_map(Given::array)
            .map(Array::nbytes)
            .sum();
        let launch = Launch {
            grid,
            block,
            shared: self.shared,
            cost: usize::max(bytes, 1 << 28),
        };
        // SAFETY: the values match the signature, and the caller vouches for the kernel.
        crate::activity::launch(device, &|| self.name.clone(), bytes, || unsafe {
            build.launch(index, launch, &arguments, &mut values, &|i| {
                parameter(written, i)
            })
        })
    }

    fn plain_name(&self) -> &str {
        self.name.split('<').next().unwrap_or_default().trim()
    }

    fn declared(&self) -> Option<&Declared> {
        self.source
            .kernels
            .iter()
            .find(|declared| declared.path == self.plain_name())
    }

    fn lacks_template_arguments(&self) -> bool {
        !self.name.contains('<')
            && self
                .declared()
                .is_some_and(|declared| declared.template.is_some())
    }

    fn full_name(&self, first_array: Option<&Array>) -> Result<String, String> {
        let Some(parameters) = self
            .declared()
            .and_then(|declared| declared.template.as_ref())
            .filter(|_| self.lacks_template_arguments())
        else {
            return Ok(self.name.clone());
        };
        let is_type =
            |parameter: &str| parameter.starts_with("typename") || parameter.starts_with("class");
        match (&parameters[..], first_array) {
            ([only, rest @ ..], Some(array))
                if is_type(only) && rest.iter().all(|parameter| parameter.contains('=')) =>
            {
                const C_TYPES: [&str; 10] = [
                    "bool",
                    "unsigned char",
                    "int",
                    "unsigned",
                    "long long",
                    "unsigned long long",
                    "float",
                    "double",
                    "float2",
                    "double2",
                ];
                Ok(format!(
                    "{}<{}>",
                    self.name,
                    C_TYPES[array.dtype() as usize]
                ))
            }
            _ => Err(format!(
                "it is a template of <{}>; give the arguments first, as in .template(\"float, 256\")",
                parameters.join(", ")
            )),
        }
    }
}

fn parameter(written: &[String], index: usize) -> String {
    format!(
        "parameter {}{}",
        index + 1,
        written
            .get(index)
            .map_or(String::new(), |text| format!(" ({text})"))
    )
}

fn extent(what: &str, given: &[i128], most: [u32; 3]) -> Result<[u32; 3], String> {
    let sizes = std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(1));
    if !(1..=3).contains(&given.len())
        || sizes
            .iter()
            .zip(most)
            .any(|(size, most)| !(1..=most.into()).contains(size))
    {
        return Err(format!(
            "the {what} {given:?} is outside the limits: one to three sizes, from 1 up to {most:?}"
        ));
    }
    Ok(sizes.map(|size: i128| size as u32))
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parameters = self
            .declared()
            .map(|declared| declared.parameters.join(", "))
            .unwrap_or_default();
        write!(
            f,
            "Kernel {}({parameters}){}",
            self.name,
            if default_device() == Device::Cpu {
                ", emulated on the CPU"
            } else {
                ""
            }
        )
    }
}
