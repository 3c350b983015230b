//! Finds the parameters at which a function is least, by its own gradients.

mod descent;
mod fit;
mod lbfgs;
mod line_search;

pub use descent::{Adam, Sgd};
pub use fit::{Fit, curve_fit, curve_fit_sigma};
pub use lbfgs::{Minimum, Unconverged, minimize, minimize_tol};
