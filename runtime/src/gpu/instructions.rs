//! The PTX instructions behind `gpu`, for a GPU.

// LLVM must know these as its own: it then knows each index's range, and never copies a barrier
// into the two arms of a branch.
unsafe extern "unadjusted" {
    #[link_name = "llvm.nvvm.read.ptx.sreg.laneid"]
    pub safe fn lane_idx() -> u32;
    #[link_name = "llvm.nvvm.barrier.cta.sync.aligned.all"]
    safe fn barrier(number: u32);
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    safe fn warp_barrier(lanes: u32);
    #[link_name = "llvm.nvvm.membar.gl"]
    pub safe fn thread_fence();
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    safe fn vote(lanes: u32, vote: bool) -> u32;
}

const ALL_LANES: u32 = u32::MAX;

/// Has what follows count as the line of the user's call. PTX does not say what was inlined where.
#[inline(always)]
#[track_caller]
pub fn mark_line() {
    let line = core::panic::Location::caller().line();
    // SAFETY: the runtime turns this mark into a directive.
    unsafe { core::arch::asm!("cuprite.line {};", in(reg32) line, options(nomem, nostack)) }
}

macro_rules! registers {
    ($($name:ident $register:literal;)*) => {$(
        #[inline(always)]
        pub fn $name() -> [u32; 3] {
            unsafe extern "unadjusted" {
                #[link_name = concat!("llvm.nvvm.read.ptx.sreg.", $register, ".x")]
                safe fn x() -> u32;
                #[link_name = concat!("llvm.nvvm.read.ptx.sreg.", $register, ".y")]
                safe fn y() -> u32;
                #[link_name = concat!("llvm.nvvm.read.ptx.sreg.", $register, ".z")]
                safe fn z() -> u32;
            }
            [x(), y(), z()]
        }
    )*};
}

registers! {
    thread_idx "tid";
    block_idx "ctaid";
    block_dim "ntid";
    grid_dim "nctaid";
}

macro_rules! shuffles {
    ($($name:ident $mode:literal $last_lane:literal;)*) => {$(
        #[inline(always)]
        pub fn $name(word: u32, operand: u32) -> u32 {
            unsafe extern "unadjusted" {
                #[link_name = concat!("llvm.nvvm.shfl.sync.", $mode, ".i32")]
                safe fn shuffle(lanes: u32, word: u32, operand: u32, last_lane: u32) -> u32;
            }
            shuffle(ALL_LANES, word, operand, $last_lane)
        }
    )*};
}

shuffles! {
    shuffle "idx" 31;
    shuffle_down "down" 31;
    shuffle_up "up" 0;
    shuffle_xor "bfly" 31;
}

#[inline(always)]
pub fn sync_threads() {
    barrier(0);
}

#[inline(always)]
pub fn sync_warp() {
    warp_barrier(ALL_LANES);
}

#[inline(always)]
pub fn ballot(is_set: bool) -> u32 {
    vote(ALL_LANES, is_set)
}

/// One atomic instruction on a `&mut` place in global or shared memory. Gives the old value.
macro_rules! atomic {
    ($opcode:expr, $class:ident, $place:expr, $value:expr) => {{
        let old;
        // SAFETY: it touches only the place.
        unsafe {
            core::arch::asm!(
                concat!("atom.", $opcode, " {}, [{}], {};"),
                out($class) old, in(reg64) $place, in($class) $value,
                options(nostack),
            );
        }
        old
    }};
    ($opcode:expr, $class:ident, $place:expr, $expected:expr, $value:expr) => {{
        let old;
        // SAFETY: as above.
        unsafe {
            core::arch::asm!(
                concat!("atom.", $opcode, " {}, [{}], {}, {};"),
                out($class) old, in(reg64) $place, in($class) $expected, in($class) $value,
                options(nostack),
            );
        }
        old
    }};
}
pub(crate) use atomic;
