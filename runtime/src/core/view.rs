//! Owned views of buffers.
//!
//! A view keeps its buffer alive, and elements are written only while no other view has them. So
//! whoever holds a view sees the same values for as long as they hold it, whatever other threads
//! do. All of the runtime's safety between threads rests on that.

use super::device::Device;
use super::dtype::{DType, Native};
use super::layout::{Layout, Region};
use super::pointer::Pointer;
use super::pool::{Buffer, Pool, Shortage};
use std::sync::Arc;

/// Elements in a buffer, to read.
#[derive(Clone)]
pub(crate) struct View {
    buffer: Arc<Buffer>,
    dtype: DType,
    layout: Layout,
}

/// Elements in a buffer that nothing else can see, to write.
pub(crate) struct ViewMut<'a> {
    buffer: &'a Arc<Buffer>,
    dtype: DType,
    layout: Layout,
}

impl View {
    /// Row-major memory, which the caller must fill.
    #[track_caller]
    pub fn allocate(pool: &'static Pool, shape: &[usize], dtype: DType) -> Self {
        match Self::try_allocate(pool, shape, dtype) {
            Ok(view) => view,
            Err(shortage) => pool.refuse(shortage),
        }
    }

    #[inline]
    pub fn try_allocate(
        pool: &'static Pool,
        shape: &[usize],
        dtype: DType,
    ) -> Result<Self, Shortage> {
        let layout = Layout::row_major(shape);
        Ok(Self {
            buffer: Arc::new(pool.take(layout.size() * dtype.itemsize())?),
            dtype,
            layout,
        })
    }

    /// The buffer must hold elements of this dtype.
    #[inline]
    pub(super) fn new(buffer: Arc<Buffer>, dtype: DType, layout: Layout) -> Self {
        assert_fits(&layout, &buffer, dtype);
        Self {
            buffer,
            dtype,
            layout,
        }
    }

    /// Other elements of the same buffer.
    pub fn with_layout(&self, layout: Layout) -> Self {
        Self::new(Arc::clone(&self.buffer), self.dtype, layout)
    }

    pub fn within(&self, region: &Region) -> Self {
        self.with_layout(self.layout.within(region))
    }

    /// `length` indices from `start` along one axis.
    pub fn narrowed(&self, axis: usize, start: usize, length: usize) -> Self {
        self.within(&Region::whole(self.shape()).narrowed(axis, start, length))
    }

    pub fn with_axes_swapped(&self, first: usize, second: usize) -> Self {
        self.with_layout(self.layout.with_axes_swapped(first, second))
    }

    pub fn buffer(&self) -> &Arc<Buffer> {
        &self.buffer
    }

    pub fn shares_buffer_with(&self, other: &View) -> bool {
        Arc::ptr_eq(&self.buffer, &other.buffer)
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    pub fn size(&self) -> usize {
        self.layout.size()
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn device(&self) -> Device {
        self.buffer.device()
    }

    /// The bytes of its distinct elements.
    pub fn footprint(&self) -> usize {
        self.layout.distinct_size() * self.dtype.itemsize()
    }

    /// Whether it is row-major, and starts its buffer.
    pub fn is_whole(&self) -> bool {
        self.layout.offset == 0 && self.layout.is_contiguous()
    }

    /// Whether the first element lies at a multiple of `bytes`, which is at most 64.
    pub fn is_aligned_to(&self, bytes: usize) -> bool {
        (self.layout.offset as usize * self.dtype.itemsize()).is_multiple_of(bytes)
    }

    /// The first element's place.
    pub fn start(&self) -> Pointer<'_> {
        first_element(&self.buffer, &self.layout, self.dtype)
    }

    /// The elements of a contiguous view on the host.
    pub fn as_slice<T: Native>(&self) -> &[T] {
        assert_eq!(self.dtype, T::DTYPE);
        assert_is_slice(&self.layout, &self.buffer);
        // SAFETY: the elements are in bounds and of this type, and a shared buffer is not written.
        unsafe { self.start().slice(self.size()) }
    }

    /// The bytes of a contiguous view on the host.
    pub fn as_bytes(&self) -> &[u8] {
        assert_is_slice(&self.layout, &self.buffer);
        // SAFETY: as in `as_slice`. No dtype has padding.
        unsafe { self.start().slice(self.footprint()) }
    }

    /// The right to write, unless the buffer has other views or this one repeats elements.
    #[inline]
    pub fn try_mut(&mut self) -> Option<ViewMut<'_>> {
        if self.layout.distinct_size() < self.size() {
            return None;
        }
        Arc::get_mut(&mut self.buffer)?;
        Some(ViewMut {
            buffer: &self.buffer,
            dtype: self.dtype,
            layout: self.layout.clone(),
        })
    }

    /// The right to write, whoever else holds the buffer.
    ///
    /// # Safety
    /// The view must repeat no element, and nothing else may read or write those meanwhile.
    pub unsafe fn assume_private(&self) -> ViewMut<'_> {
        ViewMut {
            buffer: &self.buffer,
            dtype: self.dtype,
            layout: self.layout.clone(),
        }
    }

    /// The right to write a view that the caller has just made.
    #[inline]
    pub fn as_mut(&mut self) -> ViewMut<'_> {
        self.try_mut().expect("a new buffer has no other view")
    }
}

impl<'a> ViewMut<'a> {
    pub fn within(self, region: &Region) -> Self {
        let layout = self.layout.within(region);
        assert_fits(&layout, self.buffer, self.dtype);
        Self { layout, ..self }
    }

    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    pub fn size(&self) -> usize {
        self.layout.size()
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn buffer(&self) -> &'a Arc<Buffer> {
        self.buffer
    }

    /// The first element's place.
    pub fn start(&self) -> Pointer<'a> {
        first_element(self.buffer, &self.layout, self.dtype)
    }

    /// The elements of a contiguous view on the host.
    pub fn into_slice<T: Native>(self) -> &'a mut [T] {
        assert_eq!(self.dtype, T::DTYPE);
        assert_is_slice(&self.layout, self.buffer);
        // SAFETY: the elements are in bounds and of this type, and the buffer is borrowed whole.
        unsafe { self.start().slice_mut(self.size()) }
    }

    /// The bytes of a contiguous view on the host.
    ///
    /// # Safety
    /// The bytes of a `Bool` view must be left as 0 or 1.
    pub unsafe fn into_bytes(self) -> &'a mut [u8] {
        assert_is_slice(&self.layout, self.buffer);
        // SAFETY: as in `into_slice`, and as the caller promises.
        unsafe { self.start().slice_mut(self.size() * self.dtype.itemsize()) }
    }
}

fn first_element<'a>(buffer: &'a Buffer, layout: &Layout, dtype: DType) -> Pointer<'a> {
    let skipped = layout.offset * dtype.itemsize() as isize;
    buffer.start().offset_bytes(skipped)
}

fn assert_fits(layout: &Layout, buffer: &Buffer, dtype: DType) {
    let capacity = buffer.capacity() / dtype.itemsize();
    assert!(layout.fits_in(capacity), "{layout:?} leaves its buffer");
}

fn assert_is_slice(layout: &Layout, buffer: &Buffer) {
    assert!(buffer.device() == Device::Cpu && layout.is_contiguous());
}
