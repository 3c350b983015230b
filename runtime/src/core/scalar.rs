//! Single numbers, which are weak like Python's: they take the dtype of the array that they meet.

use super::dtype::table::dtypes;
use super::dtype::{DType, Kind, for_each_type, with_type};
use num_complex::Complex;
use sealed::Convert;

/// Any Rust number. Functions that take `impl Into<Scalar>` accept them all.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// An integer of any type.
    Int(i128),
    /// An `f32` or an `f64`.
    Float(f64),
    /// A complex number.
    Complex(Complex<f64>),
}

/// A Rust number that arrays can be made from and read into.
pub trait Element: Copy + Default + Send + Sync + Into<Scalar> + Convert + 'static {
    /// The dtype that holds it. `usize` and `isize` give `I64`, and smaller integers `I32` or
    /// `U32`.
    const DTYPE: DType;
}

mod sealed {
    /// Conversion by Rust's `as`. Being private, it also keeps `Element` to the types listed here.
    pub trait Convert {
        fn from_scalar(value: super::Scalar) -> Self;
    }
}

macro_rules! elements {
    ([] $($(#[$doc:meta])* $variant:ident, $type:ty, $class:ident, $npy:tt, $cuda:tt, $c:tt;)*) => {
        elements!($($type => $variant),*);
    };
    ($($type:ty => $variant:ident),*) => {
        $(impl Element for $type {
            const DTYPE: DType = DType::$variant;
        })*
    };
}
dtypes!([elements] []);
// These have no dtype of their own.
elements!(usize => I64, isize => I64, i8 => I32, i16 => I32, u16 => U32);

/// One element as it lies in memory, padded with zeros.
pub(crate) type Raw = [u64; 2];

impl Scalar {
    /// The dtype that NumPy gives such a number by itself.
    pub(crate) fn dtype(self) -> DType {
        match self {
            Self::Bool(_) => DType::Bool,
            Self::Int(value) if value > i64::MAX.into() => DType::U64,
            Self::Int(_) => DType::I64,
            Self::Float(_) => DType::F64,
            Self::Complex(_) => DType::C128,
        }
    }

    /// The dtype that this takes in an operation with an array.
    pub(crate) fn dtype_beside(self, array: DType) -> DType {
        match self.dtype() {
            own if own.kind() <= array.kind() => array,
            DType::C128 if array.widened() == DType::F32 => DType::C64,
            own => own,
        }
    }

    /// Whether an integer is within an integer dtype's range. Anything else fits.
    pub(crate) fn fits(self, dtype: DType) -> bool {
        match (self, dtype.range()) {
            (Self::Int(value), Some(range)) => range.contains(&value),
            _ => true,
        }
    }

    /// The number as an element of `dtype`, which must be able to hold it.
    #[track_caller]
    pub(crate) fn raw(self, dtype: DType, operation: &str) -> Raw {
        assert!(
            self.fits(dtype),
            "{operation}: {} does not fit in {dtype}; widen the array with astype",
            self.to::<i128>()
        );
        let drops_imaginary = matches!(self, Self::Complex(z) if z.im != 0.0)
            && matches!(dtype.kind(), Kind::Int | Kind::Float);
        assert!(
            !drops_imaginary,
            "{operation}: a complex number does not fit in {dtype}"
        );
        let mut raw = Raw::default();
        // SAFETY: no element is larger or more aligned than `Raw`.
        with_type!(dtype, T => unsafe { raw.as_mut_ptr().cast::<T>().write(self.to()) });
        raw
    }

    /// The nearest value of a dtype of floats.
    pub(crate) fn rounded_to(self, dtype: DType) -> f64 {
        with_type!(dtype, T => Scalar::from(self.to::<T>()).to())
    }

    pub(crate) fn to<T: Convert>(self) -> T {
        T::from_scalar(self)
    }
}

macro_rules! real_scalars {
    ($variant:ident($wide:ty): $($type:ty),*) => {$(
        impl From<$type> for Scalar {
            #[inline]
            fn from(value: $type) -> Self {
                Self::$variant(value as $wide)
            }
        }

        impl Convert for $type {
            #[inline]
            fn from_scalar(value: Scalar) -> Self {
                match value {
                    Scalar::Bool(value) => u8::from(value) as $type,
                    Scalar::Int(value) => value as $type,
                    Scalar::Float(value) => value as $type,
                    Scalar::Complex(value) => value.re as $type,
                }
            }
        }
    )*};
}
real_scalars!(Int(i128): i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize);
real_scalars!(Float(f64): f32, f64);

for_each_type!(half: T => {
    impl From<T> for Scalar {
        #[inline]
        fn from(value: T) -> Self {
            Self::Float(value.to_f32_const().into())
        }
    }

    impl Convert for T {
        #[inline]
        fn from_scalar(value: Scalar) -> Self {
            Self::from_f32_const(rounded_to_odd(value.to()))
        }
    }
});

/// An `f32` whose last bit is set if it is not exact, so that it rounds to fewer digits as the
/// `f64` itself would. `cuda/kernels/half.cu` has its twin.
#[inline]
fn rounded_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let towards_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(towards_zero | u32::from(f64::from(nearest) != value))
}

macro_rules! complex_scalars {
    ($($part:ty),*) => {$(
        impl From<Complex<$part>> for Scalar {
            #[inline]
            fn from(value: Complex<$part>) -> Self {
                Self::Complex(Complex::new(value.re.into(), value.im.into()))
            }
        }

        impl Convert for Complex<$part> {
            #[inline]
            fn from_scalar(value: Scalar) -> Self {
                match value {
                    Scalar::Complex(value) => Self::new(value.re as $part, value.im as $part),
                    real => Self::new(real.to(), 0.0),
                }
            }
        }
    )*};
}
complex_scalars!(f32, f64);

impl From<bool> for Scalar {
    #[inline]
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl Convert for bool {
    #[inline]
    fn from_scalar(value: Scalar) -> Self {
        match value {
            Scalar::Bool(value) => value,
            Scalar::Int(value) => value != 0,
            Scalar::Float(value) => value != 0.0,
            Scalar::Complex(value) => value.re != 0.0 || value.im != 0.0,
        }
    }
}

impl<T: Copy + Into<Scalar>> From<&T> for Scalar {
    fn from(value: &T) -> Self {
        (*value).into()
    }
}
