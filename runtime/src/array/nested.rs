//! Makes arrays from nested Rust lists.

use super::{Array, stack, zeros};
use crate::core::scalar::Element;
use crate::devices::default_device;
use num_complex::Complex;

/// A number or an array, or nested Rust arrays, slices or vectors of them.
pub trait Nested {
    /// The type of the numbers. Arrays bring their own dtype, so for them it is that of an empty
    /// list.
    type Element: Element;
    #[doc(hidden)]
    const DEPTH: usize;
    #[doc(hidden)]
    const HOLDS_ARRAYS: bool = false;

    /// Appends the numbers, and the lengths at depths that `shape` lacks. Returns whether the
    /// others match.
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

    /// The arrays that this holds, as one.
    #[doc(hidden)]
    fn stacked(&self) -> Array {
        unreachable!("numbers are flattened")
    }
}

/// An array of these values. The dtype follows the element type. A list of arrays of one shape is
/// stacked, on their device.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(array([[1, 2, 3], [4, 5, 6]]).shape(), [2, 3]);
/// let y = array([1.0, 5.0]);
/// assert_eq!(array([y.mean(), y.std()]).to_vec::<f64>(), [3.0, 2.0]);
/// ```
///
/// # Panics
/// If rows differ in length.
#[track_caller]
pub fn array<T: Nested>(values: T) -> Array {
    if const { T::HOLDS_ARRAYS } {
        return values.stacked();
    }
    if let Some(flat) = values.as_flat() {
        return Array::from_values(&[flat.len()], flat, default_device());
    }
    let mut shape = Vec::new();
    let mut flat = Vec::new();
    assert!(
        values.flatten_into(0, &mut shape, &mut flat),
        "array: the rows differ in length; the first ones make the shape {shape:?}"
    );
    shape.resize(T::DEPTH, 0);
    Array::from_values(&shape, &flat, default_device())
}

macro_rules! nested_numbers {
    ($($type:ty)*) => {$(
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
nested_numbers!(bool u8 i8 u16 i16 i32 u32 i64 u64 isize usize f32 f64 Complex<f32> Complex<f64>);
nested_numbers!(half::f16 half::bf16);

macro_rules! nested_lists {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<T: Nested, $($generics)*> Nested for $type {
            type Element = T::Element;
            const DEPTH: usize = T::DEPTH + 1;
            const HOLDS_ARRAYS: bool = T::HOLDS_ARRAYS;

            fn flatten_into(
                &self,
                depth: usize,
                shape: &mut Vec<usize>,
                out: &mut Vec<T::Element>,
            ) -> bool {
                flatten_list(self, depth, shape, out)
            }

            fn as_flat(&self) -> Option<&[T::Element]> {
                T::list_as_flat(self)
            }

            #[track_caller]
            fn stacked(&self) -> Array {
                stack_rows(self.iter().map(T::stacked).collect())
            }
        }
    )*};
}
nested_lists!([] [T]; [] Vec<T>; [const N: usize] [T; N];);

fn flatten_list<T: Nested>(
    list: &[T],
    depth: usize,
    shape: &mut Vec<usize>,
    out: &mut Vec<T::Element>,
) -> bool {
    if shape.len() == depth {
        shape.push(list.len());
    }
    if shape[depth] != list.len() {
        return false;
    }
    if let Some(flat) = T::list_as_flat(list) {
        out.extend_from_slice(flat);
        return true;
    }
    list.iter()
        .all(|item| item.flatten_into(depth + 1, shape, out))
}

#[track_caller]
fn stack_rows(rows: Vec<Array>) -> Array {
    let Some(first) = rows.first() else {
        return zeros(0);
    };
    for row in &rows {
        first.check_device("array", row.device());
        assert!(
            row.dims() == first.dims(),
            "array: the rows differ in shape: {:?} and {:?}; to join them end to end use concat",
            first.dims(),
            row.dims()
        );
    }
    stack(rows, 0)
}

impl Nested for Array {
    type Element = f64;
    const DEPTH: usize = 0;
    const HOLDS_ARRAYS: bool = true;

    fn flatten_into(&self, _: usize, _: &mut Vec<usize>, _: &mut Vec<f64>) -> bool {
        unreachable!("arrays are stacked")
    }

    fn stacked(&self) -> Array {
        self.clone()
    }
}

impl<T: Nested + ?Sized> Nested for &T {
    type Element = T::Element;
    const DEPTH: usize = T::DEPTH;
    const HOLDS_ARRAYS: bool = T::HOLDS_ARRAYS;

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

    #[track_caller]
    fn stacked(&self) -> Array {
        (**self).stacked()
    }
}
