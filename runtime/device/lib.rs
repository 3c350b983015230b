//! What a kernel in Rust is compiled against, as both `std` and `cuprite`.
//!
//! cargo does not build this. `cuprite install` does, for a GPU, with unstable features allowed.

#![no_std]
#![allow(internal_features)]
#![feature(
    abi_unadjusted,
    allow_internal_unstable,
    asm_experimental_arch,
    link_llvm_intrinsics,
    rustc_attrs
)]

pub mod entry;
pub mod fault;
#[path = "../src/gpu/mod.rs"]
pub mod gpu;
pub mod text;

pub use core::*;
pub use num_complex::Complex;

pub mod prelude {
    pub use crate::gpu::Global;
    pub use crate::{Complex, gpu, shared};

    /// An elementwise function has no threads, since it runs natively on the CPU.
    pub mod elementwise {
        pub use crate::Complex;
    }
}
