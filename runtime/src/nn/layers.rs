//! Dense layers, their first weights, dropout and normalisation.

use crate::array::{Array, Operand, where_};
use crate::core::dtype::DType;
use crate::core::shape::{self, Ints, MAX_AXES};
use crate::devices::with_device;
use crate::random;

/// Added to a variance, as in PyTorch.
const EPSILON: f64 = 1e-5;

/// `x` times weights `[inputs, outputs]`, plus a bias.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(nn::linear(ones((5, 3)), ones((3, 2)), 0.5).allclose(3.5));
/// ```
#[track_caller]
pub fn linear(x: impl AsRef<Array>, weights: impl AsRef<Array>, bias: impl Into<Operand>) -> Array {
    x.as_ref().matmul(weights) + bias
}

/// Random weights that keep the scale of what goes through [`relu`](super::relu), for a dense layer
/// `[inputs, outputs]` or filters `[outputs, channels, height, width]`.
///
/// ```
/// # use cuprite::prelude::*;
/// let weights = nn::he_normal((200, 300), F32);
/// assert!(weights.std().allclose_tol(0.1, 0.05, 0.0));
/// ```
#[track_caller]
pub fn he_normal(shape: impl Ints, dtype: DType) -> Array {
    let shape = shape::dims("he_normal", &shape.values());
    let inputs = match shape[..] {
        [inputs, _] => inputs,
        [_, channels, height, width] => channels * height * width,
        _ => panic!("he_normal: needs the shape of a dense layer or of filters, not {shape:?}"),
    };
    random::normal(&shape[..], dtype) * (2.0 / inputs as f64).sqrt()
}

/// Zeros a random share of the elements, and scales the rest to keep the mean. Use a `rate` of 0 once
/// training is over.
///
/// ```
/// # use cuprite::prelude::*;
/// let kept = nn::dropout(ones(1000), 0.75);
/// assert_eq!(kept.unique().to_vec::<f64>(), [0.0, 4.0]);
/// ```
#[track_caller]
pub fn dropout(x: impl AsRef<Array>, rate: f64) -> Array {
    let x = x.as_ref();
    assert!(
        (0.0..1.0).contains(&rate),
        "dropout: the rate must be from 0 to below 1, not {rate}"
    );
    if rate == 0.0 {
        return x.clone();
    }
    let draws = with_device(x.device(), || random::uniform(x.dims(), DType::F32));
    where_(draws.ge(rate), x * (1.0 / (1.0 - rate)), 0)
}

/// Gives each row along the last axis a mean of 0 and a variance of 1, then scales and shifts it.
///
/// ```
/// # use cuprite::prelude::*;
/// let y = nn::layer_norm(array([[10.0, 30.0]]), 2.0, 5.0);
/// assert!(y.allclose(array([[3.0, 7.0]])));
/// ```
#[track_caller]
pub fn layer_norm(
    x: impl AsRef<Array>,
    scale: impl Into<Operand>,
    shift: impl Into<Operand>,
) -> Array {
    let wide = x.as_ref().widened();
    let centred = &wide - wide.mean_axis(-1).expand_dims(-1);
    x.as_ref().narrowed(rms_norm(centred, scale) + shift)
}

/// Divides each row along the last axis by the root of its mean square, then scales it.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(nn::rms_norm(array([[-30.0, 30.0]]), 2.0).allclose(array([[-2.0, 2.0]])));
/// ```
#[track_caller]
pub fn rms_norm(x: impl AsRef<Array>, scale: impl Into<Operand>) -> Array {
    let wide = x.as_ref().widened();
    let factors = (wide.square().mean_axis(-1) + EPSILON).sqrt().reciprocal();
    x.as_ref().narrowed(wide * factors.expand_dims(-1) * scale)
}

/// Normalises each channel, along axis 1, by the mean and variance of this batch, then scales and shifts
/// it. Those two are returned as well, to average for [`batch_norm_with`].
///
/// ```
/// # use cuprite::prelude::*;
/// let (y, mean, _) = nn::batch_norm(array([[10.0], [30.0]]), ones(1), zeros(1));
/// assert!(y.allclose(array([[-1.0], [1.0]])) && mean.allclose(20));
/// ```
#[track_caller]
pub fn batch_norm(
    x: impl AsRef<Array>,
    scale: impl AsRef<Array>,
    shift: impl AsRef<Array>,
) -> (Array, Array, Array) {
    let x = x.as_ref();
    x.check_ndim("batch_norm", 2..=MAX_AXES);
    let others: Vec<usize> = (0..x.ndim()).filter(|&axis| axis != 1).collect();
    let wide = x.widened();
    let (mean, variance) = (wide.mean_axis(&others), wide.var_axis(&others));
    (
        batch_norm_with(x, &mean, &variance, scale, shift),
        mean.detached(),
        variance.detached(),
    )
}

/// As [`batch_norm`], by a given mean and variance for each channel.
///
/// ```
/// # use cuprite::prelude::*;
/// let y = nn::batch_norm_with(array([[50.0]]), array([20.0]), array([100.0]), ones(1), zeros(1));
/// assert!(y.allclose(3));
/// ```
#[track_caller]
pub fn batch_norm_with(
    x: impl AsRef<Array>,
    mean: impl AsRef<Array>,
    variance: impl AsRef<Array>,
    scale: impl AsRef<Array>,
    shift: impl AsRef<Array>,
) -> Array {
    normalise_channels(
        x.as_ref(),
        [
            mean.as_ref(),
            variance.as_ref(),
            scale.as_ref(),
            shift.as_ref(),
        ],
    )
}

#[track_caller]
fn normalise_channels(x: &Array, of_channels: [&Array; 4]) -> Array {
    x.check_ndim("batch_norm", 2..=MAX_AXES);
    let mut column = vec![1; x.ndim() - 1];
    column[0] = x.dims()[1];
    for values in of_channels {
        assert!(
            values.dims() == &column[..1],
            "batch_norm: needs one value for each channel of shape {:?}, not shape {:?}",
            x.dims(),
            values.dims()
        );
    }
    let [mean, variance, scale, shift] =
        of_channels.map(|values| values.widened().reshape(&column));
    x.narrowed((x - mean) * (scale / (variance + EPSILON).sqrt()) + shift)
}
