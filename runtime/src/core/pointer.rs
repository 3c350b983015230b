//! A place in memory that cannot outlive what it points into.

use std::marker::PhantomData;

/// A place in borrowed memory, on the host or on a GPU. It is laid out as a C pointer, so it can
/// be a field of a kernel's arguments. Every way to reach the memory through it is `unsafe`.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub(crate) struct Pointer<'a> {
    raw: *mut u8,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: by itself a pointer gives no access. Those who use it answer for races.
unsafe impl Send for Pointer<'_> {}
// SAFETY: as above.
unsafe impl Sync for Pointer<'_> {}

impl<'a> Pointer<'a> {
    pub const NULL: Self = Self {
        raw: std::ptr::null_mut(),
        borrow: PhantomData,
    };

    /// # Safety
    /// The memory must stay allocated during `'a`.
    pub unsafe fn from_raw<T>(raw: *mut T) -> Self {
        Self {
            raw: raw.cast(),
            borrow: PhantomData,
        }
    }

    /// The start of some items, for reading.
    pub fn to<T>(items: &'a [T]) -> Self {
        // SAFETY: the items are borrowed for `'a`.
        unsafe { Self::from_raw(items.as_ptr().cast_mut()) }
    }

    /// The start of some items, for reading and writing.
    pub fn to_mut<T>(items: &'a mut [T]) -> Self {
        // SAFETY: the items are borrowed for `'a`.
        unsafe { Self::from_raw(items.as_mut_ptr()) }
    }

    /// The place `count` values of `T` further on.
    #[inline(always)]
    pub fn add<T>(self, count: usize) -> Self {
        self.add_bytes(count * size_of::<T>())
    }

    #[inline(always)]
    pub fn add_bytes(self, bytes: usize) -> Self {
        self.offset_bytes(bytes as isize)
    }

    #[inline(always)]
    pub fn offset_bytes(self, bytes: isize) -> Self {
        Self {
            raw: self.raw.wrapping_offset(bytes),
            borrow: PhantomData,
        }
    }

    /// # Safety
    /// The result must not be used after `'a`.
    #[inline(always)]
    pub unsafe fn raw<T>(self) -> *mut T {
        self.raw.cast()
    }

    /// The number that CUDA's driver takes for a place on a GPU.
    ///
    /// # Safety
    /// The result must not be used after `'a`.
    #[inline(always)]
    pub unsafe fn address(self) -> u64 {
        self.raw.addr() as u64
    }

    /// # Safety
    /// This must be host memory with `length` values of `T`, which nothing writes meanwhile.
    #[inline(always)]
    pub unsafe fn slice<T>(self, length: usize) -> &'a [T] {
        // SAFETY: as the caller promises.
        unsafe { std::slice::from_raw_parts(self.raw.cast(), length) }
    }

    /// # Safety
    /// This must be host memory for `length` values of `T`, which nothing else touches meanwhile.
    #[inline(always)]
    pub unsafe fn slice_mut<T>(self, length: usize) -> &'a mut [T] {
        // SAFETY: as the caller promises.
        unsafe { std::slice::from_raw_parts_mut(self.raw.cast(), length) }
    }
}
