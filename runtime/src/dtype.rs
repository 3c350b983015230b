//! Element types, and NumPy's rules for combining them.

use crate::scalar::Scalar;
use num_complex::Complex;

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// `bool`
    Bool,
    /// `u8`
    U8,
    /// `i32`
    I32,
    /// `u32`
    U32,
    /// `i64`
    I64,
    /// `u64`
    U64,
    /// `f32`
    F32,
    /// `f64`
    F64,
    /// `Complex<f32>`
    C64,
    /// `Complex<f64>`
    C128,
}

use DType::*;

/// Kinds of number, each able to hold those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Bool,
    Int,
    Float,
    Complex,
}

impl DType {
    /// Every dtype.
    pub const ALL: &[DType] = &[Bool, U8, I32, U32, I64, U64, F32, F64, C64, C128];

    /// Bytes in one element.
    pub const fn itemsize(self) -> usize {
        match self {
            Bool | U8 => 1,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 | C64 => 8,
            C128 => 16,
        }
    }

    /// The smallest dtype that holds both, as NumPy's `promote_types`.
    pub fn promote(self, other: DType) -> DType {
        let (low, high) = if self as u8 <= other as u8 {
            (self, other)
        } else {
            (other, self)
        };
        match (low, high) {
            _ if low == high => high,
            (Bool | U8, _) | (I32 | U32, I64) | (U32, U64) | (F32, C64) => high,
            (I32, U32) => I64,
            (_, C64 | C128) => C128,
            _ => F64,
        }
    }

    pub(crate) fn kind(self) -> Kind {
        match self {
            Bool => Kind::Bool,
            U8 | I32 | U32 | I64 | U64 => Kind::Int,
            F32 | F64 => Kind::Float,
            C64 | C128 => Kind::Complex,
        }
    }

    /// The dtype in which float functions work on this one.
    pub(crate) fn inexact(self) -> DType {
        self.promote(F32)
    }

    /// The dtype of a quotient or a mean.
    pub(crate) fn quotient(self) -> DType {
        if self.kind() < Kind::Float { F64 } else { self }
    }

    /// The dtype of a sum or a product.
    pub(crate) fn total(self) -> DType {
        match self {
            Bool | I32 => I64,
            U8 | U32 => U64,
            other => other,
        }
    }

    /// The dtype of the real part.
    pub(crate) fn real(self) -> DType {
        match self {
            C64 => F32,
            C128 => F64,
            other => other,
        }
    }

    /// The values of an integer dtype.
    pub(crate) fn range(self) -> Option<std::ops::RangeInclusive<i128>> {
        let bits = self.itemsize() * 8;
        match self {
            U8 | U32 | U64 => Some(0..=(1 << bits) - 1),
            I32 | I64 => Some(-(1 << (bits - 1))..=(1 << (bits - 1)) - 1),
            _ => None,
        }
    }

    /// The type's name in CUDA source.
    pub(crate) fn c_name(self) -> &'static str {
        [
            "bool", "u8", "int", "u32", "i64", "u64", "float", "double", "c64", "c128",
        ][self as usize]
    }
}

impl std::fmt::Display for DType {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

/// A Rust number that arrays can be made from and read into.
pub trait Element: Copy + Default + Send + Sync + Into<Scalar> + sealed::Convert + 'static {
    /// The dtype that holds it. `usize` and `isize` give `I64`, and smaller integers `I32` or `U32`.
    const DTYPE: DType;
}

pub(crate) mod sealed {
    /// Conversion by Rust's `as`. Being private, it also keeps `Element` to the types listed here.
    pub trait Convert {
        fn from_scalar(value: crate::Scalar) -> Self;
    }
}

macro_rules! elements {
    ($($type:ty => $dtype:ident),*) => {$(
        impl Element for $type {
            const DTYPE: DType = $dtype;
        }
    )*};
}
elements!(bool => Bool, u8 => U8, i32 => I32, u32 => U32, i64 => I64, u64 => U64, f32 => F32, f64 => F64);
elements!(Complex<f32> => C64, Complex<f64> => C128, usize => I64, isize => I64, i8 => I32, i16 => I32, u16 => U32);

/// Evaluates `$body` with `$T` standing for the Rust type of a dtype.
macro_rules! with_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $dtype {
            $crate::DType::C64 => { type $T = num_complex::Complex<f32>; $body }
            $crate::DType::C128 => { type $T = num_complex::Complex<f64>; $body }
            real => $crate::dtype::with_real_type!(real, $T => $body),
        }
    };
}

/// As `with_type`, for code that complex numbers never reach.
macro_rules! with_real_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $dtype {
            $crate::DType::Bool => {
                type $T = bool;
                $body
            }
            $crate::DType::U8 => {
                type $T = u8;
                $body
            }
            $crate::DType::I32 => {
                type $T = i32;
                $body
            }
            $crate::DType::U32 => {
                type $T = u32;
                $body
            }
            $crate::DType::I64 => {
                type $T = i64;
                $body
            }
            $crate::DType::U64 => {
                type $T = u64;
                $body
            }
            $crate::DType::F32 => {
                type $T = f32;
                $body
            }
            $crate::DType::F64 => {
                type $T = f64;
                $body
            }
            complex => unreachable!("{complex} has no order"),
        }
    };
}
pub(crate) use {with_real_type, with_type};
