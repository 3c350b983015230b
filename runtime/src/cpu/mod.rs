//! The CPU back end: a threaded interpreter over cache-sized blocks, and the host's routines.

mod blocks;
mod complex;
mod convolve;
mod fft;
mod index;
mod interpreter;
mod linalg;
mod loops;
mod map;
mod matmul;
mod memory;
pub(crate) mod native;
mod number;
mod philox;
mod reduce;
mod reducers;
mod registers;
mod scan;
pub(crate) mod short;
mod simd;
pub(crate) mod single;
mod sort;
mod sources;
mod special;
mod vector_math;

use crate::core::backend::{Backend, Mark};
use crate::core::device::Device;
use crate::core::interrupt::Owner;
use crate::core::plan::{Origin, Plan, Reduction};
use crate::core::pool::Pool;
use crate::core::primitive::{
    Conv2d, Decomposition, Failure, ScatterMode, Side, SortResult, Total, Transform, Window,
};
use crate::core::view::{View, ViewMut};
use crate::core::{patches, threads};
use cuprite_doctor::text;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) struct Cpu;

impl Backend for Cpu {
    fn device(&self) -> Device {
        Device::Cpu
    }

    fn name(&self) -> String {
        let threads = text::count(rayon::current_num_threads(), "thread");
        format!("CPU, {threads}")
    }

    fn pool(&self) -> &'static Pool {
        &memory::POOL
    }

    fn map(&self, plan: &Plan) -> Arc<Origin> {
        run(plan, || map::run(plan))
    }

    fn reduce(&self, plan: &Plan, reduction: Reduction) -> Arc<Origin> {
        run(plan, || reduce::run(plan, reduction))
    }

    fn scan(&self, input: &View, axis: usize, total: Total) -> View {
        scan::scan(input, axis, total)
    }

    fn sort(&self, input: &View, result: SortResult) -> View {
        sort::sort(input, result)
    }

    fn search(&self, table: &View, values: &View, side: Side) -> View {
        index::search(table, values, side)
    }

    fn nonzero(&self, mask: &View) -> View {
        index::nonzero(mask.as_slice())
    }

    fn scatter(&self, target: ViewMut, positions: &View, values: &View, mode: ScatterMode) {
        index::scatter(target, positions.as_slice(), values, mode);
    }

    fn matmul(&self, left: &View, right: &View) -> View {
        matmul::matmul(left, right)
    }

    fn convolve(&self, image: &View, filter: &View, window: Window) -> View {
        convolve::convolve(image, filter, window)
    }

    fn conv2d(&self, first: &View, second: &View, layer: Conv2d) -> View {
        /// Patches of this many elements stay in the cache.
        const ROOM: usize = 1 << 19;
        patches::conv2d(self, first, second, layer, ROOM)
    }

    fn fourier(&self, input: &View, transform: Transform) -> View {
        fft::transform(input, transform)
    }

    fn decompose(&self, stacks: &[View], kind: Decomposition) -> Result<Vec<View>, Failure> {
        linalg::decompose(stacks, kind)
    }

    unsafe fn upload(&self, from: &[u8], to: ViewMut) {
        // SAFETY: the caller promises valid elements.
        threads::copy(from, unsafe { to.into_bytes() });
    }

    fn download(&self, from: &View, to: &mut [MaybeUninit<u8>]) {
        threads::initialise(from.as_bytes(), to);
    }

    fn wait(&self, _limit: Option<Duration>) -> bool {
        true
    }

    fn mark(&self) -> Box<dyn Mark> {
        Box::new(Instant::now())
    }
}

impl Mark for Instant {
    fn since(&self, earlier: &dyn Mark) -> Duration {
        self.duration_since(*earlier.downcast())
    }
}

fn run(plan: &Plan, work: impl FnOnce()) -> Arc<Origin> {
    if plan.in_place {
        // Stopping would leave an existing array half written.
        Owner::Nobody.run(work);
    } else {
        work();
    }
    Arc::new(Origin {
        program: plan.program.copied(),
        source: None,
    })
}
