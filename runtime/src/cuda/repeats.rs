//! Finds what a reduction reads over and over, as a table of pairs reads its points.

use crate::core::plan::{Access, Plan};
use crate::core::shape;

/// From this size on, a reduction gains more from knowing its [`Repeats`] than a further kernel costs.
const WORTH_KNOWING: usize = 1 << 22;
const FEW_TURNS: usize = 8;

/// What a kernel is told beforehand, so that the compiler can lift such loads out of its loop.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Repeats {
    /// For each input, a bit for each axis that it does not move along.
    pub still_axes: Vec<u32>,
    /// The turns of every fold, if they are few.
    pub turns: Option<usize>,
}

impl Repeats {
    pub fn of(plan: &Plan) -> Self {
        let is_repeated = |input: &Access| {
            !input.is_counter() && shape::distinct_size(&plan.shape, &input.strides) < plan.size()
        };
        if plan.size() < WORTH_KNOWING || !plan.inputs.iter().any(is_repeated) {
            return Self::default();
        }
        let still_axes = |input: &Access| {
            let axes = input.strides.iter().zip(0..u32::BITS);
            axes.fold(0, |bits, (&stride, axis)| {
                bits | u32::from(stride == 0) << axis
            })
        };
        let mut turns = plan
            .inputs
            .iter()
            .filter_map(|input| Some(input.fold?.turns));
        let first = turns.next();
        Self {
            still_axes: plan.inputs.iter().map(still_axes).collect(),
            turns: first.filter(|&first| first <= FEW_TURNS && turns.all(|other| other == first)),
        }
    }
}
