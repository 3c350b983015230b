//! What `launch` accepts as arguments.

use crate::{Array, Scalar};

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
        impl<'a $(, $first: Into<Argument<'a>> $(, $rest: Into<Argument<'a>>)*)?> Arguments<'a> for ($($first, $($rest,)*)?) {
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
