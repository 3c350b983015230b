//! What a tape keeps of one operation.

use super::{Array, hold, type_of};
use crate::array::generate;
use crate::core::dtype::Kind;
use crate::core::primitive::{
    ArrayType, Elementwise, Primitive, Reducer, Routine, SortResult, Total,
};
use crate::core::scalar::Raw;
use crate::core::shape::Dims;
use crate::graph::{Input, Node};
use smallvec::SmallVec;
use std::sync::Arc;

pub(crate) struct Record {
    pub rule: Rule,
    pub inputs: SmallVec<[Saved; 2]>,
    pub results: SmallVec<[Saved; 1]>,
}

pub(crate) enum Rule {
    Primitive(Primitive),
    /// A rule of the runtime's, in array operations.
    Own(Backward),
    /// A user's rule, which may have no derivative itself.
    Users(Backward),
}

/// Gives the inputs' gradients from the inputs, the results and the results' gradients.
pub(crate) type Backward = Box<dyn Fn(&[Array], &[Array], &[Array]) -> Vec<Array> + Send + Sync>;

/// An input or a result.
pub(crate) struct Saved {
    pub of_type: ArrayType,
    value: Value,
}

enum Value {
    Node(Arc<Node>),
    Scalar(Raw),
    NotNeeded,
}

/// Whether a small change in a primitive's inputs can change its results a little.
pub(super) fn has_slope(primitive: &Primitive) -> bool {
    match primitive {
        Primitive::Elementwise(Elementwise::Apply(op, _), _) => !op.derivatives().is_empty(),
        Primitive::Elementwise(_, result) => result.dtype.kind() >= Kind::Float,
        Primitive::Reduce { reducer, dtype, .. } => {
            !reducer.takes_position() && dtype.kind() >= Kind::Float
        }
        Primitive::Routine(
            Routine::Sort(SortResult::Indices) | Routine::Search(_) | Routine::Nonzero,
        ) => false,
        _ => true,
    }
}

impl Record {
    /// The record of a primitive that is about to run, and whether its rule will need the results.
    pub(super) fn before(
        primitive: &Primitive,
        inputs: &[Input],
        is_variable: &dyn Fn(usize) -> bool,
    ) -> (Self, bool) {
        let save = |(index, input): (usize, &Input)| match (input, primitive) {
            (
                Input::Scalar(value),
                Primitive::Elementwise(Elementwise::Apply(op, work), result),
            ) => Saved {
                of_type: ArrayType {
                    shape: Dims::new(),
                    dtype: op.operand_dtype(index, *work),
                    device: result.device,
                },
                value: Value::Scalar(*value),
            },
            _ => Saved::new(
                input.node().expect("only an operation takes numbers"),
                needs(primitive, Some(index), is_variable),
            ),
        };
        let record = Self {
            rule: Rule::Primitive(primitive.clone()),
            inputs: inputs.iter().enumerate().map(save).collect(),
            results: SmallVec::new(),
        };
        (record, needs(primitive, None, is_variable))
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.inputs
            .iter()
            .chain(&self.results)
            .filter_map(|saved| match &saved.value {
                Value::Node(node) => Some(node),
                _ => None,
            })
    }
}

/// Whether a primitive's rule needs the values of an input, or with none, of the results.
fn needs(primitive: &Primitive, input: Option<usize>, is_variable: &dyn Fn(usize) -> bool) -> bool {
    use Primitive::{Concat, Reduce, Reindex, Roll, Scatter, Transfer, Write};
    match primitive {
        Primitive::Elementwise(Elementwise::Apply(op, _), _) => {
            let name = input.map_or("r", |input| op.operands()[input]);
            let mut variables = (0..op.arity()).filter(|&operand| is_variable(operand));
            variables.any(|operand| {
                op.derivative_needs(operand)
                    .is_some_and(|names| names.contains(&name))
            })
        }
        Primitive::Elementwise(..) | Scatter(_) => input == Some(1),
        Reindex(_) | Concat { .. } | Roll { .. } | Write { .. } | Transfer(_) => false,
        Reduce { reducer, .. } => *reducer != Reducer::Sum,
        Primitive::Routine(routine) => match routine {
            Routine::Scan { total, .. } => *total == Total::Product,
            Routine::Sort(_) => input.is_some(),
            // Each factor's gradient comes from the other.
            Routine::Matmul | Routine::Convolve(_) | Routine::Conv2d(_) => {
                input.is_some_and(|input| is_variable(1 - input))
            }
            Routine::Search(_) | Routine::Nonzero | Routine::Fourier(_) => false,
            Routine::Decompose(_) => true,
        },
    }
}

impl Saved {
    pub(super) fn new(node: &Arc<Node>, is_needed: bool) -> Self {
        Self {
            of_type: type_of(node),
            value: if is_needed {
                Value::Node(Arc::clone(node))
            } else {
                Value::NotNeeded
            },
        }
    }

    #[track_caller]
    pub fn array(&self) -> Array {
        match &self.value {
            Value::Node(node) => hold(Arc::clone(node)),
            Value::Scalar(value) => generate(Elementwise::Fill(*value), self.of_type.clone()),
            Value::NotNeeded => unreachable!("a rule uses only what `needs` lists"),
        }
    }

    #[track_caller]
    pub fn zeros(&self) -> Array {
        generate(Elementwise::Fill(Raw::default()), self.of_type.clone())
    }
}
