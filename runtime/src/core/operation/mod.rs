//! Elementwise operations and their type rules, as the table defines them.

pub(crate) mod table;

use super::dtype::{DType, with_type};
use table::operations;

/// How an operation's dtypes follow from the promoted dtype of its operands.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rule {
    Same,
    /// As `Same`, with `Bool` counted as `U8`.
    Number,
    /// Integers become floats.
    Float,
    /// Integers become `F64`.
    Quotient,
    /// The result is `Bool`.
    Test,
    /// The operands and the result are `Bool`.
    Logical,
    /// Complex operands give a real result.
    Part,
    /// Real operands give a complex result.
    Pair,
    /// As `Same`, after a first operand that is `Bool`.
    Select,
}

impl Rule {
    /// The dtype that the operation works in, and the dtype of its result.
    #[inline]
    pub fn dtypes(self, promoted: DType) -> (DType, DType) {
        let work = match self {
            Self::Number => promoted.promote(DType::U8),
            Self::Float | Self::Pair => promoted.inexact(),
            Self::Quotient => promoted.quotient(),
            Self::Logical => DType::Bool,
            _ => promoted,
        };
        match self {
            Self::Test => (work, DType::Bool),
            Self::Part => (work, work.real()),
            Self::Pair => (work, work.promote(DType::C64)),
            _ => (work, work),
        }
    }
}

impl Op {
    /// Whether it costs several times what an addition does.
    pub fn is_dear(self) -> bool {
        matches!(self.rule(), Rule::Float | Rule::Quotient)
            || matches!(self, Self::Power | Self::Remainder | Self::FloorDivide)
    }
}

macro_rules! define {
    ($(
        $(#[$doc:meta])* $op:ident $form:ident $name:ident($($arg:ident),+) $rule:ident
        $cuda:literal { $($set:ident $loop:ident $cpu:expr;)+ }
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Op { $($op),* }

        impl Op {
            #[cfg(test)]
            pub const ALL: &[Op] = &[$(Op::$op),*];

            pub fn name(self) -> &'static str {
                match self { $(Op::$op => stringify!($name)),* }
            }

            pub fn arity(self) -> usize {
                match self { $(Op::$op => [$(stringify!($arg)),+].len()),* }
            }

            pub fn rule(self) -> Rule {
                match self { $(Op::$op => Rule::$rule),* }
            }

            /// A CUDA expression, with `$a`, `$b` and `$c` for the operands.
            pub fn cuda(self) -> &'static str {
                match self { $(Op::$op => $cuda),* }
            }

            pub fn works_in(self, dtype: DType) -> bool {
                match self {
                    $(Op::$op => $(with_type!($set: dtype, _T => true, else false))||+),*
                }
            }
        }
    };
}
operations!(define);
