//! Moves values between Rust, the CPU and GPUs.

use crate::dtype::with_type;
use crate::shape::{self, Dims};
use crate::{Array, DType, Device, Element, Ints, Scalar, cpu, default_device, interrupt};
use num_complex::Complex;

/// A number, or nested Rust arrays, slices or vectors of numbers.
pub trait Nested {
    /// The type of the numbers.
    type Element: Element;
    #[doc(hidden)]
    const DEPTH: usize;

    /// Appends the numbers, and the lengths at depths that `shape` lacks. Returns whether the others match.
    #[doc(hidden)]
    fn flatten_into(
        &self,
        depth: usize,
        shape: &mut Vec<usize>,
        out: &mut Vec<Self::Element>,
    ) -> bool;

    /// A list of such values as numbers, if that needs no copy.
    #[doc(hidden)]
    fn list_as_flat(_list: &[Self]) -> Option<&[Self::Element]>
    where
        Self: Sized,
    {
        None
    }

    #[doc(hidden)]
    fn as_flat(&self) -> Option<&[Self::Element]> {
        None
    }
}

macro_rules! nested_numbers {
    ($($type:ty),*) => {$(
        impl Nested for $type {
            type Element = Self;
            const DEPTH: usize = 0;

            fn flatten_into(&self, _: usize, _: &mut Vec<usize>, out: &mut Vec<Self>) -> bool {
                out.push(*self);
                true
            }

            fn list_as_flat(list: &[Self]) -> Option<&[Self]> {
                Some(list)
            }
        }
    )*};
}
nested_numbers!(
    bool,
    u8,
    i8,
    u16,
    i16,
    i32,
    u32,
    i64,
    u64,
    isize,
    usize,
    f32,
    f64,
    Complex<f32>,
    Complex<f64>
);

macro_rules! nested_lists {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<T: Nested, $($generics)*> Nested for $type {
            type Element = T::Element;
            const DEPTH: usize = T::DEPTH + 1;

            fn flatten_into(&self, depth: usize, shape: &mut Vec<usize>, out: &mut Vec<T::Element>) -> bool {
                if shape.len() == depth {
                    shape.push(self.len());
                }
                shape[depth] == self.len() && self.iter().all(|item| item.flatten_into(depth + 1, shape, out))
            }

            fn as_flat(&self) -> Option<&[T::Element]> {
                T::list_as_flat(self)
            }
        }
    )*};
}
nested_lists!([] [T]; [] Vec<T>; [const N: usize] [T; N];);

impl<T: Nested + ?Sized> Nested for &T {
    type Element = T::Element;
    const DEPTH: usize = T::DEPTH;

    fn flatten_into(
        &self,
        depth: usize,
        shape: &mut Vec<usize>,
        out: &mut Vec<T::Element>,
    ) -> bool {
        (**self).flatten_into(depth, shape, out)
    }

    fn as_flat(&self) -> Option<&[T::Element]> {
        (**self).as_flat()
    }
}

/// An array of these values, as in `array([[1, 2], [3, 4]])`. The dtype follows the element type.
///
/// # Panics
/// If rows differ in length.
#[track_caller]
pub fn array<T: Nested>(values: T) -> Array {
    if let Some(flat) = values.as_flat() {
        return Array::from_values(&[flat.len()], flat, default_device());
    }
    let (mut shape, mut flat) = (Vec::new(), Vec::new());
    assert!(
        values.flatten_into(0, &mut shape, &mut flat),
        "array: the rows differ in length; the first ones make the shape {shape:?}"
    );
    shape.resize(T::DEPTH, 0);
    Array::from_values(&shape, &flat, default_device())
}

/// An array whose elements a Rust function gives, called on the CPU with each index in row-major order.
///
/// ```
/// # use cuprite::prelude::*;
/// let table = from_fn((2, 3), |index| 10 * index[0] + index[1]);
/// assert_eq!(table.to_vec::<i64>(), [0, 1, 2, 10, 11, 12]);
/// ```
#[track_caller]
pub fn from_fn<T: Element>(shape: impl Ints, mut element: impl FnMut(&[usize]) -> T) -> Array {
    let shape = shape::dims("from_fn", &shape.values());
    let host = Array::uninitialised(&shape, T::DTYPE, Device::Cpu);
    let (address, mut index) = (host.address(), Dims::from_elem(0, shape.len()));
    for position in 0..host.size() {
        interrupt::check();
        // SAFETY: the position is within the new array, which has `T`'s dtype.
        unsafe { write(address, position, element(&index)) };
        for (index, &size) in index.iter_mut().zip(&shape).rev() {
            *index = if *index + 1 < size { *index + 1 } else { 0 };
            if *index > 0 {
                break;
            }
        }
    }
    host.to(default_device())
}

/// # Safety
/// `address` must be of host memory in `T`'s dtype that reaches this position.
unsafe fn write<T: Element>(address: usize, position: usize, value: T) {
    // SAFETY: as the caller promises.
    with_type!(T::DTYPE, Stored => unsafe { (address as *mut Stored).add(position).write(Into::<Scalar>::into(value).to()) })
}

/// Whether `T` lies in memory as its dtype does.
const fn is_native<T: Element>() -> bool {
    size_of::<T>() == T::DTYPE.itemsize()
}

/// # Safety
/// Both ranges must be valid on their devices, of which one is the CPU.
unsafe fn transfer(
    (from, from_device): (usize, Device),
    (to, to_device): (usize, Device),
    bytes: usize,
) {
    // SAFETY: as the caller promises.
    unsafe {
        match (from_device.gpu(), to_device.gpu()) {
            _ if bytes == 0 => {}
            (Some(gpu), _) => gpu.download(from, to, bytes),
            (_, Some(gpu)) => gpu.upload(from, to, bytes),
            _ => cpu::copy(from, to, bytes),
        }
    }
}

impl Array {
    #[track_caller]
    pub(crate) fn from_values<T: Element>(shape: &[usize], values: &[T], device: Device) -> Array {
        let array = Array::uninitialised(
            shape,
            T::DTYPE,
            if is_native::<T>() {
                device
            } else {
                Device::Cpu
            },
        );
        let address = array.address();
        assert_eq!(values.len(), array.size());
        // SAFETY: the new array has as many elements as `values`, in `T`'s dtype.
        unsafe {
            match const { is_native::<T>() } {
                true => transfer(
                    (values.as_ptr() as usize, Device::Cpu),
                    (address, device),
                    array.nbytes(),
                ),
                false => values
                    .iter()
                    .enumerate()
                    .for_each(|(position, &value)| write(address, position, value)),
            }
        }
        array.to(device)
    }

    /// The same values on another device.
    #[track_caller]
    pub fn to(&self, device: Device) -> Array {
        let device = device.resolve();
        if device == self.device() {
            return self.clone();
        }
        let source = if device == Device::Cpu || self.device() == Device::Cpu {
            self.contiguous()
        } else {
            self.to(Device::Cpu)
        };
        let moved = Array::uninitialised(self.dims(), self.dtype(), device);
        // SAFETY: both arrays are contiguous and of one size.
        unsafe {
            transfer(
                (source.address(), source.device()),
                (moved.address(), device),
                self.nbytes(),
            )
        };
        moved
    }

    /// The elements in row-major order, converted to `T` as by [`astype`](Self::astype).
    #[track_caller]
    #[must_use]
    pub fn to_vec<T: Element>(&self) -> Vec<T> {
        if const { !is_native::<T>() } {
            return self
                .to_vec::<i64>()
                .into_iter()
                .map(|value| Scalar::from(value).to())
                .collect();
        }
        let mut values = Vec::<T>::new();
        // SAFETY: the vector has room for all elements, and the copy initialises them.
        unsafe {
            self.fetch(T::DTYPE, &mut |count| {
                values
                    .try_reserve_exact(count)
                    .ok()
                    .map(|()| values.as_mut_ptr() as usize)
            });
            values.set_len(self.size());
        }
        values
    }

    /// # Safety
    /// `reserve` must return host memory for so many elements of `dtype`.
    #[track_caller]
    unsafe fn fetch(&self, dtype: DType, reserve: &mut dyn FnMut(usize) -> Option<usize>) {
        let source = self.astype(dtype).contiguous();
        let bytes = source.nbytes();
        let Some(address) = (bytes < 1 << 28 || bytes <= cpu::memory::available())
            .then(|| reserve(self.size()))
            .flatten()
        else {
            panic!(
                "out of memory on cpu: to_vec needs {}",
                crate::text::bytes(bytes as u64)
            )
        };
        cpu::memory::prefer_huge_pages(address, bytes);
        // SAFETY: as the caller promises.
        unsafe {
            transfer(
                (source.address(), source.device()),
                (address, Device::Cpu),
                bytes,
            )
        };
    }

    /// The only element, converted to `T`. This waits for the GPU.
    ///
    /// # Panics
    /// Unless the array has exactly one element.
    #[track_caller]
    #[must_use]
    pub fn item<T: Element>(&self) -> T {
        self.only_element().to()
    }

    #[track_caller]
    fn only_element(&self) -> Scalar {
        assert!(
            self.size() == 1,
            "item: needs an array of one element, not one of shape {:?}; use to_vec, or slice first",
            self.dims()
        );
        // Converting on the host saves a launch.
        with_type!(self.dtype(), Stored => Scalar::from(self.to_vec::<Stored>()[0]))
    }

    /// A CPU array's elements in row-major order, with no copy if they already lie so.
    ///
    /// # Panics
    /// If the array is on a GPU, or its dtype is not `T`'s.
    #[track_caller]
    pub fn as_slice<T: Element>(&self) -> &[T] {
        self.check_slice_of::<T>("as_slice");
        // SAFETY: the node keeps pinned memory alive and unchanged for as long as `self` is borrowed.
        unsafe {
            std::slice::from_raw_parts(crate::graph::pin(&self.node) as *const T, self.size())
        }
    }

    /// A CPU array's elements in row-major order, to write. Other arrays do not change.
    ///
    /// # Panics
    /// If the array is on a GPU, or its dtype is not `T`'s.
    #[track_caller]
    pub fn as_slice_mut<T: Element>(&mut self) -> &mut [T] {
        self.check_slice_of::<T>("as_slice_mut");
        // SAFETY: this array alone reads the memory, and stays borrowed.
        unsafe { std::slice::from_raw_parts_mut(self.writable() as *mut T, self.size()) }
    }

    #[track_caller]
    fn check_slice_of<T: Element>(&self, operation: &str) {
        assert!(
            self.device() == Device::Cpu,
            "{operation}: the array is on {}; move it with .to(Device::Cpu)",
            self.device()
        );
        let wanted = std::any::type_name::<T>();
        assert!(
            self.dtype() == T::DTYPE && is_native::<T>(),
            "{operation}: the dtype is {}, not {wanted}; convert with astype",
            self.dtype()
        );
    }
}
