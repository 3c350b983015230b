//! The description of one fused kernel, which both back ends run.

mod layout;
pub(crate) mod op;
pub(crate) mod table;

pub(crate) use layout::ReduceLayout;
pub(crate) use op::Op;

use crate::memory::Buffer;
use crate::shape::{Dims, Strides};
use crate::{DType, Device};
use smallvec::SmallVec;
use std::sync::Arc;

/// What to compute for each element. It holds no value, size or stride, so it keys the kernel cache.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub steps: SmallVec<[Step; 8]>,
    /// The steps whose values are written or reduced.
    pub outputs: SmallVec<[u16; 4]>,
}

/// One value. Steps refer to earlier steps, to inputs and to argument words by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub action: Action,
    pub dtype: DType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Load {
        input: u16,
    },
    /// The element's position, as an input with no memory counts it.
    Position {
        input: u16,
    },
    /// Philox bits for such a position. The seed and the stream are two words.
    Random {
        input: u16,
        word: u16,
    },
    Scalar {
        word: u16,
    },
    /// An element of a table, whose address and last index are two words.
    Gather {
        index: u16,
        word: u16,
    },
    Cast {
        value: u16,
    },
    Apply {
        op: Op,
        args: [u16; 3],
    },
}

impl Action {
    /// The earlier steps that this one reads.
    pub fn reads(&self) -> &[u16] {
        match self {
            Self::Gather { index: step, .. } | Self::Cast { value: step } => {
                std::slice::from_ref(step)
            }
            Self::Apply { op, args } => &args[..op.arity()],
            _ => &[],
        }
    }
}

impl Program {
    pub fn dtype(&self, step: u16) -> DType {
        self.steps[usize::from(step)].dtype
    }

    /// The operations, for a profile: `multiply, exp, add`.
    pub fn name(&self) -> String {
        let mut names = Vec::new();
        for step in &self.steps {
            let name = match step.action {
                Action::Apply { op, .. } => op.name(),
                Action::Random { .. } => "random",
                Action::Gather { .. } => "take",
                Action::Position { .. } => "arange",
                _ => continue,
            };
            if !names.contains(&name) {
                names.push(name);
            }
        }
        match (names.is_empty(), self.steps.last().map(|step| step.action)) {
            (false, _) => names.join(", "),
            (true, Some(Action::Scalar { .. })) => "fill".into(),
            (true, Some(Action::Cast { .. })) => "astype".into(),
            (true, _) => "copy".into(),
        }
    }
}

/// A program with its arguments.
pub(crate) struct Plan {
    pub device: Device,
    pub shape: Dims,
    pub program: Program,
    pub inputs: SmallVec<[Access; 3]>,
    pub outputs: SmallVec<[Access; 1]>,
    pub words: SmallVec<[u64; 4]>,
    /// Keeps what is read alive until the kernel is queued.
    pub held: SmallVec<[Arc<Buffer>; 3]>,
    /// Bytes that gathers read.
    pub gathered: usize,
    /// Whether the output is part of an existing array, which inputs may read at the same positions.
    pub in_place: bool,
}

/// Where the elements of an input or output lie.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    /// The first element's address, or its position for an input with no memory.
    pub start: usize,
    pub strides: Strides,
    /// Zero for an input with no memory.
    pub itemsize: usize,
}

impl Access {
    /// The bytes of its distinct elements.
    pub fn footprint(&self, shape: &[usize]) -> usize {
        shape
            .iter()
            .zip(&self.strides)
            .filter(|(_, stride)| **stride != 0)
            .fold(self.itemsize, |bytes, (size, _)| bytes * size)
    }
}

impl Plan {
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> + Clone {
        self.inputs.iter().chain(&self.outputs)
    }

    /// The bytes that must pass to and from memory. Views of one buffer count for no more than the buffer.
    pub fn bytes(&self) -> usize {
        let total = |accesses: &[Access]| {
            accesses
                .iter()
                .map(|access| access.footprint(&self.shape))
                .sum::<usize>()
        };
        let distinct = self.held.iter().enumerate().filter(|&(i, buffer)| {
            !self.held[..i]
                .iter()
                .any(|other| Arc::ptr_eq(buffer, other))
        });
        (total(&self.inputs) + self.gathered).min(distinct.map(|(_, buffer)| buffer.capacity).sum())
            + total(&self.outputs)
    }
}

/// How to combine the elements along some axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reducer {
    Sum,
    Prod,
    Min,
    Max,
    /// These two take each element's position as the program's second output.
    ArgMin,
    ArgMax,
}

impl Reducer {
    pub fn name(self) -> &'static str {
        ["sum", "prod", "min", "max", "argmin", "argmax"][self as usize]
    }

    pub fn takes_position(self) -> bool {
        matches!(self, Self::ArgMin | Self::ArgMax)
    }

    /// The name of a reduction with what was fused into it, for a profile.
    pub fn name_with(self, program: &Program) -> String {
        match program
            .name()
            .trim_end_matches("arange")
            .trim_end_matches(", ")
        {
            "copy" | "astype" | "" => self.name().into(),
            fused => format!("{fused}, {}", self.name()),
        }
    }
}

/// What made an array, for `explain`.
#[derive(Debug)]
pub(crate) struct Origin {
    pub program: Program,
    pub reducer: Option<Reducer>,
    /// The generated CUDA, if it ran on a GPU.
    pub cuda: Option<String>,
}
