//! One loop over a block for each operation and dtype, in the widest instructions that the
//! processor has.

use super::complex::ComplexMath;
use super::number::{FloorDivRem, LogAddExp, Power};
use super::simd::{simd, widest};
use super::vector_math::VectorMath;
use crate::core::dtype::{DType, with_type};
use crate::core::operation::Op;
use crate::core::operation::table::operations;
use crate::core::pointer::Pointer;
use crate::core::scalar::Scalar;
use libm::Libm;
use num_complex::Complex;
use rustfft::num_traits::Float;

/// Fills so many results at the first place from the operands at the others, which do not overlap
/// it.
pub(super) type Loop = unsafe fn(Pointer, Operands, usize);
type Operands<'a> = [Pointer<'a>; 3];

#[inline(always)]
fn plain<R>(work: impl FnOnce() -> R) -> R {
    work()
}

// SAFETY, for the slices in these four: a `Loop`'s caller passes `count` elements at each place.

#[inline(always)]
unsafe fn each1<A: Copy, R>(out: Pointer, args: Operands, count: usize, f: impl Fn(A) -> R) {
    let out = unsafe { out.slice_mut(count) };
    let a = unsafe { args[0].slice(count) };
    for i in 0..count {
        out[i] = f(a[i]);
    }
}

#[inline(always)]
unsafe fn each2<A: Copy, R>(out: Pointer, args: Operands, count: usize, f: impl Fn(A, A) -> R) {
    let out = unsafe { out.slice_mut(count) };
    let a = unsafe { args[0].slice(count) };
    let b = unsafe { args[1].slice(count) };
    for i in 0..count {
        out[i] = f(a[i], b[i]);
    }
}

#[inline(always)]
unsafe fn each3<A: Copy, R>(
    out: Pointer,
    args: Operands,
    count: usize,
    f: impl Fn(bool, A, A) -> R,
) {
    let out = unsafe { out.slice_mut(count) };
    let condition = unsafe { args[0].slice(count) };
    let a = unsafe { args[1].slice(count) };
    let b = unsafe { args[2].slice(count) };
    for i in 0..count {
        out[i] = f(condition[i], a[i], b[i]);
    }
}

/// Applies `fast` to a block, then `exact` to the few arguments that are `hard`.
#[inline(always)]
unsafe fn with_fallback<T: Copy>(
    out: Pointer,
    args: Operands,
    count: usize,
    fast: impl Fn(T) -> T,
    hard: impl Fn(T) -> bool,
    exact: fn(T) -> T,
) {
    let out = unsafe { out.slice_mut(count) };
    let a = unsafe { args[0].slice::<T>(count) };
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

macro_rules! define {
    ($(
        $(#[$doc:meta])* $op:ident $form:ident $name:ident $args:tt $rule:ident $cuda:literal
        { $($set:ident $build:ident $cpu:expr;)+ }
    )*) => {
        /// The loop for an operation on operands of a dtype that it works in.
        pub(super) fn operation(op: Op, dtype: DType) -> Loop {
            match op {
                $(Op::$op => {
                    $(with_type!($set: dtype, T => return one_loop!($build $args $cpu), else {});)+
                })*
            }
            unreachable!("{} does not work in {dtype}", op.name())
        }
    };
}
operations!(define);

// SAFETY, for these four: each passes on its `Loop` caller's promise.
unsafe fn exp<T: VectorMath>(out: Pointer, args: Operands, count: usize) {
    unsafe { with_fallback(out, args, count, T::fast_exp, |_| false, T::fast_exp) }
}

unsafe fn log<T: VectorMath + Float>(out: Pointer, args: Operands, count: usize) {
    unsafe { with_fallback(out, args, count, T::fast_log, T::is_hard_log, T::ln) }
}

unsafe fn sin<T: VectorMath + Float>(out: Pointer, args: Operands, count: usize) {
    unsafe {
        with_fallback(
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

unsafe fn cos<T: VectorMath + Float>(out: Pointer, args: Operands, count: usize) {
    unsafe {
        with_fallback(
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
    with_type!(from, T => with_type!(to, To => {
        one_loop!(simd (a) Scalar::from(a).to::<To>())
    }))
}
