//! Fourier transforms, named and scaled as in `numpy.fft`. `F32` gives `C64`, and other real dtypes `C128`.

use crate::shape::{self, MAX_AXES};
use crate::{Array, DType, Device, Int, Ints, Scalar, activity, arange, concat, cpu};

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
        fft_axis(x, axis).along(axis, ..x.dims()[axis] / 2 + 1).copy()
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
    let widths: Vec<_> =
        (0..x.ndim()).map(|i| (0, if i == axis { n.saturating_sub(x.dims()[i]) } else { 0 })).collect();
    if n <= x.dims()[axis] { x.along(axis, ..n) } else { x.pad_widths(&widths, 0) }
}

#[track_caller]
fn over(x: &Array, axes: &[i128], inverse: bool) -> Array {
    let axes = shape::axes("fft", axes, x.dims());
    assert!(
        axes.iter().all(|&axis| x.dims()[axis] > 0),
        "fft: there are no points along axes {axes:?} of shape {:?}",
        x.dims()
    );
    let gpu = x.device().gpu().filter(|gpu| gpu.has_fft());
    let device = gpu.map_or(Device::Cpu, |gpu| gpu.device());
    let (dtype, mut values) = (x.dtype().quotient().promote(DType::C64), x.to(device));
    for &axis in axes.iter().rev().filter(|_| !x.is_empty()) {
        let mut rows = std::mem::replace(&mut values, x.clone()).moveaxis(axis, -1).astype(dtype);
        let (address, length) = (rows.writable(), x.dims()[axis]);
        // SAFETY: `rows` alone holds these contiguous complex values.
        activity::launch(device, &|| "fft".into(), 2 * rows.nbytes(), || unsafe {
            match gpu {
                Some(gpu) => gpu.transform(dtype, address, x.size() / length, length, inverse),
                None => cpu::fft::transform(dtype, address, x.size() / length, length, inverse),
            }
        });
        values = rows.moveaxis(-1, axis);
    }
    let (values, points) =
        (values.astype(dtype).to(x.device()), axes.iter().map(|&axis| x.dims()[axis] as f64).product::<f64>());
    if inverse { values * (1.0 / points) } else { values }
}
