//! A kernel made ready to run: one list of instructions, with the functions that it calls.

mod decode;
mod intent;
mod layout;
mod link;
mod matrix;
mod memory;
mod operands;
mod special;
mod sync;

pub use link::Symbols;
pub use memory::MAX_TRANSFER_BYTES;
pub use special::Special;

use crate::Access;
use crate::arithmetic::{Compute, Formula};
use crate::ptx::{SourceLine, StateSpace, Type};
use crate::registers::{Allocator, Register};
use std::ops::Range;

#[derive(Default)]
pub struct Program {
    /// The kernel begins at 0.
    pub instructions: Vec<Instruction>,
    /// The kernel, then the functions that it may call.
    pub routines: Vec<Routine>,
    pub registers: Allocator,
    /// The registers that no instruction writes, with what each holds.
    pub fixed: Vec<(Register, Fixed)>,
    pub shared: Vec<SharedArray>,
    pub static_shared_bytes: usize,
    /// Where each of the kernel's parameters lies among their bytes.
    pub parameters: Vec<Range<usize>>,
    pub max_threads: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fixed {
    Constant(u64),
    Parameter { offset: usize, ty: Type },
    Special(Special),
}

pub struct SharedArray {
    pub name: String,
    /// `None` for `extern __shared__`, whose size the launch gives.
    pub bytes: Option<usize>,
    /// Its place in the block's shared memory, which decides its banks.
    pub offset: usize,
}

/// A kernel or function. Each call of it has a frame on the thread's stack.
#[derive(Default)]
pub struct Routine {
    /// Its index among the module's functions.
    pub function: usize,
    pub entry: usize,
    pub frame_bytes: usize,
    /// Holds the frame's local address.
    pub frame: Option<Register>,
    /// Places in the frame.
    pub results: Vec<Range<usize>>,
    pub parameters: Vec<Range<usize>>,
    /// What a recursive call must save.
    pub registers: Vec<Register>,
}

pub struct Instruction {
    pub operation: Operation,
    /// A predicate, and whether it is negated.
    pub guard: Option<(Register, bool)>,
    pub reads: Vec<Register>,
    pub writes: Vec<Register>,
    pub line: SourceLine,
    pub is_in_header: bool,
    /// False for the extra steps that one PTX instruction may need.
    pub is_counted: bool,
}

pub enum Operation {
    Nothing,
    Compute(Compute),
    /// `selp`, whose result depends on only one of the first two registers that it reads.
    Select(Compute),
    /// Reads the address, and then any values.
    Transfer(Box<Transfer>),
    Branch(usize),
    /// Reads an index into the targets.
    BranchTable(Vec<usize>),
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
    Fence {
        is_device_wide: bool,
    },
    /// Reads the barrier's number, the count of threads, and any predicate.
    Barrier(Barrier),
    /// Reads the mask, and then any values.
    Collective(Collective),
    ActiveMask,
    Clock,
    Sleep,
}

/// A load, a store or an atomic.
pub struct Transfer {
    pub access: Access,
    pub space: StateSpace,
    pub offset: i64,
    pub ty: Type,
    /// For each lane, over all the elements of a vector.
    pub bytes: usize,
    /// An atomic's new value.
    pub update: Option<Formula>,
    /// Atomic, volatile, relaxed, acquire or release: meant to meet other threads' accesses.
    pub is_strong: bool,
    pub is_volatile: bool,
    /// A strong read that decides a branch, as when a thread waits for a flag or a lock.
    pub is_poll: bool,
}

pub struct Call {
    pub callee: Callee,
    /// Places in the caller's frame.
    pub results: Vec<Range<usize>>,
    pub arguments: Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
pub enum Callee {
    Routine(usize),
    Pointer(Register),
    Printf,
    AssertFail,
}

#[derive(Clone, Copy)]
pub struct Barrier {
    /// False for `bar.arrive`.
    pub waits: bool,
    /// Whether all threads must come to this very instruction.
    pub is_aligned: bool,
    pub reduction: Option<Vote>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

/// What the lanes in a mask do together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collective {
    Sync,
    Shuffle(Shuffle),
    Vote(Vote),
    MatchAny,
    MatchAll,
    Reduce(Reduction, Type),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Instruction {
    /// An uncounted instruction that touches no register.
    fn bare(operation: Operation, line: SourceLine) -> Self {
        Self {
            operation,
            guard: None,
            reads: Vec::new(),
            writes: Vec::new(),
            line,
            is_in_header: false,
            is_counted: false,
        }
    }

    pub fn transfer(&self) -> Option<&Transfer> {
        match &self.operation {
            Operation::Transfer(transfer) => Some(transfer),
            _ => None,
        }
    }

    fn targets(&self) -> &[usize] {
        match &self.operation {
            Operation::Branch(target) => std::slice::from_ref(target),
            Operation::BranchTable(targets) => targets,
            _ => &[],
        }
    }

    fn targets_mut(&mut self) -> &mut [usize] {
        match &mut self.operation {
            Operation::Branch(target) => std::slice::from_mut(target),
            Operation::BranchTable(targets) => targets,
            _ => &mut [],
        }
    }

    fn falls_through(&self) -> bool {
        use Operation::{Branch, BranchTable, Exit, Return, Trap};
        self.guard.is_some()
            || !matches!(
                self.operation,
                Branch(_) | BranchTable(_) | Return | Exit | Trap
            )
    }
}

impl Program {
    pub fn transfers(&self) -> impl Iterator<Item = &Transfer> {
        self.instructions.iter().filter_map(Instruction::transfer)
    }

    /// Whether one instruction can lead to another in the same function.
    pub fn leads_to(&self, from: usize, to: usize) -> bool {
        let mut visited = vec![false; self.instructions.len()];
        let mut pending = vec![from];
        while let Some(at) = pending.pop() {
            if std::mem::replace(&mut visited[at], true) {
                continue;
            }
            let instruction = &self.instructions[at];
            pending.extend(instruction.targets());
            pending.extend(instruction.falls_through().then_some(at + 1));
        }
        visited[to]
    }
}
