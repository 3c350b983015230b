//! Applies an `#[elementwise]` function to arrays and numbers, which broadcast.

use super::definition::{Definition, dtype_of, dtype_of_one};
use super::fault;
use super::program::Program;
use crate::array::{Array, Operand};
use crate::core::backend::Backend;
use crate::core::device::Device;
use crate::core::dtype::{DType, Kind};
use crate::core::layout::Layout;
use crate::core::plan::Access;
use crate::core::scalar::{Raw, Scalar};
use crate::core::shape::{self, Dims};
use crate::core::trace::{self, Manner};
use crate::core::view::View;
use crate::core::{activity, compute};
use crate::cpu::{self, Cpu};
use crate::cuda::LaunchConfig;
use crate::custom::build::{Build, Code};
use crate::custom::signature::Known;
use crate::custom::simulated::Simulated;
use crate::custom::{launch, packing};
use crate::gpu::interface::WALKED_AXES;
use crate::gpu::{Input, Job, Results};
use crate::{devices, graph};
use cuprite_doctor::wire::ENTRY_FUNCTION;
use cuprite_simulator::{Buffer, Launch};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

/// The threads of a block, unless the function needs so many registers that fewer fit.
const THREADS: usize = 256;

thread_local!(static IS_SIMULATING: Cell<bool> = const { Cell::new(false) });

/// One argument, in its parameter's type.
#[derive(Clone)]
enum Source {
    Array(View),
    Number(Raw, DType),
}

/// A call, with neighbouring axes merged where every array allows it.
struct Call {
    shape: Dims,
    /// The arrays among them have that shape.
    inputs: Vec<Source>,
    outputs: Vec<View>,
}

/// What the function that an `#[elementwise]` one becomes calls.
///
/// # Safety
/// The definition must be one that the notebook wrote for a function that returns `R`.
#[track_caller]
pub unsafe fn elementwise<R: Results>(
    definition: &Definition,
    operands: &[Operand],
) -> R::Each<Array> {
    // SAFETY: as the caller promises.
    let mut results = unsafe { results(definition, operands, R::NAMES) }.into_iter();
    R::each(|| results.next().expect("there is one for each name"))
}

/// Has elementwise functions run a GPU's code in the simulator, to test that with no GPU.
pub fn in_simulator<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_SIMULATING.set(self.0);
        }
    }
    let _restore = Restore(IS_SIMULATING.replace(true));
    work()
}

/// # Safety
/// `names` must be the types of the function's results.
#[track_caller]
unsafe fn results(definition: &Definition, operands: &[Operand], names: &[&str]) -> Vec<Array> {
    let name = definition.name;
    let program = Program::of(definition);
    let operands: Vec<_> = operands.iter().cloned().map(Operand::into_array).collect();
    let arrays: Vec<&Array> = operands.iter().flatten().collect();
    let device = or_fail(name, launch::common_device(&arrays));
    let mut shape = Dims::new();
    for array in arrays {
        shape = shape::broadcast(name, &shape, array.dims());
        // Integers have no slope to lose.
        if names
            .iter()
            .any(|&number| dtype_of(number).kind() >= Kind::Float)
        {
            array.check_untaped(name);
        }
    }
    let size = shape::checked_size(name, &shape);
    let mut inputs = Vec::new();
    for (index, operand) in operands.into_iter().enumerate() {
        let described = |problem| {
            let parameter = packing::describe(&program.parameters, index);
            format!("{parameter} {problem}")
        };
        let (_, (_, number)) = definition.parameters[index];
        inputs.push(or_fail(name, source(operand, number).map_err(described)));
    }

    let backend = devices::backend(device);
    let dtypes: Vec<DType> = names.iter().map(|name| dtype_of(name)).collect();
    graph::make_room(size * dtypes.iter().map(|dtype| dtype.itemsize()).sum::<usize>());
    if device != Device::Cpu {
        or_fail(name, program.build_for(device));
    }
    let manner = Manner {
        name,
        only_queues: !program.prints.load(Relaxed),
        has_effects: program.prints.load(Relaxed),
    };
    let reads: Vec<View> = inputs.iter().filter_map(Source::view).cloned().collect();
    let numbers: Vec<_> = inputs.into_iter().map(Source::into_number).collect();
    let outputs = trace::step(backend, manner, &reads, Vec::new(), move |reads, _| {
        let outputs = dtypes
            .iter()
            .map(|&dtype| backend.allocate(&shape, dtype))
            .collect();
        if size == 0 {
            return Ok(outputs);
        }
        let mut reads = reads.iter().cloned().map(Source::Array);
        let inputs = numbers
            .iter()
            .filter_map(|number| number.clone().or_else(|| reads.next()));
        let mut call = Call::new(backend, &shape, inputs.collect(), outputs);
        // SAFETY: the call has the function's types, and its outputs are new.
        or_fail(name, unsafe { call.run(&program, backend) });
        Ok(call.outputs)
    });
    let outputs = outputs.expect("a call fails only by a panic");
    let array = |view| Array {
        node: graph::Handle::from_view(view),
    };
    outputs.into_iter().map(array).collect()
}

#[track_caller]
fn or_fail<T>(name: &str, result: Result<T, String>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{name}: {error}"),
    }
}

/// An array is converted within its kind or to a wider one, as NumPy's `same_kind` allows.
#[track_caller]
fn source(operand: Result<Array, Scalar>, number: &str) -> Result<Source, String> {
    let wanted = dtype_of(number);
    match operand {
        Ok(array) if array.dtype().kind() > wanted.kind() => Err(format!(
            "cannot hold {} data; convert the array with .astype({wanted})",
            array.dtype()
        )),
        Ok(array) => Ok(Source::Array(graph::view(&array.astype(wanted).node))),
        Err(value) => {
            let raw = packing::number(Some(Known::Element(dtype_of_one(number))), value)?;
            Ok(Source::Number(raw, wanted))
        }
    }
}

impl Source {
    fn view(&self) -> Option<&View> {
        match self {
            Self::Array(view) => Some(view),
            Self::Number(..) => None,
        }
    }

    fn into_number(self) -> Option<Self> {
        self.view().is_none().then_some(self)
    }

    fn change_view(&mut self, change: impl Fn(&View) -> View) {
        if let Self::Array(view) = self {
            *view = change(view);
        }
    }
}

impl Call {
    fn new(
        backend: &dyn Backend,
        shape: &[usize],
        mut inputs: Vec<Source>,
        outputs: Vec<View>,
    ) -> Self {
        for input in &mut inputs {
            input.change_view(|view| view.with_layout(view.layout().broadcast_to(shape)));
        }
        let mut axes = merged_axes(shape, &inputs);
        if axes.len() > WALKED_AXES {
            for input in &mut inputs {
                input.change_view(|view| compute::contiguous(backend, view));
            }
            axes = merged_axes(shape, &inputs);
        }
        let shape: Dims = axes.iter().map(|(size, _)| *size).collect();
        let merged = |layout: &Layout| {
            let stride =
                |(_, axis): &(usize, Option<usize>)| axis.map_or(0, |at| layout.strides[at]);
            Layout {
                shape: shape.clone(),
                strides: axes.iter().map(stride).collect(),
                offset: layout.offset,
            }
        };
        for input in &mut inputs {
            input.change_view(|view| view.with_layout(merged(view.layout())));
        }
        Self {
            shape,
            inputs,
            outputs,
        }
    }

    fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// # Safety
    /// The call must have the program's types, and nothing else may hold its outputs.
    #[track_caller]
    unsafe fn run(&mut self, program: &Program, backend: &dyn Backend) -> Result<(), String> {
        let views = self.inputs.iter().filter_map(Source::view);
        let bytes = views.chain(&self.outputs).map(View::footprint).sum();
        let name = || program.definition.name.to_owned();
        let device = backend.device();
        if device == Device::Cpu && !IS_SIMULATING.get() {
            let function = program.native()?;
            let launch = activity::start_launch(backend);
            // SAFETY: as the caller promises.
            unsafe { self.run_natively(function) };
            launch.finish(&name, bytes);
            return Ok(());
        }
        let build = program.build_for(device)?;
        let threads = THREADS.min(build.limits(0).threads);
        let config = LaunchConfig::new(self.size().div_ceil(threads), threads);
        let Code::Gpu {
            module, functions, ..
        } = &build.code
        else {
            return self.simulate(program, &build, config);
        };
        // SAFETY: the call holds the buffers until the kernel is queued.
        let mut parameters = self.parameters(&mut |view| unsafe { view.start().address() });
        let pointers = parameters.iter_mut().map(|bytes| bytes.as_mut_ptr().cast());
        let launch = activity::start_launch(backend);
        // SAFETY: as the caller promises.
        unsafe { functions[0].launch(config, &mut pointers.collect::<Vec<_>>()) };
        launch.finish(&name, bytes);
        program.after_launch(module);
        Ok(())
    }

    /// # Safety
    /// As for [`run`](Self::run).
    unsafe fn run_natively(&self, function: cpu::native::Loop) {
        let access = |input: &Source| match input {
            Source::Array(view) => Access::of(view),
            Source::Number(raw, dtype) => {
                let mut one = Cpu.allocate(&[], *dtype);
                // SAFETY: the bytes are those of a number of that dtype.
                unsafe { Cpu.upload(&bytemuck::bytes_of(raw)[..dtype.itemsize()], one.as_mut()) };
                Access::of(&one.with_layout(one.layout().broadcast_to(&self.shape)))
            }
        };
        let inputs: Vec<Access> = self.inputs.iter().map(access).collect();
        let outputs: Vec<Access> = self.outputs.iter().map(Access::of).collect();
        // SAFETY: as the caller promises.
        unsafe { cpu::native::map(function, &self.shape, &inputs, &outputs) }
    }

    /// The bytes of the entry's parameters: the job, each input, and the list of outputs.
    fn parameters(&self, address: &mut dyn FnMut(&View) -> u64) -> Vec<Vec<u8>> {
        let job = Job {
            size: self.size(),
            shape: innermost_first(&self.shape),
        };
        let mut parameters = vec![bytes_of(&job)];
        for input in &self.inputs {
            parameters.push(bytes_of(&match input {
                Source::Array(view) => Input {
                    start: std::ptr::without_provenance(address(view) as usize),
                    strides: innermost_first(&view.layout().strides),
                    number: Raw::default(),
                },
                Source::Number(raw, _) => Input {
                    start: std::ptr::null(),
                    strides: Default::default(),
                    number: *raw,
                },
            }));
        }
        let outputs = self
            .outputs
            .iter()
            .flat_map(|view| address(view).to_le_bytes());
        parameters.push(outputs.collect());
        parameters
    }

    fn simulate(
        &mut self,
        program: &Program,
        build: &Build,
        config: LaunchConfig,
    ) -> Result<(), String> {
        let mut launch = Launch::new(ENTRY_FUNCTION, config.grid, config.block);
        let mut count = 0;
        launch.parameters = self.parameters(&mut |view| {
            count += 1;
            Buffer::address(count - 1)
                + view.layout().offset as u64 * view.dtype().itemsize() as u64
        });
        let whole = |view: &View| {
            let length = view.buffer().capacity() / view.dtype().itemsize();
            view.with_layout(Layout::row_major(&[length]))
        };
        let inputs: Vec<View> = self
            .inputs
            .iter()
            .filter_map(Source::view)
            .map(whole)
            .collect();
        for view in &inputs {
            let itemsize = view.dtype().itemsize();
            let buffer = Buffer::read_only("an input", itemsize, view.as_bytes());
            launch.buffers.push(buffer);
        }
        for view in &mut self.outputs {
            let itemsize = view.dtype().itemsize();
            // SAFETY: the function writes only numbers of the view's type.
            let buffer =
                Buffer::writable("a result", itemsize, unsafe { view.as_mut().into_bytes() });
            launch.buffers.push(buffer);
        }
        let ran = program.run_simulated(&Simulated::of(build).module, launch);
        let (report, failure) = ran.map_err(|error| error.to_string())?;
        print!("{}", report.printed);
        let failure = failure.map(|failure| fault::finding(&failure, &program.definition));
        match failure.as_ref().or(report.findings.first()) {
            Some(finding) => Err(finding.to_string()),
            None => Ok(()),
        }
    }
}

/// The size of each merged axis, and the innermost of the axes in it. There is at least one.
fn merged_axes(shape: &[usize], inputs: &[Source]) -> Vec<(usize, Option<usize>)> {
    let mut axes = vec![(1, None)];
    for axis in (0..shape.len()).filter(|&axis| shape[axis] > 1) {
        let (size, inner): &mut (usize, Option<usize>) = axes.last_mut().expect("there is one");
        let continues = |view: &View| {
            let strides = &view.layout().strides;
            inner.is_none_or(|outer| strides[outer] == strides[axis] * shape[axis] as isize)
        };
        if inputs.iter().filter_map(Source::view).all(continues) {
            *size *= shape[axis];
            *inner = Some(axis);
        } else {
            axes.push((shape[axis], Some(axis)));
        }
    }
    axes
}

fn innermost_first<T: Copy + Default>(values: &[T]) -> [T; WALKED_AXES] {
    let mut values = values.iter().rev().copied();
    std::array::from_fn(|_| values.next().unwrap_or_default())
}

/// For the structs of `gpu/interface.rs` that hold only words.
fn bytes_of<T>(words: &T) -> Vec<u8> {
    // SAFETY: they have no padding.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(words).cast(), size_of::<T>()) }.into()
}
