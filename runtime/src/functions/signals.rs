//! Sampled signals: integrals, correlation, phases and windows.

use crate::array::{Array, ConvolveMode, Operand, concat, linspace, ones};
use crate::core::scalar::Scalar;
use crate::core::shape::{self, Int, MAX_AXES};
use std::f64::consts::{PI, TAU};

/// With a larger `beta`, Kaiser's window overflows.
const MOST_BETA: f64 = 700.0;

impl Array {
    /// The integral along the last axis by the trapezoid rule. `x` is the samples' places, or one number for their spacing.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([0, 2, 2]).trapezoid(array([0, 1, 4])).item::<f64>(), 7.0);
    /// ```
    #[track_caller]
    pub fn trapezoid(&self, x: impl Into<Operand>) -> Array {
        self.trapezoid_axis(x, -1)
    }

    /// [`trapezoid`](Self::trapezoid) along an axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(ones((3, 2)).trapezoid_axis(0.5, 0).to_vec::<f64>(), [1.0, 1.0]);
    /// ```
    #[track_caller]
    pub fn trapezoid_axis(&self, x: impl Into<Operand>, axis: impl Int) -> Array {
        let axis = self.axis("trapezoid", axis);
        self.strips(x.into(), axis).sum_axis(axis)
    }

    /// The integral up to each sample along an axis, from 0 at the first.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([0, 2, 2]).cumulative_trapezoid(1, 0).to_vec::<f64>(), [0.0, 1.0, 3.0]);
    /// ```
    #[track_caller]
    pub fn cumulative_trapezoid(&self, x: impl Into<Operand>, axis: impl Int) -> Array {
        let axis = self.axis("cumulative_trapezoid", axis);
        self.strips(x.into(), axis).sums_from_zero(axis, self)
    }

    /// The cross-correlation: a [`convolve`](Self::convolve) with the other reversed and conjugated.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let found = array([1, 2, 3]).correlate(array([1, 10]), ConvolveMode::Valid);
    /// assert_eq!(found.to_vec::<i32>(), [21, 32]);
    /// ```
    #[track_caller]
    pub fn correlate(&self, other: impl AsRef<Array>, mode: ConvolveMode) -> Array {
        let other = other.as_ref();
        let reversed = |array: &Array| array.conjugated().flip(array.all_axes());
        // NumPy takes the middle from the other side, if the second vector is the longer.
        if self.ndim() == 1 && other.ndim() == 1 && self.size() < other.size() {
            return reversed(&other.convolve(reversed(self), mode));
        }
        self.convolve(reversed(other), mode)
    }

    /// Angles along an axis with whole turns added, so that no step is over π.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(array([0.0, 3.0, -0.283185]).unwrap(0).allclose(array([0.0, 3.0, 6.0])));
    /// ```
    #[track_caller]
    pub fn unwrap(&self, axis: impl Int) -> Array {
        self.unwrap_period(TAU, axis)
    }

    /// [`unwrap`](Self::unwrap) with another length of a turn.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([350, 10]).unwrap_period(360, 0).to_vec::<f64>(), [350.0, 370.0]);
    /// ```
    #[track_caller]
    pub fn unwrap_period(&self, period: impl Into<Scalar>, axis: impl Int) -> Array {
        let (period, axis) = (period.into().to::<f64>(), self.axis("unwrap", axis));
        let angles = self.astype(self.dtype().quotient());
        let steps = angles.diff(axis) / period;
        // A step of exactly half a turn stays.
        let turns = (steps.abs() - 0.5).ceil().copysign(steps).detached();
        angles - turns.sums_from_zero(axis, self) * period
    }

    /// Each run of `length` neighbours along an axis, as a new last axis, with no copy.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(arange(4).sliding_window_view(3, 0).mean_axis(-1).to_vec::<f64>(), [1.0, 2.0]);
    /// ```
    #[track_caller]
    pub fn sliding_window_view(&self, length: impl Int, axis: impl Int) -> Array {
        self.check_ndim("sliding_window_view", 1..=MAX_AXES - 1);
        let (length, axis) = (
            shape::length("sliding_window_view", length),
            self.axis("sliding_window_view", axis),
        );
        assert!(
            (1..=self.dims()[axis]).contains(&length),
            "sliding_window_view: a window of {length} does not fit in axis {axis} of shape {:?}",
            self.dims()
        );
        self.windows(axis, length, 1).moveaxis(axis + 1, -1)
    }

    /// The area between each two neighbours.
    #[track_caller]
    fn strips(&self, x: Operand, axis: usize) -> Array {
        let heights = self.astype(self.dtype().quotient());
        let x = x.beside(&heights, "trapezoid");
        let x = x.astype(x.dtype().promote(heights.dtype().real()));
        let widths = match x.dims() {
            [] => x,
            &[length] if length == self.dims()[axis] => {
                x.diff(0).expand_dims(Vec::from_iter(1..self.ndim() - axis))
            }
            shape if shape == self.dims() => x.diff(axis),
            shape => panic!(
                "trapezoid: x of shape {shape:?} does not match axis {axis} of shape {:?}",
                self.dims()
            ),
        };
        widths * (heights.along(axis, 1..) + heights.along(axis, ..-1)) / 2
    }

    /// The running sums of the steps between the elements of `like`, after a zero for its first.
    #[track_caller]
    fn sums_from_zero(&self, axis: usize, like: &Array) -> Array {
        let first = Array::filled(like.along(axis, ..1).dims(), 0, self.dtype(), self.device());
        concat([first, self.cumsum(axis)], axis)
    }
}

/// Hann's window of so many points: a raised cosine.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(hanning(3).allclose(array([0, 1, 0])));
/// ```
#[track_caller]
pub fn hanning(points: impl Int) -> Array {
    window(shape::length("hanning", points), &|x| {
        0.5 + 0.5 * (x * PI).cos()
    })
}

/// Hamming's window of so many points.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(hamming(3).allclose(array([0.08, 1.0, 0.08])));
/// ```
#[track_caller]
pub fn hamming(points: impl Int) -> Array {
    window(shape::length("hamming", points), &|x| {
        0.54 + 0.46 * (x * PI).cos()
    })
}

/// Blackman's window of so many points.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(blackman(4).allclose(array([0.0, 0.63, 0.63, 0.0])));
/// ```
#[track_caller]
pub fn blackman(points: impl Int) -> Array {
    window(shape::length("blackman", points), &|x| {
        0.42 + 0.5 * (x * PI).cos() + 0.08 * (x * TAU).cos()
    })
}

/// A triangular window of so many points.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(bartlett(5).to_vec::<f64>(), [0.0, 0.5, 1.0, 0.5, 0.0]);
/// ```
#[track_caller]
pub fn bartlett(points: impl Int) -> Array {
    window(shape::length("bartlett", points), &|x| 1 - x.abs())
}

/// Kaiser's window of so many points. A larger `beta` gives a narrower one.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(kaiser(3, 5).allclose(array([0.0367109, 1.0, 0.0367109])));
/// ```
#[track_caller]
pub fn kaiser(points: impl Int, beta: impl Into<Scalar>) -> Array {
    let beta = beta.into().to::<f64>().abs();
    assert!(
        beta <= MOST_BETA,
        "kaiser: beta can be at most {MOST_BETA}, not {beta}"
    );
    // The series of the modified Bessel function, in a quarter of the square of its argument.
    let bessel = |quarter: Array| {
        (1..=20 + beta as usize)
            .rev()
            .fold(ones(()), |sum, k| sum * &quarter / (k * k) + 1)
    };
    let top = beta * beta / 4.0;
    window(shape::length("kaiser", points), &|x| {
        bessel((1 - x.square()) * top) / bessel(ones(()) * top)
    })
}

/// A function of places from -1 to 1.
fn window(points: usize, shape: &dyn Fn(&Array) -> Array) -> Array {
    if points == 1 {
        ones(1)
    } else {
        shape(&linspace(-1, 1, points))
    }
}
