//! Rust's operators on arrays.

use super::elementwise::apply_pair;
use super::{Array, Operand, apply};
use crate::core::dtype::DType;
use crate::core::operation::Op;
use num_complex::Complex;
use std::ops;

macro_rules! binary {
    ($($op:ident: $trait:ident $method:ident, $assign_trait:ident $assign:ident;)*) => {$(
        binary!(@array $op $trait $method: Array, &Array);
        // With `f32` here too, the type of `2.0` in `(2.0 * &a).exp()` could not be inferred.
        binary!(@number $op $trait $method: f64, i32, Complex<f64>);

        impl<T: Into<Operand>> ops::$assign_trait<T> for Array {
            #[track_caller]
            fn $assign(&mut self, other: T) {
                self.update(Op::$op, other.into());
            }
        }
    )*};
    (@array $op:ident $trait:ident $method:ident: $($left:ty),*) => {$(
        impl<T: Into<Operand>> ops::$trait<T> for $left {
            type Output = Array;

            #[track_caller]
            fn $method(self, other: T) -> Array {
                apply_pair(Op::$op, self.into(), other.into())
            }
        }
    )*};
    (@number $op:ident $trait:ident $method:ident: $($left:ty),*) => {$(
        binary!(@pair $op $trait $method: $left, Array);
        binary!(@pair $op $trait $method: $left, &Array);
    )*};
    (@pair $op:ident $trait:ident $method:ident: $left:ty, $right:ty) => {
        impl ops::$trait<$right> for $left {
            type Output = Array;

            #[track_caller]
            fn $method(self, other: $right) -> Array {
                apply_pair(Op::$op, self.into(), other.into())
            }
        }
    };
}

binary! {
    Add: Add add, AddAssign add_assign;
    Subtract: Sub sub, SubAssign sub_assign;
    Multiply: Mul mul, MulAssign mul_assign;
    Divide: Div div, DivAssign div_assign;
    Remainder: Rem rem, RemAssign rem_assign;
    And: BitAnd bitand, BitAndAssign bitand_assign;
    Or: BitOr bitor, BitOrAssign bitor_assign;
    Xor: BitXor bitxor, BitXorAssign bitxor_assign;
    LeftShift: Shl shl, ShlAssign shl_assign;
    RightShift: Shr shr, ShrAssign shr_assign;
}

macro_rules! unary {
    ($($op:ident: $trait:ident $method:ident for $type:ty;)*) => {$(
        impl ops::$trait for $type {
            type Output = Array;

            #[track_caller]
            fn $method(self) -> Array {
                apply(Op::$op, &[self.into()])
            }
        }
    )*};
}

unary! {
    Negative: Neg neg for Array;
    Negative: Neg neg for &Array;
    Invert: Not not for Array;
    Invert: Not not for &Array;
}

impl Array {
    /// As in NumPy, `+=` and the like keep the array's shape and dtype.
    #[track_caller]
    fn update(&mut self, op: Op, other: Operand) {
        let result = apply_pair(op, (&*self).into(), other);
        let name = op.name();
        let own = self.dims();
        let got = result.dims();
        assert!(
            own == got,
            "{name} in place: a result of shape {got:?} does not fit in shape {own:?}; write x = &x + y"
        );
        self.check_holds(name, result.dtype());
        *self = result.astype(self.dtype());
    }

    #[track_caller]
    pub(super) fn check_holds(&self, operation: &str, result: DType) {
        let own = self.dtype();
        assert!(
            result.kind() <= own.kind(),
            "{operation} in place: a result of dtype {result} does not fit in {own}; convert the array with astype first"
        );
    }
}
