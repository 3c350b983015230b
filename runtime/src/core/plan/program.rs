//! What a fused kernel computes for each element.

use crate::core::dtype::DType;
use crate::core::operation::Op;
use crate::core::primitive::Reducer;
use smallvec::SmallVec;

/// A program holds no value, size or stride, so it keys the kernel cache.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub steps: SmallVec<[Step; 8]>,
    /// The values that are written or reduced.
    pub outputs: SmallVec<[Value; 4]>,
}

/// The number of a step, which stands for its value.
pub(crate) type Value = u16;

/// One value. Steps refer to earlier steps, and to a plan's inputs, words and tables, by number.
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
    /// An element of a table.
    Gather {
        index: Value,
        table: u16,
    },
    Cast {
        value: Value,
    },
    Apply {
        op: Op,
        args: [Value; 3],
    },
}

/// What made an array, for `explain`.
#[derive(Debug)]
pub(crate) struct Origin {
    pub program: Program,
    pub reducer: Option<Reducer>,
    /// The source that was generated, if the back end compiles its kernels.
    pub source: Option<String>,
}

impl Action {
    /// The earlier values that this one reads.
    pub fn reads(&self) -> &[Value] {
        match self {
            Self::Gather { index: value, .. } | Self::Cast { value } => std::slice::from_ref(value),
            Self::Apply { op, args } => &args[..op.arity()],
            _ => &[],
        }
    }

    /// The input that this one reads or counts by.
    pub fn input(&self) -> Option<u16> {
        match *self {
            Self::Load { input } | Self::Position { input } | Self::Random { input, .. } => {
                Some(input)
            }
            _ => None,
        }
    }
}

impl Program {
    /// A clone, made faster than `SmallVec` makes one.
    pub fn copied(&self) -> Self {
        Self {
            steps: SmallVec::from_slice(&self.steps),
            outputs: SmallVec::from_slice(&self.outputs),
        }
    }

    #[inline]
    pub fn dtype(&self, value: Value) -> DType {
        self.steps[usize::from(value)].dtype
    }

    /// The operations, for a profile: `multiply, exp, add`.
    pub fn name(&self) -> String {
        let names = operation_names(&self.steps);
        if !names.is_empty() {
            return names.join(", ");
        }
        match self.steps.last().map(|step| step.action) {
            Some(Action::Scalar { .. }) => "fill".into(),
            Some(Action::Cast { .. }) => "astype".into(),
            _ => "copy".into(),
        }
    }

    /// The name of a reduction with what was fused into it: `exp, sum`.
    pub fn name_with(&self, reducer: Reducer) -> String {
        // The last step of such a reduction is its own counting of positions.
        let own_steps = usize::from(reducer.takes_position());
        let mut names = operation_names(&self.steps[..self.steps.len() - own_steps]);
        names.push(reducer.name());
        names.join(", ")
    }
}

fn operation_names(steps: &[Step]) -> Vec<&'static str> {
    let mut names = Vec::new();
    for step in steps {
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
    names
}
