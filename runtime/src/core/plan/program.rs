//! What a fused kernel computes for each element.

use crate::core::dtype::DType;
use crate::core::operation::Op;
use crate::core::primitive::Reducer;
use smallvec::SmallVec;

/// A program holds no value, size or stride, so it keys the kernel cache.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub steps: SmallVec<[Step; 8]>,
    /// The values that are written.
    pub outputs: SmallVec<[Value; 4]>,
    /// What each fold computes in a turn. A body reads no step of this program, and has no fold.
    pub bodies: Vec<Program>,
    /// If there are any, the program runs as many times as its last word says. Each time after the
    /// first, these `Load` steps give what those outputs were the time before.
    pub feedback: Vec<(Value, u16)>,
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
    /// Philox bits for such a position. The seed and the stream are two words, to which the two
    /// elements of a table are added if there is one.
    Random {
        input: u16,
        word: u16,
        base: Option<u16>,
    },
    /// An input that is shifted round along the axis whose index the next input counts. Three words
    /// are the shift, and how far away an element's source is if its index is below that or not.
    Roll {
        input: u16,
        word: u16,
    },
    /// A body's output, reduced one turn after another. A word is the number of turns.
    Fold {
        reducer: Reducer,
        body: u16,
        word: u16,
    },
    /// A value reduced over the plan's reduced axes. The second is its position, if that is needed.
    Reduce {
        reducer: Reducer,
        args: [Value; 2],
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
    /// The source that was generated, if the back end compiles its kernels.
    pub source: Option<String>,
}

impl Action {
    /// The earlier values that this one reads.
    #[inline]
    pub fn reads(&self) -> &[Value] {
        match self {
            Self::Gather { index: value, .. } | Self::Cast { value } => std::slice::from_ref(value),
            Self::Apply { op, args } => &args[..op.arity()],
            Self::Reduce { reducer, args } => &args[..1 + usize::from(reducer.takes_position())],
            _ => &[],
        }
    }
}

impl Program {
    /// A clone, made faster than `SmallVec` makes one.
    #[inline]
    pub fn copied(&self) -> Self {
        Self {
            steps: SmallVec::from_slice(&self.steps),
            outputs: SmallVec::from_slice(&self.outputs),
            bodies: self.bodies.clone(),
            feedback: self.feedback.clone(),
        }
    }

    #[inline]
    pub fn dtype(&self, value: Value) -> DType {
        self.steps[usize::from(value)].dtype
    }

    #[inline]
    pub fn action(&self, value: Value) -> Action {
        self.steps[usize::from(value)].action
    }

    /// Its own steps, and those of its bodies.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        let in_bodies = self.bodies.iter().flat_map(|body| &body.steps);
        self.steps.iter().chain(in_bodies)
    }

    /// Calls `visit` with the number of each input that one of its actions reads or counts by.
    pub fn each_input(&self, action: Action, visit: &mut dyn FnMut(usize)) {
        match action {
            Action::Load { input } | Action::Position { input } | Action::Random { input, .. } => {
                visit(input.into());
            }
            Action::Roll { input, .. } => {
                visit(input.into());
                visit(usize::from(input) + 1);
            }
            Action::Fold { body, .. } => {
                let body = &self.bodies[usize::from(body)];
                for step in &body.steps {
                    body.each_input(step.action, visit);
                }
            }
            _ => {}
        }
    }

    /// The longest chain of reductions in which each reads the one before.
    pub fn levels(&self) -> usize {
        let reduces = |step: &&Step| matches!(step.action, Action::Reduce { .. });
        if let few @ ..=1 = self.steps.iter().filter(reduces).count() {
            return few;
        }
        let mut levels = SmallVec::<[u8; 32]>::with_capacity(self.steps.len());
        for step in &self.steps {
            let reads = step.action.reads().iter();
            let below = reads.map(|&read| levels[usize::from(read)]).max();
            levels.push(below.unwrap_or(0).saturating_add(reduces(&step).into()));
        }
        levels.into_iter().max().unwrap_or(0).into()
    }

    /// Roughly what an element costs, in additions. A fold's turns are among the `words`.
    pub fn work(&self, words: &[u64]) -> usize {
        const DEAR: usize = 6;
        let work_of = |step: &Step| match step.action {
            Action::Apply { op, .. } if op.is_dear() => DEAR,
            Action::Random { .. } => DEAR,
            Action::Fold { body, word, .. } => {
                (self.bodies[usize::from(body)].work(words) + 1) * words[usize::from(word)] as usize
            }
            _ => 1,
        };
        self.steps.iter().map(work_of).sum()
    }

    /// The operations, for a profile: `multiply, exp, sum`.
    pub fn name(&self) -> String {
        let mut names = Vec::new();
        self.add_names(&mut names);
        if !names.is_empty() {
            return names.join(", ");
        }
        match self.steps.last().map(|step| step.action) {
            Some(Action::Scalar { .. }) => "fill".into(),
            Some(Action::Cast { .. }) => "astype".into(),
            _ => "copy".into(),
        }
    }

    fn add_names(&self, names: &mut Vec<&'static str>) {
        let counts_for_reduction = |value: Value| {
            let actions = self.steps.iter().map(|step| step.action);
            let mut reductions = actions.filter(|action| matches!(action, Action::Reduce { .. }));
            reductions.any(|action| action.reads().get(1) == Some(&value))
        };
        for (value, step) in (0..).zip(&self.steps) {
            let name = match step.action {
                Action::Apply { op, .. } => op.name(),
                Action::Random { .. } => "random",
                Action::Gather { .. } => "take",
                Action::Roll { .. } => "roll",
                Action::Position { .. } if !counts_for_reduction(value) => "arange",
                Action::Reduce { reducer, .. } => reducer.name(),
                Action::Fold { reducer, body, .. } => {
                    self.bodies[usize::from(body)].add_names(names);
                    reducer.name()
                }
                _ => continue,
            };
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
}
