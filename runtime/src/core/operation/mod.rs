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
    #[inline]
    pub fn arity(self) -> usize {
        self.operands().len()
    }

    /// The dtype that an operand is cast to, when the operation works in `work`.
    pub fn operand_dtype(self, operand: usize, work: DType) -> DType {
        if operand == 0 && self.rule() == Rule::Select {
            DType::Bool
        } else {
            work
        }
    }

    /// The names of what an operand's derivative needs, if it has one.
    pub fn derivative_needs(self, operand: usize) -> Option<&'static [&'static str]> {
        let mut derivatives = self.derivatives().iter();
        Some(
            derivatives
                .find(|(of, _)| *of == self.operands()[operand])?
                .1,
        )
    }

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
        { $($of:ident: |$($needed:ident),+| $derivative:expr),* $(,)? }
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Op { $($op),* }

        impl Op {
            #[cfg(test)]
            pub const ALL: &[Op] = &[$(Op::$op),*];

            pub fn name(self) -> &'static str {
                match self { $(Op::$op => stringify!($name)),* }
            }

            #[inline]
            pub fn operands(self) -> &'static [&'static str] {
                match self { $(Op::$op => &[$(stringify!($arg)),+]),* }
            }

            /// The operands that have a derivative, each with the names of what that needs.
            pub fn derivatives(self) -> &'static [(&'static str, &'static [&'static str])] {
                match self {
                    $(Op::$op => &[$((stringify!($of), &[$(stringify!($needed)),+])),*]),*
                }
            }

            #[inline]
            pub fn rule(self) -> Rule {
                match self { $(Op::$op => Rule::$rule),* }
            }

            /// A CUDA expression, with `$a`, `$b` and `$c` for the operands.
            pub fn cuda(self) -> &'static str {
                match self { $(Op::$op => $cuda),* }
            }

            pub fn works_in(self, dtype: DType) -> bool {
                let dtype = dtype.widened();
                match self {
                    $(Op::$op => $(with_type!($set: dtype, _T => true, else false))||+),*
                }
            }
        }
    };
}
operations!(define);
