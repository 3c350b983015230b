//! The memory that a kernel's threads share: arrays, and each block's shared memory.

use super::number::{Atomic, Integer};
use core::ops::{Deref, DerefMut};

/// An array that a kernel writes, as a flat slice in row-major order. Every thread has all of it.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// fn fill(out: &mut Global<f32>) {
///     let i = gpu::global_idx().x;
///     if i < out.len() { out[i] = 1.0; }
/// }
/// ```
#[repr(transparent)]
pub struct Global<T>([T]);

/// Memory that the threads of one block share, from [`shared!`](crate::shared).
#[derive(Debug)]
pub struct Shared<T>(*mut T);

/// Memory that the threads of one block share, as `__shared__` gives in CUDA C.
///
/// It starts with whatever was left there, so write it before you read it. A kernel may have
/// 48 KiB in all.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let mut tile = shared!([[f32; 33]; 32]);
/// tile[gpu::thread_idx().y][gpu::thread_idx().x] = 0.0;
/// gpu::sync_threads();
/// ```
#[cfg(not(target_arch = "nvptx64"))]
#[macro_export]
macro_rules! shared {
    ($type:ty) => {
        $crate::gpu::Shared::<$type>::on_host()
    };
}

// The runtime turns this mark into a declaration. The static tells one call from another.
#[cfg(target_arch = "nvptx64")]
#[macro_export]
#[allow_internal_unstable(asm_experimental_arch)]
macro_rules! shared {
    ($type:ty) => {{
        static IDENTITY: u8 = 0;
        let start: *mut $type;
        // SAFETY: the memory has the type's size and alignment.
        unsafe {
            ::core::arch::asm!(
                "cuprite.shared {}, {}, {}, {}, {};",
                out(reg64) start,
                in(reg64) &IDENTITY,
                const size_of::<$type>(),
                const align_of::<$type>(),
                const line!(),
                options(pure, nomem, nostack),
            );
            $crate::gpu::Shared::at(start)
        }
    }};
}

impl<T: Copy + 'static> Shared<T> {
    #[doc(hidden)]
    #[cfg(not(target_arch = "nvptx64"))]
    pub fn on_host() -> Self {
        super::instructions::outside_kernel()
    }

    #[doc(hidden)]
    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    pub unsafe fn at(start: *mut T) -> Self {
        Self(start)
    }
}

impl<T> Deref for Global<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Global<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the memory lasts as long as the block.
        unsafe { &*self.0 }
    }
}

impl<T> DerefMut for Shared<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above. A kernel is compiled to allow that other threads have it too.
        unsafe { &mut *self.0 }
    }
}

macro_rules! atomics {
    ($($(#[$doc:meta])* $name:ident($($value:ident),*) = $bound:ident::$operation:ident, $example:literal;)*) => {
        impl<T> Global<T> {
            $(atomics!(@method $(#[$doc])* $name($($value),*) $bound $operation $example);)*
        }

        impl<T, const N: usize> Shared<[T; N]> {
            $(atomics!(@method $(#[$doc])* $name($($value),*) $bound $operation $example);)*
        }
    };
    (@method $(#[$doc:meta])* $name:ident($($value:ident),*) $bound:ident $operation:ident $example:literal) => {
        $(#[$doc])*
        /// No other thread can come between the read and the write. Returns the old value.
        ///
        /// ```no_run
        /// # use cuprite::prelude::*;
        /// # let mut counts = shared!([i32; 8]);
        #[doc = concat!("counts.", stringify!($name), $example, ";")]
        /// ```
        #[inline(always)]
        #[track_caller]
        pub fn $name(&mut self, index: usize, $($value: T),*) -> T
        where
            T: $bound,
        {
            let place = &mut self[index];
            super::instructions::mark_line();
            T::$operation(place, $($value),*)
        }
    };
}

atomics! {
    /// Adds to one element.
    atomic_add(value) = Atomic::fetch_add, "(3, 1)";
    /// Subtracts from one element.
    atomic_sub(value) = Atomic::fetch_sub, "(3, 1)";
    /// Lowers one element to `value`, if that is less.
    atomic_min(value) = Atomic::fetch_min, "(0, -5)";
    /// Raises one element to `value`, if that is greater.
    atomic_max(value) = Atomic::fetch_max, "(0, 5)";
    /// Sets one element.
    atomic_swap(value) = Atomic::swap, "(0, 7)";
    /// Sets one element, if its bits are those of `expected`.
    atomic_cas(expected, value) = Atomic::compare_and_swap, "(0, 0, 1)";
    /// Clears the bits of one element that `value` lacks.
    atomic_and(value) = Integer::fetch_and, "(0, 0xff)";
    /// Sets the bits of `value` in one element.
    atomic_or(value) = Integer::fetch_or, "(0, 1 << 4)";
    /// Flips the bits of `value` in one element.
    atomic_xor(value) = Integer::fetch_xor, "(0, 1)";
}
