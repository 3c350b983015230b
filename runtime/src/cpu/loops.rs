//! One loop over a block for each operation and dtype, in the widest instructions that the processor has.

use super::number::{ComplexMath, FloorDivRem, LogAddExp, Power};
use super::vector_math::VectorMath;
use super::{slice, slice_mut};
use crate::dtype::with_type;
use crate::plan::Op;
use crate::plan::table::operations;
use crate::{DType, Scalar};
use libm::Libm;
use num_complex::Complex;
use rustfft::num_traits::Float;

/// Fills `count` results at the first address from the operands at the others, which do not overlap it.
pub(super) type Loop = unsafe fn(usize, [usize; 3], usize);

/// Calls `work`, which must be inlined, in a build for AVX2 if the processor has it.
#[inline(always)]
pub(super) fn simd<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has these features.
        return unsafe { avx2(work) };
    }
    work()
}

/// As `simd`, with a build for AVX-512 too. That pays only where arithmetic, not memory, is the limit.
#[inline(always)]
pub(super) fn widest<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if has_avx512() {
        #[target_feature(enable = "avx512f,avx512dq,avx512bw,avx512vl")]
        fn avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has these features.
        return unsafe { avx512(work) };
    }
    simd(work)
}

#[cfg(target_arch = "x86_64")]
pub(super) fn has_avx512() -> bool {
    is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vl")
}

#[inline(always)]
fn plain<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[inline(always)]
unsafe fn each1<A: Copy, R>(out: usize, args: [usize; 3], count: usize, f: impl Fn(A) -> R) {
    // SAFETY: a `Loop`'s caller passes `count` elements at each address.
    let (out, a) = unsafe { (slice_mut(out, count), slice(args[0], count)) };
    out.iter_mut().zip(a).for_each(
        #[inline(always)]
        |(out, &a)| *out = f(a),
    );
}

#[inline(always)]
unsafe fn each2<A: Copy, R>(out: usize, args: [usize; 3], count: usize, f: impl Fn(A, A) -> R) {
    // SAFETY: as in `each1`.
    let (out, a, b) = unsafe {
        (
            slice_mut(out, count),
            slice(args[0], count),
            slice(args[1], count),
        )
    };
    for i in 0..count {
        out[i] = f(a[i], b[i]);
    }
}

#[inline(always)]
unsafe fn each3<A: Copy, R>(
    out: usize,
    args: [usize; 3],
    count: usize,
    f: impl Fn(bool, A, A) -> R,
) {
    // SAFETY: as in `each1`.
    let (out, c, a, b) = unsafe {
        (
            slice_mut(out, count),
            slice(args[0], count),
            slice(args[1], count),
            slice(args[2], count),
        )
    };
    for i in 0..count {
        out[i] = f(c[i], a[i], b[i]);
    }
}

/// Applies `fast` to a block, then `exact` to the few arguments that are `hard`.
#[inline(always)]
unsafe fn mended<T: Copy>(
    out: usize,
    args: [usize; 3],
    count: usize,
    fast: impl Fn(T) -> T,
    hard: impl Fn(T) -> bool,
    exact: fn(T) -> T,
) {
    // SAFETY: as in `each1`.
    let (out, a) = unsafe { (slice_mut(out, count), slice::<T>(args[0], count)) };
    let any_hard = widest(
        #[inline(always)]
        || {
            let mut any_hard = 0u32;
            for i in 0..count {
                out[i] = fast(a[i]);
                any_hard |= u32::from(hard(a[i]));
            }
            any_hard != 0
        },
    );
    if any_hard {
        out.iter_mut()
            .zip(a)
            .filter(|(_, a)| hard(**a))
            .for_each(|(out, &a)| *out = exact(a));
    }
}

// SAFETY, for the `unsafe` blocks in these macros: each passes on its `Loop` caller's promise.
macro_rules! one_loop {
    (vector ($a:ident) $function:expr) => {
        $function
    };
    ($build:ident ($a:ident) $body:expr) => {
        |out, args, count| {
            $build(
                #[inline(always)]
                || unsafe {
                    each1(
                        out,
                        args,
                        count,
                        #[inline(always)]
                        |$a: T| $body,
                    )
                },
            )
        }
    };
    ($build:ident ($a:ident, $b:ident) $body:expr) => {
        |out, args, count| {
            $build(
                #[inline(always)]
                || unsafe {
                    each2(
                        out,
                        args,
                        count,
                        #[inline(always)]
                        |$a: T, $b: T| $body,
                    )
                },
            )
        }
    };
    ($build:ident ($c:ident, $a:ident, $b:ident) $body:expr) => {
        |out, args, count| {
            $build(
                #[inline(always)]
                || unsafe {
                    each3(
                        out,
                        args,
                        count,
                        #[inline(always)]
                        |$c: bool, $a: T, $b: T| $body,
                    )
                },
            )
        }
    };
}

/// Returns the loop from the enclosing function if `$dtype` is of the named kinds.
macro_rules! offer {
    ($dtype:ident, bool, $($row:tt)*) => { offer!($dtype, [Bool bool], $($row)*) };
    ($dtype:ident, int, $($row:tt)*) => { offer!($dtype, [U8 u8, I32 i32, U32 u32, I64 i64, U64 u64], $($row)*) };
    ($dtype:ident, float, $($row:tt)*) => { offer!($dtype, [F32 f32, F64 f64], $($row)*) };
    ($dtype:ident, complex, $($row:tt)*) => { offer!($dtype, [C64 Complex<f32>, C128 Complex<f64>], $($row)*) };
    ($dtype:ident, exact, $($row:tt)*) => {{ offer!($dtype, bool, $($row)*); offer!($dtype, int, $($row)*); }};
    ($dtype:ident, inexact, $($row:tt)*) => {{ offer!($dtype, float, $($row)*); offer!($dtype, complex, $($row)*); }};
    ($dtype:ident, real, $($row:tt)*) => {{ offer!($dtype, exact, $($row)*); offer!($dtype, float, $($row)*); }};
    ($dtype:ident, any, $($row:tt)*) => {{ offer!($dtype, exact, $($row)*); offer!($dtype, inexact, $($row)*); }};
    ($dtype:ident, [$($variant:ident $type:ty),*], $build:ident $args:tt $body:expr) => {{$(
        if $dtype == DType::$variant {
            type T = $type;
            return one_loop!($build $args $body);
        }
    )*}};
}

macro_rules! define {
    ($($(#[$doc:meta])* $op:ident $form:ident $name:ident $args:tt $rule:ident $cuda:literal { $($kinds:ident $build:ident $cpu:expr;)+ })*) => {
        /// The loop for an operation on operands of a dtype that it works in.
        pub(super) fn operation(op: Op, dtype: DType) -> Loop {
            match op {
                $(Op::$op => { $(offer!(dtype, $kinds, $build $args $cpu);)+ })*
            }
            unreachable!("{} does not work in {dtype}", op.name())
        }
    };
}
operations!(define);

// SAFETY, for these four: each passes on its `Loop` caller's promise.
unsafe fn exp<T: VectorMath>(out: usize, args: [usize; 3], count: usize) {
    unsafe { mended(out, args, count, T::fast_exp, |_| false, T::fast_exp) }
}

unsafe fn log<T: VectorMath + Float>(out: usize, args: [usize; 3], count: usize) {
    unsafe { mended(out, args, count, T::fast_log, T::is_hard_log, T::ln) }
}

unsafe fn sin<T: VectorMath + Float>(out: usize, args: [usize; 3], count: usize) {
    unsafe {
        mended(
            out,
            args,
            count,
            #[inline(always)]
            |x: T| x.fast_sine(0),
            T::is_hard_angle,
            T::sin,
        )
    }
}

unsafe fn cos<T: VectorMath + Float>(out: usize, args: [usize; 3], count: usize) {
    unsafe {
        mended(
            out,
            args,
            count,
            #[inline(always)]
            |x: T| x.fast_sine(1),
            T::is_hard_angle,
            T::cos,
        )
    }
}

/// The loop that converts as Rust's `as` does.
pub(super) fn cast(from: DType, to: DType) -> Loop {
    // SAFETY: the loop passes on its caller's promise.
    with_type!(from, A => with_type!(to, B => |out, args, count| {
        simd(#[inline(always)] || unsafe { each1(out, args, count, #[inline(always)] |a: A| Scalar::from(a).to::<B>()) })
    }))
}
