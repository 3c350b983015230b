//! The CUDA back end: one stream and one pool on each GPU, with kernels that NVRTC compiles.

mod alarm;
mod arguments;
mod blas;
mod codegen;
mod compiled;
mod convolve;
mod copy;
pub(crate) mod disk_cache;
mod dnn;
mod family;
mod ffi;
mod fft;
mod functions;
mod fused;
mod index;
#[cfg(test)]
pub(crate) mod internals;
mod library;
mod matmul;
mod memory;
mod module;
mod pacing;
mod recording;
mod repeats;
mod scan;
mod solver;
mod sort;
mod stream;
mod system;
mod teams;
mod transfer;
mod variant;
mod waiting;

pub(crate) use codegen::{readable_source, typical_source};
pub use dnn::set_cudnn;
pub(crate) use ffi::is_poisoned;
pub(crate) use module::{Function, LaunchConfig, Module};
pub(crate) use system::{NO_GPU, open, opened};

use crate::core::QuickLock;
use crate::core::activity;
use crate::core::backend::{Backend, Mark, Recording};
use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::plan::{Origin, Plan, Reduction};
use crate::core::pool::Pool;
use crate::core::primitive::{
    Conv2d, Decomposition, Failure, Routine, ScatterMode, Side, SortResult, Total, Transform,
    Window,
};
use crate::core::view::{View, ViewMut};
use cuprite_doctor::DeviceInfo;
use cuprite_doctor::discovery::libraries::Toolkit;
use cuprite_doctor::discovery::nvrtc::Target;
use library::Library;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use stream::Stream;

static TF32: AtomicBool = AtomicBool::new(false);

/// Lets a GPU's `F32` matrix products and `nn::conv2d` round their factors to 11 binary digits, so
/// that tensor cores can do them, from compute capability 8.0 on. It is off at first, and the CPU
/// ignores it.
///
/// ```
/// # use cuprite::prelude::*;
/// set_tf32(true);
/// let m = ones((64, 64)).astype(F32);
/// assert!(m.matmul(&m).allclose(64));
/// set_tf32(false);
/// ```
pub fn set_tf32(on: bool) {
    TF32.store(on, Relaxed);
}

fn allows_tf32() -> bool {
    TF32.load(Relaxed)
}

/// One opened GPU. It stays open until the process ends.
pub(crate) struct Gpu {
    pub info: DeviceInfo,
    toolkit: Toolkit,
    target: Target,
    /// How many threads the whole card runs at once.
    resident_threads: usize,
    stream: &'static Stream,
    pool: &'static Pool,
    pacer: pacing::Pacer,
    staging: transfer::Staging,
    alarm: alarm::Alarm,
    fused: QuickLock<compiled::Cache>,
    families: Mutex<family::Cache>,
    blas: Library<blas::Blas>,
    dnn: Library<dnn::Dnn>,
    fft: Library<fft::Plans>,
    solver: Library<solver::Solver>,
}

impl Backend for Gpu {
    fn device(&self) -> Device {
        Device::Gpu(self.info.index)
    }

    fn name(&self) -> String {
        self.info.name.clone()
    }

    fn pool(&self) -> &'static Pool {
        self.pool
    }

    #[track_caller]
    fn allocate(&self, shape: &[usize], dtype: DType) -> View {
        let view = View::allocate(self.pool, shape, dtype);
        // A routine may hand this to a library at once, while another thread's launch that used the
        // same memory still waits for its kernel.
        if self.stream.waiting.is_any() && activity::is_in_launch() {
            self.stream.bind();
        }
        view
    }

    fn map(&self, plan: &Plan) -> Arc<Origin> {
        fused::map(self, plan)
    }

    fn reduce(&self, plan: &Plan, reduction: Reduction) -> Arc<Origin> {
        fused::reduce(self, plan, reduction)
    }

    fn supports(&self, routine: Routine) -> bool {
        match routine {
            Routine::Fourier(_) => self.fft_plans().is_some(),
            Routine::Decompose(Decomposition::Eig) => false,
            Routine::Decompose(_) => self.solver().is_some(),
            _ => true,
        }
    }

    fn only_queues(&self, routine: Routine, inputs: &[View]) -> bool {
        match routine {
            Routine::Sort(_) => !sort::reads_bounds(&inputs[0]),
            // A plan of cuFFT's may be destroyed, and a recording would still use it.
            Routine::Nonzero | Routine::Fourier(_) | Routine::Decompose(_) => false,
            Routine::Scan { .. }
            | Routine::Search(_)
            | Routine::Matmul
            | Routine::Convolve(_)
            | Routine::Conv2d(_) => true,
        }
    }

    fn record(&self, work: &mut dyn FnMut()) -> Option<Box<dyn Recording>> {
        recording::record(self, work)
    }

    fn copy_each(&self, pairs: Vec<(&View, ViewMut)>) {
        copy::copy_each(self, &pairs);
    }

    fn scan(&self, input: &View, axis: usize, total: Total) -> View {
        scan::scan(self, input, axis, total)
    }

    fn sort(&self, input: &View, result: SortResult) -> View {
        sort::sort(self, input, result)
    }

    fn search(&self, table: &View, values: &View, side: Side) -> View {
        index::search(self, table, values, side)
    }

    fn nonzero(&self, mask: &View) -> View {
        index::nonzero(self, mask)
    }

    fn scatter(&self, target: ViewMut, positions: &View, values: &View, mode: ScatterMode) {
        index::scatter(self, target, positions, values, mode);
    }

    fn matmul(&self, left: &View, right: &View) -> View {
        matmul::matmul(self, left, right)
    }

    fn convolve(&self, image: &View, filter: &View, window: Window) -> View {
        convolve::convolve(self, image, filter, window)
    }

    fn conv2d(&self, first: &View, second: &View, layer: Conv2d) -> View {
        dnn::conv2d(self, first, second, layer)
    }

    fn fourier(&self, input: &View, transform: Transform) -> View {
        fft::transform(self, input, transform)
    }

    fn decompose(&self, stacks: &[View], kind: Decomposition) -> Result<Vec<View>, Failure> {
        solver::decompose(self, stacks, kind)
    }

    unsafe fn upload(&self, from: &[u8], to: ViewMut) {
        assert!(to.layout().is_contiguous() && to.size() * to.dtype().itemsize() == from.len());
        // SAFETY: the view has room for the bytes.
        unsafe { self.copy_from_host(from, to.start()) }
    }

    fn download(&self, from: &View, to: &mut [MaybeUninit<u8>]) {
        assert!(from.layout().is_contiguous() && from.footprint() == to.len());
        // SAFETY: the view has that many bytes.
        unsafe { self.copy_to_host(from.start(), to) };
        self.heed_alarm();
    }

    fn wait(&self, limit: Option<Duration>) -> bool {
        let is_idle = self.stream.wait(limit);
        if is_idle {
            self.heed_alarm();
        }
        is_idle
    }

    fn mark(&self) -> Box<dyn Mark> {
        Box::new(self.stream.record())
    }
}
