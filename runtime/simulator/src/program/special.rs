//! The special registers, such as `%tid.x`.

use crate::registers::WARP;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Special {
    /// These four have an axis.
    Thread(usize),
    Block(usize),
    BlockSize(usize),
    GridSize(usize),
    Lane,
    Warp,
    /// Which of the lanes below, itself and the lanes above are in the mask.
    LaneMask([bool; 3]),
    DynamicSharedBytes,
    SharedBytes,
    Constant(u64),
}

impl Special {
    pub fn named(name: &str) -> Option<Self> {
        if let Some((name, axis)) = name.split_once('.') {
            let axis = ["x", "y", "z"].iter().position(|&known| known == axis)?;
            return Some(match name {
                "%tid" => Self::Thread(axis),
                "%ctaid" => Self::Block(axis),
                "%ntid" => Self::BlockSize(axis),
                "%nctaid" => Self::GridSize(axis),
                _ => return None,
            });
        }
        Some(match name {
            "%laneid" => Self::Lane,
            "%warpid" => Self::Warp,
            "%lanemask_lt" => Self::LaneMask([true, false, false]),
            "%lanemask_le" => Self::LaneMask([true, true, false]),
            "%lanemask_eq" => Self::LaneMask([false, true, false]),
            "%lanemask_ge" => Self::LaneMask([false, true, true]),
            "%lanemask_gt" => Self::LaneMask([false, false, true]),
            "%dynamic_smem_size" => Self::DynamicSharedBytes,
            "%total_smem_size" => Self::SharedBytes,
            "WARP_SZ" => Self::Constant(WARP as u64),
            // The simulated card has one multiprocessor, which holds 64 warps.
            "%smid" | "%gridid" => Self::Constant(0),
            "%nsmid" => Self::Constant(1),
            "%nwarpid" => Self::Constant(64),
            _ => return None,
        })
    }
}
