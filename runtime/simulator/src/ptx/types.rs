//! PTX's types, and an opcode split at its dots.

use super::StateSpace;

/// The layout of a floating-point number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
}

impl Format {
    pub const HALF: Self = Self::new(5, 10);
    pub const BFLOAT: Self = Self::new(8, 7);
    pub const TENSOR: Self = Self::new(8, 10);
    pub const SINGLE: Self = Self::new(8, 23);
    pub const DOUBLE: Self = Self::new(11, 52);

    const fn new(exponent_bits: u32, fraction_bits: u32) -> Self {
        Self {
            exponent_bits,
            fraction_bits,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Predicate,
    /// `.u32` or `.b32`
    Unsigned,
    Signed,
    Float(Format),
    /// Two floats of 16 bits.
    Pair(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
}

impl Type {
    pub const PREDICATE: Self = Self::new(Kind::Predicate, 1);
    pub const U32: Self = Self::unsigned(32);
    pub const U64: Self = Self::unsigned(64);
    pub const F32: Self = Self::new(Kind::Float(Format::SINGLE), 32);
    pub const F64: Self = Self::new(Kind::Float(Format::DOUBLE), 64);

    pub const fn new(kind: Kind, bits: u32) -> Self {
        Self { kind, bits }
    }

    pub const fn unsigned(bits: u32) -> Self {
        Self::new(Kind::Unsigned, bits)
    }

    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "pred" => Self::PREDICATE,
            "b8" | "u8" => Self::unsigned(8),
            "b16" | "u16" => Self::unsigned(16),
            "b32" | "u32" => Self::U32,
            "b64" | "u64" => Self::U64,
            "s8" => Self::new(Kind::Signed, 8),
            "s16" => Self::new(Kind::Signed, 16),
            "s32" => Self::new(Kind::Signed, 32),
            "s64" => Self::new(Kind::Signed, 64),
            "f16" => Self::new(Kind::Float(Format::HALF), 16),
            "bf16" => Self::new(Kind::Float(Format::BFLOAT), 16),
            "f16x2" => Self::new(Kind::Pair(Format::HALF), 32),
            "bf16x2" => Self::new(Kind::Pair(Format::BFLOAT), 32),
            "tf32" => Self::new(Kind::Float(Format::TENSOR), 32),
            "f32" => Self::F32,
            "f64" => Self::F64,
            _ => return None,
        })
    }

    pub fn bytes(self) -> usize {
        self.bits.div_ceil(8) as usize
    }

    pub fn is_wide(self) -> bool {
        self.bits > 32
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    /// The format of a float, or of each half of a pair.
    pub fn format(self) -> Option<Format> {
        match self.kind {
            Kind::Float(format) | Kind::Pair(format) => Some(format),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn truncate(self, bits: u64) -> u64 {
        bits & (u64::MAX >> (64 - self.bits))
    }

    /// Widens a value to 64 bits, by its sign if it has one.
    #[inline(always)]
    pub fn extend(self, bits: u64) -> u64 {
        let spare = 64 - self.bits;
        if self.is_signed() {
            ((bits << spare) as i64 >> spare) as u64
        } else {
            self.truncate(bits)
        }
    }

    /// The integer that some bits stand for.
    #[inline(always)]
    pub fn integer(self, bits: u64) -> i128 {
        if self.is_signed() {
            (self.extend(bits) as i64).into()
        } else {
            self.truncate(bits).into()
        }
    }

    /// The nearest integer that the type can hold.
    pub fn saturate(self, value: i128) -> u64 {
        let least = if self.is_signed() {
            -1 << (self.bits - 1)
        } else {
            0
        };
        value.clamp(least, least + (1 << self.bits) - 1) as u64
    }
}

/// `ld.global.f32` has the name `ld`, the modifier `global` and the type `f32`.
pub struct Opcode<'a> {
    pub text: &'a str,
    pub name: &'a str,
    pub modifiers: Vec<&'a str>,
    pub types: Vec<Type>,
}

impl<'a> Opcode<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut parts = text.split('.');
        let name = parts.next().unwrap_or_default();
        let types = parts.clone().filter_map(Type::named).collect();
        let modifiers = parts.filter(|part| Type::named(part).is_none()).collect();
        Self {
            text,
            name,
            modifiers,
            types,
        }
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    /// The first of these modifiers that the opcode has.
    pub fn one_of(&self, choices: &[&'static str]) -> Option<&'static str> {
        choices.iter().copied().find(|choice| self.has(choice))
    }

    /// `None` if a modifier is not among `known`, which are separated by spaces. An unknown
    /// modifier may change the meaning, so it must not be passed over.
    pub fn only(&self, known: &str) -> Option<()> {
        let is_known = |modifier: &&str| known.split(' ').any(|name| name == *modifier);
        self.modifiers.iter().all(is_known).then_some(())
    }

    pub fn last_type(&self) -> Option<Type> {
        self.types.last().copied()
    }

    pub fn space(&self) -> StateSpace {
        let named = self
            .modifiers
            .iter()
            .find_map(|name| StateSpace::named(name));
        named.unwrap_or(StateSpace::Generic)
    }
}
