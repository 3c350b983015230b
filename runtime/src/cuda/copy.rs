//! Copies several arrays in one launch, by the kernel of `kernels/copy.cu`.

use super::Gpu;
use super::family::Family;
use super::module::LaunchConfig;
use crate::core::dtype::DType;
use crate::core::pointer::Pointer;
use crate::core::view::{View, ViewMut};

pub(super) const RUNS: usize = 24;
const THREADS: usize = 256;
const BYTES_EACH: usize = 64;

#[repr(C)]
struct Run<'a> {
    from: Pointer<'a>,
    to: Pointer<'a>,
    bytes: usize,
}

#[repr(C)]
struct Args<'a> {
    runs: [Run<'a>; RUNS],
    blocks_each: usize,
}

pub(super) fn copy_each(gpu: &Gpu, pairs: &[(&View, ViewMut)]) {
    for (from, to) in pairs {
        assert!(from.layout().is_contiguous() && to.layout().is_contiguous());
        assert!((from.size(), from.dtype()) == (to.size(), to.dtype()));
    }
    for pairs in pairs.chunks(RUNS) {
        // No block takes the places that are left over.
        let runs: [Run; RUNS] = std::array::from_fn(|index| {
            let (from, to) = &pairs[index % pairs.len()];
            Run {
                from: from.start(),
                to: to.start(),
                bytes: from.size() * from.dtype().itemsize(),
            }
        });
        let longest = runs.iter().fold(1, |most, run| run.bytes.max(most));
        let blocks_each = gpu.looping_blocks(longest.div_ceil(BYTES_EACH), THREADS);
        let config = LaunchConfig::new(blocks_each * pairs.len(), THREADS);
        // SAFETY: each pair is contiguous, and has so many bytes on both sides.
        unsafe {
            gpu.kernel(Family::Copy, DType::U8, "copy_each")
                .launch_with(config, &Args { runs, blocks_each })
        };
    }
}
