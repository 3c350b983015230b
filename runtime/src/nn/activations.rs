//! Activations. Each fuses with the work around it, and overflows for no input.

use crate::array::{Array, apply, where_};
use crate::core::operation::Op;
use crate::core::shape::{self, Ints};
use std::f64::consts::FRAC_1_SQRT_2;

/// Zero in place of what is negative. Its slope at zero is zero.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(nn::relu(array([-1.0, 2.0])).to_vec::<f64>(), [0.0, 2.0]);
/// ```
#[track_caller]
pub fn relu(x: impl AsRef<Array>) -> Array {
    let x = x.as_ref();
    where_(x.le(0), 0, x)
}

/// What is negative, times `slope`.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(nn::leaky_relu(array([-4.0, 2.0]), 0.25).to_vec::<f64>(), [-1.0, 2.0]);
/// ```
#[track_caller]
pub fn leaky_relu(x: impl AsRef<Array>, slope: f64) -> Array {
    let x = x.as_ref();
    where_(x.ge(0), x, x * slope)
}

/// `exp(x) - 1` in place of what is negative.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(nn::elu(array([-99.0, 2.0])).to_vec::<f64>(), [-1.0, 2.0]);
/// ```
#[track_caller]
pub fn elu(x: impl AsRef<Array>) -> Array {
    let x = x.as_ref();
    let is_positive = x.gt(0);
    where_(&is_positive, x, where_(&is_positive, 0, x).expm1())
}

/// `x` times the normal distribution's share below it: the exact form, and not the one with `tanh`.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(nn::gelu(array([0.0, 1.0])).allclose(array([0.0, 0.841345])));
/// ```
#[track_caller]
pub fn gelu(x: impl AsRef<Array>) -> Array {
    let x = x.as_ref();
    let wide = x.widened();
    x.narrowed(((&wide * FRAC_1_SQRT_2).erf() + 1) * (wide * 0.5))
}

/// `1 / (1 + exp(-x))`.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(nn::sigmoid(array([-1e3, 0.0])).to_vec::<f64>(), [0.0, 0.5]);
/// ```
#[track_caller]
pub fn sigmoid(x: impl AsRef<Array>) -> Array {
    apply(Op::Sigmoid, &[x.as_ref().into()])
}

/// `x` times its [`sigmoid`], also called swish.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(nn::silu(array([0.0, 1.0])).allclose(array([0.0, 0.731059])));
/// ```
#[track_caller]
pub fn silu(x: impl AsRef<Array>) -> Array {
    x.as_ref() * sigmoid(&x)
}

/// `log(1 + exp(x))`.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(nn::softplus(array([-1e3, 1e3])).to_vec::<f64>(), [0.0, 1e3]);
/// ```
#[track_caller]
pub fn softplus(x: impl AsRef<Array>) -> Array {
    x.as_ref().logaddexp(0)
}

/// The exponentials, scaled so that they sum to 1 along an axis.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(nn::softmax(array([[1e3, 1e3]]), -1).to_vec::<f64>(), [0.5, 0.5]);
/// ```
#[track_caller]
pub fn softmax(x: impl AsRef<Array>, axis: impl Ints) -> Array {
    let x = x.as_ref();
    let axes = &shape::axes("softmax", &axis.values(), x.dims())[..];
    let powers = less_largest(x, axes).exp();
    x.narrowed(&powers / powers.sum_axis(axes).expand_dims(axes))
}

/// The logarithm of [`softmax`], which stays finite where that rounds to zero.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(nn::log_softmax(array([0.0, 1e3]), -1).to_vec::<f64>(), [-1e3, 0.0]);
/// ```
#[track_caller]
pub fn log_softmax(x: impl AsRef<Array>, axis: impl Ints) -> Array {
    let x = x.as_ref();
    let axes = &shape::axes("log_softmax", &axis.values(), x.dims())[..];
    let shifted = less_largest(x, axes);
    x.narrowed(&shifted - shifted.exp().sum_axis(axes).log().expand_dims(axes))
}

/// For functions that no shift changes, so no gradient goes through the largest.
#[track_caller]
pub(super) fn less_largest(x: &Array, axes: &[usize]) -> Array {
    let wide = x.astype(x.dtype().quotient().widened());
    &wide - wide.max_axis(axes).detached().expand_dims(axes)
}
