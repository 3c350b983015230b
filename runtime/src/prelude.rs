//! What every notebook cell starts with.

pub use crate::DType::{BF16, Bool, C64, C128, F16, F32, F64, I32, I64, U8, U32, U64};
pub use crate::Launch as _;
pub use crate::gpu::{self, Global};
pub use crate::{
    Animation, Comparison, Complex, ConvolveMode, DType, Device, Ellipsis, Groups, Jit, Kernel,
    Live, NewAxis, Plot, Table, TableOptions, Timing, allclose, animate, arange, arange_step,
    array, available_memory, bar, bartlett, blackman, broadcast_arrays, checkpoint, column_stack,
    compare, complex, concat, contour, contourf, counters, custom_vjp, date, default_device, diag,
    diag_offset, dstack, einsum, empty, empty_like, errorbar, eval_pending, eye, eye_offset, fft,
    fill_between, free_unused_memory, from_fn, full, full_dtype, full_like, geomspace,
    gpu_available, gpuinfo, grad, hamming, hanning, hessian, hist, histogram2d, histogram2d_edges,
    hstack, identity, imshow, indices, input, input_password, jacobian, jit, kaiser, kron, lexsort,
    linalg, linspace, linspace_endpoint, live, load, load_csv, load_csv_with, load_image, load_npz,
    load_safetensors, load_table, load_table_with, logspace, maximum, memory_usage, meshgrid,
    meshgrid_ij, minimum, nn, ones, ones_like, optimize, outer, panels, plot, polyder, polyfit,
    polyfit_weights, polyint, polyval, profile, progress, quiver, random, ravel_multi_index,
    reset_peak_memory, roots, s, save_safetensors, savez, savez_compressed, scatter, select,
    set_device, set_fusion, set_tf32, shared, stack, synchronize, timeit, timeit_with, tri,
    tril_indices, triu_indices, value_and_grad, vander, vjp, vstack, where_, with_device, zeros,
    zeros_like,
};

/// [`crate::Array`]. As an alias, it makes a notebook record its variables' type by the full path,
/// which importing another crate's `Array` cannot change.
pub type Array = crate::Array;
