//! Fourier transforms, named and scaled as in `numpy.fft`. `F32` gives `C64`, and other real dtypes `C128`.

use crate::cuda::{Gpu, fft::Transform};
use crate::shape::{self, MAX_AXES};
use crate::{Array, DType, Device, Int, Ints, Scalar, activity, arange, concat, cpu, where_};

macro_rules! transforms {
    ($($(#[$doc:meta])* $name:ident($x:ident $(, $extra:ident: $type:ident)*) = $body:expr;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name($x: impl AsRef<Array> $(, $extra: impl $type)*) -> Array {
            let $x = $x.as_ref();
            $body
        }
    )*};
}

transforms! {
    /// The transform along the last axis.
    fft(x) = fft_axis(x, -1);
    /// The inverse transform along the last axis.
    ifft(x) = ifft_axis(x, -1);
    /// The transform along the last axis, cut or padded with zeros to `n` points.
    fft_n(x, n: Int) = fft(resized(x, x.axis("fft", -1), shape::length("fft", n)));
    /// The transform over one axis or several.
    fft_axis(x, axes: Ints) = over(x, &axes.values(), false);
    /// The inverse transform over one axis or several.
    ifft_axis(x, axes: Ints) = over(x, &axes.values(), true);
    /// The transform over the last two axes.
    fft2(x) = fft_axis(x, [-2, -1]);
    /// The inverse transform over the last two axes.
    ifft2(x) = ifft_axis(x, [-2, -1]);
    /// The transform over all axes.
    fftn(x) = fft_axis(x, leading(x, 0));
    /// The inverse transform over all axes.
    ifftn(x) = ifft_axis(x, leading(x, 0));
    /// The non-negative frequencies of a real signal along the last axis.
    rfft(x) = rfft_axis(x, -1);
    /// The non-negative frequencies of a real signal along an axis.
    rfft_axis(x, axis: Int) = {
        assert!(x.dtype().real() == x.dtype(), "rfft: the signal must be real, not {}; use fft", x.dtype());
        let axis = x.axis("rfft", axis);
        match fast_gpu(x) {
            Some(gpu) => on_gpu(gpu, Transform::FromReal, x.clone(), axis, x.dims()[axis]),
            None => fft_axis(x, axis).along(axis, ..x.dims()[axis] / 2 + 1).copy(),
        }
    };
    /// The real signal of even length with these non-negative frequencies along the last axis.
    irfft(x) = irfft_n(x, 2 * x.dims()[x.axis("irfft", -1)].saturating_sub(1));
    /// The real signal of length `n` with these non-negative frequencies along the last axis.
    irfft_n(x, n: Int) = irfft_axis(x, n, -1);
    /// The real signal of length `n` with these non-negative frequencies along an axis.
    irfft_axis(x, n: Int, axis: Int) = {
        let (n, axis) = (shape::length("irfft", n), x.axis("irfft", axis));
        assert!(n > 0, "irfft: the signal must have at least one point");
        let half = resized(x, axis, n / 2 + 1);
        if let Some(gpu) = fast_gpu(&half) {
            // NumPy ignores the imaginary part of the frequencies that mirror themselves, and cuFFT does not.
            let (frequency, half) = (half.index_along(axis), half.astype(spectrum_dtype(x)));
            let half = where_(frequency.eq(0) | (frequency * 2).eq(n), half.real(), &half) * (1.0 / n as f64);
            return on_gpu(gpu, Transform::ToReal, half, axis, n);
        }
        ifft_axis(concat([&half, &half.along(axis, 1..n.div_ceil(2)).flip(axis).conj()], axis), axis).real()
    };
    /// The transform of a real signal over the last two axes.
    rfft2(x) = fft_axis(rfft(x), -2);
    /// The inverse of [`rfft2`], for rows of even length.
    irfft2(x) = irfft(ifft_axis(x, -2));
    /// The transform of a real signal over all axes.
    rfftn(x) = fft_axis(rfft(x), leading(x, 1));
    /// The inverse of [`rfftn`], for rows of even length.
    irfftn(x) = irfft(ifft_axis(x, leading(x, 1)));
    /// The inverse of [`rfftn`], for rows of length `n`.
    irfftn_n(x, n: Int) = irfft_n(ifft_axis(x, leading(x, 1)), n);
    /// The spectrum with the zero frequency moved to the middle of every axis.
    fftshift(x) = (0..x.ndim()).fold(x.clone(), |x, axis| x.roll(x.dims()[axis] / 2, axis));
    /// The inverse of [`fftshift`].
    ifftshift(x) = (0..x.ndim()).fold(x.clone(), |x, axis| x.roll(x.dims()[axis].div_ceil(2), axis));
}

/// The frequency of each point of [`fft`], for `n` samples `spacing` apart.
#[track_caller]
pub fn fftfreq(n: impl Int, spacing: impl Into<Scalar>) -> Array {
    let n = shape::length("fftfreq", n);
    ((arange(n) + n / 2) % n - n / 2) * (1.0 / (n as f64 * spacing.into().to::<f64>()))
}

/// The frequency of each point of [`rfft`], for `n` samples `spacing` apart.
#[track_caller]
pub fn rfftfreq(n: impl Int, spacing: impl Into<Scalar>) -> Array {
    let n = shape::length("rfftfreq", n);
    arange(n / 2 + 1) * (1.0 / (n as f64 * spacing.into().to::<f64>()))
}

#[track_caller]
fn leading(x: &Array, without_last: usize) -> Vec<usize> {
    x.check_ndim("fft", 1..=MAX_AXES);
    (0..x.ndim() - without_last).collect()
}

fn resized(x: &Array, axis: usize, n: usize) -> Array {
    let widths: Vec<_> = (0..x.ndim())
        .map(|i| {
            (
                0,
                if i == axis {
                    n.saturating_sub(x.dims()[i])
                } else {
                    0
                },
            )
        })
        .collect();
    if n <= x.dims()[axis] {
        x.along(axis, ..n)
    } else {
        x.pad_widths(&widths, 0)
    }
}

#[track_caller]
fn over(x: &Array, axes: &[i128], inverse: bool) -> Array {
    let axes = shape::axes("fft", axes, x.dims());
    assert!(
        axes.iter().all(|&axis| x.dims()[axis] > 0),
        "fft: there are no points along axes {axes:?} of shape {:?}",
        x.dims()
    );
    let (gpu, dtype) = (fast_gpu(x), spectrum_dtype(x));
    let mut values = if gpu.is_some() {
        x.clone()
    } else {
        x.to(Device::Cpu)
    };
    for &axis in axes.iter().rev().filter(|_| !x.is_empty()) {
        let length = x.dims()[axis];
        let input = std::mem::replace(&mut values, x.clone());
        values = match gpu {
            Some(gpu) => on_gpu(
                gpu,
                if inverse {
                    Transform::Inverse
                } else {
                    Transform::Forward
                },
                input,
                axis,
                length,
            ),
            None => {
                let mut rows = { input }.moveaxis(axis, -1).astype(dtype);
                let address = rows.writable();
                // SAFETY: `rows` alone holds these contiguous complex values.
                activity::launch(
                    Device::Cpu,
                    &|| "fft".into(),
                    2 * rows.nbytes(),
                    || unsafe {
                        cpu::fft::transform(dtype, address, x.size() / length, length, inverse)
                    },
                );
                rows.moveaxis(-1, axis)
            }
        };
    }
    let (values, points) = (
        values.astype(dtype).to(x.device()),
        axes.iter()
            .map(|&axis| x.dims()[axis] as f64)
            .product::<f64>(),
    );
    if inverse {
        values * (1.0 / points)
    } else {
        values
    }
}

fn spectrum_dtype(x: &Array) -> DType {
    x.dtype().quotient().promote(DType::C64)
}

/// The array's GPU, if it has cuFFT and there is something to transform.
fn fast_gpu(x: &Array) -> Option<&'static Gpu> {
    x.device()
        .gpu()
        .filter(|gpu| !x.is_empty() && gpu.has_fft())
}

/// Transforms along one axis, whose signal has `length` points, without scaling.
#[track_caller]
fn on_gpu(gpu: &Gpu, transform: Transform, x: Array, axis: usize, length: usize) -> Array {
    let dtype = spectrum_dtype(&x);
    let (from, to, points) = match transform {
        Transform::FromReal => (dtype.real(), dtype, length / 2 + 1),
        Transform::ToReal => (dtype, dtype.real(), length),
        _ => (dtype, dtype, length),
    };
    let mut rows = x.moveaxis(axis, -1).astype(from).contiguous();
    drop(x);
    if !rows.address().is_multiple_of(16) {
        rows = rows.copy();
    }
    let input = if transform == Transform::ToReal {
        rows.writable()
    } else {
        rows.address()
    };
    let output = Array::uninitialised(
        &[&rows.dims()[..rows.ndim() - 1], &[points]].concat(),
        to,
        rows.device(),
    );
    // SAFETY: both are contiguous and aligned, and what is written has no other owner.
    activity::launch(
        rows.device(),
        &|| "fft".into(),
        rows.nbytes() + output.nbytes(),
        || unsafe {
            gpu.transform(
                transform,
                dtype,
                [input, output.address()],
                [output.size() / points, length],
            )
        },
    );
    output.moveaxis(-1, axis)
}
