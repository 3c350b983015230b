//! What `launch` accepts as arguments.

use crate::array::Array;
use crate::core::scalar::{Raw, Scalar};
use crate::core::view::{View, ViewMut};
use std::ffi::c_void;

/// One argument of a kernel: `&mut` an array that it writes, an array that it reads, or a number.
pub struct Argument<'a>(pub(super) Given<'a>);

pub(super) enum Given<'a> {
    Written(&'a mut Array),
    Read(Array),
    Number(Scalar),
}

impl Given<'_> {
    pub fn array(&self) -> Option<&Array> {
        match self {
            Self::Written(array) => Some(array),
            Self::Read(array) => Some(array),
            Self::Number(_) => None,
        }
    }
}

/// An argument that has passed its check. The views are contiguous.
pub(super) enum Bound<'a> {
    Written(ViewMut<'a>),
    Read(View),
    Number(Raw),
}

impl Bound<'_> {
    /// The bytes of the parameter.
    ///
    /// # Safety
    /// An array's address must not be used after this is dropped.
    pub unsafe fn value(&self) -> Raw {
        let start = match self {
            Self::Written(view) => view.start(),
            Self::Read(view) => view.start(),
            Self::Number(value) => return *value,
        };
        // SAFETY: as the caller promises.
        [unsafe { start.address() }, 0]
    }
}

/// The list that a launch takes: a pointer to each parameter's bytes.
///
/// # Safety
/// The list must not be used after the values are dropped.
pub(super) unsafe fn pointers_to(values: &mut [Raw]) -> Vec<*mut c_void> {
    values
        .iter_mut()
        .map(|value| value.as_mut_ptr().cast())
        .collect()
}

impl<'a> From<&'a mut Array> for Argument<'a> {
    fn from(array: &'a mut Array) -> Self {
        Self(Given::Written(array))
    }
}

impl From<&Array> for Argument<'_> {
    fn from(array: &Array) -> Self {
        Self(Given::Read(array.clone()))
    }
}

impl From<Array> for Argument<'_> {
    fn from(array: Array) -> Self {
        Self(Given::Read(array))
    }
}

impl<T: Into<Scalar>> From<T> for Argument<'_> {
    fn from(value: T) -> Self {
        Self(Given::Number(value.into()))
    }
}

/// A tuple of up to 16 [`Argument`]s, one array by itself, or a `Vec` of any length.
pub trait Arguments<'a> {
    /// The arguments in order.
    fn list(self) -> Vec<Argument<'a>>;
}

impl<'a> Arguments<'a> for Vec<Argument<'a>> {
    fn list(self) -> Self {
        self
    }
}

impl<'a, T: Into<Argument<'a>>> Arguments<'a> for T {
    fn list(self) -> Vec<Argument<'a>> {
        vec![self.into()]
    }
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        impl<'a $(, $first: Into<Argument<'a>> $(, $rest: Into<Argument<'a>>)*)?> Arguments<'a>
            for ($($first, $($rest,)*)?)
        {
            #[allow(non_snake_case)]
            fn list(self) -> Vec<Argument<'a>> {
                $(let ($first, $($rest,)*) = self;)?
                vec![$($first.into() $(, $rest.into())*)?]
            }
        }
        $(tuples!($($rest)*);)?
    };
}
tuples!(A B C D E F G H I J K L M N O P);
