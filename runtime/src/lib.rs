//! NumPy-like arrays that fuse into CUDA kernels, and run on the CPU where there is no GPU.
//!
//! ```
//! use cuprite::prelude::*;
//!
//! random::seed(7);
//! let x = random::uniform(100_000, F32);
//! let y = random::uniform(100_000, F32);
//! let inside = (&x * &x + &y * &y).lt(1.0); // nothing has run yet
//! let pi = 4.0 * inside.mean().item::<f64>();
//! assert!((pi - std::f64::consts::PI).abs() < 0.05);
//! ```
//!
//! Start with [`Array`]. `CUPRITE_DEVICE` (`auto`, `cpu` or `gpu`) chooses the device, and
//! `CUPRITE_MEMORY_LIMIT` (such as `4G`) caps the arrays on each.

#![warn(missing_docs)]

mod array;
mod charts;
mod core;
pub mod course;
mod cpu;
mod cuda;
mod custom;
mod devices;
mod explain;
pub mod fft;
mod files;
mod functions;
pub mod gpu;
mod grad;
mod graph;
mod jit;
#[cfg(test)]
mod kernel_tests;
pub mod linalg;
mod memory;
pub mod nn;
#[doc(hidden)]
pub mod notebook;
pub mod optimize;
mod os;
pub mod prelude;
pub mod random;
mod table;
mod timing;

pub use crate::core::{
    activity::{Counters, counters},
    device::Device,
    dtype::{DType, Precision},
    error::Error,
    scalar::{Element, Scalar},
    shape::{Int, Ints, MAX_AXES},
};
#[doc(inline)]
pub use cuprite_doctor as doctor;
#[doc(hidden)]
pub use cuprite_doctor::{cuda_source, discovery, folders, text, wire};
#[doc(inline)]
pub use cuprite_simulator as simulator;
pub use {
    array::Levels,
    array::SliceItem::{self, Ellipsis, NewAxis},
    array::{
        Array, ConvolveMode, Indices, Nested, Operand, Span, allclose, arange, arange_step, array,
        broadcast_arrays, complex, concat, diag, diag_offset, empty, empty_like, eye, eye_offset,
        from_fn, full, full_dtype, full_like, hstack, linspace, linspace_endpoint, logspace,
        maximum, meshgrid, meshgrid_ij, minimum, ones, ones_like, outer, stack, vstack, where_,
        zeros, zeros_like,
    },
    charts::{
        Animation, Data, Plot, animate, bar, contour, contourf, errorbar, fill_between, hist,
        imshow, panels, plot, quiver, scatter,
    },
    cuda::set_tf32,
    custom::rust::{Launch, RustKernel},
    custom::{Analysis, AnyKernel, Argument, Arguments, IntoArgument, Kernel},
    devices::{default_device, gpu_available, set_device, with_device},
    explain::Explanation,
    files::{
        load, load_csv, load_csv_with, load_image, load_npz, load_safetensors, save_safetensors,
        savez, savez_compressed,
    },
    functions::{
        bartlett, blackman, column_stack, dstack, einsum, geomspace, hamming, hanning, histogram2d,
        histogram2d_edges, identity, indices, kaiser, kron, lexsort, polyder, polyfit,
        polyfit_weights, polyint, polyval, ravel_multi_index, roots, select, tri, tril_indices,
        triu_indices, vander,
    },
    grad::{Parameters, checkpoint, custom_vjp, grad, hessian, jacobian, value_and_grad, vjp},
    graph::{eval_pending, set_fusion, synchronize},
    half,
    jit::{Jit, jit},
    memory::{available_memory, free_unused_memory, memory_usage, reset_peak_memory},
    notebook::live::{Live, Showable, live},
    notebook::output::{gpuinfo, input, input_password},
    notebook::progress::{Progress, progress},
    num_complex::Complex,
    plotters,
    table::{Groups, Table, TableOptions, date, load_table, load_table_with},
    timing::{Comparison, Profile, ProfileRow, Timing, compare, profile, timeit, timeit_with},
};
