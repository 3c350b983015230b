//! What every notebook cell starts with.

pub use crate::DType::{BF16, Bool, C64, C128, F16, F32, F64, I32, I64, U8, U32, U64};
pub use crate::Launch as _;
pub use crate::gpu::{self, Global};
pub use crate::{
    Comparison, Complex, ConvolveMode, DType, Device, Ellipsis, Jit, Kernel, NewAxis, Plot, Timing,
    allclose, arange, arange_step, array, available_memory, bar, broadcast_arrays, checkpoint,
    compare, complex, concat, counters, custom_vjp, default_device, diag, diag_offset, empty,
    empty_like, eval_pending, eye, eye_offset, fft, free_unused_memory, from_fn, full, full_dtype,
    full_like, gpu_available, gpuinfo, grad, hessian, hist, hstack, imshow, input, input_password,
    jacobian, jit, linalg, linspace, linspace_endpoint, load, load_csv, load_csv_with, load_image,
    load_npz, load_safetensors, logspace, maximum, memory_usage, meshgrid, meshgrid_ij, minimum,
    nn, ones, ones_like, optimize, outer, panels, plot, profile, random, reset_peak_memory, s,
    save_safetensors, savez, savez_compressed, scatter, set_device, set_fusion, set_tf32, shared,
    stack, synchronize, timeit, timeit_with, value_and_grad, vjp, vstack, where_, with_device,
    zeros, zeros_like,
};

/// [`crate::Array`]. As an alias, it makes a notebook record its variables' type by the full path,
/// which importing another crate's `Array` cannot change.
pub type Array = crate::Array;
