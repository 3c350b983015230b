//! Elementwise operations: their checks, their dtypes, and the methods that the table names.

use crate::dtype::Kind;
use crate::graph::{self, Arg, Expr, Node};
use crate::plan::Op;
use crate::plan::op::Rule;
use crate::plan::table::operations;
use crate::shape::{self, Dims};
use crate::{Array, DType, Device, Scalar, default_device};
use std::sync::Arc;

/// An array, owned or borrowed, or any number. Functions that take `impl Into<Operand>` accept them all.
#[derive(Clone)]
pub struct Operand(pub(crate) Value);

#[derive(Clone)]
pub(crate) enum Value {
    Node(Arc<Node>),
    Scalar(Scalar),
}

macro_rules! array_operands {
    ($($type:ty),*) => {$(
        impl From<$type> for Operand {
            fn from(array: $type) -> Self {
                Self(Value::Node(Arc::clone(&array.node)))
            }
        }
    )*};
}
array_operands!(Array, &Array, &&Array, &mut Array);

impl<T: Into<Scalar>> From<T> for Operand {
    fn from(value: T) -> Self {
        Self(Value::Scalar(value.into()))
    }
}

impl Operand {
    /// As an array beside `like`. A number takes the dtype in which it meets that array.
    #[track_caller]
    pub(crate) fn beside(self, like: &Array, operation: &str) -> Array {
        match self.0 {
            Value::Node(node) => {
                like.check_device(operation, node.device);
                Array::hold(node)
            }
            Value::Scalar(value) => {
                let dtype = value.meet(like.dtype());
                Array::lazy(
                    Dims::new(),
                    dtype,
                    like.device(),
                    Expr::Fill(value.raw(dtype, operation)),
                )
            }
        }
    }

    fn node(&self) -> Option<&Arc<Node>> {
        if let Value::Node(node) = &self.0 {
            Some(node)
        } else {
            None
        }
    }
}

/// Builds a lazy operation.
#[track_caller]
pub(crate) fn apply(op: Op, operands: &[Operand]) -> Array {
    let name = op.name();
    let mut nodes = operands.iter().filter_map(Operand::node);
    let (mut shape, device): (Dims, Device) = match nodes.next() {
        Some(first) => (Dims::from_slice(&first.shape), first.device),
        None => (Dims::new(), default_device()),
    };
    for node in nodes {
        assert!(
            node.device == device,
            "{name}: the arrays are on different devices, {device} and {}; move one with .to(device)",
            node.device
        );
        if node.shape != shape {
            shape = shape::broadcast(name, &shape, &node.shape);
            shape::checked_size(name, &shape);
        }
    }
    let selector = usize::from(op.rule() == Rule::Select);
    let (work, result) = op.rule().dtypes(promoted(&operands[selector..], op.rule()));
    assert!(
        op.works_in(work),
        "{name}: not defined for {work}{}",
        hint(op, work)
    );
    if let Some(exact) = compare_across_signs(op, operands) {
        return exact;
    }
    let size = shape.iter().product();
    let mut args = smallvec::SmallVec::new();
    for (i, operand) in operands.iter().enumerate() {
        args.push(match &operand.0 {
            Value::Scalar(value) => {
                Arg::Scalar(value.raw(if i < selector { DType::Bool } else { work }, name))
            }
            Value::Node(node) => {
                graph::prepare_operand(node, size);
                Arg::Node(Arc::clone(node))
            }
        });
    }
    Array::lazy(shape, result, device, Expr::Apply(op, work, args))
}

/// Generic functions are compiled again in every cell that calls them, so they hand over to this at once.
#[track_caller]
pub(super) fn apply_pair(op: Op, a: Operand, b: Operand) -> Array {
    apply(op, &[a, b])
}

/// NumPy's result type: arrays decide, and numbers only raise the kind.
fn promoted(operands: &[Operand], rule: Rule) -> DType {
    let arrays = operands
        .iter()
        .filter_map(Operand::node)
        .map(|node| node.dtype)
        .reduce(DType::promote);
    let scalars = operands.iter().filter_map(|operand| {
        if let Value::Scalar(value) = operand.0 {
            Some(value)
        } else {
            None
        }
    });
    let Some(arrays) = arrays else {
        return scalars.map(Scalar::dtype).fold(DType::Bool, DType::promote);
    };
    scalars.fold(arrays, |dtype, value| match value.meet(dtype) {
        // A comparison with a number outside the array's range still has an answer.
        met if rule == Rule::Test && !value.fits(met) => met.promote(value.dtype()),
        met => met,
    })
}

/// `U64` and a signed dtype promote to `F64`, which would round large values before comparing them.
fn compare_across_signs(op: Op, operands: &[Operand]) -> Option<Array> {
    let [a, b] = operands else { return None };
    let is_signed = |dtype| matches!(dtype, DType::I32 | DType::I64);
    let (p, q) = (a.node().filter(|_| op.rule() == Rule::Test)?, b.node()?);
    let signed = Array::hold(Arc::clone(
        [(p, q), (q, p)]
            .into_iter()
            .find(|(p, q)| is_signed(p.dtype) && q.dtype == DType::U64)?
            .0,
    ));
    let compare_as = |dtype| {
        apply(
            op,
            &[p, q].map(|node| Array::hold(Arc::clone(node)).astype(dtype).into()),
        )
    };
    Some(where_(
        signed.lt(0),
        compare_as(DType::F64),
        compare_as(DType::U64),
    ))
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
            apply(Op::$op, &[self.into()])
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
    ($($(#[$doc:meta])* $op:ident $form:ident $name:ident $args:tt $rule:ident $cuda:literal $cpu:tt)*) => {
        impl Array {
            $(method!($(#[$doc])* $op $form $name $args);)*
        }
    };
}
operations!(define);

impl Array {
    /// Each element to a power.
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
            let dtype = value.meet(self.dtype()).promote(DType::U8);
            let (base, value) = (self.astype(dtype), value.to::<f64>());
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
                    if base.dtype().kind() == Kind::Float =>
                {
                    return base.small_power(value);
                }
                _ => {}
            }
        }
        apply(Op::Power, &[self.into(), exponent])
    }

    /// A whole or half power by products and a root, which take a fraction of a general power's time.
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
    pub fn round_decimals(&self, decimals: impl crate::Int) -> Array {
        let scale = 10f64.powi(decimals.value().unsigned_abs().min(400) as i32);
        match decimals.value() {
            0.. if self.dtype().kind() < Kind::Float => self.clone(),
            0.. => (self * scale).round() / scale,
            _ => ((self / scale).round() * scale).astype(self.dtype()),
        }
    }

    /// The angle of each complex number, in radians.
    pub fn angle(&self) -> Array {
        self.imag().atan2(self.real())
    }

    /// Replaces NaN with 0, and infinities with the largest finite values.
    #[track_caller]
    pub fn nan_to_num(&self) -> Array {
        let largest = if self.dtype().real() == DType::F32 {
            f32::MAX.into()
        } else {
            f64::MAX
        };
        match self.dtype().kind() {
            Kind::Complex => complex(self.real().nan_to_num(), self.imag().nan_to_num()),
            Kind::Float => where_(self.isnan(), 0, self.clip(-largest, largest)),
            _ => self.clone(),
        }
    }

    /// Where the elements are within NumPy's default tolerances: 1e-5 relative and 1e-8 absolute.
    #[track_caller]
    pub fn isclose(&self, other: impl Into<Operand>) -> Array {
        self.isclose_tol(other, 1e-5, 1e-8)
    }

    /// Where `|self - other| <= atol + rtol * |other|`.
    #[track_caller]
    pub fn isclose_tol(&self, other: impl Into<Operand>, rtol: f64, atol: f64) -> Array {
        let own = self.astype(self.dtype().quotient());
        let other = other.into().beside(&own, "isclose");
        let other = other.astype(other.dtype().quotient());
        (&own - &other).abs().le(other.abs() * rtol + atol) & other.isfinite() | own.eq(&other)
    }

    /// Whether all elements are close, as [`isclose`](Self::isclose) has it.
    #[track_caller]
    pub fn allclose(&self, other: impl Into<Operand>) -> bool {
        self.isclose(other).all().item()
    }

    /// Whether all elements are close, as [`isclose_tol`](Self::isclose_tol) has it.
    #[track_caller]
    pub fn allclose_tol(&self, other: impl Into<Operand>, rtol: f64, atol: f64) -> bool {
        self.isclose_tol(other, rtol, atol).all().item()
    }

    /// Whether the shapes and all elements are equal.
    #[track_caller]
    pub fn array_equal(&self, other: impl AsRef<Array>) -> bool {
        self.dims() == other.as_ref().dims() && self.eq(other.as_ref()).all().item()
    }
}

/// Takes from `a` where the condition holds, and from `b` elsewhere.
#[track_caller]
pub fn where_(
    condition: impl Into<Operand>,
    a: impl Into<Operand>,
    b: impl Into<Operand>,
) -> Array {
    apply(Op::Where, &[condition.into(), a.into(), b.into()])
}

/// The larger of each pair. NaN wins.
#[track_caller]
pub fn maximum(a: impl Into<Operand>, b: impl Into<Operand>) -> Array {
    apply(Op::Maximum, &[a.into(), b.into()])
}

/// The smaller of each pair. NaN wins.
#[track_caller]
pub fn minimum(a: impl Into<Operand>, b: impl Into<Operand>) -> Array {
    apply(Op::Minimum, &[a.into(), b.into()])
}

/// Complex numbers from their real and imaginary parts.
#[track_caller]
pub fn complex(real: impl Into<Operand>, imaginary: impl Into<Operand>) -> Array {
    apply(Op::Pair, &[real.into(), imaginary.into()])
}

/// Whether all elements are close, as [`Array::isclose`] has it.
#[track_caller]
pub fn allclose(a: impl AsRef<Array>, b: impl Into<Operand>) -> bool {
    a.as_ref().allclose(b)
}
