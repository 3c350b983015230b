//! What a launch gives back: its mistakes, what it printed, and counts for each source line.

use std::fmt;
use std::ops::AddAssign;

/// The outcome of a launch that started.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// One for each kind of mistake at each place, errors first.
    pub findings: Vec<Finding>,
    /// What `printf` wrote, in the order of the blocks.
    pub printed: String,
    /// Whether [`Launch::watch`](crate::Launch::watch) stopped the launch.
    pub interrupted: bool,
    /// In order of file and line. Empty unless [`Launch::count`](crate::Launch::count) was set.
    pub lines: Vec<LineCounts>,
}

impl Report {
    /// The finding that stopped the launch, if one did.
    pub fn error(&self) -> Option<&Finding> {
        self.findings.iter().find(|found| found.mistake.is_error())
    }

    /// The sum over all lines.
    pub fn total(&self) -> Counts {
        let mut total = Counts::default();
        for line in &self.lines {
            total += line.counts;
        }
        total
    }
}

/// A line of source. Code from a header counts as the user's line that called it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub file: String,
    /// From 1, or 0 if the PTX does not say.
    pub line: u32,
}

/// One thread's part in a mistake.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    pub location: Location,
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

/// A mistake in a kernel, with its first example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub mistake: Mistake,
    /// What happened, with the lines, the block and the threads.
    pub message: String,
    /// The usual fix.
    pub fix: String,
    /// The thread that the message names first, then the other one if there are two.
    pub sites: Vec<Site>,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}\nhint: {}", self.message, self.fix)
    }
}

/// The kinds of mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mistake {
    BeforeStart,
    PastEnd,
    /// A null pointer, or one that leads to no array.
    BadPointer,
    Misaligned,
    /// A write to a read-only buffer or to constant memory.
    ReadOnly,
    /// A failed `assert`.
    Assertion,
    /// `__trap()`, or calls that nest too deeply.
    Trap,
    /// Threads wait for each other at different places, and none can go on.
    Deadlock,
    /// A barrier that only some of a block's threads reach. This and the rest are warnings.
    DivergentBarrier,
    /// A shuffle, vote or `__syncwarp` whose mask is not the lanes that take part.
    WrongMask,
    SharedRace,
    GlobalRace,
    /// A read of shared memory that was never written.
    Uninitialized,
}

impl Mistake {
    /// Whether it stops the launch. After a warning, the kernel runs on as it would on a card.
    pub fn is_error(self) -> bool {
        self < Self::DivergentBarrier
    }
}

/// The counts of one source line.
#[derive(Clone, Debug, Default)]
pub struct LineCounts {
    pub location: Location,
    pub counts: Counts,
    /// The most wasteful request of each kind that the line made.
    pub samples: Vec<WarpAccess>,
}

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Events as Nsight Compute counts them. A request is one instruction of one warp.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Counts {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl AddAssign for Counts {
            fn add_assign(&mut self, other: Self) {
                $(self.$name += other.$name;)*
            }
        }
    };
}

counts! {
    /// PTX instructions, counted once for each warp.
    instructions,
    global_load_requests,
    /// The 32-byte sectors that the requests touched.
    global_load_sectors,
    /// The fewest sectors that could hold the same bytes.
    global_load_ideal_sectors,
    global_store_requests,
    global_store_sectors,
    global_store_ideal_sectors,
    shared_load_requests,
    /// The passes over the banks beyond those that the request's width needs.
    shared_load_conflicts,
    shared_store_requests,
    shared_store_conflicts,
    /// Conditional branches.
    branches,
    /// Branches at which a warp's lanes went both ways.
    divergent_branches,
    global_atomic_requests,
    shared_atomic_requests,
    /// Atomic operations, counted once for each thread.
    atomics,
    /// Atomic operations that queued behind another lane's on the same address.
    atomic_collisions,
}

/// The addresses of one request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WarpAccess {
    pub space: Space,
    pub access: Access,
    /// The name of the array that the first lane touched.
    pub array: String,
    pub block: [u32; 3],
    /// The warp's number in its block.
    pub warp: u32,
    /// How many bytes each lane touched.
    pub bytes: u32,
    /// Each active lane's byte offset: in its array, or in the block's shared memory. The
    /// sector is `offset / 32`, and the bank is `offset / 4 % 32`.
    pub offsets: [Option<u64>; 32],
    /// The request's sectors in global memory, or its conflicts in shared memory.
    pub cost: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    Global,
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Access {
    Load,
    Store,
    Atomic,
}
