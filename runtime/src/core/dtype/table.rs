//! The one table of dtypes, and the macros that run code for its rows.
//!
//! A row has: the variant; the Rust type; its class; NumPy's code for it in a file; its name in
//! generated CUDA; and the C types that stand for it in users' kernels, the usual one first.
//! Sizes, promotion and each back end's loops follow from those. A `Half` is only stored and
//! converted: work on it is done in `F32`, so it is in no set but `any` and `half`.

macro_rules! dtypes {
    ([$($consumer:tt)*] $context:tt) => { $($consumer)*! { $context
        /// `bool`
        Bool, bool, Boolean, "b1", "bool", ["bool"];
        /// `u8`
        U8, u8, Unsigned, "u1", "u8", ["unsigned char"];
        /// `i32`
        I32, i32, Signed, "i4", "int", ["int"];
        /// `u32`
        U32, u32, Unsigned, "u4", "u32", ["unsigned"];
        /// `i64`
        I64, i64, Signed, "i8", "i64", ["long long", "long"];
        /// `u64`
        U64, u64, Unsigned, "u8", "u64", ["unsigned long long", "unsigned long"];
        /// `f32`
        F32, f32, Float, "f4", "float", ["float"];
        /// `f64`
        F64, f64, Float, "f8", "double", ["double"];
        /// `Complex<f32>`
        C64, num_complex::Complex<f32>, Complex, "c8", "c64", ["float2"];
        /// `Complex<f64>`
        C128, num_complex::Complex<f64>, Complex, "c16", "c128", ["double2"];
        /// [`half::f16`], with 11 binary digits and a largest value of 65,504
        F16, half::f16, Half, "f2", "f16", ["__half"];
        /// [`half::bf16`], with 8 binary digits and the range of `f32`
        BF16, half::bf16, Half, "", "bf16", ["__nv_bfloat16"];
    } };
}

/// Evaluates `$body` with `$T` standing for the Rust type of a dtype.
///
/// With the name of a set in front, as in `with_type!(real: dtype, T => ...)`, the body is
/// compiled only for that set. Other dtypes give what follows `else`, or are a bug.
macro_rules! with_type {
    ($set:ident: $dtype:expr, $T:ident => $body:expr, else $otherwise:expr) => {
        $crate::core::dtype::table::dtypes!(
            [$crate::core::dtype::table::match_rows] [$set, $dtype, $T, $body, $otherwise]
        )
    };
    ($set:ident: $dtype:expr, $T:ident => $body:expr) => {
        $crate::core::dtype::with_type!($set: $dtype, $T => $body, else {
            unreachable!("the array layer lets only {} dtypes through", stringify!($set))
        })
    };
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::core::dtype::with_type!(any: $dtype, $T => $body)
    };
}

/// Repeats some items, such as an `impl`, with `$T` standing for each Rust type of a set.
macro_rules! for_each_type {
    ($set:ident: $T:ident => $items:tt) => {
        $crate::core::dtype::table::dtypes!(
            [$crate::core::dtype::table::repeat_rows] [$set, $T, $items]
        );
    };
}

macro_rules! match_rows {
    (
        [$set:ident, $dtype:expr, $T:ident, $body:expr, $otherwise:expr]
        $($(#[$doc:meta])* $variant:ident, $type:ty, $class:ident, $npy:tt, $cuda:tt, $c:tt;)*
    ) => {
        match $dtype {
            $($crate::core::dtype::DType::$variant => $crate::core::dtype::table::if_in_set!(
                $set $class { type $T = $type; $body } else { $otherwise }
            ),)*
        }
    };
}

macro_rules! repeat_rows {
    (
        [$set:ident, $T:ident, $items:tt]
        $($(#[$doc:meta])* $variant:ident, $type:ty, $class:ident, $npy:tt, $cuda:tt, $c:tt;)*
    ) => {
        $(const _: () = $crate::core::dtype::table::if_in_set!(
            $set $class { type $T = $type; $items } else {}
        );)*
    };
}

/// Picks the first block if a class is in a set, and else the second.
#[rustfmt::skip]
macro_rules! if_in_set {
    (any $class:ident $yes:tt else $no:tt) => { $yes };
    (half Half $yes:tt else $no:tt) => { $yes };
    ($set:ident Half $yes:tt else $no:tt) => { $no };
    (computed $class:ident $yes:tt else $no:tt) => { $yes };
    (real Complex $yes:tt else $no:tt) => { $no };
    (real $class:ident $yes:tt else $no:tt) => { $yes };
    (exact Boolean $yes:tt else $no:tt) => { $yes };
    (exact Signed $yes:tt else $no:tt) => { $yes };
    (exact Unsigned $yes:tt else $no:tt) => { $yes };
    (inexact Float $yes:tt else $no:tt) => { $yes };
    (inexact Complex $yes:tt else $no:tt) => { $yes };
    (bool Boolean $yes:tt else $no:tt) => { $yes };
    (int Signed $yes:tt else $no:tt) => { $yes };
    (int Unsigned $yes:tt else $no:tt) => { $yes };
    (float Float $yes:tt else $no:tt) => { $yes };
    (complex Complex $yes:tt else $no:tt) => { $yes };
    ($set:ident $class:ident $yes:tt else $no:tt) => { $no };
}

pub(crate) use {dtypes, for_each_type, if_in_set, match_rows, repeat_rows, with_type};
