//! Fourier transforms, named and scaled as in `numpy.fft`. `F32` gives `C64`, and other real dtypes
//! give `C128`.

use crate::array::{self, Array, arange};
use crate::core::dtype::DType;
use crate::core::primitive::{Routine, Transform};
use crate::core::scalar::Scalar;
use crate::core::shape::{self, Int, Ints, MAX_AXES};

/// The transform along the last axis.
///
/// ```
/// # use cuprite::prelude::*;
/// let signal = array([1.0, 0.0, -1.0, 0.0]);
/// assert!(fft::fft(&signal).real().allclose(array([0.0, 2.0, 0.0, 2.0])));
/// ```
#[track_caller]
pub fn fft(x: impl AsRef<Array>) -> Array {
    fft_axis(x, -1)
}

/// The inverse transform along the last axis.
///
/// ```
/// # use cuprite::prelude::*;
/// let signal = array([1.0, 0.0, -1.0, 0.0]);
/// assert!(fft::ifft(fft::fft(&signal)).allclose(&signal));
/// ```
#[track_caller]
pub fn ifft(x: impl AsRef<Array>) -> Array {
    ifft_axis(x, -1)
}

/// The transform along the last axis, cut or padded with zeros to `n` points.
///
/// ```
/// # use cuprite::prelude::*;
/// let signal = array([1.0, 0.0, -1.0, 0.0]);
/// assert_eq!(fft::fft_n(&signal, 8).shape(), [8]);
/// ```
#[track_caller]
pub fn fft_n(x: impl AsRef<Array>, n: impl Int) -> Array {
    let x = x.as_ref();
    fft(resized(x, x.axis("fft", -1), shape::length("fft", n)))
}

/// The transform over one axis or several.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// let result = fft::fft_axis(&m, 0).real();
/// assert!(result.allclose(array([[5.0, 7.0, 9.0], [-3.0, -3.0, -3.0]])));
/// ```
#[track_caller]
pub fn fft_axis(x: impl AsRef<Array>, axes: impl Ints) -> Array {
    over_axes(x.as_ref(), &axes.values(), Transform::Forward)
}

/// The inverse transform over one axis or several.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// assert!(fft::ifft_axis(fft::fft_axis(&m, 0), 0).allclose(&m));
/// ```
#[track_caller]
pub fn ifft_axis(x: impl AsRef<Array>, axes: impl Ints) -> Array {
    over_axes(x.as_ref(), &axes.values(), Transform::Inverse)
}

/// The transform over the last two axes.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(fft::fft2(ones((2, 2))).real().allclose(array([[4.0, 0.0], [0.0, 0.0]])));
/// ```
#[track_caller]
pub fn fft2(x: impl AsRef<Array>) -> Array {
    fft_axis(x, [-2, -1])
}

/// The inverse transform over the last two axes.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// assert!(fft::ifft2(fft::fft2(&m)).allclose(&m));
/// ```
#[track_caller]
pub fn ifft2(x: impl AsRef<Array>) -> Array {
    ifft_axis(x, [-2, -1])
}

/// The transform over all axes.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(fft::fftn(ones((2, 3, 4))).abs().max().allclose(24.0));
/// ```
#[track_caller]
pub fn fftn(x: impl AsRef<Array>) -> Array {
    fft_axis(&x, axes_but_last(x.as_ref(), 0))
}

/// The inverse transform over all axes.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// assert!(fft::ifftn(fft::fftn(&m)).allclose(&m));
/// ```
#[track_caller]
pub fn ifftn(x: impl AsRef<Array>) -> Array {
    ifft_axis(&x, axes_but_last(x.as_ref(), 0))
}

/// The non-negative frequencies of a real signal along the last axis.
///
/// ```
/// # use cuprite::prelude::*;
/// let signal = array([1.0, 0.0, -1.0, 0.0]);
/// assert!(fft::rfft(&signal).real().allclose(array([0.0, 2.0, 0.0])));
/// ```
#[track_caller]
pub fn rfft(x: impl AsRef<Array>) -> Array {
    rfft_axis(x, -1)
}

/// The non-negative frequencies of a real signal along an axis.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(fft::rfft_axis(ones((8, 3)), 0).shape(), [5, 3]);
/// ```
#[track_caller]
pub fn rfft_axis(x: impl AsRef<Array>, axis: impl Int) -> Array {
    let x = x.as_ref();
    assert!(
        x.is_real(),
        "rfft: the signal must be real, not {}; use fft",
        x.dtype()
    );
    let axis = x.axis("rfft", axis);
    check_points(x, &[axis]);
    along_axis(x, axis, Transform::FromReal)
}

/// The real signal of even length with these non-negative frequencies along the last axis.
///
/// ```
/// # use cuprite::prelude::*;
/// let signal = array([1.0, 0.0, -1.0, 0.0]);
/// assert!(fft::irfft(fft::rfft(&signal)).allclose(&signal));
/// ```
#[track_caller]
pub fn irfft(x: impl AsRef<Array>) -> Array {
    let x = x.as_ref();
    let frequencies = x.dims()[x.axis("irfft", -1)];
    irfft_n(x, 2 * frequencies.saturating_sub(1))
}

/// The real signal of length `n` with these non-negative frequencies along the last axis.
///
/// ```
/// # use cuprite::prelude::*;
/// let v = array([1.0, 4.0, 9.0]);
/// assert!(fft::irfft_n(fft::rfft(&v), 3).allclose(&v));
/// ```
#[track_caller]
pub fn irfft_n(x: impl AsRef<Array>, n: impl Int) -> Array {
    irfft_axis(x, n, -1)
}

/// The real signal of length `n` with these non-negative frequencies along an axis.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// assert!(fft::irfft_axis(fft::rfft_axis(&m, 0), 2, 0).allclose(&m));
/// ```
#[track_caller]
pub fn irfft_axis(x: impl AsRef<Array>, n: impl Int, axis: impl Int) -> Array {
    let x = x.as_ref();
    let n = shape::length("irfft", n);
    let axis = x.axis("irfft", axis);
    assert!(n > 0, "irfft: the signal must have at least one point");
    along_axis(&resized(x, axis, n / 2 + 1), axis, Transform::ToReal(n))
}

/// The transform of a real signal over the last two axes.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(fft::rfft2(ones((6, 8))).shape(), [6, 5]);
/// ```
#[track_caller]
pub fn rfft2(x: impl AsRef<Array>) -> Array {
    fft_axis(rfft(x), -2)
}

/// The inverse of [`rfft2`], for rows of even length.
///
/// ```
/// # use cuprite::prelude::*;
/// let square = array([[4, 2], [2, 5]]);
/// assert!(fft::irfft2(fft::rfft2(&square)).allclose(&square));
/// ```
#[track_caller]
pub fn irfft2(x: impl AsRef<Array>) -> Array {
    irfft(ifft_axis(x, -2))
}

/// The transform of a real signal over all axes.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(fft::rfftn(ones((4, 6, 8))).shape(), [4, 6, 5]);
/// ```
#[track_caller]
pub fn rfftn(x: impl AsRef<Array>) -> Array {
    fft_axis(rfft(&x), axes_but_last(x.as_ref(), 1))
}

/// The inverse of [`rfftn`], for rows of even length.
///
/// ```
/// # use cuprite::prelude::*;
/// let square = array([[4, 2], [2, 5]]);
/// assert!(fft::irfftn(fft::rfftn(&square)).allclose(&square));
/// ```
#[track_caller]
pub fn irfftn(x: impl AsRef<Array>) -> Array {
    irfft(ifft_axis(&x, axes_but_last(x.as_ref(), 1)))
}

/// The inverse of [`rfftn`], for rows of length `n`.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// assert!(fft::irfftn_n(fft::rfftn(&m), 3).allclose(&m));
/// ```
#[track_caller]
pub fn irfftn_n(x: impl AsRef<Array>, n: impl Int) -> Array {
    irfft_n(ifft_axis(&x, axes_but_last(x.as_ref(), 1)), n)
}

/// The real spectrum of `n` points, of a signal that mirrors itself as its conjugate. `x` is its first half.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(fft::hfft(array([1.0, 2.0]), 2).allclose(array([3, -1])));
/// ```
#[track_caller]
pub fn hfft(x: impl AsRef<Array>, n: impl Int) -> Array {
    irfft_n(x.as_ref().conjugated(), n) * shape::length("hfft", n)
}

/// The inverse of [`hfft`].
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(fft::ihfft(array([3.0, -1.0])).allclose(array([1, 2])));
/// ```
#[track_caller]
pub fn ihfft(x: impl AsRef<Array>) -> Array {
    let x = x.as_ref();
    rfft(x).conj() / x.dims()[x.ndim() - 1]
}

/// The spectrum with the zero frequency moved to the middle of every axis.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(fft::fftshift(array([0, 1, 2, -2, -1])).to_vec::<i32>(), [-2, -1, 0, 1, 2]);
/// ```
#[track_caller]
pub fn fftshift(x: impl AsRef<Array>) -> Array {
    roll_every_axis(x.as_ref(), |size| size / 2)
}

/// The inverse of [`fftshift`].
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(fft::ifftshift(array([-2, -1, 0, 1, 2])).to_vec::<i32>(), [0, 1, 2, -2, -1]);
/// ```
#[track_caller]
pub fn ifftshift(x: impl AsRef<Array>) -> Array {
    roll_every_axis(x.as_ref(), |size| size.div_ceil(2))
}

/// The frequency of each point of [`fft`], for `n` samples `spacing` apart.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(fft::fftfreq(4, 0.5).to_vec::<f64>(), [0.0, 0.5, -1.0, -0.5]);
/// ```
#[track_caller]
pub fn fftfreq(n: impl Int, spacing: impl Into<Scalar>) -> Array {
    let n = shape::length("fftfreq", n);
    let cycles = (arange(n) + n / 2) % n - n / 2;
    cycles * lowest_frequency(n, spacing.into())
}

/// The frequency of each point of [`rfft`], for `n` samples `spacing` apart.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(fft::rfftfreq(4, 0.5).to_vec::<f64>(), [0.0, 0.5, 1.0]);
/// ```
#[track_caller]
pub fn rfftfreq(n: impl Int, spacing: impl Into<Scalar>) -> Array {
    let n = shape::length("rfftfreq", n);
    arange(n / 2 + 1) * lowest_frequency(n, spacing.into())
}

fn lowest_frequency(n: usize, spacing: Scalar) -> f64 {
    1.0 / (n as f64 * spacing.to::<f64>())
}

#[track_caller]
fn roll_every_axis(x: &Array, shift: fn(usize) -> usize) -> Array {
    (0..x.ndim()).fold(x.clone(), |x, axis| x.roll(shift(x.dims()[axis]), axis))
}

#[track_caller]
fn axes_but_last(x: &Array, left_out: usize) -> Vec<usize> {
    x.check_ndim("fft", 1..=MAX_AXES);
    (0..x.ndim() - left_out).collect()
}

/// The array cut, or padded with zeros, to `n` points along an axis.
#[track_caller]
fn resized(x: &Array, axis: usize, n: usize) -> Array {
    let points = x.dims()[axis];
    if n <= points {
        return x.along(axis, ..n);
    }
    let mut widths = vec![(0, 0); x.ndim()];
    widths[axis] = (0, n - points);
    x.pad_widths(&widths, 0)
}

/// A complex transform over some axes.
#[track_caller]
fn over_axes(x: &Array, axes: &[i128], transform: Transform) -> Array {
    let axes = shape::axes("fft", axes, x.dims());
    check_points(x, &axes);
    let mut values = x.clone();
    for &axis in axes.iter().rev() {
        values = along_axis(&values, axis, transform);
    }
    let values = values.astype(spectrum_dtype(x));
    match transform {
        Transform::Inverse => values * (1.0 / shape::count(x.dims(), &axes) as f64),
        _ => values,
    }
}

#[track_caller]
fn along_axis(x: &Array, axis: usize, transform: Transform) -> Array {
    let dtype = match transform {
        Transform::FromReal => spectrum_dtype(x).real(),
        _ => spectrum_dtype(x),
    };
    let rows = x.moveaxis(axis, -1).astype(dtype);
    let results = if rows.is_empty() {
        let (shape, dtype) = transform.result(rows.dims(), dtype);
        Array::filled(&shape, 0, dtype, x.device())
    } else {
        array::run(Routine::Fourier(transform), &[&rows])
    };
    results.moveaxis(-1, axis)
}

#[track_caller]
fn check_points(x: &Array, axes: &[usize]) {
    assert!(
        shape::count(x.dims(), axes) > 0,
        "fft: there are no points along axes {axes:?} of shape {:?}",
        x.dims()
    );
}

fn spectrum_dtype(x: &Array) -> DType {
    x.dtype().quotient().promote(DType::C64)
}
