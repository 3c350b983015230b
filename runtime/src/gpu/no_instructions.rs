//! Stands for `instructions.rs` on the host, so that a kernel's helpers compile there too.

macro_rules! absent {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {$(
        pub fn $name($(_: $parameter),*) $(-> $result)? {
            outside_kernel()
        }
    )*};
}

absent! {
    thread_idx() -> [u32; 3];
    block_idx() -> [u32; 3];
    block_dim() -> [u32; 3];
    grid_dim() -> [u32; 3];
    lane_idx() -> u32;
    mark_line();
    sync_threads();
    sync_warp();
    thread_fence();
    shuffle(u32, u32) -> u32;
    shuffle_down(u32, u32) -> u32;
    shuffle_up(u32, u32) -> u32;
    shuffle_xor(u32, u32) -> u32;
    ballot(bool) -> u32;
}

/// Stands for one atomic instruction.
macro_rules! atomic {
    ($opcode:expr, $class:ident, $place:expr, $($value:expr),+) => {{
        let _ = ($place, $($value),+);
        super::instructions::outside_kernel()
    }};
}
pub(crate) use atomic;

pub fn outside_kernel() -> ! {
    panic!(
        "`gpu::` functions and `shared!` work only in a #[kernel], and in the functions that it \
         calls\nhint: run a kernel with `name.launch(grid, block, (arguments))`"
    )
}
