//! `core` with the float methods that only `std` has. `num_complex` takes this for `std`.

#![no_std]
#![allow(internal_features)]
#![feature(core_intrinsics, ffi_const, rustc_attrs)]

pub use core::*;

macro_rules! methods {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = |$value:ident| $body:expr;)*) => {$(
        #[rustc_allow_incoherent_impl]
        #[inline(always)]
        pub fn $name(self, $($parameter: $type),*) -> $result {
            let $value = self;
            $body
        }
    )*};
}

/// Methods that call CUDA's function of a name. The runtime has NVRTC compile those that are used.
macro_rules! from_cuda {
    ($type:ident $ending:literal: $($name:ident($($other:ident)?) = $function:literal,)*) => {$(
        #[rustc_allow_incoherent_impl]
        #[inline(always)]
        pub fn $name(self $(, $other: $type)?) -> $type {
            unsafe extern "C" {
                #[link_name = concat!("cuprite_math_", $function, $ending)]
                #[unsafe(ffi_const)]
                safe fn function(value: $type $(, $other: $type)?) -> $type;
            }
            function(self $(, $other)?)
        }
    )*};
}

macro_rules! floats {
    ($($type:ident $ending:literal: $sqrt:ident $floor:ident $ceil:ident $trunc:ident $round:ident $even:ident $fma:ident;)*) => {$(
        impl $type {
            methods! {
                sqrt() -> Self = |x| intrinsics::$sqrt(x);
                floor() -> Self = |x| intrinsics::$floor(x);
                ceil() -> Self = |x| intrinsics::$ceil(x);
                trunc() -> Self = |x| intrinsics::$trunc(x);
                round() -> Self = |x| intrinsics::$round(x);
                round_ties_even() -> Self = |x| intrinsics::$even(x);
                mul_add(a: Self, b: Self) -> Self = |x| intrinsics::$fma(x, a, b);
                fract() -> Self = |x| x - x.trunc();
                log(base: Self) -> Self = |x| x.ln() / base.ln();
                sin_cos() -> (Self, Self) = |x| (x.sin(), x.cos());
                abs_sub(other: Self) -> Self = |x| if x <= other { 0.0 } else { x - other };
                rem_euclid(by: Self) -> Self = |x| match x % by {
                    rest if rest < 0.0 => rest + by.abs(),
                    rest => rest,
                };
                div_euclid(by: Self) -> Self = |x| match (x / by).trunc() {
                    whole if x % by < 0.0 => whole - by.signum(),
                    whole => whole,
                };
                powi(power: i32) -> Self = |x| {
                    let (mut product, mut square, mut bits) = (1.0, x, power.unsigned_abs());
                    while bits > 0 {
                        product *= if bits & 1 == 1 { square } else { 1.0 };
                        square *= square;
                        bits >>= 1;
                    }
                    if power < 0 { 1.0 / product } else { product }
                };
            }

            from_cuda! { $type $ending:
                exp() = "exp", exp2() = "exp2", exp_m1() = "expm1",
                ln() = "log", log2() = "log2", log10() = "log10", ln_1p() = "log1p",
                powf(power) = "pow", cbrt() = "cbrt", hypot(other) = "hypot",
                sin() = "sin", cos() = "cos", tan() = "tan",
                asin() = "asin", acos() = "acos", atan() = "atan", atan2(x) = "atan2",
                sinh() = "sinh", cosh() = "cosh", tanh() = "tanh",
                asinh() = "asinh", acosh() = "acosh", atanh() = "atanh",
            }
        }
    )*};
}

floats! {
    f32 "f": sqrtf32 floorf32 ceilf32 truncf32 roundf32 round_ties_even_f32 fmaf32;
    f64 "": sqrtf64 floorf64 ceilf64 truncf64 roundf64 round_ties_even_f64 fmaf64;
}
