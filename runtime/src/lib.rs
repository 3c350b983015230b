//! NumPy-like arrays that fuse into CUDA kernels, and run on the CPU where there is no GPU.
//!
//! ```
//! use cuprite::prelude::*;
//!
//! random::seed(7);
//! let (x, y) = (random::uniform(100_000, F32), random::uniform(100_000, F32));
//! let inside = (&x * &x + &y * &y).lt(1.0); // nothing has run yet
//! let pi = 4.0 * inside.mean().item::<f64>();
//! assert!((pi - std::f64::consts::PI).abs() < 0.05);
//! ```
//!
//! Start with [`Array`]. `CUPRITE_DEVICE` (`auto`, `cpu` or `gpu`) chooses the device, and
//! `CUPRITE_MEMORY_LIMIT` (such as `4G`) caps the arrays on each.

#![warn(missing_docs)]

mod activity;
mod array;
mod backend;
mod charts;
mod cpu;
mod cuda;
mod custom;
mod device;
mod dtype;
mod error;
pub mod fft;
mod files;
mod graph;
mod interrupt;
pub mod linalg;
mod memory;
#[doc(hidden)]
pub mod notebook;
mod os;
mod plan;
pub mod prelude;
pub mod random;
mod scalar;
mod shape;
mod timing;

#[doc(inline)]
pub use cuprite_doctor as doctor;
#[doc(hidden)]
pub use cuprite_doctor::{cuda_source, discovery, folders, text, wire};
pub use {
    activity::{Counters, counters},
    array::create::{
        Span, arange, arange_step, diag, diag_offset, empty, empty_like, eye, eye_offset, full,
        full_dtype, full_like, linspace, linspace_endpoint, logspace, meshgrid, meshgrid_ij, ones,
        ones_like, zeros, zeros_like,
    },
    array::join::{broadcast_arrays, concat, hstack, stack, vstack},
    array::products::{ConvolveMode, outer},
    array::slice::SliceItem::{self, Ellipsis, NewAxis},
    array::{
        Array, Explanation, Indices, Nested, Operand, allclose, array, complex, from_fn, maximum,
        minimum, where_,
    },
    charts::{Data, Plot, bar, hist, imshow, panels, plot, scatter},
    cuda::synchronize,
    custom::{Argument, Arguments, Kernel},
    device::{Device, default_device, gpu_available, set_device, with_device},
    dtype::{DType, Element},
    error::Error,
    files::{load, load_csv, load_csv_with, load_image, load_npz, savez, savez_compressed},
    graph::{eval_pending, set_fusion},
    memory::{available_memory, free_unused_memory, memory_usage, reset_peak_memory},
    notebook::output::{gpuinfo, input, input_password},
    num_complex::Complex,
    plotters,
    scalar::Scalar,
    shape::{Int, Ints, MAX_AXES},
    timing::{Comparison, Profile, ProfileRow, Timing, compare, profile, timeit, timeit_with},
};

/// Locks a mutex. A panic is an ordinary event in a notebook, and leaves nothing here half-changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
