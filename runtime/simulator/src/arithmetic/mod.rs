//! What the instructions that touch only registers compute.
//!
//! Each has a [`Formula`] for one lane. The commonest also have a loop over a whole warp in `fast`.

mod bits;
mod compare;
mod convert;
pub mod fast;
mod float;
mod integer;
mod rounding;

pub use rounding::Rounding;

use crate::ptx::{Opcode, Type};
use crate::registers::{Mask, Register, Registers, each};

/// One instruction, ready to run in some lanes of a warp.
pub type Compute = Box<dyn Fn(&mut Registers, Mask) + Send + Sync>;

/// The bits of one lane's sources or results. No instruction has more than four.
pub type Values = [u64; 4];

pub struct Formula {
    pub sources: Vec<Type>,
    pub evaluate: Box<dyn Fn(Values) -> Values + Send + Sync>,
}

impl Formula {
    /// A formula with one result.
    pub fn new(sources: &[Type], result: impl Fn(Values) -> u64 + Send + Sync + 'static) -> Self {
        Self::several(sources, move |values| [result(values), 0, 0, 0])
    }

    pub fn several(
        sources: &[Type],
        results: impl Fn(Values) -> Values + Send + Sync + 'static,
    ) -> Self {
        Self {
            sources: sources.to_vec(),
            evaluate: Box::new(results),
        }
    }

    /// `None` for an instruction that the simulator lacks.
    pub fn of(opcode: &Opcode) -> Option<Self> {
        let ty = opcode.last_type()?;
        match opcode.name {
            "mov" => opcode.only("").map(|()| Self::new(&[ty], |[a, ..]| a)),
            "cvt" => convert::formula(opcode),
            "setp" | "set" | "selp" | "slct" | "testp" => compare::formula(opcode, ty),
            _ if ty.format().is_some() => float::formula(opcode, ty),
            _ => integer::formula(opcode, ty).or_else(|| bits::formula(opcode, ty)),
        }
    }

    /// What an atomic makes of the value in memory and its operands.
    pub fn of_atomic(operation: &str, ty: Type) -> Option<Self> {
        let sources = [ty, ty];
        Some(match operation {
            "exch" => Self::new(&sources, |[_, new, ..]| new),
            "cas" => Self::new(&[ty; 3], move |[old, expected, new, _]| {
                if old == ty.truncate(expected) {
                    new
                } else {
                    old
                }
            }),
            "inc" => Self::new(
                &sources,
                |[old, top, ..]| if old >= top { 0 } else { old + 1 },
            ),
            "dec" => Self::new(
                &sources,
                |[old, top, ..]| {
                    if old == 0 || old > top { top } else { old - 1 }
                },
            ),
            "add" if ty == Type::F32 => Self::new(&sources, |[a, b, ..]| {
                (f32::from_bits(a as u32) + f32::from_bits(b as u32))
                    .to_bits()
                    .into()
            }),
            _ => {
                let mut opcode = Opcode::new(operation);
                opcode.types.push(ty);
                Self::of(&opcode)?
            }
        })
    }

    /// Applies the formula a lane at a time.
    pub fn bind(self, results: Vec<Register>, sources: Vec<Register>) -> Compute {
        Box::new(move |registers, mask| {
            for lane in each(mask) {
                let mut values = Values::default();
                for (value, &source) in values.iter_mut().zip(&sources) {
                    *value = registers.get(source, lane);
                }
                for (value, &result) in (self.evaluate)(values).into_iter().zip(&results) {
                    registers.set(result, lane, value);
                }
            }
        })
    }
}
