//! What the body of a `#[kernel]` uses: thread indices, barriers, shuffles and memory.
//!
//! ```text
//! #[kernel]
//! fn twice(out: &mut Global<f32>, x: &[f32]) {
//!     let i = gpu::global_idx().x;
//!     if i < x.len() { out[i] = 2.0 * x[i]; }
//! }
//! twice.launch(4, 256, (&mut out, &x));
//! ```
//!
//! A notebook's own functions may use these too, but only a kernel can call such a function.

// These files are compiled twice: into the runtime, and into `device/lib.rs` for a GPU. So they
// name nothing else of either crate.
#[cfg(target_arch = "nvptx64")]
pub(crate) mod instructions;
#[cfg(not(target_arch = "nvptx64"))]
#[path = "no_instructions.rs"]
mod instructions;
pub(crate) mod interface;
mod memory;
mod number;

#[doc(hidden)]
pub use interface::{Input, Job, Role};
pub use memory::{Global, Shared};
pub use number::{Atomic, Integer, Number, Parameter, Results};

/// The threads of a warp.
pub const WARP_SIZE: usize = 32;

/// An index or a size along each axis of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim3 {
    /// The axis along which the threads of a warp are neighbours.
    pub x: usize,
    /// The second axis.
    pub y: usize,
    /// The third axis.
    pub z: usize,
}

impl Dim3 {
    #[inline(always)]
    fn new([x, y, z]: [u32; 3]) -> Self {
        Self {
            x: x as usize,
            y: y as usize,
            z: z as usize,
        }
    }
}

/// This thread's place in its block. It is `threadIdx` in CUDA C.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let t = gpu::thread_idx().x;
/// ```
#[inline(always)]
pub fn thread_idx() -> Dim3 {
    Dim3::new(instructions::thread_idx())
}

/// The place of this thread's block in the grid. It is `blockIdx` in CUDA C.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let row = gpu::block_idx().y;
/// ```
#[inline(always)]
pub fn block_idx() -> Dim3 {
    Dim3::new(instructions::block_idx())
}

/// The threads of a block. It is `blockDim` in CUDA C.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let half = gpu::block_dim().x / 2;
/// ```
#[inline(always)]
pub fn block_dim() -> Dim3 {
    Dim3::new(instructions::block_dim())
}

/// The blocks of the grid. It is `gridDim` in CUDA C.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let is_last = gpu::block_idx().x == gpu::grid_dim().x - 1;
/// ```
#[inline(always)]
pub fn grid_dim() -> Dim3 {
    Dim3::new(instructions::grid_dim())
}

/// This thread's place in the whole grid: `block_idx * block_dim + thread_idx`.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let (row, column) = (gpu::global_idx().y, gpu::global_idx().x);
/// ```
#[inline(always)]
pub fn global_idx() -> Dim3 {
    let block = block_idx();
    let size = block_dim();
    let thread = thread_idx();
    Dim3 {
        x: block.x * size.x + thread.x,
        y: block.y * size.y + thread.y,
        z: block.z * size.z + thread.z,
    }
}

/// The threads of the whole grid: `grid_dim * block_dim`.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// for i in (gpu::global_idx().x..1000).step_by(gpu::global_dim().x) {}
/// ```
#[inline(always)]
pub fn global_dim() -> Dim3 {
    let blocks = grid_dim();
    let size = block_dim();
    Dim3 {
        x: blocks.x * size.x,
        y: blocks.y * size.y,
        z: blocks.z * size.z,
    }
}

/// This thread's place in its warp, from 0 to 31.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let is_first = gpu::lane_idx() == 0;
/// ```
#[inline(always)]
pub fn lane_idx() -> usize {
    instructions::lane_idx() as usize
}

/// Waits for every thread of the block, which then sees what the others wrote. It is
/// `__syncthreads()` in CUDA C.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let mut tile = shared!([f32; 256]);
/// tile[gpu::thread_idx().x] = 1.0;
/// gpu::sync_threads();
/// ```
#[inline(always)]
#[track_caller]
pub fn sync_threads() {
    instructions::mark_line();
    instructions::sync_threads();
}

/// As [`sync_threads`], for the 32 threads of a warp.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// gpu::sync_warp();
/// ```
#[inline(always)]
#[track_caller]
pub fn sync_warp() {
    instructions::mark_line();
    instructions::sync_warp();
}

/// Has all blocks see this thread's earlier writes before its later ones. It is `__threadfence()`
/// in CUDA C.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// gpu::thread_fence();
/// ```
#[inline(always)]
#[track_caller]
pub fn thread_fence() {
    instructions::mark_line();
    instructions::thread_fence();
}

/// The `value` of one lane of the warp. All 32 lanes must make the call.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let first = gpu::shuffle(gpu::global_idx().x, 0);
/// ```
#[inline(always)]
#[track_caller]
pub fn shuffle<T: Number>(value: T, lane: usize) -> T {
    instructions::mark_line();
    value.map_words(|word| instructions::shuffle(word, lane as u32))
}

/// The `value` of the lane that is `by` above this one, or its own if there is none. All 32 lanes
/// must make the call.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let mut sum = 1.0;
/// for by in [16, 8, 4, 2, 1] { sum += gpu::shuffle_down(sum, by); }
/// ```
#[inline(always)]
#[track_caller]
pub fn shuffle_down<T: Number>(value: T, by: usize) -> T {
    instructions::mark_line();
    value.map_words(|word| instructions::shuffle_down(word, by as u32))
}

/// The `value` of the lane that is `by` below this one, or its own if there is none. All 32 lanes
/// must make the call.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let left = gpu::shuffle_up(gpu::lane_idx(), 1);
/// ```
#[inline(always)]
#[track_caller]
pub fn shuffle_up<T: Number>(value: T, by: usize) -> T {
    instructions::mark_line();
    value.map_words(|word| instructions::shuffle_up(word, by as u32))
}

/// The `value` of lane `lane_idx() ^ mask`. All 32 lanes must make the call.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let neighbour = gpu::shuffle_xor(gpu::lane_idx(), 1);
/// ```
#[inline(always)]
#[track_caller]
pub fn shuffle_xor<T: Number>(value: T, mask: usize) -> T {
    instructions::mark_line();
    value.map_words(|word| instructions::shuffle_xor(word, mask as u32))
}

/// A bit for each lane of the warp, set where its `vote` is true. All 32 lanes must make the call.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let odd = gpu::ballot(gpu::lane_idx() % 2 == 1).count_ones();
/// ```
#[inline(always)]
#[track_caller]
pub fn ballot(vote: bool) -> u32 {
    instructions::mark_line();
    instructions::ballot(vote)
}

/// Whether any lane of the warp votes true. All 32 lanes must make the call.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let has_first = gpu::any(gpu::global_idx().x == 0);
/// ```
#[inline(always)]
#[track_caller]
pub fn any(vote: bool) -> bool {
    ballot(vote) != 0
}

/// Whether every lane of the warp votes true. All 32 lanes must make the call.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let is_inside = gpu::all(gpu::global_idx().x < 1000);
/// ```
#[inline(always)]
#[track_caller]
pub fn all(vote: bool) -> bool {
    !any(!vote)
}
