//! One loop over a block for each operation and dtype, in the widest instructions that the
//! processor has.

use super::complex::ComplexMath;
use super::number::{FloorDivRem, LogAddExp, Power};
use super::simd::{simd, widest};
use super::special;
use super::vector_math::{self, standard_normal};
use crate::core::dtype::{DType, with_type};
use crate::core::operation::Op;
use crate::core::operation::table::operations;
use crate::core::pointer::Pointer;
use crate::core::scalar::Scalar;
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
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

/// Applies the vector form of a function to a block, then its exact form where that gave NaN.
#[inline(always)]
unsafe fn with_fallback<T: Float, const ARITY: usize>(
    out: Pointer,
    args: Operands,
    count: usize,
    fast: impl Fn([T; ARITY]) -> T,
    exact: fn([T; ARITY]) -> T,
) {
    let out = unsafe { out.slice_mut(count) };
    let args: [&[T]; ARITY] = std::array::from_fn(|i| unsafe { args[i].slice(count) });
    let any_nan = widest(
        #[inline(always)]
        || {
            // Held in registers, these cannot be changed by a store, so the loop vectorises.
            let (args, mut any_nan) = (args, 0u32);
            for (i, out) in out.iter_mut().enumerate() {
                *out = fast(args.map(|arg| unsafe { *arg.get_unchecked(i) }));
                any_nan |= u32::from(out.is_nan());
            }
            any_nan != 0
        },
    );
    if any_nan {
        for (i, out) in out.iter_mut().enumerate().filter(|(_, out)| out.is_nan()) {
            *out = exact(args.map(|arg| arg[i]));
        }
    }
}

// SAFETY, for the `unsafe` blocks in these macros: each passes on its `Loop` caller's promise.
macro_rules! one_loop {
    (vector $name:ident ($($a:ident),+) $exact:expr) => {
        |out, args, count| unsafe {
            with_fallback::<T, _>(
                out,
                args,
                count,
                #[inline(always)]
                |[$($a),+]| vector_math::$name($($a),+),
                |[$($a),+]| $exact,
            )
        }
    };
    ($build:ident $name:ident ($a:ident) $body:expr) => {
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
    ($build:ident $name:ident ($a:ident, $b:ident) $body:expr) => {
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
    ($build:ident $name:ident ($c:ident, $a:ident, $b:ident) $body:expr) => {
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
        { $($set:ident $build:ident $cpu:expr;)+ } $derivatives:tt
    )*) => {
        /// The loop for an operation on operands of a dtype that it works in.
        pub(super) fn operation(op: Op, dtype: DType) -> Loop {
            match op {
                $(Op::$op => {
                    $(with_type!($set: dtype, T => return one_loop!($build $name $args $cpu), else {});)+
                })*
            }
            unreachable!("{} does not work in {dtype}", op.name())
        }
    };
}
operations!(define);

/// The loop that converts as Rust's `as` does.
pub(super) fn cast(from: DType, to: DType) -> Loop {
    // SAFETY: each loop passes on its caller's promise.
    match (from, to) {
        (DType::F16, DType::F32) => {
            return |out, args, count| unsafe {
                args[0]
                    .slice::<f16>(count)
                    .convert_to_f32_slice(out.slice_mut(count));
            };
        }
        (DType::F32, DType::F16) => {
            return |out, args, count| unsafe {
                out.slice_mut::<f16>(count)
                    .convert_from_f32_slice(args[0].slice(count));
            };
        }
        (DType::F32, DType::BF16) => {
            type T = f32;
            return one_loop!(simd cast (a) bf16::from_f32(a));
        }
        _ => {}
    }
    with_type!(from, T => with_type!(to, To => {
        one_loop!(simd cast (a) Scalar::from(a).to::<To>())
    }))
}
