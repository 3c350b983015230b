//! Elementwise functions that are a few of the table's.

use crate::array::{Array, Operand, where_};
use crate::core::dtype::Kind;
use std::f64::consts::PI;

impl Array {
    /// Degrees as radians.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(array(90.0).deg2rad().sin().allclose(1));
    /// ```
    #[track_caller]
    pub fn deg2rad(&self) -> Array {
        self * (PI / 180.0)
    }

    /// Radians as degrees.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(array(1.0).atan().rad2deg().allclose(45));
    /// ```
    #[track_caller]
    pub fn rad2deg(&self) -> Array {
        self * (180.0 / PI)
    }

    /// The larger of each pair. NaN loses.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([f64::NAN, 3.0]).fmax(2).to_vec::<f64>(), [2.0, 3.0]);
    /// ```
    #[track_caller]
    pub fn fmax(&self, other: impl Into<Operand>) -> Array {
        let other = other.into().beside(self, "fmax");
        where_(self.ge(&other) | other.isnan(), self, other)
    }

    /// The smaller of each pair. NaN loses.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([f64::NAN, 1.0]).fmin(2).to_vec::<f64>(), [2.0, 1.0]);
    /// ```
    #[track_caller]
    pub fn fmin(&self, other: impl Into<Operand>) -> Array {
        let other = other.into().beside(self, "fmin");
        where_(self.le(&other) | other.isnan(), self, other)
    }

    /// The remainder with this array's sign, as Rust's `%` on numbers. An array's `%` has the divisor's.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([-7, 7]).fmod(3).to_vec::<i32>(), [-1, 1]);
    /// ```
    #[track_caller]
    pub fn fmod(&self, divisor: impl Into<Operand>) -> Array {
        let size = self.abs() % divisor.into().beside(self, "fmod").abs();
        where_(self.signbit(), -&size, size)
    }

    /// The parts after and before the point, both with the element's sign.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let (fraction, whole) = array(-2.25).modf();
    /// assert_eq!([fraction.item::<f64>(), whole.item()], [-0.25, -2.0]);
    /// ```
    #[track_caller]
    pub fn modf(&self) -> (Array, Array) {
        let floats = self.astype(self.dtype().inexact());
        let whole = floats.trunc();
        (
            where_(floats.isinf(), 0, &floats - &whole).copysign(&floats),
            whole,
        )
    }

    /// 0 for what is negative, 1 for what is positive, and `at_zero` in between.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([-3, 0, 3]).heaviside(0.5).to_vec::<f64>(), [0.0, 0.5, 1.0]);
    /// ```
    #[track_caller]
    pub fn heaviside(&self, at_zero: impl Into<Operand>) -> Array {
        let floats = self.astype(self.dtype().inexact());
        where_(floats.eq(0), at_zero, floats.sign().maximum(0))
    }

    /// `sin(πx) / (πx)`, which is 1 at zero.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(array([0.0, 0.5]).sinc().allclose(array([1.0, 0.63662])));
    /// ```
    #[track_caller]
    pub fn sinc(&self) -> Array {
        let angle = self * PI;
        let is_zero = angle.eq(0);
        // The series has the right slopes at zero.
        let safe = where_(&is_zero, 1, &angle);
        where_(&is_zero, 1 - angle.square() / 6, safe.sin() / safe)
    }

    /// The greatest common divisors of whole numbers.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([12, -9]).gcd(18).to_vec::<i32>(), [6, 9]);
    /// ```
    #[track_caller]
    pub fn gcd(&self, other: impl Into<Operand>) -> Array {
        self.common_divisor(other.into().beside(self, "gcd"))
    }

    /// The least common multiples of whole numbers.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([4, 0]).lcm(6).to_vec::<i32>(), [12, 0]);
    /// ```
    #[track_caller]
    pub fn lcm(&self, other: impl Into<Operand>) -> Array {
        let other = other.into().beside(self, "lcm");
        (self.floor_divide(self.gcd(&other)) * other).abs()
    }

    #[track_caller]
    fn common_divisor(&self, other: Array) -> Array {
        let dtype = self.dtype().promote(other.dtype());
        assert!(
            dtype.kind() == Kind::Int,
            "gcd: needs whole numbers, not {dtype}"
        );
        let (mut a, mut b) = (self.abs().astype(dtype), other.abs());
        while b.any().item() {
            (a, b) = (where_(b.eq(0), &a, &b), &a % &b);
        }
        a + b
    }
}
