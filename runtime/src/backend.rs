//! Sends each kind of kernel to the back end of its device, and counts it.
//!
//! Apart from plans, the kernels take row-major memory, which the caller keeps alive.

use crate::plan::{Origin, Plan, Reducer};
use crate::{DType, Device, activity, cpu};
use std::sync::Arc;

/// Runs an elementwise plan.
pub(crate) fn map(plan: &mut Plan) -> Option<Arc<Origin>> {
    if plan.size() == 0 {
        return None;
    }
    plan.arrange();
    Some(activity::launch(
        plan.device,
        &|| plan.program.name(),
        plan.bytes(),
        || match plan.device.gpu() {
            Some(gpu) => gpu.map(plan),
            None => {
                cpu::map::run(plan);
                Arc::new(Origin {
                    program: plan.program.clone(),
                    reducer: None,
                    cuda: None,
                })
            }
        },
    ))
}

/// Reduces a plan's output over `axes`, which are not empty, into row-major memory at `out`.
pub(crate) fn reduce(
    plan: &mut Plan,
    axes: &[usize],
    reducer: Reducer,
    out: usize,
) -> Option<Arc<Origin>> {
    if plan.size() == 0 {
        return None;
    }
    let layout = plan.arrange_reduction(axes);
    Some(activity::launch(
        plan.device,
        &|| reducer.name_with(&plan.program),
        plan.bytes(),
        || match plan.device.gpu() {
            Some(gpu) => gpu.reduce(plan, layout, reducer, out),
            None => {
                cpu::reduce::run(plan, layout, reducer, out);
                Arc::new(Origin {
                    program: plan.program.clone(),
                    reducer: Some(reducer),
                    cuda: None,
                })
            }
        },
    ))
}

/// Running sums or products along the middle axis of `[outer, length, inner]`.
pub(crate) struct Scan {
    pub dtype: DType,
    pub multiply: bool,
    pub input: usize,
    pub output: usize,
    pub shape: [usize; 3],
}

/// A stable sort of each row, with NaN last. The output is the values, or their `I64` positions.
pub(crate) struct Sort {
    pub dtype: DType,
    pub positions: bool,
    pub input: usize,
    pub output: usize,
    pub rows: usize,
    pub length: usize,
    /// The least and the greatest element, if they are integers and known.
    pub bounds: Option<[i128; 2]>,
}

impl Sort {
    /// A GPU sorts rows of up to this length whole, and longer ones by digits.
    pub const SHORT: usize = 2048;
}

/// Puts or adds values at `I64` flat positions. Positions outside the target are skipped.
pub(crate) struct Scatter {
    pub dtype: DType,
    pub add: bool,
    pub target: usize,
    pub target_size: usize,
    pub positions: usize,
    pub values: usize,
    /// Whether there is one value for all positions.
    pub one_value: bool,
    pub count: usize,
}

/// For each value, the `I64` place at which it would go into a sorted table.
pub(crate) struct Search {
    pub dtype: DType,
    pub after_equals: bool,
    pub table: usize,
    pub table_size: usize,
    pub values: usize,
    pub output: usize,
    pub count: usize,
}

/// One of two passes over a mask. The first counts what is true in each run of elements. The second
/// takes the running sum of those `I64` counts, and lists the `I64` positions.
pub(crate) struct Mask {
    pub mask: usize,
    pub size: usize,
    pub counts: usize,
    pub positions: Option<usize>,
}

impl Mask {
    pub const RUN: usize = 1024;
}

/// A window of the full convolution of two matrices, which starts at `offset`.
pub(crate) struct Convolve {
    pub dtype: DType,
    pub image: (usize, [usize; 2]),
    pub filter: (usize, [usize; 2]),
    pub output: (usize, [usize; 2]),
    pub offset: [usize; 2],
}

/// Products of `[m, k]` and `[k, n]` matrices, into row-major memory.
pub(crate) struct Matmul {
    pub dtype: DType,
    pub batch: usize,
    pub sizes: [usize; 3],
    /// The address, and the strides of the batch, the rows and the columns.
    pub a: (usize, [usize; 3]),
    pub b: (usize, [usize; 3]),
    pub output: usize,
}

macro_rules! kernels {
    ($($job:ident: $function:ident, $name:expr, $bytes:expr;)*) => {$(
        impl $job {
            pub fn run(&self, device: Device) {
                let (name, bytes): (fn(&Self) -> &'static str, fn(&Self) -> usize) = ($name, $bytes);
                if bytes(self) > 0 {
                    activity::launch(device, &|| name(self).into(), bytes(self), || match device.gpu() {
                        Some(gpu) => gpu.$function(self),
                        // SAFETY: a job's addresses are of live buffers that have the stated dtype and sizes.
                        None => unsafe { cpu::$function(self) },
                    });
                }
            }
        }
    )*};
}

kernels! {
    Scan: scan, |job| if job.multiply { "cumprod" } else { "cumsum" }, |job| 2 * job.shape.iter().product::<usize>() * job.dtype.itemsize();
    Sort: sort, |job| if job.positions { "argsort" } else { "sort" }, |job| 2 * job.rows * job.length * job.dtype.itemsize();
    Scatter: scatter, |_| "scatter", |job| job.count * (8 + job.dtype.itemsize());
    Search: search, |_| "searchsorted", |job| job.count * (8 + job.dtype.itemsize());
    Mask: mask, |_| "nonzero", |job| job.size;
    Convolve: convolve, |_| "convolve", |job| 2 * job.output.1[0] * job.output.1[1] * job.dtype.itemsize();
    Matmul: matmul, |_| "matmul", |Matmul { sizes: [m, k, n], batch, dtype, .. }| batch * (m * k + k * n + m * n) * dtype.itemsize();
}
