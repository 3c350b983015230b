//! The rest of NumPy and SciPy that a course uses, in array operations. So all of it fuses, runs on both
//! devices and has its gradient.

mod arithmetic;
mod arranging;
mod einsum;
mod polynomials;
mod signals;
mod special;
mod statistics;

pub use arranging::{
    column_stack, dstack, geomspace, identity, indices, kron, lexsort, ravel_multi_index, select,
    tri, tril_indices, triu_indices,
};
pub use einsum::einsum;
pub use polynomials::{polyder, polyfit, polyfit_weights, polyint, polyval, roots, vander};
pub use signals::{bartlett, blackman, hamming, hanning, kaiser};
pub use statistics::{histogram2d, histogram2d_edges};
