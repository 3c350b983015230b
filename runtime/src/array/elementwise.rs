//! Elementwise operations: their checks, their dtypes, and the methods that the table names.

use super::operand::{Value, hold};
use super::{Array, Operand, check_devices, dispatch};
use crate::core::device::Device;
use crate::core::dtype::{DType, Kind, Precision};
use crate::core::operation::table::operations;
use crate::core::operation::{Op, Rule};
use crate::core::primitive::{ArrayType, Elementwise, Primitive};
use crate::core::scalar::Scalar;
use crate::core::shape::{self, Dims, Int};
use crate::devices::default_device;
use crate::graph::Input;
use smallvec::SmallVec;
use std::sync::Arc;

/// An operation of the table, lazily.
#[track_caller]
pub(crate) fn apply(op: Op, operands: &[Operand]) -> Array {
    apply_taking(
        op,
        &mut operands.iter().cloned().collect::<SmallVec<[_; 3]>>(),
    )
}

/// As [`apply`], but it takes the arrays out of the operands.
#[track_caller]
fn apply_taking(op: Op, operands: &mut [Operand]) -> Array {
    let name = op.name();
    let (shape, device) = common_shape_and_device(name, operands);
    let conditions = usize::from(op.rule() == Rule::Select);
    let (work, dtype) = op
        .rule()
        .dtypes(promoted(&operands[conditions..], op.rule()));
    assert!(
        op.works_in(work),
        "{name}: not defined for {work}{}",
        hint(op, work)
    );
    if let Some(exact) = compare_across_signs(op, operands) {
        return exact;
    }
    if op == Op::NextAfter && work.is_half() {
        return next_half(operands, work, device);
    }
    let mut inputs = SmallVec::<[Input; 3]>::new();
    for (index, operand) in operands.iter_mut().enumerate() {
        inputs.push(
            match std::mem::replace(&mut operand.0, Value::Scalar(false.into())) {
                Value::Node(node) => Input::Given(Some(node)),
                Value::Scalar(value) if index < conditions => {
                    Input::Scalar(value.raw(DType::Bool, name))
                }
                Value::Scalar(value) => Input::Scalar(value.raw(work, name)),
            },
        );
    }
    let result = ArrayType {
        shape,
        dtype,
        device,
    };
    dispatch(
        Primitive::Elementwise(Elementwise::Apply(op, work), result),
        &mut inputs,
    )
}

#[track_caller]
fn common_shape_and_device(operation: &str, operands: &[Operand]) -> (Dims, Device) {
    let mut nodes = operands.iter().filter_map(Operand::node);
    let Some(first) = nodes.next() else {
        return (Dims::new(), default_device());
    };
    let mut shape = shape::copied(&first.shape);
    for node in nodes {
        check_devices(operation, first.device, node.device);
        if !shape::are_equal(&node.shape, &shape) {
            shape = shape::broadcast(operation, &shape, &node.shape);
            shape::checked_size(operation, &shape);
        }
    }
    (shape, first.device)
}

/// Generic functions are compiled again in every cell that calls them, so they hand over to this at
/// once.
#[track_caller]
pub(super) fn apply_pair(op: Op, a: Operand, b: Operand) -> Array {
    apply_taking(op, &mut [a, b])
}

/// NumPy's result type: arrays decide, and numbers only raise the kind.
fn promoted(operands: &[Operand], rule: Rule) -> DType {
    let nodes = operands.iter().filter_map(Operand::node);
    let scalars = operands.iter().filter_map(Operand::scalar);
    let Some(of_arrays) = nodes.map(|node| node.dtype).reduce(DType::promote) else {
        return scalars.map(Scalar::dtype).fold(DType::Bool, DType::promote);
    };
    scalars.fold(of_arrays, |dtype, value| match value.dtype_beside(dtype) {
        // A comparison with a number outside the array's range still has an answer.
        common if rule == Rule::Test && !value.fits(common) => common.promote(value.dtype()),
        common => common,
    })
}

/// `U64` and a signed dtype promote to `F64`, which would round large values before comparing them.
fn compare_across_signs(op: Op, operands: &[Operand]) -> Option<Array> {
    let (Rule::Test, [a, b]) = (op.rule(), operands) else {
        return None;
    };
    let nodes = [a.node()?, b.node()?];
    let signed = match nodes.map(|node| node.dtype) {
        [first, DType::U64] if first.is_signed_integer() => nodes[0],
        [DType::U64, second] if second.is_signed_integer() => nodes[1],
        _ => return None,
    };
    let compare_as = |dtype| {
        let operands = nodes.map(|node| hold(Arc::clone(node)).astype(dtype).into());
        apply(op, &operands)
    };
    let is_negative = hold(Arc::clone(signed)).lt(0);
    Some(where_(
        is_negative,
        compare_as(DType::F64),
        compare_as(DType::U64),
    ))
}

/// The next `F32` would round back to where it was, so this steps most of the way to the next half.
fn next_half(operands: &[Operand], dtype: DType, device: Device) -> Array {
    let like = Array::filled(&[], 0, dtype, device);
    let [from, to] = [0, 1].map(|index| {
        let operand = operands[index].clone().beside(&like, "nextafter");
        operand.astype(dtype).astype(DType::F64)
    });
    let Precision {
        epsilon,
        largest,
        least_normal,
        ..
    } = dtype.finfo();
    let infinity = largest.log2().ceil().exp2();
    let start = from.clip(-infinity, infinity);
    let step = (start.detached().abs() * (0.6 * epsilon)).maximum(least_normal * epsilon);
    where_(
        from.lt(&to),
        &start + &step,
        where_(
            from.gt(&to),
            &start - &step,
            where_(from.isnan(), &from, &to),
        ),
    )
    .astype(dtype)
}

fn hint(op: Op, dtype: DType) -> &'static str {
    match (op, dtype.kind()) {
        (Op::Subtract | Op::Negative, Kind::Bool) => "; use ^ or !, or convert with astype(I32)",
        (Op::And | Op::Or | Op::Xor | Op::Invert, _) => "; compare first, as in x.gt(0) & x.lt(1)",
        (_, Kind::Complex) => "; take abs() or real() first",
        _ => "",
    }
}

macro_rules! method {
    ($(#[$doc:meta])* $op:ident inner $($rest:tt)*) => {};
    ($(#[$doc:meta])* $op:ident method $name:ident($a:ident)) => {
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self) -> Array {
            apply_taking(Op::$op, &mut [self.into()])
        }
    };
    ($(#[$doc:meta])* $op:ident method $name:ident($a:ident, $b:ident)) => {
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self, other: impl Into<Operand>) -> Array {
            apply_pair(Op::$op, self.into(), other.into())
        }
    };
}

macro_rules! define {
    ($(
        $(#[$doc:meta])* $op:ident $form:ident $name:ident $args:tt $rule:ident
        $cuda:literal $cpu:tt $derivatives:tt
    )*) => {
        impl Array {
            $(method!($(#[$doc])* $op $form $name $args);)*
        }
    };
}
operations!(define);

impl Array {
    /// Each element to a power.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.pow(2).to_vec::<f64>(), [1.0, 16.0, 81.0]);
    /// ```
    ///
    /// # Panics
    /// If an integer array is raised to a negative integer.
    #[track_caller]
    pub fn pow(&self, exponent: impl Into<Operand>) -> Array {
        self.power(exponent.into())
    }

    #[track_caller]
    fn power(&self, exponent: Operand) -> Array {
        if let Value::Scalar(value @ (Scalar::Int(_) | Scalar::Float(_))) = exponent.0 {
            let dtype = value.dtype_beside(self.dtype()).promote(DType::U8);
            let base = self.astype(dtype);
            let value = value.to::<f64>();
            assert!(
                dtype.kind() > Kind::Int || value >= 0.0,
                "pow: integers cannot be raised to a negative power; convert with astype(F64)"
            );
            // NumPy takes the same short cuts for 2, 0.5 and -1.
            match value {
                1.0 => return base,
                2.0 => return base.square(),
                3.0 => return base.square() * base,
                0.5 => return base.sqrt(),
                -1.0 => return base.reciprocal(),
                -0.5 | 1.5 | -1.5 | 2.5 | -2.5 | -2.0 | -3.0 | 4.0
                    // At zero, the slope of a product with a root would be 0 times infinity.
                    if matches!(dtype, DType::F32 | DType::F64) && (value.fract() == 0.0 || !base.is_taped()) =>
                {
                    return base.small_power(value);
                }
                _ => {}
            }
        }
        apply(Op::Power, &[self.into(), exponent])
    }

    /// A whole or half power by products and a root, which take a fraction of a general power's
    /// time.
    fn small_power(&self, exponent: f64) -> Array {
        let product = if exponent.fract() == 0.0 {
            (1..exponent.abs() as u32).fold(self.clone(), |product, _| product * self)
        } else {
            // Unlike a root, such a power ignores the sign of zero and of infinity.
            let base = where_(self.eq(f64::NEG_INFINITY), f64::INFINITY, self + 0.0);
            (0..exponent.abs() as u32).fold(base.sqrt(), |product, _| product * &base)
        };
        if exponent < 0.0 {
            product.reciprocal()
        } else {
            product
        }
    }

    /// Limits the elements to an interval.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.clip(2, 5).to_vec::<f64>(), [2.0, 4.0, 5.0]);
    /// ```
    #[track_caller]
    pub fn clip(&self, low: impl Into<Operand>, high: impl Into<Operand>) -> Array {
        // A bound beyond an integer dtype's range limits nothing.
        let within = |bound: Operand| match (&bound.0, self.dtype().range()) {
            (Value::Scalar(Scalar::Int(value)), Some(range)) => {
                (*value).clamp(*range.start(), *range.end()).into()
            }
            _ => bound,
        };
        self.maximum(within(low.into()))
            .minimum(within(high.into()))
    }

    /// Rounds to a number of decimal places.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([1.234, 5.678]).round_decimals(1).to_vec::<f64>(), [1.2, 5.7]);
    /// ```
    pub fn round_decimals(&self, decimals: impl Int) -> Array {
        let scale = 10f64.powi(decimals.value().unsigned_abs().min(400) as i32);
        match decimals.value() {
            0.. if self.dtype().kind() < Kind::Float => self.clone(),
            0.. => ((self.widened() * scale).round() / scale).astype(self.dtype()),
            _ => ((self / scale).round() * scale).astype(self.dtype()),
        }
    }

    /// The angle of each complex number, in radians.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(complex(0.0, 2.0).angle().allclose(90f64.to_radians()));
    /// ```
    pub fn angle(&self) -> Array {
        self.imag().atan2(self.real())
    }

    /// Replaces NaN with 0, and infinities with the largest finite values.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert!(gappy.nan_to_num().array_equal(array([[1.0, 0.0], [3.0, 5.0]])));
    /// ```
    #[track_caller]
    pub fn nan_to_num(&self) -> Array {
        let largest = self.dtype().inexact().finfo().largest;
        match self.dtype().kind() {
            Kind::Complex => complex(self.real().nan_to_num(), self.imag().nan_to_num()),
            Kind::Float => where_(self.isnan(), 0, self.clip(-largest, largest)),
            _ => self.clone(),
        }
    }

    /// Where the elements are within NumPy's default tolerances: 1e-5 relative and 1e-8 absolute.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.isclose(4.000001).to_vec::<bool>(), [false, true, false]);
    /// ```
    #[track_caller]
    pub fn isclose(&self, other: impl Into<Operand>) -> Array {
        self.isclose_tol(other, 1e-5, 1e-8)
    }

    /// Where `|self - other| <= atol + rtol * |other|`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.isclose_tol(3.0, 0.0, 2.0).to_vec::<bool>(), [true, true, false]);
    /// ```
    #[track_caller]
    pub fn isclose_tol(&self, other: impl Into<Operand>, rtol: f64, atol: f64) -> Array {
        let own = self.astype(self.dtype().quotient());
        let other = other.into().beside(&own, "isclose");
        let other = other.astype(other.dtype().quotient());
        let is_near = (&own - &other).abs().le(other.abs() * rtol + atol);
        (is_near & other.isfinite()) | own.eq(&other)
    }

    /// Whether all elements are close, as [`isclose`](Self::isclose) has it.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert!(v.sqrt().square().allclose(&v));
    /// ```
    #[track_caller]
    pub fn allclose(&self, other: impl Into<Operand>) -> bool {
        self.isclose(other).all().item()
    }

    /// Whether all elements are close, as [`isclose_tol`](Self::isclose_tol) has it.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert!(v.allclose_tol(&v + 0.05, 0.0, 0.1));
    /// ```
    #[track_caller]
    pub fn allclose_tol(&self, other: impl Into<Operand>, rtol: f64, atol: f64) -> bool {
        self.isclose_tol(other, rtol, atol).all().item()
    }

    /// Whether the shapes and all elements are equal.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert!(m.t().t().array_equal(&m));
    /// ```
    #[track_caller]
    pub fn array_equal(&self, other: impl AsRef<Array>) -> bool {
        self.dims() == other.as_ref().dims() && self.eq(other.as_ref()).all().item()
    }
}

/// Takes from `a` where the condition holds, and from `b` elsewhere.
///
/// ```
/// # use cuprite::prelude::*;
/// let v = array([1.0, 4.0, 9.0]);
/// assert_eq!(where_(v.gt(2), &v, 0).to_vec::<f64>(), [0.0, 4.0, 9.0]);
/// ```
#[track_caller]
pub fn where_(
    condition: impl Into<Operand>,
    a: impl Into<Operand>,
    b: impl Into<Operand>,
) -> Array {
    apply(Op::Where, &[condition.into(), a.into(), b.into()])
}

/// The larger of each pair. NaN wins.
///
/// ```
/// # use cuprite::prelude::*;
/// let v = array([1.0, 4.0, 9.0]);
/// assert_eq!(maximum(2, &v).to_vec::<f64>(), [2.0, 4.0, 9.0]);
/// ```
#[track_caller]
pub fn maximum(a: impl Into<Operand>, b: impl Into<Operand>) -> Array {
    apply(Op::Maximum, &[a.into(), b.into()])
}

/// The smaller of each pair. NaN wins.
///
/// ```
/// # use cuprite::prelude::*;
/// let v = array([1.0, 4.0, 9.0]);
/// assert_eq!(minimum(2, &v).to_vec::<f64>(), [1.0, 2.0, 2.0]);
/// ```
#[track_caller]
pub fn minimum(a: impl Into<Operand>, b: impl Into<Operand>) -> Array {
    apply(Op::Minimum, &[a.into(), b.into()])
}

/// Complex numbers from their real and imaginary parts.
///
/// ```
/// # use cuprite::prelude::*;
/// let result = complex(array([3.0, 5.0]), array([4.0, 12.0])).abs();
/// assert_eq!(result.to_vec::<f64>(), [5.0, 13.0]);
/// ```
#[track_caller]
pub fn complex(real: impl Into<Operand>, imaginary: impl Into<Operand>) -> Array {
    apply(Op::Pair, &[real.into(), imaginary.into()])
}

/// Whether all elements are close, as [`Array::isclose`] has it.
///
/// ```
/// # use cuprite::prelude::*;
/// let v = array([1.0, 4.0, 9.0]);
/// assert!(allclose(v.log().exp(), &v));
/// ```
#[track_caller]
pub fn allclose(a: impl AsRef<Array>, b: impl Into<Operand>) -> bool {
    a.as_ref().allclose(b)
}
