//! Moves values between Rust, the CPU and GPUs.
//!
//! A generic function is compiled again in each cell that calls it, perhaps without optimisation.
//! So each hands the work on its elements to a plain one.

use super::Array;
use crate::core::device::Device;
use crate::core::dtype::{DType, Kind, with_type};
use crate::core::pointer::Pointer;
use crate::core::primitive::Primitive;
use crate::core::scalar::{Element, Scalar};
use crate::core::shape::{self, Dims, Ints};
use crate::core::{compute, interrupt};
use crate::devices::{self, default_device};
use crate::graph::{self, Handle};
use std::mem::MaybeUninit;

/// An array whose elements a Rust function gives, called on the CPU with each index in row-major
/// order.
///
/// ```
/// # use cuprite::prelude::*;
/// let table = from_fn((2, 3), |index| 10 * index[0] + index[1]);
/// assert_eq!(table.to_vec::<i64>(), [0, 1, 2, 10, 11, 12]);
/// ```
#[track_caller]
pub fn from_fn<T: Element>(shape: impl Ints, mut element: impl FnMut(&[usize]) -> T) -> Array {
    let shape = shape::dims("from_fn", &shape.values());
    let mut host = Array::zeroed_on_host(&shape, T::DTYPE);
    let mut index = Dims::from_elem(0, shape.len());
    let mut next = || {
        let value = element(&index);
        advance(&mut index, &shape);
        value
    };
    if const { is_native::<T>() } {
        host.as_slice_mut().fill_with(next);
    } else {
        host.fill_from(&mut || next().into());
    }
    host.to(default_device())
}

/// Moves an index on to the next in row-major order.
#[inline]
fn advance(index: &mut [usize], shape: &[usize]) {
    interrupt::check();
    for (index, &size) in index.iter_mut().zip(shape).rev() {
        *index += 1;
        if *index < size {
            return;
        }
        *index = 0;
    }
}

/// Whether `T` lies in memory as its dtype does. The others are narrower.
const fn is_native<T: Element>() -> bool {
    size_of::<T>() == T::DTYPE.itemsize()
}

impl Array {
    /// The same values on another device.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.to(Device::Cpu).device(), Device::Cpu);
    /// ```
    #[track_caller]
    pub fn to(&self, device: Device) -> Array {
        let device = devices::resolve(device);
        if device == self.device() {
            return self.clone();
        }
        self.dispatch(Primitive::Transfer(device))
    }

    /// The elements in row-major order, converted to `T` as by [`astype`](Self::astype).
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.to_vec::<f64>(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    /// ```
    #[track_caller]
    #[must_use]
    pub fn to_vec<T: Element>(&self) -> Vec<T> {
        if const { !is_native::<T>() } {
            let wide = self.to_vec::<i64>().into_iter();
            return wide.map(|value| Scalar::from(value).to()).collect();
        }
        let mut values = Vec::new();
        let bytes = self.size() * size_of::<T>();
        compute::check_host_room(bytes, values.try_reserve_exact(self.size()).is_ok());
        // SAFETY: the vector has room for all elements, and the copy initialises them.
        unsafe {
            let room = Pointer::to_mut(values.spare_capacity_mut()).slice_mut(bytes);
            self.download_as(T::DTYPE, room);
            values.set_len(self.size());
        }
        values
    }

    #[track_caller]
    fn download_as(&self, dtype: DType, room: &mut [MaybeUninit<u8>]) {
        let converted = self.astype(dtype);
        if dtype.kind() >= Kind::Float {
            self.before_reading("to_vec");
        }
        let view = graph::view(&converted.node);
        compute::download(self.node.backend(), &view, room);
    }

    /// The only element, converted to `T`. This waits for the GPU.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.sum().item::<f64>(), 14.0);
    /// ```
    ///
    /// # Panics
    /// Unless the array has exactly one element.
    #[track_caller]
    #[must_use]
    pub fn item<T: Element>(&self) -> T {
        self.only_element(T::DTYPE).to()
    }

    #[track_caller]
    fn only_element(&self, wanted: DType) -> Scalar {
        assert!(
            self.size() == 1,
            "item: needs an array of one element, not one of shape {:?}; use to_vec, or slice first",
            self.dims()
        );
        if self.is_taped() {
            if wanted.kind() >= Kind::Float {
                self.before_reading("item");
            }
            return self.detached().only_element(wanted);
        }
        if let Some(value) = graph::value_of(&self.node) {
            // SAFETY: the value is one of that dtype.
            return with_type!(self.dtype(), T => Scalar::from(unsafe { value.as_ptr().cast::<T>().read() }));
        }
        // Converting on the host saves a launch.
        with_type!(self.dtype(), T => Scalar::from(self.to_vec::<T>()[0]))
    }

    /// A CPU array's elements in row-major order, with no copy if they already lie so.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// let host = v.to(Device::Cpu);
    /// assert_eq!(host.as_slice::<f64>(), [1.0, 4.0, 9.0]);
    /// ```
    ///
    /// # Panics
    /// If the array is on a GPU, or its dtype is not `T`'s.
    #[track_caller]
    pub fn as_slice<T: Element>(&self) -> &[T] {
        self.check_slice_of::<T>("as_slice");
        self.before_reading("as_slice");
        // SAFETY: the pinned view is contiguous host memory that lies as `T` does.
        unsafe { graph::pin(&self.node).start().slice(self.size()) }
    }

    /// A CPU array's elements in row-major order, to write. Other arrays do not change.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// let mut host = v.to(Device::Cpu);
    /// host.as_slice_mut::<f64>().reverse();
    /// assert_eq!(host.to_vec::<f64>(), [9.0, 4.0, 1.0]);
    /// ```
    ///
    /// # Panics
    /// If the array is on a GPU, or its dtype is not `T`'s.
    #[track_caller]
    pub fn as_slice_mut<T: Element>(&mut self) -> &mut [T] {
        self.check_slice_of::<T>("as_slice_mut");
        self.check_untaped("as_slice_mut");
        let view = graph::lend_to_host(&mut self.node);
        // SAFETY: as in `as_slice`, and nothing else can see the view.
        unsafe { view.start().slice_mut(view.size()) }
    }

    #[track_caller]
    fn check_slice_of<T: Element>(&self, operation: &str) {
        assert!(
            self.device() == Device::Cpu,
            "{operation}: the array is on {}; move it with .to(Device::Cpu)",
            self.device()
        );
        assert!(
            self.dtype() == T::DTYPE && is_native::<T>(),
            "{operation}: the dtype is {}, not {}; convert with astype",
            self.dtype(),
            std::any::type_name::<T>()
        );
    }

    #[track_caller]
    pub(crate) fn from_values<T: Element>(shape: &[usize], values: &[T], device: Device) -> Array {
        // SAFETY: no element has padding, and these are of the type that is named.
        unsafe {
            let bytes = Pointer::to(values).slice(size_of_val(values));
            Self::from_bytes(shape, bytes, T::DTYPE, size_of::<T>(), device)
        }
    }

    /// # Safety
    /// The bytes must be aligned, valid elements of `dtype`, or else of the integer type with its
    /// sign that is `itemsize` wide.
    #[track_caller]
    unsafe fn from_bytes(
        shape: &[usize],
        bytes: &[u8],
        dtype: DType,
        itemsize: usize,
        device: Device,
    ) -> Array {
        let size = shape::checked_size("array", shape);
        assert_eq!(bytes.len(), size * itemsize);
        if itemsize == dtype.itemsize() {
            graph::make_room(bytes.len());
            // SAFETY: as the caller promises.
            let view = unsafe { compute::upload(devices::backend(device), bytes, shape, dtype) };
            let node = Handle::from_view(view);
            return Array { node };
        }
        let mut host = Self::zeroed_on_host(shape, dtype);
        match (dtype, itemsize) {
            (DType::I32, 1) => widen::<i8, i32>(bytes, host.as_slice_mut()),
            (DType::I32, _) => widen::<i16, i32>(bytes, host.as_slice_mut()),
            _ => widen::<u16, u32>(bytes, host.as_slice_mut()),
        }
        host.to(device)
    }

    /// A CPU array that is about to be overwritten. Making it launches no kernel.
    #[track_caller]
    pub(crate) fn zeroed_on_host(shape: &[usize], dtype: DType) -> Array {
        graph::make_room(shape::checked_size("array", shape) * dtype.itemsize());
        let node = Handle::from_view(compute::zeroed_on_host(
            devices::backend(Device::Cpu),
            shape,
            dtype,
        ));
        Array { node }
    }

    fn fill_from(&mut self, next: &mut dyn FnMut() -> Scalar) {
        with_type!(self.dtype(), T => self.as_slice_mut::<T>().fill_with(|| next().to()));
    }

    /// The bytes of a CPU array's elements in row-major order.
    #[track_caller]
    pub(crate) fn as_bytes(&self) -> &[u8] {
        graph::pin(&self.node).as_bytes()
    }

    /// As [`as_bytes`](Self::as_bytes), to write.
    ///
    /// # Safety
    /// The bytes of a `Bool` array must be left as 0 or 1.
    #[track_caller]
    pub(crate) unsafe fn as_bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as the caller promises.
        unsafe { graph::lend_to_host(&mut self.node).into_bytes() }
    }
}

fn widen<Narrow: bytemuck::Pod, Wide: From<Narrow>>(bytes: &[u8], to: &mut [Wide]) {
    if bytes.is_empty() {
        return;
    }
    for (place, &value) in to.iter_mut().zip(bytemuck::cast_slice::<u8, Narrow>(bytes)) {
        *place = value.into();
    }
}
