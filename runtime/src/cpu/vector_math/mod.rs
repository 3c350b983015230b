//! Functions of floats without branches or calls, so that loops over them vectorise.
//!
//! Each reduces its argument and sums a polynomial, and `tests.rs` has its error. For a rare
//! argument that it would get wrong it gives NaN, and its caller then asks the standard library.

mod angles;
mod exponentials;
mod logarithms;
mod normal;
mod powers;
mod real;
#[cfg(test)]
mod tests;

pub(super) use {angles::*, exponentials::*, logarithms::*, normal::*, powers::*};
