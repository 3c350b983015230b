//! PTX as it is written: the syntax tree, and the parser that builds it.

mod body;
mod lexer;
mod lines;
mod parser;
mod types;

pub use lines::{Lines, SourceLine};
pub use parser::parse;
pub use types::{Format, Kind, Opcode, Type};

use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Tree<'a> {
    pub functions: Vec<Function<'a>>,
    /// Those declared outside any function.
    pub variables: Vec<Variable<'a>>,
    pub files: FxHashMap<u32, String>,
    /// Every `.loc`, in order.
    pub marks: Vec<LineMark>,
}

/// A file's number, a line and a column.
pub type Position = [u32; 3];

pub struct LineMark {
    pub position: Position,
    pub inlined_at: Option<Position>,
    pub function: usize,
}

/// A kernel or device function that has a body.
#[derive(Default)]
pub struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    /// The first variables are the results, and the next are the parameters.
    pub variables: Vec<Variable<'a>>,
    pub results: usize,
    pub parameters: usize,
    /// Scope 0 is the whole body.
    pub scopes: Vec<Scope<'a>>,
    pub statements: Vec<Statement<'a>>,
    /// From `__launch_bounds__`.
    pub max_threads: Option<u64>,
}

#[derive(Default)]
pub struct Scope<'a> {
    pub parent: Option<usize>,
    pub names: FxHashMap<&'a str, Declared<'a>>,
    /// `%r<6>` declares the family `%r`.
    pub families: FxHashMap<&'a str, Type>,
}

#[derive(Clone)]
pub enum Declared<'a> {
    Register(Type),
    /// An index into the function's variables.
    Variable(usize),
    /// The index of the statement that follows.
    Label(usize),
    BranchTargets(Vec<&'a str>),
}

impl<'a> Function<'a> {
    /// What a name means in a scope, and the scope that declares it.
    pub fn lookup(&self, mut scope: usize, name: &str) -> Option<(usize, Declared<'a>)> {
        let family = name.trim_end_matches(|c: char| c.is_ascii_digit());
        loop {
            let here = &self.scopes[scope];
            if let Some(declared) = here.names.get(name) {
                return Some((scope, declared.clone()));
            }
            if let Some(&ty) = here.families.get(family) {
                return Some((scope, Declared::Register(ty)));
            }
            scope = here.parent?;
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StateSpace {
    Generic,
    Global,
    Constant,
    Shared,
    Local,
    Parameter,
}

impl StateSpace {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "global" => Self::Global,
            "const" => Self::Constant,
            "shared" | "shared::cta" => Self::Shared,
            "local" => Self::Local,
            "param" | "param::entry" | "param::func" => Self::Parameter,
            _ => return None,
        })
    }
}

pub struct Variable<'a> {
    pub name: &'a str,
    pub space: StateSpace,
    pub is_extern: bool,
    pub element_bytes: usize,
    pub bytes: usize,
    pub align: usize,
    /// The first bytes. The rest are zero.
    pub initial: Vec<u8>,
    pub pointers: Vec<InitialPointer<'a>>,
}

/// Part of an initial value that is the address of something else.
pub struct InitialPointer<'a> {
    /// Which bytes of the variable.
    pub at: std::ops::Range<usize>,
    pub target: &'a str,
    pub offset: i64,
    /// How far right the address is shifted, where it is given a byte at a time.
    pub shift: u32,
}

pub struct Statement<'a> {
    /// A predicate, and whether it is negated.
    pub guard: Option<(&'a str, bool)>,
    pub opcode: &'a str,
    pub operands: Vec<Operand<'a>>,
    pub scope: usize,
    /// An index into the tree's marks.
    pub mark: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand<'a> {
    Name(&'a str),
    /// `name+4`
    Sum(&'a str, i64),
    /// `!name`
    Not(&'a str),
    Number(Number),
    /// `[name+4]` or `[4]`
    Address(Option<&'a str>, i64),
    /// `{a, b}` or `a|b`
    Vector(Vec<Operand<'a>>),
    /// `(a, b)`, in a call
    List(Vec<Operand<'a>>),
}

impl<'a> Operand<'a> {
    /// The members of a vector or list, or else the operand itself.
    pub fn elements(&self) -> &[Self] {
        match self {
            Self::Vector(elements) | Self::List(elements) => elements,
            _ => std::slice::from_ref(self),
        }
    }

    /// The register or symbol that the operand starts from.
    pub fn name(&self) -> Option<&'a str> {
        match *self {
            Self::Name(name) | Self::Sum(name, _) | Self::Not(name) => Some(name),
            Self::Address(name, _) => name,
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    Single(f32),
    Double(f64),
}

impl Number {
    /// The bits that the literal stands for in a place of this type.
    pub fn bits(self, ty: Type) -> u64 {
        match self {
            Self::Integer(value) if ty == Type::PREDICATE => (value != 0).into(),
            Self::Integer(value) => ty.truncate(value as u64),
            Self::Single(value) if ty == Type::F64 => f64::from(value).to_bits(),
            Self::Single(value) => value.to_bits().into(),
            Self::Double(value) if ty == Type::F32 => (value as f32).to_bits().into(),
            Self::Double(value) => value.to_bits(),
        }
    }
}
