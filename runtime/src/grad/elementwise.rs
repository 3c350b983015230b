//! The derivatives of the operation table, and their helpers.

use super::backward::Step;
use crate::array::{Array, apply, complex, where_};
use crate::core::dtype::DType;
use crate::core::operation::Op;
use crate::core::operation::table::operations;
use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

#[track_caller]
pub(super) fn pull_back(step: &mut Step, op: Op, work: DType, g: &Array) {
    for (operand, &of) in op.operands().iter().enumerate() {
        if !step.wants(operand) {
            continue;
        }
        let value = |name: &str| match op.operands().iter().position(|&own| own == name) {
            Some(input) => step.input(input).astype(op.operand_dtype(input, work)),
            None if name == "r" => step.result(0),
            None => g.clone(),
        };
        if let Some(gradient) = derivative(op, of, &value) {
            step.add(operand, gradient);
        }
    }
}

macro_rules! define {
    ($(
        $(#[$doc:meta])* $op:ident $form:ident $name:ident $args:tt $rule:ident $cuda:literal $cpu:tt
        { $($of:ident: |$($needed:ident),+| $derivative:expr),* $(,)? }
    )*) => {
        fn derivative(op: Op, of: &str, value: &dyn Fn(&str) -> Array) -> Option<Array> {
            match (op, of) {
                $($((Op::$op, stringify!($of)) => {
                    $(let $needed = &value(stringify!($needed));)+
                    Some($derivative)
                })*)*
                _ => None,
            }
        }
    };
}
operations!(define);

/// The gradient where `a` is the larger. A tie gives each side half.
fn to_larger(g: &Array, a: &Array, b: &Array) -> Array {
    where_(a.gt(b), g, where_(a.eq(b), g * 0.5, 0))
}

/// `exp(a)` over `exp(a) + exp(b)`.
fn share_of_sum(a: &Array, b: &Array) -> Array {
    let gap = where_(a.isinf() & a.eq(b), 0, a - b);
    apply(Op::Sigmoid, &[gap.into()])
}
